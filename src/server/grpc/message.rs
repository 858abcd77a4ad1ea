//! A message on the wire: a flag for compression, its length in four bytes, then its bytes.

use super::compression::Encoding;
use bytes::Bytes;
use smallvec::SmallVec;
use std::collections::VecDeque;

pub const PREFIX_BYTES: usize = 5;
/// The most that h2 writes of one stream before the next has its turn. A longer frame would take
/// several turns to leave, and on a slow link its reader would seem to have stalled.
const FRAME_BYTES: usize = 16 << 10;

/// What comes before a message.
#[derive(Clone, Copy)]
pub struct Prefix {
    pub compressed: bool,
    pub length: usize,
}

impl Prefix {
    /// The error is a flag that gRPC does not define.
    pub(super) fn parse([flag, length @ ..]: [u8; PREFIX_BYTES]) -> Result<Self, u8> {
        let length = u32::from_be_bytes(length) as usize;
        if flag <= 1 { Ok(Self { compressed: flag == 1, length }) } else { Err(flag) }
    }

    /// The bytes on the wire of the prefix and its message.
    pub fn total_bytes(self) -> usize {
        PREFIX_BYTES + self.length
    }

    fn to_bytes(self) -> [u8; PREFIX_BYTES] {
        let mut bytes = [self.compressed.into(); PREFIX_BYTES];
        bytes[1..].copy_from_slice(&(self.length as u32).to_be_bytes());
        bytes
    }
}

/// A received message, kept as slices of the frames that carried it.
#[derive(Default)]
pub struct Incoming {
    pub is_compressed: bool,
    parts: SmallVec<[Bytes; 1]>,
    /// Short parts are copied here, since a slice of each would keep one of h2's buffers alive.
    short_parts: Vec<u8>,
    length: usize,
}

impl Incoming {
    const LEAST_KEPT_BYTES: usize = 4 << 10;

    pub fn len(&self) -> usize {
        self.length
    }

    /// Takes the first `length` bytes of a frame.
    pub fn push(&mut self, frame: &mut Bytes, length: usize) {
        self.length += length;
        if length < Self::LEAST_KEPT_BYTES {
            self.short_parts.extend_from_slice(&frame[..length]);
            return bytes::Buf::advance(frame, length);
        }
        if !self.short_parts.is_empty() {
            self.parts.push(std::mem::take(&mut self.short_parts).into());
        }
        self.parts.push(frame.split_to(length));
    }

    /// The bytes of some messages, back to back.
    pub fn join(mut messages: Vec<Self>) -> Bytes {
        if let [only] = &mut messages[..] {
            match &only.parts[..] {
                [] => return std::mem::take(&mut only.short_parts).into(),
                [part] if only.short_parts.is_empty() => return part.clone(),
                _ => {}
            }
        }
        let mut joined = Vec::with_capacity(messages.iter().map(Self::len).sum());
        for message in messages {
            message.parts.into_iter().for_each(|part| joined.extend_from_slice(&part));
            joined.extend_from_slice(&message.short_parts);
        }
        joined.into()
    }
}

impl From<Bytes> for Incoming {
    fn from(bytes: Bytes) -> Self {
        Self { length: bytes.len(), parts: [bytes].into(), ..Self::default() }
    }
}

/// A message that is ready to send, in frames. Each is a copy, since a slice would keep the whole
/// message alive inside h2.
pub struct Outgoing {
    frames: VecDeque<Vec<u8>>,
}

impl Outgoing {
    /// Frames `message`, and compresses it if there is an `encoding`, which is slow. It is sent
    /// uncompressed if compression fails.
    pub fn new(message: Vec<u8>, encoding: Option<Encoding>) -> Self {
        let deflated = encoding.and_then(|encoding| encoding.deflate(&message).ok());
        let (compressed, body) = (deflated.is_some(), deflated.unwrap_or(message));
        let prefix = Prefix { compressed, length: body.len() }.to_bytes();
        let (first, rest) = body.split_at(body.len().min(FRAME_BYTES - PREFIX_BYTES));
        let later = rest.chunks(FRAME_BYTES).map(Vec::from);
        Self { frames: [[&prefix, first].concat()].into_iter().chain(later).collect() }
    }

    /// How many of its bytes are still to be sent, including the prefix.
    pub fn len(&self) -> usize {
        self.frames.iter().map(Vec::len).sum()
    }

    pub(super) fn take_frame(&mut self) -> Option<Vec<u8>> {
        self.frames.pop_front()
    }

    pub(super) fn is_taken(&self) -> bool {
        self.frames.is_empty()
    }
}
