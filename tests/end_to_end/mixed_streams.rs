//! Seeded streams that mix everything, through every front end. Each answer must be the oracle's for that
//! puzzle alone.

use crate::commands::{parsed, run};
use crate::support::calls::*;
use crate::support::mixed::{self, Item};
use crate::support::oracle::{Case, MOVES};
use crate::support::process::Worker;
use base64::prelude::*;
use blockmove::internals::Family;
use blockmove::internals::proto::{self, SolveStacksRequest};
use blockmove::{Cell, Client, Move, Outcome, Pose, Puzzle, Task};
use bytes::Bytes;
use prost::Message;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value, json};
use std::sync::LazyLock;
use tokio_stream::StreamExt;
use tonic::Code;

/// A puzzle, and what the oracle says of it.
struct Expected {
    item: Item,
    least: Option<u32>,
    /// For an attempt: its first illegal move, and the least moves from where it ends.
    verdict: Option<(Option<u32>, Option<u32>)>,
}

/// An answer, in the terms that all front ends share.
struct Found<'a> {
    id: &'a str,
    is_invalid: bool,
    move_count: Option<u32>,
    path: Vec<&'a str>,
    verdict: Option<(Option<u32>, Option<u32>)>,
}

static STREAMS: LazyLock<Vec<Vec<Expected>>> = LazyLock::new(|| {
    // Raise this for a long hunt; the seeds stay the same.
    let rounds = std::env::var("ORACLE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let stream = |seed| mixed::items(&mut choices(seed)).into_iter().map(Expected::of).collect();
    (0..150 * rounds).map(stream).collect()
});

pub fn choices(seed: u64) -> impl FnMut(usize) -> usize {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    move |count| random.next_u32() as usize % count
}

fn names(moves: &[i32]) -> Vec<&'static str> {
    moves.iter().map(|&step| MOVES[step as usize - 1]).collect()
}

impl Expected {
    fn of(item: Item) -> Self {
        let grade = |(case, attempt): (&Case, &proto::Attempt)| {
            let mut start = case.start;
            let is_illegal =
                |name: &&str| case.step(start, name).map(|next| start = next).is_none();
            let failed = names(&attempt.moves).iter().position(is_illegal);
            (failed.map(|index| index as u32), Case { start, ..case.clone() }.least_moves())
        };
        let verdict = item.case.as_ref().zip(item.sent.attempt.as_ref()).map(grade);
        Self { least: item.case.as_ref().and_then(Case::least_moves), verdict, item }
    }

    /// A stack has neither ids nor attempts.
    fn check(&self, found: Found, is_stacked: bool, place: &str) {
        let Item { sent, case } = &self.item;
        assert_eq!((found.is_invalid, found.move_count), (case.is_none(), self.least), "{place}");
        assert!(is_stacked || (found.id, found.verdict) == (&sent.id, self.verdict), "{place}");
        let length = self.least.filter(|_| sent.with_path);
        assert_eq!(found.path.len() as u32, length.unwrap_or(0), "{place}");
        assert!(length.is_none() || case.as_ref().unwrap().replays(found.path), "{place}");
    }

    fn task(&self) -> Option<Task> {
        let (sent, case) = (&self.item.sent, self.item.case.as_ref()?);
        let start = sent.start.map(|start| Pose::new(start.row, start.col, start.vertical));
        let goal = sent.goal.map(|goal| Cell::new(goal.row, goal.col));
        let mut task = Task::from(Puzzle::new(board_of(&case.walls), start, goal).unwrap());
        (task.id, task.with_path) = (sent.id.clone(), sent.with_path);
        let moves =
            |attempt: &proto::Attempt| names(&attempt.moves).into_iter().map(Move::from_name);
        task.attempt = sent.attempt.as_ref().map(|attempt| moves(attempt).collect());
        Some(task)
    }

    /// With what to expect, for the Python package's test.
    fn record(&self) -> Value {
        let Item { sent, case } = &self.item;
        let bitmap = |proto::Bitmap { height, width, walls }: &proto::Bitmap| json!({"height": height, "width": width, "walls": BASE64_STANDARD.encode(walls)});
        json!({
            "id": (!sent.id.is_empty()).then_some(&sent.id),
            "rows": (!sent.rows.is_empty()).then_some(&sent.rows),
            "bitmap": sent.bitmap.as_ref().map(bitmap),
            "start": sent.start.map(|start| json!([start.row, start.col, start.vertical])),
            "goal": sent.goal.map(|goal| [goal.row, goal.col]),
            "with_path": sent.with_path,
            "attempt": sent.attempt.as_ref().map(|attempt| names(&attempt.moves)),
            "oracle_count": case.as_ref().map_or(-2, |_| self.least.map_or(-1, i64::from)),
        })
    }
}

