//! `blockmove generate`.

use super::destination::{open_output, plain_file};
use super::export::{Export, Layout};
use super::{Ending, TOO_MANY_THREADS, extension, parse_workers, tell};
use crate::engine::wait;
use crate::generate::{Family, GaveUp, Recipe, Repeats, Settings, Sizes};
use crate::pool::{Pool, Stop, with_solver};
use anyhow::{Context, Error, Result, ensure};
use clap::{ValueEnum, value_parser};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use tokio_stream::StreamExt;

/// Requests of this size stay well within a worker's limits, and within ghz's and grpcurl's.
const REQUEST_CELLS: u64 = 1 << 23;

/// A stack is made whole in memory. This is far past what a worker takes by default.
const MOST_STACK_BYTES: u64 = 128 << 20;

const EXTENSIONS: [(&str, Layout); 4] = [
    ("jsonl", Layout::Jsonl),
    ("ndjson", Layout::Jsonl),
    ("json", Layout::Jsonl),
    ("npy", Layout::Npy),
];

/// Write seeded boards, the same on every machine
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove generate --size 100 --count 1000 --solvable > boards.jsonl
  blockmove generate maze --size 50x80 --count 100 --seed 7 --output mazes.npy
  blockmove generate scatter --density 0.3 --size 10 --min-moves 25
  blockmove generate --size 6..20 --random-ends --max-moves 20 --balance --unique --label -n 2000
  blockmove generate --count 500 --format grpcurl \\
      | grpcurl -plaintext -d @ 127.0.0.1:50051 blockmove.v1.SolverService/SolveBatch")]
pub(super) struct GenerateArgs {
    /// The kind of board
    #[arg(default_value = "scatter")]
    kind: Kind,
    /// N for a square, HEIGHTxWIDTH, or LEAST..MOST to draw each side from a range
    #[arg(long, default_value = "10")]
    size: Sizes,
    /// How many boards
    #[arg(long, short = 'n', default_value_t = 1, value_name = "N")]
    count: u64,
    /// Begin at this puzzle of the seed, counted from 0
    #[arg(long, default_value_t = 0, value_name = "N")]
    skip: u64,
    /// The same seed gives the same boards
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// For scatter: each cell's chance of being a wall, from 0 to 1 [default: 0.2]
    #[arg(long, value_name = "CHANCE", value_parser = parse_density)]
    density: Option<f64>,
    /// Keep only boards that can be solved
    #[arg(long)]
    solvable: bool,
    /// Keep only solvable boards that take at least this many moves
    #[arg(long, value_name = "N")]
    min_moves: Option<u32>,
    /// Keep only solvable boards that take at most this many moves
    #[arg(long, value_name = "N")]
    max_moves: Option<u32>,
    /// Make equally many of each length, from --min-moves (or 1) to --max-moves
    #[arg(long)]
    balance: bool,
    /// Give each puzzle a random start and goal
    #[arg(long)]
    random_ends: bool,
    /// Make no puzzle twice, counting those before --skip
    #[arg(long)]
    unique: bool,
    /// Add each puzzle's move_count, and with --path its path
    #[arg(long)]
    label: bool,
    /// What to write [default: npy for an --output that ends in .npy, otherwise jsonl]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Layout>,
    /// For ghz and grpcurl: write SolveStacks requests, not SolveBatch ones
    #[arg(long)]
    stacks: bool,
    /// For ghz and grpcurl: puzzles in each request [default: 100, or 1000 in a stack; fewer of large boards]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=100_000))]
    per_request: Option<u64>,
    /// Make each puzzle ask for a path
    #[arg(long)]
    path: bool,
    /// Write to this file instead of standard output. A name that ends in .gz or .zst is compressed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Threads; the boards do not depend on it [default: one for each core]
    #[arg(long, env = "BLOCKMOVE_WORKERS", value_name = "N", value_parser = parse_workers)]
    workers: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Walls dropped at random
    Scatter,
    /// A depth-first maze with corridors two cells wide
    Maze,
    /// Rooms of 7x7 cells, joined by doors
    Rooms,
    /// One corridor that winds across the whole board
    Snake,
}

fn parse_density(text: &str) -> Result<f64, String> {
    let density = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    density
        .ok()
        .filter(|density| (0.0..=1.0).contains(density))
        .ok_or_else(|| "give a chance from 0 to 1, such as 0.2 or 20%".into())
}

