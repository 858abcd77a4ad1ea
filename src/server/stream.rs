//! One call from start to end: reads and writes at once, and ends with the right status.

use super::Shared;
use super::chunk::{Solved, Tally};
use super::compression::Encoding;
use super::inbox::Inbox;
use super::intake::Intake;
use super::metrics::Limit;
use super::outbox::{Outbox, Stalled};
use crate::pool::{Results, ordered};
use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::sleep;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::body::Body;
use tonic::{Code, Status};

/// The rest of a begun response is queued with the status, unpaid for, if it is no longer.
const FREE_TAIL_BYTES: usize = 256 << 10;
const CONTENTION_CHECK: Duration = Duration::from_millis(100);

/// What a call's headers said.
pub(super) struct Call {
    pub peer: Arc<str>,
    pub unary: bool,
    pub timeout: Option<Duration>,
    pub encoding: Option<Encoding>,
    pub reply_encoding: Option<Encoding>,
}

pub(super) fn gone() -> Status {
    Status::cancelled("the client cancelled or disconnected")
}

pub(super) async fn run(
    shared: Arc<Shared>,
    call: Call,
    request: Body,
    mut outbox: Outbox,
    drain_token: TaskTrackerToken,
) {
    let (began, mut inbox, mut tally) = (Instant::now(), Inbox::new(request), Tally::default());
    let deadline = async {
        match call.timeout {
            Some(timeout) => sleep(timeout).await,
            None => pending().await,
        }
    };
    let closed = outbox.closed();
    // Whichever comes first drops the exchange, and with it the lane and all of its work.
    let status = tokio::select! {
        biased;
        () = closed => gone(),
        () = shared.drain_expired.cancelled() => {
            Status::unavailable("the worker is shutting down; resend the unanswered puzzles")
        }
        () = deadline => Status::deadline_exceeded("the stream's deadline passed"),
        ended = exchange(&shared, &call, &mut inbox, &mut outbox, &mut tally) => {
            ended.err().unwrap_or_else(|| Status::ok(""))
        }
    };
    summarise(&shared, &call.peer, &status, tally, began.elapsed());
    drop(drain_token);

    let closed = outbox.closed();
    let farewell = async {
        finish_long_response(&shared, &mut outbox).await;
        outbox.end(&status, FREE_TAIL_BYTES);
        sleep(shared.limits.stall_timeout).await;
    };
    // A client that writes everything before it reads can finish writing, and so see the status.
    let discard = async {
        inbox.discard().await;
        pending().await
    };
    tokio::select! {
        biased;
        () = closed => {}
        () = farewell => {}
        () = discard => {}
    }
}

async fn exchange(
    shared: &Arc<Shared>,
    call: &Call,
    inbox: &mut Inbox,
    outbox: &mut Outbox,
    tally: &mut Tally,
) -> Result<(), Status> {
    let (lane, shares) = (shared.pool.lane(), shared.budgets.shares(&shared.limits));
    let (submitter, results) = ordered(&lane, shared.pool.depth());
    // A bad request waits for the answers already owed. A failure to write ends both at once.
    let reading = async {
        match Intake::new(shared, call, &shares, submitter).run(inbox).await {
            Err(status) if status.code() == Code::Cancelled => Err(status),
            read => Ok(read),
        }
    };
    let (read, ()) = tokio::try_join!(reading, write(shared, results, outbox, tally))?;
    read
}

async fn write(
    shared: &Shared,
    mut results: Results<Solved>,
    outbox: &mut Outbox,
    tally: &mut Tally,
) -> Result<(), Status> {
    let patience = shared.limits.stall_timeout;
    let stalled = |Stalled| {
        shared.metrics.refuse(Limit::StallTimeout);
        Status::unavailable(format!(
            "the client read nothing for {} (--stall-timeout); read while writing, and resend the unanswered puzzles",
            humantime::format_duration(patience)
        ))
    };
    loop {
        let next = tokio::select! {
            biased;
            next = results.next() => next,
            Err(stall) = outbox.flush(patience) => return Err(stalled(stall)),
        };
        let Some(solved) = next.transpose()? else { break };
        *tally += solved.tally;
        shared.metrics.answered(solved.tally);
        outbox.send(solved.response, solved.grant, patience).await.map_err(stalled)?;
        solved.ended?;
    }
    outbox.flush(patience).await.map_err(stalled)
}

/// A status after half a message reads as a broken stream. So the rest of a long response waits
/// for its client, but only while no other stream needs the memory.
async fn finish_long_response(shared: &Shared, outbox: &mut Outbox) {
    while outbox.owed_bytes() > FREE_TAIL_BYTES && outbox.resume(CONTENTION_CHECK).await.is_err() {
        if shared.budgets.answers.is_contended() {
            return;
        }
    }
}

/// The one line that a call leaves in the log.
pub(super) fn summarise(
    shared: &Shared,
    peer: &str,
    status: &Status,
    tally: Tally,
    took: Duration,
) {
    let name = shared.metrics.stream_ended(status.code());
    tracing::info!(
        peer = %peer,
        status = %name,
        solved = tally.solved,
        unreachable = tally.unreachable,
        invalid = tally.invalid,
        ms = took.as_millis() as u64,
        error = (status.code() != Code::Ok).then(|| status.message()),
        "stream ended"
    );
}
