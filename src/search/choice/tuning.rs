//! Overrides for the choice.

use super::plan::Plan;
use crate::search::thresholds::FIRST_MARGIN;

/// The choices that the solver otherwise makes for itself, so that tests can force each.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Whether boards that fit a lane take one.
    pub lanes: bool,
    /// Runs the widest lanes on vectors as long as AVX-512's, each made of four short ones.
    #[cfg(test)]
    pub longest_vectors: bool,
    /// Given this, the quick look for an end that is shut in is skipped too.
    pub plan: Option<Plan>,
    /// Whether the walk takes its shortcuts, or crosses every row in full.
    pub chains: bool,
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
        plan: None,
        chains: true,
        spans: None,
        quadrants: None,
        may_give_way: true,
        margin: FIRST_MARGIN,
    };
}
