//! The sweep strategy: searches one board in order of detour, 64 columns at a time, from both the
//! start and the goal. It suits large boards with many obstacles.
//!
//! `detour` has the main loop, and the proof that it may stop. Each of the two searches is a
//! `side`, which sees the board through a mirrored `view` cut into `tile`s. A *band* is a row of
//! tiles, and a *strip* a column of them. `meet` finds where the sides touch, `retrace` recovers
//! the path, and `cost` decides when to switch strategy.

mod cost;
mod detour;
mod meet;
mod retrace;
mod side;
mod tile;
mod view;

pub(super) use cost::SweepCost;
pub(super) use detour::solve;
pub(super) use side::Store;
// Lanes use the same nodes and the same mirrored view.
pub(super) use retrace::{move_names, step_back};
pub(super) use tile::Poses;
pub(super) use view::View;
