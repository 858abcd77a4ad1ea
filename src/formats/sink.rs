//! Where every reader's records go: the settings that hold for all formats are applied here.

use super::detect::Format;
use super::faults::unreadable;
use super::record::Record;
use crate::puzzle::{Cell, Pose, Reason};
use std::io;
use std::path::Path;

/// How many boards are looked at for signs that 1 means free.
const CONVENTION_SAMPLE: u32 = 32;

/// Reads inputs one after another, with the same settings.
#[derive(Default)]
pub struct Reader {
    /// Instead of going by the content.
    pub format: Option<Format>,
    /// These two replace a record's own.
    pub start: Option<Pose>,
    pub goal: Option<Cell>,
    /// Whether 1 is free and 0 is a wall.
    pub invert: bool,
    /// How many records are still to be passed over.
    pub skip: u64,
    sample: Sample,
}

/// The first boards that were read.
#[derive(Default)]
struct Sample {
    boards: u32,
    blocked: u32,
    /// Those with walls under both cells of the start, and under the goal.
    fit_inverted: u32,
    is_judged: bool,
}

/// The files that a reader may open: a scenario names maps, and some arrays take several passes.
#[derive(Clone, Copy)]
pub enum Files<'a> {
    /// The input is this regular file.
    Around(&'a Path),
    /// The input is a pipe.
    WorkingDirectory,
    /// The input is made up, and must not get to open anything.
    #[cfg(feature = "internals")]
    None,
}

impl<'a> Files<'a> {
    pub(super) fn path(self) -> Option<&'a Path> {
        if let Self::Around(path) = self { Some(path) } else { None }
    }
}

/// What a reader comes across.
pub enum Found<'a, 'b> {
    Record(&'a mut Record<'b>),
    /// A doubt that is about no one record, with its line.
    Warning(u64, String),
    /// The boards look as if 1 meant free. It comes at most once from a reader.
    OtherConvention,
}

pub(super) struct Sink<'a> {
    reader: &'a mut Reader,
    visit: &'a mut dyn FnMut(Found) -> io::Result<()>,
    has_records: bool,
    /// Whether the format says which cells are walls, so that there is nothing to invert.
    pub names_its_walls: bool,
}

impl<'a> Sink<'a> {
    pub fn new(reader: &'a mut Reader, visit: &'a mut dyn FnMut(Found) -> io::Result<()>) -> Self {
        Self { reader, visit, has_records: false, names_its_walls: false }
    }

    pub fn is_skipping(&self) -> bool {
        self.reader.skip > 0
    }

    /// Passes over as many of the next `records` as are to be skipped, and returns how many.
    #[inline]
    pub fn skip_up_to(&mut self, records: u64) -> u64 {
        let skipped = self.reader.skip.min(records);
        self.reader.skip -= skipped;
        self.has_records |= records > 0;
        skipped
    }

    #[inline]
    pub fn record(&mut self, record: &mut Record) -> io::Result<()> {
        if self.skip_up_to(1) == 1 {
            return Ok(());
        }
        let Reader { start, goal, invert, ref sample, .. } = *self.reader;
        (record.start, record.goal) = (start.or(record.start), goal.or(record.goal));
        match &mut record.board {
            _ if self.names_its_walls => {}
            Ok(board) if invert => *board = board.inverted().map_storage(Into::into),
            Ok(_) if !sample.is_judged => self.add_to_sample(record)?,
            _ => {}
        }
        (self.visit)(Found::Record(record))
    }

    pub fn warn(&mut self, line: u64, doubt: String) -> io::Result<()> {
        (self.visit)(Found::Warning(line, doubt))
    }

    #[cold]
    fn add_to_sample(&mut self, record: &Record) -> io::Result<()> {
        let sample = &mut self.reader.sample;
        sample.boards += 1;
        if let (Ok(board), Err((_, invalid))) = (&record.board, record.query())
            && invalid.reason == Reason::StartBlocked
        {
            let [first, second] = record.start.unwrap_or_default().cells();
            let goal = record.goal.unwrap_or(Cell::new(board.height() - 1, board.width() - 1));
            sample.blocked += 1;
            sample.fit_inverted +=
                u32::from(![first, second, goal].iter().any(|&cell| board.is_free(cell)));
        }
        if sample.boards == CONVENTION_SAMPLE { self.judge_sample() } else { Ok(()) }
    }

    fn judge_sample(&mut self) -> io::Result<()> {
        let Sample { boards, blocked, fit_inverted, is_judged } = self.reader.sample;
        let looks_inverted = !is_judged && 5 * blocked >= 4 * boards && 3 * fit_inverted > boards;
        self.reader.sample.is_judged |= looks_inverted || boards == CONVENTION_SAMPLE;
        if looks_inverted { (self.visit)(Found::OtherConvention) } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.has_records {
            return Err(unreadable(
                "no board was found in it; `blockmove solve --help` lists the formats",
            ));
        }
        self.judge_sample()
    }
}
