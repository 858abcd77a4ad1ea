//! The little of HTTP/2's framing that joining needs, from RFC 9113.

use bytes::{Buf, BufMut, BytesMut};

pub const PREFACE_BYTES: usize = 24;
pub const HEAD_BYTES: usize = 9;
/// A payload may be this long whatever the settings are.
pub const ALWAYS_ALLOWED_BYTES: usize = 16 << 10;
pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PING: u8 = 6;
pub const CONTINUATION: u8 = 9;
pub const END_STREAM: u8 = 1;
pub const ACK: u8 = 1;
pub const END_HEADERS: u8 = 4;
pub const PADDED: u8 = 8;
pub const HAS_PRIORITY: u8 = 32;

/// What comes before a frame's payload.
#[derive(Clone, Copy, Default)]
pub struct Head {
    pub length: usize,
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
}

impl Head {
    pub fn parse(mut bytes: &[u8]) -> Self {
        let (length, kind, flags) = (bytes.get_uint(3) as usize, bytes.get_u8(), bytes.get_u8());
        Self { length, kind, flags, stream: bytes.get_u32() & u32::MAX >> 1 }
    }

    pub fn ends_stream(self) -> bool {
        self.kind == RST_STREAM
            || matches!(self.kind, DATA | HEADERS) && self.flags & END_STREAM != 0
    }

    /// Where the headers end in the payload of HEADERS or CONTINUATION. `None` if it is too short for
    /// what its flags promise.
    pub fn end_of_headers(self, payload: &[u8]) -> Option<usize> {
        let has = |flag| self.kind == HEADERS && self.flags & flag != 0;
        let padding = if has(PADDED) { usize::from(*payload.first()?) } else { 0 };
        let before = usize::from(has(PADDED)) + 5 * usize::from(has(HAS_PRIORITY));
        payload.len().checked_sub(padding).filter(|&end| end >= before)
    }

    pub fn put(self, out: &mut BytesMut) {
        out.put_uint(self.length as u64, 3);
        out.put_slice(&[self.kind, self.flags]);
        out.put_u32(self.stream);
    }
}
