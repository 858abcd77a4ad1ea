//! The words and numbers of a value that may be a cell.

use super::name::Part;
use crate::formats::value::{closes, is_null, opens};

/// How the names of functions end that take a few numbers, but make no cell.
const NO_CELLS: [&str; 9] =
    ["date", "time", "stamp", "delta", "range", "randint", "space", "min", "max"];

/// What stands around a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum Style {
    /// A program, in which `4 - 1` is an expression and `;` ends a statement.
    Code,
    /// A field or a title, in which any sign may part two numbers.
    Text,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token {
    Number(f64),
    Open,
    Close,
    /// `row` or `x`, before its number.
    Label(Part),
    /// Anything else before a colon or an equals sign. `_1` is no word.
    Key {
        is_word: bool,
    },
    /// A type or a function, before its bracket.
    Call,
    Flag(Flag),
    /// A word that leads to a number, as in `is at (0, 3)`, or Kotlin's `0 to 3`.
    Filler,
    /// A variable, a word of prose, or an operator.
    Other,
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flag {
    Truth(bool),
    Vertical(bool),
}

/// Consumes the token after `latest`. A line's end is no end while the value `is_unfinished`.
pub(super) fn next_token(
    text: &mut &[u8],
    style: Style,
    latest: Token,
    is_unfinished: bool,
) -> Token {
    let run =
        |text: &[u8], belongs: fn(&u8) -> bool| text.iter().copied().take_while(belongs).count();
    let mut may_subtract = matches!(latest, Token::Number(_) | Token::Other | Token::Close);
    loop {
        let (token, length) = match **text {
            [] => return Token::End,
            [b'\n' | b';' | b'#', ..] | [b'/', b'/', ..]
                if style == Style::Code && !is_unfinished =>
            {
                return Token::End;
            }
            [b'#', ..] | [b'/', b'/', ..] if style == Style::Code => {
                *text = &text[run(text, |byte| *byte != b'\n')..];
                continue;
            }
            [byte, ..] if opens(&byte) => (Token::Open, 1),
            [byte, ..] if closes(&byte) => (Token::Close, 1),
            [b'-', b'0'..=b'9', ..] if !may_subtract || style == Style::Text => number(text),
            [b'0'..=b'9', ..] => number(text),
            // East Asian keyboards type full-width digits and signs.
            [0xEF, 0xBC, 0x90..=0x99, ..] => full_width_number(text),
            [0xEF, 0xBC, 0x81..=0xA0, ..] => {
                *text = &text[3..];
                continue;
            }
            [b'+' | b'-' | b'*' | b'/' | b'%' | b'?' | b'&' | b'^', ..]
            | [b'<', b'<', ..]
            | [b'>', b'>', ..]
                if style == Style::Code =>
            {
                (Token::Other, 1)
            }
            [b'A'..=b'Z' | b'a'..=b'z' | b'_' | 0x80.., ..] => {
                let length = run(text, |byte| {
                    byte.is_ascii_alphanumeric() || *byte == b'_' || *byte >= 0x80
                });
                match word(&text[..length], &text[length..]) {
                    Some(token) => (token, length),
                    None if style == Style::Code => (Token::Other, length),
                    // Labels and numbers that are run together, as in `r0c3`.
                    None => (Part::named(&text[..1]).map_or(Token::Other, Token::Label), 1),
                }
            }
            // The parameters of a type.
            [b'<', b'A'..=b'Z' | b'a'..=b'z', ..] => (Token::Call, run(text, |byte| *byte != b'>')),
            [byte, ..] => {
                may_subtract &= byte == b' ';
                *text = &text[1..];
                continue;
            }
        };
        *text = &text[length..];
        if let ([b'"' | b'\'', b':', ..], Token::Number(_)) = (*text, token) {
            return Token::Key { is_word: false };
        }
        return token;
    }
}

/// With its length, which takes in a type's suffix, as in `3u32`.
fn number(text: &[u8]) -> (Token, usize) {
    let digits = text[1..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.');
    let mut length = 1 + digits.count();
    if let [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] | [b'e' | b'E', b'0'..=b'9', ..] =
        text[length..]
    {
        length += 2 + text[length + 2..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    }
    let (number, rest) = text.split_at(length);
    let suffix = match rest {
        [b'u' | b'i' | b'f' | b'U' | b'L' | b'_', ..] => {
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count()
        }
        _ => 0,
    };
    let value = std::str::from_utf8(number).ok().and_then(|number| number.parse().ok());
    (value.map_or(Token::Other, Token::Number), number.len() + suffix)
}

fn full_width_number(text: &[u8]) -> (Token, usize) {
    let digits = text.chunks(3).take_while(|bytes| matches!(bytes, [0xEF, 0xBC, 0x90..=0x99]));
    let value = digits.clone().fold(0.0, |value, bytes| 10.0 * value + f64::from(bytes[2] - 0x90));
    (Token::Number(value), 3 * digits.count())
}

/// `None` for a letter and a number, such as `r0`.
fn word(word: &[u8], after: &[u8]) -> Option<Token> {
    let is_any =
        |words: &[&str]| words.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()));
    let next = &after[after.iter().take_while(|byte| b" \"'".contains(byte)).count()..];
    let is_key = matches!(next, [b':' | b'=', ..]) && !next.starts_with(b"::");
    let label = Part::named(word).filter(|part| part.axis().is_some());
    Some(match (label, after) {
        (Some(part), _) if is_key || next.first().is_some_and(u8::is_ascii_digit) => {
            Token::Label(part)
        }
        _ if is_any(&["is", "at", "the", "cell", "position", "and", "to"]) => Token::Filler,
        _ if is_key => Token::Key { is_word: word.iter().all(u8::is_ascii_alphabetic) },
        _ if is_any(&["in", "of", "or", "not", "if", "else"]) => Token::Other,
        (_, [b'(', ..])
            if NO_CELLS.iter().any(|part| {
                word[word.len().saturating_sub(part.len())..].eq_ignore_ascii_case(part.as_bytes())
            }) =>
        {
            Token::Other
        }
        // `Point(`, `int[]`, `np.`, `vec!`, `std::` and `Pair<`; but `cell[0]` is no literal.
        (_, [b'(' | b'{' | b'!' | b'<', ..] | [b'[', b']', ..] | [b':', b':', ..])
        | (_, [b'.', b'A'..=b'Z' | b'a'..=b'z', ..]) => Token::Call,
        _ if is_any(&["new"]) || matches!(next, [b'(' | b'{', ..]) && !is_any(&["v", "h"]) => {
            Token::Call
        }
        _ if is_any(&["true", "yes"]) => Token::Flag(Flag::Truth(true)),
        _ if is_any(&["false", "no"]) || is_null(word) => Token::Flag(Flag::Truth(false)),
        _ if is_any(&["v", "vertical", "down", "up"]) => Token::Flag(Flag::Vertical(true)),
        _ if is_any(&["h", "horizontal", "right", "left"]) => Token::Flag(Flag::Vertical(false)),
        _ if matches!(word, [_, b'0'..=b'9', ..]) && Part::named(&word[..1]).is_some() => {
            return None;
        }
        _ => Token::Other,
    })
}
