//! One address of a worker or a load balancer: how to call it, and what earlier calls have shown
//! about it.

use super::call::{Call, CallSettings, Receiver, RequestSize, request_bytes};
use super::choice::WorkerRecord;
use super::failure::{CallFailure, Kind};
use super::link::{Address, Link, lock};
use crate::batch::Batch;
use crate::puzzle::Invalid;
use crate::search::{Answers, Query};
use crate::wire::WorkerInfo;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::time::{Instant, sleep, timeout};
use tonic::transport::Endpoint;
use tonic::{Code, Status};

/// While a call is open, a health check is sent this often.
const CHECK_EVERY: Duration = Duration::from_millis(400);
/// A worker's limits are forgotten after this long, in case it has been replaced.
const REMEMBER_FOR: Duration = Duration::from_secs(60);
/// An upper bound on the bytes of a request for one puzzle, not counting its board and its attempt.
const PUZZLE_OVERHEAD: usize = 80;

pub(super) struct Worker {
    /// The URL that it was found by.
    pub url: String,
    pub address: Address,
    endpoint: Endpoint,
    state: Mutex<State>,
}

struct State {
    links: Vec<Link>,
    calls_made: usize,
    record: WorkerRecord,
    capabilities: Capabilities,
    /// When `capabilities` was last updated.
    learned: Instant,
    /// The start time of the latest call or health check that the worker accepted.
    accepted: Option<Instant>,
    /// When the latest health check began.
    checked: Option<Instant>,
    /// When the latest health check on a new connection began.
    checked_apart: Option<Instant>,
    /// Whether two different workers have answered at this address, or a call got no response at
    /// all.
    may_be_balancer: bool,
}

enum Silence {
    /// The worker answers on other connections.
    OfTheLink,
    OfTheWorker,
}

/// What a worker is known to accept.
#[derive(Clone, Copy, PartialEq)]
struct Capabilities {
    info: Option<WorkerInfo>,
    /// For a worker that does not state its limits, this is halved until its requests pass.
    size: RequestSize,
    stacks: bool,
    /// Whether calls may share a connection. This becomes false once one call has blocked the
    /// others, as happens through HAProxy while a worker is frozen.
    shared_links: bool,
}

impl Capabilities {
    const UNKNOWN: Self = Self {
        info: None,
        size: RequestSize { puzzles: usize::MAX, bytes: usize::MAX },
        stacks: true,
        shared_links: true,
    };

    fn request_size(&self) -> RequestSize {
        let info = self.info.unwrap_or(WorkerInfo::DEFAULT);
        RequestSize {
            puzzles: self.size.puzzles.min(info.max_puzzles),
            bytes: self.size.bytes.min(info.max_message_bytes),
        }
    }

    /// Fails for a puzzle that is known to be too long for any request.
    fn check_length(&self, query: &Query) -> Result<(), Invalid> {
        let limit = self.info.map_or(usize::MAX, |info| info.max_message_bytes);
        if longest_request(query) <= limit {
            return Ok(());
        }
        match request_bytes(&(*query).into()) {
            bytes if bytes <= limit => Ok(()),
            bytes => Err(Invalid::too_large(format!(
                "the puzzle takes {bytes} bytes, past the workers' limit of {limit} a request (--max-message-bytes)"
            ))),
        }
    }
}

/// The most that a request of either kind takes for this puzzle alone.
fn longest_request(query: &Query) -> usize {
    PUZZLE_OVERHEAD
        + query.puzzle.board().bitmap().len()
        + query.attempt.map_or(0, |attempt| attempt.moves.len())
}

