//! Tokens common to JSON and to the list literals of most languages. Comments are skipped.

use crate::formats::encoding::ODD_SPACES;
use crate::formats::even::{EvenList, is_digit, repeating};
use crate::formats::input::{Input, RECORD_BYTES};
use crate::formats::numbers::Numbers;
use crate::formats::words::{is_null, without_suffix};
use crate::puzzle::Board;

/// The most text that is buffered to be read at once: a whole board, or else a row of the widest one.
const MOST_AT_ONCE: usize = 1 << 20;
/// A narrower list could be a start or a goal, so its numbers are looked at one by one.
const NARROWEST_AT_ONCE: usize = 4;

/// The kind of text, which decides what happens to anything that is not a board.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum Dialect {
    /// Source code. Other text is skipped, unless it could change an answer.
    Source,
    /// `--input-format literal`. Other text is always skipped.
    AnyLists,
    /// Other text is a bad record.
    Json,
    /// Like `Json`, and each record ends with its line.
    JsonLines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token {
    Open(u8),
    /// Holds the bracket that it closes.
    Close(u8),
    Comma,
    Semicolon,
    Colon,
    Ellipsis,
    Number,
    Word,
    Text,
    /// A sign of computation or assignment, or a string that never ends.
    Operator,
    End,
}

pub(super) struct Lexer<'a, 'b> {
    pub input: &'a mut Input<'b>,
    pub dialect: Dialect,
    /// The latest token's text, its line, and how many line ends came before it.
    pub text: Vec<u8>,
    pub line: u64,
    pub line_ends: u64,
    /// The byte right before the latest token; a space after anything skipped.
    pub before: u8,
    /// The operator that the latest token follows, if it is a bracket.
    pub operator: Option<u8>,
    /// The latest line that has an `=`.
    pub assignment_line: u64,
    /// Finds numbers that could be a start or a goal. It is given every token while `is_watched` is
    /// set.
    pub numbers: Numbers,
    pub is_watched: bool,
    pub latest: Token,
    last_byte: u8,
    at_line_start: bool,
    /// The quote around a literal that is being read out of a string.
    pub open_quote: Option<u8>,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl<'a, 'b> Lexer<'a, 'b> {
    pub fn new(input: &'a mut Input<'b>, dialect: Dialect) -> Self {
        Self {
            input,
            dialect,
            text: Vec::new(),
            line: 1,
            line_ends: 0,
            before: b' ',
            operator: None,
            assignment_line: 0,
            numbers: Numbers::default(),
            is_watched: dialect != Dialect::AnyLists,
            latest: Token::End,
            last_byte: b' ',
            at_line_start: true,
            open_quote: None,
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.dialect, Dialect::Json | Dialect::JsonLines)
    }

    /// A byte of the document, which in JSON Lines ends with its line.
    #[inline]
    fn peek(&mut self, ahead: usize) -> Option<u8> {
        self.input.peek(ahead).filter(|&byte| byte != b'\n' || self.dialect != Dialect::JsonLines)
    }

    /// Moves on to the next line, in JSON Lines. False at the end of the input.
    pub fn next_line(&mut self) -> bool {
        self.input.skip_to_line_end();
        (self.last_byte, self.at_line_start, self.open_quote) = (b' ', true, None);
        self.numbers = Numbers::default();
        self.input.next_byte().is_some()
    }

    pub fn next(&mut self) -> Token {
        let previous_line = self.input.line;
        self.text.clear();
        let token = loop {
            let Some(byte) = self.peek(0) else { break Token::End };
            (self.line, self.before) = (self.input.line, self.last_byte);
            self.line_ends = self.line - previous_line;
            if let Some(token) = self.token(byte) {
                break token;
            }
        };
        if self.is_watched {
            self.operator = self.operator_before(token);
            self.follow_numbers(token);
        }
        (self.latest, self.at_line_start) = (token, false);
        token
    }

    /// The operator that precedes this token. It is carried past the name of a call, as in `1 -
    /// np.array(`.
    fn operator_before(&self, token: Token) -> Option<u8> {
        let is_in_expression = self.numbers.depth > 0 || self.assignment_line == self.line;
        let follows_word = self.latest == Token::Word && is_word_byte(self.before);
        match (self.latest, token, &self.text[..]) {
            _ if self.at_line_start => None,
            (Token::Number | Token::Word | Token::Close(_), Token::Operator, b"*" | b"+") => {
                Some(self.text[0])
            }
            // Elsewhere these are a bullet, a dash or a hyphen.
            (_, Token::Operator, b"*" | b"-" | b"/" | b"^" | b"~" | b"@" | b"&" | b"|") => {
                (is_in_expression && !follows_word).then_some(self.text[0])
            }
            (Token::Operator, Token::Open(_), _) | (_, Token::Word, _) => self.operator,
            _ => self.operator.filter(|_| token == Token::Open(b'(') && follows_word),
        }
    }

    fn follow_numbers(&mut self, token: Token) {
        let (numbers, text) = (&mut self.numbers, &self.text[..]);
        (numbers.line, numbers.position) = (self.line, self.input.consumed);
        let goes_on = matches!(self.latest, Token::Colon | Token::Operator | Token::Comma);
        if self.line_ends > 0 && !goes_on || token == Token::Semicolon {
            numbers.end_statement();
        }
        let is_label = || text.iter().any(u8::is_ascii_alphabetic) && !text.contains(&b'=');
        match token {
            Token::Open(bracket) => numbers.open(bracket),
            Token::Close(_) => numbers.close(),
            Token::Comma => numbers.forget_words(),
            Token::Number => numbers.word(without_suffix(text)),
            // As in `goal = "0,3"`. Any other string is a label.
            Token::Text if text.len() < 32 && !is_label() => numbers.read_text(text),
            Token::Word | Token::Text => numbers.word(text),
            _ if text == b"=" => (self.assignment_line, ()) = (self.line, numbers.sign(true)),
            _ => numbers.sign(token == Token::Colon),
        }
    }

    /// Consumes a token. Returns `None` if it consumed something else, such as a space or a
    /// comment.
    fn token(&mut self, byte: u8) -> Option<Token> {
        let token = match byte {
            b'(' if self.input.starts_with(b"(* ") => return self.skip_past(2, b"*)"),
            b'[' | b'{' | b'(' => Token::Open(byte),
            b']' => Token::Close(b'['),
            b'}' => Token::Close(b'{'),
            b')' => Token::Close(b'('),
            b',' => Token::Comma,
            b'0'..=b'9' => return Some(self.run(Token::Number)),
            ..=b' ' => {
                self.at_line_start |= byte == b'\n';
                self.input.next_byte();
                self.last_byte = b' ';
                return None;
            }
            _ => return self.rarer_token(byte),
        };
        self.take(token)
    }

    fn rarer_token(&mut self, byte: u8) -> Option<Token> {
        let after = self.input.peek(1).unwrap_or(b'\n');
        let stands_alone = self.at_line_start || (self.last_byte == b' ' && after == b' ');
        let is_next = |space: &&[u8]| byte >= 0x80 && self.input.starts_with(space);
        if let Some(space) = ODD_SPACES.into_iter().find(is_next) {
            return self.skip(space.len());
        }
        match (byte, after) {
            // As in `Case #1`.
            (b'#', b'0'..=b'9')
                if !self.at_line_start
                    && self.last_byte == b' '
                    && self.input.ahead_on_line().take(16).any(|byte| b"[{".contains(&byte)) =>
            {
                self.skip(1)
            }
            (b'#', _) | (b'/', b'/') => self.skip_comment(),
            (b'-', b'-') if self.at_line_start || self.input.starts_with(b"-- ") => {
                self.skip_comment()
            }
            (b'%', _) if stands_alone => self.skip_comment(),
            (b';', b';') if self.at_line_start => self.skip_comment(),
            (b'/', b'*') => self.skip_past(2, b"*/"),
            (b'<', b'!') if self.input.starts_with(b"<!--") => self.skip_past(4, b"-->"),
            (b'"' | b'\'', _) if self.input.starts_with(&[byte; 3]) => {
                self.skip_past(3, &[byte; 3])
            }
            (b'"' | b'\'', _) if self.open_quote == Some(byte) => {
                self.open_quote = None;
                self.skip(1)
            }
            // An apostrophe, a lifetime, or Lisp's quote.
            (b'\'', _)
                if is_word_byte(self.last_byte) || self.last_byte == b'&' || after == b'(' =>
            {
                self.skip(1)
            }
            (b'"' | b'\'', b'[' | b'{') if self.input.peek(2) == Some(after) && !self.is_json() => {
                self.open_quote = Some(byte);
                self.skip(1)
            }
            (b'"' | b'\'', _) => Some(self.string(byte)),
            _ if self.input.starts_with(b"...") || self.input.starts_with("…".as_bytes()) => {
                self.skip(2).or_else(|| self.take(Token::Ellipsis))
            }
            (b'-' | b'+' | b'.', b'0'..=b'9') if !is_word_byte(self.last_byte) => {
                Some(self.run(Token::Number))
            }
            // An operator before a cell becomes part of it, so that `!0` and `0|1` are reported as
            // not cells.
            (b'!' | b'~', _) if !is_word_byte(self.last_byte) && self.is_cell_next() => {
                Some(self.run(Token::Number))
            }
            (b'!' | b'<' | b'>' | b'&' | b'|' | b'\\' | b'.', _)
                if self.latest == Token::Number && self.is_cell_next() =>
            {
                Some(self.run(Token::Number))
            }
            // Arrows are no subtraction.
            (b'<', b'-') | (b'-', b'>') => {
                self.text.push(b'=');
                self.skip(2).or(Some(Token::Operator))
            }
            (b':', b':') => self.skip(2),
            (b':', _) => self.take(Token::Colon),
            (b';', _) => self.take(Token::Semicolon),
            (b'@' | b'&' | b'|', b' ') if self.last_byte == b' ' => self.take(Token::Operator),
            // Parts of a type or a path, as in `vec!`, `List<Int>` and `[|`; a continued line.
            (b'.' | b'<' | b'>' | b'!' | b'@' | b'&' | b'|' | b'`' | b'\\', _) => self.skip(1),
            _ if is_word_byte(byte) => Some(self.run(Token::Word)),
            _ => self.take(Token::Operator),
        }
    }

    fn take(&mut self, token: Token) -> Option<Token> {
        self.last_byte = self.input.next_byte()?;
        self.text.push(self.last_byte);
        Some(token)
    }

    fn skip(&mut self, bytes: usize) -> Option<Token> {
        self.input.advance(bytes);
        self.last_byte = b' ';
        None
    }

    fn skip_comment(&mut self) -> Option<Token> {
        self.input.skip_to_line_end();
        None
    }

    fn skip_past(&mut self, opening: usize, closing: &[u8]) -> Option<Token> {
        self.input.advance(opening);
        while !self.input.starts_with(closing) {
            self.peek(0)?;
            self.input.next_byte()?;
        }
        self.skip(closing.len())
    }

    /// After a sign: whether a number or a truth value follows on this line.
    fn is_cell_next(&mut self) -> bool {
        let mut ahead = (1..8).map_while(|ahead| self.input.peek(ahead));
        ahead
            .find(|byte| !b" !~<>&|(".contains(byte))
            .is_some_and(|byte| byte.is_ascii_digit() || b"tfTF".contains(&byte))
    }

    /// Consumes some of the token's text.
    fn keep(&mut self, bytes: usize) {
        let room = RECORD_BYTES.saturating_sub(self.text.len());
        self.text.extend_from_slice(&self.input.buffered()[..bytes.min(room)]);
        self.input.advance(bytes);
    }

    /// A word, or a number with its fraction, exponent and suffix.
    fn run(&mut self, token: Token) -> Token {
        self.take(token);
        while let Some(byte) = self.input.peek(0) {
            let in_number =
                byte == b'.' || (matches!(byte, b'+' | b'-') && self.last_byte | 0x20 == b'e');
            let goes_on = match token {
                Token::Number => byte.is_ascii_alphanumeric() || byte == b'_' || in_number,
                _ => is_word_byte(byte),
            };
            if !goes_on {
                break;
            }
            self.keep(1);
            self.last_byte = byte;
        }
        token
    }

    fn string(&mut self, quote: u8) -> Token {
        self.input.advance(1);
        self.last_byte = quote;
        let mut is_escaped = false;
        loop {
            let buffered = self.input.buffered();
            let plain = memchr::memchr3(quote, b'\\', b'\n', buffered).unwrap_or(buffered.len());
            self.keep(plain);
            match self.input.peek(0) {
                None | Some(b'\n') => return Token::Operator,
                Some(b'\\') => {
                    let length = self.input.ahead_on_line().take(2).count();
                    is_escaped = true;
                    self.keep(length);
                }
                Some(byte) if byte == quote => break,
                Some(_) => {}
            }
        }
        self.input.advance(1);
        let unescaped =
            || serde_json::from_slice::<String>(&[b"\"", &self.text[..], b"\""].concat());
        if let Some(Ok(plain)) = is_escaped.then(unescaped) {
            self.text = plain.into_bytes();
        }
        Token::Text
    }

    /// After a `{`: whether a key and a colon follow.
    pub fn opens_record(&mut self) -> bool {
        let ahead = (0..4096).map_while(|ahead| self.peek(ahead));
        let mut bytes = ahead.skip_while(u8::is_ascii_whitespace).peekable();
        match bytes.next() {
            Some(quote @ (b'"' | b'\'')) => drop(bytes.find(|&byte| byte == quote)),
            Some(first) if first.is_ascii_alphabetic() => {
                while bytes.next_if(|&byte| is_word_byte(byte)).is_some() {}
            }
            _ => return false,
        }
        bytes.find(|byte| !byte.is_ascii_whitespace()) == Some(b':') && bytes.next() != Some(b':')
    }

    /// After a `[` or `{`: reads a whole board at once if it is even. Nearly all of a large file goes this way.
    pub fn even_board(&mut self, opener: u8) -> Option<Board> {
        loop {
            let buffered = self.input.buffered();
            let text = &buffered[..buffered.len().min(MOST_AT_ONCE)];
            let mut list = EvenList::new(text, self.dialect != Dialect::JsonLines);
            if let Some(board) = list.read(opener) {
                (board.width() as usize >= NARROWEST_AT_ONCE).then_some(())?;
                self.input.advance_lines(list.length);
                self.close_at_once(opener);
                return Some(board);
            }
            // It waits for the whole board, so that a pause in a pipe cannot change how it is read.
            (list.needs_more && text.len() < MOST_AT_ONCE).then_some(())?;
            self.input.peek(text.len())?;
        }
    }

    /// The same fast path for one row with commas, in a board that is too large or is not even.
    pub fn plain_row(&mut self, opener: u8, cells: &mut Vec<u8>) -> bool {
        let (closer, mut length) = (opener + 2, 0);
        while self.input.peek(length).is_some_and(|byte| b"01, .trueTfalsF".contains(&byte)) {
            let rest = &self.input.buffered()[length..];
            length += memchr::memchr2(closer, b'\n', rest).unwrap_or(rest.len());
            if length > MOST_AT_ONCE {
                return false;
            }
        }
        let (row, rest) = self.input.buffered().split_at(length);
        cells.clear();
        if !(rest.first() == Some(&closer)
            && read_cells(row, cells)
            && cells.len() >= NARROWEST_AT_ONCE)
        {
            return false;
        }
        if self.is_watched && row.iter().copied().any(is_digit) {
            self.numbers.add_cells(cells);
        }
        self.input.advance(length + 1);
        self.close_at_once(opener);
        true
    }

    /// Leaves things as if the closing bracket had been a token.
    fn close_at_once(&mut self, opener: u8) {
        (self.last_byte, self.latest, self.operator) = (opener + 2, Token::Close(opener), None);
        self.line = self.input.line;
        if self.is_watched {
            self.numbers.forget_words();
            self.numbers.close();
        }
    }

    /// Consumes a record's value, and the token after it. Returns up to about `limit` bytes of its
    /// text without comments, or `None` for a null; and whether it is in brackets.
    pub fn value(&mut self, limit: usize) -> (Option<Vec<u8>>, bool, Token) {
        let (mut text, mut depth, mut is_nested) = (None::<Vec<u8>>, 0usize, false);
        // Where the latest token began, if it was a name.
        let mut name = None;
        let after = loop {
            let token = self.next();
            // Types and calls, as in `new int[]{1, 0}` and `Move.UP`.
            let start = name.take().filter(|_| matches!(token, Token::Word | Token::Open(_)));
            text.iter_mut().zip(start).for_each(|(text, start)| text.truncate(start));
            match token {
                Token::Comma | Token::Close(_) | Token::Colon if depth == 0 => break token,
                Token::End => break token,
                Token::Open(_) => (depth, is_nested) = (depth + 1, true),
                Token::Close(_) => depth -= 1,
                Token::Word if depth == 0 && is_null(&self.text) => continue,
                _ => {}
            }
            if token == Token::Word && (!self.is_json() || self.input.peek(0) == Some(b'.')) {
                name = Some(text.as_ref().map_or(0, Vec::len));
            }
            match &mut text {
                None => text = Some(std::mem::take(&mut self.text)),
                Some(text) if text.len() > limit => {}
                Some(text) if token == Token::Text => {
                    let quote = if self.text.contains(&b'"') { b'\'' } else { b'"' };
                    text.extend([quote].iter().chain(&self.text).chain(&[quote]));
                }
                Some(text) if matches!(token, Token::Open(_)) => text.extend(&self.text),
                Some(text) => text.extend(b" ".iter().chain(&self.text)),
            }
        };
        (text, is_nested, after)
    }

    /// Skips to the end of the group that is open. False if the input ends first.
    pub fn skip_group(&mut self) -> bool {
        let mut ends = std::iter::repeat_with(|| self.value(0).2);
        ends.find(|token| matches!(token, Token::Close(_) | Token::End)) != Some(Token::End)
    }
}

/// Adds a byte for each item between the commas, odd for a wall. False if one is not a cell as programs write it.
fn read_cells(row: &[u8], cells: &mut Vec<u8>) -> bool {
    let step = if row.get(2) == Some(&b' ') { 3 } else { 2 };
    if matches!(row, [b'0' | b'1', b',', ..])
        && row.len() % step == 1
        && repeating(row, step) == row.len()
    {
        match step {
            3 => cells.extend(row.as_chunks::<3>().0.iter().map(|step| step[0])),
            _ => cells.extend(row.as_chunks().0.iter().map(|&step| u16::from_le_bytes(step) as u8)),
        }
        cells.extend(row.last());
        return true;
    }
    let mut rest = row;
    loop {
        let (cell, after) = match rest {
            [b'f' | b'F', b'a', b'l', b's', b'e', after @ ..] => (0, after),
            [b't' | b'T', b'r', b'u', b'e', after @ ..] => (1, after),
            [digit @ (b'0' | b'1'), b'.', b'0', after @ ..]
            | [digit @ (b'0' | b'1'), after @ ..] => (*digit, after),
            _ => return false,
        };
        cells.push(cell);
        let ([b',', b' ', next @ ..] | [b',', next @ ..]) = after else { return after.is_empty() };
        rest = next;
    }
}
