//! The worker. docs/architecture.md follows one request through it.
//!
//! `listener` and `transport` handle connections. `service` admits a call, and `stream` runs it:
//! `admission` reads its messages, `decoding` turns them into batches, and `intake` starts the
//! searches. `budget` and `stages` bound the memory of all that.

mod access;
mod admission;
mod budget;
mod config;
mod connection;
mod decoding;
mod footprint;
mod grpc;
mod intake;
mod lifecycle;
mod listener;
mod method;
mod metrics;
mod monitor;
mod pings;
mod record;
mod service;
mod shared;
mod short_frames;
mod sizing;
mod stages;
mod stream;
mod transport;

pub use lifecycle::serve;
pub(crate) use {
    access::{Access, CertificateDates, Tls, Tokens},
    config::{Config, Limits},
    lifecycle::Server,
    listener::Listener,
    sizing::{GivenLimits, Sizes},
};
