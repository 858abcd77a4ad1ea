//! Which boards take a lane, and how long they keep it.

use crate::puzzle::PuzzleRef;
use crate::search::choice::Plan;
use crate::search::thresholds::{
    LEAVING_THRESHOLD, LEVELS_BEFORE_SURVEY, LEVELS_PER_BOARD, LEVELS_PER_COLUMN,
    MOST_LEVELS_FOR_A_LARGE_BOARD, MOST_LEVELS_FOR_A_PATH, RETRY_EVERY, SMALL_LANE_BYTES,
    SURVEY_COSTS_LANE_BYTES, UNREACHABLE_THRESHOLD,
};

/// A puzzle that the lanes did not solve. `single` solves it.
pub(crate) struct Leftover {
    pub index: usize,
    /// Its plan, if the lanes have already sampled its board.
    pub(in crate::search) plan: Option<Plan>,
}

#[inline(always)]
fn lane_bytes(puzzle: &PuzzleRef) -> usize {
    puzzle.board().height() as usize * puzzle.board().row_bytes().next_power_of_two()
}

#[inline(always)]
pub(super) fn is_small(puzzle: &PuzzleRef) -> bool {
    lane_bytes(puzzle) <= SMALL_LANE_BYTES
}

/// How many levels a board gets before it is sampled. A small board gets more, since its levels are
/// cheap.
pub(super) fn levels_before_survey(puzzle: &PuzzleRef) -> usize {
    LEVELS_BEFORE_SURVEY.max(SURVEY_COSTS_LANE_BYTES >> lane_bytes(puzzle).ilog2())
}

/// The levels after which a puzzle that wants a path leaves its lane.
pub(super) fn most_levels_for_path(puzzle: &PuzzleRef) -> usize {
    MOST_LEVELS_FOR_A_PATH[usize::from(!is_small(puzzle))]
}

/// How the latest boards of one lane width fared. It affects only speed, never which path a puzzle
/// gets.
#[derive(Default)]
pub(super) struct History {
    left_minus_solved: u32,
    left_since_retry: u32,
    unreachable: u32,
}

impl History {
    #[inline(always)]
    pub fn most_boards_leave(&self) -> bool {
        self.left_minus_solved >= LEAVING_THRESHOLD
    }

    #[inline(always)]
    pub fn note_solved(&mut self, boards: u32) {
        self.left_minus_solved = self.left_minus_solved.saturating_sub(boards);
    }

    #[inline(always)]
    pub fn expects_unreachable(&self) -> bool {
        self.unreachable >= UNREACHABLE_THRESHOLD
    }

    #[inline(always)]
    pub fn note_outcomes(&mut self, reached: u32, unreachable: u32) {
        let lead = (self.unreachable + unreachable).saturating_sub(reached);
        self.unreachable = lead.min(2 * UNREACHABLE_THRESHOLD);
    }

    pub fn note_left(&mut self) {
        self.left_since_retry += 1;
        self.left_minus_solved = (self.left_minus_solved + 1).min(2 * LEAVING_THRESHOLD);
        if self.left_since_retry == RETRY_EVERY {
            (self.left_since_retry, self.left_minus_solved) = (0, LEAVING_THRESHOLD - 1);
        }
    }

    /// The number of levels after which a board leaves its lane, when this many `boards` share each
    /// level's cost.
    pub fn most_levels(&self, puzzle: &PuzzleRef, boards: usize) -> usize {
        if is_small(puzzle) {
            LEVELS_BEFORE_SURVEY
                + LEVELS_PER_COLUMN * boards * puzzle.board().width().max(8) as usize
        } else if self.most_boards_leave() {
            0
        } else {
            (LEVELS_BEFORE_SURVEY + LEVELS_PER_BOARD * boards).min(MOST_LEVELS_FOR_A_LARGE_BOARD)
        }
    }
}
