//! What signals do.

use crate::support::calls::*;
use crate::support::process::{Worker, wait_for};
use blockmove::internals::Family;
use std::iter::repeat;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

#[tokio::test]
async fn open_streams_finish_and_then_it_exits_whatever_watchers_remain() {
    for signal in ["TERM", "INT"] {
        let mut worker = Worker::start(&["--drain-timeout", "10m"]);
        let mut health = HealthClient::new(channel(&worker).await);
        let mut watch = health.watch(HealthCheckRequest::default()).await.unwrap().into_inner();
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::Serving);
        let _silent = std::net::TcpStream::connect(&worker.address).unwrap();
        let (sender, responses) = open(&mut connect(&worker).await).await.unwrap();
        let connection = RawConnection::open(&worker).await;
        let (held, held_answers) = connection.call(&[]).await;
        worker.reaches("open_streams", 2.0).await;

        worker.signal(signal);
        assert_eq!(watch.message().await.unwrap().unwrap().status(), ServingStatus::NotServing);
        assert!(worker.http_get("/ready").starts_with("HTTP/1.1 503"));
        assert!(connection.is_sent_away().await);
        wait_for("the listener to close", || std::net::TcpStream::connect(&worker.address).err());

        sender.send(request(vec![generated(Family::Snake, 100, true); 2000])).await.unwrap();
        drop(sender);
        held.send_all([message([standard()])]);
        assert_eq!(held_answers.read_all().await.0.len(), 1);
        // A reader that is late, but within the timeout, loses nothing.
        tokio::time::sleep(std::time::Duration::from_millis(700)).await;
        let (answers, status) = read_all(responses).await;
        assert_eq!((status.code(), answers.len()), (Code::Ok, 2000));
        assert!(worker.exit_status().success());
    }
}

#[tokio::test]
async fn the_timeout_ends_streams_after_a_gapless_run() {
    let mut worker = Worker::start(&["--drain-timeout", "500ms"]);
    let batch = vec![generated(Family::Snake, 100, true); 20];
    let connection = RawConnection::open(&worker).await;
    let (never_read, _receiver) = connection.call(&[]).await;
    never_read.send_all(repeat(message(batch.clone())));
    let mut endless = send_all(&mut connect(&worker).await, repeat(request(batch))).await;
    let first = endless.message().await.unwrap().unwrap().answers.len();

    worker.signal("TERM");
    let (answers, status) = read_all(endless).await;
    assert_status(&status, Code::Unavailable, "shutting down");
    assert_eq!(answers[0].index, first as u64);
    assert!(worker.exit_status().success());
}

#[tokio::test]
async fn a_second_signal_exits_at_once() {
    let mut worker = Worker::start(&["--drain-timeout", "10m"]);
    let _open = open(&mut connect(&worker).await).await.unwrap();
    worker.signal("TERM");
    worker.logged_after("draining");
    worker.signal("INT");
    assert_eq!(worker.exit_status().code(), Some(2));
}

#[tokio::test]
async fn a_unix_socket_is_reclaimed_after_a_kill_and_removed_after_a_drain() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("worker.sock");
    for signal in ["KILL", "TERM"] {
        let mut worker = Worker::start(&["--listen", &format!("unix:{}", path.display())]);
        let (code, out, _) = crate::commands::run(
            &["solve", "examples/standard.json", "--server", &worker.url()],
            "",
        );
        assert!(code == 0 && out.contains("\"move_count\":7"));
        worker.signal(signal);
        worker.exit_status();
        assert_eq!(path.exists(), signal == "KILL");
    }
}

#[tokio::test]
async fn a_successor_takes_both_addresses_from_a_draining_worker_only() {
    let mut old = Worker::start(&["--drain-timeout", "10m"]);
    let (sender, responses) = open(&mut connect(&old).await).await.unwrap();
    let (address, metrics) = (old.address.clone(), old.metrics_address.clone());
    let (code, _, said) =
        crate::commands::run(&["serve", "--listen=127.0.0.1:0", "--metrics-listen", &metrics], "");
    assert!(
        code == 2 && said.contains("in use") && old.http_get("/ready").starts_with("HTTP/1.1 200")
    );

    old.signal("TERM");
    old.logged_after("draining");
    let new = Worker::start(&["--listen", &address, "--metrics-listen", &metrics]);
    assert!(new.http_get("/ready").starts_with("HTTP/1.1 200"));
    assert_eq!(unary(&mut connect(&new).await, standard()).await.unwrap().move_count, Some(7));
    sender.send(request([standard()])).await.unwrap();
    drop(sender);
    assert_eq!(read_all(responses).await.0.len(), 1);
    assert!(old.exit_status().success());
}
