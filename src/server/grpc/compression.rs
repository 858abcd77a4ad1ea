//! gzip and zstd, for messages both ways. They are slow, so keep them off I/O threads.

use http::{HeaderMap, HeaderValue};
use std::io::{self, Read, Write};
use tonic::Status;

pub(super) const ENCODING: &str = "grpc-encoding";
pub(super) const ACCEPT_ENCODING: &str = "grpc-accept-encoding";
pub(super) const SUPPORTED: HeaderValue = HeaderValue::from_static("gzip,zstd,identity");

/// A zstd frame chooses how much memory it takes to read. This is 32 MiB.
const ZSTD_WINDOW_BITS: u32 = 25;

#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Gzip,
    Zstd,
}

impl Encoding {
    pub fn of_request(headers: &HeaderMap) -> Result<Option<Self>, Status> {
        match headers.get(ENCODING).map(HeaderValue::as_bytes) {
            None | Some(b"identity") => Ok(None),
            Some(b"gzip") => Ok(Some(Self::Gzip)),
            Some(b"zstd") => Ok(Some(Self::Zstd)),
            Some(_) => {
                Err(Status::unimplemented("that compression is not offered; use gzip or zstd"))
            }
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    pub fn is_accepted(self, headers: &HeaderMap) -> bool {
        let lists =
            headers.get_all(ACCEPT_ENCODING).into_iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).any(|name| name.trim() == self.name())
    }

    /// `None` when the result would be longer than `limit`; no more than that is ever inflated.
    pub fn inflate(self, compressed: &[u8], limit: usize) -> io::Result<Option<Vec<u8>>> {
        let reader: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(compressed)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(compressed)?;
                decoder.window_log_max(ZSTD_WINDOW_BITS)?;
                Box::new(decoder)
            }
        };
        let mut inflated = Vec::with_capacity(limit + 1);
        reader.take(limit as u64 + 1).read_to_end(&mut inflated)?;
        inflated.shrink_to_fit();
        Ok((inflated.len() <= limit).then_some(inflated))
    }

    /// Compresses for speed.
    pub fn deflate(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain)?;
                encoder.finish()
            }
            Self::Zstd => zstd::bulk::compress(plain, 1),
        }
    }
}
