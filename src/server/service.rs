//! Admits a call to the solver, and starts its stream. `grpc/mod.rs` says why this is not
//! tonic's generated server.

use super::connection::Peer;
use super::grpc::{self, CallOptions, Reader, StallClock, Writer};
use super::method::{Call, Method};
use super::metrics::{Limit, Tally};
use super::record::{CallRecord, REQUEST_ID};
use super::shared::Shared;
use super::stream::Stream;
use crate::pool::PieceSizer;
use http::{HeaderValue, Request, Response, header};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use tokio::sync::OwnedSemaphorePermit;
use tonic::Status;
use tonic::body::Body;

#[derive(Clone)]
pub(super) struct SolverService {
    pub shared: Arc<Shared>,
}

impl SolverService {
    pub fn respond(
        &self,
        method: Result<Method, Status>,
        request: Request<Body>,
    ) -> Response<Body> {
        let peer = Peer::of(request.extensions());
        let record =
            Arc::new(CallRecord::new(peer, method.as_ref().ok().copied(), request.headers()));
        let mut response = self.start(method, request, &record).unwrap_or_else(|status| {
            record.end(&self.shared.metrics, &status, Tally::default());
            grpc::status_response(status)
        });
        if let Some(id) = &record.request_id {
            response.headers_mut().insert(REQUEST_ID, id.clone());
        }
        response
    }

    fn start(
        &self,
        method: Result<Method, Status>,
        request: Request<Body>,
        record: &Arc<CallRecord>,
    ) -> Result<Response<Body>, Status> {
        let (shared, headers) = (&self.shared, request.headers());
        shared
            .access
            .borrow()
            .check(headers.get(header::AUTHORIZATION).map(HeaderValue::as_bytes))?;
        let allowances = record.peer.allowances.get_or_init(|| shared.budgets.allowances());
        let call = Arc::new(Call {
            method: method?,
            options: CallOptions::parse(headers)?,
            sizer: PieceSizer::new(Arc::clone(&record.peer.work_per_piece)),
            shares: shared.budgets.shares(allowances, &record.timeline),
        });
        let slot = self.admit(&record.peer)?;
        let clock =
            || StallClock::new(shared.limits.stall_timeout, Arc::clone(&record.peer.frames.pings));
        let (writer, body) = Writer::new(clock());
        let mut response = call.options.response(body);
        if call.method != Method::Solve {
            response.headers_mut().extend(shared.info_headers.clone());
        }
        let stream = Stream {
            shared: Arc::clone(shared),
            call,
            record: Arc::clone(record),
            reader: Reader::new(request.into_body(), clock()),
            writer,
        };
        tokio::spawn(stream.run(slot, shared.streams.token(), record.peer.open_call()));
        Ok(response)
    }

    /// Takes a slot under `--max-streams`, or refuses the call.
    fn admit(&self, peer: &Peer) -> Result<OwnedSemaphorePermit, Status> {
        let Shared { limits, metrics, stream_slots, .. } = &*self.shared;
        if self.shared.is_draining() {
            return Err(Status::unavailable("the worker is draining; use another"));
        }
        // A client may ignore GOAWAY.
        if peer.is_distrusted.load(Relaxed) {
            return Err(Status::unavailable(
                "the client certificate is no longer trusted; connect again",
            ));
        }
        if peer.over_limit {
            return Err(busy(format!("{} connections (--max-connections)", limits.connections)));
        }
        Arc::clone(stream_slots).try_acquire_owned().map_err(|_| {
            metrics.refuse(Limit::Streams);
            busy(format!("{} streams (--max-streams)", limits.streams))
        })
    }
}

fn busy(limit: String) -> Status {
    let mut status = Status::unavailable(format!("the worker is at its limit of {limit}"));
    status.metadata_mut().insert(crate::wire::BUSY, 1.into());
    status
}
