//! A long run with faulty clients: `cargo bench --bench soak`. It needs Linux.
//!
//! It starts a worker on loopback, and takes ten million answers from it over many streams.
//! Meanwhile other clients cancel, stall, idle, read slowly or only after writing, vanish, pass
//! their deadlines and send garbage, and nobody reads the log. Our own client also runs one job on
//! a fleet of that worker, some dead addresses, a worker with low limits, and one that freezes and
//! restarts. At the end, the worker is drained.
//!
//! Every answer is checked against the oracle, and every stream for its order and its status.

#[path = "../tests/support/mod.rs"]
mod support;

use blockmove::internals::Family;
use blockmove::internals::proto::{Answer, Outcome, Puzzle, SolveStacksRequest};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use support::calls::*;
use support::oracle::{Case, MOVES};
use support::process::{Worker, blockmove, dead_address};
use tokio::time::sleep;
use tokio_stream::StreamExt;
use tonic::Code;

const BOARDS: u64 = 10_000_000;
const LONGEST_RUN: Duration = Duration::from_secs(20 * 60);
const STEADY_CLIENTS: u64 = 24;
const FAULTY_CLIENTS: u64 = 6;
const CARELESS_STREAMS: usize = 100;
/// More than a worker takes from a stream whose answers are not read. A client that wrote less could
/// finish writing, read in time, and rightly get OK.
const PAST_READ_AHEAD: usize = 32 << 20;

struct Sample {
    puzzle: Puzzle,
    /// `None` for a puzzle that is invalid.
    case: Option<(Case, Option<u32>)>,
    /// A stack that holds the puzzle twice. Stacks have no ids.
    stack: SolveStacksRequest,
}

struct Soak {
    worker: Worker,
    samples: Vec<Sample>,
    checked: AtomicU64,
    streams: AtomicU64,
    faults: AtomicU64,
}

fn sample(index: u64) -> Sample {
    let family = [Family::Scatter(0.2), Family::Scatter(0.3), Family::Maze, Family::Rooms]
        [index as usize % 4];
    let side = match index % 1000 {
        0 => 600,
        1..100 => 100,
        other => 5 + other as u32 % 30,
    };
    let board = family.board(side, side, 7, index);
    let case = case_of(&board);
    let mut puzzle = Puzzle {
        id: index.to_string(),
        with_path: index.is_multiple_of(7),
        ..from_case(&case, index.is_multiple_of(5))
    };
    let twice = vec![blockmove::Puzzle::new(board, None, None).unwrap(); 2];
    let mut stack = SolveStacksRequest { with_path: puzzle.with_path, ..stack_of(&twice) };
    if index.is_multiple_of(2) {
        stack.walls = stack.walls.repeat(2).into();
    }
    if index % 97 == 96 {
        puzzle.rows.push("?".into());
        stack.goals = vec![0xFF; 8].into();
        return Sample { puzzle, case: None, stack };
    }
    let least = case.least_moves();
    Sample { puzzle, case: Some((case, least)), stack }
}

/// One stream's method, and the sample that it starts at.
#[derive(Clone, Copy)]
struct Stream {
    as_stacks: bool,
    first: usize,
}

impl Stream {
    fn random(random: &mut ChaCha8Rng) -> Self {
        Self { as_stacks: random.next_u32().is_multiple_of(3), first: random.next_u32() as usize }
    }

    fn method(self) -> &'static str {
        if self.as_stacks { "SolveStacks" } else { "SolveBatch" }
    }

    async fn read(self, receiver: RawReceiver) -> (Vec<Answer>, tonic::Status) {
        if self.as_stacks { receiver.read_stacks().await } else { receiver.read_all().await }
    }
}

impl Soak {
    /// Each sample stands for two puzzles in a row.
    fn sample(&self, stream: Stream, index: usize) -> &Sample {
        &self.samples[(stream.first + index / 2) % self.samples.len()]
    }

