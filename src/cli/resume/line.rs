//! Picks fields out of a line that `solve` wrote. It need not notice a malformed line, since the
//! line is then compared byte for byte; a full parser would take longer than most searches.

use crate::cli::output::{AnswerFormat, CSV_COLUMNS, Origin, no_formula};
use crate::puzzle::{Move, Reason};

/// How much of two lines is quoted, before and after the byte at which they differ.
const QUOTED_BYTES: usize = 40;

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    is_csv: bool,
    text: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn new(format: AnswerFormat, text: &'a [u8]) -> Self {
        Self { is_csv: format == AnswerFormat::Csv, text }
    }

    /// The line from a field's value on.
    #[inline]
    fn value(self, name: &str) -> Option<&'a [u8]> {
        if self.is_csv {
            let mut is_quoted = false;
            let mut commas = self.text.iter().enumerate().filter(|&(_, &byte)| {
                is_quoted ^= byte == b'"';
                byte == b',' && !is_quoted
            });
            let column = CSV_COLUMNS.iter().position(|&column| column == name)?;
            return Some(&self.text[commas.nth(column - 1)?.0 + 1..]);
        }
        // A quote inside a string has a backslash before it, so no text can pass for a key.
        memchr::memchr_iter(b',', self.text).find_map(|at| {
            self.text[at..]
                .strip_prefix(b",\"")?
                .strip_prefix(name.as_bytes())?
                .strip_prefix(b"\":")
        })
    }

    pub fn number(self, name: &str) -> Option<u32> {
        let digits = self.value(name)?.split(|byte| !byte.is_ascii_digit()).next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    }

    fn string(self, name: &str) -> Option<String> {
        let value = self.value(name)?;
        if self.is_csv {
            let mut fields = csv::ReaderBuilder::new().has_headers(false).from_reader(value);
            return Some(fields.records().next()?.ok()?.get(0)?.into());
        }
        serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
    }

    /// Empty when it has none.
    pub fn path(self) -> Vec<Move> {
        let (opening, separator) = if self.is_csv { ("", " ") } else { ("[\"", "\",\"") };
        let mut rest = self.value("path").and_then(|value| value.get(opening.len()..));
        let next_move = || {
            let text = rest?;
            let step =
                Move::ALL.into_iter().find(|step| text.starts_with(step.name().as_bytes()))?;
            rest = text.get(step.name().len() + separator.len()..);
            Some(step)
        };
        std::iter::from_fn(next_move).collect()
    }

    pub fn is_invalid(self) -> bool {
        let word: &[u8] = if self.is_csv { b"invalid" } else { b"\"invalid" };
        self.value("outcome").is_some_and(|value| value.starts_with(word))
    }

    /// Why the puzzle was too large, if the line says that it was.
    pub fn too_large(self, origin: &Origin) -> Option<String> {
        (self.is_invalid() && self.string("reason")? == Reason::TooLarge.name()).then_some(())?;
        let error = self.string("error")?;
        Some(error.strip_prefix(&self.as_written(origin))?.strip_prefix(": ")?.into())
    }

    /// The record that it answers, unless that is `origin`.
    pub fn other_source(self, origin: &Origin) -> Option<String> {
        self.string("source").filter(|source| *source != self.as_written(origin))
    }

    fn as_written(self, origin: &Origin) -> String {
        if self.is_csv { no_formula(&origin.to_string()) } else { origin.to_string() }
    }
}

/// Where two texts first differ, in words; `None` if one is the beginning of the other.
pub(super) fn difference(found: &[u8], expected: &[u8]) -> Option<String> {
    let at = found.iter().zip(expected).position(|(found, expected)| found != expected)?;
    let line_start = memchr::memrchr(b'\n', &found[..at]).map_or(0, |end| end + 1);
    let [found, expected] = [found, expected].map(|text| {
        let around =
            line_start.max(at.saturating_sub(QUOTED_BYTES))..text.len().min(at + QUOTED_BYTES);
        let line = text[around].split(|&byte| byte == b'\n').next();
        String::from_utf8_lossy(line.unwrap_or_default())
    });
    Some(format!("it has `{found}` where this run writes `{expected}`"))
}
