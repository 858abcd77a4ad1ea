//! What the Python package in `clients/python` needs beyond the public API. Not a stable API.

pub use crate::client::{BATCH_BYTES, MOST_STREAMS, stack_batch_length};
pub use crate::draw::{Scene, Style, svg, text};
pub use crate::formats::{
    Files, Found, Place, Reader, Record, board_from_text, in_words, not_a_cell, pack_cells,
    read_attempt, read_goal, read_start,
};
pub use crate::generate::{Drawn, Family, GaveUp, Recipe, Repeats, Settings};
pub use crate::puzzle::{BoardLimits, CellLayout, INVALID, RowPacker, UNREACHABLE};
pub use crate::search::fill_best_moves;
pub use crate::task_list::TaskList;

use crate::client::Tasks;
use crate::{Board, Cell, Client, ClientError, Invalid, Move, Solution, Solver, Stack, Stopped};
use std::sync::Arc;

pub const MOVES: [Move; 8] = Move::ALL;
/// The contract, as a protobuf `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = crate::wire::DESCRIPTORS;

/// All of a batch's results; or a gapless run of them, and the reason for the rest.
pub type Answered = (Vec<Result<Solution, Invalid>>, Result<(), ClientError>);

pub fn malformed(message: impl Into<String>) -> Invalid {
    Invalid::malformed(message)
}

pub fn invalid(reason: crate::Reason, message: String) -> Invalid {
    Invalid::new(reason, message)
}

pub fn check_id(id: &str) -> Result<(), Invalid> {
    crate::puzzle::check_id(id.len(), crate::puzzle::MAX_ID_BYTES)
}

/// A byte a cell, row by row.
pub fn cells(board: &Board<impl AsRef<[u8]>>) -> Vec<u8> {
    let mut cells = Vec::with_capacity(board.cell_count());
    (0..board.height()).for_each(|row| cells.extend(board.row_walls(row).map(u8::from)));
    cells
}

pub fn streams_wanted(client: &Client) -> usize {
    client.streams_wanted()
}

pub async fn send_list(client: &Client, tasks: TaskList) -> Answered {
    client.finish(Tasks::List(Arc::new(tasks))).await
}

pub async fn send_stack(client: &Client, stack: Stack) -> Answered {
    client.finish(Tasks::Stack(Arc::new(stack))).await
}

pub fn move_counts(
    solver: &mut Solver,
    stack: &Stack,
    stop: &dyn Fn() -> bool,
) -> Result<Vec<i32>, Stopped> {
    let all = std::iter::once((stack.view(), 0..stack.count as usize));
    Ok(solver.solve_stacks(all, 0, BoardLimits::DEFAULT, stop)?.move_counts)
}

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

/// An attempt's moves by name. An unknown one is as it was written, or `?` past the first.
pub fn attempt_words(attempt: &crate::Attempt) -> Vec<String> {
    let mut unknown = attempt.unknown.as_deref().map(|quoted| quoted.trim_matches('"'));
    let word = |step: &Option<Move>| {
        step.map_or_else(|| unknown.take().unwrap_or("?"), |step| step.name()).into()
    };
    attempt.moves.iter().map(word).collect()
}
