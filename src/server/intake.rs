//! The pool's part in taking requests: it inflates and decodes a stream's messages, cuts their
//! puzzles into pieces, and starts a job for each. Memory is reserved before each of those steps.

use super::admission::Arrival;
use super::budget::{Grant, Share};
use super::grpc::{Incoming, Outgoing, undecodable};
use super::method::{Call, Method};
use super::metrics::{Limit, Tally};
use super::shared::Shared;
use crate::batch::{Batch, Cutter, Piece};
use crate::ordered::Starter;
use crate::pool::{Caller, Stop, Ticket, with_solver};
use crate::search::Stopped;
use crate::wire::{self, Decoder, Refusal};
use bytes::Bytes;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::mpsc;
use tonic::Status;

/// What is first reserved for decoding: this many times the messages' bytes, within these bounds.
const DECODED_PER_BYTE: usize = 4;
const FIRST_DECODED_BYTES: [usize; 2] = [4 << 10, 1 << 20];
/// Likewise for inflating, from this least.
const INFLATED_PER_BYTE: usize = 8;
const LEAST_INFLATED_BYTES: usize = 64 << 10;

/// A piece's responses, with the memory that is reserved for them until they are sent.
pub(super) struct Reply {
    pub messages: Vec<Outgoing>,
    pub tally: Tally,
    pub grant: Grant,
}

pub(super) type Job = Ticket<Result<Reply, Stopped>>;

pub(super) struct Intake {
    pub shared: Arc<Shared>,
    pub call: Arc<Call>,
    pub caller: Caller,
    pub jobs: Starter<Job>,
    /// The position in the stream of the next puzzle.
    pub next_index: u64,
}

/// Runs a step whose need of memory is not known beforehand. The step gives `None` if the room that
/// was reserved is too little, and runs again with more; or else its result and what that takes.
async fn within_memory<T>(
    share: &Share,
    (mut room, most): (usize, usize),
    step: impl Fn(usize) -> Result<Option<(T, usize)>, Status>,
) -> Result<(T, Grant), Status> {
    loop {
        let mut grant = share.take(room).await;
        if let Some((result, used)) = step(room)? {
            grant.shrink_to(used);
            return Ok((result, grant));
        }
        room = room.saturating_mul(3).min(most);
    }
}

impl Intake {
    /// Takes messages until there are no more, or one is refused. Every puzzle before that gets a job.
    pub async fn run(mut self, mut arrivals: mpsc::Receiver<Vec<Arrival>>) -> Result<(), Status> {
        while let Some(arrivals) = arrivals.recv().await {
            let mut arrivals = arrivals.into_iter().peekable();
            while let Some(first) = arrivals.next() {
                let (mut messages, mut grants) = (vec![first.0], vec![first.1]);
                if messages[0].is_compressed {
                    let (message, grant) = self.inflate(Incoming::join(messages)).await?;
                    (messages, grants) = (vec![message], vec![grant]);
                } else {
                    let plain =
                        std::iter::from_fn(|| arrivals.next_if(|next| !next.0.is_compressed));
                    for (message, grant) in plain {
                        messages.push(message);
                        grants.push(grant);
                    }
                }
                let ((batch, ended), grant) = self.decode(messages).await?;
                grants.push(grant);
                self.start_jobs(batch, Arc::new(grants)).await;
                ended?;
            }
        }
        Ok(())
    }

    async fn inflate(&self, compressed: Bytes) -> Result<(Incoming, Grant), Status> {
        let unnamed = || undecodable("it is compressed, but grpc-encoding is not set");
        let encoding = self.call.options.request_encoding.ok_or_else(unnamed)?;
        let limit = self.shared.limits.message_bytes;
        let guess = (INFLATED_PER_BYTE * compressed.len()).max(LEAST_INFLATED_BYTES).min(limit);
        within_memory(&self.call.shares.inflated, (guess, limit), |room| {
            match encoding.inflate(&compressed, room).map_err(undecodable)? {
                Some(message) => {
                    let length = message.len();
                    Ok(Some((Incoming::from(message), length)))
                }
                None if room < limit => Ok(None),
                None => {
                    self.shared.metrics.refuse(Limit::MessageBytes);
                    Err(Status::resource_exhausted(format!(
                        "a message is past the limit of {limit} bytes (--max-message-bytes) after decompression"
                    )))
                }
            }
        })
        .await
    }

