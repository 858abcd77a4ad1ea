//! Which boards take a lane, and how long they keep it. A level costs in proportion to the bytes
//! of a lane, so everything here is measured in those.

use crate::puzzle::PuzzleRef;

/// Most ordinary boards are done within this many levels. The others are then surveyed.
pub(super) const LEVELS_BEFORE_SURVEY: usize = 4;
/// A lane of at most this many bytes solves even a maze faster than the one-board search.
const SMALL_LANE_BYTES: usize = 160;
/// Enough for a cluttered board. A large maze would not finish in a lane anyway.
const MOST_LEVELS_FOR_A_LARGE_BOARD: usize = 132;
/// A large board gets all of those levels once this many share their cost.
const BOARDS_FOR_MOST_LEVELS: usize = 4;
/// Lanes are in doubt once this many more boards have left them than they have solved.
const DOUBT_THRESHOLD: u32 = 6;
/// Ends are checked before a large board takes a lane, once this many more were unreachable than not.
const UNREACHABLE_THRESHOLD: u32 = 8;
/// While in doubt, they are tried again after this many boards.
const RETRY_EVERY: u32 = 512;

/// A puzzle for the one-board search.
pub(crate) struct Leftover {
    pub index: usize,
    pub is_among_corridors: bool,
}

#[inline(always)]
fn lane_bytes(puzzle: &PuzzleRef) -> usize {
    puzzle.board().height() as usize * puzzle.board().row_bytes().next_power_of_two()
}

#[inline(always)]
pub(super) fn is_small(puzzle: &PuzzleRef) -> bool {
    lane_bytes(puzzle) <= SMALL_LANE_BYTES
}

/// A lane passes over its whole board, where the one-board search keeps near the two ends.
#[inline(always)]
pub(super) fn suits_a_lane(puzzle: &PuzzleRef) -> bool {
    let (start, goal) = (puzzle.start(), puzzle.goal());
    let apart = (start.row.abs_diff(goal.row) + start.col.abs_diff(goal.col)) as usize;
    lane_bytes(puzzle) <= 256 + 32 * apart
}

/// The smaller a board, the more levels can be had for the cost of a survey.
pub(super) fn levels_before_survey(puzzle: &PuzzleRef) -> usize {
    LEVELS_BEFORE_SURVEY.max(2048 >> lane_bytes(puzzle).ilog2())
}

/// The levels after which a puzzle that wants a path leaves its lane.
pub(super) fn most_levels_for_path(puzzle: &PuzzleRef) -> usize {
    if is_small(puzzle) { 256 } else { 2 * LEVELS_BEFORE_SURVEY }
}

/// How the latest boards of one width fared. It never changes which path a puzzle gets.
#[derive(Default)]
pub(super) struct Patience {
    doubt: u32,
    left_since_retry: u32,
    unreachable: u32,
}

impl Patience {
    #[inline(always)]
    pub fn is_in_doubt(&self) -> bool {
        self.doubt >= DOUBT_THRESHOLD
    }

    #[inline(always)]
    pub fn note_solved(&mut self, boards: u32) {
        self.doubt = self.doubt.saturating_sub(boards);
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
        self.doubt = (self.doubt + 1).min(2 * DOUBT_THRESHOLD);
        if self.left_since_retry == RETRY_EVERY {
            (self.left_since_retry, self.doubt) = (0, DOUBT_THRESHOLD - 1);
        }
    }

    /// The levels after which a board leaves, when that many `boards` share each level's cost.
    pub fn most_levels(&self, puzzle: &PuzzleRef, boards: usize) -> usize {
        if is_small(puzzle) {
            // About twice what the one-board search would take for a maze of this size.
            LEVELS_BEFORE_SURVEY + 2 * boards * puzzle.board().width().max(8) as usize
        } else if self.is_in_doubt() {
            0
        } else if boards >= BOARDS_FOR_MOST_LEVELS {
            MOST_LEVELS_FOR_A_LARGE_BOARD
        } else {
            LEVELS_BEFORE_SURVEY + 16 * boards
        }
    }
}
