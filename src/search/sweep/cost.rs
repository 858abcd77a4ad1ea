//! Decides when the sweep switches to another strategy.

use super::tile::Flooded;
use crate::search::choice::{Clutter, Pace, Strategy};
use crate::search::context::{Halt, Search, Stopped};
use crate::search::thresholds::{
    FIRST_ALLOWANCE, FIRST_ALLOWANCE_DIVISOR, MOST_ALLOWANCE_DIVISOR, PASS_WORK, PATH_KIB_WORK,
    ROW_WORK, SWEEP_PACE,
};

/// Compares the sweep's work so far with what the walk and runs would have needed.
pub struct SweepCost {
    /// How much more it may spend before the walk would have been cheaper.
    allowance: isize,
    most_allowance: isize,
    clutter: Clutter,
    pace: Pace,
    /// The memory for a path that has been charged for.
    path_bytes: usize,
}

impl SweepCost {
    pub fn new(search: &Search, clutter: Clutter) -> Self {
        let whole_walk = clutter.work_on(search.puzzle.board().cell_count());
        let [allowance, most_allowance] = [FIRST_ALLOWANCE_DIVISOR, MOST_ALLOWANCE_DIVISOR]
            .map(|fraction| (FIRST_ALLOWANCE + whole_walk / fraction) as isize);
        Self {
            allowance,
            most_allowance,
            clutter,
            pace: Pace::new(search.puzzle.board(), &search.tuning, true),
            path_bytes: 0,
        }
    }

    #[inline(always)]
    fn spend(&mut self, search: &Search, work: usize) -> Result<(), Stopped> {
        self.allowance -= work as isize;
        search.spend(work)
    }

    /// Counts the work on one tile. `path_bytes` is all the memory that both sides have filled to
    /// record a path.
    #[inline(always)]
    pub(super) fn count_tile(
        &mut self,
        search: &Search,
        found: Flooded,
        path_bytes: usize,
    ) -> Result<(), Halt> {
        self.allowance += self.clutter.work_on(found.cells) as isize;
        let new_bytes = path_bytes.saturating_sub(self.path_bytes);
        self.path_bytes += new_bytes;
        let work = found.rows_visited * ROW_WORK + PASS_WORK;
        self.spend(search, work)?;
        let with_new_pages = work + new_bytes * PATH_KIB_WORK / 1024;
        match self.pace.falls_behind(
            search.puzzle.board(),
            with_new_pages,
            found.cells * SWEEP_PACE / 16,
        ) {
            true => Err(Halt::SwitchTo(Strategy::Runs)),
            false => Ok(()),
        }
    }

    /// Counts the work of finishing a level, and switches strategy if the sweep has become too
    /// slow.
    #[inline(always)]
    pub fn end_level(&mut self, search: &Search, scanned: usize) -> Result<(), Halt> {
        self.allowance = self.allowance.min(self.most_allowance);
        self.spend(search, PASS_WORK + scanned)?;
        if self.pace.falls_behind(search.puzzle.board(), PASS_WORK + scanned, 0)
            || search.should_switch()
        {
            Err(Halt::SwitchTo(Strategy::Runs))
        } else if self.allowance < 0 && search.tuning.may_switch {
            Err(Halt::SwitchTo(Strategy::Walk))
        } else {
            Ok(())
        }
    }
}
