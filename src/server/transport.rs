//! Runs tonic's server on each connection. One for each is the only way to give a connection its
//! own window, and to send GOAWAY to just that one.

use super::config::Config;
use super::connection::Connection;
use anyhow::{Context, Result};
use std::convert::Infallible;
use std::sync::Arc;
use tokio::sync::Semaphore;
use tokio_stream::StreamExt;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::body::Body;
use tower::Service;

/// h2 charges each unread DATA frame for what it lacks of 256 bytes, against half the connection
/// window, and drops the connection when that runs out. So that window is as large as it can be.
const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
/// What a connection's streams share as their windows, and the most for one of them. Empty requests
/// are charged 51 times their size, and even a window full of those on every stream fits.
const USUAL_WINDOWS: (u32, u32) = (CONNECTION_WINDOW / 2 / 51, 1 << 20);
/// A stream carries one window in each round trip, so a distant client needs more. Windows full of
/// requests of 30 bytes still fit.
const WIDE_WINDOWS: (u32, u32) = (128 << 20, 16 << 20);
/// Unread requests lie outside the memory budget, so only this many connections are wide at once.
const WIDE_CONNECTIONS: usize = 2;

pub(super) struct Transport {
    builder: tonic::transport::Server,
    streams_per_connection: u32,
    wide_places: Arc<Semaphore>,
    draining: CancellationToken,
    connections: TaskTracker,
}

impl Transport {
    pub fn new(config: &Config) -> Result<Self> {
        let streams = config.limits.streams_per_connection;
        let mut builder = tonic::transport::Server::builder()
            .initial_connection_window_size(CONNECTION_WINDOW)
            .http2_adaptive_window(Some(false))
            .max_concurrent_streams(streams)
            .max_frame_size(1 << 19)
            .http2_max_local_error_reset_streams(Some(1024))
            // Room for a client to cancel all of its streams at once, several times over.
            .http2_max_pending_accept_reset_streams(Some(4 * streams as usize))
            .http2_keepalive_interval(Some(config.keepalive))
            .http2_keepalive_timeout(Some(config.keepalive_timeout));
        if let Some(tls) = &config.tls {
            builder = builder.tls_config(tls.server_config()?).context(tls.describe())?;
        }
        Ok(Self {
            builder,
            streams_per_connection: streams,
            wide_places: Arc::new(Semaphore::new(WIDE_CONNECTIONS)),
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
        let (shared, most) = if wide_place.is_ok() { WIDE_WINDOWS } else { USUAL_WINDOWS };
        let window = most.min(shared / self.streams_per_connection);
        let server = self.builder.clone().initial_stream_window_size(window);
        let (leaving, draining) = (connection.peer.leaving.clone(), self.draining.clone());
        // tonic would take the end of this stream for the signal to shut down.
        let incoming =
            tokio_stream::once(Ok::<_, Infallible>(connection)).chain(tokio_stream::pending());
        self.connections.spawn(async move {
            let go_away = async { _ = draining.run_until_cancelled(leaving.cancelled()).await };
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
