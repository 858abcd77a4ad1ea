//! Bounds the bytes that work in flight may hold, for each caller and in all.

use crate::pool::{Activity, Timeline};
use prometheus_client::metrics::histogram::Histogram;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Relaxed, SeqCst},
};
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// Permits count units of this many bytes, so that a `u32` covers any budget.
const UNIT: usize = 256;
/// Work that can be cut to size takes this fraction of what is left for small callers. An eighth of
/// that part is then still free once 512 streams each hold a grant from it.
const SMALL_PIECE_FRACTION: usize = 256;

/// A number of bytes shared by all callers, first come, first served.
///
/// A sixth is kept back for small callers. Each may hold one grant from it at a time, of at
/// most an eighth of what is left, so callers who never let go cannot use it up.
pub(super) struct Budget {
    general: Arc<Semaphore>,
    general_units: usize,
    kept: Arc<Semaphore>,
    kept_units: usize,
    waiting: AtomicUsize,
    waits: Histogram,
}

impl Budget {
    /// `waits` is told the seconds of each wait for other callers.
    pub fn new(bytes: usize, waits: Histogram) -> Self {
        let units = (bytes / UNIT).clamp(1, u32::MAX as usize);
        let (general_units, kept_units) = (units - units / 6, units / 6);
        Self {
            general: Arc::new(Semaphore::new(general_units)),
            general_units,
            kept: Arc::new(Semaphore::new(kept_units)),
            kept_units,
            waiting: AtomicUsize::new(0),
            waits,
        }
    }

    /// One caller's access, which can hold at most `bytes` at once.
    pub fn share(self: &Arc<Self>, bytes: usize, timeline: &Arc<Timeline>) -> Share {
        let units = (bytes / UNIT).clamp(1, self.general_units);
        Share {
            budget: Arc::clone(self),
            own: Arc::new(Semaphore::new(units)),
            own_units: units,
            kept_turn: OnceLock::new(),
            holdings: Arc::default(),
            timeline: Arc::clone(timeline),
        }
    }

    pub fn bytes(&self) -> usize {
        (self.general_units + self.kept_units) * UNIT
    }

    pub fn bytes_in_use(&self) -> usize {
        let free = self.general.available_permits() + self.kept.available_permits();
        self.bytes().saturating_sub(free * UNIT)
    }

    /// How large a grant can be had now without waiting for other callers.
    pub fn bytes_at_hand(&self) -> usize {
        let small = self.kept.available_permits() / SMALL_PIECE_FRACTION;
        self.general.available_permits().max(small) * UNIT
    }

    /// How many callers are waiting for others to let go.
    pub fn waiting(&self) -> usize {
        self.waiting.load(Relaxed)
    }
}

pub(super) struct Share {
    budget: Arc<Budget>,
    own: Arc<Semaphore>,
    own_units: usize,
    /// Made when it is first needed, which for most callers is never.
    kept_turn: OnceLock<Arc<Semaphore>>,
    holdings: Arc<Holdings>,
    timeline: Arc<Timeline>,
}

/// What one caller holds, in units.
#[derive(Default)]
struct Holdings {
    held: AtomicUsize,
    /// Of that, in grants that have been shrunk: their work is done, and only waits to be taken.
    finished: AtomicUsize,
    /// When a grant is shrunk, when a shrunk one is dropped, and when nothing is held any more.
    /// Most grants are a message's, and drop without the cost of this.
    changed: Notify,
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

impl Share {
    /// Waits until `bytes` may be spent. More than the whole share is granted alone, and more
    /// than the whole budget likewise, so that no work waits for ever.
    pub async fn take(&self, bytes: usize) -> Grant {
        let Budget { general, general_units, kept, .. } = &*self.budget;
        let units = bytes.div_ceil(UNIT).min(*general_units);
        let own = acquire(&self.own, units.min(self.own_units)).await;
        if let Ok(shared) = Arc::clone(general).try_acquire_many_owned(units as u32) {
            return self.grant(own, shared, None);
        }

        let from_kept = async {
            let turn = acquire(self.kept_turn.get_or_init(|| Arc::new(Semaphore::new(1))), 1).await;
            if units > kept.available_permits() / 8 {
                std::future::pending::<()>().await;
            }
            (acquire(kept, units).await, Some(turn))
        };
        // A wait for the caller's own share, above, is back-pressure, and is not counted. Nor is a
        // grant that comes at once from the kept part: the last branch is then never polled.
        let counted_wait = async {
            let _waiting =
                (Wait::begin(&self.budget), self.timeline.begin(Activity::WaitingForMemory));
            std::future::pending().await
        };
        let (shared, kept_turn) = tokio::select! {
            biased;
            shared = acquire(general, units) => (shared, None),
            small = from_kept => small,
            never = counted_wait => never,
        };
        self.grant(own, shared, kept_turn)
    }

    /// As [`Share::take`], but only if all of `bytes` can be had at once.
    pub fn try_take(&self, bytes: usize) -> Option<Grant> {
        let units = u32::try_from(bytes.div_ceil(UNIT)).ok()?;
        let [own, shared] = [&self.own, &self.budget.general]
            .map(|semaphore| Arc::clone(semaphore).try_acquire_many_owned(units).ok());
        Some(self.grant(own?, shared?, None))
    }

