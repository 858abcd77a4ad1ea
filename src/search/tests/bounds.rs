//! The bounds that every search keeps, whatever the board: on its work, on the work between two looks
//! at the stop signal, and on its memory.

use super::oracle::Case;
use super::rounds;
use super::shapes::{self, Walls};
use crate::cpu;
use crate::generate::Family;
use crate::puzzle::{Board, Cell, Pose, Puzzle};
use crate::search::choice::sample;
use crate::search::choice::{Plan, Strategy, Tuning};
use crate::search::context::{Search, Work, most_work_of_runs};
use crate::search::graph::{CacheKey, GraphCache, GraphHandle};
use crate::search::single::{Scratch, scratch_bytes};
use crate::search::thresholds::{FIRST_ALLOWANCE, KEPT_BYTES, LEAST_LEAD, WORK_PER_POLL};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const QUERIES: usize = 40;
const RUNS_ONLY: Tuning =
    Tuning { plan: Some(Plan::of(Strategy::Runs)), graph: Some(false), ..Tuning::DEFAULT };
/// The least that a worker lets a search thread keep.
const LEAST_KEPT: usize = 256 << 10;

fn random_query<'a>(board: &'a Board, random: &mut ChaCha8Rng) -> Puzzle<&'a [u8]> {
    loop {
        let [row, col, goal_row, goal_col, way] =
            [board.height(), board.width(), board.height(), board.width(), 2]
                .map(|count| random.next_u32() % count);
        let (start, goal) = (Pose::new(row, col, way == 1), Cell::new(goal_row, goal_col));
        match Puzzle::new(board.view(), Some(start), Some(goal)) {
            Ok(puzzle) if board.is_free(goal) => return puzzle,
            _ => {}
        }
    }
}

/// Solves queries on one board in turn, and checks each against the bounds.
fn check_bounds(name: &str, walls: Walls, tuning: Tuning, (with_path, kept): (bool, usize)) {
    let (mut case, mut random) = (Case::corner_to_corner(walls), ChaCha8Rng::seed_from_u64(1));
    let (board, mut scratch) = (Board::from_rows(case.rows()).unwrap(), Scratch::default());
    let (cells, name) = (board.cell_count(), format!("{name}, {with_path}, {kept}"));
    let reserved = kept.max(scratch_bytes(case.walls.len(), case.walls[0].len(), with_path));
    scratch.keep_at_most(kept);

    let (work, latest_look) = (Work::default(), std::cell::Cell::new(0));
    let look = || {
        // Setting up a board is one step.
        let between = work.done() - latest_look.replace(work.done());
        assert!(between <= 2 * WORK_PER_POLL + cells / 4, "{name}: {between} between looks");
        false
    };
    let (mut has_built, work_of_runs, mut runs_scratch) =
        (false, Work::default(), Scratch::default());
    // As much for graphs as for scratch memory.
    let (graphs, key) = (GraphCache::new(kept), CacheKey::default());
    for query in 1..=QUERIES {
        let (puzzle, mut path) = (random_query(&board, &mut random), with_path.then(Vec::new));
        let (search, before) = (Search::begin(puzzle, tuning, &look, &work).unwrap(), work.done());
        let (held, mut least) = (scratch.bytes() + graphs.contents().1, None);
        let allocated = allocation_counter::measure(|| {
            let handle = &mut GraphHandle::new(&graphs, &key);
            least = scratch.solve(cpu::best(), &search, Some(handle), path.as_mut()).unwrap();
        });
        look();

        // The graph and one strategy may each switch, and then comes runs. The one query that
        // builds the graph may cost more, but only a few times what the earlier ones did.
        let (spent, most_of_runs) = (work.done() - before, most_work_of_runs(cells));
        if tuning.may_switch {
            let mut may_build = || spent <= 12 * before && !std::mem::replace(&mut has_built, true);
            assert!(spent <= 4 * most_of_runs || may_build(), "{name}: {spent} for {cells} cells");
        }

        assert!(scratch.bytes() <= reserved, "{name}: {} of {reserved} bytes", scratch.bytes());
        assert!(graphs.contents().1 <= kept, "{name}: {:?}", graphs.contents());
        // A vector that grows is held twice while it is copied. The graph is in another share of memory.
        let peak = held + allocated.bytes_max as usize - path.map_or(0, |path| path.capacity());
        let beside_graph = peak.saturating_sub(graphs.contents().1);
        assert!(beside_graph <= 2 * reserved, "{name}: a peak of {peak} for {reserved} bytes");

        let runs_search = Search::begin(puzzle, RUNS_ONLY, &|| false, &work_of_runs).unwrap();
        let runs_path = &mut with_path.then(Vec::new);
        assert_eq!(
            Ok(least),
            runs_scratch.solve(cpu::best(), &runs_search, None, runs_path.as_mut())
        );
        if query == QUERIES {
            case.start = puzzle.start().cells().map(|cell| (cell.row as i32, cell.col as i32));
            case.goal = (puzzle.goal().row as i32, puzzle.goal().col as i32);
            assert_eq!(least, case.least_moves(), "{name}");
        }
    }
    // Any sweep may spend a little before its board is looked at.
    let times =
        work.done().saturating_sub(QUERIES * FIRST_ALLOWANCE) as f64 / work_of_runs.done() as f64;
    assert!(times <= 4.0 || !tuning.may_switch, "{name}: {times:.1} times the work of runs");
}

