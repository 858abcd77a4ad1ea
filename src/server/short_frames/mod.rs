//! Joins a stream's short DATA frames before h2 sees them.
//!
//! h2 keeps about 256 bytes for each unread frame, and Go and Python send a frame for each request. A
//! window full of tiny requests would take up to 50 times its size, and reading them early would only
//! open the window again. So short frames wait here, as plain bytes, until their stream's reader asks
//! for more or they make a long frame. HTTP/2 allows that: only the bytes and their order count.
//!
//! hyper does not tell a request which stream it is, so this adds a header that does.

use super::connection::{Peer, Socket};
use bytes::{Buf, BufMut, Bytes, BytesMut};
use http_body::Frame;
use std::collections::BTreeMap;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, ReadBuf, Take};
use tonic::body::Body;
use tonic::transport::server::Connected;

/// A frame this long costs h2 little beside its bytes, and passes as it is.
const LONG_BYTES: usize = 16 << 10;
/// So does one of this length that its reader is waiting for, which spares copying it.
const LEAST_AWAITED_BYTES: usize = 1 << 10;
const READ_BYTES: usize = 16 << 10;
const STREAM_HEADER: &str = "blockmove-stream";

// From RFC 9113.
pub(super) const PREFACE_BYTES: usize = 24;
const HEAD_BYTES: usize = 9;
const LONGEST_PAYLOAD: usize = (1 << 24) - 1;
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;

/// What comes before a frame's payload.
#[derive(Clone, Copy, Default)]
struct Head {
    length: usize,
    kind: u8,
    flags: u8,
    stream: u32,
}

impl Head {
    fn parse(mut bytes: &[u8]) -> Self {
        let (length, kind, flags) = (bytes.get_uint(3) as usize, bytes.get_u8(), bytes.get_u8());
        Self { length, kind, flags, stream: bytes.get_u32() & u32::MAX >> 1 }
    }

    fn put(self, out: &mut BytesMut) {
        out.put_uint(self.length as u64, 3);
        out.put_slice(&[self.kind, self.flags]);
        out.put_u32(self.stream);
    }
}

/// The bytes that wait on one connection. It and the bodies of its requests share this.
#[derive(Default)]
pub(super) struct Held(Mutex<Streams>);

#[derive(Default)]
struct Streams {
    by_id: BTreeMap<u32, Stream>,
    /// Those whose bytes are wanted now.
    due: Vec<u32>,
    connection: Option<Waker>,
}

#[derive(Default)]
struct Stream {
    bytes: Vec<u8>,
    /// Without one, nothing would ever ask for its bytes.
    has_reader: bool,
    /// Whether its reader has yet to ask for more since it was last given some.
    is_busy: bool,
}

impl Held {
    fn streams(&self) -> MutexGuard<'_, Streams> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Streams {
    /// Whether a DATA frame should go to h2 as it is.
    fn passes(&mut self, head: Head) -> bool {
        let is_awaited = |stream: &mut Stream| {
            stream.has_reader
                && stream.bytes.is_empty()
                && !std::mem::replace(&mut stream.is_busy, true)
        };
        head.length >= LONG_BYTES
            || head.length >= LEAST_AWAITED_BYTES
                && self.by_id.get_mut(&head.stream).is_some_and(is_awaited)
    }

    fn hold(&mut self, id: u32, bytes: &[u8], out: &mut BytesMut) {
        let stream = self.by_id.entry(id).or_default();
        if stream.bytes.is_empty() && !stream.is_busy {
            self.due.push(id);
        }
        stream.bytes.extend_from_slice(bytes);
        if stream.bytes.len() >= LONG_BYTES {
            self.release(id, 0, out);
        }
    }

    /// Writes a stream's bytes as one frame, unless that would say nothing.
    fn release(&mut self, id: u32, flags: u8, out: &mut BytesMut) {
        let bytes = match self.by_id.get_mut(&id) {
            Some(stream) if stream.has_reader => {
                stream.is_busy |= !stream.bytes.is_empty();
                std::mem::take(&mut stream.bytes)
            }
            _ => self.by_id.remove(&id).unwrap_or_default().bytes,
        };
        if !bytes.is_empty() || flags != 0 {
            Head { length: bytes.len(), kind: DATA, flags, stream: id }.put(out);
            out.put_slice(&bytes);
        }
    }

    fn release_due(&mut self, out: &mut BytesMut) {
        while let Some(id) = self.due.pop() {
            self.release(id, 0, out);
        }
    }

    /// Notes that a stream's reader waits for bytes, or that it has gone.
    fn ask(&mut self, id: u32, has_reader: bool) {
        let stream = self.by_id.entry(id).or_default();
        let was_busy = std::mem::take(&mut stream.is_busy);
        stream.has_reader = has_reader;
        if was_busy && !stream.bytes.is_empty() {
            self.due.push(id);
            self.connection.take().into_iter().for_each(Waker::wake);
        } else if !has_reader && stream.bytes.is_empty() {
            self.by_id.remove(&id);
        }
    }
}

/// A connection in plain text, as h2 reads it.
pub(super) struct Joined {
    /// Limited to the rest of a payload that passes, which is read straight into h2's buffer.
    socket: Take<BufReader<Box<dyn Socket>>>,
    peer: Arc<Peer>,
    parser: Parser,
}

#[derive(Default)]
struct Parser {
    /// For h2, before anything else.
    out: BytesMut,
    partial_head: Vec<u8>,
    /// The short frame that is being read, with the length that is left.
    short: Option<Head>,
    /// For h2, once the payload has passed.
    added: Vec<u8>,
    /// Nothing may come between the frames of one block of headers.
    is_among_headers: bool,
}

