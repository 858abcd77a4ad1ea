//! What gRPC's specification asks of a server.

use crate::support::calls::*;
use crate::support::process::Worker;
use tonic::Code;

#[tokio::test]
async fn only_a_post_of_grpc_is_a_call() {
    let worker = Worker::start(&[]);
    let connection = RawConnection::open(&worker).await;
    let cases = [
        ("GET", Some("application/grpc"), 405),
        ("PUT", Some("application/grpc"), 405),
        ("POST", None, 415),
        ("POST", Some("application/json"), 415),
        ("POST", Some("application/grpc+json"), 415),
        ("POST", Some("application/grpc-web"), 415),
        ("POST", Some("application/grpc+proto"), 200),
        ("POST", Some("Application/GRPC; charset=utf-8"), 200),
    ];
    for path in ["blockmove.v1.SolverService/Solve", "grpc.health.v1.Health/Check"] {
        for (method, content_type, code) in cases {
            let mut request = http::Request::builder().method(method);
            if let Some(content_type) = content_type {
                request = request.header("content-type", content_type);
            }
            let (sender, receiver) = connection.send(request.uri(format!("http://w/{path}"))).await;
            sender.send_all([message([])]);
            assert_eq!(
                receiver.0.await.unwrap().status(),
                code,
                "{method} {content_type:?} {path}"
            );
        }
    }
    assert_eq!(worker.metric("answers_total{outcome=\"solved\"}"), 0.0);
}

#[tokio::test]
async fn a_method_has_exactly_one_path() {
    let worker = Worker::start(&[]);
    let connection = RawConnection::open(&worker).await;
    for name in ["x/Solve", "/SolveBatch", "Solve/", "solve", "Solve/Solve", ""] {
        let (sender, receiver) = connection.call_method(name, &[]).await;
        sender.send_all([message([standard()])]);
        let (answers, status) = receiver.read_all().await;
        assert_eq!((answers.len(), status.code()), (0, Code::Unimplemented), "{name}");
    }
}

#[tokio::test]
async fn a_unary_call_takes_exactly_one_message() {
    let worker = Worker::start(&[]);
    let connection = RawConnection::open(&worker).await;
    for (count, code, words) in
        [(0, Code::Internal, "no message"), (1, Code::Ok, ""), (2, Code::Internal, "one message")]
    {
        let (sender, receiver) = connection.call_method("Solve", &[]).await;
        sender.send_all(vec![message([standard()]); count]);
        let (answers, status) = receiver.read_all().await;
        assert_status(&status, code, words);
        assert_eq!(answers.len(), usize::from(count == 1));
    }
}
