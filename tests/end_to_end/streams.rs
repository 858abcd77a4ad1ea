//! Order, promptness, back-pressure, fairness and cancelling.

use crate::support::calls::*;
use crate::support::oracle::MOVES;
use crate::support::process::{Worker, blockmove};
use blockmove::internals::Family;
use blockmove::internals::proto::{self, Outcome, Puzzle, Reason};
use prost::Message;
use std::iter::{repeat, repeat_n};
use std::time::Duration;
use tonic::Code;

#[tokio::test]
async fn answers_match_the_oracle_in_order_whatever_the_batching_and_workers() {
    let families = [Family::Scatter(0.25), Family::Maze, Family::Rooms, Family::Snake];
    let (cases, puzzles): (Vec<_>, Vec<_>) = (0..400u32)
        .map(|index| {
            let board = families[index as usize % 4].board(
                2 + index * 7 % 90,
                2 + index * 13 % 140,
                9,
                index.into(),
            );
            let case = case_of(&board);
            let puzzle = from_case(&case, index % 3 == 0);
            (case, Puzzle { id: format!("#{index}"), with_path: true, ..puzzle })
        })
        .unzip();

    let mut runs = Vec::new();
    for (workers, a_request) in [("1", 400), ("3", 1), ("2", 37)] {
        let worker = Worker::start(&["--workers", workers]);
        let requests: Vec<_> =
            puzzles.chunks(a_request).flat_map(|chunk| [request(chunk), request([])]).collect();
        let (answers, status) =
            read_all(send_all(&mut connect(&worker).await, requests).await).await;
        assert_eq!((status.code(), answers.len()), (Code::Ok, 400));
        runs.push(answers);
    }
    assert!(runs[0] == runs[1] && runs[1] == runs[2]);
    for (index, (answer, case)) in runs[0].iter().zip(&cases).enumerate() {
        assert_eq!(
            (answer.index, &answer.id, answer.move_count),
            (index as u64, &format!("#{index}"), case.least_moves())
        );
        assert_eq!(answer.path.len() as u32, answer.move_count.unwrap_or(0));
        let replays = case.replays(answer.path.iter().map(|&step| MOVES[step as usize - 1]));
        assert_eq!(answer.outcome(), if replays { Outcome::Solved } else { Outcome::Unreachable });
    }
}

#[tokio::test]
async fn a_client_may_wait_for_each_answer() {
    let worker = Worker::start(&[]);
    let (sender, mut responses) = open(&mut connect(&worker).await).await.unwrap();
    for index in 0..50 {
        sender.send(request([standard()])).await.unwrap();
        let answers = responses.message().await.unwrap().unwrap().answers;
        assert_eq!((answers.len(), answers[0].index, answers[0].move_count), (1, index, Some(7)));
    }
}

