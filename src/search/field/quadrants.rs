//! Fills a distance field 64 poses at a time, in order of detour. The board is cut into four
//! quadrants at the goal, each mirrored so that the goal is its top-left cell. Then, as in the
//! sweep, `moves = row + column + detour`, and only a step toward the goal adds to the detour.
//!
//! The goal's row and column belong to the quadrants on both sides of them:
//!
//! ```text
//!   3 3 │ 2 2      Quadrant q has q ^ 1 across the goal's column, and q ^ 2 across its row.
//!   ────G────      A pose that lies along one of those lines is in both. One that points
//!   1 1 │ 0 0      away from it slides across it at a detour of 1.
//! ```

use crate::puzzle::{Board, Cell};
use crate::search::choice::sample;
use crate::search::context::{Stop, Stopped, check};
use crate::search::thresholds::{
    LEAST_CELLS_FOR_QUADRANTS, LEAST_WIDTH_FOR_QUADRANTS, LINES_AMONG_SCATTERED_WALLS,
    ROWS_SAMPLED, SETS_SCANNED_PER_VISIT,
};
use crate::search::word::{ACROSS, BITS, Word, flood};

/// Whether quadrants are likely to beat the queue. They do while detours stay short, which needs
/// scattered walls that cover at most about a quarter of the board.
pub(super) fn suit(board: Board<&[u8]>) -> bool {
    board.cell_count() >= LEAST_CELLS_FOR_QUADRANTS
        && board.width() >= LEAST_WIDTH_FOR_QUADRANTS
        && sample::wall_line_share(&board, ROWS_SAMPLED) <= LINES_AMONG_SCATTERED_WALLS
}

/// For 64 cells of a row: a bit for each horizontal pose, vertical pose and square that begins
/// there.
#[derive(Clone, Copy, Default)]
struct Nodes {
    horizontal: Word,
    vertical: Word,
    squares: Word,
}

impl Nodes {
    const NONE: Self = Self { horizontal: 0, vertical: 0, squares: 0 };
}

#[derive(Clone, Copy, Default)]
struct Strip {
    /// The nodes that fit between the walls, and have not been reached.
    open: Nodes,
    /// The nodes to settle at each level of detour, modulo 3.
    due: [Nodes; 3],
}

/// Where a quadrant's strips are kept, row by row with a blank row at the end.
#[derive(Clone, Copy)]
struct Layout {
    first: usize,
    rows: usize,
    per_row: usize,
    is_left: bool,
    is_above: bool,
}

impl Layout {
    fn of(board: Board<&[u8]>, goal: Cell) -> [Self; 4] {
        let mut first = 0;
        std::array::from_fn(|quadrant| {
            let (is_left, is_above) = (quadrant & 1 == 1, quadrant & 2 == 2);
            let rows = if is_above { goal.row + 1 } else { board.height() - goal.row } as usize;
            let cols = if is_left { goal.col + 1 } else { board.width() - goal.col } as usize;
            let layout = Self { first, rows, per_row: cols.div_ceil(BITS), is_left, is_above };
            first = layout.end();
            layout
        })
    }

    /// Rounded up, so that each quadrant begins on a whole word of `Quadrants::are_due`.
    fn end(self) -> usize {
        (self.first + (self.rows + 1) * self.per_row).next_multiple_of(BITS)
    }

    fn strip(self, row: usize, word: usize) -> usize {
        self.first + row * self.per_row + word
    }

    /// The row and column on the board of a strip's first cell.
    fn cell(self, goal: Cell, row: usize, word: usize) -> (usize, usize) {
        let away = |from: u32, is_back, steps| match is_back {
            true => from as usize - steps,
            false => from as usize + steps,
        };
        (away(goal.row, self.is_above, row), away(goal.col, self.is_left, word * BITS))
    }
}

#[derive(Default)]
pub(super) struct Quadrants {
    strips: Vec<Strip>,
    /// For each 64 strips: which have anything due at each detour, modulo 3.
    are_due: Vec<[Word; 3]>,
}

