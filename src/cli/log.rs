//! The worker's log. It never blocks: when standard error is not being read, lines are dropped
//! and counted.

use crate::pool::start_thread;
use std::io::IsTerminal;
use std::time::Duration;
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};

/// Lines that may wait to be written. Each is some hundreds of bytes.
const BUFFERED_LINES: usize = 4096;
/// How long to wait at exit for the last lines to be written.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(super) struct LogArgs {
    /// How to write the log, on standard error
    #[arg(long, env = "BLOCKMOVE_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
    /// off, error, warn, info or debug
    #[arg(long, env = "BLOCKMOVE_LOG_LEVEL", default_value = "info", value_name = "LEVEL")]
    log_level: tracing::level_filters::LevelFilter,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub(super) struct Log {
    pub dropped: ErrorCounter,
    flush: WorkerGuard,
}

impl Log {
    pub fn start(args: &LogArgs) -> Self {
        let builder = NonBlockingBuilder::default().buffered_lines_limit(BUFFERED_LINES);
        let (writer, flush) = builder.lossy(true).thread_name("log").finish(std::io::stderr());
        let dropped = writer.error_counter();
        let log = tracing_subscriber::fmt()
            .with_writer(writer)
            .with_max_level(args.log_level)
            .with_target(false)
            .log_internal_errors(false);
        match args.log_format {
            LogFormat::Text => log
                .with_ansi(std::io::stderr().is_terminal() && super::show::colour_is_allowed())
                .init(),
            LogFormat::Json => log.json().flatten_event(true).init(),
        }
        // The usual hook writes to standard error itself, and so could block a search thread.
        std::panic::set_hook(Box::new(|panic| {
            tracing::error!(panic = panic.to_string(), "a thread panicked")
        }));
        Self { dropped, flush }
    }

    /// Flushes the log. That can block on a full pipe, so it runs on another thread, with a
    /// timeout.
    pub fn finish(self) {
        let (done, is_done) = std::sync::mpsc::channel::<()>();
        let _ = start_thread("flush", move || drop((self.flush, done)));
        let _ = is_done.recv_timeout(FLUSH_TIMEOUT);
    }
}
