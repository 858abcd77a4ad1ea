//! The speed benchmark. docs/performance.md has its method and its latest figures.
//!
//! `cargo bench --bench speed -- [PART...] [--maps FOLDER] [--seed N]`. It needs Linux, for the
//! worker's CPU time and memory.

mod baseline;
mod files;
mod service;
#[path = "../../tests/support/mod.rs"]
mod support;
mod table;

use clap::Parser;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

#[derive(Parser)]
struct Args {
    /// [default: all]
    parts: Vec<Part>,
    /// A folder of Moving AI .map files to add to the table
    #[arg(long)]
    maps: Option<PathBuf>,
    /// [default: a fresh one]
    #[arg(long)]
    seed: Option<u64>,
    /// Keep only the table's rows whose names hold this
    #[arg(long, default_value = "")]
    only: String,
    #[arg(long, hide = true)]
    bench: bool,
    /// Serve the bare echo that the message rate is compared with
    #[arg(long, hide = true)]
    echo: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Table,
    Growth,
    Service,
    Files,
}

fn main() {
    let args = Args::parse();
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    if args.echo {
        return runtime.block_on(service::serve_echo());
    }
    let seed = args.seed.unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs());
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    println!("seed {seed}");
    if wants(Part::Table) {
        // Spawned, so that the client and its connection share one thread.
        runtime
            .block_on(runtime.spawn(table::speed_table(seed, args.maps.clone(), args.only.clone())))
            .unwrap();
    }
    if wants(Part::Growth) {
        table::growth(seed);
    }
    if wants(Part::Service) {
        runtime.block_on(runtime.spawn(service::run(seed))).unwrap();
    }
    if wants(Part::Files) {
        files::run(seed);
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
