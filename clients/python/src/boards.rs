//! Boards from Python objects, and from runs of cells in NumPy's or Arrow's memory.

use crate::values::{is_missing, is_plain, or_invalid, unwrapped};
use blockmove::binding::{self, BoardLimits, CellLayout, RowPacker, malformed, not_a_cell};
use blockmove::{Board, Invalid};
use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyString};

pub fn missing() -> Invalid {
    malformed("the board is missing")
}

fn shown(value: &Bound<PyAny>) -> String {
    value
        .repr()
        .map_or_else(|_| "?".into(), |text| text.to_string_lossy().chars().take(40).collect())
}

/// Reads text, or a list of rows. Any doubt about how it was meant is added to `notes`.
pub fn from_object(
    value: &Bound<PyAny>,
    limits: BoardLimits,
    notes: &mut Vec<String>,
) -> PyResult<Result<Board, Invalid>> {
    let mut read = || {
        let value = &if is_plain(value) { value.clone() } else { unwrapped(value)? };
        let Ok(text) = value.cast::<PyString>().map(|text| text.to_string_lossy()) else {
            return if !is_plain(value) && is_missing(value) || value.is_none() {
                Ok(Err(missing()))
            } else {
                from_rows(value, limits)
            };
        };
        // One board's rows, given where a list of boards belongs, must not pass for boards.
        if !text.contains(['\n', '/', '[', '{', '(']) {
            return Ok(Err(malformed("a board is a list of rows, but this is one line of text")));
        }
        let record = binding::board_from_text(text.as_bytes());
        notes.extend(record.note);
        Ok(record.board.and_then(|board| {
            Board::from_bitmap(board.height(), board.width(), board.bitmap().to_vec())
        }))
    };
    or_invalid(value.py(), "board", read())
}

fn from_rows(rows: &Bound<PyAny>, limits: BoardLimits) -> PyResult<Result<Board, Invalid>> {
    let (mut packer, mut cells) = (RowPacker::new(limits), Vec::new());
    for (number, row) in rows.try_iter()?.enumerate() {
        let row = row?;
        let row = if is_plain(&row) { row } else { unwrapped(&row)? };
        cells.clear();
        let pushed = if let Ok(text) = row.cast::<PyString>() {
            packer.push_text(text.to_string_lossy().as_bytes())
        } else if let Some(text) =
            row.cast::<PyBytes>().ok().filter(|text| text.as_bytes().first() > Some(&1))
        {
            packer.push_text(text.as_bytes())
        } else if let Ok(items) = row.try_iter() {
            for (col, cell) in items.take(limits.side as usize + 1).enumerate() {
                let cell = cell?;
                match is_wall(&cell) {
                    Some(is_wall) => cells.push(is_wall.into()),
                    None => return Ok(Err(not_a_cell(number, col, &shown(&cell)))),
                }
            }
            packer.push_low_bits(&cells)
        } else {
            Err(malformed(format!(
                "a board is a rectangle of cells in two dimensions, but row {number} is {}",
                shown(&row)
            )))
        };
        if let Err(invalid) = pushed {
            return Ok(Err(invalid));
        }
    }
    Ok(packer.finish())
}

fn is_wall(cell: &Bound<PyAny>) -> Option<bool> {
    let number = if cell.is_instance_of::<PyInt>() {
        cell.extract::<u8>().ok()?.into()
    } else if let Ok(text) = cell.cast::<PyString>() {
        return Board::from_rows([text.to_str().ok()?])
            .ok()
            .filter(|board| board.width() == 1)
            .map(|board| board.bitmap() == [1]);
    } else {
        cell.extract::<f64>().ok()?
    };
    (number == 0.0 || number == 1.0).then_some(number == 1.0)
}

/// A run of cells, a byte each.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub bytes: &'a [u8],
    /// The array that they were narrowed from, in which a bad one is looked up. `None` for text.
    pub original: Option<&'a Py<PyAny>>,
    pub limits: BoardLimits,
}

impl Cells<'_> {
    /// The board whose cells begin at `first`, packed into `walls`.
    #[inline]
    pub fn board(
        self,
        first: usize,
        height: usize,
        width: usize,
        walls: &mut Vec<u8>,
    ) -> Result<Board<&[u8]>, Invalid> {
        self.limits.check(height as u64, width as u64)?;
        let cells = &self.bytes[first..first + height * width];
        binding::pack_cells(cells, CellLayout::by_rows(height, width), walls)
            .map_err(|(row, col)| not_a_cell(row, col, &self.describe(first + row * width + col)))
    }

    /// The width of the board whose rows lie between these offsets, if it is a rectangle of numbers.
    pub fn width_between(self, offsets: &[i64]) -> Option<usize> {
        let mut widths = offsets.windows(2).map(|ends| ends[1] - ends[0]);
        let width = widths.next().filter(|&width| width > 0 && self.original.is_some())?;
        widths.all(|other| other == width).then_some(width as usize)
    }

    /// The board of text whose rows lie between these offsets; or why it is no rectangle.
    pub fn board_between(self, offsets: &[i64]) -> Result<Board, Invalid> {
        let mut packer = RowPacker::new(self.limits);
        for ends in offsets.windows(2) {
            let row = &self.bytes[ends[0] as usize..ends[1] as usize];
            if self.original.is_none() {
                packer.push_text(row)
            } else {
                packer.push_low_bits(row)
            }?;
        }
        packer.finish()
    }

    #[cold]
    fn describe(self, index: usize) -> String {
        let look_up =
            |py: Python| Some(shown(&self.original?.bind(py).call_method1("item", (index,)).ok()?));
        Python::attach(look_up).unwrap_or_else(|| "another value".into())
    }
}

pub fn to_array<'py>(
    py: Python<'py>,
    board: &Board<impl AsRef<[u8]>>,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    PyArray1::from_vec(py, binding::cells(board))
        .reshape([board.height() as usize, board.width() as usize])
}

/// One board in any form, as an array.
#[pyfunction]
pub fn board_array<'py>(board: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let read = from_object(board, BoardLimits::DEFAULT, &mut Vec::new())?;
    to_array(board.py(), &read.map_err(|invalid| PyValueError::new_err(invalid.message))?)
}
