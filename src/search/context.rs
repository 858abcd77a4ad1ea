//! What every kernel is given: the puzzle, the tuning, the stop signal and the count of its work.
//!
//! Runs take at most about four units of work a cell. Every other search gives way in mid-query
//! once it has spent that much, or has filled its memory; `pace` makes it do so sooner where the walls
//! repeat. Lanes have a limit on levels instead.

use super::choice::{Strategy, Tuning};
use super::thresholds::{LEAST_ALLOWED_WORK, POSE_COSTS, WORK_PER_POLL};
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
    /// It does not pay on this board, and this one should do better.
    GiveWay(Next),
}

impl<Next> From<Stopped> for Halt<Next> {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

/// Work in units of about 2 ns. It is counted, never timed, so that a puzzle takes the same course on
/// every machine.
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
    /// Once the work done passes this, a strategy gives way to the plain search.
    pub last_work: usize,
}

impl<'a> Search<'a> {
    /// It looks at the stop signal first.
    #[inline]
    pub fn begin(
        puzzle: PuzzleRef<'a>,
        tuning: Tuning,
        stop: Stop<'a>,
        work: &'a Work,
    ) -> Result<Self, Stopped> {
        let search = Self { puzzle, tuning, stop, work, last_work: usize::MAX };
        search.poll().map(|()| search)
    }

    /// The same search, with as much more work allowed as a plain one could take, or `most`.
    #[inline]
    pub fn allowing(&self, most: usize) -> Self {
        let allowed = most.min(most_plain_work(self.puzzle.board().cell_count()));
        let last_work = self.work.done() + allowed;
        Self { last_work: if self.tuning.may_give_way { last_work } else { usize::MAX }, ..*self }
    }

    #[inline(always)]
    pub fn should_give_way(&self) -> bool {
        self.work.done() > self.last_work
    }

    /// Counts work, and looks at the stop signal when that is due.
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

/// Of a search that visits every pose of a board with no walls.
pub(super) fn most_plain_work(cells: usize) -> usize {
    2 * POSE_COSTS * cells + LEAST_ALLOWED_WORK
}
