//! Tells a table's header from a title or a line of code, and says what its columns hold.

use super::rows::{Row, Splitter};
use crate::formats::end_names::Name;
use crate::formats::ends::Given;
use crate::formats::input::Input;
use crate::formats::kept::KeptField;
use crate::formats::keys::{Key, board_column_among};
use crate::formats::numbers::Numbers;
use crate::formats::value::Value;
use crate::formats::words::{
    cell_value, closes, is_missing, is_nested_list, is_words, looks_like_board, opens,
};
use crate::puzzle::all_cells;

const SEPARATORS: &[u8] = b"\t;,| :";
/// How much of the header and of the first row is looked at.
const PREVIEW_BYTES: usize = 1 << 20;

pub(in crate::formats) struct Header {
    /// How far ahead in the input it is.
    pub(super) ahead: usize,
    pub(super) splitter: Splitter,
    pub(super) names: Row,
    pub(super) keys: Vec<Option<Key>>,
    /// For each column, whether its name means a start or a goal, even if it is not a name that is
    /// read.
    pub(super) ends: Vec<Option<Name>>,
    /// For each column, its position among the kept names.
    pub(super) kept: Vec<Option<usize>>,
    /// The column of boards. A table of queries on a given board has none.
    pub(super) board: Option<usize>,
}

impl Header {
    /// Reads the line that is `ahead` in the input as a header, if it is one. If the line
    /// `may_be_code`, it must have a known column, and a board under it.
    pub fn at(input: &mut Input, ahead: usize, may_be_code: bool) -> Option<Self> {
        let mut readings = Vec::new();
        let length = input.measure_line(ahead, PREVIEW_BYTES)?.ok()?;
        for &separator in SEPARATORS {
            // After a quote, the first separator may be on a later line.
            let line = &input.buffered()[ahead..][..length];
            if separator != b',' && memchr::memchr2(separator, b'"', line).is_none() {
                continue;
            }
            let (splitter, mut names) = (Splitter { separator }, Row::default());
            splitter.read(input, (ahead, PREVIEW_BYTES), &mut names, |_| true)?;
            if names.len() > 1 || separator == b',' {
                let is_column = |key: &Key| !matches!(key, Key::Puzzle | Key::Puzzles);
                let keys = names.fields().map(|name| Key::named(name).filter(is_column)).collect();
                let ends = names.fields().map(Name::of).collect();
                let kept =
                    names.fields().map(|name| KeptField::position(&input.keep, name)).collect();
                readings.push(Self { ahead, splitter, names, keys, ends, kept, board: None });
            }
        }
        // The other separators may be text in a column's name.
        let known = |header: &Self| header.keys.iter().flatten().count();
        let most = readings.iter().map(known).max().filter(|&most| most > 0 || !may_be_code)?;
        // As in `goal,0,3`, which is a title.
        let is_title = Numbers::are_in(&input.buffered()[ahead..][..length]);
        let names_a_record = |key: &Key| !matches!(key, Key::End(_));
        readings.retain(|header| !is_title || header.keys.iter().flatten().any(names_a_record));
        let mut best = readings.into_iter().filter(|header| known(header) == most);
        match input.board {
            Some(_) => best.find_map(|header| header.of_queries().filter(|_| !may_be_code)),
            None => best.find_map(|header| header.with_board_column(input, may_be_code)),
        }
    }

    /// Whether its separator also parts the words of a sentence.
    fn may_be_prose(&self) -> bool {
        b" :".contains(&self.splitter.separator)
    }

    fn of_queries(self) -> Option<Self> {
        let is_prose = self.may_be_prose() && self.keys.contains(&None);
        (!is_prose && self.keys.iter().flatten().any(|key| key.changes_answer())).then_some(self)
    }

