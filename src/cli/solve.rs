//! `blockmove solve`.

use super::answer_format::AnswerFormat;
use super::destination::{Output, named_file, open_output, open_to_resume, plain_file};
use super::inputs::InputArgs;
use super::keep::KeptNames;
use super::output::AnswerWriter;
use super::progress::Progress;
use super::reading::{Reading, Sources};
use super::remote::RemoteArgs;
use super::resume::{AnswerOutput, Journal, PuzzleDigest};
use super::writing::Writing;
use super::{Ending, TOO_MANY_THREADS, extension, parse_workers};
use crate::engine::{Gatherer, Job, Local, gather};
use crate::pool::{Pool, io_runtime, start_thread};
use crate::puzzle::BoardLimits;
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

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
  blockmove solve boards.csv --keep site,expected --output answers.csv.gz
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
    /// Copy these fields or columns of your own from each record to its answer
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    keep: Vec<String>,
    /// Write to this file instead of standard output. A name that ends in .gz or .zst is compressed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep the answers in --output that belong to these puzzles and flags, and add the rest
    #[arg(long, requires = "output")]
    resume: bool,
    /// Skip the first N records, valid or not. CSV output then has no header
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u64,
    /// How to write answers [default: csv for a .csv file, text on a terminal, otherwise jsonl]
    #[arg(long, value_name = "FORMAT")]
    format: Option<AnswerFormat>,
    /// When standard error is not a terminal, write a line to it about every 10 seconds, and the totals
    #[arg(long)]
    progress: bool,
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

    /// Opens the output. With `--resume`, it also returns the file, with its earlier contents.
    fn open_output(&self, format: AnswerFormat) -> Result<(Output, Option<(&Path, File)>)> {
        let inputs: Vec<_> =
            self.inputs.all_paths().into_iter().chain(self.remote.paths()).collect();
        let path = named_file(self.output.as_deref());
        if self.resume {
            let path = path.context("--resume needs a file as --output, not standard output")?;
            ensure!(format != AnswerFormat::Text, "--resume needs --format jsonl or csv");
            let file = open_to_resume(path, &inputs)
                .with_context(|| format!("cannot resume {}", path.display()))?;
            // The two handles share one offset, which the check leaves after the kept answers.
            return Ok((Output::to_file(file.try_clone()?, None)?, Some((path, file))));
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

    /// The journal for the opened output, or `None` if that cannot be resumed.
    fn journal(&self, format: AnswerFormat, keep: &[String]) -> Option<Journal> {
        let path = plain_file(self.output.as_deref()).filter(|_| format != AnswerFormat::Text)?;
        let mut flags = format!("--format {}", format.to_possible_value()?.get_name());
        flags.extend(self.poses.then_some(" --poses").or(self.path.then_some(" --path")));
        flags.extend((self.skip > 0).then(|| format!(" --skip {}", self.skip)));
        flags.extend((!keep.is_empty()).then(|| format!(" --keep {:?}", keep.join(","))));
        Journal::beside(path, flags)
    }
}

fn solve(args: SolveArgs, gatherer: Gatherer<Sources>, mut job: Job<Sources>) -> Result<Ending> {
    let (inputs, format) = (args.inputs.clone(), args.format()?);
    let keep = KeptNames::new(&args.keep, format)?;
    // Workers apply their own limits.
    let mut reader = inputs.reader(if args.uses_workers() {
        BoardLimits::HIGHEST
    } else {
        BoardLimits::LOCAL
    })?;
    (reader.skip, reader.keep) = (args.skip, keep.names.clone().into());
    let mut writer =
        AnswerWriter::new(format, args.poses, keep, args.writes_to_a_terminal(), args.skip);
    let ((out, earlier), journal) = (args.open_output(format)?, args.journal(format, &reader.keep));
    let (can_resume, mut out) = (journal.is_some(), AnswerOutput::new(out, journal));
    let mut progress = Progress::new(&inputs, args.writes_to_a_terminal());
    if args.progress {
        progress.write_lines().context(TOO_MANY_THREADS)?;
    }
    let mut digest = can_resume.then(PuzzleDigest::default);
    if let Some((path, file)) = earlier {
        let (kept, resuming) = out.resume(path, file, args.uses_workers())?;
        (writer.index, progress.answers, digest) = (args.skip + kept.total(), kept, Some(resuming));
        progress.show_count();
    }
    let (with_path, bar) = (args.path || args.poses, progress.bar.clone());
    let reading = Reading { args: inputs, reader, with_path, digest, gatherer, progress: bar };
    // Not scoped: after an error, the reader may be waiting on an input that never ends.
    let reader = start_thread("read", || reading.read_all()).context(TOO_MANY_THREADS)?;

    let mut writing = Writing::new(writer, out, progress);
    if let Some(error) = writing.write_all(&mut job)? {
        let answered = writing.answered();
        let flag =
            if can_resume { "--resume".into() } else { format!("--skip {}", args.skip + answered) };
        bail!(
            "stopped after {answered} puzzles were answered ({flag} goes on from there): {error}"
        );
    }
    reader.join().map_err(|_| anyhow!("reading failed unexpectedly"))??;
    writing.finish()
}
