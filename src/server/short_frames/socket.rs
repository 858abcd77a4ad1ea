//! A connection as h2 sees it.

use super::frame::{Head, PING, PREFACE_BYTES};
use super::parser::Parser;
use super::state::FrameState;
use bytes::{Buf, BytesMut};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncBufRead, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, ReadBuf, Take};
use tonic::transport::server::Connected;

const READ_BYTES: usize = 16 << 10;

/// Wraps a connection, after TLS, so that h2 reads joined frames from it.
pub(in crate::server) struct JoiningSocket<S, I> {
    /// The limit is the rest of a payload that passes unchanged, which is read straight into h2's
    /// buffer.
    socket: Take<BufReader<S>>,
    state: Arc<FrameState>,
    /// tonic attaches this to each request.
    connect_info: I,
    parser: Parser,
    /// What is still to be written of a ping.
    ping: BytesMut,
}

impl<S: AsyncRead + AsyncWrite + Unpin, I> JoiningSocket<S, I> {
    pub fn new(socket: S, state: Arc<FrameState>, connect_info: I) -> Self {
        let socket = BufReader::with_capacity(READ_BYTES, socket).take(PREFACE_BYTES as u64);
        Self { socket, state, connect_info, parser: Parser::default(), ping: BytesMut::new() }
    }

    fn writer(&mut self) -> Pin<&mut S> {
        Pin::new(self.socket.get_mut().get_mut())
    }

    fn poll_finish_ping(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.ping.is_empty() {
            let writer = Pin::new(self.socket.get_mut().get_mut());
            match ready!(writer.poll_write(cx, &self.ping))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.ping.advance(written),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin, I: Unpin> AsyncRead for JoiningSocket<S, I> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { socket, state, parser, .. } = &mut *self;
        while parser.out.is_empty() {
            if socket.limit() > 0 {
                return Pin::new(socket).poll_read(cx, buffer);
            }
            let read = Pin::new(socket.get_mut()).poll_fill_buf(cx)?;
            let mut input = if let Poll::Ready(input) = read { input } else { &[] };
            let streams = &mut *state.held.streams();
            let (length, passing) = (input.len(), parser.parse(&mut input, streams, state));
            if passing == 0 && !parser.is_among_headers {
                match read {
                    Poll::Ready([]) => streams.release_all(&mut parser.out),
                    _ => streams.release_due(&mut parser.out),
                }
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

impl<S: AsyncRead + AsyncWrite + Unpin, I: Unpin> AsyncWrite for JoiningSocket<S, I> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_finish_ping(cx))?;
        self.writer().poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_finish_ping(cx))?;
        self.writer().poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.get_ref().is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // h2 flushes whenever it is woken, and only between frames, so a ping can go here.
        if let Some(payload) = self.state.pings.next_to_send(cx.waker()) {
            Head { length: payload.len(), kind: PING, flags: 0, stream: 0 }.put(&mut self.ping);
            self.ping.extend_from_slice(&payload);
        }
        ready!(self.poll_finish_ping(cx))?;
        self.writer().poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.writer().poll_shutdown(cx)
    }
}

impl<S, I: Clone + Send + Sync + 'static> Connected for JoiningSocket<S, I> {
    type ConnectInfo = I;

    fn connect_info(&self) -> I {
        self.connect_info.clone()
    }
}
