//! The small values of a record, such as a start or a size. Text is parsed into a [`Value`], and
//! Python builds one from its objects, so that both are judged by the same code.

use super::words::{cell_value, closes, is_null, normalized, number_in, opens};
use crate::puzzle::{Attempt, quoted};
use std::borrow::Cow;

/// No value that matters has more items than this.
const MOST_ITEMS: usize = 1024;

/// A value, whatever language it was written in.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value.
    Null,
    /// A number that came from Python. Parsed text keeps its numbers as words.
    Number(f64),
    /// A word, a number or a string.
    Word(Cow<'a, [u8]>),
    /// A list or an object. Each item comes with its name, which is empty if it has none.
    List(Vec<(Cow<'a, [u8]>, Self)>),
    /// `{}`, which in protobuf's JSON is a message of zeros.
    EmptyObject,
}

impl<'a> Value<'a> {
    /// Several items with no bracket around them are a list. A bracket with no partner is a word.
    pub fn parse(text: &'a [u8]) -> Self {
        if text.trim_ascii().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii() == b"}") {
            return Self::EmptyObject;
        }
        // Most are a number or a word, which needs no list.
        if !text.is_empty() && text.iter().all(u8::is_ascii_alphanumeric) && !is_null(text) {
            return Self::Word(text.into());
        }
        match Self::parse_list(&mut items(text).take(MOST_ITEMS), 0) {
            Self::List(mut list) if list.len() == 1 && list[0].0.is_empty() => list.remove(0).1,
            several => several,
        }
    }

    fn parse_list(items: &mut impl Iterator<Item = Item<'a>>, depth: usize) -> Self {
        let (mut list, mut name) = (Vec::new(), &b""[..]);
        loop {
            let value = match items.next() {
                Some(Item::Key(key)) if name.is_empty() => {
                    name = key;
                    continue;
                }
                Some(Item::Call(_)) => continue,
                Some(Item::Open) => Self::parse_list(items, depth + 1),
                Some(Item::Scalar(word) | Item::Key(word)) => Self::Word(word.into()),
                Some(Item::Null) => Self::Null,
                Some(Item::Close) if depth == 0 => Self::Word(b"a bracket".into()),
                last => {
                    if !name.is_empty() || last.is_none() && depth > 0 {
                        list.push((name.into(), Self::Word(b"nothing".into())));
                    }
                    return Self::List(list);
                }
            };
            list.push((std::mem::take(&mut name).into(), value));
        }
    }

    /// Empty unless it is a list.
    pub(super) fn items(&self) -> &[(Cow<'a, [u8]>, Self)] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// Empty unless it is a word.
    pub(super) fn word(&self) -> &[u8] {
        if let Self::Word(word) = self { word } else { b"" }
    }

    pub(super) fn number(&self) -> Option<f64> {
        match (self, self.items(), self.word()) {
            (Self::Number(number), ..) => Some(*number),
            // As in `np.int64(3)`.
            (_, [(name, only)], _) if name.is_empty() => only.number(),
            (.., word) => number_in(word),
        }
    }

    pub(super) fn whole(&self) -> Option<i64> {
        self.number().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    }

    /// Reads the value as a start's orientation: `v`, `horizontal`, `true`, 0 and the like.
    pub(super) fn is_vertical(&self) -> Option<bool> {
        match (self, &*normalized(self.word())) {
            (_, "h" | "horizontal") | (Self::Number(0.0), _) => Some(false),
            (_, "v" | "vertical") | (Self::Number(1.0), _) => Some(true),
            _ => cell_value(self.word()),
        }
    }

    /// The value as an error message shows it.
    pub(super) fn shown(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Number(number) => number.to_string(),
            Self::Word(word) => quoted(word),
            Self::List(_) | Self::EmptyObject => "a list".into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Item<'a> {
    Open,
    Close,
    /// A name before `:` or `=`.
    Key(&'a [u8]),
    /// A name right before a bracket, as in `array([1, 0])`.
    Call(&'a [u8]),
    Scalar(&'a [u8]),
    Null,
}

/// Splits a value at its brackets, commas and spaces.
pub(super) fn items(mut text: &[u8]) -> impl Iterator<Item = Item<'_>> {
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || b",`".contains(byte);
    std::iter::from_fn(move || {
        text = &text[text.iter().position(|byte| !is_gap(byte))?..];
        let closing_quote =
            b"\"'".contains(&text[0]).then(|| memchr::memchr(text[0], &text[1..])).flatten();
        let word = match (text[0], closing_quote) {
            (byte, _) if opens(&byte) => return text.split_off_first().map(|_| Item::Open),
            (byte, _) if closes(&byte) => return text.split_off_first().map(|_| Item::Close),
            (_, Some(length)) => &text.split_off(..length + 2)?[1..=length],
            _ => {
                let ends = |byte| is_gap(byte) || b"[]{}():=".contains(byte);
                text.split_off(..1 + text[1..].iter().position(ends).unwrap_or(text.len() - 1))?
            }
        };
        Some(if let [b':' | b'=', rest @ ..] = text.trim_ascii_start() {
            text = rest;
            Item::Key(word)
        } else if closing_quote.is_some() {
            Item::Scalar(word)
        } else if text.starts_with(b"(") && word[0].is_ascii_alphabetic() {
            Item::Call(word)
        } else if is_null(word) {
            Item::Null
        } else {
            Item::Scalar(word)
        })
    })
}

/// Reads moves parted by spaces or commas: bare, in one list, or as `{"moves": [...]}`. Whatever
/// else stands among them is an unknown move.
pub fn read_attempt(text: &[u8]) -> Attempt {
    let (mut attempt, mut depth, mut may_open) = (Attempt::default(), 0, true);
    for item in items(text) {
        let is_moves_key = matches!(item, Item::Key(key) if &normalized(key) == "moves");
        match item {
            _ if is_moves_key => {}
            Item::Scalar(word) => attempt.push_word(word),
            Item::Open if may_open => depth += 1,
            Item::Close if depth > 0 => depth -= 1,
            Item::Null if may_open && depth > 0 => {}
            Item::Key(word) => attempt.push_word([word, b":"].concat()),
            Item::Call(word) => attempt.push_word([word, b"("].concat()),
            Item::Null => attempt.push_word("null"),
            Item::Open | Item::Close => attempt.push_word("a bracket"),
        }
        may_open = is_moves_key;
    }
    if depth > 0 {
        attempt.push_word("an open bracket");
    }
    attempt
}
