//! One call from start to end: reads and writes at once, and ends with the right status.

use super::admission::Admission;
use super::budget::Budget;
use super::connection::OpenCall;
use super::decoding::Decoding;
use super::grpc::{self, Reader, Stalled, Writer};
use super::intake::{Intake, PendingReply};
use super::method::Call;
use super::metrics::{Limit, Tally};
use super::record::CallRecord;
use super::shared::Shared;
use crate::ordered::{Results, ordered};
use crate::pool::Failed;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::{sleep, timeout};
use tokio_stream::StreamExt;
use tokio_util::task::task_tracker::TaskTrackerToken;
use tonic::{Code, Status};

/// A stream can end in the middle of a response. If at most this much of the response is left, it
/// is queued at once, outside the memory budget, so that the client gets a whole message and then
/// the status.
const MOST_QUEUED_WITH_STATUS: usize = 256 << 10;
/// If more is left, it keeps its memory for this long after the client has stopped writing, in case
/// the client then begins to read.
const GRACE_TO_READ: Duration = Duration::from_secs(1);
/// How often to check, during that wait, whether other streams need the memory.
const CONTENTION_CHECK: Duration = Duration::from_millis(100);

pub(super) struct Stream {
    pub shared: Arc<Shared>,
    pub call: Arc<Call>,
    pub record: Arc<CallRecord>,
    pub reader: Reader,
    pub writer: Writer,
}

impl Stream {
    /// Runs the call to its end. `slot` is its permit under `--max-streams`.
    pub async fn run(
        mut self,
        slot: OwnedSemaphorePermit,
        drain_token: TaskTrackerToken,
        open_call: OpenCall,
    ) {
        let (status, tally) = self.answer_until_ended().await;
        self.record.end(&self.shared.metrics, &status, tally);

        // h2 keeps the frames that a client has not read for as long as the connection lasts. An
        // ended stream should not keep a new one out, so it swaps its slot for one of the
        // `unsent_trailer_slots`. If none is free it keeps its slot, and its connection is closed unless
        // the client reads within one more stall timeout.
        let place = Arc::clone(&self.shared.unsent_trailer_slots).try_acquire_owned().ok();
        let has_no_place = place.is_none() && self.writer.has_unsent_frames();
        self.writer.hold_until_sent(if has_no_place {
            Some(slot)
        } else {
            drop(slot);
            place
        });
        drop(drain_token);
        self.deliver_status(&status, has_no_place).await;
        if has_no_place && self.writer.has_unsent_frames() {
            open_call.0.close();
        }
    }

    async fn answer_until_ended(&mut self) -> (Status, Tally) {
        let Self { shared, call, record, reader, writer } = self;
        let (closed, mut tally) = (writer.closed(), Tally::default());
        let deadline = async {
            match call.options.timeout {
                Some(timeout) => sleep(timeout).await,
                None => pending().await,
            }
        };
        let answering = answer(shared, call, record, reader, writer, &mut tally);
        // All of the call's work belongs to `answering`. When another branch wins, dropping that
        // future drops the queued pieces, stops the running ones and returns their memory.
        let status = tokio::select! {
            biased;
            () = closed => grpc::client_gone(),
            () = shared.drain_expired.cancelled() => {
                Status::unavailable("the worker is shutting down; resend the unanswered puzzles")
            }
            () = deadline => Status::deadline_exceeded("the stream's deadline passed"),
            ended = answering => ended.err().unwrap_or_else(|| Status::ok("")),
        };
        (status, tally)
    }

    /// Sends the status, and waits until the client has it or has had long enough.
    async fn deliver_status(&mut self, status: &Status, has_no_place: bool) {
        let Self { shared, call, reader, writer, .. } = self;
        let stall_timeout = shared.limits.stall_timeout;
        // A client that writes everything before it reads sees the status only if it can finish
        // writing. So in both of the waits below, the rest of its request is read and dropped.
        let time_to_read = async {
            let _ = timeout(stall_timeout, reader.discard(GRACE_TO_READ)).await;
            sleep(GRACE_TO_READ.min(stall_timeout)).await;
        };
        let closed = writer.closed();
        tokio::select! {
            biased;
            () = closed => return,
            () = finish_long_response(call.shares.answers.budget(), writer) => {}
            () = time_to_read => {}
        }
        writer.end(status, MOST_QUEUED_WITH_STATUS);
        let delivered = async {
            writer.closed().await;
            // h2 may have taken the last frames without having written them.
            while writer.flush().await.is_err() {}
        };
        // A client that is still writing would wait for ever if its request were no longer read.
        let time_to_read = async {
            let longest = if has_no_place { stall_timeout } else { Duration::MAX };
            tokio::join!(timeout(longest, reader.discard(stall_timeout)), sleep(stall_timeout))
        };
        tokio::select! {
            biased;
            () = delivered => {}
            _ = time_to_read => {}
        }
    }
}

