//! Adds the puzzles of requests to a batch that borrows their bytes, until the batch's memory is
//! full.

use super::Undecodable;
use super::fields::{Fields, put_header};
use super::numbers::{request, stacks_request};
use super::puzzle::PuzzleFields;
use crate::batch::{Batch, BatchBuilder, Cutter, Template};
use crate::puzzle::{BoardLimits, Invalid, MAX_ID_BYTES, Puzzle, PuzzleRef, Stack, check_id};
use crate::search::{LEAST_SHARED_BYTES, Query};
use bytes::Bytes;

/// The most rows in a batch. A limit is needed since a stack of a few bytes can have any number of
/// rows. It is above the default `--max-puzzles`, so that all of a request's queries can share
/// searches.
pub(crate) const MOST_ROWS: usize = 1 << 17;
/// An upper bound on a row's memory, not counting its board and its attempt: its segment, its id,
/// its error and its entry among the shared boards.
const MOST_BYTES_PER_ROW: usize = 1 << 10;
/// After this many puzzles of one encoded length, the following ones are compared with a `Template`
/// of the latest, instead of being decoded.
const ALIKE_BEFORE_TEMPLATE: usize = 3;
/// If the template matches few of them, it is tried again only after this many more.
const ALIKE_BEFORE_RETRY: usize = 64;
/// Text rows are compared and then packed in steps of this many bytes, which stay in the fastest cache.
const TEXT_BYTES_AT_ONCE: usize = 4 * Template::MOST_RECORD_BYTES;

/// A request with more than `puzzles` is refused. A puzzle past one of the other limits is just
/// invalid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestLimits {
    pub puzzles: usize,
    pub board: BoardLimits,
    pub id_bytes: usize,
}

impl RequestLimits {
    pub const DEFAULT: Self = Self {
        puzzles: super::WorkerInfo::DEFAULT.max_puzzles,
        board: BoardLimits::WORKER,
        id_bytes: MAX_ID_BYTES,
    };
}

/// Why a request was not decoded.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    Undecodable(Undecodable),
    TooManyPuzzles,
    /// A stack's arrays disagree in length.
    Inconsistent(Invalid),
}

impl From<Undecodable> for Refusal {
    fn from(cause: Undecodable) -> Self {
        Self::Undecodable(cause)
    }
}

/// What is left of a request when its batch is full.
pub(super) struct Rest {
    /// How many bytes at its end are still to be read.
    pub bytes: usize,
    /// The least memory with which a new batch can take some of it.
    pub least_room: usize,
}

/// A batch that is being filled from requests that lie in one buffer.
pub(super) struct BatchFiller {
    builder: BatchBuilder,
    limits: RequestLimits,
    room: usize,
    /// Memory that each row may turn out to need because of a later row, which has an id or shares
    /// its board.
    later_bytes: usize,
}

impl BatchFiller {
    /// The batch, with what its cutter needs, will take no more than `room` bytes.
    pub fn new(buffer: Bytes, limits: RequestLimits, room: usize) -> Self {
        Self { builder: BatchBuilder::viewing(buffer), limits, room, later_bytes: 0 }
    }

    pub fn rows(&self) -> usize {
        self.builder.rows()
    }

    /// Returns a batch of the first `rows`, and the memory that it takes.
    pub fn finish(self, rows: usize) -> (Batch, usize) {
        let (memory, batch) = (self.builder.memory(), self.builder.finish().slice(0..rows));
        let cutting = Cutter::memory_for(&batch);
        (batch, memory + cutting)
    }

    /// The memory that must stay free once this many more rows are added.
    #[inline(always)]
    fn set_aside(&self, rows: usize) -> usize {
        (self.rows() + rows) * self.later_bytes + MOST_BYTES_PER_ROW
    }

    /// The memory that would be left after this many more rows, or `None` if they do not fit.
    #[inline(always)]
    fn spare(&self, rows: usize) -> Option<usize> {
        let spare = self.room.checked_sub(self.builder.memory() + self.set_aside(rows));
        spare.filter(|_| self.rows() + rows <= MOST_ROWS)
    }

