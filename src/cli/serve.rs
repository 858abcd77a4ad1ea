//! `blockmove serve`.

use super::access::AccessArgs;
use super::log::{Log, LogArgs};
use super::signals::Signals;
use super::{Ending, TOO_MANY_THREADS, parse_workers};
use crate::pool::{Pool, io_runtime, starting_a_thread};
use crate::puzzle::{BoardLimits, MAX_ID_BYTES};
use crate::server::{Access, Config, Limits, Listener, Server};
use crate::wire::RequestLimits;
use anyhow::{Context, Result};
use clap::value_parser;
use std::num::NonZeroUsize;
use std::time::Duration;
use tokio::sync::{oneshot, watch};

/// One I/O thread moves about as many bytes as this many search threads can solve.
const SEARCH_THREADS_PER_IO_THREAD: usize = 3;
/// Protobuf allows no more.
const LONGEST_MESSAGE: usize = i32::MAX as usize;
/// Open files beside the connections: those being refused, scrapes, listeners and the runtimes' own.
const OTHER_OPEN_FILES: u64 = 160;

/// Run the gRPC worker
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove serve
  blockmove serve --listen unix:/tmp/blockmove.sock --workers 4
  blockmove serve --listen 0.0.0.0:50051 --tls-cert cert.pem --tls-key key.pem \\
      --token-file token --metrics-listen 0.0.0.0:9090")]
pub(super) struct ServeArgs {
    /// HOST:PORT or unix:PATH; port 0 picks a free one
    #[arg(long, env = "BLOCKMOVE_LISTEN", default_value = "127.0.0.1:50051", value_name = "ADDR")]
    listen: String,
    /// Search threads [default: one for each core]
    #[arg(long, env = "BLOCKMOVE_WORKERS", value_name = "N", value_parser = parse_workers)]
    workers: Option<NonZeroUsize>,
    /// How long open streams may go on after SIGTERM or SIGINT
    #[arg(long, env = "BLOCKMOVE_DRAIN_TIMEOUT", default_value = time_text(Config::DEFAULT.drain_timeout), value_name = "TIME", value_parser = parse_time)]
    drain_timeout: Duration,
    /// Ping a connection that has been silent this long
    #[arg(long, env = "BLOCKMOVE_KEEPALIVE", default_value = time_text(Config::DEFAULT.keepalive), value_name = "TIME", value_parser = parse_period)]
    keepalive: Duration,
    /// Close a connection that does not answer a ping in this time
    #[arg(long, env = "BLOCKMOVE_KEEPALIVE_TIMEOUT", default_value = time_text(Config::DEFAULT.keepalive_timeout), value_name = "TIME", value_parser = parse_period)]
    keepalive_timeout: Duration,
    /// Serve /metrics and /ready over plain HTTP here
    #[arg(long, env = "BLOCKMOVE_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,
    #[command(flatten)]
    log: LogArgs,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Cells in a board
    #[arg(long, env = "BLOCKMOVE_MAX_CELLS", default_value_t = BoardLimits::DEFAULT.cells, value_name = "N", value_parser = value_parser!(u64).range(1..=BoardLimits::HIGHEST.cells))]
    max_cells: u64,
    /// A board's height or width
    #[arg(long, env = "BLOCKMOVE_MAX_SIDE", default_value_t = BoardLimits::DEFAULT.side, value_name = "N", value_parser = value_parser!(u64).range(1..=BoardLimits::HIGHEST.side))]
    max_side: u64,
    /// An id
    #[arg(long, env = "BLOCKMOVE_MAX_ID_BYTES", default_value_t = MAX_ID_BYTES, value_name = "SIZE", value_parser = parse_size)]
    max_id_bytes: usize,
    /// A request, before and after decompression
    #[arg(long, env = "BLOCKMOVE_MAX_MESSAGE_BYTES", default_value = size_text(Limits::DEFAULT.message_bytes), value_name = "SIZE", value_parser = parse_size)]
    max_message_bytes: usize,
    /// Puzzles in a request
    #[arg(long, env = "BLOCKMOVE_MAX_PUZZLES", default_value_t = RequestLimits::DEFAULT.puzzles as u32, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_puzzles: u32,
    /// Calls at once, on all connections
    #[arg(long, env = "BLOCKMOVE_MAX_STREAMS", default_value_t = Limits::DEFAULT.streams as u32, value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 24))]
    max_streams: u32,
    /// Calls at once on one connection; a client queues the rest
    #[arg(long, env = "BLOCKMOVE_MAX_STREAMS_PER_CONNECTION", default_value_t = Limits::DEFAULT.streams_per_connection, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    max_streams_per_connection: u32,
    /// Connections at once
    #[arg(long, env = "BLOCKMOVE_MAX_CONNECTIONS", default_value_t = Limits::DEFAULT.connections as u32, value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 24))]
    max_connections: u32,
    /// Messages, searches and answers in flight, on all streams
    #[arg(long, env = "BLOCKMOVE_MAX_IN_FLIGHT_BYTES", default_value = size_text(Limits::DEFAULT.in_flight_bytes), value_name = "SIZE", value_parser = parse_size)]
    max_in_flight_bytes: usize,
    /// Messages and answers in flight on one stream
    #[arg(long, env = "BLOCKMOVE_MAX_STREAM_BYTES", default_value = size_text(Limits::DEFAULT.stream_bytes), value_name = "SIZE", value_parser = parse_size)]
    max_stream_bytes: usize,
    /// End a stream whose client reads nothing, or stops in mid-message, for this long
    #[arg(long, env = "BLOCKMOVE_STALL_TIMEOUT", default_value = time_text(Limits::DEFAULT.stall_timeout), value_name = "TIME", value_parser = parse_period)]
    stall_timeout: Duration,
    /// End a stream that is owed nothing and sends nothing, and close a connection with no stream,
    /// after this long [default: never]
    #[arg(long, env = "BLOCKMOVE_IDLE_TIMEOUT", value_name = "TIME", value_parser = parse_period)]
    idle_timeout: Option<Duration>,
}

