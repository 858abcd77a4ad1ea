//! Where the ways change course, and the path that a way's corners give.

use crate::puzzle::Move;
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{CORNER_COSTS, CORNERS_AT_ONCE};
use std::hint::select_unpredictable;

/// The number of the corner at the start.
pub(super) const START: u32 = 0;
/// As a corner's `y`: this is no corner, and its `x` is the number of the corner before the next.
const JUMP: i32 = -1;

/// Left, right, up and down are directions 0 to 3.
const SLIDES: [Move; 4] = [Move::Left, Move::Right, Move::Up, Move::Down];
const LEFT: usize = 0;
const UP: usize = 2;
/// The slides that one store writes.
const AT_ONCE: usize = 16;
const MANY_SLIDES: [[Move; AT_ONCE]; 4] =
    [[SLIDES[0]; AT_ONCE], [SLIDES[1]; AT_ONCE], [SLIDES[2]; AT_ONCE], [SLIDES[3]; AT_ONCE]];
/// The move whose first half goes in one direction, and whose second half in another.
const BY_HALVES: [[Move; 4]; 4] = {
    const ROWS_AND_COLS: [(i32, i32); 4] = [(0, -1), (0, 1), (-1, 0), (1, 0)];
    let (mut moves, mut index) = ([[Move::Up; 4]; 4], 0);
    while index < 16 {
        let (first, second) = (index / 4, index % 4);
        let rows = ROWS_AND_COLS[first].0 + ROWS_AND_COLS[second].0;
        let cols = ROWS_AND_COLS[first].1 + ROWS_AND_COLS[second].1;
        // A robot begins a turn sideways. Its first cell is half a cell before its centre.
        moves[first][second] = match (first < UP, second < UP) {
            (true, false) => Move::with_shift(true, true, (rows + 1) / 2, (cols - 1) / 2),
            (false, true) => Move::with_shift(false, true, (rows - 1) / 2, (cols + 1) / 2),
            _ => SLIDES[first],
        };
        index += 1;
    }
    moves
};

/// From the corner before, the robot's centre goes up or down to `y`, and then along to `x`.
#[derive(Clone, Copy, Default)]
pub(super) struct Corner {
    pub x: i32,
    pub y: i32,
}

/// Each corner follows the one before it in the list, unless a jump says otherwise.
#[derive(Default)]
pub(super) struct Corners {
    /// The first `count` of these. The rest is room.
    all: Vec<Corner>,
    pub count: u32,
}

impl Corners {
    pub fn bytes(&self) -> usize {
        size_of::<Corner>() * self.all.capacity()
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        self.all.len()
    }

    pub fn make_room(&mut self, corners: usize) {
        self.all.reserve_exact(corners - self.all.len());
        self.all.resize(corners, Corner::default());
    }

    /// The room past the last corner, for a caller that then raises `count` itself.
    #[inline(always)]
    pub fn spare(&mut self) -> &mut [Corner] {
        &mut self.all[self.count as usize..]
    }

    #[inline(always)]
    pub fn push(&mut self, (x, y): (i32, i32)) {
        self.all[self.count as usize] = Corner { x, y };
        self.count += 1;
    }

    /// Makes the next corner follow this one.
    #[inline(always)]
    pub fn go_on_from(&mut self, number: u32) {
        self.push((number as i32, JUMP));
    }

    #[inline(always)]
    pub fn before(&self, number: u32) -> u32 {
        let Corner { x, y } = self.all[number as usize - 1];
        select_unpredictable(y == JUMP, x as u32, number - 1)
    }

    /// Writes the moves of a way to the goal's centre, from the last to the first. The way has two
    /// half steps for each move, and one more that the robot need not take.
    pub fn write_path(
        &self,
        search: &Search,
        (mut number, length): (u32, u32),
        path: &mut Vec<Move>,
        transposed: bool,
    ) -> Result<(), Stopped> {
        path.resize(length.div_ceil(2) as usize, Move::Up);
        let mut writer = Writer { path, half_steps: length as usize, next_direction: 0 };
        let (mut corner, mut written) = (self.all[number as usize], 0);
        let (along, across) = if transposed { (UP, LEFT) } else { (LEFT, UP) };
        while number != START {
            number = self.before(number);
            let before = self.all[number as usize];
            writer.write(corner.x - before.x, along);
            writer.write(corner.y - before.y, across);
            (corner, written) = (before, written + 1);
            if written == CORNERS_AT_ONCE {
                search.spend(CORNER_COSTS * std::mem::take(&mut written))?;
            }
        }
        debug_assert_eq!(writer.half_steps, 0, "the corners add up to the way's length");
        path.pop();
        search.spend(CORNER_COSTS * written)
    }
}

struct Writer<'a> {
    path: &'a mut [Move],
    /// Those of the way that are not written yet.
    half_steps: usize,
    /// That of the first half step that is written.
    next_direction: usize,
}

impl Writer<'_> {
    /// Writes a straight part, which goes `by` so many half steps: direction `back` if that is negative.
    #[inline(always)]
    fn write(&mut self, by: i32, back: usize) {
        let (direction, count) = (back + usize::from(by > 0), by.unsigned_abs() as usize);
        let ends_mid_move = self.half_steps % 2 == 1;
        let second_half = select_unpredictable(ends_mid_move, self.next_direction, direction);
        let last = BY_HALVES[direction][second_half % 4];
        let unwritten = &mut self.path[..self.half_steps.div_ceil(2)];
        self.half_steps -= count;
        match unwritten.last_chunk_mut() {
            // It may write too many moves, which the parts before it then write again.
            Some(moves) if count < 2 * AT_ONCE => {
                *moves = MANY_SLIDES[direction];
                moves[AT_ONCE - 1] = last;
            }
            _ => {
                if let [slides @ .., end] = &mut unwritten[self.half_steps / 2..] {
                    slides.fill(SLIDES[direction]);
                    *end = last;
                }
            }
        }
        self.next_direction = select_unpredictable(by != 0, direction, self.next_direction);
    }
}
