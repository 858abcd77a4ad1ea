//! The families of boards. Stored seeds depend on the exact order of the random draws here.

use crate::puzzle::{Board, Cell};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// A kind of board. Every kind leaves the default start and goal free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Each cell is a wall with this chance.
    Scatter(f64),
    /// A depth-first maze with corridors two cells wide and walls one cell thick.
    Maze,
    /// Rooms of 7×7 cells, joined by doors two cells wide.
    Rooms,
    /// One corridor, two cells wide, winding along the rows or, half the time, the columns.
    Snake,
}

impl Family {
    /// A family by its name. Only scatter boards take a density, which is 0.2 by default.
    ///
    /// # Errors
    /// For any other name, or a density that cannot be used.
    pub fn named(name: &str, density: Option<f64>) -> Result<Self, String> {
        match (name, density) {
            ("scatter", None) => Ok(Self::Scatter(0.2)),
            ("scatter", Some(density @ 0.0..=1.0)) => Ok(Self::Scatter(density)),
            ("scatter", _) => Err("--density is a chance from 0 to 1".into()),
            ("maze" | "rooms" | "snake", Some(_)) => {
                Err("--density applies only to scatter boards".into())
            }
            ("maze", _) => Ok(Self::Maze),
            ("rooms", _) => Ok(Self::Rooms),
            ("snake", _) => Ok(Self::Snake),
            _ => Err(format!("the kind {name:?} is none of scatter, maze, rooms and snake")),
        }
    }

    /// Board number `index` of a seed. The board must be at least two cells wide.
    pub fn board(self, height: u32, width: u32, seed: u64, index: u64) -> Board {
        let mut random = stream(seed, 0, index);
        let mut board = match self {
            Self::Scatter(density) => scatter(height, width, density, &mut random),
            Self::Maze => chambers(height, width, 2, 0, &mut random),
            Self::Rooms => chambers(height, width, 7, 50, &mut random),
            Self::Snake if below(2, &mut random) == 0 => snake(height, width),
            Self::Snake => snake(width, height).transposed(),
        };
        for (row, col) in [(0, 0), (0, 1), (height - 1, width - 1)] {
            board.set_wall(Cell::new(row, col), false);
        }
        board
    }
}

/// The random numbers for one `purpose` of one board.
pub(super) fn stream(seed: u64, purpose: u8, index: u64) -> ChaCha8Rng {
    let mut key = [0; 32];
    key[..8].copy_from_slice(&seed.to_le_bytes());
    key[8] = purpose;
    let mut random = ChaCha8Rng::from_seed(key);
    random.set_stream(index);
    random
}

pub(super) fn below(bound: u32, random: &mut ChaCha8Rng) -> u32 {
    ((u64::from(random.next_u32()) * u64::from(bound)) >> 32) as u32
}

fn scatter(height: u32, width: u32, density: f64, random: &mut ChaCha8Rng) -> Board {
    let threshold = (density * 2f64.powi(32)) as u64;
    let mut walls = Vec::with_capacity(height as usize * width.div_ceil(8) as usize);
    for _ in 0..height {
        for first in (0..width).step_by(8) {
            let bits = (0..(width - first).min(8))
                .map(|bit| u8::from(u64::from(random.next_u32()) < threshold) << bit);
            walls.push(bits.sum());
        }
    }
    Board::from_bitmap(height, width, walls).expect("the size is within the limits")
}

/// Frees a rectangle, as far as it lies on the board.
fn clear(board: &mut Board, corner: Cell, height: u32, width: u32) {
    for row in corner.row..(corner.row + height).min(board.height()) {
        for col in corner.col..(corner.col + width).min(board.width()) {
            board.set_wall(Cell::new(row, col), false);
        }
    }
}

/// A grid of square chambers, joined by a depth-first tree of doors. Each other pair of
/// neighbours gets a door too, with a chance of `extra_percent`.
fn chambers(
    height: u32,
    width: u32,
    side: u32,
    extra_percent: u32,
    random: &mut ChaCha8Rng,
) -> Board {
    let pitch = side + 1;
    // A chamber at the edge may be cut short, but not to less than the robot needs to turn.
    let [rows, cols] = [height, width].map(|length| length.saturating_sub(2) / pitch + 1);
    let corner = |chamber: Cell| Cell::new(chamber.row * pitch, chamber.col * pitch);
    let number = |chamber: Cell| (chamber.row * cols + chamber.col) as usize;
    let mut board = Board::filled(height, width, true);
    let open_door = |board: &mut Board, a: Cell, b: Cell, random: &mut ChaCha8Rng| {
        let first = corner(Cell::new(a.row.min(b.row), a.col.min(b.col)));
        let mut along = |room: u32| below(side.min(room).saturating_sub(1), random);
        if a.row == b.row {
            let door = Cell::new(first.row + along(height - first.row), first.col + side);
            clear(board, door, 2, 1);
        } else {
            let door = Cell::new(first.row + side, first.col + along(width - first.col));
            clear(board, door, 1, 2);
        }
    };

    let mut visited = vec![false; (rows * cols) as usize];
    let mut trail = vec![(Cell::default(), true)];
    while let Some((here, is_new)) = trail.pop() {
        let neighbours =
            [(0, 1), (1, 0), (0, -1), (-1, 0)].map(|(rows, cols)| here.offset(rows, cols));
        let neighbours = neighbours.into_iter().filter(|next| next.row < rows && next.col < cols);
        if is_new {
            visited[number(here)] = true;
            clear(&mut board, corner(here), side, side);
            let parent = trail.last().map(|&(parent, _)| parent);
            for other in neighbours.clone().filter(|&other| visited[number(other)]) {
                if Some(other) == parent || below(100, random) < extra_percent {
                    open_door(&mut board, here, other, random);
                }
            }
        }
        let mut unvisited = neighbours.filter(|&next| !visited[number(next)]);
        let pick = below(unvisited.clone().count() as u32, random);
        if let Some(next) = unvisited.nth(pick as usize) {
            trail.extend([(here, false), (next, true)]);
        }
    }
    // Up to two rows and columns are left over; the last chamber reaches through them.
    clear(&mut board, corner(Cell::new(rows - 1, cols - 1)), side + 2, side + 2);
    board
}

fn snake(height: u32, width: u32) -> Board {
    let mut board = Board::filled(height, width, false);
    for row in (2..height.saturating_sub(2)).step_by(3) {
        let wall = if row % 2 == 0 { 0..width.saturating_sub(2) } else { 2..width };
        for col in wall {
            board.set_wall(Cell::new(row, col), true);
        }
    }
    board
}
