//! One stream's access to a budget, and the grants that it takes.

use super::{Allowance, Budget, UNIT, Wait};
use crate::pool::{Activity, Timeline};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::{Notify, Semaphore, SemaphorePermit};

/// When memory is short, a piece is cut to what is left of the reserve divided by this. An eighth
/// of the reserve is then still free once 512 streams each hold a grant from it.
const SMALL_PIECE_DIVISOR: usize = 256;

pub(in crate::server) struct Share {
    holdings: Arc<Holdings>,
    own_units: usize,
    timeline: Arc<Timeline>,
}

/// What one stream holds, in units.
struct Holdings {
    connection: Arc<Allowance>,
    /// What is left of the stream's own share.
    own: Semaphore,
    /// A stream holds one grant from the reserve at a time.
    reserve_turn: Semaphore,
    held: AtomicUsize,
    /// The part of `held` that is in shrunk grants, whose work is done and only waits to be
    /// consumed.
    finished: AtomicUsize,
    /// Notified when a grant is shrunk, when a shrunk one is dropped, and when `held` reaches 0.
    /// Other drops, which are most of them, skip the cost of notifying.
    changed: Notify,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    General,
    Reserve,
}

impl Holdings {
    /// Waits until `is_met`, which is checked at each change.
    async fn until(&self, is_met: impl Fn(usize, usize) -> bool) {
        loop {
            let changed = self.changed.notified();
            if is_met(self.held.load(SeqCst), self.finished.load(SeqCst)) {
                return;
            }
            changed.await;
        }
    }
}

impl Allowance {
    /// Takes units from the general part. It queues first within the connection, and then among all
    /// connections.
    async fn take(&self, units: usize) {
        let allowed = acquire(&self.units, units).await;
        acquire(&self.budget.general, units).await.forget();
        allowed.forget();
    }

    fn try_take(&self, units: usize) -> Option<()> {
        let allowed = try_acquire(&self.units, units)?;
        try_acquire(&self.budget.general, units)?.forget();
        allowed.forget();
        Some(())
    }

    fn give_back(&self, units: usize) {
        self.budget.general.add_permits(units);
        self.units.add_permits(units);
    }

    fn free(&self) -> usize {
        self.units.available_permits().min(self.budget.general.available_permits())
    }
}

impl Share {
    /// A share for a stream of `connection`, which can hold at most `bytes` at once. Its waits for
    /// other streams are recorded in `timeline`.
    pub fn new(connection: &Arc<Allowance>, bytes: usize, timeline: &Arc<Timeline>) -> Self {
        let own_units = (bytes / UNIT).clamp(1, connection.budget.connection_units);
        let holdings = Holdings {
            connection: Arc::clone(connection),
            own: Semaphore::new(own_units),
            reserve_turn: Semaphore::new(1),
            held: 0.into(),
            finished: 0.into(),
            changed: Notify::new(),
        };
        Self { holdings: Arc::new(holdings), own_units, timeline: Arc::clone(timeline) }
    }

    pub fn budget(&self) -> &Budget {
        &self.holdings.connection.budget
    }

    /// Waits until `bytes` may be spent. More than the stream's whole share is granted once the
    /// stream holds nothing else.
    pub async fn take(&self, bytes: usize) -> Grant {
        let Holdings { connection, own, .. } = &*self.holdings;
        let units = bytes.div_ceil(UNIT).min(self.budget().most_units);
        // Waiting for the stream's own share is ordinary back-pressure, so the metrics do not count
        // it.
        let own = acquire(own, units.min(self.own_units)).await;
        let part = match connection.try_take(units) {
            Some(()) => Part::General,
            // Boxed, since it would make every call's futures larger.
            None => Box::pin(self.wait_for_either_part(units)).await,
        };
        self.grant(own, units, part)
    }

    async fn wait_for_either_part(&self, units: usize) -> Part {
        let Holdings { connection, reserve_turn, .. } = &*self.holdings;
        let from_reserve = async {
            let turn = acquire(reserve_turn, 1).await;
            self.budget().small_request_reserve.take(units).await;
            turn.forget();
        };
        // This is never polled if the reserve gives at once.
        let counted_wait = async {
            let _waiting =
                (Wait::begin(self.budget()), self.timeline.begin(Activity::WaitingForMemory));
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = connection.take(units) => Part::General,
            () = from_reserve => Part::Reserve,
            never = counted_wait => never,
        }
    }

