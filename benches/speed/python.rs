//! The Python package's calls against the baseline, counting all CPU time.

use crate::baseline::{Baseline, Unpacked};
use crate::support::process::{Worker, blockmove};
use crate::table::{three_figures, timed};
use crate::{Args, median};
use blockmove::Puzzle;
use blockmove::internals::read_boards;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

pub const SCRIPT: &str = "clients/python/benchmark.py";

/// Runs one of the script's functions, which prints a name and a figure on each line.
pub fn figures(
    python: &Path,
    function: &str,
    arguments: &[&dyn AsRef<OsStr>],
    worker: &Worker,
) -> Vec<(String, f64)> {
    let mut command = Command::new(python);
    command.args([SCRIPT, function]).args(arguments);
    let ended =
        command.args([&worker.address, &worker.child.id().to_string()]).output().expect("--python");
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    let figure = |line: &str| {
        line.rsplit_once(' ').map(|(name, figure)| (name.to_owned(), figure.parse().unwrap()))
    };
    String::from_utf8_lossy(&ended.stdout).lines().filter_map(figure).collect()
}

/// Prints the median of each figure that the rounds give.
pub fn print_medians(args: &Args, mut round: impl FnMut() -> Vec<(String, f64)>) {
    let rounds: Vec<_> = (0..args.rounds).map(|_| round()).collect();
    for (index, (name, _)) in rounds[0].iter().enumerate() {
        println!(
            "| {name} | {} |",
            three_figures(median(rounds.iter().map(|round| round[index].1)))
        );
    }
}

pub fn run(args: &Args, python: &Path) {
    println!("\n| Boards | Call | CPU µs | Speed-up |\n| --- | --- | ---: | ---: |");
    let (folder, worker) = (tempfile::tempdir().unwrap(), Worker::start(&[]));
    let [boards, counts] = ["boards.npy", "counts"].map(|name| folder.path().join(name));
    for (side, count) in [(10, 200_000), (100, 5000)] {
        let flags = format!("generate --solvable --size {side} -n {count} --seed {} -o", args.seed);
        assert!(blockmove().args(flags.split(' ')).arg(&boards).status().unwrap().success());
        let case = |board| (Unpacked::from(&board), Puzzle::new(board, None, None).unwrap());
        let cases: Vec<_> = read_boards(&boards).unwrap().into_iter().map(case).collect();
        let mut baseline = Baseline::default();
        let mut run_baseline = || -> Vec<u8> {
            let moves = cases.iter().map(|(cells, puzzle)| baseline.move_count(cells, puzzle));
            moves.flat_map(|moves| moves.unwrap().to_le_bytes()).collect()
        };
        let expected = run_baseline();
        std::fs::write(&counts, &expected).unwrap();

        let round = |_| {
            let base = timed(|| assert!(run_baseline() == expected)) / f64::from(count);
            let call = |(name, seconds): (String, f64)| (name, [seconds * 1e6, base / seconds]);
            figures(python, "calls", &[&boards, &counts], &worker)
                .into_iter()
                .map(call)
                .collect::<Vec<_>>()
        };
        let rounds: Vec<_> = (0..args.rounds).map(round).collect();
        for (call, (name, _)) in rounds[0].iter().enumerate() {
            let cells = [0, 1]
                .map(|cell| three_figures(median(rounds.iter().map(|round| round[call].1[cell]))));
            println!("| {side}×{side} | `{name}` | {} |", cells.join(" | "));
        }
    }
    println!("\n| Call and reference | Ratio of CPU time |\n| --- | ---: |");
    print_medians(args, || figures(python, "forms", &[&args.seed.to_string()], &worker));
}
