//! Decides which worker gets a call, and when a second worker should get a copy of it. These rules
//! depend only on each worker's `WorkerRecord`.

use std::time::Duration;
use tokio::time::Instant;

/// Pieces differ too, so a worker counts as slower only when it takes this many times as long.
const SLOWER_FROM: f64 = 2.0;
/// A slow or failed worker gets a copy of a piece this often, as a probe of whether it has
/// recovered.
const PROBE_EVERY: Duration = Duration::from_millis(500);
/// How long a call must have taken before it is copied: to an idle worker, and to any other.
const COPY_AFTER: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// The least and the most back-off before a worker that has failed is tried again.
const PAUSE: [Duration; 2] = [Duration::from_millis(20), Duration::from_millis(500)];

/// On a link with a short round trip, this many streams keep one of a worker's I/O threads busy.
const STREAMS_PER_CONNECTION: usize = 4;
/// A longer link gets this many more streams for each such step of its round trip, which is enough
/// for about 400 MB/s.
const STREAMS_PER_DELAY: (usize, Duration) = (8, Duration::from_millis(10));
const MOST_STREAMS_PER_WORKER: usize = 64;

/// How a worker has fared.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WorkerRecord {
    pub calls: usize,
    /// Its seconds for each unit of a piece's weight, once it has finished a call.
    pub pace: Option<f64>,
    /// The shortest time that it has taken to accept a call.
    pub round_trip: Option<Duration>,
    /// When it first and last failed, unless it has succeeded since.
    pub failed: Option<(Instant, Instant)>,
    /// When a call to it last began or ended.
    pub used: Option<Instant>,
}

impl WorkerRecord {
    pub fn note_failure(&mut self, since: Instant, now: Instant) {
        self.failed = Some((self.failed.map_or(since, |(first, _)| first), now));
    }

    /// When it may be tried again, if it has failed. The back-off grows with the time that it has
    /// been failing. The last digits of that time serve as jitter, so that many clients do not
    /// retry together.
    pub fn retry_at(&self) -> Option<Instant> {
        let (first, last) = self.failed?;
        let jitter = 0.5 + f64::from((last - first).subsec_micros() % 500) / 1000.0;
        Some(last + (last - first).clamp(PAUSE[0], PAUSE[1]).mul_f64(jitter))
    }

    pub fn streams_wanted(&self, connections: usize) -> usize {
        let (streams, step) = STREAMS_PER_DELAY;
        let steps = self.round_trip.map_or(0, |delay| delay.div_duration_f64(step) as usize);
        (STREAMS_PER_CONNECTION * connections + streams * steps).min(MOST_STREAMS_PER_WORKER)
    }

    /// Whether this worker should get a copy of a call that has taken `elapsed` at the `late`
    /// worker. Answers are returned in order, so one late piece soon leaves the other workers idle.
    pub fn would_overtake(
        &self,
        late: &Self,
        weight: f64,
        elapsed: Duration,
        now: Instant,
    ) -> bool {
        let turn =
            Duration::from_secs_f64(self.pace.unwrap_or(0.0) * weight * (self.calls + 1) as f64);
        match (self.failed, self.calls) {
            // This worker may have recovered, while the late one is frozen.
            (Some((_, last)), calls) => {
                calls == 0 && elapsed >= COPY_AFTER[1] && now - last >= PROBE_EVERY
            }
            _ if late.failed.is_some() => true,
            (None, 0) => elapsed >= COPY_AFTER[0].max(turn),
            (None, _) => elapsed >= COPY_AFTER[1] + 4 * turn,
        }
    }
}

/// Each worker's pace as a multiple of the best; 1 when that is about the same, or is not known.
fn slowness(records: &[WorkerRecord]) -> impl Fn(&WorkerRecord) -> f64 {
    let paces =
        records.iter().filter(|record| record.failed.is_none()).filter_map(|record| record.pace);
    let best = paces.fold(f64::INFINITY, f64::min);
    move |record| {
        record.pace.map(|pace| pace / best).filter(|&times| times >= SLOWER_FROM).unwrap_or(1.0)
    }
}

