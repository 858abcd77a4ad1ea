//! Grids of digits or `.#`, with the titles, headers and size lines that come around them.

use super::grid_line::{Kind, Line};
use super::input::Input;
use super::{Place, RECORD_BYTES, Record, Sink, not_a_cell, on_line, too_long};
use crate::puzzle::{Board, BoardLimits, Invalid, RowPacker};
use std::io;

pub(super) fn read(input: &mut Input, sink: Sink) -> io::Result<()> {
    let mut reader = Reader {
        sink,
        block: None,
        held: None,
        size: None,
        notes: Vec::new(),
        previous: None,
        completed: None,
    };
    let mut line = Line::default();
    while let Some((number, text)) = input.next_line(RECORD_BYTES) {
        match text {
            Ok(text) => {
                line.read(text);
                reader.take(number, &line)?;
            }
            Err(_) => reader
                .block
                .get_or_insert_with(|| Block::new(number, &Line::default()))
                .fail(number, too_long("line")),
        }
    }
    reader.release(None)?;
    reader.end_block()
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

/// The board before this one, when only blank or title lines came since.
struct Previous {
    height: usize,
    width: usize,
    gap_line: u64,
    /// How many boards in a row had this size.
    run: usize,
}

struct Reader<'a> {
    sink: Sink<'a>,
    block: Option<Block>,
    held: Option<Held>,
    size: Option<Size>,
    notes: Vec<String>,
    previous: Option<Previous>,
    /// The size that the line before this one completed.
    completed: Option<Size>,
}

impl Reader<'_> {
    fn take(&mut self, number: u64, line: &Line) -> io::Result<()> {
        let fits = self.block.as_ref().is_some_and(|block| block.width == line.cells.len());
        if line.kind == Kind::Comment || (line.hash_then_digits && !fits) {
            return Ok(());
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
            let is_square = block.height >= block.width;
            let is_row = line.kind == Kind::Cells
                || (block.width == line.cells.len()
                    && (line.misfit_count < line.cells.len() && line.is_mostly_cells()
                        || !is_square))
                || (line.is_mostly_cells() && line.size.is_none() && line.cells.len() > 2);
            if is_row {
                return self.push(number, line);
            }
            self.end_block()?;
        }
        if line.kind == Kind::Other || matches!(line.size, Some((1.., None))) && self.size.is_none()
        {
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
        let Some(Held { number, line, blank_after }) = self.held.take() else { return Ok(()) };
        let next_width = next.filter(|next| next.is_mostly_cells()).map(|next| next.cells.len());
        let same_width = !blank_after && next_width == Some(line.cells.len());

        if let Some((height, width)) = line.size {
            let matches = next_width.is_some_and(|next| next as u64 == width.unwrap_or(height));
            let could_be_row = line.kind == Kind::Cells || (same_width && width.is_none());
            if matches && !(could_be_row && same_width)
                || (!could_be_row && !blank_after && next_width.is_some())
            {
                self.size = Some(Size { line: number, height, width });
                self.previous = None;
                return Ok(());
            }
            // A count of boards, or an expected answer.
            if !could_be_row
                || (height == 1 && next.is_some_and(|next| next.size.is_some()) && !same_width)
            {
                if next_width.is_some() && line.kind == Kind::Other {
                    self.notes.push(format!(
                        "line {number} is not the size of the grid after it, and was skipped"
                    ));
                }
                return Ok(());
            }
        } else if line.counts_up
            && next_width.is_some_and(|width| width.wrapping_sub(line.cells.len()) <= 1)
        {
            self.notes.push(format!(
                "line {number} counts the columns, so it was read as a header, not as cells"
            ));
            return Ok(());
        } else if !(line.is_mostly_cells()
            && (same_width || next_width.is_none() || line.separated)
            && line.cells.len() > 2
            || same_width && line.is_mostly_cells())
        {
            return Ok(());
        }
        self.push(number, &line)?;
        if blank_after && !self.awaits_rows() { self.end_block() } else { Ok(()) }
    }

    fn push(&mut self, number: u64, line: &Line) -> io::Result<()> {
        let block = self.block.get_or_insert_with(|| Block::new(number, line));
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

        let mut run = 1;
        if let Some(previous) = self.previous.take().filter(|previous| previous.width == width) {
            run += if previous.height == height { previous.run } else { 0 };
            let is_series =
                height == previous.height && (height == width || (run > 2 && height > 1));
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
            run,
        });

        let place = Place::Line(block.line);
        let mut record = Record::new(place, block.finish(&mut self.notes));
        self.notes.drain(..).for_each(|note| record.add_note(note));
        (self.sink)(record)
    }
}

