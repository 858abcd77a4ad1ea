//! Every front end batches by the same rules, so all give the same answers for the same work.

use crate::commands::{move_counts, run};
use crate::support::calls::{self, board_of, case_of, connect, stack_of};
use crate::support::process::{Worker, blockmove};
use crate::support::relay::{Link, Relay};
use crate::support::shapes;
use blockmove::internals::Family;
use blockmove::{Board, Cell, Client, Pose, Puzzle, Solver, Task};
use std::path::Path;
use tokio_stream::StreamExt;

/// Writes a map and a scenario of horizontal starts on it, and returns the scenario's path.
pub fn scenario(
    folder: &Path,
    board: &Board,
    queries: impl Iterator<Item = (Cell, Cell)>,
) -> String {
    let (height, width) = (board.height(), board.width());
    let rows = case_of(board).rows().join("\n").replace('0', ".").replace('1', "@");
    std::fs::write(
        folder.join("m.map"),
        format!("type octile\nheight {height}\nwidth {width}\nmap\n{rows}\n"),
    )
    .unwrap();
    let line = |(from, to): (Cell, Cell)| {
        format!("0 m.map {width} {height} {} {} {} {} 1\n", from.col, from.row, to.col, to.row)
    };
    std::fs::write(
        folder.join("m.scen"),
        "version 1\n".to_owned() + &queries.map(line).collect::<String>(),
    )
    .unwrap();
    folder.join("m.scen").to_str().unwrap().to_owned()
}

#[test]
fn a_map_larger_than_a_batch_is_not_sent_with_every_query() {
    let (folder, worker) = (tempfile::tempdir().unwrap(), Worker::start(&[]));
    let queries = (0..500).map(|n| (Cell::new(n, 4 * n), Cell::new(n + 9, 4 * n + n % 7)));
    let file = scenario(folder.path(), &Family::Scatter(0.0).board(2100, 2100, 1, 0), queries);
    let relay = Relay::start(&[&worker.address], Link::default());
    let found = run(&["solve", &file, "--server", &relay.address], "");
    assert!(found.0 == 0 && found == run(&["solve", &file], ""));
    assert!(relay.bytes_sent().iter().sum::<usize>() <= 20_000_000, "{:?}", relay.bytes_sent());
}

#[test]
fn a_pipe_opens_about_as_few_streams_as_a_file() {
    let (_, boards, _) = run(&["generate", "--size", "100", "--count", "4000"], "");
    let (file, worker) = (tempfile::NamedTempFile::new().unwrap(), Worker::start(&[]));
    std::fs::write(&file, &boards).unwrap();
    let streams = || worker.metric("call_seconds_count{method=\"SolveStacks\"}");
    let expected = run(&["solve", file.path().to_str().unwrap(), "--server", &worker.url()], "").1;
    let from_file = streams();
    let piped = run(&["solve", "--server", &worker.url()], boards).1;
    assert!(move_counts(&piped) == move_counts(&expected));
    assert!(streams() - from_file <= 4.0 * from_file, "{from_file}, and {} in all", streams());
}

