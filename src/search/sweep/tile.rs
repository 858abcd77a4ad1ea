//! The kernel: floods one level of detour through a tile. docs/search.md explains why
//! it is exact.
//!
//! The graph has three kinds of node at each cell: the horizontal pose, the vertical pose, and
//! the free 2×2 square that joins four poses. A square's top and left poses are *near*, its
//! bottom and right poses *far*. Edges are charged by how much they stray from going right or
//! down:
//!
//! | charge | edges |
//! | --- | --- |
//! | 0 | slide right or down lengthwise; near pose → square → far pose |
//! | 1 | far pose → square; square → near pose |
//! | 2 | slide left or up lengthwise |

use crate::search::word::{ACROSS, Word, Words, add, flood, fours, load, occupied, remove, store};
use fearless_simd::prelude::*;

#[derive(Clone, Copy)]
pub struct Poses<T> {
    pub horizontal: T,
    pub vertical: T,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Nodes<T> {
    pub horizontal: T,
    pub vertical: T,
    pub squares: T,
}

/// The most rows that a tile can have, so that a `u32` holds a set of them.
pub(super) const MOST_ROWS: usize = 32;

/// A word for each row of a tile, and for four more below it.
pub(super) type Column = [Word; MOST_ROWS + 4];

/// A piece of the board one word wide and `ROWS` high, a multiple of four.
#[derive(Clone)]
#[repr(align(32))]
pub(super) struct Tile<const ROWS: usize> {
    /// Nodes that fit between the walls and are not yet settled.
    pub open: Nodes<[Word; ROWS]>,
    /// Squares due at the next level to be swept. Like `due`, it may hold nodes that are not
    /// open, which count for nothing.
    pub due_squares: [Word; ROWS],
    /// Poses due at the next even level, and at the next odd one.
    pub due: [Poses<[Word; ROWS]>; 2],
}

/// How much a flood found.
#[derive(Clone, Copy)]
pub(super) struct Flooded {
    pub rows_visited: usize,
    /// How many cells begin a pose of this level.
    pub cells: usize,
}

impl<const ROWS: usize> Tile<ROWS> {
    pub const WALLS: Self = Self {
        open: Nodes { horizontal: [0; ROWS], vertical: [0; ROWS], squares: [0; ROWS] },
        due_squares: [0; ROWS],
        due: [Poses::NONE; 2],
    };

    /// Starts afresh, from each row's free cells and the horizontal poses that fit on them.
    #[inline(always)]
    pub fn reset<S: Simd>(&mut self, simd: S, free: &Column, fits: &Column) {
        let none = Words::splat(simd, 0);
        for row in fours::<ROWS>() {
            let horizontal = load(simd, fits, row);
            store(&mut self.open.horizontal, row, horizontal);
            store(&mut self.open.vertical, row, load(simd, free, row) & load(simd, free, row + 1));
            store(&mut self.open.squares, row, horizontal & load(simd, fits, row + 1));
            store(&mut self.due_squares, row, none);
            for due in &mut self.due {
                store(&mut due.horizontal, row, none);
                store(&mut due.vertical, row, none);
            }
        }
    }

    /// Finds the nodes of the level with parity `now`: those due in `due_rows`, and all that
    /// follow at no charge. This is the only part that must go row by row.
    #[inline(always)]
    pub fn flood(&self, due_rows: u32, now: usize, level: &mut Nodes<Column>) -> Flooded {
        for nodes in [&mut level.horizontal, &mut level.vertical, &mut level.squares] {
            nodes[..ROWS].fill(0);
        }
        let (open, due) = (&self.open, &self.due[now & 1]);
        let (first, last) = (due_rows.trailing_zeros() as usize, due_rows.ilog2() as usize);
        // What the row above leads to: its squares' bottom poses, and its vertical poses slid down.
        let (mut squares, mut vertical) = (0, 0);
        let (mut row, mut cells) = (first, 0);
        while row < ROWS && (row <= last || squares | vertical != 0) {
            let horizontal = flood(due.horizontal[row] | squares, open.horizontal[row]);
            vertical = (due.vertical[row] | vertical) & open.vertical[row];
            squares = flood(self.due_squares[row] | horizontal | vertical, open.squares[row]);
            vertical |= squares << 1 & open.vertical[row];
            (level.horizontal[row], level.vertical[row], level.squares[row]) =
                (horizontal, vertical, squares);
            cells += (horizontal | vertical).count_ones() as usize;
            row += 1;
        }
        Flooded { rows_visited: row - first, cells }
    }

