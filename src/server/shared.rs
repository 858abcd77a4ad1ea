//! What all of a worker's streams share.

use super::access::Access;
use super::config::{DroppedLogLines, Limits};
use super::metrics::{Load, Metrics, StageLoad};
use super::stages::Budgets;
use crate::pool::Pool;
use crate::wire::WorkerInfo;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

const LEAST_UNSENT_TRAILER_SLOTS: usize = 16;
/// A worker invites each client to open several connections, but few enough that this many clients
/// fit in `--max-connections`.
const CLIENTS_WITH_ALL_CONNECTIONS: usize = 32;

pub(super) struct Shared {
    pub limits: Limits,
    pub access: watch::Receiver<Access>,
    /// The `blockmove-*` response headers, which tell a client this worker's limits.
    pub info_headers: http::HeaderMap,
    pub pool: Pool,
    pub budgets: Budgets,
    pub metrics: Metrics,
    dropped_log_lines: Option<DroppedLogLines>,
    /// A permit for each stream that may be open.
    pub stream_slots: Arc<Semaphore>,
    /// A permit for each stream that has ended, but whose last frames its client has not read.
    pub unsent_trailer_slots: Arc<Semaphore>,
    /// The streams that a drain waits for. Closed once it has begun.
    pub streams: TaskTracker,
    /// Cancelled when the drain's time is up.
    pub drain_expired: CancellationToken,
}

impl Shared {
    #[cfg(test)]
    pub fn with_threads(threads: usize) -> Self {
        let pool = Pool::new(threads.try_into().ok()).unwrap();
        Self::new(Limits::DEFAULT, Access::open(), pool, None)
    }

    /// The shares of a stream on a new connection.
    #[cfg(test)]
    pub fn shares_of_a_stream(&self) -> super::stages::Shares {
        self.budgets.shares(&self.budgets.allowances(), &Arc::default())
    }

    pub fn new(
        limits: Limits,
        access: watch::Receiver<Access>,
        pool: Pool,
        dropped_log_lines: Option<DroppedLogLines>,
    ) -> Self {
        let io_threads = tokio::runtime::Handle::current().metrics().num_workers();
        let info = WorkerInfo {
            max_puzzles: limits.request.puzzles,
            max_message_bytes: limits.message_bytes,
            board: limits.request.board,
            connections: io_threads.min(limits.connections / CLIENTS_WITH_ALL_CONNECTIONS).max(1),
            instance: RandomState::new().hash_one(()) as u32,
        };
        let metrics = Metrics::new(&limits, access.borrow().tls.is_some());
        Self {
            limits,
            access,
            info_headers: info.to_headers(),
            budgets: Budgets::new(&limits, pool.threads(), |stage| metrics.memory_waits(stage)),
            pool,
            metrics,
            dropped_log_lines,
            stream_slots: Arc::new(Semaphore::new(limits.streams)),
            unsent_trailer_slots: Arc::new(Semaphore::new(
                limits.streams.max(LEAST_UNSENT_TRAILER_SLOTS),
            )),
            streams: TaskTracker::new(),
            drain_expired: CancellationToken::new(),
        }
    }

    pub fn is_draining(&self) -> bool {
        self.streams.is_closed()
    }

    pub fn load(&self) -> Load {
        let (busy_threads, busy_time) = self.pool.busy_threads_and_time();
        let access = self.access.borrow();
        Load {
            threads: self.pool.threads(),
            busy_threads,
            busy_time,
            stages: Vec::from(self.budgets.stages.each_ref().map(|(plan, budget)| StageLoad {
                name: plan.name,
                used_bytes: budget.bytes_in_use(),
                limit_bytes: budget.bytes(),
                waiting_streams: budget.waiting(),
            })),
            open_streams: self.streams.len(),
            certificate: access.tls.as_ref().map(|tls| tls.dates).unwrap_or_default(),
            last_reload_failed: access.last_reload_failed,
            dropped_log_lines: self.dropped_log_lines.as_ref().map_or(0, |count| count()),
        }
    }
}
