//! A fast path for boards in ordinary lists of rows. A board that is at all unusual, or has an
//! error, is left for `objects` to read a cell at a time.

use crate::cells::of_arrays;
use blockmove::Board;
use blockmove::binding::{Alphabet, BoardLimits, CellLayout};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyList, PyString, PyTuple};

/// A list or a tuple of rows that are all lists or tuples of numbers, all text, or all arrays.
pub fn read_at_once(board: &Bound<PyAny>) -> Option<Board> {
    let rows = Vec::from_iter(items(board)?);
    let first = rows.first()?;
    let (height, width) = (rows.len(), first.len().ok()?);
    // The cells take a byte each until they are packed.
    BoardLimits::LOCAL.allows(height as u64, width as u64).then_some(())?;
    let (cells, alphabet) = if first.is_instance_of::<PyString>() {
        (text_in(&rows, width)?, Alphabet::TEXT)
    } else if first.is_instance_of::<PyList>() || first.is_instance_of::<PyTuple>() {
        (numbers_in(&rows, width)?, Alphabet::NUMBERS)
    } else {
        of_arrays(&rows, width)?
    };
    CellLayout::by_rows(alphabet, height, width).pack_owned(&cells)
}

fn text_in(rows: &[Bound<PyAny>], width: usize) -> Option<Vec<u8>> {
    let mut text = Vec::with_capacity(rows.len() * width);
    for row in rows {
        let row = row.cast::<PyString>().ok()?.to_str().ok().filter(|row| row.len() == width)?;
        text.extend_from_slice(row.as_bytes());
    }
    Some(text)
}

/// A list is copied into a tuple, since only a tuple lends its items without a change to each
/// reference count.
fn items<'py>(sequence: &Bound<'py, PyAny>) -> Option<Bound<'py, PyTuple>> {
    match sequence.cast_exact::<PyList>() {
        Ok(list) => Some(list.to_tuple()),
        Err(_) => sequence.cast_exact::<PyTuple>().ok().cloned(),
    }
}

/// A byte for each cell. CPython has one object each for 0, 1, `False` and `True`, so those are told by
/// their addresses.
fn numbers_in(rows: &[Bound<PyAny>], width: usize) -> Option<Vec<u8>> {
    let py = rows.first()?.py();
    let integers = [0, 1].map(|number| PyInt::new(py, number));
    let [zero, one] = integers.each_ref().map(Bound::as_ptr);
    let [no, yes] = [false, true].map(|truth| PyBool::new(py, truth).as_ptr());
    let mut cells = vec![0; rows.len() * width];
    for (row, cells) in rows.iter().zip(cells.chunks_exact_mut(width)) {
        let row = items(row).filter(|row| row.len() == width)?;
        for (item, cell) in row.iter_borrowed().zip(cells) {
            let address = item.as_ptr();
            // With no branch on whether it is a wall, which cannot be predicted.
            *cell = u8::from(address == one) | u8::from(address == yes);
            if *cell | u8::from(address == zero) | u8::from(address == no) == 0 {
                let number = item.cast_exact::<PyFloat>().ok()?.value();
                *cell = u8::from(number != 0.0) << u8::from(number != 1.0);
            }
        }
    }
    Some(cells)
}
