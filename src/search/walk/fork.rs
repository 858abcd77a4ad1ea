//! The general step of the walk: crosses a row, and enters every span that it leads to. `chain` and
//! `window` are faster versions for common cases.

use super::Walk;
use super::arrivals::{Crossings, Way};
use super::bits::{beside, from_to};
use super::cells::{Extent, columns, columns_of, poses_in};
use crate::search::context::Halt;
use crate::search::thresholds::{
    COLUMNS_SCANNED_PER_UNIT, COLUMNS_TO_RECORD_A_ROW, CROSSING_WORK, DEAD_END_ROWS,
    REMEMBERED_ROWS,
};
use fearless_simd::Simd;
use std::hint::select_unpredictable;

/// A span on the row that is being crossed, and how to get there.
pub(super) struct Exit {
    pub span: Extent,
    /// The side of the row that it is on: 1 for below, and -1 for above.
    pub side: i32,
    /// Whether the robot stays vertical. To a span on its own side, it then slides round the wall
    /// between them, through a span on the other side.
    pub is_by_slides: bool,
    /// Whether the way must later cross this row again from that span, to reach a span that cannot
    /// be reached from here.
    pub crosses_back: bool,
}

/// The part of a span that is `by` half cells from its ends.
#[inline(always)]
fn inset(span: Extent, by: i32) -> Extent {
    Extent { first: span.first + by, last: span.last - by }
}

impl Way {
    /// Whether it is in its span's first or last column, where no square lies to one side.
    #[inline(always)]
    pub(super) fn is_at_an_end(&self) -> bool {
        (self.x == self.span.first) | (self.x == self.span.last)
    }

    /// Extends this way across the row in direction `down`, into the exit's span. Also returns the
    /// corners that this adds.
    #[inline(always)]
    pub(super) fn through(&self, down: i32, exit: &Exit) -> (Self, [(i32, i32); 2]) {
        let Exit { span, side, is_by_slides, .. } = *exit;
        // A turn is in a square, whose centre is half a cell from a span's end.
        let x = inset(span, i32::from(!is_by_slides)).nearest(self.x);
        let leaves_at = inset(self.span, i32::from(!is_by_slides)).nearest(x);
        let (row, goes_round) = (self.y + down, is_by_slides & (side != down));
        let aside = self.x.abs_diff(leaves_at) + leaves_at.abs_diff(x);
        let length = self.length + aside + 2 + 2 * u32::from(goes_round);
        let corners = [(leaves_at, self.y), (x, select_unpredictable(goes_round, row + down, row))];
        (Self { span, x, y: row + side, length, corner: self.corner }, corners)
    }
}

