//! What one pair of brackets holds, and so what it is: a row, a board, or neither.

use crate::formats::faults::{not_a_cell, on_line};
use crate::formats::words::{cell_value, without_suffix};
use crate::puzzle::{Board, BoardLimits, Invalid, RowPacker, all_cells, is_cell, quoted};

/// One more than the limit on rows. A longer list cannot be a board, so no more of its row ends are
/// kept.
const MOST_ROWS: usize = BoardLimits::HIGHEST.side as usize + 1;

/// The bracket of the group that stands for the whole input.
pub(super) const ROOT: u8 = 0;

pub(super) const CUT_SHORT: &str = "the array was cut short with `...`, as NumPy does to large \
                                    ones; use numpy.save, or numpy.set_printoptions(threshold=sys.maxsize)";

/// A list of scalars.
#[derive(Clone, Default)]
pub(super) struct Row {
    pub line: u64,
    pub bracket: u8,
    /// Odd for a wall.
    pub cells: Vec<u8>,
    /// The first item that is not a cell.
    non_cell: Option<(usize, String)>,
    /// Whether names stand among the numbers, as in the arguments of a call.
    has_names: bool,
    pub is_cut: bool,
    /// Whether a name comes right before it.
    pub is_call: bool,
    /// Whether it stands alone in a second pair of the same brackets. It is then a row of its
    /// parent, or else a board of one row.
    is_doubled: bool,
}

/// What a closed group turned out to be.
pub(super) enum Shape {
    Row(Row),
    Board(Result<Board, Invalid>),
    /// A list of coordinates or states, as in `[(0, 1), (1, 0)]`. It holds what they would be if
    /// read as a board.
    Tuples(Result<Board, Invalid>),
    /// A number in a call, as in `np.int64(0)`.
    Cell(bool),
    /// Boards were found inside it, and have been passed on.
    Batch,
    Other,
}

#[derive(Default)]
pub(super) struct Group {
    pub bracket: u8,
    pub line: u64,
    /// How much of the input came before it.
    pub position: u64,
    /// Whether it follows `=` or `:`.
    pub is_assigned: bool,
    /// Whether no list around it could be the board.
    pub stands_alone: bool,
    /// Whether it is the value of a key such as `board`, so that each string is a row.
    pub is_named_board: bool,
    pub scalars: Row,
    /// Where a semicolon or a line end came between scalars. MATLAB and Julia end a row so.
    row_ends: Vec<usize>,
    pub has_commas: bool,
    pub has_operators: bool,
    /// Whether it has an item that is neither a scalar nor a row.
    pub has_stray: bool,
    pub has_boards: bool,
    /// Among boards, a number is an expected answer. Among records, it is a bad one.
    pub has_records: bool,
    /// The lines of `null`s and empty lists, which in a batch are records of their own.
    pub gaps: Vec<u64>,
    rows: RowPacker,
    pub row_count: usize,
    numeric_rows: usize,
    /// How many rows have a number that is not a cell. One such row could be a typing mistake in a
    /// board.
    odd_rows: usize,
    pub width: usize,
    /// The bracket of the latest row, unless that is a string.
    row_bracket: Option<u8>,
    first_row: Option<Row>,
    /// The first thing that keeps the rows from being a board.
    fault: Option<Invalid>,
}

impl Group {
    pub fn new(bracket: u8, line: u64, position: u64) -> Self {
        let scalars = Row { line, bracket, ..Row::default() };
        Self { bracket, line, position, scalars, ..Self::default() }
    }

    /// Whether it holds nothing that a board or a list of boards would not.
    pub fn is_only_data(&self) -> bool {
        !self.has_operators && !self.scalars.has_names && !self.has_stray
    }

    pub fn add_scalar(&mut self, text: &[u8], is_name: bool, after_line_end: bool) {
        if after_line_end && self.stands_alone && !self.has_commas {
            self.end_row();
        }
        let value = cell_value(text).or_else(|| cell_value(without_suffix(text)));
        if value.is_none() {
            self.scalars.non_cell.get_or_insert_with(|| (self.scalars.cells.len(), quoted(text)));
            self.scalars.has_names |= is_name;
        }
        self.scalars.cells.push(u8::from(value == Some(true)));
    }

    pub fn end_row(&mut self) {
        let (count, end) = (self.row_ends.len(), self.scalars.cells.len());
        if self.row_ends.last().copied().unwrap_or(0) < end && count < MOST_ROWS {
            self.row_ends.push(end);
        }
    }

    /// A string is a row if it looks like one, a cell if it is one, and otherwise a label.
    pub fn add_text(&mut self, line: u64, text: &[u8]) {
        let cells = match all_cells(text) {
            true => text.len(),
            false => text.iter().filter(|&&byte| is_cell(byte)).count(),
        };
        // A drawing may have spaces for its free cells, which is then named.
        let is_drawn = || cells > 0 && text.iter().all(|byte| b"# ".contains(byte));
        if self.is_named_board || text.len() > 1 && (2 * cells >= text.len() || is_drawn()) {
            let fault = self.fault.is_none().then(|| self.rows.push_text(text).err());
            self.count_row(line, text.len(), cells == text.len(), fault.flatten());
        } else {
            self.add_scalar(text, true, false);
        }
    }

    /// A row known to hold only cells.
    pub fn add_cells(&mut self, line: u64, bracket: u8, cells: &[u8]) {
        if self.row_count == 0 && self.bracket != b'[' {
            self.first_row = Some(Row { line, bracket, cells: cells.to_vec(), ..Row::default() });
        }
        self.row_bracket = Some(bracket);
        let fault = self.fault.is_none().then(|| self.rows.push_low_bits(cells).err());
        self.count_row(line, cells.len(), true, fault.flatten());
    }

