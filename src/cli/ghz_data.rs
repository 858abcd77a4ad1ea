//! `blockmove ghz-data`.

use super::destination::open_output;
use super::inputs::{self, InputArgs};
use super::json::Json;
use super::output::{Origin, text_line};
use super::{Ending, extension, tell};
use crate::batch::BatchBuilder;
use crate::formats::Record;
use crate::puzzle::BoardLimits;
use crate::search::Query;
use crate::wire::WorkerInfo;
use anyhow::{Context, Result, ensure};
use std::io::{self, Write};
use std::path::PathBuf;

/// A request is closed at about this size, well within a worker's limit and ghz's. A board that a
/// whole stack shares does not count.
const REQUEST_BYTES: usize = 1 << 20;
/// Puzzles are gathered into stacks until they take this much memory, which is more than any one
/// board.
const MOST_GATHERED_BYTES: usize = 16 << 20;

/// Write your own boards as requests, for ghz's --data-file
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove ghz-data boards.csv --output requests.json
  blockmove ghz-data city.map.scen --stacks --path --per-request 500 --output stacks.json")]
pub(super) struct GhzDataArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// Write requests for SolveStacks instead of SolveBatch. A stack holds boards of one size, and a
    /// shared board once
    #[arg(long)]
    stacks: bool,
    /// Ask for every puzzle's path
    #[arg(long)]
    path: bool,
    /// The most puzzles in each request [default: 100, or 1000 with --stacks]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    per_request: Option<u32>,
    /// Write to this file instead of standard output. A name that ends in .gz or .zst is compressed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run(args: &GhzDataArgs) -> Result<Ending> {
    extension::format(args.output.as_deref(), None, &[("json", ())])?;
    // The worker applies its own limits.
    let mut reader = args.inputs.reader(BoardLimits::HIGHEST)?;
    let mut requests = Requests {
        out: open_output(args.output.as_deref(), &args.inputs.all_paths())?,
        per_request: args.per_request.unwrap_or(if args.stacks { 1000 } else { 100 }) as usize,
        has_begun: false,
        pending: match args.stacks {
            true => Pending::Stacks(Box::default()),
            false => Pending::Puzzles { count: 0, text: Vec::new() },
        },
    };
    let mut ending = Ending::Done;
    for path in args.inputs.paths() {
        let read = args.inputs.each_record(&mut reader, &path, |file, record| {
            let origin =
                Origin { file, place: record.place, size: record.size(), ends: None, note: None };
            record.note.iter().for_each(|note| tell(format_args!("warning: {origin}: {note}")));
            match record.query() {
                Ok(query) if args.stacks && query.attempt.is_some() => {
                    Err(io::Error::other(format!(
                        "{origin} has an attempt, which a stack cannot hold; leave out --stacks"
                    )))
                }
                Ok(query) => {
                    requests.add(record, Query { with_path: query.with_path || args.path, ..query })
                }
                Err((id, invalid)) => {
                    tell(text_line(&origin, id, Err(&invalid)));
                    ending = Ending::SomeInvalid;
                    Ok(())
                }
            }
        });
        read.with_context(|| inputs::display_name(&path))?;
    }
    args.inputs.ensure_any_record(&reader)?;
    requests.write_pending()?;
    ensure!(requests.has_begun, "no puzzle was valid");
    requests.out.write_all(b"]\n")?;
    requests.out.finish()?;
    Ok(ending)
}

/// A JSON array of requests, with the puzzles in the order that they were added.
struct Requests<W> {
    out: W,
    per_request: usize,
    has_begun: bool,
    pending: Pending,
}

/// The puzzles that have yet to be written.
enum Pending {
    Puzzles { count: usize, text: Vec<u8> },
    Stacks(Box<BatchBuilder>),
}

impl<W: Write> Requests<W> {
    fn add(&mut self, record: &Record, query: Query) -> io::Result<()> {
        let is_full = match &mut self.pending {
            Pending::Puzzles { count, text } => {
                write_puzzle(Json(text).raw(if *count == 0 { "" } else { "," }), &query);
                *count += 1;
                *count == self.per_request || text.len() >= REQUEST_BYTES
            }
            Pending::Stacks(batch) => {
                batch.push_on(record.shared_board(), b"", Ok(query));
                batch.rows() == self.per_request || batch.memory() >= MOST_GATHERED_BYTES
            }
        };
        if is_full { self.write_pending() } else { Ok(()) }
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let mut write = |request: &[u8]| {
            let is_later = std::mem::replace(&mut self.has_begun, true);
            self.out.write_all(if is_later { b",\n" } else { b"[" })?;
            self.out.write_all(request)
        };
        match &mut self.pending {
            Pending::Puzzles { count: 0, .. } => {}
            Pending::Puzzles { count, text } => {
                write(&[b"{\"puzzles\":[", &std::mem::take(text)[..], b"]}"].concat())?;
                *count = 0;
            }
            Pending::Stacks(batch) => {
                let mut rest = std::mem::take(batch).finish();
                while !rest.is_empty() {
                    let most_bytes = WorkerInfo::DEFAULT.max_message_bytes;
                    let (stack, mut text) =
                        (rest.leading_stack(rest.len(), most_bytes, REQUEST_BYTES), Vec::new());
                    Json(&mut text).stack(&stack);
                    write(&text)?;
                    rest = rest.slice(stack.count as usize..rest.len());
                }
            }
        }
        Ok(())
    }
}

/// The id is left out, since ghz would run any `{{…}}` in it as a template.
fn write_puzzle(json: &mut Json, Query { puzzle, with_path, attempt }: &Query) {
    json.raw("{").bitmap(puzzle.board()).ends(puzzle.start(), puzzle.goal()).path_flag(*with_path);
    if let Some(attempt) = attempt {
        let numbers =
            attempt.moves.iter().map(|step| step.map_or(0, |step| step as u8).to_string());
        json.raw(",\"attempt\":{\"moves\":[").raw(&numbers.collect::<Vec<_>>().join(",")).raw("]}");
    }
    json.raw("}");
}
