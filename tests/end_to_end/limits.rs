//! Each limit's refusal, and memory under clients that ask too much or never read.

use crate::support::calls::*;
use crate::support::process::{LONGEST_WAIT, Worker, wait_for};
use blockmove::internals::Family;
use blockmove::internals::proto::{Outcome, Puzzle, Reason, SolveStacksRequest};
use prost::Message;
use std::iter::{repeat, repeat_n};
use tokio::io::AsyncReadExt;
use tonic::Code;

fn refusals(worker: &Worker, limit: &str) -> f64 {
    worker.metric(&format!("refusals_total{{limit=\"{limit}\"}}"))
}

fn assert_peak_under(worker: &Worker, mib: f64) {
    if cfg!(target_os = "linux") {
        assert!(worker.memory_mib("VmHWM") < mib, "peaked at {} MiB", worker.memory_mib("VmHWM"));
    }
}

#[tokio::test]
async fn board_and_id_limits_refuse_one_puzzle() {
    let worker = Worker::start(&["--max-cells", "25", "--max-side", "8", "--max-id-bytes", "3"]);
    let named = |id: &str| Puzzle { id: id.into(), ..standard() };
    let puzzles =
        [generated(Family::Maze, 6, false), from_rows(&["000000000"]), named("abcd"), named("abc")];
    let (answers, _) =
        read_all(send_all(&mut connect(&worker).await, [request(puzzles)]).await).await;
    for (answer, words) in answers.iter().zip(["25 cells", "8 a side", "3 bytes"]) {
        assert!(answer.reason() == Reason::TooLarge && answer.error.contains(words), "{answer:?}");
    }
    assert_eq!(answers[3].move_count, Some(7));
    assert_eq!((refusals(&worker, "board"), refusals(&worker, "id_bytes")), (2.0, 1.0));
}

#[tokio::test]
async fn a_request_past_a_limit_ends_the_stream_after_the_answers_owed() {
    let worker = Worker::start(&["--max-puzzles", "10", "--max-message-bytes", "64KiB"]);
    let mut stub = connect(&worker).await;
    let owed = request(vec![generated(Family::Maze, 200, false); 10]);
    let cases = [
        (request(vec![standard(); 11]), Code::ResourceExhausted, "10 puzzles (--max-puzzles)"),
        (
            request([generated(Family::Maze, 4000, false)]),
            Code::OutOfRange,
            "65536 (--max-message-bytes)",
        ),
    ];
    for (refused, code, words) in cases {
        let (answers, status) =
            read_all(send_all(&mut stub, [owed.clone(), refused, owed.clone()]).await).await;
        assert_eq!(answers.len(), 10);
        assert_status(&status, code, words);
    }
    assert_eq!((refusals(&worker, "puzzles"), refusals(&worker, "message_bytes")), (1.0, 1.0));
}

#[tokio::test]
async fn counts_are_checked_before_memory_is_spent() {
    let worker = Worker::start(&[]);
    let connection = RawConnection::open(&worker).await;
    let expected = [
        (Code::ResourceExhausted, 0),
        (Code::Ok, 1),
        (Code::Ok, 50_000),
        (Code::ResourceExhausted, 0),
        (Code::ResourceExhausted, 0),
    ];
    for ((name, encoding, message), expected) in hostile_requests().into_iter().zip(expected) {
        let (sender, receiver) = connection.call(&[("grpc-encoding", encoding)]).await;
        sender.send_all([message]);
        let (answers, status) = receiver.read_all().await;
        assert_eq!((status.code(), answers.len()), expected, "{name}: {status:?}");
        assert!(answers.iter().all(|answer| answer.outcome() == Outcome::Invalid));
    }
    assert_peak_under(&worker, 256.0);
}

#[tokio::test]
async fn streams_past_the_limit_are_refused_until_one_ends() {
    let worker = Worker::start(&["--max-streams", "2"]);
    let mut stub = connect(&worker).await;
    let (first, _second) = (open(&mut stub).await.unwrap(), open(&mut stub).await.unwrap());
    assert_status(
        &unary(&mut stub, standard()).await.unwrap_err(),
        Code::Unavailable,
        "2 streams (--max-streams)",
    );
    assert_eq!(refusals(&worker, "streams"), 1.0);
    drop(first);
    worker.reaches("open_streams", 1.0).await;
    assert!(unary(&mut stub, standard()).await.is_ok());
}

