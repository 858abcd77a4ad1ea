//! `SolveStacks`: its own rules, and each promise that it shares with `SolveBatch`.

use crate::support::calls::*;
use crate::support::oracle::{Case, MOVES};
use crate::support::process::{Worker, blockmove};
use blockmove::internals::Family;
use blockmove::internals::proto::{Answer, Outcome, Reason, SolveStacksRequest};
use blockmove::{Board, Cell, Pose, Puzzle};
use prost::Message;
use std::iter::repeat_n;
use std::time::Duration;
use tonic::{Code, Status};

fn numbers(numbers: &[u32]) -> bytes::Bytes {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

/// `count` puzzles on one board, corner to corner.
fn repeated(family: Family, side: u32, count: u32, with_path: bool) -> SolveStacksRequest {
    let puzzle = Puzzle::new(family.board(side, side, 1, 0), None, None).unwrap();
    SolveStacksRequest { count, with_path, ..stack_of(&[puzzle]) }
}

/// Queries that each take a long search: their goals differ, and their maze is too wide for a graph.
fn slow_queries(count: u32) -> SolveStacksRequest {
    let (height, width) = (50, 16_400);
    let puzzle = Puzzle::new(Family::Maze.board(height, width, 1, 0), None, None).unwrap();
    let goals: Vec<_> =
        (0..count).flat_map(|index| [index % height, width - 1 - index / height]).collect();
    SolveStacksRequest { count, goals: numbers(&goals), ..stack_of(&[puzzle]) }
}

async fn solve(worker: &Worker, stacks: Vec<SolveStacksRequest>) -> (Vec<Answer>, Status) {
    let connection = RawConnection::open(worker).await;
    let (sender, receiver) = connection.call_method("SolveStacks", &[]).await;
    sender.send_all(stacks.iter().map(stack_message).collect::<Vec<_>>());
    receiver.read_stacks().await
}

/// Puzzles whose boards, starts and goals are each shared or not, as the bits of `shared` say.
fn varied(shared: u32, (height, width): (u32, u32), count: u32) -> Vec<(Puzzle, Case)> {
    let one = |index: u32| {
        let [board, start, goal] =
            [0, 1, 2].map(|bit| if shared >> bit & 1 == 1 { 1 } else { index });
        let mut case = case_of(&Family::Scatter(0.25).board(height, width, 5, board.into()));
        let start = Pose::new(start * 7 % (height - 1), start * 3 % (width - 1), start % 2 == 1);
        let goal = Cell::new(goal * 5 % height, (width - 1) - goal * 11 % width);
        case.start = start.cells().map(|cell| (cell.row as i32, cell.col as i32));
        case.goal = (goal.row as i32, goal.col as i32);
        let board = Board::from_rows(case.rows()).unwrap();
        Some((Puzzle::new(board, Some(start), Some(goal)).ok()?, case))
    };
    (0..count).filter_map(one).collect()
}

#[tokio::test]
async fn answers_match_the_oracle_and_solve_batch_whatever_is_shared() {
    let (mut stacks, mut batch, mut cases) = (Vec::new(), Vec::new(), Vec::new());
    for (number, size) in (0..48).zip([(6, 7), (20, 17), (40, 70)].into_iter().cycle()) {
        let (puzzles, own_cases): (Vec<_>, Vec<_>) =
            varied(number % 8, size, 300).into_iter().unzip();
        let with_path = number / 8 % 2 == 1;
        if !puzzles.is_empty() {
            stacks.extend([
                SolveStacksRequest { with_path, ..stack_of(&puzzles) },
                Default::default(),
            ]);
        }
        let on_wire = |puzzle| blockmove::internals::proto::Puzzle {
            with_path,
            ..blockmove::Task::from(puzzle).into()
        };
        batch.extend(puzzles.into_iter().map(on_wire));
        cases.extend(own_cases);
    }
    let worker = Worker::start(&["--workers", "3"]);
    let (answers, status) = solve(&worker, stacks).await;
    assert!(status.code() == Code::Ok && answers.len() == cases.len() && cases.len() > 5000);
    for (answer, case) in answers.iter().zip(&cases) {
        assert_eq!(answer.move_count, case.least_moves());
        assert!(
            answer.path.is_empty()
                || case.replays(answer.path.iter().map(|&step| MOVES[step as usize - 1]))
        );
    }
    assert!(
        read_all(send_all(&mut connect(&worker).await, [request(batch)]).await).await.0 == answers
    );
}

#[tokio::test]
async fn a_bad_puzzle_gets_its_reason_and_the_rest_go_on() {
    let worker = Worker::start(&["--max-cells", "100"]);
    let stack = |count, walls: &[u8]| SolveStacksRequest {
        count,
        height: 2,
        width: 3,
        walls: walls.to_vec().into(),
        ..Default::default()
    };
    let stacks = vec![
        stack(5, &[0, 0, 2, 0, 0, 0, 0, 0x80, 0, 4]),
        SolveStacksRequest { goals: numbers(&[2, 0, 1, 2]), ..stack(2, &[0, 0]) },
        SolveStacksRequest { starts: numbers(&[0, 0, 2, 1, 0, 1, 0, 2, 1]), ..stack(3, &[0, 0]) },
        stack(2, &[8, 0]),
        SolveStacksRequest { height: 0, ..stack(1, &[]) },
        repeated(Family::Maze, 11, 2, false),
    ];
    let expected = [
        Ok(Some(2)),
        Err((Reason::StartBlocked, "row 0, column 1")),
        Ok(Some(2)),
        Err((Reason::Malformed, "row 1 of the bitmap has padding bits")),
        Ok(None),
        Err((Reason::OffBoard, "goal (row 2, column 0)")),
        Ok(Some(2)),
        Err((Reason::Malformed, "vertical is 2")),
        Err((Reason::OffBoard, "start")),
        Ok(Some(0)),
        Err((Reason::Malformed, "padding")),
        Err((Reason::Malformed, "padding")),
        Err((Reason::Malformed, "empty")),
        Err((Reason::TooLarge, "100 cells")),
        Err((Reason::TooLarge, "100 cells")),
    ];
    let (answers, status) = solve(&worker, stacks).await;
    assert_eq!((status.code(), answers.len()), (Code::Ok, expected.len()));
    for (answer, expected) in answers.iter().zip(expected) {
        match expected {
            Ok(moves) => assert!(
                answer.outcome() != Outcome::Invalid && answer.move_count == moves,
                "{answer:?}"
            ),
            Err((reason, words)) => {
                assert!(answer.reason() == reason && answer.error.contains(words), "{answer:?}")
            }
        }
    }
    for (outcome, count) in [("solved", 4.0), ("unreachable", 1.0), ("invalid", 10.0)] {
        assert_eq!(worker.metric(&format!("answers_total{{outcome=\"{outcome}\"}}")), count);
    }
    assert_eq!(worker.metric("refusals_total{limit=\"board\"}"), 2.0);
}

#[tokio::test]
async fn one_padding_bit_is_found_anywhere_in_a_long_stack() {
    let worker = Worker::start(&[]);
    for (width, bad_row) in [(5u32, 0), (10, 8999), (20, 4321), (100, 777), (130, 5000)] {
        let row_bytes = width.div_ceil(8) as usize;
        let mut walls = vec![0; 9000 * row_bytes];
        walls[(bad_row + 1) * row_bytes - 1] = 0x80;
        let stack = SolveStacksRequest {
            count: 3000,
            height: 3,
            width,
            walls: walls.into(),
            ..Default::default()
        };
        let (answers, _) = solve(&worker, vec![stack; 4]).await;
        let invalid = answers.iter().filter(|answer| answer.outcome() == Outcome::Invalid);
        assert!(
            invalid
                .map(|answer| answer.index as usize)
                .eq((0..4).map(|stack| 3000 * stack + bad_row / 3))
        );
    }
}

#[tokio::test]
async fn a_request_that_cannot_be_taken_ends_the_stream_after_the_answers_owed() {
    let worker = Worker::start(&["--max-message-bytes", "64KiB"]);
    let good = repeated(Family::Maze, 10, 3, false);
    let with = |change: fn(&mut SolveStacksRequest)| {
        let mut stack = good.clone();
        change(&mut stack);
        stack
    };
    let cases = [
        (
            with(|stack| stack.walls = vec![0; 40].into()),
            Code::InvalidArgument,
            "walls has 40 bytes, but for 3 puzzles of 10x10 it may have 60 (one for each) or 20",
        ),
        (with(|stack| stack.walls.clear()), Code::InvalidArgument, "walls has 0 bytes"),
        (with(|stack| stack.height = u32::MAX), Code::InvalidArgument, "walls has 20 bytes"),
        (
            with(|stack| stack.starts = vec![0; 24].into()),
            Code::InvalidArgument,
            "starts has 24 bytes, but for 3 puzzles of 10x10 it may have 36 (one for each) or 12 (one for all), or 0",
        ),
        (with(|stack| stack.goals = vec![0; 9].into()), Code::InvalidArgument, "goals has 9 bytes"),
        (with(|stack| stack.count = 100_001), Code::ResourceExhausted, "--max-puzzles"),
        (with(|stack| stack.count = u32::MAX), Code::ResourceExhausted, "--max-puzzles"),
        (repeated(Family::Maze, 1000, 1, false), Code::OutOfRange, "--max-message-bytes"),
    ];
    for (bad, code, words) in cases {
        let (answers, status) = solve(&worker, vec![good.clone(), bad, good.clone()]).await;
        assert_status(&status, code, words);
        assert_eq!(answers.len(), 3);
    }
    worker.reaches("streams_total{status=\"invalid_argument\"}", 5.0).await;
    assert!(!cfg!(target_os = "linux") || worker.memory_mib("VmHWM") < 64.0);
}

#[tokio::test]
async fn responses_stay_under_a_mebibyte() {
    let worker = Worker::start(&[]);
    let all_invalid = SolveStacksRequest {
        walls: vec![0xFF; 5].into(),
        ..repeated(Family::Maze, 5, 100_000, false)
    };
    for stack in [
        all_invalid,
        repeated(Family::Snake, 100, 2000, true),
        repeated(Family::Maze, 5, 100_000, true),
    ] {
        let (count, mut answered) = (stack.count as usize, 0);
        let call = connect(&worker).await.solve_stacks(tokio_stream::once(stack)).await;
        let mut responses = call.unwrap().into_inner();
        while let Some(response) = responses.message().await.unwrap() {
            assert!(response.encoded_len() <= 1 << 20 && response.first_index == answered as u64);
            answered += move_counts(&response).len();
        }
        assert_eq!(answered, count);
    }
}

#[tokio::test]
async fn a_small_request_for_a_great_deal_streams_shares_the_pool_and_stops() {
    let worker = Worker::start(&["--workers", "2"]);
    let huge = repeated(Family::Snake, 4096, 100_000, true);
    let mut stub = connect(&worker).await.max_decoding_message_size(32 << 20);
    let mut responses = stub.solve_stacks(tokio_stream::once(huge)).await.unwrap().into_inner();
    worker.reaches("busy_workers", 2.0).await;
    for index in 0..3 {
        let response = responses.message().await.unwrap().unwrap();
        assert_eq!(
            (response.first_index, move_counts(&response)),
            (index, vec![response.paths.len() as i32])
        );
        assert_eq!(
            unary(&mut connect(&worker).await, standard()).await.unwrap().move_count,
            Some(7)
        );
    }
    drop(responses);
    worker.reaches("streams_total{status=\"cancelled\"}", 1.0).await;
    worker.reaches("in_flight_bytes", 0.0).await;
    worker.reaches("busy_workers", 0.0).await;
    assert!(worker.metric("search_seconds_count") < 30.0);
    assert!(!cfg!(target_os = "linux") || worker.memory_mib("VmHWM") < 384.0);
}

#[tokio::test]
async fn a_slow_reader_slows_its_sender() {
    let worker = Worker::start(&["--workers", "2"]);
    let connection = RawConnection::open(&worker).await;
    let (mut sender, receiver) = connection.call_method("SolveStacks", &[]).await;
    let (stack, mut sent) = (stack_message(&repeated(Family::Snake, 100, 10, true)), 0);
    while tokio::time::timeout(Duration::from_secs(1), sender.send(stack.clone())).await.is_ok() {
        sent += 1;
        // HTTP/2's window alone takes 790 of them.
        assert!(sent < 1200, "the worker reads on, though nothing is read from it");
    }
    assert!(worker.metric("in_flight_bytes") < 32e6);
    drop(sender.send_all([]));
    assert!(receiver.read_stacks().await.0.len() >= sent * 10);
}

#[tokio::test]
async fn a_small_call_passes_a_saturating_stack_whose_deadline_then_ends_it() {
    let worker = Worker::start(&["--workers", "1"]);
    let connection = RawConnection::open(&worker).await;
    let (sender, receiver) = connection.call_method("SolveStacks", &[("grpc-timeout", "2S")]).await;
    sender.send_all(repeat_n(stack_message(&slow_queries(100_000)), 10));
    let flood = tokio::spawn(receiver.read_stacks());
    worker.reaches("busy_workers", 1.0).await;
    let before = worker.metric("answers_total{outcome=\"solved\"}");
    assert_eq!(solve(&worker, vec![repeated(Family::Maze, 5, 1, false)]).await.0.len(), 1);
    assert!(worker.metric("answers_total{outcome=\"solved\"}") - before < 50_000.0);

    let (answers, status) = flood.await.unwrap();
    assert_status(&status, Code::DeadlineExceeded, "deadline");
    assert!((1..100_000).contains(&answers.len()));
    worker.reaches("in_flight_bytes", 0.0).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_drain_lets_a_stream_finish_or_ends_it_after_a_gapless_run() {
    for (timeout, count, code) in [("10m", 100, Code::Ok), ("300ms", 100_000, Code::Unavailable)] {
        let mut worker = Worker::start(&["--drain-timeout", timeout]);
        let connection = RawConnection::open(&worker).await;
        let (sender, receiver) = connection.call_method("SolveStacks", &[]).await;
        sender.send_all([stack_message(&slow_queries(count))]);
        worker.reaches("open_streams", 1.0).await;
        worker.signal("TERM");
        let (answers, status) = receiver.read_stacks().await;
        assert_eq!((status.code(), answers.len() == count as usize), (code, code == Code::Ok));
        drop(connection);
        assert!(worker.exit_status().success());
    }
}

#[tokio::test]
async fn it_needs_the_token_and_takes_compression() {
    use tonic::codec::CompressionEncoding::{Gzip, Zstd};
    let worker = Worker::run(blockmove().arg("serve").env("BLOCKMOVE_TOKEN", "word"));
    let stack = repeated(Family::Scatter(0.0), 5, 20_000, true);
    assert_status(&solve(&worker, vec![stack.clone()]).await.1, Code::Unauthenticated, "Bearer");
    for (encoding, name) in [(Gzip, "gzip"), (Zstd, "zstd")] {
        let mut request = tonic::Request::new(tokio_stream::once(stack.clone()));
        request.metadata_mut().insert("authorization", "Bearer word".parse().unwrap());
        let mut stub = connect(&worker).await.send_compressed(encoding).accept_compressed(encoding);
        let response = stub.solve_stacks(request).await.unwrap();
        assert_eq!(response.metadata().get("grpc-encoding").unwrap(), name);
        let (mut responses, mut counts) = (response.into_inner(), Vec::new());
        while let Some(response) = responses.message().await.unwrap() {
            counts.extend(move_counts(&response));
        }
        assert!(counts == [7; 20_000]);
    }
}
