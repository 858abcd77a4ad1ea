//! Gathers puzzles that a thread reads one at a time into batches for a job.

use super::blocking::wait;
use crate::batch::{Batch, BatchBuilder};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tokio_stream::wrappers::ReceiverStream;

/// A batch that is not full waits for more puzzles, this long for each byte that it already holds.
/// So a source that gives a megabyte a second fills its batches, and a line typed by hand waits a
/// fraction of a millisecond.
const WAIT_PER_BYTE: Duration = Duration::from_micros(1);
const LONGEST_WAIT: Duration = Duration::from_millis(100);

/// Returns a `Gatherer` for the reading thread, and the stream of batches for the job. `T` is any
/// data that the front end collects along with a batch.
pub fn gather<T: Default + Send + 'static>() -> (Gatherer<T>, impl Stream<Item = (Batch, T)>) {
    let (batches, receiver) = mpsc::channel(1);
    let shared = Shared { open: Mutex::default(), changed: Condvar::new(), batches };
    let own = Some(OpenBatch::default());
    (Gatherer { shared: Arc::new(shared), own, has_timer: false }, ReceiverStream::new(receiver))
}

/// Dropping it sends the last batch, and ends the job's input.
pub struct Gatherer<T: Default> {
    shared: Arc<Shared<T>>,
    /// The batch being filled, while the source cannot pause. The timer does not need it then, so
    /// keeping it here saves a lock for each puzzle.
    own: Option<OpenBatch<T>>,
    has_timer: bool,
}

struct Shared<T> {
    open: Mutex<OpenBatch<T>>,
    /// Notified when a batch is begun, and when the input ends.
    changed: Condvar,
    batches: mpsc::Sender<(Batch, T)>,
}

#[derive(Default)]
struct OpenBatch<T> {
    builder: BatchBuilder,
    tag: T,
    /// When the batch was begun, if it has been.
    began: Option<Instant>,
    has_ended: bool,
}

impl<T: Default> OpenBatch<T> {
    fn take(&mut self) -> (Batch, T) {
        self.began = None;
        (std::mem::take(&mut self.builder).finish(), std::mem::take(&mut self.tag))
    }
}

impl<T: Default> Shared<T> {
    fn open(&self) -> MutexGuard<'_, OpenBatch<T>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn flush(&self, own: Option<&mut OpenBatch<T>>) {
        let mut shared = self.open();
        let open = own.unwrap_or(&mut shared);
        if open.began.is_some() {
            // The lock is held while sending, so that the timer cannot send a later batch first.
            let _ = wait(self.batches.send(open.take()), None);
        }
    }

    /// Sends each batch that has waited long enough for more.
    fn run_timer(&self) {
        let mut open = self.open();
        while !open.has_ended && !self.batches.is_closed() {
            let bytes = open.builder.gathered_bytes().try_into().unwrap_or(u32::MAX);
            let allowed = WAIT_PER_BYTE.saturating_mul(bytes).min(LONGEST_WAIT);
            let pause = match open.began.map(|began| allowed.saturating_sub(began.elapsed())) {
                Some(Duration::ZERO) => match self.batches.try_reserve() {
                    Ok(room) => {
                        room.send(open.take());
                        continue;
                    }
                    // The job still has a batch waiting, so this one can go on filling.
                    Err(_) => LONGEST_WAIT / 20,
                },
                Some(left) => left,
                None => Duration::MAX,
            };
            open = self.changed.wait_timeout(open, pause).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl<T: Default + Send + 'static> Gatherer<T> {
    /// Says whether the source may wait for its writer, as a pipe does. Only then is a batch sent
    /// before it is full, so how a file is cut never depends on the clock.
    pub fn set_may_pause(&mut self, may_pause: bool) -> std::io::Result<()> {
        let mut shared = self.shared.open();
        let open = self.own.take().unwrap_or_else(|| std::mem::take(&mut shared));
        *(if may_pause { &mut *shared } else { self.own.insert(OpenBatch::default()) }) = open;
        drop(shared);
        self.shared.changed.notify_one();
        if may_pause && !std::mem::replace(&mut self.has_timer, true) {
            let shared = Arc::clone(&self.shared);
            crate::pool::start_thread("gather", move || shared.run_timer())?;
        }
        Ok(())
    }

    /// Adds to the open batch. Returns whether that is then full, and so should be flushed.
    #[inline]
    pub fn add(&mut self, add: impl FnOnce(&mut BatchBuilder, &mut T)) -> bool {
        let mut shared = None;
        let open = match &mut self.own {
            Some(own) => own,
            None => &mut **shared.insert(self.shared.open()),
        };
        add(&mut open.builder, &mut open.tag);
        if open.began.is_none() {
            open.began = Some(Instant::now());
            self.shared.changed.notify_one();
        }
        open.builder.is_full()
    }

    /// Sends the open batch, once the job has room for it.
    pub fn flush(&mut self) {
        self.shared.flush(self.own.as_mut());
    }

    /// False once the job has been dropped.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        !self.shared.batches.is_closed()
    }
}

impl<T: Default> Drop for Gatherer<T> {
    fn drop(&mut self) {
        self.shared.flush(self.own.as_mut());
        self.shared.open().has_ended = true;
        self.shared.changed.notify_one();
    }
}
