//! The files that `solve` and `show` read, and the flags about them.

use crate::formats::{self, Files, Format, Record};
use crate::puzzle::{Cell, Pose};
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone, clap::Args)]
pub(super) struct InputArgs {
    /// Files of boards; none, or -, for standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Read the input as this, instead of going by its content
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<Format>,
    /// Start every puzzle here: the robot's top or left cell, from 0, then v if it is vertical
    #[arg(long, value_name = "ROW,COL[,h|v]", value_parser = parse_pose)]
    start: Option<Pose>,
    /// Give every puzzle this goal
    #[arg(long, value_name = "ROW,COL", value_parser = parse_cell)]
    goal: Option<Cell>,
}

fn parse_cell(text: &str) -> Result<Cell, String> {
    let numbers = || {
        let (row, col) = text.split_once(',')?;
        Some(Cell::new(row.trim().parse().ok()?, col.trim().parse().ok()?))
    };
    numbers().ok_or_else(|| "give a row and a column, counted from 0, such as 4,2".into())
}

fn parse_pose(text: &str) -> Result<Pose, String> {
    let (cell, lie) = match text.rsplit_once(',') {
        Some((cell, lie)) if cell.contains(',') => (cell, lie.trim().to_ascii_lowercase()),
        _ => (text, "h".into()),
    };
    let vertical = match lie.as_str() {
        "h" | "horizontal" => false,
        "v" | "vertical" => true,
        _ => return Err("after the row and the column comes h (horizontal) or v (vertical)".into()),
    };
    parse_cell(cell).map(|cell| Pose::new(cell.row, cell.col, vertical))
}

/// One open input.
pub(super) struct Source {
    pub name: Arc<str>,
    pub reader: Box<dyn Read>,
    /// Set for a regular file, whose reads never wait for a writer.
    pub regular_file: Option<PathBuf>,
}

impl InputArgs {
    pub fn paths(&self) -> Vec<PathBuf> {
        if self.files.is_empty() { vec!["-".into()] } else { self.files.clone() }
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

    /// Hands each record of `source` to `sink`, with `--start` and `--goal` applied.
    pub fn read(
        &self,
        reader: impl Read,
        regular_file: Option<&Path>,
        mut sink: impl FnMut(&mut Record) -> io::Result<()>,
    ) -> io::Result<()> {
        let files = regular_file.map_or(Files::WorkingDirectory, Files::Around);
        formats::read(reader, files, self.input_format, &mut |record| {
            (record.start, record.goal) = (self.start.or(record.start), self.goal.or(record.goal));
            sink(record)
        })
    }
}

pub(super) fn display_name(path: &Path) -> Arc<str> {
    if path == "-" { "stdin".into() } else { path.to_string_lossy().into() }
}

pub(super) fn open(path: &Path) -> io::Result<Source> {
    let name = display_name(path);
    if path == "-" {
        return Ok(Source { name, reader: Box::new(io::stdin().lock()), regular_file: None });
    }
    let file = File::open(path)?;
    let regular_file = file.metadata()?.is_file().then(|| path.to_owned());
    Ok(Source { name, reader: Box::new(file), regular_file })
}
