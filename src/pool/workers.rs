//! The workers: tasks on a tokio runtime of their own, one to a thread, so that no search ever
//! holds up a thread that does I/O.

use super::turns::Turns;
use crate::search::Solver;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{Semaphore, oneshot};

type Job = Box<dyn FnOnce(&mut Solver) + Send>;

/// A job panicked, or its caller was dropped before it ran.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a search failed unexpectedly")]
pub(crate) struct Failed;

/// Resolves to a job's result.
pub(crate) type Ticket<T> = oneshot::Receiver<T>;

struct Shared {
    turns: Mutex<Turns<Job>>,
    /// A permit for each job queued. Closed when the pool is dropped.
    queued: Semaphore,
    busy: AtomicUsize,
    callers_made: AtomicU64,
}

impl Shared {
    fn turns(&self) -> MutexGuard<'_, Turns<Job>> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Pool {
    shared: Arc<Shared>,
    workers: usize,
    runtime: Option<tokio::runtime::Runtime>,
}

impl Pool {
    /// Starts the workers, one for each core unless told otherwise.
    pub fn new(workers: Option<NonZeroUsize>) -> std::io::Result<Self> {
        let workers =
            workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(workers)
            .thread_name("search")
            .build()?;
        let shared = Arc::new(Shared {
            turns: Mutex::default(),
            queued: Semaphore::new(0),
            busy: AtomicUsize::new(0),
            callers_made: AtomicU64::new(0),
        });
        for _ in 0..workers {
            runtime.spawn(work(Arc::clone(&shared)));
        }
        Ok(Self { shared, workers, runtime: Some(runtime) })
    }

    pub fn caller(&self) -> Caller {
        Caller {
            shared: Arc::clone(&self.shared),
            id: self.shared.callers_made.fetch_add(1, Relaxed),
            closed: Arc::default(),
        }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn busy(&self) -> usize {
        self.shared.busy.load(Relaxed)
    }

    /// How many jobs one caller must have under way to keep every worker fed.
    pub fn depth(&self) -> usize {
        4 * self.workers + 4
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.queued.close();
        let _jobs = std::mem::take(&mut *self.shared.turns());
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn work(shared: Arc<Shared>) {
    let mut solver = Solver::new();
    while let Ok(permit) = shared.queued.acquire().await {
        permit.forget();
        // The permit's job is gone if its caller was dropped meanwhile.
        let Some(job) = shared.turns().pop() else { continue };
        shared.busy.fetch_add(1, Relaxed);
        // A job that panics drops its ticket's sender, which is how its caller hears of it. The
        // solver is replaced, since its scratch memory may be half written.
        if catch_unwind(AssertUnwindSafe(|| job(&mut solver))).is_err() {
            solver = Solver::new();
        }
        shared.busy.fetch_sub(1, Relaxed);
    }
}

/// One caller's place in the pool. Dropping it drops its queued jobs and stops its running ones.
pub(crate) struct Caller {
    shared: Arc<Shared>,
    id: u64,
    closed: Arc<AtomicBool>,
}

/// What a job is given: a solver, and a signal that its result is no longer wanted.
pub(crate) trait Work<T>:
    FnOnce(&mut Solver, &dyn Fn() -> bool) -> T + Send + 'static
{
}
impl<T, F: FnOnce(&mut Solver, &dyn Fn() -> bool) -> T + Send + 'static> Work<T> for F {}

impl Caller {
    /// Queues a job. The queue has no bound: whoever submits must set one, as `ordered` does.
    pub fn submit<T: Send + 'static>(&self, work: impl Work<T>) -> Ticket<T> {
        self.queue(work, false)
    }

    /// Queues a job ahead of the caller's others.
    pub fn submit_first<T: Send + 'static>(&self, work: impl Work<T>) -> Ticket<T> {
        self.queue(work, true)
    }

    fn queue<T: Send + 'static>(&self, work: impl Work<T>, first: bool) -> Ticket<T> {
        let (reply, ticket) = oneshot::channel();
        let closed = Arc::clone(&self.closed);
        let job = Box::new(move |solver: &mut Solver| {
            let _ = reply.send(work(solver, &|| closed.load(Relaxed)));
        });
        if !self.shared.queued.is_closed() {
            self.shared.turns().push(self.id, job, first);
            self.shared.queued.add_permits(1);
        }
        ticket
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        self.closed.store(true, Relaxed);
        // Bound to a name, so that the jobs are dropped after the lock is released.
        let _jobs = self.shared.turns().remove(self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;

    #[tokio::test]
    async fn a_panic_costs_no_worker() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let caller = pool.caller();
        let panicked: Ticket<()> = caller.submit(|_, _| panic!("on purpose"));
        assert!(panicked.await.is_err());
        assert_eq!(caller.submit(|_, _| 7).await, Ok(7));
    }

    /// A task that blocks its thread must not keep another worker's task from running.
    #[tokio::test]
    async fn every_worker_runs_at_once() {
        let pool = Pool::new(NonZeroUsize::new(4)).unwrap();
        let (caller, all_running) = (pool.caller(), Arc::new(std::sync::Barrier::new(4)));
        for _ in 0..500 {
            let tickets = [(); 4].map(|()| {
                let all_running = Arc::clone(&all_running);
                caller.submit(move |_, _| all_running.wait().is_leader())
            });
            let mut leaders = 0;
            for ticket in tickets {
                let ended = tokio::time::timeout(Duration::from_secs(120), ticket).await;
                leaders += usize::from(ended.expect("a worker stayed idle").unwrap());
            }
            assert_eq!(leaders, 1);
        }
    }

    #[tokio::test]
    async fn dropping_a_caller_stops_its_running_job_and_drops_the_rest() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let (caller, (started, has_started)) = (pool.caller(), oneshot::channel());
        let running = caller.submit(move |_, stop| {
            started.send(()).unwrap();
            while !stop() {
                std::thread::yield_now();
            }
        });
        let queued = caller.submit(|_, _| ());
        has_started.await.unwrap();
        drop(caller);
        assert!(running.await.is_ok() && queued.await.is_err());
    }
}
