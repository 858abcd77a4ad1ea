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
//! - Numbers in the lines above a grid, or directly below it, may refuse it. So a grid is passed on
//!   at a blank line or at the next grid. Lines that a blank line sets off at the top of the input
//!   are above every grid.
//! - These get a note: a first row or column that counts up, or a column of labels, which is dropped;
//!   and two grids of one width that are not both square, until three of one size have come.

mod block;
mod line;

pub(super) use line::{Kind, Line};

use super::ends::Unread;
use super::even::repeating;
use super::faults::{cut_off, too_long};
use super::input::{Input, RECORD_BYTES};
use super::numbers::Numbers;
use super::record::{Finding, Place, Record, Sink};
use super::words::has_words;
use crate::puzzle::{Alphabet, BoardLimits, CellLayout, Invalid, RowPacker};
use block::Block;
use std::io;

const NO_BOARD_AFTER_SIZE: &str = "the input ends after this size, with no board";
const TAKEN_FOR_AN_ANSWER: &str =
    "the last line was taken for an answer; if it is a size, its board is missing";

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> io::Result<()> {
    let mut reader = Reader { limits: input.limits, ..Reader::default() };
    let mut line = Line::default();
    let mut pass_on = |mut record| sink(Finding::Record(&mut record));
    while let (number, Some(length)) = (input.line, input.measure_line(0, RECORD_BYTES)) {
        if let Ok(length) = length {
            line.read(input.buffered(), length);
            reader.take(number, &mut line);
            let more = reader.take_alike(number, &line, input.buffered(), length + 1);
            input.advance(more * (length + 1) + length);
            input.line += more as u64;
            input.next_byte();
        } else {
            input.next_line(RECORD_BYTES);
            let first = || Block::new(number, &Line::default(), reader.limits);
            reader.block.get_or_insert_with(first).fail(number, too_long("line"));
        }
        reader.ready.drain(..).try_for_each(&mut pass_on)?;
    }
    let warning = reader.end(input);
    reader.ready.drain(..).try_for_each(pass_on)?;
    warning.map_or(Ok(()), sink)
}

/// The one board in a string. Its rows are parted by line ends or by slashes, and are bare or have
/// separators as in any grid.
pub(super) fn board_from_text(text: &[u8]) -> Record<'static> {
    let width = memchr::memchr2(b'/', b'\n', text).unwrap_or(text.len());
    let height = (text.len() + 1) / (width + 1);
    let even =
        CellLayout { row_step: width + 1, ..CellLayout::by_rows(Alphabet::TEXT, height, width) };
    if BoardLimits::HIGHEST.allows(height as u64, width as u64)
        && text.len() <= height * even.row_step
        && text[width..].iter().step_by(even.row_step).all(|byte| b"/\n".contains(byte))
        && let Some(board) = even.pack_owned(text)
    {
        return Record::new(Place::Line(0), Ok(board));
    }
    let rows = text.split(|byte| b"\r\n/".contains(byte)).map(<[u8]>::trim_ascii);
    let rows = rows.filter(|row| !row.is_empty());
    let mut packer = RowPacker::default();
    let bare =
        rows.clone().try_for_each(|row| packer.push_text(row)).and_then(|()| packer.finish());
    if bare.is_ok() || !rows.clone().flatten().any(line::is_separator) {
        return Record::new(Place::Line(0), bare);
    }
    let mut input = Input::of(&rows.collect::<Vec<_>>().join(&b'\n'));
    let (mut found, mut count) = (Record::new(Place::Line(0), bare), 0);
    // Only the sink could make it fail.
    _ = read(&mut input, &mut |finding| {
        count += 1;
        if let Finding::Record(record) = finding {
            found = Record::new(record.place, record.board.clone().map(|board| board.copied()));
            (found.note, found.unread) = (record.note.take(), record.unread.clone());
        }
        Ok(())
    });
    let fault = "the text holds several boards, or a line that is no row";
    if count > 1 { Record::malformed(0, fault) } else { found }
}

