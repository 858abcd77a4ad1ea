//! Builds a board from rows that come one at a time, and names the first that is wrong.

use super::Invalid;
use super::board::{Board, BoardLimits};
use super::cells::{Alphabet, CellLayout};

/// Rows are buffered until they have this many cells, since packing each short row alone is slower.
const CELLS_AT_ONCE: usize = 4 << 10;

impl Board {
    /// Reads rows of text in which `0` or `.` is free and `1` or `#` is a wall.
    ///
    /// # Errors
    /// When the rows are ragged, empty, hold any other character or exceed 2³⁰ cells.
    pub fn from_rows(rows: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Self, Invalid> {
        let mut packer = RowPacker::new(BoardLimits::HIGHEST);
        for row in rows {
            packer.push_text(row.as_ref())?;
        }
        packer.finish()
    }
}

/// Builds a board row by row, refusing it at the first row that is wrong. Rows past a limit are only
/// counted, so that the refusal can state the whole size.
#[derive(Default)]
pub struct RowPacker {
    limits: BoardLimits,
    height: usize,
    width: usize,
    walls: Vec<u8>,
    /// The latest rows, a byte a cell.
    unpacked: Vec<u8>,
}

impl RowPacker {
    /// A packer with no rows yet.
    pub fn new(limits: BoardLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// A packer for a board whose size is known, and is within the limits.
    pub fn for_size(limits: BoardLimits, height: usize, width: usize) -> Self {
        Self { walls: Vec::with_capacity(height * width.div_ceil(8) + 8), ..Self::new(limits) }
    }

    /// The rows so far.
    pub fn height(&self) -> usize {
        self.height
    }

    /// Adds a row in which `0` or `.` is free and `1` or `#` is a wall.
    #[inline]
    pub fn push_text(&mut self, row: &[u8]) -> Result<(), Invalid> {
        if !all_cells(row) {
            return Err(self.bad_character(row));
        }
        self.push_low_bits(row)
    }

    /// Adds a row of one byte a cell, odd for a wall. `1` and `#` are both odd.
    #[inline]
    pub fn push_low_bits(&mut self, row: &[u8]) -> Result<(), Invalid> {
        if self.admit(row.len())? {
            self.unpacked.extend_from_slice(row);
        }
        if self.unpacked.len() >= CELLS_AT_ONCE {
            self.pack();
        }
        Ok(())
    }

    fn pack(&mut self) {
        let rows =
            CellLayout::by_rows(Alphabet::CHECKED, self.unpacked.len() / self.width, self.width);
        rows.append(&self.unpacked, 1, 0, &mut self.walls);
        self.unpacked.clear();
    }

    /// Counts a row, and returns whether the board is still within the limits.
    #[inline]
    fn admit(&mut self, width: usize) -> Result<bool, Invalid> {
        let row = self.height;
        if row == 0 {
            self.width = width;
            // Most boards are square.
            self.unpacked.reserve(width.saturating_mul(width).min(CELLS_AT_ONCE));
        }
        if width == 0 {
            return Err(Invalid::malformed(format!("row {row} is empty")));
        }
        if width != self.width {
            return Err(Invalid::ragged(row, width, self.width));
        }
        // This stops an endless source of rows.
        if row as u64 == BoardLimits::HIGHEST.side {
            let side = self.limits.side;
            return Err(Invalid::too_large(format!(
                "the board has over {row} rows, past the limit of {side} a side"
            )));
        }
        self.height += 1;
        Ok(self.limits.allows(self.height as u64, width as u64))
    }

    #[cold]
    fn bad_character(&self, row: &[u8]) -> Invalid {
        let col = row.iter().position(|&byte| !is_cell(byte)).unwrap_or_default();
        let nearby = String::from_utf8_lossy(&row[col..row.len().min(col + 4)]);
        let found = nearby.chars().next().unwrap_or_default();
        let found = if found == ' ' { "a space".into() } else { format!("{found:?}") };
        Invalid::malformed(format!(
            "row {}, column {col} holds {found}; a cell is 0 or . (free), or 1 or # (a wall)",
            self.height
        ))
    }

    /// Fails if there is no row, or the board is past the limits.
    pub fn finish(mut self) -> Result<Board, Invalid> {
        if self.height == 0 {
            return Err(Invalid::malformed("the board is empty: it has no rows"));
        }
        self.limits.check(self.height as u64, self.width as u64)?;
        self.pack();
        Ok(Board::from_checked_bitmap(self.height as u32, self.width as u32, self.walls))
    }
}

#[inline]
pub(crate) fn all_cells(text: &[u8]) -> bool {
    // No early exit, so that it is vectorised.
    text.iter().fold(0, |bad_cells, &byte| bad_cells | u8::from(!is_cell(byte))) == 0
}

/// Whether a character stands for a free cell or a wall.
#[inline]
pub fn is_cell(byte: u8) -> bool {
    Alphabet::TEXT.has(byte)
}
