//! One stream to one worker: writes some tasks as requests, and reads their answers.

use super::requests::{self, RequestLimits};
use super::tasks::Tasks;
use crate::puzzle::Invalid;
use crate::search::Solution;
use crate::wire::Undecodable;
use crate::wire::proto::solver_service_client::SolverServiceClient;
use std::ops::Range;
use tokio_stream::Stream;
use tonic::codec::CompressionEncoding;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::Channel;
use tonic::{Request, Status};

/// What became of some tasks, in order.
pub(super) type Results = Vec<Result<Solution, Invalid>>;

pub(super) struct CallSettings {
    pub authorization: Option<AsciiMetadataValue>,
    pub compression: Option<CompressionEncoding>,
}

pub(super) struct Call<'a> {
    pub settings: &'a CallSettings,
    pub tasks: Tasks,
    /// The tasks to send.
    pub range: Range<usize>,
    pub as_stacks: bool,
    pub limits: RequestLimits,
}

impl Call<'_> {
    /// Hands `receive` the results of each response as it comes.
    pub async fn run(
        self,
        channel: Channel,
        mut receive: impl FnMut(Results),
    ) -> Result<(), Status> {
        // One answer can be as long as the largest board that a worker may be set to take.
        let mut stub =
            SolverServiceClient::new(channel).max_decoding_message_size(i32::MAX as usize);
        if let Some(encoding) = self.settings.compression {
            stub = stub.send_compressed(encoding).accept_compressed(encoding);
        }
        let mut owed = self.range.clone();
        if self.as_stacks {
            let request = self.request(requests::next_stack);
            let mut responses = stub.solve_stacks(request).await?.into_inner();
            while let Some(response) = responses.message().await? {
                self.expect(&owed, response.first_index, response.move_counts.len() / 4)?;
                let with_path = !owed.is_empty() && self.tasks.with_path(owed.start);
                let results = response.into_results(with_path).map_err(unreadable)?;
                owed.start += results.len();
                receive(results);
            }
        } else {
            let request = self.request(requests::next_batch);
            let mut responses = stub.solve_batch(request).await?.into_inner();
            while let Some(response) = responses.message().await? {
                let mut results = Vec::with_capacity(response.answers.len());
                for answer in response.answers {
                    self.expect(&owed, answer.index, 1)?;
                    let with_path = self.tasks.with_path(owed.start);
                    let mut result = answer.into_result(with_path).map_err(unreadable)?;
                    // The wire has only numbers for moves, so an unknown word is quoted here.
                    if let Ok(Solution { verdict: Some(verdict), .. }) = &mut result
                        && let Some(replayed) = self.tasks.replay(owed.start)
                    {
                        (verdict.end, verdict.failure) = replayed;
                    }
                    results.push(result);
                    owed.start += 1;
                }
                receive(results);
            }
        }
        match owed.is_empty() {
            true => Ok(()),
            false => Err(Status::unavailable("the stream ended with answers still owed")),
        }
    }

    /// Each message is made only when the connection is ready for it.
    fn request<M>(
        &self,
        next: fn(&Tasks, &mut Range<usize>, RequestLimits) -> M,
    ) -> Request<impl Stream<Item = M> + use<M>> {
        let (tasks, mut unsent, limits) = (self.tasks.clone(), self.range.clone(), self.limits);
        let messages = std::iter::from_fn(move || {
            (!unsent.is_empty()).then(|| next(&tasks, &mut unsent, limits))
        });
        let mut request = Request::new(tokio_stream::iter(messages));
        if let Some(authorization) = &self.settings.authorization {
            request.metadata_mut().insert("authorization", authorization.clone());
        }
        request
    }

    fn expect(&self, owed: &Range<usize>, index: u64, count: usize) -> Result<(), Status> {
        match index == (owed.start - self.range.start) as u64 && count <= owed.len() {
            true => Ok(()),
            false => Err(Status::data_loss("an answer is out of order")),
        }
    }
}

fn unreadable(error: Undecodable) -> Status {
    Status::data_loss(error.0)
}
