//! Follows a block of a chain's rows, reading only a word or two of each row at fixed columns.

use super::Walk;
use super::arrivals::Way;
use super::bits::{around, from_to, lowest, without_first_span};
use super::cells::{Extent, columns, columns_of};
use super::corners::Corner;
use super::window::Window;
use crate::search::thresholds::{COLUMNS_SCANNED_PER_UNIT, NARROW_ROW_WORK, WIDE_ROW_WORK};
use fearless_simd::Simd;

/// The most rows in a block.
pub(super) const BLOCK_ROWS: usize = 16;
/// A span of this many columns is followed in two words, one at each end.
pub(super) const WIDE_SPAN: i32 = 45;
/// Those words reach this far into it, which leaves them 40 columns or more outside it.
const COLUMNS_INSIDE: i32 = 16;

/// What to do after a block.
pub(super) enum Next {
    Block,
    /// Another block, which should first look for a straight passage.
    Straight,
    DeadEnd,
    /// A row for `cross_window`.
    Fork(Window),
    /// A row for `cross`.
    AnyRow,
}

/// The part of a way that changes from row to row within a block, apart from its span.
struct RowBlock<'a, const WITH_PATH: bool> {
    x: i32,
    y: i32,
    /// How far it has gone along the rows.
    aside: u32,
    corners: &'a mut [Corner],
    corner_count: usize,
}

impl<const WITH_PATH: bool> RowBlock<'_, WITH_PATH> {
    /// Goes no further along the row than it must, since going later costs the same.
    #[inline(always)]
    fn step_into(&mut self, span: Extent, down: i32) {
        let x = span.nearest(self.x);
        if WITH_PATH {
            // No branch, since whether there is a corner cannot be predicted.
            self.corners[self.corner_count % BLOCK_ROWS] = Corner { x, y: self.y };
            self.corner_count += usize::from(x != self.x);
        }
        (self.aside, self.x, self.y) = (self.aside + x.abs_diff(self.x), x, self.y + 2 * down);
    }

    /// Moves `way` to the block's last position, in `span`. Returns how many rows and corners the
    /// block had.
    #[inline(always)]
    fn end(self, way: &mut Way, span: Extent) -> (usize, u32) {
        let across = self.y.abs_diff(way.y);
        *way = Way { span, x: self.x, y: self.y, length: way.length + self.aside + across, ..*way };
        (across as usize / 2, self.corner_count as u32)
    }
}

