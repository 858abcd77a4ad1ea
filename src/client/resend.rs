//! Sees one batch through: resends what a broken stream left unanswered, and sends a copy to
//! another worker when the first is holding it up.

use super::call::{CallSettings, Results};
use super::error::ClientError;
use super::failure::{Failure, Kind};
use super::fleet::{Candidate, Fleet, best};
use super::link::lock;
use super::requests::{fits_a_request, too_large};
use super::tasks::Tasks;
use super::worker::{Booking, Worker, weight};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How often a call under way considers sending a copy.
const COPY_CHECK: Duration = Duration::from_millis(25);
/// No call is copied to an idle worker before the first of these, or to a busy one before the second.
const COPY_AFTER: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// A batch's answers: all of them, or a gapless run and the reason for the rest.
pub(crate) type BatchResult = (Results, Result<(), ClientError>);

/// What all of a client's batches share.
pub(super) struct Dispatcher {
    pub fleet: Arc<Fleet>,
    pub settings: CallSettings,
    pub retry_for: Duration,
    /// When any batch last had an answer.
    pub answered: Mutex<Option<Instant>>,
}

struct Batch<'a> {
    dispatcher: &'a Dispatcher,
    tasks: &'a Tasks,
    results: Mutex<Results>,
}

impl Dispatcher {
    pub async fn solve(self: &Arc<Self>, tasks: Tasks) -> BatchResult {
        let batch = Batch {
            dispatcher: self,
            tasks: &tasks,
            results: Vec::with_capacity(tasks.len()).into(),
        };
        let ended = batch.finish(|| self.probe(&tasks)).await;
        (std::mem::take(&mut lock(&batch.results)), ended)
    }

    /// Sends a copy of a batch to a worker that is being passed over. Nothing waits for it.
    fn probe(self: &Arc<Self>, tasks: &Tasks) {
        if let Some(booking) = self.fleet.due_for_probe() {
            let (dispatcher, tasks) = (Arc::clone(self), tasks.clone());
            tokio::spawn(async move {
                let Booking(worker) = &booking;
                let _ = worker.solve(&dispatcher.settings, &tasks, 0, drop).await;
            });
        }
    }
}

