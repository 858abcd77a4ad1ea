//! Reads the values that have fields: a start, a goal and a bitmap. JSON, source code, table cells,
//! flags and Python all come through here.

use super::end_names::{End, Part};
use super::value::Value;
use super::words::normalized;
use crate::puzzle::{Board, Cell, Invalid, Pose, Reason, quoted};
use base64::prelude::*;

/// The advice for any start or goal that is given as x and y.
pub(super) const X_AND_Y: &str = "x may be the row or the column, so rename x and y to row and col";

/// A value, or `None` for a null, and any warning about it.
type Read<T> = Result<(Option<T>, Option<String>), Invalid>;

/// Where each of the `wanted` fields is among `names`, and a warning about any other name. Fields
/// with no names, or with made-up ones such as `_1` and `f0`, go by their order.
///
/// # Errors
/// When there are too many, or a name that is not known may stand for one that is missing.
pub fn field_positions(
    what: &str,
    wanted: &[&str],
    names: &[&[u8]],
) -> Result<([Option<usize>; 3], Option<String>), Invalid> {
    let layout = || format!("the {what} takes {}", wanted.join(", "));
    let is_listed = names.iter().all(|name| Part::is_made_up(name))
        && names.is_sorted_by_key(|name| name.last());
    let (mut positions, mut unknown) = ([None; 3], None);
    for (position, name) in names.iter().enumerate() {
        let is_by_order = is_listed || name.is_empty();
        let exact = wanted.iter().position(|wanted| wanted.as_bytes() == *name);
        let field = match (!is_by_order && exact.is_none()).then(|| Part::of_field(name)).flatten()
        {
            _ if is_by_order => Some(position),
            _ if exact.is_some() => exact,
            Some(Part::Axis(axis)) if wanted[0] == "row" => Some(axis),
            Some(Part::Vertical(_)) if normalized(name).ends_with(wanted[wanted.len() - 1]) => {
                Some(2)
            }
            _ => wanted.iter().position(|&wanted| wanted == &normalized(name)),
        };
        match field {
            Some(field) if field >= wanted.len() || positions[field].is_some() => {
                return Err(Invalid::malformed(format!("{}, but has more", layout())));
            }
            Some(field) => positions[field] = Some(position),
            None => unknown = unknown.or(Some(*name)),
        }
    }
    let lacks_one = positions[..2].contains(&None);
    let unknown_key = |name| format!("the key {} is not known: {}", quoted(name), layout());
    Err(Invalid::malformed(match unknown {
        None if lacks_one && is_listed => format!("{}, but has fewer", layout()),
        Some(name) if lacks_one && matches!(Part::of_field(name), Some(Part::XOrY(_))) => {
            format!("the {what} has the key {}; {X_AND_Y}", quoted(name))
        }
        Some(name) if lacks_one => unknown_key(name),
        // As in protobuf's JSON, an object may leave out what is zero.
        _ => return Ok((positions, unknown.map(unknown_key))),
    }))
}

/// Adds the innermost values, each with the nearest name, since `[[0, 1], "v"]` is a start too.
fn flatten<'v>(name: &'v [u8], value: &'v Value, found: &mut Vec<(&'v [u8], &'v Value<'v>)>) {
    if value.items().is_empty() {
        found.push((name, value));
    }
    for (own, item) in value.items() {
        flatten(if own.is_empty() { name } else { own }, item, found);
    }
}

/// The wanted fields of a value, with `None` for any that is left out. The whole is `None` if every
/// field is null, which is how dataframes write a missing value.
fn fields<'v>(what: &str, wanted: &[&str], value: &'v Value) -> Read<[Option<&'v Value<'v>>; 3]> {
    if *value == Value::EmptyObject {
        return Ok((Some([None; 3]), None));
    }
    let mut found = Vec::new();
    flatten(b"", value, &mut found);
    if found.iter().all(|(_, value)| **value == Value::Null) {
        return Ok((None, None));
    }
    // A null row or column is kept, to be reported as an error. Any other null counts as a missing
    // key.
    let is_axis =
        |name| Part::is_made_up(name) || matches!(Part::of_field(name), Some(Part::Axis(_)));
    found.retain(|(name, value)| **value != Value::Null || is_axis(name));
    let names: Vec<_> = found.iter().map(|&(name, _)| name).collect();
    let (positions, warning) = field_positions(what, wanted, &names)?;
    // A misspelt key such as `"vertcal": true` must not be ignored.
    let mut others = (0..found.len()).filter(|&at| !positions.contains(&Some(at)));
    let lacks_third = wanted.len() == 3 && positions[2].is_none();
    if lacks_third && others.any(|at| found[at].1.is_vertical().is_some()) {
        return Err(Invalid::malformed(warning.unwrap_or_default()));
    }
    Ok((Some(positions.map(|position| Some(found[position?].1))), warning))
}

pub(super) fn whole(what: &str, value: Option<&Value>) -> Result<u32, Invalid> {
    let Some(value) = value else { return Ok(0) };
    let holds = |reason, cause| {
        Invalid::new(reason, format!("the {what} holds {}, which is {cause}", value.shown()))
    };
    let number = value.whole().ok_or_else(|| holds(Reason::Malformed, "not a whole number"))?;
    number.try_into().map_err(|_| holds(Reason::OffBoard, "off any board"))
}

pub(super) fn read_vertical(value: &Value) -> Result<bool, Invalid> {
    let fault = || format!("the start's vertical holds {}, not true or false", value.shown());
    value.is_vertical().ok_or_else(|| Invalid::malformed(fault()))
}

/// Reads a start or a goal: its cell, and whether it is vertical if it says.
pub(super) fn read_end(end: End, value: &Value) -> Read<(Cell, Option<bool>)> {
    let (Some([row, col, vertical]), warning) = fields(end.name(), end.fields(), value)? else {
        return Ok((None, None));
    };
    let vertical =
        vertical.filter(|value| **value != Value::Null).map(read_vertical).transpose()?;
    Ok((Some((Cell::new(whole(end.name(), row)?, whole(end.name(), col)?), vertical)), warning))
}

/// Reads `{"row": 0, "col": 1, "vertical": true}`, `[0, 1, true]`, `0,1,v` and their like.
///
/// # Errors
/// When it is no pose.
pub fn read_start(value: &Value) -> Read<Pose> {
    let pose = |(cell, vertical): (Cell, _)| Pose::new(cell.row, cell.col, vertical == Some(true));
    read_end(End::Start, value).map(|(found, warning)| (found.map(pose), warning))
}

/// Reads `{"row": 0, "col": 1}`, `[0, 1]`, `0,1` and their like.
///
/// # Errors
/// When it is no cell.
pub fn read_goal(value: &Value) -> Read<Cell> {
    read_end(End::Goal, value).map(|(found, warning)| (found.map(|(cell, _)| cell), warning))
}

/// Reads the contract's bitmap, as its JSON has it.
pub fn read_bitmap(value: &Value) -> Read<Board> {
    let wanted = ["height", "width", "walls"];
    let (Some([height, width, walls]), warning) = fields("bitmap", &wanted, value)? else {
        return Ok((None, None));
    };
    let (height, width) = (whole("bitmap", height)?, whole("bitmap", width)?);
    let fault = |error| Invalid::malformed(format!("the bitmap's walls are not base64: {error}"));
    let walls = BASE64_STANDARD.decode(walls.map_or(&[][..], Value::word)).map_err(fault)?;
    Ok((Some(Board::from_bitmap(height, width, walls)?), warning))
}
