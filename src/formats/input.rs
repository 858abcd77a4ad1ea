//! Buffered text, with every line end turned into LF. It reads no further ahead than it is asked
//! to, so that a pipe's records are answered while the pipe is still open.

use super::kept::KEPT_FIELD_BYTES;
use crate::puzzle::{BoardLimits, Cell};
use crate::search::SharedBoard;
use bytes::Bytes;
use std::io::{self, Read};
use std::sync::Arc;

/// The most text that one record, or one line of a grid, may take.
pub(super) const RECORD_BYTES: usize = 128 << 20;
const READ_BYTES: usize = 128 << 10;

/// A line that is longer than its limit.
pub(super) struct LongLine;

#[derive(Default)]
pub(super) struct Input<'a> {
    /// `None` after the end, or after an error.
    source: Option<Box<dyn Read + 'a>>,
    error: Option<io::Error>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The value that `consumed` would have after the furthest line that was measured.
    measured_to: u64,
    /// How many CRs came last, up to two.
    returns: u8,
    /// The line of the next byte, counted from 1.
    pub line: u64,
    pub consumed: u64,
    /// `Reader` refuses a larger board, so a reader need not keep its cells.
    pub limits: BoardLimits,
    /// If it is set, the records are queries on this board, and have none of their own.
    pub board: Option<SharedBoard<Bytes>>,
    /// A copy of `Reader::keep`.
    pub keep: Arc<[String]>,
    /// The cells of `Reader::start` and `Reader::goal`, which replace every record's own.
    pub ends: [Option<Cell>; 2],
    /// The text from this value of `consumed` on stays in the buffer, for `text_since`.
    pub retained_from: Option<u64>,
}

impl<'a> Input<'a> {
    pub fn new(source: Box<dyn Read + 'a>) -> Self {
        Self { source: Some(source), ..Self::of(b"") }
    }

    /// Text that is all in memory.
    pub fn of(text: &[u8]) -> Self {
        let mut input = Self { buffer: [b"\0", text].concat(), line: 1, ..Self::default() };
        input.take_in(text.len());
        input
    }

    /// Whether everything is consumed, and it was an error that ended the text.
    pub fn broke_off(&self) -> bool {
        self.error.is_some() && self.start == self.end
    }

    /// Reports the error, if it was one that ended the text.
    pub fn finish(self) -> io::Result<()> {
        self.error.map_or(Ok(()), Err)
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// The lines that were measured. Unlike `buffered`, this does not depend on how they arrived.
    pub fn measured(&self) -> &[u8] {
        let length = self.measured_to.saturating_sub(self.consumed) as usize;
        self.buffered().get(..length).unwrap_or(self.buffered())
    }

    /// The text that was consumed since position `consumed`, which must not be before
    /// `retained_from`. It is `None` if that was too long to keep.
    pub fn text_since(&self, consumed: u64) -> Option<&[u8]> {
        let length =
            Some(self.consumed - consumed).filter(|&bytes| bytes <= KEPT_FIELD_BYTES as u64);
        Some(&self.buffer[self.start.checked_sub(length? as usize)?..self.start])
    }

    #[inline]
    pub fn peek(&mut self, ahead: usize) -> Option<u8> {
        while self.start + ahead >= self.end {
            self.fill()?;
        }
        Some(self.buffer[self.start + ahead])
    }

    /// Whether `Reader` replaces the start, and the goal.
    pub fn is_replaced(&self) -> [bool; 2] {
        self.ends.map(|end| end.is_some())
    }

    /// The rest of this line. It consumes nothing, and reads only as far as it is asked to.
    pub fn ahead_on_line(&mut self) -> impl Iterator<Item = u8> {
        (0..).map_while(|ahead| self.peek(ahead).filter(|&byte| byte != b'\n'))
    }

    /// Whether `text` comes next. It reads only as far as the two agree.
    pub fn starts_with(&mut self, text: &[u8]) -> bool {
        text.iter().enumerate().all(|(ahead, &byte)| self.peek(ahead) == Some(byte))
    }

    /// Consumes bytes that have been peeked at, and that hold no line end.
    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.consumed += bytes as u64;
    }

