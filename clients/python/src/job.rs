//! One call's use of the engine, here or on workers. Its threads last as long as it does.

use crate::answers::PyAnswers;
use crate::connection::Connection;
use crate::event_loop::{Inbox, PyWaker};
use crate::part::Part;
use crate::process::{Threaded, graph_cache, next_if_ready, next_in_time, unexpected, warn_of};
use crate::puzzles::{Batches, Notes, Puzzles};
use blockmove::ClientError;
use blockmove::binding::{Answered, Batch, JobError, Local, Pool, Stop};
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio_stream::{Stream, StreamExt};

/// Up to this many cells in all, a call is over too soon to be worth a thread or a Ctrl-C.
pub const CELLS_SOLVED_IN_PLACE: usize = 1 << 18;
/// So may this many queries on one board be, if that has its graph.
const QUERIES_TRIED_IN_PLACE: usize = 1000;
/// A call that is not over by then begins again on threads. Starting and feeding those costs about half this.
const PATIENCE_IN_PLACE: Duration = Duration::from_millis(2);
/// Batches on one board are large and quick to make, so few are made ahead.
const AHEAD_ON_ONE_BOARD: usize = 2;
const DEADLINE_EXCEEDED: i32 = 4;
const UNAVAILABLE: i32 = 14;

/// What becomes one batch.
enum Input {
    Columns(Py<Part>),
    Made(Batch, Notes, usize),
}

impl Input {
    fn read(item: PyResult<Bound<PyAny>>) -> PyResult<Self> {
        let item = item?;
        if let Ok(puzzles) = item.cast::<Puzzles>() {
            let (batch, notes, cells) = puzzles.get().take(item.py())?;
            return Ok(Self::Made(batch, notes, cells));
        }
        Ok(Self::Columns(item.cast_into()?.unbind()))
    }

    fn may_be_quick(&self) -> bool {
        match self {
            Self::Columns(part) => {
                let part = part.get();
                let may_have_graph = part.boards.get().__len__() == 1 && !part.with_path;
                part.cells() <= CELLS_SOLVED_IN_PLACE
                    || may_have_graph && part.count <= QUERIES_TRIED_IN_PLACE
            }
            Self::Made(.., cells) => *cells <= CELLS_SOLVED_IN_PLACE,
        }
    }

    fn into_batch(self) -> PyResult<(Batch, Notes)> {
        match self {
            Self::Made(batch, notes, _) => Ok((batch, notes)),
            Self::Columns(part) => attached(move |py| Ok((part.get().to_batch(py)?, Vec::new()))),
        }
    }
}

/// Takes the GIL on a search thread, which may outlast the interpreter by a moment.
pub fn attached<T>(work: impl FnOnce(Python) -> PyResult<T>) -> PyResult<T> {
    Python::try_attach(work).unwrap_or_else(|| Err(unexpected("the interpreter is ending")))
}

/// Python's handle on one of the engine's jobs.
#[pyclass(frozen, name = "Job", module = "blockmove._engine")]
pub struct PyJob {
    running: Threaded<Running>,
    connection: Option<Py<Connection>>,
    /// With one, `__next__` never waits, so its answers may be empty. The waker then says when to call
    /// it again.
    waker: Option<Py<PyWaker>>,
    /// Why the input ended early. It is raised after the answers to what came before.
    input_error: Arc<OnceLock<PyErr>>,
}

struct Running {
    answers: Box<dyn Stream<Item = Answered<Notes>> + Send + Unpin>,
    answered: usize,
    error: Option<JobError>,
}

