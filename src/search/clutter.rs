//! Estimates how hard a puzzle's board is for the walk. An obstacle makes the walk fork and join again,
//! and costs the sweep next to nothing. So this decides which of the two goes first, and for how long.

use super::survey::{CELLS_READ, centred, free_from, squares_between};
use super::thresholds::{
    CELLS_APART_PER_PLACE, CELLS_PER_HOLLOW, CELLS_PER_SINGLE, LEAST_CELLS_SAMPLED, LEAST_CLUTTER,
    MOST_OBSTACLE_CLUTTER, MOST_PLACES, OBSTACLE_COSTS, ROWS_SURVEYED, SINGLE_COSTS,
    SQUARES_AMONG_PILLARS, TOPS_IN_A_FULL_SAMPLE,
};
use crate::puzzle::{Board, PuzzleRef};

/// The walk's work on 1,024 free cells.
#[derive(Clone, Copy)]
pub(super) struct Clutter(usize);

impl Clutter {
    /// From a few places around and between the two ends.
    #[inline(always)]
    pub fn of(puzzle: &PuzzleRef) -> Self {
        let (board, start, goal) = (puzzle.board(), puzzle.start(), puzzle.goal());
        // Where a place may begin, and how much further on.
        let range = |a: u32, b: u32, size: u32, length: u32| {
            let first = centred(a.min(b), size, length);
            (first, centred(a.max(b), size, length) - first)
        };
        let (top, rows) = range(start.row, goal.row, ROWS_SURVEYED, board.height());
        let (left, cols) = range(start.col, goal.col, CELLS_READ, board.width());
        let mut sample = Sample::default();
        for place in 1..=(2 + (rows + cols) / CELLS_APART_PER_PLACE).min(MOST_PLACES) {
            // Multiples of two irrational fractions spread evenly, and keep step with no pattern of walls.
            let along = |fraction: u32, length: u32| {
                ((u64::from(place.wrapping_mul(fraction)) * u64::from(length)) >> 32) as u32
            };
            sample.add(board, top + along(0x9E37_79B9, rows), left + along(0x6A09_E667, cols));
            if sample.is_full() {
                break;
            }
        }
        sample.clutter()
    }

    /// Whether the sweep should go first.
    #[inline(always)]
    pub fn is_high(self) -> bool {
        self.0 >= LEAST_CLUTTER
    }

    #[inline(always)]
    pub fn work_on(self, cells: usize) -> usize {
        (cells as u64 * self.0 as u64 / 1024) as usize
    }
}

#[derive(Default)]
struct Sample {
    free_cells: u32,
    squares: u32,
    /// Spans of one column.
    singles: u32,
    /// Walls side by side that touch none above them. Going down, each begins an obstacle.
    tops: u32,
    /// Free cells side by side that have only walls below them. Each joins two obstacles into one.
    hollows: u32,
}

impl Sample {
    #[inline(always)]
    fn is_full(&self) -> bool {
        self.tops >= TOPS_IN_A_FULL_SAMPLE
    }

    #[inline(always)]
    fn add(&mut self, board: &Board<&[u8]>, top: u32, left: u32) {
        const AWAY_FROM_THE_EDGES: u64 = (1 << (CELLS_READ - 1)) - 2;
        let mut above = free_from(board, top, left);
        for row in top + 1..board.height().min(top + ROWS_SURVEYED) {
            let free = free_from(board, row, left);
            let both = above & free;
            self.free_cells += above.count_ones();
            self.squares += squares_between(above, free);
            self.singles += (both & !(both << 1 | both >> 1)).count_ones();
            self.tops += runs_within(!free, above & above << 1 & above >> 1);
            self.hollows += runs_within(above, !free & AWAY_FROM_THE_EDGES);
            above = free;
            if self.is_full() {
                break;
            }
        }
    }

    #[inline(always)]
    fn clutter(&self) -> Clutter {
        // The robot cannot turn between pillars that are one cell apart, so there the walk does not fork.
        if 100 * self.squares < SQUARES_AMONG_PILLARS * self.free_cells {
            return Clutter(0);
        }
        // One may be a bump whose hollow was not in the sample.
        let joined = 1 + self.hollows.min(self.free_cells / CELLS_PER_HOLLOW);
        let obstacles = self.tops.saturating_sub(joined);
        let singles =
            self.singles.saturating_sub(self.free_cells / CELLS_PER_SINGLE).min(self.tops);
        let share =
            |count: u32| 1024 * count as usize / self.free_cells.max(LEAST_CELLS_SAMPLED) as usize;
        Clutter(
            (OBSTACLE_COSTS * share(obstacles)).min(MOST_OBSTACLE_CLUTTER)
                + SINGLE_COSTS * share(singles),
        )
    }
}

/// How many runs of `bits` lie wholly within `allowed`, whose top bit is clear.
#[inline(always)]
fn runs_within(bits: u64, allowed: u64) -> u32 {
    // The carry from a run's first bit passes its last only if none is missing.
    let (kept, firsts) = (bits & allowed, bits & !(bits << 1));
    ((kept + (kept & firsts)) & !bits).count_ones()
}
