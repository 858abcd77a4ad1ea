//! Runs a series of tasks on the pool, and gives their results in order.

use super::threads::{Caller, Failed, Stop, TaskHandle};
use crate::ordered::{Results, Starter, ordered};
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio_stream::Stream;

struct Map<I, T> {
    caller: Caller,
    depth: usize,
    /// `None` once the last task has been started.
    unstarted: Option<(I, Starter<TaskHandle<T>>)>,
    results: Results<TaskHandle<T>>,
}

impl Caller {
    /// Keeps `depth` tasks under way while the stream is read. Dropping the stream cancels them.
    pub fn map<I, F, T>(
        self,
        depth: usize,
        tasks: I,
    ) -> impl Stream<Item = Result<T, Failed>> + Unpin
    where
        I: Iterator<Item = F> + Unpin,
        F: FnOnce(&Stop) -> T + Send + 'static,
        T: Send + 'static,
    {
        let (starter, results) = ordered();
        Map { caller: self, depth, unstarted: Some((tasks, starter)), results }
    }
}

impl<I, F, T> Stream for Map<I, T>
where
    I: Iterator<Item = F> + Unpin,
    F: FnOnce(&Stop) -> T + Send + 'static,
    T: Send + 'static,
{
    type Item = Result<T, Failed>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        let Self { caller, depth, unstarted, results } = &mut *self;
        while let Some((tasks, starter)) = unstarted
            && starter.under_way() < *depth
        {
            match tasks.next() {
                Some(task) => starter.push(caller.spawn(|stop| async move { task(&stop) })),
                None => *unstarted = None,
            }
        }
        Pin::new(results).poll_next(cx)
    }
}
