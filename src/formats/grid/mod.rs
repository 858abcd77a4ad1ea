//! Grids of digits or `.#`, with the titles, headers and size lines that come around them.
//!
//! - A blank line, a line of only separators, or a title ends a board. `# text` and `//` lines are
//!   comments, but `#00` is a row if the row before or after it has its shape. A line as wide as
//!   the grid that looks like a row, such as `-1,-1,-1`, is a row, and its bad cell is named.
//! - After a size line, blank lines inside that board are skipped. `10`, `100` and `10 10` are
//!   sizes when the rows after them are that wide. A grid that does not match its size is invalid,
//!   and so is a size with no grid after it.
//! - Empty columns to the left or right of the whole grid are dropped. An empty cell inside it is
//!   an error.
//! - The warning that two grids may be one stops after three of one size in a row.

mod block;
mod line;

pub(super) use line::{Kind, Line};

use super::faults::{cut_off, too_long};
use super::input::{Input, RECORD_BYTES};
use super::pending::{Pending, only_record};
use super::record::{Place, Record};
use super::titles::Titles;
use crate::puzzle::{BoardLimits, Invalid, RowPacker};
use block::Block;
use std::io;

pub(super) fn read(input: &mut Input, found: &Pending) -> io::Result<()> {
    let mut reader = Reader {
        found,
        block: None,
        held: None,
        hashed: None,
        limits: input.limits,
        size: None,
        notes: Vec::new(),
        previous: None,
        completed: None,
        is_indexed: false,
        last_size: None,
    };
    let (mut line, mut titles) = (Line::default(), Titles::default());
    while let Some(first) = input.peek(0) {
        // A last line with no line end may give the goal of the boards before it.
        if first.is_ascii_alphabetic() {
            input.without_releasing(|input| input.measure_line(0, RECORD_BYTES));
        }
        let Some((number, text)) = input.next_line(RECORD_BYTES) else { break };
        match text {
            Ok(text) => {
                line.read(text);
                match line.kind {
                    Kind::Other | Kind::Comment => {
                        line.gives_setting = titles.read(found, number, text)?
                    }
                    Kind::Cells | Kind::Blank => titles.read_row(found, text, line.cells.len())?,
                }
                reader.take(number, &line)?;
            }
            Err(_) => reader
                .block
                .get_or_insert_with(|| Block::new(number, &Line::default(), reader.limits))
                .fail(number, too_long("line")),
        }
    }
    reader.end(input.broke_off())
}

/// The one board in a string. Its rows are parted by line ends or by slashes, and are bare or have
/// separators as in any grid.
pub(super) fn board_from_text(text: &[u8]) -> Record<'static> {
    let rows = text.split(|byte| b"\r\n/".contains(byte)).map(<[u8]>::trim_ascii);
    let rows = rows.filter(|row| !row.is_empty());
    let mut packer = RowPacker::new(BoardLimits::HIGHEST);
    let bare =
        rows.clone().try_for_each(|row| packer.push_text(row)).and_then(|()| packer.finish());
    if bare.is_ok() || !rows.clone().flatten().any(line::is_separator) {
        return Record::new(Place::Line(0), bare);
    }
    let mut input = Input::of(&rows.collect::<Vec<_>>().join(&b'\n'));
    only_record(|found| read(&mut input, found))
        .unwrap_or_else(|| Record::new(Place::Line(0), bare))
}

/// A size line.
#[derive(Clone, Copy)]
struct Size {
    line: u64,
    height: u64,
    width: Option<u64>,
}

/// A line before a board, which the next line will show the meaning of.
struct Held {
    number: u64,
    line: Line,
    blank_after: bool,
}

enum Meaning {
    Size(u64, Option<u64>),
    UnfittingSize,
    Header {
        is_indexed: bool,
    },
    /// Also a count of boards, or an expected answer.
    Title,
    /// Perhaps a bad one, which is better refused than skipped.
    Row,
}

