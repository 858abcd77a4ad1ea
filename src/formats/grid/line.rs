//! Splits one line of a grid into its fields, and says what kind of line it is.

use crate::formats::input::ODD_SPACES;
use crate::formats::{cell_value, quoted};
use crate::puzzle::{all_cells, is_cell};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::formats) enum Kind {
    /// Nothing, or only separators.
    #[default]
    Blank,
    Comment,
    /// Cells, and nothing else.
    Cells,
    /// A title, a header, a size, or a row with a mistake: its neighbours decide.
    Other,
}

/// The latest line read. Its buffers are reused.
#[derive(Clone, Default)]
pub(in crate::formats) struct Line {
    pub kind: Kind,
    /// One byte a field, odd for a wall. A field that is no cell counts as free.
    pub cells: Vec<u8>,
    /// The first two fields that are no cell, by column and quoted, and how many there are.
    pub misfits: Vec<(usize, String)>,
    pub misfit_count: usize,
    /// Whether separators stand between the cells.
    pub separated: bool,
    /// Empty fields before the first, as when a sheet does not start in its first column.
    pub indent: usize,
    /// The first field, if it is a whole number.
    pub first_number: Option<u64>,
    /// The line as `N` or `H W`.
    pub size: Option<(u64, Option<u64>)>,
    /// Whether the fields count up by one from 0 or 1.
    pub counts_up: bool,
    /// A hash before what no drawing has: a comment, unless it fits the board around it.
    pub may_be_comment: bool,
    cleaned: Vec<u8>,
}

fn number(field: &[u8]) -> Option<u64> {
    let plain = matches!(field, [b'0'] | [b'1'..=b'9', ..]);
    std::str::from_utf8(field).ok().filter(|_| plain)?.parse().ok()
}

impl Line {
    pub fn read(&mut self, text: &[u8]) {
        let (mut cells, mut cleaned) =
            (std::mem::take(&mut self.cells), std::mem::take(&mut self.cleaned));
        cells.clear();
        *self = Self { cells, ..Self::default() };
        let trimmed = text.trim_ascii();
        if all_cells(trimmed) {
            self.read_bare(trimmed);
        } else if is_comment(trimmed) {
            self.kind = Kind::Comment;
        } else {
            clean(text, &mut cleaned);
            self.read_fields(&cleaned);
        }
        self.cleaned = cleaned;
        self.may_be_comment = may_be_comment(trimmed);
        if self.kind == Kind::Blank && !self.cells.is_empty() {
            self.kind = if self.misfit_count == 0 { Kind::Cells } else { Kind::Other };
        }
    }

    fn read_bare(&mut self, text: &[u8]) {
        if let [b'0' | b'1', b'.', b'0', ..] = text
            && let Some(wall) = cell_value(text)
        {
            return self.cells.push(wall.into());
        }
        self.cells.extend_from_slice(text);
        if !all_cells(text) {
            self.cells.clear();
            for (col, character) in String::from_utf8_lossy(text).chars().enumerate() {
                let byte = u8::try_from(character).ok().filter(|&byte| is_cell(byte));
                self.push(
                    col,
                    byte.map(|byte| byte & 1 == 1),
                    character.encode_utf8(&mut [0; 4]).as_bytes(),
                );
            }
        }
        self.size = (text.len() <= 6).then(|| number(text)).flatten().map(|side| (side, None));
    }

