//! A worker 40 ms away, through a relay on loopback that delays each direction.

use crate::boards::boards;
use crate::python::{figures, print_medians};
use crate::support::process::{Worker, blockmove};
use crate::support::relay::{Link, Relay};
use crate::table::stacks;
use crate::threads::{Grpcio, Load};
use crate::{Args, seconds};
use blockmove::Solver;
use blockmove::internals::Family;
use std::time::Duration;

pub fn run(args: &Args) {
    let (worker, file) =
        (Worker::start(&[]), tempfile::Builder::new().suffix(".npy").tempfile().unwrap());
    let flags = format!("generate --size 100 --count 40000 --seed {} --output", args.seed);
    assert!(blockmove().args(flags.split(' ')).arg(file.path()).status().unwrap().success());
    let solve = |flags: &[&str]| {
        blockmove().arg("solve").arg(file.path()).args(flags).output().unwrap().stdout
    };
    let expected = solve(&[]);

    let (puzzles, mut solver) =
        (boards(Family::Scatter(0.2), (100, 100), 2000, true, args.seed), Solver::new());
    let counts = puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect();
    let load = Load { batches: Vec::new(), stacks: stacks(&puzzles, 200, false), expected: counts };
    let mut grpcio = args.python.as_deref().map(Grpcio::start);

    for round_trip in [0, 40] {
        let link = Link { delay: Duration::from_millis(round_trip / 2), ..Link::default() };
        let address = Relay::start(&[&worker.address], link).address;
        println!("\n| At a round trip of {round_trip} ms | |\n| --- | ---: |");
        print_medians(args, || {
            let took = seconds(|| assert!(solve(&["--server", &address]) == expected));
            let mut round = vec![("`solve --server`, s".to_owned(), took)];
            if let (Some(python), Some(grpcio)) = (&args.python, &mut grpcio) {
                round.extend(figures(python, "distant", &[&file.path(), &address], &worker));
                let megabytes = 20.0 * load.on_the_wire("SolveStacks").len() as f64 / 1e6;
                round.push((
                    "One grpcio stream, MB/s".into(),
                    megabytes / grpcio.send(&address, "SolveStacks", &load, 20),
                ));
            }
            round
        });
    }
}
