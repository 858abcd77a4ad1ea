//! The syntax of records: keys and values between braces. `formats/keys.rs` gives them meaning.

use super::group::{Group, ROOT, Shape};
use super::lexer::Token;
use super::parser::{MOST_IN_A_VALUE, Parser};
use crate::formats::encoding::text_of;
use crate::formats::ends::{End, Name, Statement, Style, Written, statements};
use crate::formats::faults::too_long;
use crate::formats::grid;
use crate::formats::input::RECORD_BYTES;
use crate::formats::kept::KeptField;
use crate::formats::keys::{Draft, Key};
use crate::formats::pending::too_late;
use crate::formats::record::{Place, Record};
use crate::formats::value::{is_null, opens};
use crate::puzzle::{Invalid, quoted};
use std::io;

/// How much of an unused value is looked at.
const UNUSED_BYTES: usize = 4096;

/// A record, and the other records that it holds.
struct Members {
    draft: Draft,
    /// The boards under other keys than `board`. They count if it has none of its own.
    labelled: Vec<Record<'static>>,
    /// Whether it had an attempt before its list of further records, and how many kept fields.
    had_before: (bool, usize),
    /// In source code, its keys. If it holds no board, they are settings for the others.
    statements: Vec<Statement>,
}

/// A value that was searched for boards.
struct Captured {
    after: Token,
    found: Vec<Record<'static>>,
    /// Its text, if it was a string.
    text: Option<Vec<u8>>,
    /// What else it held.
    rest: Group,
}

impl Parser<'_, '_, '_, '_> {
    /// Reads a record whose `{` has just opened.
    pub(super) fn record(&mut self) -> io::Result<Shape> {
        let (line, first) = (self.lexer.line, self.count());
        let (labelled, had_before, statements) = Default::default();
        let mut members = Members { draft: Draft::new(line), labelled, had_before, statements };
        self.open.push(Group::new(b'(', line));
        let closed = self.members(&mut members)?;
        let Members { mut draft, labelled, had_before, statements } = members;
        let has_boards = self.open.pop().is_some_and(|own| own.has_boards);
        self.top().has_boards |= has_boards;
        if let Some(invalid) = self.refused.take() {
            draft.fault = Some(invalid);
        } else if !(closed || (has_boards && self.last_was_invalid)) {
            draft.fault = Some(Invalid::malformed(format!(
                "the record is cut short: the {{ on line {line} is never closed"
            )));
        }

        let holds_others = has_boards || !labelled.is_empty();
        let given = self.lexer.input.board.as_ref();
        let is_one_record =
            !holds_others && (self.lexer.is_json || given.is_some() && draft.is_query());
        if draft.has_board || draft.fault.is_some() || is_one_record {
            self.emit(draft.finish(given))?;
            return Ok(Shape::Batch);
        }
        draft.settle_ends();
        if has_boards {
            self.pass_late_keys(line, first, &draft, had_before)?;
        } else if !holds_others && self.captured.is_empty() {
            self.found.state(line, &statements, true)?;
        }
        if let Some(warning) = draft.unused().filter(|_| holds_others || self.captured.is_empty()) {
            self.found.warn(line, warning)?;
        }
        for mut record in labelled {
            record.inherit(&draft.record);
            draft.sides.apply(&mut record);
            if record.id.is_empty() {
                record.id = draft.record.id.clone();
            }
            self.emit(record)?;
        }
        Ok(if holds_others { Shape::Batch } else { Shape::Other })
    }

    /// The keys after a list of records serve those too, which are number `first` and on.
    fn pass_late_keys(
        &mut self,
        line: u64,
        first: u64,
        draft: &Draft,
        (had_attempt, had_kept): (bool, usize),
    ) -> io::Result<()> {
        let settings = &draft.record;
        let is_in_time = self.amend(first, |record| {
            record.inherit(settings);
            draft.sides.apply(record);
        });
        let is_missed =
            |end: &End| settings.gives(*end) && self.found.has_released_with_usual(*end, first);
        let missed = End::BOTH.into_iter().find(is_missed).map(End::name);
        let missed = missed.or((settings.attempt.is_some() && !had_attempt).then_some("attempt"));
        let missed = missed.or((settings.kept.len() > had_kept).then_some("kept field"));
        let Some(key) = missed.filter(|_| !is_in_time) else { return Ok(()) };
        let fault = format!("the {key} comes after a long list of boards; put it before them");
        self.emit(too_late(line, &Invalid::malformed(fault)))
    }

