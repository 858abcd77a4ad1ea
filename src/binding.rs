//! What the Python package in `clients/python` needs beyond the public API. Not a stable API.

pub use crate::batch::{BATCH_BYTES, Batch, BatchBuilder, rows_per_batch};
pub use crate::draw::{Scene, Style, in_words, svg, text};
pub use crate::engine::{Answered, Gatherer, Job, JobError, Local, gather, wait};
pub use crate::formats::{
    End, Files, Finding, Given, Name, Part, Place, Reader, Record, Sides, Size, Unread, Value,
    board_column_among, board_from_text, field_positions, may_give_end, not_a_cell, read_attempt,
    read_bitmap, read_goal, read_start,
};
pub use crate::generate::{Drawn, Family, GaveUp, Recipe, Repeats, Settings};
pub use crate::pool::{Failed, Pool, Stop, io_runtime, start_thread, with_solver};
pub use crate::puzzle::{Alphabet, BoardLimits, CellLayout, INVALID, RowPacker, narrow};
pub use crate::search::{Answers, GraphCache, SharedBoard, fill_best_moves};

use crate::{Attempt, Board, Cell, Invalid, Move, Reason, Solver, Stack, Stopped};

/// Every move, in the order of their numbers.
pub const MOVES: [Move; 8] = Move::ALL;
/// The contract, as a protobuf `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = crate::wire::DESCRIPTORS;

/// The error for something that cannot be read.
pub fn malformed(message: impl Into<String>) -> Invalid {
    Invalid::malformed(message)
}

/// An error with any reason.
pub fn invalid(reason: Reason, message: String) -> Invalid {
    Invalid::new(reason, message)
}

/// Refuses an id that is too long.
pub fn check_id(id: &str) -> Result<(), Invalid> {
    crate::puzzle::check_id(id.len(), crate::puzzle::MAX_ID_BYTES)
}

/// Appends a byte a cell, row by row.
pub fn unpack(board: &Board<impl AsRef<[u8]>>, cells: &mut Vec<u8>) {
    const EIGHT_CELLS: [[u8; 8]; 256] = {
        let (mut table, mut bit) = ([[0; 8]; 256], 0);
        while bit < 256 * 8 {
            table[bit / 8][bit % 8] = ((bit / 8) >> (bit % 8)) as u8 & 1;
            bit += 1;
        }
        table
    };
    cells.reserve(board.cell_count() + 8);
    for row in board.bitmap().chunks(board.row_bytes()) {
        let end = cells.len() + board.width() as usize;
        row.iter().for_each(|&walls| cells.extend(EIGHT_CELLS[usize::from(walls)]));
        cells.truncate(end);
    }
}

/// The usual goal of a board of this size.
pub fn corner(height: u32, width: u32) -> Cell {
    Cell::corner(height, width)
}

/// The same board, borrowed.
pub fn view(board: &Board<impl AsRef<[u8]>>) -> Board<&[u8]> {
    board.view()
}

/// A copy of a board that a batch's rows can share.
pub fn share(board: &Board<&[u8]>) -> SharedBoard<bytes::Bytes> {
    SharedBoard::new(board.copied().map_storage(Into::into))
}

/// The board with its walls and its free cells swapped.
pub fn inverted(board: &Board<impl AsRef<[u8]>>) -> Board {
    board.inverted()
}

/// Adds all the puzzles of a stack.
pub fn push_stack(builder: &mut BatchBuilder, stack: &Stack) {
    builder.push_stack(&stack.part(0..stack.count as usize), BoardLimits::HIGHEST, |_| true);
}

/// Writes the move count from every pose. The inner error is for a goal that is off the board.
pub fn fill_distances(
    solver: &mut Solver,
    board: Board<&[u8]>,
    goal: Option<Cell>,
    moves: &mut [i32],
    stop: &dyn Fn() -> bool,
) -> Result<Result<(), Invalid>, Stopped> {
    match board.goal_or_corner(goal) {
        Ok(goal) => solver.fill_distances(board, goal, moves, stop).map(Ok),
        Err(invalid) => Ok(Err(invalid)),
    }
}

/// Adds a move by the contract's number.
pub fn push_move_number(attempt: &mut Attempt, number: i32) {
    attempt.push_number(number);
}

/// The names of an attempt's moves. The first unknown move is given as it was written, and later
/// ones as `?`.
pub fn attempt_words(attempt: &Attempt) -> Vec<String> {
    let mut unknown = attempt.unknown.as_deref().map(|quoted| quoted.trim_matches('"'));
    let word = |step: &Option<Move>| {
        step.map_or_else(|| unknown.take().unwrap_or("?"), |step| step.name()).into()
    };
    attempt.moves.iter().map(word).collect()
}
