//! What a record's keys mean, whether it is a JSON object, a literal or a row of a table.

use super::encoding::text_of;
use super::faults::has_own_board;
use super::record::{Bitmap, Record};
use super::unused;
use super::value::{self, closes, is_near, looks_like_moves, looks_like_place, opens, plain};
use crate::puzzle::{Invalid, MAX_ID_BYTES, check_id, quoted};
use crate::search::SharedBoard;
use bytes::Bytes;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Id,
    Board,
    Rows,
    Bitmap,
    Start,
    Goal,
    WithPath,
    Attempt,
    /// A list of further records.
    Puzzles,
    /// One further record, as in a Solve request.
    Puzzle,
}

const KEYS: [(&str, Key); 11] = [
    ("id", Key::Id),
    ("board", Key::Board),
    ("rows", Key::Rows),
    ("bitmap", Key::Bitmap),
    ("start", Key::Start),
    ("goal", Key::Goal),
    ("withpath", Key::WithPath),
    ("attempt", Key::Attempt),
    ("puzzles", Key::Puzzles),
    ("boards", Key::Puzzles),
    ("puzzle", Key::Puzzle),
];

impl Key {
    pub fn named(written: &[u8]) -> Option<Self> {
        let name = plain(written);
        KEYS.iter().find(|(known, _)| *known == name).map(|&(_, key)| key)
    }

    pub fn changes_answer(self) -> bool {
        matches!(self, Self::Start | Self::Goal | Self::Attempt)
    }

    /// Whether a value is of a kind that this key takes.
    fn could_take(self, value: &[u8]) -> bool {
        let first_list = || {
            let end = value.iter().position(closes)?;
            Some(&value[value[..end].iter().rposition(opens)?..=end])
        };
        match self {
            Self::Start | Self::Goal => {
                looks_like_place(value)
                    || first_list().is_some_and(looks_like_place)
                    || value.starts_with(b"{")
            }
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
            seen: Vec::new(),
            misspelt: Vec::new(),
            unknown: Vec::new(),
        }
    }

    pub fn fail(&mut self, fault: Invalid) {
        self.fault.get_or_insert(fault);
    }

    fn see(&mut self, key: Key, written: &[u8]) {
        if self.seen.contains(&key) {
            self.fail(Invalid::malformed(format!("the key {} is given twice", quoted(written))));
        } else {
            self.seen.push(key);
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
        match self.apply(key, value) {
            Ok(warning) => warning.into_iter().for_each(|warning| self.record.add_note(warning)),
            Err(fault) => self.fail(fault),
        }
    }

    fn apply(&mut self, key: Key, value: &[u8]) -> Result<Option<String>, Invalid> {
        let (record, mut warning) = (&mut self.record, None);
        match key {
            Key::Id => {
                record.id = check_id(value.len(), MAX_ID_BYTES).map(|()| text_of(value))?.into()
            }
            Key::WithPath => record.with_path = value::read_flag("with_path", value)?,
            Key::Start => (record.start, warning) = value::read_start(value)?,
            Key::Goal => (record.goal, warning) = value::read_goal(value)?,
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

    /// Passes over a key that is not used, and names it if it may have been meant to be.
    pub fn ignore(&mut self, written: &[u8], value: &[u8]) {
        let name = plain(written);
        let is_meant = |(known, key): &&(&str, Key)| is_near(&name, known) && key.could_take(value);
        if let Some(&(known, key)) = KEYS.iter().find(is_meant).filter(|_| name != "puzzle") {
            self.misspelt.truncate(KEYS.len());
            self.misspelt.push((
                format!("the key {} is not known; was \"{known}\" meant?", quoted(written)),
                key,
            ));
        } else if let Some(note) = unused::key(written, value) {
            self.record.add_note(note);
        }
        if !self.has_board && self.unknown.len() < KEYS.len() && !value::is_words(value) {
            self.unknown.push(quoted(written));
        }
    }

    /// For a record with no board of its own: what was ignored in it, if only the first `used` of
    /// its keys served any board.
    pub fn unused(&self, used: usize) -> Option<String> {
        let late =
            KEYS.iter().filter(|(_, key)| key.changes_answer() && self.seen[used..].contains(key));
        let late = late.map(|(name, _)| {
            format!("the key \"{name}\" was ignored; put it in each board's record, or before \"boards\"")
        });
        let misspelt = self.misspelt.iter().filter(|(_, key)| key.changes_answer());
        let warnings = late
            .chain(misspelt.map(|(warning, _)| warning.clone()))
            .chain(self.record.note.clone());
        warnings.reduce(|all, warning| format!("{all}; {warning}"))
    }

    /// Whether it has a start, a goal or an attempt.
    pub fn is_query(&self) -> bool {
        self.seen.iter().any(|key| key.changes_answer())
    }

    /// `given` is the board of all the input's records, if there is one.
    pub fn finish(self, given: Option<&SharedBoard<Bytes>>) -> Record<'static> {
        // Where there is nothing but unknown keys, they hold what the record was meant to ask.
        let given_board = given.filter(|_| self.is_query() || self.unknown.is_empty());
        let Self { mut record, has_board, mut fault, seen, misspelt, unknown } = self;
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
