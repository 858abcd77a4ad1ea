//! The rule for starts and goals, which the command and Python share. In this module an *end* is
//! either of the two: the start or the goal.
//!
//! The default start or goal is used only if the input has nothing that could be another one.
//! [`Given`] reads a record's keys. A value that is not read, but could be an end, is kept as an
//! [`Unread`]. Once the board's size is known, it may make the record invalid.

pub mod columns;
mod given;
mod unread;

pub use given::Given;
pub(super) use unread::Kind;
pub use unread::{Size, Unread};
