//! Cuts a request body into messages. Each is paid for at its length prefix, before it is read.

use super::Shared;
use super::metrics::Limit;
use crate::pool::{Grant, Share};
use bytes::{Buf, Bytes};
use http_body_util::BodyExt;
use std::time::Duration;
use tokio::time::{Instant, timeout};
use tonic::Status;
use tonic::body::Body;

/// A flag for compression, then the length as four bytes.
pub(super) const PREFIX_BYTES: usize = 5;
/// The slowest that a message may arrive, after the stall timeout's grace. Otherwise a trickle
/// could hold its reservation for ever.
const SLOWEST_BYTES_A_SECOND: usize = 16 << 10;

pub(super) struct Message {
    pub bytes: Vec<u8>,
    pub compressed: bool,
    pub _grant: Grant,
}

pub(super) struct Inbox {
    body: Body,
    /// What is left of the latest DATA frame.
    unread: Bytes,
}

impl Inbox {
    pub fn new(body: Body) -> Self {
        Self { body, unread: Bytes::new() }
    }

    /// The next message, or `None` at the end of the request.
    pub async fn next(
        &mut self,
        shared: &Shared,
        share: &Share<'_>,
    ) -> Result<Option<Message>, Status> {
        let mut prefix = [0; PREFIX_BYTES];
        for (index, byte) in prefix.iter_mut().enumerate() {
            if self.unread.is_empty() && !self.refill().await? {
                return if index == 0 { Ok(None) } else { Err(cut_short()) };
            }
            *byte = self.unread.get_u8();
        }
        let [flag, length @ ..] = prefix;
        let (length, limit) = (u32::from_be_bytes(length) as usize, shared.limits.message_bytes);
        if flag > 1 {
            return Err(Status::internal(format!(
                "undecodable request: its compression flag is {flag}"
            )));
        }
        if length > limit {
            shared.metrics.refuse(Limit::MessageBytes);
            return Err(Status::out_of_range(format!(
                "a message has {length} bytes, past the limit of {limit} (--max-message-bytes); send smaller requests"
            )));
        }

        let grant = share.take(length.max(1)).await;
        let mut bytes = Vec::with_capacity(length);
        let (mut waited, mut longest_wait) = (Duration::ZERO, Duration::ZERO);
        loop {
            let part = self.unread.len().min(length - bytes.len());
            bytes.extend_from_slice(&self.unread[..part]);
            self.unread.advance(part);
            if bytes.len() == length {
                return Ok(Some(Message { bytes, compressed: flag == 1, _grant: grant }));
            }
            let began = Instant::now();
            let more = timeout(shared.limits.stall_timeout, self.refill()).await;
            // One wait may have been our own back-pressure, so the longest is not counted.
            (waited, longest_wait) = (waited + began.elapsed(), longest_wait.max(began.elapsed()));
            let earned = Duration::from_secs((bytes.len() / SLOWEST_BYTES_A_SECOND) as u64);
            let (Ok(more), true) =
                (more, waited - longest_wait.min(waited) <= shared.limits.stall_timeout + earned)
            else {
                shared.metrics.refuse(Limit::StallTimeout);
                return Err(Status::unavailable(
                    "the client stalled in the middle of a message (--stall-timeout)",
                ));
            };
            if !more? {
                return Err(cut_short());
            }
        }
    }

    /// Waits for more bytes. False at the end of the request.
    async fn refill(&mut self) -> Result<bool, Status> {
        while self.unread.is_empty() {
            match self.body.frame().await {
                // A reset or a broken connection: no one is left to answer.
                Some(frame) => {
                    self.unread =
                        frame.map_err(|_| super::stream::gone())?.into_data().unwrap_or_default()
                }
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Reads and drops the rest of the request.
    pub async fn discard(&mut self) {
        self.unread.clear();
        while let Ok(true) = self.refill().await {
            self.unread.clear();
        }
    }
}

fn cut_short() -> Status {
    Status::internal("undecodable request: the stream ends in the middle of a message")
}
