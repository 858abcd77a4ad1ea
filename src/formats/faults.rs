//! The errors that several readers share.

use super::input::RECORD_BYTES;
use crate::puzzle::{Invalid, quoted};
use std::io;

pub(super) fn unreadable(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// The error inside an `io::Error` for an input that is blank, or is a table or an array of no rows.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct EmptyInput(&'static str);

pub(super) fn empty(message: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, EmptyInput(message))
}

pub(super) fn too_long(what: &str) -> Invalid {
    Invalid::too_large(format!("the {what} is past the limit of {} MiB", RECORD_BYTES >> 20))
}

pub(super) fn cut_off() -> Invalid {
    Invalid::malformed("the input broke off here, so this record may not be whole")
}

pub(super) fn given_twice(key: &[u8]) -> Invalid {
    Invalid::malformed(format!("the key {} is given twice", quoted(key)))
}

pub(super) fn has_own_board() -> Invalid {
    Invalid::malformed(
        "the record has a board of its own, and --board gives another; leave one out",
    )
}

/// The error for a board with a value that is not a cell.
pub fn not_a_cell(row: usize, col: usize, found: &str) -> Invalid {
    Invalid::malformed(format!(
        "row {row}, column {col} holds {found}; a cell is 0 (free) or 1 (a wall)"
    ))
}

/// Names the line of a fault, when that is not the line its record starts on.
pub(super) fn on_line(invalid: Invalid, line: u64, record_line: u64) -> Invalid {
    match line == record_line {
        true => invalid,
        false => Invalid::new(invalid.reason, format!("line {line}: {invalid}")),
    }
}
