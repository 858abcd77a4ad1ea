//! `solve --server` and the Rust client, while workers fail.

use crate::commands::run;
use crate::support::calls::{connect, open, read_all};
use crate::support::process::{LONGEST_WAIT, Worker, blockmove, wait_for};
use crate::support::relay::{Link, Relay};
use blockmove::internals::Family;
use blockmove::{Answer, Client, ClientError, Puzzle, Solver, Task};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use tokio_stream::{Stream, StreamExt};

/// A file of mazes with a bad record among them, and its answers from an in-process run.
fn mazes() -> (tempfile::NamedTempFile, String) {
    let (_, boards, _) = run(&["generate", "maze", "--size", "100", "--count", "6000"], "");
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
        wait_for("both to answer", || {
            workers.iter().all(|worker| worker.solved() > 0.0).then_some(())
        });
        match signal {
            // A paused caller holds no stream open, so none can stall.
            "pause" => wait_for("the streams to end", || {
                workers.iter().all(|worker| worker.metric("open_streams") == 0.0).then_some(())
            }),
            _ => workers[0].signal(signal),
        }
        out.read_to_string(&mut text).unwrap();
        assert!(text == expected, "the output differs after {signal}");
        assert_eq!(child.wait().unwrap().code(), Some(1));
        // Each worker had half of the first batches. The second must have taken over the rest.
        let taken_over = workers[1].solved();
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
    let relay = Relay::start(
        &[&worker.address],
        Link { cut_first_after: Some(100_000), ..Link::default() },
    );
    let client = Client::builder([relay.address.as_str()]).streams(1).build().unwrap();
    // One batch, whose 200 kB of paths come in several responses.
    // The snakes differ in size, since a board that repeats is sent once.
    let kind = |index: u64| {
        [(Family::Snake, 75 + index as u32 / 2), (Family::Maze, 100)][index as usize % 2]
    };
    let tasks: Vec<_> = (0..100).map(|index| task(kind(index).0, kind(index).1, index)).collect();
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

#[test]
fn lowered_limits_are_learned_once_and_cost_only_a_puzzle_that_fits_no_request() {
    let (_, stacked, _) = run(&["generate", "--size", "12", "--count", "20000"], "");
    let (_, large, _) = run(&["generate", "--size", "200"], "");
    let graded = "{\"rows\":[\"000\",\"000\"],\"attempt\":[\"down\"]}\n".repeat(9000);
    // In a file, since a pause in a pipe could make the first request small enough to pass.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{stacked}{large}{graded}")).unwrap();
    let input = file.path().to_str().unwrap();
    let (_, expected, _) = run(&["solve", input], "");
    for (flags, limit) in
        [(["--max-puzzles", "100"], "puzzles"), (["--max-message-bytes", "4KiB"], "message_bytes")]
    {
        for compression in [&[][..], &["--compression", "zstd"]] {
            let worker = Worker::start(&flags);
            let (code, out, said) =
                run(&[&["solve", input, "--server", &worker.url()], compression].concat(), "");
            let differing: Vec<_> =
                out.lines().zip(expected.lines()).filter(|(a, b)| a != b).collect();
            assert_eq!(out.lines().count(), 29_001, "{said}");
            match differing[..] {
                [] => assert_eq!((code, limit), (0, "puzzles")),
                [(line, _)] => assert!(
                    code == 1 && line.contains("too_large") && line.contains("limit of 4096"),
                    "{line}"
                ),
                _ => panic!("{:?}", differing[1]),
            }
            let refusals = worker.metric(&format!("refusals_total{{limit=\"{limit}\"}}"));
            assert!(
                (1.0..=4.0).contains(&refusals),
                "only the first streams may be refused: {refusals}"
            );
        }
    }
}

#[tokio::test]
async fn a_puzzle_too_large_for_one_worker_goes_to_another() {
    let workers = [Worker::start(&["--max-message-bytes", "100"]), Worker::start(&[])];
    let client = Client::builder(workers.iter().map(Worker::url)).build().unwrap();
    let answer = client.solve(tokio_stream::once(task(Family::Maze, 100, 0))).next().await;
    assert!(answer.unwrap().unwrap().outcome.move_count().is_some());
    assert_eq!(workers[0].metric("refusals_total{limit=\"message_bytes\"}"), 1.0);
}

#[tokio::test]
async fn a_refusal_is_not_resent() {
    let worker = Worker::run(blockmove().arg("serve").env("BLOCKMOVE_TOKEN", "word"));
    let client = Client::builder([worker.url()]).build().unwrap();
    let results: Vec<_> =
        client.solve(tokio_stream::once(task(Family::Maze, 100, 0))).collect().await;
    assert!(
        matches!(&results[..], [Err(ClientError::Refused { cause, .. })] if cause.contains("Bearer"))
    );
    assert_eq!(worker.metric("streams_total{status=\"unauthenticated\"}"), 1.0);
}

#[test]
fn one_stream_is_one_stream() {
    let (file, expected) = mazes();
    let worker = Worker::start(&["--max-streams", "1"]);
    let args = [
        "solve",
        "--path",
        file.path().to_str().unwrap(),
        "--streams",
        "1",
        "--server",
        &worker.url(),
    ];
    assert!(run(&args, "").1 == expected);
    assert_eq!(worker.metric("refusals_total{limit=\"streams\"}"), 0.0);
}

#[test]
fn a_slow_link_is_alive() {
    let (_, boards, _) = run(&["generate", "--size", "100", "--count", "1300"], "");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, boards).unwrap();
    let (worker, path) = (Worker::start(&[]), file.path().to_str().unwrap());
    let relay = Relay::start(
        &[&worker.address],
        Link { bytes_per_second: Some(100_000), ..Link::default() },
    );
    assert!(run(&["solve", path, "--server", &relay.address], "") == run(&["solve", path], ""));
    assert_eq!(relay.bytes_sent().len(), 1, "the connection was given up");
}

