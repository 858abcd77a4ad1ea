//! What a record's keys mean, whether it is a JSON object, a literal or a row of a table.

use super::encoding::text_of;
use super::ends::{End, Given, Name};
use super::faults::{given_twice, has_own_board};
use super::flat::Sides;
use super::kept::KeptField;
use super::record::{Bitmap, Record};
use super::unused;
use super::value::{self, is_near, looks_like_moves, plain};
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
        let name = plain(written);
        let key = KEYS.iter().find(|(known, _)| *known == name).map(|&(_, key)| key);
        key.or_else(|| Name::read(&name).map(Self::End))
    }

    pub fn changes_answer(self) -> bool {
        matches!(self, Self::End(_) | Self::Attempt)
    }

    /// Whether `--keep` leaves it its meaning. A kept field is never a start or a goal.
    pub fn is_read_when_kept(self) -> bool {
        !matches!(self, Self::End(_))
    }

    /// Whether a value is of a kind that this key takes.
    fn could_take(self, value: &[u8]) -> bool {
        match self {
            Self::Attempt => looks_like_moves(value),
            Self::Id | Self::WithPath => true,
            _ => value.len() > 4,
        }
    }
}

/// A record being read.
pub(super) struct Draft {
    pub record: Record<'static>,
    pub has_board: bool,
    pub fault: Option<Invalid>,
    ends: Given,
    pub sides: Sides,
    /// The keys that had a value, in order.
    pub seen: Vec<Key>,
    /// Unknown keys that are one typing error away from a known one: the warning, and that key.
    misspelt: Vec<(String, Key)>,
    /// The first few unknown keys, quoted. If there is no board, one of them may hold it.
    unknown: Vec<String>,
}

impl Draft {
    pub fn new(line: u64) -> Self {
        let record = Record::malformed(line, "");
        Self {
            record,
            has_board: false,
            fault: None,
            ends: Given::default(),
            sides: Sides::default(),
            seen: Vec::new(),
            misspelt: Vec::new(),
            unknown: Vec::new(),
        }
    }

    pub fn fail(&mut self, fault: Invalid) {
        self.fault.get_or_insert(fault);
    }

    /// Refuses it for one end alone, which a flag may then replace.
    pub fn fail_end(&mut self, end: End, fault: Invalid) {
        self.ends.fail(end, fault);
    }

    fn see(&mut self, key: Key, written: &[u8]) {
        match (self.seen.contains(&key), key) {
            (false, _) => self.seen.push(key),
            // `ends` refuses it, unless a flag replaces it.
            (true, Key::End(_)) => {}
            (true, _) => self.fail(given_twice(written)),
        }
    }

    /// Takes the board of a value, and any settings that it has of its own.
    pub fn set_board(&mut self, value: Record<'static>) {
        if std::mem::replace(&mut self.has_board, true) {
            self.fail(Invalid::malformed(
                "the record has two boards; give one of \"board\", \"rows\" and \"bitmap\"",
            ));
        }
        self.record.inherit(&value);
        value.note.into_iter().for_each(|note| self.record.add_note(note));
        self.record.board = value.board;
    }

    /// Takes the text of a value that is neither null nor a list of rows.
    pub fn set(&mut self, key: Key, written: &[u8], value: &[u8]) {
        self.see(key, written);
        match self.apply(key, written, value) {
            Ok(warning) => warning.into_iter().for_each(|warning| self.record.add_note(warning)),
            Err(fault) => self.fail(fault),
        }
    }

    fn apply(&mut self, key: Key, written: &[u8], value: &[u8]) -> Result<Option<String>, Invalid> {
        let (record, mut warning) = (&mut self.record, None);
        match key {
            Key::Id => {
                record.id = check_id(value.len(), MAX_ID_BYTES).map(|()| text_of(value))?.into()
            }
            Key::WithPath => record.with_path = value::read_flag("with_path", value)?,
            Key::End(name) => {
                _ = self.ends.add(Some(name), written, value, |note| warning = Some(note))
            }
            Key::Attempt => record.attempt = Some(value::read_attempt(value)),
            Key::Bitmap => {
                if let (Some(board), note) = value::read_bitmap(value)? {
                    self.set_board(Record { note, ..Record::new(self.record.place, Ok(board)) });
                }
            }
            Key::Board | Key::Rows | Key::Puzzles | Key::Puzzle => {}
        }
        Ok(warning)
    }

