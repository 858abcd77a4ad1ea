//! `serve`'s flags for limits, and the reading of sizes and times.

use crate::pool::Pool;
use crate::puzzle::{BoardLimits, MAX_ID_BYTES};
use crate::server::{GivenLimits, Limits, Sizes};
use crate::wire::RequestLimits;
use anyhow::Result;
use clap::value_parser;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::time::Duration;

/// Protobuf allows no more.
const LONGEST_MESSAGE: usize = i32::MAX as usize;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub(super) struct LimitArgs {
    /// Fit the worker in this much memory, such as its container's limit. Limits that you do not
    /// set are chosen to fit, and the first log line shows them
    #[arg(long, env = "BLOCKMOVE_MAX_MEMORY", value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    #[arg(help = sized("Cells in a board", BoardLimits::WORKER.cells))]
    #[arg(long, env = "BLOCKMOVE_MAX_CELLS", value_name = "N", value_parser = value_parser!(u64).range(1..=BoardLimits::HIGHEST.cells))]
    max_cells: Option<u64>,
    /// The most rows or columns in a board
    #[arg(long, env = "BLOCKMOVE_MAX_SIDE", default_value_t = BoardLimits::WORKER.side, value_name = "N", value_parser = value_parser!(u64).range(1..=BoardLimits::HIGHEST.side))]
    max_side: u64,
    /// The longest id
    #[arg(long, env = "BLOCKMOVE_MAX_ID_BYTES", default_value_t = MAX_ID_BYTES, value_name = "SIZE", value_parser = parse_size)]
    max_id_bytes: usize,
    #[arg(help = sized("A request, before and after decompression", size_text(Limits::DEFAULT.message_bytes)))]
    #[arg(long, env = "BLOCKMOVE_MAX_MESSAGE_BYTES", value_name = "SIZE", value_parser = parse_size)]
    max_message_bytes: Option<usize>,
    /// The most puzzles in a request
    #[arg(long, env = "BLOCKMOVE_MAX_PUZZLES", default_value_t = RequestLimits::DEFAULT.puzzles as u32, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_puzzles: u32,
    #[arg(help = sized("Calls at once, on all connections", Limits::DEFAULT.streams))]
    #[arg(long, env = "BLOCKMOVE_MAX_STREAMS", value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 24))]
    max_streams: Option<u32>,
    #[arg(help = sized("Calls at once on one connection; a client queues the rest", Limits::DEFAULT.streams_per_connection))]
    #[arg(long, env = "BLOCKMOVE_MAX_STREAMS_PER_CONNECTION", value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    max_streams_per_connection: Option<u32>,
    #[arg(help = sized("Connections at once", Limits::DEFAULT.connections))]
    #[arg(long, env = "BLOCKMOVE_MAX_CONNECTIONS", value_name = "N", value_parser = value_parser!(u32).range(1..=1 << 24))]
    max_connections: Option<u32>,
    #[arg(help = sized("Messages, searches and answers in flight, on all streams", size_text(Limits::DEFAULT.in_flight_bytes)))]
    #[arg(long, env = "BLOCKMOVE_MAX_IN_FLIGHT_BYTES", value_name = "SIZE", value_parser = parse_size)]
    max_in_flight_bytes: Option<usize>,
    /// The memory for one stream's messages and answers
    #[arg(long, env = "BLOCKMOVE_MAX_STREAM_BYTES", default_value = size_text(Limits::DEFAULT.stream_bytes), value_name = "SIZE", value_parser = parse_size)]
    max_stream_bytes: usize,
    /// End a stream whose client reads nothing, or stops in mid-message, for this long
    #[arg(long, env = "BLOCKMOVE_STALL_TIMEOUT", default_value = time_text(Limits::DEFAULT.stall_timeout), value_name = "TIME", value_parser = parse_period)]
    stall_timeout: Duration,
    /// End a stream that has had all its answers and sends nothing, and close a connection with no
    /// stream, after this long [default: never]
    #[arg(long, env = "BLOCKMOVE_IDLE_TIMEOUT", value_name = "TIME", value_parser = parse_period)]
    idle_timeout: Option<Duration>,
}

impl LimitArgs {
    pub fn sizes(&self, workers: Option<NonZeroUsize>) -> Result<Sizes> {
        let board = BoardLimits { side: self.max_side, ..BoardLimits::WORKER };
        let puzzles = self.max_puzzles as usize;
        let limits = Limits {
            request: RequestLimits { puzzles, board, id_bytes: self.max_id_bytes },
            stream_bytes: self.max_stream_bytes,
            stall_timeout: self.stall_timeout,
            idle_timeout: self.idle_timeout,
            ..Limits::DEFAULT
        };
        let count = |count: Option<u32>| count.map(|count| count as usize);
        let given = GivenLimits {
            workers: workers.map(NonZeroUsize::get),
            cells: self.max_cells.map(|cells| cells as usize),
            message_bytes: self.max_message_bytes.map(|bytes| bytes.min(LONGEST_MESSAGE)),
            streams: count(self.max_streams),
            streams_per_connection: count(self.max_streams_per_connection),
            connections: count(self.max_connections),
            in_flight_bytes: self.max_in_flight_bytes,
        };
        let usual = Sizes { workers: Pool::usual_threads(), limits };
        self.max_memory.map_or(Ok(usual.with(given)), |bytes| usual.fitted_to(bytes, given))
    }
}

/// The help for a limit that `--max-memory` may choose.
fn sized(help: &str, default: impl Display) -> String {
    format!("{help} [default: {default}, or by --max-memory]")
}

fn size_text(bytes: usize) -> String {
    format!("{}MiB", bytes >> 20)
}

pub(super) fn time_text(time: Duration) -> String {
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

pub(super) fn parse_period(text: &str) -> Result<Duration, String> {
    Some(parse_time(text)?)
        .filter(|time| !time.is_zero())
        .ok_or_else(|| "give a time above zero".into())
}
