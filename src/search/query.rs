//! One question for the solver, and what it finds out.

use crate::puzzle::{Answer, Attempt, Move, Outcome, Puzzle, PuzzleRef, Task, Verdict};

/// A borrowed puzzle, and what to find out about it. Make one from a `&Puzzle` or a `&Task`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Query<'a> {
    /// The puzzle to solve.
    pub puzzle: Puzzle<&'a [u8]>,
    /// Whether to find a shortest path as well as its length.
    pub with_path: bool,
    /// Moves to grade.
    pub attempt: Option<&'a Attempt>,
}

impl<'a> Query<'a> {
    #[inline]
    pub(crate) fn new(puzzle: PuzzleRef<'a>, with_path: bool) -> Self {
        Self { puzzle, with_path, attempt: None }
    }
}

impl<'a, S: AsRef<[u8]>> From<&'a Puzzle<S>> for Query<'a> {
    fn from(puzzle: &'a Puzzle<S>) -> Self {
        Self::new(puzzle.view(), false)
    }
}

impl<'a> From<&'a Task> for Query<'a> {
    fn from(task: &'a Task) -> Self {
        Self { attempt: task.attempt.as_ref(), ..Self::new(task.puzzle.view(), task.with_path) }
    }
}

/// What was found out about one [`Query`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// The least number of moves, or `None` when the goal cannot be reached.
    pub move_count: Option<u32>,
    /// A shortest path, when one was asked for and there is one.
    pub path: Option<Vec<Move>>,
    /// The attempt's grade, when the query had one.
    pub verdict: Option<Verdict>,
}

impl Solution {
    /// A solution with no path or verdict, from an entry of `Answers::move_counts`.
    pub(crate) fn of_count(count: i32) -> Self {
        Self { move_count: count.try_into().ok(), path: None, verdict: None }
    }

    /// Converts it to the [`Answer`] that a worker would give.
    #[inline]
    pub fn into_answer(self, id: String) -> Answer {
        let Self { move_count, path, verdict } = self;
        let solved = |move_count| Outcome::Solved { move_count, path };
        Answer { id, outcome: move_count.map_or(Outcome::Unreachable, solved), verdict }
    }
}
