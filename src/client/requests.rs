//! Cuts tasks into requests, for either of the streaming calls.

use super::tasks::Tasks;
use crate::puzzle::{Cell, GOAL_BYTES, Invalid, MAX_ID_BYTES, Pose, START_BYTES, Stack};
use crate::search::Query;
use crate::task_list::TaskList;
use crate::wire::proto;
use prost::Message;
use std::ops::Range;

/// What a puzzle saves by going in a stack, and what a request of its own costs, both as bytes.
const SAVED_PER_PUZZLE: usize = 16;
const COST_PER_REQUEST: usize = 128;
/// More than a stack request takes beside its arrays.
const STACK_OVERHEAD: usize = 40;

/// A request is closed at about this size, unless it has only one puzzle or one shared board.
const USUAL_BYTES: usize = 1 << 20;

/// What a worker is known to refuse more than.
#[derive(Clone, Copy)]
pub(super) struct RequestLimits {
    pub puzzles: usize,
    pub bytes: usize,
}

impl RequestLimits {
    pub const NONE: Self = Self { puzzles: usize::MAX, bytes: usize::MAX };
}

/// The bytes that a puzzle adds to a `SolveBatch` request.
fn request_bytes(puzzle: &proto::Puzzle) -> usize {
    let length = puzzle.encoded_len();
    1 + prost::length_delimiter_len(length) + length
}

pub(super) fn fits_a_request(tasks: &Tasks, task: usize, limits: RequestLimits) -> bool {
    limits.bytes == usize::MAX || request_bytes(&tasks.on_wire(task)) <= limits.bytes
}

/// The answer to a task that fits no worker's requests.
pub(super) fn too_large(tasks: &Tasks, task: usize, limit: usize) -> Invalid {
    Invalid::too_large(format!(
        "the puzzle takes {} bytes, past the workers' limit of {limit} a request (--max-message-bytes)",
        request_bytes(&tasks.on_wire(task))
    ))
}

/// Whether `SolveStacks` can take these tasks, and takes them more cheaply than `SolveBatch`.
pub(super) fn stacks_pay(tasks: &Tasks, mut range: Range<usize>, limits: RequestLimits) -> bool {
    let fits_alone =
        |board_bytes| board_bytes + STACK_OVERHEAD + START_BYTES + GOAL_BYTES <= limits.bytes;
    let tasks = match tasks {
        Tasks::List(list) => list,
        Tasks::Stack(stack) => return fits_alone(stack.view().board_bytes() as usize),
    };
    let fits = |task| {
        let query = tasks.query(task);
        query.attempt.is_none()
            && tasks.id(task).len() <= MAX_ID_BYTES
            && fits_alone(query.puzzle.board().bitmap().len())
    };
    if !range.clone().all(fits) {
        return false;
    }
    let (mut saved, mut cost) = (0, 0);
    while !range.is_empty() {
        let (length, shares_board) = stack_length(tasks, range.clone(), limits);
        let board_bytes = tasks.query(range.start).puzzle.board().bitmap().len();
        saved += (length - 1) * (SAVED_PER_PUZZLE + if shares_board { board_bytes } else { 0 });
        (cost, range.start) = (cost + COST_PER_REQUEST, range.start + length);
    }
    saved > cost
}

fn most_in_a_stack(board_bytes: usize, shares_board: bool, limits: RequestLimits) -> usize {
    let (once, each) = if shares_board { (board_bytes, 0) } else { (0, board_bytes) };
    let room = limits.bytes.saturating_sub(STACK_OVERHEAD + once).min(USUAL_BYTES);
    limits.puzzles.min(room / (each + START_BYTES + GOAL_BYTES)).max(1)
}

/// How many of the first tasks of `range` make one stack, and whether they share their board.
fn stack_length(tasks: &TaskList, range: Range<usize>, limits: RequestLimits) -> (usize, bool) {
    let outline = |query: Query| {
        (query.puzzle.board().height(), query.puzzle.board().width(), query.with_path)
    };
    let shares_with_next = |task: usize| task + 1 < range.end && tasks.shares_board(task, task + 1);
    let (first, shares_board) = (tasks.query(range.start), shares_with_next(range.start));
    let most = most_in_a_stack(first.puzzle.board().bitmap().len(), shares_board, limits);
    let belongs = |&task: &usize| {
        outline(tasks.query(task)) == outline(first)
            && if shares_board {
                tasks.shares_board(range.start, task)
            } else {
                !shares_with_next(task)
            }
    };
    (range.clone().take(most).take_while(belongs).count().max(1), shares_board)
}

/// Takes a request's worth of tasks from the start of `range`.
pub(super) fn next_stack(
    tasks: &Tasks,
    range: &mut Range<usize>,
    limits: RequestLimits,
) -> proto::SolveStacksRequest {
    let tasks = match tasks {
        Tasks::List(list) => list,
        Tasks::Stack(stack) => {
            let (stack, first) = (stack.view(), range.start);
            range.start += range.len().min(most_in_a_stack(
                stack.board_bytes() as usize,
                stack.shares_board(),
                limits,
            ));
            return stack.part(first..range.start).into();
        }
    };
    let (length, shares_board) = stack_length(tasks, range.clone(), limits);
    let puzzles = range.by_ref().take(length).map(|task| tasks.query(task));
    let queries: Vec<_> = puzzles.collect();
    let (board, with_path) = (queries[0].puzzle.board(), queries[0].with_path);
    let boards = &queries[..if shares_board { 1 } else { length }];
    let walls =
        boards.iter().map(|query| query.puzzle.board().bitmap()).collect::<Vec<_>>().concat();
    let corner = Cell::new(board.height() - 1, board.width() - 1);
    let starts =
        fewest(queries.iter().map(|query| query.puzzle.start()).collect(), Pose::default());
    let goals = fewest(queries.iter().map(|query| query.puzzle.goal()).collect(), corner);
    let stack = Stack::new(length as u32, board.height(), board.width(), walls)
        .and_then(|stack| stack.with_starts(&starts)?.with_goals(&goals))
        .expect("each array has an item for each puzzle, or one, or none");
    Stack { with_path, ..stack }.into()
}

/// All of the items; or one, if they are the same; or none, if that is the usual one.
fn fewest<T: PartialEq>(mut items: Vec<T>, usual: T) -> Vec<T> {
    if items.iter().all(|item| *item == items[0]) {
        items.truncate(usize::from(items[0] != usual));
    }
    items
}

/// Takes a request's worth of tasks from the start of `range`.
pub(super) fn next_batch(
    tasks: &Tasks,
    range: &mut Range<usize>,
    limits: RequestLimits,
) -> proto::SolveBatchRequest {
    let (mut puzzles, mut bytes) = (Vec::new(), 0);
    for task in range.clone().take(limits.puzzles) {
        let puzzle = tasks.on_wire(task);
        bytes += request_bytes(&puzzle);
        if bytes > limits.bytes.min(USUAL_BYTES) && !puzzles.is_empty() {
            break;
        }
        puzzles.push(puzzle);
    }
    range.start += puzzles.len();
    proto::SolveBatchRequest { puzzles }
}
