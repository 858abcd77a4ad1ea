//! The length and the CRC of some bytes, however they are cut into parts.

use std::io::{self, BufRead, BufReader, Read};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::cli) struct Checksum {
    pub bytes: u64,
    pub crc: u32,
}

impl Checksum {
    pub fn add(&mut self, bytes: &[u8]) {
        let mut crc = crc32fast::Hasher::new_with_initial(self.crc);
        crc.update(bytes);
        (self.bytes, self.crc) = (self.bytes + bytes.len() as u64, crc.finalize());
    }

    /// This checksum, extended by all the bytes of `source`.
    pub(super) fn with(mut self, source: impl Read) -> io::Result<Self> {
        let mut source = BufReader::with_capacity(256 << 10, source);
        while let buffered @ [_, ..] = source.fill_buf()? {
            self.add(buffered);
            source.consume(source.buffer().len());
        }
        Ok(self)
    }
}