    fn with_board_column(mut self, input: &mut Input, may_be_code: bool) -> Option<Self> {
        let (mut first, mut ahead) = (Row::default(), self.ahead + self.names.length);
        while first.is_blank() && ahead < self.ahead + 2 * PREVIEW_BYTES {
            let fits = |row: &Row| fits(row, &self.keys);
            if self.splitter.read(input, (ahead, PREVIEW_BYTES), &mut first, fits).is_none() {
                // A header alone, as Spark writes for an empty partition.
                let is_prose = self.may_be_prose() || may_be_code;
                let has_keys = self.keys.iter().any(Option::is_some);
                return (self.ahead == 0 && has_keys && !is_prose).then_some(self);
            }
            ahead += first.length;
        }
        let is_nested = |&column: &usize| {
            is_nested_list(first.field(column)) && !self.gives_end(&first, column)
        };
        // A kept column holds the boards only if no other can.
        let (kept, other): (Vec<_>, Vec<_>) =
            (0..self.keys.len()).filter(is_nested).partition(|&column| self.kept[column].is_some());
        let nested = if other.is_empty() { kept } else { other };
        let only_nested = nested.first().copied().filter(|_| nested.len() == 1);
        // A number under `rows` is a height.
        let is_number = |column| first.field(column).iter().all(u8::is_ascii_digit);
        let is_height = |&column: &usize| self.keys[column] == Some(Key::Rows) && is_number(column);
        let named = board_column_among(&Vec::from_iter(self.names.fields()));
        let board = named.filter(|column| !is_height(column)).or(only_nested).or(named);
        let height = (0..self.keys.len()).find(is_height);
        let Some(board) = board else {
            // No column clearly holds the boards. The literal reader would find them, but would
            // miss their starts and goals.
            let has_ends = (0..self.keys.len()).any(|column| self.gives_end(&first, column));
            let is_table =
                !nested.is_empty() && has_ends && first.len() == self.keys.len() && !may_be_code;
            return is_table.then_some(self);
        };
        self.board = Some(board);
        let value = first.field(board);
        let is_board =
            looks_like_board(value) || is_missing(value) || value.len() > 1 && all_cells(value);
        if !self.is_followed_by(&first, board) || may_be_code && !is_board {
            return None;
        }
        if self.keys[board] != Some(Key::Bitmap) {
            self.keys[board] = Some(Key::Board);
        }
        height.filter(|&column| column != board).inspect(|&column| self.keys[column] = None);
        Some(self)
    }

    /// Whether a column is named like a start or a goal, and its value in `row` could be one.
    fn gives_end(&self, row: &Row, column: usize) -> bool {
        let (name, value) = (self.names.field(column), row.field(column));
        let is_shaped = || Given::default().add_other(name, &Value::parse(value));
        self.ends[column].is_some_and(|name| name.is_read || is_missing(value) || is_shaped())
    }

    /// Whether `first` is a row of a table under this header.
    fn is_followed_by(&self, first: &Row, board: usize) -> bool {
        let Self { keys, names, .. } = self;
        let (value, is_named) = (first.field(board), keys[board].is_some());
        let (is_even, is_board) = (first.len() == keys.len(), looks_like_board(value));
        let has_settings = keys.iter().flatten().any(|&key| key == Key::Id || key.changes_answer())
            || (0..keys.len()).any(|column| self.gives_end(first, column));
        match self.splitter.separator {
            _ if self.may_be_prose() => {
                let is_statement = Key::named(first.field(0)).is_some() || first.field(1) == b"=";
                is_even && is_board && has_settings && !is_statement
            }
            _ if first.has_backslash_quote && is_named => true,
            // Markdown is often part of a longer text, whose other boards only the literal reader finds.
            b'|' if names.field(0).is_empty() => {
                is_even && is_board && keys.len() > 4 || has_settings
            }
            _ if keys.len() == 1 => is_even && is_board && is_named && !is_nested_list(value),
            _ if is_even => {
                // Unlike the title over a grid, as in `Board,,`.
                let has_names = names.fields().filter(|name| !name.is_empty()).count() > 1;
                is_board
                    || has_settings
                    || has_names && !is_words(value) && cell_value(value).is_none()
            }
            // A bad first row must not leave the table to a reader that knows nothing of its columns.
            _ if has_settings => is_board || is_named && cell_value(first.field(0)).is_none(),
            _ => is_board && is_named && first.len() < keys.len(),
        }
    }
}

/// Whether a row has one field for each column, and no list in a needed column was split at a
/// separator.
pub(super) fn fits(row: &Row, keys: &[Option<Key>]) -> bool {
    let is_cut = |(field, key): (&[u8], &Option<Key>)| {
        key.is_some_and(|key| key != Key::Id)
            && field.first().is_some_and(opens)
            && !field.last().is_some_and(closes)
    };
    row.len() == keys.len() && !row.fields().zip(keys).any(is_cut)
}
