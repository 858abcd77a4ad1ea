//! How the worker scales, shares, cancels and refuses.

use crate::boards::boards;
use crate::support::calls::*;
use crate::support::process::Worker;
use crate::table::{cpu_per_pass, requests, stack_and_check, stacks, stream_and_check};
use crate::{Args, median, percentile, seconds};
use blockmove::Solver;
use blockmove::internals::Family;
use blockmove::internals::proto::solver_service_server::{SolverService, SolverServiceServer};
use blockmove::internals::proto::{
    Answer, SolveBatchRequest, SolveBatchResponse, SolveRequest, SolveResponse, SolveStacksRequest,
    SolveStacksResponse,
};
use std::io::BufRead;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tokio_stream::StreamExt;
use tonic::codegen::BoxStream;
use tonic::{Request, Response, Status, Streaming};

pub async fn run(seed: u64) {
    println!();
    two_workers(Family::Maze, seed).await;
    two_workers(Family::Snake, seed).await;
    message_rate(seed).await;
    fairness(seed).await;
    cancelling().await;
    refusals().await;
}

async fn wall_time(
    stub: &mut Stub,
    requests: &[SolveBatchRequest],
    passes: usize,
    expected: &[Option<u32>],
) -> f64 {
    let began = Instant::now();
    stream_and_check(stub, requests, passes, expected).await;
    began.elapsed().as_secs_f64()
}

async fn two_workers(family: Family, seed: u64) {
    let (puzzles, mut solver) = (boards(family, (512, 512), 400, true, seed), Solver::new());
    let expected: Vec<_> = puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect();
    let workers = [Worker::start(&["--workers", "1"]), Worker::start(&["--workers", "2"])];
    let (mut one, mut two) = (connect(&workers[0]).await, connect(&workers[1]).await);
    let search_all = || {
        let mut solver = Solver::new();
        assert!(
            puzzles
                .iter()
                .zip(&expected)
                .all(|(puzzle, &moves)| solver.move_count(puzzle) == moves)
        );
    };
    let (stream, single) = (requests(&puzzles, 1, false), requests(&puzzles, 400, false));
    let mut rounds = Vec::new();
    for _ in 0..11 {
        // What two cores give at best: the same search on plain threads, with no I/O.
        let both = seconds(|| {
            std::thread::scope(|scope| drop([scope.spawn(search_all), scope.spawn(search_all)]))
        });
        let mut round = vec![2.0 * seconds(search_all) / both];
        for requests in [&stream, &single] {
            round.push(
                wall_time(&mut one, requests, 1, &expected).await
                    / wall_time(&mut two, requests, 1, &expected).await,
            );
        }
        rounds.push(round);
    }
    let [threads, stream, single] =
        [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column])));
    println!(
        "Two workers against one, on 400 of {family:?} 512×512: {stream:.2}× from one stream, {single:.2}× from one request (two bare threads: {threads:.2}×)"
    );
}

/// Replies to each request at once, and does nothing else.
struct Echo;

#[tonic::async_trait]
impl SolverService for Echo {
    type SolveBatchStream = BoxStream<SolveBatchResponse>;

    async fn solve_batch(
        &self,
        request: Request<Streaming<SolveBatchRequest>>,
    ) -> Result<Response<Self::SolveBatchStream>, Status> {
        let mut indices = 0..;
        let mut reply = move |_| SolveBatchResponse {
            answers: vec![Answer { index: indices.next().unwrap(), ..Answer::default() }],
        };
        Ok(Response::new(Box::pin(
            request.into_inner().map(move |request| request.map(&mut reply)),
        )))
    }

    type SolveStacksStream = BoxStream<SolveStacksResponse>;

    /// Calls every puzzle unreachable.
    async fn solve_stacks(
        &self,
        request: Request<Streaming<SolveStacksRequest>>,
    ) -> Result<Response<Self::SolveStacksStream>, Status> {
        let mut next_index = 0;
        let mut reply = move |stack: SolveStacksRequest| {
            let first_index = next_index;
            next_index += u64::from(stack.count);
            let move_counts = vec![0xFF; 4 * stack.count as usize].into();
            SolveStacksResponse { first_index, move_counts, ..SolveStacksResponse::default() }
        };
        Ok(Response::new(Box::pin(
            request.into_inner().map(move |request| request.map(&mut reply)),
        )))
    }

    async fn solve(&self, _: Request<SolveRequest>) -> Result<Response<SolveResponse>, Status> {
        Err(Status::unimplemented("only the stream is measured"))
    }
}

pub async fn serve_echo() {
    let incoming = tonic::transport::server::TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    println!("http://{}", incoming.local_addr().unwrap());
    // With the worker's own frame size and windows.
    let server = tonic::transport::Server::builder()
        .max_frame_size(1 << 19)
        .initial_stream_window_size(1 << 20)
        .initial_connection_window_size((1 << 31) - 1)
        .serve_with_incoming(SolverServiceServer::new(Echo), incoming.with_nodelay(Some(true)));
    // Standard input closes when the benchmark ends, however it ends.
    let orphaned = tokio::task::spawn_blocking(|| std::io::stdin().read_line(&mut String::new()));
    tokio::select! {
        served = server => served.unwrap(),
        _ = orphaned => {}
    }
}

