//! Some of a job's answers. Python takes them as objects one at a time, or as columns.

use blockmove::binding::{Answers, Batch, MOVES};
use blockmove::{Move, Solution, Verdict};
use numpy::PyArray1;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString, PyTuple};

#[pyclass(name = "Answers", module = "blockmove._engine")]
pub struct PyAnswers {
    rows: Batch,
    /// The position in the job of the first of these answers.
    first_index: usize,
    /// They move from here to `remaining` when the first object is asked for.
    columns: Answers,
    remaining: Option<std::iter::Enumerate<<Answers as IntoIterator>::IntoIter>>,
}

impl PyAnswers {
    pub fn new(rows: Batch, columns: Answers, first_index: usize) -> Self {
        Self { rows, first_index, columns, remaining: None }
    }
}

/// A path's moves as indices of `MOVES`.
pub fn move_indices(path: &[Move]) -> impl Iterator<Item = i8> {
    path.iter().map(|&step| step as i8 - 1)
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

/// The move counts, the paths' moves as indices of `MOVES`, and each invalid puzzle's position and
/// error.
type Columns<'py> =
    (Bound<'py, PyArray1<i32>>, Bound<'py, PyArray1<i8>>, Vec<(usize, (&'static str, String))>);

#[pymethods]
impl PyAnswers {
    fn __iter__(this: PyRef<Self>) -> PyRef<Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        static ANSWER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static VERDICT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let columns = &mut self.columns;
        let remaining =
            self.remaining.get_or_insert_with(|| std::mem::take(columns).into_iter().enumerate());
        let Some((row, found)) = remaining.next() else { return Ok(None) };
        let (answer, index) =
            (ANSWER.import(py, "blockmove._types", "Answer")?, self.first_index + row);
        let id = match self.rows.id(row) {
            [] => intern!(py, "").clone(),
            id => PyString::new(py, &String::from_utf8_lossy(id)),
        };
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

    fn columns<'py>(&mut self, py: Python<'py>) -> Columns<'py> {
        let Answers { move_counts, paths, invalid, .. } = std::mem::take(&mut self.columns);
        let mut moves = Vec::with_capacity(paths.iter().map(|(_, path)| path.len()).sum());
        paths.iter().for_each(|(_, path)| moves.extend(move_indices(path)));
        let refusals =
            invalid.into_iter().map(|(row, why)| (row, (why.reason.name(), why.message)));
        (PyArray1::from_vec(py, move_counts), PyArray1::from_vec(py, moves), refusals.collect())
    }

    /// For each row, the numbers that `_answer_columns` names, with -1 for none; and the names of the faults.
    fn verdicts<'py>(&self, py: Python<'py>) -> (Bound<'py, PyArray1<i32>>, Vec<&'static str>) {
        let (mut numbers, mut faults) = (vec![[-1; 9]; self.columns.move_counts.len()], Vec::new());
        for (row, verdict) in &self.columns.verdicts {
            let (failure, end) = (verdict.failure.as_ref(), verdict.end);
            let fault = failure.map(|failure| {
                let name = failure.fault.name();
                faults.iter().position(|&known| known == name).unwrap_or_else(|| {
                    faults.push(name);
                    faults.len() - 1
                }) as u32
            });
            let [legal, reaches_goal, shortest, vertical] =
                [failure.is_none(), verdict.reaches_goal, verdict.shortest, end.vertical]
                    .map(|flag| Some(flag.into()));
            let failed_move = failure.map(|failure| failure.index);
            let fields = [
                legal,
                reaches_goal,
                shortest,
                failed_move,
                fault,
                Some(end.row),
                Some(end.col),
                vertical,
                verdict.moves_left,
            ];
            numbers[*row] = fields.map(|field| field.map_or(-1, |number| number as i32));
        }
        (PyArray1::from_vec(py, numbers.into_flattened()), faults)
    }

    fn move_counts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<i32>> {
        PyArray1::from_slice(py, &self.columns.move_counts)
    }
}
