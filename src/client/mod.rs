//! A `SolveBatch` client that loses nothing.
//!
//! Tasks are cut into batches, and each batch is one short stream. That spreads them over
//! workers and through load balancers, and lets a draining worker finish quickly. A batch is
//! read whole whether or not the caller is reading, so a paused caller never stalls a worker.

mod builder;
mod call;
mod resend;

pub use builder::{ClientBuilder, Compression};

use crate::puzzle::{Answer, Outcome, Task};
use crate::task_list::TaskList;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tokio_util::task::AbortOnDropHandle;

/// A batch closes once its tasks and their longest possible answers pass this size.
pub(crate) const BATCH_BYTES: usize = 512 << 10;

/// Why a client could not be built, or could not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// A URL, a token or a certificate cannot be used.
    #[error("{0}")]
    Settings(String),
    /// A worker refused the work in a way that resending would not cure.
    #[error("{server} refused the work: {cause}")]
    #[non_exhaustive]
    Refused {
        /// The worker's URL.
        server: String,
        /// The status and its message.
        cause: String,
    },
    /// No worker answered anything for the whole retry time.
    #[error("no worker could be reached; the last try, at {server}, ended with: {cause}")]
    #[non_exhaustive]
    GaveUp {
        /// The URL last tried.
        server: String,
        /// How that try failed.
        cause: String,
    },
}

/// A batch's answers: all of them, or a gapless run and the reason for the rest.
pub(crate) type BatchResult = (call::Results, Result<(), ClientError>);

type Batch = (Arc<TaskList>, AbortOnDropHandle<BatchResult>);

/// Solves tasks on one or more workers, in order, and resends what a broken stream left
/// unanswered. Clones share their connections.
///
/// ```no_run
/// use blockmove::{Board, Client, Puzzle, Task};
/// use tokio_stream::StreamExt;
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let client = Client::builder(["http://127.0.0.1:50051"]).build()?;
/// let board = Board::from_rows(["000", "000", "000"])?;
/// let task = Task::from(Puzzle::new(board, None, None)?);
/// let mut answers = client.solve(tokio_stream::iter([task]));
/// while let Some(answer) = answers.next().await {
///     println!("{:?}", answer?.outcome.move_count());
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Client {
    fleet: Arc<resend::Fleet>,
    streams: usize,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// Starts from the URLs of workers or load balancers: `http://HOST:PORT`,
    /// `https://HOST:PORT`, `unix:PATH`, or plain `HOST:PORT`.
    pub fn builder(urls: impl IntoIterator<Item: Into<String>>) -> ClientBuilder {
        ClientBuilder::new(urls.into_iter().map(Into::into).collect())
    }

    /// One answer for each task, in order and in bounded memory. Tasks that are ready are sent
    /// together; none waits for more. An error is the last item, and every task before it was
    /// answered. Dropping the stream cancels the work.
    ///
    /// # Panics
    /// Outside a tokio runtime; and when `tasks` panics, so that it is not taken for their end.
    pub fn solve<S>(
        &self,
        tasks: S,
    ) -> impl Stream<Item = Result<Answer, ClientError>> + Send + Unpin + use<S>
    where
        S: Stream<Item = Task> + Send + 'static,
    {
        let (batches, under_way) = mpsc::channel(self.streams);
        let (answers, receiver) = mpsc::channel(1024);
        // Unconstrained, since tokio's cooperative yield would pass for a lull in the tasks.
        let feeding = tokio::task::unconstrained(self.clone().feed(tasks, batches));
        let feeding = AbortOnDropHandle::new(tokio::spawn(feeding));
        let collecting = AbortOnDropHandle::new(tokio::spawn(collect(under_way, feeding, answers)));
        ReceiverStream::new(receiver).map(move |item: Result<_, tokio::task::JoinError>| {
            let _alive = &collecting;
            item.unwrap_or_else(|error| panic!("the client's task failed: {error}"))
        })
    }

    /// How many batches to keep under way.
    pub(crate) fn streams(&self) -> usize {
        self.streams
    }

    /// Starts on one batch at once.
    pub(crate) fn start(&self, tasks: Arc<TaskList>) -> AbortOnDropHandle<BatchResult> {
        let fleet = Arc::clone(&self.fleet);
        AbortOnDropHandle::new(tokio::spawn(async move { fleet.solve(&tasks).await }))
    }

    async fn feed(self, tasks: impl Stream<Item = Task>, batches: mpsc::Sender<Batch>) {
        let mut tasks = pin!(tasks.fuse());
        while let (Ok(room), Some(first)) = (batches.reserve().await, tasks.next().await) {
            let (mut batch, mut next) = (TaskList::default(), Some(first));
            while let Some(task) = next {
                batch.push(&task.id, (&task).into());
                next = if batch.weight() < BATCH_BYTES { at_hand(tasks.as_mut()) } else { None };
            }
            let batch = Arc::new(batch);
            room.send((Arc::clone(&batch), self.start(batch)));
        }
    }
}

/// The next task if it is ready. Some streams yield now and then though they have more.
fn at_hand(mut tasks: Pin<&mut impl Stream<Item = Task>>) -> Option<Task> {
    (0..2).find_map(|_| match tasks.as_mut().poll_next(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(task) => task,
        Poll::Pending => None,
    })
}

async fn collect(
    mut under_way: mpsc::Receiver<Batch>,
    feeding: AbortOnDropHandle<()>,
    out: mpsc::Sender<Result<Result<Answer, ClientError>, tokio::task::JoinError>>,
) {
    let pass_on = async {
        while let Some((tasks, batch)) = under_way.recv().await {
            let (results, ended) = batch.await?;
            for (index, result) in results.into_iter().enumerate() {
                let id = tasks.id(index).to_owned();
                let answer = match result {
                    Ok(solution) => solution.into_answer(id),
                    Err(invalid) => {
                        Answer { id, outcome: Outcome::Invalid(invalid), verdict: None }
                    }
                };
                let _ = out.send(Ok(Ok(answer))).await;
            }
            if let Err(error) = ended {
                let _ = out.send(Ok(Err(error))).await;
                return Ok(());
            }
        }
        feeding.await
    };
    if let Err(panicked) = pass_on.await {
        let _ = out.send(Err(panicked)).await;
    }
}
