//! The warnings for what a reader passes over, where that may have been meant to change an answer
//! but no name says so. `ends` refuses what is named as a start or a goal.

use super::ends::{End, Style, Written};
use super::value::{is_nested_list, looks_like_moves, plain};
use crate::puzzle::quoted;

/// For two neighbouring cells in a program.
pub(super) const POSE: &str =
    "two cells that look like a pose were skipped; give --start if it is the start";

/// The note for an unknown key of a record, or an unknown column of a table.
pub(super) fn key(plain_name: &str, written: &[u8], value: &[u8]) -> Option<String> {
    // Most values are one word or one number, and need no closer look.
    let may_be_cell =
        value.len() > 2 && !value[0].is_ascii_alphabetic() && !value.iter().all(u8::is_ascii_digit);
    let is_cell = || {
        let found = Written::at_start(value, Style::Text);
        let is_list = found.is_cell(End::Start) && !found.may_be_board() && !value.contains(&b':');
        found.labels() == 2 || is_list && found.length + 1 >= value.len()
    };
    (["row", "col"].contains(&plain_name) || may_be_cell && value.len() < 64 && is_cell()).then(|| {
        format!(
            "the key {} was ignored; only \"start\" and \"goal\" say where the robot starts and ends",
            quoted(written)
        )
    })
}

/// The warning for a title, or any other line of words around a grid or a table.
pub(super) fn line(text: &[u8]) -> Option<String> {
    let starts_value = |byte: &u8| byte.is_ascii_digit() || b"=:([{".contains(byte);
    let (name, value) = text.split_at(text.iter().position(starts_value)?);
    let value = &value[value.iter().position(|byte| !b"=: ".contains(byte))?..];
    let lost = |what| format!("{} looks like {what}, and was skipped", quoted(text));
    if is_nested_list(value) {
        Some(lost("a board of another format"))
    } else {
        (plain(name) == "attempt" && looks_like_moves(value)).then(|| lost("an attempt"))
    }
}

/// The note for what a program goes on to do with a board, as in `.astype(int)`.
pub(super) fn suffix(text: &[u8]) -> String {
    format!("{} follows the board, and was not applied to it", quoted(text))
}