/// Sends the messages on one stream, with any of them compressed, and checks every answer.
async fn check_stream(
    worker: &RawConnection,
    (method, messages): (&str, Vec<Vec<u8>>),
    expected: &[&Expected],
    seed: u64,
) {
    let mut pick = choices(seed);
    let (encoding, share) = (["gzip", "zstd"][pick(2)], [0, 0, 1, 2][pick(4)]);
    let frame = |message: Vec<u8>| match pick(2) < share {
        true => framed(true, &compressed(encoding, &message)),
        false => framed(false, &message),
    };
    let mut frames: Vec<Bytes> = messages.into_iter().map(frame).collect();
    // Messages that arrive at once are decoded together.
    if pick(2) == 0 {
        frames = vec![frames.concat().into()];
    }
    let (sender, receiver) = worker.call_method(method, &[("grpc-encoding", encoding)]).await;
    sender.send_all(frames);
    let is_stacked = method == "SolveStacks";
    let (answers, status) =
        if is_stacked { receiver.read_stacks().await } else { receiver.read_all().await };
    assert_eq!((status.code(), answers.len()), (Code::Ok, expected.len()), "seed {seed}");
    for (answer, expected) in answers.iter().zip(expected) {
        let found = Found {
            id: &answer.id,
            is_invalid: answer.outcome() == proto::Outcome::Invalid,
            move_count: answer.move_count,
            path: names(&answer.path),
            verdict: answer.verdict.as_ref().map(|found| (found.failed_move, found.moves_left)),
        };
        expected.check(found, is_stacked, &format!("seed {seed}, answer {}", answer.index));
    }
}

/// Cuts `all` into parts of up to `most`, some of them empty.
fn split<T>(mut all: &[T], most: usize, seed: u64) -> Vec<&[T]> {
    let (mut pick, mut parts) = (choices(seed), Vec::new());
    while !all.is_empty() {
        parts.extend(all.split_off(..pick(most + 1).min(all.len())));
    }
    parts
}

fn as_batches(stream: &[&Expected], most: usize, seed: u64) -> (&'static str, Vec<Vec<u8>>) {
    let puzzles: Vec<_> = stream.iter().map(|expected| expected.item.sent.clone()).collect();
    let encode = |puzzles| request(puzzles).encode_to_vec();
    ("SolveBatch", split(&puzzles, most, seed).into_iter().map(encode).collect())
}

fn as_stacks(valid: &[&Expected], most: usize, seed: u64) -> (&'static str, Vec<Vec<u8>>) {
    let tasks: Vec<_> = valid.iter().flat_map(|expected| expected.task()).collect();
    let outline =
        |task: &Task| (task.puzzle.board().height(), task.puzzle.board().width(), task.with_path);
    let parts = split(&tasks, most, seed);
    let alike = parts.iter().flat_map(|part| part.chunk_by(|a, b| outline(a) == outline(b)));
    let encode = |tasks: &[Task]| {
        let puzzles: Vec<_> = tasks.iter().map(|task| task.puzzle.clone()).collect();
        SolveStacksRequest { with_path: tasks[0].with_path, ..stack_of(&puzzles) }.encode_to_vec()
    };
    ("SolveStacks", alike.map(encode).collect())
}

fn valid_ones<'a>(stream: &[&'a Expected]) -> Vec<&'a Expected> {
    stream.iter().copied().filter(|expected| expected.item.case.is_some()).collect()
}

#[tokio::test]
async fn a_bitmap_that_repeats_the_rows_before_it_keeps_its_own_place() {
    let worker = Worker::start(&[]);
    let open = case_of(&Family::Scatter(0.0).board(24, 24, 0, 0));
    let mut walled = open.clone();
    walled.walls[12].fill(true);
    let mut puzzles =
        [true, false, false, false, false].map(|rows| from_case(&open, rows)).to_vec();
    puzzles.extend([from_case(&walled, true), from_case(&walled, true)]);
    for count in [5, 7] {
        let responses = send_all(&mut connect(&worker).await, [request(&puzzles[..count])]).await;
        let found: Vec<_> = read_all(responses).await.0.iter().map(|one| one.move_count).collect();
        assert_eq!(found, [[Some(45); 5].as_slice(), &[None; 2]].concat()[..count]);
    }
}