impl Quadrants {
    /// Writes the move count of each pose that can reach the goal. If it `may_switch`, it gives
    /// up and returns false once the queue would have been much faster.
    pub fn fill(
        &mut self,
        board: Board<&[u8]>,
        goal: Cell,
        moves: &mut [i32],
        may_switch: bool,
        stop: Stop,
    ) -> Result<bool, Stopped> {
        let layouts = Layout::of(board, goal);
        self.strips.clear();
        self.strips.resize(layouts[3].end(), Strip::default());
        self.are_due.clear();
        self.are_due.resize(self.strips.len() / BITS, [0; 3]);
        let mut search = Search { strips: &mut self.strips, are_due: &mut self.are_due };
        for layout in layouts {
            search.mark_fits(board, goal, layout);
            search.add(layout.first, 0, Nodes { horizontal: 1, vertical: 1, squares: 0 });
        }

        let (width, cells) = (board.width() as usize, board.cell_count());
        let (mut detour, mut visits) = (0, 0);
        while search.are_due.iter().any(|sets| *sets != [0; 3]) {
            check(stop)?;
            // With a visit for each cell, the queue would have finished long ago.
            if may_switch && visits > cells {
                return Ok(false);
            }
            visits += search.are_due.len() / SETS_SCANNED_PER_VISIT;
            let slots = [0, 1, 2].map(|later| (detour + later) % 3);
            for (quadrant, layout) in layouts.into_iter().enumerate() {
                let across = [layouts[quadrant ^ 1], layouts[quadrant ^ 2]];
                // Mirroring swaps a pose's two cells, so on the board it begins one cell earlier.
                let horizontal_before = usize::from(layout.is_left);
                let vertical_before = usize::from(layout.is_above) * width;
                for set in layout.first / BITS..layout.end() / BITS {
                    while let due @ 1.. = search.are_due[set][slots[0]] {
                        search.are_due[set][slots[0]] = due & (due - 1);
                        let index = (set * BITS - layout.first) as u32 + due.trailing_zeros();
                        let per_row = layout.per_row as u32;
                        let (row, word) = ((index / per_row) as usize, (index % per_row) as usize);
                        let reached = search.visit(layout, across, row, word, slots);

                        let (board_row, col) = layout.cell(goal, row, word);
                        let (cell, first) = (board_row * width + col, row + word * BITS + detour);
                        let mut write =
                            |poses, place| record(moves, poses, place, first, layout.is_left);
                        write(reached.horizontal, cell.wrapping_sub(horizontal_before));
                        write(reached.vertical, cells + cell - vertical_before);
                        visits += 1;
                    }
                }
            }
            detour += 1;
        }
        Ok(true)
    }
}

/// Gives the pose at bit 0 `first` moves, and each later one a move more.
#[inline(always)]
fn record(moves: &mut [i32], mut poses: Word, place: usize, first: usize, is_left: bool) {
    let begin = poses.trailing_zeros() as usize % BITS;
    let run = poses >> begin;
    if run > 0xFF && run & run.wrapping_add(1) == 0 {
        let end = begin + run.trailing_ones() as usize;
        let counts = (first + begin) as i32..(first + end) as i32;
        let write = |(moves, count): (&mut i32, i32)| *moves = count;
        return match is_left {
            true => moves[place + 1 - end..place + 1 - begin]
                .iter_mut()
                .rev()
                .zip(counts)
                .for_each(write),
            false => moves[place + begin..place + end].iter_mut().zip(counts).for_each(write),
        };
    }
    while poses != 0 {
        let bit = poses.trailing_zeros() as usize;
        moves[if is_left { place - bit } else { place + bit }] = (first + bit) as i32;
        poses &= poses - 1;
    }
}

struct Search<'a> {
    strips: &'a mut [Strip],
    are_due: &'a mut [[Word; 3]],
}

