//! Divides `--max-in-flight-bytes` among the stages that a request goes through.
//!
//! Memory is reserved before it is used: for a message when its length prefix arrives, and for a
//! path before its search. Work takes from the stages in the order in which they are listed, and
//! never waits for an earlier stage. So two streams can never wait for each other.

use super::budget::{Allowance, Budget, Share, Size};
use super::config::Limits;
use crate::batch::Cutter;
use crate::pool::{BYTES_OUT_PER_PIECE, Timeline};
use crate::search::{GraphCache, KEPT_BYTES, scratch_bytes};
use crate::wire::{Decoder, MOST_ROWS};
use prometheus_client::metrics::histogram::Histogram;
use std::sync::Arc;

/// `--max-in-flight-bytes` is divided into this many parts. The stages get 29, the threads' scratch
/// memory 1, and the cache of graphs 2.
const PARTS: usize = 32;
/// The least scratch memory that a thread keeps. Boards of the usual sizes need this much, and with
/// less each would wait for the budget.
const LEAST_KEPT_BYTES: usize = 256 << 10;

/// The size of one stage's budget.
pub(super) struct BudgetStage {
    /// Its label in the metrics.
    pub name: &'static str,
    pub size: Size,
    /// The most that one stream may hold of it.
    stream_bytes: usize,
}

/// The stages, in the order of the fields of [`Shares`].
pub(super) fn budget_stages(limits: &Limits) -> [BudgetStage; 6] {
    let Limits { message_bytes, stream_bytes, request, .. } = *limits;
    let (cells, side) = (request.board.cells as usize, request.board.side as usize);
    // The largest batch has a copy of an attempt as long as a message, and the usual room besides.
    let batch = message_bytes.max(MOST_ROWS * Cutter::BYTES_PER_ROW) + Decoder::MOST_USUAL_ROOM;
    let answers = cells + request.id_bytes.min(message_bytes) + BYTES_OUT_PER_PIECE;
    // Rows are searched in blocks of 32, so the widest board with over 32 rows takes the most.
    let width = side.min(cells.div_ceil(33));
    let search = scratch_bytes(side.min(cells / width + 1), width, true)
        + MOST_ROWS * Cutter::BYTES_PER_REGROUPED_QUERY;

    let stage = |name, parts: usize, stream_bytes, largest_grant, is_held_by_clients| {
        let bytes = parts * (limits.in_flight_bytes / PARTS);
        BudgetStage { name, size: Size { bytes, largest_grant, is_held_by_clients }, stream_bytes }
    };
    [
        stage("requests", 5, stream_bytes / 4, message_bytes, true),
        // No stream ever waits for this stage, so it does not matter that a slow client can hold
        // it.
        stage("read_ahead", 1, stream_bytes / 8, 0, false),
        stage("decompressed", 2, stream_bytes / 4, message_bytes, true),
        stage("decoded", 2, stream_bytes / 16, batch, true),
        stage("answers", 7, stream_bytes / 2, answers, true),
        // By default this is enough for two of the largest boards with paths. One stream may have
        // all of it, since it is returned as soon as a search ends, whatever the client does.
        stage("search", 12, usize::MAX, search, false),
    ]
}

pub(super) struct Budgets {
    pub stages: [(BudgetStage, Arc<Budget>); 6],
    /// The scratch memory that each search thread may keep between pieces. It is set aside at the start.
    pub scratch_per_thread: usize,
    /// The cache of graphs, whose memory is also set aside at the start.
    pub graphs: Arc<GraphCache>,
}

/// One connection's access to the budgets.
pub(super) type Allowances = [Arc<Allowance>; 6];

/// One stream's access to the budgets.
pub(super) struct Shares {
    /// Messages as they arrive. Their bitmaps are searched in place.
    pub messages: Share,
    /// Requests that are inflated and decoded before their turn.
    pub ahead: Share,
    pub inflated: Share,
    /// The batches that are decoded from the messages.
    pub decoded: Share,
    /// Answers, from before their search until their client takes them.
    pub answers: Share,
    /// Searches that need more than their thread keeps.
    pub search: Share,
}

impl Budgets {
    /// `waits` gives the histogram for a stage's name.
    pub fn new(limits: &Limits, threads: usize, waits: impl Fn(&'static str) -> Histogram) -> Self {
        let part = limits.in_flight_bytes / PARTS;
        Self {
            stages: budget_stages(limits).map(|plan| {
                let budget = Arc::new(Budget::new(plan.size, waits(plan.name)));
                (plan, budget)
            }),
            scratch_per_thread: (part / threads).clamp(LEAST_KEPT_BYTES, KEPT_BYTES),
            graphs: Arc::new(GraphCache::new(2 * part)),
        }
    }

    pub fn allowances(&self) -> Allowances {
        self.stages.each_ref().map(|(_, budget)| budget.allowance())
    }

    /// The shares for a new stream. Its waits for other streams are recorded in `timeline`.
    pub fn shares(&self, connection: &Allowances, timeline: &Arc<Timeline>) -> Shares {
        let [messages, ahead, inflated, decoded, answers, search] = std::array::from_fn(|stage| {
            Share::new(&connection[stage], self.stages[stage].0.stream_bytes, timeline)
        });
        Shares { messages, ahead, inflated, decoded, answers, search }
    }
}