#[test]
fn every_search_keeps_its_bounds_on_random_lattices() {
    let mut random = ChaCha8Rng::seed_from_u64(11);
    for cells in [3000, 20_000, 60_000, 200_000].into_iter().cycle().take(80 * rounds()) {
        let (name, walls) = shapes::lattice(cells, &mut |count| random.next_u32() as usize % count);
        for wanted in [(false, KEPT_BYTES), (false, LEAST_KEPT), (true, LEAST_KEPT)] {
            check_bounds(&name, walls.clone(), Tuning::DEFAULT, wanted);
        }
    }
}

/// The least moves of one query on a new solver, and the work that they took.
fn moves_and_work(puzzle: Puzzle<&[u8]>, tuning: Tuning, with_path: bool) -> (Option<u32>, usize) {
    let (work, mut path) = (Work::default(), with_path.then(Vec::new));
    let search = Search::begin(puzzle, tuning, &|| false, &work).unwrap();
    (Scratch::default().solve(cpu::best(), &search, None, path.as_mut()).unwrap(), work.done())
}

/// The work of one query with a path, whose length is checked.
fn work_for(case: &Case, tuning: Tuning) -> usize {
    let board = Board::from_rows(case.rows()).unwrap();
    let (least, work) =
        moves_and_work(Puzzle::new(board.view(), None, None).unwrap(), tuning, true);
    assert_eq!(least, case.least_moves());
    work
}

#[test]
fn on_repeating_walls_little_is_lost_before_runs_take_over() {
    let mut random = ChaCha8Rng::seed_from_u64(15);
    let slowest = [7, 8].map(|every| shapes::tiled(shapes::SLOW_TILE, (30, 16_000), every));
    let mut any =
        |cells| shapes::any_tiled(cells, &mut |count| random.next_u32() as usize % count).1;
    for walls in
        slowest.into_iter().chain([10_000, 150_000].repeat(15 * rounds()).into_iter().map(&mut any))
    {
        let case = Case::corner_to_corner(walls);
        if case.start.iter().all(|&cell| case.is_free(cell)) {
            let (spent, by_runs) = (work_for(&case, Tuning::DEFAULT), work_for(&case, RUNS_ONLY));
            assert!(spent <= 2 * by_runs + 2 * LEAST_LEAD, "{spent} against {by_runs}");
        }
    }
}

