//! The moves that begin a shortest path, for every pose of a distance field at once.

use crate::cpu::dispatch;
use crate::puzzle::Move;
use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};

/// Stands for a pose that does not fit or cannot reach the goal, and for those around the board.
const NO_DISTANCE: u8 = u8::MAX;

/// Gives each pose of a field a bit for each of its best moves, in the order of [`Move::ALL`].
pub fn fill_best_moves(width: usize, moves: &[i32], best: &mut [u8], scratch: &mut Vec<u8>) {
    fill_best_moves_on(crate::cpu::best(), width, moves, best, scratch);
}

pub fn fill_best_moves_on(
    cpu: Level,
    width: usize,
    moves: &[i32],
    best: &mut [u8],
    scratch: &mut Vec<u8>,
) {
    // Each of the two planes has a margin, so that the pose after a move can be read with no bounds
    // check.
    let (cells, margin) = (moves.len() / 2, width + 1);
    let planes = [margin, 2 * margin + cells];
    scratch.clear();
    scratch.resize(3 * margin + 2 * cells + 64, NO_DISTANCE);
    dispatch!(cpu, simd => {
        // Poses a move apart differ by at most one in distance, so the lowest two bits are enough.
        for (plane, moves) in planes.into_iter().zip(moves.chunks(cells)) {
            for (low_bits, &distance) in scratch[plane..].iter_mut().zip(moves) {
                *low_bits = (distance & 3 | distance >> 31) as u8;
            }
        }
        let (horizontal, vertical) = best.split_at_mut(cells);
        fill_plane::<_, false>(simd, scratch, planes, width, horizontal);
        fill_plane::<_, true>(simd, scratch, planes, width, vertical);
    })
}

#[inline(always)]
fn fill_plane<S: Simd, const VERTICAL: bool>(
    simd: S,
    distances: &[u8],
    planes: [usize; 2],
    width: usize,
    best: &mut [u8],
) {
    let none = u8x64::splat(simd, 0);
    for (cell, best) in (0..).step_by(64).zip(best.chunks_mut(64)) {
        macro_rules! at {
            ($vertical:expr, $rows:expr, $cols:expr) => {{
                let offset = $rows as isize * width as isize + $cols as isize;
                let from = (planes[usize::from($vertical)] + cell).wrapping_add_signed(offset);
                u8x64::from_slice(simd, &distances[from..from + 64])
            }};
        }
        let (own, mut bits) = (at!(VERTICAL, 0, 0), none);
        for (bit, step) in Move::ALL.into_iter().enumerate() {
            let (rows, cols) = step.shift(VERTICAL);
            let mut is_best = at!(VERTICAL != step.is_turn(), rows, cols).simd_eq((own - 1) & 3);
            // A turn or a sideways slide needs a free square, along whose top and bottom the robot could lie.
            if step.is_turn() || (cols != 0) == VERTICAL {
                let (top, left) = (rows.min(0), cols.min(0));
                is_best &=
                    !(at!(false, top, left) | at!(false, top + 1, left)).simd_eq(NO_DISTANCE);
            }
            bits |= is_best.select(u8x64::splat(simd, 1 << bit), none);
        }
        let bits = own.simd_eq(NO_DISTANCE).select(none, bits);
        match best.len() {
            64 => bits.store_slice(best),
            length => best.copy_from_slice(&bits.as_slice()[..length]),
        }
    }
}
