//! The bytes that wait for each stream of a connection, and when they go on to h2.

use super::frame::*;
use bytes::{BufMut, BytesMut};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Waker;

/// A frame at least this long passes unchanged, since h2's overhead on it is small.
pub const LONG_BYTES: usize = ALWAYS_ALLOWED_BYTES;
/// A frame at least this long also passes if its reader is waiting for it, which saves a copy.
pub const LEAST_AWAITED_BYTES: usize = 1 << 10;

/// The held bytes of one connection. The connection and the bodies of its requests share this.
#[derive(Default)]
pub struct HeldFrames(Mutex<Streams>);

#[derive(Default)]
pub struct Streams {
    pub by_id: BTreeMap<u32, Stream>,
    /// The streams whose held bytes should go to h2 now.
    due: Vec<u32>,
    pub connection: Option<Waker>,
}

#[derive(Default)]
pub struct Stream {
    pub bytes: Vec<u8>,
    /// Whether a request body is reading this stream. If not, its bytes are never held for long.
    has_reader: bool,
    /// Whether its reader has been given bytes, and has not asked for more since.
    is_busy: bool,
}

impl HeldFrames {
    pub fn streams(&self) -> MutexGuard<'_, Streams> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streams {
    /// Whether a DATA frame should go to h2 as it is.
    pub fn passes(&mut self, head: Head) -> bool {
        let is_awaited = |stream: &mut Stream| {
            stream.has_reader
                && stream.bytes.is_empty()
                && !std::mem::replace(&mut stream.is_busy, true)
        };
        head.length >= LONG_BYTES
            || head.length >= LEAST_AWAITED_BYTES
                && self.by_id.get_mut(&head.stream).is_some_and(is_awaited)
    }

    /// Holds a DATA frame's bytes, or releases them at once if it ends its stream. No joined frame
    /// is longer than `LONG_BYTES`.
    pub fn hold(&mut self, head: Head, payload: &[u8], out: &mut BytesMut) {
        let mut stream = self.by_id.entry(head.stream).or_default();
        if stream.bytes.len() + payload.len() > LONG_BYTES {
            self.release(head.stream, 0, out);
            stream = self.by_id.entry(head.stream).or_default();
        }
        if stream.bytes.is_empty() && !stream.is_busy {
            self.due.push(head.stream);
        }
        stream.bytes.extend_from_slice(payload);
        if head.flags == END_STREAM {
            self.release(head.stream, END_STREAM, out);
            self.note_end(head);
        }
    }

    /// Writes the held bytes that are due, and those that the frame with this `head` must not
    /// overtake.
    pub fn release_before(&mut self, head: Head, out: &mut BytesMut) {
        self.release_due(out);
        match head.kind {
            DATA | HEADERS | RST_STREAM => self.release(head.stream, 0, out),
            SETTINGS => self.release_all(out),
            _ => {}
        }
        self.note_end(head);
    }

    /// DATA after its stream's end is an error, which h2 must see without waiting for a reader.
    fn note_end(&mut self, head: Head) {
        if head.ends_stream() {
            self.by_id.entry(head.stream).and_modify(|stream| stream.is_busy = false);
        }
    }

    pub fn release_all(&mut self, out: &mut BytesMut) {
        self.due.extend(self.by_id.keys());
        self.release_due(out);
    }

    /// Writes a stream's held bytes as one frame, unless it would have neither bytes nor flags.
    fn release(&mut self, id: u32, flags: u8, out: &mut BytesMut) {
        let bytes = match self.by_id.get_mut(&id) {
            Some(stream) if stream.has_reader => {
                stream.is_busy |= !stream.bytes.is_empty();
                std::mem::take(&mut stream.bytes)
            }
            _ => self.by_id.remove(&id).unwrap_or_default().bytes,
        };
        if !bytes.is_empty() || flags != 0 {
            Head { length: bytes.len(), kind: DATA, flags, stream: id }.put(out);
            out.put_slice(&bytes);
        }
    }

    pub fn release_due(&mut self, out: &mut BytesMut) {
        while let Some(id) = self.due.pop() {
            self.release(id, 0, out);
        }
    }

    /// Notes that a stream's reader waits for bytes, or that it has gone.
    pub fn ask(&mut self, id: u32, has_reader: bool) {
        let stream = self.by_id.entry(id).or_default();
        let was_busy = std::mem::take(&mut stream.is_busy);
        stream.has_reader = has_reader;
        if was_busy && !stream.bytes.is_empty() {
            self.due.push(id);
            self.connection.take().into_iter().for_each(Waker::wake);
        } else if !has_reader && stream.bytes.is_empty() {
            self.by_id.remove(&id);
        }
    }
}
