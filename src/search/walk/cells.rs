//! Reads free cells from the bitmap, near a given place. Nothing is copied or set up first.

use crate::puzzle::Board;
use crate::search::word::lone;

pub(super) type Extent = super::extent::Extent<i32>;

/// A scan's words overlap by a byte, so that no pair of cells lies between two.
const BYTES_PER_STEP: i32 = 7;

#[inline(always)]
pub(super) fn columns(first: i32, last: i32) -> Extent {
    Extent { first: 2 * first, last: 2 * last }
}

/// An extent's first and last columns.
#[inline(always)]
pub(super) fn columns_of(extent: Extent) -> (i32, i32) {
    (extent.first >> 1, extent.last >> 1)
}

#[inline(always)]
pub(super) fn poses_in(span: Extent) -> usize {
    (span.last - span.first) as usize / 2 + 1
}

/// Calling this tells the compiler that a branch is rare.
#[cold]
#[inline(always)]
fn rarely() {}

/// A board's cells. A `row` is given as its offset in the bitmap, and may be just off the board.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    bitmap: &'a [u8],
    /// The free cells of the bitmap's last eight bytes.
    tail: u64,
    pub row_bytes: i32,
    pub width: i32,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    pub fn new(board: &'a Board<&[u8]>) -> Self {
        let (bitmap, row_bytes) = (board.bitmap(), board.row_bytes() as i32);
        let missing = 8usize.saturating_sub(bitmap.len());
        let tail = !board.walls_from(bitmap.len() + missing - 8) << (8 * missing);
        Self { bitmap, tail, row_bytes, width: board.width() as i32 }
    }

    /// The row at or just above `y`.
    #[inline(always)]
    pub fn row_at(&self, y: i32) -> i32 {
        (y >> 1) * self.row_bytes
    }

    /// The free cells of eight bytes. Rows off the board have none. Bits past the row's end mean nothing.
    #[inline(always)]
    pub fn free(&self, offset: i32) -> u64 {
        // A negative offset wraps to one past the end, so that a single comparison serves.
        let (first, end) = (offset as u32 as usize, u64::from(offset as u32) + 8);
        match self.bitmap.get(first..end as usize) {
            Some(bytes) => !bytes.try_into().map_or(0, u64::from_le_bytes),
            None => {
                rarely();
                self.tail.unbounded_shr(8 * (end - self.bitmap.len() as u64).min(8) as u32)
            }
        }
    }

    /// The bits of a word from this byte of a row that are on the board.
    #[inline(always)]
    pub fn inside(&self, byte: i32) -> u64 {
        !u64::MAX.unbounded_shl((self.width - 8 * byte) as u32)
    }

    /// The first column in `from..=last` whose bit is set, or one past `last`. `word` returns the
    /// bits from a given byte of the row on.
    #[inline(always)]
    fn first_set(from: i32, last: i32, word: impl Fn(i32) -> u64) -> i32 {
        let mut byte = from >> 3;
        let mut bits = word(byte) & u64::MAX << (from & 7);
        while bits == 0 && 8 * (byte + BYTES_PER_STEP) <= last {
            byte += BYTES_PER_STEP;
            bits = word(byte);
        }
        (8 * byte + bits.trailing_zeros() as i32).min(last + 1)
    }

    /// The first free column in `from..=last`, or one past `last` if there is none.
    #[inline(always)]
    pub fn first_free(&self, row: i32, from: i32, last: i32) -> i32 {
        Self::first_set(
            from,
            last,
            #[inline(always)]
            |byte| self.free(row + byte),
        )
    }

    /// The first of two free cells side by side in `from..=last`, or `last` if there are none.
    #[inline(always)]
    pub fn first_free_pair(&self, row: i32, from: i32, last: i32) -> i32 {
        let pairs = |free: u64| free & free >> 1;
        Self::first_set(
            from,
            last - 1,
            #[inline(always)]
            |byte| pairs(self.free(row + byte)),
        )
    }

    /// The last column before a wall, going right from `from`, but no further than `last`.
    #[inline(always)]
    pub fn last_free(&self, row: i32, from: i32, last: i32) -> i32 {
        Self::first_set(
            from,
            last,
            #[inline(always)]
            |byte| !self.free(row + byte),
        ) - 1
    }

    /// The first column of the run of free cells that ends at `col`.
    #[inline(always)]
    pub fn free_since(&self, row: i32, mut col: i32) -> i32 {
        loop {
            let byte = ((col >> 3) - 7).max(0);
            let walls = !self.free(row + byte) & !(u64::MAX << (col - 8 * byte));
            col = 8 * byte + 64 - walls.leading_zeros() as i32;
            if walls != 0 || byte == 0 {
                return col;
            }
        }
    }

    /// The first and last columns of the run of free cells that includes `first..=last`.
    #[inline(always)]
    pub fn around(&self, row: i32, first: i32, last: i32) -> (i32, i32) {
        (self.free_since(row, first), self.last_free(row, last, self.width - 1))
    }

    /// The first and last columns of the span that is centred on `y` and covers `col`.
    #[inline(always)]
    pub fn span_at(&self, col: i32, y: i32) -> (i32, i32) {
        let [upper, lower] = [y, y + 1].map(|y| self.around(self.row_at(y), col, col));
        (upper.0.max(lower.0), upper.1.min(lower.1))
    }

    /// Whether two rows may have a span of one column in `first..=last`. False positives are
    /// possible.
    #[inline(always)]
    pub fn may_have_single(&self, [row, other]: [i32; 2], first: i32, last: i32) -> bool {
        let free = |byte| self.free(row + byte) & self.free(other + byte) & self.inside(byte);
        first <= last
            && Self::first_set(
                first,
                last,
                #[inline(always)]
                |byte| lone(free(byte)),
            ) <= last
    }
}