/// A size line.
#[derive(Clone, Copy)]
struct Size {
    line: u64,
    height: u64,
    width: Option<u64>,
}

/// A line before a board, whose meaning depends on the next line.
struct PendingLine {
    number: u64,
    line: Line,
    blank_after: bool,
}

enum Meaning {
    Size(u64, Option<u64>),
    Header {
        is_indexed: bool,
    },
    /// A title, a count of boards, or an expected answer.
    Title,
    /// A row, perhaps a bad one, which is better refused than skipped.
    Row,
}

impl PendingLine {
    fn meaning(&self, next: Option<&Line>) -> Meaning {
        let Self { line, blank_after, .. } = self;
        let row = next.filter(|next| next.is_mostly_cells());
        let same_width = !blank_after && row.is_some_and(|row| row.cells.len() == line.cells.len());

        // pandas leaves the corner above its index empty.
        let is_indexed = next.is_some_and(|next| {
            next.indent + 1 == line.indent && next.cells.len() == line.cells.len() + 1
        });
        let is_counted = line.counts_up
            && line.non_cell_count > 0
            && row.is_some_and(|row| row.cells.len().wrapping_sub(line.cells.len()) <= 1);
        if is_counted || (is_indexed && (line.counts_up || !line.is_mostly_cells())) {
            return Meaning::Header { is_indexed };
        }

        // A size with further numbers, such as `4 5 2 0`, is a title too.
        let has_width =
            row.is_some_and(|row| line.second_number == Some(row.cells.len().max(2) as u64));
        let Some((height, width)) = line.size else {
            let is_damaged = line.is_damaged_row() && (row.is_none() || line.separated);
            let is_row =
                line.kind == Kind::Cells || same_width && line.looks_like_row() || is_damaged;
            return if is_row && !has_width && !line.is_statement(next) {
                Meaning::Row
            } else {
                Meaning::Title
            };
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

#[derive(Default)]
struct Reader {
    /// The records to be passed on.
    ready: Vec<Record<'static>>,
    limits: BoardLimits,
    titles: Numbers,
    /// The possible starts and goals in the titles: at the top of the input, and just above the
    /// current board.
    heading: Vec<Unread>,
    above: Vec<Unread>,
    /// The latest board, which is pending until the lines directly below it are known, and its size.
    finished: Option<Record<'static>>,
    latest: Option<(u32, u32)>,
    block: Option<Block>,
    pending: Option<PendingLine>,
    /// The line that was pending last, for its buffers.
    spare: Line,
    /// The previous line, if it was like `#00`. It is a row if the next line has the same shape,
    /// and otherwise a comment.
    hashed: Option<(u64, Line)>,
    size: Option<Size>,
    notes: Vec<String>,
    previous: Option<Previous>,
    /// The size line of the board that the previous line completed.
    completed: Option<Size>,
    /// Whether a header showed that the next board's first column is an index.
    is_indexed: bool,
    /// The size line of the latest board, if it had one.
    last_size: Option<Size>,
}

impl Reader {
    /// Returns any warning about the last line.
    fn end(&mut self, input: &Input) -> Option<Finding<'static, 'static>> {
        // After boards that each had a size, a last line such as `10` is no row.
        let last =
            self.pending.take_if(|pending| pending.line.size.is_some() && self.last_size.is_some());
        if let Some(pending) = last.as_ref().filter(|_| self.finished.is_some()) {
            self.titles.read_title(pending.number, &pending.line.text);
        }
        self.release(None);
        if let Some(block) = self.block.as_mut().filter(|_| input.broke_off()) {
            block.fail(block.last_line, cut_off());
        }
        self.end_block();
        self.end_titles();
        self.ready.extend(self.titles.too_late(self.latest?, input.is_replaced()));

        // It is a size with no board after it, or else the last board's expected answer.
        let (last, size) = last.zip(self.last_size)?;
        match (last.line.size?, size.width) {
            ((_, None), Some(_)) => return None,
            // A number under the distance between the corners cannot be an answer.
            ((number, None), None) if number != size.height && number + 3 >= 2 * size.height => {
                return Some(Finding::Warning(last.number, TAKEN_FOR_AN_ANSWER.into()));
            }
            _ => self.ready.push(Record::malformed(last.number, NO_BOARD_AFTER_SIZE)),
        }
        None
    }

    /// A blank line has come, so no later line is directly below the latest board.
    fn end_titles(&mut self) {
        if self.finished.is_some() {
            let below = self.titles.take();
            self.pass_on(below);
        } else if self.latest.is_none() && self.heading.is_empty() {
            self.heading = self.titles.take();
        }
    }

    fn pass_on(&mut self, below: Vec<Unread>) {
        if let Some(mut record) = self.finished.take() {
            record.unread.extend(below);
            self.titles.sides.apply(&mut record);
            self.ready.push(record);
        }
    }

    /// Handles one line. It may keep `line`, and swap a spare one in.
    fn take(&mut self, number: u64, line: &mut Line) {
        // A comment with no words is a commented-out row, and not a title.
        if (line.kind == Kind::Comment || line.may_be_comment) && has_words(&line.text) {
            self.titles.read_title(number, &line.text);
        }
        if line.kind == Kind::Comment {
            return;
        }
        if let Some((number, mut first)) =
            self.hashed.take_if(|(_, first)| line.kind == Kind::Cells && first.is_shaped_as(line))
        {
            first.may_be_comment = false;
            self.take(number, &mut first);
        }
        self.hashed = None;
        if line.may_be_comment && !self.block.as_ref().is_some_and(|block| block.fits(line)) {
            let pending = self.pending.as_ref().map(|pending| &pending.line);
            if !pending
                .is_some_and(|pending| pending.kind == Kind::Cells && pending.is_shaped_as(line))
            {
                self.hashed = (line.kind == Kind::Cells).then(|| (number, line.clone()));
                return;
            }
        }
        let completed = self.completed.take();
        if line.kind == Kind::Blank {
            self.pending.iter_mut().for_each(|pending| pending.blank_after = true);
            // Only a size has a meaning across a blank line.
            match self.pending.as_ref().and_then(|pending| pending.line.size) {
                Some((_, Some(_))) => return,
                Some((_, None)) => return self.end_titles(),
                None => self.release(None),
            }
            return self.end_at_blank_line();
        }
        self.release(Some(line));

        if let Some(block) = &self.block {
            if block.takes(line) {
                return self.push(number, line);
            }
            self.end_block();
        }
        let may_be_size = matches!(line.size, Some((1.., None))) && self.size.is_none();
        if line.kind == Kind::Other || may_be_size || (line.counts_up && line.indent > 0) {
            let line = std::mem::replace(line, std::mem::take(&mut self.spare));
            self.pending = Some(PendingLine { number, line, blank_after: false });
            return;
        }
        self.push(number, line);
        if let (Some(Size { line, height, .. }), Some(block)) = (completed, &mut self.block) {
            let message =
                format!("more rows follow the {height} that the size on line {line} gives");
            block.fail(number, Invalid::malformed(message));
        }
    }

    /// A fast path after an even row. It takes the following lines of `text` that differ from that
    /// row only in their cells, with the same result as `take` on each. Returns how many it took.
    fn take_alike(&mut self, number: u64, line: &Line, text: &[u8], row_step: usize) -> usize {
        let size = self.size.filter(|_| self.awaits_rows());
        let block = self.block.as_mut().filter(|block| block.last_line == number);
        let Some((block, (margin, cell_step))) = block.zip(line.even) else { return 0 };
        if margin > 0 && text.get(row_step..row_step + margin) != Some(&text[..margin]) {
            return 0;
        }
        let awaited = size.and_then(|size| size.height.checked_sub(block.height as u64));
        let most = block.room().min(awaited.unwrap_or(u64::MAX)) as usize;
        let text =
            &text[margin..text.len().min(row_step.saturating_mul(1 + most).saturating_add(64))];
        let height = ((margin + repeating(text, row_step)) / row_step).saturating_sub(1).min(most);
        if height > 0 {
            let rows = CellLayout::by_rows(Alphabet::CHECKED, height, block.width);
            block.push_even(&text[row_step..], CellLayout { row_step, cell_step, ..rows });
            self.end_if_complete();
        }
        height
    }

    fn end_at_blank_line(&mut self) {
        if !self.awaits_rows() {
            self.end_block();
            self.end_titles();
        }
    }

    /// Whether a size line says that the board goes on.
    fn awaits_rows(&self) -> bool {
        let width = self.block.as_ref().map(|block| block.width as u64);
        self.size.is_some_and(|size| {
            width.is_none_or(|width| size.width.unwrap_or(size.height) == width)
        })
    }

    /// Decides what the pending line was, now that the next line is known.
    fn release(&mut self, next: Option<&Line>) {
        let Some(pending) = self.pending.take() else { return };
        let number = pending.number;
        let mut read_title = || self.titles.read_title(number, &pending.line.text);
        match pending.meaning(next) {
            Meaning::Size(height, width) => {
                // If the next row is not that wide, it may be the goal of the board above.
                if next.is_some_and(|next| Some(next.cells.len() as u64) != width) {
                    read_title();
                }
                (self.size, self.previous) = (Some(Size { line: number, height, width }), None);
            }
            Meaning::Header { is_indexed } => {
                self.is_indexed = is_indexed;
                self.notes.push(format!("line {number} was read as a header, not as cells"));
            }
            Meaning::Title => read_title(),
            Meaning::Row => {
                self.push(number, &pending.line);
                if pending.blank_after {
                    self.end_at_blank_line();
                }
            }
        }
        self.spare = pending.line;
    }

    fn push(&mut self, number: u64, line: &Line) {
        if self.block.is_none() {
            self.above = self.titles.take();
            // If there are numbers above this board, the previous board must wait, since they may
            // turn out to be this one's size.
            if self.above.is_empty() {
                self.pass_on(Vec::new());
            }
        }
        let block = self.block.get_or_insert_with(|| Block::new(number, line, self.limits));
        block.push(number, line);
        self.end_if_complete();
    }

    fn end_if_complete(&mut self) {
        let height = self.block.as_ref().map(|block| block.height as u64);
        if self.awaits_rows() && self.size.is_some_and(|size| Some(size.height) == height) {
            self.completed = self.size;
            self.end_block();
        }
    }

    fn end_block(&mut self) {
        let Some(mut block) = self.block.take() else { return };
        let (height, width, size) = (block.height, block.width, self.size.take());
        self.last_size = size;
        if let Some(Size { line, height: rows, width: cols }) = size
            && (rows, cols.unwrap_or(width as u64)) != (height as u64, width as u64)
        {
            let wanted = format!("the size on line {line} is {rows}x{}", cols.unwrap_or(rows));
            let message = format!("{wanted}, but the grid is {height}x{width}");
            block.fail(block.line, Invalid::malformed(message));
        }

        let (mut streak, gap_line) = (1, block.last_line + 1);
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
        self.previous = size.is_none().then_some(Previous { height, width, gap_line, streak });

        let place = Place::Line(block.line);
        let mut record =
            Record::new(place, block.finish(std::mem::take(&mut self.is_indexed), &mut self.notes));
        record.add_notes(self.notes.drain(..));

        let own = record.size().unwrap_or((height as u32, width as u32));
        let (mut between, before) = (std::mem::take(&mut self.above), self.latest.replace(own));
        between.retain(|one| !one.is_size(own) && !before.is_some_and(|size| one.is_size(size)));
        record.unread = [&self.heading[..], &between].concat();
        self.pass_on(between);
        self.finished = Some(record);
    }
}
