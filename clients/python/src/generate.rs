//! Seeded puzzles, drawn by the command's own code.

use crate::answers::{move_indices, path_names};
use crate::cells::to_array;
use crate::process::{Threaded, next_of, unexpected};
use blockmove::binding::{
    self, Drawn, Failed, Family, GaveUp, Pool, Recipe, Repeats, Settings, Stop, with_solver,
};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::cell::OnceCell;
use std::num::NonZeroUsize;
use std::sync::Arc;
use tokio_stream::Stream;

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

/// One task's puzzles, and the error that cut them short, if any.
type Drawing = (Vec<Drawn>, Result<(), GaveUp>);

struct Running {
    drawings: Box<dyn Stream<Item = Result<Drawing, Failed>> + Send + Unpin>,
    repeats: Repeats,
    /// To be raised once the puzzles before it are taken.
    gave_up: Option<GaveUp>,
    _pool: Pool,
}

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Generator {
    recipe: Arc<Recipe>,
    running: Threaded<Running>,
}

/// The cells, the starts and goals, the move counts and the paths' moves, each back to back.
type Arrays<'py> = (
    Bound<'py, PyArray1<u8>>,
    Bound<'py, PyArray1<i32>>,
    Bound<'py, PyArray1<i32>>,
    Bound<'py, PyArray1<i8>>,
);

#[pymethods]
impl Generator {
    #[new]
    fn new(arguments: Arguments, threads: Option<NonZeroUsize>) -> PyResult<Self> {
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
        let (recipe, pool) =
            (Arc::new(recipe().map_err(PyValueError::new_err)?), Pool::new(threads)?);
        let shared = Arc::clone(&recipe);
        let tasks = recipe.tasks(None).map(move |indices| {
            let recipe = Arc::clone(&shared);
            move |stop: &Stop| with_solver(|solver| recipe.draw(indices, solver, &|| stop.is_set()))
        });
        let drawings = Box::new(pool.caller().map(pool.depth(), tasks));
        let running = Running { drawings, repeats: Repeats::default(), gave_up: None, _pool: pool };
        Ok(Self { recipe, running: Threaded::new(running) })
    }

    /// The height and the width, if there is only one of each.
    fn size(&self) -> Option<[u32; 2]> {
        self.recipe.settings.sizes.only()
    }

    /// The fields of each of the next puzzles.
    fn next_objects<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        let Some(drawn) = self.next(py)? else { return Ok(None) };
        let list = PyList::empty(py);
        for Drawn { index, puzzle, label, .. } in drawn {
            let (start, goal) = (puzzle.start(), puzzle.goal());
            let ends = ((start.row, start.col, start.vertical), (goal.row, goal.col));
            let ends = self.recipe.settings.random_ends.then_some(ends);
            let (move_count, path) =
                label.map_or((None, None), |label| (label.move_count, label.path));
            let path = path.map(|path| path_names(py, &path)).transpose()?;
            list.append((
                to_array(py, puzzle.board())?,
                index.to_string(),
                ends.unzip(),
                move_count,
                path,
            ))?;
        }
        Ok(Some(list))
    }

    fn next_arrays<'py>(&self, py: Python<'py>) -> PyResult<Option<Arrays<'py>>> {
        let Some(drawn) = self.next(py)? else { return Ok(None) };
        let (mut cells, mut ends, mut move_counts, mut moves) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for Drawn { puzzle, label, .. } in drawn {
            let (start, goal) = (puzzle.start(), puzzle.goal());
            binding::unpack(puzzle.board(), &mut cells);
            ends.extend(
                [start.row, start.col, start.vertical.into(), goal.row, goal.col]
                    .map(u32::cast_signed),
            );
            if let Some(label) = label {
                move_counts.push(label.move_count.map_or(-1, u32::cast_signed));
                moves.extend(label.path.iter().flat_map(|path| move_indices(path)));
            }
        }
        let [ends, move_counts] =
            [ends, move_counts].map(|numbers| PyArray1::from_vec(py, numbers));
        Ok(Some((PyArray1::from_vec(py, cells), ends, move_counts, PyArray1::from_vec(py, moves))))
    }

    fn warning(&self, py: Python) -> PyResult<Option<String>> {
        Ok(self.running.lock(py)?.as_ref().and_then(|running| running.repeats.warning()))
    }

    fn close(&self, py: Python) {
        self.running.close(py);
    }
}

impl Generator {
    fn next(&self, py: Python) -> PyResult<Option<Vec<Drawn>>> {
        let mut running = self.running.lock(py)?;
        let Some(Running { drawings, repeats, gave_up, .. }) = &mut *running else {
            return Ok(None);
        };
        if let Some(gave_up) = gave_up {
            return Err(PyValueError::new_err(gave_up.to_string()));
        }
        let Some(drawing) = next_of(py, drawings)? else { return Ok(None) };
        let (mut drawn, made) = drawing.map_err(unexpected)?;
        // Looking for a puzzle that is no repeat can take seconds.
        let interrupt = OnceCell::new();
        let stop = || py.check_signals().map_err(|error| interrupt.set(error)).is_err();
        let (_, admitted) = repeats.admit(&self.recipe, &mut drawn, &stop);
        interrupt.into_inner().map_or(Ok(()), Err)?;
        *gave_up = admitted.and(made).err();
        drawn.retain(|one| one.index >= self.recipe.settings.skip);
        Ok(Some(drawn))
    }
}
