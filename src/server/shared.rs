//! What all of a worker's streams share.

use super::config::{Budgets, Limits};
use super::metrics::{Load, Metrics};
use crate::pool::Pool;
use std::sync::Arc;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(super) struct Shared {
    pub limits: Limits,
    pub pool: Pool,
    pub budgets: Budgets,
    pub metrics: Metrics,
    /// A permit for each stream that may be open.
    pub stream_slots: Arc<Semaphore>,
    /// The streams that a drain waits for. Closed once it has begun.
    pub streams: TaskTracker,
    /// Cancelled when the drain's time is up.
    pub drain_expired: CancellationToken,
}

impl Shared {
    pub fn new(limits: Limits, pool: Pool) -> Self {
        Self {
            limits,
            pool,
            budgets: Budgets::new(&limits),
            metrics: Metrics::new(),
            stream_slots: Arc::new(Semaphore::new(limits.streams)),
            streams: TaskTracker::new(),
            drain_expired: CancellationToken::new(),
        }
    }

    pub fn is_draining(&self) -> bool {
        self.streams.is_closed()
    }

    pub fn load(&self) -> Load {
        Load {
            workers: self.pool.workers(),
            busy_workers: self.pool.busy(),
            in_flight_bytes: self.budgets.bytes_in_use(),
            open_streams: self.streams.len(),
        }
    }
}
