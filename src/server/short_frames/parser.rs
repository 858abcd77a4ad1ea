//! Parses the frames that a client sends. Each is held, is given the stream header, or passes
//! unchanged.

use super::frame::*;
use super::held::Streams;
use super::state::FrameState;
use crate::server::pings;
use bytes::BytesMut;
use std::borrow::Cow;

#[derive(Default)]
pub struct Parser {
    /// Bytes for h2, which it must read before anything else from the socket.
    pub out: BytesMut,
    /// The bytes received so far of a frame's head, or of the payload of `reading`.
    partial: Vec<u8>,
    /// A frame that is read whole before it is dealt with. Such frames are short.
    reading: Option<Head>,
    /// Nothing may come between the frames of one block of headers.
    pub is_among_headers: bool,
    /// Whether the latest block of headers left its stream open for DATA.
    expects_data: bool,
}

impl Parser {
    /// Takes frames from `input`, until it ends or a payload is to pass unchanged. Returns the
    /// length of that payload, or 0.
    pub(super) fn parse(
        &mut self,
        input: &mut &[u8],
        streams: &mut Streams,
        state: &FrameState,
    ) -> usize {
        loop {
            if let Some(head) = self.reading {
                let Some(payload) = self.take(input, head.length) else { return 0 };
                self.reading = None;
                match head.kind {
                    DATA => streams.hold(head, &payload, &mut self.out),
                    PING if state.pings.take_answer(&payload) => {}
                    PING => {
                        self.put_head(head, streams);
                        self.out.extend_from_slice(&payload);
                    }
                    _ => self.put_named(head, &payload, streams, state),
                }
            }
            let Some(head) = self.take(input, HEAD_BYTES) else { return 0 };
            let head = Head::parse(&head);
            if !self.reads_whole(head, streams) {
                self.put_head(head, streams);
                return head.length;
            }
            self.reading = Some(head);
        }
    }

    /// The next `length` bytes, once they have all come.
    fn take<'a>(&mut self, input: &mut &'a [u8], length: usize) -> Option<Cow<'a, [u8]>> {
        if self.partial.is_empty()
            && let Some(bytes) = input.split_off(..length)
        {
            return Some(bytes.into());
        }
        let missing = length - self.partial.len();
        self.partial.extend_from_slice(input.split_off(..missing.min(input.len()))?);
        (self.partial.len() == length).then(|| std::mem::take(&mut self.partial).into())
    }

    fn reads_whole(&mut self, head: Head, streams: &mut Streams) -> bool {
        if head.kind == HEADERS {
            self.expects_data = !head.ends_stream();
        }
        match head.kind {
            HEADERS | CONTINUATION => {
                self.expects_data
                    && head.flags & END_HEADERS != 0
                    && head.length + super::name::MOST_BYTES <= ALWAYS_ALLOWED_BYTES
            }
            _ if self.is_among_headers => false,
            // Padding counts against the window, and h2 counts empty frames, so both must reach it.
            DATA => {
                let is_plain = head.flags == END_STREAM || head.flags == 0 && head.length > 0;
                is_plain && head.stream != 0 && !streams.passes(head)
            }
            PING => (head.flags, head.stream, head.length) == (ACK, 0, pings::PAYLOAD_BYTES),
            _ => false,
        }
    }

    /// Writes a frame's head, after the held bytes that the frame must not overtake.
    fn put_head(&mut self, head: Head, streams: &mut Streams) {
        if !self.is_among_headers {
            streams.release_before(head, &mut self.out);
        }
        self.is_among_headers =
            matches!(head.kind, HEADERS | CONTINUATION) && head.flags & END_HEADERS == 0;
        head.put(&mut self.out);
    }

    /// Writes the last frame of a request's headers, with the stream header added.
    fn put_named(&mut self, head: Head, payload: &[u8], streams: &mut Streams, state: &FrameState) {
        let (end, added) = match head.end_of_headers(payload) {
            Some(end) => (end, state.stream_names.header_for(head.stream)),
            None => (0, Vec::new()),
        };
        self.put_head(Head { length: head.length + added.len(), ..head }, streams);
        for part in [&payload[..end], &added, &payload[end..]] {
            self.out.extend_from_slice(part);
        }
    }
}
