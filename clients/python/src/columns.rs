//! The command's rules for a record's keys, applied to the columns of a table.

use crate::process::warn_of;
use crate::values::{is_missing, with_value};
use blockmove::binding::{self, End, Given, Name, Part, Sides, Size, Unread, Value};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A column's name and its values.
type Column<'py> = (String, Vec<Bound<'py, PyAny>>);

/// For a name that means a start or a goal: which of the two, the field that it holds, and whether
/// it is one of the names that are read.
#[pyfunction]
pub fn end_named(name: &str) -> Option<(&'static str, &'static str, bool)> {
    let name = Name::of(name.as_bytes())?;
    let field = match name.part {
        Part::Whole | Part::Index => "whole",
        Part::Axis(axis) | Part::XOrY(axis) => name.end.fields()[axis],
        Part::Vertical(_) => "vertical",
    };
    Some((name.end.name(), field, name.is_read))
}

/// The position of the column that the command would take the boards from.
#[pyfunction]
pub fn board_column_among(names: Vec<String>) -> Option<usize> {
    binding::board_column_among(&Vec::from_iter(names.iter().map(String::as_bytes)))
}

/// Whether some values of a column could be starts or goals, or parts of them.
#[pyfunction]
pub fn may_give_end(name: &str, values: Vec<Bound<PyAny>>) -> bool {
    // An object that cannot be read is not a start or a goal.
    let judged = |value| with_value(value, |value| binding::may_give_end(name.as_bytes(), value));
    let all = values.iter().map(|value| judged(value).unwrap_or(Some(false)));
    all.collect::<Option<Vec<_>>>().is_some_and(|all| all.contains(&true))
}

/// The positions of the row, the column and perhaps the vertical among the fields of some starts or
/// goals. `None` if there are other fields too, whose values then matter.
#[pyfunction]
pub fn field_positions(is_start: bool, names: Vec<String>) -> PyResult<Option<Vec<usize>>> {
    let end = if is_start { End::Start } else { End::Goal };
    let names = Vec::from_iter(names.iter().map(String::as_bytes));
    match binding::field_positions(end.name(), end.fields(), &names) {
        Ok(([None, ..] | [_, None, _], _)) => {
            Err(PyValueError::new_err("a row or a col is missing"))
        }
        Ok((positions, unknown)) => {
            Ok(unknown.is_none().then(|| positions.into_iter().flatten().collect()))
        }
        Err(fault) => Err(PyValueError::new_err(fault.message)),
    }
}

/// A row's start and goal, each `None` for the default, and its errors. An error has `start` or
/// `goal` if it is about one of them, then a reason and a message.
type RowEnds = (
    Option<(u32, u32, bool)>,
    Option<(u32, u32)>,
    Vec<(Option<&'static str>, &'static str, String)>,
);

/// Each row's start and goal, as the command would read them from these columns. The two arrays are
/// for the start and the goal: `is_elsewhere` if it comes from a column that the caller named, and
/// `is_replaced` if it is not looked for.
#[pyfunction]
pub fn ends_of_rows(
    py: Python,
    columns: Vec<Column>,
    sizes: Vec<Option<Size>>,
    is_elsewhere: [bool; 2],
    is_replaced: [bool; 2],
) -> PyResult<Vec<RowEnds>> {
    let read_name = |(name, _): &Column| Name::of(name.as_bytes()).filter(|name| name.is_read);
    let (names, mut notes) = (Vec::from_iter(columns.iter().map(read_name)), Vec::new());
    let ends_of = |(row, size): (usize, Option<Size>)| {
        let mut given = Given::default();
        for ((written, values), &name) in columns.iter().zip(&names) {
            let Some(value) = values.get(row).filter(|value| !is_missing(value)) else { continue };
            with_value(value, |value| match name {
                Some(name) => notes.extend(given.add(name, written.as_bytes(), value)),
                None => _ = given.add_other(written.as_bytes(), value),
            })?;
        }
        let (start, goal, unread) = given.ends();
        let has = [start.is_some() || is_elsewhere[0], goal.is_some() || is_elsewhere[1]];
        let refusing =
            size.iter().flat_map(|&size| Unread::refusing(&unread, size, has, is_replaced));
        let described = |one: &Unread| {
            (one.named_end().map(End::name), one.fault.reason.name(), one.fault.message.clone())
        };
        let start = start.map(|pose| (pose.row, pose.col, pose.vertical));
        Ok((start, goal.map(|cell| (cell.row, cell.col)), refusing.map(described).collect()))
    };
    let rows = sizes.into_iter().enumerate().map(ends_of).collect();
    warn_of(py, notes).and(rows)
}

/// Whether a column may hold its board's height or width.
#[pyfunction]
pub fn names_a_side(name: &str) -> bool {
    let mut sides = Sides::default();
    sides.add(name.as_bytes(), &Value::Number(1.0));
    sides != Sides::default()
}

/// An error message if the row's other fields show that a board of this size is a flattened one.
#[pyfunction]
pub fn why_flattened(size: Size, fields: Vec<(String, Bound<PyAny>)>) -> PyResult<Option<String>> {
    let mut sides = Sides::default();
    for (name, value) in fields {
        with_value(&value, |value| sides.add(name.as_bytes(), value))?;
    }
    Ok(sides.check(size).err().map(|fault| fault.message))
}
