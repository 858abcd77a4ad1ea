//! What a worker says of itself in the response headers of a streaming call.

use crate::puzzle::BoardLimits;

/// Set beside an `UNAVAILABLE` for the limit on streams or on connections.
pub(crate) const BUSY: &str = "blockmove-busy";

const KEYS: [&str; 6] = [
    "blockmove-max-puzzles",
    "blockmove-max-message-bytes",
    "blockmove-max-cells",
    "blockmove-max-side",
    "blockmove-connections",
    "blockmove-instance",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WorkerInfo {
    pub max_puzzles: usize,
    pub max_message_bytes: usize,
    pub board: BoardLimits,
    /// How many connections a client needs to reach all of its I/O threads.
    pub connections: usize,
    /// A random number that distinguishes it from other workers behind the same address.
    pub instance: u32,
}

impl WorkerInfo {
    /// The limits that the contract names.
    pub const DEFAULT: Self = Self {
        max_puzzles: 100_000,
        max_message_bytes: 32 << 20,
        board: BoardLimits::WORKER,
        connections: 1,
        instance: 0,
    };

    pub fn to_headers(self) -> http::HeaderMap {
        let Self { max_puzzles, max_message_bytes, board, connections, instance } = self;
        let [puzzles, bytes, connections] =
            [max_puzzles, max_message_bytes, connections].map(|n| n as u64);
        let values = [puzzles, bytes, board.cells, board.side, connections, instance.into()];
        KEYS.into_iter().map(http::HeaderName::from_static).zip(values.map(Into::into)).collect()
    }

    /// `None` from a worker that predates these keys.
    pub fn from_metadata(metadata: &tonic::metadata::MetadataMap) -> Option<Self> {
        let [puzzles, bytes, cells, side, connections, instance] =
            KEYS.map(|key| metadata.get(key)?.to_str().ok()?.parse::<u32>().ok());
        Some(Self {
            max_puzzles: puzzles?.max(1) as usize,
            max_message_bytes: bytes? as usize,
            board: BoardLimits { cells: cells?.into(), side: side?.into() },
            connections: connections?.max(1) as usize,
            instance: instance?,
        })
    }
}
