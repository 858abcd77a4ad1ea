//! Decompresses and decodes a stream's messages on the pool, and returns their batches in order.
//! Memory is reserved before each step.
//!
//! When requests queue up, other threads decode them ahead of their turn. Such a request holds its
//! memory until the earlier ones are answered, so the earlier ones must never have to wait for that
//! memory. It therefore comes from a separate budget, and only if it is free at once. Otherwise the
//! request waits for its turn.

use super::admission::ReservedMessage;
use super::budget::{Grant, RECOMMENDED_BYTES};
use super::grpc::{Incoming, undecodable};
use super::method::{Call, Method};
use super::metrics::Limit;
use super::shared::Shared;
use crate::batch::Batch;
use crate::pool::{Caller, TaskHandle, yield_if_turn_is_over};
use crate::wire::{self, Decoder, Refusal, RequestKind, RequestLimits};
use bytes::Bytes;
use std::collections::VecDeque;
use std::sync::Arc;
use tokio::sync::mpsc;
use tonic::Status;

/// A stream's first message is expected to inflate to this many times its length.
const FIRST_INFLATED_PER_BYTE: usize = 8;
const LEAST_INFLATED_BYTES: usize = 64 << 10;
/// Shorter requests are decoded in turn, since that is quicker than waking another thread.
const LEAST_BYTES_AHEAD: usize = 32 << 10;
/// Uncompressed requests are also decoded in turn if the last batch took less memory than this.
/// That is so for large or uniform bitmaps, which need almost no decoding.
const LEAST_DECODED_AHEAD: usize = 8 << 10;

/// The grants that a batch needs: those of the messages that it borrows from, and its own.
pub(super) type BatchGrants = (Arc<Vec<Grant>>, Option<Grant>);

/// Messages that are decoded together, and their memory.
struct Requests {
    messages: Messages,
    grants: Vec<Grant>,
}

enum Messages {
    Plain(Vec<Incoming>),
    Compressed(Incoming),
}

/// Requests whose decoding has begun.
struct PartlyDecoded {
    decoder: Decoder,
    grants: Arc<Vec<Grant>>,
    /// Their length before and after inflating, if they were compressed.
    inflation: Option<(usize, usize)>,
}

enum Queued {
    Waiting(Requests),
    /// Being decoded on another thread. The result has the first batch and its memory. It is the
    /// requests themselves if they did not inflate within the memory that was reserved.
    Ahead(TaskHandle<Result<(PartlyDecoded, Batch, usize), Requests>>),
}

pub(super) struct Decoding {
    shared: Arc<Shared>,
    call: Arc<Call>,
    caller: Caller,
    arrivals: mpsc::Receiver<Vec<ReservedMessage>>,
    current: Option<PartlyDecoded>,
    queue: VecDeque<Queued>,
    /// The expected compression ratio: a little more than that of the latest compressed message.
    inflated_per_byte: usize,
    /// The memory that the latest batch took.
    decoded_bytes: usize,
}

impl Decoding {
    pub fn new(
        shared: Arc<Shared>,
        call: Arc<Call>,
        caller: Caller,
        arrivals: mpsc::Receiver<Vec<ReservedMessage>>,
    ) -> Self {
        let (current, queue, inflated_per_byte) = (None, VecDeque::new(), FIRST_INFLATED_PER_BYTE);
        Self {
            shared,
            call,
            caller,
            arrivals,
            current,
            queue,
            inflated_per_byte,
            decoded_bytes: usize::MAX,
        }
    }

    /// The next batch, until the messages end or one is refused.
    pub async fn next(&mut self) -> Result<Option<(Batch, BatchGrants)>, Status> {
        loop {
            yield_if_turn_is_over().await;
            if let Some(ended) =
                self.current.take_if(|partly_decoded| partly_decoded.decoder.is_done())
            {
                ended.decoder.finish().map_err(|refusal| self.refuse(refusal))?;
            }
            if let Some(PartlyDecoded { decoder, grants, .. }) = &mut self.current {
                // Make a smaller batch rather than wait for memory that other streams' clients
                // hold.
                let share = &self.call.shares.decoded;
                let room =
                    decoder.room_wanted().min(decoder.least_room() + share.available_bytes());
                let mut grant = share.take(room).await;
                let (batch, memory) = decoder.next_batch(room);
                grant.shrink_to(memory);
                self.decoded_bytes = memory;
                return Ok(Some((batch, (Arc::clone(grants), Some(grant)))));
            }
            let requests = match self.next_queued().await {
                None => return Ok(None),
                Some(Queued::Waiting(requests)) => requests,
                Some(Queued::Ahead(task)) => match task.await? {
                    Err(requests) => requests,
                    Ok((partly_decoded, batch, memory)) => {
                        self.decoded_bytes = memory;
                        let grants = (Arc::clone(&partly_decoded.grants), None);
                        self.go_on_with(partly_decoded);
                        return Ok(Some((batch, grants)));
                    }
                },
            };
            let partly_decoded = self.begin_in_turn(requests).await?;
            self.go_on_with(partly_decoded);
        }
    }