impl Held {
    fn meaning(&self, next: Option<&Line>) -> Meaning {
        let Self { line, blank_after, .. } = self;
        let row = next.filter(|next| next.is_mostly_cells());
        let same_width = !blank_after && row.is_some_and(|row| row.cells.len() == line.cells.len());

        let is_first_of_index =
            |next: &Line| !next.gives_setting && next.is_labelled_row() && next.is_shaped_as(line);
        if line.gives_setting && !(line.is_labelled_row() && next.is_some_and(is_first_of_index)) {
            return Meaning::Title;
        }

        // pandas leaves the corner above its index empty.
        let is_indexed = next.is_some_and(|next| {
            next.indent + 1 == line.indent && next.cells.len() == line.cells.len() + 1
        });
        let is_counted = line.counts_up
            && line.misfit_count > 0
            && row.is_some_and(|row| row.cells.len().wrapping_sub(line.cells.len()) <= 1);
        if is_counted || (is_indexed && (line.counts_up || !line.is_mostly_cells())) {
            return Meaning::Header { is_indexed };
        }

        let Some((height, width)) = line.size else {
            let is_row = line.kind == Kind::Cells
                || (same_width && line.looks_like_row())
                || (line.is_mostly_cells()
                    && line.cells.len() > 2
                    && (row.is_none() || line.separated));
            return if is_row { Meaning::Row } else { Meaning::Title };
        };
        let fits = row.is_some_and(|row| row.cells.len() as u64 == width.unwrap_or(height));
        let could_be_row = line.kind == Kind::Cells || (same_width && width.is_none());
        let counts_boards =
            height == 1 && !same_width && next.is_some_and(|next| next.size.is_some());
        match (could_be_row, row.is_some()) {
            (true, _) if same_width => Meaning::Row,
            _ if fits => Meaning::Size(height, width),
            (true, _) if !counts_boards => Meaning::Row,
            (false, true) if !blank_after => Meaning::Size(height, width),
            (false, true) => Meaning::UnfittingSize,
            _ => Meaning::Title,
        }
    }
}

/// The board before this one, when only blank or title lines came since.
struct Previous {
    height: usize,
    width: usize,
    gap_line: u64,
    /// How many boards in a row had this size.
    streak: usize,
}

struct Reader<'a, 'b, 'c> {
    found: &'a Pending<'b, 'c>,
    limits: BoardLimits,
    block: Option<Block>,
    held: Option<Held>,
    /// The line before, if it was like `#00`: a row if the next has its shape, or else a comment.
    hashed: Option<(u64, Line)>,
    size: Option<Size>,
    notes: Vec<String>,
    previous: Option<Previous>,
    /// The size that the line before this one completed.
    completed: Option<Size>,
    /// Whether a header showed that the next board's first column is an index.
    is_indexed: bool,
    /// The size line of the latest board, if it had one.
    last_size: Option<Size>,
}