pub(super) fn run(args: &GenerateArgs) -> Result<Ending> {
    let kind = args.kind.to_possible_value().unwrap_or_default();
    let family = Family::named(kind.get_name(), args.density).map_err(Error::msg)?;
    let GenerateArgs {
        seed,
        skip,
        count,
        solvable,
        min_moves,
        max_moves,
        balance,
        random_ends,
        unique,
        label,
        ..
    } = *args;
    let (sizes, with_path) = (args.size.clone(), args.path);
    let settings = Settings {
        family,
        sizes,
        seed,
        skip,
        count,
        solvable,
        min_moves,
        max_moves,
        balance,
        random_ends,
        unique,
        label,
        with_path,
    };
    let (recipe, export) =
        (Recipe::new(settings.clone()).map_err(Error::msg)?, export(args, settings)?);

    let pool = Pool::new(args.workers).context(TOO_MANY_THREADS)?;
    let (mut out, plan) = (open_output(args.output.as_deref(), &[])?, Arc::new((recipe, export)));
    // A `.npy` header holds the count of boards. With `--unique` the count may fall short, and a
    // pipe cannot seek back to correct it, so the boards are generated twice.
    let file = plain_file(args.output.as_deref());
    let (is_array, mut promised) = (plan.1.layout == Layout::Npy, count);
    if is_array && unique && file.is_none() {
        (promised, _) = write_boards(&pool, &plan, &mut io::sink())?;
    }
    out.write_all(&plan.1.opening(promised))?;
    let (written, ended) = write_boards(&pool, &plan, &mut out)?;
    out.flush()?;
    if let Some(path) = file.filter(|_| is_array && written != promised) {
        File::options().write(true).open(path)?.write_all(&plan.1.opening(written))?;
    }
    out.finish()?;
    ended?.inspect(|warning| tell(format_args!("warning: {warning}")));
    Ok(Ending::Done)
}

fn export(args: &GenerateArgs, settings: Settings) -> Result<Export> {
    let layout = extension::format(args.output.as_deref(), args.format, &EXTENSIONS)?
        .unwrap_or(Layout::Jsonl);
    if layout == Layout::Npy {
        ensure!(
            args.output.is_some() || !io::stdout().is_terminal(),
            ".npy is binary; give --output, or redirect it"
        );
        ensure!(!args.path, "a .npy file holds only boards; pass --path to `solve` instead");
        ensure!(
            !args.random_ends,
            "a .npy file holds only boards, so --random-ends needs another --format"
        );
    }
    ensure!(layout == Layout::Jsonl || !args.label, "--label needs --format jsonl");
    let is_array = layout == Layout::Npy || args.stacks;
    ensure!(
        !is_array || args.size.only().is_some(),
        "an array holds boards of one size; give a --size that is no range"
    );
    let (cells, [height, width]) = (args.size.most_cells(), args.size.only().unwrap_or_default());
    let usual = if args.stacks { 1000 } else { 100 };
    let per_request = args.per_request.unwrap_or((REQUEST_CELLS / cells).clamp(1, usual));
    if args.stacks {
        ensure!(
            matches!(layout, Layout::Ghz | Layout::Grpcurl),
            "--stacks needs --format ghz or grpcurl"
        );
        let walls = per_request.min(args.count) * u64::from(height) * u64::from(width.div_ceil(8));
        ensure!(
            walls <= MOST_STACK_BYTES,
            "a stack would take {} MiB; lower --per-request",
            walls >> 20
        );
    }
    Ok(Export { layout, settings, per_request, as_stacks: args.stacks })
}

/// Returns how many boards it wrote, and then either a possible warning or the reason that it gave
/// up.
fn write_boards(
    pool: &Pool,
    plan: &Arc<(Recipe, Export)>,
    out: &mut dyn Write,
) -> Result<(u64, Result<Option<String>, GaveUp>)> {
    let (recipe, export) = &**plan;
    let tasks = recipe.tasks(export.as_stacks.then_some(export.per_request)).map(|indices| {
        let plan = Arc::clone(plan);
        move |stop: &Stop| {
            let (drawn, made) =
                with_solver(|solver| plan.0.draw(indices, solver, &|| stop.is_set()));
            (plan.1.write(&drawn), drawn, made)
        }
    });
    let (mut results, mut repeats) = (pool.caller().map(pool.depth(), tasks), Repeats::default());
    let mut written = 0;
    while let Some((bytes, mut drawn, made)) = wait(results.next(), None).flatten().transpose()? {
        let (has_changed, admitted) = repeats.admit(recipe, &mut drawn, &|| false);
        out.write_all(&if has_changed { export.write(&drawn) } else { bytes })?;
        written += drawn.iter().filter(|one| one.index >= export.settings.skip).count() as u64;
        if let Err(gave_up) = admitted.and(made) {
            return Ok((written, Err(gave_up)));
        }
    }
    out.write_all(export.closing())?;
    Ok((written, Ok(repeats.warning())))
}