    /// Returns whether the record was closed.
    fn members(&mut self, members: &mut Members) -> io::Result<bool> {
        loop {
            if self.is_past_limit() || self.refused.is_some() {
                self.refused.get_or_insert_with(|| too_long("record"));
                return Ok(self.lexer.skip_group());
            }
            let written = match self.lexer.next() {
                Token::Close(b'{') => return Ok(true),
                Token::Comma | Token::Semicolon => continue,
                Token::Text | Token::Word | Token::Number => {
                    self.lexer.text[..self.lexer.text.len().min(256)].to_vec()
                }
                other => return Ok(self.give_up(&mut members.draft, other)),
            };
            let after = match self.lexer.next() {
                Token::Colon => match KeptField::position(&self.lexer.input.keep, &written) {
                    Some(name) => self.kept_member(members, &written, name)?,
                    None => self.member(members, &written)?,
                },
                other => return Ok(self.give_up(&mut members.draft, other)),
            };
            match after {
                _ if self.is_past_limit() && matches!(after, Token::Close(_) | Token::End) => {
                    self.refused = Some(too_long("record"));
                    return Ok(true);
                }
                Token::Comma => {}
                Token::Close(b'{') => return Ok(true),
                other => return Ok(self.give_up(&mut members.draft, other)),
            }
        }
    }

    /// Skips the rest of a record that is not well formed.
    fn give_up(&mut self, draft: &mut Draft, token: Token) -> bool {
        if self.lexer.is_json || draft.has_board || !draft.seen.is_empty() {
            let (found, line) = (quoted(&self.lexer.text), self.lexer.line);
            draft.fail(Invalid::malformed(format!(
                "{found} on line {line} is out of place in a record"
            )));
        }
        match token {
            Token::End => false,
            Token::Close(_) => true,
            Token::Open(_) => self.lexer.skip_group() && self.lexer.skip_group(),
            _ => self.lexer.skip_group(),
        }
    }

    /// As `member`, for a key whose value is also copied.
    fn kept_member(
        &mut self,
        members: &mut Members,
        written: &[u8],
        name: usize,
    ) -> io::Result<Token> {
        let (from, outer) = (self.lexer.input.consumed, self.lexer.input.retained_from);
        self.lexer.input.retained_from = outer.or(Some(from));
        let after = match Key::named(written).is_some_and(Key::is_read_when_kept) {
            true => self.member(members, written)?,
            false => self.lexer.value(0).2,
        };
        self.lexer.input.retained_from = outer;
        // Before any other token, the value may be cut short.
        if matches!(after, Token::Comma | Token::Close(_)) {
            let text = self.lexer.input.text_since(from).map(|text| &text[..text.len() - 1]);
            members.draft.keep(written, KeptField::of_literal(name, text));
        }
        Ok(after)
    }

