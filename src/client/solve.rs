//! The public client: cuts a caller's stream into batches, and gives their answers back in order.

use super::call::Results;
use super::error::ClientError;
use super::resend::{BatchResult, Dispatcher};
use super::tasks::{BATCH_BYTES, Tasks, stack_batch_length};
use crate::puzzle::{Answer, INVALID, Invalid, Move, Outcome, Stack, Task, UNREACHABLE};
use crate::task_list::TaskList;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::JoinError;
use tokio_stream::wrappers::ReceiverStream;
use tokio_stream::{Stream, StreamExt};
use tokio_util::task::AbortOnDropHandle;

/// A batch under way. It gives the items for the caller, and why there are no more if so.
type UnderWay<T> = AbortOnDropHandle<(Vec<T>, Result<(), ClientError>)>;

const STREAMS_PER_WORKER: usize = 4;
pub const MOST_STREAMS: usize = 4096;

/// A batch's place in a [`Window`]. It is held until the batch's answers are taken.
pub(crate) type Place = OwnedSemaphorePermit;

/// Bounds the batches that one caller has under way. By default it widens as workers are found.
pub(crate) struct Window {
    client: Client,
    places: Arc<Semaphore>,
    size: usize,
}

impl Window {
    pub fn new(client: Client) -> Self {
        Self { client, places: Arc::new(Semaphore::new(0)), size: 0 }
    }

    pub async fn enter(&mut self) -> Place {
        let more = self.client.streams_wanted().saturating_sub(self.size);
        self.places.add_permits(more);
        self.size += more;
        Arc::clone(&self.places).acquire_owned().await.expect("it is never closed")
    }
}

/// The answers to a run of one [`Stack`]'s puzzles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackAnswers {
    /// The first puzzle's position among those of all the stacks, from 0.
    pub first_index: u64,
    /// For each puzzle: its least moves, -1 if it is unreachable, or -2 if it is invalid.
    pub move_counts: Vec<i32>,
    /// The solved puzzles' paths back to back, if the stack asked for them.
    pub paths: Vec<Move>,
    /// The position of each invalid puzzle, and why it is.
    pub invalid: Vec<(u64, Invalid)>,
}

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
    pub(super) dispatcher: Arc<Dispatcher>,
    pub(super) streams: Option<usize>,
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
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
        let (batches, under_way) = mpsc::channel(MOST_STREAMS);
        in_order(self.clone().feed_tasks(tasks, batches), under_way, 1024)
    }

    /// As [`Client::solve`], for arrays of puzzles. It gives each stack's answers in one or more
    /// runs, and allocates nothing for each puzzle. A stack should hold thousands.
    ///
    /// ```no_run
    /// use blockmove::{Client, Stack};
    /// use tokio_stream::StreamExt;
    ///
    /// # async fn example(walls: Vec<u8>) -> Result<(), Box<dyn std::error::Error>> {
    /// let client = Client::builder(["http://127.0.0.1:50051"]).build()?;
    /// let stack = Stack::new(50_000, 10, 10, walls)?;
    /// let mut runs = client.solve_stacks(tokio_stream::once(stack));
    /// while let Some(run) = runs.next().await {
    ///     println!("{:?}", run?.move_counts);
    /// }
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Panics
    /// As [`Client::solve`] does.
    pub fn solve_stacks<S>(
        &self,
        stacks: S,
    ) -> impl Stream<Item = Result<StackAnswers, ClientError>> + Send + Unpin + use<S>
    where
        S: Stream<Item = Stack> + Send + 'static,
    {
        let (batches, under_way) = mpsc::channel(MOST_STREAMS);
        in_order(self.clone().feed_stacks(stacks, batches), under_way, 1)
    }

    /// How many batches one caller should have under way, given the workers found so far.
    pub(crate) fn streams_wanted(&self) -> usize {
        self.streams.unwrap_or_else(|| {
            (STREAMS_PER_WORKER * self.dispatcher.fleet.size()).min(MOST_STREAMS)
        })
    }

    #[cfg(feature = "_binding")]
    pub(crate) async fn finish(&self, tasks: Tasks) -> BatchResult {
        self.dispatcher.solve(tasks).await
    }

    /// Starts on one batch at once.
    pub(crate) fn start(&self, tasks: Tasks) -> AbortOnDropHandle<BatchResult> {
        self.start_then(tasks, |results| results)
    }

    fn start_then<T: Send + 'static>(
        &self,
        tasks: Tasks,
        convert: impl FnOnce(Results) -> Vec<T> + Send + 'static,
    ) -> UnderWay<T> {
        let dispatcher = Arc::clone(&self.dispatcher);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let (results, ended) = dispatcher.solve(tasks).await;
            (convert(results), ended)
        }))
    }

    async fn feed_tasks(
        self,
        tasks: impl Stream<Item = Task>,
        batches: mpsc::Sender<(Place, UnderWay<Answer>)>,
    ) {
        let (mut tasks, mut window) = (pin!(tasks.fuse()), Window::new(self.clone()));
        while let (place, Ok(room), Some(first)) =
            (window.enter().await, batches.reserve().await, tasks.next().await)
        {
            let (mut batch, mut ids, mut next) = (TaskList::default(), Vec::new(), Some(first));
            while let Some(task) = next {
                batch.push(&task.id, (&task).into());
                ids.push(task.id);
                next = if batch.weight() < BATCH_BYTES { at_hand(tasks.as_mut()) } else { None };
            }
            room.send((
                place,
                self.start_then(Tasks::List(Arc::new(batch)), |results| {
                    let answers = results.into_iter().zip(ids).map(|(result, id)| match result {
                        Ok(solution) => solution.into_answer(id),
                        Err(invalid) => {
                            Answer { id, outcome: Outcome::Invalid(invalid), verdict: None }
                        }
                    });
                    answers.collect()
                }),
            ));
        }
    }

    async fn feed_stacks(
        self,
        stacks: impl Stream<Item = Stack>,
        batches: mpsc::Sender<(Place, UnderWay<StackAnswers>)>,
    ) {
        let (mut stacks, mut window, mut first_index) =
            (pin!(stacks), Window::new(self.clone()), 0);
        while let Some(stack) = stacks.next().await {
            let (stack, count) = (stack.view(), stack.count as usize);
            let length = stack_batch_length(
                stack.height,
                stack.width,
                stack.shares_board(),
                stack.with_path,
            );
            for first in (0..count).step_by(length) {
                let (place, Ok(room)) = (window.enter().await, batches.reserve().await) else {
                    return;
                };
                let part = Tasks::Stack(Arc::new(stack.part(first..count.min(first + length))));
                let run = StackAnswers {
                    first_index: first_index + first as u64,
                    ..StackAnswers::default()
                };
                room.send((place, self.start_then(part, |results| run.filled(results))));
            }
            first_index += count as u64;
        }
    }
}

