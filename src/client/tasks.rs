//! One batch for the workers: a list of any tasks, or a stack that is sent as it is.

use crate::puzzle::{Failure, Pose, Stack};
use crate::task_list::{TaskList, board_weight};
use crate::wire::proto;
use std::sync::Arc;

/// A batch closes once its tasks and their answers pass about this size.
pub const BATCH_BYTES: usize = 512 << 10;
/// What any puzzle of a stack counts for in that.
const WEIGHT_IN_A_STACK: usize = 16;

#[derive(Clone)]
pub(crate) enum Tasks {
    List(Arc<TaskList>),
    Stack(Arc<Stack>),
}

fn weight_in_a_stack(height: u32, width: u32, is_shared: bool, with_path: bool) -> usize {
    WEIGHT_IN_A_STACK.saturating_add(board_weight(height, width, is_shared, with_path))
}

/// How many puzzles of a stack make a batch.
pub fn stack_batch_length(height: u32, width: u32, is_shared: bool, with_path: bool) -> usize {
    BATCH_BYTES.div_ceil(weight_in_a_stack(height, width, is_shared, with_path))
}

impl Tasks {
    pub fn len(&self) -> usize {
        match self {
            Self::List(list) => list.len(),
            Self::Stack(stack) => stack.count as usize,
        }
    }

    pub fn weight(&self) -> usize {
        match self {
            Self::List(list) => list.weight(),
            Self::Stack(stack) => {
                self.len()
                    * weight_in_a_stack(
                        stack.height,
                        stack.width,
                        stack.view().shares_board(),
                        stack.with_path,
                    )
            }
        }
    }

    pub fn with_path(&self, task: usize) -> bool {
        match self {
            Self::List(list) => list.query(task).with_path,
            Self::Stack(stack) => stack.with_path,
        }
    }

    /// Where a task's attempt ends, and how it fails.
    pub fn replay(&self, task: usize) -> Option<(Pose, Option<Failure>)> {
        let Self::List(list) = self else { return None };
        let query = list.query(task);
        query.puzzle.replay(query.attempt?, &|| false)
    }

    /// A task as `SolveBatch` takes it. A stack's are left for the worker to check.
    pub fn on_wire(&self, task: usize) -> proto::Puzzle {
        match self {
            Self::List(list) => proto::Puzzle::new(list.id(task), list.query(task)),
            Self::Stack(stack) => {
                let Stack { height, width, walls, with_path, .. } =
                    stack.view().part(task..task + 1);
                let (start, goal) = stack.view().ends(task);
                proto::Puzzle {
                    bitmap: Some(proto::Bitmap { height, width, walls: walls.into() }),
                    start: start.map(|[row, col, vertical]| proto::Pose {
                        row,
                        col,
                        vertical: vertical == 1,
                    }),
                    goal: goal.map(|[row, col]| proto::Cell { row, col }),
                    with_path,
                    ..Default::default()
                }
            }
        }
    }
}
