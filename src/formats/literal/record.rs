//! The syntax of records: keys and values between braces. `formats/keys.rs` gives them meaning.

use super::group::{Group, ROOT, Shape};
use super::held::{HeldRecords, too_late};
use super::lexer::{Dialect, Lexer, Token};
use super::parser::Parser;
use crate::formats::encoding::text_of;
use crate::formats::grid;
use crate::formats::input::{Input, RECORD_BYTES};
use crate::formats::kept::KeptField;
use crate::formats::keys::{Draft, Key, UNKNOWN_BYTES};
use crate::formats::record::{Finding, Record};
use crate::formats::value::Value;
use crate::puzzle::{Invalid, quoted};
use std::io;

/// A record, and the other records that it holds.
#[derive(Default)]
struct Members {
    draft: Draft,
    /// Those under `boards` or `puzzles`.
    listed: HeldRecords,
    /// The boards under keys other than `board`. They are records if this record has no board of
    /// its own.
    labelled: HeldRecords,
    /// Those keys and their values, to be treated as unknown keys if the record does have its own
    /// board.
    labels: Vec<(Vec<u8>, Vec<u8>)>,
}

/// The token after a value, its text if it is a string, and whether it held other lists than boards.
type Rest = (Token, Option<Vec<u8>>, bool);

