//! Breadth-first layers within one lens, and the walk back through them.

use super::lens::{Patch, PosePatch, occupied_rows};
use crate::puzzle::{Move, Pose};
use fearless_simd::prelude::*;

/// A patch in memory, with blank rows around it so that any three rows are one load.
#[derive(Clone, Copy)]
struct Stored([u8; 40]);

/// The poses within 0, 1, 2… moves of a walk's end. Kept between searches, so that the blank
/// rows need no clearing.
#[derive(Default)]
pub(super) struct Layers(Vec<[Stored; 2]>);

impl Stored {
    #[inline(always)]
    fn set<S: Simd>(&mut self, patch: Patch<S>) {
        for (pair, row) in self.0[2..].as_chunks_mut().0.iter_mut().zip(patch.to_array()) {
            *pair = row.to_le_bytes();
        }
    }

    /// The 3×3 cells around the cell in row `offset / 2` and column `left + 1`, at these bits:
    ///
    /// ```text
    ///    0  1  2
    ///   16 17 18      17 is the cell itself. The other bits hold cells further away.
    ///   32 33 34
    /// ```
    ///
    /// In column 0, the bits to the left wrap round to another row's last column. That is
    /// harmless: no square or horizontal pose fits there, and without a square no turn is tried.
    #[inline(always)]
    fn around(&self, offset: usize, left: u32) -> u64 {
        let bytes = self.0[offset % 32..].first_chunk();
        u64::from_le_bytes(*bytes.unwrap_or(&[0; 8])).rotate_right(left)
    }
}

/// One of `poses`, which must not be empty, in the lens's own rows and columns.
#[inline(always)]
pub(super) fn first_pose<S: Simd>(poses: PosePatch<S>) -> Pose {
    let row = occupied_rows(poses[0] | poses[1]).trailing_zeros() % 16;
    let [horizontal, vertical] = [poses[0][row as usize], poses[1][row as usize]];
    let cols = if horizontal != 0 { horizontal } else { vertical };
    Pose::new(row, cols.trailing_zeros(), horizontal == 0)
}

impl Layers {
    #[inline(always)]
    pub fn set<S: Simd>(&mut self, moves: usize, within: PosePatch<S>) {
        if self.0.len() <= moves {
            self.0.resize(moves + 16, [Stored([0; 40]); 2]);
        }
        self.0[moves][0].set(within[0]);
        self.0[moves][1].set(within[1]);
    }

    /// Fills `moves` with a walk from `from`, which is that many moves from the end.
    #[inline(always)]
    pub fn walk<S: Simd>(&self, from: Pose, squares: Patch<S>, moves: &mut [Move]) {
        let mut stored = Stored([0; 40]);
        stored.set(squares);
        walk(from, &self.0[..moves.len()], &stored, moves);
    }
}

/// At each step, finds the poses of the next layer that are one move away, and takes the first.
/// It uses masks and a table, not branches, since the turns of a maze cannot be predicted.
#[inline(always)]
fn walk(from: Pose, layers: &[[Stored; 2]], squares: &Stored, moves: &mut [Move]) {
    // Both tables are indexed by how the robot lies, and use the bits of `Stored::around`.
    // SQUARES has the two squares that hold the robot. SLIDES has the horizontal poses, and then
    // the vertical ones, that a lengthwise slide leads to.
    const SQUARES: [u64; 2] = [1 << 17 | 1 << 1, 1 << 17 | 1 << 16];
    const SLIDES: [[u64; 2]; 2] = [[1 << 16 | 1 << 18, 0], [0, 1 << 1 | 1 << 33]];
    /// The move that leads to each bit of `next_horizontal | next_vertical << 4`.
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

    // Kept in the form that `around` takes, since each step waits on the one before.
    let (mut offset, mut left) = (2 * from.row as usize, from.col.wrapping_sub(1));
    let mut lie = usize::from(from.vertical);
    for (slot, [horizontal, vertical]) in moves.iter_mut().zip(layers.iter().rev()) {
        // A free square leads to its top and bottom poses, and to its left and right ones.
        let turns = squares.around(offset, left) & SQUARES[lie];
        let next_horizontal =
            horizontal.around(offset, left) & (turns | turns << 16 | SLIDES[lie][0]);
        let next_vertical = vertical.around(offset, left) & (turns | turns << 1 | SLIDES[lie][1]);
        // Shifted by four, the vertical poses fall between the rows of the horizontal ones. So
        // the chosen bit is `16 * row + 4 * vertical + col`, counted within the 3×3 cells.
        let bit = (next_horizontal | next_vertical << 4).trailing_zeros() as usize % 64;
        *slot = MOVES[lie][bit];
        offset = offset.wrapping_sub(2).wrapping_add(bit / 8);
        left = left.wrapping_sub(1).wrapping_add(bit as u32 % 4);
        lie = bit / 4 % 2;
    }
}
