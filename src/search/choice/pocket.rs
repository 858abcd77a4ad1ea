//! Finds a start or a goal that is shut in a small pocket, without a search.

use super::sample::{centred, free_from};
use crate::puzzle::{Board, Cell, PuzzleRef};

/// Whether the start or the goal is cut off from the other in a small pocket.
pub fn is_start_or_goal_shut_in(puzzle: &PuzzleRef) -> bool {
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