async fn answer(
    shared: &Arc<Shared>,
    call: &Arc<Call>,
    record: &CallRecord,
    reader: &mut Reader,
    writer: &mut Writer,
    tally: &mut Tally,
) -> Result<(), Status> {
    let caller = shared.pool.caller_with(Arc::clone(&record.timeline));
    let ((tasks, replies), (to_intake, arrivals)) =
        (ordered(), mpsc::channel(shared.pool.threads().max(2) - 1));
    let intake = Intake {
        shared: Arc::clone(shared),
        call: Arc::clone(call),
        caller: caller.clone(),
        tasks,
        next_index: 0,
    };
    let decoding = Decoding::new(Arc::clone(shared), Arc::clone(call), caller.clone(), arrivals);
    let mut intake = caller.spawn_preparing(intake.run(decoding));
    // `try_join!` stops at the first `Err`. A bad request is wrapped in `Ok`, so that the answers
    // to the requests before it are written first. Only a client that has gone stops the writing.
    let reading = async {
        tokio::select! {
            biased;
            refused = &mut intake => Ok(refused?),
            read = Admission { shared, call, record }.run(reader, to_intake) => match read {
                Err(status) if status.code() == Code::Cancelled => Err(status),
                read => Ok(intake.await?.and(read)),
            }
        }
    };
    let (read, ()) =
        tokio::try_join!(reading, write_replies(shared, record, replies, writer, tally))?;
    read
}

impl From<Failed> for Status {
    fn from(error: Failed) -> Self {
        Self::internal(error.to_string())
    }
}

async fn write_replies(
    shared: &Shared,
    record: &CallRecord,
    mut replies: Results<PendingReply>,
    writer: &mut Writer,
    tally: &mut Tally,
) -> Result<(), Status> {
    let stalled = |Stalled| {
        shared.metrics.refuse(Limit::StallTimeout);
        Status::unavailable(format!(
            "the client read nothing for {} (--stall-timeout); read while writing, and resend the unanswered puzzles",
            humantime::format_duration(shared.limits.stall_timeout)
        ))
    };
    loop {
        // A client can stall on the last few frames while there is no new reply to send.
        let next = tokio::select! {
            biased;
            next = replies.next() => next,
            Err(stall) = writer.flush() => return Err(stalled(stall)),
        };
        let Some(reply) = next.transpose()? else { break };
        let reply = reply.map_err(|_| grpc::client_gone())?;
        *tally += reply.tally;
        shared.metrics.answered(reply.tally);
        let grant = Arc::new(reply.grant);
        for message in reply.messages {
            record.sent(&shared.metrics, message.len());
            writer.send(message, Arc::clone(&grant)).await.map_err(stalled)?;
        }
    }
    writer.flush().await.map_err(stalled)
}

/// A client that gets a status after half a message reports a broken stream, not the status. So
/// the rest of a long response waits for its client, as long as no other stream needs the memory.
async fn finish_long_response(answers: &Budget, writer: &mut Writer) {
    while writer.unfinished_bytes() > MOST_QUEUED_WITH_STATUS {
        let before = writer.unfinished_bytes();
        let _ = timeout(CONTENTION_CHECK, writer.resume()).await;
        if writer.unfinished_bytes() == before && answers.waiting() > 0 {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::grpc::Outgoing;
    use crate::server::intake::Reply;
    use http_body_util::BodyExt;

    #[tokio::test]
    async fn a_panic_fails_its_stream_after_the_earlier_answers_and_costs_no_thread() {
        let shared = Shared::with_threads(1);
        let (caller, shares) = (shared.pool.caller(), shared.shares_of_a_stream());
        for _ in 0..3 {
            let (mut tasks, replies) = ordered();
            for text in ["a", "b", "panic", "c"] {
                let grant = shares.answers.take(1).await;
                tasks.push(caller.spawn(|_| async move {
                    assert_ne!(text, "panic");
                    let messages = vec![Outgoing::new(text.into(), None)];
                    Ok(Reply { messages, tally: Tally::default(), grant })
                }));
            }
            let (mut writer, body) =
                Writer::new(grpc::StallClock::new(shared.limits.stall_timeout, Arc::default()));
            let record = CallRecord::new(Arc::default(), None, &http::HeaderMap::new());
            let ended =
                write_replies(&shared, &record, replies, &mut writer, &mut Tally::default()).await;
            drop(writer);
            assert_eq!(ended.unwrap_err().code(), Code::Internal);
            assert_eq!(body.collect().await.unwrap().to_bytes(), "\0\0\0\0\x01a\0\0\0\0\x01b");
        }
    }
}
