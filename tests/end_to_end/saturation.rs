//! `busy_seconds_total`, against the kernel's account of the search threads.

use crate::support::calls::*;
use crate::support::process::{Worker, cpu_time_by_kind, search_threads_wait_for_a_core};
use blockmove::internals::Family;
use blockmove::internals::proto::Puzzle;
use bytes::Bytes;
use prost::Message;
use tonic::Code;

const BUSY: &str = "busy_seconds_total";

/// Sends a request on two streams at once, again and again, until there is enough to measure.
async fn assert_busy_time_is_the_threads_own(method: &str, encoding: &str, request: Bytes) {
    for workers in ["--workers=1", "--workers=2"] {
        let worker = Worker::start(&[workers]);
        let (process, connection) = (worker.child.id(), RawConnection::open(&worker).await);
        let cpu_seconds = || cpu_time_by_kind(process)[0].as_secs_f64();
        let stream = async || {
            let (sender, receiver) =
                connection.call_method(method, &[("grpc-encoding", encoding)]).await;
            sender.send_all(vec![request.clone(); 4]);
            let (_, status) = match method {
                "SolveStacks" => receiver.read_stacks().await,
                _ => receiver.read_all().await,
            };
            assert_eq!(status.code(), Code::Ok, "{status:?}");
        };
        while cpu_seconds() < 0.2 {
            tokio::join!(stream(), stream());
        }
        worker.settles().await;
        let (busy, cpu) = (worker.metric(BUSY), cpu_seconds());
        // A thread is also busy while it waits for a core. The margins are for falling asleep and
        // waking, and for time that a virtual machine's host takes.
        let most = cpu + search_threads_wait_for_a_core(process).as_secs_f64();
        assert!(
            0.8 * cpu < busy && busy < 1.2 * most + 0.25,
            "{workers}: {busy} s, of {cpu} to {most}"
        );
        worker.settles().await;
        assert_eq!(worker.metric(BUSY), busy, "it grew while the worker was idle");
    }
}

/// Decoding these takes far longer than searching them.
fn text_rows_with_ids() -> Vec<u8> {
    let puzzle = |index| Puzzle {
        id: format!("board-{index}"),
        ..from_case(&case_of(&Family::Maze.board(10, 10, 1, index)), true)
    };
    request(Vec::from_iter((0..2000).map(puzzle))).encode_to_vec()
}

#[tokio::test]
async fn text_rows() {
    let request = framed(false, &text_rows_with_ids());
    assert_busy_time_is_the_threads_own("SolveBatch", "identity", request).await;
}

#[tokio::test]
async fn gzip() {
    let request = framed(true, &compressed("gzip", &text_rows_with_ids()));
    assert_busy_time_is_the_threads_own("SolveBatch", "gzip", request).await;
}

#[tokio::test]
async fn stacks() {
    let maze =
        |index| blockmove::Puzzle::new(Family::Maze.board(100, 100, 1, index), None, None).unwrap();
    let request = stack_message(&stack_of(&Vec::from_iter((0..200).map(maze))));
    assert_busy_time_is_the_threads_own("SolveStacks", "identity", request).await;
}

#[tokio::test]
async fn paths() {
    let request = message(vec![generated(Family::Maze, 300, true); 20]);
    assert_busy_time_is_the_threads_own("SolveBatch", "identity", request).await;
}
