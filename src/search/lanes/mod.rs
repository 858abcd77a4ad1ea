//! Small boards, a board to a vector lane. Each board is mirrored as it is loaded, and walls fill the rest
//! of its lane. A level of detour is then one pass down the rows.
//!
//! Which search finds a path decides which path it is. So for a puzzle that wants one, every
//! choice in this module depends on that puzzle alone: never on its group or the vector's length.

mod group;
mod limits;
mod marks;
mod row;
mod schedule;
mod sort;

pub(super) use limits::Leftover;
pub(super) use sort::Lanes;
