//! Hunts for the boards on which one query is slowest beside the baseline: repeated tiles and aisles.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::random_ends;
use crate::support::calls::{Stub, board_of};
use crate::support::process::blockmove;
use crate::support::shapes;
use crate::table::{cpu_on_fresh_worker, stack_and_check, stacks, three_figures};
use crate::{Args, median, percentile, seconds};
use blockmove::Puzzle;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::path::Path;
use std::process::Command;

const RANDOM_BOARDS: usize = 1000;
const CELLS: [usize; 3] = [500_000, 1_000_000, 2_000_000];
/// Quicker boards are left out, since the call itself would be much of their cost.
const LEAST_BASELINE_SECONDS: f64 = 1e-3;
/// So many of the slowest are measured again in full, beside the known ones.
const FINALISTS: usize = 8;

/// The baseline's milliseconds, and the worker's CPU time over that: without a path, and with one.
async fn measure(
    baseline: &mut Baseline,
    puzzle: &Puzzle,
    binary: &Path,
    least_seconds: f64,
) -> Option<[f64; 3]> {
    let unpacked = Unpacked::from(puzzle.board());
    let expected = [baseline.move_count(&unpacked, puzzle)];
    let base = seconds(|| assert_eq!([baseline.move_count(&unpacked, puzzle)], expected));
    (base >= least_seconds).then_some(())?;
    let mut round = [1e3 * base; 3];
    for (with_path, ratio) in [false, true].into_iter().zip(&mut round[1..]) {
        let stacks = stacks(std::slice::from_ref(puzzle), 1, with_path);
        let turn = async |stub: &mut Stub| stack_and_check(stub, &stacks, 1, &expected).await;
        *ratio = cpu_on_fresh_worker(Command::new(binary).arg("serve"), &[], turn).await / base;
    }
    Some(round)
}

pub async fn run(args: &Args) {
    let (mut random, mut baseline) = (ChaCha8Rng::seed_from_u64(args.seed), Baseline::default());
    let ours = std::path::PathBuf::from(blockmove().get_program());
    let mut found = Vec::new();
    for (index, cells) in CELLS.into_iter().cycle().take(RANDOM_BOARDS).enumerate() {
        let pick = &mut |count| random.next_u32() as usize % count;
        let (name, walls) = if index % 5 == 0 {
            shapes::lattice(cells, pick)
        } else {
            shapes::any_tiled(cells, pick)
        };
        let board = board_of(&walls);
        let corners = Puzzle::new(board.clone(), None, None).ok().filter(|_| index % 2 == 0);
        let puzzle = corners.unwrap_or_else(|| random_ends(&board, u32::MAX, &mut random));
        if let Some([_, count, path]) =
            measure(&mut baseline, &puzzle, &ours, LEAST_BASELINE_SECONDS).await
        {
            found.push((count.max(path), name, puzzle));
        }
    }
    found.sort_by(|one, other| other.0.total_cmp(&one.0));
    let [middle, high] = [0.5, 0.95].map(|share| percentile(found.iter().map(|one| one.0), share));
    println!(
        "\nOf {} boards, the median takes {middle:.2} times the baseline, and p95 {high:.2}",
        found.len()
    );

    let others = if args.against.is_some() { " The other's | With a path |" } else { "" };
    println!("\n| Board | Baseline ms | CPU ÷ baseline | With a path |{others}");
    println!("| --- |{}", " ---: |".repeat(3 + 2 * usize::from(args.against.is_some())));
    let known = [7, 8].map(|every| {
        let board = board_of(&shapes::tiled(shapes::SLOW_TILE, (30, 16_000), every));
        (
            0.0,
            format!("30×16000 tiled {}, {every}", shapes::SLOW_TILE),
            Puzzle::new(board, None, None).unwrap(),
        )
    });
    for (_, name, puzzle) in found.into_iter().take(FINALISTS).chain(known) {
        let mut rounds = Vec::new();
        for _ in 0..args.rounds {
            let mut round = Vec::from(measure(&mut baseline, &puzzle, &ours, 0.0).await.unwrap());
            if let Some(other) = &args.against {
                round.extend(&measure(&mut baseline, &puzzle, other, 0.0).await.unwrap()[1..]);
            }
            rounds.push(round);
        }
        let column = |at: usize| three_figures(median(rounds.iter().map(|round| round[at])));
        println!("| {name} | {} |", Vec::from_iter((0..rounds[0].len()).map(column)).join(" | "));
    }
}
