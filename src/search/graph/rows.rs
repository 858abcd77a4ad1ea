//! Reads the spans of a board's rows.

use crate::puzzle::Board;
use crate::search::walk::extent::Extent;

/// For each 64 columns: a bit wherever being free in both rows differs from the column before.
fn changes(board: &Board<&[u8]>, rows: [usize; 2]) -> impl Iterator<Item = (usize, u64)> {
    let (width, mut carry) = (board.width() as usize, 0);
    (0..width / 64 + 1).map(move |word| {
        let [upper, lower] = rows.map(|row| board.walls_from(row * board.row_bytes() + 8 * word));
        let free = !(upper | lower) & !u64::MAX.unbounded_shl((width - 64 * word) as u32);
        (64 * word, free ^ (free << 1 | std::mem::replace(&mut carry, free >> 63)))
    })
}

/// The work of reading a row, not counting a unit for each extent found.
pub(super) fn reading_work(board: &Board<&[u8]>) -> usize {
    board.width() as usize / 64 + 1
}

/// Calls `found` with each run of columns that is free in both `rows`, from left to right.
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

/// An upper bound on the moves of any shortest path on this board. A shortest path enters each span
/// only once, since sliding along it is shorter than coming back, and each half step up or down
/// enters or leaves a span. The same holds for half steps sideways, with the spans of the
/// transposed board.
pub(in crate::search) fn most_moves(board: &Board<&[u8]>) -> usize {
    use crate::search::choice::sample::{CELLS_READ, free_from};
    let mut spans_down_columns = 0;
    for left in (0..board.width()).step_by(CELLS_READ as usize - 1) {
        let mut above = 0;
        for free in (0..board.height()).map(|row| free_from(board, row, left)) {
            let horizontal = free & free >> 1;
            spans_down_columns +=
                (horizontal & !std::mem::replace(&mut above, horizontal)).count_ones() as usize;
        }
    }
    count_spans(board) + spans_down_columns
}