#[tokio::test]
async fn a_client_queues_streams_past_its_connections_limit() {
    let worker = Worker::start(&["--max-streams-per-connection", "2"]);
    let mut stub = connect(&worker).await;
    let (first, _second) = (open(&mut stub).await.unwrap(), open(&mut stub).await.unwrap());
    let third = tokio::spawn(async move { unary(&mut stub, standard()).await });
    // Were it not queued, it would be answered before calls that began after it.
    for _ in 0..3 {
        unary(&mut connect(&worker).await, standard()).await.unwrap();
    }
    assert!(!third.is_finished());
    drop(first);
    assert_eq!(third.await.unwrap().unwrap().move_count, Some(7));
}

#[tokio::test]
async fn connections_past_the_limit_are_told_so() {
    let worker = Worker::start(&["--max-connections", "1"]);
    let mut first = connect(&worker).await;
    assert!(unary(&mut first, standard()).await.is_ok());
    let refused = unary(&mut connect(&worker).await, standard()).await.unwrap_err();
    assert_status(&refused, Code::Unavailable, "1 connections (--max-connections)");
    assert!(RawConnection::open(&worker).await.is_sent_away().await);
    assert!(refusals(&worker, "connections") >= 2.0 && unary(&mut first, standard()).await.is_ok());
}

#[tokio::test]
async fn clients_that_never_read_cannot_fill_memory_or_shut_out_a_new_caller() {
    let loads = [(100, 1, 1), (40, 1, 25), (1024, 240, 1), (4096, 1, 1)];
    // What counts as a small request shrinks with the memory.
    let cases = loads.map(|load| (load, None, 100));
    for ((side, a_message, streams), memory, small_boards) in
        cases.into_iter().chain([((100, 1, 1), Some("--max-in-flight-bytes=16MiB"), 10)])
    {
        let mut flags = vec!["--workers", "2", "--stall-timeout", "10m"];
        flags.extend(memory);
        let worker = Worker::start(&flags);
        let batch = message(vec![generated(Family::Snake, side, true); a_message]);
        let mut stalled = Vec::new();
        for _ in 0..20 {
            let connection = RawConnection::open(&worker).await;
            let mut calls = Vec::new();
            for _ in 0..streams {
                let (sender, receiver) = connection.call(&[]).await;
                calls.push((sender.send_all(repeat(batch.clone())), receiver));
            }
            stalled.push((calls, connection));
        }
        worker.passes("search_seconds_count", 0.0).await;
        worker.settles().await;

        let small = request(vec![generated(Family::Snake, 100, true); small_boards]);
        let call =
            async { read_all(send_all(&mut connect(&worker).await, vec![small; 3]).await).await };
        let answered = tokio::time::timeout(LONGEST_WAIT, call).await;
        let (answers, status) = answered.unwrap_or_else(|_| panic!("shut out with {flags:?}"));
        assert_eq!((status.code(), answers.len()), (Code::Ok, 3 * small_boards));
        assert_peak_under(&worker, 512.0);
        drop(stalled);
        worker.reaches("in_flight_bytes", 0.0).await;
    }
}

#[tokio::test]
async fn a_client_that_writes_everything_first_is_told_to_read() {
    let worker = Worker::start(&["--stall-timeout", "2s"]);
    let connection = RawConnection::open(&worker).await;
    // The second's answers are each longer than what is queued with a status.
    for (side, count) in [(100, 20_000), (1500, 40)] {
        let (sender, receiver) = connection.call(&[]).await;
        sender
            .send_all(repeat_n(message([generated(Family::Snake, side, true)]), count))
            .await
            .unwrap();
        let (answers, status) = receiver.read_all().await;
        assert_status(&status, Code::Unavailable, "read while writing");
        assert!(answers[0].index == 0 && answers.len() < count);
    }
    assert_eq!(refusals(&worker, "stall_timeout"), 2.0);
}

#[tokio::test]
async fn an_idle_stream_stays_open_but_half_a_message_does_not() {
    let worker = Worker::start(&["--stall-timeout", "300ms"]);
    let (idle, mut responses) = open(&mut connect(&worker).await).await.unwrap();
    idle.send(request([standard()])).await.unwrap();
    assert!(responses.message().await.unwrap().is_some());

    // Each of these takes a whole stall timeout, which the idle stream outlasts.
    let connection = RawConnection::open(&worker).await;
    for _ in 0..2 {
        let (mut sender, receiver) = connection.call(&[]).await;
        sender.send(vec![0, 1, 0, 0, 0, 0x0A].into()).await;
        assert_status(&receiver.read_all().await.1, Code::Unavailable, "middle of a message");
    }
    idle.send(request([standard()])).await.unwrap();
    assert_eq!(responses.message().await.unwrap().unwrap().answers[0].index, 1);
}

