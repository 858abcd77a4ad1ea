//! The header that tells a request which stream it is, since hyper does not.

use std::hash::{BuildHasher, RandomState};

pub const HEADER: &str = "blockmove-stream";
/// The most that it adds to a frame.
pub const MOST_BYTES: usize = 3 + HEADER.len() + 20;

/// Mixes a connection's own secret into each stream's number, so that a client cannot write the header.
pub struct StreamNames {
    secret: u64,
}

impl Default for StreamNames {
    fn default() -> Self {
        Self { secret: RandomState::new().hash_one(()) }
    }
}

impl StreamNames {
    /// A plain literal, which leaves HPACK's table as the client knows it.
    pub fn header_for(&self, stream: u32) -> Vec<u8> {
        let value = (u64::from(stream) ^ self.secret).to_string();
        [&[0, HEADER.len() as u8], HEADER.as_bytes(), &[value.len() as u8], value.as_bytes()]
            .concat()
    }

    pub fn stream_of(&self, headers: &http::HeaderMap) -> Option<u32> {
        let value = headers.get_all(HEADER).iter().next_back()?.to_str().ok()?;
        (value.parse::<u64>().ok()? ^ self.secret).try_into().ok()
    }
}
