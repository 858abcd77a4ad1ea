//! The engine behind the command, the Rust client and Python. A `Job` takes batches, and returns
//! their answers in order. Its `Backend` decides where the pieces are searched: in this process, or
//! on workers.

#[cfg(feature = "_front_ends")]
mod blocking;
#[cfg(feature = "_front_ends")]
mod gather;
#[cfg(feature = "_front_ends")]
mod local;
#[cfg(test)]
mod tests;

#[cfg(feature = "_front_ends")]
pub use {
    blocking::wait,
    gather::{Gatherer, gather},
    local::Local,
};

use crate::batch::{Batch, Capacity, Cutter, Piece};
use crate::ordered::{Results, Starter, ordered};
use crate::search::Answers;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use tokio_stream::{Stream, StreamExt};

/// Why a job could not finish.
pub type JobError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// The answers to a piece, and the error that cut them short, if any. A backend may also stop early
/// with no error, to limit the memory that paths take. The job then starts the remaining rows again.
pub(crate) type Progress = (Answers, Option<JobError>);

/// Where a job's pieces are searched.
pub(crate) trait Backend: Send + Sync + 'static {
    fn capacity(&self) -> Capacity;

    /// How many pieces to keep under way.
    fn depth(&self) -> usize;

    /// Starts on a piece at once. Dropping the future cancels it.
    fn start(&self, piece: Piece) -> Boxed<Progress>;

    /// Resolves when the job is out of time.
    fn expiry(&self) -> Boxed<JobError> {
        Box::pin(std::future::pending())
    }
}

/// The next rows of a job, and their answers.
pub struct Answered<T> {
    /// The rows that were answered.
    pub rows: Batch,
    /// Their answers.
    pub answers: Answers,
    /// The tag that came with their batch, if these are its first rows.
    pub tag: Option<T>,
    /// The error that ends the job after these answers.
    pub error: Option<JobError>,
}

/// A stream of the answers to some batches, in order and in bounded memory. It takes its batches
/// only while it is polled, and dropping it cancels the work.
pub struct Job<T> {
    backend: Arc<dyn Backend>,
    feeding: Option<Boxed<()>>,
    /// `None` after an error.
    results: Option<Results<Boxed<Answered<T>>>>,
}

impl<T: Send + 'static> Job<T> {
    /// Each batch comes with a tag, in which the front end can keep its own data about those rows.
    pub(crate) fn new(
        backend: impl Backend,
        batches: impl Stream<Item = (Batch, T)> + Send + 'static,
    ) -> Self {
        let (backend, (starter, results)): (Arc<dyn Backend>, _) = (Arc::new(backend), ordered());
        let feeding = Box::pin(feed(Arc::clone(&backend), batches, starter));
        Self { backend, feeding: Some(feeding), results: Some(results) }
    }
}

async fn feed<T: Send + 'static>(
    backend: Arc<dyn Backend>,
    batches: impl Stream<Item = (Batch, T)>,
    mut pieces: Starter<Boxed<Answered<T>>>,
) {
    let (mut batches, mut expiry) = (pin!(batches), backend.expiry());
    // Wait for room before reading, so that no input is read only to sit in memory.
    while pieces.room(|| backend.depth()).await {
        let next = tokio::select! {
            biased;
            next = batches.next() => next,
            error = &mut expiry => {
                let (rows, answers) = Default::default();
                return pieces.push(Box::pin(async { Answered { rows, answers, tag: None, error: Some(error) } }));
            }
        };
        let Some((batch, tag)) = next else { return };
        let mut cutter = Cutter::new(batch);
        pieces.push(start(&*backend, cutter.next(&backend.capacity()), Some(tag)));
        while !cutter.is_done() && pieces.room(|| backend.depth()).await {
            pieces.push(start(&*backend, cutter.next(&backend.capacity()), None));
        }
    }
}

fn start<T: Send + 'static>(
    backend: &dyn Backend,
    piece: Piece,
    tag: Option<T>,
) -> Boxed<Answered<T>> {
    let (rows, progress) = (piece.rows.clone(), backend.start(piece));
    Box::pin(async {
        let (answers, error) = progress.await;
        Answered { rows, answers, tag, error }
    })
}

impl<T: Send + 'static> Stream for Job<T> {
    type Item = Answered<T>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Answered<T>>> {
        let Self { backend, feeding, results: maybe_results } = &mut *self;
        let Some(results) = maybe_results else { return Poll::Ready(None) };
        if feeding.as_mut().is_some_and(|feeding| feeding.as_mut().poll(cx).is_ready()) {
            *feeding = None;
        }
        let Some(mut next) = ready!(Pin::new(&mut *results).poll_next(cx)) else {
            return Poll::Ready(None);
        };
        let rest = next.rows.slice(next.answers.len()..next.rows.len());
        next.rows = next.rows.slice(0..next.answers.len());
        if next.error.is_some() {
            (*feeding, *maybe_results) = (None, None);
        } else if !rest.is_empty() {
            results.continue_with(start(&**backend, Cutter::whole(rest), None));
        }
        Poll::Ready(Some(next))
    }
}