impl Parser<'_, '_, '_> {
    /// Reads a record whose `{` has just opened.
    pub(super) fn record(&mut self) -> io::Result<Shape> {
        let Lexer { line, is_watched, .. } = self.lexer;
        let (position, is_json) = (self.lexer.input.consumed, self.lexer.is_json());
        let mut members = Members { draft: Draft::new(line), ..Members::default() };
        // In JSON it is a record whatever it holds, so its numbers need no watching.
        self.lexer.is_watched &= !is_json;
        self.open.push(Group::new(b'(', line, position));
        let is_closed = self.members(&mut members)?;
        self.open.pop();
        if std::mem::replace(&mut self.lexer.is_watched, is_watched) != is_watched {
            self.lexer.numbers.close();
        }
        let Members { mut draft, listed, labelled, labels, .. } = members;
        let has_list = !listed.records.is_empty();
        if let Some(invalid) = self.refused.take() {
            draft.fault = Some(invalid);
        } else if !(is_closed || has_list && self.last_was_invalid) {
            let fault = format!("the record is cut short: the {{ on line {line} is never closed");
            draft.fault = Some(Invalid::malformed(fault));
        }

        let holds_others = has_list || !labelled.records.is_empty();
        let is_query = self.lexer.input.board.is_some() && draft.is_query();
        let is_own =
            draft.has_board || draft.fault.is_some() || !holds_others && (is_json || is_query);
        if holds_others {
            self.lexer.numbers.forget(position..);
            self.emit_others(listed, &mut draft)?;
        }
        if is_own {
            labels.iter().for_each(|(written, value)| draft.set_unknown(written, value));
            self.emit_board(position..u64::MAX, draft.finish(self.lexer.input.board.as_ref()))?;
        } else if holds_others {
            let warning = draft.record.note.take().map(|note| Finding::Warning(line, note));
            warning.map_or(Ok(()), &mut *self.sink)?;
            self.emit_others(labelled, &mut draft)?;
        }
        Ok(if is_own || holds_others { Shape::Batch } else { Shape::Other })
    }

    /// Passes on the records in a record, with its keys as their defaults.
    fn emit_others(&mut self, others: HeldRecords, draft: &mut Draft) -> io::Result<()> {
        draft.settle_ends();
        let size = others.records.last().and_then(Record::size).unwrap_or_default();
        let settings = |record: &Record| {
            let unread = record.unread.iter().filter(|one| !one.is_size(size)).count();
            (record.has_ends(), unread, record.attempt.is_some(), record.kept.len())
        };
        for mut record in others.records {
            record.inherit(&draft.record);
            draft.sides.apply(&mut record);
            if record.id.is_empty() && others.defaults.is_none() {
                record.id = draft.record.id.clone();
            }
            self.emit(record)?;
        }
        match others.defaults.filter(|_| others.has_overflowed) {
            Some(earlier) if settings(&earlier) != settings(&draft.record) => {
                let cause = "a key comes after a long list of boards; put it before them";
                self.emit(too_late(self.lexer.line, cause))
            }
            _ => Ok(()),
        }
    }

    /// Returns whether the record was closed.
    fn members(&mut self, members: &mut Members) -> io::Result<bool> {
        loop {
            if self.must_skip() {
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
                Token::Colon => self.member(members, &written)?,
                other => return Ok(self.give_up(&mut members.draft, other)),
            };
            match after {
                Token::Close(_) | Token::End if self.must_skip() => return Ok(true),
                Token::Comma => {}
                Token::Close(b'{') => return Ok(true),
                other => return Ok(self.give_up(&mut members.draft, other)),
            }
        }
    }

    /// Skips the rest of a record that is not well formed.
    fn give_up(&mut self, draft: &mut Draft, token: Token) -> bool {
        if self.lexer.is_json() || draft.has_board || !draft.seen.is_empty() {
            let (found, line) = (quoted(&self.lexer.text), self.lexer.line);
            draft.fail(Invalid::malformed(format!("{found} on line {line} is out of place")));
        }
        match token {
            Token::End => false,
            Token::Close(_) => true,
            Token::Open(_) => self.lexer.skip_group() && self.lexer.skip_group(),
            _ => self.lexer.skip_group(),
        }
    }

    /// Reads one value, and returns the token after it.
    fn member(&mut self, members: &mut Members, written: &[u8]) -> io::Result<Token> {
        let Input { consumed: from, retained_from: outer, ref keep, .. } = *self.lexer.input;
        let (key, kept) = (Key::named(written), KeptField::position(keep, written));
        let may_be_label = key == Some(Key::Puzzle) || key.is_none() && !self.lexer.is_json();
        self.lexer.input.retained_from = outer.or((kept.is_some() || may_be_label).then_some(from));
        let is_only_kept = kept.is_some() && !key.is_some_and(Key::is_read_when_kept);
        let labelled = members.labelled.records.len();
        let after = match key {
            _ if is_only_kept => self.lexer.value(0).2,
            Some(Key::Puzzles) => {
                members.draft.settle_ends();
                members.listed.defaults.insert(Record::default()).inherit(&members.draft.record);
                self.capture(&mut members.listed, false)?.0
            }
            _ if may_be_label => self.capture(&mut members.labelled, false)?.0,
            _ => self.value(&mut members.draft, key, written)?,
        };
        self.lexer.input.retained_from = outer;
        let found = &mut members.labelled.records[labelled..];
        for record in found.iter_mut().filter(|record| record.id.is_empty() && key.is_none()) {
            record.id = text_of(written).into();
        }
        // If any other token follows, the value may have been cut short.
        if !matches!(after, Token::Comma | Token::Close(_)) {
            return Ok(after);
        }
        let text = self.lexer.input.text_since(from).map(|text| &text[..text.len() - 1]);
        if let Some(name) = kept {
            members.draft.keep(written, KeptField::of_literal(name, text));
        } else if let Some(text) = text.filter(|_| may_be_label) {
            // Lexing the value again removes its comments and the names of types.
            let mut input = Input::of(&text[..text.len().min(UNKNOWN_BYTES)]);
            let value = Lexer::new(&mut input, Dialect::AnyLists).value(UNKNOWN_BYTES).0;
            match found.iter().any(|record| record.board.is_ok()) {
                true => members.labels.push((written.into(), value.unwrap_or_default())),
                false => members.draft.set_unknown(written, &value.unwrap_or_default()),
            }
        }
        Ok(after)
    }

    fn value(&mut self, draft: &mut Draft, key: Option<Key>, written: &[u8]) -> io::Result<Token> {
        let is_board = matches!(key, Some(Key::Board | Key::Rows));
        // `"rows": 5` beside a board is its height.
        let next = self.lexer.input.ahead_on_line().take(16).find(|&byte| byte != b' ');
        if is_board && !next.is_some_and(|byte| byte.is_ascii_digit()) {
            let (after, board) = self.board_value()?;
            board.into_iter().for_each(|board| draft.set_board(board));
            return Ok(after);
        }
        let limit = if key.is_some() { RECORD_BYTES } else { UNKNOWN_BYTES };
        let (value, is_nested, after) = self.lexer.value(limit);
        match (value, key) {
            (None, _) => {}
            (_, Some(Key::Id)) if is_nested => {
                draft.fail(Invalid::malformed("the id must be a string or a number"))
            }
            (Some(height), _) if is_board => draft.sides.add(written, &Value::parse(&height)),
            (Some(value), Some(key)) => draft.set(key, written, &value),
            (Some(value), None) => draft.set_unknown(written, &value),
        }
        Ok(after)
    }

    /// Reads a value, and adds the boards in it to `held`.
    fn capture(&mut self, held: &mut HeldRecords, is_named_board: bool) -> io::Result<Rest> {
        let position = self.top().position;
        let (mut text, count) = (None, held.records.len());
        (held.outside, held.earlier_keys) = (self.open.len(), position..self.lexer.input.consumed);
        self.held.push(std::mem::take(held));
        self.open.push(Group::new(ROOT, self.lexer.line, position));
        self.top().is_named_board = is_named_board;
        let after = loop {
            match self.lexer.next() {
                Token::Open(bracket) => self.child(bracket)?,
                Token::Text if text.is_none() => text = Some(std::mem::take(&mut self.lexer.text)),
                end @ (Token::Comma | Token::Close(_) | Token::End | Token::Colon) => break end,
                _ => {}
            }
        };
        let rest;
        (rest, *held) = self.open.pop().zip(self.held.pop()).expect("they were pushed above");
        if held.records[count.min(held.records.len())..].iter().any(|record| record.board.is_ok()) {
            self.program.check_numbers(&mut self.lexer, None);
        }
        Ok((after, text, rest.row_count > 0 || rest.has_stray))
    }

    /// Reads a value that should be one board. Returns the token after it too.
    pub(super) fn board_value(&mut self) -> io::Result<(Token, Option<Record<'static>>)> {
        let mut held = HeldRecords::default();
        let (after, text, has_more) = self.capture(&mut held, true)?;
        let fault = match held.records.len() {
            1 => return Ok((after, held.records.pop())),
            0 if !has_more => return Ok((after, text.map(|text| grid::board_from_text(&text)))),
            0 => "the board is not a list of rows, each a list of cells or text in quotes",
            _ => "a record holds one board, but this one has several",
        };
        Ok((after, Some(Record::malformed(0, fault))))
    }
}