    /// The puzzles of the messages before any that is refused, and why that one is.
    async fn decode(
        &self,
        messages: Vec<Incoming>,
    ) -> Result<((Batch, Result<(), Status>), Grant), Status> {
        let (method, limits) = (self.call.method, self.shared.limits.request);
        let mut lengths: Vec<_> = messages.iter().map(Incoming::len).collect();
        let mut buffer = Incoming::join(messages);
        if method == Method::Solve {
            buffer = wire::merge_unary(buffer).map_err(undecodable)?;
            lengths[0] = buffer.len();
        }
        let [least, most] = FIRST_DECODED_BYTES;
        let guess = (DECODED_PER_BYTE * buffer.len()).clamp(least, most);
        within_memory(&self.call.shares.decoded, (guess, usize::MAX), |room| {
            let (mut decoder, mut rest) = (Decoder::new(buffer.clone(), limits, room), &buffer[..]);
            let decoded = lengths.iter().try_for_each(|&length| {
                let message = rest.split_off(..length).unwrap_or_default();
                match method {
                    Method::Solve | Method::SolveBatch => decoder.add_puzzles(message),
                    Method::SolveStacks => decoder.add_stack(message),
                }
            });
            let (batch, memory) = decoder.finish();
            let memory = memory + Cutter::memory_for(&batch);
            let ended = match decoded {
                Err(Refusal::OutOfRoom) => return Ok(None),
                _ if memory > room => return Ok(None),
                Ok(()) => Ok(()),
                Err(Refusal::Undecodable(cause)) => Err(undecodable(cause)),
                Err(Refusal::Inconsistent(invalid)) => Err(Status::invalid_argument(invalid.message)),
                Err(Refusal::TooManyPuzzles) => {
                    self.shared.metrics.refuse(Limit::Puzzles);
                    Err(Status::resource_exhausted(format!(
                        "a request is past the limit of {} puzzles (--max-puzzles); send smaller requests",
                        limits.puzzles
                    )))
                }
            };
            Ok(Some(((batch, ended), memory)))
        })
        .await
    }

    /// `grants` are for the batch's memory, and are kept until its last piece is answered.
    async fn start_jobs(&mut self, batch: Batch, grants: Arc<Vec<Grant>>) {
        let Self { shared, call, caller, jobs, next_index } = self;
        let mut cutter = Cutter::new(batch);
        while !cutter.is_done() && jobs.room(|| shared.pool.depth()).await {
            let piece = cutter.next(&call.sizer.capacity());
            let answers_grant = call.shares.answers.take_sparingly(piece.weight.bytes_out).await;
            let search_grant = match piece.weight.search_bytes {
                bytes if bytes <= shared.budgets.kept_per_thread => None,
                bytes => Some(call.shares.search.take(bytes).await),
            };
            let first_index = *next_index;
            *next_index += piece.rows.len() as u64;
            let reserved = ReservedPiece {
                shared: Arc::clone(shared),
                call: Arc::clone(call),
                piece,
                first_index,
                queued: Instant::now(),
                _batch_grants: Arc::clone(&grants),
                search_grant,
                answers_grant,
            };
            jobs.push(caller.spawn(|stop| reserved.answer(stop)));
        }
    }
}

/// A piece, with all the memory that it needs.
struct ReservedPiece {
    shared: Arc<Shared>,
    call: Arc<Call>,
    piece: Piece,
    first_index: u64,
    queued: Instant,
    _batch_grants: Arc<Vec<Grant>>,
    search_grant: Option<Grant>,
    answers_grant: Grant,
}

impl ReservedPiece {
    async fn answer(self, stop: Stop) -> Result<Reply, Stopped> {
        let Self {
            shared,
            call,
            piece,
            first_index,
            queued,
            _batch_grants,
            search_grant,
            answers_grant: mut grant,
        } = self;
        let (began, rows) = (Instant::now(), piece.rows.clone());
        let searched = call.sizer.search(&piece, &stop);
        with_solver(|solver| solver.keep_at_most(shared.budgets.kept_per_thread));
        drop(search_grant);
        shared.metrics.piece_solved(began - queued, began.elapsed());

        let (answers, id_limit) = (piece.answers(searched?).await, shared.limits.request.id_bytes);
        if answers.len() < rows.len() {
            return Err(Stopped);
        }
        let tally = Tally::of(&answers, |row| rows.id(row).len() > id_limit);
        let responses = match call.method {
            Method::Solve | Method::SolveBatch => {
                vec![wire::encode_answers(first_index, &rows, answers, id_limit)]
            }
            Method::SolveStacks => wire::encode_stack_answers(first_index, &rows, answers),
        };
        let ready = |response| Outgoing::new(response, call.options.response_encoding);
        let messages: Vec<_> = responses.into_iter().map(ready).collect();
        grant.shrink_to(messages.iter().map(Outgoing::len).sum());
        Ok(Reply { messages, tally, grant })
    }
}
