//! Gets all the answers to one piece. It resends what a broken stream left unanswered, and sends a
//! copy to another worker when a call is late.

use super::call::{CallSettings, Receiver};
use super::choice::{self, WorkerRecord};
use super::error::ClientError;
use super::failure::{CallFailure, Kind};
use super::fleet::Fleet;
use super::link::lock;
use super::worker::{OpenCall, Worker};
use crate::batch::{Batch, Piece};
use crate::puzzle::Reason;
use crate::search::Answers;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until};
use tonic::Code;

/// How often the calls under way are checked, to see whether a copy should be sent.
const COPY_CHECK: Duration = Duration::from_millis(25);
/// A load balancer may have both a frozen worker and a healthy one behind it. So a call is sent to
/// the same address again if it has not been accepted in this time, while a later call has.
const AGAIN_IF_NOT_ACCEPTED: Duration = Duration::from_millis(500);
/// A call that was accepted is sent again after each of these times with no answer.
const AGAIN_IF_NOT_ANSWERED: [Duration; 3] =
    [Duration::from_secs(2), Duration::from_secs(10), Duration::from_secs(60)];
const MOST_SENT_AGAIN: usize = 8;
/// A puzzle that is too large for one worker waits this long for another worker that is failing.
const WAIT_FOR_A_LARGER_WORKER: Duration = Duration::from_secs(2);
/// The least and the most silence after which a call has failed.
const SILENCE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];
/// The fixed cost of a call, in units of weight.
const WEIGHT_PER_CALL: f64 = 65536.0;
/// This much work weighs as much as a byte that is sent.
const WORK_PER_BYTE: usize = 512;

/// What all of a client's jobs share.
pub(super) struct Dispatcher {
    pub fleet: Arc<Fleet>,
    pub streams: Option<usize>,
    pub retry_for: Duration,
    pub timeout: Option<Duration>,
    /// When any piece last had an answer.
    pub answered: Mutex<Option<Instant>>,
}

struct Delivery {
    dispatcher: Arc<Dispatcher>,
    settings: Arc<CallSettings>,
    puzzles: Batch,
    /// The puzzles' weight, in the units of `WorkerRecord::pace`.
    weight: f64,
    most_path_bytes: usize,
    state: Mutex<State>,
}

struct State {
    answers: Answers,
    path_bytes: usize,
    /// When the latest answer came, or the latest round of calls began.
    progressed: Instant,
    /// The workers that found the next puzzle too large.
    refused_by: Vec<Arc<Worker>>,
}

/// One call among those that race for a piece's answers.
struct Contender {
    delivery: Arc<Delivery>,
    worker: Arc<Worker>,
    began: Instant,
    /// Set once the call is accepted, with the worker's instance number if it gave one.
    accepted_by: OnceLock<Option<u32>>,
    /// The row of its next answer.
    position: Mutex<usize>,
    task: OnceLock<AbortHandle>,
}

/// Gets the answers to a piece's `to_search`. They are incomplete if there is an error, or if their
/// paths have passed `most_path_bytes`.
pub(super) async fn deliver(
    dispatcher: Arc<Dispatcher>,
    settings: Arc<CallSettings>,
    piece: &Piece,
    most_path_bytes: usize,
    expiry: impl Future<Output = ClientError>,
) -> (Answers, Result<(), ClientError>) {
    let state = State {
        answers: Answers::default(),
        path_bytes: 0,
        progressed: Instant::now(),
        refused_by: Vec::new(),
    };
    let delivery = Arc::new(Delivery {
        dispatcher,
        settings,
        puzzles: piece.to_search.clone(),
        weight: WEIGHT_PER_CALL
            + (piece.weight.bytes_in + piece.weight.work / WORK_PER_BYTE) as f64,
        most_path_bytes,
        state: state.into(),
    });
    let ended = tokio::select! {
        biased;
        error = expiry => Err(error),
        ended = delivery.finish() => ended,
    };
    let mut state = lock(&delivery.state);
    // A call that is still being cancelled must find nothing left to do.
    state.path_bytes = usize::MAX;
    (std::mem::take(&mut state.answers), ended)
}

