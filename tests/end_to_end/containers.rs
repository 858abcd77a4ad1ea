//! `--max-memory` keeps a worker inside its container. To see the peaks:
//! `cargo test --release --test end_to_end containers -- --nocapture`.

use crate::commands::run;
use crate::support::calls::*;
use crate::support::process::{Worker, blockmove};
use blockmove::internals::Family;
use blockmove::internals::proto::{Puzzle, SolveStacksRequest};
use bytes::Bytes;
use prost::Message;
use tonic::Code;

/// A call's method, its encoding, and its requests.
type Load = (&'static str, &'static str, Vec<Bytes>);

/// As many queries as a request may have, on one board and with one goal.
fn queries_with_one_goal(side: u32) -> Bytes {
    let puzzle = blockmove::Puzzle::new(Family::Scatter(0.0).board(side, side, 1, 0), None, None);
    let start = |query: u32| [query % side, query / side % (side - 1), 0];
    let starts = (0..100_000).flat_map(start).flat_map(u32::to_le_bytes).collect();
    stack_message(&SolveStacksRequest { count: 100_000, starts, ..stack_of(&[puzzle.unwrap()]) })
}

/// The longest paths, the longest requests plain and compressed, a frame for each tiny request, and
/// queries that share a search.
fn loads(most_cells: usize, most_bytes: usize) -> [Load; 6] {
    let side = most_cells.isqrt() as u32;
    let largest = generated(Family::Snake, side, true);
    let filled_with = |puzzle: Puzzle| {
        let count = (most_bytes / (puzzle.encoded_len() + 5)).min(100_000);
        request(vec![puzzle; count]).encode_to_vec()
    };
    let (large, small) =
        (filled_with(generated(Family::Scatter(0.0), side, true)), filled_with(standard()));
    [
        ("SolveBatch", "identity", vec![message([largest]); 3]),
        ("SolveBatch", "identity", vec![framed(false, &large); 2]),
        ("SolveBatch", "zstd", vec![framed(true, &compressed("zstd", &large)); 2]),
        ("SolveBatch", "identity", vec![framed(false, &small)]),
        ("SolveBatch", "identity", vec![message([standard()]); 20_000]),
        ("SolveStacks", "identity", vec![queries_with_one_goal(side); 2]),
    ]
}

fn logged(worker: &mut Worker, field: &str) -> usize {
    worker.logged_after(&format!(" {field}=")).parse().unwrap()
}

/// Fills every stream that is allowed, each on a connection of its own, with the `chosen` loads in
/// turn. None reads until all have stalled.
async fn stays_within(limit_mib: usize, chosen: std::ops::Range<usize>) {
    let memory = format!("--max-memory={limit_mib}MiB");
    let mut worker = Worker::start(&[&memory, "--workers=2", "--stall-timeout=10m"]);
    let [bound, cells, bytes, streams] =
        ["most_memory_mib", "max_cells", "max_message_bytes", "max_streams"]
            .map(|field| logged(&mut worker, field));
    let (mut connections, mut receivers) = (Vec::new(), Vec::new());
    let loads = loads(cells, bytes);
    for (method, encoding, requests) in loads[chosen.clone()].iter().cloned().cycle().take(streams)
    {
        let connection = RawConnection::open(&worker).await;
        let (sender, receiver) =
            connection.call_method(method, &[("grpc-encoding", encoding)]).await;
        sender.send_all(requests);
        connections.push(connection);
        receivers.push((method, receiver));
    }
    worker.settles().await;
    let read = |(method, receiver): (&'static str, RawReceiver)| async move {
        match method {
            "SolveStacks" => receiver.read_stacks().await.1.code(),
            _ => receiver.read_all().await.1.code(),
        }
    };
    let statuses =
        tokio::task::JoinSet::from_iter(receivers.into_iter().map(read)).join_all().await;
    assert!(statuses.iter().all(|&status| status == Code::Ok), "{statuses:?}");
    assert_eq!(worker.metric("answers_total{outcome=\"invalid\"}"), 0.0);

    let peak = worker.memory_mib("VmHWM");
    println!("{limit_mib} MiB, loads {chosen:?}: peaked at {peak:.0}, of at most {bound}");
    assert!(peak <= bound as f64 && bound <= limit_mib, "{peak}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_worker_stays_inside_its_memory() {
    for limit_mib in [256, 512] {
        stays_within(limit_mib, 0..6).await;
        stays_within(limit_mib, 5..6).await;
    }
}

#[test]
fn given_limits_are_kept_and_the_others_are_chosen() {
    // Kubernetes gives a container's limit in bytes.
    let mut command = blockmove();
    command.args(["serve", "--max-streams=10"]).env("BLOCKMOVE_MAX_MEMORY", "4294967296");
    let mut worker = Worker::run(&mut command);
    assert!((2048..=4096).contains(&logged(&mut worker, "most_memory_mib")));
    assert_eq!(logged(&mut worker, "max_streams_per_connection"), 5);
    assert_eq!(worker.metric("max_streams"), 10.0);
    assert_eq!(worker.metric("max_connections"), logged(&mut worker, "max_connections") as f64);
}

#[test]
fn flags_that_cannot_fit_are_named() {
    for (flags, ending) in [
        ("--max-memory=256MiB --workers=2 --max-streams=512", "leave out --max-streams"),
        ("--max-memory=256MiB --max-streams=8 --workers=64", "leave out --workers"),
        (
            "--max-memory=1GiB --max-connections=2000 --max-in-flight-bytes=2GiB",
            "leave out --max-in-flight-bytes and --max-connections",
        ),
        ("--max-memory=20MiB --workers=1", " MiB"),
    ] {
        let args = format!("serve --listen=127.0.0.1:0 {flags}");
        let (code, _, said) = run(&Vec::from_iter(args.split(' ')), "");
        assert!(
            code == 2 && said.contains("--max-memory") && said.trim().ends_with(ending),
            "{said}"
        );
    }
}
