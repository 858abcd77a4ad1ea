//! Estimates what kind of board a puzzle has, from a few small patches of it. These estimates only
//! choose among exact strategies, so a wrong one costs time and never changes a move count.

use crate::puzzle::{Board, Cell, PuzzleRef};
use crate::search::thresholds::{
    ALIKE_ON_A_REPEATING_BOARD, CELLS_APART_PER_PLACE, CELLS_FOR_ONE_LOOK, CELLS_PER_HOLLOW,
    CELLS_PER_SINGLE, EDGES_TO_TRANSPOSE, LEAST_CELLS_SAMPLED, LEAST_CLUTTER,
    MOST_OBSTACLE_CLUTTER, MOST_PLACES, OBSTACLE_WORK, PERIODS, PLACES_SAMPLED_FOR_A_PERIOD,
    ROWS_SURVEYED, SINGLE_WORK, SQUARES_AMONG_PILLARS, SQUARES_IN_PASSAGES, TOPS_IN_A_FULL_SAMPLE,
};
use crate::search::word::lone;

/// How hard a board is for the walk: its estimated work on 1,024 free cells. Each obstacle makes
/// the walk fork and join again, but costs the sweep next to nothing.
#[derive(Clone, Copy, Debug)]
pub struct Clutter(u32);

impl Clutter {
    pub const NONE: Self = Self(0);

    /// Samples the whole board, not just the part between the start and the goal.
    pub fn of_board(board: &Board<&[u8]>) -> Self {
        Sample::between(board, Cell::default(), Cell::corner(board.height(), board.width()))
            .clutter()
    }

    /// Whether the sweep should go first.
    #[inline(always)]
    pub fn is_high(self) -> bool {
        self.0 >= LEAST_CLUTTER
    }

    #[inline(always)]
    pub fn work_on(self, cells: usize) -> usize {
        (cells as u64 * u64::from(self.0) / 1024) as usize
    }
}

#[derive(Default)]
pub struct Sample {
    cells: u32,
    free_cells: u32,
    squares: u32,
    /// Spans that are one column wide.
    singles: u32,
    /// Runs of walls that touch no wall in the row above. Each is the top of an obstacle.
    tops: u32,
    /// Runs of free cells that have only walls below them. Each shows that two tops belong to one
    /// obstacle.
    hollows: u32,
    /// Edges between a wall and a free cell: first those side by side, then those one above the
    /// other.
    vertical_edges: u32,
    horizontal_edges: u32,
}

impl Sample {
    /// Samples a few patches in the rectangle that the start and the goal span.
    #[inline(always)]
    pub fn between(board: &Board<&[u8]>, start: Cell, goal: Cell) -> Self {
        // Along one axis: the first position of a patch, and how much further on a patch may begin.
        let range = |a: u32, b: u32, size: u32, length: u32| {
            let first = centred(a.min(b), size, length);
            (first, centred(a.max(b), size, length) - first)
        };
        let (top, rows) = range(start.row, goal.row, ROWS_SURVEYED, board.height());
        let (left, cols) = range(start.col, goal.col, CELLS_READ, board.width());
        let mut sample = Self::default();
        for place in 1..=(2 + (rows + cols) / CELLS_APART_PER_PLACE).min(MOST_PLACES) {
            let [row, col] = spread_place(place, [rows, cols]);
            sample.add(board, top + row, left + col);
            if sample.is_full() {
                break;
            }
        }
        sample
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.tops >= TOPS_IN_A_FULL_SAMPLE && !self.is_among_pillars()
    }

    /// The robot cannot turn between pillars that are one cell apart, so there the walk does not fork.
    #[inline(always)]
    fn is_among_pillars(&self) -> bool {
        100 * self.squares < SQUARES_AMONG_PILLARS * self.free_cells
    }