#[test]
fn a_far_count_among_pillars_is_not_left_to_runs() {
    let rows = Case::corner_to_corner(shapes::pillars((48, 10_416), 4, 1, 2)).rows();
    let (board, start, goal) =
        (Board::from_rows(rows).unwrap(), Pose::new(30, 863, false), Cell::new(36, 9604));
    let puzzle = Puzzle::new(board.view(), Some(start), Some(goal)).unwrap();
    let [(least, spent), (expected, by_runs)] =
        [Tuning::DEFAULT, RUNS_ONLY].map(|tuning| moves_and_work(puzzle, tuning, false));
    assert_eq!(least, expected);
    assert!(spent <= by_runs / 50, "{spent} against {by_runs}");
}

#[test]
fn only_a_pattern_counts_as_repeating() {
    let repeats = |walls| {
        sample::repeats(&Board::from_rows(Case::corner_to_corner(walls).rows()).unwrap().view())
    };
    for size in [(12, 5000), (300, 300)] {
        for walls in [shapes::tiled(shapes::SLOW_TILE, size, 7), shapes::aisles(size, 4, 5, 3)] {
            assert!(repeats(shapes::transposed(&walls)) && repeats(walls), "{size:?}");
        }
        for family in [Family::Scatter(0.3), Family::Scatter(0.05), Family::Maze] {
            let board = family.board(size.0 as u32, size.1 as u32, 1, 0);
            assert!(!sample::repeats(&board.view()), "{family:?}, {size:?}");
        }
    }
}

#[test]
fn a_graph_of_long_aisles_switches_in_mid_query() {
    for width in [1000, 4000, 16_000] {
        let walls = shapes::aisles((12, width), 4, 5, 3);
        check_bounds("aisles", walls, Tuning::DEFAULT, (false, KEPT_BYTES));
    }
}

#[test]
fn the_longest_frontiers_fit_in_what_is_reserved() {
    for with_path in [false, true] {
        check_bounds("tree", shapes::tree(1536), Tuning::DEFAULT, (with_path, LEAST_KEPT));

        // From the middle, all the ends are reached at once. The goal is cut off, so that they are.
        let mut case = Case::corner_to_corner(shapes::tree(1536));
        case.walls[1535][1535] = false;
        let board = Board::from_rows(case.rows()).unwrap();
        let puzzle = Puzzle::new(board.view(), Some(Pose::new(767, 767, false)), None).unwrap();
        let (mut scratch, work) = (Scratch::default(), Work::default());
        let search = Search::begin(puzzle, RUNS_ONLY, &|| false, &work).unwrap();
        scratch.solve(cpu::best(), &search, None, with_path.then(Vec::new).as_mut()).unwrap();
        let share = scratch.bytes() as f64 / scratch_bytes(1536, 1536, with_path) as f64;
        assert!((0.6..=1.0).contains(&share), "{share}");
    }
}

/// Whatever the board's clutter says. Without a limit on its work, it switches only for memory.
#[test]
fn a_forced_walk_keeps_its_bounds() {
    let mut random = ChaCha8Rng::seed_from_u64(14);
    let walk = Tuning { plan: Some(Plan::of(Strategy::Walk)), ..RUNS_ONLY };
    for (index, cells) in [6000, 100_000].into_iter().cycle().take(80).enumerate() {
        let (name, walls) = shapes::lattice(cells, &mut |count| random.next_u32() as usize % count);
        let tuning = Tuning { may_switch: index % 4 != 0, ..walk };
        check_bounds(&name, walls, tuning, (index % 3 == 0, LEAST_KEPT));
    }
}

/// With no limit on its work, the graph's search is still exact, stoppable and within its memory.
#[test]
fn a_forced_graph_keeps_its_other_bounds() {
    let mut random = ChaCha8Rng::seed_from_u64(12);
    let forced = Tuning { graph: Some(true), may_switch: false, ..Tuning::DEFAULT };
    for kept in [LEAST_KEPT, KEPT_BYTES].into_iter().cycle().take(60) {
        let (name, walls) = shapes::lattice(6000, &mut |count| random.next_u32() as usize % count);
        check_bounds(&name, walls, forced, (false, kept));
    }
}
