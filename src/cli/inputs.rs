//! The files that subcommands read, and the flags about them.

use super::tell;
use crate::formats::{
    EmptyInput, Files, Finding, Format, Reader, Record, Value, read_goal, read_start,
};
use crate::puzzle::{BoardLimits, Cell, Pose};
use anyhow::{Context, ensure};
use clap::builder::PossibleValue;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, clap::Args)]
pub(super) struct InputArgs {
    /// Files of boards. With none, or with -, standard input is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Solve every record on this file's one board. The FILEs then hold only queries: id, start, goal, attempt
    #[arg(long, value_name = "FILE")]
    board: Option<PathBuf>,
    /// Read the input in this format, instead of detecting the format from its content
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// Start every puzzle here: the robot's top or left cell, from 0, then v if it is vertical
    #[arg(long, value_name = "ROW,COL[,h|v]", value_parser = parse_pose)]
    start: Option<Pose>,
    /// Give every puzzle this goal
    #[arg(long, value_name = "ROW,COL", value_parser = parse_cell)]
    goal: Option<Cell>,
    /// Read 1 as free and 0 as a wall
    #[arg(long)]
    invert: bool,
}

const OTHER_CONVENTION: &str = "the boards have walls at their start and their goal; if 1 means free in this input, give --invert";

fn parse_cell(text: &str) -> Result<Cell, &'static str> {
    let cell = read_goal(&Value::parse(text.as_bytes())).ok().and_then(|(cell, _)| cell);
    cell.ok_or("give a row and a column, counted from 0, such as 4,2")
}

fn parse_pose(text: &str) -> Result<Pose, &'static str> {
    let pose = read_start(&Value::parse(text.as_bytes())).ok().and_then(|(pose, _)| pose);
    pose.ok_or("give a row and a column, counted from 0, then h (horizontal) or v (vertical), such as 4,2,v")
}

/// What an input holds.
pub(super) enum Found<'a, 'b> {
    /// A record, with the name of its input.
    Record(&'a Arc<str>, &'a mut Record<'b>),
    Warning(String),
}

impl InputArgs {
    pub fn paths(&self) -> Vec<PathBuf> {
        if self.files.is_empty() { vec!["-".into()] } else { self.files.clone() }
    }

    /// The inputs, and the file of `--board`.
    pub fn all_paths(&self) -> Vec<PathBuf> {
        self.paths().into_iter().chain(self.board.clone()).collect()
    }

    pub fn reads_a_terminal(&self) -> bool {
        self.paths().iter().any(|path| path == "-") && io::stdin().is_terminal()
    }

    /// The bytes to be read, when all inputs are regular files.
    pub fn total_bytes(&self) -> Option<u64> {
        let size = |path: &PathBuf| {
            path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len())
        };
        self.paths().iter().map(size).sum()
    }

    pub fn reader(&self, limits: BoardLimits) -> anyhow::Result<Reader> {
        let mut reader = Reader::new(limits);
        (reader.start, reader.goal) = (self.start, self.goal);
        (reader.format, reader.invert) = (self.input_format, self.invert);
        if let Some(path) = &self.board {
            let name = display_name(path);
            let warn = |warning| tell(format_args!("warning: {name}: {warning}"));
            let read = open(path).and_then(|(bytes, files)| reader.read_board(bytes, files, warn));
            read.with_context(|| format!("--board {name}"))?;
        }
        Ok(reader)
    }

    /// Reads one input. `visit` gets each record and warning, and `inspect` gets the raw bytes. An
    /// empty input among others is only a warning, since tools such as Spark leave such files.
    pub fn read(
        &self,
        reader: &mut Reader,
        path: &Path,
        inspect: impl FnMut(&[u8]),
        mut visit: impl FnMut(Found) -> io::Result<()>,
    ) -> io::Result<()> {
        let ((bytes, files), name) = (open(path)?, display_name(path));
        let read = reader.read(Inspected(bytes, inspect), files, &mut |finding| {
            visit(match finding {
                Finding::Record(record) => Found::Record(&name, record),
                Finding::Warning(line, warning) => {
                    Found::Warning(format!("{name}:{line}: {warning}"))
                }
                Finding::OtherConvention => Found::Warning(OTHER_CONVENTION.into()),
            })
        });
        let is_empty =
            |error: &io::Error| error.get_ref().is_some_and(|inner| inner.is::<EmptyInput>());
        match read {
            Err(error) if is_empty(&error) && self.files.len() > 1 => {
                visit(Found::Warning(format!("{name}: it is empty")))
            }
            read => read,
        }
    }

    /// Like `read`, but it prints the warnings itself.
    pub fn each_record(
        &self,
        reader: &mut Reader,
        path: &Path,
        mut visit: impl FnMut(&Arc<str>, &Record) -> io::Result<()>,
    ) -> io::Result<()> {
        self.read(
            reader,
            path,
            |_| {},
            |found| {
                match found {
                    Found::Record(name, record) => visit(name, record)?,
                    Found::Warning(warning) => tell(format_args!("warning: {warning}")),
                }
                Ok(())
            },
        )
    }

    /// Fails if none of several inputs had a record. A single input has already given its own
    /// error.
    pub fn ensure_any_record(&self, reader: &Reader) -> anyhow::Result<()> {
        ensure!(reader.has_records || self.files.len() < 2, "no board was found in any input");
        Ok(())
    }
}

pub(super) fn display_name(path: &Path) -> Arc<str> {
    if path == "-" { "stdin".into() } else { path.to_string_lossy().into() }
}

fn open(path: &Path) -> io::Result<(Box<dyn Read>, Files<'_>)> {
    if path == "-" {
        return Ok((Box::new(io::stdin().lock()), Files::WorkingDirectory));
    }
    let file = File::open(path)?;
    let files =
        if file.metadata()?.is_file() { Files::Around(path) } else { Files::WorkingDirectory };
    Ok((Box::new(file), files))
}

struct Inspected<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8])> Read for Inspected<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1(&buffer[..count]))
    }
}

// Not derived, so that the readers need no clap.
impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        &[
            Self::Literal,
            Self::Json,
            Self::Jsonl,
            Self::Grid,
            Self::Table,
            Self::Npy,
            Self::Map,
            Self::Scen,
        ]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Literal => PossibleValue::new("literal")
                .help("Take every list of lists as a board, and skip the rest"),
            Self::Json => PossibleValue::new("json")
                .help("One JSON document: a board, a record, or an array of them"),
            Self::Jsonl => PossibleValue::new("jsonl").help("One JSON board or record a line"),
            Self::Grid => PossibleValue::new("grid")
                .aliases(["csv", "digits", "text"])
                .help("Rows of digits or `.#`, bare or separated, as in CSV"),
            Self::Table => PossibleValue::new("table")
                .help("CSV with a header and a record a row, such as id,board,goal"),
            Self::Npy => PossibleValue::new("npy").help("A NumPy array file, 2-D or 3-D"),
            Self::Map => PossibleValue::new("map").help("A Moving AI map"),
            Self::Scen => PossibleValue::new("scen").help("A Moving AI scenario"),
        })
    }
}
