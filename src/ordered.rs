//! Results in the order that their tasks were started. The tasks wait in one bounded queue, which
//! gives both order and back-pressure.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use tokio::sync::watch;
use tokio_stream::Stream;

/// Makes a queue of tasks, and returns its two ends. A task is a future for work that is already
/// running elsewhere.
pub(crate) fn ordered<F>() -> (Starter<F>, Results<F>) {
    let queue =
        Arc::new(Mutex::new(Queue { tasks: VecDeque::new(), waiting: None, is_closed: false }));
    let (taken, taken_so_far) = watch::channel(0);
    let starter = Starter { queue: Arc::clone(&queue), started: 0, taken: taken_so_far };
    (starter, Results { queue, first: None, taken })
}

/// `Starter::room` bounds it, by a number that may change.
struct Queue<F> {
    tasks: VecDeque<F>,
    /// The consumer's waker, while it waits on an empty queue.
    waiting: Option<Waker>,
    /// Whether either end has been dropped.
    is_closed: bool,
}

fn lock<F>(queue: &Mutex<Queue<F>>) -> MutexGuard<'_, Queue<F>> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Starter<F> {
    queue: Arc<Mutex<Queue<F>>>,
    started: usize,
    taken: watch::Receiver<usize>,
}

impl<F> Starter<F> {
    /// Waits until fewer than `depth` tasks are under way. False once the results are not wanted.
    pub async fn room(&mut self, depth: impl Fn() -> usize) -> bool {
        let started = self.started;
        self.taken.wait_for(|taken| started - taken < depth()).await.is_ok()
    }

    pub fn under_way(&self) -> usize {
        self.started - *self.taken.borrow()
    }

    pub fn push(&mut self, task: F) {
        self.start(|waiting| {
            waiting.into_iter().for_each(Waker::wake_by_ref);
            task
        });
    }

    /// Adds the task that `start` begins. `start` is given the consumer's waker, if it is waiting,
    /// and must arrange for it to be woken by the time the task ends. That saves waking the
    /// consumer just to poll the task.
    pub fn start(&mut self, start: impl FnOnce(Option<&Waker>) -> F) {
        self.started += 1;
        let mut queue = lock(&self.queue);
        if !queue.is_closed {
            let task = start(queue.waiting.take().as_ref());
            queue.tasks.push_back(task);
        }
    }
}

impl<F> Drop for Starter<F> {
    fn drop(&mut self) {
        let mut queue = lock(&self.queue);
        queue.is_closed = true;
        queue.waiting.take().into_iter().for_each(Waker::wake);
    }
}

/// Ends once the starter is dropped and every result is taken. Dropping it drops the tasks.
pub(crate) struct Results<F> {
    queue: Arc<Mutex<Queue<F>>>,
    first: Option<F>,
    taken: watch::Sender<usize>,
}

impl<F> Results<F> {
    /// Puts a task in the place of the one whose result was just taken.
    pub fn continue_with(&mut self, task: F) {
        self.taken.send_modify(|taken| *taken -= 1);
        self.first = Some(task);
    }
}

impl<F> Drop for Results<F> {
    fn drop(&mut self) {
        let mut queue = lock(&self.queue);
        queue.is_closed = true;
        // Bound to a name, so that the tasks are dropped after the lock is released.
        let _tasks = std::mem::take(&mut queue.tasks);
        drop(queue);
    }
}

impl<F: Future + Unpin> Stream for Results<F> {
    type Item = F::Output;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<F::Output>> {
        if self.first.is_none() {
            let Self { queue, first, .. } = &mut *self;
            let mut queue = lock(queue);
            *first = queue.tasks.pop_front();
            if first.is_none() && !queue.is_closed {
                queue.waiting = Some(cx.waker().clone());
                return Poll::Pending;
            }
        }
        let Some(first) = &mut self.first else { return Poll::Ready(None) };
        let result = ready!(Pin::new(first).poll(cx));
        self.first = None;
        self.taken.send_modify(|taken| *taken += 1);
        Poll::Ready(Some(result))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::task::Waker;
    use tokio::sync::oneshot;

    proptest! {
        #![proptest_config(crate::seeded_cases(200))]

        #[test]
        fn results_come_in_order_however_tasks_finish_and_no_more_start_than_fit(
            depth in 1..6usize,
            picks in proptest::collection::vec(any::<prop::sample::Index>(), 40),
        ) {
            let ((mut starter, mut results), cx) = (ordered(), &mut Context::from_waker(Waker::noop()));
            let (mut running, mut started, mut taken) = (Vec::new(), 0, 0);
            for pick in picks {
                while std::pin::pin!(starter.room(|| depth)).poll(cx).is_ready() {
                    let (finish, task) = oneshot::channel();
                    starter.push(task);
                    running.push((finish, started));
                    started += 1;
                }
                prop_assert_eq!(started - taken, depth);
                let (finish, number) = running.swap_remove(pick.index(running.len()));
                finish.send(number).unwrap();
                while let Poll::Ready(result) = Pin::new(&mut results).poll_next(cx) {
                    prop_assert_eq!(result, Some(Ok(taken)));
                    taken += 1;
                }
                prop_assert!(running.iter().any(|&(_, number)| number == taken) || taken == started);
            }
        }
    }
}