impl Worker {
    pub fn new(url: String, address: Address, endpoint: Endpoint) -> Self {
        let state = State {
            links: Vec::new(),
            calls_made: 0,
            record: WorkerRecord::default(),
            capabilities: Capabilities::UNKNOWN,
            learned: Instant::now(),
            accepted: None,
            checked: None,
            checked_apart: None,
            may_be_balancer: false,
        };
        Self { url, address, endpoint, state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn record(&self) -> WorkerRecord {
        self.state().record
    }

    fn capabilities(&self) -> Capabilities {
        let mut state = self.state();
        if state.learned.elapsed() > REMEMBER_FOR {
            state.capabilities = Capabilities::UNKNOWN;
        }
        state.capabilities
    }

    pub fn connections(&self) -> usize {
        self.capabilities().info.map_or(1, |info| info.connections)
    }

    /// False if this puzzle is past a limit that the worker has stated.
    pub fn may_take(&self, query: &Query) -> bool {
        let (capabilities, board) = (self.capabilities(), query.puzzle.board());
        capabilities.check_length(query).is_ok()
            && capabilities
                .info
                .is_none_or(|info| info.board.allows(board.height().into(), board.width().into()))
    }

    /// Whether it has accepted a call that began after `time`. If so, the network is not what is
    /// slow.
    pub fn has_accepted_since(&self, time: Instant) -> bool {
        self.state().accepted > Some(time)
    }

    /// Notes that a call got no response, as happens at a load balancer while one of its workers is
    /// frozen.
    pub fn note_ignored_call(&self) {
        self.state().may_be_balancer = true;
    }

    /// Notes that a copy of one of its calls finished first. The worker is then avoided until a
    /// probe succeeds.
    pub fn note_overtaken(&self) {
        self.state().record.note_failure(Instant::now(), Instant::now());
    }

    pub fn open_call(self: &Arc<Self>) -> OpenCall {
        let record = &mut self.state().record;
        (record.calls, record.used) = (record.calls + 1, Some(Instant::now()));
        OpenCall(Arc::clone(self))
    }

    /// The connection for the next call, chosen round-robin.
    fn next_link(&self) -> Link {
        let connections = self.connections();
        let mut state = self.state();
        if !state.capabilities.shared_links {
            return Link::new(&self.endpoint, self.address.clone());
        }
        state.calls_made += 1;
        state.links.resize_with(connections, || Link::new(&self.endpoint, self.address.clone()));
        state.links[state.calls_made % connections].clone()
    }

    /// Resolves when nothing has arrived on a link for `longest`. Any bytes count as a sign of
    /// life, since on a slow link the health check waits behind the upload.
    async fn silence(
        self: &Arc<Self>,
        link: &Link,
        settings: &CallSettings,
        is_shared: bool,
        longest: Duration,
    ) -> Silence {
        // The time is counted in steps, so that a pause of this whole process is not blamed on the
        // worker.
        let (mut silent_for, mut latest) = (Duration::ZERO, link.received().latest);
        while silent_for < longest {
            let step = CHECK_EVERY.min(longest - silent_for);
            sleep(step).await;
            let received = link.received().latest;
            silent_for = if std::mem::replace(&mut latest, received) == received {
                silent_for + step
            } else {
                Duration::ZERO
            };
            self.check(link, settings, longest, silent_for > Duration::ZERO);
            if silent_for >= 2 * CHECK_EVERY {
                if is_shared && !self.capabilities().shared_links {
                    return Silence::OfTheLink;
                }
                self.check_apart(link, settings, longest);
            }
        }
        Silence::OfTheWorker
    }

    /// Sends a health check on a new connection, to learn whether only the `silent` one is stuck.
    fn check_apart(self: &Arc<Self>, silent: &Link, settings: &CallSettings, longest: Duration) {
        let (began, mut state) = (Instant::now(), self.state());
        // Only a load balancer gets stuck on one connection. A worker's silence may just be a slow
        // upload.
        let may_be_stuck = state.may_be_balancer || state.accepted.is_none();
        if may_be_stuck && state.checked_apart.is_none_or(|latest| began - latest >= CHECK_EVERY) {
            state.checked_apart = Some(began);
            let (worker, silent) = (Arc::clone(self), silent.clone());
            let checking =
                Link::new(&self.endpoint, self.address.clone()).check_health(settings.metadata());
            tokio::spawn(async move {
                let is_answered = timeout(longest, checking).await == Ok(true);
                // Wait a little, since a worker that had only paused will answer on both
                // connections.
                sleep(CHECK_EVERY / 2).await;
                if is_answered && silent.received().latest < Some(began) {
                    let mut state = worker.state();
                    state.accepted = state.accepted.max(Some(began));
                    (state.capabilities.shared_links, state.learned) = (false, Instant::now());
                    state.links.clear();
                }
            });
        }
    }

    /// Sends a health check. A ping would not do: a proxy answers those itself, and most gRPC
    /// servers close a connection that sends more than one in five minutes.
    fn check(
        self: &Arc<Self>,
        link: &Link,
        settings: &CallSettings,
        longest: Duration,
        is_link_silent: bool,
    ) {
        let (began, mut state) = (Instant::now(), self.state());
        let is_due =
            state.checked.max(state.accepted).is_none_or(|latest| began - latest >= CHECK_EVERY);
        if is_due || is_link_silent && state.links.len() > 1 {
            state.checked = Some(began);
            let (worker, checking) = (Arc::clone(self), link.check_health(settings.metadata()));
            tokio::spawn(async move {
                if timeout(longest, checking).await == Ok(true) {
                    let accepted = &mut worker.state().accepted;
                    *accepted = Some(began).max(*accepted);
                }
            });
        }
    }
}

/// Counts as one of its worker's calls until it is dropped.
pub(super) struct OpenCall(pub Arc<Worker>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        let record = &mut self.0.state().record;
        (record.calls, record.used) = (record.calls - 1, Some(Instant::now()));
    }
}

impl OpenCall {
    /// Sends as many of the puzzles as the worker's limits allow, and gives their answers to
    /// `receiver` as they come. It also returns `Ok` if it only learned that they must be sent
    /// differently, and the caller then tries again.
    pub async fn solve(
        &self,
        settings: &CallSettings,
        puzzles: Batch,
        weight: f64,
        longest_silence: Duration,
        receiver: &dyn Receiver,
    ) -> Result<(), CallFailure> {
        let (worker, capabilities, before) = (&self.0, self.0.capabilities(), self.0.record());
        let (mut count, mut as_stacks) = (0, capabilities.stacks);
        for segment in puzzles.segments() {
            let Ok(query) = puzzles.first_of(&segment) else { break };
            match capabilities.check_length(&query) {
                Err(invalid) if count == 0 => {
                    refuse(receiver, invalid);
                    return Ok(());
                }
                Err(_) => break,
                Ok(()) => count += segment.len(),
            }
            let fits_a_stack = capabilities
                .info
                .is_none_or(|info| longest_request(&query) <= info.max_message_bytes);
            as_stacks &= query.attempt.is_none() && fits_a_stack;
        }
        let call = Call {
            settings,
            puzzles: puzzles.slice(0..count),
            as_stacks,
            size: capabilities.request_size(),
        };
        let (link, began, mut answered) = (worker.next_link(), Instant::now(), 0);
        let accepted = |info: Option<WorkerInfo>| {
            receiver.accepted(info.map(|info| info.instance));
            let mut state = worker.state();
            state.may_be_balancer |= state
                .capabilities
                .info
                .zip(info)
                .is_some_and(|(old, new)| old.instance != new.instance);
            (state.capabilities.info, state.learned) =
                (info, if info.is_some() { Instant::now() } else { state.learned });
            state.accepted = state.accepted.max(Some(began));
            state.record.round_trip =
                Some(began.elapsed().min(state.record.round_trip.unwrap_or(Duration::MAX)));
        };
        let receive = |answers: Answers| {
            answered += answers.len();
            receiver.answered(answers)
        };
        let ended = tokio::select! {
            biased;
            ended = call.run(link.channel.clone(), accepted, receive) => Some(ended),
            silence = worker.silence(&link, settings, capabilities.shared_links, longest_silence) => match silence {
                Silence::OfTheLink => return Ok(()),
                Silence::OfTheWorker => None,
            },
        };

        let failure = match ended {
            Some(Ok(())) => {
                self.note_success(
                    &before,
                    began,
                    weight * answered.max(1) as f64 / puzzles.len() as f64,
                );
                return Ok(());
            }
            Some(Err(status))
                if answered < count && self.learn(&status, &call, answered, receiver) =>
            {
                return Ok(());
            }
            Some(Err(status)) => CallFailure::new(&status, link.received()),
            None => {
                // The connection may never say that it is broken, so later calls get a new one.
                worker.state().links.clear();
                worker.note_ignored_call();
                let cause =
                    format!("it was silent for {longest_silence:.1?}, even to a health check");
                CallFailure { since: Instant::now() - longest_silence, ..CallFailure::lost(cause) }
            }
        };
        let mut state = worker.state();
        state.record.note_failure(failure.since, Instant::now());
        if let (Kind::Unavailable, Some(info)) = (failure.kind, &mut state.capabilities.info) {
            // It may be at its limit of connections.
            info.connections = 1;
        }
        Err(failure)
    }