/// Failures in a row, with no answer between them.
struct Failures {
    since: Instant,
    had_internal: bool,
    latest: ClientError,
}

impl Delivery {
    fn is_done(&self, state: &State) -> bool {
        state.answers.len() == self.puzzles.len() || state.path_bytes >= self.most_path_bytes
    }

    /// The next row to be answered, unless the delivery is done.
    fn next_row(&self) -> Option<usize> {
        let state = lock(&self.state);
        (!self.is_done(&state)).then_some(state.answers.len())
    }

    async fn finish(self: &Arc<Self>) -> Result<(), ClientError> {
        let Dispatcher { fleet, retry_for, .. } = &*self.dispatcher;
        let mut failures = None::<Failures>;
        while let Some(first) = self.next_row() {
            let time_left = retry_for.saturating_sub(
                failures.as_ref().map_or(Duration::ZERO, |earlier| earlier.since.elapsed()),
            );
            let found = fleet.refresh(failures.is_some()).await;
            let (workers, records) = fleet.workers();
            let chosen = choice::best(&records, |index| {
                self.might_take(&workers[index], first, &lock(&self.state))
            })
            .or_else(|| choice::best(&records, |_| true));
            if let Some(earlier) = failures.take() {
                if time_left.is_zero() && records.iter().all(|record| record.failed.is_some()) {
                    return Err(earlier.latest);
                }
                let retry_at = chosen
                    .map_or(Some(Instant::now() + COPY_CHECK), |index| records[index].retry_at());
                if let Some(retry_at) = retry_at {
                    sleep_until(retry_at).await;
                }
                failures = Some(earlier);
            }
            let token = self.settings.token.as_ref().map(|token| (token, token.header()));
            let ended = match chosen {
                Some(index) => {
                    let silence = (time_left / 4 * 3).clamp(SILENCE[0], SILENCE[1]);
                    let call = workers[index].open_call();
                    self.probe(silence);
                    self.race(call, silence).await
                }
                None => Err((
                    fleet.targets[0].url.clone(),
                    CallFailure::lost(found.err().unwrap_or_default()),
                )),
            };
            if self.next_row() != Some(first) {
                failures = None;
            }
            if let (Err((server, failure)), Some(_)) = (ended, self.next_row()) {
                let has_new_token = failure.code == Code::Unauthenticated
                    && token.is_some_and(|(token, refused)| token.renew(&refused));
                failures = match has_new_token {
                    true => None,
                    false => Some(self.add_failure(failures, server, failure)?),
                };
            }
        }
        Ok(())
    }

    /// Records a failure, or returns an error if retrying would be of no use.
    fn add_failure(
        &self,
        earlier: Option<Failures>,
        server: String,
        failure: CallFailure,
    ) -> Result<Failures, ClientError> {
        let CallFailure { kind, cause, code, since } = failure;
        let (mut since, had_internal) =
            earlier.map_or((since, false), |earlier| (earlier.since, earlier.had_internal));
        match kind {
            Kind::Lost => {}
            // A worker that is busy with our other pieces will get to this one, so their answers
            // count as progress.
            Kind::Unavailable => {
                since = since.max(lock(&self.dispatcher.answered).unwrap_or(since))
            }
            Kind::Internal if !had_internal => {}
            _ => return Err(ClientError::Refused { server, cause, code: code as i32 }),
        }
        let had_internal = had_internal || kind == Kind::Internal;
        Ok(Failures { since, had_internal, latest: ClientError::GaveUp { server, cause } })
    }

