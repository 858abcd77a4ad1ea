//! The part of a budget that is kept for small grants.
//!
//! A grant takes at most a third of what is free. So even if slow clients never return their
//! grants, there is still room for one that is two thirds the size of theirs.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};

pub(super) struct Reserve {
    /// Changed only while `waiters` is locked.
    free: AtomicUsize,
    waiters: Mutex<Waiters>,
    next_number: AtomicUsize,
}

/// Ordered by the units that each wants, and then by arrival.
type Waiters = BTreeMap<(usize, usize), Waker>;

/// An entry in `Waiters`, which is removed when this is dropped.
struct Waiter<'a> {
    reserve: &'a Reserve,
    key: (usize, usize),
}

impl Reserve {
    /// A grant is given only if this many times its size is free.
    pub const FREE_PER_UNIT: usize = 3;

    pub fn new(units: usize) -> Self {
        Self { free: units.into(), waiters: Mutex::default(), next_number: 0.into() }
    }

    pub fn free(&self) -> usize {
        self.free.load(Relaxed)
    }

    /// The largest grant that it would give now.
    pub fn most(&self) -> usize {
        self.free() / Self::FREE_PER_UNIT
    }

    pub async fn take(&self, units: usize) {
        let waiter = Waiter { reserve: self, key: (units, self.next_number.fetch_add(1, Relaxed)) };
        poll_fn(|cx| {
            let mut waiters = self.waiters();
            if units <= self.most() {
                self.free.fetch_sub(units, Relaxed);
                return Poll::Ready(());
            }
            waiters.insert(waiter.key, cx.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub fn give_back(&self, units: usize) {
        self.change_and_wake(|_| {
            self.free.fetch_add(units, Relaxed);
        });
    }

    /// Applies `change`, and wakes the smallest waiter if it now fits. That waiter wakes the next
    /// one as it leaves.
    fn change_and_wake(&self, change: impl FnOnce(&mut Waiters)) {
        let mut waiters = self.waiters();
        change(&mut waiters);
        let smallest = waiters.first_key_value().filter(|((units, _), _)| *units <= self.most());
        let waker = smallest.map(|(_, waker)| waker.clone());
        // Waking may drop a task, and with it a grant, which takes the lock.
        drop(waiters);
        waker.into_iter().for_each(Waker::wake);
    }

    fn waiters(&self) -> MutexGuard<'_, Waiters> {
        self.waiters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.reserve.change_and_wake(|waiters| drop(waiters.remove(&self.key)));
    }
}
