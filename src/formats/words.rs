//! What a word or a field of text is, going by its bytes alone.

use crate::puzzle::is_cell;
use arrayvec::ArrayString;

/// Whether a cell, written as a word or a number, is a wall.
pub(super) fn cell_value(text: &[u8]) -> Option<bool> {
    match text {
        b"0" | b"." => Some(false),
        b"1" | b"#" => Some(true),
        _ if text.eq_ignore_ascii_case(b"false") => Some(false),
        _ if text.eq_ignore_ascii_case(b"true") => Some(true),
        // `0001` is four cells run together, not the number 1.
        [b'0', b'0'..=b'9', ..] => None,
        _ => match number_in(text)? {
            0.0 => Some(false),
            1.0 => Some(true),
            _ => None,
        },
    }
}

/// The number that a word is, as Rust reads floats.
#[inline]
pub(super) fn number_in(word: &[u8]) -> Option<f64> {
    match word {
        // The usual ones are settled first, since parsing a float takes several times as long.
        [b'0'..=b'9', ..] if word.len() < 10 && word.iter().all(u8::is_ascii_digit) => {
            Some(word.iter().fold(0, |number, digit| 10 * number + u32::from(digit - b'0')).into())
        }
        [b'0'..=b'9' | b'+' | b'-' | b'.' | b'i' | b'I' | b'n' | b'N', ..] => {
            std::str::from_utf8(word).ok()?.parse().ok()
        }
        _ => None,
    }
}

/// A key in lower case, without its separators.
pub(super) fn normalized(key: &[u8]) -> ArrayString<64> {
    let mut plain = ArrayString::new();
    for byte in key.iter().take(64).filter(|byte| !matches!(byte, b'_' | b'-' | b' ' | b'.')) {
        plain.push(if byte.is_ascii() { byte.to_ascii_lowercase().into() } else { '?' });
    }
    plain
}

/// Whether it has letters, in any script.
pub(super) fn has_words(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_alphabetic() || !byte.is_ascii())
}

pub(super) fn is_null(word: &[u8]) -> bool {
    matches!(word, b"null" | b"None" | b"nil")
}

/// Whether a table's field stands for no value.
pub(super) fn is_missing(field: &[u8]) -> bool {
    matches!(field, b"" | b"NaN" | b"nan" | b"NA" | b"N/A" | b"<NA>" | b"null" | b"NULL" | b"None")
}

pub(super) fn opens(byte: &u8) -> bool {
    b"[{(".contains(byte)
}

pub(super) fn closes(byte: &u8) -> bool {
    b"]})".contains(byte)
}

/// Whether a value begins as a list of rows does.
pub(super) fn is_nested_list(text: &[u8]) -> bool {
    let mut bytes = text.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b'`');
    bytes.next().is_some_and(opens)
        && bytes.next().is_some_and(|second| b"[{(\"'".contains(second))
        && bytes.next().is_some_and(|&third| is_cell(third) || b"TFtf".contains(&third))
}

/// Whether a value is a list, or several rows of text.
pub(super) fn looks_like_board(text: &[u8]) -> bool {
    let has_rows = |first: u8| is_cell(first) && text.iter().any(|byte| b"/\n".contains(byte));
    let begins = |&first: &u8| opens(&first) || first == b'`' || has_rows(first);
    text.starts_with(b"array(") || text.first().is_some_and(begins)
}

/// Whether a value is a label or a sentence, rather than a board with some mistake in it.
pub(super) fn is_words(text: &[u8]) -> bool {
    !text.iter().any(|byte| b"[{/\n".contains(byte))
        && !text.starts_with(b"(")
        && !is_missing(text)
        && 3 * text.iter().filter(|&&byte| is_cell(byte)).count() < text.len()
}

/// Whether some text begins as `2024-01-31`, `31/1/24` or `9:30` does.
pub(super) fn is_date_or_time(text: &[u8]) -> bool {
    let mut runs = text.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let [first, sign, second, next_sign, third] = [(); 5].map(|()| runs.next().unwrap_or_default());
    let digits = |run: &[u8]| run.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (digits(first), sign, digits(second)) {
        (4, b"-" | b"/", 2) | (1 | 2, b":", 2) => true,
        (1.., b"-" | b"/" | b".", 1 | 2) => {
            next_sign == sign && digits(third) > 0 && digits(first).max(digits(third)) >= 2
        }
        _ => false,
    }
}

/// Prepares text that is only searched for numbers. Full-width digits and signs become ASCII, and
/// other separators become commas.
pub(super) fn with_plain_signs(text: &[u8]) -> Vec<u8> {
    let plain = |character| match character {
        ';' | '|' | '、' | '\u{a0}' | '\u{3000}' => b',',
        '！'..='～' => (character as u32 - 0xFEE0) as u8,
        _ => u8::try_from(character).ok().filter(u8::is_ascii).unwrap_or(b'?'),
    };
    String::from_utf8_lossy(text).chars().map(plain).collect()
}

/// A number without any suffix that gives its type, as in `1u8`, `0L` and `0.0f`.
pub(super) fn without_suffix(text: &[u8]) -> &[u8] {
    let Some(at) = text.iter().position(|&byte| byte > b'9' && byte | 32 != b'e') else {
        return text;
    };
    let suffix = text[at..].to_ascii_lowercase();
    let is_type = match suffix.strip_prefix(b"_").unwrap_or(&suffix) {
        b"u" | b"l" | b"f" | b"d" | b"ul" | b"lu" | b"ll" | b"ull" | b"uy" | b"us" | b"d0" => true,
        [b'u' | b'i' | b'f', bits @ ..] => {
            matches!(bits, b"8" | b"16" | b"32" | b"64" | b"128" | b"size")
        }
        _ => false,
    };
    if is_type && at > 0 { &text[..at] } else { text }
}
