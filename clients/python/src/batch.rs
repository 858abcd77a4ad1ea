//! Puzzles gathered from Python, for one job.

use crate::answers::Answers;
use crate::arrays::{cell, pose};
use crate::backend::{Connection, Stop, failure, search};
use crate::boards::{self, Cells};
use crate::values::{self, Setting};
use blockmove::binding::{self, BoardLimits, Scene, Style, TaskList};
use blockmove::{Attempt, Board, Cell, Invalid, Pose, Puzzle, Query, Reason};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyString;

/// What a refused puzzle counts for in a batch's weight.
const REFUSAL_WEIGHT: usize = 256;

#[pyclass(module = "blockmove._engine")]
pub struct Batch {
    tasks: TaskList,
    /// The position, the id and the fault of each puzzle that is no task.
    refused: Vec<(usize, String, Invalid)>,
    /// The positions and ids of the tasks that have one.
    ids: Vec<(usize, String)>,
    id_bytes: usize,
    notes: Vec<String>,
    limits: BoardLimits,
    /// For puzzles with none of their own.
    start: Setting<Pose>,
    goal: Setting<Cell>,
    with_path: bool,
}

/// One puzzle's own settings.
struct Own {
    start: Setting<Pose>,
    goal: Setting<Cell>,
    attempt: Setting<Attempt>,
}

/// A column of starts or goals: a row of whole numbers for each puzzle, or any objects.
#[derive(FromPyObject)]
enum Column<'py> {
    Numbers(PyReadonlyArray2<'py, u32>),
    Objects(Vec<Bound<'py, PyAny>>),
}

impl Column<'_> {
    fn read<T>(
        &self,
        row: usize,
        from_numbers: fn(&[u32]) -> T,
        from_object: impl FnOnce(&Bound<PyAny>) -> PyResult<Setting<T>>,
    ) -> PyResult<Setting<T>> {
        match self {
            Self::Numbers(numbers) => Ok(Ok(Some(from_numbers(
                &numbers.as_slice()?[row * numbers.shape()[1]..][..numbers.shape()[1]],
            )))),
            Self::Objects(objects) => from_object(&objects[row]),
        }
    }
}

/// A column of boards.
#[derive(FromPyObject)]
enum Boards<'py> {
    /// Their cells, and the array that those were narrowed from.
    Stack(PyReadonlyArray3<'py, u8>, Py<PyAny>),
    /// As Arrow nests lists: the same two, then each board's first row and each row's first cell,
    /// and whether each board is missing.
    Nested(
        PyReadonlyArray1<'py, u8>,
        Option<Py<PyAny>>,
        PyReadonlyArray1<'py, i64>,
        PyReadonlyArray1<'py, i64>,
        PyReadonlyArray1<'py, bool>,
    ),
}

impl Batch {
    fn len(&self) -> usize {
        self.tasks.len() + self.refused.len()
    }

    fn weight(&self) -> usize {
        self.tasks.weight() + REFUSAL_WEIGHT * self.refused.len() + self.id_bytes
    }

    #[inline]
    fn add(
        &mut self,
        id: &str,
        board: Result<Board<&[u8]>, Invalid>,
        own: Option<&Own>,
        with_path: bool,
    ) {
        fn either<T: Copy>(own: Option<&Setting<T>>, usual: &Setting<T>) -> Setting<T> {
            own.filter(|own| !matches!(own, Ok(None))).unwrap_or(usual).clone()
        }
        let query = || {
            binding::check_id(id)?;
            let (start, goal) = (
                either(own.map(|own| &own.start), &self.start),
                either(own.map(|own| &own.goal), &self.goal),
            );
            let attempt =
                own.map_or(Ok(&None), |own| own.attempt.as_ref()).map_err(Invalid::clone)?;
            Ok((Puzzle::new(board?, start?, goal?)?, attempt.as_ref()))
        };
        match query() {
            Ok((puzzle, attempt)) => {
                let mut query = Query::from(&puzzle);
                (query.with_path, query.attempt) = (with_path, attempt);
                if !id.is_empty() {
                    self.ids.push((self.len(), id.into()));
                }
                self.tasks.push("", query);
            }
            Err(invalid) => self.refused.push((self.len(), id.into(), invalid)),
        }
    }
}

