//! What lets an event loop use a job without ever waiting for it.

use crate::process::Threaded;
use crate::puzzles::{Batches, Notes, Puzzles};
use blockmove::binding::Batch;
use pyo3::prelude::*;
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tokio_stream::wrappers::ReceiverStream;

/// Calls back into Python from a thread of its own. A job is woken by threads that hold the engine's
/// locks, so those must not wait for the GIL.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct Notifier(Threaded<mpsc::Sender<Arc<Py<PyAny>>>>);

/// Tells Python that a job should be asked for its next answers.
#[pyclass(frozen, name = "Waker", module = "blockmove._engine")]
pub struct PyWaker(pub Waker);

struct Callback {
    function: Arc<Py<PyAny>>,
    due: mpsc::Sender<Arc<Py<PyAny>>>,
}

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        let _ = self.due.send(Arc::clone(&self.function));
    }
}

#[pymethods]
impl Notifier {
    #[new]
    fn new() -> PyResult<Self> {
        let (due, functions) = mpsc::channel::<Arc<Py<PyAny>>>();
        std::thread::Builder::new().name("blockmove-wake".into()).spawn(move || {
            while let Ok(first) = functions.recv() {
                Python::try_attach(|py| {
                    for function in std::iter::once(first).chain(functions.try_iter()) {
                        // It fails once its loop is closed, and then nothing waits for it.
                        drop(function.call0(py));
                    }
                });
            }
        })?;
        Ok(Self(Threaded::new(due)))
    }

    fn waker(&self, py: Python, function: Py<PyAny>) -> PyResult<PyWaker> {
        let due = self.0.lock(py)?.clone().ok_or_else(crate::connection::closed)?;
        Ok(PyWaker(Arc::new(Callback { function: function.into(), due }).into()))
    }

    /// The thread ends with the last waker.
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
