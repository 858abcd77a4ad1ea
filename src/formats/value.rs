//! The small values of a record, from their text: a cell, a start, a goal, an attempt, a bitmap.
//! JSON, source code, table cells, flags and Python all come through here.

use super::ends::End;
use crate::puzzle::{Attempt, Board, Cell, Invalid, Pose, Reason, is_cell, quoted};
use base64::Engine;

/// The remedy for any end that is given by x and y.
pub const X_AND_Y: &str = "x may be the row or the column, so rename x and y to row and col";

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
    let mut plain = String::with_capacity(key.len().min(64));
    plain.extend(letters.map(|byte| char::from(byte.to_ascii_lowercase())));
    plain
}

pub(super) fn is_near(key: &str, known: &str) -> bool {
    // One error leaves the first or the last letter in place, unless there are only two.
    let (letters, right) = (key.as_bytes(), known.as_bytes());
    let shares_an_end =
        letters.first() == right.first() || letters.last() == right.last() || known.len() == 2;
    shares_an_end && key.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(key, known) == 1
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

/// Follows the brackets and quotes of some text.
#[derive(Default)]
pub(super) struct Nesting {
    /// Below 0 once a bracket has closed that was opened before the text.
    pub depth: i32,
    quote: Option<u8>,
}

impl Nesting {
    /// Takes the next byte, and returns whether no bracket or quote is open after it.
    pub fn is_outside(&mut self, byte: &u8) -> bool {
        match self.quote {
            Some(quote) => self.quote = (quote != *byte).then_some(quote),
            None if b"\"'".contains(byte) => self.quote = Some(*byte),
            None => self.depth += i32::from(opens(byte)) - i32::from(closes(byte)),
        }
        self.depth == 0 && self.quote.is_none()
    }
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
        Some(key) if texts[..2].contains(&None) && (key == "x" || key == "y") => {
            Err(Invalid::malformed(format!("the {what} has the key {key:?}; {X_AND_Y}")))
        }
        Some(key) if texts[..2].contains(&None) || names.iter().any(|name| is_near(&key, name)) => {
            Err(Invalid::malformed(warning.unwrap_or_default()))
        }
        _ => Ok(Some(Fields { texts, warning })),
    }
}

fn number(text: &[u8]) -> Option<f64> {
    std::str::from_utf8(text).ok()?.parse::<f64>().ok().filter(|number| number.fract() == 0.0)
}

pub(super) fn whole(what: &str, text: Option<&[u8]>) -> Result<u32, Invalid> {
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
    let (found, warning) = read_end(End::Start, text)?;
    Ok((
        found.map(|(cell, vertical)| Pose::new(cell.row, cell.col, vertical == Some(true))),
        warning,
    ))
}

/// Reads `{"row": 0, "col": 1}`, `[0, 1]`, `0,1` and their like.
///
/// # Errors
/// When it is no cell.
pub fn read_goal(text: &[u8]) -> Read<Cell> {
    read_end(End::Goal, text).map(|(found, warning)| (found.map(|(cell, _)| cell), warning))
}

/// A cell, and whether it is vertical if it is a start that says.
pub(super) fn read_end(end: End, text: &[u8]) -> Read<(Cell, Option<bool>)> {
    let found =
        match end {
            End::Start => fields("start", text, ["row", "col", "vertical"])?,
            End::Goal => fields("goal", text, ["row", "col"])?.map(
                |Fields { texts: [row, col], warning }| Fields { texts: [row, col, None], warning },
            ),
        };
    let Some(Fields { texts: [row, col, vertical], warning }) = found else {
        return Ok((None, None));
    };
    let vertical = vertical.map(read_vertical).transpose()?;
    Ok((Some((Cell::new(whole(end.name(), row)?, whole(end.name(), col)?), vertical)), warning))
}

pub(super) fn read_vertical(text: &[u8]) -> Result<bool, Invalid> {
    match &*plain(text) {
        "h" | "horizontal" => Ok(false),
        "v" | "vertical" => Ok(true),
        _ => read_flag("the start's vertical", text),
    }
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
