//! Prometheus metrics. Their names are part of the released interface.

use super::access::CertificateDates;
use super::config::Limits;
use super::method::Method;
use crate::puzzle::Reason;
use crate::search::Answers;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use std::ops::AddAssign;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};
use tonic::Code;

type Label = [(&'static str, &'static str); 1];
type Seconds = Counter<f64, AtomicU64>;

/// A limit for which a request, a puzzle or a connection was refused.
#[derive(Clone, Copy)]
pub(super) enum Limit {
    Board,
    IdBytes,
    MessageBytes,
    Puzzles,
    Streams,
    Connections,
    StallTimeout,
    IdleTimeout,
}

const LIMITS: [&str; 8] = [
    "board",
    "id_bytes",
    "message_bytes",
    "puzzles",
    "streams",
    "connections",
    "stall_timeout",
    "idle_timeout",
];
const OUTCOMES: [&str; 3] = ["solved", "unreachable", "invalid"];
const STATUSES: [(Code, &str); 11] = [
    (Code::Ok, "ok"),
    (Code::Cancelled, "cancelled"),
    (Code::InvalidArgument, "invalid_argument"),
    (Code::DeadlineExceeded, "deadline_exceeded"),
    (Code::ResourceExhausted, "resource_exhausted"),
    (Code::OutOfRange, "out_of_range"),
    (Code::Unimplemented, "unimplemented"),
    (Code::Internal, "internal"),
    (Code::Unavailable, "unavailable"),
    (Code::Unauthenticated, "unauthenticated"),
    (Code::Unknown, "unknown"),
];

/// Answers, counted by kind.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub solved: u64,
    pub unreachable: u64,
    pub invalid: u64,
    /// How many of the invalid puzzles had too large a board, and too long an id.
    large_boards: u64,
    long_ids: u64,
}

impl Tally {
    pub fn of(answers: &Answers, has_long_id: impl Fn(usize) -> bool) -> Self {
        let solved = answers.move_counts.iter().filter(|&&count| count >= 0).count() as u64;
        let invalid = answers.invalid.len() as u64;
        let too_large = answers.invalid.iter().filter(|(_, why)| why.reason == Reason::TooLarge);
        let long_ids = too_large.clone().filter(|&&(row, _)| has_long_id(row)).count() as u64;
        let (unreachable, large_boards) =
            (answers.len() as u64 - solved - invalid, too_large.count() as u64 - long_ids);
        Self { solved, unreachable, invalid, large_boards, long_ids }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        self.solved += more.solved;
        self.unreachable += more.unreachable;
        self.invalid += more.invalid;
        self.large_boards += more.large_boards;
        self.long_ids += more.long_ids;
    }
}

/// The figures that are read only when the metrics are asked for.
pub(super) struct Load {
    pub threads: usize,
    pub busy_threads: usize,
    pub busy_time: Duration,
    pub stages: Vec<StageLoad>,
    pub open_streams: usize,
    pub certificate: CertificateDates,
    pub last_reload_failed: bool,
    pub dropped_log_lines: u64,
}

/// One stage of the memory budget.
pub(super) struct StageLoad {
    pub name: &'static str,
    pub used_bytes: usize,
    pub limit_bytes: usize,
    pub waiting_streams: usize,
}

/// Adds one to a gauge until it is dropped.
pub(super) struct GaugeGuard(Gauge);

impl GaugeGuard {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}

pub(super) struct Metrics {
    registry: Registry,
    answers: [Counter; OUTCOMES.len()],
    refusals: [Counter; LIMITS.len()],
    streams: [Counter; STATUSES.len()],
    search_time: Histogram,
    queue_wait: Histogram,
    workers: Gauge,
    busy_workers: Gauge,
    busy_seconds: Seconds,
    in_flight_bytes: Gauge,
    memory_waits: Family<Label, Histogram>,
    memory_used: Family<Label, Gauge>,
    memory_limit: Family<Label, Gauge>,
    memory_waiting: Family<Label, Gauge>,
    open_streams: Gauge,
    pub idle_streams: Gauge,
    pub open_connections: Gauge,
    pub idle_connections: Gauge,
    call_time: [Histogram; Method::ALL.len()],
    pub received_bytes: Counter,
    pub sent_bytes: Counter,
    dropped_log_lines: Counter,
    pub tls_handshake_failures: Counter,
    certificate_expiry: Gauge,
    certificate_lifetime: Gauge,
    last_reload_successful: Gauge,
    cpu_seconds: Seconds,
    resident_bytes: Gauge,
}

