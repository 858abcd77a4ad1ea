//! The rows of the speed tables: which puzzles each has.

use crate::support::calls::{board_of, case_of};
use crate::support::shapes::{self, Walls};
use blockmove::internals::Family::{self, Maze, Rooms, Scatter, Snake};
use blockmove::{Board, Cell, Pose, Puzzle, Solver};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// A table's row has about this many cells in all. Its boards differ, so that the processor cannot
/// learn their branches.
const CELLS_PER_ROW: usize = 10_000_000;

/// Draws a shape with the given side.
type Draw = fn(usize) -> Walls;

pub struct Row {
    pub name: String,
    pub with_path: bool,
    pub make: Box<dyn Fn(u64) -> Vec<Puzzle> + Send + Sync>,
}

fn row(name: String, make: impl Fn(u64) -> Vec<Puzzle> + Send + Sync + 'static) -> Row {
    Row { name, with_path: false, make: Box::new(make) }
}

fn count_for(side: u32) -> usize {
    (CELLS_PER_ROW / (side * side) as usize).clamp(24, 20_000).next_multiple_of(if side <= 100 {
        1000
    } else {
        1
    })
}

/// Puzzles with the default start and goal.
pub fn boards(
    family: Family,
    (height, width): (u32, u32),
    count: usize,
    solvable: bool,
    seed: u64,
) -> Vec<Puzzle> {
    let mut solver = Solver::new();
    let all = (0..)
        .map(|index| Puzzle::new(family.board(height, width, seed, index), None, None).unwrap());
    all.filter(|puzzle| !solvable || solver.move_count(puzzle).is_some()).take(count).collect()
}

/// A random pose that fits, and a random free cell at most `reach` rows and columns from it.
pub fn random_ends(board: &Board, reach: u32, random: &mut ChaCha8Rng) -> Puzzle {
    loop {
        let (row, col) = (random.next_u32() % board.height(), random.next_u32() % board.width());
        let start = Pose::new(row, col, random.next_u32().is_multiple_of(2));
        let mut near = |at: u32, length: u32| {
            let first = at.saturating_sub(reach);
            first + random.next_u32() % (at.saturating_add(reach).min(length - 1) - first + 1)
        };
        let goal = Cell::new(near(row, board.height()), near(col, board.width()));
        if [goal].iter().chain(&start.cells()).all(|&cell| board.is_free(cell)) {
            return Puzzle::new(board.clone(), Some(start), Some(goal)).unwrap();
        }
    }
}

fn square(name: &str, family: Family, side: u32) -> Row {
    let solvable = !name.contains("raw");
    row(format!("{side}×{side} {name}"), move |seed| {
        boards(family, (side, side), count_for(side), solvable, seed)
    })
}

fn with_ends(name: &str, family: Family, side: u32, reach: u32) -> Row {
    row(format!("{side}×{side} {name}"), move |seed| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let boards = (0..count_for(side) as u64).map(|index| family.board(side, side, seed, index));
        boards.map(|board| random_ends(&board, reach, &mut random)).collect()
    })
}

fn oblong(name: &str, family: Family, (height, width): (u32, u32)) -> Row {
    row(format!("{height}×{width} {name}"), move |seed| {
        boards(family, (height, width), 600, false, seed)
    })
}

/// Adds two rows whose walled-in cells spell `number`, so that the board is unlike any other. A
/// board that came again would get a graph or a shared search, which would flatter the worker.
fn numbered(puzzle: &Puzzle, number: usize) -> Puzzle {
    let mut walls = case_of(puzzle.board()).walls;
    let width = walls[0].len();
    let is_wall = |col: usize| col % 2 == 1 || number >> (col / 2).min(31) & 1 == 0;
    walls.extend([vec![true; width], (0..width).map(is_wall).collect()]);
    Puzzle::new(board_of(&walls), Some(puzzle.start()), Some(puzzle.goal())).unwrap()
}

/// Puzzles on one shape, with random starts and goals. Every other one is upside down.
fn shape(name: &str, side: u32, draw: Draw) -> Row {
    row(format!("{side}×{side} {name}"), move |seed| {
        let (mut walls, mut random) = (draw(side as usize), ChaCha8Rng::seed_from_u64(seed));
        let upright = board_of(&walls);
        walls.reverse();
        // Some shapes are the same upside down, so a corner changes too.
        walls[0][0] ^= true;
        let boards = [upright, board_of(&walls)];
        let puzzle = |index: usize| random_ends(&boards[index % 2], u32::MAX, &mut random);
        (0..count_for(side).max(100)).map(puzzle).collect()
    })
}

/// Makes the boards of a table's row distinct, if they are large enough for the worker to recognise
/// a repeat that is not adjacent.
fn distinct(row: Row) -> Row {
    let make = move |seed| {
        let puzzles = (row.make)(seed).into_iter().enumerate();
        let number = |(index, puzzle): (usize, Puzzle)| match puzzle.board().width() {
            ..100 => puzzle,
            _ => numbered(&puzzle, (seed as usize).wrapping_mul(1000).wrapping_add(index)),
        };
        puzzles.map(number).collect()
    };
    Row { name: row.name, with_path: row.with_path, make: Box::new(make) }
}

fn on_one_board(name: &str, side: u32, draw: Draw) -> Row {
    row(format!("{side}×{side} {name}"), move |seed| {
        let (board, mut random) = (board_of(&draw(side as usize)), ChaCha8Rng::seed_from_u64(seed));
        (0..count_for(side)).map(|_| random_ends(&board, u32::MAX, &mut random)).collect()
    })
}

