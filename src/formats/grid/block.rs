//! Collects the rows of one board. Whether the first column is an index is known only after the
//! last row.

use super::line::{Kind, Line, Spaces};
use crate::formats::faults::{not_a_cell, on_line};
use crate::puzzle::{Alphabet, Board, BoardLimits, CellLayout, Invalid, RowPacker, quoted};

#[derive(Default)]
pub(super) struct Block {
    pub line: u64,
    pub last_line: u64,
    pub height: usize,
    pub width: usize,
    separated: bool,
    indent: usize,
    limits: BoardLimits,
    walls: Vec<u8>,
    fault: Option<Invalid>,
    /// What is wrong with the first column, unless it turns out to be an index.
    first_column_fault: Option<Invalid>,
    /// The first column's first number, as long as the column counts up from it.
    index_from: Option<u64>,
    /// Whether no field of the first column is a cell or a number.
    labelled: bool,
    /// A first row of `0,1`, which is how pandas heads two columns.
    may_start_with_header: bool,
    spaces: Spaces,
    has_free_cell: bool,
}

impl Block {
    pub fn new(number: u64, first: &Line, limits: BoardLimits) -> Self {
        Self {
            line: number,
            last_line: number,
            width: first.cells.len(),
            separated: first.separated,
            indent: first.indent,
            limits,
            index_from: first.first_number.filter(|&from| from <= 1),
            labelled: first.separated,
            may_start_with_header: first.counts_up,
            ..Self::default()
        }
    }

    /// Whether `line` is meant as another row, if perhaps a bad one, rather than as the title or
    /// the size of the next board.
    pub fn takes(&self, line: &Line) -> bool {
        let has_our_shape = (self.width, self.separated) == (line.cells.len(), line.separated);
        let is_square = self.height >= self.width;
        if line.is_statement(None) && !self.labelled {
            return false;
        }
        line.kind == Kind::Cells
            || (line.spaces != Spaces::None && !self.has_free_cell)
            || (has_our_shape && (line.looks_like_row() || !is_square))
            || (line.is_damaged_row() && line.size.is_none())
    }

    /// Whether a line that may be a comment is a row of this board. Numbers after `# ` must be laid
    /// out like the other rows.
    pub fn fits(&self, line: &Line) -> bool {
        self.width == line.cells.len()
            && (self.separated || !line.separated || line.non_cell_count > 0)
    }

    pub fn fail(&mut self, number: u64, fault: Invalid) {
        self.fault.get_or_insert(on_line(fault, number, self.line));
    }

    pub fn push(&mut self, number: u64, line: &Line) {
        let (row, width) = (self.height, line.cells.len());
        (self.height, self.last_line) = (row + 1, number);
        self.spaces = self.spaces.max(line.spaces);
        self.has_free_cell = self.has_free_cell || line.has_free_cell();
        self.index_from =
            self.index_from.filter(|from| line.first_number == Some(from + row as u64));
        self.labelled &= line.first_number.is_none() && matches!(line.non_cells[..], [(0, _), ..]);
        for (col, found) in &line.non_cells {
            let shown = if found.is_empty() { "nothing".into() } else { quoted(found) };
            let fault = not_a_cell(row, *col, &shown);
            // An index is not repeated in the next column.
            let is_repeated = matches!(&line.non_cells[..], [_, (1, next)] if next == found);
            if *col == 0 && line.separated && !is_repeated {
                self.first_column_fault.get_or_insert(on_line(fault, number, self.line));
            } else {
                self.fail(number, fault);
            }
        }
        if width != self.width {
            self.fail(number, Invalid::ragged(row, width, self.width));
        } else if line.indent != self.indent {
            self.fail(number, not_a_cell(row, 0, "nothing, or the row is shifted"));
        }
        if self.fault.is_none() && self.limits.allows(self.height as u64, width as u64) {
            self.pack(&line.cells, CellLayout::by_rows(Alphabet::CHECKED, 1, width));
        }
    }

    /// How many more rows it can store within the limits.
    pub fn room(&self) -> u64 {
        let most = self.limits.side.min(self.limits.cells / self.width.max(1) as u64);
        let is_kept = self.fault.is_none() && self.width as u64 <= self.limits.side;
        if is_kept { most.saturating_sub(self.height as u64) } else { 0 }
    }

    /// Adds the rows that follow an even row, and differ from it only in their cells.
    pub fn push_even(&mut self, cells: &[u8], rows: CellLayout) {
        let height = self.height + rows.height;
        // An index of 0s and 1s has at most two rows.
        self.index_from =
            self.index_from.filter(|&from| from == 0 && height == 2 && cells[0] == b'1');
        (self.height, self.last_line) = (height, self.last_line + rows.height as u64);
        self.pack(cells, rows);
        let is_free = |&byte: &u8| byte == b'0' || byte == b'.';
        let length = (rows.height - 1) * rows.row_step + (rows.width - 1) * rows.cell_step + 1;
        self.has_free_cell = self.has_free_cell || cells[..length].iter().any(is_free);
    }

    fn pack(&mut self, cells: &[u8], rows: CellLayout) {
        if self.walls.is_empty() {
            // Most boards are square.
            self.walls.reserve((rows.width.div_ceil(8) * rows.width + 8).min(1 << 12));
        }
        rows.append(cells, 1, 0, &mut self.walls);
    }

    pub fn finish(self, is_indexed: bool, notes: &mut Vec<String>) -> Result<Board, Invalid> {
        let is_drawn =
            self.spaces == Spaces::Uneven || self.spaces == Spaces::Even && self.fault.is_some();
        if is_drawn && !self.has_free_cell {
            return Err(Invalid::malformed(
                "the drawing uses spaces for its free cells, but a space only parts cells; write . for each",
            ));
        }
        self.fault.map_or(Ok(()), Err)?;
        self.limits.check(self.height as u64, self.width as u64)?;
        let (line, counts_up) = (self.line, self.index_from.is_some() && self.height > 1);
        let cannot_be_cells =
            self.first_column_fault.is_some() && (counts_up || (self.labelled && self.height > 1));
        let skip = usize::from(is_indexed || cannot_be_cells);
        let first_column = |how| format!("the first column, from line {line}, {how}");
        if skip == 1 {
            notes.push(first_column("was read as an index, not as cells"));
        } else if let Some(fault) = self.first_column_fault {
            return Err(fault);
        } else if counts_up && !notes.is_empty() {
            notes.push(first_column("may be an index; it was read as cells"));
        }
        if self.may_start_with_header {
            let how = "may be a header that counts the columns; it was read as cells";
            notes.push(format!("line {line} {how}"));
        }
        let board = Board::from_checked_bitmap(self.height as u32, self.width as u32, self.walls);
        if skip == 0 {
            return Ok(board);
        }
        let mut packer = RowPacker::new(self.limits);
        for row in 0..board.height() {
            packer.push_low_bits(&Vec::from_iter(board.row_walls(row).skip(1).map(u8::from)))?;
        }
        packer.finish()
    }
}
