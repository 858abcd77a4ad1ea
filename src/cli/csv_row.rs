//! Writes a row of CSV, a field at a time. Each field is written with its trailing comma.

use crate::draw::printable;

/// These characters begin a terminal's escape sequences. They are always escaped, since a CSV file
/// may be printed.
const ESCAPES: [char; 4] = ['\u{1b}', '\u{90}', '\u{9b}', '\u{9d}'];

/// A row being written.
pub(super) struct CsvRow<'a> {
    pub out: &'a mut Vec<u8>,
    /// For a terminal, every control character is escaped.
    pub is_for_terminal: bool,
}

impl CsvRow<'_> {
    /// A word of our own, which needs no quotes.
    #[inline]
    pub fn word(&mut self, word: Option<&str>) -> &mut Self {
        self.out.extend_from_slice(word.unwrap_or_default().as_bytes());
        self.out.push(b',');
        self
    }

    #[inline]
    pub fn number(&mut self, number: Option<impl itoa::Integer>) -> &mut Self {
        let mut digits = itoa::Buffer::new();
        self.word(number.map(|number| digits.format(number)))
    }

    #[inline]
    pub fn flag(&mut self, flag: Option<bool>) -> &mut Self {
        self.word(flag.map(|flag| if flag { "true" } else { "false" }))
    }

    /// A message, which may quote the user's text. It stays on one line.
    pub fn message(&mut self, message: Option<&str>) -> &mut Self {
        self.text(&printable(message.unwrap_or_default()))
    }

    /// The user's own text. It is written unchanged, so that it can serve as a join key, unless a
    /// spreadsheet or a terminal would execute it.
    pub fn text(&mut self, text: &str) -> &mut Self {
        let is_quoted = text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r'));
        self.out.extend(is_quoted.then_some(b'"'));
        self.out.extend(is_formula(text).then_some(b'\''));
        let text = if self.is_for_terminal { printable(text) } else { text.into() };
        let mut written = 0;
        for (at, found) in text.match_indices(|c| c == '"' || ESCAPES.contains(&c)) {
            self.out.extend_from_slice(text[written..at].as_bytes());
            self.out.extend(if found == "\"" { "\"\"".into() } else { printable(found) }.bytes());
            written = at + found.len();
        }
        self.out.extend_from_slice(text[written..].as_bytes());
        self.word(is_quoted.then_some("\""))
    }

    /// Puts a line end in place of the last field's comma.
    pub fn end(&mut self) {
        self.out.pop();
        self.out.push(b'\n');
    }
}

fn is_formula(text: &str) -> bool {
    match text.as_bytes() {
        [b'-', b'0'..=b'9' | b'.', ..] => text.parse::<f64>().is_err(),
        [first, ..] => b"=+-@\t\r".contains(first),
        [] => false,
    }
}
