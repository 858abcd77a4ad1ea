//! Puzzles that come from Python one at a time, each with settings of its own.

use crate::boards::Rules;
use crate::part::query;
use crate::process::{Threaded, warn_of};
use crate::values::{self, End, Setting};
use blockmove::binding::{self, Batch, BatchBuilder, Gatherer, Scene, Style, gather};
use blockmove::{Cell, Pose};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;
use std::pin::Pin;
use tokio_stream::Stream;

/// What goes with a batch: the warnings about its puzzles.
pub type Notes = Vec<String>;
pub type Batches = Pin<Box<dyn Stream<Item = (Batch, Notes)> + Send>>;

#[derive(Default)]
struct Open {
    builder: BatchBuilder,
    notes: Notes,
    cells: usize,
}

enum Destination {
    /// The job takes each batch from here, on the thread that pushes.
    Held(Open),
    /// Another thread pushes, while the job's thread waits for answers.
    Gathered(Gatherer<Notes>),
}

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Puzzles {
    destination: Threaded<Destination>,
    rules: Rules,
    /// The defaults for puzzles that have no settings of their own.
    start: Setting<Pose>,
    goal: Setting<Cell>,
    with_path: bool,
}

fn own_or_usual<T: End>(
    own: Option<&Bound<PyAny>>,
    usual: &Setting<T>,
    notes: &mut Notes,
) -> PyResult<Setting<T>> {
    let own = own.map(|own| T::from_object(own, notes)).transpose()?;
    Ok(own.filter(|own| !matches!(own, Ok(None))).unwrap_or_else(|| usual.clone()))
}

#[pymethods]
impl Puzzles {
    #[new]
    fn new(
        py: Python,
        rules: Rules,
        start: &Bound<PyAny>,
        goal: &Bound<PyAny>,
        with_path: bool,
    ) -> PyResult<Self> {
        let mut notes = Vec::new();
        let (start, goal) =
            (Pose::from_object(start, &mut notes)?, Cell::from_object(goal, &mut notes)?);
        warn_of(py, notes)?;
        let destination = Threaded::new(Destination::Held(Open::default()));
        Ok(Self { destination, rules, start, goal, with_path })
    }

    /// Adds one puzzle. Returns false when no more are wanted: until the job has taken the held
    /// ones, or for good if they are being gathered.
    #[pyo3(signature = (board, id=None, start=None, goal=None, attempt=None, with_path=None))]
    fn push(
        &self,
        board: &Bound<PyAny>,
        id: Option<&Bound<PyString>>,
        start: Option<&Bound<PyAny>>,
        goal: Option<&Bound<PyAny>>,
        attempt: Option<&Bound<PyAny>>,
        with_path: Option<bool>,
    ) -> PyResult<bool> {
        let (py, mut notes) = (board.py(), Vec::new());
        let id = id.map(|id| id.to_string_lossy()).unwrap_or_default();
        let board = binding::check_id(&id).and(self.rules.read(board, &mut notes)?);
        let ends = (
            own_or_usual(start, &self.start, &mut notes)?,
            own_or_usual(goal, &self.goal, &mut notes)?,
        );
        let (attempt, with_path) =
            (attempt.map(values::attempt).transpose()?, with_path.unwrap_or(self.with_path));
        let add = |builder: &mut BatchBuilder, all_notes: &mut Notes| {
            let board = board.as_ref().map(binding::view).map_err(Clone::clone);
            query(board, ends, attempt.as_ref(), with_path, |query| {
                builder.push(id.as_bytes(), query)
            });
            all_notes.append(&mut notes);
        };
        Ok(match &mut *self.destination.lock(py)? {
            Some(Destination::Held(Open { builder, notes, cells })) => {
                add(builder, notes);
                *cells += board.as_ref().map_or(0, |board| 8 * board.bitmap().len());
                !builder.is_full()
            }
            Some(Destination::Gathered(gatherer)) => {
                if gatherer.add(add) {
                    py.detach(|| gatherer.flush());
                }
                gatherer.is_wanted()
            }
            None => false,
        })
    }

    /// Ends a job's input, if they are being gathered.
    fn close(&self, py: Python) {
        self.destination.close(py);
    }

    /// The first puzzle's picture, as text and as SVG.
    fn draw(&self, py: Python, in_steps: bool) -> PyResult<(String, String)> {
        let (batch, ..) = self.take(py)?;
        let query = batch.get(0).map_err(|invalid| PyValueError::new_err(invalid.to_string()))?;
        py.detach(|| {
            let scene = Scene::new(&mut Default::default(), query, in_steps);
            let (caption, mut text, mut svg) =
                (binding::in_words(Ok(&scene.solution)), Vec::new(), Vec::new());
            let roomy = query.puzzle.board().width() <= 60;
            binding::text(&mut text, &scene, &caption, Style { colour: false, roomy })?;
            binding::svg(&mut svg, &scene, &caption)?;
            Ok((String::from_utf8_lossy(&text).into(), String::from_utf8_lossy(&svg).into()))
        })
    }
}

impl Puzzles {
    /// The puzzles that are held, their notes, and about how many cells they have.
    pub fn take(&self, py: Python) -> PyResult<(Batch, Notes, usize)> {
        let Open { builder, notes, cells } = match &mut *self.destination.lock(py)? {
            Some(Destination::Held(open)) => std::mem::take(open),
            _ => Open::default(),
        };
        Ok((builder.finish(), notes, cells))
    }

    /// From now on, what is pushed comes out of this stream.
    pub fn gather(&self, py: Python) -> PyResult<Batches> {
        let (mut gatherer, batches) = gather();
        gatherer.set_may_pause(true)?;
        *self.destination.lock(py)? = Some(Destination::Gathered(gatherer));
        Ok(Box::pin(batches))
    }
}
