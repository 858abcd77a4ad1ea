//! Reads a call's requests on an I/O thread. It reserves memory for each message, reads its bytes,
//! and passes them to the pool. It never looks inside a message.

use super::budget::Grant;
use super::grpc::{Incoming, ReadError, Reader, undecodable};
use super::method::{Call, Method};
use super::metrics::{GaugeGuard, Limit};
use super::record::CallRecord;
use super::shared::Shared;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use tokio::sync::mpsc;
use tonic::Status;

/// Messages that have already arrived go to the pool together, up to about this much.
const GATHERED_BYTES: usize = 128 << 10;
/// A shorter message is counted as this long, which is about what keeping any message costs.
const LEAST_MESSAGE_BYTES: usize = 512;

/// A message, with the memory that is reserved for it.
pub(super) type ReservedMessage = (Incoming, Grant);

/// The messages that have been read, on their way to the pool.
struct Gathered {
    intake: mpsc::Sender<Vec<ReservedMessage>>,
    arrivals: Vec<ReservedMessage>,
    bytes: usize,
}

impl Gathered {
    async fn push(&mut self, arrival: ReservedMessage) {
        let length = arrival.0.len().max(LEAST_MESSAGE_BYTES);
        if length > GATHERED_BYTES {
            self.send().await;
        }
        self.arrivals.push(arrival);
        self.bytes += length;
        if self.bytes >= GATHERED_BYTES {
            self.send().await;
        }
    }

    async fn send(&mut self) {
        if std::mem::take(&mut self.bytes) > 0 {
            let _ = self.intake.send(std::mem::take(&mut self.arrivals)).await;
        }
    }

    /// Awaits `step`. If it is not ready at once, the gathered messages are sent on first: their
    /// answers must not be delayed, and they may hold the very memory that `step` is waiting for.
    ///
    /// The caller pins `step`, since moving it here would cost a short message a tenth of its time.
    async fn send_before_waiting<T>(&mut self, mut step: Pin<&mut impl Future<Output = T>>) -> T {
        let at_hand = step.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        match at_hand {
            Poll::Ready(result) => result,
            // Poll both together. Otherwise `step` could hold memory that the pool needs before it
            // can take the messages.
            Poll::Pending => tokio::join!(self.send(), step).1,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Admission<'a> {
    pub shared: &'a Shared,
    pub call: &'a Call,
    pub record: &'a CallRecord,
}

impl Admission<'_> {
    /// Reads to the end of the request or its first error, and sends on every message before that.
    pub async fn run(
        self,
        reader: &mut Reader,
        intake: mpsc::Sender<Vec<ReservedMessage>>,
    ) -> Result<(), Status> {
        let mut gathered = Gathered { intake, arrivals: Vec::new(), bytes: 0 };
        let ended = self.gather(reader, &mut gathered).await;
        gathered.send().await;
        ended
    }

    async fn gather(self, reader: &mut Reader, gathered: &mut Gathered) -> Result<(), Status> {
        let is_unary = self.call.method == Method::Solve;
        while gathered.send_before_waiting(pin!(self.has_message(reader))).await? {
            // Wait until the pool can take more, so that no message is read only to sit in memory.
            if gathered.intake.capacity() == 0 {
                let _ = gathered.intake.reserve().await;
            }
            let arrival = gathered.send_before_waiting(pin!(self.message(reader))).await?;
            gathered.push(arrival).await;
            if is_unary {
                return Ok(());
            }
        }
        if is_unary { Err(undecodable("the call has no message")) } else { Ok(()) }
    }

    async fn has_message(self, reader: &mut Reader) -> Result<bool, Status> {
        tokio::select! {
            biased;
            has_message = reader.has_message() => has_message,
            status = self.idle_timeout() => Err(status),
        }
    }

    /// Reads the message that has begun to arrive, after reserving memory for it.
    async fn message(self, reader: &mut Reader) -> Result<ReservedMessage, Status> {
        let Shared { limits, metrics, .. } = self.shared;
        let failed = |error| match error {
            ReadError::Failed(status) => status,
            ReadError::Stalled => {
                metrics.refuse(Limit::StallTimeout);
                Status::unavailable(
                    "the client stalled in the middle of a message, or did not end its unary call (--stall-timeout)",
                )
            }
        };
        let prefix = reader.prefix().await.map_err(failed)?;
        if prefix.length > limits.message_bytes {
            metrics.refuse(Limit::MessageBytes);
            return Err(Status::out_of_range(format!(
                "a message has {} bytes, past the limit of {} (--max-message-bytes); send smaller requests",
                prefix.length, limits.message_bytes
            )));
        }
        let grant = self.call.shares.messages.take(prefix.length.max(LEAST_MESSAGE_BYTES)).await;
        let message = reader.message(prefix).await.map_err(failed)?;
        self.record.received(metrics, prefix.total_bytes());
        if self.call.method == Method::Solve {
            reader.expect_end().await.map_err(failed)?;
        }
        Ok((message, grant))
    }

    /// Runs while a stream is between messages. Once all of its answers have been sent, it counts
    /// the stream as idle, and resolves if that lasts longer than `--idle-timeout`.
    async fn idle_timeout(self) -> Status {
        let Shared { limits, metrics, .. } = self.shared;
        // A puzzle holds its message's memory until it is solved, and then its answer's until that is sent.
        let shares = &self.call.shares;
        for share in [&shares.messages, &shares.inflated, &shares.answers] {
            share.released().await;
        }
        let _idle = GaugeGuard::new(&metrics.idle_streams);
        let Some(timeout) = limits.idle_timeout else { return std::future::pending().await };
        tokio::time::sleep(timeout).await;
        metrics.refuse(Limit::IdleTimeout);
        Status::unavailable(format!(
            "the stream was idle for {} (--idle-timeout); open another when there is work",
            humantime::format_duration(timeout)
        ))
    }
}