#[pymethods]
impl PyJob {
    /// `source` is an iterator of `Part`s or of filled `Puzzles`, `Puzzles` that another thread fills, or an `Inbox`.
    #[new]
    fn new(
        source: Bound<PyAny>,
        first_index: usize,
        threads: Option<NonZeroUsize>,
        connection: Option<Py<Connection>>,
        waker: Option<Py<PyWaker>>,
    ) -> PyResult<Self> {
        let (py, input_error) = (source.py(), Arc::default());
        let (graphs, is_on_event_loop) = (graph_cache(py), waker.is_some());
        let client =
            connection.as_ref().map(|connection| connection.get().client(py)).transpose()?;
        let job = |answers| {
            let running = Threaded::new(Running { answers, answered: first_index, error: None });
            Ok(Self { running, connection, waker, input_error: Arc::clone(&input_error) })
        };
        let (batches, pool): (Batches, _) = if let Ok(puzzles) = source.cast::<Puzzles>() {
            (puzzles.get().gather(py)?, None)
        } else if let Ok(inbox) = source.cast::<Inbox>() {
            (inbox.get().batches(py)?, None)
        } else {
            let mut inputs = source.try_iter()?;
            let mut first: Vec<_> = inputs.by_ref().take(2).map(Input::read).collect();
            if let [Ok(only)] = &first[..]
                && only.may_be_quick()
            {
                let (rows, notes) = first.remove(0)?.into_batch()?;
                if client.is_none()
                    && let Some(answers) =
                        py.detach(|| Local::try_in_place(rows.clone(), &graphs, PATIENCE_IN_PLACE))
                {
                    return job(Box::new(tokio_stream::once(Answered {
                        rows,
                        answers,
                        tag: Some(notes),
                        error: None,
                    })));
                }
                (Box::pin(tokio_stream::once((rows, notes))), None)
            } else {
                // An event loop may have thousands of calls at once, too many for a pool each.
                let pool =
                    (!is_on_event_loop).then(|| Pool::new(threads).map(Arc::new)).transpose()?;
                (make_batches(first, inputs.unbind(), pool.clone(), Arc::clone(&input_error)), pool)
            }
        };
        job(Box::new(match client {
            Some((client, runtime)) => client.job(runtime, batches),
            None => Local::job(
                pool.map_or_else(|| Pool::new(threads).map(Arc::new), Ok)?,
                graphs,
                batches,
            ),
        }))
    }

    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<PyAnswers>> {
        let mut running = self.running.lock(py)?;
        let Some(Running { answers, answered, error }) = &mut *running else { return Ok(None) };
        if let Some(error) = error.take() {
            return Err(self.to_exception(py, error, *answered)?);
        }
        let next = loop {
            // Ctrl-C may come while the input is read, and must not wait for the answers before it.
            let is_interrupt = |error: &&PyErr| !error.is_instance_of::<PyException>(py);
            if let Some(interrupt) = self.input_error.get().filter(is_interrupt) {
                return Err(interrupt.clone_ref(py));
            }
            let next = match &self.waker {
                Some(waker) => next_if_ready(py, answers, &waker.get().0),
                None => next_in_time(py, answers)?,
            };
            if let Some(next) = next {
                break next;
            } else if self.waker.is_some() {
                return Ok(Some(PyAnswers::new(Default::default(), Default::default(), *answered)));
            }
        };
        let Some(next) = next else {
            return self.input_error.get().map_or(Ok(None), |error| Err(error.clone_ref(py)));
        };
        let first_index = *answered;
        (*answered, *error) = (first_index + next.rows.len(), next.error);
        warn_of(py, next.tag.unwrap_or_default())?;
        Ok(Some(PyAnswers::new(next.rows, next.answers, first_index)))
    }

    /// Cancels the work.
    fn close(&self, py: Python) {
        self.running.close(py);
    }
}

impl PyJob {
    fn to_exception(&self, py: Python, error: JobError, answered: usize) -> PyResult<PyErr> {
        // Closing a client ends its jobs' tasks.
        self.connection.as_ref().map(|connection| connection.get().client(py)).transpose()?;
        let code = match error.downcast_ref() {
            Some(ClientError::Refused { code, .. }) => *code,
            Some(ClientError::TimedOut { .. }) => DEADLINE_EXCEEDED,
            Some(_) => UNAVAILABLE,
            None => return Ok(unexpected(error)),
        };
        let make = py.import("blockmove._backend")?.getattr("solve_error")?;
        Ok(PyErr::from_value(make.call1((error.to_string(), code, answered))?))
    }
}

/// The inputs are taken on the thread that reads the job, and made into batches on the pool's, if
/// there is one.
fn make_batches(
    first: Vec<PyResult<Input>>,
    rest: Py<PyIterator>,
    pool: Option<Arc<Pool>>,
    error: Arc<OnceLock<PyErr>>,
) -> Batches {
    let shares_board =
        matches!(first.first(), Some(Ok(Input::Columns(part))) if part.get().shares_board());
    let rest = std::iter::from_fn(move || {
        Python::attach(|py| rest.bind(py).clone().next().map(Input::read))
    });
    let input_error = Arc::clone(&error);
    let inputs = first
        .into_iter()
        .chain(rest)
        .map_while(move |input| input.map_err(|why| input_error.set(why)).ok());
    let Some(pool) = pool else {
        let made =
            inputs.map_while(move |input| input.into_batch().map_err(|why| error.set(why)).ok());
        return Box::pin(tokio_stream::iter(made));
    };
    let tasks = inputs.map(|input| move |_: &Stop| input.into_batch());
    let made =
        pool.caller().map(if shares_board { AHEAD_ON_ONE_BOARD } else { pool.depth() }, tasks);
    Box::pin(made.map_while(move |made| {
        let _threads_live_on = &pool;
        made.unwrap_or_else(|failed| Err(unexpected(failed))).map_err(|why| error.set(why)).ok()
    }))
}
