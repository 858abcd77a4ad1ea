//! How much work a stream's chunks should hold. Boards of one size differ a hundredfold in time, so
//! it follows what the latest chunk took.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The bounds of a chunk's work: half a millisecond of mazes, and some twenty milliseconds.
const WORK_PER_CHUNK: Range<usize> = 1 << 17..1 << 23;
/// A new stream begins with no more, in case its boards are harder than the last one's.
const MOST_WORK_AT_FIRST: usize = 1 << 21;
/// Long enough that waking a worker costs little beside it; short enough to share fairly.
const TIME_PER_CHUNK: Duration = Duration::from_millis(1);

pub(super) struct ChunkSizer {
    work: AtomicUsize,
    /// The latest of any stream on the connection. A short stream would be over before it had
    /// learned its own.
    connection_work: Arc<AtomicUsize>,
}

impl ChunkSizer {
    pub fn new(connection_work: Arc<AtomicUsize>) -> Self {
        Self { work: connection_work.load(Relaxed).min(MOST_WORK_AT_FIRST).into(), connection_work }
    }

    pub fn work_per_chunk(&self) -> usize {
        self.work.load(Relaxed).clamp(WORK_PER_CHUNK.start, WORK_PER_CHUNK.end)
    }

    pub fn record(&self, work: usize, took: Duration) {
        // Growing by steps keeps one easy chunk from putting a whole request on one worker.
        let fitting = work as f64 * TIME_PER_CHUNK.div_duration_f64(took);
        let next = (fitting as usize).min(2 * self.work_per_chunk());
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
        let next_stream = || ChunkSizer::new(Arc::clone(&connection));
        let easy = next_stream();
        assert_eq!(easy.work_per_chunk(), WORK_PER_CHUNK.start);
        (0..20).for_each(|_| easy.record(easy.work_per_chunk(), TIME_PER_CHUNK / 10));
        let hard = next_stream();
        assert_eq!(hard.work_per_chunk(), MOST_WORK_AT_FIRST);
        hard.record(hard.work_per_chunk(), TIME_PER_CHUNK * 100);
        assert_eq!(next_stream().work_per_chunk(), WORK_PER_CHUNK.start);
        assert_eq!(easy.work_per_chunk(), WORK_PER_CHUNK.end);
    }
}
