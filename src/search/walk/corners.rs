//! Records the corners at which ways change direction, and turns a way's corners into its path.

use crate::puzzle::Move;
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{CORNER_WORK, CORNERS_AT_ONCE};
use std::hint::select_unpredictable;

/// The number of the corner at the start.
pub(super) const START: u32 = 0;
/// An entry with this `y` is a jump, not a corner. Its `x` is the number of the corner that
/// precedes the next entry.
const JUMP: i32 = -1;

/// Left, right, up and down are directions 0 to 3.
const LEFT: usize = 0;
const UP: usize = 2;
/// How many moves are written with one store instruction.
const AT_ONCE: usize = 16;

/// Prepared runs of moves, indexed by two directions. A run is slides in the first direction, and
/// then one move whose two halves go in the first direction and the second.
type Strokes = [[[Move; AT_ONCE]; 4]; 4];
const STROKES: Strokes = strokes([(0, -1), (0, 1), (-1, 0), (1, 0)]);
const TRANSPOSED_STROKES: Strokes = strokes([(-1, 0), (1, 0), (0, -1), (0, 1)]);

const fn strokes(directions: [(i32, i32); 4]) -> Strokes {
    let (mut strokes, mut index) = ([[[Move::Up; AT_ONCE]; 4]; 4], 0);
    while index < 16 {
        let (first, second) = (directions[index / 4], directions[index % 4]);
        let mut stroke = [Move::with_shift(false, false, first.0, first.1); AT_ONCE];
        if (first.0 == 0) != (second.0 == 0) {
            // A robot begins a turn sideways. Its first cell is half a cell before its centre.
            let (is_vertical, half) = (first.0 == 0, if first.0 == 0 { 1 } else { -1 });
            let (rows, cols) = (first.0 + second.0 + half, first.1 + second.1 - half);
            stroke[AT_ONCE - 1] = Move::with_shift(is_vertical, true, rows / 2, cols / 2);
        }
        strokes[index / 4][index % 4] = stroke;
        index += 1;
    }
    strokes
}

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
    /// half steps for each move, and a final one that the robot need not take.
    pub fn write_path(
        &self,
        search: &Search,
        (mut number, length): (u32, u32),
        path: &mut Vec<Move>,
        transposed: bool,
    ) -> Result<(), Stopped> {
        // The path has spare room before its first move, so that every store can be full length.
        let half_steps = 2 * AT_ONCE + length as usize;
        path.resize(half_steps.div_ceil(2), Move::Up);
        let strokes = if transposed { &TRANSPOSED_STROKES } else { &STROKES };
        let mut writer = Writer { path, strokes, half_steps, next_direction: 0 };
        let mut corner = self.all[number as usize];
        while number != START {
            let mut written = 0;
            while number != START && written < CORNERS_AT_ONCE {
                number = self.before(number);
                let before = self.all[number as usize];
                writer.write::<LEFT>(corner.x - before.x);
                writer.write::<UP>(corner.y - before.y);
                (corner, written) = (before, written + 1);
            }
            search.spend(CORNER_WORK * written)?;
        }
        debug_assert_eq!(writer.half_steps, 2 * AT_ONCE, "the corners add up to the way's length");
        path.pop();
        path.drain(..AT_ONCE);
        Ok(())
    }
}

struct Writer<'a> {
    path: &'a mut [Move],
    strokes: &'a Strokes,
    /// How many half steps are still to be written, counted from the beginning of `path`.
    half_steps: usize,
    /// The direction of the half step that follows those.
    next_direction: usize,
}

impl Writer<'_> {
    /// Writes a straight part of `by` half steps. It goes in direction `BACK` if `by` is negative,
    /// and otherwise the opposite way.
    #[inline(always)]
    fn write<const BACK: usize>(&mut self, by: i32) {
        #[inline(never)]
        fn write_many(moves: &mut [Move], stroke: &[Move; AT_ONCE]) {
            if let [slides @ .., last] = moves {
                slides.fill(stroke[0]);
                *last = stroke[AT_ONCE - 1];
            }
        }
        let (direction, count) = (BACK + usize::from(by > 0), by.unsigned_abs() as usize);
        let ends_mid_move = self.half_steps % 2 == 1;
        let second_half = select_unpredictable(ends_mid_move, self.next_direction, direction);
        let (stroke, end) =
            (&self.strokes[direction][second_half % 4], self.half_steps.div_ceil(2));
        self.half_steps -= count;
        if count < 2 * AT_ONCE {
            // This may write too many moves. The earlier parts of the path then overwrite them.
            self.path[end - AT_ONCE..end].copy_from_slice(stroke);
        } else {
            write_many(&mut self.path[self.half_steps / 2..end], stroke);
        }
        self.next_direction = select_unpredictable(by != 0, direction, self.next_direction);
    }
}
