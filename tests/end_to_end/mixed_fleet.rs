//! Jobs on workers that differ, or are dead or frozen.

use crate::commands::{parsed, run};
use crate::support::process::{Worker, blockmove, dead_address};
use blockmove::internals::Family;
use blockmove::{Client, ClientError, Puzzle, Task};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Duration;
use tokio_stream::StreamExt;

fn small_and_large() -> String {
    let boards = |size, count| run(&["generate", "--size", size, "--count", count], "").1;
    [boards("10", "3000"), boards("200", "1")].concat().repeat(8)
}

#[test]
fn a_dead_address_and_a_puzzle_that_is_too_large_cost_only_that_puzzle() {
    for limit in [["--max-message-bytes", "4KiB"], ["--max-cells", "1000"]] {
        let worker = Worker::start(&limit);
        let (code, out, said) = run(
            &["solve", "--server", &dead_address(), "--server", &worker.url()],
            small_and_large(),
        );
        let answers = parsed(&out);
        assert_eq!((code, answers.len()), (1, 8 * 3001), "{said}");
        for (index, answer) in answers.iter().enumerate() {
            assert_eq!(answer["reason"] == "too_large", index % 3001 == 3000, "{answer}");
        }
    }
}

#[test]
fn a_puzzle_past_one_workers_own_limit_is_solved_by_another() {
    let (input, roomy) = (small_and_large(), Worker::start(&[]));
    let expected = run(&["solve"], input.clone());
    for limit in [["--max-cells", "1000"], ["--max-side", "50"]] {
        let narrow = Worker::start(&limit);
        assert!(
            run(&["solve", "--server", &narrow.url(), "--server", &roomy.url()], input.clone())
                == expected
        );
    }
}

#[tokio::test]
async fn the_one_live_address_is_found_with_no_time_for_retries() {
    let worker = Worker::start(&[]);
    let urls = std::iter::repeat_with(dead_address).take(40).chain([worker.url()]);
    let client = Client::builder(urls).retry_for(Duration::ZERO).build().unwrap();
    let task = Task::from(Puzzle::new(Family::Scatter(0.0).board(2, 2, 1, 0), None, None).unwrap());
    let answer = client.solve(tokio_stream::once(task)).next().await.unwrap();
    assert_eq!(answer.unwrap().outcome.move_count(), Some(1));
}

#[test]
fn a_frozen_worker_is_given_up_after_the_time_asked() {
    let worker = Worker::start(&[]);
    worker.signal("STOP");
    let (code, _, said) =
        run(&["solve", "--server", &worker.url(), "--retry-for", "500ms"], "[[0,0,0]]");
    assert!(code == 2 && said.contains("silent for 1.0s"), "{said}");
}

#[test]
fn a_jobs_timeout_keeps_the_answers_so_far() {
    let (worker, mut command) = (Worker::start(&[]), blockmove());
    command.args(["solve", "--server", &worker.url(), "--timeout", "3s", "--retry-for", "10m"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut answer) = (child.stdin.take().unwrap(), String::new());
    writeln!(input, "{{\"rows\":[\"000\"]}}").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
    worker.signal("STOP");
    writeln!(input, "{{\"rows\":[\"000\"]}}").unwrap();
    let ended = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(answer.contains("\"move_count\":1") && ended.status.code() == Some(2));
    assert!(said.contains("after 1 puzzles") && said.contains("timeout of 3s"), "{said}");
}

#[tokio::test]
async fn a_timeout_ends_a_job_whose_source_has_stalled() {
    let client =
        Client::builder([dead_address()]).timeout(Duration::from_millis(50)).build().unwrap();
    let results: Vec<_> = client.solve(tokio_stream::pending()).collect().await;
    assert!(matches!(results[..], [Err(ClientError::TimedOut { .. })]));
}

#[tokio::test]
async fn a_port_that_is_none_is_refused_and_grpcs_own_form_is_taken() {
    for port in ["500511", "0", "http", "-1", ""] {
        for url in [
            format!("127.0.0.1:{port}"),
            format!("https://[::1]:{port}"),
            format!("dns:///localhost:{port}"),
        ] {
            let error = Client::builder([&url]).build().unwrap_err().to_string();
            assert!(error.contains(&format!("port is \"{port}\"")), "{error}");
        }
    }
    let worker = Worker::start(&[]);
    let url = format!("dns:///{}", worker.address.replace("127.0.0.1", "localhost"));
    assert_eq!(run(&["solve", "--server", &url], "[[0,0,0]]").0, 0);
}