    fn go_on_with(&mut self, partly_decoded: PartlyDecoded) {
        if let Some((compressed, inflated)) = partly_decoded.inflation {
            self.inflated_per_byte = 1 + (inflated + inflated / 4) / compressed.max(1);
        }
        self.current = Some(partly_decoded);
    }

    /// The next requests in order. If several are queued, it first starts decoding one on each
    /// thread.
    async fn next_queued(&mut self) -> Option<Queued> {
        if self.queue.is_empty() {
            let arrivals = self.arrivals.recv().await?;
            self.enqueue(arrivals);
        }
        let threads = self.shared.pool.threads();
        while self.queue.len() < threads
            && let Ok(arrivals) = self.arrivals.try_recv()
        {
            self.enqueue(arrivals);
        }
        if let count @ 2.. = self.queue.len().min(threads) {
            for _ in 0..count {
                let queued = match self.queue.pop_front()? {
                    Queued::Waiting(requests) => self.begin_ahead(requests),
                    ahead => ahead,
                };
                self.queue.push_back(queued);
            }
            self.queue.rotate_right(count);
        }
        self.queue.pop_front()
    }

    /// Queues messages. Consecutive uncompressed ones are decoded together.
    fn enqueue(&mut self, arrivals: Vec<ReservedMessage>) {
        let mut arrivals = arrivals.into_iter().peekable();
        while let Some((first, grant)) = arrivals.next() {
            let requests = if first.is_compressed {
                Requests { messages: Messages::Compressed(first), grants: vec![grant] }
            } else {
                let later = std::iter::from_fn(|| arrivals.next_if(|next| !next.0.is_compressed));
                let (messages, grants) = std::iter::once((first, grant)).chain(later).unzip();
                Requests { messages: Messages::Plain(messages), grants }
            };
            self.queue.push_back(Queued::Waiting(requests));
        }
    }

    fn expected_length(&self, compressed: usize) -> usize {
        compressed.saturating_mul(self.inflated_per_byte).min(self.shared.limits.message_bytes)
    }

    /// Starts decoding requests on another thread, if they are large enough and their memory is
    /// free now.
    fn begin_ahead(&self, requests: Requests) -> Queued {
        let (length, inflated_room) = match &requests.messages {
            Messages::Plain(messages) => (messages.iter().map(Incoming::len).sum(), 0),
            Messages::Compressed(message) => [self.expected_length(message.len()); 2].into(),
        };
        let is_worth_it = length >= LEAST_BYTES_AHEAD
            && (inflated_room > 0 || self.decoded_bytes >= LEAST_DECODED_AHEAD);
        let room = Decoder::usual_room(length);
        let reserve = || self.call.shares.ahead.try_take(inflated_room + room);
        let Some(mut grant) = is_worth_it.then(reserve).flatten() else {
            return Queued::Waiting(requests);
        };
        let (call, limits) = (Arc::clone(&self.call), self.shared.limits.request);
        Queued::Ahead(self.caller.spawn(|_| async move {
            let Requests { messages, mut grants } = requests;
            let (messages, inflation) = match messages {
                Messages::Plain(messages) => (messages, None),
                Messages::Compressed(message) => {
                    let compressed = Incoming::join(vec![message]);
                    let Ok(Some(inflated)) = inflate(&call, &compressed, inflated_room) else {
                        return Err(Requests {
                            messages: Messages::Compressed(compressed.into()),
                            grants,
                        });
                    };
                    let inflation = (compressed.len(), inflated.len());
                    (vec![inflated.into()], Some(inflation))
                }
            };
            let mut decoder = decoder_of(call.method, messages, limits);
            let (batch, memory) = decoder.next_batch(room);
            grant.shrink_to(inflation.map_or(0, |(_, inflated)| inflated) + memory);
            grants.push(grant);
            Ok((PartlyDecoded { decoder, grants: Arc::new(grants), inflation }, batch, memory))
        }))
    }

    async fn begin_in_turn(&self, requests: Requests) -> Result<PartlyDecoded, Status> {
        let (mut messages, grants, inflation) = match requests.messages {
            Messages::Plain(messages) => (messages, requests.grants, None),
            Messages::Compressed(message) => {
                let compressed = Incoming::join(vec![message]);
                let (inflated, grant) = self.inflate_in_turn(&compressed).await?;
                let inflation = (compressed.len(), inflated.len());
                (vec![inflated.into()], vec![grant], Some(inflation))
            }
        };
        if self.call.method == Method::Solve {
            let merged = wire::merge_unary(Incoming::join(messages)).map_err(undecodable)?;
            messages = vec![merged.into()];
        }
        let decoder = decoder_of(self.call.method, messages, self.shared.limits.request);
        Ok(PartlyDecoded { decoder, grants: Arc::new(grants), inflation })
    }

