//! The rule for starts and goals, which the command and Python share: the usual one is used only
//! when the input has nothing that could be another.
//!
//! [`Given`] reads a record's keys. Whatever is not read, but could be an end, is kept as an
//! [`Unread`] until the board's size is known, and may then make the record invalid.

pub mod columns;
mod given;
mod name;
mod unread;

pub use given::Given;
pub use name::{End, Name, Part};
pub(super) use unread::Kind;
pub use unread::{Size, Unread};
