//! Packs rows of cells into a board's bitmap, eight cells at a time.

use super::Invalid;
use super::board::{Board, BoardLimits, pack_low_bits};
use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x16};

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

/// Where a board's cells lie in some bytes: each a byte, odd for a wall.
#[derive(Clone, Copy)]
pub struct CellLayout {
    pub height: usize,
    pub width: usize,
    /// The bytes from a cell to the one below it, and to the one on its right.
    pub row_step: usize,
    pub cell_step: usize,
}

impl CellLayout {
    pub fn by_rows(height: usize, width: usize) -> Self {
        Self { height, width, row_step: width, cell_step: 1 }
    }
}

impl<'a> Board<&'a [u8]> {
    /// Packs a whole board into `walls`. Its size must be within [`BoardLimits::HIGHEST`].
    #[inline(always)]
    pub(crate) fn pack(cells: &[u8], layout: CellLayout, walls: &'a mut Vec<u8>) -> Self {
        let CellLayout { height, width, row_step, cell_step } = layout;
        debug_assert!(BoardLimits::HIGHEST.allows(height as u64, width as u64));
        let row_bytes = width.div_ceil(8);
        if cell_step == 1 && cells.len() >= 16 {
            // A row may spill a byte into the next, which overwrites that.
            walls.resize(height * row_bytes + 1, 0);
            fearless_simd::dispatch!(Level::baseline(), simd => pack_by_sixteens(simd, cells, layout, walls));
            return Self::from_sound_bitmap(
                height as u32,
                width as u32,
                &walls[..height * row_bytes],
            );
        }
        walls.resize(height * row_bytes, 0);
        // A column of bytes at a time, so that the inner loop has one mask; and in bands, so that
        // a large board stays in the cache.
        const BAND_ROWS: usize = 16;
        for (band, walls) in walls.chunks_mut(BAND_ROWS * row_bytes).enumerate() {
            for byte in 0..row_bytes {
                let count = (width - 8 * byte).min(8);
                let (mut from, mut to) = (band * BAND_ROWS * row_step + 8 * byte * cell_step, byte);
                while let Some(packed) = walls.get_mut(to) {
                    let eight = match (cells.get(from..from + 7 * cell_step + 1), cell_step) {
                        (Some(bytes), 2) => {
                            u64::from_le_bytes(std::array::from_fn(|at| bytes[2 * at]))
                        }
                        _ => (0..count).fold(0, |eight, at| {
                            eight | u64::from(cells[from + at * cell_step]) << (8 * at)
                        }),
                    };
                    *packed = pack_low_bits(eight) & u8::MAX >> (8 - count);
                    (from, to) = (from + row_step, to + row_bytes);
                }
            }
        }
        Self::from_sound_bitmap(height as u32, width as u32, walls)
    }
}

#[inline(always)]
fn pack_by_sixteens<S: Simd>(simd: S, cells: &[u8], layout: CellLayout, walls: &mut [u8]) {
    let CellLayout { height, width, row_step, .. } = layout;
    let sixteen =
        |cells: &[u8]| (u8x16::from_slice(simd, cells) & 1).simd_eq(1).to_bitmask() as u16;
    let (whole, row_bytes) = ((width - 1) / 16, width.div_ceil(8));
    let inside = u16::MAX >> (16 * (whole + 1) - width);
    let pack_rest = |walls: &mut [u8], row: usize| {
        // Near the end of the cells, the reading begins early.
        let rest = row * row_step + 16 * whole;
        let from = rest.min(cells.len() - 16);
        let bits = sixteen(&cells[from..from + 16]) >> (rest - from) & inside;
        walls[row * row_bytes + 2 * whole..][..2].copy_from_slice(&bits.to_le_bytes());
    };
    if whole == 0 {
        // All but the last few rows have 16 cells to read, and need no such care.
        let (mut row, mut from, mut to) = (0, 0, 0);
        while let (Some(cells), Some(packed)) =
            (cells.get(from..from + 16), walls.get_mut(to..to + 2))
        {
            packed.copy_from_slice(&(sixteen(cells) & inside).to_le_bytes());
            (row, from, to) = (row + 1, from + row_step, to + row_bytes);
        }
        return (row..height).for_each(|row| pack_rest(walls, row));
    }
    for row in 0..height {
        let packed = walls[row * row_bytes..][..2 * whole].chunks_exact_mut(2);
        for (packed, cells) in packed.zip(cells[row * row_step..].chunks_exact(16)) {
            packed.copy_from_slice(&sixteen(cells).to_le_bytes());
        }
        pack_rest(walls, row);
    }
}

/// Builds a board row by row, refusing it at the first row that is wrong or past a limit.
pub struct RowPacker {
    limits: BoardLimits,
    height: usize,
    width: usize,
    walls: Vec<u8>,
}

impl RowPacker {
    pub fn new(limits: BoardLimits) -> Self {
        Self { limits, height: 0, width: 0, walls: Vec::new() }
    }

    /// For a board whose size is known, and within the limits.
    pub fn for_size(limits: BoardLimits, height: usize, width: usize) -> Self {
        Self { walls: Vec::with_capacity(height * width.div_ceil(8)), ..Self::new(limits) }
    }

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
        self.admit(row.len())?;
        let (eights, rest) = row.as_chunks::<8>();
        let packed = eights.iter().map(|&eight| pack_low_bits(u64::from_le_bytes(eight)));
        self.walls.extend(packed);
        if !rest.is_empty() {
            let last = rest.iter().rev().fold(0, |bits, byte| bits << 1 | byte & 1);
            self.walls.push(last);
        }
        Ok(())
    }

    #[inline]
    fn admit(&mut self, width: usize) -> Result<(), Invalid> {
        let row = self.height;
        if row == 0 {
            self.width = width;
        }
        if self.walls.capacity() == 0 {
            // Most boards are square, and a guess that is capped cannot be abused.
            self.walls.reserve((width.div_ceil(8) * width).min(1 << 12));
        }
        if width == 0 {
            return Err(Invalid::malformed(format!("row {row} is empty")));
        }
        if width != self.width {
            return Err(Invalid::ragged(row, width, self.width));
        }
        self.height += 1;
        self.limits.check(self.height as u64, width as u64)
    }

    #[cold]
    fn bad_character(&self, row: &[u8]) -> Invalid {
        let col = row.iter().position(|&byte| !is_cell(byte)).unwrap_or_default();
        let nearby = String::from_utf8_lossy(&row[col..row.len().min(col + 4)]);
        let found = nearby.chars().next().unwrap_or_default();
        Invalid::malformed(format!(
            "row {}, column {col} holds {found:?}; a cell is 0 or . (free), or 1 or # (a wall)",
            self.height
        ))
    }

    pub fn finish(self) -> Result<Board, Invalid> {
        if self.height == 0 {
            return Err(Invalid::malformed("the board is empty: it has no rows"));
        }
        Board::from_bitmap(self.height as u32, self.width as u32, self.walls)
    }
}

#[inline]
pub(crate) fn all_cells(text: &[u8]) -> bool {
    // No early exit, so that it is vectorised.
    text.iter().fold(0, |misfits, &byte| misfits | u8::from(!is_cell(byte))) == 0
}

#[inline]
pub(crate) fn is_cell(byte: u8) -> bool {
    (byte | 1 == b'1') | (byte == b'.') | (byte == b'#')
}
