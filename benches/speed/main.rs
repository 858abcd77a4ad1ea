//! The speed benchmark: `cargo bench --bench speed -- [PART...] [--maps FOLDER] [--seed N]`.
//!
//! docs/performance.md has its method and its latest figures. It needs Linux, for the worker's CPU
//! time and memory.

mod baseline;
mod boards;
mod data_sets;
mod files;
mod fleet;
mod goals;
mod lattices;
mod links;
mod python;
mod service;
mod shared_boards;
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;
mod text_rows;
mod threads;
mod tiles;

use clap::Parser;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Instant, SystemTime};
use support::process::Worker;

#[derive(Parser)]
struct Args {
    /// [default: all]
    parts: Vec<Part>,
    /// A folder of Moving AI .map files for the parts `maps`, `shared-boards` and `goals`
    #[arg(long)]
    maps: Option<PathBuf>,
    /// A Python that has the package installed, for the part `python`. The parts `threads`, `text-rows`, `links`,
    /// `shared-boards` and `goals` measure grpcio and the package too if it is given
    #[arg(long)]
    python: Option<PathBuf>,
    /// Another blockmove binary, such as the last release, to measure beside this one
    #[arg(long)]
    against: Option<PathBuf>,
    /// Fresh in each run unless given
    #[arg(long, default_value_t = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs())]
    seed: u64,
    /// Each figure is the median of this many
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// Keep only the rows whose names hold this; repeat it for more
    #[arg(long)]
    only: Vec<String>,
    #[arg(long, hide = true)]
    bench: bool,
    /// Serve the bare echo that the message rate is compared with
    #[arg(long, hide = true)]
    echo: bool,
}

impl Args {
    fn other_worker(&self) -> Option<Worker> {
        self.against.as_ref().map(|binary| Worker::run(Command::new(binary).arg("serve")))
    }

    fn keeps(&self, row: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| row.contains(part))
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Table,
    Hard,
    Lattices,
    Tiles,
    Maps,
    SharedBoards,
    Growth,
    Service,
    Wire,
    Threads,
    TextRows,
    Links,
    Goals,
    Fleet,
    Files,
    Resume,
    Fields,
    Generate,
    Python,
}

fn main() {
    let args = Args::parse();
    // One thread, so that the client and its connection leave a core to the worker.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    if args.echo {
        return runtime.block_on(service::serve_echo());
    }
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    println!("seed {}", args.seed);
    if wants(Part::Table) {
        runtime.block_on(table::speed_table(&args, boards::usual()));
    }
    if wants(Part::Hard) {
        runtime.block_on(table::speed_table(&args, boards::hard()));
    }
    if wants(Part::Lattices) {
        runtime.block_on(lattices::run(&args));
    }
    if wants(Part::Tiles) {
        runtime.block_on(tiles::run(&args));
    }
    if let (true, Some(folder)) = (wants(Part::Maps), &args.maps) {
        runtime.block_on(table::maps(&args, folder));
    }
    if let (true, Some(folder)) = (wants(Part::SharedBoards), &args.maps) {
        runtime.block_on(shared_boards::run(&args, folder));
    }
    if wants(Part::Growth) {
        table::growth(args.seed);
    }
    if wants(Part::Service) {
        runtime.block_on(runtime.spawn(service::run(args.seed))).unwrap();
    }
    if wants(Part::Wire) {
        runtime.block_on(service::wire_limit(&args));
    }
    if wants(Part::Threads) {
        runtime.block_on(threads::run(&args));
    }
    if wants(Part::TextRows) {
        runtime.block_on(text_rows::run(&args));
    }
    if wants(Part::Links) {
        links::run(&args);
    }
    if wants(Part::Goals) {
        runtime.block_on(goals::run(&args));
    }
    if wants(Part::Fleet) {
        fleet::run(&args);
    }
    if wants(Part::Files) {
        files::forms(&args);
        files::memory(args.seed);
    }
    if wants(Part::Resume) {
        files::resuming(&args);
    }
    if wants(Part::Fields) {
        data_sets::distance_fields(&args);
    }
    if wants(Part::Generate) {
        data_sets::generation(&args);
    }
    if let (true, Some(python)) = (wants(Part::Python), &args.python) {
        python::run(&args, python);
    }
}

fn seconds(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * share).round() as usize]
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 0.5)
}