    /// Whether a worker might solve this row: it is not known to refuse it, and has not been
    /// failing for long.
    fn might_take(&self, worker: &Arc<Worker>, row: usize, state: &State) -> bool {
        let longest_wait = self.dispatcher.retry_for.min(WAIT_FOR_A_LARGER_WORKER);
        let is_gone =
            worker.record().failed.is_some_and(|(first, last)| last - first >= longest_wait);
        !is_gone && !self.would_refuse(worker, row, state)
    }

    fn would_refuse(&self, worker: &Arc<Worker>, row: usize, state: &State) -> bool {
        row == state.answers.len()
            && state.refused_by.iter().any(|other| Arc::ptr_eq(other, worker))
            || self.puzzles.get(row).is_ok_and(|query| !worker.may_take(&query))
    }

    /// Sends a copy of the piece to a slow or failed worker, to see whether it has recovered.
    /// Nothing waits for the result.
    fn probe(self: &Arc<Self>, silence: Duration) {
        let (workers, records) = self.dispatcher.fleet.workers();
        if let Some(index) = choice::due_for_probe(&records, Instant::now()) {
            let (call, this) = (workers[index].open_call(), Arc::clone(self));
            tokio::spawn(async move {
                let _ = call
                    .solve(&this.settings, this.puzzles.clone(), this.weight, silence, &())
                    .await;
            });
        }
    }

    /// Makes a call, and sends copies while it is late, until one call finishes or all have failed.
    /// An error has the URL of the last to fail.
    async fn race(
        self: &Arc<Self>,
        first: OpenCall,
        silence: Duration,
    ) -> Result<(), (String, CallFailure)> {
        let (mut calls, mut contenders) = (JoinSet::new(), Vec::<Arc<Contender>>::new());
        let (mut next, mut sent_again, mut accepted_again) = (Some(first), 0, 0);
        lock(&self.state).progressed = Instant::now();
        loop {
            if let Some(call) = next.take() {
                let Some(row) = self.next_row() else { return Ok(()) };
                let contender = Arc::new(Contender {
                    delivery: Arc::clone(self),
                    worker: Arc::clone(&call.0),
                    began: Instant::now(),
                    accepted_by: OnceLock::new(),
                    position: row.into(),
                    task: OnceLock::new(),
                });
                contenders.push(Arc::clone(&contender));
                let task = calls.spawn(Arc::clone(&contender).run(call, row, silence));
                let _ = contender.task.set(task);
            }
            tokio::select! {
                biased;
                Some(ended) = calls.join_next() => {
                    let (contender, ended) = match ended {
                        Ok(ended) => ended,
                        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                        Err(_cancelled) => continue,
                    };
                    contenders.retain(|other| !Arc::ptr_eq(other, &contender));
                    match ended {
                        Ok(()) if contenders.is_empty() || self.next_row().is_none() => {
                            let is_overtaken = |other: &&Arc<Contender>| {
                                other.began < contender.began && !Arc::ptr_eq(&other.worker, &contender.worker)
                            };
                            contenders.iter().filter(is_overtaken).for_each(|other| other.worker.note_overtaken());
                            return Ok(());
                        }
                        Err(failure) if contenders.is_empty() => return Err((contender.worker.url.clone(), failure)),
                        _ => {}
                    }
                }
                () = sleep(COPY_CHECK) => {}
            }
            // If the same worker accepts the copy, it is alive and only slow, so the copy is
            // cancelled.
            if let [earlier @ .., latest] = &contenders[..]
                && let instance @ Some(Some(_)) = latest.accepted_by.get()
                && earlier.iter().any(|other| other.accepted_by.get() == instance)
            {
                latest.task.get().inspect(|task| task.abort());
                contenders.pop();
            }
            next = self.copy_elsewhere(&contenders);
            if next.is_some() {
                continue;
            }

            let latest = Arc::clone(&contenders[contenders.len() - 1]);
            let is_due = match latest.accepted_by.get() {
                None => {
                    latest.began.elapsed() >= AGAIN_IF_NOT_ACCEPTED
                        && latest.worker.has_accepted_since(latest.began)
                }
                Some(_) => {
                    let waited = lock(&self.state).progressed.max(latest.began).elapsed();
                    AGAIN_IF_NOT_ANSWERED.get(accepted_again).is_some_and(|&due| waited >= due)
                }
            };
            if is_due && sent_again < MOST_SENT_AGAIN {
                sent_again += 1;
                match latest.accepted_by.get() {
                    Some(_) => accepted_again += 1,
                    None => latest.worker.note_ignored_call(),
                }
                next = Some(latest.worker.open_call());
            } else if is_due
                && contenders.iter().all(|contender| contender.accepted_by.get().is_none())
            {
                let cause = format!("it left {} calls in a row without a word", sent_again + 1);
                return Err((latest.worker.url.clone(), CallFailure::lost(cause)));
            }
        }
    }

