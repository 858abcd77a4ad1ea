//! What a call leaves behind: its line in the log, and its counts in the metrics.

use super::connection::Peer;
use super::method::Method;
use super::metrics::{Metrics, Tally};
use http::{HeaderMap, HeaderValue};
use std::sync::Arc;
use std::time::Instant;
use tonic::{Code, Status};

pub(super) const REQUEST_ID: &str = "x-request-id";
/// How much of a caller's id or trace is kept.
const MOST_ID_BYTES: usize = 128;

pub(super) struct CallRecord {
    pub peer: Arc<Peer>,
    /// `None` for a method that the worker does not have.
    method: Option<Method>,
    pub request_id: Option<HeaderValue>,
    traceparent: Option<HeaderValue>,
    began: Instant,
}

impl CallRecord {
    pub fn new(peer: Arc<Peer>, method: Option<Method>, headers: &HeaderMap) -> Self {
        let bounded = |name| {
            let bytes = headers.get(name)?.as_bytes();
            HeaderValue::from_bytes(bytes[..bytes.len().min(MOST_ID_BYTES)].trim_ascii()).ok()
        };
        let (request_id, traceparent) = (bounded(REQUEST_ID), bounded("traceparent"));
        Self { peer, method, request_id, traceparent, began: Instant::now() }
    }

    pub fn end(&self, metrics: &Metrics, status: &Status, tally: Tally) {
        let took = self.began.elapsed();
        let name = metrics.call_ended(self.method, status.code(), took);
        let escaped = |value: &Option<HeaderValue>| {
            Some(value.as_ref()?.as_bytes().escape_ascii().to_string())
        };
        tracing::info!(
            peer = %self.peer.address,
            status = %name,
            solved = tally.solved,
            unreachable = tally.unreachable,
            invalid = tally.invalid,
            ms = took.as_millis() as u64,
            method = self.method.map(Method::name),
            request_id = escaped(&self.request_id),
            traceparent = escaped(&self.traceparent),
            error = (status.code() != Code::Ok).then(|| status.message()),
            "stream ended"
        );
    }
}
