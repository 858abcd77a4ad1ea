//! `blockmove ghz-data`.

use super::destination::open_output;
use super::export::size_and_walls;
use super::inputs::{self, InputArgs};
use super::json::Json;
use super::output::{Origin, text_line};
use super::{Ending, tell};
use crate::puzzle::BoardLimits;
use crate::search::Query;
use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::path::PathBuf;

/// A request is closed at about this size, well within a worker's limit and ghz's.
const REQUEST_BYTES: usize = 1 << 20;

/// Write your own boards as SolveBatch requests, for ghz's --data-file
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  blockmove ghz-data boards.csv city.map.scen --output requests.json"
)]
pub(super) struct GhzDataArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// The most puzzles in each request
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..=100_000))]
    per_request: u64,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(super) fn run(args: &GhzDataArgs) -> Result<Ending> {
    // The worker applies its own limits.
    let mut reader = args.inputs.reader(BoardLimits::HIGHEST)?;
    let mut out = open_output(args.output.as_deref(), &args.inputs.all_paths())?;
    let (mut ending, mut text) = (Ending::Done, Vec::new());
    // What the open request holds; `None` before the first.
    let mut held: Option<(u64, usize)> = None;
    for path in args.inputs.paths() {
        let read = inputs::each_record(&mut reader, &path, |file, record| {
            let origin =
                Origin { file, place: record.place, size: record.size(), ends: None, note: None };
            record.note.iter().for_each(|note| tell(format_args!("warning: {origin}: {note}")));
            let query = match record.query() {
                Ok(query) => query,
                Err((id, invalid)) => {
                    tell(text_line(&origin, id, Err(&invalid)));
                    ending = Ending::SomeInvalid;
                    return Ok(());
                }
            };
            let (before, (puzzles, bytes)) = match held {
                None => ("[{\"puzzles\":[", (0, 0)),
                Some(open) if open.0 < args.per_request && open.1 < REQUEST_BYTES => (",", open),
                Some(_) => ("]},\n{\"puzzles\":[", (0, 0)),
            };
            text.clear();
            write_puzzle(Json(&mut text).raw(before), &query);
            held = Some((puzzles + 1, bytes + text.len()));
            out.write_all(&text)
        });
        read.with_context(|| inputs::display_name(&path))?;
    }
    ensure!(held.is_some(), "no puzzle was valid");
    out.write_all(b"]}]\n")?;
    out.flush()?;
    Ok(ending)
}

/// It leaves the id out, since ghz would run `{{…}}` in one as a template.
fn write_puzzle(json: &mut Json, Query { puzzle, with_path, attempt }: &Query) {
    size_and_walls(json.raw("{\"bitmap\":{"), puzzle.board(), puzzle.board().bitmap());
    json.raw("}").ends(puzzle.start(), puzzle.goal());
    json.raw(if *with_path { ",\"with_path\":true" } else { "" });
    if let Some(attempt) = attempt {
        let numbers =
            attempt.moves.iter().map(|step| step.map_or(0, |step| step as u8).to_string());
        json.raw(",\"attempt\":{\"moves\":[").raw(&numbers.collect::<Vec<_>>().join(",")).raw("]}");
    }
    json.raw("}");
}
