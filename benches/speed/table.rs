//! The baseline against the search and the whole server, row by row.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::{Row, boards, random_ends};
use crate::support::calls::{
    Stub, board_of, case_of, connect, request, send_all, stack_of, standard, unary,
};
use crate::support::process::{Worker, blockmove, cpu_time};
use crate::{Args, median, seconds};
use blockmove::internals::proto::{self, SolveBatchRequest, SolveStacksRequest};
use blockmove::internals::{Family, read_boards};
use blockmove::{Board, Cell, Puzzle, Query, Solver, Task};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each contender repeats its pass over the boards for about this long in a round.
const SECONDS_PER_TURN: f64 = 0.1;
const QUERIES_PER_MAP: usize = 500;

pub fn requests(puzzles: &[Puzzle], per_request: usize, with_path: bool) -> Vec<SolveBatchRequest> {
    let on_wire =
        |puzzle: &Puzzle| proto::Puzzle { with_path, ..Task::from(puzzle.clone()).into() };
    let in_one = |puzzles: &[Puzzle]| request(puzzles.iter().map(on_wire).collect::<Vec<_>>());
    puzzles.chunks(per_request).map(in_one).collect()
}

/// Sends the requests `passes` times on one stream, and checks every answer.
pub async fn stream_and_check(
    stub: &mut Stub,
    requests: &[SolveBatchRequest],
    passes: usize,
    expected: &[Option<u32>],
) {
    let owned: std::sync::Arc<[_]> = requests.into();
    let all = (0..passes * requests.len()).map(move |index| owned[index % owned.len()].clone());
    let (mut responses, mut answered) = (send_all(stub, all).await, 0);
    while let Some(response) = responses.message().await.unwrap() {
        for answer in response.answers {
            let moves = expected[answered % expected.len()];
            assert_eq!((answer.index, answer.move_count), (answered as u64, moves));
            assert!(answer.path.is_empty() || Some(answer.path.len() as u32) == moves);
            answered += 1;
        }
    }
    assert_eq!(answered, passes * expected.len());
}

/// None when the boards differ in size.
pub fn stacks(puzzles: &[Puzzle], per_request: usize, with_path: bool) -> Vec<SolveStacksRequest> {
    let size = |puzzle: &Puzzle| (puzzle.board().height(), puzzle.board().width());
    let chunks = puzzles
        .chunks(per_request)
        .filter(|chunk| chunk.iter().all(|puzzle| size(puzzle) == size(&puzzles[0])));
    chunks.map(|chunk| SolveStacksRequest { with_path, ..stack_of(chunk) }).collect()
}

pub async fn stack_and_check(
    stub: &mut Stub,
    stacks: &[SolveStacksRequest],
    passes: usize,
    expected: &[Option<u32>],
) {
    let count_of = |moves: &Option<u32>| moves.map_or(-1, |moves| moves as i32).to_le_bytes();
    let (expected_bytes, mut answered): (Vec<u8>, _) =
        (expected.iter().flat_map(count_of).collect(), 0);
    let all = Vec::from(stacks).into_iter().cycle().take(passes * stacks.len());
    let mut responses = stub.solve_stacks(tokio_stream::iter(all)).await.unwrap().into_inner();
    while let Some(response) = responses.message().await.unwrap() {
        assert_eq!(response.first_index, answered as u64);
        let mut counts = &response.move_counts[..];
        while !counts.is_empty() {
            let wanted = &expected_bytes[4 * (answered % expected.len())..];
            let length = wanted.len().min(counts.len());
            assert!(counts.split_off(..length) == Some(&wanted[..length]));
            answered += length / 4;
        }
    }
    assert_eq!(answered, passes * expected.len());
}

/// The seconds that one `pass` takes.
pub fn timed(mut pass: impl FnMut()) -> f64 {
    let (mut total, mut passes) = (0.0, 0.0);
    while total < SECONDS_PER_TURN {
        (total, passes) = (total + seconds(&mut pass), passes + 1.0);
    }
    total / passes
}

