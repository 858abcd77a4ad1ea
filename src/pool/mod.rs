//! A fixed pool of search workers, shared fairly among lanes. It knows nothing of gRPC.
//!
//! The workers are the blocking threads of a tokio runtime of their own, so no search ever
//! runs on a thread that does I/O.

mod budget;
mod ordered;
mod turns;

pub(crate) use budget::{Budget, Grant, Share};
pub(crate) use ordered::{Results, Submitter, ordered};

use crate::search::Solver;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::oneshot;
use turns::Turns;

/// How long an idle worker keeps the memory of a huge board, in case another follows.
const KEEP_SCRATCH_FOR: Duration = Duration::from_millis(200);

type Job = Box<dyn FnOnce(&mut Solver) + Send>;

/// A job panicked, or its lane was closed before it ran.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a search failed unexpectedly")]
pub(crate) struct Failed;

/// Resolves to a job's result.
pub(crate) type Ticket<T> = oneshot::Receiver<T>;

#[derive(Default)]
struct Shared {
    /// `None` once the pool is dropped.
    turns: Mutex<Option<Turns<Job>>>,
    work_arrived: Condvar,
    busy: AtomicUsize,
    lanes_opened: AtomicU64,
}

impl Shared {
    fn turns(&self) -> MutexGuard<'_, Option<Turns<Job>>> {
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
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(workers)
            .thread_name("search")
            .build()?;
        let shared =
            Arc::new(Shared { turns: Mutex::new(Some(Turns::default())), ..Shared::default() });
        for _ in 0..workers {
            let shared = Arc::clone(&shared);
            runtime.spawn_blocking(move || work(&shared));
        }
        Ok(Self { shared, workers, runtime: Some(runtime) })
    }

    pub fn lane(&self) -> Lane {
        Lane {
            shared: Arc::clone(&self.shared),
            id: self.shared.lanes_opened.fetch_add(1, Relaxed),
            closed: Arc::default(),
        }
    }

    pub fn workers(&self) -> usize {
        self.workers
    }

    pub fn busy(&self) -> usize {
        self.shared.busy.load(Relaxed)
    }

    /// How many jobs one lane must have under way to keep every worker fed.
    pub fn depth(&self) -> usize {
        4 * self.workers + 4
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.turns().take();
        self.shared.work_arrived.notify_all();
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn work(shared: &Shared) {
    let mut solver = Solver::new();
    let mut guard = shared.turns();
    while let Some(turns) = guard.as_mut() {
        if let Some(job) = turns.pop() {
            drop(guard);
            shared.busy.fetch_add(1, Relaxed);
            // A job that panics drops its ticket's sender, which is how its lane hears of it.
            let _ = guarded(&mut solver, job);
            shared.busy.fetch_sub(1, Relaxed);
            guard = shared.turns();
        } else if solver.is_oversized() {
            let waited = shared.work_arrived.wait_timeout(guard, KEEP_SCRATCH_FOR);
            let timed_out = waited.unwrap_or_else(PoisonError::into_inner).1.timed_out();
            if timed_out {
                solver.trim();
            }
            guard = shared.turns();
        } else {
            guard = shared.work_arrived.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// Runs `work`. A panic costs only the solver's scratch memory, which may be half written.
pub(crate) fn guarded<T>(
    solver: &mut Solver,
    work: impl FnOnce(&mut Solver) -> T,
) -> Result<T, Failed> {
    catch_unwind(AssertUnwindSafe(|| work(solver))).map_err(|_| {
        *solver = Solver::new();
        Failed
    })
}

/// One caller's place in the pool. Dropping it drops its queued jobs and stops its running ones.
pub(crate) struct Lane {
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

impl Lane {
    /// Queues a job. The lane sets no bound: its caller must, as [`ordered`] does.
    pub fn submit<T: Send + 'static>(&self, work: impl Work<T>) -> Ticket<T> {
        self.queue(work, false)
    }

    /// Queues a job ahead of the lane's others.
    pub fn submit_first<T: Send + 'static>(&self, work: impl Work<T>) -> Ticket<T> {
        self.queue(work, true)
    }

    fn queue<T: Send + 'static>(&self, work: impl Work<T>, first: bool) -> Ticket<T> {
        let (reply, ticket) = oneshot::channel();
        let closed = Arc::clone(&self.closed);
        let job = Box::new(move |solver: &mut Solver| {
            let _ = reply.send(work(solver, &|| closed.load(Relaxed)));
        });
        if let Some(turns) = self.shared.turns().as_mut() {
            turns.push(self.id, job, first);
        }
        self.shared.work_arrived.notify_one();
        ticket
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        self.closed.store(true, Relaxed);
        // Bound to a name, so that the jobs are dropped after the lock is released.
        let _jobs = self.shared.turns().as_mut().map(|turns| turns.remove(self.id));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_costs_no_worker() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let lane = pool.lane();
        let panicked: Ticket<()> = lane.submit(|_, _| panic!("on purpose"));
        assert!(panicked.await.is_err());
        assert_eq!(lane.submit(|_, _| 7).await, Ok(7));
    }

    #[tokio::test]
    async fn dropping_a_lane_stops_its_running_job_and_drops_the_rest() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let (lane, (started, has_started)) = (pool.lane(), oneshot::channel());
        let running = lane.submit(move |_, stop| {
            started.send(()).unwrap();
            while !stop() {
                std::thread::yield_now();
            }
        });
        let queued = lane.submit(|_, _| ());
        has_started.await.unwrap();
        drop(lane);
        assert!(running.await.is_ok() && queued.await.is_err());
    }
}