    /// Like [`Share::take`], but it never waits, and takes only from the general part.
    pub fn try_take(&self, bytes: usize) -> Option<Grant> {
        let units = bytes.div_ceil(UNIT);
        let own = try_acquire(&self.holdings.own, units)?;
        self.holdings.connection.try_take(units)?;
        Some(self.grant(own, units, Part::General))
    }

    /// Like [`Share::take`], for memory that is held until the client has read the answers. It also
    /// waits while the stream has many unsent answers. And while the budget is over half spent, a
    /// stream gets one large piece at a time. So slow clients leave room for the others.
    pub async fn reserve_for_answers(&self, bytes: usize) -> Grant {
        let Budget { general, general_units, .. } = self.budget();
        let has_plenty = || general.available_permits() >= bytes.div_ceil(UNIT) + general_units / 2;
        let may_take = |held, finished| {
            finished <= general_units / 16 && (held <= general_units / 64 || has_plenty())
        };
        self.holdings.until(may_take).await;
        self.take(bytes).await
    }

    /// The largest grant that would not wait for other streams now.
    pub fn most_at_once(&self) -> usize {
        self.holdings.connection.free().max(self.budget().small_request_reserve.most()) * UNIT
    }

    /// How large a piece may be, so that it neither waits for other streams nor uses up the
    /// reserve.
    pub fn available_bytes(&self) -> usize {
        let small = self.budget().small_request_reserve.free() / SMALL_PIECE_DIVISOR;
        self.holdings.connection.free().max(small) * UNIT
    }

    /// Waits until the stream holds nothing.
    pub async fn released(&self) {
        self.holdings.until(|held, _| held == 0).await;
    }

    fn grant(&self, own: SemaphorePermit, units: usize, part: Part) -> Grant {
        let own_units = own.num_permits();
        own.forget();
        self.holdings.held.fetch_add(units, SeqCst);
        Grant { holdings: Arc::clone(&self.holdings), part, units, own_units, is_finished: false }
    }
}

fn try_acquire(semaphore: &Semaphore, units: usize) -> Option<SemaphorePermit<'_>> {
    semaphore.try_acquire_many(units.try_into().ok()?).ok()
}

async fn acquire(semaphore: &Semaphore, units: usize) -> SemaphorePermit<'_> {
    // Try first. Awaiting may yield even when the permits are free, and a yield here would send the
    // batch off early.
    match try_acquire(semaphore, units) {
        Some(permit) => permit,
        None => semaphore.acquire_many(units as u32).await.expect("it is never closed"),
    }
}

/// Bytes that may be spent until this is dropped.
pub(in crate::server) struct Grant {
    holdings: Arc<Holdings>,
    part: Part,
    units: usize,
    /// The units taken from the stream's share. They are fewer than `units` if the grant is larger
    /// than the share.
    own_units: usize,
    is_finished: bool,
}

impl Grant {
    /// Gives back all but `bytes`, once the work is done and its real size is known.
    pub fn shrink_to(&mut self, bytes: usize) {
        if !std::mem::replace(&mut self.is_finished, true) {
            self.holdings.finished.fetch_add(self.units, SeqCst);
        }
        self.keep_only(bytes.div_ceil(UNIT));
    }

    fn keep_only(&mut self, units: usize) {
        let Holdings { connection, own, held, finished, changed, .. } = &*self.holdings;
        let (freed, own_freed) =
            (self.units.saturating_sub(units), self.own_units.saturating_sub(units));
        (self.units, self.own_units) = (self.units - freed, self.own_units - own_freed);
        match self.part {
            Part::General => connection.give_back(freed),
            Part::Reserve => connection.budget.small_request_reserve.give_back(freed),
        }
        own.add_permits(own_freed);
        if self.is_finished {
            finished.fetch_sub(freed, SeqCst);
        }
        if held.fetch_sub(freed, SeqCst) == freed || self.is_finished {
            changed.notify_waiters();
        }
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        if self.part == Part::Reserve {
            self.holdings.reserve_turn.add_permits(1);
        }
        self.keep_only(0);
    }
}
