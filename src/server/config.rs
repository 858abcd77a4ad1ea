//! A worker's checked settings.

use crate::wire::{RequestLimits, WorkerInfo};
use std::time::Duration;

/// Asks the logger how many lines it has dropped.
pub(crate) type DroppedLogLines = Box<dyn Fn() -> u64 + Send + Sync>;

pub(crate) struct Config {
    pub metrics_listen: Option<String>,
    pub limits: Limits,
    pub drain_timeout: Duration,
    pub keepalive: Duration,
    pub keepalive_timeout: Duration,
    pub dropped_log_lines: Option<DroppedLogLines>,
}

impl Config {
    pub const DEFAULT: Self = Self {
        metrics_listen: None,
        limits: Limits::DEFAULT,
        drain_timeout: Duration::from_secs(25),
        keepalive: Duration::from_secs(60),
        keepalive_timeout: Duration::from_secs(20),
        dropped_log_lines: None,
    };
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub request: RequestLimits,
    pub message_bytes: usize,
    pub streams: usize,
    pub streams_per_connection: u32,
    pub connections: usize,
    pub in_flight_bytes: usize,
    pub stream_bytes: usize,
    /// The largest HTTP/2 window of any stream. Only `--max-memory` lowers it.
    pub widest_window: u32,
    pub stall_timeout: Duration,
    pub idle_timeout: Option<Duration>,
}

impl Limits {
    pub const DEFAULT: Self = Self {
        request: RequestLimits::DEFAULT,
        message_bytes: WorkerInfo::DEFAULT.max_message_bytes,
        streams: 512,
        streams_per_connection: 128,
        connections: 512,
        in_flight_bytes: 384 << 20,
        stream_bytes: 80 << 20,
        widest_window: 16 << 20,
        stall_timeout: Duration::from_secs(30),
        idle_timeout: None,
    };
}
