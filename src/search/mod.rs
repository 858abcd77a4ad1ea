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
#[cfg(feature = "_binding")]
pub use field::fill_best_moves;
#[cfg(feature = "_pool")]
pub use graph::GraphCache;
pub use query::{Query, Solution};
#[cfg(feature = "_pool")]
pub(crate) use shared_board::OnBoard;
#[cfg(feature = "_grpc")]
pub use shared_board::SharedBoard;
#[cfg(feature = "_grpc")]
pub(crate) use shared_board::{BoardId, BoardIndex};
#[cfg(feature = "_grpc")]
pub(crate) use shared_goal::least_sharing;
#[cfg(feature = "_pool")]
pub(crate) use shared_goal::shares_a_search;
#[cfg(feature = "_grpc")]
pub(crate) use single::scratch_bytes;
pub use solver::Solver;
#[cfg(any(feature = "server", feature = "_binding"))]
pub(crate) use thresholds::KEPT_BYTES;
#[cfg(feature = "server")]
pub(crate) use thresholds::{LARGEST_SMALL_BOARD_BYTES, LEAST_SHARED_BYTES};