    fn read_fields(&mut self, text: &[u8]) {
        let is_separator = |byte: &u8| b" \t,;|".contains(byte);
        let Some(last) = text.iter().rposition(|byte| !is_separator(byte)) else { return };
        let first = text.iter().position(|byte| !is_separator(byte)).unwrap_or(0);
        let (margin, text) = (&text[..first], &text[first..=last]);
        let Some(&separator) = b";\t,| ".iter().find(|separator| text.contains(separator)) else {
            return match cell_value(text) {
                Some(wall) => self.cells.push(wall.into()),
                None => self.read_bare(text),
            };
        };
        self.separated = true;
        self.indent = margin.iter().filter(|&&byte| byte == separator && byte != b' ').count();
        self.counts_up = true;
        // Spaces may line columns up, or stand in for some of the tabs.
        let by_spaces = separator == b' '
            || (separator == b'\t'
                && text
                    .windows(3)
                    .any(|near| near[1] == b' ' && is_cell(near[0]) && is_cell(near[2])));
        let fields = text.split(|&byte| byte == separator || (by_spaces && byte == b' '));
        let mut second_number = None;
        for (col, field) in fields
            .map(<[u8]>::trim_ascii)
            .filter(|field| !(by_spaces && field.is_empty()))
            .enumerate()
        {
            match col {
                0 => self.first_number = number(field),
                1 => second_number = number(field),
                _ => {}
            }
            self.counts_up = self.counts_up
                && self
                    .first_number
                    .is_some_and(|first| first <= 1 && number(field) == Some(first + col as u64));
            let value = match field {
                // A decimal comma.
                [whole, b',', zeros @ ..]
                    if !zeros.is_empty() && zeros.iter().all(|&digit| digit == b'0') =>
                {
                    cell_value(&[*whole])
                }
                _ => cell_value(field),
            };
            self.push(col, value, field);
        }
        if let (2, Some(height), Some(width)) = (self.cells.len(), self.first_number, second_number)
        {
            self.size = Some((height, Some(width)));
        }
    }

    fn push(&mut self, col: usize, wall: Option<bool>, field: &[u8]) {
        self.cells.push(u8::from(wall == Some(true)));
        if wall.is_none() {
            self.misfit_count += 1;
            if self.misfits.len() < 2 {
                self.misfits
                    .push((col, if field.is_empty() { "nothing".into() } else { quoted(field) }));
            }
        }
    }

    /// Whether at least half of its fields are cells.
    pub fn is_mostly_cells(&self) -> bool {
        2 * self.misfit_count <= self.cells.len()
    }
}

fn drawn_share(text: &[u8]) -> f64 {
    text.iter().filter(|byte| b".# \t,;".contains(byte)).count() as f64 / text.len() as f64
}

/// `#` also draws a wall, so it starts a comment only before what no drawn row holds.
fn is_comment(text: &[u8]) -> bool {
    match text {
        [b'/', b'/', ..] => true,
        [b'#', b' ', rest @ ..] => rest.iter().any(u8::is_ascii_digit) || drawn_share(text) < 0.75,
        _ => false,
    }
}

fn may_be_comment(text: &[u8]) -> bool {
    match text {
        // A spreadsheet's error, such as `#N/A`, before more cells.
        [b'#', b'A'..=b'Z', .., b',' | b';' | b'\t', b'0' | b'1'] => false,
        [b'#', b'0'..=b'9', ..] => true,
        [b'#', ..] => drawn_share(text) < 0.5,
        _ => false,
    }
}

/// Drops quotes and odd spaces. A comma inside one of several quoted fields is a decimal one.
fn clean(mut text: &[u8], out: &mut Vec<u8>) {
    out.clear();
    if text.iter().fold(true, |all, &byte| all & matches!(byte, b'\t' | b' ' | b'#' | b'('..=b'~'))
    {
        return out.extend_from_slice(text);
    }
    let several_quoted = text.iter().filter(|&&byte| byte == b'"').count() > 2;
    let mut in_quotes = false;
    while let [byte, rest @ ..] = text {
        if let Some(space) = ODD_SPACES.iter().find(|space| text.starts_with(space)) {
            out.push(b' ');
            text = &text[space.len()..];
            continue;
        }
        match byte {
            b'"' => in_quotes = !in_quotes,
            // 0x1A ends a DOS file.
            b'\'' | 0x1A => {}
            b',' if in_quotes && several_quoted => out.push(b'.'),
            0xA0 if out.last().is_none_or(u8::is_ascii) => out.push(b' '),
            _ => out.push(*byte),
        }
        text = rest;
    }
}
