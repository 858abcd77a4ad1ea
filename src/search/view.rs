//! The board as one end of the search sees it: mirrored so that the other end lies below and
//! to the right, and widened with walls to whole words.

use super::sweep::Column;
use super::word::{ACROSS, BITS, Word, fours, load, reversed, store};
use crate::puzzle::{Board, Cell, Pose};
use fearless_simd::Simd;

#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub board: Board<&'a [u8]>,
    pub height: usize,
    /// A multiple of the word's width.
    pub width: usize,
    pub flip_rows: bool,
    pub flip_cols: bool,
}

impl<'a> View<'a> {
    /// The view in which `to` is not above or left of `from`.
    #[inline(always)]
    pub fn facing(board: Board<&'a [u8]>, from: Pose, to: Cell) -> Self {
        Self {
            board,
            height: board.height() as usize,
            width: (board.width() as usize).next_multiple_of(BITS),
            flip_rows: to.row < from.row,
            flip_cols: to.col < from.col,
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
        let [a, b] = pose.cells().map(|cell| self.cell(cell));
        Pose::new(a.row.min(b.row), a.col.min(b.col), pose.vertical)
    }

    #[inline(always)]
    pub fn is_free(&self, cell: Cell) -> bool {
        self.board.is_free(self.cell(cell))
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