    /// A stream's puzzles, an even number of them to a write.
    fn messages(
        self: &Arc<Self>,
        stream: Stream,
        per_write: usize,
    ) -> impl Iterator<Item = bytes::Bytes> + use<> {
        let soak = Arc::clone(self);
        (0..).map(move |number| {
            let samples = (number * per_write..(number + 1) * per_write)
                .map(|index| soak.sample(stream, index));
            match stream.as_stacks {
                true => {
                    samples.step_by(2).flat_map(|sample| stack_message(&sample.stack)).collect()
                }
                false => message(samples.map(|sample| sample.puzzle.clone()).collect::<Vec<_>>()),
            }
        })
    }

    fn check(&self, stream: Stream, answers: &[Answer]) {
        for (index, answer) in answers.iter().enumerate() {
            let Sample { puzzle, case, .. } = self.sample(stream, index);
            assert!(answer.index == index as u64 && (stream.as_stacks || answer.id == puzzle.id));
            assert_eq!(answer.outcome() == Outcome::Invalid, case.is_none());
            if let Some((case, least)) = case {
                assert_eq!(answer.move_count, *least);
                if let Some(least) = least.filter(|_| puzzle.with_path) {
                    assert!(
                        answer.path.len() == least as usize
                            && case
                                .replays(answer.path.iter().map(|&step| MOVES[step as usize - 1]))
                    );
                }
            }
        }
        self.checked.fetch_add(answers.len() as u64, Relaxed);
        self.streams.fetch_add(1, Relaxed);
    }

    async fn steady(self: Arc<Self>, mut random: ChaCha8Rng) {
        let connection = RawConnection::open(&self.worker).await;
        while self.checked.load(Relaxed) < BOARDS {
            let (stream, per_write) =
                (Stream::random(&mut random), [2, 10, 100, 1000][random.next_u32() as usize % 4]);
            let (sender, receiver) = connection.call_method(stream.method(), &[]).await;
            sender.send_all(self.messages(stream, per_write).take(2000 / per_write));
            let (answers, status) = stream.read(receiver).await;
            assert_eq!((status.code(), answers.len()), (Code::Ok, 2000), "{status:?}");
            self.check(stream, &answers);
        }
    }

    /// Reads huge paths a little at a time, with pauses well within the stall timeout.
    async fn read_slowly(self: Arc<Self>) {
        let connection = RawConnection::open(&self.worker).await;
        let (sender, receiver) = connection.call(&[]).await;
        sender.send_all(std::iter::repeat(message([generated(Family::Snake, 4096, true)])));
        let mut body = receiver.0.await.unwrap().into_body();
        while self.checked.load(Relaxed) < BOARDS {
            let data = body.data().await.expect("a slow reader was cut off").unwrap();
            body.flow_control().release_capacity(data.len()).unwrap();
            sleep(Duration::from_millis(20)).await;
        }
    }

    /// Writes a frame for each tiny request on many streams, as Go does, and reads only afterwards.
    async fn careless(self: Arc<Self>) {
        let tiny = message([generated(Family::Scatter(0.0), 5, false)]);
        while self.checked.load(Relaxed) < BOARDS {
            let (connection, mut calls) = (RawConnection::open(&self.worker).await, Vec::new());
            for _ in 0..CARELESS_STREAMS {
                let (sender, receiver) = connection.call(&[]).await;
                calls.push((sender.send_all(repeat_n(tiny.clone(), 80_000)), receiver));
            }
            let mut unread = Vec::new();
            for (sending, receiver) in calls {
                sending.await.unwrap();
                unread.push(receiver);
            }
            // If a stream's last requests fitted in its window, it may be read in time and end with
            // OK.
            for receiver in unread {
                let (answers, status) = receiver.read_all().await;
                assert!(answers.iter().all(|answer| answer.move_count == Some(7)));
                if answers.len() < 80_000 {
                    assert_status(&status, Code::Unavailable, "read while writing");
                }
                self.faults.fetch_add(1, Relaxed);
            }
        }
    }