/// Chooses among the workers that `suits` accepts: the one that should finish a call soonest, or on
/// a tie the one unused for longest. If all have failed, it is the one that may be retried first.
pub(super) fn best(records: &[WorkerRecord], suits: impl Fn(usize) -> bool) -> Option<usize> {
    let slowness = slowness(records);
    let wait = |record: &WorkerRecord| (record.calls + 1) as f64 * slowness(record);
    (0..records.len()).filter(|&index| suits(index)).min_by(|&a, &b| {
        let (a, b) = (&records[a], &records[b]);
        a.retry_at().cmp(&b.retry_at()).then(wait(a).total_cmp(&wait(b))).then(a.used.cmp(&b.used))
    })
}

/// A worker that has failed or is slow, and so has had no call for a while.
pub(super) fn due_for_probe(records: &[WorkerRecord], now: Instant) -> Option<usize> {
    let slowness = slowness(records);
    records.iter().position(|record| {
        (record.failed.is_some() || slowness(record) > 1.0)
            && record.calls == 0
            && record.used.is_none_or(|used| now - used >= PROBE_EVERY)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const MS: Duration = Duration::from_millis(1);

    fn healthy(calls: usize, pace: f64) -> WorkerRecord {
        WorkerRecord { calls, pace: Some(pace), ..WorkerRecord::default() }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn every_address_is_tried_once_before_any_pause(count in 1..50usize, live: prop::sample::Index) {
            let (mut records, now) = (vec![WorkerRecord::default(); count], Instant::now());
            let live = live.index(count);
            while let Some(chosen) = best(&records, |_| true).filter(|&chosen| chosen != live) {
                prop_assert!(records[chosen].retry_at().is_none());
                records[chosen].note_failure(now, now);
            }
            prop_assert_eq!(best(&records, |_| true), Some(live));
        }

        #[test]
        fn calls_are_shared_in_proportion_to_speed(times_slower in 2..20usize) {
            let mut records = [healthy(0, 1.0), healthy(0, times_slower as f64)];
            for _ in 0..10 * (times_slower + 1) {
                records[best(&records, |_| true).unwrap()].calls += 1;
            }
            prop_assert_eq!(records.map(|record| record.calls), [10 * times_slower, 10]);
        }
    }

    #[test]
    fn a_failed_worker_is_passed_over_but_probed() {
        let (mut records, now) = ([healthy(0, 1.0), healthy(9, 1.0)], Instant::now());
        records[0].note_failure(now, now);
        records[0].used = Some(now);
        assert_eq!(
            (best(&records, |_| true), best(&records, |index| index == 0)),
            (Some(1), Some(0))
        );
        assert_eq!(due_for_probe(&records, now + MS), None);
        assert_eq!(due_for_probe(&records, now + PROBE_EVERY), Some(0));
    }

    #[test]
    fn a_late_call_is_copied_even_to_a_worker_that_once_failed() {
        let (mut other, late, now) = (healthy(0, 0.0), healthy(1, 0.0), Instant::now());
        let overtakes =
            |other: &WorkerRecord, after| other.would_overtake(&late, 1.0, after, now + after);
        assert!(!overtakes(&other, 100 * MS) && overtakes(&other, 300 * MS));
        other.note_failure(now, now);
        assert!(!overtakes(&other, 300 * MS) && overtakes(&other, 1000 * MS));
    }

    #[test]
    fn a_long_link_gets_more_streams() {
        let streams = |delay, connections| {
            WorkerRecord { round_trip: Some(delay * MS), ..WorkerRecord::default() }
                .streams_wanted(connections)
        };
        assert_eq!(
            [streams(1, 1), streams(1, 3), streams(41, 1), streams(900, 1)],
            [4, 12, 36, 64]
        );
    }
}
