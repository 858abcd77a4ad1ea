//! Starts, goals and attempts. A Python value is written out as text and read by the command's own
//! code, so that both take the same spellings.

use blockmove::binding::{self, malformed};
use blockmove::{Attempt, Cell, Invalid, Pose, Reason};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PySet, PyString};

const DEEPEST: usize = 8;

/// None, NaN and pandas's own markers: whatever a table has in an empty cell.
#[pyfunction]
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
    if value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>() {
        return Err(PyTypeError::new_err("a set has no order"));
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

/// A value as a field of a CSV file would hold it.
pub fn field_text(value: &Bound<PyAny>) -> PyResult<String> {
    // A set cannot be read, but may well be meant as a pose.
    let is_set = value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>();
    if is_set || value.extract::<bool>().is_ok() {
        return Ok(value.str()?.to_string_lossy().into());
    }
    let mut text = String::new();
    let written = write(value, 0, &mut text).map(Ok);
    Ok(or_invalid(value.py(), "value", written)?
        .map(|()| text.trim_matches('"').into())
        .unwrap_or_default())
}

/// The refusal that a value stands for, if it is an `Unreadable`.
pub fn refusal_in(value: &Bound<PyAny>) -> PyResult<Option<Invalid>> {
    static UNREADABLE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if is_plain(value)
        || !value.is_instance(UNREADABLE.import(value.py(), "blockmove._types", "Unreadable")?)?
    {
        return Ok(None);
    }
    let name: String = value.getattr("reason")?.extract()?;
    let reasons = [Reason::TooLarge, Reason::OffBoard, Reason::StartBlocked];
    let reason =
        reasons.into_iter().find(|known| known.name() == name).unwrap_or(Reason::Malformed);
    Ok(Some(binding::invalid(reason, value.getattr("error")?.extract()?)))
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
    if let Some(refusal) = refusal_in(value)? {
        return Ok(Err(refusal));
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

/// A start or a goal.
pub trait End: Copy {
    const NAME: &str;
    /// One that is off every board.
    const NOWHERE: Self;

    /// A key that the command would name in a note is added to `notes`.
    fn from_text(text: &[u8], notes: &mut Vec<String>) -> Setting<Self>;

    fn from_whole(numbers: [u32; 3]) -> Option<Self>;

    fn from_object(value: &Bound<PyAny>, notes: &mut Vec<String>) -> PyResult<Setting<Self>> {
        read(Self::NAME, value, |text| Self::from_text(text, notes))
    }

    /// NaN stands for a missing number.
    #[inline]
    fn from_numbers(numbers: &[f64]) -> Setting<Self> {
        let whole = std::array::from_fn(|at| numbers.get(at).map_or(0, |&number| number as u32));
        let is_exact = numbers.iter().zip(whole).all(|(&number, whole)| number == f64::from(whole));
        match Self::from_whole(whole).filter(|_| is_exact) {
            Some(end) => Ok(Some(end)),
            None if numbers.iter().all(|number| number.is_nan()) => Ok(None),
            None => {
                let text = format!("{numbers:?}")
                    .replace("NaN", "null")
                    .replace(".0,", ",")
                    .replace(".0]", "]");
                Self::from_text(text.as_bytes(), &mut Vec::new())
            }
        }
    }
}

impl End for Pose {
    const NAME: &str = "start";
    const NOWHERE: Self = Self::new(u32::MAX, u32::MAX, false);

    fn from_text(text: &[u8], notes: &mut Vec<String>) -> Setting<Self> {
        binding::read_start(text).map(|(pose, note)| (notes.extend(note), pose).1)
    }

    fn from_whole([row, col, vertical]: [u32; 3]) -> Option<Self> {
        (vertical <= 1).then(|| Self::new(row, col, vertical == 1))
    }
}

impl End for Cell {
    const NAME: &str = "goal";
    const NOWHERE: Self = Self::new(u32::MAX, u32::MAX);

    fn from_text(text: &[u8], notes: &mut Vec<String>) -> Setting<Self> {
        binding::read_goal(text).map(|(cell, note)| (notes.extend(note), cell).1)
    }

    fn from_whole([row, col, _]: [u32; 3]) -> Option<Self> {
        Some(Self::new(row, col))
    }
}

/// Why a value is no start, or no goal, on any board.
#[pyfunction]
pub fn why_malformed(value: &Bound<PyAny>, is_start: bool) -> PyResult<Option<String>> {
    let invalid = match is_start {
        true => Pose::from_object(value, &mut Vec::new())?.err(),
        false => Cell::from_object(value, &mut Vec::new())?.err(),
    };
    Ok(invalid.filter(|why| why.reason == Reason::Malformed).map(|why| why.message))
}

pub fn attempt(value: &Bound<PyAny>) -> PyResult<Setting<Attempt>> {
    read("attempt", value, |text| Ok(Some(binding::read_attempt(text))))
}
