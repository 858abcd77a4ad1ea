//! Fills a distance field by breadth-first search. Each free square's turns are tried only once.

use crate::cpu::dispatch;
use crate::puzzle::{Board, Cell, INVALID};
use fearless_simd::Level;

/// The bits of a cell's byte. Each is set if that pose or square fits and has not been reached.
const LYING: u8 = 1;
const STANDING: u8 = 2;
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
        for (cell, lie) in
            [(goal, LYING), (goal - 1, LYING), (goal, STANDING), (goal - width, STANDING)]
        {
            self.poses[self.waiting] = pose(cell, lie);
            self.waiting += usize::from(self.open[cell] & lie != 0);
            self.open[cell] &= !lie;
        }
        self.at_distance = self.waiting;
    }

    /// Visits up to `most` poses. Returns whether any is left.
    pub fn advance(&mut self, moves: &mut [i32], most: usize) -> bool {
        let room = self.waiting + moves.len().min(MOST_NEIGHBOURS * most);
        self.poses.resize(self.poses.len().max(room), 0);
        let (width, poses, open) = (self.width, &mut self.poses[..], &mut self.open[..]);
        let (lying, standing) = moves.split_at_mut(moves.len() / 2);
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
            ($($cell:expr => $lie:expr),*) => {{$(
                if take!($cell, $lie) {
                    poses[tail] = pose($cell, $lie);
                    tail += 1;
                }
            )*}};
        }
        while head < tail && head < most {
            let (cell, stands) = (poses[head] as usize / 2, poses[head] % 2 == 1);
            let (left, right, above, below) = (cell - 1, cell + 1, cell - width, cell + width);
            if stands {
                standing[above] = distance;
                visit!(above => STANDING, below => STANDING);
                if take!(left, SQUARE) {
                    visit!(left => STANDING, left => LYING, below - 1 => LYING);
                }
                if take!(cell, SQUARE) {
                    visit!(right => STANDING, cell => LYING, below => LYING);
                }
            } else {
                lying[above] = distance;
                visit!(left => LYING, right => LYING);
                if take!(above, SQUARE) {
                    visit!(above => LYING, above => STANDING, above + 1 => STANDING);
                }
                if take!(cell, SQUARE) {
                    visit!(below => LYING, cell => STANDING, right => STANDING);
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
fn pose(cell: usize, lie: u8) -> u32 {
    2 * cell as u32 + u32::from(lie == STANDING)
}

#[inline(always)]
fn mark_fits(board: Board<&[u8]>, open: &mut [u8], moves: &mut [i32]) {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let (height, width) = (board.height() as usize, board.width() as usize);
    // In this first pass a free cell gets all three bits, or only `STANDING` in the last column.
    // Each row's writes spill into the next row, which then overwrites them.
    for (row, walls) in board.bitmap().chunks(board.row_bytes()).enumerate() {
        for (eight, &walls) in open[row * width..].as_chunks_mut().0.iter_mut().zip(walls) {
            let own_bits = (u64::from(!walls) * EACH_BYTE) & 0x8040_2010_0804_0201;
            *eight = (((own_bits + 0x7F * EACH_BYTE) >> 7 & EACH_BYTE) * 7).to_le_bytes();
        }
        open[row * width + width - 1] &= !(LYING | SQUARE);
    }
    open[height * width..].fill(0);
    for first in (0..height * width).step_by(BLOCK) {
        let block = |step: usize| *open[first + step..].first_chunk::<BLOCK>().unwrap();
        let [here, right, below, across] = [block(0), block(1), block(width), block(width + 1)];
        let when_free = |cell: u8, bit: u8| if cell == 0 { 0 } else { bit };
        for (at, open) in open[first..first + BLOCK].iter_mut().enumerate() {
            let square = when_free(right[at].min(below[at]).min(across[at]), SQUARE);
            *open =
                here[at] & (when_free(right[at], LYING) | when_free(below[at], STANDING) | square);
        }
    }
    let (lying, standing) = moves.split_at_mut(height * width);
    for ((lying, standing), &open) in lying.iter_mut().zip(standing).zip(&*open) {
        *lying = INVALID + i32::from(open & LYING);
        *standing = INVALID + i32::from(open & STANDING) / i32::from(STANDING);
    }
}
