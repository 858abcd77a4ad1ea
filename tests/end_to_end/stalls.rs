//! Clients that stall, read slowly or sit idle, and what they may cost the others.

use crate::support::calls::*;
use crate::support::process::{LONGEST_WAIT, Worker};
use crate::support::relay::{Link, Relay};
use blockmove::internals::Family;
use std::iter::repeat_n;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tonic::Code;

#[tokio::test]
async fn a_client_that_never_reads_gives_up_its_slot_and_its_memory() {
    let worker = Worker::start(&["--max-streams", "1", "--stall-timeout", "300ms"]);
    let (connection, mut stalled) = (RawConnection::open(&worker).await, Vec::new());
    // Short paths, paths longer than what goes with a status, and a stack of them.
    for (round, side) in (1..).zip([100, 1500, 300]) {
        let puzzle =
            blockmove::Puzzle::new(Family::Snake.board(side, side, 1, 0), None, None).unwrap();
        let mut stack = stack_of(&[puzzle]);
        (stack.count, stack.with_path) = (1000, true);
        let (method, request) = match round {
            3 => ("SolveStacks", stack_message(&stack)),
            _ => ("SolveBatch", message([generated(Family::Snake, side, true)])),
        };
        let (mut sender, receiver) = connection.call_method(method, &[]).await;
        for request in repeat_n(request, if side == 100 { 200 } else { 3 }) {
            sender.send(request).await;
        }
        stalled.push((sender, receiver));
        worker.reaches("refusals_total{limit=\"stall_timeout\"}", f64::from(round)).await;
        worker.reaches("open_streams", 0.0).await;
        assert_eq!(
            unary(&mut connect(&worker).await, standard()).await.unwrap().move_count,
            Some(7)
        );
        worker.reaches("in_flight_bytes", 0.0).await;
    }
    // It is still told why, whenever it does read.
    assert_status(&stalled.remove(0).1.read_all().await.1, Code::Unavailable, "read while writing");
}

