//! SolveBatch as most clients call it: boards with ids, as text rows and as bitmaps.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::boards;
use crate::support::calls::case_of;
use crate::support::process::Worker;
use crate::table::{requests, three_figures, timed};
use crate::threads::{Grpcio, Load};
use crate::{Args, median};
use blockmove::internals::Family;
use blockmove::{Puzzle, Solver};

/// A name, a kind of board and its side, how many boards there are, how many go in a request, and
/// how often all are sent.
const ROWS: [(&str, Family, u32, usize, usize, usize); 6] = [
    ("5×5 scatter 20%", Family::Scatter(0.2), 5, 20_000, 1000, 15),
    ("10×10 scatter 20%", Family::Scatter(0.2), 10, 20_000, 1000, 15),
    ("20×20 scatter 20%", Family::Scatter(0.2), 20, 20_000, 1000, 8),
    ("100×100 scatter 20%", Family::Scatter(0.2), 100, 2000, 100, 8),
    ("20×20 maze", Family::Maze, 20, 20_000, 1000, 8),
    ("100×100 maze", Family::Maze, 100, 2000, 100, 2),
];

fn load(puzzles: &[Puzzle], per_request: usize, as_text: bool) -> Load {
    let (mut batches, mut solver) = (requests(puzzles, per_request, false), Solver::new());
    for (index, (sent, puzzle)) in
        batches.iter_mut().flat_map(|batch| &mut batch.puzzles).zip(puzzles).enumerate()
    {
        sent.id = format!("board-{index}");
        if as_text {
            (sent.bitmap, sent.rows) = (None, case_of(puzzle.board()).rows());
        }
    }
    Load {
        batches,
        stacks: Vec::new(),
        expected: puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect(),
    }
}

pub async fn run(args: &Args) {
    let mut grpcio = args.python.as_deref().map(Grpcio::start);
    let workers: Vec<_> = [Worker::start(&[])].into_iter().chain(args.other_worker()).collect();
    let headings = " Bitmaps µs | Bitmaps × | Text rows µs | Text rows × | Text ÷ bitmaps |";
    println!("\n| Boards | Baseline µs |{}", headings.repeat(workers.len()));
    println!("| --- | ---: |{}", " ---: |".repeat(5 * workers.len()));
    let mut baseline = Baseline::default();
    for (name, family, side, count, per_request, passes) in ROWS {
        let puzzles = boards(family, (side, side), count, true, args.seed);
        let cases: Vec<_> = puzzles.iter().map(|one| (Unpacked::from(one.board()), one)).collect();
        let (loads, mut rounds) =
            ([false, true].map(|as_text| load(&puzzles, per_request, as_text)), Vec::new());
        for _ in 0..args.rounds {
            let pass = timed(|| {
                let counts = cases.iter().map(|(cells, one)| baseline.move_count(cells, one));
                assert!(counts.eq(loads[0].expected.iter().copied()));
            });
            let base = pass * 1e6 / count as f64;
            let mut round = vec![base];
            for worker in &workers {
                let mut times = Vec::new();
                for load in &loads {
                    let before = worker.cpu_time();
                    load.send(grpcio.as_mut(), worker, "SolveBatch", passes).await;
                    let seconds = (worker.cpu_time() - before).as_secs_f64();
                    times.push(seconds * 1e6 / (passes * count) as f64);
                }
                round.extend(times.iter().flat_map(|&time| [time, base / time]));
                round.push(times[1] / times[0]);
            }
            rounds.push(round);
        }
        let column = |at: usize| three_figures(median(rounds.iter().map(|round| round[at])));
        println!("| {name} | {} |", Vec::from_iter((0..rounds[0].len()).map(column)).join(" | "));
    }
}
