//! The walk, on boards that cross its own thresholds: the width of its words and the length of its chains.

use super::oracle::Case;
use super::shapes::{self, Walls};
use super::{Solvers, place_at_random, puzzle_of, rounds};
use crate::generate::Family;
use crate::puzzle::{Cell, Move, Puzzle};
use crate::search::choice::{Plan, Strategy, Tuning};
use crate::search::context::{Halt, Search, Work};
use crate::search::single::{Scratch, walk_bytes};
use crate::search::walk;
use crate::search::{Query, Solver};
use fearless_simd::Level;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

/// Checks some random puzzles on a board, and returns how many could be solved.
fn check_some(solvers: &mut Solvers, walls: Walls, random: &mut ChaCha8Rng) -> usize {
    let mut case = Case::corner_to_corner(walls);
    let is_solved = |_: &_| place_at_random(&mut case, random) && solvers.check(&case).is_some();
    (0..4).filter(is_solved).count()
}

#[test]
fn caves_and_halls_with_spans_of_every_width() {
    let (mut solvers, mut random) = (Solvers::new(&[Level::new()]), ChaCha8Rng::seed_from_u64(15));
    let mut solved = 0;
    for index in 0..1600 * rounds() {
        let pick = &mut |count| random.next_u32() as usize % count;
        let size = (1 + pick(14), 2 + pick([8, 20, 70, 260][index % 4]));
        let (largest, are_walls) = ((1 + pick(4), [1, 2, 3, 10, 90][index % 5]), index % 3 == 0);
        let to_cover = 4 * size.0 * size.1 / ((largest.0 + 1) * (largest.1 + 1)) + 1;
        let count = if are_walls { 1 + pick(to_cover) / 2 } else { to_cover + pick(to_cover) };
        let walls = shapes::rectangles(size, (count, largest), are_walls, pick);
        solved += check_some(&mut solvers, walls, &mut random);
    }
    assert!(solved > 3000, "{solved}");
}

/// One passage down the board, whose two sides wander by small steps and by leaps, with a few stray cells.
fn passage((height, width): (usize, usize), pick: &mut dyn FnMut(usize) -> usize) -> Walls {
    let (mut first, mut last, still) = (pick(width), width - 1, [2, 5, 40, 3000][pick(4)]);
    let mut row = |_| {
        let before = (first, last);
        for side in [&mut first, &mut last] {
            let most = if pick(still) > 0 { 0 } else { [1, 1, 3, 20, 70][pick(5)] };
            *side = (*side + pick(2 * most + 1)).saturating_sub(most).min(width - 1);
        }
        (first, last) = (first.min(before.1), last.max(before.0));
        (first, last) = (first.min(last), first.max(last));
        let stray = pick(20 * still * width);
        (0..width).map(|col| (first..=last).contains(&col) == (col == stray)).collect()
    };
    (0..height).map(&mut row).collect()
}

#[test]
fn passages_that_wander_widen_and_narrow() {
    let (mut solvers, mut random) = (Solvers::on_every_cpu(), ChaCha8Rng::seed_from_u64(16));
    let sizes = [(40, 47), (60, 64), (60, 65), (50, 130), (40, 300), (1100, 9), (2200, 50)];
    let mut solved = 0;
    for size in sizes.into_iter().cycle().take(140 * rounds()) {
        let walls = passage(size, &mut |count| random.next_u32() as usize % count);
        solved += check_some(&mut solvers, walls, &mut random);
    }
    assert!(solved > 400, "{solved}");
}

#[test]
fn boards_too_long_for_a_graph() {
    let (mut solvers, mut random) = (Solvers::new(&[Level::new()]), ChaCha8Rng::seed_from_u64(17));
    let pick = &mut |count| random.next_u32() as usize % count;
    let wide = shapes::rectangles((6, 40_000), (300, (2, 60)), true, pick);
    for walls in [shapes::transposed(&wide), wide] {
        assert!(check_some(&mut solvers, walls, &mut random) > 0);
    }
}

/// The walk alone, within its usual limits: its path and its work, or `None` if it switched.
fn walk_in(store: &mut walk::Store, puzzle: &Puzzle, tuning: Tuning) -> (Option<Vec<Move>>, usize) {
    let (work, board, mut path) = (Work::default(), puzzle.board(), Vec::new());
    let search = Search::begin(puzzle.view(), tuning, &|| false, &work).unwrap();
    let (search, room) = (search.allowing(usize::MAX), walk_bytes(&board.view()));
    let ended = crate::cpu::dispatch!(Level::new(), simd => {
        walk::solve(simd, &search, Plan::of(Strategy::Walk), (store, room), Some(&mut path))
    });
    assert!(matches!(ended, Ok(_) | Err(Halt::SwitchTo(Strategy::Runs))));
    (ended.is_ok().then_some(path), work.done())
}

