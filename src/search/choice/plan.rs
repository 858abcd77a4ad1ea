//! Which strategy searches one board, and how. That depends on the puzzle alone, since it decides the path.
//!
//! With little clutter, as in caves and mazes, the walk goes first, on the transposed board if the
//! walls are mostly upright. If it meets a row of many spans and the whole board is cluttered, the
//! sweep gets its turn. With much clutter, as among scattered walls and shelves, the sweep goes
//! first, and the walk starts afresh if the sweep's allowance runs out.

use super::sample::{Clutter, Sample};
use crate::cpu::dispatch;
use crate::puzzle::{Board, PuzzleRef};
use crate::search::thresholds::{
    BLOCK_TRANSPOSING_COSTS, ROWS_OF_A_THIN_BOARD, ROWS_SURVEYED, STRAIGHT_ROWS_PER_UNIT,
    TALL_BOARD,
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
    /// Whether it gets the board transposed.
    pub transpose: bool,
    /// For the sweep, what the walk would cost.
    pub clutter: Clutter,
    /// For the walk, whether the sweep is yet to be tried, in case the sample missed the clutter.
    pub may_sweep: bool,
}

impl Plan {
    pub const fn of(strategy: Strategy) -> Self {
        Self { strategy, transpose: false, clutter: Clutter::NONE, may_sweep: false }
    }

    pub fn first_for(cpu: Level, puzzle: &PuzzleRef) -> Self {
        let (board, start, goal) = (puzzle.board(), puzzle.start().cells()[0], puzzle.goal());
        // Dispatched for the instruction that counts bits.
        let sample = dispatch!(cpu, _simd => Sample::between(board, start, goal));
        let clutter = sample.clutter();
        if clutter.is_high() {
            return Self::sweeping(board, clutter);
        }
        // The walk takes a step for each span, so it is quicker along rows than along columns.
        let cols = (start.col.abs_diff(goal.col) + ROWS_SURVEYED).min(board.width());
        let saved = sample.spans_saved_by_transposing(board.height() as usize * cols as usize);
        let transpose = saved / STRAIGHT_ROWS_PER_UNIT > transposing_costs(board);
        Self { transpose, may_sweep: true, ..Self::of(Strategy::Walk) }
    }

    /// For the strategy that another has given way to.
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

pub fn transposing_costs(board: &Board<&[u8]>) -> usize {
    BLOCK_TRANSPOSING_COSTS
        * board.height().div_ceil(64) as usize
        * board.width().div_ceil(64) as usize
}

pub fn is_tall(height: usize, width: usize) -> bool {
    width < TALL_BOARD[0] && height > TALL_BOARD[1]
}

pub fn is_thin(height: usize) -> bool {
    height < ROWS_OF_A_THIN_BOARD
}
