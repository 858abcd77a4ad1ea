//! A hundred queries on a fresh worker, on boards with many ways that are equally short.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::random_ends;
use crate::support::calls::{Stub, board_of, stack_of};
use crate::support::process::blockmove;
use crate::support::shapes;
use crate::table::{cpu_on_fresh_worker, stack_and_check, three_figures, timed};
use crate::{Args, median};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::process::Command;
use std::time::Duration;

const QUERIES: usize = 100;
const RANDOM_BOARDS: usize = 60;
/// A worker that takes longer is charged what it has spent by then.
const LONGEST_TURN: Duration = Duration::from_secs(2);

pub async fn run(args: &Args) {
    let mut random = ChaCha8Rng::seed_from_u64(args.seed);
    let aisles =
        |width| (format!("12×{width} aisles 4, 5, 3"), shapes::aisles((12, width), 4, 5, 3));
    let mut boards = vec![aisles(4000), aisles(16_000)];
    for cells in [50_000, 200_000, 500_000].into_iter().cycle().take(RANDOM_BOARDS) {
        boards.push(shapes::lattice(cells, &mut |count| random.next_u32() as usize % count));
    }
    let columns = ["Baseline ms", "SolveStacks ×", "The other's ×"];
    let columns = &columns[..2 + usize::from(args.against.is_some())];
    println!("\n| Board | {} |\n| --- |{}", columns.join(" | "), " ---: |".repeat(columns.len()));

    let mut speed_ups = Vec::new();
    for (name, walls) in boards.into_iter().filter(|(name, _)| args.keeps(name)) {
        let (board, mut baseline) = (board_of(&walls), Baseline::default());
        let mut random = ChaCha8Rng::seed_from_u64(args.seed);
        let queries = [(); QUERIES].map(|()| random_ends(&board, u32::MAX, &mut random));
        let unpacked = Unpacked::from(&board);
        let mut run_baseline = || queries.each_ref().map(|one| baseline.move_count(&unpacked, one));
        let (expected, stacks, mut rounds) = (run_baseline(), [stack_of(&queries)], Vec::new());
        for _ in 0..args.rounds {
            let base = timed(|| assert!(run_baseline() == expected));
            let mut round = vec![1e3 * base];
            for binary in [blockmove().get_program().into()].iter().chain(&args.against) {
                let turn = async |stub: &mut Stub| {
                    let _ = tokio::time::timeout(
                        LONGEST_TURN,
                        stack_and_check(stub, &stacks, 1, &expected),
                    )
                    .await;
                };
                round.push(
                    base / cpu_on_fresh_worker(Command::new(binary).arg("serve"), &[], turn).await,
                );
            }
            rounds.push(round);
        }
        let column = |index: usize| median(rounds.iter().map(|round| round[index]));
        let cells: Vec<_> = (0..columns.len()).map(column).map(three_figures).collect();
        println!("| {name} | {} |", cells.join(" | "));
        speed_ups.push(column(1));
    }
    let least = speed_ups.iter().copied().fold(f64::MAX, f64::min);
    println!("\nMedian {:.2}×, least {least:.2}×", median(speed_ups));
}
