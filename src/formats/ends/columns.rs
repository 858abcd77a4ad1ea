//! The rule for a table that is in memory, where a whole column can be judged at once.

use super::{Mention, Name, Part, VERDICT, Written};

/// The end that each column is named after. Only those columns need to be read.
pub fn ends_named(names: &[String]) -> Vec<Option<Name>> {
    let has_verdict = names.iter().any(|name| name.as_bytes().ends_with(VERDICT));
    let end = |name: &String| {
        Name::of(name.as_bytes()).filter(|name| !(has_verdict && name.word == "end"))
    };
    names.iter().map(end).collect()
}

/// Whether a column gives an end, or a part of one, by some of its values that are not null.
pub fn gives_end(name: Name, values: &[String]) -> bool {
    let is_proper = name.is_read && name.part == Part::Whole;
    let (mut has_index, mut has_fraction) = (false, false);
    for value in values.iter().map(String::as_bytes) {
        let written = Written::of_field(value);
        let letters = value.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
        // A list of numbers that is no cell, such as `[3]`, is still meant as one.
        let is_list = is_proper && letters == 0 && value.starts_with(b"[");
        if is_list
            || Mention::new(Name { takes_index: false, ..name }, b"", written.clone()).is_some()
        {
            return true;
        }
        // As a spreadsheet names a cell: `D1`.
        let is_lettered =
            letters == 1 && value.len() > 1 && value[1..].iter().all(u8::is_ascii_digit);
        has_index |= is_proper && is_lettered || name.takes_index && written.is_index();
        has_fraction |= written.number().is_some_and(|number| number.fract() != 0.0);
    }
    has_index && !has_fraction
}
