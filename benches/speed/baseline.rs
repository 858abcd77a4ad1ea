//! The baseline: a tuned breadth-first search, one pose at a time, on a byte a cell.

use blockmove::{Cell, Puzzle};

const WALL: u8 = 1;
/// Shifted left by one for a vertical pose.
const SEEN: u8 = 2;

/// A puzzle as the baseline takes it. Unpacking the bitmap is not part of its time.
pub struct Unpacked {
    cells: Vec<u8>,
    pub puzzle: Puzzle,
}

impl From<Puzzle> for Unpacked {
    fn from(puzzle: Puzzle) -> Self {
        let board = puzzle.board();
        let cells = (0..board.height())
            .flat_map(|row| (0..board.width()).map(move |col| Cell::new(row, col)));
        Self { cells: cells.map(|cell| u8::from(!board.is_free(cell))).collect(), puzzle }
    }
}

#[derive(Default)]
pub struct Baseline {
    grid: Vec<u8>,
    queue: Vec<u32>,
}

impl Baseline {
    pub fn move_count(&mut self, Unpacked { cells, puzzle }: &Unpacked) -> Option<u32> {
        let width = puzzle.board().width() as usize;
        let stride = width + 2;
        let padded = stride * (puzzle.board().height() as usize + 2);
        // Masking an index to a power of two lets the compiler drop its bounds check.
        let mask = (2 * padded).next_power_of_two() - 1;
        if self.grid.len() <= mask {
            (self.grid, self.queue) = (vec![0; mask + 1], vec![0; mask + 1]);
        }
        let (grid, queue) = (&mut self.grid[..=mask], &mut self.queue[..=mask]);
        grid[..padded].fill(WALL);
        for (row, cells) in cells.chunks_exact(width).enumerate() {
            grid[(row + 1) * stride + 1..][..width].copy_from_slice(cells);
        }

        let place = |row: u32, col: u32| (row as usize + 1) * stride + col as usize + 1;
        let goal = place(puzzle.goal().row, puzzle.goal().col);
        let (mut head, mut tail, mut moves) = (0, 0, 0);
        macro_rules! free {
            ($($at:expr),*) => { $(grid[$at & mask] & WALL == 0)&&* };
        }
        macro_rules! visit {
            ($($at:expr => $vertical:expr),*) => {{$(
                let cell = &mut grid[$at & mask];
                if *cell & (SEEN << $vertical) == 0 {
                    *cell |= SEEN << $vertical;
                    queue[tail & mask] = (2 * $at + $vertical) as u32;
                    tail += 1;
                }
            )*}};
        }
        let start = puzzle.start();
        visit!(place(start.row, start.col) => usize::from(start.vertical));
        while head < tail {
            let level_end = tail;
            while head < level_end {
                let pose = queue[head & mask] as usize;
                let at = pose / 2;
                head += 1;
                if at == goal {
                    return Some(moves);
                }
                let (above, below) = (at - stride, at + stride);
                if pose % 2 == 1 {
                    if below == goal {
                        return Some(moves);
                    }
                    if free!(below + stride) {
                        visit!(below => 1)
                    }
                    if free!(above) {
                        visit!(above => 1)
                    }
                    if free!(at + 1, below + 1) {
                        visit!(at + 1 => 1, at => 0, below => 0)
                    }
                    if free!(at - 1, below - 1) {
                        visit!(at - 1 => 1, at - 1 => 0, below - 1 => 0)
                    }
                } else {
                    if at + 1 == goal {
                        return Some(moves);
                    }
                    if free!(at + 2) {
                        visit!(at + 1 => 0)
                    }
                    if free!(at - 1) {
                        visit!(at - 1 => 0)
                    }
                    if free!(below, below + 1) {
                        visit!(below => 0, at => 1, at + 1 => 1)
                    }
                    if free!(above, above + 1) {
                        visit!(above => 0, above => 1, above + 1 => 1)
                    }
                }
            }
            moves += 1;
        }
        None
    }
}
