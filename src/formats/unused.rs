//! The rule for every reader: whatever could change an answer is used or named, never skipped.
//! A reader shows this module what it has no use for, and passes on what comes back.

use super::value::{is_nested_list, is_two_cells, looks_like_moves, looks_like_place, plain};
use crate::puzzle::{Invalid, quoted};

/// What people call a start or a goal.
const ENDS: [&str; 10] =
    ["start", "goal", "end", "target", "dest", "destination", "finish", "exit", "robot", "pos"];
const PARTS: [&str; 7] = ["row", "col", "column", "r", "c", "x", "y"];

/// Whether a plain name is that of a part of a start or a goal, as `end_row` is.
fn names_a_part(name: &str) -> bool {
    ["row", "col"].contains(&name)
        || ["vertical", "horizontal", "orientation"].iter().any(|lie| name.ends_with(lie))
        || ENDS.iter().any(|end| name.strip_prefix(end).is_some_and(|part| PARTS.contains(&part)))
}

/// Whether a name in a title or a program is that of a start or a goal.
pub(super) fn names_an_end(written: &[u8]) -> bool {
    let name = plain(written);
    // `end` is too common a syllable to be looked for inside a name.
    let is_in_name = |end: &&str| if *end == "end" { name == *end } else { name.contains(end) };
    ENDS.iter().any(is_in_name) && !name.contains("board")
}

/// The note for an unknown key of a record, or an unknown column of a table.
pub(super) fn key(written: &[u8], value: &[u8]) -> Option<String> {
    let name = plain(written);
    let extends = |known| name.strip_prefix(known).is_some_and(|rest: &str| rest != "s");
    (extends("start") || extends("goal") || names_a_part(&name) || looks_like_place(value)).then(|| {
        format!(
            "the key {} was ignored; only \"start\" and \"goal\" say where the robot starts and ends",
            quoted(written)
        )
    })
}

/// The warning for a value outside any record. Two neighbouring cells could be a 2×2 board, so
/// they count only if the name says so, or if they are `shaped_as_a_pose`.
pub(super) fn setting(name: &[u8], value: &[u8], shaped_as_a_pose: bool) -> Option<String> {
    let is_part = names_a_part(&plain(name)) && names_an_end(name);
    let is_place = shaped_as_a_pose && is_two_cells(value)
        || is_part && value.first().is_some_and(u8::is_ascii_digit)
        || names_an_end(name) && !value.contains(&b':') && looks_like_place(value);
    is_place.then(|| {
        let value = quoted(value);
        format!("{value} looks like a start or a goal, and was skipped; give --start or --goal")
    })
}

/// The warning for a title, or any other line of words around a grid or a table.
pub(super) fn line(text: &[u8]) -> Option<String> {
    let starts_value = |byte: &u8| byte.is_ascii_digit() || b"=:([{".contains(byte);
    let (name, value) = text.split_at(text.iter().position(starts_value)?);
    let value = &value[value.iter().position(|byte| !b"=: ".contains(byte))?..];
    let lost = |what| format!("{} looks like {what}, and was skipped", quoted(text));
    let numbers = value.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if let Some(warning) = setting(name, value, false) {
        Some(warning)
    } else if is_nested_list(value) {
        Some(lost("a board of another format"))
    } else if plain(name) == "attempt" && looks_like_moves(value) {
        Some(lost("an attempt"))
    } else {
        // In words, as `from (0, 0) to the goal at (4, 2)`.
        let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
        (numbers.count() > 1 && words.any(names_an_end)).then(|| lost("a start or a goal"))
    }
}

/// The refusal of a board that stands in an expression, as in `[[0, 0]] * 3`.
pub(super) fn operator(sign: u8) -> Invalid {
    Invalid::malformed(format!(
        "the board stands in an expression with {}, which is not worked out; write its rows in full",
        quoted(&[sign])
    ))
}

/// The note for what a program goes on to do with a board, as in `[::-1]` or `.T`.
pub(super) fn suffix(text: &[u8]) -> String {
    format!("{} follows the board, and was not applied to it", quoted(text))
}