#[tokio::test]
async fn bad_puzzles_are_answered_and_the_stream_goes_on() {
    let bitmap = |height, width, walls: &[u8]| Puzzle {
        bitmap: Some(proto::Bitmap { height, width, walls: walls.to_vec().into() }),
        ..Puzzle::default()
    };
    let start = |row, col, vertical| Puzzle {
        start: Some(proto::Pose { row, col, vertical }),
        ..standard()
    };
    let cases = [
        (Puzzle::default(), Reason::Malformed, "no board"),
        (Puzzle { rows: standard().rows, ..bitmap(1, 2, &[0]) }, Reason::Malformed, "both"),
        (from_rows(&["000", "00"]), Reason::Malformed, "row 1 has 2 cells"),
        (from_rows(&[""]), Reason::Malformed, "row 0 is empty"),
        (from_rows(&["000", "0é0"]), Reason::Malformed, "row 1, column 1 holds 'é'"),
        (bitmap(2, 9, &[0; 3]), Reason::Malformed, "needs 4"),
        (
            bitmap(2, 5, &[0, 0x80]),
            Reason::Malformed,
            "row 1 of the bitmap has padding bits set; check the bit order",
        ),
        (bitmap(0, 5, &[]), Reason::Malformed, "empty"),
        (bitmap(u32::MAX, u32::MAX, &[]), Reason::TooLarge, "65536 a side"),
        (bitmap(4097, 4096, &[]), Reason::TooLarge, "16777216 cells"),
        (Puzzle { id: "x".repeat(1025), ..standard() }, Reason::TooLarge, "1024 bytes"),
        (from_rows(&["0", "0"]), Reason::OffBoard, "start"),
        (start(4, 0, true), Reason::OffBoard, "vertical at row 4, column 0"),
        (start(u32::MAX, u32::MAX, false), Reason::OffBoard, "start"),
        (
            Puzzle { goal: Some(proto::Cell { row: 0, col: 5 }), ..standard() },
            Reason::OffBoard,
            "goal (row 0, column 5)",
        ),
        (start(0, 2, false), Reason::StartBlocked, "row 0, column 3"),
    ];
    let worker = Worker::start(&[]);
    let mut stub = connect(&worker).await;
    let requests: Vec<_> =
        cases.iter().map(|(puzzle, ..)| request([puzzle.clone(), standard()])).collect();
    let (answers, status) = read_all(send_all(&mut stub, requests).await).await;
    assert_eq!((status.code(), answers.len()), (Code::Ok, 2 * cases.len()));
    for (pair, (puzzle, reason, words)) in answers.chunks(2).zip(cases) {
        assert_eq!(
            (pair[0].outcome(), pair[0].reason(), pair[1].move_count),
            (Outcome::Invalid, reason, Some(7))
        );
        assert!(pair[0].error.contains(words), "{:?} lacks {words:?}", pair[0].error);
        assert_eq!(
            unary(&mut stub, puzzle).await.unwrap(),
            proto::Answer { index: 0, ..pair[0].clone() }
        );
    }
    let empty = stub.solve(proto::SolveRequest::default()).await.unwrap().into_inner();
    assert_eq!(empty.answer.unwrap().outcome(), Outcome::Invalid);
}

#[tokio::test]
async fn goals_under_the_start_and_on_walls() {
    let worker = Worker::start(&[]);
    let mut stub = connect(&worker).await;
    for (col, outcome, move_count) in
        [(1, Outcome::Solved, Some(0)), (3, Outcome::Unreachable, None)]
    {
        let answer =
            unary(&mut stub, Puzzle { goal: Some(proto::Cell { row: 0, col }), ..standard() })
                .await
                .unwrap();
        assert_eq!((answer.outcome(), answer.move_count), (outcome, move_count));
    }
}

#[tokio::test]
async fn attempts_are_graded() {
    let worker = Worker::start(&[]);
    let mut stub = connect(&worker).await;
    let path = unary(&mut stub, Puzzle { with_path: true, ..standard() }).await.unwrap().path;
    let attempts =
        [path.clone(), [&[2, 1], &path[..]].concat(), vec![], vec![4, 4], vec![1], vec![4, 99, 4]];
    let puzzles =
        attempts.map(|moves| Puzzle { attempt: Some(proto::Attempt { moves }), ..standard() });
    let (answers, _) = read_all(send_all(&mut stub, [request(puzzles)]).await).await;
    let verdicts = answers.into_iter().map(|answer| answer.verdict.unwrap());
    let credit =
        |v: proto::Verdict| v.end.map(|end| (end.row, end.col, end.vertical, v.moves_left));
    let (done, unmoved, moved) =
        ((4, 3, false, Some(0)), (0, 0, false, Some(7)), (0, 1, false, Some(6)));
    let credits: Vec<_> = verdicts.clone().filter_map(credit).collect();
    assert_eq!(credits, [done, done, unmoved, moved, unmoved, moved]);
    let summaries: Vec<_> =
        verdicts.map(|v| (v.legal, v.reaches_goal, v.shortest, v.failed_move, v.fault())).collect();
    use proto::Fault::*;
    let expected = [
        (true, true, true, None, Unspecified),
        (true, true, false, None, Unspecified),
        (true, false, false, None, Unspecified),
        (false, false, false, Some(1), Wall),
        (false, false, false, Some(0), OffBoard),
        (false, false, false, Some(1), UnknownMove),
    ];
    assert_eq!(summaries, expected);
}

