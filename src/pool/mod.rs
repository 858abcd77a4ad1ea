//! A fixed pool of search workers, shared fairly among callers. It knows nothing of gRPC.

mod budget;
mod ordered;
mod turns;
mod workers;

pub(crate) use budget::{Budget, Grant, Share};
pub(crate) use ordered::{Results, Submitter, ordered};
pub(crate) use workers::{Caller, Failed, Pool};
