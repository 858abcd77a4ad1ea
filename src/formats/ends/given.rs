//! The start and the goal of one record, from all its keys.

use super::unread::{Kind, Unread};
use crate::formats::end_names::{End, Name, Part};
use crate::formats::faults::given_twice;
use crate::formats::fields::{read_end, read_vertical, whole};
use crate::formats::value::Value;
use crate::formats::words::{normalized, with_plain_signs};
use crate::puzzle::{Cell, Invalid, Pose, quoted};
use std::borrow::Cow;

/// The most possible starts and goals that are kept for one record. A record with more is invalid.
const MOST_UNREAD: usize = 256;
/// Only a verdict has this field. An `end` beside it is where an attempt ended, and not a goal.
const VERDICT: &[u8] = b"reaches_goal";

/// What a record's keys say about its start and its goal.
#[derive(Default)]
pub struct Given {
    read: [Read; 2],
    /// The values that could be a start or a goal. Each has its name, if another key may explain
    /// it.
    unread: Vec<(Unread, Option<Name>)>,
    /// Numbers under plain `row` and `col`, which do not say whether they are the start or the
    /// goal.
    axes: [Option<i64>; 2],
    has_verdict: bool,
}

/// The parts of a start or a goal that were found under names that are read.
#[derive(Default)]
struct Read {
    whole: Option<Result<Cell, Invalid>>,
    axes: [Option<Result<u32, Invalid>>; 2],
    /// From the whole value if that has it, or else from a key of its own.
    vertical: Option<Result<bool, Invalid>>,
}

impl Given {
    /// Adds a key whose name is read. Returns any warning about its value.
    pub fn add(&mut self, name: Name, written: &[u8], value: &Value) -> Option<String> {
        let read = &mut self.read[name.end as usize];
        match name.part {
            Part::Axis(axis) if read.axes[axis].is_none() => {
                let what = [["start_row", "start_col"], ["goal_row", "goal_col"]];
                read.axes[axis] = Some(whole(what[name.end as usize][axis], Some(value)));
            }
            Part::Axis(axis) => read.axes[axis] = Some(Err(given_twice(written))),
            Part::Vertical(_) => _ = read.vertical.get_or_insert_with(|| read_vertical(value)),
            _ if read.whole.is_some() => read.whole = Some(Err(given_twice(written))),
            _ => match read_end(name.end, value) {
                Ok((found, warning)) => {
                    read.whole = found.map(|(cell, _)| Ok(cell));
                    let vertical = found.and_then(|(_, vertical)| vertical.map(Ok));
                    read.vertical = vertical.or(read.vertical.take());
                    return warning;
                }
                Err(fault) => read.whole = Some(Err(fault)),
            },
        }
        None
    }

    /// Adds any other key. Returns whether its value could be a start or a goal, or a part of one.
    pub fn add_other(&mut self, written: &[u8], value: &Value) -> bool {
        self.has_verdict |= written.ends_with(VERDICT);
        let axis = [b"row", b"col"].iter().position(|axis| written.eq_ignore_ascii_case(*axis));
        axis.inspect(|&axis| self.axes[axis] = value.whole());
        let (count, items, name) = (self.unread.len(), value.items(), || Name::of(written));
        let is_read = |(key, _): &&(Cow<[u8]>, _)| Name::read(&normalized(key)).is_some();
        let is_gap = |byte: &u8| !byte.is_ascii_graphic() || b",;|".contains(byte);
        match cell_in(value) {
            _ if count == MOST_UNREAD => self.unread[0].0.kind = Kind::Numbers(None),
            // A list of three or more cells is a path, unless its name means a start or a goal.
            Some((_, 3..)) if name().is_none() => {}
            Some((cell, _)) => {
                let name = name().filter(|_| written.ends_with(b"end"));
                self.unread.push((unread_cell(cell, written), name))
            }
            None if value.word().iter().any(is_gap) => {
                if let list @ Value::List(_) = Value::parse(&with_plain_signs(value.word())) {
                    self.add_other(written, &list);
                }
            }
            None if value.whole().is_some() || value.is_vertical().is_some() => {
                let found = name().filter(|name| name.is_given_by(value));
                self.unread.extend(found.map(|name| (Unread::part(name, written, ""), found)));
            }
            None => {
                let (listed, named): (Vec<_>, _) =
                    items.iter().partition(|(key, _)| key.is_empty());
                // In a list of objects, such as a path's steps, only `start` and `goal` count.
                let inner = listed.iter().flat_map(|(_, item)| item.items()).filter(is_read);
                for (key, item) in inner.chain(named) {
                    self.add_other(&[written, b".", key].concat(), item);
                }
            }
        }
        self.unread.len() > count || axis.is_some() || self.has_verdict
    }

