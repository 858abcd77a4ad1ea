//! The plain HTTP port: `/metrics` and `/ready`.

use super::listener;
use super::shared::Shared;
use http::{Method, Request, Response, StatusCode, header};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use std::io;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

const CONNECTIONS: usize = 64;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(5);
/// A new worker that finds its metrics port taken posts to this path. Only a draining worker gives
/// the port up, so a drain can be watched until its successor starts.
const HAND_OVER: &str = "/hand-over";
const HAND_OVER_TIMEOUT: Duration = Duration::from_secs(1);

/// Takes the port over if a draining worker holds it.
pub(super) async fn bind(address: &str) -> io::Result<TcpListener> {
    match TcpListener::bind(address).await {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
        bound => return bound,
    }
    let ask = async {
        let mut holder = TcpStream::connect(address).await?;
        holder
            .write_all(format!("POST {HAND_OVER} HTTP/1.1\r\nhost: worker\r\n\r\n").as_bytes())
            .await?;
        holder.read_u8().await
    };
    let _ = timeout(HAND_OVER_TIMEOUT, ask).await;
    TcpListener::bind(address).await
}

pub(super) async fn serve(socket: TcpListener, shared: Arc<Shared>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    // The channel closes after the socket does, so a successor is answered once the port is free.
    let (successor, mut successors) = mpsc::channel(1);
    while let Ok(place) = Arc::clone(&places).acquire_owned().await {
        let accepted = tokio::select! {
            accepted = socket.accept() => accepted,
            _ = successors.recv() => return drop(socket),
        };
        match accepted {
            Ok((connection, _)) => {
                let (shared, successor) = (Arc::clone(&shared), successor.clone());
                tokio::spawn(async move {
                    let service = hyper::service::service_fn(async |request: Request<_>| {
                        if request.uri().path() == HAND_OVER
                            && request.method() == Method::POST
                            && shared.is_draining()
                        {
                            let _ = successor.send(()).await;
                            successor.closed().await;
                        }
                        respond(&shared, &request)
                    });
                    let exchange = http1::Builder::new()
                        .keep_alive(false)
                        .serve_connection(TokioIo::new(connection), service);
                    let _ = timeout(CONNECTION_LIFETIME, exchange).await;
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
