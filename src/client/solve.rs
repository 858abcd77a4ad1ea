//! The public client: turns a caller's stream into the engine's batches, and its answers back.

use super::call::CallSettings;
use super::delivery::Dispatcher;
use super::error::ClientError;
use crate::batch::{Batch, BatchBuilder};
use crate::engine::Answered;
use crate::puzzle::{Answer, Invalid, Move, Outcome, Stack, Task};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio_stream::{Stream, StreamExt};
use tokio_util::task::AbortOnDropHandle;

/// The answers to some consecutive puzzles of one [`Stack`].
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
    pub(super) settings: Arc<CallSettings>,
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
        let mut tasks = Box::pin(tasks.fuse());
        let batches = PollFn(move |cx: &mut Context| poll_batch(tasks.as_mut(), cx));
        self.run(batches, |Answered { rows, answers, .. }| {
            answers.into_iter().enumerate().map(move |(row, answer)| {
                let id = String::from_utf8_lossy(rows.id(row)).into_owned();
                match answer {
                    Ok(solution) => solution.into_answer(id),
                    Err(invalid) => {
                        Answer { id, outcome: Outcome::Invalid(invalid), verdict: None }
                    }
                }
            })
        })
    }

    /// As [`Client::solve`], for arrays of puzzles. It gives each stack's answers in one or more
    /// parts, and allocates nothing for each puzzle. A stack should hold thousands.
    ///
    /// ```no_run
    /// use blockmove::{Client, Stack};
    /// use tokio_stream::StreamExt;
    ///
    /// # async fn example(walls: Vec<u8>) -> Result<(), Box<dyn std::error::Error>> {
    /// let client = Client::builder(["http://127.0.0.1:50051"]).build()?;
    /// let stack = Stack::new(50_000, 10, 10, walls)?;
    /// let mut parts = client.solve_stacks(tokio_stream::once(stack));
    /// while let Some(part) = parts.next().await {
    ///     println!("{:?}", part?.move_counts);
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
        let (mut stacks, mut latest, mut next_index) = (Box::pin(stacks), None, 0);
        let batches = PollFn(move |cx: &mut Context| {
            loop {
                if let Some(batch) = latest.as_mut().and_then(Iterator::next) {
                    return Poll::Ready(Some(batch));
                }
                let Some(stack) = ready!(stacks.as_mut().poll_next(cx)) else {
                    return Poll::Ready(None);
                };
                latest = Some(stack.into_batches());
            }
        });
        self.run(batches, move |Answered { answers, .. }| {
            let first_index = next_index;
            next_index += answers.len() as u64;
            let placed = |(row, invalid)| (first_index + row as u64, invalid);
            let part = StackAnswers {
                first_index,
                move_counts: answers.move_counts,
                paths: answers.paths.into_iter().flat_map(|(_, path)| path).collect(),
                invalid: answers.invalid.into_iter().map(placed).collect(),
            };
            (next_index > first_index).then_some(part).into_iter()
        })
    }

    /// Runs a job on a task of its own, so that it goes ahead while the caller does other things.
    fn run<B, F, I>(
        &self,
        batches: B,
        mut items_of: F,
    ) -> impl Stream<Item = Result<I::Item, ClientError>> + Send + Unpin + use<B, F, I>
    where
        B: Stream<Item = Batch> + Send + 'static,
        F: FnMut(Answered<()>) -> I + Send + Unpin,
        I: Iterator + Send + Unpin,
    {
        let mut job = self.job(Handle::current(), batches.map(|batch| (batch, ())));
        let (sender, mut receiver) = mpsc::channel(1);
        // Unconstrained, since a cooperative yield by tokio would look like a pause in the input,
        // and send the batch off early.
        let mut running =
            Some(AbortOnDropHandle::new(tokio::spawn(tokio::task::unconstrained(async move {
                while let (Ok(room), Some(answered)) = (sender.reserve().await, job.next().await) {
                    room.send(answered);
                }
            }))));
        let (mut items, mut error) = (None::<I>, None::<crate::engine::JobError>);
        PollFn(move |cx: &mut Context| {
            loop {
                if let Some(item) = items.as_mut().and_then(Iterator::next) {
                    return Poll::Ready(Some(Ok(item)));
                } else if let Some(error) = error.take() {
                    let error = error
                        .downcast()
                        .unwrap_or_else(|error| panic!("the client's task failed: {error}"));
                    return Poll::Ready(Some(Err(*error)));
                } else if let Some(mut answered) = ready!(receiver.poll_recv(cx)) {
                    error = answered.error.take();
                    items = Some(items_of(answered));
                } else if let Some(task) = &mut running {
                    error = ready!(Pin::new(task).poll(cx)).err().map(Into::into);
                    running = None;
                } else {
                    return Poll::Ready(None);
                }
            }
        })
    }
}

/// A batch of the tasks that are ready.
fn poll_batch(
    mut tasks: Pin<&mut impl Stream<Item = Task>>,
    cx: &mut Context,
) -> Poll<Option<Batch>> {
    let (mut builder, mut next) = (BatchBuilder::default(), ready!(tasks.as_mut().poll_next(cx)));
    while let Some(task) = next.take() {
        builder.push(task.id.as_bytes(), Ok((&task).into()));
        // Some streams yield now and then though they have more, so each gets a second chance.
        for _ in 0..2 {
            if next.is_none()
                && !builder.is_full()
                && let Poll::Ready(task) = tasks.as_mut().poll_next(cx)
            {
                next = task;
            }
        }
    }
    Poll::Ready((builder.rows() > 0).then(|| builder.finish()))
}

/// A stream made of its `poll_next`.
struct PollFn<F>(F);

impl<T, F: FnMut(&mut Context) -> Poll<Option<T>> + Unpin> Stream for PollFn<F> {
    type Item = T;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<T>> {
        (self.0)(cx)
    }
}
