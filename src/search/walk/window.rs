//! Crosses a row whose free cells lie within one word, with no scan and few branches.

use super::Walk;
use super::arrivals::Way;
use super::bits::{around, beside, lowest};
use super::cells::{Extent, columns};
use super::fork::Exit;
use crate::search::context::Halt;
use crate::search::thresholds::WINDOW_CROSSING_WORK;
use crate::search::word::lone;
use fearless_simd::Simd;
use std::hint::select_unpredictable as select;

/// 64 columns of the row that a way is about to cross, and of the rows behind it and ahead.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// Its first column.
    pub left: i32,
    /// Where its part of the row is in the bitmap.
    pub offset: i32,
    /// The way's span.
    pub span: u64,
    /// The row's free cells that are side by side with that span.
    pub row: u64,
    pub behind: u64,
    pub ahead: u64,
}

impl Window {
    #[inline(always)]
    pub fn extent(&self, bits: u64) -> Extent {
        let (first, last) = (bits.trailing_zeros() as i32, 63 - bits.leading_zeros() as i32);
        columns(self.left + first, self.left + last)
    }

    /// The bit for position `x`, or 0 if that is outside the window.
    #[inline(always)]
    pub fn bit_at(&self, x: i32) -> u64 {
        1u64.unbounded_shl(((x >> 1) - self.left) as u32)
    }
}

impl<S: Simd, const WITH_PATH: bool> Walk<'_, S, WITH_PATH> {
    /// Like `cross`, for a row that does not have the goal. A set of spans is held as a word with
    /// at least one bit set in each of those spans.
    #[inline(always)]
    pub(super) fn cross_window(
        &mut self,
        way: &Way,
        down: i32,
        window: &Window,
    ) -> Result<(), Halt> {
        self.work += WINDOW_CROSSING_WORK;
        let Window { span, row, .. } = *window;
        let (ahead, behind) = (window.ahead & row, window.behind & row ^ span);
        let leading_on = |spans: u64, their_row: u64, side: i32| {
            let beyond = self.cells.free(window.offset + 2 * side * self.cells.row_bytes);
            let goal =
                select(way.y + down + 2 * side == self.goal.1, window.bit_at(self.goal.0), 0);
            spans & (beyond | goal | beside(their_row & !spans))
        };
        let (on, back) =
            (leading_on(ahead, window.ahead, down), leading_on(behind, window.behind, -down));

        // No turn enters or leaves a span of one column, so a way must cross back from the span
        // opposite it.
        let (is_single, lone_ahead, lone_behind) = (lone(span) != 0, lone(ahead), lone(behind));
        let ahead_crossing_back = (lone_behind & back | lone(span)) & ahead & !lone_ahead;
        let behind_crossing_back = lone_ahead & on & behind & !lone_behind;
        let mut ahead_left =
            (on | ahead_crossing_back) & select(is_single, span, span | !lone_ahead);
        let mut behind_left = select(is_single, 0, (back | behind_crossing_back) & !lone_behind);

        // From the first or last column of its span, the robot can slide round the wall to the
        // spans behind, as far as the span ahead reaches on that side.
        let here = select(way.is_at_an_end(), window.bit_at(way.x) & ahead, 0);
        let that_side =
            select(way.x == way.span.first, here.saturating_sub(1), here.wrapping_neg());
        let way_round = around(ahead, here) & that_side;

        while ahead_left | behind_left != 0 {
            let is_ahead = behind_left == 0;
            let first = lowest(select(is_ahead, ahead_left, behind_left));
            let bits = around(select(is_ahead, ahead, behind), first);
            ahead_left &= !select(is_ahead, bits, 0);
            behind_left &= !bits;
            let exit = Exit {
                span: window.extent(bits),
                side: select(is_ahead, down, -down),
                is_by_slides: bits & select(is_ahead, span, way_round) != 0,
                crosses_back: bits & select(is_ahead, ahead_crossing_back, behind_crossing_back)
                    != 0,
            };
            if self.enter(way, down, exit)? {
                self.queue(self.store.arrivals.count() - 1);
            }
        }
        Ok(())
    }
}