    #[inline(always)]
    fn add(&mut self, board: &Board<&[u8]>, top: u32, left: u32) {
        let cols = board.width().min(CELLS_READ);
        // All but the first column and the last.
        let inner = ((1 << (cols - 1)) - 1) & !1;
        let pairs = (board.height() - top).min(ROWS_SURVEYED) - 1;
        // A fixed length lets the counting be vectorised. Pairs that stay zero count for nothing.
        let [mut upper, mut lower] = [[0; ROWS_SURVEYED as usize]; 2];
        let mut above = free_from(board, top, left);
        for pair in 0..pairs {
            let free = free_from(board, top + pair + 1, left);
            (upper[pair as usize], lower[pair as usize], above) = (above, free, free);
        }
        self.cells += pairs * cols;
        for (above, free) in upper.into_iter().zip(lower) {
            self.free_cells += above.count_ones();
            self.squares += squares_between(above, free);
            self.singles += lone(above & free).count_ones();
            self.tops += runs_within(!free, above & above << 1 & above >> 1);
            self.hollows += runs_within(above, !free & inner);
            self.vertical_edges += ((free ^ free << 1) & inner).count_ones();
            self.horizontal_edges += (free ^ above).count_ones();
        }
    }

    #[inline(always)]
    pub fn clutter(&self) -> Clutter {
        if self.is_among_pillars() {
            return Clutter::NONE;
        }
        // One top is discounted, since it may be a bump whose hollow was outside the sample.
        let joined = 1 + self.hollows.min(self.free_cells / CELLS_PER_HOLLOW);
        let obstacles = self.tops.saturating_sub(joined);
        let singles =
            self.singles.saturating_sub(self.free_cells / CELLS_PER_SINGLE).min(self.tops);
        let share = |count: u32| 1024 * count / self.free_cells.max(LEAST_CELLS_SAMPLED);
        Clutter(
            (OBSTACLE_WORK * share(obstacles)).min(MOST_OBSTACLE_CLUTTER)
                + SINGLE_WORK * share(singles),
        )
    }

    /// Estimates how many spans transposing would save in an area of `cells`. It is 0 unless
    /// transposing would save most of them.
    pub fn spans_saved_by_transposing(&self, cells: usize) -> usize {
        let edges = self.vertical_edges.saturating_sub(EDGES_TO_TRANSPOSE * self.horizontal_edges);
        (cells as u64 * u64::from(edges) / u64::from(2 * self.cells + 1)) as usize
    }
}

/// The position of patch `number` within `rows` and `cols`. Multiples of two irrational numbers
/// spread evenly, and cannot fall into step with a pattern of walls.
#[inline(always)]
fn spread_place(number: u32, [rows, cols]: [u32; 2]) -> [u32; 2] {
    let along = |fraction: u32, length: u32| {
        ((u64::from(number.wrapping_mul(fraction)) * u64::from(length)) >> 32) as u32
    };
    [along(0x9E37_79B9, rows), along(0x6A09_E667, cols)]
}

/// How many runs of `bits` lie wholly within `allowed`, whose top bit is clear.
#[inline(always)]
fn runs_within(bits: u64, allowed: u64) -> u32 {
    // The carry from a run's first bit passes its last only if none is missing.
    let (kept, firsts) = (bits & allowed, bits & !(bits << 1));
    ((kept + (kept & firsts)) & !bits).count_ones()
}

/// How many cells one 64-bit load always covers, whichever bit of its first byte they start at.
pub const CELLS_READ: u32 = 56;

/// A bit for each free cell among the `CELLS_READ` that start at column `left`.
#[inline(always)]
pub fn free_from(board: &Board<&[u8]>, row: u32, left: u32) -> u64 {
    if row >= board.height() {
        return 0;
    }
    let walls = board.walls_from(row as usize * board.row_bytes() + left as usize / 8);
    !(walls >> (left % 8)) & ((1 << (board.width() - left).min(CELLS_READ)) - 1)
}

/// The first of `span` rows or columns around `at`, kept within `length` if they fit.
#[inline(always)]
pub fn centred(at: u32, span: u32, length: u32) -> u32 {
    at.saturating_sub(span / 2).min(length.saturating_sub(span))
}