fn mixed_sides() -> Row {
    row("sides mixed from 5 to 100, scatter 20%".into(), |seed| {
        let sides = (0..4000).map(|index| (index, 5 + (index * 37 % 96) as u32));
        let one = |(index, side)| boards(Scatter(0.2), (side, side), 1, true, seed + index);
        sides.flat_map(one).collect()
    })
}

fn asking_for_paths(row: Row) -> Row {
    Row { name: row.name + ", with paths", with_path: true, ..row }
}

/// Boards of up to 100×100, as in the original puzzle, and a few large ones.
pub fn usual() -> Vec<Row> {
    let scatter = |side| square("scatter 20%", Scatter(0.2), side);
    let mut rows: Vec<_> = [5, 10, 20, 32, 64, 100].map(scatter).into();
    rows.extend([
        mixed_sides(),
        square("scatter 10%", Scatter(0.1), 100),
        square("raw 25%", Scatter(0.25), 100),
        square("scatter 30%", Scatter(0.3), 32),
        square("scatter 30%", Scatter(0.3), 100),
        square("scatter 30%", Scatter(0.3), 512),
        with_ends("scatter 20%, random ends", Scatter(0.2), 20, u32::MAX),
    ]);
    rows.extend([16, 17, 20, 100].map(|side| square("maze", Maze, side)));
    rows.extend([distinct(square("snake", Snake, 100)), scatter(1024), square("maze", Maze, 1024)]);
    let with_paths = [
        scatter(10),
        scatter(32),
        scatter(100),
        square("maze", Maze, 20),
        square("maze", Maze, 100),
    ];
    rows.extend(with_paths.map(asking_for_paths));
    rows
}

/// Boards chosen to be slow.
pub fn hard() -> Vec<Row> {
    let shapes: [(&str, Draw); 9] = [
        ("corridor", shapes::corridor),
        ("upright corridor", |side| shapes::transposed(&shapes::corridor(side))),
        ("staircases", shapes::staircases),
        ("spiral, 1 wide", |side| shapes::spiral(side, 1)),
        ("spiral, 2 wide", |side| shapes::spiral(side, 2)),
        ("comb, 1 wide", |side| shapes::comb(side, 1)),
        ("comb, 2 wide", |side| shapes::comb(side, 2)),
        ("snake, 2 wide", |side| shapes::wide_snake(side, 2)),
        ("snake, 6 wide", |side| shapes::wide_snake(side, 6)),
    ];
    let at_each_size = |(name, draw)| [25, 100, 1000].map(|side| distinct(shape(name, side, draw)));
    let mut rows: Vec<_> = shapes.into_iter().flat_map(at_each_size).collect();
    let winding = shapes[..3].iter().map(|&(name, draw)| shape(name, 100, draw));
    let snakes = with_ends("snake, random ends", Snake, 100, u32::MAX);
    rows.extend(winding.chain([snakes]).map(distinct).map(asking_for_paths));
    rows.extend([
        oblong("scatter 10%", Scatter(0.1), (8, 2000)),
        oblong("scatter 10%", Scatter(0.1), (2000, 8)),
        distinct(shape("snake, 40 wide", 1000, |side| shapes::wide_snake(side, 40))),
        distinct(shape("rings 40 apart", 1024, |side| shapes::rings(side, 40))),
        distinct(shape("rings 20 apart", 1024, |side| shapes::rings(side, 20))),
        on_one_board("corridor, always the same board", 25, shapes::corridor),
        distinct(row("200×200 corridor between two rooms".into(), |_| {
            let mut walls = shapes::corridor(200);
            walls[..4].iter_mut().for_each(|row| row[..56].fill(false));
            walls[196..].iter_mut().for_each(|row| row[144..].fill(false));
            let pair = [walls.clone(), shapes::transposed(&walls)].map(|walls| board_of(&walls));
            (0..100)
                .map(|index| Puzzle::new(pair[index % 2].clone(), None, None).unwrap())
                .collect()
        })),
        with_ends("rooms", Rooms, 100, u32::MAX),
        with_ends("maze, random ends", Maze, 50, u32::MAX),
        with_ends("scatter 45%, random ends", Scatter(0.45), 100, u32::MAX),
        with_ends("scatter 20%, ends within 5", Scatter(0.2), 100, 5),
        with_ends("scatter 20%, ends within 5", Scatter(0.2), 1024, 5),
        with_ends("scatter 20%, ends within 5", Scatter(0.2), 4096, 5),
        with_ends("maze, ends within 5", Maze, 1024, 5),
        square("raw 50%", Scatter(0.5), 5),
        square("scatter 20%", Scatter(0.2), 2),
    ]);
    rows
}

/// For distance fields, which use only the goal.
pub fn fields() -> Vec<Row> {
    let families = [
        ("open", Scatter(0.0)),
        ("scatter 10%", Scatter(0.1)),
        ("scatter 20%", Scatter(0.2)),
        ("scatter 40%", Scatter(0.4)),
        ("rooms", Rooms),
        ("maze", Maze),
        ("snake", Snake),
    ];
    let at_each_size =
        |(name, family)| [10, 100, 1024].map(|side| with_ends(name, family, side, u32::MAX));
    let mut rows: Vec<_> = families.into_iter().flat_map(at_each_size).collect();
    rows.extend([10, 100, 1024].map(|side| shape("corridor", side, shapes::corridor)));
    rows
}
