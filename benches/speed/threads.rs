//! The worker's CPU time by kind of thread, with one stream from tonic or from Python's grpcio.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::usual;
use crate::python::SCRIPT;
use crate::support::calls::{connect, framed, move_counts};
use crate::support::process::{Worker, cpu_time_by_kind};
use crate::table::{requests, stack_and_check, stacks, stream_and_check, three_figures, timed};
use crate::{Args, median};
use blockmove::internals::proto::{
    SolveBatchRequest, SolveBatchResponse, SolveStacksRequest, SolveStacksResponse,
};
use prost::Message;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

const ROWS: [&str; 5] = [
    "5×5 scatter 20%",
    "10×10 scatter 20%",
    "20×20 scatter 20%",
    "20×20 scatter 20%, random ends",
    "100×100 scatter 20%",
];
const METHODS: [&str; 2] = ["SolveBatch", "SolveStacks"];
/// The size of a request. The contract advises some hundreds of KiB. Costs are also compared by the
/// byte, so every kind of board uses about the same size.
const REQUEST_BYTES: usize = 260_000;
/// The first row is sent in requests of this many boards too, which shows a request's fixed cost.
const SMALL_REQUEST: usize = 1000;
/// A stream repeats its boards until it has this many, or this many bytes.
const PER_STREAM: (usize, usize) = (1_000_000, 100 << 20);

pub struct Load {
    pub batches: Vec<SolveBatchRequest>,
    pub stacks: Vec<SolveStacksRequest>,
    pub expected: Vec<Option<u32>>,
}

impl Load {
    /// Sends it `passes` times on one stream, from grpcio if that is given, and checks the answers.
    pub async fn send(
        &self,
        grpcio: Option<&mut Grpcio>,
        worker: &Worker,
        method: &str,
        passes: usize,
    ) {
        if let Some(grpcio) = grpcio {
            grpcio.send(&worker.address, method, self, passes);
            return;
        }
        let stub = &mut connect(worker).await;
        match method {
            "SolveBatch" => stream_and_check(stub, &self.batches, passes, &self.expected).await,
            _ => stack_and_check(stub, &self.stacks, passes, &self.expected).await,
        }
    }

    pub fn on_the_wire(&self, method: &str) -> Vec<u8> {
        let messages: Vec<_> = match method {
            "SolveBatch" => self.batches.iter().map(Message::encode_to_vec).collect(),
            _ => self.stacks.iter().map(Message::encode_to_vec).collect(),
        };
        messages.iter().map(|message| framed(false, message)).collect::<Vec<_>>().concat()
    }
}

/// A Python process that sends requests from a file, and leaves the responses in their place.
pub struct Grpcio(Child);

