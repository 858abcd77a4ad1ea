//! Health, reflection, metrics and logs.

use crate::support::calls::*;
use crate::support::process::{Worker, blockmove};
use tonic::codec::CompressionEncoding;
use tonic::{Code, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// What reflection v1 and v1alpha each list.
pub async fn list_services(
    worker: &Worker,
    encoding: Option<CompressionEncoding>,
) -> [Result<String, Status>; 2] {
    macro_rules! list {
        ($version:ident) => {
            async {
                use tonic_reflection::pb::$version::*;
                let message_request =
                    Some(server_reflection_request::MessageRequest::ListServices(String::new()));
                let question = tokio_stream::once(ServerReflectionRequest {
                    host: String::new(),
                    message_request,
                });
                let mut client =
                    server_reflection_client::ServerReflectionClient::new(channel(worker).await);
                if let Some(encoding) = encoding {
                    client = client.send_compressed(encoding);
                }
                Ok(format!(
                    "{:?}",
                    client.server_reflection_info(question).await?.into_inner().message().await?
                ))
            }
            .await
        };
    }
    [list!(v1), list!(v1alpha)]
}

#[tokio::test]
async fn health_and_both_reflections_answer_in_every_encoding() {
    let worker = Worker::start(&[]);
    for encoding in [None, Some(CompressionEncoding::Gzip), Some(CompressionEncoding::Zstd)] {
        let mut health = HealthClient::new(channel(&worker).await);
        if let Some(encoding) = encoding {
            health = health.send_compressed(encoding);
        }
        for service in ["", "blockmove.v1.SolverService"] {
            let checked = health.check(HealthCheckRequest { service: service.into() }).await;
            assert_eq!(checked.unwrap().into_inner().status(), ServingStatus::Serving);
        }
        // It is short once compressed, and must still be refused.
        let long = health.check(HealthCheckRequest { service: "x".repeat(1 << 20) }).await;
        assert!([Code::OutOfRange, Code::ResourceExhausted].contains(&long.unwrap_err().code()));
        for listed in list_services(&worker, encoding).await {
            assert!(listed.unwrap().contains("blockmove.v1.SolverService"));
        }
    }
    assert!(worker.http_get("/ready").starts_with("HTTP/1.1 200"));
    assert!(worker.http_get("/other").starts_with("HTTP/1.1 404"));
}

#[tokio::test]
async fn a_stream_shows_in_the_metrics_and_in_one_log_line() {
    let mut worker = Worker::start(&["--log-format", "json", "--workers", "3"]);
    let puzzles = [
        standard(),
        standard(),
        standard(),
        from_rows(&["001"]),
        from_rows(&["0010"]),
        from_rows(&["x"]),
    ];
    read_all(send_all(&mut connect(&worker).await, vec![request(puzzles.clone()); 100]).await)
        .await;
    worker.logged_after("stream ended");
    let expected = [
        ("answers_total{outcome=\"solved\"}", 300.0),
        ("answers_total{outcome=\"unreachable\"}", 200.0),
        ("answers_total{outcome=\"invalid\"}", 100.0),
        ("streams_total{status=\"ok\"}", 1.0),
        ("open_streams", 0.0),
        ("in_flight_bytes", 0.0),
        ("workers", 3.0),
        ("call_seconds_count{method=\"SolveBatch\"}", 1.0),
        ("call_seconds_count{method=\"Solve\"}", 0.0),
        ("received_bytes_total", 100.0 * message(puzzles).len() as f64),
        (concat!("build_info{version=\"", env!("CARGO_PKG_VERSION"), "\"}"), 1.0),
    ];
    for (name, value) in expected {
        worker.reaches(name, value).await;
    }
    assert!(
        worker.metric("search_seconds_sum") > 0.0
            && worker.metric("queue_wait_seconds_count") >= 1.0
    );

    let lines: Vec<serde_json::Value> =
        worker.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines.len(), 3);
    assert!(lines[2]["status"] == "ok" && lines[2]["solved"] == 300 && lines[2]["invalid"] == 100);
    for bytes in ["received_bytes", "sent_bytes"] {
        assert_eq!(lines[2][bytes].as_f64(), Some(worker.metric(&format!("{bytes}_total"))));
    }
}

#[tokio::test]
async fn a_calls_id_and_trace_are_logged_bounded_and_escaped_and_the_id_is_echoed() {
    const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let mut worker = Worker::start(&["--log-format", "json"]);
    let connection = RawConnection::open(&worker).await;
    let long = "x".repeat(5000);
    let cases = [
        ("Solve", "job-7", "job-7"),
        ("None", "a\t\u{202e}", r"a\t\xe2\x80\xae"),
        ("Solve", &long, &long[..128]),
    ];
    for (line, (method, id, logged)) in (2..).zip(cases) {
        let headers = [("x-request-id", id), ("traceparent", TRACE)];
        let (sender, receiver) = connection.call_method(method, &headers).await;
        sender.send_all([message([standard()])]);
        let response = receiver.0.await.unwrap();
        assert_eq!(
            response.headers()["x-request-id"].as_bytes(),
            &id.as_bytes()[..id.len().min(128)]
        );
        while worker.log().lines().count() <= line {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
        let line: serde_json::Value =
            serde_json::from_str(worker.log().lines().nth(line).unwrap()).unwrap();
        assert!(line["request_id"] == logged && line["traceparent"] == TRACE, "{line}");
    }
    worker.logged_after("\"method\":\"Solve\"");
    // Two answers of 11 bytes, their prefixes included.
    assert_eq!(worker.metric("sent_bytes_total"), 22.0);
}

#[cfg(unix)]
#[tokio::test]
async fn a_log_that_no_one_reads_loses_lines_and_nothing_else() {
    let mut worker = Worker::spawn(blockmove().arg("serve"), 2);
    let mut stub = connect(&worker).await;
    for _ in 0..6000 {
        assert_eq!(unary(&mut stub, standard()).await.unwrap().move_count, Some(7));
    }
    assert!(worker.http_get("/ready").starts_with("HTTP/1.1 200"));
    assert!((1.0..2000.0).contains(&worker.metric("dropped_log_lines_total")));
    worker.signal("TERM");
    assert!(worker.exit_status().success());
}

#[tokio::test]
async fn the_process_is_measured_and_the_released_buckets_have_others_between() {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let (before, metrics) = (now(), Worker::start(&[]).http_get("/metrics"));
    for (name, plausible) in [
        ("process_cpu_seconds_total ", 1e-4..60.0),
        ("process_resident_memory_bytes ", 1e6..1e9),
        ("process_start_time_seconds ", before..now()),
    ] {
        let value = metrics.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        assert!(plausible.contains(&value.parse::<f64>().unwrap()), "{name}{value}");
    }
    for edge in ["0.000244140625", "0.25", "0.375", "0.5", "0.75", "1", "1024"] {
        assert!(metrics.contains(&format!("{{method=\"Solve\",le=\"{edge}\"}}")), "{edge}");
    }
}
