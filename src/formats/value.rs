//! The small values of a record, from their text: a cell, a start, a goal, an attempt, a bitmap.
//! JSON, source code, table cells, flags and Python all come through here.

use crate::puzzle::{Attempt, Board, Cell, Invalid, Pose, Reason, is_cell, quoted};
use base64::Engine;

/// Whether a cell, written as a word or a number, is a wall.
pub(super) fn cell_value(text: &[u8]) -> Option<bool> {
    match text {
        b"0" | b"." => Some(false),
        b"1" | b"#" => Some(true),
        _ if text.eq_ignore_ascii_case(b"false") => Some(false),
        _ if text.eq_ignore_ascii_case(b"true") => Some(true),
        // `0001` is four cells run together, not the number 1.
        [b'0', b'0'..=b'9', ..] => None,
        _ => match std::str::from_utf8(text).ok()?.parse::<f64>().ok()? {
            0.0 => Some(false),
            1.0 => Some(true),
            _ => None,
        },
    }
}

/// A key without its case and separators.
pub(super) fn plain(key: &[u8]) -> String {
    let letters = key.iter().take(64).filter(|byte| !b"_- .".contains(byte));
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

pub(super) fn is_near(key: &str, known: &str) -> bool {
    key.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(key, known) == 1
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

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Item<'a> {
    Open,
    Close,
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
            (b'[' | b'{' | b'(', _) => return text.split_off_first().map(|_| Item::Open),
            (b']' | b'}' | b')', _) => return text.split_off_first().map(|_| Item::Close),
            (_, Some(length)) => &text.split_off(..length + 2)?[1..=length],
            _ => {
                let ends = |byte| is_gap(byte) || b"[]{}():".contains(byte);
                text.split_off(..1 + text[1..].iter().position(ends).unwrap_or(text.len() - 1))?
            }
        };
        Some(if let [b':', rest @ ..] = text.trim_ascii_start() {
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

/// The parts of a value, each `None` when it is left out.
struct Fields<'a, const N: usize> {
    texts: [Option<&'a [u8]>; N],
    /// A key that was ignored.
    warning: Option<String>,
}

/// Takes named fields from an object, or from a list in the same order. As in protobuf's JSON, an
/// object may leave out what is zero. `None` when all are null, as data frames write no value.
fn fields<'a, const N: usize>(
    what: &str,
    text: &'a [u8],
    names: [&str; N],
) -> Result<Option<Fields<'a, N>>, Invalid> {
    let layout = || format!("the {what} takes {}", names.join(", "));
    let misshapen = || Invalid::malformed(format!("{}, but is {}", layout(), quoted(text)));
    let (mut texts, mut is_given, mut unknown) = ([None; N], [false; N], None);
    let (mut key, mut listed, mut depth, mut awaits_value) = (None, 0, 0usize, false);
    for item in items(text).take(64) {
        let scalar = match item {
            Item::Scalar(text) => Some(text),
            Item::Null => None,
            _ => {
                match item {
                    Item::Open => depth += 1,
                    Item::Close if awaits_value => return Err(misshapen()),
                    Item::Close => depth = depth.checked_sub(1).ok_or_else(misshapen)?,
                    Item::Key(name) => (key, awaits_value) = (Some(plain(name)), true),
                    _ => {}
                }
                continue;
            }
        };
        awaits_value = false;
        let index = match key.as_deref() {
            None => Some(listed),
            Some("column") => Some(1),
            Some(key) => names.iter().position(|&name| name == key),
        };
        listed += usize::from(key.is_none());
        match index {
            Some(index) if index >= N || is_given[index] => return Err(misshapen()),
            Some(index) => (texts[index], is_given[index]) = (scalar, true),
            None if scalar.is_some() => unknown = unknown.or(key.clone()),
            None => {}
        }
    }
    if depth == 0 && unknown.is_none() && texts == [None; N] && (key.is_some() || listed > 0) {
        return Ok(None);
    }
    let is_list = key.is_none() && !(listed == 0 && text.trim_ascii_start().starts_with(b"{"));
    // A null is an unknown number, unlike a zero that is left out.
    let lacks_number = |index: usize| texts[index].is_none() && (is_list || is_given[index]);
    if depth > 0 || lacks_number(0) || lacks_number(1) {
        return Err(misshapen());
    }
    let warning = unknown.as_ref().map(|key| format!("the key {key:?} is not known: {}", layout()));
    match unknown {
        Some(key) if texts[..2].contains(&None) || names.iter().any(|name| is_near(&key, name)) => {
            Err(Invalid::malformed(warning.unwrap_or_default()))
        }
        _ => Ok(Some(Fields { texts, warning })),
    }
}

fn number(text: &[u8]) -> Option<f64> {
    std::str::from_utf8(text).ok()?.parse::<f64>().ok().filter(|number| number.fract() == 0.0)
}

fn whole(what: &str, text: Option<&[u8]>) -> Result<u32, Invalid> {
    let Some(text) = text else { return Ok(0) };
    let holds = |reason, cause| {
        Invalid::new(reason, format!("the {what} holds {}, which is {cause}", quoted(text)))
    };
    match number(text) {
        Some(number) if (0.0..=f64::from(u32::MAX)).contains(&number) => Ok(number as u32),
        Some(_) => Err(holds(Reason::OffBoard, "off any board")),
        None => Err(holds(Reason::Malformed, "not a whole number")),
    }
}

pub(super) fn read_flag(what: &str, text: &[u8]) -> Result<bool, Invalid> {
    cell_value(text).ok_or_else(|| {
        Invalid::malformed(format!("{what} holds {}, not true or false", quoted(text)))
    })
}

/// A value unless it is null, and a warning about it.
type Read<T> = Result<(Option<T>, Option<String>), Invalid>;

/// Reads `{"row": 0, "col": 1, "vertical": true}`, `[0, 1, true]`, `0,1,v` and their like.
///
/// # Errors
/// When it is no pose.
pub fn read_start(text: &[u8]) -> Read<Pose> {
    let Some(Fields { texts: [row, col, lie], warning }) =
        fields("start", text, ["row", "col", "vertical"])?
    else {
        return Ok((None, None));
    };
    let vertical = match lie.map(|lie| (lie, plain(lie))) {
        None => false,
        Some((_, word)) if word == "h" || word == "horizontal" => false,
        Some((_, word)) if word == "v" || word == "vertical" => true,
        Some((lie, _)) => read_flag("the start's vertical", lie)?,
    };
    Ok((Some(Pose::new(whole("start", row)?, whole("start", col)?, vertical)), warning))
}

/// Reads `{"row": 0, "col": 1}`, `[0, 1]`, `0,1` and their like.
///
/// # Errors
/// When it is no cell.
pub fn read_goal(text: &[u8]) -> Read<Cell> {
    let Some(Fields { texts: [row, col], warning }) = fields("goal", text, ["row", "col"])? else {
        return Ok((None, None));
    };
    Ok((Some(Cell::new(whole("goal", row)?, whole("goal", col)?)), warning))
}

pub(super) fn read_bitmap(text: &[u8]) -> Read<Board> {
    let Some(Fields { texts: [height, width, walls], warning }) =
        fields("bitmap", text, ["height", "width", "walls"])?
    else {
        return Ok((None, None));
    };
    let (height, width) = (whole("bitmap", height)?, whole("bitmap", width)?);
    let walls = base64::engine::general_purpose::STANDARD.decode(walls.unwrap_or_default());
    let walls = walls.map_err(|error| {
        Invalid::malformed(format!("the bitmap's walls are not base64: {error}"))
    })?;
    Ok((Some(Board::from_bitmap(height, width, walls)?), warning))
}

/// Reads moves parted by spaces or commas: bare, in one list, or as `{"moves": [...]}`. Whatever
/// else stands among them is an unknown move.
pub fn read_attempt(text: &[u8]) -> Attempt {
    let (mut attempt, mut depth, mut may_open) = (Attempt::default(), 0, true);
    for item in items(text) {
        let is_moves_key = matches!(item, Item::Key(key) if plain(key) == "moves");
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

/// Whether a value is two neighbouring cells, as programs write a pose.
pub(super) fn is_two_cells(text: &[u8]) -> bool {
    let scalars = items(text)
        .take(16)
        .filter_map(|item| if let Item::Scalar(text) = item { Some(number(text)) } else { None });
    let is_nested = items(text).take(2).all(|item| item == Item::Open);
    matches!(scalars.collect::<Vec<_>>()[..], [Some(row), Some(col), Some(row_2), Some(col_2)]
        if is_nested && (row - row_2).abs() + (col - col_2).abs() == 1.0)
}

/// Whether a value looks like a cell or a pose, or has one under a key that says so.
pub fn looks_like_place(text: &[u8]) -> bool {
    let is_keyed = |pair| match pair {
        (Item::Key(key), Item::Scalar(value)) => {
            matches!(&*plain(key), "row" | "col" | "column" | "r" | "c" | "x" | "y")
                && number(value).is_some()
        }
        (Item::Key(key), Item::Open) => matches!(&*plain(key), "start" | "goal" | "end" | "target"),
        _ => false,
    };
    // Most values are one word or one number, and need no closer look.
    let mut first_two = items(text).filter(|item| matches!(item, Item::Scalar(_) | Item::Key(_)));
    match (first_two.next(), first_two.next()) {
        (Some(Item::Scalar(first)), Some(_)) if number(first).is_some() => {
            is_two_cells(text)
                || read_start(text)
                    .map_or_else(|invalid| invalid.reason == Reason::OffBoard, |_| true)
        }
        (Some(Item::Key(_)), Some(_)) => items(text).zip(items(text).skip(1)).any(is_keyed),
        _ => false,
    }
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
    text.starts_with(b"array(")
        || text.first().is_some_and(|first| {
            opens(first)
                || *first == b'`'
                || is_cell(*first) && text.iter().any(|byte| b"/\n".contains(byte))
        })
}

/// Whether a value is a label or a sentence, rather than a board with some mistake in it.
pub(super) fn is_words(text: &[u8]) -> bool {
    !text.iter().any(|byte| b"[{/\n".contains(byte))
        && !text.starts_with(b"(")
        && !is_missing(text)
        && 3 * text.iter().filter(|&&byte| is_cell(byte)).count() < text.len()
}

/// Whether a value is, or holds, a list or a move.
pub(super) fn looks_like_moves(text: &[u8]) -> bool {
    items(text).take(4).any(|item| match item {
        Item::Scalar(word) => {
            std::str::from_utf8(word).is_ok_and(|word| crate::Move::from_name(word).is_some())
        }
        item => item == Item::Open,
    })
}
