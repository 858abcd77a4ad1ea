//! What our clients send beside the puzzles: metadata, and nothing from a URL but its address.

use crate::commands::run;
use crate::support::process::{Worker, dead_address, wait_for};
use blockmove::{Board, Client, Puzzle, Task};
use tokio_stream::StreamExt;

#[test]
fn the_commands_headers_reach_the_workers_log() {
    let worker = Worker::start(&["--log-format", "json"]);
    let headers = ["--header", "X-Request-Id: job=7:a", "-H", "traceparent=00-1"];
    assert_eq!(
        run(&[&["solve", "--server", &worker.url()], &headers[..]].concat(), "[[0,0]]").0,
        0
    );
    let fields = r#""request_id":"job=7:a","traceparent":"00-1""#;
    wait_for("the call's line", || worker.log().contains(fields).then_some(()));
}

#[test]
fn a_header_that_cannot_be_sent_is_refused_and_its_value_is_not_shown() {
    let long = format!("a: secret{}", "x".repeat(16 << 10));
    for (header, words) in [
        ("secret", "NAME: VALUE"),
        (": secret", "a name is"),
        ("authorization Bearer secret=", "a name is"),
        ("grpc-timeout: secret", "reserves"),
        ("Content-Type: secret", "reserves"),
        ("connection: secret", "reserves"),
        ("a: secret\r\nb: c", "printable ASCII"),
        ("a: secret é", "printable ASCII"),
        (&long, "15 KiB"),
    ] {
        let (code, _, said) = run(&["solve", "--server", &dead_address(), "-H", header], "[[0,0]]");
        assert!(code == 2 && said.contains(words) && !said.contains("secret"), "{said}");
    }
    assert!(run(&["solve", "--header", "a: b"], "[[0,0]]").2.contains("--server"));
}

fn one_task() -> impl tokio_stream::Stream<Item = Task> {
    let puzzle = Puzzle::new(Board::from_rows(["000"]).unwrap(), None, None).unwrap();
    tokio_stream::once(Task::from(puzzle))
}

#[tokio::test]
async fn calls_and_health_checks_carry_it_and_a_later_name_replaces_an_earlier() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let builder = Client::builder([listener.local_addr().unwrap().to_string()]).token("word");
    let shared = builder.build().unwrap().with_metadata([("a", "1"), ("b", "1")]).unwrap();
    let own: [(&str, &[u8]); 3] = [("b", b"2"), ("B", b"3"), ("c-bin", b"\0\xff\n")];
    let _answers = shared.with_metadata(own).unwrap().solve(one_task());

    let mut connection = h2::server::handshake(listener.accept().await.unwrap().0).await.unwrap();
    let mut unanswered = Vec::new();
    for method in ["/SolveStacks", "/Check"] {
        let (request, response) = connection.accept().await.unwrap().unwrap();
        let values = |name| Vec::from_iter(request.headers().get_all(name));
        assert!(request.uri().path().ends_with(method));
        assert!(values("a") == ["1"] && values("b") == ["2", "3"] && values("c-bin") == ["AP8K"]);
        assert_eq!(values("authorization"), ["Bearer word"]);
        unanswered.push((request, response));
    }
}

#[tokio::test]
async fn a_worker_takes_all_the_metadata_that_a_client_allows() {
    let worker = Worker::start(&[]);
    let client = Client::builder([worker.url()]).build().unwrap();
    let sized = |bytes: usize| client.with_metadata([("a", "x".repeat(bytes - 33))]);
    assert!(sized(15 << 10).unwrap().solve(one_task()).next().await.unwrap().is_ok());
    assert!(sized((15 << 10) + 1).is_err());
    assert!(client.with_metadata((0..100_000).map(|name| (name.to_string(), ""))).is_err());
}

#[tokio::test]
async fn a_part_of_a_url_that_would_be_dropped_is_refused_by_name() {
    let refusal = |url: String| Client::builder([url]).build().err().map(|why| why.to_string());
    for scheme in ["", "http://", "https://", "dns:///"] {
        for host in ["host", "host:50051", "127.0.0.1:1", "[::1]:1"] {
            for path in ["/solver", "/a/b/", "//", "?a=b", "/?a", "#a"] {
                let said = refusal(format!("{scheme}{host}{path}")).unwrap();
                assert!(said.contains(&format!("the path {path:?}")), "{said}");
            }
            let said = refusal(format!("{scheme}me:secret@{host}")).unwrap();
            assert!(said.contains("password") && !said.contains("secret"), "{said}");
        }
    }
    let worker = Worker::start(&[]);
    assert_eq!(run(&["solve", "--server", &format!("{}/", worker.url())], "[[0,0]]").0, 0);
    assert_eq!(refusal("unix:/run/a@b/socket".into()), None);
}
