//! Fills a distance field by breadth-first search. Each free square's turns are tried only once.

use crate::cpu::dispatch;
use crate::puzzle::{Board, Cell, INVALID};
use fearless_simd::Level;

/// The bits of a cell's byte. Each is set if that pose or square fits and has not been reached.
const HORIZONTAL: u8 = 1;
const VERTICAL: u8 = 2;
const SQUARE: u8 = 4;

/// Cells that are marked at once.
const BLOCK: usize = 32;
/// Two slides, and three turns in each of two squares.
const MOST_NEIGHBOURS: usize = 8;

#[derive(Default)]
pub(super) struct Queue {
    width: usize,
    /// A byte a cell, after a blank row. Nothing that spans two columns fits in the last, so rows
    /// need no gap between them.
    open: Vec<u8>,
    /// The queue. An entry is twice the pose's index in `open`, plus 1 if it is vertical. The first
    /// `waiting` entries are still to be visited.
    poses: Vec<u32>,
    waiting: usize,
    /// The distance of the pose at the head of the queue, and how many queued poses have that
    /// distance.
    distance: i32,
    at_distance: usize,
}

impl Queue {
    /// Marks each pose as unreachable or as not fitting, and queues those that cover the goal.
    pub fn begin(&mut self, cpu: Level, board: Board<&[u8]>, goal: Cell, moves: &mut [i32]) {
        let (width, cells) = (board.width() as usize, board.cell_count());
        self.open.resize(cells + 2 * width + BLOCK + 1, 0);
        self.open[..width].fill(0);
        dispatch!(cpu, _simd => mark_fits(board, &mut self.open[width..], moves));

        let goal = (goal.row as usize + 1) * width + goal.col as usize;
        self.poses.resize(self.poses.len().max(4), 0);
        (self.width, self.waiting, self.distance) = (width, 0, 0);
        for (cell, orientation) in
            [(goal, HORIZONTAL), (goal - 1, HORIZONTAL), (goal, VERTICAL), (goal - width, VERTICAL)]
        {
            self.poses[self.waiting] = pose(cell, orientation);
            self.waiting += usize::from(self.open[cell] & orientation != 0);
            self.open[cell] &= !orientation;
        }
        self.at_distance = self.waiting;
    }

    /// Visits up to `most` poses. Returns whether any is left.
    pub fn advance(&mut self, moves: &mut [i32], most: usize) -> bool {
        let room = self.waiting + moves.len().min(MOST_NEIGHBOURS * most);
        self.poses.resize(self.poses.len().max(room), 0);
        let (width, poses, open) = (self.width, &mut self.poses[..], &mut self.open[..]);
        let (horizontal, vertical) = moves.split_at_mut(moves.len() / 2);
        let (mut head, mut tail) = (0, self.waiting);
        let (mut distance, mut level_end) = (self.distance, self.at_distance);
        macro_rules! take {
            ($cell:expr, $bit:expr) => {
                open[$cell] & $bit != 0 && {
                    open[$cell] ^= $bit;
                    true
                }
            };
        }
        macro_rules! visit {
            ($($cell:expr => $orientation:expr),*) => {{$(
                if take!($cell, $orientation) {
                    poses[tail] = pose($cell, $orientation);
                    tail += 1;
                }
            )*}};
        }
        while head < tail && head < most {
            let (cell, is_vertical) = (poses[head] as usize / 2, poses[head] % 2 == 1);
            let (left, right, above, below) = (cell - 1, cell + 1, cell - width, cell + width);
            if is_vertical {
                vertical[above] = distance;
                visit!(above => VERTICAL, below => VERTICAL);
                if take!(left, SQUARE) {
                    visit!(left => VERTICAL, left => HORIZONTAL, below - 1 => HORIZONTAL);
                }
                if take!(cell, SQUARE) {
                    visit!(right => VERTICAL, cell => HORIZONTAL, below => HORIZONTAL);
                }
            } else {
                horizontal[above] = distance;
                visit!(left => HORIZONTAL, right => HORIZONTAL);
                if take!(above, SQUARE) {
                    visit!(above => HORIZONTAL, above => VERTICAL, above + 1 => VERTICAL);
                }
                if take!(cell, SQUARE) {
                    visit!(below => HORIZONTAL, cell => VERTICAL, right => VERTICAL);
                }
            }
            head += 1;
            let ends_level = head == level_end;
            distance += i32::from(ends_level);
            level_end = if ends_level { tail } else { level_end };
        }
        poses.copy_within(head..tail, 0);
        (self.waiting, self.distance, self.at_distance) = (tail - head, distance, level_end - head);
        self.waiting > 0
    }
}

#[inline(always)]
fn pose(cell: usize, orientation: u8) -> u32 {
    2 * cell as u32 + u32::from(orientation == VERTICAL)
}

#[inline(always)]
fn mark_fits(board: Board<&[u8]>, open: &mut [u8], moves: &mut [i32]) {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let (height, width) = (board.height() as usize, board.width() as usize);
    // In this first pass a free cell gets all three bits, or only `VERTICAL` in the last column.
    // Each row's writes spill into the next row, which then overwrites them.
    for (row, walls) in board.bitmap().chunks(board.row_bytes()).enumerate() {
        for (eight, &walls) in open[row * width..].as_chunks_mut().0.iter_mut().zip(walls) {
            let own_bits = (u64::from(!walls) * EACH_BYTE) & 0x8040_2010_0804_0201;
            *eight = (((own_bits + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE) * 7).to_le_bytes();
        }
        open[row * width + width - 1] &= !(HORIZONTAL | SQUARE);
    }
    open[height * width..].fill(0);
    for first in (0..height * width).step_by(BLOCK) {
        let block = |step: usize| *open[first + step..].first_chunk::<BLOCK>().unwrap();
        let [here, right, below, across] = [block(0), block(1), block(width), block(width + 1)];
        let when_free = |cell: u8, bit: u8| if cell == 0 { 0 } else { bit };
        for (at, open) in open[first..first + BLOCK].iter_mut().enumerate() {
            let square = when_free(right[at].min(below[at]).min(across[at]), SQUARE);
            *open = here[at]
                & (when_free(right[at], HORIZONTAL) | when_free(below[at], VERTICAL) | square);
        }
    }
    let (horizontal, vertical) = moves.split_at_mut(height * width);
    for ((horizontal, vertical), &open) in horizontal.iter_mut().zip(vertical).zip(&*open) {
        *horizontal = INVALID + i32::from(open & HORIZONTAL);
        *vertical = INVALID + i32::from(open & VERTICAL) / i32::from(VERTICAL);
    }
}
