//! The byte of flags that the runs strategy keeps for each cell.

use crate::puzzle::Board;
use crate::search::thresholds::CELLS_PREPARED_PER_UNIT;
use fearless_simd::prelude::*;
use fearless_simd::{mask8x32, u8x32};

/// Blank cells before all the others, so that eight can be read leftwards from any.
pub const MARGIN: usize = 8;

// A cell's flags. Those of poses are shifted left by one for the vertical pose.
/// The pose fits, and has not been reached.
pub const OPEN: u8 = 1;
/// The search is looking for the pose.
pub const WANTED: u8 = 4;
/// The 2×2 square from this cell is free.
pub const SQUARE: u8 = 16;
/// That square is free, and no pose has turned in it yet.
pub const OPEN_SQUARE: u8 = 32;

/// Fills in the flags of a board, 32 cells at a time.
#[inline(always)]
pub fn prepare<S: Simd>(simd: S, board: Board<&[u8]>, all_flags: &mut Vec<u8>) {
    let (width, row_bytes) = (board.width() as usize, board.row_bytes());
    let length = MARGIN + width + board.cell_count() + 32;
    if all_flags.len() < length {
        *all_flags = vec![0; length];
    }
    all_flags[..MARGIN + width].fill(0);
    const BAND_ROWS: usize = 32;
    let (none, all_flags) = (u8x32::splat(simd, 0), &mut all_flags[..]);
    // A strip of columns at a time, so that each row is read once; and in bands of rows, so that
    // a large board stays in the cache. The last strip goes first, since it spills into the first.
    for band in (0..board.height() as usize).step_by(BAND_ROWS) {
        for col in (0..width.div_ceil(32)).rev().map(|strip| 32 * strip) {
            let inside = u64::MAX >> 64usize.saturating_sub(width - col);
            let (mut offset, mut cell) =
                (band * row_bytes + col / 8, MARGIN + (band + 1) * width + col);
            let mut free = !board.walls_from(offset) & inside;
            for _ in 0..BAND_ROWS.min(board.height() as usize - band) {
                let below = !board.walls_from(offset + row_bytes) & inside;
                let (vertical, mut flags) = (free & below, none);
                for (cells, flag) in [
                    (free & free >> 1, OPEN),
                    (vertical, OPEN << 1),
                    (vertical & vertical >> 1, SQUARE | OPEN_SQUARE),
                ] {
                    flags |=
                        mask8x32::from_bitmask(simd, cells).select(u8x32::splat(simd, flag), none);
                }
                flags.store_slice(&mut all_flags[cell..cell + 32]);
                (free, offset, cell) = (below, offset + row_bytes, cell + width);
            }
        }
    }
}

#[inline]
pub fn preparing_work(board: &Board<&[u8]>) -> usize {
    board.cell_count() / CELLS_PREPARED_PER_UNIT
}