    /// One job that must lose nothing, while the fleet around the worker misbehaves.
    async fn mixed_fleet(self: Arc<Self>) {
        let (narrow, mut unsteady) = (Worker::start(&["--max-cells", "500"]), Worker::start(&[]));
        let urls =
            [dead_address(), narrow.url(), unsteady.url(), dead_address(), self.worker.url()];
        let task = |(case, least): &(Case, Option<u32>)| {
            let puzzle = blockmove::Puzzle::new(board_of(&case.walls), None, None).unwrap();
            (blockmove::Task::from(puzzle), *least)
        };
        let (tasks, expected): (Vec<_>, Vec<_>) =
            self.samples.iter().flat_map(|sample| &sample.case).map(task).unzip();
        let client = blockmove::Client::builder(urls).build().unwrap();
        let mut answers = client.solve(tokio_stream::iter(tasks.into_iter().cycle()));
        for round in (0..).take_while(|_| self.checked.load(Relaxed) < BOARDS) {
            match round % 4 {
                1 => unsteady.signal("STOP"),
                2 => unsteady.signal("CONT"),
                3 => {
                    unsteady.signal("TERM");
                    unsteady.logged_after("draining");
                    let (address, metrics) = (&unsteady.address, &unsteady.metrics_address);
                    unsteady = Worker::start(&["--listen", address, "--metrics-listen", metrics]);
                }
                _ => {}
            }
            for least in expected.iter().cycle().take(4 * expected.len()) {
                let outcome = answers.next().await.unwrap().unwrap().outcome;
                assert!(
                    outcome.move_count() == *least && outcome.name() != "invalid",
                    "{outcome:?}"
                );
            }
            self.checked.fetch_add(4 * expected.len() as u64, Relaxed);
            self.faults.fetch_add(1, Relaxed);
        }
    }

    async fn faulty(self: Arc<Self>, mut random: ChaCha8Rng) {
        let snakes = vec![
            blockmove::Puzzle::new(Family::Snake.board(300, 300, 1, 0), None, None)
                .unwrap();
            4
        ];
        let long_paths = [
            message(vec![generated(Family::Snake, 300, true); 4]),
            stack_message(&SolveStacksRequest { with_path: true, ..stack_of(&snakes) }),
        ];
        while self.checked.load(Relaxed) < BOARDS {
            let (stream, fault) = (Stream::random(&mut random), random.next_u32() % 7);
            let connection = RawConnection::open(&self.worker).await;
            let (mut sender, receiver) = connection
                .call_method(
                    stream.method(),
                    if fault == 0 { &[("grpc-timeout", "50m")] } else { &[] },
                )
                .await;
            let mut messages = self.messages(stream, 100);
            match fault {
                0 => {
                    sender.send_all(messages);
                    let (answers, status) = stream.read(receiver).await;
                    assert_eq!(status.code(), Code::DeadlineExceeded);
                    self.check(stream, &answers);
                }
                1 => {
                    sender.send_all(messages.take(5).chain([framed(false, &[0xFF; 9])]));
                    let (answers, status) = stream.read(receiver).await;
                    assert_eq!((status.code(), answers.len()), (Code::Internal, 500));
                    self.check(stream, &answers);
                }
                2 => {
                    let request = &long_paths[usize::from(stream.as_stacks)];
                    let count = PAST_READ_AHEAD / request.len();
                    sender.send_all(repeat_n(request.clone(), count)).await.unwrap();
                    assert_status(
                        &stream.read(receiver).await.1,
                        Code::Unavailable,
                        "read while writing",
                    );
                }
                // Stops inside a length prefix; or goes idle.
                5 | 6 => {
                    sender.send(messages.next().unwrap()).await;
                    sender.send(vec![0; if fault == 5 { 3 } else { 0 }].into()).await;
                    let (answers, status) = stream.read(receiver).await;
                    assert_status(
                        &status,
                        Code::Unavailable,
                        if fault == 5 { "--stall-timeout" } else { "--idle-timeout" },
                    );
                    self.check(stream, &answers);
                    assert!(fault == 5 || connection.is_sent_away().await);
                }
                // Cancels, or just vanishes, in the middle of a message.
                _ => {
                    for cut in [usize::MAX, usize::MAX, 100] {
                        let message = messages.next().unwrap();
                        sender.send(message.slice(..cut.min(message.len()))).await;
                    }
                    sleep(Duration::from_millis(u64::from(random.next_u32() % 20))).await;
                    if fault == 3 {
                        sender.0.send_reset(h2::Reason::CANCEL);
                        sleep(Duration::from_millis(10)).await;
                    }
                }
            }
            self.faults.fetch_add(1, Relaxed);
        }
    }
}

