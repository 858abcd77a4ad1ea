//! Packs a whole array of cells into a board's bitmap, sixteen cells at a time.

use super::board::{Board, BoardLimits, pack_low_bits};
use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x16};

/// Where a board's cells lie in some bytes: each a byte, odd for a wall.
#[derive(Clone, Copy)]
pub struct CellLayout {
    /// The board's rows.
    pub height: usize,
    /// The board's columns.
    pub width: usize,
    /// The bytes from a cell to the one below it.
    pub row_step: usize,
    /// The bytes from a cell to the one on its right.
    pub cell_step: usize,
}

impl CellLayout {
    /// For cells that lie row by row with no gaps.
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
