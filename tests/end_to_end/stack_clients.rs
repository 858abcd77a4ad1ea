//! Our clients' use of `SolveStacks`, on a worker that has it and on one that does not.

use crate::commands::run;
use crate::support::calls::*;
use crate::support::process::Worker;
use crate::support::relay::{Link, Relay};
use blockmove::internals::Family;
use blockmove::internals::proto::solver_service_server::{SolverService, SolverServiceServer};
use blockmove::internals::proto::*;
use blockmove::{Cell, Client, Pose, Solver, Stack};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tokio_stream::StreamExt;
use tonic::{Request, Response, Status, Streaming};

/// Stands in for a worker of the release before `SolveStacks`, by passing the rest to a real one.
struct WithoutStacks(Stub, Arc<AtomicUsize>);

#[tonic::async_trait]
impl SolverService for WithoutStacks {
    type SolveBatchStream = Streaming<SolveBatchResponse>;
    type SolveStacksStream = Streaming<SolveStacksResponse>;

    async fn solve_batch(
        &self,
        request: Request<Streaming<SolveBatchRequest>>,
    ) -> Result<Response<Self::SolveBatchStream>, Status> {
        self.0.clone().solve_batch(request.into_inner().map_while(Result::ok)).await
    }

    async fn solve(
        &self,
        request: Request<SolveRequest>,
    ) -> Result<Response<SolveResponse>, Status> {
        self.0.clone().solve(request.into_inner()).await
    }

    async fn solve_stacks(
        &self,
        _: Request<Streaming<SolveStacksRequest>>,
    ) -> Result<Response<Self::SolveStacksStream>, Status> {
        self.1.fetch_add(1, Relaxed);
        Err(Status::unimplemented("the calls are SolveBatch and Solve"))
    }
}

/// Its address, and how often it was asked for stacks.
async fn without_stacks(worker: &Worker) -> (String, Arc<AtomicUsize>) {
    let incoming = tonic::transport::server::TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let (address, asked) = (incoming.local_addr().unwrap().to_string(), Arc::default());
    let service =
        SolverServiceServer::new(WithoutStacks(connect(worker).await, Arc::clone(&asked)));
    tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
    (address, asked)
}

#[tokio::test(flavor = "multi_thread")]
async fn solve_gives_the_same_output_and_sends_a_scenarios_map_few_times() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let rows = case_of(&Family::Scatter(0.1).board(512, 512, 1, 0)).rows().join("\n");
    let map = format!(
        "type octile\nheight 512\nwidth 512\nmap\n{}\n",
        rows.replace('0', ".").replace('1', "@")
    );
    let query = |n: u32| {
        format!(
            "0\tm.map\t512\t512\t{}\t{}\t{}\t{}\t1\n",
            n * 7 % 512,
            n * 13 % 512,
            n * 29 % 512,
            n * 3 % 512
        )
    };
    std::fs::write(path("m.map"), map).unwrap();
    std::fs::write(
        path("m.scen"),
        format!("version 1\n{}", (0..1000).map(query).collect::<String>()),
    )
    .unwrap();
    run(&["generate", "--size", "12", "--count", "30000", "--output", &path("a.npy")], "");
    run(
        &["generate", "maze", "--size", "9x40", "--count", "500", "--output", &path("b.jsonl")],
        "",
    );

    let worker = Worker::start(&[]);
    let (old_worker, asked) = without_stacks(&worker).await;
    // Through SolveBatch these would take 30 MB, and 1 MB.
    for (files, most_bytes) in
        [(vec![path("m.scen")], 300_000), (vec![path("a.npy"), path("b.jsonl")], 800_000)]
    {
        for flags in [&["solve"][..], &["solve", "--path"]] {
            let args = [flags, &files.iter().map(String::as_str).collect::<Vec<_>>()].concat();
            let (local, relay) =
                (run(&args, ""), Relay::start(&[&worker.address], Link::default()));
            assert!(run(&[&args, &["--server", &relay.address][..]].concat(), "") == local);
            assert!(
                relay.bytes_sent().iter().sum::<usize>() < most_bytes,
                "{:?}",
                relay.bytes_sent()
            );

            assert!(run(&[&args, &["--server", &old_worker][..]].concat(), "") == local);
            assert!((1..=4).contains(&asked.swap(0, Relaxed)), "it must ask, and then remember");
        }
    }
}

#[tokio::test]
async fn the_client_takes_stacks() {
    let boards: Vec<_> =
        (0..9000).map(|index| Family::Scatter(0.3).board(6, 9, 2, index)).collect();
    let starts: Vec<_> =
        (0..9000).map(|index| Pose::new(index % 6, index % 7, index % 2 == 0)).collect();
    let (walls, goal) =
        (boards.iter().flat_map(|board| board.bitmap().to_vec()).collect(), Cell::new(2, 3));
    let stack = Stack::new(9000, 6, 9, walls)
        .unwrap()
        .with_starts(&starts)
        .unwrap()
        .with_goals(&[goal])
        .unwrap();
    assert!(
        stack.clone().with_goals(&[goal; 2]).unwrap_err().message.contains("goals has 16 bytes")
    );

    let (mut counts, mut paths, mut invalid, mut solver) =
        (Vec::new(), Vec::new(), Vec::new(), Solver::new());
    for (index, (board, start)) in (0..).zip(boards.into_iter().zip(starts)) {
        let found = blockmove::Puzzle::new(board, Some(start), Some(goal))
            .map(|puzzle| solver.shortest_path(&puzzle));
        counts.push(
            found.as_ref().map_or(-2, |path| path.as_ref().map_or(-1, |path| path.len() as i32)),
        );
        match found {
            Ok(path) => paths.extend(path.into_iter().flatten()),
            Err(why) => invalid.push((index, why)),
        }
    }
    invalid.extend(invalid.clone().into_iter().map(|(index, why)| (index + 9000, why)));

    let worker = Worker::start(&[]);
    for address in [worker.address.clone(), without_stacks(&worker).await.0] {
        let stacks =
            [stack.clone(), Stack::new(0, 0, 0, vec![]).unwrap(), stack.clone().with_paths()];
        let mut runs =
            Client::builder([address]).build().unwrap().solve_stacks(tokio_stream::iter(stacks));
        let mut all = blockmove::StackAnswers::default();
        while let Some(run) = runs.next().await.transpose().unwrap() {
            assert_eq!(run.first_index, all.move_counts.len() as u64);
            all.move_counts.extend(run.move_counts);
            all.paths.extend(run.paths);
            all.invalid.extend(run.invalid);
        }
        assert!(
            all.move_counts == counts.repeat(2) && all.paths == paths && all.invalid == invalid
        );
    }
}