    /// Adds a `SolveStacksRequest`, skipping the rows that earlier batches have `taken`.
    pub fn add_stack(&mut self, message: &[u8], taken: usize) -> Result<Option<Rest>, Refusal> {
        let stack = decode_stack(message)?;
        if stack.count as usize > self.limits.puzzles {
            return Err(Refusal::TooManyPuzzles);
        }
        stack.check_lengths().map_err(Refusal::Inconsistent)?;
        let (left, before) = (stack.count as usize - taken, self.rows());
        let has_one_board = left > 1 && stack.walls.len() as u64 == stack.board_bytes();
        if has_one_board || stack.board_bytes() >= LEAST_SHARED_BYTES as u64 {
            self.later_bytes = Cutter::BYTES_PER_ROW;
        }
        // If the rows do not all fit, leave them for the next batch, so as not to split queries
        // that could share a search.
        let count = left.min(MOST_ROWS);
        if count > 0 && self.spare(count).is_some() {
            let (part, most) =
                (stack.part(taken..taken + count), self.room - self.set_aside(count));
            self.builder.push_stack(&part, self.limits.board, |built| built.memory() <= most);
        }
        let left = left - (self.rows() - before);
        let least_room = left.min(MOST_ROWS) * self.later_bytes + MOST_BYTES_PER_ROW;
        Ok((left > 0).then_some(Rest { bytes: message.len(), least_room }))
    }

    /// Adds a `SolveBatchRequest`, or what is left of one after the rows that were `taken`.
    pub fn add_puzzles(&mut self, message: &[u8], taken: usize) -> Result<Option<Rest>, Refusal> {
        let (mut fields, mut packed) = (Fields(message), Vec::new());
        let (mut latest_length, mut alike, mut alike_needed) = (0, 0, ALIKE_BEFORE_TEMPLATE);
        let first_row = self.rows();
        let last_row = first_row.saturating_add(self.limits.puzzles - taken);
        loop {
            let before = fields.0;
            let Some((number, value)) = fields.next()? else { return Ok(None) };
            if number != request::PUZZLES {
                continue;
            }
            let read = PuzzleFields::decode(value.bytes()?)?;
            if self.rows() == last_row {
                return Err(Refusal::TooManyPuzzles);
            }
            if read.row_count > 0
                || read.bitmap.is_some_and(|(.., walls)| walls.len() >= LEAST_SHARED_BYTES)
            {
                self.later_bytes = Cutter::BYTES_PER_ROW + BatchBuilder::BYTES_PER_ID;
            } else if !read.id.is_empty() {
                self.later_bytes = self.later_bytes.max(BatchBuilder::BYTES_PER_ID);
            }
            if self.spare(1).is_none_or(|spare| spare < read.unpacked_bytes()) {
                if taken == 0 && self.rows() > first_row {
                    check_rest(before, last_row - self.rows())?;
                }
                let least_room = read.unpacked_bytes() + self.later_bytes + MOST_BYTES_PER_ROW;
                return Ok(Some(Rest { bytes: before.len(), least_room }));
            }
            let puzzle = check_id(read.id.len(), self.limits.id_bytes)
                .and_then(|()| read.board(&mut packed, self.limits.board))
                .and_then(|board| Puzzle::new(board, read.start, read.goal));
            match puzzle {
                Err(invalid) => self.builder.push(read.id, Err(invalid)),
                Ok(puzzle) => {
                    let attempt = read.attempt();
                    let query =
                        Query { puzzle, with_path: read.with_path, attempt: attempt.as_ref() };
                    self.builder.push(read.id, Ok(query));

                    let record = &before[..before.len() - fields.0.len()];
                    alike = if record.len() == latest_length { alike + 1 } else { 1 };
                    latest_length = record.len();
                    if alike >= alike_needed
                        && attempt.is_none()
                        && !self.builder.looks_up_all(puzzle.board().bitmap().len())
                    {
                        let more = self.add_alike(record, &read, puzzle, fields.0, last_row);
                        fields.0 = &fields.0[more * record.len()..];
                        alike = 0;
                        alike_needed = if more < 8 { ALIKE_BEFORE_RETRY } else { 1 };
                    }
                }
            }
        }
    }

