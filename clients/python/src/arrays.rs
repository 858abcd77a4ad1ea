//! Arrays in and arrays out: move counts and distance fields.

use crate::answers::move_count;
use crate::backend::{Connection, Failure, Stop, failure, search};
use crate::boards::Cells;
use crate::values;
use blockmove::binding::{self, BoardLimits, CellLayout, INVALID};
use blockmove::{Cell, Pose, Stack};
use numpy::{
    PyArray1, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray4, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A row or a column that no board has.
const NOWHERE: u32 = u32::MAX;

/// A row of numbers for each puzzle, or one for all.
type Places<'py> = Option<PyReadonlyArray2<'py, u32>>;

fn each<T>(places: &Places, convert: fn(&[u32]) -> T) -> PyResult<Vec<T>> {
    let Some(places) = places else { return Ok(Vec::new()) };
    Ok(places.as_slice()?.chunks(places.shape()[1]).map(convert).collect())
}

pub fn pose(numbers: &[u32]) -> Pose {
    match numbers.get(2) {
        Some(2..) => Pose::new(NOWHERE, NOWHERE, false),
        vertical => Pose::new(numbers[0], numbers[1], vertical == Some(&1)),
    }
}

pub fn cell(numbers: &[u32]) -> Cell {
    Cell::new(numbers[0], numbers[1])
}

/// Starts or goals in any spelling, as three numbers each. A missing one is `usual`, and a bad one
/// is off any board.
#[pyfunction]
pub fn read_places(
    items: Vec<Bound<PyAny>>,
    are_starts: bool,
    usual: [u32; 3],
) -> PyResult<Vec<[u32; 3]>> {
    let read = |item| {
        let numbers = match are_starts {
            true => values::start(item, &mut Vec::new())?
                .map(|pose| pose.map(|pose| [pose.row, pose.col, pose.vertical.into()])),
            false => values::goal(item, &mut Vec::new())?
                .map(|cell| cell.map(|cell| [cell.row, cell.col, 0])),
        };
        Ok(numbers.map_or([NOWHERE; 3], |numbers| numbers.unwrap_or(usual)))
    };
    items.iter().map(read).collect()
}

#[pyfunction]
pub fn stack_batch_length(height: u32, width: u32, is_shared: bool, with_path: bool) -> usize {
    binding::stack_batch_length(height, width, is_shared, with_path)
}

/// Packs boards of one size. Returns those that have a bad cell too, which are left open.
fn pack(cells: &[u8], height: usize, width: usize) -> (Vec<u8>, Vec<usize>) {
    const CELLS_AT_ONCE: usize = 16 << 10;
    let (board_cells, board_bytes) = (height * width, height * width.div_ceil(8));
    let (mut all, mut bad) =
        (Vec::with_capacity(cells.len() / board_cells * board_bytes), Vec::new());
    let mut walls = Vec::new();
    let mut add = |cells: &[u8], all: &mut Vec<u8>| {
        let layout = CellLayout::by_rows(cells.len() / width, width);
        binding::pack_cells(cells, layout, &mut walls).map(|packed| all.extend(packed.bitmap()))
    };
    // Small boards are packed many at a time, as one tall board.
    for group in cells.chunks(CELLS_AT_ONCE.next_multiple_of(board_cells)) {
        if add(group, &mut all).is_ok() {
            continue;
        }
        for board in group.chunks(board_cells) {
            if add(board, &mut all).is_err() {
                bad.push(all.len() / board_bytes);
                all.resize(all.len() + board_bytes, 0);
            }
        }
    }
    (all, bad)
}

/// The move counts of `count` puzzles; or of the first few, and why the workers gave no more.
#[pyfunction]
pub fn move_counts<'py>(
    py: Python<'py>,
    boards: PyReadonlyArray3<u8>,
    count: usize,
    starts: Places,
    goals: Places,
    connection: Option<&Connection>,
    stop: &Stop,
) -> PyResult<(Bound<'py, PyArray1<i32>>, Option<Failure>)> {
    let limits = if connection.is_some() { BoardLimits::HIGHEST } else { BoardLimits::DEFAULT };
    let (cells, [given, height, width]) = (boards.as_slice()?, boards.shape().try_into()?);
    let (starts, goals) = (each(&starts, pose)?, each(&goals, cell)?);
    let packed = py.detach(|| {
        limits.check(height as u64, width as u64).ok()?;
        let (walls, bad) = pack(cells, height, width);
        let stack = Stack::new(count as u32, height as u32, width as u32, walls).ok()?;
        let stack = stack.with_starts(&starts).ok()?.with_goals(&goals).ok()?;
        (bad.len() < given).then_some((stack, bad))
    });
    let Some((stack, bad)) = packed else {
        return Ok((PyArray1::from_vec(py, vec![INVALID; count]), None));
    };
    let (mut counts, failure) = match connection {
        Some(connection) => {
            let (results, ended) = connection
                .send(py, stop, async |client| binding::send_stack(client, stack).await)?;
            (results.iter().map(move_count).collect(), ended.err().map(failure))
        }
        None => {
            (search(py, stop, |solver, stop| binding::move_counts(solver, &stack, stop))?, None)
        }
    };
    for board in bad {
        counts.get_mut(board).into_iter().for_each(|count| *count = INVALID);
    }
    Ok((PyArray1::from_vec(py, counts), failure))
}

#[derive(FromPyObject)]
pub enum Fields<'py> {
    Distances(PyReadwriteArray4<'py, i32>),
    BestMoves(PyReadwriteArray4<'py, u8>),
}

/// Fills a field for each board, or for each goal on one board. Returns the position and the fault
/// of each that is invalid, in whose field no pose fits.
#[pyfunction]
pub fn fill_fields(
    py: Python,
    boards: PyReadonlyArray3<u8>,
    original: Py<PyAny>,
    goals: Places,
    mut out: Fields,
    stop: &Stop,
) -> PyResult<Vec<(usize, String)>> {
    let (cells, goals) = (
        Cells {
            bytes: boards.as_slice()?,
            original: Some(&original),
            limits: BoardLimits::DEFAULT,
        },
        each(&goals, cell)?,
    );
    let [boards, height, width] = boards.shape().try_into()?;
    cells
        .limits
        .check(height as u64, width as u64)
        .map_err(|invalid| PyValueError::new_err(invalid.message))?;
    let (distances, best_moves): (&mut [i32], &mut [u8]) = match &mut out {
        Fields::Distances(out) => (out.as_slice_mut()?, &mut []),
        Fields::BestMoves(out) => (&mut [], out.as_slice_mut()?),
    };
    search(py, stop, |solver, stop| {
        let (poses, mut walls, mut faults) = (2 * height * width, Vec::new(), Vec::new());
        let mut scratch = vec![0; best_moves.len().min(poses)];
        for index in 0..(distances.len() + best_moves.len()) / poses {
            let field =
                distances.get_mut(index * poses..(index + 1) * poses).unwrap_or(&mut scratch);
            let goal = goals.get(index).or(goals.first()).copied();
            let filled =
                match cells.board(index % boards * height * width, height, width, &mut walls) {
                    Ok(board) => binding::fill_distances(solver, board, goal, field, stop)?,
                    Err(invalid) => Err(invalid),
                };
            if let Err(invalid) = filled {
                field.fill(INVALID);
                faults.push((index, invalid.message));
            }
            if let Some(best) = best_moves.get_mut(index * poses..(index + 1) * poses) {
                binding::fill_best_moves(height as u32, width as u32, field, best);
            }
        }
        Ok(faults)
    })
}