    /// Inflates a message whose inflated length is unknown. Waiting for more memory while holding
    /// some could deadlock, so if the message outgrows the guess, this returns its memory and
    /// starts again with more.
    async fn inflate_in_turn(&self, compressed: &[u8]) -> Result<(Bytes, Grant), Status> {
        let limit = self.shared.limits.message_bytes;
        let share = &self.call.shares.inflated;
        let guess = self.expected_length(compressed.len()).max(LEAST_INFLATED_BYTES).min(limit);
        // If the guess would have to wait, try a small size first, so that a small request does not
        // queue behind large ones.
        let free = share.most_at_once();
        let small = free.min(RECOMMENDED_BYTES);
        let mut room = if free < guess && compressed.len() < small { small } else { guess };
        loop {
            let mut grant = share.take(room).await;
            if let Some(inflated) = inflate(&self.call, compressed, room)? {
                grant.shrink_to(inflated.len());
                return Ok((inflated, grant));
            } else if room == limit {
                self.shared.metrics.refuse(Limit::MessageBytes);
                return Err(Status::resource_exhausted(format!(
                    "a message is past the limit of {limit} bytes (--max-message-bytes) after decompression"
                )));
            }
            room = room.saturating_mul(3).clamp(guess, limit);
            drop(grant);
            yield_if_turn_is_over().await;
        }
    }

    fn refuse(&self, refusal: Refusal) -> Status {
        match refusal {
            Refusal::Undecodable(cause) => undecodable(cause),
            Refusal::Inconsistent(invalid) => Status::invalid_argument(invalid.message),
            Refusal::TooManyPuzzles => {
                self.shared.metrics.refuse(Limit::Puzzles);
                Status::resource_exhausted(format!(
                    "a request is past the limit of {} puzzles (--max-puzzles); send smaller requests",
                    self.shared.limits.request.puzzles
                ))
            }
        }
    }
}

/// Inflates a message, or returns `None` if the result is longer than `room`.
fn inflate(call: &Call, compressed: &[u8], room: usize) -> Result<Option<Bytes>, Status> {
    let unnamed = || undecodable("it is compressed, but grpc-encoding is not set");
    let encoding = call.options.request_encoding.ok_or_else(unnamed)?;
    Ok(encoding.inflate(compressed, room).map_err(undecodable)?.map(Bytes::from))
}

fn decoder_of(method: Method, messages: Vec<Incoming>, limits: RequestLimits) -> Decoder {
    let kind = match method {
        Method::Solve | Method::SolveBatch => RequestKind::Puzzles,
        Method::SolveStacks => RequestKind::Stack,
    };
    let lengths: Vec<_> = messages.iter().map(Incoming::len).collect();
    Decoder::new(kind, Incoming::join(messages), lengths, limits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::PieceSizer;
    use crate::server::grpc::CallOptions;
    use crate::wire::proto;
    use prost::Message;
    use std::sync::Barrier;

    /// A frame that waits for the others as it is dropped, which is in the middle of its decoding.
    struct Frame(Vec<u8>, Arc<Barrier>);

    impl AsRef<[u8]> for Frame {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }

    impl Drop for Frame {
        fn drop(&mut self) {
            self.1.wait();
        }
    }

    #[tokio::test]
    async fn every_thread_decodes_one_of_a_streams_requests_at_once_and_order_is_kept() {
        const THREADS: usize = 3;
        let shared = Arc::new(Shared::with_threads(THREADS));
        let call = Arc::new(Call {
            method: Method::SolveBatch,
            options: CallOptions::parse(&http::HeaderMap::new()).unwrap(),
            sizer: PieceSizer::new(Arc::default()),
            shares: shared.shares_of_a_stream(),
        });
        let ((sender, arrivals), all_decoding) =
            (mpsc::channel(THREADS), Arc::new(Barrier::new(THREADS)));
        for number in 0..THREADS {
            let (id, rows) = (number.to_string(), vec!["0".repeat(LEAST_BYTES_AHEAD)]);
            let puzzles = vec![proto::Puzzle { id, rows, ..Default::default() }];
            let bytes = proto::SolveBatchRequest { puzzles }.encode_to_vec();
            let (mut message, length) = (Incoming::default(), bytes.len());
            let mut frame = Bytes::from_owner(Frame(bytes, Arc::clone(&all_decoding)));
            // In two parts, so that they are copied together and the frame is dropped.
            message.push(&mut frame, length / 2);
            message.push(&mut frame, length - length / 2);
            sender.try_send(vec![(message, call.shares.messages.take(length).await)]).unwrap();
        }
        drop(sender);
        let caller = shared.pool.caller();
        let mut decoding = Decoding::new(Arc::clone(&shared), call, caller.clone(), arrivals);
        let ids = caller.spawn_preparing(async move {
            let mut ids = Vec::new();
            while let Some((batch, _)) = decoding.next().await.unwrap() {
                ids.extend_from_slice(batch.id(0));
            }
            ids
        });
        let ended = tokio::time::timeout(std::time::Duration::from_secs(120), ids).await;
        assert_eq!(ended.expect("they were decoded one after another").unwrap(), b"012");
    }
}
