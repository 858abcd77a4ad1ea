//! One call from start to end: reads and writes at once, and ends with the right status.

use super::batch::BatchRequest;
use super::chunk::Request;
use super::grpc::{self, Reader, Stalled, Writer};
use super::intake::{Intake, Reply};
use super::method::{Call, Method};
use super::metrics::{Limit, Tally};
use super::shared::Shared;
use super::stacks::StackRequest;
use crate::pool::{Results, ordered};
use std::future::pending;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::sleep;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::{Code, Status};

/// A stream can end in the middle of a response. Up to this much of the rest is queued at once,
/// outside the memory budget, so that the client gets a whole message and then the status.
const MOST_QUEUED_WITH_STATUS: usize = 256 << 10;
/// How often a longer rest checks whether other streams need its memory.
const CONTENTION_CHECK: Duration = Duration::from_millis(100);

pub(super) async fn run(
    shared: Arc<Shared>,
    call: Call,
    mut reader: Reader,
    mut writer: Writer,
    drain_token: TaskTrackerToken,
) {
    let (began, mut tally) = (Instant::now(), Tally::default());
    let deadline = async {
        match call.options.timeout {
            Some(timeout) => sleep(timeout).await,
            None => pending().await,
        }
    };
    let closed = writer.closed();
    let answering = async {
        let (reader, writer, tally) = (&mut reader, &mut writer, &mut tally);
        match call.method {
            Method::Solve | Method::SolveBatch => {
                answer::<BatchRequest>(&shared, &call, reader, writer, tally).await
            }
            Method::SolveStacks => {
                answer::<StackRequest>(&shared, &call, reader, writer, tally).await
            }
        }
    };
    // All of the call's work belongs to `answering`. When another branch wins, dropping that
    // future drops the queued chunks, stops the running ones and returns their memory.
    let status = tokio::select! {
        biased;
        () = closed => grpc::client_gone(),
        () = shared.drain_expired.cancelled() => {
            Status::unavailable("the worker is shutting down; resend the unanswered puzzles")
        }
        () = deadline => Status::deadline_exceeded("the stream's deadline passed"),
        ended = answering => ended.err().unwrap_or_else(|| Status::ok("")),
    };
    log_end(&shared, &call.peer, &status, tally, began.elapsed());
    drop(drain_token);
    deliver_status(&shared, &status, reader, writer).await;
}

async fn answer<R: Request>(
    shared: &Arc<Shared>,
    call: &Call,
    reader: &mut Reader,
    writer: &mut Writer,
    tally: &mut Tally,
) -> Result<(), Status> {
    let (caller, shares) = (shared.pool.caller(), shared.budgets.shares(&shared.limits));
    let (submitter, replies) = ordered(&caller, shared.pool.depth());
    // `try_join!` stops at the first `Err`. A bad request is wrapped in `Ok`, so that the answers
    // to the requests before it are written first. Only a client that has gone stops the writing.
    let reading = async {
        match Intake::<R>::new(shared, call, &shares, submitter).run(reader).await {
            Err(status) if status.code() == Code::Cancelled => Err(status),
            read => Ok(read),
        }
    };
    let (read, ()) = tokio::try_join!(reading, write_replies(shared, replies, writer, tally))?;
    read
}

async fn write_replies(
    shared: &Shared,
    mut replies: Results<Option<Reply>>,
    writer: &mut Writer,
    tally: &mut Tally,
) -> Result<(), Status> {
    let timeout = shared.limits.stall_timeout;
    let stalled = |Stalled| {
        shared.metrics.refuse(Limit::StallTimeout);
        Status::unavailable(format!(
            "the client read nothing for {} (--stall-timeout); read while writing, and resend the unanswered puzzles",
            humantime::format_duration(timeout)
        ))
    };
    loop {
        // A client can stall on the last few frames while there is no new reply to send.
        let next = tokio::select! {
            biased;
            next = replies.next() => next,
            Err(stall) = writer.flush(timeout) => return Err(stalled(stall)),
        };
        let Some(reply) = next.transpose()? else { break };
        let reply = reply.ok_or_else(grpc::client_gone)?;
        *tally += reply.tally;
        shared.metrics.answered(reply.tally);
        let grant = Arc::new(reply.grant);
        for message in reply.messages {
            writer.send(message, Arc::clone(&grant), timeout).await.map_err(stalled)?;
        }
    }
    writer.flush(timeout).await.map_err(stalled)
}

/// Sends the status, and waits until the client has it or has had long enough.
async fn deliver_status(shared: &Shared, status: &Status, mut reader: Reader, mut writer: Writer) {
    let closed = writer.closed();
    let sending = async {
        finish_long_response(shared, &mut writer).await;
        writer.end(status, MOST_QUEUED_WITH_STATUS);
        sleep(shared.limits.stall_timeout).await;
    };
    // A client that writes everything before it reads sees the status only if it can finish
    // writing, so the rest of its request is read and dropped.
    let discarding = async {
        reader.discard().await;
        pending().await
    };
    tokio::select! {
        biased;
        () = closed => {}
        () = sending => {}
        () = discarding => {}
    }
}

/// A client that gets a status after half a message reports a broken stream, not the status. So
/// the rest of a long response waits for its client, as long as no other stream needs the memory.
async fn finish_long_response(shared: &Shared, writer: &mut Writer) {
    while writer.unfinished_bytes() > MOST_QUEUED_WITH_STATUS {
        let is_stalled = writer.resume(CONTENTION_CHECK).await.is_err();
        if is_stalled && shared.budgets.answers.is_contended() {
            return;
        }
    }
}

/// Counts a call, and writes the one line that it leaves in the log.
pub(super) fn log_end(shared: &Shared, peer: &str, status: &Status, tally: Tally, took: Duration) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::Pool;
    use crate::server::config::Limits;
    use crate::server::grpc::Outgoing;
    use http_body_util::BodyExt;

    #[tokio::test]
    async fn a_panic_fails_its_stream_after_the_earlier_answers_and_costs_no_worker() {
        let shared = Shared::new(Limits::DEFAULT, Pool::new(1.try_into().ok()).unwrap());
        let (caller, shares) = (shared.pool.caller(), shared.budgets.shares(&shared.limits));
        for _ in 0..3 {
            let (submitter, replies) = ordered(&caller, 4);
            for text in ["a", "b", "panic", "c"] {
                let grant = shares.answers.take(1).await;
                let job = move |_: &mut _, _: &dyn Fn() -> bool| {
                    assert_ne!(text, "panic");
                    let messages = vec![Outgoing::new(text.into(), None)];
                    Some(Reply { messages, tally: Tally::default(), grant })
                };
                submitter.submit(async { job }).await;
            }
            let slot = Arc::clone(&shared.stream_slots).try_acquire_owned().unwrap();
            let (mut writer, body) = Writer::new(slot);
            let ended = write_replies(&shared, replies, &mut writer, &mut Tally::default()).await;
            drop(writer);
            assert_eq!(ended.unwrap_err().code(), Code::Internal);
            assert_eq!(body.collect().await.unwrap().to_bytes(), "\0\0\0\0\x01a\0\0\0\0\x01b");
        }
    }
}
