//! Boards, poses, moves and the rules. Every value here is valid by construction.

mod attempt;
mod board;
mod cells;
#[cfg(test)]
mod cells_tests;
mod invalid;
mod pose;
mod rows;
mod stack;
mod task;

pub use attempt::{Attempt, Failure, Fault, Verdict};
pub use board::Board;
pub use board::BoardLimits;
pub use cells::{Alphabet, CellLayout};
pub(crate) use invalid::quoted;
pub use invalid::{Invalid, Reason};
pub use pose::{Cell, Move, Pose};
pub use rows::RowPacker;
pub(crate) use rows::all_cells;
pub use stack::Stack;
pub(crate) use stack::{GOAL_BYTES, START_BYTES, numbers_at};
pub use task::{Answer, Outcome, Task};
pub(crate) use task::{MAX_ID_BYTES, check_id};
pub use {cells::narrow, rows::is_cell};

/// In an array of move counts, this means that the goal cannot be reached.
pub const UNREACHABLE: i32 = -1;
/// In an array of move counts, this means an invalid puzzle, or a pose that does not fit.
pub const INVALID: i32 = -2;

/// A board, a start on two free cells of it, and a goal inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Puzzle<S = Vec<u8>> {
    board: Board<S>,
    start: Pose,
    goal: Cell,
}

/// A puzzle that borrows its bitmap, usually straight from a request's bytes.
pub(crate) type PuzzleRef<'a> = Puzzle<&'a [u8]>;

impl<S> Puzzle<S> {
    /// Makes a puzzle with no checks, for a caller that has checked the start and the goal.
    #[inline(always)]
    pub(crate) fn from_checked(board: Board<S>, start: Pose, goal: Cell) -> Self {
        Self { board, start, goal }
    }

    /// The same puzzle, with `walls` as its board's storage. They must hold the same bitmap.
    #[inline(always)]
    pub(crate) fn with_storage<T>(&self, walls: T) -> Puzzle<T> {
        Puzzle { board: self.board.with_storage(walls), start: self.start, goal: self.goal }
    }
}

impl<S: AsRef<[u8]>> Puzzle<S> {
    /// Without a `start` the robot lies horizontal at the top left; without a `goal` it
    /// heads for the bottom-right cell.
    ///
    /// # Errors
    /// When the start is on a wall, or the start or the goal is off the board.
    #[inline(always)]
    pub fn new(board: Board<S>, start: Option<Pose>, goal: Option<Cell>) -> Result<Self, Invalid> {
        let start = start.unwrap_or_default();
        let goal = goal.unwrap_or(Cell::corner(board.height(), board.width()));
        let puzzle = Self { board, start, goal };
        let [first, second] = start.cells();
        let board = &puzzle.board;
        if board.is_free(first) && board.is_free(second) && board.contains(goal) {
            Ok(puzzle)
        } else {
            Err(puzzle.view().misplaced())
        }
    }

    #[cold]
    fn misplaced(self) -> Invalid {
        let Self { board, start, goal } = &self;
        let cells = start.cells();
        if !cells.iter().all(|&cell| board.contains(cell)) {
            return board.off_board(&format!("the start ({start})"));
        }
        match cells.iter().find(|&&cell| !board.is_free(cell)) {
            Some(wall) if board.contains(*goal) => Invalid::new(
                Reason::StartBlocked,
                format!("the start ({start}) is on the wall at {wall}"),
            ),
            _ => board.off_board(&format!("the goal ({goal})")),
        }
    }

    /// The board.
    pub fn board(&self) -> &Board<S> {
        &self.board
    }

    /// Where the robot starts.
    pub fn start(&self) -> Pose {
        self.start
    }

    /// The cell that the robot must cover. It may be a wall.
    pub fn goal(&self) -> Cell {
        self.goal
    }

    pub(crate) fn view(&self) -> PuzzleRef<'_> {
        self.with_storage(self.board.bitmap())
    }

    /// The same puzzle with rows and columns swapped.
    pub(crate) fn transposed(&self) -> Puzzle {
        Puzzle {
            board: self.board.transposed(),
            start: Pose::new(self.start.col, self.start.row, !self.start.vertical),
            goal: Cell::new(self.goal.col, self.goal.row),
        }
    }
}