    /// Takes one of the user's own fields. A height or a width among them is still checked.
    pub fn keep(&mut self, written: &[u8], field: Result<KeptField, Invalid>) {
        match field {
            Ok(field) => {
                self.sides.add(written, field.text.as_bytes());
                self.record.kept.retain(|earlier| earlier.name != field.name);
                self.record.kept.push(field);
            }
            Err(fault) => self.fail(fault),
        }
    }

    /// Takes a key that is not read, in case it was meant to be. `end_name` is what it means.
    pub fn set_unknown(&mut self, end_name: Option<Name>, written: &[u8], value: &[u8]) {
        let name = plain(written);
        let is_meant = |(known, key): &&(&str, Key)| is_near(&name, known) && key.could_take(value);
        if self.ends.add(end_name, written, value, drop) || self.sides.add(written, value) {
            // `finish` judges it, beside the other keys.
        } else if let Some(&(known, key)) = KEYS.iter().find(is_meant).filter(|_| name != "puzzle")
        {
            self.misspelt.truncate(KEYS.len());
            self.misspelt.push((
                format!("the key {} is not known; was \"{known}\" meant?", quoted(written)),
                key,
            ));
        } else if let Some(note) = unused::key(&name, written, value) {
            self.record.add_note(note);
        }
        if !self.has_board && self.unknown.len() < KEYS.len() && !value::is_words(value) {
            self.unknown.push(quoted(written));
        }
    }

    /// Gives `record` the ends of the keys so far.
    pub fn settle_ends(&mut self) {
        for end in End::BOTH {
            match self.ends.end(end) {
                Ok(None) => {}
                given => self.record.set_end(end, given),
            }
        }
    }

    /// For a record with no board of its own: what was ignored in it.
    pub fn unused(&self) -> Option<String> {
        let misspelt = self.misspelt.iter().filter(|(_, key)| key.changes_answer());
        let warnings = misspelt.map(|(warning, _)| warning.clone()).chain(self.record.note.clone());
        warnings.reduce(|all, warning| format!("{all}; {warning}"))
    }

    /// Whether it has a start, a goal or an attempt.
    pub fn is_query(&self) -> bool {
        self.seen.iter().any(|key| key.changes_answer())
    }

    /// `given` is the board of all the input's records, if there is one.
    pub fn finish(mut self, given: Option<&SharedBoard<Bytes>>) -> Record<'static> {
        self.settle_ends();
        self.sides.apply(&mut self.record);
        // Where there is nothing but unknown keys, they hold what the record was meant to ask.
        let given_board = given.filter(|_| self.is_query() || self.unknown.is_empty());
        let Self { mut record, has_board, mut fault, seen, misspelt, unknown, .. } = self;
        for (warning, key) in misspelt {
            if !has_board && given.is_none() || key.changes_answer() && !seen.contains(&key) {
                fault.get_or_insert(Invalid::malformed(warning));
            } else {
                record.add_note(warning);
            }
        }
        let missing = |keys: &str| {
            let named = unknown.iter().map(|key| format!("; the key {key} is not known"));
            Invalid::malformed(format!("the record has no {keys}{}", named.collect::<String>()))
        };
        record.board = match (fault, has_board, given) {
            (Some(fault), ..) => Err(fault),
            (None, true, None) => return record,
            (None, true, Some(_)) => Err(has_own_board()),
            (None, false, None) => Err(missing(r#""board", "rows" or "bitmap""#)),
            (None, false, Some(_)) => given_board
                .map(Bitmap::of_shared)
                .ok_or_else(|| missing(r#""start", "goal" or "attempt""#)),
        };
        record
    }
}