impl Parser {
    /// Takes frames from `input`, until it ends or a payload is to pass. Returns that one's length.
    fn parse(&mut self, input: &mut &[u8], streams: &mut Streams) -> usize {
        loop {
            if let Some(short) = &mut self.short {
                let part = input.split_off(..short.length.min(input.len())).unwrap_or_default();
                if !part.is_empty() {
                    streams.hold(short.stream, part, &mut self.out);
                }
                short.length -= part.len();
                if short.length > 0 {
                    return 0;
                } else if short.flags & END_STREAM != 0 {
                    streams.release(short.stream, END_STREAM, &mut self.out);
                }
                self.short = None;
            }
            let missing = (HEAD_BYTES - self.partial_head.len()).min(input.len());
            self.partial_head.extend_from_slice(input.split_off(..missing).unwrap_or_default());
            if self.partial_head.len() < HEAD_BYTES {
                return 0;
            }
            let head = Head::parse(&self.partial_head);
            self.partial_head.clear();
            // Padding counts against the window, so it cannot be left out.
            let may_wait = head.kind == DATA && head.flags & PADDED == 0 && !self.is_among_headers;
            if !may_wait || streams.passes(head) {
                return self.pass(head, streams);
            }
            self.short = Some(head);
        }
    }

    fn pass(&mut self, mut head: Head, streams: &mut Streams) -> usize {
        if !self.is_among_headers {
            streams.release_due(&mut self.out);
            if matches!(head.kind, DATA | HEADERS | RST_STREAM) {
                streams.release(head.stream, 0, &mut self.out);
            }
        }
        let (length, has_headers) = (head.length, matches!(head.kind, HEADERS | CONTINUATION));
        self.is_among_headers = has_headers && head.flags & END_HEADERS == 0;
        if has_headers && head.flags & (END_HEADERS | PADDED) == END_HEADERS {
            // A plain literal, which leaves HPACK's table as the client knows it.
            let (name, value) = (STREAM_HEADER.as_bytes(), head.stream.to_string());
            self.added =
                [&[0, name.len() as u8], name, &[value.len() as u8], value.as_bytes()].concat();
            head.length = (length + self.added.len()).min(LONGEST_PAYLOAD);
        }
        head.put(&mut self.out);
        length
    }
}

impl Joined {
    pub fn new(socket: Box<dyn Socket>, peer: Arc<Peer>) -> Self {
        let socket = BufReader::with_capacity(READ_BYTES, socket).take(PREFACE_BYTES as u64);
        Self { socket, peer, parser: Parser::default() }
    }

    fn writer(&mut self) -> Pin<&mut dyn Socket> {
        Pin::new(&mut **self.socket.get_mut().get_mut())
    }
}

impl AsyncRead for Joined {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, peer, parser } = &mut *self;
        while parser.out.is_empty() {
            if socket.limit() > 0 {
                return Pin::new(socket).poll_read(cx, buffer);
            } else if !parser.added.is_empty() {
                parser.out.extend(parser.added.drain(..));
                break;
            }
            let read = Pin::new(socket.get_mut()).poll_fill_buf(cx)?;
            let (mut input, streams) = (
                if let Poll::Ready(input) = read { input } else { &[] },
                &mut *peer.held.streams(),
            );
            let (length, passing) = (input.len(), parser.parse(&mut input, streams));
            if passing == 0 && parser.added.is_empty() && !parser.is_among_headers {
                streams.release_due(&mut parser.out);
            }
            if length == 0 && parser.out.is_empty() {
                streams.connection = Some(cx.waker().clone());
                ready!(read);
                return Poll::Ready(Ok(()));
            }
            let taken = length - input.len();
            Pin::new(socket.get_mut()).consume(taken);
            socket.set_limit(passing as u64);
        }
        let length = parser.out.len().min(buffer.remaining());
        buffer.put_slice(&parser.out[..length]);
        parser.out.advance(length);
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Joined {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.writer().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.writer().poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.get_ref().is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer().poll_shutdown(cx)
    }
}

impl Connected for Joined {
    type ConnectInfo = Arc<Peer>;

    fn connect_info(&self) -> Arc<Peer> {
        Arc::clone(&self.peer)
    }
}

/// A request's body, which asks for its stream's short frames when it has nothing else to give.
struct AskingBody {
    body: Body,
    peer: Arc<Peer>,
    stream: u32,
}

/// Makes a request's short frames wait until its body asks for them.
pub(super) fn hold_until_asked(request: http::Request<Body>) -> http::Request<Body> {
    // The last is ours, even if the client sent one too.
    let named = request.headers().get_all(STREAM_HEADER).iter().next_back();
    let Some(stream) = named.and_then(|id| id.to_str().ok()?.parse().ok()) else { return request };
    let peer = Peer::of(request.extensions());
    peer.held.streams().ask(stream, true);
    request.map(|body| Body::new(AskingBody { body, peer, stream }))
}

impl http_body::Body for AskingBody {
    type Data = Bytes;
    type Error = tonic::Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, tonic::Status>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        if frame.is_pending() {
            self.peer.held.streams().ask(self.stream, true);
        }
        frame
    }
}

impl Drop for AskingBody {
    fn drop(&mut self) {
        self.peer.held.streams().ask(self.stream, false);
    }
}

#[cfg(test)]
mod tests;
