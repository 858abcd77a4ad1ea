//! Picks the strategy for one board. The choice decides which shortest path is found, so it may
//! depend only on the puzzle.
//!
//! With little `Clutter`, as in caves and mazes, the walk goes first. It gets the transposed board
//! if the walls are mostly vertical. It switches to the sweep if it meets a row of many spans and
//! the whole board proves to be cluttered.
//!
//! With much clutter, as among scattered walls and shelves, the sweep goes first. It switches to
//! the walk if it has cost more than the walk would have.

use super::sample::{Clutter, Sample};
use crate::cpu::dispatch;
use crate::puzzle::{Board, PuzzleRef};
use crate::search::thresholds::{
    BLOCK_TRANSPOSING_WORK, ROWS_OF_A_THIN_BOARD, ROWS_SURVEYED, STRAIGHT_ROWS_PER_UNIT, TALL_BOARD,
};
use fearless_simd::Level;

/// The ways to search one board. Each is exact on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Sweep,
    /// The sweep on tiles four rows high, which keep a thin board's memory in proportion to its cells.
    ThinSweep,
    Walk,
    Runs,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub strategy: Strategy,
    /// Whether the strategy runs on the transposed board.
    pub transpose: bool,
    /// The sweep compares its own work with this estimate of the walk's.
    pub clutter: Clutter,
    /// Whether the walk may still switch to the sweep, in case the sample missed the clutter.
    pub may_sweep: bool,
}

impl Plan {
    pub const fn of(strategy: Strategy) -> Self {
        Self { strategy, transpose: false, clutter: Clutter::NONE, may_sweep: false }
    }

    pub fn first_for(cpu: Level, puzzle: &PuzzleRef) -> Self {
        let (board, start, goal) = (puzzle.board(), puzzle.start().cells()[0], puzzle.goal());
        // This is dispatched so that it can use the processor's popcount instruction.
        let sample = dispatch!(cpu, _simd => Sample::between(board, start, goal));
        let clutter = sample.clutter();
        if clutter.is_high() {
            return Self::sweeping(board, clutter);
        }
        // The walk takes a step for each span, so it is quicker along rows than along columns.
        let cols = (start.col.abs_diff(goal.col) + ROWS_SURVEYED).min(board.width());
        let saved = sample.spans_saved_by_transposing(board.height() as usize * cols as usize);
        let transpose = saved / STRAIGHT_ROWS_PER_UNIT > transposing_work(board);
        Self { transpose, may_sweep: true, ..Self::of(Strategy::Walk) }
    }

    /// The plan after a switch to `strategy`.
    pub fn next(strategy: Strategy, board: &Board<&[u8]>) -> Self {
        match strategy {
            Strategy::Sweep | Strategy::ThinSweep => {
                Self::sweeping(board, Clutter::of_board(board))
            }
            Strategy::Walk | Strategy::Runs => Self::of(strategy),
        }
    }

    fn sweeping(board: &Board<&[u8]>, clutter: Clutter) -> Self {
        let (height, width) = (board.height() as usize, board.width() as usize);
        let transpose = is_tall(height, width);
        let is_thin = is_thin(if transpose { width } else { height });
        Self {
            transpose,
            clutter,
            ..Self::of(if is_thin { Strategy::ThinSweep } else { Strategy::Sweep })
        }
    }
}

pub fn transposing_work(board: &Board<&[u8]>) -> usize {
    BLOCK_TRANSPOSING_WORK
        * board.height().div_ceil(64) as usize
        * board.width().div_ceil(64) as usize
}

pub fn is_tall(height: usize, width: usize) -> bool {
    width < TALL_BOARD[0] && height > TALL_BOARD[1]
}

pub fn is_thin(height: usize) -> bool {
    height < ROWS_OF_A_THIN_BOARD
}