#[tokio::test]
async fn a_client_may_go_on_writing_for_many_stall_timeouts_and_is_then_told_to_read() {
    let worker = Worker::start(&["--stall-timeout", "500ms"]);
    let connection = RawConnection::open(&worker).await;
    let (mut sender, receiver) = connection.call(&[]).await;
    let request = message(vec![generated(Family::Snake, 100, true); 100]);
    let writing = async {
        for _ in 0..300 {
            assert!(sender.send(request.clone()).await);
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(LONGEST_WAIT, writing).await.expect("its request was no longer read");
    sender.send_all([]);
    assert_status(&receiver.read_all().await.1, Code::Unavailable, "read while writing");
}

#[tokio::test]
async fn a_connection_that_hoards_unread_endings_is_closed() {
    let worker = Worker::start(&["--max-streams", "1", "--stall-timeout", "100ms"]);
    let (connection, mut stalled) = (RawConnection::open(&worker).await, Vec::new());
    for round in 1..=17 {
        let (sender, receiver) = connection.call(&[]).await;
        sender.send_all([message(vec![generated(Family::Snake, 100, true); 100])]);
        stalled.push(receiver);
        worker.reaches("refusals_total{limit=\"stall_timeout\"}", f64::from(round)).await;
        worker.reaches("open_streams", 0.0).await;
    }
    worker.reaches("open_connections", 0.0).await;
    assert!(unary(&mut connect(&worker).await, standard()).await.is_ok());
}

#[tokio::test]
async fn stopping_inside_a_prefix_or_after_a_unary_message_is_a_stall() {
    let worker = Worker::start(&["--stall-timeout", "200ms"]);
    let connection = RawConnection::open(&worker).await;
    let whole = message([standard()]);
    for (method, bytes) in
        [("SolveBatch", whole.slice(..1)), ("SolveStacks", whole.slice(..4)), ("Solve", whole)]
    {
        let (mut sender, receiver) = connection.call_method(method, &[]).await;
        sender.send(bytes).await;
        assert_status(&receiver.read_all().await.1, Code::Unavailable, "--stall-timeout");
    }
}

/// The answers queue up for longer than the stall timeout, and each WINDOW_UPDATE waits behind them.
#[tokio::test(flavor = "multi_thread")]
async fn on_a_slow_link_only_a_stream_that_has_really_stopped_is_stalled() {
    let through = async |queued_bytes| {
        let worker = Worker::start(&["--stall-timeout", "2s"]);
        let link = Link { bytes_per_second: Some(800 << 10), queued_bytes, ..Link::default() };
        let relay = Relay::start(&[&worker.address], link);
        let (connection, mut downloads) = (RawConnection::open_to(&relay.address).await, vec![]);
        for _ in 0..40 {
            let (sender, receiver) = connection.call(&[]).await;
            sender.send_all(repeat_n(message([generated(Family::Snake, 400, true)]), 3));
            downloads.push(tokio::spawn(receiver.read_all()));
        }
        worker.passes("sent_bytes_total", 2e6).await;
        let (upload, mut stopped) = (connection.call(&[]).await, connection.call(&[]).await);
        upload.0.send_all([message(vec![generated(Family::Scatter(0.0), 1024, false); 16])]);
        stopped.0.send(message([standard()]).slice(..9)).await;
        for call in downloads.into_iter().chain([tokio::spawn(upload.1.read_all())]) {
            let (_, status) = call.await.unwrap();
            assert_eq!(status.code(), Code::Ok, "{status:?}");
        }
        assert_status(&stopped.1.read_all().await.1, Code::Unavailable, "middle of a message");
    };
    tokio::join!(through(0), through(8 << 20));
}

/// The client answers no ping, like a frozen process.
#[tokio::test]
async fn a_connection_that_falls_silent_in_a_message_is_stalled() {
    let worker = Worker::start(&["--stall-timeout", "200ms", "--keepalive", "1h"]);
    let relay = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let connection = RawConnection::open_to(&relay.local_addr().unwrap().to_string()).await;
    let (mut sender, _receiver) = connection.call(&[]).await;
    let begun = message([standard()]).slice(..9);
    sender.send(begun.clone()).await;
    let (mut client, mut sent) = (relay.accept().await.unwrap().0, Vec::new());
    while !sent.ends_with(&begun) {
        client.read_buf(&mut sent).await.unwrap();
    }
    let mut silent = tokio::net::TcpStream::connect(&worker.address).await.unwrap();
    silent.write_all(&sent).await.unwrap();
    worker.reaches("refusals_total{limit=\"stall_timeout\"}", 1.0).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn many_workers_stay_within_the_memory_budget() {
    let (worker, mut streams) = (Worker::start(&["--workers", "16"]), Vec::new());
    let open_board = request([generated(Family::Scatter(0.0), 4096, true)]);
    for _ in 0..4 {
        let responses = send_all(&mut connect(&worker).await, vec![open_board.clone(); 24]).await;
        streams.push(tokio::spawn(read_all(responses)));
    }
    for stream in streams {
        assert_eq!(stream.await.unwrap().0.len(), 24);
    }
    assert!(worker.memory_mib("VmHWM") < 384.0, "peaked at {} MiB", worker.memory_mib("VmHWM"));
}

/// These readers are slower still: if the caller had to wait for any of them, it would hang.
#[tokio::test]
async fn slow_readers_of_huge_paths_leave_room_for_another_caller() {
    let worker = Worker::start(&["--stall-timeout", "10m"]);
    let (huge, mut readers) = (message([generated(Family::Snake, 4096, true)]), Vec::new());
    for _ in 0..8 {
        let connection = RawConnection::open(&worker).await;
        let (sender, receiver) = connection.call(&[]).await;
        readers.push((sender.send_all(std::iter::repeat(huge.clone())), receiver, connection));
        // One at a time, so that each takes all that it may.
        let before = worker.metric("search_seconds_count");
        worker.passes("search_seconds_count", before).await;
        worker.reaches("busy_workers", 0.0).await;
    }
    let mut stub = connect(&worker).await;
    let answer = unary(&mut stub, generated(Family::Snake, 2048, true));
    let answer = tokio::time::timeout(LONGEST_WAIT, answer).await;
    assert!(answer.expect("it was starved").unwrap().path.len() > 1_000_000);
}

#[tokio::test]
async fn idle_streams_and_connections_show_in_the_metrics() {
    let worker = Worker::start(&["--max-streams", "7"]);
    let (_unused, (sender, mut responses)) =
        (connect(&worker).await, open(&mut connect(&worker).await).await.unwrap());
    sender.send(request([standard()])).await.unwrap();
    responses.message().await.unwrap();
    for (name, value) in [
        ("idle_streams", 1.0),
        ("max_streams", 7.0),
        ("open_connections", 2.0),
        ("idle_connections", 1.0),
    ] {
        worker.reaches(name, value).await;
    }
    sender.send(request(vec![generated(Family::Snake, 1000, true); 100])).await.unwrap();
    worker.reaches("idle_streams", 0.0).await;
    drop((sender, responses));
    worker.reaches("open_streams", 0.0).await;
    assert_eq!(worker.metric("idle_streams"), 0.0);
}

#[tokio::test]
async fn an_idle_timeout_ends_what_is_idle_and_nothing_else() {
    let worker = Worker::start(&["--idle-timeout", "1s"]);
    let mut silent = tokio::net::TcpStream::connect(&worker.address).await.unwrap();
    let connection = RawConnection::open(&worker).await;
    let ((mut idle, idle_answers), (mut owed, owed_answers)) =
        (connection.call(&[]).await, connection.call(&[]).await);
    idle.send(message([standard()])).await;
    owed.send(message(vec![generated(Family::Snake, 200, true); 100])).await;

    let (answers, status) = idle_answers.read_all().await;
    assert_status(&status, Code::Unavailable, "--idle-timeout");
    let _ = silent.read_to_end(&mut Vec::new()).await;
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert_eq!((answers.len(), worker.metric("open_streams")), (1, 1.0));

    owed.send_all([]);
    let (answers, status) = owed_answers.read_all().await;
    assert_eq!((answers.len(), status.code()), (100, Code::Ok));
    assert!(connection.is_sent_away().await);
    worker.reaches("open_connections", 0.0).await;
    assert_eq!(worker.metric("refusals_total{limit=\"idle_timeout\"}"), 3.0);
}
