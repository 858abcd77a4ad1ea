//! Recovers a path by walking back through the levels that the sweep marked.
//!
//! Poses one move apart differ by at most one in distance, so a level modulo 3 is enough to go back
//! by.

use super::side::{Marks, Side};
use super::view::View;
use crate::puzzle::{Cell, Move, Pose};
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{POSE_WORK, WORK_PER_POLL};
use crate::search::word::{BITS, has};
use fearless_simd::Simd;

/// Finds a legal move from `pose` to a pose that `is_nearer` the search's origin. That test is
/// also told the charge of the move in the other direction.
#[inline(always)]
pub fn step_back(view: &View, pose: Pose, is_nearer: impl Fn(Pose, usize) -> bool) -> (Move, Pose) {
    // Spelled out so that each try is compiled with its own constant offsets.
    macro_rules! first_of {
        ($vertical:literal: $($step:ident),*) => {$(
            let next = Pose { vertical: $vertical, ..pose }.after(Move::$step);
            let (rows, cols) = Move::$step.shift($vertical);
            let corner = Cell::new(pose.row, pose.col).offset(rows.min(0), cols.min(0));
            // A slide needs only the cells that it lands on.
            if is_nearer(next, (1 + rows + cols) as usize)
                && (!Move::$step.is_turn() || view.is_square_free(corner))
            {
                return (Move::$step, next);
            }
        )*};
    }
    if pose.vertical {
        first_of!(true: Up, Left, Down, Right, FirstCw, FirstCcw, SecondCcw, SecondCw);
    } else {
        first_of!(false: Left, Up, Right, Down, FirstCcw, FirstCw, SecondCw, SecondCcw);
    }
    unreachable!("every pose but an origin was reached from a nearer one")
}

/// Fills `path` with the moves from the start to the `meeting` pose, and on to the goal. For
/// each side, `levels` has the pose's level and `moves` its distance from the origin.
#[inline(always)]
pub(super) fn join<S: Simd, const ROWS: usize>(
    search: &Search,
    sides: &[Side<S, ROWS>; 2],
    meeting: Pose,
    levels: [usize; 2],
    moves: [usize; 2],
    path: &mut Vec<Move>,
) -> Result<(), Stopped> {
    path.resize(moves[0] + moves[1], Move::Up);
    let (before, after) = path.split_at_mut(moves[0]);
    for (end, slots) in [&mut *before, after].into_iter().enumerate() {
        let side = &sides[end];
        let names = move_names(&side.view, end == 0);
        let (mut pose, mut level) = (side.view.pose(meeting), levels[end]);
        for slots in slots.chunks_mut(WORK_PER_POLL / POSE_WORK) {
            search.spend(POSE_WORK * slots.len())?;
            (pose, level) = walk(side, pose, level, names, slots);
        }
    }
    before.reverse();
    Ok(())
}

#[inline(always)]
fn walk<S: Simd, const ROWS: usize>(
    side: &Side<S, ROWS>,
    mut pose: Pose,
    mut level: usize,
    names: &[[Move; 8]; 2],
    slots: &mut [Move],
) -> (Pose, usize) {
    let tile_of = |pose: Pose| (pose.row as usize / ROWS, pose.col as usize / BITS);
    let is_marked = |marks: &Marks<ROWS>, pose: Pose, class: usize| {
        has(marks[class].oriented(pose.vertical)[pose.row as usize % ROWS], pose.col as usize)
    };
    let mut filled = 0;
    while filled < slots.len() {
        let tile = tile_of(pose);
        let marks = side.marks(tile.0, tile.1);
        let same_level = marks[level % 3].oriented(pose.vertical);
        // Most of a path costs no detour and stays in one tile, which this loop does quickly.
        let (mut row, mut col) = (pose.row as usize % ROWS, pose.col as usize % BITS);
        let [across, along] = [(Move::Left, Move::Up), (Move::Up, Move::Left)];
        let (lengthwise, sideways) = if pose.vertical { along } else { across };
        let name = |step: Move| names[usize::from(pose.vertical)][step as usize - 1];
        let (lengthwise, sideways) = (name(lengthwise), name(sideways));
        let (dr, dc) = (usize::from(pose.vertical), usize::from(!pose.vertical));
        let began = filled;
        while filled < slots.len() && row > 0 && col > 0 {
            let at = |row: usize, col: usize| usize::from(has(same_level[row % ROWS], col));
            let (straight, aside) = (at(row - dr, col - dc), at(row - dc, col - dr));
            if straight | aside == 0 {
                break;
            }
            slots[filled] = if straight == 1 { lengthwise } else { sideways };
            let up = straight ^ dc;
            (row, col, filled) = (row - up, col - (up ^ 1), filled + 1);
        }
        if filled > began {
            pose = Pose::new(
                (tile.0 * ROWS + row) as u32,
                (tile.1 * BITS + col) as u32,
                pose.vertical,
            );
            if filled == slots.len() {
                break;
            }
        }

        let (step, next) = step_back(&side.view, pose, |next, charge| {
            let (band, strip) = tile_of(next);
            let marks = if (band, strip) == tile { marks } else { side.marks(band, strip) };
            charge <= level && is_marked(marks, next, (level - charge) % 3)
        });
        slots[filled] = names[usize::from(pose.vertical)][step as usize - 1];
        filled += 1;
        level -= (1 + next.row + next.col - pose.row - pose.col) as usize;
        pose = next;
    }
    (pose, level)
}

/// A table, indexed `[vertical][move]`, that turns a move in the view into the move on the board.
/// With `undone`, it gives the reverse of that move.
#[inline(always)]
pub fn move_names(view: &View, undone: bool) -> &'static [[Move; 8]; 2] {
    &ON_BOARD[usize::from(undone)][usize::from(view.flip_rows)][usize::from(view.flip_cols)]
}

/// A move in a view, as a move on the board: `[undone][flip_rows][flip_cols][vertical][move]`.
const ON_BOARD: [[[[[Move; 8]; 2]; 2]; 2]; 2] = {
    let mut table = [[[[[Move::Up; 8]; 2]; 2]; 2]; 2];
    let mut index = 0;
    while index < 128 {
        let [undone, flip_rows, flip_cols, vertical] =
            [index >> 6, index >> 5 & 1, index >> 4 & 1, index >> 3 & 1];
        let step = Move::ALL[index % 8];
        let (mut from, mut to) = (vertical == 1, (vertical == 1) != step.is_turn());
        let (mut rows, mut cols) = step.shift(from);
        // A mirror swaps which of the robot's cells is first.
        if flip_rows == 1 {
            rows = from as i32 - to as i32 - rows;
        }
        if flip_cols == 1 {
            cols = to as i32 - from as i32 - cols;
        }
        if undone == 1 {
            (rows, cols, from, to) = (-rows, -cols, to, from);
        }
        table[undone][flip_rows][flip_cols][vertical][index % 8] =
            Move::with_shift(from, from != to, rows, cols);
        index += 1;
    }
    table
};
