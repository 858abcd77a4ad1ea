//! `blockmove solve`.

use super::destination::{Output, named_file, open_output, open_to_resume, plain_file};
use super::inputs::InputArgs;
use super::output::{AnswerFormat, AnswerWriter, Entry};
use super::progress::Progress;
use super::reading::{self, Remark, Sources};
use super::remote::RemoteArgs;
use super::resume::EarlierAnswers;
use super::{Ending, TOO_MANY_THREADS, extension, parse_workers, tell};
use crate::engine::{Answered, Gatherer, Job, Local, gather, wait};
use crate::pool::{Pool, io_runtime, start_thread};
use crate::puzzle::BoardLimits;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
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
  blockmove solve boards.npy --output answers.csv --resume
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
    /// Write to this file instead of standard output. A name that ends in .gz or .zst is compressed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the answers that --output already holds, once they are checked, and add the rest
    #[arg(long, requires = "output")]
    resume: bool,
    /// Pass over the first N records, whatever they are. CSV then has no header
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// How to write answers [default: csv for a .csv file, text on a terminal, otherwise jsonl]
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
    if !args.uses_workers() {
        let pool = Pool::new(args.workers).context(TOO_MANY_THREADS)?;
        return solve(args, gatherer, Local::job(pool.into(), Default::default(), batches));
    }
    let runtime = io_runtime(1, "io").context(TOO_MANY_THREADS)?;
    let client = runtime.block_on(async { args.remote.client() })?;
    let ending = solve(args, gatherer, client.job(runtime.handle().clone(), batches));
    runtime.shutdown_background();
    ending
}

impl SolveArgs {
    fn uses_workers(&self) -> bool {
        !self.remote.servers.is_empty()
    }

    fn writes_to_a_terminal(&self) -> bool {
        named_file(self.output.as_deref()).is_none() && io::stdout().is_terminal()
    }

    fn format(&self) -> Result<AnswerFormat> {
        use AnswerFormat::{Csv, Jsonl, Text};
        let written = [("csv", Csv), ("jsonl", Jsonl), ("ndjson", Jsonl), ("json", Jsonl)];
        let usual = if self.writes_to_a_terminal() { Text } else { Jsonl };
        Ok(extension::format(self.output.as_deref(), self.format, &written)?.unwrap_or(usual))
    }

    /// Where the answers go; and with `--resume`, those that are there already.
    fn open_output(&self, writer: &AnswerWriter) -> Result<(Output, Option<EarlierAnswers>)> {
        let inputs: Vec<_> =
            self.inputs.all_paths().into_iter().chain(self.remote.paths()).collect();
        let path = named_file(self.output.as_deref());
        if self.resume {
            let path = path.context("--resume needs a file as --output, not standard output")?;
            ensure!(writer.format != AnswerFormat::Text, "--resume needs --format jsonl or csv");
            let file = open_to_resume(path, &inputs)
                .with_context(|| format!("cannot resume {}", path.display()))?;
            // The two handles share one offset, which the check leaves after the kept answers.
            let out = Output::to_file(file.try_clone()?, None)?;
            let earlier = EarlierAnswers::new(path, file, writer.clone(), self.uses_workers());
            return Ok((out, Some(earlier)));
        }
        if let Some(path) = path.filter(|path| path.metadata().is_ok_and(|file| file.len() > 0)) {
            ensure!(
                self.skip == 0,
                "--skip would replace what {} holds with only the later answers; give --resume \
                 instead to add them, or name another file",
                path.display()
            );
        }
        Ok((open_output(path, &inputs)?, None))
    }

    /// The flag that makes another run go on after these many answers.
    fn way_on(&self, answered: u64) -> String {
        match plain_file(self.output.as_deref()) {
            Some(_) if self.format != Some(AnswerFormat::Text) => "--resume".into(),
            _ => format!("--skip {}", self.skip + answered),
        }
    }
}

fn solve(args: SolveArgs, gatherer: Gatherer<Sources>, mut job: Job<Sources>) -> Result<Ending> {
    let (inputs, poses) = (args.inputs.clone(), args.poses);
    // Workers apply their own limits.
    let mut reader = inputs.reader(if args.uses_workers() {
        BoardLimits::HIGHEST
    } else {
        BoardLimits::LOCAL
    })?;
    reader.skip = args.skip;
    let mut writer =
        AnswerWriter::new(args.format()?, poses, args.writes_to_a_terminal(), args.skip);
    let (mut out, earlier) = args.open_output(&writer)?;
    let mut progress = Progress::new(&inputs, args.writes_to_a_terminal());
    let (bar, with_path) = (progress.bar.clone(), args.path || poses);
    // Not scoped: after an error, the reader may be waiting on an input that never ends.
    let reader = start_thread("read", move || {
        reading::read_all(&inputs, reader, with_path, earlier, gatherer, &bar)
    });
    let reader = reader.context(TOO_MANY_THREADS)?;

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
            let answered = progress.answers.total();
            let flag = args.way_on(answered);
            bail!(
                "stopped after {answered} puzzles were answered ({flag} goes on from there): {error}"
            );
        }
        let is_last = written == sources.len();
        match sources.remark.take_if(|_| is_last) {
            Some(Remark::Warning(warning)) => progress.warn(warning),
            Some(Remark::Unreadable(cause)) => {
                progress.bar.suspend(|| tell(format_args!("error: {cause}")));
                ending = Ending::Unfinished;
            }
            Some(Remark::Resumed(kept)) => {
                (writer.index, progress.answers) = (args.skip + kept.total(), kept);
            }
            None => {}
        }
    }
    reader.join().map_err(|_| anyhow!("reading failed unexpectedly"))??;
    out.finish()?;
    progress.finish();
    Ok(ending.max(if progress.answers.invalid > 0 { Ending::SomeInvalid } else { Ending::Done }))
}
