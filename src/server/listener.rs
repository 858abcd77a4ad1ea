//! Accepts connections, over TCP or a Unix socket, and counts them against their limit.

use super::connection::{Connection, Socket};
use super::metrics::Limit;
use super::shared::Shared;
use anyhow::{Context, Result};
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::sleep;

/// How many connections past the limit are kept briefly, so that they can be told why. Any more are
/// closed at once.
const OVERFLOW: usize = 64;
/// Left to itself, the kernel queues megabytes of answers for a slow link. Everything else on the
/// connection would wait behind them: WINDOW_UPDATE, pings, and other streams' answers.
#[cfg(target_os = "linux")]
const MOST_UNSENT_BYTES: u32 = 128 << 10;
const ACCEPT_BACK_OFF: Duration = Duration::from_millis(250);

pub(crate) enum Listener {
    Tcp(TcpListener),
    #[cfg(unix)]
    Unix(tokio::net::UnixListener, std::path::PathBuf),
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
        let socket = TcpListener::bind(address).await;
        Ok(Self::Tcp(socket.with_context(|| format!("cannot listen on {address}"))?))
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
                #[cfg(target_os = "linux")]
                let _ = socket2::SockRef::from(&socket).set_tcp_notsent_lowat(MOST_UNSENT_BYTES);
                Ok((Box::new(socket), peer.to_string()))
            }
            #[cfg(unix)]
            Self::Unix(listener, _) => Ok((Box::new(listener.accept().await?.0), "unix".into())),
        }
    }

    /// Hands each connection to `serve`, for as long as this is polled.
    pub(super) async fn accept_all(
        self,
        keepalive: Duration,
        shared: &Arc<Shared>,
        serve: impl Fn(Connection),
    ) {
        let [places, overflow] =
            [shared.limits.connections, OVERFLOW].map(Semaphore::new).map(Arc::new);
        loop {
            let (socket, address) = match self.accept(keepalive).await {
                Ok(accepted) => accepted,
                Err(error) => {
                    back_off(error).await;
                    continue;
                }
            };
            let place = Arc::clone(&places).try_acquire_owned();
            let over_limit = place.is_err();
            if over_limit {
                shared.metrics.refuse(Limit::Connections);
            }
            if let Ok(place) = place.or_else(|_| Arc::clone(&overflow).try_acquire_owned()) {
                serve(Connection::new(socket, address, place, over_limit, shared));
            }
        }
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
