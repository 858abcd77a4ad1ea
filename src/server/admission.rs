//! Takes in a stream's requests one at a time: reserves the memory for each step before the step
//! runs, checks the limits, inflates and decodes.

use super::chunk::{Request, Reserved};
use super::config::Shares;
use super::grpc::{ReadError, Reader, undecodable};
use super::method::{Call, Method};
use super::metrics::{Counted, Limit};
use super::shared::Shared;
use crate::pool::{Caller, Failed, Grant};
use crate::wire;
use std::sync::Arc;
use tonic::Status;

/// A longer message is decoded in the pool, so that it cannot hold up an I/O thread.
const MOST_DECODED_IN_PLACE: usize = 1 << 20;
/// Less decoded memory than this is not worth a reservation. A message's own is never smaller.
const LEAST_RESERVED: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Admission<'a> {
    pub shared: &'a Arc<Shared>,
    pub call: &'a Call,
    pub shares: &'a Shares<'a>,
    pub caller: &'a Caller,
}

impl Admission<'_> {
    /// The next request and its count of puzzles, or `None` after the last.
    pub async fn next<R: Request>(
        self,
        reader: &mut Reader,
    ) -> Result<Option<(Reserved<R>, usize)>, Status> {
        let Some((message, grant)) = self.next_message(reader).await? else { return Ok(None) };
        let (limits, method) = (self.shared.limits, self.call.method);
        let counted = self.run_on(message, move |mut message| {
            if method == Method::Solve {
                message = wire::merge_unary(message)?;
            }
            R::count(&message, &limits).map(|count| (message, count))
        });
        let (message, count) = counted.await?.map_err(undecodable)?;
        if count > limits.puzzles {
            self.shared.metrics.refuse(Limit::Puzzles);
            return Err(Status::resource_exhausted(format!(
                "a request is past the limit of {} puzzles (--max-puzzles); send smaller requests",
                limits.puzzles
            )));
        }
        let decoded_grant = match R::decoded_bytes(count) {
            ..LEAST_RESERVED => None,
            bytes => Some(self.shares.decoded.take(bytes).await),
        };
        let request = self.run_on(message, move |message| R::decode(message, count)).await??;
        Ok(Some((Reserved { request, _grants: (grant, decoded_grant) }, count)))
    }

    async fn next_message(self, reader: &mut Reader) -> Result<Option<(Vec<u8>, Grant)>, Status> {
        let Shared { limits, metrics, .. } = &**self.shared;
        let failed = |error| match error {
            ReadError::Failed(status) => status,
            ReadError::Stalled => {
                metrics.refuse(Limit::StallTimeout);
                Status::unavailable(
                    "the client stalled in the middle of a message, or did not end its unary call (--stall-timeout)",
                )
            }
        };
        let is_unary = self.call.method == Method::Solve;
        let has_message = tokio::select! {
            biased;
            has_message = reader.has_message() => has_message?,
            status = self.idle_timeout() => return Err(status),
        };
        if !has_message {
            return if is_unary { Err(undecodable("the call has no message")) } else { Ok(None) };
        }
        let prefix = reader.prefix().await.map_err(failed)?;
        if prefix.length > limits.message_bytes {
            metrics.refuse(Limit::MessageBytes);
            return Err(Status::out_of_range(format!(
                "a message has {} bytes, past the limit of {} (--max-message-bytes); send smaller requests",
                prefix.length, limits.message_bytes
            )));
        }
        let grant = self.shares.messages.take(prefix.length.max(1)).await;
        let message = reader.message(prefix).await.map_err(failed)?;
        metrics.received_bytes.inc_by(prefix.total_bytes() as u64);
        if is_unary {
            reader.expect_end().await.map_err(failed)?;
        }
        Ok(Some(if prefix.compressed { self.inflate(message).await? } else { (message, grant) }))
    }

    /// For a stream that is between messages: counts it as idle once it is owed nothing, and
    /// resolves if that lasts too long.
    async fn idle_timeout(self) -> Status {
        let Shared { limits, metrics, .. } = &**self.shared;
        // Until their chunks have been submitted and solved, puzzles hold their message's memory.
        for share in [&self.shares.messages, &self.shares.inflated, &self.shares.answers] {
            share.released().await;
        }
        let _idle = Counted::new(&metrics.idle_streams);
        let Some(timeout) = limits.idle_timeout else { return std::future::pending().await };
        tokio::time::sleep(timeout).await;
        metrics.refuse(Limit::IdleTimeout);
        Status::unavailable(format!(
            "the stream was idle for {} (--idle-timeout); open another when there is work",
            humantime::format_duration(timeout)
        ))
    }

    /// The inflated size is unknown, so this reserves a guess, and a larger one when that fails.
    async fn inflate(self, compressed: Vec<u8>) -> Result<(Vec<u8>, Grant), Status> {
        let unnamed = || undecodable("it is compressed, but grpc-encoding is not set");
        let encoding = self.call.options.request_encoding.ok_or_else(unnamed)?;
        let (compressed, limit) = (Arc::new(compressed), self.shared.limits.message_bytes);
        let mut guess = (8 * compressed.len()).max(64 << 10);
        loop {
            let (room, source) = (guess.min(limit), Arc::clone(&compressed));
            let mut grant = self.shares.inflated.take(room).await;
            let ticket = self.caller.submit_first(move |_, _| encoding.inflate(&source, room));
            match ticket.await.map_err(|_| Failed)?.map_err(undecodable)? {
                Some(message) => {
                    grant.shrink_to(message.len());
                    return Ok((message, grant));
                }
                None if room < limit => guess *= 8,
                None => {
                    self.shared.metrics.refuse(Limit::MessageBytes);
                    return Err(Status::resource_exhausted(format!(
                        "a message is past the limit of {limit} bytes (--max-message-bytes) after decompression"
                    )));
                }
            }
        }
    }

    /// Runs a pass over a message: here if it is short, and otherwise in the pool.
    async fn run_on<T: Send + 'static>(
        self,
        message: Vec<u8>,
        pass: impl FnOnce(Vec<u8>) -> T + Send + 'static,
    ) -> Result<T, Failed> {
        if message.len() <= MOST_DECODED_IN_PLACE {
            return Ok(pass(message));
        }
        self.caller.submit_first(|_, _| pass(message)).await.map_err(|_| Failed)
    }
}

impl From<Failed> for Status {
    fn from(error: Failed) -> Self {
        Self::internal(error.to_string())
    }
}
