//! Distance fields and best moves, written into Python's arrays.

use crate::job::{CELLS_SOLVED_IN_PLACE, attached};
use crate::part::{Part, one_of};
use crate::process::{next_of, unexpected};
use blockmove::Invalid;
use blockmove::binding::{self, INVALID, Pool, Stop, with_solver};
use numpy::{PyArray4, PyArrayMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use std::num::NonZeroUsize;

/// The position and the error of each invalid puzzle. Its field says that no pose fits.
type Faults = Vec<(usize, String)>;
/// Some puzzles, the position of the first, and where their fields go.
type Input = (Py<Part>, usize, Py<PyUntypedArray>);

/// Fills a field for each puzzle: distances in an array of int32, or best moves in one of uint8.
#[pyfunction]
pub fn fill_fields(
    py: Python,
    inputs: Bound<PyIterator>,
    cells: usize,
    threads: Option<NonZeroUsize>,
) -> PyResult<Faults> {
    let mut faults = Vec::new();
    if cells <= CELLS_SOLVED_IN_PLACE {
        for input in inputs {
            faults.extend(fill(py, input?.extract()?, &Stop::default())?);
        }
        return Ok(faults);
    }
    let inputs: Vec<Input> = inputs.map(|input| input?.extract()).collect::<PyResult<_>>()?;
    let tasks =
        inputs.into_iter().map(|input| move |stop: &Stop| attached(|py| fill(py, input, stop)));
    let pool = Pool::new(threads)?;
    let mut filled = pool.caller().map(pool.depth(), tasks);
    while let Some(some) = next_of(py, &mut filled)? {
        faults.extend(some.map_err(unexpected)??);
    }
    Ok(faults)
}

fn fill(py: Python, (part, first, out): Input, stop: &Stop) -> PyResult<Faults> {
    let (part, out) = (part.get(), out.bind(py));
    let [_, _, height, width] = out.shape().try_into()?;
    let mut distances = out.cast::<PyArray4<i32>>().ok().map(|out| out.readwrite());
    let mut best_moves = out.cast::<PyArray4<u8>>().ok().map(|out| out.readwrite());
    let distances = distances.as_mut().map_or(Ok(&mut [][..]), |out| out.as_slice_mut())?;
    let best_moves = best_moves.as_mut().map_or(Ok(&mut [][..]), |out| out.as_slice_mut())?;
    let (poses, mut faults, mut other_size) = (2 * height * width, Vec::new(), None);
    let (mut scratch, mut low_bits) = (vec![0; best_moves.len().min(poses)], Vec::new());
    part.boards.get().visit(py, &mut |rows, boards| {
        let given = rows.len();
        let rows = if part.shares_board() { 0..part.count } else { rows };
        for (index, row) in rows.enumerate().take_while(|_| !stop.is_set()) {
            let field = distances.get_mut(row * poses..(row + 1) * poses).unwrap_or(&mut scratch);
            let mut search = || {
                let board = one_of(boards.as_ref().map_err(Invalid::clone)?, given, index % given)?;
                let (own_height, own_width, goal) =
                    (board.height(), board.width(), part.goals.get(row)?);
                if (own_height as usize, own_width as usize) != (height, width) {
                    other_size = other_size.or(Some((first + row, own_height, own_width)));
                    return Ok(());
                }
                // A search is stopped only when nobody is waiting for it, so its result does not
                // matter.
                with_solver(|solver| {
                    binding::fill_distances(solver, board, goal, field, &|| stop.is_set())
                })
                .unwrap_or(Ok(()))
            };
            if let Err(invalid) = search() {
                field.fill(INVALID);
                faults.push((first + row, invalid.message));
            }
            if let Some(best) = best_moves.get_mut(row * poses..(row + 1) * poses) {
                binding::fill_best_moves(width, field, best, &mut low_bits);
            }
        }
    })?;
    let Some((index, rows, cols)) = other_size else { return Ok(faults) };
    Err(PyValueError::new_err(format!(
        "the fields of one call have one size, but board {index} is {rows}x{cols} and the first is \
         {height}x{width}; group the boards by size, and make a call for each group"
    )))
}
