//! Makes the sweep and the walk give way early on a board whose walls repeat.
//!
//! On most boards a search of one pose at a time mispredicts its branches, so the others are worth several
//! units of work for each cell that they pass. On a repeating pattern the processor predicts them all, and
//! runs are several times as fast. There a strategy must keep up with them as it goes.

use super::clutter::spread_place;
use crate::puzzle::Board;
use crate::search::context::Search;
use crate::search::thresholds::{
    ALIKE_ON_A_REPEATING_BOARD, CELLS_PER_UNIT_OF_LEAD, LEAST_LEAD, PERIODS,
    PLACES_SAMPLED_FOR_A_PERIOD,
};

/// As many as one word holds from any column on.
const CELLS_COMPARED: usize = 57;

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
    pub fn new(search: &Search, is_first: bool) -> Self {
        let cells = if is_first { search.puzzle.board().cell_count() } else { 0 };
        let longest_lead = LEAST_LEAD + cells / CELLS_PER_UNIT_OF_LEAD;
        Self { lead: search.tuning.may_give_way.then_some(longest_lead), longest_lead }
    }

    /// Counts some work, and what runs would have taken instead. Returns whether to give way to them.
    #[inline(always)]
    pub fn falls_behind(&mut self, search: &Search, work: usize, work_of_runs: usize) -> bool {
        let Some(lead) = self.lead else { return false };
        self.lead = (lead + work_of_runs).checked_sub(work).map(|lead| lead.min(self.longest_lead));
        self.lead.is_none() && repeats(search.puzzle.board())
    }
}

/// Whether many of a sample of places have the same walls at one distance below, or to the right. A place
/// that is all free or all wall shows nothing, since caves and cities have many.
#[cold]
#[inline(never)]
pub fn repeats(board: &Board<&[u8]>) -> bool {
    let (height, width) = (board.height() as usize, board.width() as usize);
    let compared = u64::MAX >> (64 - width.min(CELLS_COMPARED));
    let walls_at = |row: usize, col: usize| {
        board.walls_from(row * board.row_bytes() + col / 8) >> (col % 8) & compared
    };
    let spare_cols = width.checked_sub(CELLS_COMPARED + PERIODS.end);
    let ranges =
        [height.saturating_sub(PERIODS.end).max(height.min(PERIODS.end)), spare_cols.unwrap_or(0)];
    let (mut mixed, mut alike) = (0, [[0; 2]; PERIODS.end]);
    for place in 1..=PLACES_SAMPLED_FOR_A_PERIOD {
        let [row, col] =
            spread_place(place, ranges.map(|range| range as u32)).map(|at| at as usize);
        let walls = walls_at(row, col);
        if walls == 0 || walls == compared {
            continue;
        }
        mixed += 1;
        for period in PERIODS {
            alike[period][0] +=
                usize::from(row + period < height && walls == walls_at(row + period, col));
            alike[period][1] +=
                usize::from(spare_cols.is_some() && walls == walls_at(row, col + period));
        }
    }
    alike.as_flattened().iter().any(|&count| 100 * count >= ALIKE_ON_A_REPEATING_BOARD * mixed)
}