/// Whether the free cells around the start and the goal are mostly in corridors one cell wide.
#[inline(always)]
pub fn is_among_corridors(puzzle: &PuzzleRef) -> bool {
    let (board, start) = (puzzle.board(), puzzle.start());
    has_few_squares_around(board, Cell::new(start.row, start.col))
        && (board.cell_count() <= CELLS_FOR_ONE_LOOK
            || has_few_squares_around(board, puzzle.goal()))
}

#[inline(always)]
fn has_few_squares_around(board: &Board<&[u8]>, cell: Cell) -> bool {
    let top = centred(cell.row, ROWS_SURVEYED, board.height());
    let left = centred(cell.col, CELLS_READ, board.width());
    let (mut cells, mut squares, mut above) = (0, 0, free_from(board, top, left));
    for row in top + 1..top + ROWS_SURVEYED {
        let free = free_from(board, row, left);
        cells += free.count_ones();
        squares += squares_between(above, free);
        above = free;
    }
    100 * squares < SQUARES_IN_PASSAGES * cells
}

/// The free 2×2 squares in two rows of free cells.
#[inline(always)]
fn squares_between(above: u64, below: u64) -> u32 {
    (above & below & (above & below) >> 1).count_ones()
}

/// The number of straight lines of four walls, for each wall, in a sample of about `rows` rows. It
/// is 0.04 when a fifth of the cells are walls at random, and near 1 in mazes and rooms.
#[inline(always)]
pub fn wall_line_share(board: &Board<&[u8]>, rows: u32) -> f32 {
    let (mut walls, mut lines) = (1, 0);
    // An odd step, so that it does not keep missing walls that come at even intervals.
    for row in (0..board.height().saturating_sub(3)).step_by((board.height() / rows) as usize | 1) {
        for left in (0..board.width()).step_by(CELLS_READ as usize) {
            let inside = (1 << (board.width() - left).min(CELLS_READ)) - 1;
            let four = [0, 1, 2, 3].map(|down| !free_from(board, row + down, left) & inside);
            let along = |row: &u64| row & row >> 1 & row >> 2 & row >> 3;
            let down = four.iter().fold(u64::MAX, |all, row| all & row);
            walls += four[0].count_ones();
            lines += four.iter().fold(down, |any, row| any | along(row)).count_ones();
        }
    }
    lines as f32 / walls as f32
}

/// The most cells that one 64-bit load covers, whichever column it starts at.
const CELLS_COMPARED: usize = 57;

/// Whether the walls repeat: many sampled patches recur at one fixed distance below, or to the
/// right. Patches that are all free or all wall are skipped, since caves and cities have many.
#[cold]
#[inline(never)]
pub fn repeats(board: &Board<&[u8]>) -> bool {
    let (height, width) = (board.height() as usize, board.width() as usize);
    let compared = u64::MAX >> (64 - width.min(CELLS_COMPARED));
    let walls_at = |row: usize, col: usize| {
        board.walls_from(row * board.row_bytes() + col / 8) >> (col % 8) & compared
    };
    let spare_cols = width.checked_sub(CELLS_COMPARED + PERIODS.end);
    let ranges =
        [height.saturating_sub(PERIODS.end).max(height.min(PERIODS.end)), spare_cols.unwrap_or(0)];
    let (mut mixed, mut alike) = (0, [[0; 2]; PERIODS.end]);
    for place in 1..=PLACES_SAMPLED_FOR_A_PERIOD {
        let [row, col] =
            spread_place(place, ranges.map(|range| range as u32)).map(|at| at as usize);
        let walls = walls_at(row, col);
        if walls == 0 || walls == compared {
            continue;
        }
        mixed += 1;
        for period in PERIODS {
            alike[period][0] +=
                usize::from(row + period < height && walls == walls_at(row + period, col));
            alike[period][1] +=
                usize::from(spare_cols.is_some() && walls == walls_at(row, col + period));
        }
    }
    alike.as_flattened().iter().any(|&count| 100 * count >= ALIKE_ON_A_REPEATING_BOARD * mixed)
}
