//! A path as coordinates.

use crate::process::warn_of;
use crate::values::End;
use blockmove::binding::MOVES;
use blockmove::{Move, Pose};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

/// A row for the start, and for the pose after each of the named moves.
#[pyfunction]
pub fn poses<'py>(
    names: Vec<PyBackedStr>,
    start: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyArray2<i32>>> {
    let (py, mut notes) = (start.py(), Vec::new());
    let start =
        Pose::from_object(start, &mut notes)?.map_err(|why| PyValueError::new_err(why.message))?;
    warn_of(py, notes)?;
    let mut pose = start.unwrap_or_default();
    let row = |pose: Pose| {
        Some([pose.row.try_into().ok()?, pose.col.try_into().ok()?, pose.vertical.into()])
    };
    let mut rows: Vec<[i32; 3]> = Vec::with_capacity(1 + names.len());
    rows.push(
        row(pose).ok_or_else(|| {
            PyValueError::new_err(format!("the start ({pose}) is off every board"))
        })?,
    );
    for (index, name) in names.iter().enumerate() {
        let fault = |cause: String| {
            PyValueError::new_err(format!("move {index} ({name:?}) {cause}", name = &**name))
        };
        let step = Move::from_name(name).ok_or_else(|| {
            fault(format!("is unknown; the moves are {}", MOVES.map(Move::name).join(", ")))
        })?;
        let next = pose.after(step);
        let leaves =
            || fault(format!("leaves the board, from {pose}; give the puzzle's own start"));
        rows.push(row(next).ok_or_else(leaves)?);
        pose = next;
    }
    PyArray1::from_vec(py, rows.into_flattened()).reshape([1 + names.len(), 3])
}
