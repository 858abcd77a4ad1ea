//! The server's side of a gRPC call over HTTP/2: headers, framing, compression, timeouts and
//! statuses. It deals in bytes, and knows no puzzle.
//!
//! # Why not tonic's generated server?
//!
//! tonic still runs the connections, health and reflection. But its generated server hands
//! over a message only after buffering, inflating and decoding all of it on an I/O thread, and
//! takes a response without saying when it has left. Working on the HTTP body instead buys:
//!
//! - **Bounded memory.** [`Reader`] stops at each length prefix, so that the message's bytes can
//!   be reserved, or refused, before any is read.
//! - **Stalls that show.** [`Reader`] sees a client stop in mid-message, and [`Writer`] sees it
//!   stop reading. [`StallClock`] tells both from a slow link.
//! - **Free I/O threads.** Joining a message's frames, and compression, are plain functions, which the
//!   caller runs in the pool.

mod compression;
mod headers;
mod message;
mod reader;
mod stall;
mod status;
mod writer;

pub(super) use headers::{CallOptions, refuse_other_protocols, status_response};
pub(super) use message::{Incoming, Outgoing};
pub(super) use reader::{ReadError, Reader};
pub(super) use stall::{StallClock, Stalled};
pub(super) use status::{client_gone, undecodable};
pub(super) use writer::Writer;