impl Batch<'_> {
    fn answered(&self) -> usize {
        lock(&self.results).len()
    }

    async fn finish(&self, probe: impl Fn()) -> Result<(), ClientError> {
        let (fleet, mut failures) = (&self.dispatcher.fleet, None::<Failures>);
        while self.answered() < self.tasks.len() {
            let first = self.answered();
            let (server, ended) = match fleet.refresh(failures.is_some()).await {
                Err(not_found) => (fleet.targets[0].url.clone(), Err(Failure::lost(not_found))),
                Ok(()) => {
                    let Some(booking) = self.choose(|_| true) else {
                        let limits =
                            fleet.candidates().into_iter().map(|other| other.worker.limits().bytes);
                        lock(&self.results).push(Err(too_large(
                            self.tasks,
                            first,
                            limits.max().unwrap_or(0),
                        )));
                        continue;
                    };
                    probe();
                    (booking.0.url.clone(), self.call_with_copies(booking, Vec::new()).await)
                }
            };
            if self.answered() > first {
                failures = None;
            }
            if let (Err(failure), true) = (ended, self.answered() < self.tasks.len()) {
                let failures = failures.get_or_insert_with(Failures::new);
                sleep(failures.pause_after(self.dispatcher, server, failure)?).await;
            }
        }
        Ok(())
    }

    /// The best of the workers that `suits`, and that are not known to refuse the next task.
    fn choose(&self, suits: impl Fn(&Candidate) -> bool) -> Option<Booking> {
        let next = self.answered().min(self.tasks.len() - 1);
        let takes_it =
            |candidate: &Candidate| fits_a_request(self.tasks, next, candidate.worker.limits());
        let candidates = self.dispatcher.fleet.candidates().into_iter();
        best(candidates.filter(|candidate| suits(candidate) && takes_it(candidate)))
            .map(|best| best.worker.book())
    }

    /// Calls a worker. If it is late, another that is not `in_use` is called too, and so on.
    fn call_with_copies(
        &self,
        booking: Booking,
        mut in_use: Vec<Arc<Worker>>,
    ) -> Pin<Box<dyn Future<Output = Result<(), Failure>> + Send + '_>> {
        Box::pin(async move {
            let (Booking(worker), began) = (&booking, Instant::now());
            in_use.push(Arc::clone(worker));
            let copy = async {
                loop {
                    sleep(COPY_CHECK).await;
                    let is_free = |other: &Candidate| {
                        !in_use.iter().any(|used| Arc::ptr_eq(used, &other.worker))
                    };
                    if let Some(other) = self
                        .choose(|other| is_free(other) && self.would_overtake(other, worker, began))
                        && self.call_with_copies(other, in_use.clone()).await.is_ok()
                        && self.answered() == self.tasks.len()
                    {
                        return worker.note_overtaken();
                    }
                }
            };
            tokio::select! {
                biased;
                ended = self.call(worker) => ended,
                () = copy => Ok(()),
            }
        })
    }

    /// Whether a call that `began` at a worker has taken so long that `other` should try it too.
    /// A batch that holds up the order soon leaves the other workers idle.
    fn would_overtake(&self, other: &Candidate, worker: &Worker, began: Instant) -> bool {
        let own_time = other.record.pace.unwrap_or(0.0) * weight(self.tasks, self.tasks.len());
        let turn = Duration::from_secs_f64(own_time * (other.record.calls + 1) as f64);
        let due = match other.record.calls {
            _ if worker.record().failed.is_some() => Duration::ZERO,
            0 => COPY_AFTER[0].max(turn),
            _ => COPY_AFTER[1] + 4 * turn,
        };
        other.record.failed.is_none() && began.elapsed() >= due
    }

    async fn call(&self, worker: &Worker) -> Result<(), Failure> {
        let first = self.answered();
        let mut position = first;
        let receive = |mut new: Results| {
            // A copy may have got further. Every worker gives the same answers.
            let (mut results, count) = (lock(&self.results), new.len());
            let known = results.len() - position;
            new.drain(..known.min(count));
            results.append(&mut new);
            position += count;
            *lock(&self.dispatcher.answered) = Some(Instant::now());
        };
        worker.solve(&self.dispatcher.settings, self.tasks, first, receive).await
    }
}

/// A run of failures with no answer between them.
struct Failures {
    since: Instant,
    count: usize,
    had_internal: bool,
}

impl Failures {
    fn new() -> Self {
        Self { since: Instant::now(), count: 0, had_internal: false }
    }

    /// How long to wait before trying again, or the error to end with.
    fn pause_after(
        &mut self,
        dispatcher: &Dispatcher,
        server: String,
        failure: Failure,
    ) -> Result<Duration, ClientError> {
        let Failure { kind, cause, code } = failure;
        self.count += 1;
        match kind {
            Kind::Lost => {}
            // A worker that is busy with our other batches will come to this one.
            Kind::Unavailable => {
                self.since = self.since.max(lock(&dispatcher.answered).unwrap_or(self.since))
            }
            Kind::Internal if !self.had_internal => self.had_internal = true,
            _ => return Err(ClientError::Refused { server, cause, code: code as i32 }),
        }
        let waited = self.since.elapsed();
        if waited >= dispatcher.retry_for && self.count >= dispatcher.fleet.candidates().len() {
            return Err(ClientError::GaveUp { server, cause });
        }
        // It doubles up to a cap. The clock's jitter keeps many clients from returning in step.
        let pause = (FIRST_PAUSE * (1 << (self.count - 1).min(8))).min(LONGEST_PAUSE);
        Ok(pause.mul_f64(0.5 + f64::from(waited.subsec_nanos() % 500) / 1000.0))
    }
}
