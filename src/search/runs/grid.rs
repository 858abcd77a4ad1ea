//! Expands one pose: its turns, and its slides to the far ends of corridors.

use super::flags::{OPEN, OPEN_SQUARE, SQUARE, WANTED};
use crate::puzzle::Move;
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{POSE_WORK, WORK_PER_POLL};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The lengthwise slides of a horizontal pose and of a vertical one: back, and onward.
const SLIDES: [[Move; 2]; 2] = [[Move::Left, Move::Right], [Move::Up, Move::Down]];

/// The move between two poses of a square, which are numbered top, bottom, left and right.
const IN_SQUARE: [[Move; 4]; 4] = {
    const OFFSETS: [(i32, i32); 4] = [(0, 0), (1, 0), (0, 0), (0, 1)];
    let (mut moves, mut index) = ([[Move::Up; 4]; 4], 0);
    while index < 16 {
        let (from, to) = (index / 4, index % 4);
        let (rows, cols) = (OFFSETS[to].0 - OFFSETS[from].0, OFFSETS[to].1 - OFFSETS[from].1);
        if from != to {
            moves[from][to] = Move::with_shift(from >= 2, from / 2 != to / 2, rows, cols);
        }
        index += 1;
    }
    moves
};

/// The far end of a corridor that is being crossed. It is one number, the distance first, so that
/// the heap compares it without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit(u64);

impl Exit {
    pub fn new(distance: u32, pose: usize, is_onward: bool) -> Self {
        Self(u64::from(distance) << 33 | (pose as u64) << 1 | u64::from(is_onward))
    }

    pub fn distance(self) -> u32 {
        (self.0 >> 33) as u32
    }

    pub fn pose(self) -> usize {
        (self.0 >> 1) as u32 as usize
    }

    pub fn slide(self) -> Move {
        SLIDES[self.pose() % 2][self.0 as usize % 2]
    }
}

pub struct Grid<'a, const WITH_PATH: bool> {
    pub flags: &'a mut [u8],
    pub came_by: &'a mut [u8],
    pub width: usize,
    /// The next frontier is the first `queued` of these. The rest is room.
    pub next: &'a mut [u32],
    pub queued: usize,
    /// The poses of the corridors that it has looked along.
    pub scanned: usize,
    pub exits: &'a mut BinaryHeap<Reverse<Exit>>,
    /// Whether a corridor is crossed in one step.
    pub crosses_corridors: bool,
}

