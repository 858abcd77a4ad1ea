//! What one pair of brackets holds, and so what it is: a row, a board, or neither.

use super::expression;
use crate::formats::faults::{not_a_cell, on_line};
use crate::formats::value::cell_value;
use crate::puzzle::{Board, BoardLimits, Invalid, RowPacker, all_cells, is_cell, quoted};

/// One past the limit. A longer list is no board, so no more of its row ends are kept.
const MOST_ROWS: usize = BoardLimits::HIGHEST.side as usize + 1;

/// The bracket of the group that stands for the whole input.
pub(super) const ROOT: u8 = 0;

pub(super) fn cut_short() -> Invalid {
    Invalid::malformed(
        "the array was cut short with `...`, as NumPy does to large ones; \
         use numpy.save, or numpy.set_printoptions(threshold=sys.maxsize)",
    )
}

/// A number without the suffix that gives its type, as in `1u8`, `0L` and `0.0f`.
fn without_suffix(text: &[u8]) -> Option<&[u8]> {
    let (number, suffix) =
        text.split_at(text.iter().position(|byte| b"_uUiIlLfFdD".contains(byte))?);
    let suffix = suffix.strip_prefix(b"_").unwrap_or(suffix).to_ascii_lowercase();
    let is_type = match &suffix[..] {
        [b'u' | b'i' | b'f', bits @ ..]
            if ["8", "16", "32", "64", "128", "size"].map(str::as_bytes).contains(&bits) =>
        {
            true
        }
        other => matches!(
            other,
            b"u" | b"l" | b"f" | b"d" | b"ul" | b"lu" | b"ll" | b"ull" | b"uy" | b"us" | b"d0"
        ),
    };
    is_type.then_some(number)
}

/// A list of scalars.
#[derive(Default)]
pub(super) struct Row {
    pub line: u64,
    pub bracket: u8,
    /// Odd for a wall.
    pub cells: Vec<u8>,
    /// The first item that is no cell.
    misfit: Option<(usize, String)>,
    /// Whether names stand among the numbers, as in the arguments of a call.
    has_names: bool,
    /// Whether every item is a string, which for a record's rows makes a board one cell wide.
    only_strings: bool,
    cut: bool,
    /// Alone in a second pair of the same brackets: a row for its parent, or else a board.
    pub doubled: bool,
}

/// What a closed group turned out to be.
pub(super) enum Shape {
    Row(Row),
    Board(u64, Result<Board, Invalid>),
    /// A number in a call, as in `np.int64(0)`.
    Cell(bool),
    /// Boards were found inside it, and have been passed on.
    Batch,
    /// Part of a declaration, such as the `[5]` of `int[5]`.
    Declaration,
    Other,
    /// Past a limit, and skipped.
    Refused(Invalid),
}

pub(super) struct Group {
    pub bracket: u8,
    pub line: u64,
    /// The scalars in it.
    scalars: Row,
    /// Where a semicolon, and where a line end, came between scalars.
    semicolons: Vec<usize>,
    line_ends: Vec<usize>,
    pub has_commas: bool,
    pub has_semicolon: bool,
    pub has_operators: bool,
    pub has_boards: bool,
    /// Among boards, a number is an expected answer. Among records, it is a bad one.
    pub has_records: bool,
    /// Strings, each of which may be a row.
    pub text_rows: usize,
    rows: RowPacker,
    pub row_count: usize,
    numeric_rows: usize,
    width: usize,
    first_row: Option<Row>,
    /// The first thing that keeps the rows from being a board.
    fault: Option<Invalid>,
    /// The first item that is neither a scalar nor a row, with its line.
    stray: Option<(u64, String)>,
    /// The lines of `null`s and empty lists, which in a batch are records of their own.
    pub gaps: Vec<u64>,
}

