//! Runs tonic's server on each connection. One for each is the only way to give a connection its
//! own window, and to send GOAWAY to just that one.

use super::access::Tls;
use super::config::Config;
use super::connection::{Connection, Socket};
use super::short_frames::Joined;
use anyhow::Result;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::body::Body;
use tower::Service;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const LONGEST_FRAME: u32 = 512 << 10;

/// Requests may fill their stream's window unread, and lie outside the memory budget meanwhile.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    /// What a connection's streams share.
    shared: u32,
    most_for_one: u32,
}

impl Windows {
    pub const USUAL: Self = Self { shared: 20 << 20, most_for_one: 1 << 20 };
    /// A stream carries one window in each round trip, so a distant client needs more.
    pub const WIDE: Self = Self { shared: 128 << 20, most_for_one: 16 << 20 };
    /// Only this many connections are wide at once.
    pub const WIDE_CONNECTIONS: usize = 2;

    pub fn of_stream(self, streams_per_connection: u32) -> u32 {
        self.most_for_one.min(self.shared / streams_per_connection)
    }

    /// Stalled streams never fill it. h2 drops a connection whose short frames cost it half of this,
    /// which bounds those that cannot be joined.
    fn of_connection(self) -> u32 {
        2 * self.shared
    }
}

pub(super) struct Transport {
    builder: tonic::transport::Server,
    /// TLS ends here, not in tonic, since frames are joined in plain text.
    tls: Option<TlsAcceptor>,
    streams_per_connection: u32,
    wide_places: Arc<Semaphore>,
    draining: CancellationToken,
    connections: TaskTracker,
}

impl Transport {
    pub fn new(config: &Config) -> Result<Self> {
        let streams = config.limits.streams_per_connection;
        let builder = tonic::transport::Server::builder()
            .http2_adaptive_window(Some(false))
            .max_concurrent_streams(streams)
            .max_frame_size(LONGEST_FRAME)
            .http2_max_local_error_reset_streams(Some(1024))
            // Room for a client to cancel all of its streams at once, several times over.
            .http2_max_pending_accept_reset_streams(Some(4 * streams as usize))
            .http2_keepalive_interval(Some(config.keepalive))
            .http2_keepalive_timeout(Some(config.keepalive_timeout));
        Ok(Self {
            builder,
            tls: config.tls.as_ref().map(Tls::acceptor).transpose()?,
            streams_per_connection: streams,
            wide_places: Arc::new(Semaphore::new(Windows::WIDE_CONNECTIONS)),
            draining: CancellationToken::new(),
            connections: TaskTracker::new(),
        })
    }

    /// Serves a connection on a task of its own.
    pub fn serve<S>(&self, connection: Connection, router: S)
    where
        S: Service<
                http::Request<Body>,
                Response = http::Response<Body>,
                Error = Infallible,
                Future: Send,
            > + Clone
            + Send
            + 'static,
    {
        let wide_place = Arc::clone(&self.wide_places).try_acquire_owned();
        let windows = if wide_place.is_ok() { Windows::WIDE } else { Windows::USUAL };
        let server = (self.builder.clone())
            .initial_connection_window_size(windows.of_connection())
            .initial_stream_window_size(windows.of_stream(self.streams_per_connection));
        let (peer, draining, tls) =
            (Arc::clone(&connection.peer), self.draining.clone(), self.tls.clone());
        self.connections.spawn(async move {
            let Some(Some(socket)) =
                draining.run_until_cancelled(plain_text(connection, tls)).await
            else {
                return;
            };
            let joined = Ok::<_, Infallible>(Joined::new(socket, Arc::clone(&peer)));
            // tonic would take the end of this stream for the signal to shut down.
            let incoming = tokio_stream::once(joined).chain(tokio_stream::pending());
            let go_away =
                async { _ = draining.run_until_cancelled(peer.leaving.cancelled()).await };
            // It fails only if the router does.
            let _ = server.serve_with_incoming_shutdown(router, incoming, go_away).await;
            drop(wide_place);
        });
    }

    /// Sends GOAWAY on every connection. The future resolves when all have ended.
    pub fn send_all_away(&self) -> impl Future<Output = ()> {
        self.draining.cancel();
        self.connections.close();
        self.connections.wait()
    }
}

/// `None` if the handshake fails.
async fn plain_text(connection: Connection, tls: Option<TlsAcceptor>) -> Option<Box<dyn Socket>> {
    let Some(tls) = tls else { return Some(Box::new(connection)) };
    Some(Box::new(timeout(HANDSHAKE_TIMEOUT, tls.accept(connection)).await.ok()?.ok()?))
}
