//! Splits one line of a grid into its fields, and says what kind of line it is.

use crate::formats::encoding::{ODD_SPACES, is_legacy_space};
use crate::formats::even::repeating;
use crate::formats::words::{cell_value, has_words, number_in};
use crate::puzzle::{all_cells, is_cell};
use arrayvec::ArrayVec;

/// Only this much of a line is split. No row within the limits is as long, however it is written.
const LONGEST_ROW: usize = 4 << 20;
/// The words for a missing value. NaN and infinity are not listed, since they parse as numbers.
const MISSING: [&[u8]; 5] = [b"na", b"#n/a", b"n/a", b"null", b"none"];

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

/// The spaces in a line that has nothing else but `#`. Some drawings use them for free cells.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Spaces {
    #[default]
    None,
    /// One between each two walls.
    Even,
    Uneven,
}

/// As much of a field as a message quotes, and a byte that shows whether it goes on.
type NonCell = ArrayVec<u8, 33>;

/// The latest line read. Its buffers are reused.
#[derive(Clone, Default)]
pub(in crate::formats) struct Line {
    pub kind: Kind,
    /// One byte for each field, odd for a wall. A field that is not a cell counts as free.
    pub cells: Vec<u8>,
    /// The first two fields that are not cells, with their columns, and how many there are in all.
    pub non_cells: ArrayVec<(usize, NonCell), 2>,
    pub non_cell_count: usize,
    /// What those fields are made of.
    non_cell_kinds: NonCellKinds,
    /// Whether separators stand between the cells.
    pub separated: bool,
    /// Empty fields before the first, as when a sheet does not start in its first column.
    pub indent: usize,
    /// The first two fields, if they are whole numbers.
    pub first_number: Option<u64>,
    pub second_number: Option<u64>,
    /// The line as `N` or `H W`.
    pub size: Option<(u64, Option<u64>)>,
    /// Whether the fields count up by one from 0 or 1.
    pub counts_up: bool,
    /// It begins with `#`, followed by text that no drawing has. It is a comment, unless it fits
    /// the row before or after it.
    pub may_be_comment: bool,
    /// The line as it was written, if it may be a title.
    pub text: Vec<u8>,
    pub(super) spaces: Spaces,
    /// If it is only cells of one kind, evenly spaced: where the first is, and the bytes from each to the next.
    pub(super) even: Option<(usize, usize)>,
    cleaned: Vec<u8>,
}

#[derive(Clone, Default)]
struct NonCellKinds {
    /// Letters, other than in the ways of writing a missing number.
    has_words: bool,
    /// Anything but the characters that draw a rule.
    has_values: bool,
    /// Whether they are not all the same.
    differ: bool,
    /// In a row without separators: a bit for each digit that occurs.
    digits: u16,
}

fn number(field: &[u8]) -> Option<u64> {
    let plain = matches!(field, [b'0'] | [b'1'..=b'9', ..]);
    let add = |number: u64, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    };
    field.iter().try_fold(0, add).filter(|_| plain)
}

pub(super) fn is_separator(byte: &u8) -> bool {
    b" \t,;|".contains(byte)
}

/// The bytes from the first cell to the next, in a line that may be like `0 1 0`, `0, 1, 0`, `010` or `.#.`.
/// Two digits with a separator could be a size or a header.
fn first_step(text: &[u8]) -> Option<usize> {
    let step = match text {
        [b'0' | b'1', b',', b' ', _, _, ..] => 3,
        [b'0' | b'1', b' ' | b',' | b';' | b'\t', _, _, ..] => 2,
        [first, ..] if is_cell(*first) => 1,
        _ => return None,
    };
    (text.len() - 1).is_multiple_of(step).then_some(step)
}