async fn start_echo() -> (Child, Stub) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let mut echo =
        command.arg("--echo").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let url = std::io::BufReader::new(echo.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (echo, Stub::connect(url).await.unwrap())
}

/// The worker's CPU time through SolveStacks, beside that of a server that only takes the bytes.
pub async fn wire_limit(args: &Args) {
    println!(
        "\n| Stacks of | Worker's CPU µs a board | A bare tonic stream's | Ratio |\n| --- | ---: | ---: | ---: |"
    );
    for (side, count, per_request) in [(64, 2000, 200), (100, 1000, 200), (1024, 24, 4)] {
        let (puzzles, mut solver) =
            (boards(Family::Scatter(0.2), (side, side), count, true, args.seed), Solver::new());
        let expected: Vec<_> = puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect();
        let (stacks, unanswered) = (stacks(&puzzles, per_request, false), vec![None; count]);
        let (worker, (mut echo, mut bare)) = (Worker::start(&[]), start_echo().await);
        let (mut stub, mut rounds) = (connect(&worker).await, Vec::new());
        for _ in 0..args.rounds {
            let run = async |passes| stack_and_check(&mut stub, &stacks, passes, &expected).await;
            let ours = cpu_per_pass(worker.child.id(), run).await * 1e6 / count as f64;
            let run = async |passes| stack_and_check(&mut bare, &stacks, passes, &unanswered).await;
            let limit = cpu_per_pass(echo.id(), run).await * 1e6 / count as f64;
            rounds.push([ours, limit, ours / limit]);
        }
        let [ours, limit, ratio] =
            [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column])));
        println!("| {side}×{side} | {ours:.2} | {limit:.2} | {ratio:.2} |");
        echo.wait().unwrap();
    }
}

async fn message_rate(seed: u64) {
    let (puzzles, mut solver) =
        (boards(Family::Scatter(0.2), (5, 5), 10_000, true, seed), Solver::new());
    let expected: Vec<_> = puzzles.iter().map(|puzzle| solver.move_count(puzzle)).collect();
    let (requests, worker) = (requests(&puzzles, 1, false), Worker::start(&[]));
    let (mut echo, mut bare) = start_echo().await;
    let mut ours = connect(&worker).await;

    let mut rounds = Vec::new();
    for _ in 0..9 {
        let echoed = wall_time(&mut bare, &requests, 30, &[None; 10_000]).await;
        rounds.push((
            300_000.0 / echoed,
            300_000.0 / wall_time(&mut ours, &requests, 30, &expected).await,
        ));
    }
    let (rate, share) = (
        median(rounds.iter().map(|round| round.1)),
        median(rounds.iter().map(|(bare, ours)| ours / bare)),
    );
    println!(
        "One 5×5 board a message: {rate:.0} messages a second, {:.0}% of a bare tonic echo",
        100.0 * share
    );
    echo.wait().unwrap();
}

async fn fairness(seed: u64) {
    let worker = Worker::start(&[]);
    let heavy = requests(&boards(Family::Maze, (200, 200), 1000, true, seed), 100, false);
    let mut flood = send_all(&mut connect(&worker).await, heavy.into_iter().cycle()).await;
    let flood = tokio::spawn(async move { while let Ok(Some(_)) = flood.message().await {} });
    let (mut stub, mut waits) = (connect(&worker).await, Vec::new());
    for _ in 0..500 {
        tokio::time::sleep(Duration::from_millis(3)).await;
        let began = Instant::now();
        assert_eq!(unary(&mut stub, standard()).await.unwrap().move_count, Some(7));
        waits.push(began.elapsed().as_secs_f64() * 1e3);
    }
    assert!(!flood.is_finished());
    flood.abort();
    let [p50, p95] = [0.5, 0.95].map(|share| percentile(waits.clone(), share));
    println!(
        "One board beside a saturating stream of 200×200 mazes: p50 {p50:.1} ms, p95 {p95:.1} ms"
    );
}

async fn cancelling() {
    let (worker, huge) =
        (Worker::start(&[]), request(vec![generated(Family::Maze, 4096, true); 8]));
    let mut slowest = Duration::ZERO;
    for round in 0..20 {
        let responses = send_all(&mut connect(&worker).await, [huge.clone()]).await;
        worker.reaches("busy_workers", worker.metric("workers").min(2.0)).await;
        tokio::time::sleep(Duration::from_millis(3 * round)).await;
        let began = Instant::now();
        drop(responses);
        worker.reaches("open_streams", 0.0).await;
        worker.reaches("busy_workers", 0.0).await;
        slowest = slowest.max(began.elapsed());
    }
    println!(
        "From a cancel in the middle of 4096×4096 mazes to idle cores: {} ms at worst of 20",
        slowest.as_millis()
    );
}

async fn refusals() {
    for (name, encoding, message) in hostile_requests() {
        let worker = Worker::start(&[]);
        let connection = RawConnection::open(&worker).await;
        let (sender, receiver) = connection.call(&[("grpc-encoding", encoding)]).await;
        sender.send_all([message]);
        let (answers, status) = receiver.read_all().await;
        let (cpu, peak) = (worker.cpu_time().as_millis(), worker.memory_mib("VmHWM"));
        println!(
            "{name}: {} invalid, then {:?}; {cpu} ms of CPU, {peak:.0} MiB at the peak",
            answers.len(),
            status.code()
        );
    }
}
