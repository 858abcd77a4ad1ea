//! Follows a chain: consecutive rows that each lead on to just one span. It needs no queue and no
//! table.

use super::Walk;
use super::arrivals::{Crossings, Way};
use super::bits::{beside, from_to};
use super::block::{BLOCK_ROWS, Next, WIDE_SPAN};
use super::cells::{Cells, columns, columns_of, poses_in};
use super::fork::Exit;
use crate::search::context::Halt;
use crate::search::thresholds::{
    CHAIN_ROWS, COLUMNS_SCANNED_PER_UNIT, ROW_BLOCK_WORK, ROWS_BEFORE_LOOKING_STRAIGHT,
    STRAIGHT_ROWS_PER_UNIT,
};
use fearless_simd::Simd;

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
        // A chain ignores the queue's order, so its length is limited in proportion to the way's
        // estimate.
        let [least_rows, most_rows] = CHAIN_ROWS;
        let mut rows_left = (least_rows + self.estimate(&way) / 2).min(most_rows) as i32;
        let (corners_before, first_y) = (self.store.corners.count, way.y);
        self.make_room_for_corners(2 * (rows_left as usize + BLOCK_ROWS))?;
        if WITH_PATH {
            self.store.corners.go_on_from(way.corner);
        }
        let mut next = if self.search.tuning.chains { Next::Block } else { Next::AnyRow };
        while matches!(next, Next::Block | Next::Straight) && rows_left > 0 {
            let (y, span) = (way.y, way.span);
            let block_rows =
                if y == first_y { ROWS_BEFORE_LOOKING_STRAIGHT } else { BLOCK_ROWS as i32 };
            next = self.follow_block(
                &mut way,
                down,
                [rows_left, block_rows],
                matches!(next, Next::Straight),
            );
            if matches!(next, Next::AnyRow) && way.y + down != self.goal.1 {
                next = self.follow_one_row(&mut way, down);
            }
            let rows = (way.y - y).abs() / 2;
            self.poses_passed += (rows as usize + 1) * poses_in(span).max(poses_in(way.span));
            rows_left -= rows;
            self.spend(ROW_BLOCK_WORK)?;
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

    /// Follows one block of rows. The goal's row is a block of its own, so that no other block need
    /// look for the goal.
    #[inline(always)]
    fn follow_block(
        &mut self,
        way: &mut Way,
        down: i32,
        [most_rows, block_rows]: [i32; 2],
        seems_straight: bool,
    ) -> Next {
        let (mut rows, (first, last)) =
            (self.rows_before_goal(way.y, down, most_rows), columns_of(way.span));
        if last - first + 1 >= WIDE_SPAN {
            return self.follow_wide(way, down, rows.clamp(1, BLOCK_ROWS as i32));
        }
        if seems_straight || first == last {
            let straight = straight_rows(&self.cells, way, down, rows);
            self.work += straight as usize / STRAIGHT_ROWS_PER_UNIT;
            (way.y, way.length) = (way.y + 2 * down * straight, way.length + 2 * straight as u32);
            rows -= straight;
        }
        self.follow_narrow(way, down, rows.min(block_rows).max(1))
    }

    /// Follows one row whose free cells reach past the words that a block reads, as where a
    /// corridor opens into a hall.
    #[inline(always)]
    fn follow_one_row(&mut self, way: &mut Way, down: i32) -> Next {
        let (cells, (first, last)) = (self.cells, columns_of(way.span));
        let (row, step) = (cells.row_at(way.y + down), down * cells.row_bytes);
        let (left, right) = self.free_around(way.span, way.y + down);
        // This ends early on a long row of many spans, since the next span is near.
        let next_behind = cells.first_free(row - step, last + 1, right);
        let scanned = if next_behind <= right { next_behind - last } else { 2 * (right - left) };
        self.work += ROW_BLOCK_WORK + scanned as usize / COLUMNS_SCANNED_PER_UNIT;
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
        Next::Block
    }
}
