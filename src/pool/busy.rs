//! How long the search threads have been busy, which tells whether a worker is saturated.

use std::time::{Duration, Instant};

/// Adds up the time of all threads that are not waiting for a task.
pub(super) struct BusyClock {
    threads: u32,
    /// When `threads` last changed, and the total up to then.
    changed_at: Instant,
    earlier: Duration,
}

impl Default for BusyClock {
    fn default() -> Self {
        Self { threads: 0, changed_at: Instant::now(), earlier: Duration::ZERO }
    }
}

impl BusyClock {
    pub fn add_thread(&mut self) {
        self.set_threads(self.threads + 1);
    }

    pub fn remove_thread(&mut self) {
        self.set_threads(self.threads - 1);
    }

    /// How many threads are busy now, and the total busy time, including tasks that are still
    /// running.
    pub fn read(&self) -> (usize, Duration) {
        (self.threads as usize, self.total_at(Instant::now()))
    }

    fn set_threads(&mut self, threads: u32) {
        let now = Instant::now();
        *self = Self { threads, changed_at: now, earlier: self.total_at(now) };
    }

    fn total_at(&self, now: Instant) -> Duration {
        self.earlier + (now - self.changed_at) * self.threads
    }
}
