//! The manual's flags for small containers keep a worker inside them. To see the peaks:
//! `cargo test --release --test end_to_end containers -- --nocapture`.

use crate::support::calls::*;
use crate::support::process::Worker;
use blockmove::internals::Family;
use blockmove::internals::proto::Puzzle;
use bytes::Bytes;
use prost::Message;
use tonic::Code;

const MANUAL: &str = include_str!("../../docs/operations.md");

/// A call's encoding, and its requests.
type Load = (&'static str, Vec<Bytes>);

/// The longest paths, the longest requests plain and compressed, and a frame for each tiny request.
fn loads(most_cells: usize, most_bytes: usize) -> [Load; 5] {
    let side = most_cells.isqrt() as u32;
    let largest = generated(Family::Snake, side, true);
    let filled_with = |puzzle: Puzzle| {
        let count = (most_bytes / (puzzle.encoded_len() + 5)).min(100_000);
        request(vec![puzzle; count]).encode_to_vec()
    };
    let (large, small) =
        (filled_with(generated(Family::Scatter(0.0), side, true)), filled_with(standard()));
    [
        ("identity", vec![message([largest]); 3]),
        ("identity", vec![framed(false, &large); 2]),
        ("zstd", vec![framed(true, &compressed("zstd", &large)); 2]),
        ("identity", vec![framed(false, &small)]),
        ("identity", vec![message([standard()]); 20_000]),
    ]
}

async fn stays_within(limit_mib: f64) {
    let row =
        MANUAL.lines().find(|line| line.starts_with(&format!("| {limit_mib} MiB |"))).unwrap();
    let flags: Vec<_> = row.split('`').nth(1).unwrap().split(' ').collect();
    let value = |flag: &str| {
        let text = flags.iter().find_map(|given| given.strip_prefix(flag)).unwrap();
        text.trim_end_matches("MiB").parse::<usize>().unwrap()
    };
    let mut worker = Worker::start(&[&flags[..], &["--stall-timeout=10m"]].concat());
    let bound = worker.logged_after("most_memory_mib=");
    assert!(row.contains(&format!("| {bound} MiB |")), "{bound}");
    let loads = loads(value("--max-cells="), value("--max-message-bytes=") << 20);

    // Every stream that is allowed, each on a connection of its own. None reads until all have stalled.
    let (mut connections, mut receivers) = (Vec::new(), Vec::new());
    for (encoding, requests) in loads.into_iter().cycle().take(value("--max-streams=")) {
        let connection = RawConnection::open(&worker).await;
        let (sender, receiver) = connection.call(&[("grpc-encoding", encoding)]).await;
        sender.send_all(requests);
        connections.push(connection);
        receivers.push(receiver);
    }
    worker.settles().await;
    let read = |receiver: RawReceiver| async { receiver.read_all().await.1.code() };
    let statuses =
        tokio::task::JoinSet::from_iter(receivers.into_iter().map(read)).join_all().await;
    assert!(statuses.iter().all(|&status| status == Code::Ok), "{statuses:?}");
    assert_eq!(worker.metric("answers_total{outcome=\"invalid\"}"), 0.0);

    let (peak, bound) = (worker.memory_mib("VmHWM"), bound.parse().unwrap());
    println!("{limit_mib} MiB: peaked at {peak:.0}, of at most {bound}");
    assert!(peak <= bound && bound <= limit_mib, "{peak}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_flags_for_each_container_keep_a_full_worker_inside_it() {
    for limit_mib in [256.0, 512.0] {
        stays_within(limit_mib).await;
    }
}