#[tokio::test]
async fn a_default_client_takes_2000_long_paths_from_one_request_spread_over_the_workers() {
    let worker = Worker::start(&["--workers", "2"]);
    let mut responses = send_all(
        &mut connect(&worker).await,
        [request(vec![generated(Family::Snake, 100, true); 2000])],
    )
    .await;
    let mut answered = 0;
    while let Some(response) = responses.message().await.unwrap() {
        assert!(
            response.encoded_len() <= 1 << 20
                && response.answers.iter().all(|answer| answer.path.len() > 3000)
        );
        answered += response.answers.len();
    }
    assert_eq!(answered, 2000);

    let _endless =
        send_all(&mut connect(&worker).await, [request(distinct_mazes(1024, 200))]).await;
    worker.reaches("busy_workers", 2.0).await;
}

#[tokio::test]
async fn tiny_messages_queued_behind_slow_boards_are_all_answered() {
    for streams in [1, 100] {
        let worker = Worker::start(&["--workers", "1"]);
        let connection = RawConnection::open(&worker).await;
        let (slow, tiny) =
            (message([generated(Family::Maze, 512, false)]), message([from_rows(&["000"])]));
        let slow_count = 300 / streams;
        let mut readers = Vec::new();
        for _ in 0..streams {
            let (sender, receiver) = connection.call(&[]).await;
            sender.send_all(
                repeat_n(slow.clone(), slow_count).chain(repeat_n(tiny.clone(), 30_000 / streams)),
            );
            readers.push(tokio::spawn(receiver.read_all()));
        }
        for reader in readers {
            let (answers, status) = reader.await.unwrap();
            assert_eq!((status.code(), answers.len()), (Code::Ok, slow_count + 30_000 / streams));
        }
    }
}

#[tokio::test]
async fn full_windows_of_empty_requests_do_not_break_the_connection() {
    let worker = Worker::start(&["--workers", "2"]);
    let connection = RawConnection::open(&worker).await;
    // Unread paths block each stream, so that its window fills with five-byte frames.
    let blocker = message([generated(Family::Snake, 400, true)]);
    let mut calls = Vec::new();
    for _ in 0..4 {
        let (sender, receiver) = connection.call(&[]).await;
        sender.send_all(repeat_n(blocker.clone(), 24).chain(repeat_n(message([]), 40_000)));
        calls.push(receiver);
    }
    tokio::time::sleep(Duration::from_secs(1)).await;
    for receiver in calls {
        let (answers, status) = receiver.read_all().await;
        assert_eq!((status.code(), answers.len()), (Code::Ok, 24));
    }
}

#[tokio::test]
async fn a_slow_reader_slows_its_sender() {
    let worker = Worker::start(&["--workers", "2"]);
    let connection = RawConnection::open(&worker).await;
    let (mut sender, receiver) = connection.call(&[]).await;
    let batch = message(vec![generated(Family::Snake, 100, true); 10]);
    let mut sent = 0;
    while tokio::time::timeout(Duration::from_secs(1), sender.send(batch.clone())).await.is_ok() {
        sent += 1;
        assert!(sent < 500, "the worker reads on, though nothing is read from it");
    }
    assert!(worker.metric("in_flight_bytes") < 16e6);
    drop(sender.send_all([]));
    assert!(receiver.read_all().await.0.len() >= sent * 10);
}

#[tokio::test]
async fn a_small_call_passes_a_saturating_stream() {
    let worker = Worker::start(&["--workers", "1"]);
    let heavy = request(distinct_mazes(200, 5000));
    let flood = tokio::spawn(read_all(send_all(&mut connect(&worker).await, repeat(heavy)).await));
    worker.reaches("busy_workers", 1.0).await;
    let mut stub = connect(&worker).await;
    let mut overtaken_by = Vec::new();
    for _ in 0..21 {
        let before = worker.metric("answers_total{outcome=\"solved\"}");
        assert_eq!(unary(&mut stub, standard()).await.unwrap().move_count, Some(7));
        overtaken_by.push(worker.metric("answers_total{outcome=\"solved\"}") - before);
    }
    overtaken_by.sort_by(f64::total_cmp);
    assert!(overtaken_by[10] < 2500.0 && !flood.is_finished(), "{overtaken_by:?}");
}