    /// As [`Share::take`], for memory that stays held until a client takes the results. A caller
    /// gets no further ahead of a slow client, and while the budget is over half spent, it works
    /// on one large piece at a time. So slow clients leave room for the others.
    pub async fn take_sparingly(&self, bytes: usize) -> Grant {
        let Budget { general, general_units, .. } = &*self.budget;
        let has_plenty = || general.available_permits() >= bytes.div_ceil(UNIT) + general_units / 2;
        let may_take = |held, finished| {
            finished <= general_units / 16 && (held <= general_units / 64 || has_plenty())
        };
        self.holdings.until(may_take).await;
        self.take(bytes).await
    }

    /// Waits until the caller holds nothing.
    pub async fn released(&self) {
        self.holdings.until(|held, _| held == 0).await;
    }

    fn grant(
        &self,
        own: OwnedSemaphorePermit,
        shared: OwnedSemaphorePermit,
        kept_turn: Option<OwnedSemaphorePermit>,
    ) -> Grant {
        self.holdings.held.fetch_add(shared.num_permits(), SeqCst);
        Grant {
            own,
            shared,
            _kept_turn: kept_turn,
            holdings: Arc::clone(&self.holdings),
            finished: 0,
        }
    }
}

async fn acquire(semaphore: &Arc<Semaphore>, units: usize) -> OwnedSemaphorePermit {
    // Trying first spares tokio's cooperative yield, which a reader would take for a lull.
    match Arc::clone(semaphore).try_acquire_many_owned(units as u32) {
        Ok(permit) => permit,
        Err(_) => {
            let permit = Arc::clone(semaphore).acquire_many_owned(units as u32).await;
            permit.expect("a budget's semaphores are never closed")
        }
    }
}

/// A wait for other callers. It ends when this is dropped, whether or not it was granted.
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

/// Bytes that may be spent until this is dropped.
pub(super) struct Grant {
    own: OwnedSemaphorePermit,
    shared: OwnedSemaphorePermit,
    _kept_turn: Option<OwnedSemaphorePermit>,
    holdings: Arc<Holdings>,
    /// What it counts for in the holdings' `finished`.
    finished: usize,
}

impl Grant {
    /// Gives back all but `bytes`, once the work is done and its real size is known.
    pub fn shrink_to(&mut self, bytes: usize) {
        let before = self.shared.num_permits();
        for permit in [&mut self.own, &mut self.shared] {
            drop(permit.split(permit.num_permits().saturating_sub(bytes.div_ceil(UNIT))));
        }
        let after = self.shared.num_permits();
        self.holdings.finished.fetch_add(after, SeqCst);
        self.holdings.finished.fetch_sub(std::mem::replace(&mut self.finished, after), SeqCst);
        self.holdings.held.fetch_sub(before - after, SeqCst);
        self.holdings.changed.notify_waiters();
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        let units = self.shared.num_permits();
        if self.finished > 0 {
            self.shrink_to(0);
        } else if self.holdings.held.fetch_sub(units, SeqCst) == units {
            self.holdings.changed.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::scratch_bytes;
    use crate::server::config::Limits;
    use crate::server::shared::Shared;

    const MIB: usize = 1 << 20;

    fn budget_of(bytes: usize) -> Arc<Budget> {
        Arc::new(Budget::new(bytes, Histogram::new([])))
    }

    async fn at_once(grant: impl Future<Output = Grant>) -> Option<Grant> {
        tokio::select! {
            biased;
            grant = tokio::task::unconstrained(grant) => Some(grant),
            () = async {} => None,
        }
    }

    #[tokio::test]
    async fn hoarders_cannot_shut_out_a_small_caller() {
        let budget = budget_of(96 * MIB);
        let mut hoard = Vec::new();
        for size in [32 * MIB, 4 * MIB, MIB].into_iter().flat_map(|size| [size; 40]) {
            let share = budget.share(32 * MIB, &Arc::default());
            while let Some(grant) = at_once(share.take(size)).await {
                hoard.push(grant);
            }
        }
        assert!((80 * MIB..96 * MIB).contains(&budget.bytes_in_use()));
        let small = budget.share(32 * MIB, &Arc::default());
        for _ in 0..3 {
            assert!(at_once(small.take(MIB / 2)).await.is_some());
        }
        hoard.clear();
        assert_eq!(budget.bytes_in_use(), 0);
    }

    #[tokio::test]
    async fn what_is_at_hand_is_granted_at_once_however_many_never_let_go() {
        for bytes in [MIB, 7 * MIB, 84 * MIB, 4096 * MIB] {
            let budget = budget_of(bytes);
            let mut hoard = Vec::new();
            for _ in 0..Limits::DEFAULT.streams {
                let grant = at_once(
                    budget.share(bytes, &Arc::default()).take(budget.bytes_at_hand().max(1)),
                )
                .await;
                hoard.push(grant.expect("a caller had to wait"));
            }
            assert!(budget.bytes_in_use() > bytes / 6 * 5);
        }
    }

    #[tokio::test]
    async fn by_default_two_of_the_largest_boards_are_searched_at_once_with_paths() {
        let shares = Shared::with_threads(2).budgets.shares(&Arc::default());
        let take = || at_once(shares.search.take(scratch_bytes(4096, 4096, true)));
        let grants = [take().await, take().await, take().await];
        assert_eq!(grants.each_ref().map(Option::is_some), [true, true, false]);
    }

    #[tokio::test]
    async fn an_oversized_grant_goes_alone_until_it_shrinks() {
        let budget = budget_of(6 * MIB);
        let share = budget.share(MIB, &Arc::default());
        let mut huge = at_once(share.take(100 * MIB)).await.unwrap();
        assert!(at_once(share.take(1)).await.is_none());
        huge.shrink_to(1024);
        assert_eq!(budget.bytes_in_use(), 1024);
        assert!(at_once(share.take(1)).await.is_some());
    }
}
