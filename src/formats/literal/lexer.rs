//! Tokens common to JSON and to the list literals of most languages. Comments are skipped.

use crate::formats::encoding::ODD_SPACES;
use crate::formats::ends::LONGEST;
use crate::formats::input::{Input, RECORD_BYTES};
use crate::formats::value::{Nesting, is_null, opens};

/// What to make of whatever is not a board.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum Dialect {
    /// It is more code.
    Source,
    /// It is a bad record.
    Json,
    /// Likewise, and no record goes on past its line.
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
    /// A whole statement such as `goal = (0, 3)`, which the parser has taken.
    Statement,
    End,
}

pub(super) struct Lexer<'a, 'b> {
    pub input: &'a mut Input<'b>,
    /// Whether a line's end is the end.
    pub by_line: bool,
    pub is_json: bool,
    /// The latest token's text, its line, and how many line ends came before it.
    pub text: Vec<u8>,
    pub line: u64,
    pub line_ends: u64,
    /// The byte right before the latest token; a space after anything skipped.
    pub before: u8,
    /// If the latest token opens a call: the name of its function.
    pub call: Vec<u8>,
    /// The `*` or `+` between the latest token and an operand before it, on the same line.
    pub sign_before: Option<u8>,
    /// The latest token, and the one before it if that was on the same line.
    latest: [Token; 2],
    last_byte: u8,
    at_line_start: bool,
    /// The quote around a literal that is being read out of a string.
    open_quote: Option<u8>,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The operator that `text` begins with, if an operand follows it. Markdown's `**` has none.
pub(super) fn binary_sign(text: &[u8]) -> Option<u8> {
    let (&sign, rest) = text.trim_ascii_start().split_first()?;
    let is_operand = |&next: &u8| is_word_byte(next) || opens(&next);
    let has_operand = rest.trim_ascii_start().first().is_none_or(is_operand);
    (b"*+@^".contains(&sign) && has_operand).then_some(sign)
}

impl<'a, 'b> Lexer<'a, 'b> {
    pub fn new(input: &'a mut Input<'b>, dialect: Dialect) -> Self {
        Self {
            input,
            by_line: dialect == Dialect::JsonLines,
            is_json: dialect != Dialect::Source,
            text: Vec::new(),
            line: 1,
            line_ends: 0,
            before: b' ',
            call: Vec::new(),
            sign_before: None,
            latest: [Token::End; 2],
            last_byte: b' ',
            at_line_start: true,
            open_quote: None,
        }
    }

    /// Moves on to the next line, in `by_line` mode. False at the end of the input.
    pub fn next_line(&mut self) -> bool {
        self.input.skip_to_line_end();
        (self.last_byte, self.at_line_start, self.open_quote) = (b' ', true, None);
        self.input.next_byte().is_some()
    }

    pub fn next(&mut self) -> Token {
        let previous_line = self.input.line;
        let is_call = self.latest[0] == Token::Word && self.input.buffered().first() == Some(&b'(');
        self.call.clear();
        if is_call {
            std::mem::swap(&mut self.call, &mut self.text);
        }
        let follows_operand =
            matches!(self.latest, [Token::Operator, Token::Number | Token::Word | Token::Close(_)]);
        let sign = Some(self.last_byte).filter(|sign| follows_operand && b"*+".contains(sign));
        self.text.clear();
        loop {
            let byte = match self.input.peek(0) {
                Some(byte) if !(byte == b'\n' && self.by_line) => byte,
                _ => return Token::End,
            };
            (self.line, self.before) = (self.input.line, self.last_byte);
            self.line_ends = self.line - previous_line;
            if let Some(token) = self.token(byte) {
                self.sign_before = sign.filter(|_| !self.at_line_start);
                self.latest = [token, if self.at_line_start { Token::End } else { self.latest[0] }];
                self.at_line_start = false;
                return token;
            }
        }
    }

    /// Consumes a token, or something that is none.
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
        if let Some(space) =
            ODD_SPACES.iter().find(|space| byte >= 0x80 && self.input.starts_with(space))
        {
            return self.skip(space.len());
        }
        match (byte, after) {
            // As in `Case #1`.
            (b'#', b'0'..=b'9')
                if !self.at_line_start
                    && self.last_byte == b' '
                    && self.ahead_on_line().take(16).any(|byte| b"[{".contains(&byte)) =>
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
            (b'"' | b'\'', b'[' | b'{') if self.input.peek(2) == Some(after) && !self.is_json => {
                self.open_quote = Some(byte);
                self.skip(1)
            }
            (b'"' | b'\'', _) => Some(self.string(byte)),
            (b'.', b'.') if self.input.starts_with(b"...") => {
                self.skip(2).or_else(|| self.take(Token::Ellipsis))
            }
            (0xE2, _) if self.input.starts_with("…".as_bytes()) => {
                self.skip(2).or_else(|| self.take(Token::Ellipsis))
            }
            (b'-' | b'+' | b'.', b'0'..=b'9') if !is_word_byte(self.last_byte) => {
                Some(self.run(Token::Number))
            }
            // A sign before a cell spoils it, as in `!0` and `0|1`.
            (b'!' | b'~', _) if !is_word_byte(self.last_byte) && self.is_cell_next() => {
                Some(self.run(Token::Number))
            }
            (b'!' | b'<' | b'>' | b'&' | b'|' | b'\\' | b'.', _)
                if self.latest[0] == Token::Number && self.is_cell_next() =>
            {
                Some(self.run(Token::Number))
            }
            (b':', b':') => self.skip(2),
            (b':', _) => self.take(Token::Colon),
            (b';', _) => self.take(Token::Semicolon),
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
            if self.by_line && self.input.peek(0) == Some(b'\n') {
                return None;
            }
            self.input.next_byte()?;
        }
        self.skip(closing.len())
    }

