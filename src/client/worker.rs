//! One address of a worker or a balancer: a call to it, and what the calls so far have shown.

use super::call::{Call, CallSettings, Results};
use super::failure::{Failure, Kind};
use super::link::{Address, Link, lock};
use super::requests::{RequestLimits, fits_a_request, stacks_pay};
use super::tasks::Tasks;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep_until};
use tonic::transport::Endpoint;

/// A call with no word from its worker for this long sends a ping.
pub(super) const PING_AFTER: Duration = Duration::from_secs(3);
/// It fails after this long. Any bytes count, since on a slow link the ping waits behind the upload.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(12);
/// A limit is tried again after this long, in case the worker was replaced.
const REMEMBER_FOR: Duration = Duration::from_secs(60);
/// What a call costs beside its tasks, as a weight.
const WEIGHT_PER_CALL: f64 = 65536.0;

pub(super) struct Worker {
    /// The URL that it was found by.
    pub url: String,
    pub address: Address,
    endpoint: Endpoint,
    state: Mutex<State>,
}

struct State {
    link: Link,
    record: Record,
    /// What it has refused, and when that was last learned.
    limits: RequestLimits,
    lacks_stacks: bool,
    learned: Instant,
}

/// How a worker has fared.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub calls: usize,
    /// Its seconds of work for a unit of weight, once it has finished a call.
    pub pace: Option<f64>,
    /// When it last failed, unless it has succeeded since.
    pub failed: Option<Instant>,
    /// When a call to it last began or ended.
    pub used: Option<Instant>,
}

/// What some tasks weigh, as `Record::pace` counts it.
pub(super) fn weight(tasks: &Tasks, count: usize) -> f64 {
    WEIGHT_PER_CALL + (tasks.weight() * count / tasks.len().max(1)) as f64
}

/// Counts a call among its worker's until it is dropped.
pub(super) struct Booking(pub Arc<Worker>);

impl Drop for Booking {
    fn drop(&mut self) {
        let record = &mut lock(&self.0.state).record;
        (record.calls, record.used) = (record.calls - 1, Some(Instant::now()));
    }
}

impl Worker {
    pub fn new(url: String, address: Address, endpoint: Endpoint) -> Self {
        let state = State {
            link: Link::new(&endpoint, address.clone()),
            record: Record::default(),
            limits: RequestLimits::NONE,
            lacks_stacks: false,
            learned: Instant::now(),
        };
        Self { url, address, endpoint, state: Mutex::new(state) }
    }

    pub fn record(&self) -> Record {
        lock(&self.state).record
    }

    pub fn book(self: &Arc<Self>) -> Booking {
        let record = &mut lock(&self.state).record;
        (record.calls, record.used) = (record.calls + 1, Some(Instant::now()));
        Booking(Arc::clone(self))
    }

    pub fn limits(&self) -> RequestLimits {
        let mut state = lock(&self.state);
        if state.learned.elapsed() > REMEMBER_FOR {
            (state.limits, state.lacks_stacks) = (RequestLimits::NONE, false);
        }
        state.limits
    }

    /// A copy of one of its calls finished first. It is passed over until a probe succeeds.
    pub fn note_overtaken(&self) {
        lock(&self.state).record.failed = Some(Instant::now());
    }

    /// Sends the tasks from `first` on, as far as its limits allow, and hands over their results
    /// as they come. `Ok` also when it has only learned how to send them.
    pub async fn solve(
        &self,
        settings: &CallSettings,
        tasks: &Tasks,
        first: usize,
        receive: impl FnMut(Results),
    ) -> Result<(), Failure> {
        let limits = self.limits();
        let (link, lacks_stacks, before) = {
            let state = lock(&self.state);
            (state.link.clone(), state.lacks_stacks, state.record)
        };
        let count =
            (first..tasks.len()).take_while(|&task| fits_a_request(tasks, task, limits)).count();
        if count == 0 {
            return Ok(());
        }
        let (range, began) = (first..first + count, Instant::now());
        let as_stacks = !lacks_stacks && stacks_pay(tasks, range.clone(), limits);
        let call = Call { settings, tasks: tasks.clone(), range, as_stacks, limits };
        let ended = tokio::select! {
            biased;
            ended = call.run(link.channel.clone(), receive) => {
                ended.map_err(|status| Failure::new(&status, link.heard()))
            }
            () = silence(&link, began) => {
                // The connection may never say that it is broken, so later calls get a new one.
                lock(&self.state).link = Link::new(&self.endpoint, self.address.clone());
                Err(Failure::lost(format!("it was silent for {} s, even to a ping", SILENCE_TIMEOUT.as_secs())))
            }
        };

        let mut state = lock(&self.state);
        match ended.as_ref().map_err(|failure| failure.kind) {
            Ok(()) => {
                // Calls to one worker share it, so each takes longer by the number of them.
                let sharing = (before.calls + state.record.calls) as f64 / 2.0;
                let pace = began.elapsed().as_secs_f64() / sharing.max(1.0) / weight(tasks, count);
                let earlier = state.record.pace.filter(|_| before.failed.is_none()).unwrap_or(pace);
                (state.record.pace, state.record.failed) = (Some((earlier + pace) / 2.0), None);
                return Ok(());
            }
            Err(Kind::Unimplemented) if as_stacks => state.lacks_stacks = true,
            Err(Kind::TooManyPuzzles(limit)) if limit < limits.puzzles => {
                state.limits.puzzles = state.limits.puzzles.min(limit)
            }
            // Compression can make a request a little longer, so the same limit can come twice.
            Err(Kind::TooManyBytes(limit)) => {
                state.limits.bytes =
                    state.limits.bytes.min(limit).min(limits.bytes - 1 - limits.bytes / 16)
            }
            Err(_) => {
                state.record.failed = Some(Instant::now());
                return ended;
            }
        }
        state.learned = Instant::now();
        Ok(())
    }
}

/// Resolves when nothing has come from a worker for too long.
async fn silence(link: &Link, mut since: Instant) {
    loop {
        sleep_until(since + SILENCE_TIMEOUT).await;
        match link.heard().latest {
            Some(latest) if latest > since => since = latest,
            _ => return,
        }
    }
}
