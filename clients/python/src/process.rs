//! Deals with the Python process around the engine: forks, Ctrl-C and warnings.

use blockmove::binding::{GraphCache, wait};
use pyo3::exceptions::{PyRuntimeError, PyUserWarning};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use std::ffi::CString;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tokio_stream::{Stream, StreamExt};

const LOOK_FOR_INTERRUPT: Duration = Duration::from_millis(50);

/// A value that depends on threads. A forked child has none of those threads, so it must neither
/// use nor drop the value.
pub struct Threaded<T> {
    /// `None` once it is closed.
    value: Mutex<Option<T>>,
    process: u32,
}

impl<T> Threaded<T> {
    pub fn new(value: T) -> Self {
        Self { value: Mutex::new(Some(value)), process: std::process::id() }
    }

    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    pub fn lock(&self, py: Python) -> PyResult<MutexGuard<'_, Option<T>>> {
        if !self.is_ours() {
            return Err(PyRuntimeError::new_err(
                "this generator was made before a fork, and its threads stayed in the parent; make it in the child",
            ));
        }
        Ok(self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }

    pub fn close(&self, py: Python)
    where
        T: Send,
    {
        let value = self.lock(py).ok().and_then(|mut value| value.take());
        py.detach(|| drop(value));
    }
}

impl<T> Drop for Threaded<T> {
    fn drop(&mut self) {
        if !self.is_ours() {
            std::mem::forget(std::mem::take(&mut self.value));
        }
    }
}

/// The graphs that all of this process's calls share.
pub fn graph_cache(_py: Python) -> Arc<GraphCache> {
    // This is locked only while the GIL is held, and a fork holds the GIL too, so no child finds it
    // locked.
    static CACHE: Mutex<Option<(u32, Arc<GraphCache>)>> = Mutex::new(None);
    let (mut cache, process) =
        (CACHE.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // A thread of the parent may have been changing the parent's cache, so a child never touches that.
    std::mem::forget(cache.take_if(|(owner, _)| *owner != process));
    Arc::clone(&cache.get_or_insert_with(|| (process, Arc::default())).1)
}

/// Looks for Ctrl-C, and then waits a moment, without the GIL, for a stream's next item.
pub fn next_in_time<S>(py: Python, stream: &mut S) -> PyResult<Option<Option<S::Item>>>
where
    S: Stream<Item: Send> + Send + Unpin,
{
    py.check_signals()?;
    Ok(py.detach(|| wait(stream.next(), Some(LOOK_FOR_INTERRUPT))))
}

/// A stream's next item, if it is ready. Either way, `waker` is woken when it is worth asking again.
pub fn next_if_ready<S>(py: Python, stream: &mut S, waker: &Waker) -> Option<Option<S::Item>>
where
    S: Stream<Item: Send> + Send + Unpin,
{
    let polled = py.detach(|| Pin::new(stream).poll_next(&mut Context::from_waker(waker)));
    let Poll::Ready(next) = polled else { return None };
    waker.wake_by_ref();
    Some(next)
}

/// Waits for a stream's next item, without the GIL, until Ctrl-C.
pub fn next_of<S>(py: Python, stream: &mut S) -> PyResult<Option<S::Item>>
where
    S: Stream<Item: Send> + Send + Unpin,
{
    loop {
        if let Some(next) = next_in_time(py, stream)? {
            return Ok(next);
        }
    }
}

/// Gives each distinct note as a warning.
pub fn warn_of(py: Python, notes: Vec<String>) -> PyResult<()> {
    std::collections::BTreeSet::from_iter(notes).into_iter().try_for_each(|note| {
        let message = CString::new(note.replace('\0', "\\0"))?;
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &message, 3)
    })
}

pub fn unexpected(error: impl ToString) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}
