//! Reads the spans of a board's rows.

use crate::puzzle::{Board, Pose};
use std::ops::Add;

/// Free cells side by side. Positions are in half cells: a column's centre is twice its number.
/// A graph keeps them in 16 bits, to stay small.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Extent<X = i16> {
    pub first: X,
    pub last: X,
}

impl<X: Copy + Ord + From<i8> + Add<Output = X>> Extent<X> {
    #[inline(always)]
    pub fn holds(self, x: X) -> bool {
        (self.first..=self.last).contains(&x)
    }

    #[inline(always)]
    pub fn nearest(self, x: X) -> X {
        x.max(self.first).min(self.last)
    }

    #[inline(always)]
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Self { first, last })
    }

    /// For vertical poses: where they can turn, from the centre of the first 2×2 square to the last.
    #[inline(always)]
    pub fn squares(self) -> Option<Self> {
        (self.first < self.last)
            .then(|| Self { first: self.first + X::from(1), last: self.last + X::from(-1) })
    }
}

/// A pose's centre as x and y, in half cells.
#[inline(always)]
pub(super) fn centre_of(pose: Pose) -> [i32; 2] {
    [
        2 * pose.col as i32 + i32::from(!pose.vertical),
        2 * pose.row as i32 + i32::from(pose.vertical),
    ]
}

/// For each 64 columns: a bit wherever being free in both rows differs from the column before.
fn changes(board: &Board<&[u8]>, rows: [usize; 2]) -> impl Iterator<Item = (usize, u64)> {
    let (width, mut carry) = (board.width() as usize, 0);
    (0..width / 64 + 1).map(move |word| {
        let [upper, lower] = rows.map(|row| board.walls_from(row * board.row_bytes() + 8 * word));
        let free = !(upper | lower) & !u64::MAX.unbounded_shl((width - 64 * word) as u32);
        (64 * word, free ^ (free << 1 | std::mem::replace(&mut carry, free >> 63)))
    })
}

/// The work of reading a row, beside a unit for each of its extents.
pub(super) fn reading_costs(board: &Board<&[u8]>) -> usize {
    board.width() as usize / 64 + 1
}

/// Gives each longest extent that is free in both `rows`, from the left.
#[inline]
pub(super) fn each_extent(board: &Board<&[u8]>, rows: [usize; 2], mut found: impl FnMut(Extent)) {
    let mut begun = None;
    for (left, mut bits) in changes(board, rows) {
        while bits != 0 {
            let x = 2 * (left + bits.trailing_zeros() as usize) as i16;
            bits &= bits - 1;
            match begun.take() {
                Some(first) => found(Extent { first, last: x - 2 }),
                None => begun = Some(x),
            }
        }
    }
}

/// How many spans of vertical poses a board has.
pub(super) fn count_spans(board: &Board<&[u8]>) -> usize {
    let all = (1..board.height() as usize).flat_map(|row| changes(board, [row - 1, row]));
    all.map(|(_, bits)| bits.count_ones() as usize).sum::<usize>() / 2
}

/// No shortest path has more moves. It enters each span only once, as sliding along it is shorter
/// than coming back, and each half step up or down enters or leaves one. Likewise for steps along rows.
#[cfg(feature = "_grpc")]
pub(in crate::search) fn most_moves(board: &Board<&[u8]>) -> usize {
    use crate::search::survey::{CELLS_READ, free_from};
    let mut spans_down_columns = 0;
    for left in (0..board.width()).step_by(CELLS_READ as usize - 1) {
        let mut above = 0;
        for free in (0..board.height()).map(|row| free_from(board, row, left)) {
            let lying = free & free >> 1;
            spans_down_columns +=
                (lying & !std::mem::replace(&mut above, lying)).count_ones() as usize;
        }
    }
    count_spans(board) + spans_down_columns
}