    /// Adds the valid puzzles at the start of `rest` whose encoding differs from `record` only in
    /// the walls and in an ASCII id. Returns how many.
    #[inline(never)]
    fn add_alike(
        &mut self,
        record: &[u8],
        read: &PuzzleFields,
        puzzle: PuzzleRef,
        rest: &[u8],
        last_row: usize,
    ) -> usize {
        let (text, step) = (read.text(), record.len());
        let is_uneven = read.bitmap.is_none() && text.is_none();
        if step > Template::MOST_RECORD_BYTES || !read.id.is_ascii() || is_uneven {
            return 0;
        }
        let offset_of = |part: &[u8]| part.as_ptr().addr() - record.as_ptr().addr();
        let (board, start, mut mask) = (puzzle.board(), puzzle.start().cells(), vec![0xFF; step]);
        let first_cell = offset_of(text.map_or(board.bitmap(), |(_, cells)| cells));
        match text {
            Some((text, _)) => Template::mask_text(text, &start, &mut mask[first_cell..]),
            None => mask[first_cell..][..board.bitmap().len()]
                .copy_from_slice(&Template::mask_for(board, &start)),
        }
        let mut row_bytes = self.later_bytes + read.unpacked_bytes();
        if !read.id.is_empty() {
            mask[offset_of(read.id)..][..read.id.len()].fill(0x80);
            row_bytes += BatchBuilder::BYTES_PER_ID;
        }
        let fitting = self.spare(0).unwrap_or(0).checked_div(row_bytes).unwrap_or(usize::MAX);
        let most = fitting.min(last_row.min(MOST_ROWS) - self.rows());
        let (template, rest) = (Template::new(record, &mask), &rest[..rest.len().min(most * step)]);
        let Some((text, _)) = text else {
            let count = template.count_matching(rest);
            self.builder.repeat_last(count, rest.get(first_cell..).unwrap_or_default(), step, step);
            return count;
        };
        let (before, at_once, mut packed) = (self.rows(), TEXT_BYTES_AT_ONCE / step, Vec::new());
        for records in rest.chunks(at_once * step) {
            let cells = records.get(first_cell..).unwrap_or_default();
            packed.clear();
            let count = text.append(cells, template.count_matching(records), step, &mut packed);
            self.builder.repeat_last(count, &packed, board.bitmap().len(), step);
            if count < at_once {
                break;
            }
        }
        self.rows() - before
    }
}

/// Checks that the rest of a request can be decoded, and has at most `most` puzzles. This is done
/// before its first rows are solved, since no puzzle of a refused request may be answered.
#[cold]
fn check_rest(rest: &[u8], mut most: usize) -> Result<(), Refusal> {
    let mut fields = Fields(rest);
    while let Some((number, value)) = fields.next()? {
        if number == request::PUZZLES {
            PuzzleFields::decode(value.bytes()?)?;
            most = most.checked_sub(1).ok_or(Refusal::TooManyPuzzles)?;
        }
    }
    Ok(())
}

pub(super) fn decode_stack(message: &[u8]) -> Result<Stack<&[u8]>, Undecodable> {
    let [walls, starts, goals] = [&[][..]; 3];
    let mut stack = Stack { count: 0, height: 0, width: 0, walls, starts, goals, with_path: false };
    let mut fields = Fields(message);
    while let Some((number, value)) = fields.next()? {
        match number {
            stacks_request::COUNT => stack.count = value.number()? as u32,
            stacks_request::HEIGHT => stack.height = value.number()? as u32,
            stacks_request::WIDTH => stack.width = value.number()? as u32,
            stacks_request::WALLS => stack.walls = value.bytes()?,
            stacks_request::STARTS => stack.starts = value.bytes()?,
            stacks_request::GOALS => stack.goals = value.bytes()?,
            stacks_request::WITH_PATH => stack.with_path = value.number()? != 0,
            _ => {}
        }
    }
    Ok(stack)
}

/// Visits each encoded puzzle of a request.
pub(super) fn each_puzzle<'a>(
    message: &'a [u8],
    mut visit: impl FnMut(&'a [u8]),
) -> Result<(), Undecodable> {
    let mut fields = Fields(message);
    while let Some((number, value)) = fields.next()? {
        if number == request::PUZZLES {
            visit(value.bytes()?);
        }
    }
    Ok(())
}

/// Makes a unary request a batch of exactly one puzzle. The two share their field number, but
/// a singular field may be absent, or come in parts that are to be merged.
pub(crate) fn merge_unary(message: Bytes) -> Result<Bytes, Undecodable> {
    let (mut parts, mut length) = (0, 0);
    each_puzzle(&message, |part| (parts, length) = (parts + 1, length + part.len()))?;
    if parts == 1 {
        return Ok(message);
    }
    let mut merged = Vec::with_capacity(length + 6);
    put_header(&mut merged, request::PUZZLES, length);
    each_puzzle(&message, |part| merged.extend_from_slice(part))?;
    Ok(merged.into())
}
