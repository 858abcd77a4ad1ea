//! The syntax of records: objects with a board, and perhaps an id, a start, a goal and an attempt.

use super::Parser;
use super::draft::{Draft, KEYS, Key, Scalars, board_from_text, is_near, plain};
use super::group::{Group, ROOT, Shape};
use super::lexer::Token;
use crate::formats::{Record, quoted, text_of, too_long};
use crate::puzzle::{Attempt, Board, Invalid, Move};
use std::io;

/// How many boards the value of one unknown key may hold.
pub(super) const MOST_IN_A_VALUE: usize = 10_000;

/// A value that was searched for boards.
struct Captured {
    after: Token,
    found: Vec<Record<'static>>,
    /// Its text, if it was a string.
    text: Option<Vec<u8>>,
    /// Whether it held a list that was no board.
    is_flat: bool,
}

impl Parser<'_, '_, '_> {
    /// Reads a record whose `{` has just opened.
    pub(super) fn record(&mut self) -> io::Result<Shape> {
        let line = self.lexer.line;
        let mut draft = Draft::new(line);
        self.open.push(Group::new(b'(', line));
        let closed = self.members(&mut draft)?;
        let has_boards = self.open.pop().is_some_and(|own| own.has_boards);
        self.top().has_boards |= has_boards;
        if let Some(invalid) = self.refused.take() {
            draft.fault = Some(invalid);
        } else if !(closed || (has_boards && self.last_was_invalid)) {
            draft.fault = Some(Invalid::malformed(format!(
                "the record is cut short: the {{ on line {line} is never closed"
            )));
        }

        if draft.board.is_none() && draft.fault.is_none() && (has_boards || !self.is_json) {
            let found = has_boards || !draft.labelled.is_empty();
            draft.labelled.into_iter().try_for_each(|record| self.emit(record))?;
            return Ok(if found { Shape::Batch } else { Shape::Other });
        }
        self.emit(draft.finish())?;
        Ok(Shape::Batch)
    }

    /// Returns whether the record was closed.
    fn members(&mut self, draft: &mut Draft) -> io::Result<bool> {
        loop {
            if self.is_past_limit() || self.refused.is_some() {
                self.refused.get_or_insert_with(|| too_long("record"));
                return Ok(self.lexer.skip_group());
            }
            let written = match self.lexer.next() {
                Token::Close(b'{') => return Ok(true),
                Token::Comma | Token::Semicolon => continue,
                Token::Text | Token::Word | Token::Number => self.lexer.text.clone(),
                other => return Ok(self.give_up(draft, other)),
            };
            match self.lexer.next() {
                Token::Colon => {}
                other => return Ok(self.give_up(draft, other)),
            }
            match self.member(draft, &written)? {
                Token::Comma => {}
                Token::Close(b'{') => return Ok(true),
                other => return Ok(self.give_up(draft, other)),
            }
        }
    }

    /// Skips the rest of a record that is not well formed.
    fn give_up(&mut self, draft: &mut Draft, token: Token) -> bool {
        if self.is_json || !draft.seen.is_empty() {
            let (found, line) = (quoted(&self.lexer.text), self.lexer.line);
            draft.fault.get_or_insert(Invalid::malformed(format!(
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

    /// Reads one value, and returns the token after it.
    fn member(&mut self, draft: &mut Draft, written: &[u8]) -> io::Result<Token> {
        let name = plain(written);
        let Some(&(_, key)) = KEYS.iter().find(|(known, _)| *known == name) else {
            return self.unknown_member(draft, written, &name);
        };
        let (read, after) = match key {
            Key::Puzzles => return Ok(self.value()?.0),
            Key::Board | Key::Rows => {
                let (after, board) = self.board_value()?;
                // `"rows": 5` beside a board is its height, and `null` is no value at all.
                let Some(board) = board else { return Ok(after) };
                (draft.set_board(board), after)
            }
            Key::Attempt => {
                let (attempt, after) = self.attempt();
                draft.record.attempt = attempt;
                (Ok(()), after)
            }
            _ => {
                let (scalars, after) = self.small_value();
                (scalars.map_or(Ok(()), |scalars| draft.apply(key, &scalars)), after)
            }
        };
        let twice = || Invalid::malformed(format!("the key {} is given twice", quoted(written)));
        if let Some(fault) = read.err().or_else(|| draft.seen.contains(&key).then(twice)) {
            draft.fault.get_or_insert(fault);
        } else {
            draft.seen.push(key);
        }
        Ok(after)
    }

    fn unknown_member(
        &mut self,
        draft: &mut Draft,
        written: &[u8],
        name: &str,
    ) -> io::Result<Token> {
        if let Some(&(known, key)) = KEYS.iter().find(|(known, _)| is_near(name, known)) {
            draft.misspelt_keys.truncate(KEYS.len());
            draft.misspelt_keys.push((quoted(written), known, key));
        } else if let Some(known) = ["start", "goal"].iter().find(|known| name.starts_with(*known))
        {
            draft.record.add_note(format!(
                "the key {} was ignored; only \"{known}\" sets the {known}",
                quoted(written)
            ));
        }
        if self.is_json {
            return Ok(self.scalars(|_, _, _| {}));
        }
        let Captured { after, found, .. } = self.capture()?;
        for mut record in found {
            if record.id.is_empty() {
                record.id = text_of(&written[..written.len().min(256)]).into();
            }
            draft.labelled.push(record);
        }
        if draft.labelled.len() > MOST_IN_A_VALUE {
            self.refused = Some(Invalid::too_large("a record holds too many boards"));
        }
        Ok(after)
    }

    /// Reads a value, passing on the boards in it. Returns the token after it, and its string if
    /// it is one.
    fn value(&mut self) -> io::Result<(Token, Option<Vec<u8>>)> {
        let mut text = None;
        loop {
            match self.lexer.next() {
                Token::Open(bracket) => self.child(bracket)?,
                Token::Text if text.is_none() => text = Some(self.lexer.text.clone()),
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
        let is_flat = self.open.pop().is_some_and(|root| !root.is_empty());
        let found = self.captured.pop().map(|(_, found)| found).unwrap_or_default();
        Ok(Captured { after, found, text, is_flat })
    }

    fn board_value(&mut self) -> io::Result<(Token, Option<Result<Board, Invalid>>)> {
        let Captured { after, mut found, text, is_flat } = self.capture()?;
        let board = match (found.pop(), found.is_empty(), is_flat) {
            (Some(record), true, _) => {
                Some(record.board.map(|board| board.map_storage(Into::into)))
            }
            (Some(_), false, _) => {
                Some(Err(Invalid::malformed("a record holds one board, but this one has several")))
            }
            (None, _, false) => text.map(|text| board_from_text(&text)),
            (None, _, true) => {
                Some(Err(Invalid::malformed("the board is empty, or is not a list of rows")))
            }
        };
        Ok((after, board))
    }

    /// Visits each scalar of a value, with the latest key before it, and its depth. Returns the
    /// token after the value.
    fn scalars(&mut self, mut visit: impl FnMut(&[u8], Option<&[u8]>, usize)) -> Token {
        let (mut key, mut pending, mut depth) = (Vec::new(), None::<Vec<u8>>, 0usize);
        loop {
            let token = self.lexer.next();
            match (pending.take(), token) {
                (Some(text), Token::Colon) if depth > 0 => key = text,
                (Some(text), Token::Word | Token::Open(_)) if !self.is_json => drop(text),
                (Some(text), _) => visit(&key, Some(&text), depth),
                (None, _) => {}
            }
            match token {
                _ if self.is_past_limit() && depth > 0 => {
                    return if (0..depth).all(|_| self.lexer.skip_group()) {
                        Token::Comma
                    } else {
                        Token::End
                    };
                }
                Token::End => return token,
                Token::Comma | Token::Close(_) | Token::Colon if depth == 0 => return token,
                Token::Open(_) => {
                    visit(&key, None, depth);
                    depth += 1;
                }
                Token::Close(_) => depth -= 1,
                Token::Word
                    if matches!(&self.lexer.text[..], b"null" | b"None" | b"nil") && depth == 0 => {
                }
                Token::Text | Token::Word | Token::Number => {
                    pending = Some(self.lexer.text.clone())
                }
                _ => {}
            }
        }
    }

    /// `None` for `null`.
    fn small_value(&mut self) -> (Option<Scalars>, Token) {
        let mut found: Option<Scalars> = None;
        let after = self.scalars(|key, text, _| {
            let found = found.get_or_insert_default();
            if let (Some(text), ..16) = (text, found.len()) {
                found.push((plain(key), text.to_vec()));
            }
        });
        (found, after)
    }

    /// A list of moves, `{"moves": [...]}`, or one string of them.
    fn attempt(&mut self) -> (Option<Attempt>, Token) {
        let named = |text: &[u8]| {
            let text = std::str::from_utf8(text).ok()?;
            Move::from_name(text).or_else(|| Move::from_number(text.parse().ok()?))
        };
        let mut moves: Option<Vec<_>> = None;
        let after = self.scalars(|key, text, depth| {
            let moves = moves.get_or_insert_default();
            match (text, depth) {
                (Some(text), 0) => moves.extend(
                    text.split(|byte| b" ,".contains(byte))
                        .filter(|word| !word.is_empty())
                        .map(named),
                ),
                (Some(text), _) if key.is_empty() || plain(key) == "moves" => {
                    moves.push(named(text))
                }
                (None, 0) => {}
                (None, 1) if plain(key) == "moves" => {}
                _ => moves.push(None),
            }
        });
        (moves.map(Attempt), after)
    }
}
