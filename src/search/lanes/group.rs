//! The kernel of the lanes: the search in order of detour, on a group of boards at once. It has the
//! nodes and the charges of `sweep/tile.rs`. It searches only from the start, and has no branch
//! that depends on a board.

use super::marks::Marks;
use super::row::{Row, Vector};
use crate::puzzle::PuzzleRef;
use crate::search::sweep::{Poses, View};
use fearless_simd::prelude::*;

/// The tallest board that a lane takes.
pub(super) const MOST_ROWS: usize = 128;
pub(super) const MOST_LANES: usize = 64;

/// What has been reached in one row. The sets only grow: each holds the levels before it too.
#[derive(Clone, Copy)]
struct Reached<R> {
    /// The poses at the latest even level, and at the latest odd one.
    poses: [Poses<R>; 2],
    /// The squares at the latest level.
    squares: R,
}

pub(super) struct Group<S, V, const WORDS: usize> {
    /// `free` and `reached` both have an extra, empty row at the bottom.
    free: Vec<Row<S, V, WORDS>>,
    reached: Vec<Reached<Row<S, V, WORDS>>>,
    /// Each lane's goal cell. It is empty but for the `goal_rows`.
    goals: Vec<Row<S, V, WORDS>>,
    goal_rows: Vec<usize>,
    rows: usize,
    /// Rows plus columns from each lane's start to its goal.
    distances: [u8; MOST_LANES],
}

impl<S: Simd, V: Vector<S>, const WORDS: usize> Group<S, V, WORDS> {
    const BITS: u32 = Row::<S, V, WORDS>::BITS;

    pub fn new() -> Self {
        let (free, reached, goals, goal_rows) = Default::default();
        Self { free, reached, goals, goal_rows, rows: 0, distances: [0; MOST_LANES] }
    }

