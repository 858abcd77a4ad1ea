//! The choice among the strategies.

mod pace;
mod plan;
mod pocket;
pub(super) mod sample;
mod tuning;

pub(super) use pace::Pace;
pub(super) use plan::{Plan, Strategy, is_tall, is_thin, transposing_costs};
pub(super) use pocket::{is_an_end_shut_in, is_goal_shut_in};
pub(super) use sample::Clutter;
pub(super) use tuning::Tuning;