/// Otherwise a puzzle near its limits could get the walk's path at one time, and that of runs at another.
#[test]
fn its_work_and_when_it_switches_do_not_depend_on_earlier_boards() {
    let (mut used, mut random) = (walk::Store::default(), ChaCha8Rng::seed_from_u64(18));
    walk_in(
        &mut used,
        &Puzzle::new(Family::Maze.board(900, 900, 1, 0), None, None).unwrap(),
        Tuning::DEFAULT,
    );
    let mut switched = 0;
    for _ in 0..150 {
        let (name, walls) =
            shapes::lattice(40_000, &mut |count| random.next_u32() as usize % count);
        let mut case = Case::corner_to_corner(walls);
        place_at_random(&mut case, &mut random);
        let (puzzle, fresh) = (puzzle_of(&case), &mut walk::Store::default());
        let alone = walk_in(fresh, &puzzle, Tuning::DEFAULT);
        assert_eq!(walk_in(&mut used, &puzzle, Tuning::DEFAULT), alone, "{name}");
        switched += usize::from(alone.0.is_none());
    }
    assert!((5..75).contains(&switched), "{switched}");
}

#[test]
fn its_memory_is_enough_for_all_of_a_maze_or_of_staircases() {
    let staircases = puzzle_of(&Case::corner_to_corner(shapes::staircases(999)));
    for mut board in [Family::Maze.board(999, 999, 1, 0), staircases.board().clone()] {
        // The goal is cut off, so that all is searched.
        for (row, col, wall) in [(997, 998, true), (998, 997, true), (998, 998, false)] {
            board.set_wall(Cell::new(row, col), wall);
        }
        let puzzle = Puzzle::new(board, None, None).unwrap();
        let only_for_memory = Tuning { may_switch: false, ..Tuning::DEFAULT };
        assert_eq!(
            walk_in(&mut walk::Store::default(), &puzzle, only_for_memory).0,
            Some(Vec::new())
        );
    }
}

/// A sample that begins at the top of the rungs meets a row of tops before it meets a square.
#[test]
fn ladders_with_narrow_rungs_are_cluttered_wherever_the_ends_are() {
    let walls = (0..95).map(|row| (0..300).map(|col| row % 8 >= 4 && col % 2 == 1).collect());
    let mut case = Case::corner_to_corner(walls.collect());
    for row in 0..95 {
        (case.start, case.goal) = ([(row, 150), (row + 1 - 2 * (row / 94), 150)], (row, 200));
        case.start.sort_unstable();
        let plan = Plan::first_for(Level::new(), &puzzle_of(&case).view());
        assert_eq!(plan.strategy, Strategy::Sweep, "row {row}");
    }
}

/// The start and the goal are in the open, so the sample sees none of the shelves that share their rows.
#[test]
fn shelves_that_the_sample_missed_are_left_to_the_sweep() {
    let is_shelf = |row: usize, col: usize| col >= 100 && row % 4 >= 2 && col % 6 >= 2;
    let walls = (0..200).map(|row| (0..900).map(|col| is_shelf(row, col)).collect()).collect();
    let case = Case { goal: (199, 9), ..Case::corner_to_corner(walls) };
    let (puzzle, work) = (puzzle_of(&case), Work::default());
    assert_eq!(Plan::first_for(Level::new(), &puzzle.view()).strategy, Strategy::Walk);
    let search = Search::begin(puzzle.view(), Tuning::DEFAULT, &|| false, &work).unwrap();
    let least = Scratch::default().solve(Level::new(), &search, None, Some(&mut Vec::new()));
    assert_eq!(least, Ok(Solvers::on_every_cpu().check(&case)));
    assert!(work.done() < 5000, "{}", work.done());
}

/// The looks at the stop signal measure the work: one for each query, and one for each 32,768 units.
#[test]
fn a_path_through_large_caves_or_along_a_snake_takes_far_less_work_than_their_cells() {
    let mut random = ChaCha8Rng::seed_from_u64(19);
    let pick = &mut |count| random.next_u32() as usize % count;
    let caves = shapes::rectangles((1000, 1000), (500, (50, 50)), true, pick);
    for walls in [caves, shapes::wide_snake(1000, 6), shapes::rings(1000, 20)] {
        let (mut case, mut solver) = (Case::corner_to_corner(walls), Solver::new());
        for _ in 0..5 {
            place_at_random(&mut case, &mut random);
            let (puzzle, looks) = (puzzle_of(&case), std::cell::Cell::new(0));
            let stop = || looks.replace(looks.get() + 1) > 5;
            let found = solver.solve_batch(&[Query::new(puzzle.view(), true)], stop);
            assert_eq!(found.unwrap().next().unwrap().move_count, case.least_moves());
        }
    }
}
