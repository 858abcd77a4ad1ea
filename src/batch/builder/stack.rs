//! Adds a whole stack to a batch, without describing its puzzles one by one.

use super::{BatchBuilder, place};
use crate::batch::segment::{Puzzles, StartOrGoal, Walls};
use crate::batch::template::Template;
use crate::puzzle::{
    Board, BoardLimits, Cell, GOAL_BYTES, Invalid, Pose, Puzzle, START_BYTES, Stack, numbers_at,
};
use std::ops::Range;

/// When each puzzle has its own start or goal, boards are checked only this many at a time, since
/// those after a bad start or goal are checked again.
const BOARDS_CHECKED_AT_ONCE: usize = 64;

impl BatchBuilder {
    /// Adds a stack whose lengths have been checked. It always adds the first row, and stops early
    /// once `may_go_on` returns false.
    pub(crate) fn push_stack(
        &mut self,
        stack: &Stack<&[u8]>,
        limits: BoardLimits,
        may_go_on: impl Fn(&Self) -> bool,
    ) {
        let Stack { height, width, with_path, .. } = *stack;
        let (count, board_bytes) = (stack.count as usize, stack.board_bytes() as usize);
        if count == 0 {
            return;
        }
        let has_one_board = count > 1 && stack.walls.len() == board_bytes;
        let checked_board = |row| Board::from_bitmap(height, width, bitmap_of(stack, row));
        let one_board = limits
            .check(height.into(), width.into())
            .and_then(|()| has_one_board.then(|| checked_board(0)).transpose());
        let one_board = match one_board {
            Ok(one_board) => one_board.map(|board| (board, self.identify(board))),
            Err(invalid) => return self.refuse(count, 0, invalid),
        };
        let mut place_list = |array: &[u8], item_bytes| {
            (array.len() > item_bytes)
                .then(|| place(&self.store.viewed, &mut self.store.copied, array))
        };
        let (starts, goals) =
            (place_list(stack.starts, START_BYTES), place_list(stack.goals, GOAL_BYTES));
        let lists_start_or_goal = starts.or(goals).is_some();
        let (mut row, mut template) = (0, None);
        while row < count && (row == 0 || may_go_on(self)) {
            let board = one_board.map_or_else(|| checked_board(row), |(board, _)| Ok(board));
            let puzzle = match board.and_then(|board| puzzle_at(stack, board, row)) {
                Ok(puzzle) => puzzle,
                Err(invalid) => {
                    self.refuse(1, 0, invalid);
                    row += 1;
                    continue;
                }
            };
            // This row is valid. The valid rows that follow it join its segment.
            let (walls, end) = if let Some((_, id)) = one_board {
                (
                    Walls::Shared(id),
                    if lists_start_or_goal {
                        first_bad_start_or_goal(stack, row + 1..count)
                    } else {
                        count
                    },
                )
            } else if self.looks_up_all(board_bytes) {
                (Walls::Shared(self.identify(*puzzle.board())), row + 1)
            } else {
                let mut end = if lists_start_or_goal {
                    count.min(row + BOARDS_CHECKED_AT_ONCE)
                } else {
                    count
                };
                if end > row + 1 {
                    let template = template.get_or_insert_with(|| {
                        let free = if starts.is_some() { &[][..] } else { &puzzle.start().cells() };
                        Template::new(
                            puzzle.board().bitmap(),
                            &Template::mask_for(puzzle.board(), free),
                        )
                    });
                    let later = &stack.walls[(row + 1) * board_bytes..end * board_bytes];
                    end = row + 1 + template.count_matching(later);
                }
                let end = if lists_start_or_goal {
                    first_bad_start_or_goal(stack, row + 1..end)
                } else {
                    end
                };
                let bitmaps = &stack.walls[row * board_bytes..end * board_bytes];
                let offset = place(&self.store.viewed, &mut self.store.copied, bitmaps);
                (Walls::Listed { offset, step: board_bytes as u32 }, end)
            };
            let item = |list: u32, item_bytes: usize| list + (row * item_bytes) as u32;
            let start = starts.map_or(StartOrGoal::Same(puzzle.start()), |list| {
                StartOrGoal::Listed(item(list, START_BYTES))
            });
            let goal = goals.map_or(StartOrGoal::Same(puzzle.goal()), |list| {
                StartOrGoal::Listed(item(list, GOAL_BYTES))
            });
            let puzzles = Puzzles { height, width, walls, start, goal, with_path, attempt: None };
            self.add_segment(end - row, 0, Ok(puzzles));
            row = end;
        }
    }
}

#[inline(always)]
fn bitmap_of<'a>(stack: &Stack<&'a [u8]>, row: usize) -> &'a [u8] {
    let bytes = stack.board_bytes() as usize;
    if stack.walls.len() == bytes { stack.walls } else { &stack.walls[row * bytes..][..bytes] }
}

/// The first of `rows` that has a bad start or goal, or `rows.end` if none does. Their bitmaps must
/// be valid.
#[inline(always)]
fn first_bad_start_or_goal(stack: &Stack<&[u8]>, mut rows: Range<usize>) -> usize {
    let board = |row| Board::from_checked_bitmap(stack.height, stack.width, bitmap_of(stack, row));
    rows.find(|&row| puzzle_at(stack, board(row), row).is_err()).unwrap_or(rows.end)
}

/// The puzzle at `row` of a stack, given its board.
#[inline(always)]
fn puzzle_at<'a>(
    stack: &Stack<&[u8]>,
    board: Board<&'a [u8]>,
    row: usize,
) -> Result<Puzzle<&'a [u8]>, Invalid> {
    let goal = numbers_at(stack.goals, row).or_else(|| numbers_at(stack.goals, 0));
    let start = match numbers_at(stack.starts, row).or_else(|| numbers_at(stack.starts, 0)) {
        Some([_, _, vertical]) if vertical > 1 => return Err(neither_way(vertical)),
        start => start.map(|[row, col, vertical]| Pose::new(row, col, vertical == 1)),
    };
    Puzzle::new(board, start, goal.map(|[row, col]| Cell::new(row, col)))
}

#[cold]
fn neither_way(vertical: u32) -> Invalid {
    Invalid::malformed(format!("the start's vertical is {vertical}, but must be 0 or 1"))
}
