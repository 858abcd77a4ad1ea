//! Reads boards from files and pipes, in every supported format. docs/formats.md is the reference.
//!
//! `container` opens an input, `detect` chooses a reader, and the reader yields records. A table's
//! field may hold a literal, and a literal's string may hold a grid. So `table` calls
//! `literal::board_from_text`, which calls `grid::board_from_text`. The readers share the other
//! modules here. Among those, `ends` has the rule for starts and goals, and `numbers` has the rule
//! for the text between boards.

mod container;
mod convention;
mod detect;
mod encoding;
mod end_names;
mod ends;
mod even;
mod faults;
mod fields;
mod flat;
mod given_board;
mod grid;
mod input;
mod kept;
mod keys;
mod literal;
mod movingai;
mod npy;
mod numbers;
mod record;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod words;

pub use container::Files;
pub use detect::Format;
pub use fields::{read_goal, read_start};
pub use record::{Finding, Place, Record};
pub use value::Value;
pub use {faults::EmptyInput, kept::KeptField, movingai::is_map};

pub use {
    end_names::{End, Name, Part},
    ends::{Given, Size, Unread, columns::may_give_end},
    faults::not_a_cell,
    fields::{field_positions, read_bitmap},
    flat::Sides,
    keys::board_column_among,
    literal::board_from_text,
    value::read_attempt,
};

use crate::puzzle::{BoardLimits, Cell, Pose};
use container::Content;
use detect::Choice;
use faults::{empty, has_own_board, unreadable};
use record::{Bitmap, Sink};
use std::hash::Hash;
use std::io::{self, Read};
use std::sync::Arc;

const NO_BOARDS: &str = "no board was found in it; `blockmove solve --help` lists the formats";
const NO_QUERIES: &str = "no query was found in it; with --board, give JSON records, or a table whose header \
                          has start, goal or attempt, such as id,start,goal";

/// Reads inputs one after another, with the same settings.
#[derive(Default)]
pub struct Reader {
    /// The format to read. With `None`, it is detected from the content.
    pub format: Option<Format>,
    /// If set, this replaces every record's start.
    pub start: Option<Pose>,
    /// If set, this replaces every record's goal.
    pub goal: Option<Cell>,
    /// Whether 1 is free and 0 is a wall.
    pub invert: bool,
    /// How many records are still to be skipped.
    pub skip: u64,
    /// The names of the user's own fields. They are copied, and never taken for a start or a goal.
    pub keep: Arc<[String]>,
    /// Whether any input so far had a record.
    pub has_records: bool,
    /// Whether any was a scenario, whose records depend on other files.
    pub has_scenarios: bool,
    limits: BoardLimits,
    /// The record whose board all others are queries on. They inherit its settings.
    board: Option<Record<'static>>,
    /// Whether this reader is for the file of `--board`. A start or a goal in that file is only a
    /// default for the queries.
    is_for_board: bool,
    first_boards: convention::FirstBoards,
}

impl Reader {
    /// A reader that refuses boards past `limits`.
    pub fn new(limits: BoardLimits) -> Self {
        Self { limits, ..Self::default() }
    }

    /// Hands `visit` each record of one input as soon as it is read.
    ///
    /// # Errors
    /// When the input cannot be read or holds no board, or `visit` fails. A bad board is a record,
    /// not an error.
    pub fn read(&mut self, source: impl Read, files: Files, visit: &mut Sink) -> io::Result<()> {
        let none_found = if self.board.is_some() { NO_QUERIES } else { NO_BOARDS };
        match container::open(Box::new(source), self.format == Some(Format::Npy))? {
            Content::Arrays { .. } if self.board.is_some() => Err(unreadable(NO_QUERIES)),
            Content::Arrays { source, was_compressed } => {
                let (path, limits) = (files.path().filter(|_| !was_compressed), self.limits);
                let read = |sink: &mut Sink| npy::read(source, path, limits, sink);
                self.pass_on(true, empty(none_found), visit, read)
            }
            Content::Text(mut input) => {
                (input.limits, input.keep) = (self.limits, Arc::clone(&self.keep));
                input.board = self.board.as_ref().and_then(Record::shared_board).cloned();
                input.ends = [self.start.map(|start| start.cells()[0]), self.goal];
                if detect::is_blank(&mut input) {
                    return input.finish().and(Err(empty(none_found)));
                }
                let choice = detect::choose(&mut input, self.format)?;
                if self.board.is_some() && matches!(choice, Choice::Grid | Choice::Map) {
                    return Err(unreadable(NO_QUERIES));
                }
                self.has_scenarios |= matches!(choice, Choice::Scenario);
                let has_digits =
                    self.board.is_none() && !matches!(choice, Choice::Map | Choice::Scenario);
                let is_table = matches!(choice, Choice::Table(_));
                let if_no_records =
                    if is_table { empty(none_found) } else { unreadable(none_found) };
                self.pass_on(has_digits, if_no_records, visit, |sink| {
                    match choice {
                        Choice::Grid => grid::read(&mut input, sink),
                        Choice::Table(header) => table::read(&mut input, *header, sink),
                        Choice::Literal(dialect) => literal::read(&mut input, dialect, sink),
                        Choice::Map => movingai::read_map(&mut input, sink),
                        Choice::Scenario => movingai::read_scenario(&mut input, files, sink),
                    }?;
                    input.finish()
                })
            }
        }
    }

    /// Everything that affects the next input's records, apart from its own bytes and a scenario's
    /// maps.
    pub fn settings(&self) -> impl Hash {
        let Self { format, start, goal, invert, skip, keep, limits, board, .. } = self;
        (format, start, goal, invert, skip, keep, limits.cells, limits.side, board)
    }

    /// Applies the settings to each record that `read` yields. `--invert` applies only if the
    /// format `has_digits`, since a map's letters say which cells are walls.
    fn pass_on(
        &mut self,
        has_digits: bool,
        if_no_records: io::Error,
        visit: &mut Sink,
        read: impl FnOnce(&mut Sink) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut has_records = false;
        read(&mut |finding| {
            let Finding::Record(record) = finding else { return visit(finding) };
            has_records = true;
            if self.skip > 0 {
                self.skip -= 1;
                return Ok(());
            }
            if let Some(given) = &self.board {
                record.inherit(given);
                if record.board.is_ok() && record.shared_board().is_none() {
                    record.board = Err(has_own_board());
                }
            }
            if !record.unread.is_empty() && !self.is_for_board {
                record.refuse_unread([self.start.is_some(), self.goal.is_some()]);
            }
            (record.start, record.goal) = (self.start.or(record.start), self.goal.or(record.goal));
            if let Some((height, width)) = record.size()
                && let Err(invalid) = self.limits.check(height.into(), width.into())
            {
                record.board = Err(invalid);
            }
            match &mut record.board {
                Ok(board) if has_digits && self.invert => {
                    *board = board.inverted().map_storage(Bitmap::Owned)
                }
                Ok(_) if has_digits => self.first_boards.add(record, visit)?,
                _ => {}
            }
            visit(Finding::Record(record))
        })?;
        self.has_records |= has_records;
        if has_records { self.first_boards.judge(visit) } else { Err(if_no_records) }
    }
}
