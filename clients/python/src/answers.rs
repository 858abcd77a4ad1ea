//! A batch's answers: as objects one at a time, or as columns.

use crate::backend::Failure;
use blockmove::binding::{INVALID, MOVES, UNREACHABLE};
use blockmove::{Invalid, Move, Solution, Verdict};
use numpy::PyArray1;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString, PyTuple};
use std::collections::BTreeSet;
use std::iter::Peekable;
use std::vec::IntoIter;

type Found = Result<Solution, Invalid>;

#[pyclass(module = "blockmove._engine")]
pub struct Answers {
    results: Box<dyn Iterator<Item = Found> + Send + Sync>,
    refused: Peekable<IntoIter<(usize, String, Invalid)>>,
    ids: Peekable<IntoIter<(usize, String)>>,
    /// How many have been taken.
    #[pyo3(get)]
    taken: usize,
    /// The index of the first.
    #[pyo3(set)]
    first_index: usize,
    /// Doubts about how the puzzles were meant.
    #[pyo3(get)]
    notes: BTreeSet<String>,
    /// Why the answers end early, if they do.
    #[pyo3(get)]
    failure: Option<Failure>,
}

impl Answers {
    pub fn new(
        results: Box<dyn Iterator<Item = Found> + Send + Sync>,
        refused: Vec<(usize, String, Invalid)>,
        ids: Vec<(usize, String)>,
        notes: Vec<String>,
        failure: Option<Failure>,
    ) -> Self {
        let (refused, ids) = (refused.into_iter().peekable(), ids.into_iter().peekable());
        Self {
            results,
            refused,
            ids,
            taken: 0,
            first_index: 0,
            notes: notes.into_iter().collect(),
            failure,
        }
    }

    #[inline]
    fn take(&mut self) -> Option<(String, Found)> {
        let next = match self.refused.next_if(|(position, ..)| *position == self.taken) {
            Some((_, id, invalid)) => (id, Err(invalid)),
            None => {
                let id = self.ids.next_if(|(position, _)| *position == self.taken);
                (id.map(|(_, id)| id).unwrap_or_default(), self.results.next()?)
            }
        };
        self.taken += 1;
        Some(next)
    }
}

pub fn move_count(found: &Found) -> i32 {
    found
        .as_ref()
        .map_or(INVALID, |found| found.move_count.map_or(UNREACHABLE, |count| count as i32))
}

pub fn path_names<'py>(py: Python<'py>, path: &[Move]) -> PyResult<Bound<'py, PyList>> {
    static NAMES: PyOnceLock<[Py<PyString>; 8]> = PyOnceLock::new();
    let names =
        NAMES.get_or_init(py, || MOVES.map(|step| PyString::intern(py, step.name()).unbind()));
    PyList::new(py, path.iter().map(|&step| &names[step as usize - 1]))
}

/// In the order of the Python class's fields.
fn verdict_fields<'py>(py: Python<'py>, verdict: &Verdict) -> PyResult<Bound<'py, PyTuple>> {
    let (failure, end) = (verdict.failure.as_ref(), verdict.end);
    (
        failure.is_none(),
        verdict.reaches_goal,
        verdict.shortest,
        failure.map(|failure| failure.index),
        failure.map(|failure| failure.fault.name()),
        failure.map(|failure| &failure.message),
        (end.row, end.col, end.vertical),
        verdict.moves_left,
    )
        .into_pyobject(py)
}

/// The move counts, the paths' moves from 0, each refusal and each verdict with its position.
type Columns<'py> = (
    Bound<'py, PyArray1<i32>>,
    Bound<'py, PyArray1<u8>>,
    Vec<(usize, (&'static str, String))>,
    Vec<(usize, Bound<'py, PyTuple>)>,
);

#[pymethods]
impl Answers {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static ANSWER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static VERDICT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let Some((id, found)) = self.take() else { return Ok(None) };
        let (answer, index) =
            (ANSWER.import(py, "blockmove._types", "Answer")?, self.first_index + self.taken - 1);
        let id = if id.is_empty() { intern!(py, "").clone() } else { PyString::new(py, &id) };
        match found {
            Ok(Solution { move_count, path, verdict, .. }) => {
                let outcome = if move_count.is_some() {
                    intern!(py, "solved")
                } else {
                    intern!(py, "unreachable")
                };
                let path = path.map(|path| path_names(py, &path)).transpose()?;
                let verdict = match verdict {
                    Some(verdict) => VERDICT
                        .import(py, "blockmove._types", "Verdict")?
                        .call1(verdict_fields(py, &verdict)?)?,
                    None => py.None().into_bound(py),
                };
                answer.call1((index, id, outcome, move_count, path, py.None(), py.None(), verdict))
            }
            Err(invalid) => answer.call1((
                index,
                id,
                "invalid",
                py.None(),
                py.None(),
                invalid.reason.name(),
                invalid.message,
            )),
        }
        .map(Some)
    }

    fn columns<'py>(&mut self, py: Python<'py>) -> PyResult<Columns<'py>> {
        let (mut move_counts, mut moves, mut refusals, mut verdicts) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        while let Some((_, found)) = self.take() {
            move_counts.push(move_count(&found));
            match found {
                Ok(Solution { path, verdict, .. }) => {
                    moves.extend(path.into_iter().flatten().map(|step| step as u8 - 1));
                    if let Some(verdict) = verdict {
                        verdicts.push((self.taken - 1, verdict_fields(py, &verdict)?));
                    }
                }
                Err(invalid) => {
                    refusals.push((self.taken - 1, (invalid.reason.name(), invalid.message)));
                }
            }
        }
        Ok((PyArray1::from_vec(py, move_counts), PyArray1::from_vec(py, moves), refusals, verdicts))
    }
}
