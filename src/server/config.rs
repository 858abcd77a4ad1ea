//! A worker's checked settings, and how its memory is divided.

use super::{Address, Tls, Token};
use crate::pool::{Budget, Share};
use crate::wire::PuzzleLimits;
use std::time::Duration;

pub(crate) struct Config {
    pub listen: Address,
    pub metrics_listen: Option<String>,
    pub tls: Option<Tls>,
    pub token: Option<Token>,
    pub limits: Limits,
    pub drain_timeout: Duration,
    pub keepalive: Duration,
    pub keepalive_timeout: Duration,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub puzzle: PuzzleLimits,
    pub message_bytes: usize,
    pub puzzles: usize,
    pub streams: usize,
    pub streams_per_connection: u32,
    pub connections: usize,
    pub in_flight_bytes: usize,
    pub stream_bytes: usize,
    pub stall_timeout: Duration,
}

/// The bytes in flight, divided by stage. Work takes from these in the order they are listed
/// and never waits for an earlier one, so no two streams can wait for each other.
pub(super) struct Budgets {
    messages: Budget,
    inflated: Budget,
    pub answers: Budget,
    search: Budget,
}

/// One stream's access to the budgets.
pub(super) struct Shares<'a> {
    pub messages: Share<'a>,
    pub inflated: Share<'a>,
    pub answers: Share<'a>,
    pub search: Share<'a>,
}

impl Budgets {
    pub fn new(limits: &Limits) -> Self {
        let eighths = |count: usize| Budget::new(limits.in_flight_bytes / 8 * count);
        Self { messages: eighths(2), inflated: eighths(1), answers: eighths(2), search: eighths(3) }
    }

    pub fn shares(&self, limits: &Limits) -> Shares<'_> {
        let quarter = limits.stream_bytes / 4;
        Shares {
            messages: self.messages.share(quarter),
            inflated: self.inflated.share(quarter),
            answers: self.answers.share(2 * quarter),
            // Search memory is let go as soon as the search ends, whatever the client does.
            search: self.search.share(usize::MAX),
        }
    }

    pub fn bytes_in_use(&self) -> usize {
        [&self.messages, &self.inflated, &self.answers, &self.search]
            .map(Budget::bytes_in_use)
            .iter()
            .sum()
    }
}
