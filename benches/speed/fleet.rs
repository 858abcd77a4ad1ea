//! A long job on one healthy worker, and on that worker beside a bad one.

use crate::support::process::{Worker, blockmove};
use crate::{Args, median};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

const BOARDS: usize = 200_000;

/// The job's seconds, and the longest gap in its output.
fn job(file: &Path, workers: &[&Worker]) -> (f64, f64) {
    let mut command = blockmove();
    command.arg("solve").args([file; 50]).stdout(Stdio::piped());
    command.args(workers.iter().flat_map(|worker| ["--server".into(), worker.url()]));
    let (began, mut child) = (Instant::now(), command.spawn().unwrap());
    let (mut latest, mut longest_gap, mut answers) = (began, Duration::ZERO, 0);
    for _ in BufReader::new(child.stdout.take().unwrap()).lines() {
        (longest_gap, latest, answers) =
            (longest_gap.max(latest.elapsed()), Instant::now(), answers + 1);
    }
    assert!(child.wait().unwrap().success() && answers == BOARDS);
    (began.elapsed().as_secs_f64(), longest_gap.as_secs_f64())
}

pub fn run(args: &Args) {
    let file = tempfile::Builder::new().suffix(".npy").tempfile().unwrap();
    let flags = format!("generate maze --size 100 --count {} --output", BOARDS / 50);
    assert!(blockmove().args(flags.split(' ')).arg(file.path()).status().unwrap().success());
    let healthy = Worker::start(&["--workers", "1"]);

    println!(
        "\n| The second worker | Job's time over the healthy one's alone | Longest gap, s |\n| --- | ---: | ---: |"
    );
    // Milliseconds for which it runs, and then for which it is stopped, over and over.
    for (name, runs, stops) in [
        ("is frozen from the start", 0, 60_000),
        ("freezes after a second", 1000, 60_000),
        ("runs a twentieth of the time", 10, 190),
    ] {
        let round = |_| {
            let (bad, is_done) = (Worker::start(&["--workers", "1"]), AtomicBool::new(false));
            let alone = job(file.path(), &[&healthy]).0;
            let (beside, gap) = std::thread::scope(|scope| {
                scope.spawn(|| {
                    while !is_done.load(Relaxed) {
                        sleep(Duration::from_millis(runs));
                        bad.signal("STOP");
                        (0..stops / 10)
                            .take_while(|_| !is_done.load(Relaxed))
                            .for_each(|_| sleep(Duration::from_millis(10)));
                        bad.signal("CONT");
                    }
                });
                let times = job(file.path(), &[&bad, &healthy]);
                is_done.store(true, Relaxed);
                times
            });
            (beside / alone, gap)
        };
        let rounds: Vec<_> = (0..args.rounds.min(3)).map(round).collect();
        let gap = rounds.iter().map(|round| round.1).fold(0.0, f64::max);
        println!("| {name} | {:.2} | {gap:.2} |", median(rounds.iter().map(|round| round.0)));
    }
}
