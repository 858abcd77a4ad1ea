//! Turns a stream's messages into chunks for the pool: splits heavy requests, and gathers light
//! ones that have already arrived, without ever waiting for more.

use super::Shared;
use super::chunk::{Chunk, Cost, Pace, Solved};
use super::config::Shares;
use super::inbox::{Inbox, Message};
use super::metrics::Limit;
use super::stream::Call;
use crate::pool::{Failed, Submitter};
use crate::wire::{self, PuzzleFields, Undecodable};
use std::ops::Range;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;
use tonic::Status;

/// A longer message is surveyed in the pool, so that it cannot hold up an I/O thread.
const SURVEYED_IN_PLACE: usize = 1 << 20;

/// A run of whole puzzles in a message.
type Piece = (Range<usize>, Cost);

pub(super) struct Intake<'a> {
    shared: &'a Arc<Shared>,
    call: &'a Call,
    shares: &'a Shares<'a>,
    submitter: Submitter<'a, Solved>,
    pace: Arc<Pace>,
    gathered: Chunk,
}

impl<'a> Intake<'a> {
    pub fn new(
        shared: &'a Arc<Shared>,
        call: &'a Call,
        shares: &'a Shares<'a>,
        submitter: Submitter<'a, Solved>,
    ) -> Self {
        Self { shared, call, shares, submitter, pace: Arc::default(), gathered: Chunk::default() }
    }

    /// Reads to the end of the request or its first error. Every puzzle before that is submitted.
    pub async fn run(mut self, inbox: &mut Inbox) -> Result<(), Status> {
        let ended = self.read(inbox).await;
        self.submit().await;
        ended
    }

    async fn read(&mut self, inbox: &mut Inbox) -> Result<(), Status> {
        let (shared, shares) = (self.shared, self.shares);
        loop {
            let mut next = pin!(inbox.next(shared, &shares.messages));
            let at_hand = next.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            let message = match at_hand {
                Poll::Ready(message) => message,
                Poll::Pending => {
                    self.submit().await;
                    next.await
                }
            };
            match (message?, self.call.unary) {
                (Some(message), true) => return self.take(message).await,
                (Some(message), false) => self.take(message).await?,
                (None, true) => {
                    return Err(Status::internal("undecodable request: the call has no message"));
                }
                (None, false) => return Ok(()),
            }
        }
    }

    async fn take(&mut self, mut message: Message) -> Result<(), Status> {
        if message.compressed {
            self.submit().await;
            message = self.inflate(message).await?;
        }
        let (unary, most_work) = (self.call.unary, self.pace.work_a_chunk());
        let (message, pieces) = if message.bytes.len() <= SURVEYED_IN_PLACE {
            survey(self.shared, message, unary, most_work)?
        } else {
            self.submit().await;
            let shared = Arc::clone(self.shared);
            let ticket = self
                .submitter
                .lane
                .submit_first(move |_, _| survey(&shared, message, unary, most_work));
            ticket.await.map_err(|_| Failed)??
        };

        let message = Arc::new(message);
        for (range, cost) in pieces {
            if !self.gathered.cost.has_room_for(cost, most_work) {
                self.submit().await;
            }
            self.gathered.push(Arc::clone(&message), range, cost);
        }
        Ok(())
    }

    /// The inflated size is unknown, so this reserves a guess, and a larger one when that fails.
    async fn inflate(&self, message: Message) -> Result<Message, Status> {
        let unnamed = || {
            Status::internal("undecodable request: it is compressed, but grpc-encoding is not set")
        };
        let encoding = self.call.encoding.ok_or_else(unnamed)?;
        let (message, limit) = (Arc::new(message), self.shared.limits.message_bytes);
        let mut guess = (8 * message.bytes.len()).max(64 << 10);
        loop {
            let (room, source) = (guess.min(limit), Arc::clone(&message));
            let mut grant = self.shares.inflated.take(room).await;
            let ticket =
                self.submitter.lane.submit_first(move |_, _| encoding.inflate(&source.bytes, room));
            match ticket.await.map_err(|_| Failed)? {
                Ok(Some(bytes)) => {
                    grant.shrink_to(bytes.len());
                    return Ok(Message { bytes, compressed: false, _grant: grant });
                }
                Ok(None) if room < limit => guess *= 8,
                Ok(None) => {
                    self.shared.metrics.refuse(Limit::MessageBytes);
                    return Err(Status::resource_exhausted(format!(
                        "a message is past the limit of {limit} bytes (--max-message-bytes) after decompression"
                    )));
                }
                Err(error) => {
                    return Err(Status::internal(format!("undecodable request: {error}")));
                }
            }
        }
    }

    async fn submit(&mut self) {
        if self.gathered.cost.puzzles == 0 {
            return;
        }
        let chunk = self.gathered.take();
        let (shared, pace, encoding) =
            (Arc::clone(self.shared), Arc::clone(&self.pace), self.call.reply_encoding);
        let shares = self.shares;
        let prepare = async move {
            let answer_room = shares.answers.take(chunk.cost.answer_bytes).await;
            let search_room = match chunk.cost.search_bytes {
                0 => None,
                bytes => Some(shares.search.take(bytes).await),
            };
            let queued = Instant::now();
            move |solver: &mut _, stop: &dyn Fn() -> bool| {
                let (began, work) = (Instant::now(), chunk.cost.work);
                let solved = chunk.solve(solver, stop, shared.limits.puzzle, encoding, answer_room);
                drop(search_room);
                let took = began.elapsed();
                pace.learn(work, took);
                shared.metrics.chunk_solved(began - queued, took);
                solved
            }
        };
        self.submitter.submit(prepare).await;
    }
}

/// Checks that a message decodes and is within its count of puzzles, and cuts it into pieces.
fn survey(
    shared: &Shared,
    mut message: Message,
    unary: bool,
    most_work: usize,
) -> Result<(Message, Vec<Piece>), Status> {
    if unary {
        message.bytes = wire::merge_unary(message.bytes)?;
    }
    let (mut pieces, mut piece) = (Vec::new(), Piece::default());
    for (index, found) in wire::puzzles(&message.bytes).enumerate() {
        let limit = shared.limits.puzzles;
        if index == limit {
            shared.metrics.refuse(Limit::Puzzles);
            return Err(Status::resource_exhausted(format!(
                "a request is past the limit of {limit} puzzles (--max-puzzles); send smaller requests"
            )));
        }
        let (encoded, end) = found?;
        let cost = Cost::of(&PuzzleFields::decode(encoded)?, encoded.len(), shared.limits.puzzle);
        if !piece.1.has_room_for(cost, most_work) {
            let rest = (piece.0.end..piece.0.end, Cost::default());
            pieces.push(std::mem::replace(&mut piece, rest));
        }
        piece.0.end = end;
        piece.1 += cost;
    }
    pieces.extend((piece.1.puzzles > 0).then_some(piece));
    Ok((message, pieces))
}

impl From<Undecodable> for Status {
    fn from(error: Undecodable) -> Self {
        Self::internal(format!("undecodable request: {error}"))
    }
}

impl From<Failed> for Status {
    fn from(error: Failed) -> Self {
        Self::internal(error.to_string())
    }
}
