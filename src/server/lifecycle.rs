//! A worker's life: it checks its settings, routes calls, and drains.

use super::access::{Guard, Tls};
use super::config::Config;
use super::listener::{self, Listener};
use super::method::Method;
use super::service::SolverService;
use super::shared::Shared;
use super::{grpc, monitor};
use crate::pool::Pool;
use crate::wire::proto::solver_service_server::SERVICE_NAME;
use anyhow::{Context, Result};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tonic::body::Body;
use tonic::service::Routes;
use tonic::service::interceptor::InterceptedService;
use tonic_health::ServingStatus;
use tower::ServiceExt;

/// The health names: the whole server, and the solver.
const HEALTH_NAMES: [&str; 2] = ["", SERVICE_NAME];
/// Health and reflection requests hold a name and nothing more.
const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// How long the last statuses get to leave, once no stream is owed anything.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(300);

/// Runs a worker on `listener` until `shutdown` resolves, and then drains it. It has the defaults
/// of `blockmove serve`: a search thread for each core, and neither TLS nor a token.
///
/// ```
/// use blockmove::{Board, Client, Puzzle, Task};
/// use tokio_stream::StreamExt;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
/// let client = Client::builder([listener.local_addr()?.to_string()]).build()?;
/// tokio::spawn(blockmove::serve(listener, std::future::pending()));
///
/// let task = Task::from(Puzzle::new(Board::from_rows(["000"])?, None, None)?);
/// let answer = client.solve(tokio_stream::once(task)).next().await.transpose()?;
/// assert_eq!(answer.and_then(|answer| answer.outcome.move_count()), Some(1));
/// # Ok(())
/// # }
/// ```
///
/// # Errors
/// When the search threads cannot be started, or the listener fails.
pub async fn serve(
    listener: TcpListener,
    shutdown: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let server = Server::new(Config::DEFAULT, Listener::Tcp(listener), Pool::new(None)?).await;
    async { server?.run(shutdown).await }.await.map_err(std::io::Error::other)
}

/// A worker that has checked its settings and bound its sockets.
pub(crate) struct Server {
    config: Config,
    builder: tonic::transport::Server,
    listener: Listener,
    monitor: Option<TcpListener>,
    shared: Arc<Shared>,
}

impl Server {
    pub async fn new(mut config: Config, listener: Listener, pool: Pool) -> Result<Self> {
        let builder = transport(&config)?;
        let monitor = match &config.metrics_listen {
            Some(address) => {
                Some(listener::bind_tcp(address).await.context("cannot serve metrics")?)
            }
            None => None,
        };
        let shared = Arc::new(Shared::new(config.limits, pool, config.dropped_log_lines.take()));
        Ok(Self { config, builder, listener, monitor, shared })
    }

    /// Serves until `shutdown` resolves, then drains.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<()> {
        self.announce()?;
        let Self { config, builder, listener, monitor, shared } = self;
        let (mut health, health_service) = tonic_health::server::health_reporter();
        for name in HEALTH_NAMES {
            health.set_service_status(name, ServingStatus::Serving).await;
        }
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(crate::wire::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let v1 = reflection().build_v1()?.max_decoding_message_size(SMALL_REQUEST_BYTES);
        let v1alpha = reflection().build_v1alpha()?.max_decoding_message_size(SMALL_REQUEST_BYTES);
        let guard = Guard::new(config.token.clone());
        let others = Routes::new(health_service.max_decoding_message_size(SMALL_REQUEST_BYTES))
            .add_service(InterceptedService::new(v1, guard.clone()))
            .add_service(InterceptedService::new(v1alpha, guard.clone()))
            .prepare();
        let solver = SolverService { shared: Arc::clone(&shared), guard };
        let router =
            tower::service_fn(move |request| route(solver.clone(), others.clone(), request));

        let closing = CancellationToken::new();
        let incoming = listener.incoming(config.keepalive, Arc::clone(&shared));
        let serving = builder.serve_with_incoming_shutdown(
            router,
            incoming,
            closing.clone().cancelled_owned(),
        );
        let mut serving = AbortOnDropHandle::new(tokio::spawn(serving));
        let _monitor = monitor.map(|socket| {
            AbortOnDropHandle::new(tokio::spawn(monitor::serve(socket, Arc::clone(&shared))))
        });

        tokio::select! {
            ended = &mut serving => return ended?.context("the server stopped"),
            () = shutdown => {}
        }

        shared.streams.close();
        for name in HEALTH_NAMES {
            health.set_service_status(name, ServingStatus::NotServing).await;
        }
        // This closes the listener and sends GOAWAY, which is how clients and balancers know to go
        // elsewhere. Open streams go on, health watches among them.
        closing.cancel();
        tracing::info!(open_streams = shared.streams.len(), "draining");
        if tokio::time::timeout(config.drain_timeout, shared.streams.wait()).await.is_err() {
            shared.drain_expired.cancel();
        }
        // Clearing a name ends its watches, which would hold their connections open.
        for name in HEALTH_NAMES {
            health.clear_service_status(name).await;
        }
        let _ = tokio::time::timeout(CLOSING_TIMEOUT, &mut serving).await;
        tracing::info!("stopped");
        Ok(())
    }

    fn announce(&self) -> Result<()> {
        let (address, workers) = (self.listener.address()?, self.shared.pool.workers());
        tracing::info!(workers, tls = self.config.tls.is_some(), "listening on {address}");
        if let Some(monitor) = &self.monitor {
            tracing::info!("metrics on http://{}/metrics", monitor.local_addr()?);
        }
        let checks_certificates = self.config.tls.as_ref().is_some_and(Tls::is_mutual);
        if !(self.listener.is_local()? || self.config.token.is_some() || checks_certificates) {
            tracing::warn!(
                "anyone who can reach this address can use the worker: it is beyond loopback, \
                 with neither a token (--token-file) nor client certificates (--tls-client-ca)"
            );
        }
        Ok(())
    }
}

async fn route(
    solver: SolverService,
    others: Routes,
    request: http::Request<Body>,
) -> Result<http::Response<Body>, std::convert::Infallible> {
    if let Some(refusal) = grpc::refuse_other_protocols(&request) {
        return Ok(refusal);
    }
    match Method::of_path(request.uri().path()) {
        Some(method) => Ok(solver.respond(method, request)),
        None => others.oneshot(request).await,
    }
}

fn transport(config: &Config) -> Result<tonic::transport::Server> {
    // h2 charges each unread DATA frame up to 256 bytes against half the connection window, and
    // drops the connection when that runs out. A stream's window full of 5-byte messages costs
    // 51 times its size, so ordinary back-pressure is safe only if all streams' windows fit.
    const CONNECTION_WINDOW: u32 = (1 << 31) - 1;
    let streams = config.limits.streams_per_connection;
    let stream_window = (CONNECTION_WINDOW / 2 / 51 / streams).min(1 << 20);

    let builder = tonic::transport::Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW)
        .initial_stream_window_size(stream_window)
        .http2_adaptive_window(Some(false))
        .max_concurrent_streams(streams)
        .max_frame_size(1 << 17)
        .http2_max_local_error_reset_streams(Some(1024))
        // Room for a client to cancel all of its streams at once, several times over.
        .http2_max_pending_accept_reset_streams(Some(4 * streams as usize))
        .http2_keepalive_interval(Some(config.keepalive))
        .http2_keepalive_timeout(Some(config.keepalive_timeout));
    match &config.tls {
        Some(tls) => builder.tls_config(tls.server_config()?).context(tls.describe()),
        None => Ok(builder),
    }
}
