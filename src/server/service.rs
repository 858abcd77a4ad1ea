//! Admits a call to the solver, and starts its stream. `grpc/mod.rs` says why this is not
//! tonic's generated server.

use super::access::Guard;
use super::grpc::{self, CallOptions, Reader, Writer};
use super::listener::Peer;
use super::method::{Call, Method};
use super::metrics::{Limit, Tally};
use super::shared::Shared;
use super::stream;
use http::{HeaderValue, Request, Response, header};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::OwnedSemaphorePermit;
use tonic::Status;
use tonic::body::Body;

#[derive(Clone)]
pub(super) struct SolverService {
    pub shared: Arc<Shared>,
    pub guard: Guard,
}

impl SolverService {
    pub fn respond(
        &self,
        method: Result<Method, Status>,
        request: Request<Body>,
    ) -> Response<Body> {
        let peer = Peer::of(request.extensions());
        self.start(method, request, &peer).unwrap_or_else(|status| {
            stream::log_end(&self.shared, &peer.address, &status, Tally::default(), Duration::ZERO);
            grpc::status_response(status)
        })
    }

    fn start(
        &self,
        method: Result<Method, Status>,
        request: Request<Body>,
        peer: &Peer,
    ) -> Result<Response<Body>, Status> {
        let (shared, headers) = (&self.shared, request.headers());
        self.guard.check(headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes))?;
        let (method, options) = (method?, CallOptions::parse(headers)?);
        let (writer, body) = Writer::new(self.admit(peer)?);
        let reader = Reader::new(request.into_body(), shared.limits.stall_timeout);
        let call = Call { method, peer: Arc::clone(&peer.address), options };
        tokio::spawn(stream::run(Arc::clone(shared), call, reader, writer, shared.streams.token()));
        Ok(options.response(body))
    }

    /// A place under the limit on streams.
    fn admit(&self, peer: &Peer) -> Result<OwnedSemaphorePermit, Status> {
        let Shared { limits, metrics, stream_slots, .. } = &*self.shared;
        if self.shared.is_draining() {
            return Err(Status::unavailable("the worker is draining; use another"));
        }
        if peer.over_limit {
            return Err(Status::unavailable(format!(
                "the worker is at its limit of {} connections (--max-connections)",
                limits.connections
            )));
        }
        Arc::clone(stream_slots).try_acquire_owned().map_err(|_| {
            metrics.refuse(Limit::Streams);
            Status::unavailable(format!(
                "the worker is at its limit of {} streams (--max-streams)",
                limits.streams
            ))
        })
    }
}