/// The CPU seconds that a server spends on one pass.
pub async fn cpu_per_pass(process: u32, mut run: impl AsyncFnMut(usize)) -> f64 {
    let (began, before) = (std::time::Instant::now(), cpu_time(process));
    let (mut passes, mut done) = (1, 0);
    while began.elapsed().as_secs_f64() < SECONDS_PER_TURN {
        run(passes).await;
        (done, passes) = (done + passes, 4 * passes);
    }
    (cpu_time(process) - before).as_secs_f64() / done as f64
}

/// The CPU seconds that a worker spends on `run`, whose boards it has not seen. It first answers `warm_up`.
pub async fn cpu_on_fresh_worker(
    serve: &mut Command,
    warm_up: &[Puzzle],
    run: impl AsyncFnOnce(&mut Stub),
) -> f64 {
    let worker = Worker::run(serve);
    let mut stub = connect(&worker).await;
    // A process's first call costs about a millisecond, whatever its board.
    unary(&mut stub, standard()).await.unwrap();
    let mut responses = send_all(&mut stub, requests(warm_up, 1, false)).await;
    while responses.message().await.unwrap().is_some() {}
    let before = worker.cpu_time();
    run(&mut stub).await;
    (worker.cpu_time() - before).as_secs_f64()
}

fn per_request(board: &Board) -> usize {
    match board.height().max(board.width()) {
        ..=32 => 1000,
        33..=100 => 200,
        _ => 1,
    }
}

/// Where a row's passes are made.
enum Server<'a> {
    Running(Worker),
    /// Each pass gets a fresh worker of this binary, so that no graph is reused. The puzzles warm
    /// it up.
    Fresh(PathBuf, &'a [Puzzle]),
}

impl Server<'_> {
    async fn cpu_per_pass(&self, run: impl AsyncFn(&mut Stub, usize)) -> f64 {
        match self {
            Self::Running(worker) => {
                let mut stub = connect(worker).await;
                cpu_per_pass(worker.child.id(), async |passes| run(&mut stub, passes).await).await
            }
            Self::Fresh(binary, warm_up) => {
                cpu_on_fresh_worker(Command::new(binary).arg("serve"), warm_up, async |stub| {
                    run(stub, 1).await
                })
                .await
            }
        }
    }
}

