//! A worker's checked settings, and how its memory is divided.

use super::budget::{Budget, Share};
use crate::search::{GraphCache, KEPT_BYTES};
use crate::wire::{RequestLimits, WorkerInfo};
use std::sync::Arc;
use std::time::Duration;

/// What boards of the usual sizes need. With less, each of them would wait for the budget.
const LEAST_KEPT_BYTES: usize = 256 << 10;

/// Reads a count from whoever set up the log.
pub(crate) type DroppedLogLines = Box<dyn Fn() -> u64 + Send + Sync>;

pub(crate) struct Config {
    pub metrics_listen: Option<String>,
    pub limits: Limits,
    pub drain_timeout: Duration,
    pub keepalive: Duration,
    pub keepalive_timeout: Duration,
    pub dropped_log_lines: Option<DroppedLogLines>,
}

impl Config {
    pub const DEFAULT: Self = Self {
        metrics_listen: None,
        limits: Limits::DEFAULT,
        drain_timeout: Duration::from_secs(25),
        keepalive: Duration::from_secs(60),
        keepalive_timeout: Duration::from_secs(20),
        dropped_log_lines: None,
    };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub request: RequestLimits,
    pub message_bytes: usize,
    pub streams: usize,
    pub streams_per_connection: u32,
    pub connections: usize,
    pub in_flight_bytes: usize,
    pub stream_bytes: usize,
    pub stall_timeout: Duration,
    pub idle_timeout: Option<Duration>,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        request: RequestLimits::DEFAULT,
        message_bytes: WorkerInfo::DEFAULT.max_message_bytes,
        streams: 512,
        streams_per_connection: 128,
        connections: 512,
        in_flight_bytes: 384 << 20,
        stream_bytes: 80 << 20,
        stall_timeout: Duration::from_secs(30),
        idle_timeout: None,
    };
}

/// The bytes in flight, divided by stage. Work takes from these in the order they are listed
/// and never waits for an earlier one, so no two streams can wait for each other.
pub(super) struct Budgets {
    messages: Arc<Budget>,
    /// For requests that are inflated and decoded before their turn. It is never waited for.
    ahead: Arc<Budget>,
    inflated: Arc<Budget>,
    decoded: Arc<Budget>,
    pub answers: Arc<Budget>,
    search: Arc<Budget>,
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
    pub fn new(limits: &Limits, threads: usize) -> Self {
        let [messages, ahead, inflated, decoded, answers, search, kept, graphs] =
            [5, 1, 2, 2, 7, 12, 1, 2].map(|parts| limits.in_flight_bytes / 32 * parts);
        let [messages, ahead, inflated, decoded, answers, search] =
            [messages, ahead, inflated, decoded, answers, search]
                .map(|bytes| Arc::new(Budget::new(bytes)));
        let kept_per_thread = (kept / threads).clamp(LEAST_KEPT_BYTES, KEPT_BYTES);
        let graphs = Arc::new(GraphCache::new(graphs));
        Self { messages, ahead, inflated, decoded, answers, search, kept_per_thread, graphs }
    }

    pub fn shares(&self, limits: &Limits) -> Shares {
        let quarter = limits.stream_bytes / 4;
        Shares {
            messages: self.messages.share(quarter),
            ahead: self.ahead.share(quarter / 2),
            inflated: self.inflated.share(quarter),
            decoded: self.decoded.share(quarter / 4),
            answers: self.answers.share(2 * quarter),
            // Search memory is let go as soon as the search ends, whatever the client does.
            search: self.search.share(usize::MAX),
        }
    }

    pub fn bytes_in_use(&self) -> usize {
        [&self.messages, &self.ahead, &self.inflated, &self.decoded, &self.answers, &self.search]
            .map(|budget| budget.bytes_in_use())
            .iter()
            .sum()
    }
}