    /// Marks the start or the goal as invalid, as when a row ends before its column.
    pub(in crate::formats) fn fail(&mut self, end: End, fault: Invalid) {
        self.read[end as usize].whole.get_or_insert(Err(fault));
    }

    /// The start and the goal that were read, and everything else that could be one.
    pub fn ends(&self) -> (Option<Pose>, Option<Cell>, Vec<Unread>) {
        let mut unread = Vec::new();
        let [start, goal] = End::BOTH.map(|end| {
            let read = self.read[end as usize].pose(end);
            let refusal = |fault| Unread { kind: Kind::Named, end: Some(end), fault };
            read.map_err(|fault| unread.push(refusal(fault))).ok().flatten()
        });
        // If the start or the goal was read, another name for the same thing is ignored.
        let is_left_alone = |(_, name): &&(Unread, Option<Name>)| match *name {
            None => false,
            Some(Name { part: Part::Whole, .. }) => self.has_verdict,
            Some(Name { part: Part::Vertical(_), .. }) => self.read[0].vertical.is_some(),
            Some(name) => [start, goal][name.end as usize].is_some(),
        };
        let others = self.unread.iter().filter(|one| !is_left_alone(one));
        unread.extend(others.map(|(one, _)| one.clone()));
        if let [Some(row), Some(col)] = self.axes {
            unread.push(unread_cell([row, col], b"row, col"));
        }
        (start, goal.map(|goal| Cell::new(goal.row, goal.col)), unread)
    }
}

impl Read {
    fn pose(&self, end: End) -> Result<Option<Pose>, Invalid> {
        let cell = match (&self.whole, &self.axes) {
            (Some(whole), _) => Some(whole.clone()?),
            (None, [Some(row), Some(col)]) => Some(Cell::new(row.clone()?, col.clone()?)),
            (None, [None, None]) => None,
            (None, _) => {
                let halves = format!("\"{0}_row\" and \"{0}_col\"", end.name());
                return Err(Invalid::malformed(format!(
                    "only one of {halves} is given; give both"
                )));
            }
        };
        let is_vertical = self.vertical.clone().transpose()? == Some(true);
        let cell = cell.or(is_vertical.then(Cell::default));
        Ok(cell.map(|cell| Pose::new(cell.row, cell.col, is_vertical)))
    }
}

fn unread_cell(cell: [i64; 2], written: &[u8]) -> Unread {
    let (key, end) = (quoted(written), Name::of(written).map(|name| name.end));
    let fault = format!("the cell in {key} is not read; name it \"start\" or \"goal\"");
    Unread { kind: Kind::Cell(cell), end, fault: Invalid::malformed(fault) }
}

/// If a value is shaped like a cell, a pose or a list of cells: the first cell, and how many it has.
fn cell_in(value: &Value) -> Option<([i64; 2], usize)> {
    // The `000` of `1,000` is not a column number.
    let number =
        |item: &Value| item.whole().filter(|_| !matches!(item.word(), [b'0', b'0'..=b'9', ..]));
    // An orientation or a label may come last.
    let is_extra = |last: &Value| last.is_vertical().is_some() || last.number().is_none();
    let on = |axis| {
        let is_axis = |name| Part::of_field(name).and_then(Part::axis) == Some(axis);
        number(&value.items().iter().find(|(name, _)| is_axis(name))?.1)
    };
    let lists = value.items().iter().filter(|(_, item)| !item.items().is_empty());
    match value.items() {
        items if !items.iter().all(|(name, _)| Part::is_made_up(name)) => {
            Some(([on(0)?, on(1)?], 1))
        }
        // Lists of three are the rows of a board.
        [(_, first), ..] if matches!(first.items(), [(name, _), _, _, ..] if name.is_empty()) => {
            None
        }
        [(_, first), ..] if first.items().len() > 1 => Some((cell_in(first)?.0, lists.count())),
        [_, _, (_, last)] if !is_extra(last) => None,
        [(_, row), (_, col)] | [(_, row), (_, col), _] => Some(([number(row)?, number(col)?], 1)),
        _ => None,
    }
}
