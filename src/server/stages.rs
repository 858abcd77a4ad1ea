//! How `--max-in-flight-bytes` is divided among the stages of a stream.
//!
//! Memory is reserved before it is spent: a message at its length prefix, and room for a path before
//! the search. Work takes from the stages in the order they are listed and never waits for an earlier
//! one, so no two streams can wait for each other.

use super::budget::{Budget, Share};
use super::config::Limits;
use crate::pool::Timeline;
use crate::search::{GraphCache, KEPT_BYTES};
use prometheus_client::metrics::histogram::Histogram;
use std::sync::Arc;

/// What boards of the usual sizes need. With less, each of them would wait for the budget.
const LEAST_KEPT_BYTES: usize = 256 << 10;

pub(super) struct Stage {
    /// Its label in the metrics.
    pub name: &'static str,
    pub budget: Arc<Budget>,
    /// The most that one stream may hold of it.
    stream_bytes: usize,
}

pub(super) struct Budgets {
    /// Messages as they arrive. Their bitmaps are searched where they lie.
    messages: Stage,
    /// Requests that are inflated and decoded before their turn. It is never waited for.
    ahead: Stage,
    inflated: Stage,
    /// The fields of puzzles.
    decoded: Stage,
    /// Answers, from before their search until their client takes them.
    pub answers: Stage,
    /// Searches that need more than their thread keeps.
    search: Stage,
    /// The scratch memory that each search thread may keep between pieces. It is set aside at the start.
    pub kept_per_thread: usize,
    /// Its bytes are set aside too.
    pub graphs: Arc<GraphCache>,
}

/// One stream's access to the budgets.
pub(super) struct Shares {
    pub messages: Share,
    pub ahead: Share,
    pub inflated: Share,
    pub decoded: Share,
    pub answers: Share,
    pub search: Share,
}

impl Budgets {
    /// `waits` gives the histogram for a stage's name.
    pub fn new(limits: &Limits, threads: usize, waits: impl Fn(&'static str) -> Histogram) -> Self {
        // The total is divided in 32 parts.
        let (part, per_stream) = (limits.in_flight_bytes / 32, limits.stream_bytes);
        let stage = |name, parts: usize, stream_bytes| {
            let budget = Arc::new(Budget::new(parts * part, waits(name)));
            Stage { name, budget, stream_bytes }
        };
        Self {
            messages: stage("requests", 5, per_stream / 4),
            ahead: stage("read_ahead", 1, per_stream / 8),
            inflated: stage("decompressed", 2, per_stream / 4),
            decoded: stage("decoded", 2, per_stream / 16),
            answers: stage("answers", 7, per_stream / 2),
            // Enough, by default, for two of the largest boards with paths. One stream may have it
            // all, since it is let go as soon as a search ends, whatever the client does.
            search: stage("search", 12, usize::MAX),
            kept_per_thread: (part / threads).clamp(LEAST_KEPT_BYTES, KEPT_BYTES),
            graphs: Arc::new(GraphCache::new(2 * part)),
        }
    }

    pub fn stages(&self) -> [&Stage; 6] {
        [&self.messages, &self.ahead, &self.inflated, &self.decoded, &self.answers, &self.search]
    }

    /// The stream's waits for other streams are noted in `timeline`.
    pub fn shares(&self, timeline: &Arc<Timeline>) -> Shares {
        let [messages, ahead, inflated, decoded, answers, search] =
            self.stages().map(|stage| stage.budget.share(stage.stream_bytes, timeline));
        Shares { messages, ahead, inflated, decoded, answers, search }
    }
}