    /// Opens a call to another worker, if one is likely to finish before the present calls do.
    fn copy_elsewhere(&self, contenders: &[Arc<Contender>]) -> Option<OpenCall> {
        let (latest, row, now) = (contenders.last()?, self.next_row()?, Instant::now());
        let ((workers, records), late) = (self.dispatcher.fleet.workers(), latest.worker.record());
        let suits = |index: usize| {
            let (worker, record): (_, &WorkerRecord) = (&workers[index], &records[index]);
            record.would_overtake(&late, self.weight, now - latest.began, now)
                && !contenders.iter().any(|contender| Arc::ptr_eq(&contender.worker, worker))
                && !self.would_refuse(worker, row, &lock(&self.state))
        };
        choice::best(&records, suits).map(|index| workers[index].open_call())
    }
}

impl Contender {
    async fn run(
        self: Arc<Self>,
        call: OpenCall,
        row: usize,
        silence: Duration,
    ) -> (Arc<Self>, Result<(), CallFailure>) {
        let Delivery { settings, puzzles, weight, .. } = &*self.delivery;
        let rest = puzzles.slice(row..puzzles.len());
        let weight = weight * rest.len() as f64 / puzzles.len() as f64;
        let ended = call.solve(settings, rest, weight.max(WEIGHT_PER_CALL), silence, &*self).await;
        (self, ended)
    }
}

impl Receiver for Contender {
    fn accepted(&self, instance: Option<u32>) {
        let _ = self.accepted_by.set(instance);
    }

    fn answered(&self, mut new: Answers) -> ControlFlow<()> {
        let (delivery, mut position) = (&self.delivery, lock(&self.position));
        let mut state = lock(&delivery.state);
        if delivery.is_done(&state) {
            return ControlFlow::Break(());
        }
        // Skip the answers that another copy has already brought. Every worker gives the same
        // answers.
        let known = state.answers.len() - *position;
        *position += new.len();
        let mut new = new.split_off(known);

        // The puzzles have been checked, so "too large" means only too large for this worker.
        // Another may take it.
        let mut too_large = new.invalid.iter().filter(|(_, why)| why.reason == Reason::TooLarge);
        let for_another = too_large.find_map(|&(row, _)| {
            let is_other_taker = |other: &Arc<Worker>| {
                !Arc::ptr_eq(other, &self.worker)
                    && delivery.might_take(other, state.answers.len() + row, &state)
            };
            delivery.dispatcher.fleet.workers().0.iter().any(is_other_taker).then_some(row)
        });
        if let Some(row) = for_another {
            new.split_off(row);
        }
        if new.len() > 0 {
            state.path_bytes += new.paths.iter().map(|(_, path)| path.len()).sum::<usize>();
            state.answers.append(new);
            state.progressed = Instant::now();
            state.refused_by.clear();
            *lock(&delivery.dispatcher.answered) = Some(state.progressed);
        }
        state.refused_by.extend(for_another.map(|_| Arc::clone(&self.worker)));
        // A call that has had all of its answers is left to end by itself.
        let has_enough =
            state.path_bytes >= delivery.most_path_bytes && *position < delivery.puzzles.len();
        if for_another.is_some() || has_enough {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
