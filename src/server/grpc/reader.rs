//! Cuts a request body into messages. A prefix and its message are read in separate steps, so
//! that the caller can reserve memory in between.

use super::message::{Incoming, PREFIX_BYTES, Prefix};
use super::stall::{StallClock, Stalled};
use super::status::{client_gone, undecodable};
use bytes::{Buf, Bytes};
use http_body_util::BodyExt;
use std::time::Duration;
use tokio::time::timeout;
use tonic::Status;
use tonic::body::Body;

/// The slowest rate at which a message may arrive, once the stall timeout has passed. Otherwise a
/// trickle could hold its reserved memory for ever.
const SLOWEST_BYTES_PER_SECOND: usize = 16 << 10;

pub enum ReadError {
    /// The client stopped, or slowed to a trickle, with something still to send.
    Stalled,
    Failed(Status),
}

impl From<Status> for ReadError {
    fn from(status: Status) -> Self {
        Self::Failed(status)
    }
}

pub struct Reader {
    body: Body,
    clock: StallClock,
    /// What is left of the latest DATA frame.
    unread: Bytes,
}

impl Reader {
    pub fn new(body: Body, clock: StallClock) -> Self {
        Self { body, clock, unread: Bytes::new() }
    }

    /// Waits, for as long as it takes, until another message begins. False at the request's end.
    pub async fn has_message(&mut self) -> Result<bool, Status> {
        refill(&mut self.body, &mut self.unread).await
    }

    /// The prefix of a message that has begun.
    pub async fn prefix(&mut self) -> Result<Prefix, ReadError> {
        let mut bytes = [0; PREFIX_BYTES];
        for byte in &mut bytes {
            if self.unread.is_empty() && !self.refill_in_time().await? {
                return Err(cut_short());
            }
            *byte = self.unread.get_u8();
        }
        let unknown = |flag| undecodable(format_args!("its compression flag is {flag}"));
        Ok(Prefix::parse(bytes).map_err(unknown)?)
    }

    /// The message that follows `prefix`.
    pub async fn message(
        &mut self,
        Prefix { length, compressed }: Prefix,
    ) -> Result<Incoming, ReadError> {
        let mut bytes = Incoming::default();
        bytes.is_compressed = compressed;
        let mut began = None;
        loop {
            let part = self.unread.len().min(length - bytes.len());
            bytes.push(&mut self.unread, part);
            if bytes.len() == length {
                return Ok(bytes);
            }
            let began = *began.get_or_insert_with(|| self.clock.now());
            let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_PER_SECOND) as u64);
            if self.clock.now() - began > self.clock.timeout() + earned {
                return Err(ReadError::Stalled);
            }
            if !self.refill_in_time().await? {
                return Err(cut_short());
            }
        }
    }

    /// Waits for the end of a unary call's request, which must follow its one message.
    pub async fn expect_end(&mut self) -> Result<(), ReadError> {
        match self.refill_in_time().await? {
            true => Err(undecodable("a unary call takes one message, but it has more").into()),
            false => Ok(()),
        }
    }

    /// Reads and drops the rest of the request, until it ends or has a pause of `longest_pause`.
    pub async fn discard(&mut self, longest_pause: Duration) {
        self.unread.clear();
        while let Ok(Ok(true)) = timeout(longest_pause, self.has_message()).await {
            self.unread.clear();
        }
    }

    async fn refill_in_time(&mut self) -> Result<bool, ReadError> {
        let refilled = self.clock.wait_for(refill(&mut self.body, &mut self.unread)).await;
        Ok(refilled.map_err(|Stalled| ReadError::Stalled)??)
    }
}

/// Waits until there are unread bytes. False at the end of the request.
async fn refill(body: &mut Body, unread: &mut Bytes) -> Result<bool, Status> {
    while unread.is_empty() {
        let Some(frame) = body.frame().await else { return Ok(false) };
        // An error is a reset or a broken connection: no one is left to answer.
        *unread = frame.map_err(|_| client_gone())?.into_data().unwrap_or_default();
    }
    Ok(true)
}

fn cut_short() -> ReadError {
    undecodable("the stream ends in the middle of a message").into()
}
