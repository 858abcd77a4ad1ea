//! The little of HTTP/2's framing that joining needs, from RFC 9113.

use bytes::{Buf, BufMut, BytesMut};

pub const PREFACE_BYTES: usize = 24;
pub const HEAD_BYTES: usize = 9;
pub const LONGEST_PAYLOAD: usize = (1 << 24) - 1;
pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const CONTINUATION: u8 = 9;
pub const END_STREAM: u8 = 1;
pub const END_HEADERS: u8 = 4;
pub const PADDED: u8 = 8;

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

    pub fn put(self, out: &mut BytesMut) {
        out.put_uint(self.length as u64, 3);
        out.put_slice(&[self.kind, self.flags]);
        out.put_u32(self.stream);
    }
}
