//! Seeded puzzles, drawn by the command's own code.

use crate::answers::path_names;
use crate::backend::{Stop, lock, search};
use crate::boards::to_array;
use blockmove::binding::{Drawn, Family, GaveUp, Recipe, Repeats, Settings};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Mutex;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arguments {
    kind: String,
    size: String,
    density: Option<f64>,
    seed: u64,
    skip: u64,
    count: u64,
    solvable: bool,
    min_moves: Option<u32>,
    max_moves: Option<u32>,
    balance: bool,
    random_ends: bool,
    unique: bool,
    label: bool,
    with_path: bool,
}

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Generator {
    recipe: Recipe,
    jobs: Mutex<Box<dyn Iterator<Item = Range<u64>> + Send>>,
    repeats: Mutex<Repeats>,
}

/// One job's puzzles, and why it has no more.
#[pyclass(module = "blockmove._engine")]
pub struct Generated(Vec<Drawn>, Option<GaveUp>);

#[pymethods]
impl Generator {
    #[new]
    fn new(arguments: Arguments) -> PyResult<Self> {
        let Arguments {
            kind,
            size,
            density,
            seed,
            skip,
            count,
            solvable,
            min_moves,
            max_moves,
            balance,
            random_ends,
            unique,
            label,
            with_path,
        } = arguments;
        let recipe = || {
            let (family, sizes) = (Family::named(&kind, density)?, size.parse()?);
            Recipe::new(Settings {
                family,
                sizes,
                seed,
                skip,
                count,
                solvable,
                min_moves,
                max_moves,
                balance,
                random_ends,
                unique,
                label,
                with_path,
            })
        };
        let recipe = recipe().map_err(PyValueError::new_err)?;
        Ok(Self {
            jobs: Mutex::new(Box::new(recipe.jobs(None))),
            recipe,
            repeats: Mutex::default(),
        })
    }

    fn next_job(&self) -> Option<(u64, u64)> {
        lock(&self.jobs).next().map(|indices| (indices.start, indices.end))
    }

    /// Any number of these may run at once.
    fn draw(&self, py: Python, job: (u64, u64), stop: &Stop) -> PyResult<Generated> {
        let (drawn, made) =
            search(py, stop, |solver, stop| Ok(self.recipe.draw(job.0..job.1, solver, stop)))?;
        Ok(Generated(drawn, made.err()))
    }

    /// Takes each job's puzzles in order. Returns the fields of those to yield, and why no more follow.
    fn admit<'py>(
        &self,
        py: Python<'py>,
        generated: &mut Generated,
    ) -> PyResult<(Bound<'py, PyList>, Option<String>)> {
        let Generated(drawn, gave_up) = generated;
        // Looking for a puzzle that is no repeat can take seconds.
        let interrupt = OnceCell::new();
        let stop = || py.check_signals().map_err(|error| interrupt.set(error)).is_err();
        let (_, admitted) = lock(&self.repeats).admit(&self.recipe, drawn, &stop);
        interrupt.into_inner().map_or(Ok(()), Err)?;
        let (list, settings) = (PyList::empty(py), &self.recipe.settings);
        for Drawn { index, puzzle, label, .. } in
            drawn.iter().filter(|one| one.index >= settings.skip)
        {
            let (start, goal) = (puzzle.start(), puzzle.goal());
            let ends = settings
                .random_ends
                .then_some(((start.row, start.col, start.vertical), (goal.row, goal.col)));
            let path = label
                .as_ref()
                .and_then(|label| label.path.as_ref())
                .map(|path| path_names(py, path))
                .transpose()?;
            let move_count = label.as_ref().and_then(|label| label.move_count);
            list.append((
                to_array(py, puzzle.board())?,
                index.to_string(),
                ends.unzip(),
                move_count,
                path,
            ))?;
        }
        Ok((list, admitted.err().or(gave_up.take()).map(|gave_up| gave_up.to_string())))
    }

    fn warning(&self) -> Option<String> {
        lock(&self.repeats).warning()
    }
}