    fn note_success(&self, before: &WorkerRecord, began: Instant, weight: f64) {
        let record = &mut self.0.state().record;
        // Concurrent calls share the worker, so divide the time by their number.
        let sharing = (before.calls + record.calls) as f64 / 2.0;
        let pace = began.elapsed().as_secs_f64() / sharing.max(1.0) / weight;
        let earlier = record.pace.filter(|_| before.failed.is_none()).unwrap_or(pace);
        (record.pace, record.failed) = (Some((earlier + pace) / 2.0), None);
    }

    /// Returns true if the status only means that the puzzles from `row` on must be sent
    /// differently, and records how.
    fn learn(&self, status: &Status, call: &Call, row: usize, receiver: &dyn Receiver) -> bool {
        let mut state = self.0.state();
        state.learned = Instant::now();
        let capabilities = &mut state.capabilities;
        match status.code() {
            Code::Unimplemented if call.as_stacks => capabilities.stacks = false,
            Code::ResourceExhausted | Code::OutOfRange => {
                // The answers before it have come, so the request that was refused begins here.
                let (refused, allowed) = (call.request_at(row), capabilities.request_size());
                let is_past_stated_limit = capabilities.info.is_some()
                    && (refused.puzzles > allowed.puzzles || refused.bytes > allowed.bytes);
                match (status.code(), refused.puzzles) {
                    _ if is_past_stated_limit => {}
                    (Code::OutOfRange, 2..) => {
                        capabilities.size.bytes = allowed.bytes.min(refused.bytes / 2)
                    }
                    (_, 2..) => {
                        capabilities.size.puzzles = allowed.puzzles.min(refused.puzzles / 2)
                    }
                    // For a single puzzle, this status can be about its size only if it was
                    // compressed.
                    (Code::ResourceExhausted, _) if call.settings.compression.is_none() => {
                        return false;
                    }
                    _ => {
                        drop(state);
                        refuse(receiver, Invalid::too_large(status.message()));
                    }
                }
            }
            _ => return false,
        }
        true
    }
}

/// Gives the next puzzle an invalid answer on the worker's behalf, when it cannot even be sent.
fn refuse(receiver: &dyn Receiver, invalid: Invalid) {
    let mut answers = Answers::default();
    answers.push(Err(invalid));
    let _ = receiver.answered(answers);
}
