//! The baseline against the search and the whole server, family by family.

use crate::baseline::{Baseline, Unpacked};
use crate::support::calls::{Stub, connect, request, send_all};
use crate::support::process::Worker;
use crate::{median, seconds};
use blockmove::internals::proto::{self, SolveBatchRequest};
use blockmove::internals::{Family, read_boards};
use blockmove::{Board, Cell, Pose, Puzzle, Solver, Task};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::path::PathBuf;

/// Each round times all contenders back to back, so that a noisy spell hits them alike.
const ROUNDS: usize = 7;
/// Each contender repeats its pass over the boards for about this long in a round.
const SECONDS_A_TURN: f64 = 0.15;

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

fn random_queries(map: &Board, seed: u64) -> Vec<Puzzle> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let queries = std::iter::repeat_with(|| {
        let [first, goal] = [(); 2]
            .map(|()| Cell::new(random.next_u32() % map.height(), random.next_u32() % map.width()));
        let start = Pose::new(first.row, first.col, random.next_u32() % 2 == 0);
        Puzzle::new(map.clone(), Some(start), Some(goal)).ok().filter(|_| map.is_free(goal))
    });
    queries.flatten().take(100).collect()
}

pub fn requests(puzzles: &[Puzzle], a_request: usize) -> Vec<SolveBatchRequest> {
    let on_wire = |puzzle: &Puzzle| proto::Puzzle::from(Task::from(puzzle.clone()));
    puzzles
        .chunks(a_request)
        .map(|chunk| request(chunk.iter().map(on_wire).collect::<Vec<_>>()))
        .collect()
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
            assert_eq!(
                (answer.index, answer.move_count),
                (answered as u64, expected[answered % expected.len()])
            );
            answered += 1;
        }
    }
    assert_eq!(answered, passes * expected.len());
}

/// Seconds a board.
fn timed<T>(
    boards: &[T],
    expected: &[Option<u32>],
    mut solve: impl FnMut(&T) -> Option<u32>,
) -> f64 {
    let (mut total, mut passes) = (0.0, 0);
    while total < SECONDS_A_TURN {
        total += seconds(|| {
            boards.iter().zip(expected).for_each(|(board, &moves)| assert_eq!(solve(board), moves))
        });
        passes += 1;
    }
    total / (passes * boards.len()) as f64
}

/// Prints a row, and returns its speed-up.
async fn row(name: &str, puzzles: Vec<Puzzle>, a_request: usize) -> f64 {
    let (mut baseline, mut solver) = (Baseline::default(), Solver::new());
    let unpacked: Vec<_> = puzzles.iter().cloned().map(Unpacked::from).collect();
    let expected: Vec<_> = unpacked.iter().map(|board| baseline.move_count(board)).collect();
    let (worker, requests) = (Worker::start(&[]), requests(&puzzles, a_request));
    let mut stub = connect(&worker).await;
    stream_and_check(&mut stub, &requests, 1, &expected).await;

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        let search = timed(&puzzles, &expected, |puzzle| solver.move_count(puzzle));
        let with_path = timed(&puzzles, &expected, |puzzle| {
            solver.shortest_path(puzzle).map(|path| path.len() as u32)
        });
        let base = timed(&unpacked, &expected, |board| baseline.move_count(board));
        let (passes, before) =
            ((SECONDS_A_TURN / search / puzzles.len() as f64).ceil(), worker.cpu_time());
        stream_and_check(&mut stub, &requests, passes as usize, &expected).await;
        let server = (worker.cpu_time() - before).as_secs_f64() / passes / puzzles.len() as f64;
        rounds.push([
            base * 1e6,
            search * 1e6,
            with_path * 1e6,
            server * 1e6,
            with_path / search,
            base / server,
        ]);
    }
    let [base, search, with_path, server, path_cost, speed_up] =
        std::array::from_fn(|column| median(rounds.iter().map(|round| round[column])));
    let [base, search, with_path, server, shown] =
        [base, search, with_path, server, speed_up].map(three_figures);
    println!(
        "| {name} | {a_request} | {base} | {search} | {with_path} ({path_cost:.1}×) | {server} | **{shown}×** |"
    );
    speed_up
}

fn three_figures(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 2.0) as usize)
}

pub async fn speed_table(seed: u64, maps: Option<PathBuf>, only: String) {
    use Family::{Maze, Scatter, Snake};
    println!(
        "\n| Boards | A request | Baseline µs | Search µs | With a path µs | Server CPU µs | Speed-up |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let families = [
        ("10×10 scatter 20%", Scatter(0.2), 10, 50_000, 1000),
        ("100×100 scatter 10%", Scatter(0.1), 100, 1000, 100),
        ("100×100 scatter 20%", Scatter(0.2), 100, 1000, 100),
        ("100×100 scatter 30%", Scatter(0.3), 100, 1000, 100),
        ("100×100 raw 25%", Scatter(0.25), 100, 1000, 100),
        ("100×100 maze", Maze, 100, 1000, 100),
        ("100×100 snake", Snake, 100, 1000, 100),
        ("1024×1024 scatter 20%", Scatter(0.2), 1024, 24, 1),
        ("1024×1024 maze", Maze, 1024, 24, 1),
    ];
    for (name, family, side, count, a_request) in
        families.into_iter().filter(|(name, ..)| name.contains(&only))
    {
        row(name, boards(family, (side, side), count, !name.contains("raw"), seed), a_request)
            .await;
    }

    let Some(folder) = maps else { return };
    let mut paths: Vec<_> =
        folder.read_dir().expect("--maps").map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let mut logs = Vec::new();
    for path in
        paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "map"))
    {
        let (map, name) =
            (read_boards(path).unwrap().remove(0), path.file_stem().unwrap().to_string_lossy());
        if map.height() * map.width() >= 50_000 && name.contains(&only) {
            logs.push(row(&name, random_queries(&map, seed), 1).await.ln());
        }
    }
    println!(
        "\nThe maps' geometric mean: {:.1}×",
        (logs.iter().sum::<f64>() / logs.len() as f64).exp()
    );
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
            let puzzles = boards(
                family,
                (height, width),
                (4_000_000 / (height * width) as usize).max(4),
                true,
                seed,
            );
            let (mut baseline, mut solver) = (Baseline::default(), Solver::new());
            let expected: Vec<_> =
                puzzles.iter().map(|puzzle| baseline.move_count(&puzzle.clone().into())).collect();
            let rounds =
                (0..3).map(|_| timed(&puzzles, &expected, |puzzle| solver.move_count(puzzle)));
            format!("{:.2}", median(rounds) * 1e9 / f64::from(height * width))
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
    let a_board = timed(&texts, &[Some(100); 500], |rows| {
        Board::from_rows(rows).ok().map(|board| board.height())
    });
    println!("\nText rows, 100×100: {:.1} GB/s", 1e4 / a_board / 1e9);
}
