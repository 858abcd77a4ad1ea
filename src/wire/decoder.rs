//! Decodes the requests in one buffer, a batch at a time. Each batch stays within the memory
//! (`room`) that it is given, and the next batch goes on where it stopped.

use super::requests::{BatchFiller, Refusal, RequestLimits};
use crate::batch::Batch;
use bytes::Bytes;
use std::collections::VecDeque;

/// Most requests take less than this many times their bytes once they are decoded.
const DECODED_PER_BYTE: usize = 4;
/// The least that [`Decoder::usual_room`] returns.
const LEAST_USUAL_ROOM: usize = 4 << 10;

#[derive(Clone, Copy)]
pub(crate) enum RequestKind {
    /// `SolveBatchRequest`.
    Puzzles,
    /// `SolveStacksRequest`.
    Stack,
}

pub(crate) struct Decoder {
    kind: RequestKind,
    limits: RequestLimits,
    buffer: Bytes,
    /// Where the unread bytes begin, and how many of them belong to each remaining request.
    offset: usize,
    lengths: VecDeque<usize>,
    /// How many rows of the first remaining request were in earlier batches.
    taken: usize,
    least_room: usize,
    /// The room of the latest batch, which was too little if any request is left.
    latest_room: usize,
    refusal: Option<Refusal>,
}

impl Decoder {
    /// The most that [`Decoder::usual_room`] returns.
    pub const MOST_USUAL_ROOM: usize = 4 << 20;

    /// The requests lie back to back in `buffer`, and have these `lengths`.
    pub fn new(
        kind: RequestKind,
        buffer: Bytes,
        lengths: impl Into<VecDeque<usize>>,
        limits: RequestLimits,
    ) -> Self {
        let lengths = lengths.into();
        Self {
            kind,
            limits,
            buffer,
            offset: 0,
            lengths,
            taken: 0,
            least_room: 0,
            latest_room: 0,
            refusal: None,
        }
    }

    /// An amount of memory that usually holds all the puzzles in a request of this many bytes.
    pub fn usual_room(bytes: usize) -> usize {
        bytes.saturating_mul(DECODED_PER_BYTE).clamp(LEAST_USUAL_ROOM, Self::MOST_USUAL_ROOM)
    }

    /// The memory that the next puzzles are known to need. With less, the next batch may be empty.
    pub fn least_room(&self) -> usize {
        self.least_room
    }

    pub fn room_wanted(&self) -> usize {
        // After a batch that was full, the next gets several times as much.
        let bytes = (self.buffer.len() - self.offset).max(self.latest_room);
        self.least_room() + Self::usual_room(bytes)
    }

    pub fn is_done(&self) -> bool {
        self.lengths.is_empty() || self.refusal.is_some()
    }

    /// The next puzzles that fit in `room` bytes, and the bytes that they take. No batch has a puzzle
    /// of a refused request, or of any after it.
    pub fn next_batch(&mut self, room: usize) -> (Batch, usize) {
        let (mut filler, mut rows) = (BatchFiller::new(self.buffer.clone(), self.limits, room), 0);
        self.latest_room = room;
        while let Some(length) = self.lengths.pop_front() {
            let message = &self.buffer[self.offset..][..length];
            let added = match self.kind {
                RequestKind::Puzzles => filler.add_puzzles(message, self.taken),
                RequestKind::Stack => filler.add_stack(message, self.taken),
            };
            match added {
                Ok(None) => (self.offset, self.taken) = (self.offset + length, 0),
                Ok(Some(rest)) => {
                    self.offset += length - rest.bytes;
                    self.lengths.push_front(rest.bytes);
                    self.taken += filler.rows() - rows;
                    (self.least_room, rows) = (rest.least_room, filler.rows());
                    break;
                }
                Err(refusal) => {
                    self.refusal = Some(refusal);
                    break;
                }
            }
            rows = filler.rows();
        }
        filler.finish(rows)
    }

    /// Returns the refusal that ended decoding early, if there was one.
    pub fn finish(self) -> Result<(), Refusal> {
        self.refusal.map_or(Ok(()), Err)
    }
}
