//! Runs a tonic server for each connection. That is the only way to give a connection its own
//! window size, and to send GOAWAY to just that connection.
//!
//! A connection's age has no limit, because tonic's `max_connection_age` cuts streams off without
//! GOAWAY when it has a grace period. Clients that use short streams rebalance through a proxy
//! anyway.

use super::access::{Access, Tls};
use super::config::{Config, Limits};
use super::connection::{Connection, Socket};
use super::metrics::Metrics;
use super::shared::Shared;
use super::short_frames::JoiningSocket;
use rustls::pki_types::CertificateDer;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::body::Body;
use tower::Service;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const LONGEST_FRAME: u32 = 512 << 10;

/// The sizes of a connection's HTTP/2 windows. Unread requests can fill a stream's window, and the
/// memory budget does not count them.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    /// The sum of the windows of a connection's streams.
    shared: u32,
    most_for_one: u32,
}

impl Windows {
    pub const USUAL: Self = Self { shared: 20 << 20, most_for_one: 1 << 20 };
    /// A stream carries one window in each round trip, so a distant client needs more.
    pub const WIDE: Self = Self { shared: 128 << 20, most_for_one: Limits::DEFAULT.widest_window };
    /// Only this many connections are wide at once.
    pub const WIDE_CONNECTIONS: usize = 2;

    pub fn of_stream(self, limits: &Limits) -> u32 {
        self.most_for_one.min(limits.widest_window).min(self.shared / limits.streams_per_connection)
    }

    /// The connection's window, which is large enough that stalled streams never fill it. h2 drops
    /// a connection whose short frames cost it half of this. That bounds the frames that cannot be
    /// joined, such as padded ones.
    fn of_connection(self) -> u32 {
        2 * self.shared
    }
}

pub(super) struct Transport {
    builder: tonic::transport::Server,
    shared: Arc<Shared>,
    wide_places: Arc<Semaphore>,
    draining: CancellationToken,
    connections: TaskTracker,
}

impl Transport {
    pub fn new(config: &Config, shared: Arc<Shared>) -> Self {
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
        Self {
            builder,
            shared,
            wide_places: Arc::new(Semaphore::new(Windows::WIDE_CONNECTIONS)),
            draining: CancellationToken::new(),
            connections: TaskTracker::new(),
        }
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
            .initial_stream_window_size(windows.of_stream(&self.shared.limits));
        let (peer, draining, shared) =
            (Arc::clone(&connection.peer), self.draining.clone(), Arc::clone(&self.shared));
        self.connections.spawn(async move {
            let mut access = shared.access.clone();
            let tls = access.borrow_and_update().tls.clone();
            let Some(Some((socket, chain))) =
                draining.run_until_cancelled(plain_text(connection, tls, &shared.metrics)).await
            else {
                return;
            };
            let joined = Ok::<_, Infallible>(JoiningSocket::new(
                socket,
                Arc::clone(&peer.frames),
                Arc::clone(&peer),
            ));
            // tonic would take the end of this stream for the signal to shut down.
            let incoming = tokio_stream::once(joined).chain(tokio_stream::pending());
            let go_away = async {
                tokio::select! {
                    () = draining.cancelled() => {}
                    () = peer.leaving.cancelled() => {}
                    () = loss_of_trust(&chain, access) => peer.is_distrusted.store(true, Relaxed),
                }
            };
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

/// Does the TLS handshake, if any, and returns the decrypted socket and the client's certificates.
/// A failed handshake is counted and logged, and gives `None`. TLS ends here, not in tonic, since
/// `short_frames` needs the decrypted bytes.
async fn plain_text(
    connection: Connection,
    tls: Option<Tls>,
    metrics: &Metrics,
) -> Option<(Box<dyn Socket>, Vec<CertificateDer<'static>>)> {
    let Some(tls) = tls else { return Some((Box::new(connection), Vec::new())) };
    let peer = Arc::clone(&connection.peer);
    let error = match timeout(HANDSHAKE_TIMEOUT, tls.acceptor.accept(connection)).await {
        Ok(Ok(stream)) => {
            let chain = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
            return Some((Box::new(stream), chain));
        }
        Ok(Err(error)) => error,
        Err(elapsed) => elapsed.into(),
    };
    // A load balancer's port check sends nothing, and should not count as a failed handshake.
    if peer.has_begun() || error.kind() == io::ErrorKind::InvalidData {
        metrics.tls_handshake_failures.inc();
        tracing::info!(peer = %peer.address, error = error.to_string(), "TLS handshake failed");
    }
    None
}

/// Resolves once reloaded settings refuse a client's certificates. Otherwise a client whose
/// authority was removed could go on making calls for as long as it kept its connection.
async fn loss_of_trust(chain: &[CertificateDer<'_>], mut access: watch::Receiver<Access>) {
    while access.changed().await.is_ok() {
        let tls = access.borrow().tls.clone();
        if tls.is_some_and(|tls| !tls.trusts(chain)) {
            return;
        }
    }
    std::future::pending().await
}
