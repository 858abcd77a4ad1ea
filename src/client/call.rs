//! One stream to one worker: writes some puzzles as requests, and reads their answers.

use super::link::Service;
use super::token::Token;
use crate::batch::Batch;
use crate::search::{Answers, Query, Solution};
use crate::wire::proto::solver_service_client::SolverServiceClient;
use crate::wire::{Undecodable, WorkerInfo, proto};
use prost::Message;
use std::ops::ControlFlow;
use std::sync::Arc;
use tokio_stream::Stream;
use tonic::codec::CompressionEncoding;
use tonic::metadata::MetadataMap;
use tonic::{Request, Response, Status, Streaming};

/// A request is closed at about this size, so that on a slow link answers come while the upload
/// goes on. Queries on one board stay together, since each request would have to carry it.
const USUAL_REQUEST_BYTES: usize = 128 << 10;

pub(super) struct CallSettings {
    /// `None` if there is no token, or if the added metadata replaces it.
    pub token: Option<Arc<Token>>,
    pub added: MetadataMap,
    pub compression: Option<CompressionEncoding>,
}

impl CallSettings {
    /// All the metadata that a call carries.
    pub fn metadata(&self) -> MetadataMap {
        let mut metadata = self.added.clone();
        if let Some(token) = &self.token {
            metadata.insert("authorization", token.header());
        }
        metadata
    }
}

/// Limits on one request. A request always holds at least one puzzle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RequestSize {
    pub puzzles: usize,
    pub bytes: usize,
}

/// Receives the results of a call.
pub(super) trait Receiver: Sync {
    /// The worker has sent its response headers. `instance` identifies the worker, if it has said.
    fn accepted(&self, _instance: Option<u32>) {}

    /// The next answers. A break cancels the call.
    fn answered(&self, _answers: Answers) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// A receiver that discards everything.
impl Receiver for () {}

pub(super) struct Call<'a> {
    pub settings: &'a CallSettings,
    /// Valid puzzles only. Their ids are not sent, since answers come in order.
    pub puzzles: Batch,
    pub as_stacks: bool,
    pub size: RequestSize,
}

/// The bytes that a puzzle adds to a `SolveBatch` request.
pub(super) fn request_bytes(puzzle: &proto::Puzzle) -> usize {
    let length = puzzle.encoded_len();
    1 + prost::length_delimiter_len(length) + length
}

/// A request for as many of the first puzzles as fit, and how many that is.
fn first_batch(puzzles: &Batch, size: RequestSize) -> (proto::SolveBatchRequest, usize) {
    let (mut request, mut bytes) = (proto::SolveBatchRequest::default(), 0);
    for puzzle in puzzles.queries().take(size.puzzles).map(proto::Puzzle::from) {
        bytes += request_bytes(&puzzle);
        if bytes > size.bytes.min(USUAL_REQUEST_BYTES) && !request.puzzles.is_empty() {
            break;
        }
        request.puzzles.push(puzzle);
    }
    let count = request.puzzles.len();
    (request, count)
}

fn first_stack(puzzles: &Batch, size: RequestSize) -> (proto::SolveStacksRequest, usize) {
    let stack = puzzles.leading_stack(size.puzzles, size.bytes, USUAL_REQUEST_BYTES);
    let count = stack.count as usize;
    (stack.into(), count)
}

