//! Solves a piece on a search thread, and learns how much work a piece should hold.

use super::threads::{Stop, with_solver};
use super::turns::TIME_PER_TURN;
use crate::batch::{Batch, Capacity, Piece};
use crate::search::{Answers, GraphCache, OnBoard, Query, Solver, Stopped, shares_a_search};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// Few enough to stay in the cache, and enough to keep the lanes full.
const QUERIES_AT_ONCE: usize = 512;
/// The least and the most work in a piece, in cells. The least is half a millisecond of mazes, and
/// the most takes about 20 ms on them.
const WORK_PER_PIECE: Range<usize> = 1 << 17..1 << 23;
/// A new stream's first pieces have at most this much work, in case its boards are harder than the
/// last stream's.
const MOST_WORK_AT_FIRST: usize = 1 << 21;
/// A piece's answers make one response, and the contract promises that a response stays under this
/// size.
pub(crate) const BYTES_OUT_PER_PIECE: usize = 1 << 20;

impl Solver {
    /// Solves a batch's valid puzzles. The solver also keeps `graphs` as its cache from now on.
    pub(crate) fn solve(
        &mut self,
        batch: &Batch,
        graphs: &Arc<GraphCache>,
        stop: &dyn Fn() -> bool,
    ) -> Result<Answers, Stopped> {
        if !Arc::ptr_eq(&self.graphs, graphs) {
            self.graphs = Arc::clone(graphs);
        }
        let (mut answers, mut shared) = (Answers::default(), Vec::<OnBoard>::new());
        let mut queries: Vec<Query> = Vec::with_capacity(batch.len().min(QUERIES_AT_ONCE));
        let mut latest_board = None;
        for mut segment in batch.segments() {
            // The usual case, in which nothing is shared or cut.
            if segment.board_id().is_none() && queries.len() + segment.len() <= QUERIES_AT_ONCE {
                batch.append_queries(&segment, &mut queries);
                latest_board = None;
                continue;
            }
            while segment.len() > 0 {
                let board = segment.board_id();
                let mut is_on_latest = board.is_some() && board == latest_board;
                // Solve the gathered queries, unless that would split a group that could share a
                // search.
                if let Some([.., last]) = queries.get(QUERIES_AT_ONCE - 1..)
                    && !(is_on_latest
                        && batch.first_of(&segment).is_ok_and(|next| shares_a_search(last, &next)))
                {
                    answers.append(self.solve_all(&queries, &shared, stop)?);
                    queries.clear();
                    shared.clear();
                    is_on_latest = false;
                }
                let first = queries.len();
                let taken = (QUERIES_AT_ONCE - first % QUERIES_AT_ONCE).min(segment.len());
                batch.append_queries(&segment.part(0..taken), &mut queries);
                match (shared.last_mut(), batch.shared_board(&segment)) {
                    (Some(latest), _) if is_on_latest => latest.queries.end = queries.len(),
                    (_, Some(board)) => {
                        shared.push(OnBoard { queries: first..queries.len(), key: board.key() })
                    }
                    (_, None) => {}
                }
                (segment, latest_board) = (segment.part(taken..segment.len()), board);
            }
        }
        answers.append(self.solve_all(&queries, &shared, stop)?);
        Ok(answers)
    }
}

/// Decides how much work to put in each of a stream's pieces, so that a piece takes about one turn.
/// Boards of one size can differ a hundredfold in time, so it adapts to the time that the latest
/// piece took.
pub(crate) struct PieceSizer {
    work: AtomicUsize,
    /// The latest value of any stream on the same connection. New streams start from it, since a
    /// short stream would end before it had learned its own.
    connection_work: Arc<AtomicUsize>,
}

impl PieceSizer {
    pub fn new(connection_work: Arc<AtomicUsize>) -> Self {
        Self { work: connection_work.load(Relaxed).min(MOST_WORK_AT_FIRST).into(), connection_work }
    }

    pub fn capacity(&self) -> Capacity {
        let work = self.work.load(Relaxed).clamp(WORK_PER_PIECE.start, WORK_PER_PIECE.end);
        Capacity { work, bytes_out: BYTES_OUT_PER_PIECE, ..Capacity::UNLIMITED }
    }

    /// Searches a piece with this thread's solver, and notes how long that took.
    pub fn search(
        &self,
        piece: &Piece,
        graphs: &Arc<GraphCache>,
        stop: &Stop,
    ) -> Result<Answers, Stopped> {
        let began = Instant::now();
        let found = with_solver(|solver| solver.solve(&piece.to_search, graphs, &|| stop.is_set()));
        self.record(piece.weight.work, began.elapsed());
        found
    }

    fn record(&self, work: usize, took: Duration) {
        if work == 0 {
            return;
        }
        // The size at most doubles, so that one easy piece cannot put a whole request on one
        // thread.
        let fitting = work as f64 * TIME_PER_TURN.div_duration_f64(took);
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
        let next_stream = || PieceSizer::new(Arc::clone(&connection));
        let easy = next_stream();
        assert_eq!(easy.capacity().work, WORK_PER_PIECE.start);
        (0..20).for_each(|_| easy.record(easy.capacity().work, TIME_PER_TURN / 10));
        let hard = next_stream();
        assert_eq!(hard.capacity().work, MOST_WORK_AT_FIRST);
        hard.record(hard.capacity().work, TIME_PER_TURN * 100);
        assert_eq!(next_stream().capacity().work, WORK_PER_PIECE.start);
        assert_eq!(easy.capacity().work, WORK_PER_PIECE.end);
    }
}
