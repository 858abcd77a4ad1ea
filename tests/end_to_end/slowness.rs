//! A slow call's log line and the metrics name what it waited for. Each test holds a call up for a
//! time of its own choosing, and checks only that this much was counted in the right place.

use crate::support::calls::*;
use crate::support::process::Worker;
use blockmove::internals::Family;
use bytes::Bytes;
use std::time::Duration;
use tokio::time::sleep;
use tonic::Code;

const HELD_MS: u64 = 300;
const HELD: Duration = Duration::from_millis(HELD_MS);

fn start_worker(flags: &[&str]) -> Worker {
    Worker::start(&[&["--log-format", "json", "--stall-timeout", "10m"], flags].concat())
}

async fn call(connection: &RawConnection, id: &str) -> (RawSender, RawReceiver) {
    connection.call(&[("x-request-id", id)]).await
}

/// A call's times searching, queued, waiting for memory and waiting for its client.
async fn times(worker: &Worker, id: &str) -> [u64; 4] {
    let line = loop {
        let log = worker.log();
        let mut lines = log.lines().flat_map(serde_json::from_str::<serde_json::Value>);
        match lines.find(|line| line["request_id"] == id) {
            Some(line) => break line,
            None => sleep(Duration::from_millis(2)).await,
        }
    };
    let times = ["search_ms", "queue_ms", "memory_wait_ms", "client_wait_ms"]
        .map(|name| line[name].as_u64().unwrap());
    // Each is rounded down.
    let (sum, whole) = (times.iter().sum::<u64>(), line["ms"].as_u64().unwrap());
    assert!((sum..sum + 4).contains(&whole), "{line}");
    times
}

fn of_stage(metric: &str, stage: &str) -> String {
    format!("memory_{metric}{{stage=\"{stage}\"}}")
}

#[tokio::test]
async fn a_client_that_is_slow_to_write_or_to_read_is_waited_for() {
    let worker = start_worker(&[]);
    let connection = RawConnection::open(&worker).await;
    let (writer, reader) = (call(&connection, "writer").await, call(&connection, "reader").await);
    // Its own share of the answers fills up, which is back-pressure and no lack of memory.
    reader.0.send_all(vec![message([generated(Family::Snake, 2048, true)]); 8]);
    worker.passes("search_seconds_count", 0.0).await;
    worker.settles().await;
    sleep(HELD).await;
    writer.0.send_all([message([standard()])]);
    for (id, receiver) in [("writer", writer.1), ("reader", reader.1)] {
        assert_eq!(receiver.read_all().await.1.code(), Code::Ok);
        let [searching, _, memory, client] = times(&worker, id).await;
        assert!(client >= HELD_MS && memory == 0 && (searching > 0 || id == "writer"));
    }
    assert_eq!(worker.metric(&of_stage("wait_seconds_count", "answers")), 0.0);
}

#[tokio::test]
async fn a_wait_for_memory_shows_by_stage_while_it_lasts_and_even_if_it_is_cancelled() {
    let open_boards = message(vec![generated(Family::Scatter(0.0), 1024, false); 64]);
    let long_paths = message([generated(Family::Snake, 4096, true)]);
    // What the first streams send before they stop, and what each of the others then sends.
    let cases: [(&str, Bytes, Bytes); 2] = [
        ("requests", open_boards.slice(..100), open_boards),
        ("answers", long_paths.clone(), long_paths),
    ];
    for (stage, hoarded, request) in cases {
        let worker = start_worker(&["--max-in-flight-bytes", "96MiB"]);
        // One connection alone could make no other wait.
        let mut hoarders = Vec::new();
        for _ in 0..2 {
            let connection = RawConnection::open(&worker).await;
            let before = worker.metric(&of_stage("used_bytes", stage));
            let mut hoarder = call(&connection, "hoarder").await;
            hoarder.0.send(hoarded.clone()).await;
            worker.passes(&of_stage("used_bytes", stage), before + 3e6).await;
            worker.settles().await;
            hoarders.push((connection, hoarder));
        }

        let mut waiters = Vec::new();
        for (count, id) in [(1.0, "cancelled"), (2.0, "served")] {
            let own = RawConnection::open(&worker).await;
            let (sender, receiver) = call(&own, id).await;
            sender.send_all([request.clone()]);
            waiters.push((own, receiver));
            worker.reaches(&of_stage("waiting_streams", stage), count).await;
        }
        let [used, limit] =
            ["used_bytes", "limit_bytes"].map(|name| worker.metric(&of_stage(name, stage)));
        assert!(used <= limit.min(worker.metric("in_flight_bytes")) && limit < 96e6);
        worker.reaches("busy_workers", 0.0).await;
        sleep(HELD).await;
        drop(waiters.remove(0));
        assert!(times(&worker, "cancelled").await[2] >= HELD_MS);
        drop(hoarders);
        let (_own, receiver) = waiters.remove(0);
        assert_eq!(receiver.read_all().await.1.code(), Code::Ok);
        assert!(times(&worker, "served").await[2] >= HELD_MS);
        assert_eq!(times(&worker, "hoarder").await[2], 0);

        worker.reaches(&of_stage("waiting_streams", stage), 0.0).await;
        worker.reaches(&of_stage("wait_seconds_count", stage), 2.0).await;
        assert!(worker.metric(&of_stage("wait_seconds_sum", stage)) >= 2.0 * HELD.as_secs_f64());
    }
}

#[tokio::test]
async fn calls_that_share_one_thread_are_queued_while_the_other_is_searched() {
    let worker = start_worker(&["--workers", "1"]);
    let (connection, mut calls) = (RawConnection::open(&worker).await, Vec::new());
    for id in ["a", "b"] {
        let (sender, receiver) = call(&connection, id).await;
        sender.send_all(std::iter::repeat(message(distinct_mazes(1000, 8))));
        calls.push(receiver);
    }
    worker.passes("search_seconds_count", 100.0).await;
    drop(connection);
    for id in ["a", "b"] {
        let [searching, queued, memory, _] = times(&worker, id).await;
        assert!(searching > 0 && queued > 0 && memory == 0);
    }
}
