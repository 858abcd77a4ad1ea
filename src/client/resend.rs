//! Sees one batch through: picks a worker, and resends what a broken stream left unanswered.

use super::call::{Call, Results, Stub};
use super::error::ClientError;
use super::requests::{RequestLimits, stacks_pay};
use crate::task_list::TaskList;
use std::error::Error;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use tonic::metadata::AsciiMetadataValue;
use tonic::{Code, Status};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A batch's answers: all of them, or a gapless run and the reason for the rest.
pub(crate) type BatchResult = (Results, Result<(), ClientError>);

pub(super) struct Worker {
    url: String,
    stub: Stub,
    /// Whether it answered `SolveStacks` with UNIMPLEMENTED.
    lacks_stacks: AtomicBool,
    /// When it last failed, unless it has succeeded since.
    failed: Mutex<Option<Instant>>,
}

impl Worker {
    pub fn new(url: String, stub: Stub) -> Self {
        Self { url, stub, lacks_stacks: false.into(), failed: Mutex::new(None) }
    }

    fn failed(&self) -> std::sync::MutexGuard<'_, Option<Instant>> {
        self.failed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Fleet {
    workers: Vec<Worker>,
    turn: AtomicUsize,
    authorization: Option<AsciiMetadataValue>,
    retry_for: Duration,
}

impl Fleet {
    pub fn new(
        workers: Vec<Worker>,
        authorization: Option<AsciiMetadataValue>,
        retry_for: Duration,
    ) -> Self {
        Self { workers, turn: AtomicUsize::new(0), authorization, retry_for }
    }

    /// The next worker in turn that has not failed lately, or else the one that failed first.
    fn pick(&self) -> &Worker {
        let first = self.turn.fetch_add(1, Relaxed) % self.workers.len();
        let in_turn = self.workers[first..].iter().chain(&self.workers[..first]);
        let recent_failure =
            |worker: &&Worker| worker.failed().filter(|when| when.elapsed() < 5 * LONGEST_PAUSE);
        in_turn.min_by_key(recent_failure).unwrap_or(&self.workers[first])
    }

    pub async fn solve(&self, tasks: Arc<TaskList>) -> BatchResult {
        let mut answers = Vec::with_capacity(tasks.len());
        let mut failures = None;
        while answers.len() < tasks.len() {
            let (worker, before) = (self.pick(), answers.len());
            let range = before..tasks.len();
            let as_stacks = !worker.lacks_stacks.load(Relaxed) && stacks_pay(&tasks, range.clone());
            let (stub, authorization) = (worker.stub.clone(), self.authorization.clone());
            let limits = RequestLimits::DEFAULT;
            let call =
                Call { stub, authorization, tasks: Arc::clone(&tasks), range, as_stacks, limits };
            let ended = call.run(|results| answers.extend(results)).await;
            if as_stacks && ended.as_ref().is_err_and(|status| status.code() == Code::Unimplemented)
            {
                worker.lacks_stacks.store(true, Relaxed);
                continue;
            }
            *worker.failed() = ended.is_err().then(Instant::now);
            let Err(status) = ended else { break };

            if answers.len() > before {
                failures = None;
            }
            let failures = failures.get_or_insert_with(Failures::new);
            let (server, cause) = (worker.url.clone(), describe(&status));
            if answers.len() == tasks.len() {
                break;
            } else if !failures.is_worth_resending(&status) {
                return (answers, Err(ClientError::Refused { server, cause }));
            } else if failures.since.elapsed() >= self.retry_for
                && failures.tries >= self.workers.len()
            {
                return (answers, Err(ClientError::GaveUp { server, cause }));
            }
            tokio::time::sleep(failures.pause()).await;
        }
        (answers, Ok(()))
    }
}

/// A run of failures with no answer between them.
struct Failures {
    since: Instant,
    tries: usize,
    had_internal: bool,
}

impl Failures {
    fn new() -> Self {
        Self { since: Instant::now(), tries: 0, had_internal: false }
    }

    fn is_worth_resending(&mut self, status: &Status) -> bool {
        self.tries += 1;
        // A status with a source comes from the connection, not from a worker.
        if status.source().is_some() {
            return !causes(status).any(is_tls_error);
        }
        match status.code() {
            // Proxies turn a lost worker into any of these.
            Code::Unavailable | Code::Cancelled | Code::Unknown | Code::Aborted => true,
            Code::Internal => !std::mem::replace(&mut self.had_internal, true),
            _ => false,
        }
    }

    /// Doubles up to a cap. The clock's jitter keeps many clients from returning in step.
    fn pause(&self) -> Duration {
        let pause = (FIRST_PAUSE * (1 << (self.tries - 1).min(8))).min(LONGEST_PAUSE);
        pause.mul_f64(0.5 + f64::from(self.since.elapsed().subsec_nanos() % 500) / 1000.0)
    }
}

fn causes(status: &Status) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(status.source(), |&error| error.source())
}

fn is_tls_error(error: &(dyn Error + 'static)) -> bool {
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
    error.is::<rustls::Error>() || wrapped.is_some_and(|inner| inner.is::<rustls::Error>())
}

fn describe(status: &Status) -> String {
    let text = format!("{:?}: {}", status.code(), status.message());
    match causes(status).last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}