impl Reader<'_, '_, '_> {
    fn end(&mut self, broke_off: bool) -> io::Result<()> {
        // `10` could be a row too, but not after boards that each had a size.
        let is_no_row =
            |held: &&Held| self.last_size.is_some() || matches!(held.meaning(None), Meaning::Title);
        let last_line = self.held.as_ref().filter(is_no_row);
        if let Some((line, size)) = last_line.and_then(|held| Some((held.number, held.line.size?)))
        {
            return self.end_at_size(line, size);
        }
        self.release(None)?;
        if let Some(block) = self.block.as_mut().filter(|_| broke_off) {
            block.fail(block.last_line, cut_off());
        }
        self.end_block()
    }

    /// The last line is a size with no board after it, or else the last board's expected answer.
    fn end_at_size(&mut self, line: u64, (number, width): (u64, Option<u64>)) -> io::Result<()> {
        let is_size = match self.last_size {
            _ if width.is_some() => true,
            // No answer is under the distance between the corners.
            Some(Size { height, width: None, .. }) => number == height || number + 3 < 2 * height,
            _ => return Ok(()),
        };
        if is_size {
            let cause = "the input ends after this size, with no board";
            return self.found.push(&mut Record::malformed(line, cause));
        }
        let warning =
            "the last line was taken for an answer; if it is a size, its board is missing";
        self.found.warn(line, warning.into())
    }

    fn take(&mut self, number: u64, line: &Line) -> io::Result<()> {
        if line.kind == Kind::Comment {
            return Ok(());
        }
        if let Some((number, mut first)) =
            self.hashed.take_if(|(_, first)| line.kind == Kind::Cells && first.is_shaped_as(line))
        {
            first.may_be_comment = false;
            self.take(number, &first)?;
        }
        self.hashed = None;
        if line.may_be_comment && !self.block.as_ref().is_some_and(|block| block.fits(line)) {
            let held = self.held.as_ref().map(|held| &held.line);
            if !held.is_some_and(|held| held.kind == Kind::Cells && held.is_shaped_as(line)) {
                self.hashed = (line.kind == Kind::Cells).then(|| (number, line.clone()));
                return Ok(());
            }
        }
        let completed = self.completed.take();
        if line.kind == Kind::Blank {
            if let Some(held) = &mut self.held {
                held.blank_after = true;
                // Only a size has a meaning across a blank line.
                return if held.line.size.is_some() { Ok(()) } else { self.release(None) };
            }
            return if self.awaits_rows() { Ok(()) } else { self.end_block() };
        }
        self.release(Some(line))?;

        if let Some(block) = &self.block {
            if block.takes(line) {
                return self.push(number, line);
            }
            self.end_block()?;
        }
        let may_be_size = matches!(line.size, Some((1.., None))) && self.size.is_none();
        if line.kind == Kind::Other || may_be_size || (line.counts_up && line.indent > 0) {
            self.held = Some(Held { number, line: line.clone(), blank_after: false });
            return Ok(());
        }
        self.push(number, line)?;
        if let (Some(size), Some(block)) = (completed, &mut self.block) {
            let message = format!(
                "more rows follow the {} that the size on line {} gives",
                size.height, size.line
            );
            block.fail(number, Invalid::malformed(message));
        }
        Ok(())
    }

    /// Whether a size line says that the board goes on.
    fn awaits_rows(&self) -> bool {
        let width = self.block.as_ref().map(|block| block.width as u64);
        self.size.is_some_and(|size| {
            width.is_none_or(|width| size.width.unwrap_or(size.height) == width)
        })
    }

    /// Settles what the held line was, given the line after it.
    fn release(&mut self, next: Option<&Line>) -> io::Result<()> {
        let Some(held) = self.held.take() else { return Ok(()) };
        let number = held.number;
        match held.meaning(next) {
            Meaning::Size(height, width) => {
                (self.size, self.previous) = (Some(Size { line: number, height, width }), None);
            }
            Meaning::Header { is_indexed } => {
                self.is_indexed = is_indexed;
                self.notes.push(format!("line {number} was read as a header, not as cells"));
            }
            Meaning::UnfittingSize => self.notes.push(format!(
                "line {number} is not the size of the grid after it, and was skipped"
            )),
            Meaning::Title => {
                if let Some(warning) = held.line.warning {
                    self.found.warn(number, warning)?;
                }
            }
            Meaning::Row => {
                self.push(number, &held.line)?;
                if held.blank_after && !self.awaits_rows() {
                    self.end_block()?;
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, number: u64, line: &Line) -> io::Result<()> {
        let block = self.block.get_or_insert_with(|| Block::new(number, line, self.limits));
        block.push(number, line);
        let height = block.height as u64;
        if self.awaits_rows() && self.size.is_some_and(|size| size.height == height) {
            self.completed = self.size;
            return self.end_block();
        }
        Ok(())
    }

    fn end_block(&mut self) -> io::Result<()> {
        let Some(mut block) = self.block.take() else { return Ok(()) };
        let (height, width, size) = (block.height, block.width, self.size.take());
        self.last_size = size;
        if let Some(size) = size
            && (size.height != height as u64
                || size.width.is_some_and(|wanted| wanted != width as u64))
        {
            let wanted = format!("{}x{}", size.height, size.width.unwrap_or(size.height));
            let message = format!(
                "the size on line {} is {wanted}, but the grid is {height}x{width}",
                size.line
            );
            block.fail(block.line, Invalid::malformed(message));
        }

        let mut streak = 1;
        if let Some(previous) = self.previous.take().filter(|previous| previous.width == width) {
            streak += if previous.height == height { previous.streak } else { 0 };
            let is_series =
                height == previous.height && (height == width || (streak > 2 && height > 1));
            if !is_series {
                self.notes.push(format!(
                    "line {} may have cut one board in two, since the grids on both sides of it are {width} wide; \
                     they were read as two. Remove that line, or put a size line before each board",
                    previous.gap_line
                ));
            }
        }
        self.previous = size.is_none().then_some(Previous {
            height,
            width,
            gap_line: block.last_line + 1,
            streak,
        });

        let place = Place::Line(block.line);
        let mut record =
            Record::new(place, block.finish(std::mem::take(&mut self.is_indexed), &mut self.notes));
        self.notes.drain(..).for_each(|note| record.add_note(note));
        self.found.push(&mut record)
    }
}
