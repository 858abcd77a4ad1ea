//! A worker's life: it checks its settings, routes calls, and drains.

use super::access::{Access, Guard};
use super::config::Config;
use super::connection::Peer;
use super::listener::Listener;
use super::method::Method;
use super::service::SolverService;
use super::shared::Shared;
use super::transport::Transport;
use super::{footprint, grpc, monitor, short_frames};
use crate::pool::Pool;
use crate::wire::proto::solver_service_server::SERVICE_NAME;
use anyhow::{Context, Result};
use bytes::Bytes;
use http::{Request, Response};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tonic::body::Body;
use tonic::codec::CompressionEncoding;
use tonic::server::NamedService;
use tonic::service::interceptor::InterceptedService;
use tonic_health::ServingStatus;
use tower::util::BoxCloneSyncService;
use tower::{Service, ServiceExt};

/// The health names: the whole server, and the solver.
const HEALTH_NAMES: [&str; 2] = ["", SERVICE_NAME];
/// Health and reflection requests hold a name and nothing more.
const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// How long a drain waits for the last statuses to be sent, once every stream has ended.
const CLOSING_TIMEOUT: Duration = Duration::from_millis(300);

/// Bounds a service's requests, and takes them in the solver's encodings: a client sets one for its
/// whole channel. It is a macro because tonic's generated servers share no trait.
macro_rules! for_small_requests {
    ($service:expr) => {
        $service
            .max_decoding_message_size(SMALL_REQUEST_BYTES)
            .accept_compressed(CompressionEncoding::Gzip)
            .accept_compressed(CompressionEncoding::Zstd)
    };
}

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
    let pool = Pool::new(None)?;
    let served = async {
        let server =
            Server::new(Config::DEFAULT, Access::open(), Listener::Tcp(listener), pool).await?;
        server.announce()?;
        server.run(shutdown).await
    };
    served.await.map_err(std::io::Error::other)
}

/// A worker that has checked its settings and bound its sockets.
pub(crate) struct Server {
    config: Config,
    transport: Transport,
    listener: Listener,
    monitor: Option<TcpListener>,
    shared: Arc<Shared>,
}

impl Server {
    pub async fn new(
        mut config: Config,
        access: watch::Receiver<Access>,
        listener: Listener,
        pool: Pool,
    ) -> Result<Self> {
        let monitor =
            match &config.metrics_listen {
                Some(address) => Some(monitor::bind(address).await.with_context(|| {
                    format!("cannot serve metrics: cannot listen on {address}")
                })?),
                None => None,
            };
        let shared =
            Arc::new(Shared::new(config.limits, access, pool, config.dropped_log_lines.take()));
        let transport = Transport::new(&config, Arc::clone(&shared));
        Ok(Self { config, transport, listener, monitor, shared })
    }

    /// Serves until `shutdown` resolves, then drains.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<()> {
        let Self { config, transport, listener, monitor, shared } = self;
        let (mut health, health_service) = tonic_health::server::health_reporter();
        for name in HEALTH_NAMES {
            health.set_service_status(name, ServingStatus::Serving).await;
        }
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(crate::wire::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let guard = Guard(shared.access.clone());
        let solver = SolverService { shared: Arc::clone(&shared) };
        let others = Arc::new([
            named(for_small_requests!(health_service)),
            named(InterceptedService::new(
                for_small_requests!(reflection().build_v1()?),
                guard.clone(),
            )),
            named(InterceptedService::new(
                for_small_requests!(reflection().build_v1alpha()?),
                guard,
            )),
        ]);
        let router =
            tower::service_fn(move |request| route(solver.clone(), Arc::clone(&others), request));

        let _monitor = monitor.map(|socket| {
            AbortOnDropHandle::new(tokio::spawn(monitor::serve(socket, Arc::clone(&shared))))
        });
        let serve = |connection| transport.serve(connection, router.clone());
        tokio::select! {
            () = listener.accept_all(config.keepalive, &shared, serve) => {}
            () = shutdown => {}
        }

        shared.streams.close();
        for name in HEALTH_NAMES {
            health.set_service_status(name, ServingStatus::NotServing).await;
        }
        // With the listener closed, GOAWAY makes clients and balancers go elsewhere. Open streams go
        // on, health watches among them.
        let connections_ended = transport.send_all_away();
        tracing::info!(open_streams = shared.streams.len(), "draining");
        if tokio::time::timeout(config.drain_timeout, shared.streams.wait()).await.is_err() {
            shared.drain_expired.cancel();
        }
        // Clearing a name ends its watches, which would hold their connections open.
        for name in HEALTH_NAMES {
            health.clear_service_status(name).await;
        }
        let _ = tokio::time::timeout(CLOSING_TIMEOUT, connections_ended).await;
        tracing::info!("stopped");
        Ok(())
    }

    /// Logs where it listens, and with what.
    pub fn announce(&self) -> Result<()> {
        let (address, workers) = (self.listener.address()?, self.shared.pool.threads());
        let limits = &self.config.limits;
        let access = self.shared.access.borrow();
        let tls = access.tls.is_some();
        let version = env!("CARGO_PKG_VERSION");
        tracing::info!(
            %version,
            workers,
            tls,
            most_memory_mib = footprint::most_mib(limits, workers),
            max_cells = limits.request.board.cells,
            max_message_bytes = limits.message_bytes,
            max_streams = limits.streams,
            max_streams_per_connection = limits.streams_per_connection,
            max_connections = limits.connections,
            max_in_flight_bytes = limits.in_flight_bytes,
            "listening on {address}"
        );
        if let Some(monitor) = &self.monitor {
            tracing::info!("metrics on http://{}/metrics", monitor.local_addr()?);
        }
        if access.admits_anyone() && !self.listener.is_local()? {
            tracing::warn!(
                "anyone who can reach this address can use the worker: it is beyond loopback, \
                 with neither a token (--token-file) nor client certificates (--tls-client-ca)"
            );
        }
        Ok(())
    }
}

/// One of tonic's own services, and its name. tonic's router is not used, since it would add axum
/// to the build.
type Named = (&'static str, BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>);

fn named<S, B>(service: S) -> Named
where
    S: Service<Request<Body>, Response = Response<B>, Error = Infallible, Future: Send>,
    S: NamedService + Clone + Send + Sync + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<tower::BoxError>> + Send + 'static,
{
    let service = service.map_response(|response: Response<B>| response.map(Body::new));
    (S::NAME, BoxCloneSyncService::new(service))
}

async fn route(
    solver: SolverService,
    others: Arc<[Named; 3]>,
    request: Request<Body>,
) -> Result<Response<Body>, Infallible> {
    if let Some(refusal) = grpc::refuse_other_protocols(&request) {
        return Ok(refusal);
    }
    let frames = Arc::clone(&Peer::of(request.extensions()).frames);
    let request = short_frames::hold_until_asked(request, frames);
    if let Some(method) = Method::of_path(request.uri().path()) {
        return Ok(solver.respond(method, request));
    }
    match others.iter().find(|(name, _)| request.uri().path().split('/').nth(1) == Some(name)) {
        Some((_, service)) => service.clone().oneshot(request).await,
        None => Ok(grpc::status_response(Status::unimplemented("there is no such service"))),
    }
}
