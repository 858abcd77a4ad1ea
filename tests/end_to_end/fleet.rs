//! `solve --server` and the Rust client, while workers fail.

use crate::commands::run;
use crate::support::process::{Worker, blockmove};
use crate::support::relay::{Link, Relay};
use blockmove::internals::Family;
use blockmove::{Client, ClientError, Puzzle, Solver, Task};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Duration;
use tokio_stream::StreamExt;

/// A file of mazes with a bad record among them, and its answers from an in-process run.
fn mazes() -> (tempfile::NamedTempFile, String) {
    let (_, boards, _) = run(&["generate", "maze", "--size", "60", "--count", "6000"], "");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, boards.replacen("\n", "\n{\"id\":\"bad\",\"rows\":[\"01\",\"0\"]}\n", 1))
        .unwrap();
    let (code, expected, _) = run(&["solve", "--path", file.path().to_str().unwrap()], "");
    assert_eq!((code, expected.lines().count()), (1, 6001));
    (file, expected)
}

/// Starts `solve`, and reads its first answers. It cannot finish until the rest are read.
fn begin(
    file: &tempfile::NamedTempFile,
    workers: &[Worker],
    flags: &[&str],
) -> (Child, BufReader<ChildStdout>, String) {
    let mut command = blockmove();
    command.args(["solve", "--path"]).arg(file.path()).args(flags);
    for worker in workers {
        command.args(["--server", &worker.url()]);
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut out, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    (0..1000).for_each(|_| drop(out.read_line(&mut text)));
    (child, out, text)
}

#[test]
fn losing_one_of_two_workers_or_pausing_changes_nothing() {
    let (file, expected) = mazes();
    for signal in ["KILL", "TERM", "STOP", "pause"] {
        let workers =
            [(); 2].map(|()| Worker::start(&["--drain-timeout", "1ms", "--stall-timeout", "1s"]));
        let (mut child, mut out, mut text) = begin(&file, &workers, &[]);
        assert!(
            workers.iter().all(|worker| worker.metric("answers_total{outcome=\"solved\"}") > 0.0)
        );
        match signal {
            "pause" => std::thread::sleep(Duration::from_secs(2)),
            _ => workers[0].signal(signal),
        }
        out.read_to_string(&mut text).unwrap();
        assert!(text == expected, "the output differs after {signal}");
        assert_eq!(child.wait().unwrap().code(), Some(1));
        // Each worker had half of the first batches. The second must have taken over the rest.
        let taken_over = workers[1].metric("answers_total{outcome=\"solved\"}");
        assert!(signal == "pause" || taken_over > 3500.0, "{signal}: {taken_over}");
    }
}

#[test]
fn with_every_worker_gone_it_says_how_far_it_got() {
    let (file, expected) = mazes();
    let workers = [Worker::start(&[]), Worker::start(&[])];
    let (child, mut out, mut text) = begin(&file, &workers, &["--retry-for", "500ms"]);
    drop(workers);
    out.read_to_string(&mut text).unwrap();
    let ended = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(ended.status.code() == Some(2) && expected.starts_with(&text));
    assert!(
        said.contains(&format!("after {} puzzles were answered", text.lines().count())),
        "{said}"
    );
}

fn task(family: Family, side: u32, index: u64) -> Task {
    let mut task = Task::from(Puzzle::new(family.board(side, side, 1, index), None, None).unwrap());
    (task.id, task.with_path) = (index.to_string(), true);
    task
}

#[tokio::test]
async fn the_client_resends_just_what_a_broken_stream_left_unanswered() {
    let worker = Worker::start(&[]);
    let relay = Relay::start(&worker.address, Link { cut_first_after: Some(100_000) });
    let client = Client::builder([relay.address.as_str()]).streams(1).build().unwrap();
    // One batch, whose 330 kB of paths come in several responses.
    let tasks: Vec<_> = (0..100).map(|index| task(Family::Snake, 100, index)).collect();
    let answers: Vec<_> = client.solve(tokio_stream::iter(tasks.clone())).collect().await;
    assert_eq!(answers.len(), tasks.len());
    for (answer, task) in answers.into_iter().zip(&tasks) {
        let solution = Solver::new().solve_batch(&[task.into()], || false).unwrap().next();
        assert_eq!(answer.unwrap(), solution.unwrap().into_answer(task.id.clone()));
    }
    let [first, second] = relay.bytes_sent()[..] else { panic!("{:?}", relay.bytes_sent()) };
    assert!((1300..first - 1300).contains(&second), "sent {first} bytes, then {second}");
}

#[tokio::test]
async fn the_client_answers_a_slow_source_promptly_and_takes_the_longest_answers() {
    let worker = Worker::start(&[]);
    let client = Client::builder([worker.address.as_str()]).build().unwrap();
    let (tasks, source) = tokio::sync::mpsc::channel(1);
    let mut answers = client.solve(tokio_stream::wrappers::ReceiverStream::new(source));
    for (side, at_least) in [(5, 4), (4096, 5_000_000)] {
        tasks.send(task(Family::Snake, side, 0)).await.unwrap();
        let blockmove::Outcome::Solved { move_count, path, .. } =
            answers.next().await.unwrap().unwrap().outcome
        else {
            panic!()
        };
        assert!(move_count >= at_least && path.unwrap().len() == move_count as usize);
    }
}

#[tokio::test]
async fn a_refusal_is_not_resent() {
    let worker = Worker::start(&["--max-message-bytes", "100"]);
    let client = Client::builder([worker.url()]).build().unwrap();
    let results: Vec<_> =
        client.solve(tokio_stream::once(task(Family::Maze, 100, 0))).collect().await;
    assert!(
        matches!(&results[..], [Err(ClientError::Refused { cause, .. })] if cause.contains("--max-message-bytes"))
    );
    assert_eq!(worker.metric("refusals_total{limit=\"message_bytes\"}"), 1.0);
}
