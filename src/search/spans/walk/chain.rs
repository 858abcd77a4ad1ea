//! A chain: rows that each lead to one span, ahead. It is followed with no queue and no table.

use super::Walk;
use super::arrivals::{Crossings, Way};
use super::bits::{around, beside, from_to, lowest, without_first_span};
use super::cells::{Cells, Extent, columns, columns_of};
use super::corners::Corner;
use super::fork::Exit;
use super::window::Window;
use crate::search::context::Halt;
use crate::search::thresholds::{
    CHAIN_ROWS, COLUMNS_SCANNED_PER_UNIT, ROWS_BEFORE_LOOKING_STRAIGHT, STAGE_COSTS,
    STRAIGHT_ROWS_PER_UNIT,
};
use fearless_simd::Simd;

/// A stage is the rows for which the words that are read stay at the same columns.
const STAGE_ROWS: usize = 16;
/// A span of this many columns is followed in two words, one at each end.
const WIDE_SPAN: i32 = 45;
/// Those words reach this far into it, which leaves them 40 columns or more outside it.
const COLUMNS_INSIDE: i32 = 16;

/// What follows a stage.
enum Next {
    Stage,
    /// One that should first look for a straight passage.
    Straight,
    DeadEnd,
    /// A row for `cross_window`.
    Fork(Window),
    /// A row for `cross`.
    AnyRow,
}

/// What changes of a way from row to row, apart from its span.
struct Stage<'a, const WITH_PATH: bool> {
    x: i32,
    y: i32,
    /// How far it has gone along the rows.
    aside: u32,
    corners: &'a mut [Corner],
    corner_count: usize,
}

impl<const WITH_PATH: bool> Stage<'_, WITH_PATH> {
    /// Goes no further along the row than it must, since going later costs the same.
    #[inline(always)]
    fn step_into(&mut self, span: Extent, down: i32) {
        let x = span.nearest(self.x);
        if WITH_PATH {
            // No branch, since whether there is a corner cannot be predicted.
            self.corners[self.corner_count % STAGE_ROWS] = Corner { x, y: self.y };
            self.corner_count += usize::from(x != self.x);
        }
        (self.aside, self.x, self.y) = (self.aside + x.abs_diff(self.x), x, self.y + 2 * down);
    }

    /// Moves `way` to where it has come, in `span`. Returns its rows and its corners.
    #[inline(always)]
    fn end(self, way: &mut Way, span: Extent) -> (usize, u32) {
        let across = self.y.abs_diff(way.y);
        *way = Way { span, x: self.x, y: self.y, length: way.length + self.aside + across, ..*way };
        (across as usize / 2, self.corner_count as u32)
    }
}

/// How many rows, up to `most`, lead from a narrow span only to one with the same columns.
#[inline(never)]
fn straight_rows(cells: &Cells, way: &Way, down: i32, most: i32) -> i32 {
    let (first, last) = columns_of(way.span);
    let (byte, step) = ((first - 1).max(0) >> 3, down * cells.row_bytes);
    let span = from_to(first - 8 * byte, last - 8 * byte);
    let sides = beside(span) & cells.inside(byte);
    // The robot cannot turn in one column, so there a free cell beside it matters only if the next is free too.
    let can_turn_into = if first < last { sides } else { 0 };
    let (mut offset, mut rows) = (cells.row_at(way.y + down) + byte, 0);
    let mut row = cells.free(offset);
    let mut differences = || {
        offset += step;
        let ahead = cells.free(offset);
        std::mem::replace(&mut row, ahead) & (ahead | can_turn_into) & (span | sides) ^ span
    };
    // Four at a time, with one branch for all.
    while rows < most {
        let four = [(); 4].map(|()| differences());
        if four[0] | four[1] | four[2] | four[3] != 0 {
            let so_far = [four[0], four[0] | four[1], four[0] | four[1] | four[2]];
            rows += so_far.map(|differing| i32::from(differing == 0)).iter().sum::<i32>();
            break;
        }
        rows += 4;
    }
    rows.min(most)
}

