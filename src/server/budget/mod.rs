//! Bounds the memory of work in flight: for each stream, for each connection, and for the whole
//! worker.
//!
//! A [`Budget`] is a number of bytes that all streams share. A connection may use its `Allowance`
//! of it, and a stream its [`Share`]. Before a stream uses memory it takes a [`Grant`], which
//! returns the bytes when it is dropped. A grant comes from whichever of the budget's two parts can
//! give it first:
//!
//! - **The general part** is first come, first served. A stream queues there only for bytes that
//!   fit in its connection's allowance, and an allowance leaves room for the largest grant. So one
//!   connection alone can never make another wait, and many connections take turns.
//! - **The reserve** is for small grants, and serves the smallest first. It lets a small request
//!   overtake larger ones, even those on its own connection, which may be a proxy's.

mod reserve;
mod share;
#[cfg(test)]
mod tests;

pub(super) use share::{Grant, Share};

use prometheus_client::metrics::histogram::Histogram;
use reserve::Reserve;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;
use tokio::sync::Semaphore;

/// Permits count units of this many bytes, so that a `u32` covers any budget.
const UNIT: usize = 256;
/// The largest request size that the manual recommends. The reserve can grant this much, unless its
/// budget is tiny.
pub(super) const RECOMMENDED_BYTES: usize = 1 << 20;

/// How large a budget is, and what it is for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Size {
    pub bytes: usize,
    pub largest_grant: usize,
    /// Whether a slow client can delay a grant's return. If not, one connection may have the whole
    /// budget.
    pub is_held_by_clients: bool,
}

impl Size {
    /// The sizes in units of the general part, which is even, and of the reserve.
    fn units(self) -> (usize, usize) {
        let units = (self.bytes / UNIT).clamp(2, u32::MAX as usize);
        let least = (Reserve::FREE_PER_UNIT * RECOMMENDED_BYTES / UNIT).min(units / 3);
        let general = (units - (units / 6).max(least)) & !1;
        (general, units - general)
    }

    /// How many of the largest grants can be held at once, however small the budget is.
    fn largest_at_once(self) -> usize {
        if self.is_held_by_clients { 2 } else { 1 }
    }

    /// The most memory that its grants can really hold. That exceeds `bytes` if the largest grants
    /// do not fit.
    pub fn most_bytes(self) -> usize {
        let (general, reserve) = self.units();
        reserve * UNIT + (general * UNIT).max(self.largest_at_once() * self.largest_grant)
    }
}

/// A number of bytes that all streams share.
pub(super) struct Budget {
    bytes: usize,
    general: Semaphore,
    general_units: usize,
    /// A larger grant is counted as this many units, so that even the largest can always be granted
    /// in the end.
    most_units: usize,
    /// What one connection may hold of the general part, or queue for.
    connection_units: usize,
    small_request_reserve: Reserve,
    waiting: AtomicUsize,
    waits: Histogram,
}

/// One connection's access to a budget.
pub(super) struct Allowance {
    budget: Arc<Budget>,
    units: Semaphore,
}

impl Budget {
    /// `waits` records how many seconds each wait for other streams took.
    pub fn new(size: Size, waits: Histogram) -> Self {
        let (general_units, reserve_units) = size.units();
        let (most_units, connection_units) = if size.is_held_by_clients {
            let most_units = size.largest_grant.div_ceil(UNIT).min(general_units / 2);
            (most_units, general_units - most_units)
        } else {
            (general_units, general_units)
        };
        Self {
            bytes: (general_units + reserve_units) * UNIT,
            general: Semaphore::new(general_units),
            general_units,
            most_units,
            connection_units,
            small_request_reserve: Reserve::new(reserve_units),
            waiting: AtomicUsize::new(0),
            waits,
        }
    }

    /// The allowance for a new connection.
    pub fn allowance(self: &Arc<Self>) -> Arc<Allowance> {
        let units = Semaphore::new(self.connection_units);
        Arc::new(Allowance { budget: Arc::clone(self), units })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn bytes_in_use(&self) -> usize {
        self.bytes - (self.general.available_permits() + self.small_request_reserve.free()) * UNIT
    }

    /// How many streams are waiting for other streams to return memory.
    pub fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }
}

/// Counts a stream as waiting for other streams, until this is dropped.
struct Wait<'a> {
    budget: &'a Budget,
    began: Instant,
}

impl<'a> Wait<'a> {
    fn begin(budget: &'a Budget) -> Self {
        budget.waiting.fetch_add(1, Relaxed);
        Self { budget, began: Instant::now() }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.budget.waiting.fetch_sub(1, Relaxed);
        self.budget.waits.observe(self.began.elapsed().as_secs_f64());
    }
}