/// Makes a metric, and registers it.
fn registered<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// Registers one counter for each value of a label, so that all show from the start.
fn counters<const N: usize>(
    registry: &mut Registry,
    name: &str,
    help: &str,
    label: &'static str,
    values: [&'static str; N],
) -> [Counter; N] {
    let family: Family<Label, Counter> = registered(registry, name, help);
    values.map(|value| family.get_or_create_owned(&[(label, value)]))
}

/// Bucket edges from 2^`least` to 2^`most` seconds, two for each doubling, so that a p99 is at most
/// 50% off. All are exact in binary, which keeps the labels of released edges unchanged.
fn buckets(least: i32, most: i32) -> impl Iterator<Item = f64> {
    let doublings = (least..most).flat_map(|power| [1.0, 1.5].map(|step| step * 2f64.powi(power)));
    doublings.chain([2f64.powi(most)])
}

/// Sets a counter from a clock that is kept elsewhere. Two scrapes at once cannot set it back,
/// since the bits of positive floats have the same order as their values.
fn advance(counter: &Seconds, to: Duration) {
    counter.inner().fetch_max(to.as_secs_f64().to_bits(), Relaxed);
}

impl Metrics {
    pub fn new(limits: &Limits, has_tls: bool) -> Self {
        let mut root = Registry::default();
        let cpu_seconds = registered(&mut root, "process_cpu_seconds", "User and system CPU time");
        let resident_bytes =
            registered(&mut root, "process_resident_memory_bytes", "Resident memory");
        // The metrics are made within milliseconds of the process's start, so this time serves as
        // that.
        let started = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        root.register(
            "process_start_time_seconds",
            "When the process started",
            ConstGauge::new(started),
        );
        let registry = root.sub_registry_with_prefix("blockmove");
        let mut histogram = |name, help| {
            let histogram = Histogram::new(buckets(-16, 2));
            registry.register(name, help, histogram.clone());
            histogram
        };
        let search_time =
            histogram("search_seconds", "Time a search thread spent on one piece of a stream");
        let queue_wait = histogram("queue_wait_seconds", "Time a piece waited for a search thread");
        let busy_seconds = registered(
            registry,
            "busy_seconds",
            "Time that search threads have spent decoding, searching and encoding",
        );
        // From a quarter of a millisecond to a quarter of an hour.
        let by_method =
            Family::<Label, _, _>::new_with_constructor(|| Histogram::new(buckets(-12, 10)));
        let call_time =
            Method::ALL.map(|method| by_method.get_or_create_owned(&[("method", method.name())]));
        registry.register(
            "call_seconds",
            "A call's time from its headers to its status",
            by_method,
        );
        let memory_waits: Family<Label, Histogram> =
            Family::new_with_constructor(|| Histogram::new(buckets(-10, 7)));
        registry.register(
            "memory_wait_seconds",
            "Time a stream waited for other streams to give back memory",
            memory_waits.clone(),
        );
        let mut by_stage = |name, help| registered(registry, name, help);
        let memory_used = by_stage("memory_used_bytes", "Bytes reserved in a stage");
        let memory_limit = by_stage("memory_limit_bytes", "A stage's part of the memory budget");
        let memory_waiting =
            by_stage("memory_waiting_streams", "Streams that are waiting for a stage's memory");
        let version: Family<Label, Gauge> =
            registered(registry, "build_info", "Always 1; its label has the version");
        version.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
        // Without TLS they are left out, since 0 would read as long expired.
        let mut of_certificate =
            |name, help| if has_tls { registered(registry, name, help) } else { Gauge::default() };
        let certificate_expiry = of_certificate(
            "tls_certificate_expiry_timestamp_seconds",
            "When the first certificate of the worker's chain expires",
        );
        let certificate_lifetime = of_certificate(
            "tls_certificate_lifetime_seconds",
            "How long the certificate that expires first is valid for, from start to end",
        );
        let mut counter = |name, help| registered(registry, name, help);
        let received_bytes =
            counter("received_bytes", "Bytes of request messages, as they were sent");
        let sent_bytes = counter("sent_bytes", "Bytes of response messages, as they were sent");
        let dropped_log_lines =
            counter("dropped_log_lines", "Lines lost because the log was not being read");
        let tls_handshake_failures =
            counter("tls_handshake_failures", "TLS handshakes that were begun and failed");
        let mut gauge = |name, help| registered::<Gauge>(registry, name, help);
        gauge("max_streams", "The limit on open streams").set(limits.streams as i64);
        gauge("max_connections", "The limit on open connections").set(limits.connections as i64);
        Self {
            call_time,
            memory_waits,
            memory_used,
            memory_limit,
            memory_waiting,
            received_bytes,
            sent_bytes,
            dropped_log_lines,
            tls_handshake_failures,
            certificate_expiry,
            certificate_lifetime,
            last_reload_successful: gauge(
                "last_reload_successful",
                "0 if the latest SIGHUP could not read the certificate and token files, or else 1",
            ),
            idle_streams: gauge(
                "idle_streams",
                "Open streams that are owed nothing and are sending nothing",
            ),
            open_connections: gauge("open_connections", "Connections that are open"),
            idle_connections: gauge(
                "idle_connections",
                "Open connections with no call to the solver",
            ),
            busy_seconds,
            search_time,
            queue_wait,
            workers: gauge("workers", "Search threads"),
            busy_workers: gauge("busy_workers", "Search threads that are running a task"),
            in_flight_bytes: gauge(
                "in_flight_bytes",
                "Bytes reserved for messages, searches and answers",
            ),
            open_streams: gauge("open_streams", "Calls under way"),
            answers: counters(registry, "answers", "Answers sent", "outcome", OUTCOMES),
            refusals: counters(
                registry,
                "refusals",
                "Refusals for passing a limit",
                "limit",
                LIMITS,
            ),
            streams: counters(
                registry,
                "streams",
                "Calls ended",
                "status",
                STATUSES.map(|(_, name)| name),
            ),
            cpu_seconds,
            resident_bytes,
            registry: root,
        }
    }

    pub fn memory_waits(&self, stage: &'static str) -> Histogram {
        self.memory_waits.get_or_create_owned(&[("stage", stage)])
    }

    pub fn refuse(&self, limit: Limit) {
        self.refusals[limit as usize].inc();
    }

    pub fn piece_solved(&self, waited: Duration, took: Duration) {
        self.queue_wait.observe(waited.as_secs_f64());
        self.search_time.observe(took.as_secs_f64());
    }

    pub fn answered(&self, tally: Tally) {
        for (counter, count) in
            self.answers.iter().zip([tally.solved, tally.unreachable, tally.invalid])
        {
            counter.inc_by(count);
        }
        self.refusals[Limit::Board as usize].inc_by(tally.large_boards);
        self.refusals[Limit::IdBytes as usize].inc_by(tally.long_ids);
    }

    /// Counts a call, and returns its status's name.
    pub fn call_ended(&self, method: Option<Method>, code: Code, took: Duration) -> &'static str {
        if let Some(method) = method {
            self.call_time[method as usize].observe(took.as_secs_f64());
        }
        let index =
            STATUSES.iter().position(|&(known, _)| known == code).unwrap_or(STATUSES.len() - 1);
        self.streams[index].inc();
        STATUSES[index].1
    }

    /// The metrics in Prometheus's text format.
    pub fn render(&self, load: Load) -> String {
        self.workers.set(load.threads as i64);
        self.busy_workers.set(load.busy_threads as i64);
        advance(&self.busy_seconds, load.busy_time);
        self.in_flight_bytes.set(load.stages.iter().map(|stage| stage.used_bytes as i64).sum());
        for stage in load.stages {
            let label = [("stage", stage.name)];
            self.memory_used.get_or_create(&label).set(stage.used_bytes as i64);
            self.memory_limit.get_or_create(&label).set(stage.limit_bytes as i64);
            self.memory_waiting.get_or_create(&label).set(stage.waiting_streams as i64);
        }
        self.open_streams.set(load.open_streams as i64);
        self.certificate_expiry.set(load.certificate.last as i64);
        self.certificate_lifetime.set((load.certificate.last - load.certificate.first) as i64);
        self.last_reload_successful.set((!load.last_reload_failed).into());
        self.dropped_log_lines.inner().fetch_max(load.dropped_log_lines, Relaxed);
        if let Ok(spent) = cpu_time::ProcessTime::try_now() {
            advance(&self.cpu_seconds, spent.as_duration());
        }
        if let Some(memory) = memory_stats::memory_stats() {
            self.resident_bytes.set(memory.physical_mem as i64);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::prometheus_text::encode(&mut text, &self.registry);
        text
    }
}
