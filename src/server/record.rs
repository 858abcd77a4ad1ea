//! Records a call: its line in the log, and its counts in the metrics.

use super::connection::Peer;
use super::method::Method;
use super::metrics::{Metrics, Tally};
use crate::pool::Timeline;
use http::{HeaderMap, HeaderValue};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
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
    pub timeline: Arc<Timeline>,
    received_bytes: AtomicU64,
    sent_bytes: AtomicU64,
}

impl CallRecord {
    pub fn new(peer: Arc<Peer>, method: Option<Method>, headers: &HeaderMap) -> Self {
        let bounded = |name| {
            let bytes = headers.get(name)?.as_bytes();
            HeaderValue::from_bytes(bytes[..bytes.len().min(MOST_ID_BYTES)].trim_ascii()).ok()
        };
        let (request_id, traceparent) = (bounded(REQUEST_ID), bounded("traceparent"));
        let (began, (timeline, received_bytes, sent_bytes)) = (Instant::now(), Default::default());
        Self { peer, method, request_id, traceparent, began, timeline, received_bytes, sent_bytes }
    }

    pub fn received(&self, metrics: &Metrics, bytes: usize) {
        self.received_bytes.fetch_add(bytes as u64, Relaxed);
        metrics.received_bytes.inc_by(bytes as u64);
    }

    pub fn sent(&self, metrics: &Metrics, bytes: usize) {
        self.sent_bytes.fetch_add(bytes as u64, Relaxed);
        metrics.sent_bytes.inc_by(bytes as u64);
    }

    pub fn end(&self, metrics: &Metrics, status: &Status, tally: Tally) {
        let [searching, queued, memory_wait] = self.timeline.totals();
        let took = self.began.elapsed();
        // At any other time, the call is waiting for bytes to come or to go.
        let client_wait = took.saturating_sub(searching + queued + memory_wait);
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
            received_bytes = self.received_bytes.load(Relaxed),
            sent_bytes = self.sent_bytes.load(Relaxed),
            search_ms = searching.as_millis() as u64,
            queue_ms = queued.as_millis() as u64,
            memory_wait_ms = memory_wait.as_millis() as u64,
            client_wait_ms = client_wait.as_millis() as u64,
            error = (status.code() != Code::Ok).then(|| status.message()),
            "stream ended"
        );
    }
}
