//! A header that is added to each request to give its HTTP/2 stream number, which hyper does not
//! expose.

use std::hash::{BuildHasher, RandomState};

pub const HEADER: &str = "blockmove-stream";
/// The most bytes that the header adds to a frame.
pub const MOST_BYTES: usize = 3 + HEADER.len() + 20;

/// Mixes a secret of the connection into each stream number, so that a client cannot forge the
/// header.
pub struct StreamNames {
    secret: u64,
}

impl Default for StreamNames {
    fn default() -> Self {
        Self { secret: RandomState::new().hash_one(()) }
    }
}

impl StreamNames {
    /// Encodes the header as an HPACK literal without indexing, so that the client's and h2's
    /// tables stay in step.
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
