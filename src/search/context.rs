//! What every strategy is given: the puzzle, the tuning, the stop signal and a counter of its work.
//!
//! The runs strategy needs at most about four units of work for each cell. The sweep, the walk and
//! the graph switch strategy once they have spent that much, or have filled their memory. Lanes
//! have a limit on levels instead.

use super::choice::{Strategy, Tuning};
use super::thresholds::{LEAST_ALLOWED_WORK, POSE_WORK, WORK_PER_POLL};
use crate::puzzle::PuzzleRef;
use std::cell::Cell;

/// The stop signal ended a call before it had its answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the search was stopped")]
#[non_exhaustive]
pub struct Stopped;

/// Returns true once the answers are no longer wanted.
pub(super) type Stop<'a> = &'a dyn Fn() -> bool;

pub(super) fn check(stop: Stop) -> Result<(), Stopped> {
    if stop() { Err(Stopped) } else { Ok(()) }
}

/// Why a strategy ended without an answer.
pub(super) enum Halt<Next = Strategy> {
    Stopped,
    /// The strategy is too slow on this board, and the given one should take over.
    SwitchTo(Next),
}

impl<Next> From<Stopped> for Halt<Next> {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

/// Counts work in units of about 2 ns. Work is counted and never timed, so that a puzzle gets the
/// same strategies, and the same path, on every machine.
#[derive(Default)]
pub(super) struct Work {
    done: Cell<usize>,
    next_poll: Cell<usize>,
}

impl Work {
    #[inline(always)]
    pub fn done(&self) -> usize {
        self.done.get()
    }
}

/// The inputs of a search on one board.
pub(super) struct Search<'a> {
    pub puzzle: PuzzleRef<'a>,
    pub tuning: Tuning,
    pub stop: Stop<'a>,
    pub work: &'a Work,
    /// Once the count of work passes this limit, a strategy switches to runs.
    pub work_limit: usize,
}

impl<'a> Search<'a> {
    /// Begins a search with no work limit. It fails if the stop signal is already set.
    #[inline]
    pub fn begin(
        puzzle: PuzzleRef<'a>,
        tuning: Tuning,
        stop: Stop<'a>,
        work: &'a Work,
    ) -> Result<Self, Stopped> {
        let search = Self { puzzle, tuning, stop, work, work_limit: usize::MAX };
        search.poll().map(|()| search)
    }

    /// This search with a work limit: `most` more units, or the worst case of runs if that is less.
    #[inline]
    pub fn allowing(&self, most: usize) -> Self {
        let allowed = most.min(most_work_of_runs(self.puzzle.board().cell_count()));
        let work_limit = self.work.done() + allowed;
        Self { work_limit: if self.tuning.may_switch { work_limit } else { usize::MAX }, ..*self }
    }

    #[inline(always)]
    pub fn should_switch(&self) -> bool {
        self.work.done() > self.work_limit
    }

    /// Counts work, and checks the stop signal every `WORK_PER_POLL` units.
    #[inline(always)]
    pub fn spend(&self, units: usize) -> Result<(), Stopped> {
        self.work.done.set(self.work.done() + units);
        if self.work.done() < self.work.next_poll.get() { Ok(()) } else { self.poll() }
    }

    #[inline]
    fn poll(&self) -> Result<(), Stopped> {
        self.work.next_poll.set(self.work.done() + WORK_PER_POLL);
        check(self.stop)
    }
}

/// The worst case of the runs strategy: it visits every pose of a board with no walls.
pub(super) fn most_work_of_runs(cells: usize) -> usize {
    2 * POSE_WORK * cells + LEAST_ALLOWED_WORK
}
