//! Results in the order that their jobs were started. The jobs wait in one bounded queue, which
//! gives both order and back-pressure.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};
use tokio::sync::watch;
use tokio_stream::Stream;

/// The two ends of a queue of jobs. A job is a future of work that is already under way elsewhere.
pub(crate) fn ordered<J>() -> (Starter<J>, Results<J>) {
    let queue =
        Arc::new(Mutex::new(Queue { jobs: VecDeque::new(), waiting: None, is_closed: false }));
    let (taken, taken_so_far) = watch::channel(0);
    let starter = Starter { queue: Arc::clone(&queue), started: 0, taken: taken_so_far };
    (starter, Results { queue, first: None, taken })
}

/// `Starter::room` bounds it, by a number that may change.
struct Queue<J> {
    jobs: VecDeque<J>,
    /// Whoever waits for a result while there is no job.
    waiting: Option<Waker>,
    /// Whether either end has been dropped.
    is_closed: bool,
}

fn lock<J>(queue: &Mutex<Queue<J>>) -> MutexGuard<'_, Queue<J>> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Starter<J> {
    queue: Arc<Mutex<Queue<J>>>,
    started: usize,
    taken: watch::Receiver<usize>,
}

impl<J> Starter<J> {
    /// Waits until fewer than `depth` jobs are under way. False once the results are not wanted.
    pub async fn room(&mut self, depth: impl Fn() -> usize) -> bool {
        let started = self.started;
        self.taken.wait_for(|taken| started - taken < depth()).await.is_ok()
    }

    #[cfg(feature = "_doors")]
    pub fn under_way(&self) -> usize {
        self.started - *self.taken.borrow()
    }

    #[cfg(any(test, feature = "client"))]
    pub fn push(&mut self, job: J) {
        self.start(|waiting| {
            waiting.into_iter().for_each(Waker::wake_by_ref);
            job
        });
    }

    /// Adds the job that `start` begins. That must see to it that whoever is waiting is woken by the
    /// time the job ends, which spares waking them only to learn of it.
    pub fn start(&mut self, start: impl FnOnce(Option<&Waker>) -> J) {
        self.started += 1;
        let mut queue = lock(&self.queue);
        if !queue.is_closed {
            let job = start(queue.waiting.take().as_ref());
            queue.jobs.push_back(job);
        }
    }
}

impl<J> Drop for Starter<J> {
    fn drop(&mut self) {
        let mut queue = lock(&self.queue);
        queue.is_closed = true;
        queue.waiting.take().into_iter().for_each(Waker::wake);
    }
}

/// Ends once the starter is dropped and every result is taken. Dropping it drops the jobs.
pub(crate) struct Results<J> {
    queue: Arc<Mutex<Queue<J>>>,
    first: Option<J>,
    taken: watch::Sender<usize>,
}

impl<J> Results<J> {
    /// Puts a job in the place of the one whose result was just taken.
    #[cfg(feature = "client")]
    pub fn continue_with(&mut self, job: J) {
        self.taken.send_modify(|taken| *taken -= 1);
        self.first = Some(job);
    }
}

impl<J> Drop for Results<J> {
    fn drop(&mut self) {
        let mut queue = lock(&self.queue);
        queue.is_closed = true;
        // Bound to a name, so that the jobs are dropped after the lock is released.
        let _jobs = std::mem::take(&mut queue.jobs);
        drop(queue);
    }
}

impl<J: Future + Unpin> Stream for Results<J> {
    type Item = J::Output;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<J::Output>> {
        if self.first.is_none() {
            let Self { queue, first, .. } = &mut *self;
            let mut queue = lock(queue);
            *first = queue.jobs.pop_front();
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
        fn results_come_in_order_however_jobs_finish_and_no_more_start_than_fit(
            depth in 1..6usize,
            picks in proptest::collection::vec(any::<prop::sample::Index>(), 40),
        ) {
            let ((mut starter, mut results), cx) = (ordered(), &mut Context::from_waker(Waker::noop()));
            let (mut running, mut started, mut taken) = (Vec::new(), 0, 0);
            for pick in picks {
                while std::pin::pin!(starter.room(|| depth)).poll(cx).is_ready() {
                    let (finish, job) = oneshot::channel();
                    starter.push(job);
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