impl Group {
    pub fn new(bracket: u8, line: u64) -> Self {
        Self {
            bracket,
            line,
            scalars: Row { line, bracket, ..Row::default() },
            semicolons: Vec::new(),
            line_ends: Vec::new(),
            has_commas: false,
            has_semicolon: false,
            has_operators: false,
            has_boards: false,
            has_records: false,
            text_rows: 0,
            rows: RowPacker::new(BoardLimits::HIGHEST),
            row_count: 0,
            numeric_rows: 0,
            width: 0,
            first_row: None,
            fault: None,
            stray: None,
            gaps: Vec::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.row_count == 0 && self.stray.is_none()
    }

    /// Whether it holds no row, and at most cells.
    pub fn is_blank(&self) -> bool {
        self.row_count == 0 && self.scalars.misfit.is_none()
    }

    /// Whether it holds nothing that a list of boards would not.
    pub fn could_hold_boards(&self) -> bool {
        !self.has_operators && !self.scalars.has_names && self.stray.is_none()
    }

    /// If all that it holds is one list of one-cell strings: the board with those as its rows.
    pub fn one_column(&self) -> Option<Result<Board, Invalid>> {
        let row = self.first_row.as_ref().filter(|row| self.row_count == 1 && row.only_strings)?;
        if let Some((row, found)) = &row.misfit {
            return Some(Err(not_a_cell(*row, 0, found)));
        }
        let mut packer = RowPacker::new(BoardLimits::HIGHEST);
        Some(
            row.cells
                .chunks(1)
                .try_for_each(|cell| packer.push_low_bits(cell))
                .and_then(|()| packer.finish()),
        )
    }

    pub fn fail(&mut self, line: u64, fault: Invalid) {
        self.fault.get_or_insert(on_line(fault, line, self.line));
    }

    pub fn add_scalar(&mut self, text: &[u8], is_name: bool, after_line_end: bool) {
        let col = self.scalars.cells.len();
        self.scalars.only_strings = false;
        if after_line_end && col > 0 && !self.has_commas && self.line_ends.len() < MOST_ROWS {
            self.line_ends.push(col);
        }
        let value =
            cell_value(text).or_else(|| cell_value(without_suffix(text).filter(|_| !is_name)?));
        if value.is_none() {
            self.scalars.misfit.get_or_insert_with(|| (col, quoted(text)));
            self.scalars.has_names |= is_name;
        }
        self.scalars.cells.push(u8::from(value == Some(true)));
    }

    pub fn add_semicolon(&mut self) {
        self.has_semicolon = true;
        let ends_a_row = self.semicolons.last().copied().unwrap_or(0) < self.scalars.cells.len();
        if ends_a_row && self.semicolons.len() < MOST_ROWS {
            self.semicolons.push(self.scalars.cells.len());
        }
    }

    pub fn add_ellipsis(&mut self) {
        self.scalars.cut = true;
    }

    pub fn add_stray(&mut self, line: u64, what: impl FnOnce() -> String) {
        self.stray.get_or_insert_with(|| (line, what()));
    }

    /// A string is a row if it looks like one, a cell if it is one, and otherwise a label.
    pub fn add_text(&mut self, line: u64, text: &[u8]) {
        let cells = match all_cells(text) {
            true => text.len(),
            false => text.iter().filter(|&&byte| is_cell(byte)).count(),
        };
        // A drawing may have spaces for its free cells, which is then named.
        let is_drawn = || cells > 0 && text.iter().all(|byte| b"# ".contains(byte));
        if text.len() == 1 || 2 * cells < text.len() && !is_drawn() || text.is_empty() {
            let only_strings = self.scalars.only_strings || self.scalars.cells.is_empty();
            self.add_scalar(text, true, false);
            self.scalars.only_strings = only_strings;
            return;
        }
        self.text_rows += 1;
        self.count_row(text.len(), cells == text.len());
        if self.fault.is_none()
            && let Err(fault) = self.rows.push_text(text)
        {
            self.fail(line, fault);
        }
    }

    /// A row known to hold only cells.
    pub fn add_cells(&mut self, line: u64, bracket: u8, cells: &[u8]) {
        if self.row_count == 0 && self.bracket != b'[' {
            self.first_row = Some(Row { line, bracket, cells: cells.to_vec(), ..Row::default() });
        }
        self.count_row(cells.len(), true);
        if self.fault.is_none()
            && let Err(fault) = self.rows.push_low_bits(cells)
        {
            self.fail(line, fault);
        }
    }

    pub fn add_row(&mut self, row: Row) {
        if row.cut {
            self.fault = Some(cut_short());
        } else if let Some((col, found)) = &row.misfit {
            self.fail(row.line, not_a_cell(self.row_count, *col, found));
        }
        self.add_cells(row.line, row.bracket, &row.cells);
        self.numeric_rows -= usize::from(row.has_names || row.cells.is_empty());
        if self.row_count == 1 {
            self.first_row = Some(row);
        }
    }

    fn count_row(&mut self, width: usize, numeric: bool) {
        self.row_count += 1;
        self.numeric_rows += usize::from(numeric);
        self.width = self.width.max(width);
    }

    /// Whether its rows are meant as a board, rather than as the arguments of some call.
    pub fn looks_like_board(&self) -> bool {
        let only_rows =
            self.scalars.cells.is_empty() && self.stray.is_none() && !self.has_operators;
        match self.bracket {
            ROOT => self.row_count > 1,
            b'[' => self.numeric_rows > 0 && !(self.has_operators && self.width < 2),
            _ if self.has_operators && self.has_semicolon => false,
            _ => {
                self.numeric_rows > 1 && self.width > 2 && !self.has_operators
                    || only_rows
                        && self.numeric_rows == self.row_count
                        && self.row_count > usize::from(self.text_rows == 0)
            }
        }
    }

    /// `expected` says that nothing but a board can stand here. `stands_alone` says that no
    /// list around it could be the board.
    pub fn close(mut self, expected: bool, stands_alone: bool) -> Shape {
        let scalars = self.scalars.cells.len();
        if self.has_boards {
            return if self.scalars.cut {
                Shape::Board(self.line, Err(cut_short()))
            } else {
                Shape::Batch
            };
        }
        // Rust's `[T; N]`.
        if self.bracket == b'[' && self.has_semicolon && !self.has_commas {
            if (self.numeric_rows, self.row_count, scalars) == (1, 1, 1) && self.width > 1 {
                return Shape::Board(self.line, Err(expression::refusal(b";")));
            }
            let parts = scalars + self.row_count + usize::from(self.stray.is_some());
            if parts <= 2 && scalars > 0 && (scalars == 1 || self.scalars.has_names) {
                return Shape::Declaration;
            }
        }
        if self.row_count == 0 {
            return self.close_scalars(stands_alone);
        }
        let wraps =
            self.bracket == b'(' || self.bracket == b'{' && scalars == 0 && !self.has_operators;
        if self.row_count == 1
            && wraps
            && !self.has_commas | self.has_operators
            && let Some(mut row) = self.first_row.take()
        {
            let width_needed = if self.bracket == b'(' { 3 } else { 2 };
            row.doubled |= row.bracket == self.bracket
                && row.misfit.is_none()
                && row.cells.len() >= width_needed;
            return Shape::Row(row);
        }
        let is_one_tuple = self.row_count == 1
            && self.numeric_rows == 1
            && scalars == 0
            && self.stray.is_none()
            && self.width > 1;
        if !(self.looks_like_board()
            || is_one_tuple && self.bracket != ROOT
            || expected && self.bracket == b'[')
        {
            return Shape::Other;
        }

        let stray = self.stray.take().or_else(|| {
            let found = self.scalars.misfit.take().map_or("a lone cell".into(), |(_, found)| found);
            (scalars > 0 || self.has_operators)
                .then_some((self.line, if scalars > 0 { found } else { "an operator".into() }))
        });
        if self.scalars.cut {
            self.fault = Some(cut_short());
        } else if let Some((line, found)) = stray.filter(|_| self.bracket != ROOT) {
            self.fail(line, Invalid::malformed(format!("{found} stands among the rows")));
        }
        Shape::Board(self.line, self.fault.map_or_else(|| self.rows.finish(), Err))
    }

    fn close_scalars(mut self, stands_alone: bool) -> Shape {
        let row = std::mem::take(&mut self.scalars);
        if self.has_operators || self.stray.is_some() || self.fault.is_some() {
            return Shape::Other;
        }
        if let (b'(', [cell], None) = (self.bracket, &row.cells[..], &row.misfit) {
            return if self.has_commas { Shape::Row(row) } else { Shape::Cell(*cell == 1) };
        }
        // MATLAB and Julia end a row with a semicolon or a line end.
        let mut ends = std::mem::take(&mut self.semicolons);
        if stands_alone {
            ends.append(&mut self.line_ends);
        }
        ends.push(row.cells.len());
        ends.sort_unstable();
        ends.dedup();
        if self.bracket != b'[' || ends.len() < 2 || ends[0] < 2 || row.has_names {
            return Shape::Row(row);
        }
        let mut start = 0;
        for end in ends {
            let misfit = row.misfit.clone().filter(|(col, _)| (start..end).contains(col));
            let misfit = misfit.map(|(col, found)| (col - start, found));
            self.add_row(Row {
                line: row.line,
                cells: row.cells[start..end].to_vec(),
                misfit,
                cut: row.cut,
                ..Row::default()
            });
            start = end;
        }
        Shape::Board(self.line, self.fault.map_or_else(|| self.rows.finish(), Err))
    }
}
