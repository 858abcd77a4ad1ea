//! A fixed pool of search threads, shared fairly among callers. It knows nothing of gRPC.

#[cfg(feature = "_doors")]
mod map;
mod solve;
mod threads;
mod turns;

pub(crate) use solve::Sizer;
#[cfg(feature = "server")]
pub(crate) use threads::Ticket;
pub use threads::{Caller, Failed, Pool, Stop, with_solver};
