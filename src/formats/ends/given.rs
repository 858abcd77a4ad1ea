//! The start and the goal of one record, from all its keys.

use super::{
    End, Halves, Mention, Name, Part, Style, VERDICT, Written, is_date_or_time, statements,
};
use crate::formats::faults::given_twice;
use crate::formats::value::{self, opens};
use crate::puzzle::{Cell, Invalid, Pose, quoted};

/// No more are kept, since one is enough to refuse a record.
const MOST_MENTIONS: usize = 8;

/// What a record's keys say of its ends.
#[derive(Default)]
pub struct Given {
    read: [Read; 2],
    mentions: Vec<Mention>,
    halves: Halves,
    has_verdict: bool,
}

/// One end, under the names that are read.
#[derive(Default)]
struct Read {
    whole: Option<Result<Cell, Invalid>>,
    axes: [Option<Result<u32, Invalid>>; 2],
    /// From the whole value if that has it, or else from a key of its own.
    vertical: Option<Result<bool, Invalid>>,
}

impl Given {
    /// Takes any key whose value is not null, with what the key means. Returns whether it gives an
    /// end, or a part of one. `note` is given any warning about its value.
    pub fn add(
        &mut self,
        name: Option<Name>,
        written: &[u8],
        value: &[u8],
        note: impl FnOnce(String),
    ) -> bool {
        self.has_verdict |= written.ends_with(VERDICT);
        match name {
            Some(name) if name.is_read => {
                let is_given = !is_date_or_time(value);
                if is_given {
                    self.read[name.end as usize].add(name, written, value, note);
                }
                is_given
            }
            Some(name) => self.mention(Mention::new(name, written, Written::of_field(value))),
            None if value.first().is_some_and(opens)
                && value.iter().any(u8::is_ascii_alphabetic) =>
            {
                self.add_nested(written, value)
            }
            None => false,
        }
    }

    /// Keys inside another, as in `"task": {"goal": [0, 3]}`.
    fn add_nested(&mut self, written: &[u8], value: &[u8]) -> bool {
        self.has_verdict |= memchr::memmem::find(value, VERDICT).is_some();
        // The steps of a path have a `pos`, or a `from` and a `to`.
        let (mut is_given, is_list) = (false, value.starts_with(b"["));
        for mut mention in statements(value, Style::Code).iter().filter_map(Mention::of_statement) {
            if !(mention.name.word.is_empty() || is_list && mention.name.is_vague()) {
                mention.written_name = [written, b".", &mention.written_name].concat();
                is_given |= self.mention(Some(mention));
            }
        }
        is_given
    }

    fn mention(&mut self, mention: Option<Mention>) -> bool {
        let Some(mention) = mention else { return false };
        let end = mention.name.end;
        if self.mentions.iter().filter(|known| known.name.end == end).count() < MOST_MENTIONS {
            self.mentions.extend(self.halves.admit(mention));
        }
        true
    }

    /// Refuses an end, as when a row stops short of its column.
    pub(in crate::formats) fn fail(&mut self, end: End, fault: Invalid) {
        self.read[end as usize].whole.get_or_insert(Err(fault));
    }

    /// The start, or the goal as the first cell of a pose. `None` for the usual one.
    ///
    /// # Errors
    /// When the record gives one that cannot be used. The message says how to write it.
    pub fn end(&self, end: End) -> Result<Option<Pose>, Invalid> {
        let Read { whole, axes, vertical } = &self.read[end as usize];
        let cell = match (whole, axes) {
            (Some(whole), _) => Some(whole.clone()?),
            (None, [Some(row), Some(col)]) => Some(Cell::new(row.clone()?, col.clone()?)),
            (None, [None, None]) => None,
            (None, [row, _]) => {
                let (end, [has, lacks]) =
                    (end.name(), if row.is_some() { ["row", "col"] } else { ["col", "row"] });
                return Err(Invalid::malformed(format!(
                    "\"{end}_{has}\" is given without \"{end}_{lacks}\"; give both"
                )));
            }
        };
        let vertical = vertical.clone().transpose()?;
        // Beside a value that is read, another name is left alone.
        let is_unread = |mention: &&Mention| match mention.says_vertical() {
            _ if mention.name.end != end || self.has_verdict && mention.name.word == "end" => false,
            Some(says_vertical) => says_vertical && vertical.is_none(),
            None => cell.is_none(),
        };
        let unread: Vec<_> = self.mentions.iter().filter(is_unread).collect();
        if !unread.is_empty() {
            return Err(refusal(end, &unread));
        }
        let is_vertical = vertical == Some(true);
        let cell = cell.or(is_vertical.then(Cell::default));
        Ok(cell.map(|cell| Pose::new(cell.row, cell.col, is_vertical)))
    }
}

impl Read {
    fn add(&mut self, name: Name, written: &[u8], value: &[u8], note: impl FnOnce(String)) {
        match name.part {
            Part::Whole if self.whole.is_some() => self.whole = Some(Err(given_twice(written))),
            Part::Whole => match value::read_end(name.end, value) {
                Ok((found, warning)) => {
                    self.whole = found.map(|(cell, _)| Ok(cell));
                    self.vertical =
                        found.and_then(|(_, vertical)| vertical.map(Ok)).or(self.vertical.take());
                    warning.map(note);
                }
                Err(fault) => self.whole = Some(Err(fault)),
            },
            Part::Axis(axis) | Part::XOrY(axis) => {
                let what =
                    [["start_row", "start_col"], ["goal_row", "goal_col"]][name.end as usize][axis];
                let number = value::whole(what, Some(value));
                self.axes[axis] = Some(if self.axes[axis].is_some() {
                    Err(given_twice(written))
                } else {
                    number
                });
            }
            Part::Vertical { .. } => {
                _ = self.vertical.get_or_insert_with(|| value::read_vertical(value))
            }
        }
    }
}

fn refusal(end: End, unread: &[&Mention]) -> Invalid {
    let names: Vec<_> = unread.iter().map(|mention| quoted(&mention.written_name)).collect();
    let (names, end) = (names.join(" and "), end.name());
    let halves = format!("\"{end}_row\" and \"{end}_col\"");
    let remedy = match unread[0].name.part {
        Part::Whole if unread[0].value.number().is_some() => {
            format!("write \"{end}\" as [row, col]")
        }
        Part::Whole if unread[0].name.is_misspelt => format!("was \"{end}\" meant?"),
        Part::Whole => format!("name it \"{end}\""),
        Part::Axis(_) => format!("name its halves {halves}"),
        Part::XOrY(_) => format!("{}, as in {halves}", value::X_AND_Y),
        Part::Vertical { .. } => "give \"start_vertical\" as true or false".into(),
    };
    Invalid::malformed(format!("the {end} in {names} is not read; {remedy}"))
}