#[tokio::test]
async fn a_tiny_budget_slows_large_work_but_never_stops_it() {
    let worker = Worker::start(&["--max-in-flight-bytes", "64KiB", "--max-stream-bytes", "1KiB"]);
    let batch = request(vec![generated(Family::Maze, 1100, true); 3]);
    let mut readers = Vec::new();
    for _ in 0..4 {
        readers.push(tokio::spawn(read_all(
            send_all(&mut connect(&worker).await, vec![batch.clone(); 3]).await,
        )));
    }
    for reader in readers {
        assert_eq!(reader.await.unwrap().0.len(), 9);
    }
}

#[tokio::test]
async fn a_silent_peer_is_found_by_keepalive() {
    let worker = Worker::start(&["--keepalive", "200ms", "--keepalive-timeout", "200ms"]);
    let mut socket = tokio::net::TcpStream::connect(&worker.address).await.unwrap();
    let hello = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
    tokio::io::AsyncWriteExt::write_all(&mut socket, hello).await.unwrap();
    let mut received = Vec::new();
    let _ = socket.read_to_end(&mut received).await;
    let ping = [0, 0, 8, 6, 0, 0, 0, 0, 0];
    assert!(received.windows(9).any(|header| header == ping));
}

#[cfg(unix)]
fn worker_under(ulimit_flags: &str) -> Worker {
    let binary = env!("CARGO_BIN_EXE_blockmove");
    let script = format!("ulimit {ulimit_flags}; exec '{binary}' serve --workers 1");
    Worker::run(std::process::Command::new("sh").args(["-c", &script]))
}

#[cfg(unix)]
#[tokio::test]
async fn a_low_soft_limit_on_open_files_is_raised() {
    let (worker, mut held) = (worker_under("-S -n 40"), Vec::new());
    for _ in 0..100 {
        held.push(RawConnection::open(&worker).await);
    }
    worker.reaches("open_connections", 100.0).await;
    assert!(!worker.log().contains("WARN"), "{}", worker.log());
}

