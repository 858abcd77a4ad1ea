//! The board as one side of the search sees it: mirrored so that its target lies below and to the
//! right, and padded with walls to whole words.

use super::tile::Column;
use crate::puzzle::{Board, Cell, Pose, PuzzleRef};
use crate::search::word::{ACROSS, BITS, Word, fours, load, reversed, store};
use fearless_simd::Simd;

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub board: Board<&'a [u8]>,
    pub height: usize,
    /// A multiple of the word's width.
    pub width: usize,
    pub flip_rows: bool,
    pub flip_cols: bool,
}

impl<'a> View<'a> {
    /// The view in which the goal is not above or left of the start, in words of `word_bits`.
    #[inline(always)]
    pub fn facing(puzzle: &PuzzleRef<'a>, word_bits: usize) -> Self {
        let board = *puzzle.board();
        Self {
            board,
            height: board.height() as usize,
            width: (board.width() as usize + word_bits - 1) & !(word_bits - 1),
            flip_rows: puzzle.goal().row < puzzle.start().row,
            flip_cols: puzzle.goal().col < puzzle.start().col,
        }
    }

    /// This view, turned half round.
    #[inline(always)]
    pub fn opposite(self) -> Self {
        Self { flip_rows: !self.flip_rows, flip_cols: !self.flip_cols, ..self }
    }

    /// Carries a cell from the board into the view, or back.
    #[inline(always)]
    pub fn cell(&self, cell: Cell) -> Cell {
        let mirror = |at: u32, length: usize, flip| match flip {
            true => (length as u32 - 1).wrapping_sub(at),
            false => at,
        };
        Cell::new(
            mirror(cell.row, self.height, self.flip_rows),
            mirror(cell.col, self.width, self.flip_cols),
        )
    }

    /// Carries a pose from the board into the view, or back.
    #[inline(always)]
    pub fn pose(&self, pose: Pose) -> Pose {
        // A mirror along the robot swaps which of its cells is first.
        let first = self.cell(Cell::new(
            pose.row + u32::from(self.flip_rows & pose.vertical),
            pose.col + u32::from(self.flip_cols & !pose.vertical),
        ));
        Pose::new(first.row, first.col, pose.vertical)
    }

    /// Whether the 2×2 square at `corner` is free. It must lie within the board.
    #[inline(always)]
    pub fn is_square_free(&self, corner: Cell) -> bool {
        let corner = self.cell(corner.offset(self.flip_rows.into(), self.flip_cols.into()));
        let top = corner.row as usize * self.board.row_bytes() + corner.col as usize / 8;
        let walls =
            self.board.walls_from(top) | self.board.walls_from(top + self.board.row_bytes());
        walls >> (corner.col % 8) & 3 == 0
    }

    /// Reads each row's free cells in a tile and the row below it, and which horizontal poses
    /// fit on them.
    #[inline(always)]
    pub fn read<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        band: usize,
        strip: usize,
        free: &mut Column,
        fits: &mut Column,
    ) {
        let (bitmap, row_bytes) = (self.board.bitmap(), self.board.row_bytes());
        let corner = self.cell(Cell::new((band * ROWS) as u32, (strip * BITS) as u32));
        let left = corner.col as usize / BITS * BITS;
        let inside = Word::MAX >> (left + BITS).saturating_sub(self.board.width() as usize);
        // A pose in the tile's last column has its second cell in the next strip, so each row
        // is read twice, a byte apart. The second reading goes to `fits` for now.
        let has_next = (strip + 1) * BITS < self.width;
        let next_is_before = has_next && self.flip_cols;
        let (earlier, later) =
            if next_is_before { (&mut *fits, &mut *free) } else { (&mut *free, &mut *fits) };
        let step = if self.flip_rows { -(row_bytes as isize) } else { row_bytes as isize };
        let rows = (ROWS + 1).min(self.height - band * ROWS);
        let mut at = corner.row as usize * row_bytes + left / 8 - usize::from(next_is_before);
        let whole_below = bitmap.len().saturating_sub(8);
        for row in 0..rows {
            (earlier[row], later[row]) = match at < whole_below {
                true => two_words(&bitmap[at..]),
                false => two_words_at_end(&bitmap[at..]),
            };
            at = at.wrapping_add_signed(step);
        }
        if rows <= ROWS {
            free[rows..=ROWS].fill(Word::MAX);
        }

        let to_last_column = if next_is_before { ACROSS - 7 } else { 7 };
        let last_column = Word::from(has_next) << ACROSS;
        for row in fours::<ROWS>().chain([ROWS]) {
            let mut cells = !load(simd, free, row) & inside;
            if self.flip_cols {
                cells = reversed(cells);
            }
            let next_free = !load(simd, fits, row) << to_last_column & last_column;
            store(free, row, cells);
            store(fits, row, cells & (cells >> 1 | next_free));
        }
    }
}

/// The words that start at the first byte and at the second.
#[inline(always)]
fn two_words(bytes: &[u8]) -> (Word, Word) {
    let word = |bytes: &[u8]| bytes.first_chunk().map_or(0, |&word| Word::from_le_bytes(word));
    (word(bytes), word(&bytes[1..]))
}

#[cold]
fn two_words_at_end(bytes: &[u8]) -> (Word, Word) {
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | Word::from(byte));
    (word, word >> 8)
}