impl Line {
    /// Reads the first `length` bytes of `buffer` as a line. The bytes after those only let whole
    /// vectors be loaded.
    pub fn read(&mut self, buffer: &[u8], length: usize) {
        let Self { mut cells, text: mut written, mut cleaned, .. } = std::mem::take(self);
        cells.clear();
        written.clear();
        (self.cells, self.text) = (cells, written);
        let text = &buffer[..length];
        let (text, is_cut) = match text.split_at_checked(LONGEST_ROW) {
            Some((start, rest)) => (start, !rest.iter().all(is_separator)),
            None => (text, false),
        };
        let trimmed = text.trim_ascii();
        let margin = text.iter().take_while(|&&byte| byte == b' ').count();
        let is_even = |&step: &usize| {
            text[margin] == trimmed[0] && repeating(&buffer[margin..], step) >= trimmed.len()
        };
        let step = first_step(trimmed).filter(|step| !is_cut && is_even(step));
        self.even = step.map(|step| (margin, step));
        if let Some(step @ 2..) = step {
            self.cells.extend((0..trimmed.len().div_ceil(step)).map(|col| trimmed[col * step]));
            (self.first_number, self.second_number) =
                (Some((trimmed[0] & 1).into()), Some((trimmed[step] & 1).into()));
            self.separated = true;
        } else if step.is_some() || all_cells(trimmed) {
            self.read_bare(trimmed);
        } else if is_comment(trimmed) {
            self.kind = Kind::Comment;
        } else {
            clean(text, &mut cleaned);
            self.read_fields(&cleaned);
        }
        if is_cut && self.kind != Kind::Comment && self.is_mostly_cells() {
            // Make the row too wide for any board, so that it is refused and not silently cut.
            self.cells.resize(LONGEST_ROW, 0);
        }
        self.cleaned = cleaned;
        self.may_be_comment = may_be_comment(trimmed);
        if self.kind == Kind::Blank && !self.cells.is_empty() {
            self.kind = if self.non_cell_count == 0 { Kind::Cells } else { Kind::Other };
        }
        if matches!(self.kind, Kind::Other | Kind::Comment) {
            self.text.extend_from_slice(trimmed);
        }
        if trimmed.starts_with(b"#")
            && text.contains(&b' ')
            && text.iter().all(|byte| b"# ".contains(byte))
        {
            let is_even = self.non_cell_count == 0 && text.len() + 1 == 2 * self.cells.len();
            self.spaces = if is_even { Spaces::Even } else { Spaces::Uneven };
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
            let mut bytes = [0; 4];
            self.cells.clear();
            for (col, character) in String::from_utf8_lossy(text).chars().enumerate() {
                let field = character.encode_utf8(&mut bytes).as_bytes();
                self.push(col, is_cell(field[0]).then_some(field[0] & 1 == 1), field);
            }
        }
        self.size = (text.len() <= 6).then(|| number(text)).flatten().map(|side| (side, None));
    }

    fn read_fields(&mut self, text: &[u8]) {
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
        let parts_cells = |near: &[u8]| near[1] == b' ' && is_cell(near[0]) && is_cell(near[2]);
        let by_spaces = separator == b' ' || separator == b'\t' && text.windows(3).any(parts_cells);
        let fields = text.split(|&byte| byte == separator || (by_spaces && byte == b' '));
        let fields = fields.map(<[u8]>::trim_ascii).filter(|field| !by_spaces || !field.is_empty());
        for (col, field) in fields.enumerate() {
            match col {
                0 => self.first_number = number(field),
                1 => self.second_number = number(field),
                _ => {}
            }
            let is_next = |first: u64| first <= 1 && number(field) == Some(first + col as u64);
            self.counts_up = self.counts_up && self.first_number.is_some_and(is_next);
            let value = match field {
                // A decimal comma.
                [whole, b',', b'0', ..] if field[2..].iter().all(|&digit| digit == b'0') => {
                    cell_value(&[*whole])
                }
                _ => cell_value(field),
            };
            self.push(col, value, field);
        }
        let pair = self.first_number.zip(self.second_number).filter(|_| self.cells.len() == 2);
        self.size = pair.map(|(height, width)| (height, Some(width)));
    }

