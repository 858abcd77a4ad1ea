//! The choice among the strategies.

mod clutter;
mod pace;
mod plan;
pub(super) mod survey;

pub(super) use clutter::Clutter;
pub(super) use pace::Pace;
#[cfg(test)]
pub(super) use pace::repeats;
pub(super) use plan::{Plan, is_tall, is_thin, transposing_costs};
