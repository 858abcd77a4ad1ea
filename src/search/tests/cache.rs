//! The cache of graphs: shared by threads, bounded, and never wrong about which board it holds.

use super::oracle::Case;
use super::{place_at_random, puzzle_of, shapes};
use crate::generate::Family;
use crate::puzzle::Puzzle;
use crate::search::graph::GraphCache;
use crate::search::{Query, Solver};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::sync::Arc;

/// Queries on boards that differ in one cell or only in shape, and the oracle's answers.
fn queries_on_like_boards() -> Vec<(Puzzle, Option<u32>)> {
    let (snake, mut random) = (shapes::wide_snake(64, 3), ChaCha8Rng::seed_from_u64(1));
    let mut boards = vec![snake.concat().chunks(32).map(Vec::from).collect(), snake.clone()];
    for row in (3..40).step_by(4) {
        let mut with_gap = snake.clone();
        with_gap[row][30] ^= true;
        boards.push(with_gap);
    }
    let query = |_| {
        let board = &boards[random.next_u32() as usize % boards.len()];
        let mut case = Case::corner_to_corner(board.clone());
        place_at_random(&mut case, &mut random);
        (puzzle_of(&case), case.least_moves())
    };
    (0..400).map(query).collect()
}

fn solver_with(graphs: &Arc<GraphCache>) -> Solver {
    let mut solver = Solver { graphs: Arc::clone(graphs), ..Solver::new() };
    solver.tuning.lanes = false;
    solver
}

#[test]
fn threads_share_one_graph_for_each_board_within_any_bound() {
    let all = queries_on_like_boards();
    for (most_bytes, graphs_held) in [(100, 0..=0), (20_000, 1..=5), (1 << 20, 11..=12)] {
        let graphs = Arc::new(GraphCache::new(most_bytes));
        let solve_in_batches = |length: usize| {
            let mut solver = solver_with(&graphs);
            for some in all.chunks(length) {
                let queries: Vec<_> = some.iter().map(|(puzzle, _)| Query::from(puzzle)).collect();
                let found = solver.solve_batch(&queries, || false).unwrap();
                assert!(
                    found.map(|found| found.move_count).eq(some.iter().map(|&(_, least)| least))
                );
                assert!(graphs.contents().1 <= most_bytes);
            }
        };
        std::thread::scope(|scope| {
            for length in [1, 2, 30, 400] {
                scope.spawn(move || solve_in_batches(length));
            }
        });
        assert!(
            graphs_held.contains(&graphs.contents().0),
            "{most_bytes}: {:?}",
            graphs.contents()
        );
    }
}

#[test]
fn a_build_that_is_stopped_leaves_nothing_to_wait_for() {
    let case = Case { goal: (1998, 0), ..Case::corner_to_corner(shapes::wide_snake(2000, 3)) };
    let (puzzle, graphs) = (puzzle_of(&case), Arc::new(GraphCache::default()));
    let (mut solver, is_building) = (solver_with(&graphs), || graphs.contents().0 > 0);
    let least = solver.move_count(&puzzle);
    solver.tuning.graph = Some(true);
    assert!(solver.solve_batch(&[Query::from(&puzzle)], is_building).is_err());
    assert_eq!(graphs.contents(), (0, 0));
    assert_eq!((solver.move_count(&puzzle), graphs.contents().0), (least, 1));
}

/// The looks at the stop signal measure the work: one for each query, and one for each 32,768 units.
#[test]
fn boards_that_take_turns_do_not_evict_each_other_but_a_new_one_gets_its_graph() {
    let maze = |index| Puzzle::new(Family::Maze.board(300, 300, 1, index), None, None).unwrap();
    let (mazes, graphs) = ([0, 1, 2, 3, 4, 5].map(maze), Arc::new(GraphCache::new(4 << 20)));
    let looks_in = |solver: &mut Solver, mazes: &[Puzzle], rounds: usize| {
        let looks = std::cell::Cell::new(0);
        for maze in mazes.iter().cycle().take(rounds * mazes.len()) {
            solver
                .solve_batch(&[maze.into()], || looks.replace(looks.get() + 1) == usize::MAX)
                .unwrap();
        }
        looks.get()
    };
    let (mut solver, mut without) = (solver_with(&graphs), Solver::new());
    without.tuning.graph = Some(false);
    looks_in(&mut solver, &mazes[..5], 200);
    assert!((1..5).contains(&graphs.contents().0), "{:?}", graphs.contents());
    assert!(looks_in(&mut solver, &mazes[..5], 200) < looks_in(&mut without, &mazes[..5], 200));
    looks_in(&mut solver, &mazes[5..], 100);
    assert_eq!(looks_in(&mut solver, &mazes[5..], 100), 100);
}

/// The first queries' mean work falls on either side of what would repay the graph at once.
#[test]
fn a_floor_of_pillars_gets_its_graph_whichever_queries_come_first() {
    let is_pillar = |row: usize, col: usize| {
        (6..64).contains(&row) && (6..244).contains(&col) && (row | col).is_multiple_of(2)
    };
    let row = |row| (0..250).map(|col| is_pillar(row, col)).collect();
    let mut case = Case::corner_to_corner((0..70).map(row).collect());
    for seed in 0..8 {
        let (mut solver, mut random) = (Solver::new(), ChaCha8Rng::seed_from_u64(seed));
        let built = (0..600).any(|_| {
            place_at_random(&mut case, &mut random);
            solver.move_count(&puzzle_of(&case));
            solver.graphs.contents().0 == 1
        });
        assert!(built, "seed {seed}");
    }
}
