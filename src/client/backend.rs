//! The engine's backend that searches on workers.

use super::delivery::deliver;
use super::error::ClientError;
use super::solve::Client;
use crate::batch::{BATCH_BYTES, Batch, Capacity, Piece};
use crate::engine::{Backend, Boxed, Job, JobError, Progress};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_stream::Stream;
use tokio_util::task::AbortOnDropHandle;

/// The size of a piece for a worker: about a second of one core's work on mazes. `bytes_out` can be
/// generous, since paths are seldom a tenth as long as their bound, and `PATH_BYTES_HELD` limits
/// those that are.
const PIECE: Capacity = Capacity {
    bytes_in: BATCH_BYTES,
    work: 1 << 28,
    bytes_out: 48 << 20,
    board_bytes_per_query: 16 << 10,
};
/// The memory that a job's pieces share for paths that the caller has not taken yet. A piece that
/// has used its share ends its stream, and opens another for the rest when its turn comes.
const PATH_BYTES_HELD: usize = 16 << 20;
const LEAST_PATH_BYTES_PER_PIECE: usize = 512 << 10;

struct Remote {
    client: Client,
    runtime: Handle,
    /// The job's timeout, and when it passes.
    deadline: Option<(Duration, Instant)>,
}

impl Client {
    /// Solves batches on the workers, with the calls on `runtime`.
    #[doc(hidden)]
    pub fn job<T: Send + 'static>(
        &self,
        runtime: Handle,
        batches: impl Stream<Item = (Batch, T)> + Send + 'static,
    ) -> Job<T> {
        let deadline = self
            .dispatcher
            .timeout
            .and_then(|timeout| Some((timeout, Instant::now().checked_add(timeout)?)));
        Job::new(Remote { client: self.clone(), runtime, deadline }, batches)
    }
}

async fn out_of_time(deadline: Option<(Duration, Instant)>) -> ClientError {
    let Some((timeout, deadline)) = deadline else { return std::future::pending().await };
    tokio::time::sleep_until(deadline).await;
    ClientError::TimedOut { timeout }
}

impl Remote {
    /// Runs a task on the runtime. `failed` makes the result if the task panics, or the runtime has
    /// shut down.
    fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
        failed: fn(JobError) -> T,
    ) -> Boxed<T> {
        let task = AbortOnDropHandle::new(self.runtime.spawn(task));
        Box::pin(async move { task.await.unwrap_or_else(|error| failed(error.into())) })
    }
}

impl Backend for Remote {
    fn capacity(&self) -> Capacity {
        PIECE
    }

    fn depth(&self) -> usize {
        let dispatcher = &self.client.dispatcher;
        dispatcher.streams.unwrap_or_else(|| dispatcher.fleet.streams_wanted())
    }

    fn start(&self, piece: Piece) -> Boxed<Progress> {
        let (Client { dispatcher, settings }, expiry) =
            (self.client.clone(), out_of_time(self.deadline));
        let path_bytes = (PATH_BYTES_HELD / self.depth()).max(LEAST_PATH_BYTES_PER_PIECE);
        let task = async move {
            let (searched, ended) = deliver(dispatcher, settings, &piece, path_bytes, expiry).await;
            (piece.answers(searched).await, ended.err().map(Into::into))
        };
        self.spawn(task, |error| (Default::default(), Some(error)))
    }

    fn expiry(&self) -> Boxed<JobError> {
        let expiry = out_of_time(self.deadline);
        self.spawn(async { expiry.await.into() }, |error| error)
    }
}