impl Grpcio {
    pub fn start(python: &Path) -> Self {
        let mut command = Command::new(python);
        command.args([SCRIPT, "stream"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(command.spawn().expect("--python"))
    }

    /// Checks the answers, and returns the stream's seconds.
    pub fn send(&mut self, address: &str, method: &str, load: &Load, passes: usize) -> f64 {
        let (file, mut seconds) = (tempfile::NamedTempFile::new().unwrap(), String::new());
        std::fs::write(&file, load.on_the_wire(method)).unwrap();
        writeln!(
            self.0.stdin.as_ref().unwrap(),
            "{address} {method} {passes} {}",
            file.path().display()
        )
        .unwrap();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut seconds).unwrap();
        let (bytes, mut found) = (std::fs::read(&file).unwrap(), Vec::new());
        let mut rest = &bytes[..];
        while let Some((length, after)) = rest.split_first_chunk() {
            let message;
            (message, rest) = after.split_at(u32::from_be_bytes(*length) as usize);
            if method == "SolveBatch" {
                found.extend(
                    SolveBatchResponse::decode(message)
                        .unwrap()
                        .answers
                        .iter()
                        .map(|answer| answer.move_count),
                );
            } else {
                let counts = move_counts(&SolveStacksResponse::decode(message).unwrap());
                found.extend(counts.into_iter().map(|count| count.try_into().ok()));
            }
        }
        assert!(found == load.expected.repeat(passes));
        seconds.trim().parse().unwrap()
    }
}

pub async fn run(args: &Args) {
    let mut grpcio = args.python.as_deref().map(Grpcio::start);
    let workers: Vec<_> = [Worker::start(&[])].into_iter().chain(args.other_worker()).collect();
    let headings = " Search threads, ns a board | I/O threads, ns a board | I/O, ns a kB in or out | Speed-up |";
    println!(
        "\nSent by {}; any second set of columns is the other's",
        if grpcio.is_some() { "grpcio" } else { "tonic" }
    );
    println!(
        "\n| Boards | Call |{}\n| --- | --- |{}",
        headings.repeat(workers.len()),
        " ---: |".repeat(4 * workers.len())
    );
    let mut cases = Vec::new();
    let rows = usual();
    let small = rows.iter().filter(|row| row.name == ROWS[0]).map(|row| (row, Some(SMALL_REQUEST)));
    let large = rows.iter().filter(|row| ROWS.contains(&&*row.name)).map(|row| (row, None));
    for (row, count) in small.chain(large).filter(|(row, _)| args.keeps(&row.name)) {
        let name =
            count.map_or(row.name.clone(), |count| format!("{}, {count} a request", row.name));
        let puzzles = (row.make)(args.seed);
        let unpacked: Vec<_> =
            puzzles.iter().map(|puzzle| Unpacked::from(puzzle.board())).collect();
        let (count, mut baseline) = (
            count.unwrap_or(REQUEST_BYTES / puzzles[0].board().bitmap().len().max(13)),
            Baseline::default(),
        );
        let (batches, stacks) = (requests(&puzzles, count, false), stacks(&puzzles, count, false));
        let mut run_baseline = move || -> Vec<_> {
            unpacked
                .iter()
                .zip(&puzzles)
                .map(|(board, puzzle)| baseline.move_count(board, puzzle))
                .collect()
        };
        cases.push((
            name,
            Load { batches, stacks, expected: run_baseline() },
            run_baseline,
            [vec![], vec![]],
        ));
    }
    // Each round has every row, since rows are compared with each other too.
    for _ in 0..args.rounds {
        for (_, load, run_baseline, rounds) in &mut cases {
            let base = timed(|| assert!(run_baseline() == load.expected));
            for (method, rounds) in METHODS.into_iter().zip(rounds) {
                let (boards, bytes) = (load.expected.len(), load.on_the_wire(method).len());
                let (passes, mut round) =
                    ((PER_STREAM.0 / boards).min(PER_STREAM.1 / bytes), Vec::new());
                for worker in &workers {
                    let (sent_before, before) =
                        (worker.metric("sent_bytes_total"), cpu_time_by_kind(worker.child.id()));
                    load.send(grpcio.as_mut(), worker, method, passes).await;
                    let after = cpu_time_by_kind(worker.child.id());
                    let [search, io] = [0, 1]
                        .map(|kind| (after[kind] - before[kind]).as_secs_f64() / passes as f64);
                    let sent = (worker.metric("sent_bytes_total") - sent_before) / passes as f64;
                    round.extend([
                        search * 1e9 / boards as f64,
                        io * 1e9 / boards as f64,
                        io * 1e12 / (bytes as f64 + sent),
                        base / (search + io),
                    ]);
                }
                rounds.push(round);
            }
        }
    }
    for (name, .., rounds) in cases {
        for (method, rounds) in METHODS.into_iter().zip(rounds) {
            let column =
                |index: usize| three_figures(median(rounds.iter().map(|round| round[index])));
            println!(
                "| {name} | {method} | {} |",
                (0..rounds[0].len()).map(column).collect::<Vec<_>>().join(" | ")
            );
        }
    }
}