#[tokio::test]
async fn through_the_worker_in_any_split() {
    check_any_split(&Worker::start(&["--workers", "3"])).await;
}

/// Its cache has room for one or two of the larger boards' graphs.
#[tokio::test]
async fn through_a_worker_whose_cache_is_too_small() {
    check_any_split(&Worker::start(&["--workers", "3", "--max-in-flight-bytes", "512KiB"])).await;
}

async fn check_any_split(worker: &Worker) {
    let connection = RawConnection::open(worker).await;
    for (seed, stream) in (0..).zip(&*STREAMS) {
        let stream: Vec<_> = stream.iter().collect();
        let valid = valid_ones(&stream);
        for (most, seed) in [2, 40, 100_000].into_iter().zip(3 * seed..) {
            check_stream(&connection, as_batches(&stream, most, seed), &stream, seed).await;
            check_stream(&connection, as_stacks(&valid, most, seed), &valid, seed).await;
        }
    }
}

/// These have more rows than one batch takes, and need more room than is reserved at once.
#[tokio::test]
async fn through_the_worker_in_huge_requests() {
    let worker = Worker::start(&["--workers", "3", "--max-puzzles", "1000000"]);
    let connection = RawConnection::open(&worker).await;
    let is_short = |expected: &&Expected| expected.item.sent.encoded_len() < 60;
    let short: Vec<_> = STREAMS.iter().flatten().filter(is_short).cycle().take(300_000).collect();
    let is_alike = |expected: &&Expected| {
        let Item { sent, case } = &expected.item;
        let is_5x5 = |case: &Case| (case.walls.len(), case.walls[0].len()) == (5, 5);
        case.as_ref().is_some_and(is_5x5) && !sent.with_path
    };
    let alike: Vec<_> = short.iter().copied().filter(is_alike).cycle().take(300_000).collect();
    for (seed, most) in [(0, 5000), (1, 1_000_000), (2, 1_000_000)] {
        check_stream(&connection, as_batches(&short, most, seed), &short, seed).await;
        check_stream(&connection, as_stacks(&alike, most, seed), &alike, seed).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn through_the_rust_client() {
    let worker = Worker::start(&[]);
    let client = Client::builder([worker.url()]).build().unwrap();
    for (seed, stream) in STREAMS.iter().enumerate() {
        let valid = valid_ones(&stream.iter().collect::<Vec<_>>());
        let tasks: Vec<_> = valid.iter().flat_map(|expected| expected.task()).collect();
        let answers: Vec<_> = client.solve(tokio_stream::iter(tasks)).collect().await;
        assert_eq!(answers.len(), valid.len());
        for (index, (answer, expected)) in answers.into_iter().zip(valid).enumerate() {
            let blockmove::Answer { id, outcome, verdict, .. } = answer.unwrap();
            let path = match &outcome {
                Outcome::Solved { path: Some(path), .. } => &path[..],
                _ => &[],
            };
            let found = Found {
                id: &id,
                is_invalid: outcome.name() == "invalid",
                move_count: outcome.move_count(),
                path: path.iter().map(|step| step.name()).collect(),
                verdict: verdict.map(|found| (found.failure.map(|at| at.index), found.moves_left)),
            };
            expected.check(found, false, &format!("seed {seed}, answer {index}"));
        }
    }
}

/// It leaves its file for tests/interop/test_python_mixed.py.
#[test]
fn through_the_command() {
    let (worker, all) = (Worker::start(&[]), || STREAMS.iter().flatten());
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/mixed.jsonl");
    let lines: Vec<_> = all().map(|expected| expected.record().to_string() + "\n").collect();
    std::fs::write(file, lines.concat()).unwrap();
    for flags in [["--workers", "3"], ["--server", &worker.url()]] {
        let answers = parsed(&run(&[&["solve", file], &flags[..]].concat(), "").1);
        assert_eq!(answers.len(), lines.len());
        for (answer, expected) in answers.iter().zip(all()) {
            let number = |value: &Value| value.as_u64().map(|number| number as u32);
            let (path, verdict) = (answer["path"].as_array(), answer.get("verdict"));
            let found = Found {
                id: answer["id"].as_str().unwrap_or(""),
                is_invalid: answer["outcome"] == "invalid",
                move_count: number(&answer["move_count"]),
                path: path.into_iter().flatten().flat_map(Value::as_str).collect(),
                verdict: verdict
                    .map(|one| (number(&one["failed_move"]), number(&one["moves_left"]))),
            };
            expected.check(found, false, &format!("{flags:?}: {answer}"));
        }
    }
}