impl StackAnswers {
    /// Gives nothing rather than an empty run.
    fn filled(mut self, results: Results) -> Vec<Self> {
        for (index, result) in (self.first_index..).zip(results) {
            match result {
                Ok(solution) => {
                    self.move_counts
                        .push(solution.move_count.map_or(UNREACHABLE, |count| count as i32));
                    self.paths.extend(solution.path.into_iter().flatten());
                }
                Err(invalid) => {
                    self.move_counts.push(INVALID);
                    self.invalid.push((index, invalid));
                }
            }
        }
        if self.move_counts.is_empty() { Vec::new() } else { vec![self] }
    }
}

/// The next task if it is ready. Some streams yield now and then though they have more.
fn at_hand(mut tasks: Pin<&mut impl Stream<Item = Task>>) -> Option<Task> {
    (0..2).find_map(|_| match tasks.as_mut().poll_next(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(task) => task,
        Poll::Pending => None,
    })
}

/// Runs `feeding`, and gives the items of the batches that it starts, holding `capacity` ready.
fn in_order<T: Send + 'static, F: Future<Output = ()> + Send + 'static>(
    feeding: F,
    mut under_way: mpsc::Receiver<(Place, UnderWay<T>)>,
    capacity: usize,
) -> impl Stream<Item = Result<T, ClientError>> + Send + Unpin + use<T, F> {
    // Unconstrained, since tokio's cooperative yield would pass for a lull in the tasks.
    let feeding = AbortOnDropHandle::new(tokio::spawn(tokio::task::unconstrained(feeding)));
    let (out, receiver) = mpsc::channel::<Result<_, JoinError>>(capacity);
    let collecting = AbortOnDropHandle::new(tokio::spawn(async move {
        let pass_on = async {
            while let Some((_place, batch)) = under_way.recv().await {
                let (items, ended) = batch.await?;
                for item in items {
                    let _ = out.send(Ok(Ok(item))).await;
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
    }));
    ReceiverStream::new(receiver).map(move |item| {
        let _alive = &collecting;
        item.unwrap_or_else(|error| panic!("the client's task failed: {error}"))
    })
}
