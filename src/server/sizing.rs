//! Chooses a worker's limits so that `footprint.rs` bounds it by `--max-memory`.
//!
//! All of the limits that were not given grow together with one number, the scale, which is roughly the
//! worker's size in MiB. The largest scale that fits is taken.

use super::config::Limits;
use super::footprint;
use anyhow::{Result, bail};

const MIB: usize = 1 << 20;
/// The smallest scale, which gives one search thread, eight streams, and requests of 2 MiB.
const LEAST_SCALE: usize = 32;
/// If the given limits are small, the others grow to use the spare memory, up to this scale for
/// each MiB.
const MOST_SCALE_PER_MIB: usize = 8;
/// HTTP/2's initial window, which a client may fill before it has heard of any other.
const LEAST_WINDOW: usize = 64 << 10;

/// The limits that affect memory. Each is `None` unless the operator set its flag.
#[derive(Clone, Copy, Default)]
pub(crate) struct GivenLimits {
    pub workers: Option<usize>,
    pub cells: Option<usize>,
    pub message_bytes: Option<usize>,
    pub streams: Option<usize>,
    pub streams_per_connection: Option<usize>,
    pub connections: Option<usize>,
    pub in_flight_bytes: Option<usize>,
}

type Field = fn(&mut GivenLimits) -> &mut Option<usize>;

const FLAGS: [(&str, Field); 7] = [
    ("--workers", |given| &mut given.workers),
    ("--max-cells", |given| &mut given.cells),
    ("--max-message-bytes", |given| &mut given.message_bytes),
    ("--max-streams", |given| &mut given.streams),
    ("--max-streams-per-connection", |given| &mut given.streams_per_connection),
    ("--max-connections", |given| &mut given.connections),
    ("--max-in-flight-bytes", |given| &mut given.in_flight_bytes),
];

/// A worker's search threads and limits.
#[derive(Clone, Copy)]
pub(crate) struct Sizes {
    pub workers: usize,
    pub limits: Limits,
}

impl Sizes {
    /// These sizes, with each given limit in place of its default.
    pub fn with(mut self, given: GivenLimits) -> Self {
        let limits = &mut self.limits;
        self.workers = given.workers.unwrap_or(self.workers);
        limits.request.board.cells = given.cells.map_or(limits.request.board.cells, |n| n as u64);
        limits.message_bytes = given.message_bytes.unwrap_or(limits.message_bytes);
        limits.streams = given.streams.unwrap_or(limits.streams);
        limits.streams_per_connection =
            given.streams_per_connection.map_or(limits.streams_per_connection, |n| n as u32);
        limits.connections = given.connections.unwrap_or(limits.connections);
        limits.in_flight_bytes = given.in_flight_bytes.unwrap_or(limits.in_flight_bytes);
        self
    }

    /// Like [`Sizes::with`], but the limits that were not given are chosen to fit in `bytes`. The
    /// threads, the board size and the request size are never raised above their present values.
    pub fn fitted_to(self, bytes: usize, given: GivenLimits) -> Result<Self> {
        let most_mib = bytes / MIB;
        if self.scaled(LEAST_SCALE, given).most_mib() > most_mib {
            bail!(self.why_too_small(most_mib, given));
        }
        let (mut fitting, mut too_large) =
            (LEAST_SCALE, most_mib.min(1 << 22) * MOST_SCALE_PER_MIB);
        while fitting + 1 < too_large {
            let middle = fitting.midpoint(too_large);
            if self.scaled(middle, given).most_mib() <= most_mib {
                fitting = middle;
            } else {
                too_large = middle;
            }
        }
        Ok(self.scaled(fitting, given))
    }

    fn scaled(self, scale: usize, given: GivenLimits) -> Self {
        let Self { workers, mut limits } = self;
        let request_bytes = ((2 * MIB) << (scale / 128).min(10)).min(limits.message_bytes);
        limits.request.board.cells = limits.request.board.cells.min(request_bytes as u64 / 2);
        // A request must have room for the bitmap of a board that was asked for.
        limits.message_bytes = request_bytes.max(given.cells.unwrap_or(0) / 4);
        limits.in_flight_bytes = (scale * 3 / 8).saturating_mul(MIB);
        (limits.streams, limits.connections) = (scale / 4, scale / 4);
        // So that one connection cannot take every stream.
        let half = given.streams.unwrap_or(limits.streams).div_ceil(2);
        limits.streams_per_connection = limits.streams_per_connection.min(half as u32);
        limits.widest_window =
            (scale << 10).clamp(LEAST_WINDOW, limits.widest_window as usize) as u32;
        Self { workers: workers.min(scale / LEAST_SCALE), limits }.with(given)
    }

    fn most_mib(&self) -> usize {
        footprint::most_mib(&self.limits, self.workers).try_into().unwrap_or(usize::MAX)
    }

    /// The error message. It names the costliest flags, as many as must go for the rest to fit.
    fn why_too_small(self, most_mib: usize, mut given: GivenLimits) -> String {
        let least_with = |given| self.scaled(LEAST_SCALE, given).most_mib();
        let (needed, least) = (least_with(given), least_with(GivenLimits::default()));
        if least > most_mib {
            return format!(
                "--max-memory allows {most_mib} MiB, but a worker needs at least {least} MiB"
            );
        }
        let mut costly = Vec::new();
        while least_with(given) > most_mib {
            let without = |(flag, field): (&'static str, Field)| {
                let mut rest = given;
                field(&mut rest).take().map(|_| (flag, rest))
            };
            let choices = FLAGS.into_iter().filter_map(without);
            let Some((flag, rest)) = choices.min_by_key(|&(_, rest)| least_with(rest)) else {
                break;
            };
            costly.push(flag);
            given = rest;
        }
        format!(
            "--max-memory allows {most_mib} MiB, but these flags need at least {needed} MiB; lower or leave out {}",
            costly.join(" and ")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::option;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(500))]

        #[test]
        fn the_bound_is_between_half_of_the_memory_and_all_of_it(
            mib in prop_oneof![256..1024usize, 1024..65_536usize],
            cores in prop_oneof![1..9usize, 1..256usize],
            workers in option::of(1..9usize),
            streams in option::of(1..32usize),
            in_flight_bytes in option::of(MIB..64 * MIB),
        ) {
            let given = GivenLimits { workers, streams, in_flight_bytes, ..GivenLimits::default() };
            let usual = Sizes { workers: cores, limits: Limits::DEFAULT };
            let sizes = usual.fitted_to(mib * MIB + 1000, given).unwrap();
            prop_assert!((mib.div_ceil(2)..=mib).contains(&sizes.most_mib()), "{}", sizes.most_mib());
            prop_assert!(workers.map_or(sizes.workers <= cores, |given| given == sizes.workers));
            prop_assert!(streams.is_none_or(|given| given == sizes.limits.streams));
            prop_assert!(in_flight_bytes.is_none_or(|given| given == sizes.limits.in_flight_bytes));
        }
    }
}
