//! Hands messages to the connection a few frames at a time, and knows when they have left.
//!
//! A frame holds a permit until h2 has written it and drops it. So a client that stops reading
//! shows as a wait for a permit, and pins only those few frames inside h2.

use super::message::Outgoing;
use super::stall::{StallClock, Stalled};
use crate::server::budget::Grant;
use bytes::Bytes;
use http_body::Frame;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tonic::Status;
use tonic::body::Body;

const FRAMES_IN_FLIGHT: u32 = 8;

pub struct Writer {
    frames: mpsc::UnboundedSender<Frame<Bytes>>,
    room: Arc<Semaphore>,
    /// The permit given to `hold_until_sent`. Every frame shares this, so it is released with the
    /// last frame.
    held: Arc<OnceLock<OwnedSemaphorePermit>>,
    sending: Option<Sending>,
    clock: StallClock,
}

struct Sending {
    message: Outgoing,
    is_begun: bool,
    _grant: Arc<Grant>,
}

struct InFlight {
    bytes: Vec<u8>,
    _room: Option<OwnedSemaphorePermit>,
    _held: Arc<OnceLock<OwnedSemaphorePermit>>,
}

impl AsRef<[u8]> for InFlight {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Writer {
    pub fn new(clock: StallClock) -> (Self, Body) {
        // This channel is bounded in effect: by the permits, and by `end`, which is called once.
        let (frames, receiver) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(FRAMES_IN_FLIGHT as usize));
        let writer = Self { frames, room, held: Arc::default(), sending: None, clock };
        (writer, Body::new(ResponseBody(receiver)))
    }

    /// Sends a message, and then drops `grant`. If this future is dropped, [`Writer::resume`] can
    /// send the rest.
    pub async fn send(&mut self, message: Outgoing, grant: Arc<Grant>) -> Result<(), Stalled> {
        self.sending = Some(Sending { message, is_begun: false, _grant: grant });
        self.resume().await
    }

    pub async fn resume(&mut self) -> Result<(), Stalled> {
        while self.sending.is_some() {
            let room = self.clock.wait_for(Arc::clone(&self.room).acquire_owned()).await?;
            self.push(room.ok());
        }
        Ok(())
    }

    fn push(&mut self, room: Option<OwnedSemaphorePermit>) {
        let Some(mut sending) = self.sending.take() else { return };
        let bytes = sending.message.take_frame().unwrap_or_default();
        self.sending =
            (!sending.message.is_taken()).then_some(Sending { is_begun: true, ..sending });
        let frame = InFlight { bytes, _room: room, _held: Arc::clone(&self.held) };
        let _ = self.frames.send(Frame::data(Bytes::from_owner(frame)));
    }

    pub fn has_unsent_frames(&self) -> bool {
        Arc::strong_count(&self.held) > 1 || self.unfinished_bytes() > 0
    }

    /// Keeps `permit` until the last frame has been written, or the connection has gone.
    pub fn hold_until_sent(&mut self, permit: Option<OwnedSemaphorePermit>) {
        if let Some(permit) = permit.filter(|_| self.has_unsent_frames()) {
            let _ = self.held.set(permit);
        }
    }

    /// The unsent bytes of a message that has been partly sent.
    pub fn unfinished_bytes(&self) -> usize {
        let begun = self.sending.as_ref().filter(|sending| sending.is_begun);
        begun.map_or(0, |sending| sending.message.len())
    }

    /// Waits until the connection has written all that was sent.
    pub async fn flush(&mut self) -> Result<(), Stalled> {
        let mut held = Vec::new();
        for _ in 0..FRAMES_IN_FLIGHT {
            held.push(self.clock.wait_for(self.room.acquire()).await?);
        }
        Ok(())
    }

    /// Queues the status. The rest of a partly sent message is queued first, if it has at most
    /// `most` bytes.
    pub fn end(&mut self, status: &Status, most: usize) {
        while (1..=most).contains(&self.unfinished_bytes()) {
            self.push(None);
        }
        self.sending = None;
        let mut trailers = http::HeaderMap::new();
        // Only custom metadata can make this fail, and there is none.
        let _ = status.add_header(&mut trailers);
        let _ = self.frames.send(Frame::trailers(trailers));
    }

    /// Resolves when the response is dropped: sent whole, cancelled or disconnected.
    pub fn closed(&self) -> impl Future<Output = ()> + use<> {
        let frames = self.frames.clone();
        async move { frames.closed().await }
    }
}

struct ResponseBody(mpsc::UnboundedReceiver<Frame<Bytes>>);

impl http_body::Body for ResponseBody {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        self.0.poll_recv(cx).map(|frame| frame.map(Ok))
    }
}
