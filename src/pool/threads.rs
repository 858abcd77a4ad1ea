//! The search threads. They are separate from tokio's, so that no search ever holds up a thread
//! that does I/O. A task is a future, and gives its thread back whenever it waits.

use super::busy::BusyClock;
use super::start::start_thread;
use super::timeline::{Activity, Interval, Timeline};
use super::turns::{TIME_PER_TURN, Turns};
use crate::search::Solver;
use async_task::{FallibleTask, Runnable};
use std::cell::Cell;
use std::io;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

thread_local! {
    static SOLVER: Cell<Option<Solver>> = const { Cell::new(None) };
    /// Set while this thread runs a *preparing* task: one that decodes requests and spawns the
    /// tasks that search them. The thread will run one of those itself, so no other thread is woken
    /// for the first.
    static PREPARING_SINCE: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn has_time_to_prepare() -> bool {
    PREPARING_SINCE.get().is_some_and(|began| began.elapsed() < TIME_PER_TURN)
}

/// A preparing task calls this between its steps. Once its turn is used up it yields to other
/// callers. If it has been cancelled, it ends here.
pub(crate) async fn yield_if_turn_is_over() {
    if !has_time_to_prepare() {
        tokio::task::yield_now().await;
    }
}

/// Runs `work` with this thread's solver. If `work` panics, the solver is dropped, since it may be
/// half updated.
pub fn with_solver<T>(work: impl FnOnce(&mut Solver) -> T) -> T {
    let mut solver = SOLVER.take().unwrap_or_default();
    let result = work(&mut solver);
    SOLVER.set(Some(solver));
    result
}

/// A task panicked, or its pool was dropped.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a search failed unexpectedly")]
pub struct Failed;

/// Tells a task that its result is no longer wanted.
#[derive(Default)]
pub struct Stop(Arc<AtomicBool>);

impl Stop {
    /// Whether the task should end.
    pub fn is_set(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Resolves to a task's result. Dropping it cancels the task, even in the middle of a search.
pub struct TaskHandle<T> {
    result: FallibleTask<T>,
    stop: Stop,
}

impl<T> Future for TaskHandle<T> {
    type Output = Result<T, Failed>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        Pin::new(&mut self.result).poll(cx).map(|result| result.ok_or(Failed))
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        self.stop.0.store(true, Relaxed);
    }
}

struct QueuedTask {
    runnable: Runnable,
    prepares_others: bool,
    interval: Interval,
}

#[derive(Default)]
struct Queue {
    turns: Turns<QueuedTask>,
    /// A stack: the thread that became idle last is woken first, since its caches are the warmest.
    idle_threads: Vec<Thread>,
    busy: BusyClock,
    is_closed: bool,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    callers_made: AtomicU64,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, caller: u64, task: QueuedTask) {
        let mut queue = self.queue();
        if queue.is_closed {
            // Dropping the task may wake others, which takes the lock.
            return drop(queue);
        }
        let goes_first = task.prepares_others;
        queue.turns.push(caller, task, goes_first);
        // Waking a thread costs as much as solving a few hundred small boards, so avoid it if this
        // thread is about to be free.
        let needs_a_thread = queue.turns.len() > usize::from(PREPARING_SINCE.get().is_some());
        if let Some(idle) = queue.idle_threads.pop_if(|_| needs_a_thread) {
            drop(queue);
            idle.unpark();
        }
    }

    /// The next task, of `preferred` if that caller has one. `None` once the pool is dropped.
    fn pop(&self, preferred: Option<u64>) -> Option<(u64, QueuedTask)> {
        let mut queue = self.queue();
        let mut next = preferred.and_then(|caller| queue.turns.pop_from(caller));
        while next.is_none() && !queue.is_closed {
            next = queue.turns.pop();
            if next.is_none() {
                let this = thread::current();
                queue.idle_threads.push(this.clone());
                queue.busy.remove_thread();
                drop(queue);
                thread::park();
                queue = self.queue();
                queue.busy.add_thread();
                // `park` can return spuriously, which leaves this thread in the list.
                queue.idle_threads.retain(|idle| idle.id() != this.id());
            }
        }
        next
    }

    fn work(&self) {
        self.queue().busy.add_thread();
        let mut same_turn = None;
        while let Some((caller, task)) = self.pop(same_turn) {
            let QueuedTask { runnable, prepares_others, mut interval } = task;
            interval.change_to(Activity::Running);
            PREPARING_SINCE.set(prepares_others.then(Instant::now));
            // A task that panics is closed, and its `TaskHandle` then resolves to `Failed`.
            let _ = catch_unwind(AssertUnwindSafe(|| runnable.run()));
            // A preparing task and the first task that it spawns count as one turn, so that a small
            // call waits for other callers only once.
            same_turn = (same_turn != Some(caller) && has_time_to_prepare()).then_some(caller);
        }
    }
}

/// Search threads, which end when this is dropped.
pub struct Pool {
    shared: Arc<Shared>,
    threads: usize,
}

impl Pool {
    /// The default number of threads: one for each core.
    pub fn usual_threads() -> usize {
        thread::available_parallelism().map_or(1, NonZeroUsize::get)
    }

    /// Starts the threads, by default one for each core. They are not tokio's blocking threads,
    /// since tokio silently goes on with fewer when the system refuses some.
    pub fn new(threads: Option<NonZeroUsize>) -> io::Result<Self> {
        let threads = threads.map_or_else(Self::usual_threads, NonZeroUsize::get);
        let pool = Self { shared: Arc::default(), threads };
        for number in 1..=threads {
            let shared = Arc::clone(&pool.shared);
            start_thread("search", move || shared.work()).map_err(|error| {
                io::Error::other(format!(
                    "cannot start search thread {number} of {threads}: {error}"
                ))
            })?;
        }
        Ok(pool)
    }

    /// Registers a caller. Callers take turns on the threads.
    pub fn caller(&self) -> Caller {
        self.caller_with(Arc::default())
    }

    /// Like `caller`, and records the time of its tasks in `timeline`.
    pub(crate) fn caller_with(&self, timeline: Arc<Timeline>) -> Caller {
        let id = self.shared.callers_made.fetch_add(1, Relaxed);
        Caller { shared: Arc::clone(&self.shared), id, timeline }
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// How many threads are busy now, and how long all of them have been busy so far.
    pub(crate) fn busy_threads_and_time(&self) -> (usize, std::time::Duration) {
        self.shared.queue().busy.read()
    }

    /// How many tasks one caller must have under way to keep every thread busy.
    pub fn depth(&self) -> usize {
        2 * self.threads + 2
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut queue = self.shared.queue();
        queue.is_closed = true;
        // Bound to a name, so that the tasks are dropped after the lock is released.
        let _tasks = std::mem::take(&mut queue.turns);
        queue.idle_threads.iter().for_each(Thread::unpark);
        drop(queue);
    }
}

/// A handle for queueing one caller's tasks. The queue has no bound here; `ordered` supplies one.
#[derive(Clone)]
pub struct Caller {
    shared: Arc<Shared>,
    id: u64,
    timeline: Arc<Timeline>,
}

impl Caller {
    /// Queues a task.
    pub fn spawn<F>(&self, task: impl FnOnce(Stop) -> F) -> TaskHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.queue(task, false, None)
    }

    /// Queues a task that wakes `waiting` when it ends, even if its handle has not been polled by then.
    pub(crate) fn spawn_waking<F>(
        &self,
        waiting: Option<&Waker>,
        task: impl FnOnce(Stop) -> F,
    ) -> TaskHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.queue(task, false, waiting)
    }

    /// Queues a preparing task, which goes ahead of this caller's other tasks.
    pub(crate) fn spawn_preparing<F>(&self, task: F) -> TaskHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        self.queue(|_| task, true, None)
    }

    fn queue<F>(
        &self,
        task: impl FnOnce(Stop) -> F,
        prepares_others: bool,
        waiting: Option<&Waker>,
    ) -> TaskHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (Self { shared, id, timeline }, stop) = (self.clone(), Stop::default());
        let schedule = move |runnable| {
            let interval = timeline.begin(Activity::Queued);
            shared.push(id, QueuedTask { runnable, prepares_others, interval })
        };
        let (runnable, mut result) = async_task::spawn(task(Stop(Arc::clone(&stop.0))), schedule);
        if let Some(waker) = waiting {
            // The task has not been scheduled yet, so this poll only registers the waker.
            let _ = Pin::new(&mut result).poll(&mut Context::from_waker(waker));
        }
        runnable.schedule();
        TaskHandle { result: result.fallible(), stop }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::Duration;
    use tokio::sync::oneshot;

    #[tokio::test]
    async fn a_panic_costs_no_thread() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let caller = pool.caller();
        let panicked: TaskHandle<()> = caller.spawn(|_| async { panic!("on purpose") });
        assert!(panicked.await.is_err());
        assert_eq!(caller.spawn(|_| async { 7 }).await, Ok(7));
    }

    /// Whether the tasks come from outside the pool, or from a task that prepares them.
    #[tokio::test]
    async fn every_thread_runs_at_once() {
        let pool = Pool::new(NonZeroUsize::new(4)).unwrap();
        let (caller, all_running) = (pool.caller(), Arc::new(std::sync::Barrier::new(4)));
        for round in 0..500 {
            let (own, all_running) = (caller.clone(), Arc::clone(&all_running));
            let spawn_all = async move {
                [(); 4].map(|()| {
                    let all_running = Arc::clone(&all_running);
                    own.spawn(|_| async move { all_running.wait().is_leader() })
                })
            };
            let handles = match round % 2 {
                0 => spawn_all.await,
                _ => caller.spawn_preparing(spawn_all).await.unwrap(),
            };
            let mut leaders = 0;
            for handle in handles {
                let ended = tokio::time::timeout(Duration::from_secs(120), handle).await;
                leaders += usize::from(ended.expect("a thread stayed idle").unwrap());
            }
            assert_eq!(leaders, 1);
        }
    }

    #[tokio::test]
    async fn busy_time_grows_for_each_task_that_is_still_running() {
        let (pool, pause) = (Pool::new(NonZeroUsize::new(3)).unwrap(), Duration::from_millis(20));
        let (caller, all_here) = (pool.caller(), Arc::new(std::sync::Barrier::new(3)));
        let _running = [(); 2].map(|()| {
            let all_here = Arc::clone(&all_here);
            caller.spawn(|_| async move { [all_here.wait(), all_here.wait()] })
        });
        all_here.wait();
        let (_, before) = pool.busy_threads_and_time();
        thread::sleep(pause);
        let (threads, after) = pool.busy_threads_and_time();
        all_here.wait();
        assert!(threads >= 2 && after - before >= 2 * pause, "{threads}, {:?}", after - before);
    }

    #[tokio::test]
    async fn dropping_a_handle_stops_a_running_task_and_drops_a_queued_one() {
        let pool = Pool::new(NonZeroUsize::new(1)).unwrap();
        let caller = pool.caller();
        let ((started, has_started), (ran, has_run)) = (oneshot::channel(), oneshot::channel());
        let running = caller.spawn(|stop| async move {
            started.send(()).unwrap();
            while !stop.is_set() {
                thread::yield_now();
            }
        });
        let queued = caller.spawn(|_| async { ran.send(()) });
        has_started.await.unwrap();
        drop((queued, running));
        assert!(has_run.await.is_err());
    }
}
