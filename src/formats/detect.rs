//! Chooses the reader for some text, by its content.

use super::container::check_is_text;
use super::encoding::without_trail_bytes;
use super::faults::unreadable;
use super::grid::{Kind, Line};
use super::input::Input;
use super::literal::Dialect;
use super::numbers::Numbers;
use super::table::Header;
use crate::puzzle::is_cell;
use serde_json::value::RawValue;
use std::io;

/// How far to look for a line that settles the format.
const LOOK_AHEAD: usize = 1 << 20;
/// A longer first line is read as a document, which needs no buffering.
const LONGEST_FIRST_LINE: usize = 64 << 20;
const MOST_LINES_BEFORE_HEADER: usize = 64;
const NO_HEADER: &str = "no header with a column of boards, such as id,board,goal, was found in it";

/// How an input is laid out.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Format {
    Literal,
    Json,
    Jsonl,
    Grid,
    Table,
    Npy,
    Map,
    Scen,
}

/// The reader for some text.
pub(super) enum Choice {
    Literal(Dialect),
    Grid,
    Table(Box<Header>),
    Map,
    Scenario,
}

/// Whether the input ends after nothing but spaces and line ends.
pub(super) fn is_blank(input: &mut Input) -> bool {
    let mut bytes = (0..LOOK_AHEAD).map(|ahead| input.peek(ahead));
    bytes.find(|byte| !byte.is_some_and(|byte| byte.is_ascii_whitespace())) == Some(None)
}

/// # Errors
/// When the input is not text, or not the table that it is said to be.
pub(super) fn choose(input: &mut Input, forced: Option<Format>) -> io::Result<Choice> {
    input.measure_line(0, LOOK_AHEAD);
    check_is_text(input.measured())?;
    let may_be_table = matches!(forced, None | Some(Format::Grid | Format::Table));
    let choice = match may_be_table.then(|| find_header(input)).flatten() {
        Some(header) => Choice::Table(Box::new(header)),
        None => match forced.or_else(|| std::iter::repeat_with(|| guess(input)).flatten().next()) {
            // A damaged line of JSON Lines is just one bad record, so the rest need not be checked.
            Some(Format::Jsonl) => return Ok(Choice::Literal(Dialect::JsonLines)),
            Some(Format::Json) => Choice::Literal(Dialect::Json),
            Some(Format::Grid) => Choice::Grid,
            Some(Format::Map) => Choice::Map,
            Some(Format::Scen) => Choice::Scenario,
            // With `--board`, `Reader` then reports what a table of queries needs.
            Some(Format::Table) if input.board.is_some() => Choice::Grid,
            Some(Format::Table) => return Err(unreadable(NO_HEADER)),
            _ if forced.is_some() => Choice::Literal(Dialect::AnyLists),
            _ => Choice::Literal(Dialect::Source),
        },
    };
    // Source code is not answered before its end, so more than its first lines can be checked.
    let is_source = matches!(choice, Choice::Literal(Dialect::Source));
    input.peek(if is_source { LOOK_AHEAD } else { 0 });
    check_is_text(if is_source { input.buffered() } else { input.measured() }).map(|()| choice)
}

/// Looks for a table's header among the first lines. It stops at the first line that could be part
/// of a board, since that board's answer must not wait for a later line.
fn find_header(input: &mut Input) -> Option<Header> {
    let (mut ahead, mut is_in_code) = (0, false);
    for _ in 0..MOST_LINES_BEFORE_HEADER {
        let length = input.measure_line(ahead, LOOK_AHEAD)?.ok()?;
        let line = input.buffered()[ahead..][..length].trim_ascii();
        let is_comment = line.starts_with(b"# ") || line.starts_with(b"sep=");
        let has_letters = line.iter().any(u8::is_ascii_alphabetic);
        let opens_quote = line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        let is_row = !has_letters && !is_comment && line.iter().any(|&byte| is_cell(byte));
        let is_last = holds_literal(line) || is_row;
        is_in_code |= line.contains(&b'=') && !is_comment;
        if (has_letters || opens_quote)
            && json_kind(line) != Json::Whole
            && let Some(header) = Header::at(input, ahead, is_in_code || is_comment || is_last)
        {
            return Some(header);
        }
        if is_last {
            return None;
        }
        ahead += length + 1;
    }
    None
}

/// Looks at lines without consuming them.
struct Preview<'a, 'b> {
    input: &'a mut Input<'b>,
    ahead: usize,
}

impl Preview<'_, '_> {
    /// The next line, trimmed; only its start if it is too long.
    fn next(&mut self) -> Option<&[u8]> {
        let length = self.input.measure_line(self.ahead, LONGEST_FIRST_LINE)?.unwrap_or(LOOK_AHEAD);
        let start = self.ahead;
        self.ahead += length + 1;
        Some(self.input.buffered()[start..start + length].trim_ascii())
    }

    /// Looks at the next line that is not blank.
    fn next_filled<T>(&mut self, look: impl Fn(&[u8]) -> T) -> Option<T> {
        let began = self.ahead;
        while self.ahead - began < LOOK_AHEAD {
            match self.next()? {
                [] => {}
                line => return Some(look(line)),
            }
        }
        None
    }

