//! The worker. docs/development.md follows a stream through it.
//!
//! Each file imports only from those that come after it here: `lifecycle`, `service`, `stream`,
//! `intake`, `admission`, `batch` and `stacks`, `chunk`, `shared`, and then the ones that stand alone.

mod access;
mod admission;
mod batch;
mod chunk;
mod config;
mod grpc;
mod intake;
mod lifecycle;
mod listener;
mod method;
mod metrics;
mod monitor;
mod service;
mod shared;
mod stacks;
mod stream;

pub(crate) use access::{Tls, Token};
pub(crate) use config::{Config, Limits};
pub(crate) use lifecycle::Server;
pub use lifecycle::serve;
pub(crate) use listener::Listener;
