//! Solves a piece on a search thread, and learns how much work a piece should hold.

use super::threads::{Stop, with_solver};
use crate::batch::{Batch, Capacity, Piece};
use crate::search::{Answers, Query, Solver, Stopped, shares_a_search};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Few enough to stay in the cache, and enough to keep the lanes full.
const QUERIES_AT_ONCE: usize = 512;
/// The bounds of a piece's work: half a millisecond of mazes, and some twenty milliseconds.
const WORK_PER_PIECE: Range<usize> = 1 << 17..1 << 23;
/// A new stream begins with no more, in case its boards are harder than the last one's.
const MOST_WORK_AT_FIRST: usize = 1 << 21;
/// Long enough that waking a thread costs little beside it; short enough to share fairly.
const TIME_PER_PIECE: Duration = Duration::from_millis(1);
/// A piece's answers make one response, which the contract keeps under this.
const BYTES_OUT_PER_PIECE: usize = 1 << 20;

impl Solver {
    /// The answers to a batch's valid puzzles.
    pub(crate) fn solve(
        &mut self,
        batch: &Batch,
        stop: &dyn Fn() -> bool,
    ) -> Result<Answers, Stopped> {
        let mut answers = Answers::default();
        let mut queries: Vec<Query> = Vec::with_capacity(batch.len().min(QUERIES_AT_ONCE + 1));
        for segment in batch.segments() {
            let mut taken = 0;
            while taken < segment.len() {
                let room = QUERIES_AT_ONCE.saturating_sub(queries.len()).max(1);
                let some = taken..segment.len().min(taken + room);
                taken = some.end;
                batch.append_queries(&segment.part(some), &mut queries);
                // One more than fit shows whether a group goes on, which must not be split.
                if let Some([.., last, next]) = queries.get(QUERIES_AT_ONCE - 1..)
                    && !shares_a_search(last, next)
                {
                    answers.append(self.solve_all(&queries[..queries.len() - 1], stop)?);
                    queries.drain(..queries.len() - 1);
                }
            }
        }
        answers.append(self.solve_all(&queries, stop)?);
        Ok(answers)
    }
}

/// How much work one stream's pieces should hold. Boards of one size differ a hundredfold in time,
/// so it follows what the latest piece took.
pub(crate) struct Sizer {
    work: AtomicUsize,
    /// The latest of any stream on the connection. A short stream would be over before it had
    /// learned its own.
    connection_work: Arc<AtomicUsize>,
}

impl Sizer {
    pub fn new(connection_work: Arc<AtomicUsize>) -> Self {
        Self { work: connection_work.load(Relaxed).min(MOST_WORK_AT_FIRST).into(), connection_work }
    }

    pub fn capacity(&self) -> Capacity {
        let work = self.work.load(Relaxed).clamp(WORK_PER_PIECE.start, WORK_PER_PIECE.end);
        Capacity { work, bytes_out: BYTES_OUT_PER_PIECE, ..Capacity::UNLIMITED }
    }

    /// Searches a piece with this thread's solver, and notes how long that took.
    pub fn search(&self, piece: &Piece, stop: &Stop) -> Result<Answers, Stopped> {
        let began = Instant::now();
        let found = with_solver(|solver| solver.solve(&piece.to_search, &|| stop.is_set()));
        self.record(piece.weight.work, began.elapsed());
        found
    }

    fn record(&self, work: usize, took: Duration) {
        if work == 0 {
            return;
        }
        // Growing by steps keeps one easy piece from putting a whole request on one thread.
        let fitting = work as f64 * TIME_PER_PIECE.div_duration_f64(took);
        let next = (fitting as usize).min(2 * self.capacity().work);
        self.work.store(next, Relaxed);
        self.connection_work.store(next, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_begins_near_where_its_connection_left_off() {
        let connection = Arc::default();
        let next_stream = || Sizer::new(Arc::clone(&connection));
        let easy = next_stream();
        assert_eq!(easy.capacity().work, WORK_PER_PIECE.start);
        (0..20).for_each(|_| easy.record(easy.capacity().work, TIME_PER_PIECE / 10));
        let hard = next_stream();
        assert_eq!(hard.capacity().work, MOST_WORK_AT_FIRST);
        hard.record(hard.capacity().work, TIME_PER_PIECE * 100);
        assert_eq!(next_stream().capacity().work, WORK_PER_PIECE.start);
        assert_eq!(easy.capacity().work, WORK_PER_PIECE.end);
    }
}
