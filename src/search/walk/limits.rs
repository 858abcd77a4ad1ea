//! Decides when the walk switches strategy: after too much work, when its memory is full, or on
//! meeting clutter.

use super::{Store, Walk};
use crate::search::choice::{Clutter, Strategy};
use crate::search::context::{Halt, most_work_of_runs};
use crate::search::thresholds::{
    FIRST_ARRIVALS, SPAN_READING_WORK, SPANS_ON_A_CLUTTERED_ROW, WALK_PACE, WORK_AT_ONCE,
};

/// The switch after the walk has used its allowance of work or memory.
const SWITCH_TO_RUNS: Halt = Halt::SwitchTo(Strategy::Runs);

impl<S, const WITH_PATH: bool> Walk<'_, S, WITH_PATH> {
    /// Counts a span of this row. Many spans suggest that the first sample missed the clutter, so
    /// the board is sampled again and the sweep may take over.
    #[inline(always)]
    pub(super) fn count_span(&mut self) -> Result<(), Halt> {
        self.spans_on_row += 1;
        if self.spans_on_row == SPANS_ON_A_CLUTTERED_ROW
            && std::mem::take(&mut self.may_sweep)
            && Clutter::of_board(self.search.puzzle.board()).is_high()
        {
            return Err(Halt::SwitchTo(Strategy::Sweep));
        }
        self.spend(SPAN_READING_WORK)
    }

    #[inline(always)]
    pub(super) fn spend(&mut self, work: usize) -> Result<(), Halt> {
        self.work += work;
        if self.work < WORK_AT_ONCE { Ok(()) } else { self.count_work() }
    }

    #[cold]
    #[inline(never)]
    fn count_work(&mut self) -> Result<(), Halt> {
        let work = std::mem::take(&mut self.work);
        self.search.spend(work)?;
        let poses =
            self.poses_passed - std::mem::replace(&mut self.poses_counted, self.poses_passed);
        if self.pace.falls_behind(self.search.puzzle.board(), work, poses * WALK_PACE / 16) {
            return Err(SWITCH_TO_RUNS);
        }
        // Runs would have visited each of the poses passed so far, and a horizontal pose beside
        // each.
        let work_of_runs = self.work_with_runs_set_up + most_work_of_runs(self.poses_passed);
        let is_slower = self.search.tuning.may_switch && self.search.work.done() > work_of_runs;
        if is_slower || self.search.should_switch() { Err(SWITCH_TO_RUNS) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn make_room_for_arrivals(&mut self) -> Result<(), Halt> {
        let Store { arrivals, queue, .. } = &mut *self.store;
        if arrivals.count() as usize >= self.most_arrivals {
            return Err(SWITCH_TO_RUNS);
        }
        let room = (2 * arrivals.room()).max(FIRST_ARRIVALS).min(self.most_arrivals);
        arrivals.make_room(room);
        queue.make_room(arrivals.room());
        Ok(())
    }

    #[inline(always)]
    pub(super) fn make_room_for_corners(&mut self, more: usize) -> Result<(), Halt> {
        let wanted = self.store.corners.count as usize + more;
        if WITH_PATH && wanted > self.store.corners.room().min(self.most_corners) {
            if wanted > self.most_corners {
                return Err(SWITCH_TO_RUNS);
            }
            self.store.corners.make_room((2 * wanted).min(self.most_corners));
        }
        Ok(())
    }
}