    /// The rest of this line. It consumes nothing, and reads only as far as it is asked to.
    pub fn ahead_on_line(&mut self) -> impl Iterator<Item = u8> {
        (0..).map_while(|ahead| self.input.peek(ahead).filter(|&byte| byte != b'\n'))
    }

    /// As much of the rest of this line as a statement or a chain of methods may take. It goes on
    /// to the next line while a bracket is open, or for a value that is under its name.
    pub fn line_ahead(&mut self) -> Vec<u8> {
        let (by_line, mut text, mut nesting, mut is_under) =
            (self.by_line, Vec::new(), Nesting::default(), false);
        self.input.without_releasing(|input| {
            while let Some(byte) = input.peek(text.len()).filter(|_| text.len() < LONGEST) {
                if byte == b'\n' {
                    is_under |= matches!(text.trim_ascii(), b":" | b"=");
                    if by_line
                        || nesting.depth <= 0
                            && !(is_under && input.peek(text.len() + 1) == Some(b' '))
                    {
                        break;
                    }
                }
                nesting.is_outside(&byte);
                text.push(byte);
            }
        });
        text
    }

    /// Whether the token before the latest is a comma on the same line.
    pub fn follows_comma(&self) -> bool {
        self.latest[1] == Token::Comma
    }

    /// Whether the latest token closes this bracket.
    pub fn has_closed(&self, bracket: u8) -> bool {
        self.latest[0] == Token::Close(bracket)
    }

    /// Whether a quote that came next would end the string that a literal is being read out of.
    pub fn is_in_quotes(&self) -> bool {
        self.open_quote.is_some()
    }

    /// Consumes text that has been looked at.
    pub fn pass_over(&mut self, bytes: usize) {
        self.input.advance_lines(bytes);
        self.last_byte = b' ';
    }

    /// After a sign: whether a number or a truth value follows on this line.
    fn is_cell_next(&mut self) -> bool {
        let mut ahead = (1..8).map_while(|ahead| self.input.peek(ahead));
        ahead
            .find(|byte| !b" !~<>&|(".contains(byte))
            .is_some_and(|byte| byte.is_ascii_digit() || b"tfTF".contains(&byte))
    }

