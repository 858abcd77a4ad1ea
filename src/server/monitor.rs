//! The plain HTTP port: `/metrics` and `/ready`.

use super::listener;
use super::shared::Shared;
use http::{Request, Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

const CONNECTIONS: usize = 64;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(5);

pub(super) async fn serve(socket: TcpListener, shared: Arc<Shared>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        match socket.accept().await {
            Ok((connection, _)) => {
                let shared = Arc::clone(&shared);
                tokio::spawn(async move {
                    let service = hyper::service::service_fn(|request| {
                        std::future::ready(respond(&shared, &request))
                    });
                    let exchange = http1::Builder::new()
                        .keep_alive(false)
                        .serve_connection(TokioIo::new(connection), service);
                    let _ = tokio::time::timeout(CONNECTION_LIFETIME, exchange).await;
                    drop(place);
                });
            }
            Err(error) => listener::back_off(error).await,
        }
    }
}

fn respond<B>(shared: &Shared, request: &Request<B>) -> http::Result<Response<String>> {
    let (status, text) = match request.uri().path() {
        "/metrics" => (StatusCode::OK, shared.metrics.render(shared.load())),
        "/ready" | "/readyz" if shared.is_draining() => {
            (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into())
        }
        "/ready" | "/readyz" => (StatusCode::OK, "ready\n".into()),
        _ => (StatusCode::NOT_FOUND, "try /metrics or /ready\n".into()),
    };
    Response::builder()
        .status(status)
        .header(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")
        .body(text)
}