    fn next_is(&mut self, look: impl Fn(&[u8]) -> bool) -> bool {
        self.next_filled(look) == Some(true)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Json {
    /// A whole board, record or batch.
    Whole,
    FlatList,
    /// Starts like a board or a record, but is not a whole value.
    Begun,
    OnlyBracket,
    Not,
}

fn json_kind(line: &[u8]) -> Json {
    let opens = |byte: &u8| b"[{".contains(byte);
    let nests = || line[0] == b'{' || line[1..].iter().any(|byte| opens(byte) || *byte == b'"');
    let is_whole = || serde_json::from_str::<&RawValue>(&String::from_utf8_lossy(line)).is_ok();
    match line {
        _ if !line.first().is_some_and(opens) => Json::Not,
        [_] => Json::OnlyBracket,
        _ if !is_whole() => Json::Begun,
        _ if nests() => Json::Whole,
        _ => Json::FlatList,
    }
}

fn first_word(line: &[u8]) -> Vec<u8> {
    let word = line.iter().take(16).take_while(|byte| !byte.is_ascii_whitespace());
    word.map(u8::to_ascii_lowercase).collect()
}

/// Guesses the format. Returns `None` if it only consumed many lines that every format skips, and
/// must be called again.
fn guess(input: &mut Input) -> Option<Format> {
    // An input that is one long line, as `json.dump` writes, need not be parsed twice to be called JSON.
    if let Some(Ok(length @ LOOK_AHEAD..)) = input.measure_line(0, LONGEST_FIRST_LINE)
        && matches!(input.buffered(), [b'[' | b'{', rest @ ..] if rest.len() < length)
    {
        return Some(Format::Json);
    }
    let mut preview = Preview { input, ahead: 0 };
    let look = |line: &[u8]| (json_kind(line), first_word(line), may_be_damaged(line));
    let Some((kind, word, is_damaged)) = preview.next_filled(look) else {
        return skip_or_grid(preview, 0);
    };
    let is_whole = |line: &[u8]| json_kind(line) == Json::Whole;
    let is_side = |line: &[u8]| matches!(&first_word(line)[..], b"height" | b"width");
    let is_query = |line: &[u8]| {
        let fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
        fields.count() > 4 && line.iter().any(u8::is_ascii_alphabetic)
    };
    match (kind, &word[..]) {
        (Json::Whole, _) => return Some(Format::Jsonl),
        // A broken first record must not swallow the lines after it.
        (Json::Begun | Json::FlatList, _) if preview.next_is(is_whole) => {
            let is_one_document = preview.next_is(|line| b"]},".contains(&line[0]));
            return Some(if is_one_document { Format::Json } else { Format::Jsonl });
        }
        (Json::Not, b"type") if preview.next_is(is_side) => return Some(Format::Map),
        (Json::Not, b"version") if preview.next_is(is_query) => return Some(Format::Scen),
        // Records after a first line that is damaged, as when a file was cut from a longer one.
        (Json::Not, _)
            if is_damaged && preview.next_is(|line| line[0] == b'{' && is_whole(line)) =>
        {
            return Some(Format::Jsonl);
        }
        _ => {}
    }

    preview.ahead = 0;
    let (mut line, mut after_row, mut rows) = (Line::default(), false, 0);
    while preview.ahead < LOOK_AHEAD {
        let Some(text) = preview.next() else { return Some(Format::Grid) };
        if holds_literal(text) {
            return Some(if kind == Json::Not { Format::Literal } else { Format::Json });
        }
        line.read(text, text.len().min(LOOK_AHEAD));
        if after_row && matches!(line.kind, Kind::Cells | Kind::Blank) {
            return Some(Format::Grid);
        }
        // A rule of hashes is as likely a comment in source code.
        let is_rule = text.iter().all(|&byte| byte == b'#');
        after_row = line.kind == Kind::Cells && line.cells.len() > 1 && !is_rule;
        rows +=
            usize::from(!line.cells.is_empty() && line.is_mostly_cells() && !line.may_be_comment);
    }
    skip_or_grid(preview, rows)
}

/// The guess when the previewed lines settle nothing. If none of them could be a row, they are
/// consumed.
fn skip_or_grid(Preview { input, ahead }: Preview, rows: usize) -> Option<Format> {
    // A line that was too long to look at may be a row.
    if rows > 0 || ahead < LOOK_AHEAD || input.buffered().get(ahead - 1) != Some(&b'\n') {
        return Some(Format::Grid);
    }
    input.advance_lines(ahead);
    None
}

/// Whether a line may be the damaged remains of a record. A literal, a statement or a grid's row is
/// not, and its answer must not wait for a later line.
fn may_be_damaged(line: &[u8]) -> bool {
    let closes_more = line.ends_with(b"}") && !line.contains(&b'{');
    let has_words = !holds_literal(line) && line.iter().any(u8::is_ascii_alphabetic);
    closes_more || has_words && !line.contains(&b'=') && !Numbers::are_in(line)
}

/// Whether a line's brackets are more than a title would have, as in `Floor 2 (north)`.
fn holds_literal(line: &[u8]) -> bool {
    if line.starts_with(b"/*") || line.starts_with(b"\"\"\"") {
        return true;
    }
    if line.starts_with(b"#") || line.starts_with(b"//") {
        return false;
    }
    let fewest_cells = if matches!(line, [b'[' | b'{', ..]) { 2 } else { 4 };
    let (mut depth, mut cells) = (0, 0);
    for byte in without_trail_bytes(line) {
        match byte {
            b'[' | b'{' | b'(' if depth > 0 => return true,
            b'[' | b'{' | b'(' => (depth, cells) = (1, 0),
            b']' | b'}' | b')' if depth > 0 && cells >= fewest_cells => return true,
            b']' | b'}' | b')' => depth = 0,
            b'0' | b'1' | b'.' | b'#' => cells += 1,
            b'2'..=b'9' | b'a'..=b'z' => cells = i32::MIN,
            _ => {}
        }
    }
    depth > 0 || matches!(line, b"[]" | b"{}")
}
