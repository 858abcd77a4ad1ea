//! Starts, goals and attempts. A Python object becomes a [`Value`], with the names of its fields,
//! and the command's own code reads that. So both take the same spellings.

use blockmove::binding::{self, Value, malformed};
use blockmove::{Attempt, Cell, Invalid, Pose, Reason};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{
    PyBool, PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PySet, PyString, PyTuple,
};

const DEEPEST: usize = 8;
/// A longer list is not a cell, and may be a whole board.
const LONGEST: usize = 64;
const MOST_FIELDS: usize = 1024;

const AMBIGUOUS_MOVES: &str = "an attempt in an array of numbers is ambiguous, since shortest_paths \
    numbers moves from 0 and the contract from 1; convert it with blockmove.move_names, or give the \
    contract's numbers in a plain list";

/// None, NaN and pandas's own markers: whatever a table has in an empty cell.
#[pyfunction]
pub fn is_missing(value: &Bound<PyAny>) -> bool {
    value.is_none()
        || value.cast::<PyFloat>().is_ok_and(|number| number.value().is_nan())
        || value.get_type().name().is_ok_and(|name| name == "NAType" || name == "NaTType")
}

fn is_set(value: &Bound<PyAny>) -> bool {
    value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>()
}

/// Arrow's scalars and NumPy's arrays as the lists and numbers that they hold.
#[inline]
pub fn unwrapped<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if is_plain(value) {
        return Ok(value.clone());
    }
    let py = value.py();
    for method in [intern!(py, "tolist"), intern!(py, "as_py"), intern!(py, "to_list")] {
        if value.hasattr(method)? {
            return value.call_method0(method);
        }
    }
    if is_set(value) {
        return Err(PyTypeError::new_err("a set has no order"));
    }
    Ok(value.clone())
}

pub fn is_plain(value: &Bound<PyAny>) -> bool {
    value.is_instance_of::<PyList>()
        || value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyTuple>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyDict>()
        || value.is_none()
}

fn text_in(value: &Bound<PyAny>) -> Option<Vec<u8>> {
    match value.cast::<PyString>() {
        Ok(text) => Some(text.to_string_lossy().as_bytes().into()),
        Err(_) => value.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes().into()),
    }
}

type Field<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

/// The names and values of a mapping, a named tuple, a NumPy record, a Spark row or a dataclass.
fn named_fields<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Vec<Field<'py>>>> {
    let py = value.py();
    if let Ok(dict) = value.cast::<PyDict>() {
        return Ok(Some(dict.iter().take(MOST_FIELDS).collect()));
    } else if value.is_exact_instance_of::<PyTuple>() || value.is_instance_of::<PyList>() {
        return Ok(None);
    }
    let names = match value.is_instance_of::<PyTuple>() {
        true => value
            .getattr_opt(intern!(py, "_fields"))?
            .or(value.getattr_opt(intern!(py, "__fields__"))?),
        false => {
            value.getattr_opt(intern!(py, "dtype"))?.and_then(|dtype| dtype.getattr("names").ok())
        }
    };
    if let Some(names) = names.filter(|names| !names.is_none()) {
        let pairs = names.try_iter()?.zip(value.try_iter()?);
        return pairs.map(|(name, item)| Ok((name?, item?))).collect::<PyResult<_>>().map(Some);
    }
    if let Some(items) = value.getattr_opt(intern!(py, "items"))? {
        let pairs = items.call0()?.try_iter()?.take(MOST_FIELDS);
        return pairs.map(|pair| pair?.extract()).collect::<PyResult<_>>().map(Some);
    }
    match value.getattr_opt(intern!(py, "__dict__"))? {
        Some(attributes) if attributes.is_truthy()? && value.try_iter().is_err() => {
            named_fields(&attributes)
        }
        _ => Ok(None),
    }
}

fn to_value(value: &Bound<PyAny>, depth: usize) -> PyResult<Value<'static>> {
    let word = |text: &[u8]| Ok(Value::Word(text.to_vec().into()));
    let named =
        |name: &[u8], item: &Bound<PyAny>| Ok((name.to_vec().into(), to_value(item, depth + 1)?));
    if let Ok(truth) = value.cast::<PyBool>() {
        return word(if truth.is_true() { b"true" } else { b"false" });
    } else if value.is_instance_of::<PyInt>() {
        return Ok(Value::Number(value.extract().unwrap_or(f64::MAX)));
    } else if let Some(text) = text_in(value) {
        return word(&text);
    } else if value.is_none() || !is_plain(value) && is_missing(value) {
        return Ok(Value::Null);
    } else if depth > DEEPEST
        || !value.is_instance_of::<PyDict>() && value.len().is_ok_and(|length| length > LONGEST)
    {
        return word(b"a long list");
    } else if is_set(value) {
        // It cannot be read, but may well be meant as a pose.
        let items = value.try_iter()?.map(|item| named(b"unordered set", &item?));
        return items.collect::<PyResult<_>>().map(Value::List);
    }
    if let Some(fields) = named_fields(value)? {
        let fields =
            fields.iter().map(|(name, item)| named(name.str()?.to_string_lossy().as_bytes(), item));
        let fields: Vec<_> = fields.collect::<PyResult<_>>()?;
        return Ok(if fields.is_empty() { Value::EmptyObject } else { Value::List(fields) });
    }
    let inner = unwrapped(value)?;
    if !inner.is(value) {
        to_value(&inner, depth + 1)
    } else if let Ok(items) = value.try_iter() {
        items.take(LONGEST).map(|item| named(b"", &item?)).collect::<PyResult<_>>().map(Value::List)
    } else if let Ok(number) = value.extract() {
        Ok(Value::Number(number))
    } else {
        word(value.str()?.to_string_lossy().as_bytes())
    }
}

