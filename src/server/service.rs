//! The solver's two calls, as a service for tonic's router: admits a call and starts its stream.
//!
//! It works on the HTTP body rather than through tonic's generated server, which would buffer
//! and inflate a whole message, on an I/O thread, before its bytes could be reserved.

use super::Shared;
use super::access::Guard;
use super::compression::{self, Encoding};
use super::listener::Peer;
use super::metrics::Limit;
use super::outbox::{self, ResponseBody};
use super::stream::{self, Call};
use http::{HeaderMap, HeaderValue, Request, Response, header};
use std::convert::Infallible;
use std::future::{Ready, ready};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tonic::Status;
use tonic::body::Body;

#[derive(Clone)]
pub(super) struct SolverService {
    shared: Arc<Shared>,
    guard: Guard,
}

impl SolverService {
    pub fn new(shared: Arc<Shared>, guard: Guard) -> Self {
        Self { shared, guard }
    }

    fn start(&self, request: Request<Body>, peer: &Peer) -> Result<Response<ResponseBody>, Status> {
        let (shared, headers) = (&self.shared, request.headers());
        self.guard.check(headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes))?;
        let unary = match request.uri().path().rsplit('/').next() {
            Some("SolveBatch") => false,
            Some("Solve") => true,
            _ => return Err(Status::unimplemented("the calls are SolveBatch and Solve")),
        };
        let encoding = Encoding::of_request(headers)?;
        if shared.streams.is_closed() {
            return Err(Status::unavailable("the worker is draining; use another"));
        }
        if peer.over_limit {
            let limit = shared.limits.connections;
            return Err(Status::unavailable(format!(
                "the worker is at its limit of {limit} connections (--max-connections)"
            )));
        }
        let slot = Arc::clone(&shared.stream_slots).try_acquire_owned().map_err(|_| {
            shared.metrics.refuse(Limit::Streams);
            let limit = shared.limits.streams;
            Status::unavailable(format!(
                "the worker is at its limit of {limit} streams (--max-streams)"
            ))
        })?;

        let call = Call {
            peer: Arc::clone(&peer.address),
            unary,
            timeout: timeout(headers),
            encoding,
            reply_encoding: encoding.filter(|encoding| encoding.is_accepted(headers)),
        };
        let (outbox, body) = outbox::open(slot);
        let mut response = Response::new(body);
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
        if let Some(encoding) = call.reply_encoding {
            response
                .headers_mut()
                .insert(compression::ENCODING, HeaderValue::from_static(encoding.name()));
        }
        let drain_token = shared.streams.token();
        tokio::spawn(stream::run(
            Arc::clone(shared),
            call,
            request.into_body(),
            outbox,
            drain_token,
        ));
        Ok(response)
    }
}

/// The call's deadline. tonic applies it only until the response's headers are sent.
fn timeout(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

impl tonic::server::NamedService for SolverService {
    const NAME: &'static str = crate::wire::proto::solver_service_server::SERVICE_NAME;
}

impl tower::Service<Request<Body>> for SolverService {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let peer = Peer::of(request.extensions());
        let mut response = match self.start(request, &peer) {
            Ok(response) => response.map(Body::new),
            Err(status) => {
                stream::summarise(
                    &self.shared,
                    &peer.address,
                    &status,
                    Default::default(),
                    Duration::ZERO,
                );
                status.into_http()
            }
        };
        response.headers_mut().insert(compression::ACCEPT_ENCODING, compression::SUPPORTED);
        ready(Ok(response))
    }
}
