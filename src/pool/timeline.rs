//! Where one caller's time goes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A caller may be doing several of these at once. Each moment is counted for the first that
/// applies, so the totals never add up to more than the time that has passed.
#[derive(Clone, Copy)]
pub(crate) enum Activity {
    /// A search thread is running one of its tasks.
    Running,
    /// One of its tasks is waiting for a search thread.
    Queued,
    /// It is waiting for other callers to give back memory.
    WaitingForMemory,
}

const ACTIVITIES: usize = 3;

#[derive(Default)]
pub(crate) struct Timeline(Mutex<State>);

#[derive(Default)]
struct State {
    /// How many intervals of each activity are open.
    open: [usize; ACTIVITIES],
    /// The activity that counts now, and since when.
    current: Option<(usize, Instant)>,
    totals: [Duration; ACTIVITIES],
}

impl Timeline {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(self: &Arc<Self>, activity: Activity) -> Interval {
        self.change(|open| open[activity as usize] += 1);
        Interval { timeline: Arc::clone(self), activity }
    }

    /// The time so far for each activity, including intervals that are still open.
    pub fn totals(&self) -> [Duration; ACTIVITIES] {
        let State { current, mut totals, .. } = *self.state();
        if let Some((activity, since)) = current {
            totals[activity] += since.elapsed();
        }
        totals
    }

    fn change(&self, change: impl FnOnce(&mut [usize; ACTIVITIES])) {
        let State { open, current, totals } = &mut *self.state();
        change(open);
        let first = open.iter().position(|&intervals| intervals > 0);
        if first != current.map(|(activity, _)| activity) {
            let now = Instant::now();
            if let Some((activity, since)) = *current {
                totals[activity] += now - since;
            }
            *current = first.map(|activity| (activity, now));
        }
    }
}

/// An interval of some activity, which lasts until this is dropped.
pub(crate) struct Interval {
    timeline: Arc<Timeline>,
    activity: Activity,
}

impl Interval {
    pub fn change_to(&mut self, next: Activity) {
        let ended = std::mem::replace(&mut self.activity, next);
        self.timeline.change(|open| {
            open[ended as usize] -= 1;
            open[next as usize] += 1;
        });
    }
}

impl Drop for Interval {
    fn drop(&mut self) {
        self.timeline.change(|open| open[self.activity as usize] -= 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_moment_counts_for_the_first_activity_that_is_open() {
        let timeline = Arc::<Timeline>::default();
        let growing = || {
            let before = timeline.totals();
            std::thread::sleep(Duration::from_millis(1));
            let after = timeline.totals();
            [0, 1, 2].map(|activity| after[activity] > before[activity])
        };
        let memory = timeline.begin(Activity::WaitingForMemory);
        assert_eq!(growing(), [false, false, true]);
        let [mut first, second] = [Activity::Queued; 2].map(|queued| timeline.begin(queued));
        assert_eq!(growing(), [false, true, false]);
        first.change_to(Activity::Running);
        assert_eq!(growing(), [true, false, false]);
        drop((first, memory));
        assert_eq!(growing(), [false, true, false]);
        drop(second);
        assert_eq!(growing(), [false; 3]);
    }
}