/// Prints a row, and returns its speed-ups through SolveBatch and through SolveStacks. Given a
/// `warm_up`, each pass has a fresh worker or solver.
async fn measure(
    args: &Args,
    name: &str,
    puzzles: Vec<Puzzle>,
    with_path: bool,
    warm_up: Option<&[Puzzle]>,
) -> [f64; 2] {
    let (mut baseline, mut solver) = (Baseline::default(), Solver::new());
    let on_each_board = || puzzles.chunk_by(|a, b| a.board() == b.board());
    let shares_board = on_each_board().all(|queries| queries.len() >= QUERIES_PER_MAP);
    let unpacked: Vec<_> =
        on_each_board().map(|queries| (Unpacked::from(queries[0].board()), queries)).collect();
    let mut run_baseline = || -> Vec<_> {
        let all = unpacked
            .iter()
            .flat_map(|(board, queries)| queries.iter().map(move |puzzle| (board, puzzle)));
        all.map(|(board, puzzle)| baseline.move_count(board, puzzle)).collect()
    };
    let expected = run_baseline();
    let per_request = puzzles.iter().map(|puzzle| per_request(puzzle.board())).min().unwrap();
    let requests = requests(&puzzles, per_request, with_path);
    let stacks =
        stacks(&puzzles, if shares_board { QUERIES_PER_MAP } else { per_request }, with_path);
    let mut queries: Vec<_> = puzzles.iter().map(Query::from).collect();
    queries.iter_mut().for_each(|query| query.with_path = with_path);
    let server = |binary: PathBuf| match warm_up {
        Some(warm_up) => Server::Fresh(binary, warm_up),
        None => Server::Running(Worker::run(Command::new(binary).arg("serve"))),
    };
    let (worker, other) =
        (server(blockmove().get_program().into()), args.against.clone().map(server));

    // Each round times all contenders back to back, so that a noisy spell hits them alike.
    let mut rounds = Vec::new();
    for _ in 0..args.rounds {
        let search = timed(|| {
            if warm_up.is_some() {
                solver = Solver::new();
            }
            for (queries, expected) in queries.chunks(per_request).zip(expected.chunks(per_request))
            {
                let solutions = solver.solve_batch(queries, || false).unwrap();
                assert!(solutions.map(|found| found.move_count).eq(expected.iter().copied()));
            }
        });
        let base = timed(|| assert_eq!(run_baseline(), expected));
        let through_batches = async |server: &Server| {
            server
                .cpu_per_pass(async |stub, passes| {
                    stream_and_check(stub, &requests, passes, &expected).await
                })
                .await
        };
        let through_stacks = async |server: &Server| {
            let run = async |stub: &mut Stub, passes| {
                stack_and_check(stub, &stacks, passes, &expected).await
            };
            if stacks.is_empty() { f64::NAN } else { server.cpu_per_pass(run).await }
        };
        let (batch, stack) = (through_batches(&worker).await, through_stacks(&worker).await);
        let mut round =
            [base, search, batch, stack].map(|time| time * 1e6 / puzzles.len() as f64).to_vec();
        round.extend([base / batch, base / stack]);
        if let Some(other) = &other {
            round.extend([base / through_batches(other).await, base / through_stacks(other).await]);
        }
        rounds.push(round);
    }
    let column = |index: usize| median(rounds.iter().map(|round| round[index]));
    let cells: Vec<_> = (0..rounds[0].len()).map(|index| three_figures(column(index))).collect();
    println!("| {name} | {} |", cells.join(" | ").replace("NaN", ""));
    [column(4), column(5)]
}

pub fn three_figures(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 3.0) as usize)
}

fn print_heading(args: &Args) {
    let mut columns =
        vec!["Baseline µs", "Search µs", "Batch µs", "Stacks µs", "SolveBatch ×", "SolveStacks ×"];
    if args.against.is_some() {
        columns.extend(["The other's SolveBatch ×", "The other's SolveStacks ×"]);
    }
    println!("\n| Boards | {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(columns.len()));
}

pub async fn speed_table(args: &Args, rows: Vec<Row>) {
    print_heading(args);
    for row in rows.iter().filter(|row| args.keeps(&row.name)) {
        let puzzles = (row.make)(args.seed);
        // A worker recognises a large board that comes again. So large boards get a single pass,
        // after a warm-up on other boards.
        let warm_up = (per_request(puzzles[0].board()) == 1).then(|| (row.make)(args.seed + 1));
        measure(args, &row.name, puzzles, row.with_path, warm_up.as_deref()).await;
    }
}

pub async fn maps(args: &Args, folder: &Path) {
    print_heading(args);
    let mut speed_ups = Vec::new();
    for path in map_files(folder) {
        let map = read_boards(&path).unwrap().remove(0);
        let name = path.strip_prefix(folder).unwrap().to_string_lossy();
        let name = name.trim_end_matches(".gz").trim_end_matches(".map");
        if map.height() * map.width() >= 50_000 && args.keeps(name) {
            // Half the queries are on a copy that is upside down.
            let mut random = ChaCha8Rng::seed_from_u64(args.seed);
            let mut walls = case_of(&map).walls;
            walls.reverse();
            let both = [map.clone(), board_of(&walls)];
            let query = |index| random_ends(&both[index / QUERIES_PER_MAP], u32::MAX, &mut random);
            let mut queries: Vec<_> = (0..2 * QUERIES_PER_MAP).map(query).collect();
            let counts = measure(args, name, queries.clone(), false, Some(&[])).await;
            let with_paths = format!("{name}, with paths");
            let paths = measure(args, &with_paths, queries.clone(), true, Some(&[])).await;
            speed_ups.push([counts, paths].concat());
            if speed_ups.len() == 1 {
                for on_one_map in queries.chunks_mut(QUERIES_PER_MAP) {
                    let goal = Some(on_one_map[0].goal());
                    for query in on_one_map {
                        *query =
                            Puzzle::new(query.board().clone(), Some(query.start()), goal).unwrap();
                    }
                }
                measure(args, &format!("{name}, all to one goal"), queries, false, Some(&[])).await;
            }
        }
    }
    let calls = ["SolveBatch", "SolveStacks", "SolveBatch with paths", "SolveStacks with paths"];
    for (call, name) in calls.into_iter().enumerate() {
        let all = speed_ups.iter().map(|row| row[call]);
        let mean = (all.clone().map(f64::ln).sum::<f64>() / speed_ups.len() as f64).exp();
        println!("\n{name}: geometric mean {mean:.1}×, least {:.1}×", all.fold(f64::MAX, f64::min));
    }
}

/// The map files in a folder, and then those in its subfolders.
fn map_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        folder.read_dir().expect("--maps").map(|entry| entry.unwrap().path()).collect();
    paths.sort_by_key(|path| (path.is_dir(), path.clone()));
    let maps_of = |path: PathBuf| match path.to_string_lossy().trim_end_matches(".gz") {
        _ if path.is_dir() => map_files(&path),
        name => Vec::from_iter(name.ends_with(".map").then(|| path.clone())),
    };
    paths.into_iter().flat_map(maps_of).collect()
}