fn size_text(bytes: usize) -> String {
    format!("{}MiB", bytes >> 20)
}

fn time_text(time: Duration) -> String {
    format!("{}s", time.as_secs())
}

fn parse_size(text: &str) -> Result<usize, String> {
    let bytes = text
        .parse::<bytesize::ByteSize>()
        .ok()
        .and_then(|size| usize::try_from(size.as_u64()).ok());
    bytes
        .filter(|&bytes| bytes > 0)
        .ok_or_else(|| "give a size above zero, such as 4096, 512KiB or 32MiB".into())
}

pub(super) fn parse_time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).ok().filter(|time| time.as_secs() <= 24 * 3600);
    time.ok_or_else(|| "give a time with its unit, such as 500ms, 2s or 5m, up to 24h".into())
}

fn parse_period(text: &str) -> Result<Duration, String> {
    Some(parse_time(text)?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "give a time above zero".into())
}

impl ServeArgs {
    fn config(&self) -> Config {
        let limits = &self.limits;
        let board = BoardLimits { cells: limits.max_cells, side: limits.max_side };
        Config {
            metrics_listen: self.metrics_listen.clone(),
            limits: Limits {
                request: RequestLimits {
                    puzzles: limits.max_puzzles as usize,
                    board,
                    id_bytes: limits.max_id_bytes,
                },
                message_bytes: limits.max_message_bytes.min(LONGEST_MESSAGE),
                streams: limits.max_streams as usize,
                streams_per_connection: limits.max_streams_per_connection,
                connections: limits.max_connections as usize,
                in_flight_bytes: limits.max_in_flight_bytes,
                stream_bytes: limits.max_stream_bytes,
                stall_timeout: limits.stall_timeout,
                idle_timeout: limits.idle_timeout,
            },
            drain_timeout: self.drain_timeout,
            keepalive: self.keepalive,
            keepalive_timeout: self.keepalive_timeout,
            dropped_log_lines: None,
        }
    }
}

pub(super) fn run(args: &ServeArgs) -> Result<Ending> {
    let (mut config, access) = (args.config(), args.access.read()?);
    let log = starting_a_thread(|| Log::start(&args.log)).context(TOO_MANY_THREADS)?;
    let dropped = log.dropped.clone();
    config.dropped_log_lines = Some(Box::new(move || dropped.dropped_lines() as u64));
    let served = serve(args, config, access);
    log.finish();
    served
}

fn serve(args: &ServeArgs, config: Config, access: Access) -> Result<Ending> {
    let workers = args.workers.map_or_else(Pool::usual_threads, NonZeroUsize::get);
    // tokio reports only that its first thread was refused. If a later one is, so is the pool.
    let io_threads = workers.div_ceil(SEARCH_THREADS_PER_IO_THREAD);
    let runtime = io_runtime(io_threads, "io").context(TOO_MANY_THREADS)?;
    let pool = Pool::new(NonZeroUsize::new(workers)).context(TOO_MANY_THREADS)?;
    let served = runtime.block_on(async {
        // Caught before the address is announced, so that no signal can come too early.
        let mut signals = Signals::to_stop().context("cannot catch signals")?;
        let reloads = Signals::to_reload().context("cannot catch signals")?;
        let (new_access, access) = watch::channel(access);
        let most_open_files = rlimit::increase_nofile_limit(u64::MAX);
        let server = Server::new(config, access, Listener::bind(&args.listen).await?, pool).await?;
        server.announce()?;
        warn_of_too_few_files(most_open_files, args.limits.max_connections);
        tokio::spawn(reload_access(reloads, args.access.clone(), new_access));
        let (drain, draining) = oneshot::channel();
        let second_signal = async {
            signals.next().await;
            let _ = drain.send(());
            signals.next().await;
            tracing::warn!("a second signal: exiting at once");
        };
        tokio::select! {
            served = server.run(async { drop(draining.await) }) => served.map(|()| Ending::Done),
            () = second_signal => Ok(Ending::Unfinished),
        }
    });
    runtime.shutdown_timeout(Duration::from_millis(100));
    served
}

fn warn_of_too_few_files(most_open_files: std::io::Result<u64>, connections: u32) {
    let needed = u64::from(connections) + OTHER_OPEN_FILES;
    match most_open_files {
        Ok(limit) if limit >= needed => {}
        Ok(limit) => tracing::warn!(
            "the hard limit of {limit} open files is too low for --max-connections {connections}; \
             raise it to {needed} (ulimit -n), or lower that flag"
        ),
        Err(error) => tracing::warn!(%error, "cannot raise the limit on open files to {needed}"),
    }
}

/// At each signal, replaces the settings if every file is good.
async fn reload_access(mut signals: Signals, files: AccessArgs, access: watch::Sender<Access>) {
    loop {
        signals.next().await;
        // Reading may block, and must not hold up an I/O thread.
        let (files, (sender, receiver)) = (files.clone(), oneshot::channel());
        let read = async {
            let reader = std::thread::Builder::new().spawn(move || drop(sender.send(files.read())));
            reader.context(TOO_MANY_THREADS)?;
            receiver.await?
        };
        match read.await {
            Ok(read) => {
                access.send_replace(read);
                tracing::info!("reloaded the certificate and token files");
            }
            Err(error) => tracing::error!(
                error = format!("{error:#}"),
                "cannot reload; keeping the old certificates and tokens"
            ),
        }
    }
}