    /// Reads one value, and returns the token after it.
    fn member(&mut self, members: &mut Members, written: &[u8]) -> io::Result<Token> {
        let (draft, key) = (&mut members.draft, Key::named(written));
        if !self.lexer.is_json
            && !draft.has_board
            && matches!(key, None | Some(Key::End(_)))
            && members.statements.len() < MOST_IN_A_VALUE
        {
            let value = self.lexer.short_value_ahead().unwrap_or_default();
            members.statements.extend(statements(&[written, b": ", &value].concat(), Style::Code));
        }
        Ok(match key {
            Some(Key::Puzzles) => {
                let mut settings = Record::malformed(0, "");
                draft.settle_ends();
                settings.inherit(&draft.record);
                members.had_before = (settings.attempt.is_some(), settings.kept.len());
                self.inherited.push(settings);
                let (after, _) = self.value()?;
                self.inherited.pop();
                after
            }
            Some(Key::Board | Key::Rows) => {
                // `"rows": 5` beside a board is its height, and `null` is no value at all.
                let is_number = self
                    .lexer
                    .ahead_on_line()
                    .take(16)
                    .find(|&byte| byte != b' ')
                    .is_some_and(|byte| byte.is_ascii_digit());
                if let Some(height) = is_number.then(|| self.lexer.short_value_ahead()).flatten() {
                    draft.sides.add(written, &height);
                }
                let (after, board) = self.board_value()?;
                board.into_iter().for_each(|board| draft.set_board(board));
                after
            }
            Some(Key::Puzzle) => self.labelled_member(members, written, "")?,
            None if !self.lexer.is_json => {
                self.labelled_member(members, written, &text_of(written))?
            }
            None => {
                let (value, _, after) = self.lexer.value(UNUSED_BYTES);
                value.inspect(|value| {
                    draft.set_unknown(
                        Name::of(written),
                        written,
                        &value[..value.len().min(UNUSED_BYTES)],
                    )
                });
                after
            }
            Some(key) => {
                let (value, is_nested, after) = self.lexer.value(RECORD_BYTES);
                match (value, key) {
                    (Some(_), Key::Id) if is_nested => {
                        draft.fail(Invalid::malformed("the id must be a string or a number"))
                    }
                    (Some(value), _) => draft.set(key, written, &value),
                    (None, _) => {}
                }
                after
            }
        })
    }

    /// Reads a value that may hold boards. Those with no id get `label`.
    fn labelled_member(
        &mut self,
        members: &mut Members,
        written: &[u8],
        label: &str,
    ) -> io::Result<Token> {
        let value = self.lexer.short_value_ahead();
        let Captured { after, found, text, .. } = self.capture()?;
        let value = text
            .filter(|_| !value.as_ref().is_some_and(|value| value.iter().any(opens)))
            .or(value)
            .unwrap_or_default();
        let has_boards = found.iter().any(|record| record.board.is_ok());
        let is_board = || !members.draft.has_board && Written::of_field(&value).may_be_board();
        if !(has_boards && (value.contains(&b':') || is_board()) || is_null(&value)) {
            members.draft.set_unknown(Name::of(written), written, &value);
        }
        for mut record in found {
            if record.id.is_empty() {
                record.id = label.to_owned().into();
            }
            members.labelled.push(record);
        }
        if members.labelled.len() > MOST_IN_A_VALUE {
            self.refused = Some(Invalid::too_large("a record holds too many boards"));
        }
        Ok(after)
    }

    /// Reads a value, passing on the boards in it. Returns the token after it, and its string if
    /// it is one.
    fn value(&mut self) -> io::Result<(Token, Option<Vec<u8>>)> {
        let mut text = None;
        loop {
            match self.next_token()? {
                Token::Open(bracket) => self.child(bracket)?,
                Token::Text if text.is_none() => text = Some(std::mem::take(&mut self.lexer.text)),
                after @ (Token::Comma | Token::Close(_) | Token::End | Token::Colon) => {
                    return Ok((after, text));
                }
                _ => {}
            }
        }
    }

    /// Reads a value, keeping the boards in it.
    fn capture(&mut self) -> io::Result<Captured> {
        self.captured.push((self.open.len(), Vec::new()));
        self.open.push(Group::new(ROOT, self.lexer.line));
        let (after, text) = self.value()?;
        let rest = self.open.pop().expect("it was pushed above");
        let found = self.captured.pop().map(|(_, found)| found).unwrap_or_default();
        Ok(Captured { after, found, text, rest })
    }

    /// Reads a value that should be one board. Returns the token after it too.
    pub(super) fn board_value(&mut self) -> io::Result<(Token, Option<Record<'static>>)> {
        let Captured { after, mut found, text, rest } = self.capture()?;
        let board = match (found.len(), rest.one_column()) {
            (1, _) => found.pop(),
            (2.., _) => {
                Some(Record::malformed(0, "a record holds one board, but this one has several"))
            }
            (0, Some(board)) => Some(Record::new(Place::Line(0), board)),
            (0, None) if rest.is_empty() => text.map(|text| grid::board_from_text(&text)),
            (0, None) => Some(Record::malformed(
                0,
                "the board is not a list of rows, each a list of cells or text in quotes",
            )),
        };
        Ok((after, board))
    }
}
