//! One board from Python's own objects: text, or a list of rows.

use crate::values::{is_missing, is_plain, refusal_in, unwrapped, with_value};
use blockmove::binding::{self, BoardLimits, Record, RowPacker, Unread, malformed, not_a_cell};
use blockmove::{Board, Invalid, Pose};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyInt, PyString};

pub fn missing() -> Invalid {
    malformed("the board is missing")
}

pub fn owned(board: &Board<impl AsRef<[u8]>>) -> Result<Board, Invalid> {
    Board::from_bitmap(board.height(), board.width(), board.bitmap().to_vec())
}

fn shown(value: &Bound<PyAny>) -> String {
    value
        .repr()
        .map_or_else(|_| "?".into(), |text| text.to_string_lossy().chars().take(40).collect())
}

/// Whether some text could be a whole board, rather than one row of it.
#[pyfunction]
pub fn is_board_text(text: &Bound<PyString>) -> bool {
    text.to_string_lossy().contains(['\n', '/', '[', '{', '('])
}

pub fn from_object(
    value: &Bound<PyAny>,
    limits: BoardLimits,
    notes: &mut Vec<String>,
) -> PyResult<Result<Board, Invalid>> {
    let value = &unwrapped(value)?;
    if let Some(board) = crate::rows::read_at_once(value) {
        Ok(Ok(board))
    } else if let Ok(text) = value.cast::<PyString>() {
        // One board's rows, given where a list of boards belongs, must not pass for boards.
        if !is_board_text(text) {
            return Ok(Err(malformed("a board is a list of rows, but this is one line of text")));
        }
        let mut record = binding::board_from_text(text.to_string_lossy().as_bytes());
        notes.extend(record.note.take());
        Ok(board_alone(&record, limits))
    } else if value.is_none() || !is_plain(value) && is_missing(value) {
        Ok(Err(missing()))
    } else if value.is_instance_of::<PyDict>() && value.contains("walls")? {
        Ok(with_value(value, binding::read_bitmap)?.and_then(|(board, note)| {
            notes.extend(note);
            board.ok_or_else(missing).and_then(|board| {
                limits.check(board.height().into(), board.width().into()).map(|()| board)
            })
        }))
    } else if value.is_instance_of::<PyDict>() {
        Ok(Err(malformed("a board is a list of rows, but this is a dict")))
    } else if let Some(refusal) = refusal_in(value)? {
        Ok(Err(refusal))
    } else {
        from_rows(value, limits)
    }
}

/// Text may hold a whole record, but only a board is taken from it.
fn board_alone(record: &Record, limits: BoardLimits) -> Result<Board, Invalid> {
    let board = record.board.as_ref().map_err(Invalid::clone)?;
    limits.check(board.height().into(), board.width().into())?;
    let (size, corner) =
        ((board.height(), board.width()), binding::corner(board.height(), board.width()));
    let is_usual = record.start.unwrap_or_default() == Pose::default()
        && record.goal.unwrap_or(corner) == corner;
    if !is_usual
        || !Unread::refusing(&record.unread, size, record.has_ends(), [false; 2]).is_empty()
    {
        return Err(malformed(
            "the board's text gives a start or a goal too; give them apart, or use blockmove.read for a file",
        ));
    }
    owned(board)
}

fn from_rows(rows: &Bound<PyAny>, limits: BoardLimits) -> PyResult<Result<Board, Invalid>> {
    let (mut packer, mut cells) = (RowPacker::new(limits), Vec::new());
    for (number, row) in rows.try_iter()?.enumerate() {
        let row = row?;
        let row = unwrapped(&row)?;
        cells.clear();
        let pushed = if let Ok(text) = row.cast::<PyString>() {
            packer.push_text(text.to_string_lossy().as_bytes())
        } else if let Some(text) =
            row.cast::<PyBytes>().ok().filter(|text| text.as_bytes().first() > Some(&1))
        {
            packer.push_text(text.as_bytes())
        } else if let (Ok(items), false) = (row.try_iter(), row.is_instance_of::<PyDict>()) {
            for (col, cell) in items.take(BoardLimits::HIGHEST.side as usize + 1).enumerate() {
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