/// The rows of one board. They are kept a byte a cell until the last shows whether the first
/// column is an index.
struct Block {
    line: u64,
    last_line: u64,
    height: usize,
    width: usize,
    indent: usize,
    cells: Vec<u8>,
    fault: Option<Invalid>,
    /// What is wrong with the first column, unless it turns out to be an index.
    first_column_fault: Option<Invalid>,
    /// The first column's first number, as long as the column counts up from it.
    index_from: Option<u64>,
    /// Whether no field of the first column is a cell or a number.
    labelled: bool,
    /// A first row of `0,1`, which is how pandas heads two columns.
    may_start_with_header: bool,
}

impl Block {
    fn new(number: u64, first: &Line) -> Self {
        Self {
            line: number,
            last_line: number,
            height: 0,
            width: first.cells.len(),
            indent: first.indent,
            cells: Vec::new(),
            fault: None,
            first_column_fault: None,
            index_from: first.first_number.filter(|&from| from <= 1),
            labelled: first.separated,
            may_start_with_header: first.counts_up,
        }
    }

    fn fail(&mut self, number: u64, fault: Invalid) {
        self.fault.get_or_insert(on_line(fault, number, self.line));
    }

    fn push(&mut self, number: u64, line: &Line) {
        let (row, width) = (self.height, line.cells.len());
        (self.height, self.last_line) = (row + 1, number);
        self.index_from =
            self.index_from.filter(|from| line.first_number == Some(from + row as u64));
        self.labelled &= line.first_number.is_none() && matches!(line.misfits[..], [(0, _), ..]);
        for (col, found) in &line.misfits {
            let fault = not_a_cell(row, *col, found);
            if *col == 0 && line.separated {
                self.first_column_fault.get_or_insert(on_line(fault, number, self.line));
            } else {
                self.fail(number, fault);
            }
        }
        if width != self.width {
            self.fail(number, Invalid::ragged(row, width, self.width));
        } else if line.indent != self.indent {
            self.fail(number, not_a_cell(row, 0, "nothing, or the row is shifted"));
        } else if let Err(fault) = BoardLimits::DEFAULT.check(self.height as u64, width as u64) {
            self.fail(number, fault);
        }
        if self.fault.is_none() {
            self.cells.extend_from_slice(&line.cells);
        }
    }

    fn finish(self, notes: &mut Vec<String>) -> Result<Board, Invalid> {
        self.fault.map_or(Ok(()), Err)?;
        let (line, is_index) = (self.line, self.index_from.is_some() && self.height > 1);
        let skip = match self.first_column_fault {
            Some(_) if is_index || (self.labelled && self.height > 1) => {
                notes.push(format!(
                    "the first column, from line {line}, was read as an index, not as cells"
                ));
                1
            }
            Some(fault) => return Err(fault),
            None if is_index && !notes.is_empty() => {
                notes.push(format!(
                    "the first column, from line {line}, may be an index; it was read as cells"
                ));
                0
            }
            None => 0,
        };
        if self.may_start_with_header {
            notes.push(format!(
                "line {line} may be a header that counts the columns; it was read as cells"
            ));
        }
        let mut packer = RowPacker::new(BoardLimits::DEFAULT);
        for row in self.cells.chunks(self.width.max(1)) {
            packer.push_low_bits(&row[skip..])?;
        }
        packer.finish()
    }
}
