//! Computes the bound on a worker's memory that its first log line shows.
//!
//! It assumes the worst case of every part at once, so real loads stay far below it. It leaves out:
//!
//! - the HTTP/2 windows of health and reflection calls, which `--max-streams` does not count;
//! - freed memory that the allocator has not yet returned;
//! - the rest of any h2 read buffer that an unread frame keeps alive;
//! - the kernel's socket buffers.

use super::config::Limits;
use super::stages::{BudgetStage, budget_stages};
use super::transport::{LONGEST_FRAME, Windows};

const MIB: u64 = 1 << 20;
/// The program, its runtime and its log.
const BASE_BYTES: u64 = 32 * MIB;
/// A search thread's lanes, its stack and its current piece.
const THREAD_BYTES: u64 = 4 * MIB;
/// The frames that h2 has yet to send on an open stream, and on an ended stream whose slot it took
/// over.
const STREAM_BYTES: u64 = MIB / 2;
/// h2 reads a frame whole. The rest is for writing, and for TLS.
const CONNECTION_BYTES: u64 = LONGEST_FRAME as u64 + MIB / 8;

pub(super) fn most_mib(limits: &Limits, threads: usize) -> u64 {
    let [threads, streams, connections] =
        [threads, limits.streams, limits.connections].map(|count| count as u64);
    // The largest grants may exceed their stage's budget, and are allowed all the same.
    let excess =
        |stage: &BudgetStage| stage.size.most_bytes().saturating_sub(stage.size.bytes) as u64;
    let excess: u64 = budget_stages(limits).iter().map(excess).sum();
    let budget = (limits.in_flight_bytes as u64).saturating_add(excess);
    // A thread holds a second copy of what it works on while it joins, inflates or encodes that.
    let largest = (limits.message_bytes as u64).max(2 * limits.request.board.cells);
    let copies = budget.min(threads * largest);

    // Unread requests may fill each stream's window.
    let per_connection = limits.streams_per_connection;
    let wide = streams.min(Windows::WIDE_CONNECTIONS as u64 * u64::from(per_connection));
    let windows = wide * u64::from(Windows::WIDE.of_stream(limits))
        + (streams - wide) * u64::from(Windows::USUAL.of_stream(limits));

    let each = threads * THREAD_BYTES + streams * STREAM_BYTES + connections * CONNECTION_BYTES;
    [budget, copies, windows, each].into_iter().fold(BASE_BYTES, u64::saturating_add).div_ceil(MIB)
}
