//! The search. It needs no runtime and does no I/O; docs/search.md explains how it works.

mod batch;
mod context;
mod cpu;
mod credit;
mod detour;
mod distances;
mod field;
mod lanes;
mod layers;
mod lens;
mod meet;
mod retrace;
mod runs;
mod shared_goal;
mod side;
mod single;
mod solver;
mod stacks;
mod survey;
mod sweep;
#[cfg(test)]
mod tests;
mod view;
mod wave;
mod word;

pub use batch::{Query, Solution, Solutions};
pub use context::Stopped;
pub use distances::Distances;
#[cfg(feature = "_binding")]
pub use distances::fill_best_moves;
pub(crate) use shared_goal::LEAST_SHARING_A_GOAL;
pub(crate) use single::{KEPT_BYTES, scratch_bytes};
pub use solver::Solver;
pub(crate) use stacks::StackSolutions;