impl<S: Simd, const WITH_PATH: bool> Walk<'_, S, WITH_PATH> {
    #[inline(always)]
    fn begin_block(&mut self, way: &Way) -> RowBlock<'_, WITH_PATH> {
        let corners =
            if WITH_PATH { &mut self.store.corners.spare()[..BLOCK_ROWS] } else { &mut [] };
        RowBlock { x: way.x, y: way.y, aside: 0, corners, corner_count: 0 }
    }

    #[inline(always)]
    pub(super) fn follow_narrow(&mut self, way: &mut Way, down: i32, rows: i32) -> Next {
        let (cells, (first, last)) = (self.cells, columns_of(way.span));
        let byte = (((first + last) >> 1) - 28).max(0) >> 3;
        let (left, step, inside) = (8 * byte, down * cells.row_bytes, cells.inside(byte));
        let (offset, span) =
            (cells.row_at(way.y + down) + byte, from_to(first - left, last - left));
        let behind = cells.free(offset - step);
        let mut window = Window { left, offset, span, row: 0, behind, ahead: 0 };
        // Free cells that reach these may go on past the window, or have the goal.
        let is_goal_row = way.y + down == self.goal.1;
        let goal = if is_goal_row { window.bit_at(self.goal.0) } else { 0 };
        let limits = u64::from(left > 0) | u64::from(cells.width - left > 64) << 63 | goal;

        let (mut free, last_y) = (cells.free(offset) & inside, way.y + 2 * down * rows);
        let mut block = self.begin_block(way);
        while block.y != last_y {
            (window.row, window.ahead) =
                (around(free, window.span), cells.free(window.offset + step));
            let (next, others) =
                (window.ahead & window.row, window.behind & window.row ^ window.span);
            if others | without_first_span(next) | window.row & limits != 0
                || next & window.span == 0
            {
                break;
            }
            block.step_into(window.extent(next), down);
            (window.span, window.offset) = (next, window.offset + step);
            (window.behind, free) = (free, window.ahead & inside);
        }
        let (rows, corners) = block.end(way, window.extent(window.span));
        self.work += NARROW_ROW_WORK * rows;
        self.store.corners.count += corners;

        let Window { span, row, behind, ahead, .. } = window;
        if way.y == last_y {
            if row == span { Next::Straight } else { Next::Block }
        } else if row & limits != 0 {
            let is_stuck = span == lowest(span) && span & ahead == 0 && !is_goal_row;
            if is_stuck { Next::DeadEnd } else { Next::AnyRow }
        } else if (behind & row ^ span) | ahead & row == 0 {
            Next::DeadEnd
        } else {
            Next::Fork(window)
        }
    }

    /// Not inlined, so that the narrow case keeps more registers.
    #[inline(never)]
    pub(super) fn follow_wide(&mut self, way: &mut Way, down: i32, rows: i32) -> Next {
        self.simd.vectorize(
            #[inline(always)]
            || self.follow_wide_inline(way, down, rows),
        )
    }

    /// Each two-element array here holds a left word and a right word. The left one ends at column
    /// `inner[0]`, and the right one begins at `inner[1]`. The rows must be free between those
    /// columns.
    #[inline(always)]
    fn follow_wide_inline(&mut self, way: &mut Way, down: i32, rows: i32) -> Next {
        let (cells, (first, last)) = (self.cells, columns_of(way.span));
        let inner = [first + COLUMNS_INSIDE, last - COLUMNS_INSIDE];
        if way.y + down == self.goal.1 && columns(inner[0] - 63, inner[1] + 63).holds(self.goal.0) {
            return Next::AnyRow;
        }
        let bytes = [((inner[0] >> 3) - 7).max(0), inner[1] >> 3];
        let (shifts, inside) =
            ([63 - (inner[0] - 8 * bytes[0]), inner[1] & 7], cells.inside(bytes[1]));
        let read = |row: i32| {
            [
                cells.free(row + bytes[0]) << shifts[0],
                (cells.free(row + bytes[1]) & inside) >> shifts[1],
            ]
        };
        let extent = |[left, right]: [u64; 2]| {
            let first = inner[0] - 63 + left.trailing_zeros() as i32;
            columns(first, inner[1] + 63 - right.leading_zeros() as i32)
        };
        // Free cells that reach these may go on past the words.
        let limits = [
            u64::from(bytes[0] > 0) << shifts[0],
            u64::from(cells.width - 8 * bytes[1] > 64) << (63 - shifts[1]),
        ];

        let (mut offset, step) = (cells.row_at(way.y + down), down * cells.row_bytes);
        let (mut behind, mut free) = (read(offset - step), read(offset));
        let mut span = [from_to(63 - COLUMNS_INSIDE, 63), from_to(0, COLUMNS_INSIDE)];
        let (last_y, mut block) = (way.y + 2 * down * rows, self.begin_block(way));
        while block.y != last_y {
            offset += step;
            let ahead = read(offset);
            let row =
                [!u64::MAX.unbounded_shr(free[0].leading_ones()), lowest(!free[1]).wrapping_sub(1)];
            let next = [ahead[0] & row[0], ahead[1] & row[1]];
            let others = (behind[0] & row[0] ^ span[0]) | (behind[1] & row[1] ^ span[1]);
            let gaps = !next[0] & next[0].wrapping_neg() | next[1] & next[1].wrapping_add(1);
            if others | gaps | row[0] & limits[0] | row[1] & limits[1] != 0
                || cells.last_free(offset, inner[0], inner[1]) < inner[1]
            {
                break;
            }
            block.step_into(extent(next), down);
            (behind, free, span) = (free, ahead, next);
        }
        let (rows, corners) = block.end(way, extent(span));
        self.work +=
            (rows + 1) * (WIDE_ROW_WORK + (last - first) as usize / COLUMNS_SCANNED_PER_UNIT);
        self.store.corners.count += corners;
        // It may have stopped only because the span's ends have left the words.
        if rows > 0 { Next::Block } else { Next::AnyRow }
    }
}
