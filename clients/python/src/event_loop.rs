//! Lets an event loop use a job without ever blocking on it.

use crate::process::Threaded;
use crate::puzzles::{Batches, Notes, Puzzles};
use blockmove::binding::Batch;
use pyo3::prelude::*;
use std::sync::{Arc, Weak, mpsc};
use std::task::{Wake, Waker};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio_stream::wrappers::ReceiverStream;

type Function = Arc<Py<PyAny>>;

/// A queue of Python functions that are due to be called. A job is woken by threads that hold the
/// engine's locks, so those only add to the queue, and never wait for the GIL.
#[pyfunction]
pub fn callback_queue() -> (Notifier, DueCallbacks) {
    let (sender, receiver) = mpsc::channel();
    (Notifier(Threaded::new(sender.into())), DueCallbacks(Threaded::new(receiver)))
}

/// Yields each function when it is due, until the notifier is closed or dropped. A Python thread
/// calls them, since Python code that runs on one of Rust's may abort the process as it exits.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct DueCallbacks(Threaded<mpsc::Receiver<Function>>);

#[pymethods]
impl DueCallbacks {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Py<PyAny>>> {
        let Some(receiver) = &mut *self.0.lock(py)? else { return Ok(None) };
        Ok(py.detach(move || receiver.recv()).ok().map(|function| function.clone_ref(py)))
    }
}

/// Makes wakers that add to the queue.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct Notifier(Threaded<Arc<mpsc::Sender<Function>>>);

/// Tells Python that a job should be asked for its next answers.
#[pyclass(frozen, name = "Waker", module = "blockmove._engine")]
pub struct PyWaker(pub Waker);

struct Callback {
    function: Function,
    due: Weak<mpsc::Sender<Function>>,
}

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        if let Some(due) = self.due.upgrade() {
            let _ = due.send(Arc::clone(&self.function));
        }
    }
}

#[pymethods]
impl Notifier {
    fn waker(&self, py: Python, function: Py<PyAny>) -> PyResult<PyWaker> {
        let due =
            self.0.lock(py)?.as_ref().map(Arc::downgrade).ok_or_else(crate::connection::closed)?;
        Ok(PyWaker(Arc::new(Callback { function: function.into(), due }).into()))
    }

    fn close(&self, py: Python) {
        self.0.close(py);
    }
}

/// A job's input, which holds one batch.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct Inbox {
    sender: Threaded<Sender<(Batch, Notes)>>,
    receiver: Threaded<Receiver<(Batch, Notes)>>,
}

#[pymethods]
impl Inbox {
    #[new]
    fn new() -> Self {
        let (sender, receiver) = channel(1);
        Self { sender: Threaded::new(sender), receiver: Threaded::new(receiver) }
    }

    /// Takes the puzzles that have been pushed, if there is room. Returns whether there was.
    fn offer(&self, py: Python, puzzles: &Puzzles) -> PyResult<bool> {
        let sender = self.sender.lock(py)?;
        let Some(Ok(room)) = sender.as_ref().map(Sender::try_reserve) else { return Ok(false) };
        let (batch, notes, _) = puzzles.take(py)?;
        if !batch.is_empty() {
            room.send((batch, notes));
        }
        Ok(true)
    }

    /// Ends the job's input.
    fn close(&self, py: Python) {
        self.sender.close(py);
    }
}

impl Inbox {
    pub fn batches(&self, py: Python) -> PyResult<Batches> {
        let receiver = self.receiver.lock(py)?.take().expect("it serves one job");
        Ok(Box::pin(ReceiverStream::new(receiver)))
    }
}
