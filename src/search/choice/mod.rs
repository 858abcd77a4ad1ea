//! Chooses the strategy for one board. It looks only at the puzzle, and runs no search.
//!
//! `sample` estimates what kind of board it is, and `plan` turns that into a first strategy. `pace`
//! tells a running strategy when to switch to runs. `pocket` answers some puzzles with no search.

mod pace;
mod plan;
mod pocket;
pub(super) mod sample;
mod tuning;

pub(super) use pace::Pace;
pub(super) use plan::{Plan, Strategy, is_tall, is_thin, transposing_work};
pub(super) use pocket::{is_goal_shut_in, is_start_or_goal_shut_in};
pub(super) use sample::Clutter;
pub(super) use tuning::Tuning;