    pub fn add_row(&mut self, row: Row) {
        self.scalars.is_cut |= row.is_cut;
        if let Some((col, found)) = &row.non_cell {
            self.odd_rows += usize::from(!row.has_names);
            let fault = not_a_cell(self.row_count, *col, found);
            self.fault.get_or_insert(on_line(fault, row.line, self.line));
        }
        self.add_cells(row.line, row.bracket, &row.cells);
        self.numeric_rows -= usize::from(row.has_names || row.cells.is_empty());
        if self.row_count == 1 {
            self.first_row = Some(row);
        }
    }

    #[inline]
    fn count_row(&mut self, line: u64, width: usize, is_numeric: bool, fault: Option<Invalid>) {
        (self.row_count, self.width) = (self.row_count + 1, self.width.max(width));
        self.numeric_rows += usize::from(is_numeric);
        if let Some(fault) = fault {
            self.fault = Some(on_line(fault, line, self.line));
        }
    }

    /// Whether its rows are meant as a board, rather than as the arguments of some call.
    pub fn looks_like_board(&self) -> bool {
        let only_rows = self.is_only_data() && self.scalars.cells.is_empty();
        match self.bracket {
            ROOT => self.row_count > 1,
            b'[' => self.numeric_rows > 0 && !(self.has_operators && self.width < 2),
            _ if self.width < 2 && (self.bracket == b'(' || self.row_count == 1) => false,
            _ if self.row_count == 1 => only_rows && self.numeric_rows == 1,
            _ => self.numeric_rows > 1 && (only_rows || self.width > 2 && !self.has_operators),
        }
    }

    /// In JSON, any list with a row is a board.
    pub fn close(mut self, is_json: bool) -> Shape {
        self.has_stray |= !self.gaps.is_empty();
        if self.has_boards {
            return if self.scalars.is_cut { Shape::Board(self.finish()) } else { Shape::Batch };
        } else if self.row_count == 0 {
            return self.close_scalars();
        }
        // As in `array([0, 1], dtype=int)`, and the double braces of C++'s arrays.
        let is_bare = self.bracket == b'{' && self.scalars.cells.is_empty() && !self.has_operators;
        let wraps = (self.bracket == b'(' || is_bare) && (!self.has_commas || self.has_operators);
        if let Some(mut row) = self.first_row.take().filter(|_| wraps && self.row_count == 1) {
            let is_wide = row.cells.len() >= if self.bracket == b'(' { 3 } else { 2 };
            // Not `add((0, 0, 1))`, nor `add(new State(0, 0, 1))`.
            let is_same =
                row.bracket == b'{' || !self.scalars.is_call || row.is_call && self.is_assigned;
            row.is_doubled |= row.bracket == self.bracket && is_same && is_wide;
            if !(row.is_doubled && row.non_cell.is_none() && self.stands_alone) {
                return Shape::Row(row);
            }
            return Shape::Board(self.rows.finish());
        }
        if !(self.looks_like_board() || is_json && self.bracket == b'[') {
            return Shape::Other;
        }
        let is_mixed = self.row_bracket.is_some_and(|own| ![own, ROOT].contains(&self.bracket));
        let is_tuple =
            matches!(self.bracket, b'(' | ROOT) && !self.scalars.is_call && self.has_commas;
        let has_more = self.odd_rows > 0 || !self.scalars.cells.is_empty();
        let are_tuples = match self.row_bracket {
            Some(_) if self.width <= 2 => is_mixed || is_tuple || has_more,
            Some(b'(') if is_mixed => self.row_count == 1 || has_more,
            _ => self.odd_rows > 1,
        };
        if are_tuples { Shape::Tuples(self.finish()) } else { Shape::Board(self.finish()) }
    }

    fn finish(self) -> Result<Board, Invalid> {
        let stray = match self.scalars.non_cell {
            _ if self.scalars.is_cut => return Err(Invalid::malformed(CUT_SHORT)),
            Some((_, found)) => Some(found),
            None if !self.scalars.cells.is_empty() => Some("a lone cell".into()),
            None => (self.has_operators || self.has_stray).then(|| "something else".into()),
        };
        let stray = stray.map(|found| Invalid::malformed(format!("{found} stands among the rows")));
        self.fault.or(stray).map_or(Ok(()), Err)?;
        self.rows.finish()
    }

    fn close_scalars(mut self) -> Shape {
        self.end_row();
        let (row, ends) = (std::mem::take(&mut self.scalars), std::mem::take(&mut self.row_ends));
        match (self.bracket, &row.cells[..], &ends[..]) {
            _ if self.has_operators || self.has_stray => return Shape::Other,
            (b'(', &[cell], _) if row.non_cell.is_none() && !self.has_commas => {
                return Shape::Cell(cell == 1);
            }
            (b'[', _, [(2..), _, ..]) if !row.has_names => {}
            _ => return Shape::Row(row),
        }
        for (&start, &end) in [0].iter().chain(&ends).zip(&ends) {
            let non_cell = row.non_cell.clone().filter(|(col, _)| (start..end).contains(col));
            let non_cell = non_cell.map(|(col, found)| (col - start, found));
            self.add_row(Row { cells: row.cells[start..end].to_vec(), non_cell, ..row });
        }
        Shape::Board(self.finish())
    }
}