impl Search<'_> {
    fn mark_fits(&mut self, board: Board<&[u8]>, goal: Cell, layout: Layout) {
        // This starts at the far corner, so that the strips below and to the right are already
        // known. A strip's free cells are parked in its `due[0]` until the row above has used them.
        for row in (0..layout.rows).rev() {
            let mut next_free = 0;
            for word in (0..layout.per_row).rev() {
                let (board_row, col) = layout.cell(goal, row, word);
                let free = free_cells(board, board_row, col, layout.is_left);
                let below = &mut self.strips[layout.strip(row + 1, word)];
                let horizontal = free & (free >> 1 | next_free << ACROSS);
                let vertical = free & std::mem::take(&mut below.due[0].horizontal);
                let open =
                    Nodes { horizontal, vertical, squares: horizontal & below.open.horizontal };
                let strip = &mut self.strips[layout.strip(row, word)];
                (strip.open, strip.due[0].horizontal) = (open, if row > 0 { free } else { 0 });
                next_free = free;
            }
        }
    }

    /// Queues those of the nodes that are still open, for the level of detour that `slot` is_vertical
    /// for.
    #[inline(always)]
    fn add(&mut self, index: usize, slot: usize, nodes: Nodes) {
        let Strip { open, due } = &mut self.strips[index];
        let (horizontal, vertical) =
            (nodes.horizontal & open.horizontal, nodes.vertical & open.vertical);
        let squares = nodes.squares & open.squares;
        due[slot].horizontal |= horizontal;
        due[slot].vertical |= vertical;
        due[slot].squares |= squares;
        let is_due = horizontal | vertical | squares != 0;
        self.are_due[index / BITS][slot] |= Word::from(is_due) << (index % BITS);
    }

    /// Settles a strip's due nodes, and queues the nodes that they lead to.
    #[inline(always)]
    fn visit(
        &mut self,
        layout: Layout,
        [across_column, across_row]: [Layout; 2],
        row: usize,
        word: usize,
        [now, next, later]: [usize; 3],
    ) -> Nodes {
        let index = layout.strip(row, word);
        let Strip { open, due } = &mut self.strips[index];
        let due = std::mem::take(&mut due[now]);
        let horizontal = flood(due.horizontal, open.horizontal);
        let squares = flood(due.squares | horizontal | due.vertical & open.vertical, open.squares);
        let vertical = (due.vertical | squares << 1) & open.vertical;
        open.horizontal &= !horizontal;
        open.vertical &= !vertical;
        open.squares &= !squares;

        const NONE: Nodes = Nodes::NONE;
        self.add(index + layout.per_row, now, Nodes { horizontal: squares, vertical, ..NONE });
        if horizontal >> ACROSS == 1 || squares >> ACROSS == 1 {
            let (horizontal, vertical) = (horizontal >> ACROSS, squares >> ACROSS);
            self.add(index + 1, now, Nodes { horizontal, vertical, ..NONE });
        }
        self.add(
            index,
            next,
            Nodes { horizontal: squares, vertical: squares, squares: vertical >> 1 },
        );
        self.add(index, later, Nodes { horizontal: horizontal >> 1, ..NONE });
        if row == 0 {
            self.add(
                across_row.strip(0, word),
                next,
                Nodes { horizontal: squares, vertical, ..NONE },
            );
        } else {
            self.add(index - layout.per_row, next, Nodes { squares: horizontal, ..NONE });
            self.add(index - layout.per_row, later, Nodes { vertical, ..NONE });
        }
        if (horizontal | vertical | squares) & 1 == 1 {
            if word == 0 {
                let nodes = Nodes { horizontal: horizontal & 1, vertical: squares & 1, ..NONE };
                self.add(across_column.strip(row, 0), next, nodes);
            } else {
                self.add(index - 1, next, Nodes { squares: vertical << ACROSS, ..NONE });
                self.add(index - 1, later, Nodes { horizontal: horizontal << ACROSS, ..NONE });
            }
        }
        Nodes { horizontal, vertical, squares }
    }
}

/// The 64 cells from `col`, going right or left. Those off the board are walls.
fn free_cells(board: Board<&[u8]>, row: usize, col: usize, is_left: bool) -> Word {
    let first = if is_left { col.saturating_sub(BITS - 1) } else { col };
    let byte = row * board.row_bytes() + first / 8;
    let walls = u128::from(board.walls_from(byte + 8)) << BITS | u128::from(board.walls_from(byte));
    let free = !(walls >> (first % 8)) as Word;
    match is_left {
        true => free.reverse_bits() >> (BITS - 1 - (col - first)),
        false => free & Word::MAX >> (first + BITS).saturating_sub(board.width() as usize),
    }
}
