//! A worker's unit of work: a run of puzzles, sized to take about a millisecond.

use super::config::Limits;
use super::metrics::Tally;
use crate::pool::Grant;
use crate::search::{Solver, Stopped, scratch_bytes};
use crate::wire::{PuzzleLimits, Undecodable};
use std::ops::Range;
use std::sync::Arc;
use tonic::Status;

/// A response stays under this, unless one answer alone is longer.
pub(super) const RESPONSE_BYTES: usize = 1 << 20;
/// Work is counted in cells. Any puzzle costs about this many, however small it is.
pub(super) const WORK_PER_PUZZLE: usize = 256;

/// A decoded request: puzzles that can be shared out among chunks. Each streaming method has
/// its own kind, and that is all that the methods differ in.
pub(super) trait Request: Sized + Send + Sync + 'static {
    /// How many full responses the answers to one chunk may take.
    const RESPONSES_PER_CHUNK: usize;

    /// How many puzzles a message holds, or any number past the limit. It allocates nothing.
    fn count(message: &[u8], limits: &Limits) -> Result<usize, Undecodable>;

    /// The memory that `decode` adds to the message's own.
    fn decoded_bytes(count: usize) -> usize;

    fn decode(message: Vec<u8>, count: usize) -> Result<Self, Status>;

    /// Adds the first puzzles of `range` to `cost`, while they fit. Returns how many.
    fn measure(&self, range: Range<usize>, cost: &mut Cost, limits: PuzzleLimits) -> usize;

    /// Solves a chunk, and encodes its responses.
    fn answer(
        chunk: &Chunk<Self>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
    ) -> Result<(Vec<Vec<u8>>, Tally), Stopped>;
}

/// A request, with the memory that is reserved for it until its last chunk is solved.
pub(super) struct Reserved<R> {
    pub request: R,
    pub _grants: (Grant, Option<Grant>),
}

/// The most that one puzzle may take, known before it is solved.
#[derive(Clone, Copy)]
pub(super) struct PuzzleCost {
    pub work: usize,
    pub answer_bytes: usize,
    pub search_bytes: usize,
}

impl PuzzleCost {
    /// For the board and the path. The caller adds whatever else its puzzles and answers hold.
    #[inline]
    pub fn of_board((height, width): (u32, u32), with_path: bool, limits: PuzzleLimits) -> Self {
        let is_solved = limits.board.allows(height.into(), width.into());
        let (height, width) = if is_solved { (height as usize, width as usize) } else { (0, 0) };
        // A path has fewer moves than the board has cells.
        let path_bytes = if with_path { height * width } else { 0 };
        Self {
            work: WORK_PER_PUZZLE + height * width,
            answer_bytes: path_bytes,
            search_bytes: scratch_bytes(height, width, with_path),
        }
    }
}

/// The most that a chunk's puzzles may take.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub puzzles: usize,
    pub work: usize,
    /// The work at which the chunk is full.
    pub most_work: usize,
    pub answer_bytes: usize,
    most_answer_bytes: usize,
    pub largest_search_bytes: usize,
}

impl Cost {
    /// Adds up to `count` puzzles of one cost, and returns how many fitted. One always fits
    /// in an empty chunk.
    #[inline]
    pub fn add(&mut self, each: PuzzleCost, count: usize) -> usize {
        let work_left = self.most_work.saturating_sub(self.work);
        let bytes_left = self.most_answer_bytes.saturating_sub(self.answer_bytes);
        let fitting = if count * each.work <= work_left && count * each.answer_bytes <= bytes_left {
            count
        } else {
            let fitting = (work_left / each.work).min(bytes_left / each.answer_bytes);
            fitting.max(usize::from(self.puzzles == 0))
        };
        if fitting > 0 {
            self.puzzles += fitting;
            self.work += fitting * each.work;
            self.answer_bytes += fitting * each.answer_bytes;
            self.largest_search_bytes = self.largest_search_bytes.max(each.search_bytes);
        }
        fitting
    }
}

pub(super) struct Chunk<R> {
    pub cost: Cost,
    /// The first puzzle's position in its stream.
    pub first_index: u64,
    pieces: Vec<(Arc<Reserved<R>>, Range<usize>)>,
}

impl<R: Request> Chunk<R> {
    pub fn starting_at(first_index: u64) -> Self {
        let cost =
            Cost { most_answer_bytes: R::RESPONSES_PER_CHUNK * RESPONSE_BYTES, ..Cost::default() };
        Self { cost, first_index, pieces: Vec::new() }
    }

    /// Takes as many of a request's `unassigned` puzzles as fit.
    pub fn fill(
        &mut self,
        from: &Arc<Reserved<R>>,
        unassigned: &mut Range<usize>,
        most_work: usize,
        limits: PuzzleLimits,
    ) {
        self.cost.most_work = most_work;
        let taken = from.request.measure(unassigned.clone(), &mut self.cost, limits);
        if taken > 0 {
            self.pieces.push((Arc::clone(from), unassigned.start..unassigned.start + taken));
            unassigned.start += taken;
        }
    }

    /// Takes the puzzles, and leaves a chunk for those that follow them.
    pub fn take(&mut self) -> Self {
        let next = Self::starting_at(self.first_index + self.cost.puzzles as u64);
        std::mem::replace(self, next)
    }

    /// Each request that has puzzles here, and which they are.
    pub fn pieces(&self) -> impl Iterator<Item = (&R, Range<usize>)> + Clone {
        self.pieces.iter().map(|(reserved, range)| (&reserved.request, range.clone()))
    }
}
