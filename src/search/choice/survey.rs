//! Quick looks at the board around a puzzle's two ends, which decide how its search goes on.

use crate::puzzle::{Board, Cell, PuzzleRef};
use crate::search::thresholds::{CELLS_FOR_ONE_LOOK, ROWS_SURVEYED, SQUARES_IN_PASSAGES};

/// A word from any byte of a row holds this many whole cells from any column in that byte.
pub const CELLS_READ: u32 = 56;

/// The free cells of a row from column `left` on: `CELLS_READ` of them, and then walls.
#[inline(always)]
pub fn free_from(board: &Board<&[u8]>, row: u32, left: u32) -> u64 {
    if row >= board.height() {
        return 0;
    }
    let walls = board.walls_from(row as usize * board.row_bytes() + left as usize / 8);
    !(walls >> (left % 8)) & ((1 << (board.width() - left).min(CELLS_READ)) - 1)
}

/// The first of `span` rows or columns around `at`, kept within `length` if they fit.
#[inline(always)]
pub fn centred(at: u32, span: u32, length: u32) -> u32 {
    at.saturating_sub(span / 2).min(length.saturating_sub(span))
}

/// Whether the free cells around both ends are mostly in corridors one cell wide.
#[inline(always)]
pub fn is_among_corridors(puzzle: &PuzzleRef) -> bool {
    let (board, start) = (puzzle.board(), puzzle.start());
    has_few_squares_around(board, Cell::new(start.row, start.col))
        && (board.cell_count() <= CELLS_FOR_ONE_LOOK
            || has_few_squares_around(board, puzzle.goal()))
}

#[inline(always)]
fn has_few_squares_around(board: &Board<&[u8]>, cell: Cell) -> bool {
    let top = centred(cell.row, ROWS_SURVEYED, board.height());
    let left = centred(cell.col, CELLS_READ, board.width());
    let (mut cells, mut squares, mut above) = (0, 0, free_from(board, top, left));
    for row in top + 1..top + ROWS_SURVEYED {
        let free = free_from(board, row, left);
        cells += free.count_ones();
        squares += squares_between(above, free);
        above = free;
    }
    100 * squares < SQUARES_IN_PASSAGES * cells
}

/// The free 2×2 squares in two rows of free cells.
#[inline(always)]
pub fn squares_between(above: u64, below: u64) -> u32 {
    (above & below & (above & below) >> 1).count_ones()
}

/// How many straight lines of four walls there are for each wall, in about so many rows. It is 0.04
/// with a fifth of the cells walls at random, and near 1 in mazes and rooms.
#[inline(always)]
pub fn wall_line_share(board: &Board<&[u8]>, rows: u32) -> f32 {
    let (mut walls, mut lines) = (1, 0);
    // An odd step, so that it does not keep missing walls that come at even intervals.
    for row in (0..board.height().saturating_sub(3)).step_by((board.height() / rows) as usize | 1) {
        for left in (0..board.width()).step_by(CELLS_READ as usize) {
            let inside = (1 << (board.width() - left).min(CELLS_READ)) - 1;
            let four = [0, 1, 2, 3].map(|down| !free_from(board, row + down, left) & inside);
            let along = |row: &u64| row & row >> 1 & row >> 2 & row >> 3;
            let down = four.iter().fold(u64::MAX, |all, row| all & row);
            walls += four[0].count_ones();
            lines += four.iter().fold(down, |any, row| any | along(row)).count_ones();
        }
    }
    lines as f32 / walls as f32
}

/// Whether either end is cut off in a small pocket.
pub fn is_an_end_shut_in(puzzle: &PuzzleRef) -> bool {
    is_goal_shut_in(puzzle) || is_shut_in(puzzle.board(), puzzle.start().cells()[0], puzzle.goal())
}

/// Whether the goal lies in a pocket that the start is outside of, and so cannot be reached. A
/// search from the start alone would cover the whole board to learn that.
pub fn is_goal_shut_in(puzzle: &PuzzleRef) -> bool {
    is_shut_in(puzzle.board(), puzzle.goal(), puzzle.start().cells()[0])
}

/// Whether no pose that covers `end` can come to cover `other`. It looks at 8×8 cells, held in one
/// word with a row to a byte, so it misses larger pockets.
fn is_shut_in(board: &Board<&[u8]>, end: Cell, other: Cell) -> bool {
    const FIRST_COLUMN: u64 = 0x0101_0101_0101_0101;
    const LAST_COLUMN: u64 = FIRST_COLUMN << 7;
    let (top, left) = (centred(end.row, 8, board.height()), centred(end.col, 8, board.width()));
    let bit_at = |row: u32, col: u32| match (row.wrapping_sub(top), col.wrapping_sub(left)) {
        (row @ ..8, col @ ..8) => 1u64 << (8 * row + col),
        _ => 0,
    };
    // The robot may get out by covering any edge of the window that is not the board's edge.
    let edges = [
        (top > 0, 0xFF),
        (top + 8 < board.height(), 0xFF << 56),
        (left > 0, FIRST_COLUMN),
        (left + 8 < board.width(), LAST_COLUMN),
    ];
    let ways_out =
        edges.iter().fold(0, |cells, &(open, edge)| if open { cells | edge } else { cells });
    let ways_out = ways_out | bit_at(other.row, other.col);

    let free =
        (0..8).fold(0, |free, row| free | (free_from(board, top + row, left) & 0xFF) << (8 * row));
    let (fits_horizontal, fits_vertical) = (free & free >> 1 & !LAST_COLUMN, free & free >> 8);
    let fits_square = fits_horizontal & fits_horizontal >> 8;
    let end = bit_at(end.row, end.col);
    let mut poses = ((end | end >> 1) & fits_horizontal, (end | end >> 8) & fits_vertical);
    loop {
        let (horizontal, vertical) = poses;
        if (horizontal | horizontal << 1 | vertical | vertical << 8) & ways_out != 0 {
            return false;
        }
        let squares = (horizontal | horizontal >> 8 | vertical | vertical >> 1) & fits_square;
        poses = (
            horizontal
                | squares
                | squares << 8
                | (horizontal << 1 | horizontal >> 1) & fits_horizontal,
            vertical | squares | squares << 1 | (vertical << 8 | vertical >> 8) & fits_vertical,
        );
        if poses == (horizontal, vertical) {
            return true;
        }
    }
}