#[tokio::test]
async fn a_cancel_a_disconnect_and_a_deadline_each_free_the_pool() {
    let worker = Worker::start(&["--workers", "1"]);
    let huge = message(distinct_mazes(4096, 15));
    for (ending, status, count) in [
        ("cancel", "cancelled", 1.0),
        ("disconnect", "cancelled", 2.0),
        ("deadline", "deadline_exceeded", 1.0),
    ] {
        let connection = RawConnection::open(&worker).await;
        let (mut sender, receiver) = connection
            .call(if ending == "deadline" { &[("grpc-timeout", "300m")] } else { &[] })
            .await;
        let before = worker.metric("search_seconds_count");
        sender.send(huge.clone()).await;
        match ending {
            "deadline" => {
                assert_status(&receiver.read_all().await.1, Code::DeadlineExceeded, "deadline")
            }
            _ => worker.reaches("busy_workers", 1.0).await,
        }
        match ending {
            "cancel" => sender.0.send_reset(h2::Reason::CANCEL),
            _ => drop(connection),
        }
        worker.reaches(&format!("streams_total{{status=\"{status}\"}}"), count).await;
        worker.reaches("in_flight_bytes", 0.0).await;
        worker.reaches("busy_workers", 0.0).await;
        assert!(
            worker.metric("search_seconds_count") - before < 15.0,
            "{ending} let the work run on"
        );
    }
}

#[tokio::test]
async fn an_undecodable_message_ends_the_stream_after_the_answers_owed() {
    let worker = Worker::start(&[]);
    let connection = RawConnection::open(&worker).await;
    let good = message([standard()]);
    let bad = [
        framed(false, &[0x0A, 0x7F, 1]),
        framed(false, &[0x0A, 3, 0x0A, 1, 0xFF]),
        framed(true, b"x"),
        vec![7, 0, 0, 0, 0].into(),
    ];
    for rest in bad.map(|bad| vec![bad, good.clone()]).into_iter().chain([vec![good.slice(..9)]]) {
        let (sender, receiver) = connection.call(&[]).await;
        sender.send_all([good.clone(), good.clone()].into_iter().chain(rest));
        let (answers, status) = receiver.read_all().await;
        assert_eq!(answers.len(), 2);
        assert_status(&status, Code::Internal, "undecodable");
    }
}

#[tokio::test]
async fn gzip_and_zstd_work_both_ways() {
    use tonic::codec::CompressionEncoding::{Gzip, Zstd};
    let worker = Worker::start(&[]);
    for (encoding, name) in [(Gzip, "gzip"), (Zstd, "zstd")] {
        let mut stub = connect(&worker).await.send_compressed(encoding).accept_compressed(encoding);
        let requests = vec![request(vec![Puzzle { with_path: true, ..standard() }; 20_000]); 2];
        let response = stub.solve_batch(tokio_stream::iter(requests)).await.unwrap();
        assert_eq!(response.metadata().get("grpc-encoding").unwrap(), name);
        let (answers, status) = read_all(response.into_inner()).await;
        assert!(
            status.code() == Code::Ok
                && answers.len() == 40_000
                && answers.iter().all(|answer| answer.path.len() == 7)
        );
    }
}

#[test]
fn a_port_in_use_is_a_clear_error() {
    let worker = Worker::start(&[]);
    let second =
        blockmove().arg("serve").env("BLOCKMOVE_LISTEN", &worker.address).output().unwrap();
    let said = String::from_utf8_lossy(&second.stderr);
    assert!(
        second.status.code() == Some(2)
            && said.contains(&format!("cannot listen on {}", worker.address)),
        "{said}"
    );
}