    /// Loads a puzzle into each of `lanes`, to begin at `level`. At level 0 all other lanes are
    /// emptied. Each board is mirrored so that its goal is below and right of its start, and is
    /// padded with walls to the lane's width and to `rows`. Returns the lanes whose goal is a free
    /// cell.
    #[inline(always)]
    pub fn load<'a>(
        &mut self,
        simd: S,
        rows: usize,
        level: usize,
        lanes: u64,
        puzzles: impl Iterator<Item = (usize, &'a PuzzleRef<'a>)>,
        is_mixed: bool,
    ) -> u64 {
        let (empty, loaded) = (Row::empty(simd), Row::of_lanes(simd, lanes));
        let kept = Row::of_lanes(simd, if level == 0 { 0 } else { !lanes });
        self.clear(simd, rows, level, kept);

        let (mut inside, mut flipped) = (empty, 0);
        let mut puzzles = puzzles.peekable();
        if let (false, Some(&(_, first))) = (is_mixed, puzzles.peek()) {
            // The puzzles differ only in their walls, so the rest is worked out once and set in all
            // lanes together.
            let view = View::facing(first, Self::BITS as usize);
            let distance = self.place_start_and_goal(&view, first, level, |row, col| {
                *row = *row | Row::splat(simd, 1 << col) & loaded;
            });
            self.distances = [distance; MOST_LANES];
            inside = Row::splat(simd, u128::MAX >> (128 - first.board().width())) & loaded;
            flipped = if view.flip_cols { lanes } else { 0 };
            for (lane, puzzle) in puzzles {
                Self::load_walls(&view, puzzle.board().bitmap(), lane, &mut self.free[..rows]);
            }
        } else {
            for (lane, puzzle) in puzzles {
                let view = View::facing(puzzle, Self::BITS as usize);
                self.distances[lane] =
                    self.place_start_and_goal(&view, puzzle, level, |row, col| {
                        row.set_cell(lane, col)
                    });
                inside.set_lane(lane, u128::MAX >> (128 - puzzle.board().width()));
                flipped |= u64::from(view.flip_cols) << lane;
                let (board, padding) = self.free[..rows].split_at_mut(view.height);
                Self::load_walls(&view, puzzle.board().bitmap(), lane, board);
                padding.iter_mut().for_each(|row| row.set_lane(lane, u128::MAX));
            }
        }

        for row in &mut self.free[..rows] {
            *row = *row & kept | inside.without(*row);
        }
        if flipped != 0 {
            let flipped = Row::of_lanes(simd, flipped);
            for row in &mut self.free[..rows] {
                *row = row.without(flipped) | row.mirrored() & flipped;
            }
        }
        let mut free_goals = empty;
        for &row in &self.goal_rows {
            free_goals = free_goals | self.goals[row] & self.free[row];
        }
        free_goals.merged().occupied() & lanes
    }

    /// Forgets the goals and the search of all but the `kept` lanes.
    #[inline(always)]
    fn clear(&mut self, simd: S, rows: usize, level: usize, kept: Row<S, V, WORDS>) {
        debug_assert!(rows <= MOST_ROWS && (level == 0 || rows <= self.rows));
        let empty = Row::empty(simd);
        let no_poses = Poses { horizontal: empty, vertical: empty };
        let nothing = Reached { poses: [no_poses; 2], squares: empty };
        if self.free.len() <= rows {
            self.free.resize(rows + 1, empty);
            self.goals.resize(rows + 1, empty);
            self.reached.resize(rows + 1, nothing);
        }
        (self.rows, self.free[rows], self.reached[rows]) = (rows, empty, nothing);

        let mut still_used = 0;
        for index in 0..self.goal_rows.len() {
            let row = self.goal_rows[index];
            // A lane that is done may have its goal below the rows that are still in use.
            self.goals[row] = if row < rows { self.goals[row] & kept } else { empty };
            self.goal_rows[still_used] = row;
            still_used += usize::from(self.goals[row].merged().occupied() != 0);
        }
        self.goal_rows.truncate(still_used);

        for Reached { poses, squares } in &mut self.reached[..rows] {
            // The pass for level 0 reads only `poses[0]`, and overwrites the rest.
            if level == 0 {
                poses[0] = no_poses;
                continue;
            }
            for poses in poses {
                (poses.horizontal, poses.vertical) =
                    (poses.horizontal & kept, poses.vertical & kept);
            }
            *squares = *squares & kept;
        }
    }

    /// Calls `set` to put the start and the goal in their rows. Returns the rows plus columns
    /// between them.
    #[inline(always)]
    fn place_start_and_goal(
        &mut self,
        view: &View,
        puzzle: &PuzzleRef,
        level: usize,
        set: impl Fn(&mut Row<S, V, WORDS>, u32),
    ) -> u8 {
        let (start, goal) = (view.pose(puzzle.start()), view.cell(puzzle.goal()));
        // The pass slides the poses of two levels ago back by a cell, and then overwrites them.
        // So a pose put among them, a cell ahead of the start, yields the start and nothing else.
        let [_, ahead] = start.cells();
        let older = &mut self.reached[ahead.row as usize].poses[level & 1];
        set(older.oriented_mut(start.vertical), ahead.col);

        set(&mut self.goals[goal.row as usize], goal.col);
        if !self.goal_rows.iter().fold(false, |found, &row| found | (row == goal.row as usize)) {
            self.goal_rows.push(goal.row as usize);
        }
        (goal.row + goal.col - start.row - start.col) as u8
    }

    /// Copies a board's rows into a lane. Past the board's width come bits of its next row.
    #[inline(always)]
    fn load_walls(view: &View, bitmap: &[u8], lane: usize, rows: &mut [Row<S, V, WORDS>]) {
        let (lane_bytes, row_bytes) = (Self::BITS as usize / 8, view.board.row_bytes());
        debug_assert!(row_bytes <= lane_bytes && lane_bytes < 2 * row_bytes);
        let read = |bytes: &[u8]| {
            let mut whole = [0; 16];
            whole[..lane_bytes].copy_from_slice(bytes);
            u128::from_le_bytes(whole)
        };
        let (row_bytes, mut rest) =
            (if lane_bytes <= 2 { lane_bytes } else { row_bytes.min(lane_bytes) }, bitmap);
        let (mut row, step) = if view.flip_rows { (rows.len() - 1, -1) } else { (0, 1) };
        // Copying four rows at a time saves bounds checks.
        while let Some(bytes) = rest.get(..3 * row_bytes + lane_bytes) {
            let at = |row: usize| read(&bytes[row * row_bytes..][..lane_bytes]);
            let four = [at(0), at(1), at(2), at(3)];
            if view.flip_rows {
                rows[row - 3..][..4]
                    .iter_mut()
                    .rev()
                    .zip(four)
                    .for_each(|(row, bits)| row.set_lane(lane, bits));
            } else {
                rows[row..][..4]
                    .iter_mut()
                    .zip(four)
                    .for_each(|(row, bits)| row.set_lane(lane, bits));
            }
            (row, rest) = (row.wrapping_add_signed(4 * step), &rest[4 * row_bytes..]);
        }
        while let Some(bytes) = rest.get(..lane_bytes) {
            rows[row].set_lane(lane, read(bytes));
            (row, rest) = (row.wrapping_add_signed(step), &rest[row_bytes..]);
        }
        // A last row that is shorter than a lane is read with the bytes before it, if any.
        if !rest.is_empty() {
            let bits = match bitmap.len().checked_sub(lane_bytes) {
                Some(from) => read(&bitmap[from..]) >> (8 * (lane_bytes - row_bytes)),
                None => rest.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
            };
            rows[row].set_lane(lane, bits);
        }
    }

    /// Reaches all that lies within `level`, in one pass from the top. Returns the lanes in which
    /// a pose covers the goal, and those that may still reach a new pose.
    #[inline(always)]
    pub fn advance(&mut self, simd: S, level: usize) -> (u64, u64) {
        let growing = match level {
            0 => self.pass::<true, 0>(simd),
            _ if level.is_multiple_of(2) => self.pass::<false, 0>(simd),
            _ => self.pass::<false, 1>(simd),
        };
        (self.covers_goal::<true>(simd, level), growing)
    }

    /// The lanes in which a pose covers the goal with its second cell. That takes one move less
    /// than covering it with the first.
    #[inline(always)]
    pub fn covers_goal_with_second_cell(&self, simd: S, level: usize) -> u64 {
        self.covers_goal::<false>(simd, level)
    }

    #[inline(always)]
    fn covers_goal<const WITH_EITHER_CELL: bool>(&self, simd: S, level: usize) -> u64 {
        let mut covered = Row::empty(simd);
        for &row in &self.goal_rows {
            let here = self.reached[row].poses[level & 1];
            // Above the first row, the empty one below the last stands in.
            let above = self.reached[row.wrapping_sub(1).min(self.rows)].poses[level & 1];
            let mut cells = here.horizontal.right() | above.vertical;
            if WITH_EITHER_CELL {
                cells = cells | here.horizontal | here.vertical;
            }
            covered = covered | cells & self.goals[row];
        }
        covered.merged().occupied()
    }

    /// Computes a level, in place of the poses of two levels ago. Returns the lanes that may still
    /// reach new poses. Only odd levels check for that, since each check covers two levels.
    #[inline(always)]
    fn pass<const IS_FIRST: bool, const PARITY: usize>(&mut self, simd: S) -> u64 {
        let (free, reached) = (&self.free[..=self.rows], &mut self.reached[..=self.rows]);
        let (empty, now, before) = (Row::empty(simd), PARITY, PARITY ^ 1);
        let (mut squares_above, mut vertical_above) = (empty, empty);
        let mut grown = empty.merged();
        let mut fits_horizontal_below = free[0] & free[0].left();
        for row in 0..free.len() - 1 {
            let fits_horizontal = fits_horizontal_below;
            fits_horizontal_below = free[row + 1] & free[row + 1].left();
            let fits_square = fits_horizontal & fits_horizontal_below;

            // What the earlier levels lead to, by the edges of charge 2 and of charge 1.
            let (older, below) = (reached[row].poses[now], &reached[row + 1].poses);
            let mut horizontal = older.horizontal.left();
            let (mut vertical, mut squares) = (below[now].vertical, empty);
            if IS_FIRST {
                reached[row].poses[before] = Poses { horizontal: empty, vertical: empty };
            } else {
                let (last, near_poses) = (reached[row].poses[before], reached[row].squares);
                horizontal = horizontal | last.horizontal | near_poses;
                vertical = vertical | last.vertical | near_poses;
                squares = last.vertical.left() | below[before].horizontal;
            }

            // What follows at no charge: from the row above, then rightwards along this row. Each
            // row depends on the one above, so those terms should come last. The masks between the
            // terms keep the compiler from reordering them.
            horizontal = horizontal & fits_horizontal | squares_above;
            vertical = vertical & free[row] | vertical_above & free[row + 1];
            horizontal = horizontal | horizontal.spread(fits_horizontal);
            squares = (squares | vertical | horizontal) & fits_square;
            squares = squares | squares.spread(fits_square);
            vertical = vertical | squares.right();

            if PARITY == 1 {
                grown |= (horizontal ^ older.horizontal | vertical ^ older.vertical).merged();
            }
            reached[row].poses[now] = Poses { horizontal, vertical };
            reached[row].squares = squares;
            (squares_above, vertical_above) = (squares, vertical);
        }
        if PARITY == 1 { grown.occupied() } else { u64::MAX }
    }

    /// The moves that a lane's puzzle would take with no detour.
    #[inline(always)]
    pub fn distance(&self, lane: usize) -> u32 {
        self.distances[lane].into()
    }

    /// Forgets the marks of the `lanes` that have just been loaded, or at level 0 of all.
    #[inline(always)]
    pub fn clear_marks(&self, simd: S, level: usize, lanes: u64, marks: &mut Marks) {
        if level == 0 {
            return marks.reset(self.rows, size_of::<V::Element>(), size_of::<V>(), WORDS);
        }
        let kept = Row::<S, V, WORDS>::of_lanes(simd, !lanes).words[0];
        for bytes in marks.of_all_levels().chunks_exact_mut(size_of::<V>()) {
            let marked = V::from_bytes(V::ByteVector::from_slice(simd, bytes));
            (marked & kept).to_bytes().store_slice(bytes);
        }
    }

    /// Records the poses that were new at `level`, in the given lanes.
    #[inline(always)]
    pub fn mark(&self, simd: S, level: usize, lanes: u64, marks: &mut Marks) {
        let lanes = Row::of_lanes(simd, lanes);
        let planes = marks.of_level(level).chunks_exact_mut(2 * WORDS * size_of::<V>());
        for (reached, bytes) in self.reached[..self.rows].iter().zip(planes) {
            let (now, before) = (reached.poses[level & 1], reached.poses[!level & 1]);
            let mut vectors = bytes.chunks_exact_mut(size_of::<V>());
            for vertical in [false, true] {
                let new = now.oriented(vertical).without(*before.oriented(vertical)) & lanes;
                for (word, bytes) in new.words.into_iter().zip(&mut vectors) {
                    let marked = V::from_bytes(V::ByteVector::from_slice(simd, bytes));
                    (marked | word).to_bytes().store_slice(bytes);
                }
            }
        }
    }
}

/// The lanes in a bit set.
#[inline(always)]
pub(super) fn each_lane(mut lanes: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (lanes != 0).then(|| lanes.trailing_zeros() as usize % MOST_LANES);
        lanes &= lanes.wrapping_sub(1);
        lowest
    })
}
