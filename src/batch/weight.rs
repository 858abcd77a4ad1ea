//! What puzzles cost, as far as that can be known before they are solved.

use super::{Batch, Segment, StartOrGoal};
use crate::puzzle::{GOAL_BYTES, START_BYTES};
use crate::search::scratch_bytes;

/// Work is counted in cells. Any puzzle costs about this many, however small it is.
pub(super) const WORK_PER_PUZZLE: usize = 256;
/// An upper bound on an encoded answer's bytes, not counting its id, its path and its error
/// message.
const ANSWER_BYTES: usize = 40;
/// The most that a verdict adds to that.
const VERDICT_BYTES: usize = 280;

/// Computing a board's bound on path length costs about as much as a few queries on it, so it is
/// done only for batches with this many rows for each board.
const ROWS_PER_BOARD_TO_BOUND_PATHS: usize = 16;

/// A front end gathers about this much into a batch, and a worker is sent this much at a time.
pub const BATCH_BYTES: usize = 512 << 10;
/// A batch whose queries share boards may grow to this size, since queries on one board may be far
/// apart.
pub(super) const BATCH_BYTES_ON_SHARED_BOARDS: usize = 24 << 20;
/// A batch stops growing once this many bytes of new boards have come with no repeat.
pub(super) const MOST_UNREPEATED_BYTES: usize = 2 << 20;
/// About how much memory a front end keeps for each row, such as its place in the input and its
/// answer.
pub(super) const GATHERED_BYTES_PER_ROW: usize = 160;

/// Upper bounds on what some puzzles cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    /// The bytes to send them to a worker.
    pub bytes_in: usize,
    /// The work to search them, in cells.
    pub work: usize,
    /// The bytes of their answers, if every path is as long as a path can be.
    pub bytes_out: usize,
    /// The scratch memory of the largest search among them.
    pub search_bytes: usize,
}

/// Limits on a piece's weight. A piece always takes at least one puzzle, with all others that share
/// its search.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub bytes_in: usize,
    pub work: usize,
    pub bytes_out: usize,
    /// A shared board is sent again with each piece. To make that worthwhile, a piece may pass the
    /// limits above until it has one query for every this many bytes of its first board.
    pub board_bytes_per_query: usize,
}

impl Capacity {
    pub const UNLIMITED: Self = Self {
        bytes_in: usize::MAX,
        work: usize::MAX,
        bytes_out: usize::MAX,
        board_bytes_per_query: usize::MAX,
    };

    /// How many puzzles of one weight, up to `most`, fit beside what is `used`.
    #[inline]
    pub(super) fn room(&self, used: &Weight, each: &Weight, most: usize) -> usize {
        let limits = [
            (self.bytes_in, used.bytes_in, each.bytes_in),
            (self.work, used.work, each.work),
            (self.bytes_out, used.bytes_out, each.bytes_out),
        ];
        limits.into_iter().fold(most, |most, (limit, used, each)| {
            let left = limit.saturating_sub(used);
            if each.saturating_mul(most) <= left { most } else { left / each }
        })
    }
}

impl Weight {
    #[inline]
    pub(super) fn add(&mut self, each: &Self, count: usize) {
        self.bytes_in += count * each.bytes_in;
        self.work += count * each.work;
        self.bytes_out += count * each.bytes_out;
        self.search_bytes = self.search_bytes.max(each.search_bytes * count.min(1));
    }
}

impl Batch {
    /// An upper bound on a path's moves. Any path has fewer moves than its board has `cells`. A
    /// map's own bound is dozens of times lower, so that many more of its queries fit in a piece.
    fn most_moves(&self, segment: &Segment, cells: usize) -> usize {
        let is_worth_counting =
            self.len() >= ROWS_PER_BOARD_TO_BOUND_PATHS * self.store.boards.len();
        let shared = self.shared_board(segment).filter(|_| is_worth_counting);
        shared.map_or(cells, |board| board.most_moves().min(cells))
    }

    /// What each row of a segment weighs. A shared board is left out, since a piece needs it once.
    #[inline]
    pub(super) fn weigh_row(&self, segment: &Segment) -> Weight {
        let bytes_out = ANSWER_BYTES + segment.id_bytes as usize;
        let puzzles = match &segment.puzzles {
            Ok(puzzles) => puzzles,
            Err(index) => {
                let words = self.store.refusals[*index as usize].message.len();
                return Weight { bytes_out: bytes_out + words, ..Weight::default() };
            }
        };
        let (height, width) = (puzzles.height as usize, puzzles.width as usize);
        let (cells, board_bytes) = (height * width, puzzles.board_bytes());
        let shares_start_and_goal = segment.len() > 1
            && matches!(
                (puzzles.start, puzzles.goal),
                (StartOrGoal::Same(_), StartOrGoal::Same(_))
            );
        let mut weight = Weight {
            bytes_in: if shares_start_and_goal { 1 } else { START_BYTES + GOAL_BYTES },
            work: WORK_PER_PUZZLE + cells,
            bytes_out: bytes_out
                + if puzzles.with_path { self.most_moves(segment, cells) } else { 0 },
            search_bytes: scratch_bytes(height, width, puzzles.with_path),
        };
        // Only `SolveBatch` takes an attempt, and it has no way to share a board.
        if segment.board_id().is_none() || puzzles.attempt.is_some() {
            weight.bytes_in += board_bytes;
        }
        if let Some(index) = puzzles.attempt {
            let moves = self.store.attempts[index as usize].moves.len();
            weight.bytes_in += moves;
            // Grading may need a second search, from the pose where the attempt ends.
            weight.work += cells + moves;
            weight.bytes_out += VERDICT_BYTES;
        }
        weight
    }
}
