//! One question about a puzzle, and its answer.

use super::{Attempt, Invalid, Move, Puzzle, Verdict};

pub(crate) const MAX_ID_BYTES: usize = 1024;

#[inline]
pub(crate) fn check_id(bytes: usize, limit: usize) -> Result<(), Invalid> {
    match bytes {
        length if length <= limit => Ok(()),
        length => Err(Invalid::too_large(format!(
            "the id has {length} bytes, past the limit of {limit} bytes an id"
        ))),
    }
}

/// A puzzle, with what to find out about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// Echoed in the answer.
    pub id: String,
    /// The puzzle to solve.
    pub puzzle: Puzzle,
    /// Whether to return a shortest path as well as its length.
    pub with_path: bool,
    /// Moves to grade.
    pub attempt: Option<Attempt>,
}

impl From<Puzzle> for Task {
    fn from(puzzle: Puzzle) -> Self {
        Self { id: String::new(), puzzle, with_path: false, attempt: None }
    }
}

/// What became of a puzzle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The robot can reach the goal.
    #[non_exhaustive]
    Solved {
        /// The least number of moves.
        move_count: u32,
        /// A shortest path, when asked for.
        path: Option<Vec<Move>>,
    },
    /// The goal is a wall, or is cut off.
    Unreachable,
    /// The puzzle was refused.
    Invalid(Invalid),
}

impl Outcome {
    /// The least number of moves, when solved.
    pub fn move_count(&self) -> Option<u32> {
        match self {
            Self::Solved { move_count, .. } => Some(*move_count),
            _ => None,
        }
    }

    /// The name used in JSON and CSV output.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Solved { .. } => "solved",
            Self::Unreachable => "unreachable",
            Self::Invalid(_) => "invalid",
        }
    }
}

/// The answer to a [`Task`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Answer {
    /// The task's id.
    pub id: String,
    /// What became of the puzzle.
    pub outcome: Outcome,
    /// The attempt's grade, when a valid puzzle carried one.
    pub verdict: Option<Verdict>,
}
