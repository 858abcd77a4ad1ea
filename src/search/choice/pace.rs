//! Makes the sweep and the walk give way early on a board whose walls repeat.
//!
//! On most boards a search of one pose at a time mispredicts its branches, so the others are worth several
//! units of work for each cell that they pass. On a repeating pattern the processor predicts them all, and
//! runs are several times as fast. There a strategy must keep up with them as it goes.

use super::sample::repeats;
use super::tuning::Tuning;
use crate::puzzle::Board;
use crate::search::thresholds::{CELLS_PER_UNIT_OF_LEAD, LEAST_LEAD};

/// How far a strategy is ahead of runs, if those were on a repeating pattern.
pub struct Pace {
    /// In units of work. It is `None` once the board is known not to repeat.
    lead: Option<usize>,
    /// What was saved on one part of the board is not all spent on another.
    longest_lead: usize,
}

impl Pace {
    /// Only the strategy that `is_first` may lose as much as setting runs up would cost.
    #[inline(always)]
    pub fn new(board: &Board<&[u8]>, tuning: &Tuning, is_first: bool) -> Self {
        let cells = if is_first { board.cell_count() } else { 0 };
        let longest_lead = LEAST_LEAD + cells / CELLS_PER_UNIT_OF_LEAD;
        Self { lead: tuning.may_give_way.then_some(longest_lead), longest_lead }
    }

    /// Counts some work, and what runs would have taken instead. Returns whether to give way to them.
    #[inline(always)]
    pub fn falls_behind(&mut self, board: &Board<&[u8]>, work: usize, work_of_runs: usize) -> bool {
        let Some(lead) = self.lead else { return false };
        self.lead = (lead + work_of_runs).checked_sub(work).map(|lead| lead.min(self.longest_lead));
        self.lead.is_none() && repeats(board)
    }
}