    fn keep(&mut self, byte: u8) {
        if self.text.len() < RECORD_BYTES {
            self.text.push(byte);
        }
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
            self.keep(byte);
            self.input.advance(1);
            self.last_byte = byte;
        }
        token
    }

    fn string(&mut self, quote: u8) -> Token {
        self.input.advance(1);
        let mut escaped = false;
        self.last_byte = quote;
        loop {
            let plain = memchr::memchr3(quote, b'\\', b'\n', self.input.buffered())
                .unwrap_or(self.input.buffered().len());
            if self.text.len() < RECORD_BYTES {
                self.text.extend_from_slice(&self.input.buffered()[..plain]);
            }
            self.input.advance(plain);
            match self.input.peek(0) {
                None | Some(b'\n') => return Token::Operator,
                Some(b'\\') => {
                    escaped = true;
                    self.keep(b'\\');
                    self.input.advance(1);
                    if let Some(byte) = self.input.peek(0).filter(|&byte| byte != b'\n') {
                        self.keep(byte);
                        self.input.advance(1);
                    }
                }
                Some(byte) if byte == quote => break,
                Some(_) => {}
            }
        }
        self.input.advance(1);
        if escaped
            && let Ok(plain) =
                serde_json::from_slice::<String>(&[b"\"", &self.text[..], b"\""].concat())
        {
            self.text = plain.into_bytes();
        }
        Token::Text
    }

    /// After a `{`: whether a key and a colon follow.
    pub fn opens_record(&mut self) -> bool {
        let by_line = self.by_line;
        let ahead = (0..4096)
            .map_while(|ahead| self.input.peek(ahead).filter(|&byte| !(by_line && byte == b'\n')));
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

    /// After a `[` or `{`: reads a whole row at once if it is evenly spaced digits, as programs
    /// write them. Nearly all of a large file goes this way.
    pub fn plain_row(&mut self, opener: u8, cells: &mut Vec<u8>) -> bool {
        let buffered = self.input.buffered();
        let ([b'0' | b'1', b',', ..], closer) = (buffered, opener + 2) else { return false };
        let Some(length) = memchr::memchr(closer, buffered) else { return false };
        let Some((&last, body)) = buffered[..length].split_last() else { return false };
        cells.clear();
        let is_plain = if let [_, _, b' ', ..] = body {
            cells.extend(body.as_chunks::<3>().0.iter().map(|step| step[0]));
            body.len() % 3 == 0 && follows(body, &const { repeated(*b"0, ") })
        } else {
            cells.extend(body.as_chunks().0.iter().map(|&step| u16::from_le_bytes(step) as u8));
            body.len() % 2 == 0 && follows(body, &const { repeated(*b"0,") })
        };
        if !is_plain || last | 1 != b'1' {
            return false;
        }
        cells.push(last);
        self.input.advance(length + 1);
        self.last_byte = closer;
        true
    }

    /// Consumes a record's value, and the token after it. Returns up to about `limit` bytes of its
    /// text without comments, or `None` for a null; and whether it is in brackets.
    pub fn value(&mut self, limit: usize) -> (Option<Vec<u8>>, bool, Token) {
        let (mut text, mut depth, mut is_nested) = (None::<Vec<u8>>, 0usize, false);
        // Where the latest token began, if it was a name.
        let mut name = None;
        loop {
            let token = self.next();
            if let (Some(start), Some(text), Token::Word | Token::Open(_)) =
                (name.take(), &mut text, token)
            {
                // Types and calls, as in `new int[]{1, 0}` and `Move.UP`.
                text.truncate(start);
            }
            match token {
                Token::Comma | Token::Close(_) | Token::Colon if depth == 0 => {
                    return (text, is_nested, token);
                }
                Token::End => return (text, is_nested, token),
                Token::Open(_) => (depth, is_nested) = (depth + 1, true),
                Token::Close(_) => depth -= 1,
                Token::Word if depth == 0 && is_null(&self.text) => continue,
                _ => {}
            }
            if token == Token::Word && (!self.is_json || self.input.peek(0) == Some(b'.')) {
                name = Some(text.as_ref().map_or(0, Vec::len));
            }
            match &mut text {
                None => text = Some(std::mem::take(&mut self.text)),
                Some(text) if text.len() > limit => {}
                Some(text) if token == Token::Text => {
                    let inside =
                        self.text.iter().map(|&byte| if byte == b'"' { b'\'' } else { byte });
                    text.extend([b'"'].into_iter().chain(inside).chain([b'"']));
                }
                Some(text) => {
                    let parts_words = text.last().is_some_and(|&last| !b"[{(,:".contains(&last))
                        && matches!(token, Token::Word | Token::Number | Token::Operator);
                    text.extend(parts_words.then_some(b' ').iter().chain(&self.text));
                }
            }
        }
    }

    /// The text of a short value that comes next. It consumes nothing.
    pub fn short_value_ahead(&mut self) -> Option<Vec<u8>> {
        self.short_value_after(Vec::new())
    }

    /// Likewise, for a value whose bracket has just opened.
    pub fn rest_of_short_list(&mut self, bracket: u8) -> Option<Vec<u8>> {
        self.short_value_after(vec![bracket])
    }

    fn short_value_after(&mut self, mut text: Vec<u8>) -> Option<Vec<u8>> {
        let (opened, mut depth) = (text.len(), text.len());
        while text.len() < 1024 {
            let byte = self
                .input
                .peek(text.len() - opened)
                .filter(|&byte| !(self.by_line && byte == b'\n'))?;
            text.push(byte);
            match byte {
                b'[' | b'{' | b'(' => depth += 1,
                b']' | b'}' | b')' if depth == 1 => return Some(text.trim_ascii().into()),
                b']' | b'}' | b')' | b',' | b';' if depth == 0 => {
                    return Some(text[..text.len() - 1].trim_ascii().into());
                }
                b']' | b'}' | b')' => depth -= 1,
                _ => {}
            }
        }
        None
    }

    /// Skips to the end of the group that is open. False if the input ends first.
    pub fn skip_group(&mut self) -> bool {
        let mut depth = 1u64;
        while depth > 0 {
            match self.next() {
                Token::Open(_) => depth += 1,
                Token::Close(_) => depth -= 1,
                Token::End => return false,
                _ => {}
            }
        }
        true
    }
}

/// `0,` or `0, ` over and over, as long as the compiler needs to use whole vectors.
const fn repeated<const STEP: usize>(pattern: [u8; STEP]) -> [u8; 48] {
    let (mut block, mut at) = ([0; 48], 0);
    while at < block.len() {
        block[at] = pattern[at % STEP];
        at += 1;
    }
    block
}

/// Whether `text` repeats the block's pattern, with 1 allowed wherever that has 0.
#[inline(always)]
fn follows(text: &[u8], block: &[u8; 48]) -> bool {
    let differences = |part: &[u8]| {
        let pairs = part.iter().zip(block);
        pairs.fold(0, |any, (&byte, &wanted)| any | (byte ^ wanted) & !u8::from(wanted == b'0'))
    };
    let (blocks, rest) = text.as_chunks::<48>();
    blocks.iter().fold(differences(rest), |any, part| any | differences(part)) == 0
}
