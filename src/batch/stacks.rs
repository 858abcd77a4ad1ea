//! Batches from a caller's stacks, and stacks from a batch for a worker.

use super::weight::{BATCH_BYTES, BATCH_BYTES_ON_SHARED_BOARDS};
use super::{Batch, BatchBuilder, Puzzles, Segment, StartOrGoal};
use crate::puzzle::{BoardLimits, Cell, GOAL_BYTES, Pose, START_BYTES, Stack};

/// An upper bound on the bytes of a stack request, not counting its arrays.
const STACK_OVERHEAD: usize = 40;
const START_AND_GOAL_BYTES: usize = START_BYTES + GOAL_BYTES;

/// How many puzzles of an array make a batch, given the bytes of a board.
pub fn rows_per_batch(board_bytes: usize, shares_board: bool) -> usize {
    match shares_board {
        true => BATCH_BYTES_ON_SHARED_BOARDS / START_AND_GOAL_BYTES,
        false => (BATCH_BYTES / board_bytes.saturating_add(START_AND_GOAL_BYTES)).max(1),
    }
}

impl Stack {
    /// Cuts the stack into batches. The size of its boards is not checked here, since each worker
    /// has its own limits.
    pub(crate) fn into_batches(self) -> impl Iterator<Item = Batch> {
        let (count, board_bytes) = (self.count as usize, self.board_bytes() as usize);
        let length = rows_per_batch(board_bytes, self.walls.len() == board_bytes);
        (0..count).step_by(length).map(move |first| {
            let mut builder = BatchBuilder::default();
            builder.push_stack(
                &self.part(first..count.min(first + length)),
                BoardLimits::HIGHEST,
                |_| true,
            );
            builder.finish()
        })
    }
}

impl Batch {
    /// Packs the first rows into one stack: at least one, and as many as fit in `most_puzzles` and
    /// `most_bytes`. A stack with a board for each puzzle also stays within `usual_bytes`. The
    /// batch must hold only valid puzzles, and no attempt.
    pub(crate) fn leading_stack(
        &self,
        most_puzzles: usize,
        most_bytes: usize,
        usual_bytes: usize,
    ) -> Stack {
        let puzzles_of = |segment: &Segment| segment.puzzles.expect("only valid puzzles are sent");
        // A shared board that only one row here uses is sent like an unshared one.
        let shared_board = |segment: &Segment, next: Option<&Segment>| {
            let is_repeated =
                segment.len() > 1 || next.is_some_and(|next| next.board_id() == segment.board_id());
            segment.board_id().filter(|_| is_repeated)
        };
        let mut later = self.segments().peekable();
        let mut segments = vec![later.next().expect("the batch is not empty")];
        let (first, shared) = (puzzles_of(&segments[0]), shared_board(&segments[0], later.peek()));
        let is_shared = shared.is_some();
        let board_bytes = first.board_bytes();
        let fitting = match is_shared {
            true => most_bytes.saturating_sub(STACK_OVERHEAD + board_bytes) / START_AND_GOAL_BYTES,
            false => {
                most_bytes.min(usual_bytes).saturating_sub(STACK_OVERHEAD)
                    / (board_bytes + START_AND_GOAL_BYTES)
            }
        };
        let (most, mut count) = (fitting.clamp(1, most_puzzles), segments[0].len());
        while let Some(segment) = later.next().filter(|_| count < most) {
            let outline = |puzzles: Puzzles| (puzzles.height, puzzles.width, puzzles.with_path);
            let belongs = match is_shared {
                true => segment.board_id() == shared,
                false => shared_board(&segment, later.peek()).is_none(),
            };
            if !belongs || outline(puzzles_of(&segment)) != outline(first) {
                break;
            }
            count += segment.len();
            segments.push(segment);
        }
        let rows = self.slice(0..count.min(most));

        let mut walls = Vec::new();
        for segment in rows.segments().take(if is_shared { 1 } else { usize::MAX }) {
            let (puzzles, boards) =
                (puzzles_of(&segment), if is_shared { 1 } else { segment.len() });
            let (bytes, step) = self.store.bitmaps(puzzles.walls);
            match step {
                step if step == board_bytes => walls.extend_from_slice(&bytes[..boards * step]),
                step => (0..boards)
                    .for_each(|index| walls.extend(&bytes[index * step..][..board_bytes])),
            }
        }
        let corner = Cell::corner(first.height, first.width);
        let starts = match first.start {
            StartOrGoal::Same(start)
                if segments.iter().all(|segment| puzzles_of(segment).start == first.start) =>
            {
                Vec::from_iter((start != Pose::default()).then_some(start))
            }
            _ => rows.queries().map(|query| query.puzzle.start()).collect(),
        };
        let goals = match first.goal {
            StartOrGoal::Same(goal)
                if segments.iter().all(|segment| puzzles_of(segment).goal == first.goal) =>
            {
                Vec::from_iter((goal != corner).then_some(goal))
            }
            _ => rows.queries().map(|query| query.puzzle.goal()).collect(),
        };
        let stack = Stack::new(rows.len() as u32, first.height, first.width, walls)
            .and_then(|stack| stack.with_starts(&starts)?.with_goals(&goals))
            .expect("each array has an item for each puzzle, or one, or none");
        Stack { with_path: first.with_path, ..stack }
    }
}
