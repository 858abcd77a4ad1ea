//! `blockmove solve`.

use super::batches::{self, Backend, Event};
use super::inputs::InputArgs;
use super::progress::Progress;
use super::remote::RemoteArgs;
use super::{Ending, open_output, parse_workers, tell};
use crate::client::Window;
use crate::formats::{AnswerFormat, AnswerWriter};
use crate::pool::Pool;
use anyhow::{Context, Result, anyhow};
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::sync::mpsc;

/// Solve the boards in files or on standard input, and write the answers in order
#[derive(clap::Args)]
#[command(after_help = "\
It reads JSON, JSON Lines, literals from source code, grids of digits or .#, CSV grids and tables, \
.npy, and Moving AI .map and .scen files, also in gzip or zstd. 0 is free and 1 is a wall.

Examples:
  blockmove solve examples/standard.json --path
  echo '[[0,0,0],[0,0,0]]' | blockmove solve
  blockmove solve city.map --start 10,4,v --goal 200,310
  blockmove solve boards.npy --format csv > answers.csv
  blockmove solve boards.jsonl --server http://a:50051 --server http://b:50051")]
pub(super) struct SolveArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// Give a shortest path as well as its length
    #[arg(long)]
    path: bool,
    /// Pass over the first N records, to resume a run that wrote N answers. CSV then has no header
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// How to write answers [default: text on a terminal, otherwise jsonl]
    #[arg(long, value_name = "FORMAT")]
    format: Option<AnswerFormat>,
    /// Search threads, when there is no --server [default: one for each core]
    #[arg(long, env = "BLOCKMOVE_WORKERS", value_name = "N", value_parser = parse_workers)]
    workers: Option<NonZeroUsize>,
    #[command(flatten)]
    remote: RemoteArgs,
}

pub(super) fn run(args: SolveArgs) -> Result<Ending> {
    if args.remote.servers.is_empty() {
        let pool = Pool::new(args.workers).context("cannot start the workers")?;
        return solve(args, Backend::Local { caller: pool.caller(), pool });
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let client = runtime.block_on(async { args.remote.client() })?;
    let window = Window::new(client.clone()).into();
    let ending = solve(args, Backend::Remote { client, window, runtime: runtime.handle().clone() });
    runtime.shutdown_background();
    ending
}

fn solve(
    SolveArgs { inputs, path, skip, format, .. }: SolveArgs,
    backend: Backend,
) -> Result<Ending> {
    let format = format.unwrap_or(if io::stdout().is_terminal() {
        AnswerFormat::Text
    } else {
        AnswerFormat::Jsonl
    });
    let (mut writer, mut out) = (AnswerWriter::new(format, skip), open_output(None)?);
    let mut progress = Progress::new(&inputs);
    let (events, received) = mpsc::sync_channel(backend.depth());
    let bar = progress.bar.clone();
    // Not scoped: after an error, the reader may be waiting on an input that never ends.
    let reader = std::thread::spawn(move || {
        let mut reader = inputs.reader();
        reader.skip = skip;
        batches::read_all(&inputs, reader, path, &backend, events, &bar);
        // Kept until the last batch is answered.
        backend
    });

    let mut ending = Ending::Done;
    for event in received {
        let batch = match event {
            Event::Batch(batch) => batch,
            Event::Warning(doubt) => {
                progress.warn(doubt);
                continue;
            }
            Event::Unreadable(cause) => {
                progress.bar.suspend(|| tell(format_args!("error: {cause}")));
                ending = Ending::Unfinished;
                continue;
            }
        };
        let finished = batch.each_answer(|origin, id, found| {
            progress.count(origin, found);
            writer.write(origin, id, found);
        })?;
        progress.while_writing(|| writer.flush_to(&mut out)).context("cannot write the answers")?;
        finished.with_context(|| {
            let answered = progress.answered();
            format!(
                "stopped after {answered} puzzles were answered (--skip {} goes on from there)",
                skip + answered
            )
        })?;
    }
    reader.join().map_err(|_| anyhow!("reading failed unexpectedly"))?;
    progress.finish();
    Ok(ending.max(if progress.invalid > 0 { Ending::SomeInvalid } else { Ending::Done }))
}