#[cfg(target_os = "linux")]
#[test]
fn the_longest_paths_do_not_fill_the_commands_memory() {
    use crate::support::process::memory_mib;
    use std::io::BufRead;
    const QUERIES: usize = 3000;
    let (folder, worker) = (tempfile::tempdir().unwrap(), Worker::start(&[]));
    let queries = (0..QUERIES as u32).map(|n| (Cell::new(0, n % 50), Cell::new(252, n % 40)));
    let file = scenario(folder.path(), &board_of(&shapes::corridor(256)), queries);
    for flags in [["--workers", "6"], ["--server", &worker.url()]] {
        let mut command = blockmove();
        command.args(["solve", "--path", &file]).args(flags).stdout(std::process::Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = std::io::BufReader::new(child.stdout.take().unwrap()).split(b'\n');
        // It cannot end before its last answers are read.
        assert!(lines.by_ref().take(QUERIES - 20).all(|line| line.unwrap().len() > 100_000));
        let peak = memory_mib(child.id(), "VmHWM").unwrap();
        assert!(lines.count() == 20 && child.wait().unwrap().success());
        assert!(peak <= 128.0, "{flags:?}: {peak} MiB");
    }
}

#[tokio::test]
async fn a_long_id_fares_the_same_whatever_its_neighbours() {
    let worker = Worker::start(&["--max-id-bytes", "4"]);
    let client = Client::builder([worker.url()]).build().unwrap();
    let task = |id: &str, row: &str| {
        let mut task =
            Task::from(Puzzle::new(Board::from_rows([row]).unwrap(), None, None).unwrap());
        task.id = id.into();
        task
    };
    let mut graded = task("", "000");
    graded.attempt = Some(Default::default());
    for neighbours in [vec![], vec![task("a", "000"); 100], vec![task("b", "0000"), graded]] {
        let tasks = [task("far too long", "000")].into_iter().chain(neighbours);
        let answer = client.solve(tokio_stream::iter(tasks)).next().await.unwrap().unwrap();
        assert_eq!((&*answer.id, answer.outcome.move_count()), ("far too long", Some(1)));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn shuffled_queries_that_share_goals_come_back_in_order_from_every_front_end() {
    let (folder, worker) = (tempfile::tempdir().unwrap(), Worker::start(&["--workers", "5"]));
    let board = Family::Maze.board(200, 200, 3, 0);
    // Every third row and column begins a chamber of the maze.
    let cell = |n: u32| Cell::new(n * 7 % 66 * 3, n * n % 61 * 3);
    let queries: Vec<_> = (0..3000).map(|n| (cell(n), cell(n * n % 13))).collect();
    let puzzle = |&(from, to): &(Cell, Cell)| {
        Puzzle::new(board.clone(), Some(Pose::new(from.row, from.col, false)), Some(to)).unwrap()
    };
    let (puzzles, mut solver): (Vec<_>, _) = (queries.iter().map(puzzle).collect(), Solver::new());
    let expected: Vec<_> =
        puzzles.iter().map(|puzzle| solver.move_count(puzzle).unwrap() as i32).collect();

    let request = tokio_stream::once(stack_of(&puzzles));
    let responses = connect(&worker).await.solve_stacks(request).await.unwrap().into_inner();
    let found: Vec<_> =
        responses.map(|response| calls::move_counts(&response.unwrap())).collect().await;
    assert!(found.concat() == expected);
    let file = scenario(folder.path(), &board, queries.into_iter());
    for flags in [["--workers", "5"], ["--server", &worker.url()]] {
        assert!(move_counts(&run(&[&["solve", &file], &flags[..]].concat(), "").1) == expected);
    }
}

#[tokio::test]
async fn a_worker_states_its_limits_in_its_headers() {
    let worker = Worker::start(&[
        "--max-puzzles=7",
        "--max-message-bytes=1KiB",
        "--max-cells=99",
        "--max-side=12",
    ]);
    let mut stub = connect(&worker).await;
    let response = stub.solve_batch(tokio_stream::empty()).await.unwrap();
    let stated = ["puzzles", "message-bytes", "cells", "side"]
        .map(|limit| response.metadata().get(format!("blockmove-max-{limit}")).unwrap());
    assert_eq!(stated, ["7", "1024", "99", "12"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_client_opens_a_connection_for_each_of_a_workers_io_threads() {
    let worker = Worker::start(&["--workers", "9"]);
    let client = Client::builder([worker.url()]).build().unwrap();
    let task = |n| Puzzle::new(Family::Scatter(0.1).board(100, 100, 1, n), None, None).unwrap();
    let answers = client.solve(tokio_stream::iter((0..6000).map(task).map(Task::from)));
    assert_eq!(answers.map(Result::unwrap).collect::<Vec<_>>().await.len(), 6000);
    assert_eq!(worker.metric("open_connections"), 3.0);
}
