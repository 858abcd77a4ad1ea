//! One accepted connection: what its calls know of it, and when the worker closes it.

use super::metrics::{GaugeGuard, Limit};
use super::shared::Shared;
use super::short_frames::{FrameState, PREFACE_BYTES};
use super::stages::Allowances;
use std::io;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::time::{Sleep, sleep, timeout};
use tokio_util::sync::{CancellationToken, WaitForCancellationFutureOwned};
use tokio_util::task::AbortOnDropHandle;

/// A connection past `--max-connections` is kept this long, so that its calls can be refused with a
/// reason.
const OVER_LIMIT_LIFETIME: Duration = Duration::from_secs(1);
/// A connection that was sent GOAWAY is cut once it has had no call for this long.
const TIME_TO_LEAVE: Duration = Duration::from_secs(1);
/// A connection that does not send HTTP/2's preface within this time is closed.
const PREFACE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a connection that the worker has ended waits for its client to end it too.
const LINGER: Duration = Duration::from_millis(500);

pub(super) trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// What a call knows of its connection.
#[derive(Default)]
pub(super) struct Peer {
    pub address: String,
    pub over_limit: bool,
    /// Set when a reload has refused its client certificate.
    pub is_distrusted: AtomicBool,
    pub work_per_piece: Arc<AtomicUsize>,
    /// The connection's memory allowances, which are made at its first call to the solver.
    pub allowances: OnceLock<Allowances>,
    pub frames: Arc<FrameState>,
    calls: watch::Sender<usize>,
    has_begun: CancellationToken,
    /// Cancelled to send GOAWAY, and once the connection has gone.
    pub leaving: CancellationToken,
    closing: CancellationToken,
}

impl Peer {
    pub fn of(extensions: &http::Extensions) -> Arc<Self> {
        extensions.get::<Arc<Self>>().cloned().unwrap_or_default()
    }

    /// The connection is not idle until this is dropped.
    pub fn open_call(self: &Arc<Self>) -> OpenCall {
        self.calls.send_modify(|calls| *calls += 1);
        OpenCall(Arc::clone(self))
    }

    /// Whether the client has sent enough bytes to have begun HTTP/2 or TLS.
    pub fn has_begun(&self) -> bool {
        self.has_begun.is_cancelled()
    }

    /// Cuts the connection, with all of its streams.
    pub fn close(&self) {
        self.closing.cancel();
    }

    /// Resolves when the connection should be sent GOAWAY. Meanwhile it keeps the metric of idle
    /// connections up to date.
    async fn expiry(&self, shared: &Shared) {
        let unwanted = async {
            if self.over_limit {
                sleep(OVER_LIMIT_LIFETIME).await;
            } else if timeout(PREFACE_TIMEOUT, self.has_begun.cancelled()).await.is_ok() {
                std::future::pending().await
            }
        };
        let idle = async {
            let mut calls = self.calls.subscribe();
            loop {
                let _ = calls.wait_for(|&calls| calls == 0).await;
                let _idle = GaugeGuard::new(&shared.metrics.idle_connections);
                if timeout(shared.limits.idle_timeout.unwrap_or(Duration::MAX), calls.changed())
                    .await
                    .is_err()
                {
                    return shared.metrics.refuse(Limit::IdleTimeout);
                }
            }
        };
        tokio::select! {
            () = unwanted => {}
            () = idle => {}
        }
    }
}

pub(super) struct OpenCall(pub Arc<Peer>);

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.0.calls.send_modify(|calls| *calls -= 1);
    }
}

pub(super) struct Connection {
    socket: Box<dyn Socket>,
    pub peer: Arc<Peer>,
    closing: Pin<Box<WaitForCancellationFutureOwned>>,
    bytes_read: usize,
    /// Whether the latest write had to wait.
    is_blocked: bool,
    lingering: Option<Pin<Box<Sleep>>>,
    _expiry: AbortOnDropHandle<()>,
    _place: (OwnedSemaphorePermit, GaugeGuard),
}

impl Connection {
    /// `place` is its permit under `--max-connections`, or under the limit on overflow connections
    /// if it is `over_limit`.
    pub fn new(
        socket: Box<dyn Socket>,
        address: String,
        place: OwnedSemaphorePermit,
        over_limit: bool,
        shared: &Arc<Shared>,
    ) -> Self {
        let peer = Arc::new(Peer { address, over_limit, ..Peer::default() });
        let _place = (place, GaugeGuard::new(&shared.metrics.open_connections));
        let (watched, shared) = (Arc::clone(&peer), Arc::clone(shared));
        let _expiry = AbortOnDropHandle::new(tokio::spawn(async move {
            watched.expiry(&shared).await;
            watched.leaving.cancel();
            // A call may have been sent before the client saw the GOAWAY. Let it finish.
            let mut calls = watched.calls.subscribe();
            while timeout(TIME_TO_LEAVE, calls.changed()).await.is_ok() || *calls.borrow() > 0 {}
            watched.close();
        }));
        let closing = Box::pin(peer.closing.clone().cancelled_owned());
        Self {
            socket,
            peer,
            closing,
            bytes_read: 0,
            is_blocked: false,
            lingering: None,
            _expiry,
            _place,
        }
    }

    /// Runs an operation on the socket, unless the connection has been closed. h2 may be waiting
    /// to read or to write, so each of them checks.
    fn poll_socket<T>(
        &mut self,
        cx: &mut Context<'_>,
        operation: impl FnOnce(Pin<&mut dyn Socket>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        match self.closing.as_mut().poll(cx) {
            Poll::Ready(()) => Poll::Ready(Err(io::ErrorKind::TimedOut.into())),
            Poll::Pending => operation(Pin::new(&mut *self.socket), cx),
        }
    }

    /// The kernel buffers some bytes even for a client that has gone. So a write shows that the
    /// link is alive only if it first had to wait.
    fn note_write<T>(&mut self, written: Poll<T>) -> Poll<T> {
        if std::mem::replace(&mut self.is_blocked, written.is_pending()) && written.is_ready() {
            self.peer.frames.pings.note_progress();
        }
        written
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.peer.leaving.cancel();
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(self.poll_socket(cx, |socket, cx| socket.poll_read(cx, buffer)))?;
        self.peer.frames.pings.note_progress();
        if self.bytes_read < PREFACE_BYTES {
            self.bytes_read += buffer.filled().len() - before;
            if self.bytes_read >= PREFACE_BYTES {
                self.peer.has_begun.cancel();
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = self.poll_socket(cx, |socket, cx| socket.poll_write(cx, bytes));
        self.note_write(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = self.poll_socket(cx, |socket, cx| socket.poll_write_vectored(cx, parts));
        self.note_write(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { socket, lingering, .. } = &mut *self;
        if lingering.is_none() {
            ready!(Pin::new(&mut *socket).poll_shutdown(cx))?;
        }
        // Closing a socket that the client is still writing to resets it, and the client then loses
        // the statuses that it has not read. So wait for it to close first.
        let lingering = lingering.get_or_insert_with(|| Box::pin(sleep(LINGER)));
        let mut unwanted = [0; 16 << 10];
        while lingering.as_mut().poll(cx).is_pending() {
            let mut read = ReadBuf::new(&mut unwanted);
            if ready!(Pin::new(&mut *socket).poll_read(cx, &mut read)).is_err()
                || read.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
