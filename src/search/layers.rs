//! Breadth-first layers within one lens, and the walk back through them.

use super::lens::{Patch, PosePatch, occupied_rows};
use crate::puzzle::{Move, Pose};
use fearless_simd::prelude::*;

/// A patch in memory, with blank rows around it so that any three rows are one load.
#[derive(Clone, Copy)]
pub(super) struct Stored([u8; 40]);

/// The horizontal and the vertical poses within some number of moves of the walk's end.
pub(super) type Layer = [Stored; 2];

impl Stored {
    pub const BLANK: Self = Self([0; 40]);

    #[inline(always)]
    pub fn new<S: Simd>(patch: Patch<S>) -> Self {
        let mut bytes = [0; 40];
        for (pair, row) in bytes[2..].as_chunks_mut().0.iter_mut().zip(patch.to_array()) {
            *pair = row.to_le_bytes();
        }
        Self(bytes)
    }

    /// The 3×3 cells around a cell: bit `16 * row + col`, so the cell itself is bit 17. Left of
    /// column 0 comes the previous row's last column, where no square or horizontal pose fits.
    #[inline(always)]
    fn around(&self, row: u32, col: u32) -> u64 {
        let bytes = self.0[row as usize % 16 * 2..].first_chunk();
        u64::from_le_bytes(*bytes.unwrap_or(&[0; 8])) << 1 >> (col % 16)
    }
}

#[inline(always)]
pub(super) fn store<S: Simd>(poses: PosePatch<S>) -> Layer {
    [Stored::new(poses[0]), Stored::new(poses[1])]
}

/// One of `poses`, which must not be empty, in the lens's own rows and columns.
#[inline(always)]
pub(super) fn first_pose<S: Simd>(poses: PosePatch<S>) -> Pose {
    let row = occupied_rows(poses[0] | poses[1]).trailing_zeros() % 16;
    let [horizontal, vertical] = [poses[0][row as usize], poses[1][row as usize]];
    let cols = if horizontal != 0 { horizontal } else { vertical };
    Pose::new(row, cols.trailing_zeros(), horizontal == 0)
}

/// Walks from `from`, a move past the last of `layers`, to the first. No branch depends on the
/// board, since the turns of a maze cannot be predicted.
#[inline(always)]
pub(super) fn walk(from: Pose, layers: &[Layer], squares: &Stored, moves: &mut [Move]) {
    // By the way the robot lies: the squares it can turn in, and where it can slide lengthwise.
    const SQUARES: [u64; 2] = [1 << 17 | 1 << 1, 1 << 17 | 1 << 16];
    const SLIDES: [u64; 2] = [1 << 16 | 1 << 18, (1 << 1 | 1 << 33) << 4];
    /// The move to each bit of `choices`.
    const MOVES: [[Move; 64]; 2] = {
        let mut moves = [[Move::Up; 64]; 2];
        let mut index = 0;
        while index < 16 {
            let (step, vertical) = (Move::ALL[index / 2], index % 2 == 1);
            let (rows, cols) = step.shift(vertical);
            let bit = 17 + 16 * rows + cols + 4 * (vertical != step.is_turn()) as i32;
            moves[index % 2][bit as usize] = step;
            index += 1;
        }
        moves
    };

    let (mut row, mut col, mut lie) = (from.row, from.col, usize::from(from.vertical));
    for (slot, [horizontal, vertical]) in moves.iter_mut().zip(layers.iter().rev()) {
        const CELLS: u64 = 0x7_0007_0007;
        // Horizontal poses keep their bits; vertical ones lie four bits higher.
        let nearer = horizontal.around(row, col) & CELLS | (vertical.around(row, col) & CELLS) << 4;
        let turns = squares.around(row, col) & SQUARES[lie];
        let choices = nearer & (turns | turns << 16 | turns << 4 | turns << 5 | SLIDES[lie]);
        let bit = choices.trailing_zeros() % 64;
        *slot = MOVES[lie][bit as usize];
        (row, col, lie) = (row + bit / 16 - 1, col + bit % 4 - 1, bit as usize / 4 % 2);
    }
}