    fn push(&mut self, col: usize, wall: Option<bool>, field: &[u8]) {
        self.cells.push(u8::from(wall == Some(true)));
        if wall.is_none() {
            let kinds = &mut self.non_cell_kinds;
            let start = NonCell::from_iter(field.iter().copied().take(NonCell::new().capacity()));
            let is_missing = || MISSING.iter().any(|word| field.eq_ignore_ascii_case(word));
            let is_number = || number_in(field).is_some();
            kinds.has_words = kinds.has_words || has_words(field) && !is_missing() && !is_number();
            kinds.has_values |= field.iter().any(|byte| !b"-=_~+:".contains(byte));
            kinds.differ |= self.non_cells.first().is_some_and(|(_, first)| *first != start);
            if let (&[digit @ b'0'..=b'9'], false) = (field, self.separated) {
                kinds.digits |= 1 << (digit - b'0');
            }
            self.non_cell_count += 1;
            _ = self.non_cells.try_push((col, start));
        }
    }

    pub fn has_free_cell(&self) -> bool {
        self.cells.iter().filter(|&&cell| cell & 1 == 0).nth(self.non_cell_count).is_some()
    }

    fn starts_with_word(&self) -> bool {
        self.separated
            && self.non_cell_kinds.has_words
            && matches!(self.non_cells[..], [(0, _), ..])
    }

    /// Whether it is a bad row whatever its width.
    pub fn is_damaged_row(&self) -> bool {
        self.is_mostly_cells() && self.cells.len() > 2 && !self.starts_with_word()
    }

    /// Whether it is like `goal: 0 1`, or like `start 0 0` over `goal 0 1`, rather than a row with a label.
    pub fn is_statement(&self, next: Option<&Self>) -> bool {
        let is_word = |line: &Self| {
            line.text.get(..4).is_some_and(|word| word.iter().all(u8::is_ascii_alphabetic))
        };
        let has_sign = self.text.iter().any(|byte| b":=".contains(byte));
        self.starts_with_word()
            && self.cells.len() <= 3
            && (has_sign || next.is_some_and(is_word) && is_word(self))
    }

    pub fn is_shaped_as(&self, other: &Self) -> bool {
        (self.cells.len(), self.separated) == (other.cells.len(), other.separated)
    }

    /// Whether at least half of its fields are cells.
    pub fn is_mostly_cells(&self) -> bool {
        2 * self.non_cell_count <= self.cells.len()
    }

    /// For a line that is as wide as a grid: whether it is a row, if a bad one. Words, a rule, a
    /// date and a count of the columns are not.
    pub fn looks_like_row(&self) -> bool {
        let NonCellKinds { has_words, has_values, differ, digits, .. } = self.non_cell_kinds;
        let is_rule = !has_values && self.non_cell_count == self.cells.len();
        self.is_mostly_cells()
            || !(has_words && differ || is_rule || digits.count_ones() > 2 || self.counts_up)
    }
}

fn drawn_share(text: &[u8]) -> f64 {
    text.iter().filter(|byte| b".# \t,;".contains(byte)).count() as f64 / text.len() as f64
}

/// Whether a line is a comment. `#` also draws a wall, so it starts a comment only before text that
/// no drawn row has.
fn is_comment(text: &[u8]) -> bool {
    match text {
        [b'/', b'/', ..] => true,
        [b'#', b' ', rest @ ..] => {
            let is_row = rest.split(is_separator).all(|field| field.len() < 2 && all_cells(field));
            !is_row && (rest.iter().any(u8::is_ascii_digit) || drawn_share(text) < 0.75)
        }
        _ => false,
    }
}

fn may_be_comment(text: &[u8]) -> bool {
    match text {
        // A spreadsheet's error, such as `#N/A`, before more cells.
        [b'#', b'A'..=b'Z', .., b',' | b';' | b'\t', b'0' | b'1'] => false,
        [b'#', b'0'..=b'9', ..] => true,
        [b'#', b' ', rest @ ..] => rest.iter().any(u8::is_ascii_digit),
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
            _ if is_legacy_space(out.last(), *byte) => out.push(b' '),
            _ => out.push(*byte),
        }
        text = rest;
    }
}