    /// Closes the nodes of a level, and makes due what their charged edges lead to. Returns
    /// the rows and the columns that the level has nodes in.
    #[inline(always)]
    pub fn settle<S: Simd>(&mut self, simd: S, level: &Nodes<Column>, now: usize) -> (u32, Word) {
        let (mut rows, mut columns) = (0, Words::splat(simd, 0));
        for row in fours::<ROWS>() {
            let Nodes { horizontal, vertical, squares } = level.four(simd, row);
            let below = level.four(simd, row + 1);
            remove(&mut self.open.horizontal, row, horizontal);
            remove(&mut self.open.vertical, row, vertical);
            remove(&mut self.open.squares, row, squares);
            // Charge 1.
            let next = &mut self.due[!now & 1];
            add(&mut next.horizontal, row, squares);
            add(&mut next.vertical, row, squares);
            store(&mut self.due_squares, row, vertical >> 1 | below.horizontal);
            // Charge 2: this level's slot is free again, and has the right parity.
            let after_next = &mut self.due[now & 1];
            store(&mut after_next.horizontal, row, horizontal >> 1);
            store(&mut after_next.vertical, row, below.vertical);

            columns |= horizontal | vertical | squares;
            rows |= occupied(horizontal | vertical | squares) << row;
        }
        (rows, columns[0] | columns[1] | columns[2] | columns[3])
    }

    /// Takes in what the `level` of the tile to the left leads to. Returns the rows now due.
    #[inline(always)]
    pub fn enter_from_left<S: Simd>(&mut self, simd: S, level: &Nodes<Column>, now: usize) -> u32 {
        let mut rows = 0;
        for row in fours::<ROWS>() {
            let slide = load(simd, &level.horizontal, row) >> ACROSS
                & load(simd, &self.open.horizontal, row);
            let far_pose =
                load(simd, &level.squares, row) >> ACROSS & load(simd, &self.open.vertical, row);
            add(&mut self.due[now & 1].horizontal, row, slide);
            add(&mut self.due[now & 1].vertical, row, far_pose);
            rows |= occupied(slide | far_pose) << row;
        }
        rows
    }

    /// The same for the tile to the right, whose edges into this one have a charge of 1 or 2.
    #[inline(always)]
    pub fn enter_from_right<S: Simd>(&mut self, simd: S, level: &Nodes<Column>, now: usize) -> u32 {
        let mut rows = 0;
        for row in fours::<ROWS>() {
            let square =
                load(simd, &level.vertical, row) << ACROSS & load(simd, &self.open.squares, row);
            let slide = load(simd, &level.horizontal, row) << ACROSS
                & load(simd, &self.open.horizontal, row);
            add(&mut self.due_squares, row, square);
            add(&mut self.due[now & 1].horizontal, row, slide);
            rows |= occupied(square | slide) << row;
        }
        rows
    }

    #[inline(always)]
    pub fn enter_from_above(&mut self, level: &Nodes<Column>, now: usize) {
        self.due[now].horizontal[0] |= level.squares[ROWS - 1];
        self.due[now].vertical[0] |= level.vertical[ROWS - 1];
    }

    #[inline(always)]
    pub fn enter_from_below(&mut self, level: &Nodes<Column>, now: usize) {
        self.due_squares[ROWS - 1] |= level.horizontal[0];
        self.due[now].vertical[ROWS - 1] |= level.vertical[0];
    }
}

impl Nodes<Column> {
    #[inline(always)]
    pub fn four<S: Simd>(&self, simd: S, row: usize) -> Nodes<Words<S>> {
        Nodes {
            horizontal: load(simd, &self.horizontal, row),
            vertical: load(simd, &self.vertical, row),
            squares: load(simd, &self.squares, row),
        }
    }
}

impl<const ROWS: usize> Poses<[Word; ROWS]> {
    pub const NONE: Self = Self { horizontal: [0; ROWS], vertical: [0; ROWS] };
}

impl<T> Poses<T> {
    #[inline(always)]
    pub fn oriented(&self, vertical: bool) -> &T {
        if vertical { &self.vertical } else { &self.horizontal }
    }

    #[inline(always)]
    pub fn oriented_mut(&mut self, vertical: bool) -> &mut T {
        if vertical { &mut self.vertical } else { &mut self.horizontal }
    }
}
