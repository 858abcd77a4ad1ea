//! An answer in words.

use crate::puzzle::{Invalid, Move, Verdict};
use crate::search::Solution;
use std::borrow::Cow;

/// What was found, safe for a terminal.
pub fn in_words(found: Result<&Solution, &Invalid>) -> String {
    let mut line = match found {
        Ok(Solution { move_count: Some(move_count), path, .. }) => {
            let moves = path
                .as_ref()
                .filter(|path| !path.is_empty())
                .map(|path| format!(": {}", joined(path, " ")));
            format!(
                "{move_count} move{}{}",
                if *move_count == 1 { "" } else { "s" },
                moves.unwrap_or_default()
            )
        }
        Ok(_) => "unreachable".into(),
        Err(invalid) => format!("invalid: {invalid}"),
    };
    let verdict = found.ok().and_then(|solution| solution.verdict.as_ref());
    line += &match verdict {
        None => String::new(),
        Some(Verdict { failure: Some(failure), .. }) => {
            format!("; the attempt fails: {}", failure.message)
        }
        Some(Verdict { shortest: true, .. }) => "; the attempt is a shortest solution".into(),
        Some(Verdict { reaches_goal: true, .. }) => {
            "; the attempt reaches the goal, but is not shortest".into()
        }
        Some(_) => "; the attempt is legal, but does not end on the goal".into(),
    };
    if let Some(Verdict { reaches_goal: false, moves_left: Some(moves_left), .. }) = verdict {
        line += &format!("; {moves_left} left from there");
    }
    printable(&line).into_owned()
}

/// Text that cannot move the cursor, change colours or reorder what a terminal shows.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub(crate) fn joined(path: &[Move], separator: &str) -> String {
    let mut text = String::with_capacity(8 * path.len());
    for step in path {
        text.push_str(step.name());
        text.push_str(separator);
    }
    text.truncate(text.len().saturating_sub(separator.len()));
    text
}
