//! Checks many puzzles that differ only in their walls, without redoing what they share.

use super::board::is_padding_clear;
use super::{Cell, PuzzleRef};

/// A valid puzzle, and the bits that another board of its size must leave clear.
pub(crate) struct Template<'a> {
    puzzle: PuzzleRef<'a>,
    /// For each cell of the start: its byte in a bitmap, and its bit.
    start_bits: [(usize, u8); 2],
}

impl<'a> Template<'a> {
    #[inline(always)]
    pub fn new(puzzle: PuzzleRef<'a>) -> Self {
        let bit = |cell: Cell| (puzzle.board().byte_of(cell), 1 << (cell.col % 8));
        Self { puzzle, start_bits: puzzle.start().cells().map(bit) }
    }

    /// The same puzzle on other walls. `None` when that is invalid; the full check says why.
    #[inline(always)]
    pub fn with_walls(&self, walls: &'a [u8]) -> Option<PuzzleRef<'a>> {
        let board = self.puzzle.board();
        let is_board =
            walls.len() == board.bitmap().len() && is_padding_clear(walls, board.width());
        (is_board && self.is_start_clear(walls)).then(|| self.puzzle.with_storage(walls))
    }

    #[inline(always)]
    pub(super) fn is_start_clear(&self, walls: &[u8]) -> bool {
        let is_clear =
            |(byte, bit): (usize, u8)| walls.get(byte).is_some_and(|byte| byte & bit == 0);
        is_clear(self.start_bits[0]) && is_clear(self.start_bits[1])
    }
}
