//! What the batch call takes and gives.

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
    /// The same as a worker would give it.
    #[inline]
    pub fn into_answer(self, id: String) -> Answer {
        let Self { move_count, path, verdict } = self;
        let solved = |move_count| Outcome::Solved { move_count, path };
        Answer { id, outcome: move_count.map_or(Outcome::Unreachable, solved), verdict }
    }
}

/// An iterator of one [`Solution`] for each query of a batch, in order.
#[derive(Clone, Debug)]
pub struct Solutions {
    // In columns, so that a batch with no paths and no attempts stores nothing for them.
    pub(super) move_counts: Vec<Option<u32>>,
    paths: Vec<Option<Vec<Move>>>,
    verdicts: Vec<Option<Verdict>>,
    taken: usize,
}

impl Solutions {
    /// Every query counts as unreachable until it is set.
    pub(super) fn new(queries: usize) -> Self {
        Self { move_counts: vec![None; queries], paths: Vec::new(), verdicts: Vec::new(), taken: 0 }
    }

    /// Of every query, taken or not.
    pub(crate) fn move_counts(&self) -> &[Option<u32>] {
        &self.move_counts
    }

    pub(super) fn into_paths(self) -> impl Iterator<Item = Vec<Move>> {
        self.paths.into_iter().flatten()
    }

    /// Takes the next solution, if no solution of the batch has more than a move count.
    #[inline(always)]
    pub(crate) fn next_if_only_a_count(&mut self) -> Option<Option<u32>> {
        let has_only_counts = self.paths.is_empty() && self.verdicts.is_empty();
        let move_count = *self.move_counts.get(self.taken).filter(|_| has_only_counts)?;
        self.taken += 1;
        Some(move_count)
    }

    pub(super) fn set_path(&mut self, index: usize, path: Vec<Move>) {
        self.paths.resize(self.move_counts.len(), None);
        self.paths[index] = Some(path);
    }

    pub(super) fn set_verdict(&mut self, index: usize, verdict: Verdict) {
        self.verdicts.resize(self.move_counts.len(), None);
        self.verdicts[index] = Some(verdict);
    }
}

impl Iterator for Solutions {
    type Item = Solution;

    #[inline(always)]
    fn next(&mut self) -> Option<Solution> {
        let index = self.taken;
        let move_count = *self.move_counts.get(index)?;
        self.taken += 1;
        Some(Solution {
            move_count,
            path: self.paths.get_mut(index).and_then(Option::take),
            verdict: self.verdicts.get_mut(index).and_then(Option::take),
        })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.move_counts.len() - self.taken;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Solutions {}