impl<S: Simd, const WITH_PATH: bool> Walk<'_, S, WITH_PATH> {
    /// Follows the chain that lies `down` from a way, and crosses the row that ends it.
    #[inline(always)]
    pub(super) fn go_on(&mut self, mut way: Way, down: i32) -> Result<(), Halt> {
        // A chain ignores the queue's order, so it must not go far beside the estimate.
        let [least_rows, most_rows] = CHAIN_ROWS;
        let mut rows_left = (least_rows + self.estimate(&way) / 2).min(most_rows) as i32;
        let (corners_before, first_y) = (self.store.corners.count, way.y);
        self.make_room_for_corners(2 * (rows_left as usize + STAGE_ROWS))?;
        if WITH_PATH {
            self.store.corners.go_on_from(way.corner);
        }
        let mut next = if self.search.tuning.chains { Next::Stage } else { Next::AnyRow };
        while matches!(next, Next::Stage | Next::Straight) && rows_left > 0 {
            let y = way.y;
            let stage_rows =
                if y == first_y { ROWS_BEFORE_LOOKING_STRAIGHT } else { STAGE_ROWS as i32 };
            next = self.follow_stage(
                &mut way,
                down,
                [rows_left, stage_rows],
                matches!(next, Next::Straight),
            );
            if matches!(next, Next::AnyRow) && way.y + down != self.goal.1 {
                next = self.follow_one_row(&mut way, down);
            }
            rows_left -= (way.y - y).abs() / 2;
            self.spend(STAGE_COSTS)?;
        }
        if matches!(next, Next::DeadEnd) {
            self.store.corners.count = corners_before;
            return Ok(());
        }
        if WITH_PATH {
            way.corner = self.store.corners.before(self.store.corners.count);
        }
        // Recording its end keeps other ways from going back along it.
        if way.y != first_y && !self.record(way, Crossings::default())? {
            return Ok(());
        }
        match next {
            Next::Fork(window) => self.cross_window(&way, down, &window),
            _ => self.cross(&way, down),
        }
    }

    /// The goal's row is a stage of its own, so that no other need look for the goal.
    #[inline(always)]
    fn follow_stage(
        &mut self,
        way: &mut Way,
        down: i32,
        [most_rows, stage_rows]: [i32; 2],
        seems_straight: bool,
    ) -> Next {
        let (mut rows, (first, last)) =
            (self.rows_before_goal(way.y, down, most_rows), columns_of(way.span));
        if last - first + 1 >= WIDE_SPAN {
            return self.follow_wide(way, down, rows.clamp(1, STAGE_ROWS as i32));
        }
        if seems_straight || first == last {
            let straight = straight_rows(&self.cells, way, down, rows);
            self.work += straight as usize / STRAIGHT_ROWS_PER_UNIT;
            (way.y, way.length) = (way.y + 2 * down * straight, way.length + 2 * straight as u32);
            rows -= straight;
        }
        self.follow_narrow(way, down, rows.min(stage_rows).max(1))
    }

    #[inline(always)]
    fn begin_stage(&mut self, way: &Way) -> Stage<'_, WITH_PATH> {
        let corners =
            if WITH_PATH { &mut self.store.corners.spare()[..STAGE_ROWS] } else { &mut [] };
        Stage { x: way.x, y: way.y, aside: 0, corners, corner_count: 0 }
    }

    #[inline(always)]
    fn follow_narrow(&mut self, way: &mut Way, down: i32, rows: i32) -> Next {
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
        let mut stage = self.begin_stage(way);
        while stage.y != last_y {
            (window.row, window.ahead) =
                (around(free, window.span), cells.free(window.offset + step));
            let (next, others) =
                (window.ahead & window.row, window.behind & window.row ^ window.span);
            if others | without_first_span(next) | window.row & limits != 0
                || next & window.span == 0
            {
                break;
            }
            stage.step_into(window.extent(next), down);
            (window.span, window.offset) = (next, window.offset + step);
            (window.behind, free) = (free, window.ahead & inside);
        }
        let (rows, corners) = stage.end(way, window.extent(window.span));
        self.work += 2 * rows;
        self.store.corners.count += corners;

        let Window { span, row, behind, ahead, .. } = window;
        if way.y == last_y {
            if row == span { Next::Straight } else { Next::Stage }
        } else if row & limits != 0 {
            let is_stuck = span == lowest(span) && span & ahead == 0 && !is_goal_row;
            if is_stuck { Next::DeadEnd } else { Next::AnyRow }
        } else if (behind & row ^ span) | ahead & row == 0 {
            Next::DeadEnd
        } else {
            Next::Fork(window)
        }
    }

    /// Compiled apart from the narrow case, which then has more registers.
    #[inline(never)]
    fn follow_wide(&mut self, way: &mut Way, down: i32, rows: i32) -> Next {
        self.simd.vectorize(
            #[inline(always)]
            || self.follow_wide_inline(way, down, rows),
        )
    }

    /// Each pair here is of the left word and the right. The left one ends at the first `inner` column,
    /// and the right one begins at the second. The rows must be free between those.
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
        let (last_y, mut stage) = (way.y + 2 * down * rows, self.begin_stage(way));
        while stage.y != last_y {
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
            stage.step_into(extent(next), down);
            (behind, free, span) = (free, ahead, next);
        }
        let (rows, corners) = stage.end(way, extent(span));
        self.work += (rows + 1) * (3 + (last - first) as usize / COLUMNS_SCANNED_PER_UNIT);
        self.store.corners.count += corners;
        // It may have stopped only because the span's ends have left the words.
        if rows > 0 { Next::Stage } else { Next::AnyRow }
    }

    /// For a row whose free cells reach past the words of a stage, as where a door opens into a hall.
    #[inline(always)]
    fn follow_one_row(&mut self, way: &mut Way, down: i32) -> Next {
        let (cells, (first, last)) = (self.cells, columns_of(way.span));
        let (row, step) = (cells.row_at(way.y + down), down * cells.row_bytes);
        let (left, right) = self.free_around(way.span, way.y + down);
        // On a long row of many spans, the next one is near.
        let next_behind = cells.first_free(row - step, last + 1, right);
        let scanned = if next_behind <= right { next_behind - last } else { 2 * (right - left) };
        self.work += STAGE_COSTS + scanned as usize / COLUMNS_SCANNED_PER_UNIT;
        if next_behind <= right || cells.first_free(row - step, left, first) < first {
            return Next::AnyRow;
        }
        let begin = cells.first_free(row + step, left, right);
        if begin > right {
            return Next::DeadEnd;
        }
        let end = cells.last_free(row + step, begin, right);
        if cells.first_free(row + step, end + 1, right) <= right {
            return Next::AnyRow;
        }
        let is_by_slides = begin <= last && first <= end;
        if !is_by_slides && (first == last || begin == end) {
            return Next::DeadEnd;
        }
        let exit =
            Exit { span: columns(begin, end), side: down, is_by_slides, crosses_back: false };
        let (next, corners) = way.through(down, &exit);
        *way = next;
        if WITH_PATH {
            corners.into_iter().for_each(|corner| self.store.corners.push(corner));
        }
        Next::Stage
    }
}
