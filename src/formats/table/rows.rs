//! Cuts a table into rows, and each row into fields.

use super::fields::Fields;
use crate::formats::input::Input;
use crate::formats::words::{closes, opens};

#[derive(Default)]
pub(super) struct Row {
    fields: Fields,
    /// The bytes that it takes in the input, with its line end.
    pub length: usize,
    /// Whether a field has line ends in it.
    pub has_more_lines: bool,
    /// Whether its last field opens a quote that is never closed. The row is then one line.
    pub is_unclosed: bool,
    /// Whether it is past the limit. The fields are then those of its beginning.
    pub is_too_long: bool,
    /// Whether it has `\"` inside a field, as Spark writes a quote. RFC 4180 would end the field there.
    pub has_backslash_quote: bool,
}

impl Row {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        self.fields.iter().map(<[u8]>::trim_ascii)
    }

    /// Empty if the row ends before it.
    pub fn field(&self, column: usize) -> &[u8] {
        self.fields.get(column).unwrap_or_default().trim_ascii()
    }

    /// With any spaces around it.
    pub fn untrimmed(&self, column: usize) -> &[u8] {
        self.fields.get(column).unwrap_or_default()
    }

    /// Whether it is empty, or the rule under a Markdown header.
    pub fn is_blank(&self) -> bool {
        self.fields.as_slice().iter().all(|byte| b" \t-:\x1A".contains(byte))
    }
}

pub(super) struct Splitter {
    pub separator: u8,
}

impl Splitter {
    /// Reads the row that is `ahead` in the input, without consuming it. It tries RFC 4180 first.
    /// If the result does not satisfy `fits`, it tries the looser rules for tables that are written
    /// by hand.
    pub fn read(
        &self,
        input: &mut Input,
        (ahead, limit): (usize, usize),
        row: &mut Row,
        fits: impl Fn(&Row) -> bool,
    ) -> Option<()> {
        self.read_with(input, (ahead, limit), false, row)?;
        let has_spaced_quote = |field: &[u8]| field.trim_ascii_start().starts_with(b"\"");
        if !fits(row) {
            self.read_with(input, (ahead, limit), true, row)?;
        } else if row.fields.iter().any(has_spaced_quote) {
            let fields = row.len();
            self.read_with(input, (ahead, limit), true, row)?;
            // The looser rules mistook a bracket in some text for a list, so go back to RFC 4180.
            if row.len() != fields {
                self.read_with(input, (ahead, limit), false, row)?;
            }
        }
        Some(())
    }

    fn read_with(
        &self,
        input: &mut Input,
        (ahead, limit): (usize, usize),
        is_by_hand: bool,
        row: &mut Row,
    ) -> Option<()> {
        let first = input.measure_line(ahead, limit)?;
        row.is_too_long = first.is_err();
        let first = first.unwrap_or(limit);
        self.split(&input.buffered()[ahead..][..first], is_by_hand, row);
        row.is_unclosed = row.fields.as_slice().ends_with(b"\n");
        if row.is_unclosed
            && let Some(length) = with_paired_quotes(input, ahead, limit)
        {
            let text = &input.buffered()[ahead..][..length];
            self.split(text, is_by_hand, row);
            row.is_unclosed = !keeps_line_ends_in_quotes(text, &row.fields);
            if row.is_unclosed {
                self.split(&text[..first], is_by_hand, row);
            }
        }
        row.has_more_lines = row.length > first + 1;
        row.length = row.length.min(input.buffered().len() - ahead);
        let text = &input.buffered()[ahead..][..row.length];
        let is_inside = |at: usize| matches!(text[at + 1..], [b'"', next, ..] if ![b'"', b'\n', self.separator].contains(&next));
        row.has_backslash_quote = memchr::memchr_iter(b'\\', text).any(is_inside);
        Some(())
    }

    fn split(&self, text: &[u8], is_by_hand: bool, row: &mut Row) {
        row.length = text.len() + 1;
        match is_by_hand {
            true => {
                row.fields.split(&quoted_as_a_library_would(text, self.separator), self.separator)
            }
            false => row.fields.split(text, self.separator),
        }
    }
}

/// The length of the fewest whole lines, from `ahead`, that hold an even number of quotes.
fn with_paired_quotes(input: &mut Input, ahead: usize, limit: usize) -> Option<usize> {
    let (mut length, mut quotes) = (0, 0);
    loop {
        let line = input.measure_line(ahead + length, limit.checked_sub(length)?)?.ok()?;
        quotes += memchr::memchr_iter(b'"', &input.buffered()[ahead + length..][..line]).count();
        if quotes % 2 == 0 {
            return Some(length + line);
        }
        length += line + 1;
    }
}

/// Whether every line end is inside a properly quoted field. Otherwise a later quote has closed a
/// stray one, and swallowed the rows between them.
fn keeps_line_ends_in_quotes(text: &[u8], fields: &Fields) -> bool {
    let lines = |text: &[u8]| memchr::memchr_iter(b'\n', text).count();
    let is_in_text = |field: &[u8]| {
        let pieces: Vec<_> = field.split(|&byte| byte == b'"').collect();
        let written = [b"\"", &pieces.join(&b"\"\""[..])[..], b"\""].concat();
        memchr::memmem::find(text, &written).is_some()
    };
    lines(text) == lines(fields.as_slice())
        && fields.iter().filter(|field| field.contains(&b'\n')).all(is_in_text)
}

/// Rewrites a hand-written row as RFC 4180. Such rows leave lists unquoted, and put spaces before
/// quotes.
fn quoted_as_a_library_would(mut text: &[u8], separator: u8) -> Vec<u8> {
    let mut out = Vec::new();
    while !text.is_empty() {
        let spaces = text.iter().take_while(|&&byte| byte == b' ' && separator != b' ').count();
        text = &text[spaces..];
        let (is_quoted, is_list) = (text.starts_with(b"\""), text.first().is_some_and(opens));
        let (mut depth, mut in_quotes) = (0, false);
        let end = text.iter().position(|byte| {
            in_quotes ^= is_quoted && *byte == b'"';
            depth += i64::from(is_list && opens(byte)) - i64::from(is_list && closes(byte));
            *byte == separator && depth <= 0 && !in_quotes
        });
        let (field, rest) = text.split_at(end.unwrap_or(text.len()));
        if is_list {
            for piece in field.split(|&byte| byte == b'"') {
                out.extend([b"\"", piece, b"\""].concat());
            }
        } else {
            out.extend_from_slice(field);
        }
        out.extend(rest.first());
        text = rest.get(1..).unwrap_or_default();
    }
    out
}
