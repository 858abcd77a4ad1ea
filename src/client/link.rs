//! The socket under a worker's channel. It notes what the other side sends, which shows whether the
//! worker is alive, and what is listening if it is not a worker.

use hyper_util::rt::TokioIo;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};
use tower::util::{MapResponse, ServiceExt};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Address {
    Tcp(SocketAddr),
    #[cfg(unix)]
    Unix(std::path::PathBuf),
}

/// What has come back on the latest connection.
#[derive(Clone, Copy, Default)]
pub(super) struct Received {
    pub is_connected: bool,
    pub first_byte: Option<u8>,
    pub latest: Option<Instant>,
}

type Response = http::Response<tonic::body::Body>;
pub(super) type Service = MapResponse<Channel, fn(Response) -> Response>;

/// A channel to one address. It connects when it is first used, and again when it must.
#[derive(Clone)]
pub(super) struct Link {
    pub channel: Service,
    received: Arc<Mutex<Received>>,
}

impl Link {
    pub fn new(endpoint: &Endpoint, address: Address) -> Self {
        let received = Arc::<Mutex<Received>>::default();
        let shared = Arc::clone(&received);
        let connector = tower::service_fn(move |_| connect(address.clone(), Arc::clone(&shared)));
        Self {
            channel: MapResponse::new(
                endpoint.connect_with_connector_lazy(connector),
                with_grpc_status,
            ),
            received,
        }
    }

    /// Sends a health check. Resolves to whether any server answered, even with an error. A proxy
    /// may route by `metadata`.
    pub fn check_health(&self, metadata: MetadataMap) -> impl Future<Output = bool> + use<> {
        const EMPTY_MESSAGE: &str = "\0\0\0\0\0";
        let mut request = http::Request::post("/grpc.health.v1.Health/Check")
            .header(http::header::CONTENT_TYPE, "application/grpc")
            .header(http::header::TE, "trailers")
            .body(tonic::body::Body::new(String::from(EMPTY_MESSAGE)))
            .expect("it is well formed");
        request.headers_mut().extend(metadata.into_headers());
        let response = self.channel.clone().oneshot(request);
        async { response.await.is_ok() }
    }

    pub fn received(&self) -> Received {
        *lock(&self.received)
    }
}

/// Gives a proxy's own error page the status that gRPC's specification maps it to.
fn with_grpc_status(response: Response) -> Response {
    let code = match response.status().as_u16() {
        _ if response.headers().contains_key("grpc-status") => return response,
        200 => return response,
        400 => Code::Internal,
        401 => Code::Unauthenticated,
        403 => Code::PermissionDenied,
        404 => Code::Unimplemented,
        429 | 502 | 503 | 504 => Code::Unavailable,
        _ => Code::Unknown,
    };
    Status::new(code, format!("a proxy answered HTTP {}", response.status())).into_http()
}

/// No panic can leave what the client's locks guard half written.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

trait Socket: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Socket for T {}

async fn connect(
    address: Address,
    received: Arc<Mutex<Received>>,
) -> io::Result<TokioIo<impl AsyncRead + AsyncWrite + Send + Unpin>> {
    lock(&received).is_connected = false;
    let socket: Box<dyn Socket> = match address {
        Address::Tcp(address) => {
            let socket = tokio::net::TcpStream::connect(address).await?;
            socket.set_nodelay(true)?;
            Box::new(socket)
        }
        #[cfg(unix)]
        Address::Unix(path) => Box::new(tokio::net::UnixStream::connect(path).await?),
    };
    *lock(&received) = Received { is_connected: true, ..Received::default() };
    let (reading, writing) = tokio::io::split(socket);
    Ok(TokioIo::new(tokio::io::join(Listening { reading, received }, writing)))
}

struct Listening<R> {
    reading: R,
    received: Arc<Mutex<Received>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Listening<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.reading).poll_read(cx, buffer))?;
        if let Some(&byte) = buffer.filled().get(before) {
            let mut received = lock(&self.received);
            received.first_byte.get_or_insert(byte);
            received.latest = Some(Instant::now());
        }
        Poll::Ready(Ok(()))
    }
}
