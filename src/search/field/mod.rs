//! Distance fields: the move count from every pose to one goal, by a search back from the goal.
//!
//! `quadrants` is the faster method on a large board with scattered walls. `queue`, a breadth-first
//! search, takes every other board, and any on which `quadrants` proves slow.

mod best_moves;
mod quadrants;
mod queue;

pub use best_moves::fill_best_moves;
#[cfg(test)]
pub(super) use best_moves::fill_best_moves_on;

use super::choice::Tuning;
use super::context::{Stop, Stopped, check};
use super::thresholds::POSES_PER_POLL;
use crate::puzzle::{Board, Cell};
use fearless_simd::Level;
use quadrants::Quadrants;
use queue::Queue;

/// The searches' memory, kept between boards.
#[derive(Default)]
pub(super) struct Field {
    queue: Queue,
    quadrants: Quadrants,
}

impl Field {
    pub fn fill(
        &mut self,
        (cpu, tuning): (Level, Tuning),
        board: Board<&[u8]>,
        goal: Cell,
        moves: &mut [i32],
        stop: Stop,
    ) -> Result<(), Stopped> {
        self.queue.begin(cpu, board, goal, moves);
        if tuning.quadrants.unwrap_or_else(|| quadrants::suit(board)) {
            if self.quadrants.fill(board, goal, moves, tuning.may_switch, stop)? {
                return Ok(());
            }
            self.queue.begin(cpu, board, goal, moves);
        }
        while self.queue.advance(moves, POSES_PER_POLL) {
            check(stop)?;
        }
        Ok(())
    }
}
