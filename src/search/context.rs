//! What every kernel is given: the puzzle, the tuning and the stop signal.

use super::thresholds::FIRST_MARGIN;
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

/// The ways to search one board. Each is exact on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strategy {
    Sweep,
    /// The sweep on tiles four rows high, which keep a thin board's memory in proportion to its cells.
    ThinSweep,
    Wave,
    /// The wave with fewer moves a round from a larger centre, which suits a long frontier.
    BroadWave,
    Runs,
}

/// Why a strategy ended without an answer.
pub(super) enum Halt {
    Stopped,
    /// It does not pay on this board, and this one should do better.
    GiveWay(Strategy),
}

impl From<Stopped> for Halt {
    fn from(_: Stopped) -> Self {
        Self::Stopped
    }
}

/// The choices that the solver otherwise makes for itself, so that tests can force each.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    /// Whether boards that fit a lane take one.
    pub lanes: bool,
    /// Runs the widest lanes on vectors as long as AVX-512's, each made of four short ones.
    #[cfg(test)]
    pub longest_vectors: bool,
    pub strategy: Option<Strategy>,
    pub transpose: Option<bool>,
    /// Whether a query that wants no path is solved on its board's graph of spans.
    pub spans: Option<bool>,
    /// Whether a distance field is filled by quadrants, not by the queue.
    pub quadrants: Option<bool>,
    /// Whether a strategy that does not pay gives way to the next.
    pub may_give_way: bool,
    /// How many cells past the other end a side's first window reaches.
    pub margin: usize,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        lanes: true,
        #[cfg(test)]
        longest_vectors: false,
        strategy: None,
        transpose: None,
        spans: None,
        quadrants: None,
        may_give_way: true,
        margin: FIRST_MARGIN,
    };
}

/// The inputs of a search on one board.
pub(super) struct Search<'a> {
    pub puzzle: PuzzleRef<'a>,
    pub tuning: Tuning,
    pub stop: Stop<'a>,
    /// The work done so far, in units of about 2 ns.
    pub work: &'a Cell<usize>,
}

impl Search<'_> {
    pub fn poll(&self) -> Result<(), Stopped> {
        check(self.stop)
    }

    #[inline(always)]
    pub fn count_work(&self, units: usize) {
        self.work.set(self.work.get() + units);
    }
}
