//! One stream to one worker: writes some tasks as requests, and reads their answers.

use crate::puzzle::Invalid;
use crate::search::Solution;
use crate::task_list::TaskList;
use crate::wire::proto::{self, solver_service_client::SolverServiceClient};
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Request, Status};

pub(super) type Stub = SolverServiceClient<Channel>;

/// What became of each task of a batch so far.
pub(super) type Results = Vec<Result<Solution, Invalid>>;

/// Sends the tasks that have no result yet, and appends theirs as they come.
pub(super) async fn solve_rest(
    mut stub: Stub,
    authorization: Option<&AsciiMetadataValue>,
    tasks: &TaskList,
    results: &mut Results,
) -> Result<(), Status> {
    let first = results.len();
    let puzzles =
        (first..tasks.len()).map(|task| proto::Puzzle::new(tasks.id(task), tasks.query(task)));
    let mut request =
        Request::new(tokio_stream::once(proto::SolveBatchRequest { puzzles: puzzles.collect() }));
    if let Some(authorization) = authorization {
        request.metadata_mut().insert("authorization", authorization.clone());
    }
    let mut responses = stub.solve_batch(request).await?.into_inner();
    while let Some(response) = responses.message().await? {
        for answer in response.answers {
            if results.len() == tasks.len() || answer.index != (results.len() - first) as u64 {
                return Err(Status::data_loss("an answer is out of order"));
            }
            let result = answer.into_result(tasks.query(results.len()).with_path);
            results.push(result.map_err(|error| Status::data_loss(error.0))?);
        }
    }
    match results.len() < tasks.len() {
        true => Err(Status::unavailable("the stream ended with answers still owed")),
        false => Ok(()),
    }
}
