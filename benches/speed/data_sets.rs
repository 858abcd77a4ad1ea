//! Distance fields beside a BFS that fills the same field, and the generation of a balanced set.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::fields;
use crate::support::process::blockmove;
use crate::table::{three_figures, timed};
use crate::{Args, median};
use blockmove::Solver;
use std::hint::black_box;

pub fn distance_fields(args: &Args) {
    println!("\n| Boards | Queue search µs | Field µs | Speed-up |\n| --- | ---: | ---: | ---: |");
    let (mut baseline, mut solver) = (Baseline::default(), Solver::new());
    for row in fields().iter().filter(|row| args.keeps(&row.name)) {
        let mut puzzles = (row.make)(args.seed);
        puzzles.truncate(puzzles.len() / 4);
        let cases: Vec<_> =
            puzzles.iter().map(|puzzle| (Unpacked::from(puzzle.board()), puzzle)).collect();
        let mut ours = |puzzle: &blockmove::Puzzle| {
            solver.distances(puzzle.board(), Some(puzzle.goal())).unwrap()
        };
        assert!(cases.iter().all(|(cells, puzzle)| baseline.distances(cells, puzzle) == ours(puzzle).as_slice()));
        let round = |_| {
            let queue = timed(|| {
                cases
                    .iter()
                    .for_each(|(cells, puzzle)| drop(black_box(baseline.distances(cells, puzzle))))
            });
            let field = timed(|| puzzles.iter().for_each(|puzzle| drop(black_box(ours(puzzle)))));
            [queue * 1e6 / puzzles.len() as f64, field * 1e6 / puzzles.len() as f64, queue / field]
        };
        let rounds: Vec<_> = (0..args.rounds).map(round).collect();
        let cells =
            [0, 1, 2].map(|column| three_figures(median(rounds.iter().map(|round| round[column]))));
        println!("| {} | {} |", row.name, cells.join(" | "));
    }
}

pub fn generation(args: &Args) {
    let flags = "--size 6..20 --random-ends --min-moves 1 --max-moves 20 --balance --unique --label --count 200000";
    let round = |_| {
        let before = crate::files::children_cpu_seconds();
        let ended = blockmove().arg("generate").args(flags.split(' ')).output().unwrap();
        let text = String::from_utf8(ended.stdout).unwrap();
        assert!(
            (1..=20)
                .all(|moves| text.matches(&format!("\"move_count\":{moves}}}")).count() == 10_000)
        );
        crate::files::children_cpu_seconds() - before
    };
    println!("\n`generate {flags}`: {:.2} s of CPU", median((0..args.rounds).map(round)));
}