impl<S: Simd, const WITH_PATH: bool> Walk<'_, S, WITH_PATH> {
    /// Returns whether the way into that span is kept.
    #[inline(always)]
    pub(super) fn enter(&mut self, way: &Way, down: i32, exit: Exit) -> Result<bool, Halt> {
        let (next, corners) = way.through(down, &exit);
        self.arrive(next, Crossings::new(exit.side, exit.crosses_back), corners)
    }

    /// Not inlined, so that the faster cases in the caller keep more registers.
    #[inline(never)]
    pub(super) fn cross(&mut self, way: &Way, down: i32) -> Result<(), Halt> {
        self.simd.vectorize(
            #[inline(always)]
            || self.cross_inline(way, down),
        )
    }

    #[inline(always)]
    fn cross_inline(&mut self, way: &Way, down: i32) -> Result<(), Halt> {
        let (cells, y, (first, last)) = (self.cells, way.y + down, columns_of(way.span));
        let (row, step) = (cells.row_at(y), down * cells.row_bytes);
        let (left, right) = self.free_around(way.span, y);
        self.spend(CROSSING_WORK)?;
        if y == self.goal.1 && columns(left, right).holds(self.goal.0) && self.go_to_goal(way) {
            return Ok(());
        }
        // A long row is recorded as a span, so that only the ways that are shortest somewhere on it
        // go along it.
        let mut may_turn = first < last;
        if may_turn && (first - left) + (right - last) > COLUMNS_TO_RECORD_A_ROW {
            let x = inset(way.span, 1).nearest(way.x);
            let length = way.length + x.abs_diff(way.x) + 1;
            let horizontal = Way { span: columns(left, right), x, y, length, corner: way.corner };
            may_turn = self.record(horizontal, Crossings::default())?;
        }

        // The spans ahead, from the left: those before the way's own, those that overlap it, and the rest.
        let first_arrival = self.store.arrivals.count();
        self.spans_on_row = 0;
        let mut col = cells.first_free(row + step, first, last);
        let mut end = col;
        if col <= last {
            let free = self.free_around(columns(col, col), y + 2 * down);
            (col, end) = (free.0.max(left), free.1.min(right));
        }
        let scanned = if may_turn { right - left } else { last - first };
        self.work += 2 * scanned as usize / COLUMNS_SCANNED_PER_UNIT;
        if may_turn {
            self.turn_into_each(way, down, down, (left, col.min(first) - 1), None)?;
        }
        let (mut reached, mut way_round) = (last, None);
        while col <= last {
            end = cells.last_free(row + step, end.max(col), right);
            let span = columns(col, end);
            if way.is_at_an_end() && span.holds(way.x) {
                way_round = Some(match way.x == way.span.first {
                    true => Extent { last: way.x, ..span },
                    false => Extent { first: way.x, ..span },
                });
            }
            let crosses_back = col < end
                && (!may_turn
                    || cells.may_have_single([row, row - step], col, first - 2)
                    || cells.may_have_single([row, row - step], last + 2, end));
            if crosses_back || !self.is_dead_end(span, y + down, down) {
                self.enter(way, down, Exit { span, side: down, is_by_slides: true, crosses_back })?;
            }
            self.count_span()?;
            (reached, col) = (reached.max(end), cells.first_free(row + step, end + 1, last));
        }
        if may_turn {
            let behind =
                [(left, first - 2), (last + 2, right)].map(|part| (-down, part, way_round));
            for (side, part, way_round) in
                [(down, (reached + 1, right), None), behind[0], behind[1]]
            {
                self.turn_into_each(way, down, side, part, way_round)?;
            }
        }
        self.queue_from(first_arrival, way.x);
        Ok(())
    }

    /// The first and last columns of the free cells on row `y` that are side by side with `span`.
    #[inline(always)]
    pub(super) fn free_around(&mut self, span: Extent, y: i32) -> (i32, i32) {
        let (known_y, known) = &mut self.latest_rows[(y as usize / 2) % REMEMBERED_ROWS];
        if *known_y != y || !known.holds(span.first) {
            let (first, last) = columns_of(span);
            let (left, right) = self.cells.around(self.cells.row_at(y), first, last);
            self.work += (right - left) as usize / COLUMNS_SCANNED_PER_UNIT;
            (*known_y, *known) = (y, columns(left, right));
        }
        columns_of(*known)
    }

    /// Finishes a way whose next row has the goal among its free cells. Returns false if there is
    /// no room to turn toward the goal.
    #[inline(always)]
    fn go_to_goal(&mut self, way: &Way) -> bool {
        let goal_x = self.goal.0;
        let leaves_at = match way.span.squares() {
            _ if way.span.holds(goal_x) => goal_x,
            Some(squares) => squares.nearest(goal_x),
            None => return false,
        };
        let more = way.x.abs_diff(leaves_at) + 1 + leaves_at.abs_diff(goal_x);
        self.reach_goal(way, more, [(leaves_at, way.y), self.goal]);
        true
    }

    /// Enters each span in columns `from..=to`, on one `side` of the row, that has room for a turn.
    /// Spans that overlap `way_round` are reached by slides instead. `down` is 0 if the robot is
    /// already horizontal on the row.
    #[inline(always)]
    pub(super) fn turn_into_each(
        &mut self,
        way: &Way,
        down: i32,
        side: i32,
        (mut from, to): (i32, i32),
        way_round: Option<Extent>,
    ) -> Result<(), Halt> {
        let (cells, y) = (self.cells, way.y + down);
        let (row, step) = (cells.row_at(y), side * cells.row_bytes);
        while from < to {
            let first = cells.first_free_pair(row + step, from, to);
            if first == to {
                break;
            }
            let last = cells.last_free(row + step, first, to);
            let span = columns(first, last);
            let crosses_back = cells.may_have_single([row, row - step], first, last);
            from = last + 2;
            self.count_span()?;
            if !crosses_back && self.is_dead_end(span, y + side, side) {
                continue;
            }
            if down == 0 {
                let x = inset(span, 1).nearest(way.x);
                let next = Way { span, x, y: y + side, length: x.abs_diff(way.x) + 1, ..*way };
                self.arrive(next, Crossings::new(side, crosses_back), [(x, y)])?;
            } else {
                let is_by_slides = way_round.is_some_and(|round| round.overlap(span).is_some());
                self.enter(way, down, Exit { span, side, is_by_slides, crosses_back })?;
            }
        }
        Ok(())
    }

    /// Whether a narrow span is walled in on both sides and ends within a few rows, before the
    /// goal's row.
    #[inline(always)]
    fn is_dead_end(&mut self, span: Extent, y: i32, down: i32) -> bool {
        let (cells, (first, last)) = (&self.cells, columns_of(span));
        let byte = (first - 1).max(0) >> 3;
        if last - 8 * byte >= 63 {
            return false;
        }
        let (mut offset, bits) =
            (cells.row_at(y + down) + byte, from_to(first - 8 * byte, last - 8 * byte));
        let mut free = cells.free(offset);
        for _ in 0..self.rows_before_goal(y, down, DEAD_END_ROWS) {
            if free & beside(bits) != 0 {
                break;
            }
            offset += down * cells.row_bytes;
            (free, self.work) = (cells.free(offset), self.work + 1);
            self.poses_passed += poses_in(span);
            if free & bits == 0 {
                return true;
            }
        }
        false
    }
}
