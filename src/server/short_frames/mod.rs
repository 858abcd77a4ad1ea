//! Joins a stream's short DATA frames before h2 sees them.
//!
//! h2 keeps about 256 bytes for each unread frame, and Go and Python send a frame for each request. A
//! window full of tiny requests would take up to 50 times its size, and reading them early would only
//! open the window again. So short frames wait here, as plain bytes, until their stream's reader asks
//! for more or they make a long frame. HTTP/2 allows that: only the bytes and their order count.
//!
//! hyper does not tell a request which stream it is, so this adds a header that does.

mod body;
mod frame;
mod held;
mod socket;
#[cfg(test)]
mod tests;

pub(super) use body::hold_until_asked;
pub(super) use frame::PREFACE_BYTES;
pub(super) use held::Held;
pub(super) use socket::Joined;

const STREAM_HEADER: &str = "blockmove-stream";
