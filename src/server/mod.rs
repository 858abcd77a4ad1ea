//! The worker. docs/development.md follows a stream through it.

mod access;
mod admission;
mod batch;
mod chunk;
mod config;
mod connection;
mod grpc;
mod intake;
mod lifecycle;
mod listener;
mod method;
mod metrics;
mod monitor;
mod record;
mod service;
mod shared;
mod sizer;
mod stacks;
mod stream;

pub(crate) use access::{Tls, Token};
pub(crate) use config::{Config, Limits};
pub(crate) use lifecycle::Server;
pub use lifecycle::serve;
pub(crate) use listener::Listener;
