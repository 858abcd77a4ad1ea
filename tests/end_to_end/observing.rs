//! Health, reflection, metrics and logs.

use crate::support::calls::*;
use crate::support::process::Worker;
use tonic::Status;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// What reflection v1 and v1alpha each list.
pub async fn list_services(worker: &Worker) -> [Result<String, Status>; 2] {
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
async fn health_and_both_reflections_answer() {
    let worker = Worker::start(&[]);
    for service in ["", "blockmove.v1.SolverService"] {
        let checked = HealthClient::new(channel(&worker).await)
            .check(HealthCheckRequest { service: service.into() })
            .await;
        assert_eq!(checked.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    for listed in list_services(&worker).await {
        assert!(listed.unwrap().contains("blockmove.v1.SolverService"));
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
    read_all(send_all(&mut connect(&worker).await, vec![request(puzzles); 100]).await).await;
    worker.logged_after("stream ended");
    let expected = [
        ("answers_total{outcome=\"solved\"}", 300.0),
        ("answers_total{outcome=\"unreachable\"}", 200.0),
        ("answers_total{outcome=\"invalid\"}", 100.0),
        ("streams_total{status=\"ok\"}", 1.0),
        ("open_streams", 0.0),
        ("in_flight_bytes", 0.0),
        ("workers", 3.0),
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
}
