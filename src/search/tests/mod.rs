//! Every strategy, forced in turn and on every instruction set, against the plain oracle.

#[cfg(feature = "server")]
mod bounds;
mod cache;
#[path = "../../../tests/support/oracle.rs"]
mod oracle;
#[path = "../../../tests/support/shapes.rs"]
mod shapes;
mod walk;

use crate::cpu::every_cpu;
use crate::generate::Family;
use crate::puzzle::{Board, Cell, Move, Pose, Puzzle};
use crate::search::choice::{Plan, Strategy, Tuning};
use crate::search::single::scratch_bytes;
use crate::search::thresholds::KEPT_BYTES;
use crate::search::*;
use fearless_simd::Level;
use oracle::Case;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

const SIDES: [u32; 19] = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 200];

const LANES_ONLY: Tuning = Tuning { may_switch: false, ..Tuning::DEFAULT };

/// Raise this for a long hunt; the seeds stay the same.
fn rounds() -> usize {
    std::env::var("ORACLE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// For each way to search, a solver for each instruction set.
struct Solvers(Vec<Vec<Solver>>);

impl Solvers {
    pub fn new(cpus: &[Level]) -> Self {
        let forced = |strategy, margin, transpose| Tuning {
            lanes: false,
            plan: Some(Plan { transpose, ..Plan::of(strategy) }),
            graph: Some(false),
            may_switch: false,
            margin,
            ..Tuning::DEFAULT
        };
        let tunings = [
            Tuning::DEFAULT,
            LANES_ONLY,
            Tuning { lanes: false, ..Tuning::DEFAULT },
            forced(Strategy::Sweep, 32, false),
            forced(Strategy::Sweep, 1, true),
            forced(Strategy::ThinSweep, 1, false),
            forced(Strategy::Walk, 0, false),
            Tuning { chains: false, ..forced(Strategy::Walk, 0, true) },
            forced(Strategy::Runs, 0, false),
            Tuning { graph: Some(true), ..forced(Strategy::Runs, 0, false) },
        ];
        let on_each_cpu =
            |tuning| cpus.iter().map(|&cpu| Solver { cpu, tuning, ..Solver::new() }).collect();
        Self(tunings.map(on_each_cpu).into())
    }

    pub fn on_every_cpu() -> Self {
        Self::new(&every_cpu())
    }

    pub fn check(&mut self, case: &Case) -> Option<u32> {
        let (puzzle, (start, goal)) = (puzzle_of(case), (case.start, case.goal));
        let expected = case.least_moves();
        assert!(expected.unwrap_or(0) as usize <= graph::most_moves(&puzzle.board().view()));
        for solvers in &mut self.0 {
            let tuning = solvers[0].tuning;
            let context =
                || format!("{tuning:?}, {start:?} to {goal:?} on\n{}", case.rows().join("\n"));
            let path = solvers[0].shortest_path(&puzzle);
            assert_eq!(path.as_ref().map(|path| path.len() as u32), expected, "{}", context());
            let legal = |path: &Vec<Move>| case.replays(path.iter().map(|step| step.name()));
            assert!(path.as_ref().is_none_or(legal), "{path:?}: {}", context());
            for solver in solvers {
                assert_eq!(solver.move_count(&puzzle), expected, "{}", context());
                assert_eq!(solver.shortest_path(&puzzle), path, "{:?}: {}", solver.cpu, context());
            }
        }
        expected
    }
}

fn pose_of([(row, col), (second_row, _)]: oracle::Robot) -> Pose {
    Pose::new(row as u32, col as u32, second_row > row)
}

fn puzzle_of(case: &Case) -> Puzzle {
    let start = pose_of(case.start);
    let goal = Cell::new(case.goal.0 as u32, case.goal.1 as u32);
    Puzzle::new(Board::from_rows(case.rows()).unwrap(), Some(start), Some(goal)).unwrap()
}

fn walls_of(board: &Board) -> Vec<Vec<bool>> {
    (0..board.height()).map(|row| board.row_walls(row).collect()).collect()
}

fn every_board(height: usize, width: usize) -> impl Iterator<Item = Vec<Vec<bool>>> {
    let row =
        move |bits: u32, row| (0..width).map(|col| bits >> (row * width + col) & 1 == 1).collect();
    (0..1 << (height * width)).map(move |bits| (0..height).map(|index| row(bits, index)).collect())
}

fn free_starts(case: &Case) -> Vec<oracle::Robot> {
    let cells = (0..case.walls.len() as i32)
        .flat_map(|row| (0..case.walls[0].len() as i32).map(move |col| (row, col)));
    let poses =
        cells.flat_map(|(row, col)| [[(row, col), (row, col + 1)], [(row, col), (row + 1, col)]]);
    poses.filter(|robot| robot.iter().all(|&cell| case.is_free(cell))).collect()
}

/// Moves the start and the goal to random places. False when the robot fits nowhere.
fn place_at_random(case: &mut Case, random: &mut ChaCha8Rng) -> bool {
    let starts = free_starts(case);
    let mut pick = || starts.get(random.next_u32() as usize % starts.len().max(1)).copied();
    let (Some(start), Some(other)) = (pick(), pick()) else { return false };
    (case.start, case.goal) = (start, other[random.next_u32() as usize % 2]);
    true
}

#[test]
fn every_board_up_to_4x4() {
    let (mut solvers, mut random) = (Solvers::new(&[Level::new()]), ChaCha8Rng::seed_from_u64(1));
    for (height, width) in (1..=4).flat_map(|height| (1..=4).map(move |width| (height, width))) {
        for mut case in every_board(height, width).map(Case::corner_to_corner) {
            if case.start.iter().all(|&cell| case.is_free(cell)) {
                solvers.check(&case);
            }
            if place_at_random(&mut case, &mut random) {
                solvers.check(&case);
            }
        }
    }
}

#[test]
fn every_3x3_puzzle_on_the_corner_of_four_tiles() {
    let mut solvers = Solvers::new(&[Level::new()]);
    for (index, small) in every_board(3, 3).enumerate() {
        let (top, left) = (2 + index % 2, 62 + index / 2 % 2);
        let mut case = Case::corner_to_corner(vec![vec![true; 67]; 7]);
        for (row, cells) in small.iter().enumerate() {
            case.walls[top + row][left..left + 3].copy_from_slice(cells);
        }
        for start in free_starts(&case) {
            for goal in 0..9 {
                (case.start, case.goal) =
                    (start, ((top + goal / 3) as i32, (left + goal % 3) as i32));
                solvers.check(&case);
            }
        }
    }
}

#[test]
fn seeded_boards_with_sides_around_each_word_edge() {
    let (mut solvers, mut random) = (Solvers::on_every_cpu(), ChaCha8Rng::seed_from_u64(2));
    let scatter = [0.0, 0.1, 0.2, 0.3, 0.36].map(Family::Scatter);
    let families = [&scatter[..], &[Family::Maze, Family::Rooms, Family::Snake]].concat();
    let (mut solved, mut unreachable) = (0, 0);
    for index in 0..rounds() * SIDES.len().pow(2) * 3 {
        let (height, width) =
            (SIDES[index % SIDES.len()], SIDES[index / SIDES.len() % SIDES.len()]);
        let family = families[random.next_u32() as usize % families.len()];
        let board = match width {
            1 => family.board(1, height.max(2), 3, index as u64).transposed(),
            _ => family.board(height, width, 3, index as u64),
        };
        let mut case = Case::corner_to_corner(walls_of(&board));
        if (index % 3 == 0 && width > 1) || place_at_random(&mut case, &mut random) {
            match solvers.check(&case) {
                Some(_) => solved += 1,
                None => unreachable += 1,
            }
        }
    }
    assert!(solved > 500 && unreachable > 100, "{solved} solved, {unreachable} unreachable");
}

fn hard_shapes(side: usize) -> Vec<shapes::Walls> {
    let upright = |walls| shapes::transposed(&walls);
    let mut all =
        vec![shapes::corridor(side), upright(shapes::corridor(side)), shapes::rings(side, 4)];
    all.push(shapes::staircases(side));
    for width in [1, 2, 6] {
        all.extend([shapes::spiral(side, width), shapes::comb(side, width)]);
        all.extend([upright(shapes::comb(side, width)), shapes::wide_snake(side, width)]);
    }
    all
}

#[test]
fn corridors_spirals_combs_and_rings() {
    let (mut solvers, mut random) = (Solvers::on_every_cpu(), ChaCha8Rng::seed_from_u64(5));
    let mut longest = 0;
    for walls in [8, 17, 25, 33, 70, 140].into_iter().flat_map(hard_shapes) {
        let mut case = Case::corner_to_corner(walls);
        for _ in 0..3 {
            assert!(place_at_random(&mut case, &mut random));
            longest = longest.max(solvers.check(&case).unwrap_or(0));
            // Stray walls and gaps make dead ends, loops and side openings.
            for _ in 0..4 {
                let [row, col] = [(); 2].map(|()| random.next_u32() as usize % case.walls.len());
                case.walls[row][col] ^= true;
            }
        }
    }
    assert!(longest > 2000, "{longest}");
}

#[test]
fn streets_one_cell_wide_with_few_places_to_turn() {
    let (mut solvers, mut random) = (Solvers::new(&[Level::new()]), ChaCha8Rng::seed_from_u64(13));
    let mut solved = 0;
    for (height, width) in [(127, 129), (129, 129), (3, 5501), (5501, 3)] {
        let is_wall = |row, col| row % 2 == 1 && col % 2 == 1;
        let row = |row| (0..width).map(|col| is_wall(row, col)).collect();
        let mut case = Case::corner_to_corner((0..height).map(row).collect());
        for query in 0..60 {
            let [row, col] = [height, width].map(|side| random.next_u32() as usize % side);
            case.walls[row][col] ^= true;
            place_at_random(&mut case, &mut random);
            // Some goals are in the start's own street.
            match query % 4 {
                0 => case.goal.0 = case.start[0].0,
                1 => case.goal.1 = case.start[0].1,
                _ => {}
            }
            solved += usize::from(solvers.check(&case).is_some());
        }
    }
    assert!((40..200).contains(&solved), "{solved}");
}

#[test]
fn a_corridor_is_closed_unless_a_bay_or_the_goal_lies_anywhere_along_it() {
    const WIDTH: i32 = 125;
    let tuning = Tuning { lanes: false, plan: Some(Plan::of(Strategy::Walk)), ..Tuning::DEFAULT };
    let mut solver = Solver { tuning, ..Solver::new() };
    for (start, at) in (0..WIDTH - 1).flat_map(|start| (0..WIDTH - 1).map(move |at| (start, at))) {
        let side = 2 * (start % 2);
        // One free cell beside the corridor leaves no room to turn, and two do.
        for (bay, goal) in [(1, (side, at)), (2, (side, at)), (0, (1, at + start % 2))] {
            let mut walls = [true, false, true].map(|wall| vec![wall; WIDTH as usize]).to_vec();
            walls[side as usize][at as usize..][..bay].fill(false);
            let case = Case { start: [(1, start), (1, start + 1)], goal, walls };
            let (puzzle, expected) = (puzzle_of(&case), case.least_moves());
            for puzzle in [puzzle.transposed(), puzzle] {
                let least = solver.move_count(&puzzle);
                assert_eq!(least, expected, "from {start}, with {bay} at {at}");
            }
        }
    }
}

/// Solves the cases as one batch, in every way that lanes can. Each path must be the one that
/// its puzzle gets alone.
fn check_batch(cases: &[(Case, Option<u32>)]) {
    let puzzles: Vec<_> = cases.iter().map(|(case, _)| puzzle_of(case)).collect();
    for tuning in [Tuning::DEFAULT, LANES_ONLY] {
        let mut alone = Solver { tuning, ..Solver::new() };
        let paths: Vec<_> = puzzles.iter().map(|puzzle| alone.shortest_path(puzzle)).collect();
        for ((case, least), path) in cases.iter().zip(&paths) {
            assert_eq!(path.as_ref().map(|path| path.len() as u32), *least);
            assert!(path.iter().all(|path| case.replays(path.iter().map(|step| step.name()))));
        }
        let on_each_cpu =
            every_cpu().into_iter().map(|cpu| Solver { cpu, tuning, ..Solver::new() });
        let longest =
            Solver { tuning: Tuning { longest_vectors: true, ..tuning }, ..Solver::new() };
        for mut solver in on_each_cpu.chain([longest]) {
            let wanted_paths: [fn(usize) -> bool; 3] =
                [|_| false, |_| true, |index| index % 3 == 0];
            for wants_path in wanted_paths {
                let query = |index| Query::new(Puzzle::view(&puzzles[index]), wants_path(index));
                let queries: Vec<_> = (0..puzzles.len()).map(query).collect();
                let solutions = solver.solve_batch(&queries, || false).unwrap();
                assert_eq!(solutions.len(), cases.len());
                for (index, found) in solutions.enumerate() {
                    let path = paths[index].clone().filter(|_| wants_path(index));
                    let context = (index, solver.cpu, solver.tuning);
                    assert_eq!(
                        (found.move_count, found.path),
                        (cases[index].1, path),
                        "{context:?}"
                    );
                }
            }
        }
    }
}

fn with_least(case: Case) -> (Case, Option<u32>) {
    let least = case.least_moves();
    (case, least)
}

#[test]
fn groups_of_one_size_that_are_partly_empty_or_hold_one_odd_board() {
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for (height, width, most) in [
        (5, 5, 131),
        (9, 8, 65),
        (7, 9, 67),
        (16, 16, 33),
        (17, 17, 35),
        (20, 32, 17),
        (33, 33, 19),
        (12, 64, 9),
        (41, 65, 9),
        (70, 128, 9),
    ] {
        let case = |family: Family, index| {
            Case::corner_to_corner(walls_of(&family.board(height, width, 7, index)))
        };
        let mut unreachable = case(Family::Scatter(0.0), 0);
        unreachable.walls[height as usize / 2].fill(true);
        let ordinary: Vec<_> =
            (0..most).map(|index| with_least(case(Family::Scatter(0.2), index))).collect();
        for odd in [unreachable, case(Family::Snake, 0)].map(with_least) {
            for count in [1, 3, ordinary.len()] {
                let mut cases = ordinary[..count].to_vec();
                cases[random.next_u32() as usize % count] = odd.clone();
                check_batch(&cases);
            }
        }

        // A start and a goal that all share, and that make the lanes mirror their boards.
        let shared_ends = ordinary.into_iter().map(|(mut case, _)| {
            let (row, col) = (height as i32 - 2, width as i32 - 1);
            (case.start, case.goal) = ([(row, col), (row + 1, col)], (1, 1));
            case.walls[row as usize][col as usize] = false;
            with_least(case)
        });
        check_batch(&shared_ends.collect::<Vec<_>>());
    }
}

#[test]
fn batches_of_any_sizes_starts_and_goals() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let scatter = [0.1, 0.2, 0.3, 0.45].map(Family::Scatter);
    let families = [&scatter[..], &[Family::Maze, Family::Rooms, Family::Snake]].concat();
    let mut all: Vec<_> = [12, 25, 40].into_iter().flat_map(hard_shapes).collect();
    // Many corridors in a row, and many large mazes, make the boards after them skip their lanes.
    all.extend(vec![shapes::corridor(25); 40]);
    all.extend((0..20).map(|index| walls_of(&Family::Maze.board(60, 60, 8, index))));
    for index in 0..900 {
        let most = [8, 8, 16, 16, 32, 32, 64, 135][index % 8];
        let [height, width] = [1, 2].map(|least| least + random.next_u32() % (most - least + 1));
        all.push(walls_of(&families[index % families.len()].board(height, width, 8, index as u64)));
    }
    let placed = all
        .into_iter()
        .map(Case::corner_to_corner)
        .filter_map(|mut case| place_at_random(&mut case, &mut random).then(|| with_least(case)));
    let cases: Vec<_> = placed.collect();
    assert!(cases.iter().filter(|(_, least)| least.is_none()).count() > 100);
    check_batch(&cases);
}

#[test]
fn queries_that_share_a_board_and_a_goal_share_a_search() {
    let mut random = ChaCha8Rng::seed_from_u64(9);
    let scattered =
        [0.2, 0.4].map(|density| walls_of(&Family::Scatter(density).board(30, 37, 9, 0)));
    for walls in hard_shapes(25).into_iter().chain(scattered) {
        let (mut case, mut cases) = (Case::corner_to_corner(walls), Vec::new());
        // The last goal is often a wall.
        for (length, goal) in
            [(3, None), (200, None), (127, None), (128, None), (130, Some((2, 4)))]
        {
            place_at_random(&mut case, &mut random);
            let goal = goal.unwrap_or(case.goal);
            for _ in 0..length {
                place_at_random(&mut case, &mut random);
                cases.push(Case { goal, ..case.clone() });
            }
        }
        let puzzles: Vec<_> = cases.iter().map(puzzle_of).collect();
        let on_one_bitmap = |puzzle: &Puzzle| puzzle.with_storage(puzzles[0].board().bitmap());
        let queries: Vec<_> =
            puzzles.iter().map(|puzzle| Query::new(on_one_bitmap(puzzle), false)).collect();
        assert!(shared_goal::groups(&queries, 0..queries.len()).eq([3..203, 330..458, 458..588]));
        let solutions = Solver::new().solve_batch(&queries, || false).unwrap();
        assert!(solutions.map(|found| found.move_count).eq(cases.iter().map(Case::least_moves)));
    }
}

#[test]
fn many_queries_on_one_board_are_solved_on_its_spans() {
    let (mut solver, mut random) = (Solver::new(), ChaCha8Rng::seed_from_u64(10));
    solver.tuning.lanes = false;
    let cave = |seed: usize| {
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        let pick = &mut |count| random.next_u32() as usize % count;
        shapes::rectangles((70, 130), (100 + 25 * seed, (7, 7)), true, pick)
    };
    for walls in (0..12).map(cave).chain(hard_shapes(40)) {
        let mut case = Case::corner_to_corner(walls);
        for _ in 0..100 {
            place_at_random(&mut case, &mut random);
            assert_eq!(
                solver.move_count(&puzzle_of(&case)),
                case.least_moves(),
                "{:?}",
                case.rows()
            );
        }
    }
    let (built, _) = solver.graphs.contents();
    assert!(built > 20, "{built}");
}

/// Every search looks at the stop signal before it begins, so the looks bound the searches.
#[test]
fn a_search_is_shared_only_where_that_is_less_work() {
    for (family, should_share) in [(Family::Maze, true), (Family::Scatter(0.0), false)] {
        let board = family.board(600, 600, 1, 0);
        let starts = (0..200).map(|index| Pose::new(3 * index, index / 3 * 3, false));
        let puzzles: Vec<_> =
            starts.filter_map(|start| Puzzle::new(board.view(), Some(start), None).ok()).collect();
        let queries: Vec<_> = puzzles.iter().map(Query::from).collect();
        let (mut solver, looks) = (Solver::new(), std::cell::Cell::new(0));
        // With its graph, the maze would be as easy as the open board.
        solver.tuning.graph = should_share.then_some(false);
        let counts: Vec<_> = puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect();
        let found = solver.solve_batch(&queries, || looks.replace(looks.get() + 1) > 1 << 30);
        assert!(found.unwrap().map(|found| found.move_count).eq(counts));
        assert_eq!(looks.get() < queries.len(), should_share, "{family:?}: {looks:?}");
    }
}

#[test]
fn a_way_round_that_leaves_the_first_window() {
    let mut solvers = Solvers::on_every_cpu();
    for wall_length in [20, 60, 61, 62, 63, 64, 65, 150, 280, 300] {
        let mut case = Case::corner_to_corner(vec![vec![false; 140]; 300]);
        for row in &mut case.walls[..wall_length] {
            row[70] = true;
        }
        (case.start, case.goal) = ([(3, 60), (3, 61)], (5, 80));
        assert_eq!(solvers.check(&case).is_some(), wall_length < 300);
    }
}

#[test]
fn published_examples() {
    let mut solvers = Solvers::on_every_cpu();
    for line in include_str!("../../../tests/data/published.jsonl").lines() {
        let example: serde_json::Value = serde_json::from_str(line).unwrap();
        let cells: Vec<Vec<u8>> = serde_json::from_value(example["board"].clone()).unwrap();
        let walls = cells.iter().map(|row| row.iter().map(|&cell| cell == 1).collect()).collect();
        let least = solvers.check(&Case::corner_to_corner(walls));
        assert_eq!(least.map(u64::from), example["move_count"].as_u64(), "{line}");
    }
}

#[test]
fn attempts_are_graded_by_the_rules() {
    let (mut solver, mut random) = (Solver::new(), ChaCha8Rng::seed_from_u64(4));
    for index in 0..3000 {
        let board = Family::Scatter(0.1).board(3, 4, 5, index);
        let case = Case::corner_to_corner(walls_of(&board));
        let puzzle = Puzzle::new(board, None, None).unwrap();
        let (mut robot, mut moves, mut first_failure) = (case.start, Vec::new(), None);
        while moves.len() < index as usize % 7 {
            let step = Move::ALL[random.next_u32() as usize % 8];
            match case.step(robot, step.name()) {
                Some(next) => robot = next,
                None if random.next_u32() % 8 != 0 => continue,
                None => first_failure = first_failure.or(Some(moves.len() as u32)),
            }
            moves.push(step);
        }
        let attempt = moves.iter().copied().collect();
        let query = Query { attempt: Some(&attempt), ..Query::from(&puzzle) };
        let solution = solver.solve_batch(&[query], || false).unwrap().next();
        let verdict = solution.unwrap().verdict.unwrap();
        let reaches = case.replays(moves.iter().map(|step| step.name()));
        assert_eq!(verdict.failure.map(|failure| failure.index), first_failure);
        assert_eq!(verdict.reaches_goal, reaches);
        assert_eq!(verdict.shortest, reaches && case.least_moves() == Some(moves.len() as u32));
        let legal = &moves[..first_failure.map_or(moves.len(), |index| index as usize)];
        let end = legal.iter().fold(case.start, |at, step| case.step(at, step.name()).unwrap());
        assert_eq!(verdict.end, pose_of(end));
        assert_eq!(verdict.moves_left, Case { start: end, ..case }.least_moves());
    }
}

/// The queue on each instruction set; then the quadrants, alone and switching to the queue; then the usual choice.
fn field_solvers() -> Vec<Solver> {
    let solver = |cpu, quadrants, may_switch| {
        let tuning = Tuning { quadrants, may_switch, ..Tuning::DEFAULT };
        Solver { cpu, tuning, ..Solver::new() }
    };
    let others = [(Some(true), false), (Some(true), true), (None, true)]
        .map(|(quadrants, may_switch)| solver(Level::new(), quadrants, may_switch));
    every_cpu().into_iter().map(|cpu| solver(cpu, Some(false), true)).chain(others).collect()
}

/// Checks each pose's distance and best moves by a search of its own.
fn check_field(solvers: &mut [Solver], case: &Case) {
    let (board, goal) = (Board::from_rows(case.rows()).unwrap(), case.goal);
    let least_from = |start| (start, Case { start, ..case.clone() }.least_moves());
    let least: std::collections::HashMap<_, _> =
        free_starts(case).into_iter().map(least_from).collect();
    let mut expected = vec![-2; 2 * board.cell_count()];
    for (&robot, moves) in &least {
        let Pose { row, col, vertical } = pose_of(robot);
        let place = (u32::from(vertical) * board.height() + row) * board.width() + col;
        expected[place as usize] = moves.map_or(-1, |moves| moves as i32);
    }
    for solver in solvers {
        let field = solver.distances(&board, Some(Cell::new(goal.0 as u32, goal.1 as u32)));
        let field = field.unwrap();
        assert_eq!(field.as_slice(), expected, "to {goal:?} on\n{}", case.rows().join("\n"));
        let mut best = vec![0xAA; expected.len()];
        crate::search::field::fill_best_moves_on(
            solver.cpu,
            board.width() as usize,
            &expected,
            &mut best,
            &mut Vec::new(),
        );
        let poses = [false, true].into_iter().flat_map(|vertical| {
            let width = board.width();
            (0..board.cell_count() as u32)
                .map(move |cell| Pose::new(cell / width, cell % width, vertical))
        });
        let bits = |pose| field.best_moves(pose).map(|step| 1 << (step as u8 - 1)).sum::<u8>();
        assert_eq!(best, Vec::from_iter(poses.map(bits)));
        for (&robot, &moves) in &least {
            let gains = |step: &Move| {
                let after = case.step(robot, step.name()).and_then(|next| least[&next]);
                after.is_some_and(|after| Some(after + 1) == moves)
            };
            assert_eq!(field.get(pose_of(robot)), moves);
            assert!(field.best_moves(pose_of(robot)).eq(Move::ALL.into_iter().filter(gains)));
        }
    }
}

#[test]
fn distance_fields_hold_at_every_pose() {
    let (mut solvers, mut random) = (field_solvers(), ChaCha8Rng::seed_from_u64(6));
    let tiny = [(1, 1), (1, 4), (4, 1), (3, 4)].into_iter().flat_map(|(h, w)| every_board(h, w));
    let sizes = [(2, 70), (70, 2), (5, 33), (8, 8), (9, 17), (16, 15), (20, 24)];
    let families = [0.0, 0.15, 0.3].map(Family::Scatter).into_iter().chain([Family::Maze]);
    let seeded = families.flat_map(|family| {
        sizes.map(|(height, width)| walls_of(&family.board(height, width, 7, 0)))
    });
    for walls in tiny.chain(seeded).chain(hard_shapes(17)) {
        // The goal may be a wall.
        let [row, col] =
            [walls.len(), walls[0].len()].map(|side| random.next_u32() as usize % side);
        let goal = (row as i32, col as i32);
        check_field(&mut solvers, &Case { goal, ..Case::corner_to_corner(walls) });
    }
    let board = Board::from_rows(["00"]).unwrap();
    assert!(solvers[0].distances(&board, Some(Cell::new(0, 2))).is_err());
}

#[test]
fn distance_fields_agree_on_boards_of_several_words() {
    let (mut solvers, mut random) = (field_solvers(), ChaCha8Rng::seed_from_u64(7));
    let families = [0.0, 0.1, 0.25].map(Family::Scatter).into_iter().chain([Family::Rooms]);
    for (family, width) in families.flat_map(|family| SIDES[1..].iter().map(move |&w| (family, w)))
    {
        let board = family.board(40, width, 8, 0);
        for col in [0, 63, 64, 128, random.next_u32() % width, width - 1] {
            let goal = Cell::new(random.next_u32() % 40, col.min(width - 1));
            let fields: Vec<_> =
                solvers.iter_mut().map(|solver| solver.distances(&board, Some(goal))).collect();
            assert!(fields.iter().all(|field| *field == fields[0]), "{family:?} {width} {goal}");
            let goal = (goal.row as i32, goal.col as i32);
            let case = Case { goal, ..Case::corner_to_corner(walls_of(&board)) };
            assert_eq!(fields[0].as_ref().unwrap().get(Pose::default()), case.least_moves());
        }
    }
}

fn generated(family: Family, height: u32, width: u32) -> Puzzle {
    Puzzle::new(family.board(height, width, 6, 0), None, None).unwrap()
}

#[test]
fn memory_stays_under_ten_bytes_a_cell_with_a_path() {
    for (height, width) in
        [(1024, 1024), (1, 65536), (2, 65536), (65536, 2), (25, 8192), (8192, 65)]
    {
        for family in [Family::Scatter(0.0), Family::Scatter(0.25), Family::Maze, Family::Snake] {
            let mut solver = Solver::new();
            let path = solver.shortest_path(&generated(family, height, width));
            let bytes = solver.single.bytes() + path.map_or(0, |path| path.capacity());
            let per_cell = bytes as f64 / f64::from(height * width);
            assert!(per_cell <= 10.0, "{family:?} {height}x{width}: {per_cell:.1} bytes a cell");
        }
    }
}

/// The worker reserves `scratch_bytes` before a search, and promises to stay within it.
#[test]
fn a_search_takes_no_more_memory_than_is_reserved_for_it() {
    let families = [0.0, 0.25, 0.33].map(Family::Scatter);
    let families = [&families[..], &[Family::Maze, Family::Rooms, Family::Snake]].concat();
    let sizes = [(1500, 1500), (40, 65536), (65536, 21), (21, 65536), (30000, 65)];
    for with_path in [false, true] {
        let mut fullest: f64 = 0.0;
        for ((height, width), &family) in
            sizes.into_iter().flat_map(|size| families.iter().map(move |family| (size, family)))
        {
            // A wall almost across the board makes both sides search most of what they can reach.
            let mut divided = family.board(height, width, 6, 0);
            (2..width).for_each(|col| divided.set_wall(Cell::new(height / 2, col), true));
            let divided = Puzzle::new(divided, None, None).unwrap();
            let corridor = (height == width && family == Family::Maze)
                .then(|| puzzle_of(&Case::corner_to_corner(shapes::corridor(height as usize))));
            for puzzle in [generated(family, height, width), divided].into_iter().chain(corridor) {
                let mut solver = Solver::new();
                solver.solve_batch(&[Query::new(puzzle.view(), with_path)], || false).unwrap();
                let reserved =
                    scratch_bytes(height as usize, width as usize, with_path).max(KEPT_BYTES);
                let share = solver.single.bytes() as f64 / reserved as f64;
                assert!(share <= 1.0, "{family:?} {height}x{width} took {share:.2} of it");
                fullest = fullest.max(share);
            }
        }
        assert!(fullest > 0.5, "too much is reserved: no search took over {fullest:.2} of it");
    }
}

#[test]
fn a_huge_board_gives_its_memory_back() {
    let mut solver = Solver::new();
    solver.shortest_path(&generated(Family::Maze, 2048, 2048)).unwrap();
    assert!(solver.single.bytes() > KEPT_BYTES);
    solver.shortest_path(&generated(Family::Maze, 100, 100)).unwrap();
    assert!(solver.single.bytes() < 200_000);
}

#[test]
fn a_long_search_heeds_the_stop_signal_and_leaves_the_solver_sound() {
    let large = [Family::Maze, Family::Scatter(0.0), Family::Scatter(0.1)]
        .map(|family| (generated(family, 2048, 2048), 1));
    let corridor = puzzle_of(&Case::corner_to_corner(shapes::corridor(1999)));
    for (puzzle, count) in
        large.into_iter().chain([(corridor, 1), (generated(Family::Maze, 20, 20), 99)])
    {
        let mut solver = Solver::new();
        let polls = std::cell::Cell::new(0);
        let on_the_second_poll = || polls.replace(polls.get() + 1) == 1;
        let stopped = solver.solve_batch(&vec![Query::from(&puzzle); count], on_the_second_poll);
        assert_eq!(stopped.unwrap_err(), Stopped);
        assert_eq!(solver.shortest_path(&puzzle), Solver::new().shortest_path(&puzzle));
    }
}
