//! Records: objects with a board, and perhaps an id, a start, a goal and an attempt.

use super::Parser;
use super::group::{Group, ROOT, Shape};
use super::lexer::Token;
use crate::formats::{Place, Record, cell_value, quoted, text_of, too_long};
use crate::puzzle::{Attempt, Board, BoardLimits, Cell, Invalid, Move, Pose, Reason, RowPacker};
use base64::Engine;
use std::io;

/// How many boards the value of one unknown key may hold.
pub(super) const MOST_IN_A_VALUE: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Id,
    Board,
    Rows,
    Bitmap,
    Start,
    Goal,
    WithPath,
    Attempt,
    /// A request's list of records.
    Puzzles,
}

const KEYS: [(&str, Key); 10] = [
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
];

/// A key without its case and separators.
fn plain(key: &[u8]) -> String {
    let letters = key.iter().take(64).filter(|byte| !b"_- ".contains(byte));
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

fn is_near(key: &str, known: &str) -> bool {
    key.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(key, known) == 1
}

/// A small value, flattened: each scalar, with the key that it came under.
type Scalars = Vec<(String, Vec<u8>)>;

/// A value that was searched for boards.
struct Captured {
    after: Token,
    found: Vec<Record>,
    /// Its text, if it was a string.
    text: Option<Vec<u8>>,
    /// Whether it held a list that was no board.
    is_flat: bool,
}

/// A record being read.
struct Draft {
    record: Record,
    board: Option<Result<Board, Invalid>>,
    fault: Option<Invalid>,
    seen: Vec<Key>,
    /// Unknown keys that are a slip away from a known one.
    slips: Vec<(String, &'static str, Key)>,
    /// In source code, the boards under unknown keys.
    labelled: Vec<Record>,
}

impl Parser<'_, '_, '_> {
    /// Reads a record whose `{` has just opened.
    pub(super) fn record(&mut self) -> io::Result<Shape> {
        let line = self.lexer.line;
        let record = Record::new(Place::Line(line), Err(Invalid::malformed("")));
        let mut draft = Draft {
            record,
            board: None,
            fault: None,
            seen: Vec::new(),
            slips: Vec::new(),
            labelled: Vec::new(),
        };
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

        let Draft { mut record, board, mut fault, seen, slips, labelled } = draft;
        if board.is_none() && fault.is_none() && (has_boards || !self.is_json) {
            let found = has_boards || !labelled.is_empty();
            labelled.into_iter().try_for_each(|record| self.emit(record))?;
            return Ok(if found { Shape::Batch } else { Shape::Other });
        }
        for (slip, name, key) in slips {
            let doubt = format!("the key {slip} is not known; was \"{name}\" meant?");
            let changes_answer =
                matches!(key, Key::Start | Key::Goal | Key::Attempt) && !seen.contains(&key);
            if changes_answer || board.is_none() {
                fault.get_or_insert(Invalid::malformed(doubt));
            } else {
                record.add_note(doubt);
            }
        }
        let missing =
            || Err(Invalid::malformed("the record has no \"board\", \"rows\" or \"bitmap\""));
        record.board = fault.map_or_else(|| board.unwrap_or_else(missing), Err);
        self.emit(record)?;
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
                (set_board(draft, board), after)
            }
            Key::Attempt => {
                let (attempt, after) = self.attempt();
                draft.record.attempt = attempt;
                (Ok(()), after)
            }
            _ => {
                let (scalars, after) = self.small_value();
                (scalars.map_or(Ok(()), |scalars| apply(draft, key, &scalars)), after)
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
            draft.slips.truncate(KEYS.len());
            draft.slips.push((quoted(written), known, key));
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
                record.id = text_of(&written[..written.len().min(256)]);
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
            (Some(record), true, _) => Some(record.board),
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

fn set_board(draft: &mut Draft, board: Result<Board, Invalid>) -> Result<(), Invalid> {
    match draft.board.replace(board) {
        Some(_) => Err(Invalid::malformed(
            "the record has two boards; give one of \"board\", \"rows\" and \"bitmap\"",
        )),
        None => Ok(()),
    }
}

/// Rows in one string, parted by line ends or by slashes.
fn board_from_text(text: &[u8]) -> Result<Board, Invalid> {
    let mut packer = RowPacker::new(BoardLimits::DEFAULT);
    for row in text
        .split(|byte| b"\r\n/".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|row| !row.is_empty())
    {
        packer.push_text(row)?;
    }
    packer.finish()
}

fn apply(draft: &mut Draft, key: Key, scalars: &Scalars) -> Result<(), Invalid> {
    match (key, &scalars[..]) {
        (Key::Id, [(inner, id)]) if inner.is_empty() => draft.record.id = text_of(id),
        (Key::Id, _) => return Err(Invalid::malformed("the id must be a string or a number")),
        (Key::WithPath, [(_, flag)]) => draft.record.with_path = flag_of("with_path", flag)?,
        (Key::Start, _) => {
            let [row, col, vertical] =
                fields("start", scalars, ["row", "col", "vertical"], &mut draft.record)?;
            let vertical =
                vertical.map_or(Ok(false), |flag| flag_of("the start's vertical", flag))?;
            draft.record.start =
                Some(Pose::new(whole("start", row)?, whole("start", col)?, vertical));
        }
        (Key::Goal, _) => {
            let [row, col] = fields("goal", scalars, ["row", "col"], &mut draft.record)?;
            draft.record.goal = Some(Cell::new(whole("goal", row)?, whole("goal", col)?));
        }
        (Key::Bitmap, _) => {
            let [height, width, walls] =
                fields("bitmap", scalars, ["height", "width", "walls"], &mut draft.record)?;
            let (height, width) = (whole("bitmap", height)?, whole("bitmap", width)?);
            BoardLimits::DEFAULT.check(height.into(), width.into())?;
            let walls = base64::engine::general_purpose::STANDARD.decode(walls.unwrap_or_default());
            let walls = walls.map_err(|error| {
                Invalid::malformed(format!("the bitmap's walls are not base64: {error}"))
            })?;
            set_board(draft, Board::from_bitmap(height, width, walls))?;
        }
        _ => return Err(Invalid::malformed("with_path must be true or false")),
    }
    Ok(())
}

/// Takes named fields from an object, or from a list in the same order. As in protobuf's JSON,
/// one that is left out is zero.
fn fields<'a, const N: usize>(
    what: &str,
    scalars: &'a Scalars,
    names: [&str; N],
    record: &mut Record,
) -> Result<[Option<&'a [u8]>; N], Invalid> {
    let layout = || format!("the {what} takes {}", names.join(", "));
    let (mut found, mut unknown) = ([None; N], None);
    for (position, (key, text)) in scalars.iter().enumerate() {
        let index = match key.as_str() {
            "" if (2..=N).contains(&scalars.len()) => Some(position),
            "" => return Err(Invalid::malformed(layout())),
            "column" => Some(1),
            key => names.iter().position(|&name| name == key),
        };
        match index {
            Some(index) => found[index] = Some(&text[..]),
            None => unknown = unknown.or(Some(key)),
        }
    }
    if let Some(key) = unknown {
        let doubt = format!("the key {key:?} is not known: {}", layout());
        if found[..2].contains(&None) || names.iter().any(|name| is_near(key, name)) {
            return Err(Invalid::malformed(doubt));
        }
        record.add_note(doubt);
    }
    Ok(found)
}

fn whole(what: &str, text: Option<&[u8]>) -> Result<u32, Invalid> {
    let Some(text) = text else { return Ok(0) };
    let number = std::str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
    match number.filter(|number| number.fract() == 0.0) {
        Some(number) if (0.0..=f64::from(u32::MAX)).contains(&number) => Ok(number as u32),
        Some(_) => Err(Invalid::new(
            Reason::OffBoard,
            format!("the {what} holds {}, which is off any board", quoted(text)),
        )),
        None => Err(Invalid::malformed(format!(
            "the {what} holds {}, which is not a whole number",
            quoted(text)
        ))),
    }
}

fn flag_of(what: &str, text: &[u8]) -> Result<bool, Invalid> {
    cell_value(text).ok_or_else(|| {
        Invalid::malformed(format!("{what} holds {}, not true or false", quoted(text)))
    })
}
