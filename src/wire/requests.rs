//! Decodes requests of either streaming call into a batch that views their bytes.

use super::Undecodable;
use super::fields::{Fields, put_header};
use super::numbers::{request, stacks_request};
use super::puzzle::PuzzleFields;
use crate::batch::{Batch, BatchBuilder, Template};
use crate::puzzle::{BoardLimits, Invalid, MAX_ID_BYTES, Puzzle, PuzzleRef, Stack, check_id};
use crate::search::Query;
use bytes::Bytes;

/// After this many puzzles of one length, the rest are compared with the latest, not decoded.
const ALIKE_BEFORE_TEMPLATE: usize = 3;
/// When that finds none, it is tried again after this many more.
const ALIKE_BEFORE_RETRY: usize = 64;

/// Past `puzzles` a request is refused, and past the others one puzzle is invalid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestLimits {
    pub puzzles: usize,
    pub board: BoardLimits,
    pub id_bytes: usize,
}

impl RequestLimits {
    pub const DEFAULT: Self = Self {
        puzzles: super::WorkerInfo::DEFAULT.max_puzzles,
        board: BoardLimits::DEFAULT,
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
    /// It needs more memory than the decoder was given.
    OutOfRoom,
}

impl From<Undecodable> for Refusal {
    fn from(cause: Undecodable) -> Self {
        Self::Undecodable(cause)
    }
}

/// Decodes requests that lie in one buffer.
pub(crate) struct Decoder {
    builder: BatchBuilder,
    /// The rows of the requests that were decoded whole.
    rows: usize,
    limits: RequestLimits,
    room: usize,
}

impl Decoder {
    /// It stops short of filling more than `room` bytes.
    pub fn new(buffer: Bytes, limits: RequestLimits, room: usize) -> Self {
        Self { builder: BatchBuilder::viewing(buffer), rows: 0, limits, room }
    }

    /// The puzzles of every request before any that was refused, and the memory that they take.
    pub fn finish(self) -> (Batch, usize) {
        let memory = self.builder.memory();
        (self.builder.finish().slice(0..self.rows), memory)
    }

    /// Adds a `SolveStacksRequest`.
    pub fn add_stack(&mut self, message: &[u8]) -> Result<(), Refusal> {
        let stack = decode_stack(message)?;
        if stack.count as usize > self.limits.puzzles {
            return Err(Refusal::TooManyPuzzles);
        }
        stack.check_lengths().map_err(Refusal::Inconsistent)?;
        if !self.builder.push_stack(&stack, self.limits.board, |built| built.memory() <= self.room)
        {
            return Err(Refusal::OutOfRoom);
        }
        self.rows = self.builder.rows();
        Ok(())
    }

    /// Adds a `SolveBatchRequest`.
    pub fn add_puzzles(&mut self, message: &[u8]) -> Result<(), Refusal> {
        let (mut fields, mut packed) = (Fields(message), None);
        let (mut latest_length, mut alike, mut alike_needed) = (0, 0, ALIKE_BEFORE_TEMPLATE);
        loop {
            let before = fields.0;
            let Some((number, value)) = fields.next()? else { break };
            if number != request::PUZZLES {
                continue;
            }
            let read = PuzzleFields::decode(value.bytes()?)?;
            if self.builder.memory() + read.unpacked_bytes() > self.room {
                return Err(Refusal::OutOfRoom);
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
                    if alike >= alike_needed && read.bitmap.is_some() && attempt.is_none() {
                        let more = self.add_alike(record, read.id, puzzle, fields.0);
                        fields.0 = &fields.0[more * record.len()..];
                        alike = 0;
                        alike_needed = if more < 8 { ALIKE_BEFORE_RETRY } else { 1 };
                    }
                }
            }
            if self.builder.rows() - self.rows > self.limits.puzzles {
                return Err(Refusal::TooManyPuzzles);
            }
        }
        self.rows = self.builder.rows();
        Ok(())
    }

    /// Adds the puzzles at the start of `rest` that are valid, and are encoded as `record` is but
    /// for their walls and an ASCII id. Returns how many.
    #[inline(never)]
    fn add_alike(&mut self, record: &[u8], id: &[u8], puzzle: PuzzleRef, rest: &[u8]) -> usize {
        if record.len() > Template::MOST_RECORD_BYTES || !id.is_ascii() {
            return 0;
        }
        let within = |part: &[u8]| {
            let offset = part.as_ptr().addr() - record.as_ptr().addr();
            offset..offset + part.len()
        };
        let (board, mut mask) = (puzzle.board(), vec![0xFF; record.len()]);
        mask[within(board.bitmap())]
            .copy_from_slice(&Template::mask_for(board, &puzzle.start().cells()));
        let mut most = self.limits.puzzles.saturating_sub(self.builder.rows() - self.rows);
        if !id.is_empty() {
            mask[within(id)].fill(0x80);
            most = most.min(self.room.saturating_sub(self.builder.memory()) / size_of::<u64>());
        }
        let count = Template::new(record, &mask).count_matching(rest).min(most);
        self.builder.repeat_last(count, record.len());
        count
    }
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
