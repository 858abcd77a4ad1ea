//! The search. It needs no runtime and does no I/O; docs/search.md explains how it works.

mod answers;
mod choice;
mod context;
mod distances;
mod field;
mod graph;
mod growth;
mod lanes;
mod query;
mod runs;
mod shared_board;
mod shared_goal;
mod single;
mod solver;
mod sweep;
#[cfg(test)]
mod tests;
mod thresholds;
mod walk;
mod word;

pub use answers::{Answers, Solutions};
pub use context::Stopped;
pub use distances::Distances;
pub use field::fill_best_moves;
pub use graph::GraphCache;
pub use query::{Query, Solution};
pub(crate) use shared_board::OnBoard;
pub use shared_board::SharedBoard;
pub(crate) use shared_board::{BoardId, BoardIndex};
pub(crate) use shared_goal::least_sharing;
pub(crate) use shared_goal::shares_a_search;
pub(crate) use single::scratch_bytes;
pub use solver::Solver;
pub(crate) use thresholds::KEPT_BYTES;
pub(crate) use thresholds::{LARGEST_SMALL_BOARD_BYTES, LEAST_SHARED_BYTES};
