//! What a record's keys mean, whether it is a JSON object, a literal or a row of a table.

use super::encoding::text_of;
use super::end_names::Name;
use super::ends::Given;
use super::faults::{given_twice, has_own_board};
use super::fields::read_bitmap;
use super::flat::Sides;
use super::kept::KeptField;
use super::record::{Bitmap, Record};
use super::value::{Value, read_attempt};
use super::words::{cell_value, is_date_or_time, is_words, normalized, with_plain_signs};
use crate::puzzle::{Invalid, MAX_ID_BYTES, check_id, quoted};
use crate::search::SharedBoard;
use bytes::Bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Id,
    Board,
    Rows,
    Bitmap,
    /// A start or a goal, or a part of one.
    End(Name),
    WithPath,
    Attempt,
    /// A list of further records.
    Puzzles,
    /// One further record, as in a Solve request.
    Puzzle,
}

/// How much of a value that is not read is looked at.
pub(super) const UNKNOWN_BYTES: usize = 4096;

const BOARD_KEYS: &str = r#""board", "rows" or "bitmap""#;
const KEYS: [(&str, Key); 9] = [
    ("id", Key::Id),
    ("board", Key::Board),
    ("rows", Key::Rows),
    ("bitmap", Key::Bitmap),
    ("withpath", Key::WithPath),
    ("attempt", Key::Attempt),
    ("puzzles", Key::Puzzles),
    ("boards", Key::Puzzles),
    ("puzzle", Key::Puzzle),
];

impl Key {
    pub fn named(written: &[u8]) -> Option<Self> {
        let name = normalized(written);
        let key = KEYS.iter().find(|(known, _)| *known == &name).map(|&(_, key)| key);
        key.or_else(|| Name::read(&name).map(Self::End))
    }

    pub fn changes_answer(self) -> bool {
        matches!(self, Self::End(_) | Self::Attempt)
    }

    /// Whether the key is still read when `--keep` names it. A kept field is never a start or a
    /// goal.
    pub fn is_read_when_kept(self) -> bool {
        !matches!(self, Self::End(_))
    }
}

/// Which of a table's columns holds the boards. `rows` comes last, since it may only be a height.
pub fn board_column_among(names: &[&[u8]]) -> Option<usize> {
    let named = |key| names.iter().position(|name| Key::named(name) == Some(key));
    [Key::Board, Key::Bitmap, Key::Rows].into_iter().find_map(named)
}

/// A record being read.
#[derive(Default)]
pub(super) struct Draft {
    pub record: Record<'static>,
    pub has_board: bool,
    /// The settings inside its board's value, which its own keys override.
    inner: Option<Record<'static>>,
    pub fault: Option<Invalid>,
    pub ends: Given,
    pub sides: Sides,
    /// The keys that had a value, in order.
    pub seen: Vec<Key>,
    /// The first few unknown keys, quoted. If there is no board, one of them may hold it.
    unknown: Vec<String>,
}

impl Draft {
    pub fn new(line: u64) -> Self {
        Self { record: Record::malformed(line, ""), ..Self::default() }
    }

    pub fn fail(&mut self, fault: Invalid) {
        self.fault.get_or_insert(fault);
    }

    /// Takes the board of a value, and any settings that it has of its own.
    #[inline]
    pub fn set_board(&mut self, mut value: Record<'static>) {
        if std::mem::replace(&mut self.has_board, true) {
            self.fail(Invalid::malformed(format!("the record has two boards; give {BOARD_KEYS}")));
        }
        self.record.add_notes(value.note.take());
        std::mem::swap(&mut self.record.board, &mut value.board);
        self.inner = Some(value);
    }

    /// Takes the text of a value that is neither null nor a list of rows.
    pub fn set(&mut self, key: Key, written: &[u8], value: &[u8]) {
        match (self.seen.contains(&key), key) {
            (false, _) => self.seen.push(key),
            // `ends` reports a repeated start or goal, unless a flag replaces it.
            (true, Key::End(_)) => {}
            (true, _) => return self.fail(given_twice(written)),
        }
        self.apply(key, written, value).unwrap_or_else(|fault| self.fail(fault));
    }