impl<const WITH_PATH: bool> Grid<'_, WITH_PATH> {
    #[inline(always)]
    pub fn visit(&mut self, cell: usize, vertical: usize, step: u8) {
        let is_new = self.flags[cell] >> vertical & OPEN;
        // Without a path this needs no branch, which is good, since on most boards it would be
        // mispredicted.
        if WITH_PATH && is_new == 0 {
            return;
        }
        self.flags[cell] &= !(OPEN << vertical);
        self.next[self.queued] = (2 * cell + vertical) as u32;
        self.queued += usize::from(is_new);
        if WITH_PATH {
            self.came_by[cell] |= step << (4 * vertical);
        }
    }

    /// Whether a pose can only slide lengthwise, and is not wanted.
    #[inline(always)]
    fn is_in_corridor(&self, cell: usize, vertical: usize) -> bool {
        let across = if vertical == 1 { 1 } else { self.width };
        self.flags[cell] & (SQUARE | WANTED << vertical) | self.flags[cell - across] & SQUARE == 0
    }

    /// Visits what is one move from a pose at `distance`, or at the end of a corridor from it.
    #[inline(always)]
    pub fn expand<const VERTICAL: usize>(&mut self, cell: usize, distance: u32) {
        let width = self.width;
        let (along, across) = if VERTICAL == 1 { (width, 1) } else { (1, width) };
        self.turn_in(cell, 2 * VERTICAL);
        self.turn_in(cell - across, 2 * VERTICAL + 1);
        let [back, on] = SLIDES[VERTICAL];
        self.slide::<VERTICAL>(cell, along, on, distance);
        self.slide::<VERTICAL>(cell, along.wrapping_neg(), back, distance);
    }

    #[inline(always)]
    fn turn_in(&mut self, square: usize, from: usize) {
        if self.flags[square] & OPEN_SQUARE != 0 {
            self.flags[square] &= !OPEN_SQUARE;
            for (to, offset) in [0, self.width, 0, 1].into_iter().enumerate() {
                if to != from {
                    self.visit(square + offset, to / 2, IN_SQUARE[from][to] as u8);
                }
            }
        }
    }

    #[inline(always)]
    fn slide<const VERTICAL: usize>(&mut self, from: usize, by: usize, step: Move, distance: u32) {
        let next = from.wrapping_add(by);
        if self.flags[next] & OPEN << VERTICAL == 0 {
            return;
        }
        // Crossing a corridor in one step only pays from two poses on.
        let is_crossed_at_once = self.is_in_corridor(next, VERTICAL)
            && self.crosses_corridors
            && self.is_in_corridor(next.wrapping_add(by), VERTICAL);
        if !is_crossed_at_once {
            return self.visit(next, VERTICAL, step as u8);
        }
        let length = 1 + corridor_length::<VERTICAL>(self.flags, self.width, next, by);
        let end = from.wrapping_add(by.wrapping_mul(length));
        self.scanned += length;
        debug_assert!(
            self.is_in_corridor(end.wrapping_sub(by), VERTICAL),
            "a run ends before any wanted pose"
        );
        if self.flags[end] & OPEN << VERTICAL != 0 {
            // Closing the corridor's last pose keeps the search from coming back along it. That
            // loses nothing: it would lead only to `from`, which is reached already.
            self.flags[end.wrapping_sub(by)] &= !(OPEN << VERTICAL);
            let exit = Exit::new(distance + length as u32, 2 * end + VERTICAL, end > from);
            self.exits.push(Reverse(exit));
        }
    }

    /// Fills `path` by following the recorded moves back from `end`.
    pub fn retrace(&self, search: &Search, end: usize, path: &mut [Move]) -> Result<(), Stopped> {
        // What undoing each move adds to a pose's number, indexed by the orientation after the
        // move.
        let mut back = [[0; 16]; 2];
        for (step, vertical) in Move::ALL.into_iter().flat_map(|step| [(step, 0), (step, 1)]) {
            let before = vertical ^ usize::from(step.is_turn());
            let (rows, cols) = step.shift(before == 1);
            let cells = rows as isize * self.width as isize + cols as isize;
            back[vertical][step as usize] = before as isize - vertical as isize - 2 * cells;
        }
        // The poses that a slide passed on its way through a corridor record nothing.
        let step_to = |pose: usize, next_step| match self.came_by[pose / 2] >> (pose % 2 * 4) & 15 {
            0 => next_step,
            step => usize::from(step),
        };
        let (mut pose, mut step) = (end, 0);
        for part in path.rchunks_mut(WORK_PER_POLL / POSE_WORK) {
            search.spend(POSE_WORK * part.len())?;
            let mut slots = part.iter_mut().rev();
            while slots.len() > 0 {
                step = step_to(pose, step);
                let (by, name) = (back[pose % 2][step], Move::ALL[(step + 7) % 8]);
                // A slide usually repeats. Assuming so lets the processor go on before this pose's
                // record has been read.
                for slot in &mut slots {
                    (*slot, pose) = (name, pose.wrapping_add_signed(by));
                    if name.is_turn() || step_to(pose, step) != step {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

/// How many open poses in a row, from `cell` on in steps of `by`, are in a corridor.
#[inline(never)]
fn corridor_length<const VERTICAL: usize>(
    flags: &[u8],
    width: usize,
    mut cell: usize,
    by: usize,
) -> usize {
    let (open, watched) = (OPEN << VERTICAL, (OPEN | WANTED) << VERTICAL | SQUARE);
    let mut length = 0;
    if VERTICAL == 1 {
        // The cell beside and the pose's own, as one number.
        let two = |at: usize| flags[at - 1..][..2].try_into().map_or(0, u16::from_le_bytes);
        while two(cell) & u16::from_le_bytes([SQUARE, watched]) == u16::from_le_bytes([0, open]) {
            (cell, length) = (cell.wrapping_add(by), length + 1);
        }
        return length;
    }
    // Along a row, eight at a time. The margins keep every read within the flags.
    let (each_byte, is_rightwards) = (u64::MAX / 255, by == 1);
    let eight = |at: usize| flags[at..at + 8].try_into().map_or(0, u64::from_le_bytes);
    loop {
        let first = if is_rightwards { cell + length } else { cell - length - 7 };
        let own = eight(first) & (each_byte * u64::from(watched)) ^ (each_byte * u64::from(open));
        let stops = own | eight(first - width) & (each_byte * u64::from(SQUARE));
        length +=
            if is_rightwards { stops.trailing_zeros() } else { stops.leading_zeros() } as usize / 8;
        if stops != 0 {
            return length;
        }
    }
}
