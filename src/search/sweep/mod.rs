//! The sweep.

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