    /// Like `advance`, for bytes that may hold line ends.
    pub fn advance_lines(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.buffered()[..bytes]).count() as u64;
        self.advance(bytes);
    }

    #[inline]
    pub fn next_byte(&mut self) -> Option<u8> {
        let byte = self.peek(0)?;
        self.advance(1);
        self.line += u64::from(byte == b'\n');
        Some(byte)
    }

    /// The length of the line that starts `ahead` bytes on, which is then buffered whole.
    pub fn measure_line(&mut self, ahead: usize, limit: usize) -> Option<Result<usize, LongLine>> {
        self.peek(ahead)?;
        let mut length = 0;
        loop {
            let unsearched = &self.buffered()[ahead + length..];
            let end = memchr::memchr(b'\n', unsearched);
            length += end.unwrap_or(unsearched.len());
            let reach = self.consumed + (ahead + length.min(limit)) as u64 + 1;
            self.measured_to = self.measured_to.max(reach);
            if length > limit {
                return Some(Err(LongLine));
            }
            if end.is_some() || self.fill().is_none() {
                return Some(Ok(length));
            }
        }
    }

    /// Consumes a line, and returns its number and its text.
    pub fn next_line(&mut self, limit: usize) -> Option<(u64, Result<&[u8], LongLine>)> {
        let (number, length) = (self.line, self.measure_line(0, limit)?);
        let Ok(length) = length else {
            self.skip_to_line_end();
            self.next_byte();
            return Some((number, Err(LongLine)));
        };
        let text = self.start..self.start + length;
        self.advance((length + 1).min(self.end - self.start));
        self.line += 1;
        Some((number, Ok(&self.buffer[text])))
    }

    pub fn skip_to_line_end(&mut self) {
        while self.peek(0).is_some_and(|byte| byte != b'\n') {
            let buffered = self.buffered();
            self.advance(memchr::memchr(b'\n', buffered).unwrap_or(buffered.len()));
        }
    }

    #[cold]
    fn fill(&mut self) -> Option<()> {
        let retained =
            self.retained_from.and_then(|from| self.text_since(from)).map_or(0, <[u8]>::len);
        let (source, dropped) = (self.source.as_mut()?, self.start - retained);
        if dropped > 0 {
            self.buffer.copy_within(dropped..self.end, 0);
            (self.start, self.end) = (retained, self.end - dropped);
            if self.buffer.len() > self.end + 64 * READ_BYTES {
                // Free the memory that one long line took.
                self.buffer = self.buffer[..self.end].to_vec();
            }
        }
        if self.buffer.len() <= self.end + READ_BYTES {
            self.buffer.extend(vec![0; READ_BYTES + 1]);
        }
        match source.read(&mut self.buffer[self.end + 1..][..READ_BYTES]) {
            Ok(count @ 1..) => self.take_in(count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            ended => (self.source, self.error) = (None, ended.err()),
        }
        Some(())
    }

    /// Turns CR, CRLF and the CRCRLF of a twice-converted file into LF. The new bytes lie one
    /// past `end`, which leaves room for a line end held over from the last read.
    fn take_in(&mut self, count: usize) {
        let (mut from, last) = (self.end + 1, self.end + 1 + count);
        while from < last {
            let byte = self.buffer[from];
            let returns = std::mem::take(&mut self.returns);
            // A second CR is a line of its own unless LF follows, so it waits for the next byte.
            if (returns == 2 && byte != b'\n') || (returns == 0 && byte == b'\r') {
                self.buffer[self.end] = b'\n';
                self.end += 1;
            }
            if byte == b'\r' {
                (self.returns, from) = ((returns + 1).min(2), from + 1);
            } else {
                from += usize::from(byte == b'\n' && returns > 0);
                let plain = memchr::memchr(b'\r', &self.buffer[from..last]).unwrap_or(last - from);
                self.buffer.copy_within(from..from + plain, self.end);
                (from, self.end) = (from + plain, self.end + plain);
            }
        }
    }
}
