//! The search. It needs no runtime and does no I/O. docs/search.md explains how it works.
//!
//! `solver` takes a batch, and first tries its small boards in `lanes`. `single` takes the others
//! one at a time, with the strategy that `choice` picks: `sweep`, `walk`, `runs`, or for many
//! queries on one board, `graph`. `field` finds the move count from every pose.
//!
//! These words are used throughout:
//!
//! - A *square* is a free 2×2 block of cells, in which the robot can turn.
//! - A path's *detour* is how many moves longer it is than a straight run to the goal. A *level* is
//!   all that can be reached with the same detour. A node is *due* when it is queued for a level,
//!   and *settled* once its level is final.
//! - A *span* is a run of poses side by side in a row, which the robot crosses at one move a
//!   column.
//! - A unit of *work* is about 2 ns. A strategy that has spent too much *switches* to another.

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
pub use shared_board::SharedBoard;
pub(crate) use shared_board::{BoardId, BoardIndex, OnBoard};
pub(crate) use shared_goal::{least_sharing, shares_a_search};
pub(crate) use single::scratch_bytes;
pub use solver::Solver;
pub(crate) use thresholds::{KEPT_BYTES, LARGEST_SMALL_BOARD_BYTES, LEAST_SHARED_BYTES};
