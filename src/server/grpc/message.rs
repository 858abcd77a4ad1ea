//! A message on the wire: a flag for compression, its length in four bytes, then its bytes.

use super::compression::Encoding;
use std::ops::Range;

pub const PREFIX_BYTES: usize = 5;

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

/// A message that is ready to send.
pub struct Outgoing {
    compressed: bool,
    body: Vec<u8>,
}

impl Outgoing {
    /// Compresses `message`, which takes a while. It goes as it is if that fails.
    pub fn new(message: Vec<u8>, encoding: Option<Encoding>) -> Self {
        let deflated = encoding.and_then(|encoding| encoding.deflate(&message).ok());
        let (compressed, mut body) = (deflated.is_some(), deflated.unwrap_or(message));
        body.shrink_to_fit();
        Self { compressed, body }
    }

    /// Its bytes on the wire, the prefix included.
    pub fn len(&self) -> usize {
        PREFIX_BYTES + self.body.len()
    }

    /// A copy of some of those bytes. No range may begin or end inside the prefix.
    pub(super) fn copy(&self, range: Range<usize>) -> Vec<u8> {
        let prefix = Prefix { compressed: self.compressed, length: self.body.len() }.to_bytes();
        let body = &self.body[range.start.saturating_sub(PREFIX_BYTES)..range.end - PREFIX_BYTES];
        [if range.start == 0 { &prefix[..] } else { &[] }, body].concat()
    }
}