#[tokio::main]
async fn main() {
    let (worker, samples) = (
        Worker::spawn(
            blockmove().args("serve --workers 16 --stall-timeout 2s --idle-timeout 3s".split(' ')),
            2,
        ),
        (0..5000).map(sample).collect(),
    );
    let soak =
        Arc::new(Soak { worker, samples, checked: 0.into(), streams: 0.into(), faults: 0.into() });
    let (began, mut clients) = (Instant::now(), tokio::task::JoinSet::new());
    for client in 0..STEADY_CLIENTS + FAULTY_CLIENTS {
        let (soak, random) = (Arc::clone(&soak), ChaCha8Rng::seed_from_u64(client));
        clients.spawn(async move {
            if client < STEADY_CLIENTS {
                soak.steady(random).await
            } else {
                soak.faulty(random).await
            }
        });
    }

    clients.spawn(Arc::clone(&soak).read_slowly());
    // On a thread of its own, or its streams would keep the other clients from writing.
    let (careless, runtime) = (
        Arc::clone(&soak).careless(),
        tokio::runtime::Builder::new_current_thread().enable_all().build(),
    );
    clients.spawn_blocking(|| runtime.unwrap().block_on(careless));
    clients.spawn(Arc::clone(&soak).mixed_fleet());
    let never_read = RawConnection::open(&soak.worker).await;
    let (sender, _unread) = never_read.call(&[]).await;
    sender.send_all([message([generated(Family::Snake, 2048, true)])]);

    for mark in [BOARDS / 10, BOARDS] {
        while soak.checked.load(Relaxed) < mark {
            assert!(began.elapsed() < LONGEST_RUN, "out of time");
            if let Some(ended) = clients.try_join_next() {
                ended.unwrap();
            }
            sleep(Duration::from_millis(20)).await;
        }
        let [now, peak] = ["VmRSS", "VmHWM"].map(|field| soak.worker.memory_mib(field));
        let (streams, faults) = (soak.streams.load(Relaxed), soak.faults.load(Relaxed));
        println!(
            "{mark} answers checked in {:.0?}, {streams} streams, {faults} faults: {now:.0} MiB resident, {peak:.0} at the peak",
            began.elapsed()
        );
    }
    clients.join_all().await;
    for idle in ["open_streams", "busy_workers", "in_flight_bytes"] {
        soak.worker.reaches(idle, 0.0).await;
    }
    let peak = soak.worker.memory_mib("VmHWM");
    assert!(peak < 640.0, "it peaked at {peak} MiB");
    println!("{peak:.0} MiB at the peak, once every client had ended");
    println!("{} log lines were dropped", soak.worker.metric("dropped_log_lines_total"));

    // A drain sends its callers away, and lets an open stream finish.
    let (connection, stream) =
        (RawConnection::open(&soak.worker).await, Stream { as_stacks: false, first: 0 });
    let (sender, receiver) = connection.call(&[]).await;
    soak.worker.reaches("open_streams", 1.0).await;
    soak.worker.signal("TERM");
    assert!(connection.is_sent_away().await);
    sender.send_all(soak.messages(stream, 100).take(10));
    let (answers, status) = receiver.read_all().await;
    assert_eq!((status.code(), answers.len()), (Code::Ok, 1000));
    soak.check(stream, &answers);
    println!("no answer wrong or out of order; nothing left in flight");
}