#[cfg(unix)]
#[tokio::test]
async fn running_out_of_file_descriptors_is_foretold_and_backs_off_and_recovers() {
    let mut worker = worker_under("-n 40");
    assert_eq!(worker.logged_after("40 open files is too low for --max-connections "), "512;");
    let held: Vec<_> =
        (0..60).map(|_| std::net::TcpStream::connect(&worker.address).unwrap()).collect();
    worker.logged_after("cannot accept");
    wait_for("it to try again", || {
        (worker.log().matches("cannot accept").count() >= 3).then_some(())
    });
    drop(held);
    assert_eq!(unary(&mut connect(&worker).await, standard()).await.unwrap().move_count, Some(7));
    assert!(worker.log().matches("cannot accept").count() < 100);
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_the_system_refuses_ends_each_command_with_advice() {
    let binary = env!("CARGO_BIN_EXE_blockmove");
    for command in ["serve --listen 127.0.0.1:0", "solve examples/standard.json", "generate"] {
        let script = format!("ulimit -v 1000000; exec '{binary}' {command} --workers 512");
        let ended = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        let said = String::from_utf8(ended.stderr).unwrap();
        assert_eq!(ended.status.code(), Some(2), "{command}: {said}");
        assert!(said.contains("lower --workers") && !said.contains("panic"), "{said}");
    }
}

/// Python and Go send a frame for each message, and h2 charges extra for each short frame.
#[tokio::test(flavor = "multi_thread")]
async fn back_pressure_on_every_stream_of_a_connection_does_not_drop_it() {
    let worker = Worker::start(&["--stall-timeout", "10m"]);
    let (connection, mut stalled) = (RawConnection::open(&worker).await, Vec::new());
    let short = message([Puzzle { with_path: true, ..standard() }]);
    for _ in 0..127 {
        let (sender, receiver) = connection.call(&[]).await;
        stalled.push((sender.send_all(repeat(short.clone())), receiver));
    }
    worker.passes("search_seconds_count", 0.0).await;
    worker.settles().await;
    let (sender, receiver) = connection.call(&[]).await;
    sender.send_all([short]);
    assert_eq!(receiver.read_all().await.0[0].move_count, Some(7));
    assert!(stalled.iter().all(|(sending, _)| !sending.is_finished()));
}

/// It writes a frame for each tiny request, as Go and Python do, and reads only afterwards.
#[tokio::test(flavor = "multi_thread")]
async fn a_careless_client_takes_little_memory_and_each_of_its_streams_is_told_to_read() {
    let tiny = message([generated(Family::Scatter(0.0), 5, false)]);
    let worker = Worker::start(&["--workers", "2", "--stall-timeout", "4s"]);
    let (mut connections, mut calls) = (Vec::new(), Vec::new());
    // The third has the usual window.
    for streams in [32, 4, 32] {
        let connection = RawConnection::open(&worker).await;
        for _ in 0..streams {
            let (sender, receiver) = connection.call(&[]).await;
            calls.push((sender.send_all(repeat_n(tiny.clone(), 70_000)), receiver));
        }
        connections.push(connection);
    }
    worker.reaches("refusals_total{limit=\"stall_timeout\"}", calls.len() as f64).await;
    for (sending, receiver) in calls {
        assert_eq!(sending.await.unwrap(), 70_000);
        assert_status(&receiver.read_all().await.1, Code::Unavailable, "read while writing");
    }
    assert_peak_under(&worker, 200.0);
}

/// A stream carries one window in each round trip.
#[tokio::test]
async fn a_few_connections_at_a_time_get_a_wide_window() {
    let worker = Worker::start(&[]);
    let open_with_window = async || {
        let connection = RawConnection::open(&worker).await;
        let (mut sender, receiver) = connection.call(&[]).await;
        // The worker's settings have come once its response has.
        let _response = receiver.0.await.unwrap();
        sender.0.reserve_capacity(1 << 24);
        (sender.0.capacity() >> 10, connection)
    };
    let mut opened = Vec::new();
    for _ in 0..5 {
        opened.push(open_with_window().await);
    }
    assert_eq!(opened.iter().map(|(kib, _)| *kib).collect::<Vec<_>>(), [1024, 1024, 160, 160, 160]);
    drop(opened);
    while open_with_window().await.0 != 1024 {
        worker.reaches("open_connections", 0.0).await;
    }
}

#[tokio::test]
async fn tiny_stacks_of_many_rows_stay_within_the_budget() {
    let board = Family::Scatter(0.0).board(16, 16, 0, 0);
    let stack = stack_of(&[blockmove::Puzzle::new(board, None, None).unwrap()]);
    for (count, messages) in [(100_000, 300), (6_000_000, 1)] {
        let worker = Worker::start(&["--max-in-flight-bytes=64MiB", "--max-puzzles=4294967295"]);
        let stacks = vec![SolveStacksRequest { count, ..stack.clone() }; messages];
        let call = connect(&worker).await.solve_stacks(tokio_stream::iter(stacks)).await;
        let (mut responses, mut answered) = (call.unwrap().into_inner(), 0);
        while let Some(response) = responses.message().await.unwrap() {
            let counts = move_counts(&response);
            assert!(response.first_index == answered && counts.iter().all(|&moves| moves == 29));
            answered += counts.len() as u64;
        }
        assert_eq!(answered, u64::from(count) * messages as u64);
        assert_peak_under(&worker, 128.0);
    }
}

/// Later requests are decoded beside it, and its own first puzzles before its last are seen.
#[tokio::test]
async fn a_long_request_that_is_refused_at_its_end_gets_no_answer_and_nor_does_any_after_it() {
    let worker = Worker::start(&["--workers", "4", "--max-puzzles", "50000"]);
    let connection = RawConnection::open(&worker).await;
    // Their refusals take far more room than their bytes suggest.
    let pair = request([from_rows(&["2"]), from_rows(&["3"])]).encode_to_vec();
    let good = framed(false, &pair.repeat(20_000));
    for (end, code) in [(pair.clone(), Code::ResourceExhausted), (vec![0x0A], Code::Internal)] {
        let (sender, receiver) = connection.call(&[]).await;
        let bad = framed(false, &[pair.repeat(25_000), end].concat());
        sender.send_all(repeat_n(good.clone(), 3).chain([bad]).chain(repeat_n(good.clone(), 3)));
        let (answers, status) = receiver.read_all().await;
        assert_eq!((status.code(), answers.len()), (code, 120_000));
    }
}