/// Converts an object to a `Value`, and gives it to `take`. Text is parsed, as a field of a CSV
/// file is.
pub fn with_value<T>(object: &Bound<PyAny>, take: impl FnOnce(&Value) -> T) -> PyResult<T> {
    let value = to_value(object, 0)?;
    Ok(match &value {
        Value::Word(text) => take(&Value::parse(text)),
        other => take(other),
    })
}

/// The error that a value stands for, if it is an `Unreadable`.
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

/// Turns an exception from a user's own object into an invalid row. An interrupt is passed on.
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

/// A value that was read, or `None` if it is missing.
pub type Setting<T> = Result<Option<T>, Invalid>;

/// A start or a goal.
pub trait End: Copy {
    const NAME: &str;
    /// One that is off every board.
    const NOWHERE: Self;

    /// A key that the command would name in a note is added to `notes`.
    fn from_value(value: &Value, notes: &mut Vec<String>) -> Setting<Self>;

    fn from_whole(numbers: [u32; 3]) -> Option<Self>;

    fn from_object(value: &Bound<PyAny>, notes: &mut Vec<String>) -> PyResult<Setting<Self>> {
        if let Some(refusal) = refusal_in(value)? {
            return Ok(Err(refusal));
        }
        or_invalid(
            value.py(),
            Self::NAME,
            with_value(value, |value| Self::from_value(value, notes)),
        )
    }

    /// NaN stands for a missing number.
    #[inline]
    fn from_numbers(numbers: &[f64]) -> Setting<Self> {
        let whole = std::array::from_fn(|at| numbers.get(at).map_or(0, |&number| number as u32));
        let is_exact = numbers.iter().zip(whole).all(|(&number, whole)| number == f64::from(whole));
        match Self::from_whole(whole).filter(|_| is_exact) {
            Some(end) => Ok(Some(end)),
            None => {
                let item = |&number: &f64| {
                    if number.is_nan() { Value::Null } else { Value::Number(number) }
                };
                let items = numbers.iter().map(|number| (Default::default(), item(number)));
                Self::from_value(&Value::List(items.collect()), &mut Vec::new())
            }
        }
    }
}

impl End for Pose {
    const NAME: &str = "start";
    const NOWHERE: Self = Self::new(u32::MAX, u32::MAX, false);

    fn from_value(value: &Value, notes: &mut Vec<String>) -> Setting<Self> {
        binding::read_start(value).map(|(pose, note)| (notes.extend(note), pose).1)
    }

    fn from_whole([row, col, vertical]: [u32; 3]) -> Option<Self> {
        (vertical <= 1).then(|| Self::new(row, col, vertical == 1))
    }
}

impl End for Cell {
    const NAME: &str = "goal";
    const NOWHERE: Self = Self::new(u32::MAX, u32::MAX);

    fn from_value(value: &Value, notes: &mut Vec<String>) -> Setting<Self> {
        binding::read_goal(value).map(|(cell, note)| (notes.extend(note), cell).1)
    }

    fn from_whole([row, col, _]: [u32; 3]) -> Option<Self> {
        Some(Self::new(row, col))
    }
}

/// The error message, if a value could not be a start (or a goal) on any board.
#[pyfunction]
pub fn why_malformed(value: &Bound<PyAny>, is_start: bool) -> PyResult<Option<String>> {
    let invalid = match is_start {
        true => Pose::from_object(value, &mut Vec::new())?.err(),
        false => Cell::from_object(value, &mut Vec::new())?.err(),
    };
    Ok(invalid.filter(|why| why.reason == Reason::Malformed).map(|why| why.message))
}

/// Moves in a string, in a list, or under the key `moves`. An array of numbers raises.
pub fn attempt(value: &Bound<PyAny>) -> PyResult<Setting<Attempt>> {
    let py = value.py();
    if let Some(moves) = value.cast::<PyDict>().ok().filter(|fields| fields.len() <= 1) {
        match moves.get_item("moves")? {
            Some(moves) if !is_missing(&moves) => return attempt(&moves),
            None if !moves.is_empty() => {}
            _ => return Ok(Ok(Some(Attempt::default()))),
        }
    }
    let mut is_ambiguous = false;
    let mut read = || {
        let listed = unwrapped(value)?;
        if let Some(text) = text_in(&listed) {
            return Ok(Ok(Some(binding::read_attempt(&text))));
        } else if !listed.is_instance_of::<PyList>() && is_missing(&listed) {
            return Ok(Ok(None));
        }
        let (mut attempt, alone) = (Attempt::default(), PyTuple::new(py, [&listed])?);
        for given in listed.try_iter().or_else(|_| alone.try_iter())? {
            let given = given?;
            let step = unwrapped(&given)?;
            if let Some(word) = text_in(&step) {
                attempt.push_word(word);
                continue;
            }
            is_ambiguous |= step.extract::<f64>().is_ok() && !(listed.is(value) && step.is(&given));
            match step.extract() {
                Ok(number) => binding::push_move_number(&mut attempt, number),
                Err(_) => attempt.push_word(step.str()?.to_string_lossy().as_bytes()),
            }
        }
        Ok(Ok(Some(attempt)))
    };
    let read = or_invalid(py, "attempt", read());
    if is_ambiguous { Err(PyValueError::new_err(AMBIGUOUS_MOVES)) } else { read }
}
