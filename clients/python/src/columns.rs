//! The command's rule for starts and goals, for the columns of a table.

use crate::values::{field_text, is_missing};
use blockmove::binding::{self, End, Given, Name, Part, Side, Sides};
use pyo3::prelude::*;

/// A column's name and its values.
type Column<'py> = (String, Vec<Bound<'py, PyAny>>);

/// For each name that means an end: `start` or `goal`, the field that it holds, and whether it is read.
#[pyfunction]
pub fn ends_named(names: Vec<String>) -> Vec<Option<(&'static str, &'static str, bool)>> {
    let field = |part| match part {
        Part::Whole => "whole",
        Part::Axis(axis) | Part::XOrY(axis) => ["row", "col"][axis],
        Part::Vertical { .. } => "vertical",
    };
    let described = |name: Name| (name.end.name(), field(name.part), name.is_read);
    binding::ends_named(&names).into_iter().map(|name| name.map(described)).collect()
}

/// Whether any of these values of a column could be what its name says.
#[pyfunction]
pub fn gives_end(name: &str, values: Vec<Bound<PyAny>>) -> PyResult<bool> {
    let texts = values.iter().map(field_text).collect::<PyResult<Vec<_>>>()?;
    Ok(Name::of(name.as_bytes()).is_some_and(|name| binding::gives_end(name, &texts)))
}

#[derive(IntoPyObject)]
pub enum RowEnd {
    Start(u32, u32, bool),
    Goal(u32, u32),
    /// The reason and the error.
    Refused(&'static str, String),
}

/// Each row's end, as the command would read it from these columns. None is the usual one.
#[pyfunction]
pub fn end_of_each_row(is_start: bool, columns: Vec<Column>) -> PyResult<Vec<Option<RowEnd>>> {
    let names: Vec<_> = columns.iter().map(|(name, _)| Name::of(name.as_bytes())).collect();
    let end_of = |row: usize| {
        let mut given = Given::default();
        for ((written, values), &name) in columns.iter().zip(&names) {
            if let Some(value) = values.get(row).filter(|value| !is_missing(value)) {
                given.add(name, written.as_bytes(), field_text(value)?.as_bytes(), drop);
            }
        }
        Ok(match given.end(if is_start { End::Start } else { End::Goal }) {
            Ok(pose) if is_start => {
                pose.map(|pose| RowEnd::Start(pose.row, pose.col, pose.vertical))
            }
            Ok(pose) => pose.map(|pose| RowEnd::Goal(pose.row, pose.col)),
            Err(fault) => Some(RowEnd::Refused(fault.reason.name(), fault.message)),
        })
    };
    (0..columns.iter().map(|(_, values)| values.len()).max().unwrap_or(0)).map(end_of).collect()
}

/// Whether a column may hold its board's height or width.
#[pyfunction]
pub fn names_a_side(name: &str) -> bool {
    Side::named(name.as_bytes()).is_some()
}

/// Why a board of this size is another one that was flattened, by the other fields of its row.
#[pyfunction]
pub fn why_flattened(
    size: (u32, u32),
    fields: Vec<(String, Bound<PyAny>)>,
) -> PyResult<Option<String>> {
    let mut sides = Sides::default();
    for (name, value) in fields {
        sides.add(name.as_bytes(), field_text(&value)?.as_bytes());
    }
    Ok(sides.check(size).err().map(|fault| fault.message))
}