pub fn growth(seed: u64) {
    let sizes = [(100, 100), (1024, 1024), (4096, 4096), (2, 65_536), (65_536, 2)];
    println!(
        "\n| Search, ns a cell | {} |",
        sizes.map(|(height, width)| format!("{height}×{width}")).join(" | ")
    );
    println!("| --- |{}", " ---: |".repeat(sizes.len()));
    for (name, family) in
        [("open", Family::Scatter(0.0)), ("maze", Family::Maze), ("snake", Family::Snake)]
    {
        let cells = sizes.map(|(height, width)| {
            let count = (4_000_000 / (height * width) as usize).max(4);
            let mut puzzles = boards(family, (height, width), count, true, seed);
            // Open boards and snakes repeat. So some cells of the last row spell each board's number.
            for (number, puzzle) in puzzles.iter_mut().enumerate().filter(|_| height.min(width) > 2)
            {
                let mut walls = case_of(puzzle.board()).walls;
                (0..10)
                    .for_each(|bit| walls[height as usize - 1][2 * bit] ^= number >> bit & 1 == 1);
                *puzzle = Puzzle::new(board_of(&walls), None, None).unwrap();
            }
            let mut baseline = Baseline::default();
            let expected: Vec<_> = puzzles
                .iter()
                .map(|puzzle| baseline.move_count(&puzzle.board().into(), puzzle))
                .collect();
            let mut pass = || {
                // A new one has no graphs from the pass before.
                let mut solver = Solver::new();
                assert!(
                    puzzles
                        .iter()
                        .map(|puzzle| solver.move_count(puzzle))
                        .eq(expected.iter().copied())
                )
            };
            let per_board = median((0..3).map(|_| timed(&mut pass))) / puzzles.len() as f64;
            format!("{:.2}", per_board * 1e9 / f64::from(height * width))
        });
        println!("| {name} | {} |", cells.join(" | "));
    }

    let rows = |puzzle: &Puzzle| {
        let digit = |row, col| if puzzle.board().is_free(Cell::new(row, col)) { '0' } else { '1' };
        (0..100)
            .map(|row| (0..100).map(|col| digit(row, col)).collect::<String>())
            .collect::<Vec<_>>()
    };
    let texts: Vec<_> =
        boards(Family::Scatter(0.2), (100, 100), 500, false, seed).iter().map(rows).collect();
    let pass = timed(|| assert!(texts.iter().all(|rows| Board::from_rows(rows).is_ok())));
    println!("\nText rows, 100×100: {:.1} GB/s", 500.0 * 1e4 / pass / 1e9);
}
