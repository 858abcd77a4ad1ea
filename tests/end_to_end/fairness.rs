//! One client cannot hold up the others. No stall is ever timed out here, so a caller that had to
//! wait for another would hang.

use crate::support::calls::*;
use crate::support::process::{LONGEST_WAIT, Worker};
use blockmove::internals::Family;
use bytes::Bytes;
use prost::Message;
use std::iter::repeat_n;
use tonic::Code;

const MIB: usize = 1 << 20;

fn start_worker(flags: &str) -> Worker {
    let flags = format!("--stall-timeout=10m {flags}");
    Worker::start(&Vec::from_iter(flags.split_whitespace()))
}

/// A request of just under so many bytes. Its boards have long paths, if those are asked for.
fn request_of(bytes: usize, with_path: bool) -> Vec<u8> {
    let one = request([generated(Family::Snake, 256, with_path)]).encode_to_vec();
    one.repeat(bytes / one.len())
}

fn encoded(encoding: &str, request: &[u8]) -> Bytes {
    match encoding {
        "identity" => framed(false, request),
        _ => framed(true, &compressed(encoding, request)),
    }
}

async fn assert_answered(connection: &RawConnection, encoding: &str, request: &[u8], case: &str) {
    let (sender, receiver) = connection.call(&[("grpc-encoding", encoding)]).await;
    sender.send_all([encoded(encoding, request)]);
    let ended = tokio::time::timeout(LONGEST_WAIT, receiver.read_all()).await;
    let length = request.len();
    let (answers, status) = ended.unwrap_or_else(|_| panic!("{length} {encoding} behind {case}"));
    assert!(status.code() == Code::Ok && answers[0].move_count.is_some(), "{status:?}");
}

/// One connection holds all that it can, in each way in turn.
async fn one_connection_holds_up_nobody(flags: &str, largest: usize, side: u32, streams: usize) {
    let (large, medium) = (request_of(largest, true), request_of(3 * MIB / 2, true));
    let longest_path = request([generated(Family::Snake, side, true)]).encode_to_vec();
    let longest_paths = longest_path.repeat(medium.len().div_ceil(longest_path.len()));
    let hoards = [
        ("half-sent large requests", "identity", framed(false, &large).slice(..100)),
        ("half-sent medium requests", "identity", framed(false, &medium).slice(..100)),
        ("unread large requests", "identity", framed(false, &large)),
        ("unread compressed requests", "zstd", encoded("zstd", &large)),
        ("unread paths", "identity", framed(false, &longest_paths).repeat(2).into()),
    ];
    for (case, encoding, bytes) in hoards {
        let worker = start_worker(flags);
        let (hoarder, mut held) = (RawConnection::open(&worker).await, Vec::new());
        for _ in 0..streams {
            let ((mut sender, receiver), bytes) =
                (hoarder.call(&[("grpc-encoding", encoding)]).await, bytes.clone());
            held.push((tokio::spawn(async move { (sender.send(bytes).await, sender) }), receiver));
        }
        worker.passes("in_flight_bytes", 0.0).await;
        worker.settles().await;

        let other = RawConnection::open(&worker).await;
        assert_answered(&other, "identity", &longest_path, case).await;
        for encoding in ["identity", "zstd"] {
            for bytes in [2 * MIB, largest] {
                assert_answered(&other, encoding, &request_of(bytes, false), case).await;
            }
            // As from another client behind the same proxy.
            assert_answered(&hoarder, encoding, &request_of(MIB / 2, true), case).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn one_connection_holds_up_nobody_by_default() {
    one_connection_holds_up_nobody("--workers=2", 32 * MIB, 4096, 60).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_connection_holds_up_nobody_with_little_memory() {
    let flags = "--max-in-flight-bytes=96MiB --max-message-bytes=4MiB --max-cells=2097152";
    one_connection_holds_up_nobody(flags, 4 * MIB, 1448, 16).await;
    one_connection_holds_up_nobody("--max-memory=256MiB --workers=2", 4 * MIB, 1448, 24).await;
}

#[tokio::test]
async fn a_small_request_that_waits_is_woken_when_other_small_ones_end() {
    const WAITING: &str = "memory_waiting_streams{stage=\"requests\"}";
    let worker = start_worker("");
    let (mut held, small) = (Vec::new(), request_of(1_200_000, false));
    // Two uploads stall, and then small ones do until one of them has to wait.
    for length in [25 * MIB; 2].into_iter().chain(std::iter::repeat(small.len())) {
        let connection = RawConnection::open(&worker).await;
        let (mut sender, receiver) = connection.call(&[]).await;
        sender.send(framed(false, &vec![0; length]).slice(..100)).await;
        held.push((connection, sender, receiver));
        worker.settles().await;
        if worker.metric(WAITING) > 0.0 {
            break;
        }
    }
    let connection = RawConnection::open(&worker).await;
    let end_the_small_ones = async {
        worker.reaches(WAITING, 2.0).await;
        held.truncate(2);
    };
    tokio::join!(assert_answered(&connection, "identity", &small, "uploads"), end_the_small_ones);
}

/// Requests of about a kilobyte, each of which inflates to 30 MB that hold no puzzle. All of them fit
/// in one window, and take many seconds to decode.
async fn call_that_only_decodes(connection: &RawConnection, timeout: &str) -> RawReceiver {
    let mut unknown_field = vec![0x7A];
    prost::encode_length_delimiter(30_000_000, &mut unknown_field).unwrap();
    unknown_field.resize(unknown_field.len() + 30_000_000, 0);
    let requests = Bytes::from_iter(repeat_n(encoded("zstd", &unknown_field), 300).flatten());
    let (sender, receiver) =
        connection.call(&[("grpc-encoding", "zstd"), ("grpc-timeout", timeout)]).await;
    sender.send_all([requests]);
    receiver
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn decoding_stops_with_its_call() {
    let worker = start_worker("--workers=1");
    let connection = RawConnection::open(&worker).await;
    let (_, status) = call_that_only_decodes(&connection, "300m").await.read_all().await;
    assert_eq!(status.code(), Code::DeadlineExceeded);
    let at_the_end = worker.cpu_time();
    worker.reaches("busy_workers", 0.0).await;
    worker.reaches("in_flight_bytes", 0.0).await;
    let afterwards = worker.cpu_time() - at_the_end;
    assert!(afterwards.as_secs_f64() < 1.0, "{afterwards:?}");
}

#[tokio::test]
async fn decoding_takes_turns_with_other_callers() {
    let worker = start_worker("--workers=1");
    let connection = RawConnection::open(&worker).await;
    let _decoding = call_that_only_decodes(&connection, "1H").await;
    worker.reaches("busy_workers", 1.0).await;
    let mut stub = connect(&worker).await;
    for _ in 0..10 {
        assert_eq!(unary(&mut stub, standard()).await.unwrap().move_count, Some(7));
    }
    assert_eq!(worker.metric("open_streams"), 1.0, "they waited for all of it");
}
