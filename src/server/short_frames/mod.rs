//! Joins a stream's short DATA frames before h2 sees them.
//!
//! h2 keeps about 256 bytes for each unread frame, and Go and Python send a frame for each request. A
//! window full of tiny requests would take up to 50 times its size, and reading them early would only
//! open the window again. So short frames wait here, as plain bytes, until their stream's reader asks
//! for more or they make a long frame. HTTP/2 allows that: only the bytes and their order count.
//!
//! So h2 sees what it would if the network had delayed those bytes. They never fall behind a later
//! frame of their own stream, nor behind SETTINGS, which can shrink the window that they were sent in.
//! There are two other changes: a request gets the header in `name.rs`, and the worker's own pings
//! go out and come back here, unseen by h2.

mod body;
mod frame;
mod held;
mod name;
mod parser;
mod socket;
mod state;
#[cfg(test)]
mod tests;

pub(super) use body::hold_until_asked;
pub(super) use frame::PREFACE_BYTES;
pub(super) use socket::JoiningSocket;
pub(super) use state::FrameState;
