//! The worker's CPU time for text rows beside that for the same boards as bitmaps, all with ids.

use crate::boards::boards;
use crate::support::calls::case_of;
use crate::support::process::Worker;
use crate::table::{requests, three_figures};
use crate::threads::{Grpcio, Load};
use crate::{Args, median};
use blockmove::internals::Family;
use blockmove::{Puzzle, Solver};

/// A side, how many boards there are, how many go in a request, and how often all are sent.
const ROWS: [(u32, usize, usize, usize); 3] =
    [(10, 20_000, 1000, 15), (20, 20_000, 1000, 8), (100, 2000, 100, 8)];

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
    println!("\n| Side |{}", " Bitmaps, ns a board | Text rows | Ratio |".repeat(workers.len()));
    println!("| --- |{}", " ---: |".repeat(3 * workers.len()));
    for (side, count, per_request, passes) in ROWS {
        let puzzles = boards(Family::Scatter(0.2), (side, side), count, true, args.seed);
        let (loads, mut rounds) =
            ([false, true].map(|as_text| load(&puzzles, per_request, as_text)), Vec::new());
        for _ in 0..args.rounds {
            let mut round = Vec::new();
            for worker in &workers {
                for load in &loads {
                    let before = worker.cpu_time();
                    load.send(grpcio.as_mut(), worker, "SolveBatch", passes).await;
                    round.push(
                        (worker.cpu_time() - before).as_secs_f64() * 1e9 / (passes * count) as f64,
                    );
                }
                round.push(round[round.len() - 1] / round[round.len() - 2]);
            }
            rounds.push(round);
        }
        let column = |at: usize| three_figures(median(rounds.iter().map(|round| round[at])));
        println!("| {side} | {} |", Vec::from_iter((0..rounds[0].len()).map(column)).join(" | "));
    }
}