#[pymethods]
impl Batch {
    /// Workers apply their own limits, which may be above the usual ones.
    #[new]
    fn new(
        start: &Bound<PyAny>,
        goal: &Bound<PyAny>,
        with_path: bool,
        is_for_workers: bool,
    ) -> PyResult<Self> {
        let mut notes = Vec::new();
        let (start, goal) = (values::start(start, &mut notes)?, values::goal(goal, &mut notes)?);
        let limits = if is_for_workers { BoardLimits::HIGHEST } else { BoardLimits::DEFAULT };
        Ok(Self {
            tasks: TaskList::default(),
            refused: Vec::new(),
            ids: Vec::new(),
            id_bytes: 0,
            notes,
            limits,
            start,
            goal,
            with_path,
        })
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    /// Adds one puzzle, and returns the batch's weight. `cells` is the board's, if it is an array.
    #[pyo3(signature = (board, cells, id=None, start=None, goal=None, attempt=None, with_path=None))]
    #[expect(clippy::too_many_arguments, reason = "they are a puzzle's fields")]
    fn push(
        &mut self,
        board: Bound<PyAny>,
        cells: Option<PyReadonlyArray2<u8>>,
        id: Option<&Bound<PyString>>,
        start: Option<&Bound<PyAny>>,
        goal: Option<&Bound<PyAny>>,
        attempt: Option<&Bound<PyAny>>,
        with_path: Option<bool>,
    ) -> PyResult<usize> {
        let id = id.map(|id| id.to_string_lossy()).unwrap_or_default();
        let (with_path, notes) = (with_path.unwrap_or(self.with_path), &mut self.notes);
        let own = Own {
            start: start.map_or(Ok(Ok(None)), |start| values::start(start, notes))?,
            goal: goal.map_or(Ok(Ok(None)), |goal| values::goal(goal, notes))?,
            attempt: attempt.map_or(Ok(Ok(None)), values::attempt)?,
        };
        if let Some(array) = cells {
            let cells = Cells {
                bytes: array.as_slice()?,
                original: Some(board.as_unbound()),
                limits: self.limits,
            };
            self.add(
                &id,
                cells.board(0, array.shape()[0], array.shape()[1], &mut Vec::new()),
                Some(&own),
                with_path,
            );
        } else {
            let board = boards::from_object(&board, self.limits, notes)?;
            self.add(&id, borrowed(&board), Some(&own), with_path);
        }
        self.id_bytes += id.len();
        Ok(self.weight())
    }

    /// Adds a puzzle that a reader has refused.
    fn refuse(&mut self, id: String, reason: &str, error: String) -> usize {
        let reasons = [Reason::TooLarge, Reason::OffBoard, Reason::StartBlocked];
        let reason =
            reasons.into_iter().find(|known| known.name() == reason).unwrap_or(Reason::Malformed);
        self.id_bytes += id.len();
        self.refused.push((self.len(), id, binding::invalid(reason, error)));
        self.weight()
    }

    /// Adds a puzzle for each row of some columns, packing the boards without the GIL.
    fn extend(
        &mut self,
        py: Python,
        boards: Boards,
        starts: Option<Column>,
        goals: Option<Column>,
        attempts: Option<Vec<Bound<PyAny>>>,
    ) -> PyResult<()> {
        let count = match &boards {
            Boards::Stack(cells, _) => cells.shape()[0],
            Boards::Nested(.., missing) => missing.len(),
        };
        let mut own = Vec::new();
        for row in
            0..if starts.is_some() || goals.is_some() || attempts.is_some() { count } else { 0 }
        {
            own.push(Own {
                start: starts.as_ref().map_or(Ok(Ok(None)), |starts| {
                    starts.read(row, pose, |start| values::start(start, &mut self.notes))
                })?,
                goal: goals.as_ref().map_or(Ok(Ok(None)), |goals| {
                    goals.read(row, cell, |goal| values::goal(goal, &mut self.notes))
                })?,
                attempt: attempts
                    .as_ref()
                    .map_or(Ok(Ok(None)), |attempts| values::attempt(&attempts[row]))?,
            });
        }
        let (limits, with_path, mut walls) = (self.limits, self.with_path, Vec::new());
        match &boards {
            Boards::Stack(array, original) => {
                let (cells, height, width) = (
                    Cells { bytes: array.as_slice()?, original: Some(original), limits },
                    array.shape()[1],
                    array.shape()[2],
                );
                py.detach(|| {
                    for row in 0..count {
                        self.add(
                            "",
                            cells.board(row * height * width, height, width, &mut walls),
                            own.get(row),
                            with_path,
                        );
                    }
                });
            }
            Boards::Nested(bytes, original, first_rows, first_cells, missing) => {
                let cells = Cells { bytes: bytes.as_slice()?, original: original.as_ref(), limits };
                let (first_rows, first_cells, missing) =
                    (first_rows.as_slice()?, first_cells.as_slice()?, missing.as_slice()?);
                py.detach(|| {
                    for (row, ends) in first_rows.windows(2).enumerate() {
                        let offsets = &first_cells[ends[0] as usize..=ends[1] as usize];
                        let other;
                        let board = if missing[row] {
                            Err(boards::missing())
                        } else if let Some(width) = cells.width_between(offsets) {
                            cells.board(offsets[0] as usize, offsets.len() - 1, width, &mut walls)
                        } else {
                            other = cells.board_between(offsets);
                            borrowed(&other)
                        };
                        self.add("", board, own.get(row), with_path);
                    }
                });
            }
        }
        Ok(())
    }

    /// Solves it, on this thread unless there is a `connection`, and leaves it empty.
    fn solve(
        &mut self,
        py: Python,
        connection: Option<&Connection>,
        stop: &Stop,
    ) -> PyResult<Answers> {
        let tasks = std::mem::take(&mut self.tasks);
        let (results, failure): (Box<dyn Iterator<Item = _> + Send + Sync>, _) = match connection {
            Some(connection) => {
                let (results, ended) = connection
                    .send(py, stop, async |client| binding::send_list(client, tasks).await)?;
                (Box::new(results.into_iter()), ended.err().map(failure))
            }
            None => (
                Box::new(
                    search(py, stop, |solver, stop| solver.solve_batch(&tasks.queries(), stop))?
                        .map(Ok),
                ),
                None,
            ),
        };
        Ok(Answers::new(
            results,
            std::mem::take(&mut self.refused),
            std::mem::take(&mut self.ids),
            std::mem::take(&mut self.notes),
            failure,
        ))
    }

    /// The first puzzle's picture, as text and as SVG.
    fn draw(&self, py: Python, in_steps: bool) -> PyResult<(String, String)> {
        if let Some((_, _, invalid)) = self.refused.first() {
            return Err(PyValueError::new_err(invalid.to_string()));
        }
        py.detach(|| {
            let scene = Scene::new(&mut Default::default(), self.tasks.query(0), in_steps);
            let (caption, mut text, mut svg) =
                (binding::in_words(Ok(&scene.solution)), Vec::new(), Vec::new());
            let roomy = self.tasks.query(0).puzzle.board().width() <= 60;
            binding::text(&mut text, &scene, &caption, Style { colour: false, roomy })?;
            binding::svg(&mut svg, &scene, &caption)?;
            Ok((String::from_utf8_lossy(&text).into(), String::from_utf8_lossy(&svg).into()))
        })
    }
}

fn borrowed(board: &Result<Board, Invalid>) -> Result<Board<&[u8]>, Invalid> {
    let board = board.as_ref().map_err(Invalid::clone)?;
    Board::from_bitmap(board.height(), board.width(), board.bitmap())
}
