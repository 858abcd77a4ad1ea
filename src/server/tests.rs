//! The one test that needs a fault inside the server. The rest, in tests/, run the real binary.

use super::*;
use crate::wire::proto::{Puzzle, SolveBatchRequest, solver_service_client::SolverServiceClient};
use clap::Parser;

pub(super) const ID_THAT_PANICS: &str = "panic, please";

#[tokio::test]
async fn a_panic_fails_its_stream_after_the_earlier_answers_and_costs_no_worker() {
    let flags = crate::cli::ServeArgs::parse_from(["serve", "--listen", "127.0.0.1:0"]);
    let pool = Pool::new(std::num::NonZeroUsize::new(1)).unwrap();
    let server = Server::bind(flags.config().unwrap(), pool).await.unwrap();
    let url = format!("http://{}", server.listener.address().unwrap());
    tokio::spawn(server.run(std::future::pending()));
    let mut client = SolverServiceClient::connect(url).await.unwrap();

    for _ in 0..3 {
        let puzzle =
            |id: &str| Puzzle { id: id.into(), rows: vec!["000".into()], ..Puzzle::default() };
        let puzzles = ["a", "b", ID_THAT_PANICS, "c"].map(puzzle).into();
        let response = client.solve_batch(tokio_stream::once(SolveBatchRequest { puzzles })).await;
        let mut stream = response.unwrap().into_inner();
        let answers = stream.message().await.unwrap().unwrap().answers;
        let answered: Vec<_> =
            answers.iter().map(|answer| (answer.id.as_str(), answer.move_count)).collect();
        assert_eq!(answered, [("a", Some(1)), ("b", Some(1))]);
        assert_eq!(stream.message().await.unwrap_err().code(), tonic::Code::Internal);
    }
}
