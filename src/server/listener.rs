//! Accepts connections, over TCP or a Unix socket, and counts them against their limit.

use super::metrics::Limit;
use super::shared::Shared;
use anyhow::{Context as _, Result};
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{Sleep, sleep};
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::server::{Connected, TlsConnectInfo};

/// Connections past the limit that are kept for a moment, to be told so. Any more are closed.
const OVERFLOW: usize = 64;
const OVERFLOW_LIFETIME: Duration = Duration::from_secs(1);
/// A connection that does not send HTTP/2's preface in time gives up its place.
const PREFACE_BYTES: usize = 24;
const PREFACE_TIMEOUT: Duration = Duration::from_secs(10);
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(250);

pub(crate) enum Listener {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, std::path::PathBuf),
}

pub(super) async fn bind_tcp(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Waits out a failure to accept, such as running out of file descriptors, instead of spinning.
pub(super) async fn back_off(error: io::Error) {
    if !matches!(error.kind(), io::ErrorKind::ConnectionAborted | io::ErrorKind::ConnectionReset) {
        tracing::warn!(%error, "cannot accept a connection");
        sleep(ACCEPT_BACK_OFF).await;
    }
}

impl Listener {
    /// `address` is `HOST:PORT` or `unix:PATH`.
    pub async fn bind(address: &str) -> Result<Self> {
        #[cfg(unix)]
        if let Some(path) = address.strip_prefix("unix://").or(address.strip_prefix("unix:")) {
            return Self::bind_unix(path.into()).await;
        }
        Ok(Self::Tcp(bind_tcp(address).await?))
    }

    #[cfg(unix)]
    async fn bind_unix(path: std::path::PathBuf) -> Result<Self> {
        use std::os::unix::fs::FileTypeExt;
        // A worker that was killed leaves its socket file behind.
        let is_socket = path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket());
        let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
        if is_socket && tokio::net::UnixStream::connect(&path).await.is_err_and(refused) {
            let _ = std::fs::remove_file(&path);
        }
        let socket = tokio::net::UnixListener::bind(&path)
            .with_context(|| format!("cannot listen on unix:{}", path.display()))?;
        Ok(Self::Unix(socket, path))
    }

    pub(super) fn address(&self) -> io::Result<String> {
        Ok(match self {
            Self::Tcp(socket) => socket.local_addr()?.to_string(),
            #[cfg(unix)]
            Self::Unix(_, path) => format!("unix:{}", path.display()),
        })
    }

    pub(super) fn is_local(&self) -> io::Result<bool> {
        Ok(match self {
            Self::Tcp(socket) => socket.local_addr()?.ip().to_canonical().is_loopback(),
            #[cfg(unix)]
            Self::Unix(..) => true,
        })
    }

    async fn accept(&self, keepalive: Duration) -> io::Result<(Box<dyn Socket>, String)> {
        match self {
            Self::Tcp(listener) => {
                let (socket, peer) = listener.accept().await?;
                // tonic does not set these on connections that it is handed. They fail only
                // when the peer has gone, which the first read will show.
                let _ = socket.set_nodelay(true);
                let probes = socket2::TcpKeepalive::new().with_time(keepalive);
                let _ = socket2::SockRef::from(&socket).set_tcp_keepalive(&probes);
                Ok((Box::new(socket), peer.to_string()))
            }
            #[cfg(unix)]
            Self::Unix(listener, _) => Ok((Box::new(listener.accept().await?.0), "unix".into())),
        }
    }

    pub(super) fn incoming(
        self,
        keepalive: Duration,
        shared: Arc<Shared>,
    ) -> ReceiverStream<io::Result<Connection>> {
        let (sender, receiver) = mpsc::channel(1);
        let (places, overflow) = (
            Arc::new(Semaphore::new(shared.limits.connections)),
            Arc::new(Semaphore::new(OVERFLOW)),
        );
        tokio::spawn(async move {
            loop {
                let (socket, address) = tokio::select! {
                    () = sender.closed() => return,
                    accepted = self.accept(keepalive) => match accepted {
                        Ok(accepted) => accepted,
                        Err(error) => {
                            back_off(error).await;
                            continue;
                        }
                    },
                };
                let place = Arc::clone(&places).try_acquire_owned();
                let over_limit = place.is_err();
                if over_limit {
                    shared.metrics.refuse(Limit::Connections);
                }
                let Ok(place) = place.or_else(|_| Arc::clone(&overflow).try_acquire_owned()) else {
                    continue;
                };
                let connection = Connection {
                    socket,
                    peer: Peer { address: address.into(), over_limit },
                    deadline: Some(Box::pin(sleep(if over_limit {
                        OVERFLOW_LIFETIME
                    } else {
                        PREFACE_TIMEOUT
                    }))),
                    bytes_read: 0,
                    _place: place,
                };
                let _ = sender.send(Ok(connection)).await;
            }
        });
        ReceiverStream::new(receiver)
    }
}

#[cfg(unix)]
impl Drop for Listener {
    fn drop(&mut self) {
        if let Self::Unix(_, path) = self {
            let _ = std::fs::remove_file(path);
        }
    }
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

/// What a call knows of its connection.
#[derive(Clone, Default)]
pub(super) struct Peer {
    pub address: Arc<str>,
    pub over_limit: bool,
}

impl Peer {
    pub fn of(extensions: &http::Extensions) -> Self {
        let over_tls = || extensions.get::<TlsConnectInfo<Self>>().map(TlsConnectInfo::get_ref);
        extensions.get::<Self>().or_else(over_tls).cloned().unwrap_or_default()
    }
}

pub(super) struct Connection {
    socket: Box<dyn Socket>,
    peer: Peer,
    deadline: Option<Pin<Box<Sleep>>>,
    bytes_read: usize,
    _place: OwnedSemaphorePermit,
}

impl Connected for Connection {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let Some(deadline) = &mut this.deadline else {
            return Pin::new(&mut this.socket).poll_read(cx, buffer);
        };
        if deadline.as_mut().poll(cx).is_ready() {
            return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.socket).poll_read(cx, buffer))?;
        this.bytes_read += buffer.filled().len() - before;
        if this.bytes_read >= PREFACE_BYTES && !this.peer.over_limit {
            this.deadline = None;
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
        Pin::new(&mut self.socket).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(cx)
    }
}
