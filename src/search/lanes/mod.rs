//! The lanes strategy, for boards of up to 128×128: each SIMD lane holds a different board. A board
//! is mirrored as it is loaded, and padded with walls. One pass down the rows then computes a level
//! of detour for all of the boards.
//!
//! The strategy that solves a puzzle decides which shortest path it gets. So for a puzzle that
//! wants a path, every choice in this module depends only on that puzzle, never on the other boards
//! or the vector's length.

mod group;
mod limits;
mod marks;
mod row;
mod schedule;
mod sort;

pub(super) use limits::Leftover;
pub(super) use sort::Lanes;
