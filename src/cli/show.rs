//! `blockmove show`.

use super::destination::{Output, open_output};
use super::inputs::{self, InputArgs};
use super::output::{Origin, text_line};
use super::{Ending, extension, tell};
use crate::draw;
use crate::formats::Record;
use crate::puzzle::BoardLimits;
use crate::search::{Query, Solver};
use anyhow::{Context, Result, bail};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

/// Draw boards and their shortest paths, in the terminal or as an animated SVG
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove show examples/standard.json --steps
  echo '{\"rows\": [\"000\", \"010\"], \"attempt\": \"right down\"}' | blockmove show --attempt
  blockmove generate maze --size 100 | blockmove show --output maze.svg
  blockmove show city.map.scen --index 250 --output query.svg")]
pub(super) struct ShowArgs {
    #[command(flatten)]
    inputs: InputArgs,
    /// Draw only this board, counted from 0 [default: all as text, the first as SVG]
    #[arg(long, value_name = "N")]
    index: Option<u64>,
    /// Draw a frame for each move
    #[arg(long)]
    steps: bool,
    /// Draw the record's attempt, up to where it fails, instead of a shortest path
    #[arg(long)]
    attempt: bool,
    /// How to draw [default: svg for an --output that ends in .svg, otherwise text]
    #[arg(long, value_name = "FORMAT")]
    format: Option<Picture>,
    /// Write to this file instead of standard output. A name that ends in .gz or .zst is compressed
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Picture {
    Text,
    Svg,
}

/// See <https://no-color.org>.
pub(super) fn colour_is_allowed() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub(super) fn run(args: &ShowArgs) -> Result<Ending> {
    let written = [("svg", Picture::Svg), ("txt", Picture::Text)];
    let is_svg =
        extension::format(args.output.as_deref(), args.format, &written)? == Some(Picture::Svg);
    let only = args.index.or(is_svg.then_some(0));
    let mut painter =
        Painter { args, is_svg, solver: Solver::new(), out: None, ending: Ending::Done };
    let (mut reader, mut seen) = (args.inputs.reader(BoardLimits::LOCAL)?, 0);
    for path in args.inputs.paths() {
        // Set when the reading is stopped on purpose.
        let mut stopped = None;
        let read = args.inputs.each_record(&mut reader, &path, |file, record| {
            seen += 1;
            if only.is_none_or(|only| only == seen - 1) {
                stopped = Some(painter.paint(file, record))
                    .filter(|painted| painted.is_err() || only.is_some());
            }
            stopped.as_ref().map_or(Ok(()), |_| Err(io::ErrorKind::Other.into()))
        });
        if let Some(painted) = stopped {
            return painted.and_then(|()| painter.finish());
        }
        read.with_context(|| inputs::display_name(&path))?;
    }
    args.inputs.ensure_any_record(&reader)?;
    if let Some(index) = only {
        bail!("there is no board {index}: the input has {seen}, counted from 0");
    }
    painter.finish()
}

struct Painter<'a> {
    args: &'a ShowArgs,
    is_svg: bool,
    solver: Solver,
    /// Opened for the first picture, so that bad input does not wipe an earlier one.
    out: Option<Output>,
    ending: Ending,
}

impl Painter<'_> {
    fn finish(self) -> Result<Ending> {
        self.out.map_or(Ok(()), Output::finish).map(|()| self.ending)
    }

    fn paint(&mut self, file: &Arc<str>, record: &Record) -> Result<()> {
        let origin =
            &Origin { file, place: record.place, size: record.size(), ends: None, note: None };
        if let Some(note) = &record.note {
            tell(format_args!("warning: {origin}: {note}"));
        }
        let query = match record.query() {
            Ok(query) if self.args.attempt && query.attempt.is_none() => {
                Err(format!("{origin}: it has no attempt to draw"))
            }
            Ok(query) => {
                Ok(Query { attempt: query.attempt.filter(|_| self.args.attempt), ..query })
            }
            Err((id, invalid)) => Err(text_line(origin, id, Err(&invalid))),
        };
        let Ok(query) = query.inspect_err(|cause| tell(cause)) else {
            self.ending = Ending::SomeInvalid;
            return Ok(());
        };
        let scene = draw::Scene::new(&mut self.solver, query, self.args.steps);
        let (caption, width) =
            (text_line(origin, &record.id, Ok(&scene.solution)), query.puzzle.board().width());
        let out = match &mut self.out {
            Some(out) => writeln!(out).map(|()| out)?,
            none => none
                .insert(open_output(self.args.output.as_deref(), &self.args.inputs.all_paths())?),
        };

        if self.is_svg && (scene.solution.move_count.is_none() || self.args.attempt) {
            tell(&caption);
        }
        if self.is_svg {
            draw::svg(out, &scene, &caption)?;
        } else {
            let on_terminal = self.args.output.is_none() && io::stdout().is_terminal();
            let columns = console::Term::stdout()
                .size_checked()
                .filter(|_| on_terminal)
                .map(|(_, columns)| u32::from(columns));
            if columns.is_some_and(|columns| width > columns) {
                tell("warning: the board is wider than the terminal; try --output board.svg");
            }
            let roomy = 2 * width <= columns.unwrap_or(120);
            draw::text(
                out,
                &scene,
                &caption,
                draw::Style { colour: on_terminal && colour_is_allowed(), roomy },
            )?;
        }
        Ok(out.flush()?)
    }
}
