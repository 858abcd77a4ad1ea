//! Reads a connection's frames, holds the short ones, and names each request's stream.

use super::STREAM_HEADER;
use super::frame::*;
use super::held::Streams;
use crate::server::connection::{Peer, Socket};
use bytes::{Buf, BytesMut};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, ReadBuf, Take};
use tonic::transport::server::Connected;

const READ_BYTES: usize = 16 << 10;

/// A connection in plain text, as h2 reads it.
pub(in crate::server) struct Joined {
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