/// Takes answers to an endless job until `is_done`, and checks each.
async fn answer_until(
    answers: &mut (impl Stream<Item = Result<Answer, ClientError>> + Unpin),
    is_done: impl Fn() -> bool,
) {
    let checked = async {
        while !is_done() {
            for _ in 0..200 {
                let answer = answers.next().await.unwrap().unwrap();
                assert_eq!(
                    answer.outcome.move_count().map(|moves| moves.to_string()),
                    Some(answer.id)
                );
            }
        }
    };
    tokio::time::timeout(LONGEST_WAIT, checked).await.unwrap();
}

/// Each task's id is its move count.
fn endless(client: &Client) -> impl Stream<Item = Result<Answer, ClientError>> + Unpin + use<> {
    let labelled = (0..50).map(|index| {
        let mut task = task(Family::Maze, 100, index);
        (task.id, task.with_path) =
            (Solver::new().move_count(&task.puzzle).unwrap().to_string(), false);
        task
    });
    client.solve(tokio_stream::iter(labelled.collect::<Vec<_>>().into_iter().cycle()))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_worker_is_overtaken_and_is_used_again_when_it_thaws() {
    let workers = [Worker::start(&[]), Worker::start(&[])];
    let relay = Relay::start(&[&workers[0].address], Link::default());
    let mut answers =
        endless(&Client::builder([relay.address.clone(), workers[1].url()]).build().unwrap());
    answer_until(&mut answers, || workers[0].solved() > 0.0).await;
    workers[0].signal("STOP");
    let before = workers[1].solved();
    answer_until(&mut answers, || workers[1].solved() > before + 8000.0).await;
    assert_eq!(relay.bytes_sent().len(), 1, "the job waited for the connection to time out");
    workers[0].signal("CONT");
    let before = workers[0].solved();
    answer_until(&mut answers, || workers[0].solved() > before + 8000.0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_slow_worker_gets_little_of_the_work() {
    let workers = [Worker::start(&[]), Worker::start(&[])];
    let slow = Relay::start(
        &[&workers[0].address],
        Link { bytes_per_second: Some(500_000), ..Link::default() },
    );
    let mut answers =
        endless(&Client::builder([slow.address.clone(), workers[1].url()]).build().unwrap());
    answer_until(&mut answers, || workers[1].solved() > 30_000.0).await;
    assert!(workers[0].solved() < 10_000.0, "{}", workers[0].solved());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_job_leaves_each_draining_worker_behind_a_tcp_balancer() {
    let mut workers = [(); 2].map(|()| Worker::start(&["--drain-timeout", "10m"]));
    let relay = Relay::start(&[&workers[0].address, &workers[1].address], Link::default());
    let client =
        Client::builder([&relay.address]).retry_for(Duration::from_secs(3)).build().unwrap();
    let mut answers = endless(&client);
    answer_until(&mut answers, || workers[0].solved() > 0.0).await;
    for (leaving, staying) in [(0, 1), (1, 0)] {
        let long_stream = open(&mut connect(&workers[leaving]).await).await.unwrap();
        let before = workers[staying].solved();
        workers[leaving].signal("TERM");
        answer_until(&mut answers, || workers[staying].solved() > before + 4000.0).await;
        assert_eq!(workers[leaving].metric("open_streams"), 1.0);
        drop(long_stream.0);
        assert!(
            read_all(long_stream.1).await.1.code() == tonic::Code::Ok
                && workers[leaving].exit_status().success()
        );
        let address = workers[leaving].address.clone();
        workers[leaving] = Worker::start(&["--drain-timeout", "10m", "--listen", &address]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_name_is_followed_as_its_addresses_come_and_go() {
    let [first, second, third, fourth] = [(); 4].map(|()| Worker::start(&[]));
    let addresses = Arc::new(Mutex::new(Vec::new()));
    let publish = |workers: &[&Worker]| {
        *addresses.lock().unwrap() =
            workers.iter().map(|worker| worker.address.parse().unwrap()).collect()
    };
    let published = Arc::clone(&addresses);
    let builder = Client::builder(["workers.invalid:50051"])
        .resolver(Arc::new(move |_| Ok(published.lock().unwrap().clone())));
    publish(&[&first, &second]);
    let mut answers = endless(&builder.retry_for(Duration::from_secs(3)).build().unwrap());
    answer_until(&mut answers, || first.solved() > 0.0 && second.solved() > 0.0).await;

    publish(&[&first, &second, &third]);
    answer_until(&mut answers, || third.solved() > 0.0).await;
    publish(&[&fourth]);
    drop((first, second, third));
    answer_until(&mut answers, || fourth.solved() > 10_000.0).await;
}

/// Replaces both workers as Kubernetes would with the shipped manifest, fifty times as fast, while
/// the client's name server keeps each answer for 30 of those seconds.
#[tokio::test(flavor = "multi_thread")]
async fn the_manifests_rolling_update_does_not_outrun_a_dns_cache() {
    const SECOND: Duration = Duration::from_millis(20);
    let setting = |key: &str| {
        let mut lines = include_str!("../../deploy/kubernetes.yaml").lines();
        SECOND * lines.find_map(|line| line.trim().strip_prefix(key)?.parse().ok()).unwrap_or(0)
    };
    let mut workers = [(); 2].map(|()| Worker::start(&[]));
    let ready = Arc::new(Mutex::new(
        workers.each_ref().map(|worker| worker.address.parse().unwrap()).to_vec(),
    ));
    let (listed, cache) =
        (Arc::clone(&ready), Mutex::new((Instant::now(), ready.lock().unwrap().clone())));
    let look_up = Arc::new(move |_: &str| {
        let mut cache = cache.lock().unwrap();
        if cache.0.elapsed() >= 30 * SECOND {
            *cache = (Instant::now(), listed.lock().unwrap().clone());
        }
        Ok(cache.1.clone())
    });
    let client = Client::builder(["workers.invalid:50051"]).resolver(look_up.clone());
    let mut answers = endless(&client.retry_for(Duration::from_secs(2)).build().unwrap());
    let mut work_for = async |time| {
        let until = Instant::now() + time;
        answer_until(&mut answers, || Instant::now() >= until).await;
    };
    for worker in &mut workers {
        let mut old = std::mem::replace(worker, Worker::start(&[]));
        let address = old.address.parse().unwrap();
        ready.lock().unwrap().push(worker.address.parse().unwrap());
        work_for(setting("minReadySeconds: ")).await;
        assert!(
            look_up("").unwrap().contains(&worker.address.parse().unwrap()),
            "no one knows the new worker"
        );
        ready.lock().unwrap().retain(|&listed| listed != address);
        work_for(setting("seconds: ")).await;
        assert!(
            !look_up("").unwrap().contains(&address),
            "clients are still sent to the old worker"
        );
        old.signal("TERM");
        assert!(old.exit_status().success());
    }
    answer_until(&mut answers, || workers.iter().all(|worker| worker.solved() > 0.0)).await;
}
