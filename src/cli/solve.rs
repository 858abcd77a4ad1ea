//! `blockmove solve`.

use super::inputs::InputArgs;
use super::output::{AnswerFormat, AnswerWriter, Entry};
use super::progress::Progress;
use super::reading::{self, Remark, Sources};
use super::remote::RemoteArgs;
use super::{Ending, open_output, parse_workers, tell};
use crate::engine::{Answered, Gatherer, Job, Local, gather, wait};
use crate::pool::Pool;
use crate::puzzle::BoardLimits;
use anyhow::{Context, Result, anyhow, bail};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use tokio_stream::StreamExt;

/// Solve the boards in files or on standard input, and write the answers in order
#[derive(clap::Args)]
#[command(after_help = "\
It reads JSON, JSON Lines, literals from source code, grids of digits or .#, CSV grids and tables, \
.npy, and Moving AI .map and .scen files, also in gzip or zstd. 0 is free and 1 is a wall.

Examples:
  blockmove solve examples/standard.json --path
  echo '[[0,0,0],[0,0,0]]' | blockmove solve
  blockmove solve city.map --start 10,4,v --goal 200,310
  blockmove solve --board city.map queries.csv
  blockmove solve boards.npy --format csv > answers.csv
  blockmove solve boards.jsonl --server http://a:50051 --server http://b:50051")]
pub(super) struct SolveArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// Give a shortest path as well as its length
    #[arg(long)]
    path: bool,
    /// Give the path's poses too: the start, and where the robot lies after each move. Implies --path
    #[arg(long)]
    poses: bool,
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
    let (gatherer, batches) = gather();
    if args.remote.servers.is_empty() {
        let pool = Pool::new(args.workers).context("cannot start the search threads")?;
        return solve(args, gatherer, Local::job(pool.into(), Default::default(), batches));
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let client = runtime.block_on(async { args.remote.client() })?;
    let ending = solve(args, gatherer, client.job(runtime.handle().clone(), batches));
    runtime.shutdown_background();
    ending
}

fn solve(
    SolveArgs { inputs, path, poses, skip, format, remote, .. }: SolveArgs,
    gatherer: Gatherer<Sources>,
    mut job: Job<Sources>,
) -> Result<Ending> {
    let format = format.unwrap_or(if io::stdout().is_terminal() {
        AnswerFormat::Text
    } else {
        AnswerFormat::Jsonl
    });
    // Workers apply their own limits.
    let mut reader = inputs.reader(if remote.servers.is_empty() {
        BoardLimits::LOCAL
    } else {
        BoardLimits::HIGHEST
    })?;
    reader.skip = skip;
    let (mut writer, mut out) = (AnswerWriter::new(format, poses, skip), open_output(None)?);
    let mut progress = Progress::new(&inputs);
    let bar = progress.bar.clone();
    // Not scoped: after an error, the reader may be waiting on an input that never ends.
    let reader = std::thread::spawn(move || {
        reading::read_all(&inputs, reader, path || poses, gatherer, &bar)
    });

    let (mut ending, mut sources, mut written) = (Ending::Done, Sources::default(), 0);
    while let Some(Answered { rows, answers, tag, error }) = wait(job.next(), None).flatten() {
        if let Some(next) = tag {
            (sources, written) = (next, 0);
        }
        for (row, answer) in answers.into_iter().enumerate() {
            let (origin, found) = (sources.origin(written + row), answer.as_ref());
            progress.count(&origin, found);
            let query = poses.then(|| rows.get(row).ok()).flatten();
            let start = query.map(|query| query.puzzle.start()).unwrap_or_default();
            let entry = Entry { origin, id: str::from_utf8(rows.id(row))?, found, start };
            let send = &mut |bytes: &[u8]| {
                progress.while_writing(|| out.write_all(bytes).and_then(|()| out.flush()))
            };
            let is_last = row + 1 == rows.len();
            writer
                .write(&entry, send)
                .and_then(|()| if is_last { writer.flush(send) } else { Ok(()) })
                .context("cannot write the answers")?;
        }
        written += rows.len();
        if let Some(error) = error {
            let answered = progress.answered();
            bail!(
                "stopped after {answered} puzzles were answered (--skip {} goes on from there): {error}",
                skip + answered
            );
        }
        let is_last = written == sources.len();
        match sources.remark.take_if(|_| is_last) {
            Some(Remark::Warning(warning)) => progress.warn(warning),
            Some(Remark::Unreadable(cause)) => {
                progress.bar.suspend(|| tell(format_args!("error: {cause}")));
                ending = Ending::Unfinished;
            }
            None => {}
        }
    }
    reader.join().map_err(|_| anyhow!("reading failed unexpectedly"))??;
    progress.finish();
    Ok(ending.max(if progress.invalid > 0 { Ending::SomeInvalid } else { Ending::Done }))
}
