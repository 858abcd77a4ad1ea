//! Runs a series of jobs on the pool, and gives their results in order.

use super::threads::{Caller, Failed, Stop, Ticket};
use crate::ordered::{Results, Starter, ordered};
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio_stream::Stream;

struct Map<I, T> {
    caller: Caller,
    depth: usize,
    /// `None` once the last job has been started.
    unstarted: Option<(I, Starter<Ticket<T>>)>,
    results: Results<Ticket<T>>,
}

impl Caller {
    /// Keeps `depth` jobs under way while the stream is read. Dropping the stream cancels them.
    pub fn map<I, J, T>(
        self,
        depth: usize,
        jobs: I,
    ) -> impl Stream<Item = Result<T, Failed>> + Unpin
    where
        I: Iterator<Item = J> + Unpin,
        J: FnOnce(&Stop) -> T + Send + 'static,
        T: Send + 'static,
    {
        let (starter, results) = ordered();
        Map { caller: self, depth, unstarted: Some((jobs, starter)), results }
    }
}

impl<I, J, T> Stream for Map<I, T>
where
    I: Iterator<Item = J> + Unpin,
    J: FnOnce(&Stop) -> T + Send + 'static,
    T: Send + 'static,
{
    type Item = Result<T, Failed>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        let Self { caller, depth, unstarted, results } = &mut *self;
        while let Some((jobs, starter)) = unstarted
            && starter.under_way() < *depth
        {
            match jobs.next() {
                Some(job) => starter.push(caller.spawn(|stop| async move { job(&stop) })),
                None => *unstarted = None,
            }
        }
        Pin::new(results).poll_next(cx)
    }
}