    fn apply(&mut self, key: Key, written: &[u8], value: &[u8]) -> Result<(), Invalid> {
        let record = &mut self.record;
        match key {
            Key::Id => {
                record.id = check_id(value.len(), MAX_ID_BYTES).map(|()| text_of(value))?.into()
            }
            Key::WithPath => {
                let fault = || format!("with_path holds {}, not true or false", quoted(value));
                record.with_path = cell_value(value).ok_or_else(|| Invalid::malformed(fault()))?
            }
            Key::End(_) if is_date_or_time(value) => {}
            Key::End(name) => record.add_notes(self.ends.add(name, written, &Value::parse(value))),
            Key::Attempt => record.attempt = Some(read_attempt(value)),
            Key::Bitmap => {
                if let (Some(board), note) = read_bitmap(&Value::parse(value))? {
                    self.set_board(Record { note, ..Record::new(self.record.place, Ok(board)) });
                }
            }
            Key::Board | Key::Rows | Key::Puzzles | Key::Puzzle => {}
        }
        Ok(())
    }

    /// Takes one of the user's own fields. A height or a width among them is still checked.
    pub fn keep(&mut self, written: &[u8], field: Result<KeptField, Invalid>) {
        let Ok(field) = field.map_err(|fault| self.fail(fault)) else { return };
        self.sides.add(written, &Value::parse(&field.text.as_bytes()[..field.text.len().min(64)]));
        self.record.kept.retain(|earlier| earlier.name != field.name);
        self.record.kept.push(field);
    }

    /// Takes a key that is not read, in case it holds an end or a size.
    pub fn set_unknown(&mut self, written: &[u8], text: &[u8]) {
        let text = &text[..text.len().min(UNKNOWN_BYTES)];
        let plain = (!text.is_ascii()).then(|| with_plain_signs(text));
        let value = Value::parse(plain.as_deref().unwrap_or(text));
        self.ends.add_other(written, &value);
        self.sides.add(written, &value);
        if !self.has_board && self.unknown.len() < KEYS.len() && !is_words(text) {
            self.unknown.push(quoted(written));
        }
    }

    /// Sets the record's start and goal from the keys so far.
    pub fn settle_ends(&mut self) {
        (self.record.start, self.record.goal, self.record.unread) = self.ends.ends();
    }

    /// Whether it has a start, a goal or an attempt.
    pub fn is_query(&self) -> bool {
        self.seen.iter().any(|key| key.changes_answer())
    }

    /// `given` is the board of all the input's records, if there is one.
    #[inline(always)]
    pub fn finish(mut self, given: Option<&SharedBoard<Bytes>>) -> Record<'static> {
        self.settle_ends();
        self.inner.iter().for_each(|inner| self.record.inherit(inner));
        self.sides.apply(&mut self.record);
        // A record with only unknown keys is no query, since they probably hold what it was meant
        // to ask.
        let given_board = given.filter(|_| self.is_query() || self.unknown.is_empty());
        let Self { mut record, has_board, fault, unknown, .. } = self;
        let missing = |keys: &str| {
            let named = unknown.iter().map(|key| format!("; the key {key} is not known"));
            Invalid::malformed(format!("the record has no {keys}{}", named.collect::<String>()))
        };
        record.board = match (fault, has_board, given) {
            (Some(fault), ..) => Err(fault),
            (None, true, None) => return record,
            (None, true, Some(_)) => Err(has_own_board()),
            (None, false, None) => Err(missing(BOARD_KEYS)),
            (None, false, Some(_)) => given_board
                .map(Bitmap::of_shared)
                .ok_or_else(|| missing(r#""start", "goal" or "attempt""#)),
        };
        record
    }
}
