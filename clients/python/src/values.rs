//! Starts, goals and attempts. A Python value is written out as text and read by the command's own
//! code, so that both take the same spellings.

use blockmove::binding::{self, malformed};
use blockmove::{Attempt, Cell, Invalid, Pose};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyInt, PyString};

const DEEPEST: usize = 8;

/// None, NaN and pandas's own markers: whatever a table has in an empty cell.
pub fn is_missing(value: &Bound<PyAny>) -> bool {
    value.is_none()
        || value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || value.get_type().name().is_ok_and(|name| name == "NAType" || name == "NaTType")
}

/// Arrow's scalars and NumPy's arrays as the lists and numbers that they hold.
pub fn unwrapped<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    for method in ["tolist", "as_py", "to_list"] {
        if value.hasattr(method)? {
            return value.call_method0(method);
        }
    }
    Ok(value.clone())
}

pub fn is_plain(value: &Bound<PyAny>) -> bool {
    use pyo3::types::{PyList, PyTuple};
    value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyTuple>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyDict>()
        || value.is_none()
}

fn write(value: &Bound<PyAny>, depth: usize, text: &mut String) -> PyResult<()> {
    let value = &if is_plain(value) { value.clone() } else { unwrapped(value)? };
    let word = match value.cast::<PyBytes>() {
        Ok(bytes) => Some(String::from_utf8_lossy(bytes.as_bytes())),
        Err(_) => value.cast::<PyString>().ok().map(|word| word.to_string_lossy()),
    };
    if let Some(word) = word {
        *text +=
            &if depth == 0 { word.into_owned() } else { format!("\"{}\"", word.replace('"', "'")) };
    } else if value.is_instance_of::<PyInt>() {
        // Not `str`, which names an enum's member.
        *text += &value.extract::<i64>().unwrap_or(i64::MAX).to_string();
    } else if is_missing(value) {
        text.push_str("null");
    } else if let (Ok(fields), ..DEEPEST) = (value.cast::<PyDict>(), depth) {
        text.push('{');
        for (key, field) in fields {
            write(&key, depth + 1, text)?;
            text.push(':');
            write(&field, depth + 1, text)?;
            text.push(',');
        }
        text.push('}');
    } else if let (Ok(items), ..DEEPEST) = (value.try_iter(), depth) {
        text.push('[');
        for (index, item) in items.enumerate() {
            text.push_str(if index == 0 { "" } else { ", " });
            write(&item?, depth + 1, text)?;
        }
        text.push(']');
    } else {
        write(&value.str()?.into_any(), depth + 1, text)?;
    }
    Ok(())
}

/// An exception from a user's own object costs only its row. An interrupt is passed on.
pub fn or_invalid<T>(
    py: Python,
    what: &str,
    read: PyResult<Result<T, Invalid>>,
) -> PyResult<Result<T, Invalid>> {
    match read {
        Err(error) if error.is_instance_of::<pyo3::exceptions::PyException>(py) => {
            Ok(Err(malformed(format!("the {what} cannot be read: {error}"))))
        }
        read => read,
    }
}

/// A value unless it is missing.
pub type Setting<T> = Result<Option<T>, Invalid>;

fn read<T>(
    what: &str,
    value: &Bound<PyAny>,
    parse: impl FnOnce(&[u8]) -> Setting<T>,
) -> PyResult<Setting<T>> {
    if value.is_none() {
        return Ok(Ok(None));
    }
    let mut text = String::new();
    let written = write(value, 0, &mut text);
    let is_null = text == "null" && !value.is_instance_of::<PyString>();
    or_invalid(
        value.py(),
        what,
        written.map(|()| if is_null { Ok(None) } else { parse(text.as_bytes()) }),
    )
}

/// A key that the command would name in a note is added to `notes`.
pub fn start(value: &Bound<PyAny>, notes: &mut Vec<String>) -> PyResult<Setting<Pose>> {
    read("start", value, |text| {
        binding::read_start(text).map(|(pose, note)| (notes.extend(note), pose).1)
    })
}

pub fn goal(value: &Bound<PyAny>, notes: &mut Vec<String>) -> PyResult<Setting<Cell>> {
    read("goal", value, |text| {
        binding::read_goal(text).map(|(cell, note)| (notes.extend(note), cell).1)
    })
}

pub fn attempt(value: &Bound<PyAny>) -> PyResult<Setting<Attempt>> {
    read("attempt", value, |text| Ok(Some(binding::read_attempt(text))))
}
