//! `blockmove generate`.

use super::{Ending, has_extension, open_output, parse_workers};
use crate::generate::{Export, Family, GaveUp, Layout, MOST_BOARDS, Recipe};
use crate::pool::{Pool, ordered};
use crate::puzzle::BoardLimits;
use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

const CELLS_PER_JOB: u64 = 1 << 18;
/// Requests of this size stay well within a worker's limits, and within ghz's and grpcurl's.
const REQUEST_CELLS: u64 = 1 << 23;

/// A stack is made whole in memory. This is far past what a worker takes by default.
const MOST_STACK_BYTES: u64 = 128 << 20;

/// Write seeded boards, the same on every machine
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove generate --size 100 --count 1000 --solvable > boards.jsonl
  blockmove generate maze --size 50x80 --count 100 --seed 7 --output mazes.npy
  blockmove generate scatter --density 0.3 --size 10 --min-moves 25
  blockmove generate --count 500 --format grpcurl \\
      | grpcurl -plaintext -d @ 127.0.0.1:50051 blockmove.v1.SolverService/SolveBatch")]
pub(super) struct GenerateArgs {
    /// The kind of board
    #[arg(default_value = "scatter")]
    kind: Kind,
    /// N for a square, or HEIGHTxWIDTH
    #[arg(long, default_value = "10", value_parser = parse_size)]
    size: (u32, u32),
    /// How many boards
    #[arg(long, short = 'n', default_value_t = 1, value_name = "N", value_parser = value_parser!(u64).range(..MOST_BOARDS))]
    count: u64,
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
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Threads; the boards do not depend on it [default: one for each core]
    #[arg(long, env = "BLOCKMOVE_WORKERS", value_name = "N", value_parser = parse_workers)]
    workers: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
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

fn parse_size(text: &str) -> Result<(u32, u32), String> {
    let (height, width) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let size = height.parse::<u32>().ok().zip(width.parse::<u32>().ok());
    let (height, width) =
        size.ok_or("give a side, such as 100, or a height and a width, such as 50x80")?;
    BoardLimits::DEFAULT.check(height.into(), width.into()).map_err(|invalid| invalid.message)?;
    if width < 2 {
        return Err("the robot starts horizontal, so a board must be at least 2 wide".into());
    }
    Ok((height, width))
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
    let family = match (args.kind, args.density) {
        (Kind::Scatter, density) => Family::Scatter(density.unwrap_or(0.2)),
        (_, Some(_)) => bail!("--density applies only to scatter boards"),
        (Kind::Maze, _) => Family::Maze,
        (Kind::Rooms, _) => Family::Rooms,
        (Kind::Snake, _) => Family::Snake,
    };
    let (height, width) = args.size;
    let cells = u64::from(height) * u64::from(width);
    let min_moves = args.min_moves.or(args.solvable.then_some(0));
    ensure!(
        min_moves.is_none_or(|moves| u64::from(moves) < cells),
        "--min-moves cannot be met: no {height}x{width} board takes {cells} moves or more"
    );
    let recipe = Recipe { family, height, width, seed: args.seed, min_moves };

    let layout = args.format.unwrap_or(if has_extension(args.output.as_ref(), "npy") {
        Layout::Npy
    } else {
        Layout::Jsonl
    });
    if layout == Layout::Npy {
        ensure!(
            args.output.is_some() || !io::stdout().is_terminal(),
            ".npy is binary; give --output, or redirect it"
        );
        ensure!(!args.path, "a .npy file holds only boards; pass --path to `solve` instead");
    }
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
    let export = Export {
        layout,
        count: args.count,
        per_request,
        with_path: args.path,
        as_stacks: args.stacks,
    };

    let pool = Pool::new(args.workers).context("cannot start the workers")?;
    let mut out = open_output(args.output.as_deref())?;
    tokio::runtime::Builder::new_current_thread()
        .build()?
        .block_on(write_all(&pool, recipe, export, &mut out))?;
    Ok(Ending::Done)
}

async fn write_all(
    pool: &Pool,
    recipe: Recipe,
    export: Export,
    out: &mut impl Write,
) -> Result<()> {
    let caller = pool.caller();
    let (submitter, mut results) = ordered::<(Vec<u8>, Result<(), GaveUp>)>(&caller, pool.depth());
    let cells = u64::from(recipe.height) * u64::from(recipe.width);
    let per_job =
        if export.as_stacks { export.per_request } else { (CELLS_PER_JOB / (cells + 256)).max(1) };
    let submitting = async move {
        for first in (0..export.count).step_by(per_job as usize) {
            let job = move |solver: &mut _, stop: &dyn Fn() -> bool| {
                let (mut boards, mut bytes) = (Vec::new(), Vec::new());
                let made = (first..export.count.min(first + per_job)).try_for_each(|index| {
                    recipe.board(index, solver, stop).map(|board| boards.push(board))
                });
                export.write(&mut bytes, first, &boards);
                (bytes, made)
            };
            submitter.submit(async { job }).await;
        }
        Ok(())
    };
    let writing = async {
        out.write_all(&export.opening(recipe.height, recipe.width))?;
        while let Some((bytes, made)) = results.next().await.transpose()? {
            out.write_all(&bytes)?;
            made?;
        }
        out.write_all(export.closing())?;
        Ok(out.flush()?)
    };
    tokio::try_join!(submitting, writing).map(drop)
}
