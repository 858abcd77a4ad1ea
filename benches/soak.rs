//! The soak and fault run: `cargo bench --bench soak`. It needs Linux.
//!
//! It starts a worker on loopback and takes ten million answers from it over many streams,
//! while other clients cancel, stall, vanish, pass deadlines and send garbage. Every answer is
//! checked against the oracle, and every stream for order and for the right status.

#[path = "../tests/support/mod.rs"]
mod support;

use blockmove::internals::Family;
use blockmove::internals::proto::{Answer, Outcome, Puzzle};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::iter::repeat_n;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use support::calls::*;
use support::oracle::{Case, MOVES};
use support::process::Worker;
use tokio::time::sleep;
use tonic::Code;

const BOARDS: u64 = 10_000_000;
const LONGEST_RUN: Duration = Duration::from_secs(20 * 60);
const STEADY_CLIENTS: u64 = 24;
const FAULTY_CLIENTS: u64 = 6;

struct Sample {
    puzzle: Puzzle,
    /// `None` for a puzzle that is invalid.
    case: Option<(Case, Option<u32>)>,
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
    let case = case_of(&family.board(side, side, 7, index));
    let mut puzzle = Puzzle {
        id: index.to_string(),
        with_path: index.is_multiple_of(7),
        ..from_case(&case, index.is_multiple_of(5))
    };
    if index % 97 == 96 {
        puzzle.rows.push("?".into());
        return Sample { puzzle, case: None };
    }
    let least = case.least_moves();
    Sample { puzzle, case: Some((case, least)) }
}

impl Soak {
    /// The puzzles of a stream that starts at sample `first`, a request at a time.
    fn messages(
        self: &Arc<Self>,
        first: usize,
        a_request: usize,
    ) -> impl Iterator<Item = bytes::Bytes> + use<> {
        let soak = Arc::clone(self);
        (0..).map(move |number| {
            let indices = (0..a_request)
                .map(|offset| (first + number * a_request + offset) % soak.samples.len());
            message(indices.map(|index| soak.samples[index].puzzle.clone()).collect::<Vec<_>>())
        })
    }

    fn check(&self, first: usize, answers: &[Answer]) {
        for (index, answer) in answers.iter().enumerate() {
            let Sample { puzzle, case } = &self.samples[(first + index) % self.samples.len()];
            assert_eq!((answer.index, &answer.id), (index as u64, &puzzle.id));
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
            let (first, a_request) =
                (random.next_u32() as usize, [1, 10, 100, 1000][random.next_u32() as usize % 4]);
            let (sender, receiver) = connection.call(&[]).await;
            sender.send_all(self.messages(first, a_request).take(2000 / a_request));
            let (answers, status) = receiver.read_all().await;
            assert_eq!((status.code(), answers.len()), (Code::Ok, 2000), "{status:?}");
            self.check(first, &answers);
        }
    }

    async fn faulty(self: Arc<Self>, mut random: ChaCha8Rng) {
        let long_paths = message(vec![generated(Family::Snake, 300, true); 4]);
        while self.checked.load(Relaxed) < BOARDS {
            let (first, fault) = (random.next_u32() as usize, random.next_u32() % 5);
            let connection = RawConnection::open(&self.worker).await;
            let (mut sender, receiver) =
                connection.call(if fault == 0 { &[("grpc-timeout", "50m")] } else { &[] }).await;
            let mut messages = self.messages(first, 100);
            match fault {
                0 => {
                    sender.send_all(messages);
                    let (answers, status) = receiver.read_all().await;
                    assert_eq!(status.code(), Code::DeadlineExceeded);
                    self.check(first, &answers);
                }
                1 => {
                    sender.send_all(messages.take(5).chain([framed(false, &[0xFF; 9])]));
                    let (answers, status) = receiver.read_all().await;
                    assert_eq!((status.code(), answers.len()), (Code::Internal, 500));
                    self.check(first, &answers);
                }
                2 => {
                    sender.send_all(repeat_n(long_paths.clone(), 200)).await.unwrap();
                    assert_status(
                        &receiver.read_all().await.1,
                        Code::Unavailable,
                        "read while writing",
                    );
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
    let (worker, samples) =
        (Worker::start(&["--stall-timeout", "2s"]), (0..5000).map(sample).collect());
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
    println!("no answer wrong or out of order; nothing left in flight");
}
