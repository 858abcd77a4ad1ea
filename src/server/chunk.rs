//! A worker's unit of work: some puzzles in, their encoded responses out.

use super::compression::Encoding;
use super::inbox::{Message, PREFIX_BYTES};
use crate::pool::{Failed, Grant, guarded};
use crate::puzzle::{Outcome, Reason};
use crate::search::{Cancelled, KEPT_BYTES, Solver, scratch_bytes};
use crate::wire::{self, ANSWER_OVERHEAD, PuzzleFields, PuzzleLimits};
use std::ops::{AddAssign, Range};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// A chunk's answers are one response, which stays under this unless one answer alone is longer.
const RESPONSE_BYTES: usize = 1 << 20;
/// Work is counted in cells. Any puzzle costs about this many, however small it is.
const WORK_A_PUZZLE: usize = 256;
/// The bounds of a chunk's work: half a millisecond of mazes, and a few of them.
const WORK_A_CHUNK: Range<usize> = 1 << 17..1 << 21;
/// Long enough that waking a worker costs little beside it; short enough to share fairly.
const TIME_A_CHUNK: Duration = Duration::from_millis(1);

/// What some puzzles may take, known before any of them is solved.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub puzzles: usize,
    pub work: usize,
    pub answer_bytes: usize,
    /// For the largest puzzle, when that is more than a worker keeps anyway.
    pub search_bytes: usize,
}

impl Cost {
    #[inline]
    pub fn of(puzzle: &PuzzleFields, encoded_bytes: usize, limits: PuzzleLimits) -> Self {
        let cells = puzzle.cells().min(limits.board.cells as usize);
        // A path has fewer moves than the board has cells.
        let path_bytes = if puzzle.with_path { cells } else { 0 };
        let search_bytes =
            scratch_bytes(cells, puzzle.with_path) + puzzle.attempt_moves.unwrap_or(0);
        Self {
            puzzles: 1,
            work: WORK_A_PUZZLE + cells.max(encoded_bytes),
            answer_bytes: ANSWER_OVERHEAD + puzzle.id.len().min(limits.id_bytes) + path_bytes,
            search_bytes: if search_bytes > KEPT_BYTES { search_bytes } else { 0 },
        }
    }

    #[inline]
    pub fn has_room_for(&self, more: Self, most_work: usize) -> bool {
        self.puzzles == 0
            || (self.work + more.work <= most_work
                && self.answer_bytes + more.answer_bytes <= RESPONSE_BYTES)
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.puzzles += more.puzzles;
        self.work += more.work;
        self.answer_bytes += more.answer_bytes;
        self.search_bytes = self.search_bytes.max(more.search_bytes);
    }
}

/// How much work a stream's chunks should hold. Boards of one size differ twentyfold in time,
/// so this follows what the stream's latest chunk took.
#[derive(Default)]
pub(super) struct Pace(AtomicUsize);

impl Pace {
    pub fn work_a_chunk(&self) -> usize {
        self.0.load(Relaxed).clamp(WORK_A_CHUNK.start, WORK_A_CHUNK.end)
    }

    pub fn learn(&self, work: usize, took: Duration) {
        // Growing by steps keeps one easy chunk from putting a whole request on one worker.
        let fitting = work as f64 * TIME_A_CHUNK.div_duration_f64(took);
        self.0.store((fitting as usize).min(2 * self.work_a_chunk()), Relaxed);
    }
}

/// Answers, counted by kind.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub solved: u64,
    pub unreachable: u64,
    pub invalid: u64,
    /// Of the invalid, those past the limit on boards, and on ids.
    pub large_boards: u64,
    pub long_ids: u64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.solved += more.solved;
        self.unreachable += more.unreachable;
        self.invalid += more.invalid;
        self.large_boards += more.large_boards;
        self.long_ids += more.long_ids;
    }
}

#[derive(Default)]
pub(super) struct Chunk {
    pub cost: Cost,
    /// The first puzzle's position in its stream.
    first_index: u64,
    pieces: Vec<(Arc<Message>, Range<usize>)>,
}

pub(super) struct Solved {
    /// One message with its prefix, or nothing when no puzzle was answered.
    pub response: Vec<u8>,
    pub tally: Tally,
    /// What became of the puzzles after those answered.
    pub ended: Result<(), Failed>,
    pub grant: Grant,
}

impl Chunk {
    pub fn push(&mut self, message: Arc<Message>, range: Range<usize>, cost: Cost) {
        self.pieces.push((message, range));
        self.cost += cost;
    }

    /// Takes the puzzles, and leaves a chunk for those that follow them.
    pub fn take(&mut self) -> Self {
        let first_index = self.first_index + self.cost.puzzles as u64;
        std::mem::replace(self, Self { first_index, ..Self::default() })
    }

    pub fn solve(
        self,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
        encoding: Option<Encoding>,
        mut grant: Grant,
    ) -> Solved {
        let mut response = Vec::with_capacity(PREFIX_BYTES + 16 * self.cost.puzzles);
        response.resize(PREFIX_BYTES, 0);
        let mut tally = Tally::default();
        // Guarded here, so that a panic keeps the answers before it.
        let ended =
            guarded(solver, |solver| self.answer(solver, stop, limits, &mut response, &mut tally));
        let ended = ended.and_then(|finished| finished.map_err(|Cancelled| Failed));

        if response.len() == PREFIX_BYTES {
            response.clear();
        } else {
            let mut packed = vec![1; PREFIX_BYTES * usize::from(encoding.is_some())];
            if encoding.is_some_and(|encoding| {
                encoding.deflate(&response[PREFIX_BYTES..], &mut packed).is_ok()
            }) {
                response = packed;
            }
            let length = (response.len() - PREFIX_BYTES) as u32;
            response[1..PREFIX_BYTES].copy_from_slice(&length.to_be_bytes());
        }
        response.shrink_to_fit();
        grant.shrink_to(response.len());
        Solved { response, tally, ended, grant }
    }

    fn answer(
        &self,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
        response: &mut Vec<u8>,
        tally: &mut Tally,
    ) -> Result<(), Cancelled> {
        let mut index = self.first_index;
        for (message, range) in &self.pieces {
            for found in wire::puzzles(&message.bytes[range.clone()]) {
                if stop() {
                    return Err(Cancelled);
                }
                let fields = found.and_then(|(encoded, _)| PuzzleFields::decode(encoded));
                let fields = fields.expect("the survey decoded these bytes");
                #[cfg(test)]
                assert_ne!(fields.id, super::tests::ID_THAT_PANICS);
                let (outcome, verdict) = match fields.validate(limits, &mut None) {
                    Ok(puzzle) => {
                        solver.answer(puzzle, fields.with_path, fields.attempt().as_ref(), stop)?
                    }
                    Err(invalid) => (Outcome::Invalid(invalid), None),
                };
                let long_id = fields.id.len() > limits.id_bytes;
                match &outcome {
                    Outcome::Solved { .. } => tally.solved += 1,
                    Outcome::Unreachable => tally.unreachable += 1,
                    Outcome::Invalid(invalid) => {
                        tally.invalid += 1;
                        tally.long_ids += u64::from(long_id);
                        tally.large_boards +=
                            u64::from(invalid.reason == Reason::TooLarge && !long_id);
                    }
                }
                let id = if long_id { "" } else { fields.id };
                wire::encode_answer(response, index, id, &outcome, verdict.as_ref());
                index += 1;
            }
        }
        Ok(())
    }
}
