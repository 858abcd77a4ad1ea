//! The search. It needs no runtime and does no I/O; docs/search.md explains how it works.

mod answers;
#[cfg(any(test, feature = "_binding"))]
mod best_moves;
#[cfg(all(test, feature = "server"))]
mod bounds_tests;
#[cfg(test)]
mod cache_tests;
mod clutter;
mod context;
mod detour;
mod distances;
mod field;
mod growth;
mod lanes;
mod meet;
mod pace;
mod plan;
mod query;
mod retrace;
mod runs;
mod shared_board;
mod shared_goal;
mod side;
mod single;
mod solver;
mod spans;
mod survey;
mod sweep;
mod sweep_cost;
#[cfg(test)]
mod tests;
mod thresholds;
mod view;
#[cfg(test)]
mod walk_tests;
mod word;

pub use answers::{Answers, Solutions};
#[cfg(feature = "_binding")]
pub use best_moves::fill_best_moves;
pub use context::Stopped;
pub use distances::Distances;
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
#[cfg(feature = "_pool")]
pub use spans::GraphCache;
#[cfg(any(feature = "server", feature = "_binding"))]
pub(crate) use thresholds::KEPT_BYTES;
#[cfg(feature = "server")]
pub(crate) use thresholds::{LARGEST_SMALL_BOARD_BYTES, LEAST_SHARED_BYTES};