impl Call<'_> {
    /// The size of the request that would begin at a row.
    pub fn request_at(&self, row: usize) -> RequestSize {
        fn size_of((request, puzzles): (impl Message, usize)) -> RequestSize {
            RequestSize { puzzles, bytes: request.encoded_len() }
        }
        let rest = self.puzzles.slice(row..self.puzzles.len());
        if self.as_stacks {
            size_of(first_stack(&rest, self.size))
        } else {
            size_of(first_batch(&rest, self.size))
        }
    }

    /// Makes the call. `receive` gets the answers of each response as it comes, and can end the
    /// call by returning `Break`.
    pub async fn run(
        &self,
        channel: Service,
        accepted: impl FnOnce(Option<WorkerInfo>),
        receive: impl FnMut(Answers) -> ControlFlow<()>,
    ) -> Result<(), Status> {
        // One answer can be as long as the largest board that a worker may be set to take.
        let mut stub =
            SolverServiceClient::new(channel).max_decoding_message_size(i32::MAX as usize);
        if let Some(encoding) = self.settings.compression {
            stub = stub.send_compressed(encoding).accept_compressed(encoding);
        }
        if self.as_stacks {
            let response = stub.solve_stacks(self.request(first_stack)).await?;
            self.read(response, read_stack, accepted, receive).await
        } else {
            let response = stub.solve_batch(self.request(first_batch)).await?;
            self.read(response, read_batch, accepted, receive).await
        }
    }

    /// Each message is made only when the connection is ready for it.
    fn request<M>(
        &self,
        first: fn(&Batch, RequestSize) -> (M, usize),
    ) -> Request<impl Stream<Item = M> + use<M>> {
        let (mut unsent, size) = (self.puzzles.clone(), self.size);
        let messages = std::iter::from_fn(move || {
            let (message, count) = (!unsent.is_empty()).then(|| first(&unsent, size))?;
            unsent = unsent.slice(count..unsent.len());
            Some(message)
        });
        Request::from_parts(
            self.settings.metadata(),
            Default::default(),
            tokio_stream::iter(messages),
        )
    }

    async fn read<M>(
        &self,
        response: Response<Streaming<M>>,
        decode: fn(M, u64, &Batch) -> Result<Answers, Undecodable>,
        accepted: impl FnOnce(Option<WorkerInfo>),
        mut receive: impl FnMut(Answers) -> ControlFlow<()>,
    ) -> Result<(), Status> {
        accepted(WorkerInfo::from_metadata(response.metadata()));
        let (mut responses, mut answered) = (response.into_inner(), 0);
        while let Some(response) = responses.message().await? {
            let owed = self.puzzles.slice(answered..self.puzzles.len());
            let answers = decode(response, answered as u64, &owed)
                .map_err(|error| Status::data_loss(error.0))?;
            answered += answers.len();
            if receive(answers).is_break() {
                return Ok(());
            }
        }
        match answered == self.puzzles.len() {
            true => Ok(()),
            false => Err(Status::unavailable("the stream ended with answers still owed")),
        }
    }
}

const OUT_OF_ORDER: Undecodable = Undecodable("an answer is out of order");

fn read_stack(
    response: proto::SolveStacksResponse,
    index: u64,
    owed: &Batch,
) -> Result<Answers, Undecodable> {
    let count = response.move_counts.len() / 4;
    if response.first_index != index || count > owed.len() {
        return Err(OUT_OF_ORDER);
    }
    let rows = owed.slice(0..count);
    let has_paths = rows.segments().any(|segment| segment.with_path() == Some(true));
    response.into_answers(rows.queries().take_while(|_| has_paths).map(|query| query.with_path))
}

fn read_batch(
    response: proto::SolveBatchResponse,
    index: u64,
    owed: &Batch,
) -> Result<Answers, Undecodable> {
    let (mut answers, mut queries) = (Answers::default(), owed.queries());
    for (index, answer) in (index..).zip(response.answers) {
        let Query { puzzle, with_path, attempt } =
            queries.next().filter(|_| answer.index == index).ok_or(OUT_OF_ORDER)?;
        let mut answer = answer.into_result(with_path)?;
        // The wire carries moves as numbers, so the attempt is replayed here to quote an unknown
        // move as it was written.
        if let Ok(Solution { verdict: Some(verdict), .. }) = &mut answer
            && let Some(replayed) = attempt.and_then(|attempt| puzzle.replay(attempt, &|| false))
        {
            (verdict.end, verdict.failure) = replayed;
        }
        answers.push(answer);
    }
    Ok(answers)
}
