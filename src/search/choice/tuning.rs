//! Overrides for the solver's choices, so that tests can force each strategy and shortcut.

use super::plan::Plan;
use crate::search::thresholds::FIRST_MARGIN;

/// Outside the tests, only `plan` ever differs from `DEFAULT`. An option that is `None` leaves the
/// choice to the solver.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Whether boards that fit a lane take one.
    pub lanes: bool,
    /// Runs the widest lanes on vectors as long as AVX-512's, each made of four short ones.
    #[cfg(test)]
    pub longest_vectors: bool,
    /// The first strategy to use. Setting it also skips the check for a pocket.
    pub plan: Option<Plan>,
    /// Whether the walk takes its shortcuts, or crosses every row in full.
    pub chains: bool,
    /// Whether a query that wants no path is solved on its board's graph of spans.
    pub graph: Option<bool>,
    /// Whether a distance field is filled by quadrants, not by the queue.
    pub quadrants: Option<bool>,
    /// Whether a strategy that proves slow may switch to another.
    pub may_switch: bool,
    /// How many cells past its target each side of the sweep may search at first.
    pub margin: usize,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        lanes: true,
        #[cfg(test)]
        longest_vectors: false,
        plan: None,
        chains: true,
        graph: None,
        quadrants: None,
        may_switch: true,
        margin: FIRST_MARGIN,
    };
}
