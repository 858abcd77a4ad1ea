//! `blockmove serve`.

use super::access::AccessArgs;
use super::limits::{LimitArgs, parse_period, parse_time, time_text};
use super::log::{Log, LogArgs};
use super::signals::Signals;
use super::{Ending, TOO_MANY_THREADS, parse_workers};
use crate::pool::{Pool, io_runtime, start_thread, starting_a_thread};
use crate::server::{Access, Config, Limits, Listener, Server, Sizes};
use anyhow::{Context, Result};
use std::num::NonZeroUsize;
use std::time::Duration;
use tokio::sync::{oneshot, watch};

/// One I/O thread moves about as many bytes as this many search threads can solve.
const SEARCH_THREADS_PER_IO_THREAD: usize = 3;
/// The file descriptors needed besides the connections: for refused connections, scrapes, listeners
/// and the runtimes.
const OTHER_OPEN_FILES: u64 = 160;

/// Run the gRPC worker
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  blockmove serve
  blockmove serve --max-memory 512MiB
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

impl ServeArgs {
    fn config(&self, limits: Limits) -> Config {
        Config {
            metrics_listen: self.metrics_listen.clone(),
            limits,
            drain_timeout: self.drain_timeout,
            keepalive: self.keepalive,
            keepalive_timeout: self.keepalive_timeout,
            dropped_log_lines: None,
        }
    }
}

pub(super) fn run(args: &ServeArgs) -> Result<Ending> {
    let Sizes { workers, limits } = args.limits.sizes(args.workers)?;
    let (mut config, access) = (args.config(limits), args.access.read()?);
    let log = starting_a_thread(|| Log::start(&args.log)).context(TOO_MANY_THREADS)?;
    let dropped = log.dropped.clone();
    config.dropped_log_lines = Some(Box::new(move || dropped.dropped_lines() as u64));
    let served = serve(args, workers, config, access);
    log.finish();
    served
}

fn serve(args: &ServeArgs, workers: usize, config: Config, access: Access) -> Result<Ending> {
    let pool = Pool::new(NonZeroUsize::new(workers)).context(TOO_MANY_THREADS)?;
    let io_threads = workers.div_ceil(SEARCH_THREADS_PER_IO_THREAD);
    let runtime = io_runtime(io_threads, "io").context(TOO_MANY_THREADS)?;
    let served = runtime.block_on(async {
        // Install the handlers before announcing the address, so that no signal can come too early.
        let mut signals = Signals::to_stop().context("cannot catch signals")?;
        let reloads = Signals::to_reload().context("cannot catch signals")?;
        let (new_access, access) = watch::channel(access);
        let most_open_files = rlimit::increase_nofile_limit(u64::MAX);
        let connections = config.limits.connections;
        let server = Server::new(config, access, Listener::bind(&args.listen).await?, pool).await?;
        server.announce()?;
        warn_of_too_few_files(most_open_files, connections);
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

fn warn_of_too_few_files(most_open_files: std::io::Result<u64>, connections: usize) {
    let needed = connections as u64 + OTHER_OPEN_FILES;
    match most_open_files {
        Ok(limit) if limit >= needed => {}
        Ok(limit) => tracing::warn!(
            "the hard limit of {limit} open files is too low for --max-connections {connections}; \
             raise it to {needed} (ulimit -n), or lower that flag"
        ),
        Err(error) => tracing::warn!(%error, "cannot raise the limit on open files to {needed}"),
    }
}

/// Reads the access files again at each signal, and uses them only if all are valid.
async fn reload_access(mut signals: Signals, files: AccessArgs, access: watch::Sender<Access>) {
    loop {
        signals.next().await;
        // Reading may block, and must not hold up an I/O thread.
        let (files, (sender, receiver)) = (files.clone(), oneshot::channel());
        let read = async {
            let reader = start_thread("reload", move || drop(sender.send(files.read())));
            reader.context(TOO_MANY_THREADS)?;
            receiver.await?
        };
        match read.await {
            Ok(read) => {
                access.send_replace(read);
                tracing::info!("reloaded the certificate and token files");
            }
            Err(error) => {
                access.send_modify(|kept| kept.last_reload_failed = true);
                tracing::error!(
                    error = format!("{error:#}"),
                    "cannot reload; keeping the old certificates and tokens"
                );
            }
        }
    }
}
