//! Makes the sweep and the walk switch to the runs strategy early, on a board whose walls repeat.
//!
//! On most boards, runs is slow because the processor mispredicts its branches. On a repeating
//! pattern the processor predicts them all, and runs is several times as fast. There the other
//! strategies must keep up with it, or switch.

use super::sample::repeats;
use super::tuning::Tuning;
use crate::puzzle::Board;
use crate::search::thresholds::{CELLS_PER_UNIT_OF_LEAD, LEAST_LEAD};

/// Tracks how far a strategy is ahead of what runs would have done on a repeating pattern.
pub struct Pace {
    /// The lead in units of work, or `None` once the board is known not to repeat.
    lead: Option<usize>,
    /// A cap on the lead, so that work saved on one part of the board is not all spent on another.
    longest_lead: usize,
}

impl Pace {
    /// A query's first strategy (`is_first`) starts with a longer lead: the cost of setting up
    /// runs.
    #[inline(always)]
    pub fn new(board: &Board<&[u8]>, tuning: &Tuning, is_first: bool) -> Self {
        let cells = if is_first { board.cell_count() } else { 0 };
        let longest_lead = LEAST_LEAD + cells / CELLS_PER_UNIT_OF_LEAD;
        Self { lead: tuning.may_switch.then_some(longest_lead), longest_lead }
    }

    /// Counts `work` against the work that runs would have needed. Returns whether to switch to
    /// runs.
    #[inline(always)]
    pub fn falls_behind(&mut self, board: &Board<&[u8]>, work: usize, work_of_runs: usize) -> bool {
        let Some(lead) = self.lead else { return false };
        self.lead = (lead + work_of_runs).checked_sub(work).map(|lead| lead.min(self.longest_lead));
        self.lead.is_none() && repeats(board)
    }
}
