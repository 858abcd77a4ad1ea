//! Tells encodings and formats apart by content.

use super::grid::{Kind, Line};
use super::input::Input;
use super::{Format, npy, unreadable};
use encoding_rs::{UTF_16BE, UTF_16LE};
use serde_json::value::RawValue;
use std::io::{self, Read};

/// How far to look for a line that settles the format.
const LOOK_AHEAD: usize = 1 << 20;
/// A longer first line is read as a document, which needs no buffering.
const LONGEST_FIRST_LINE: usize = 64 << 20;

/// The first few bytes, and the rest.
pub(super) fn head<R: Read>(mut source: R) -> io::Result<(Vec<u8>, R)> {
    let mut head = Vec::new();
    source.by_ref().take(4).read_to_end(&mut head)?;
    if npy::MAGIC.starts_with(&head) && !head.is_empty() {
        source.by_ref().take(2).read_to_end(&mut head)?;
    }
    Ok((head, source))
}

/// Text as UTF-8, or in some encoding that agrees with ASCII, without its byte-order mark.
pub(super) fn decode_text<'a>(
    mut head: Vec<u8>,
    source: impl Read + 'a,
) -> io::Result<Box<dyn Read + 'a>> {
    let (encoding, mark) = match head[..] {
        [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD] => {
            return Err(unreadable("it is compressed; decompress it into a pipe"));
        }
        [b'P', b'K', 3, 4] => {
            return Err(unreadable(
                "it is a zip archive, such as .npz or .xlsx; save it as .npy or CSV",
            ));
        }
        [0xFF, 0xFE, 0, 0] | [0, 0, ..] | [_, 0, 0, 0] => {
            return Err(unreadable("it is neither text in UTF-8 or UTF-16, nor .npy"));
        }
        [0xEF, 0xBB, 0xBF, ..] => (None, 3),
        [0xFF, 0xFE, ..] => (Some(UTF_16LE), 2),
        [0xFE, 0xFF, ..] => (Some(UTF_16BE), 2),
        [_, 0, ..] => (Some(UTF_16LE), 0),
        [0, ..] => (Some(UTF_16BE), 0),
        _ => (None, 0),
    };
    let bytes = io::Cursor::new(head.split_off(mark)).chain(source);
    Ok(match encoding {
        None => Box::new(bytes),
        utf16 => {
            Box::new(encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(utf16).build(bytes))
        }
    })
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

pub(super) fn text_format(input: &mut Input) -> Format {
    let mut preview = Preview { input, ahead: 0 };
    let first_word = |line: &[u8]| {
        line.split(u8::is_ascii_whitespace).next().unwrap_or_default().to_ascii_lowercase()
    };
    let field_count =
        |line: &[u8]| line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).count();
    let Some((kind, word, is_damaged)) = preview.next_filled(|line| {
        (json_kind(line), first_word(&line[..line.len().min(16)]), may_be_damaged(line))
    }) else {
        return Format::Grid;
    };
    let after_first = preview.ahead;
    match (kind, &word[..]) {
        (Json::Whole, _) => return Format::Jsonl,
        // A broken first record must not swallow the lines after it.
        (Json::Begun | Json::FlatList, _)
            if preview.next_filled(json_kind) == Some(Json::Whole) =>
        {
            let closes = |line: &[u8]| b"]},".contains(&line[0]);
            return if preview.next_filled(closes) == Some(true) {
                Format::Json
            } else {
                Format::Jsonl
            };
        }
        (Json::Not, b"type")
            if preview
                .next_filled(first_word)
                .is_some_and(|word| word == b"height" || word == b"width") =>
        {
            return Format::Map;
        }
        (Json::Not, b"version")
            if preview.next_filled(|line| {
                field_count(line) > 4 && line.iter().any(u8::is_ascii_alphabetic)
            }) == Some(true) =>
        {
            return Format::Scen;
        }
        _ => {}
    }

    // Records after a first line that is damaged, as when a file was cut from a longer one.
    preview.ahead = after_first;
    let is_record = |line: &[u8]| line[0] == b'{' && json_kind(line) == Json::Whole;
    if kind == Json::Not && is_damaged && preview.next_filled(is_record) == Some(true) {
        return Format::Jsonl;
    }

    preview.ahead = 0;
    let (mut line, mut after_row) = (Line::default(), false);
    while preview.ahead < LOOK_AHEAD {
        let Some(text) = preview.next() else { break };
        if holds_literal(text) {
            return if kind == Json::Not { Format::Literal } else { Format::Json };
        }
        line.read(&text[..text.len().min(LOOK_AHEAD)]);
        if after_row && matches!(line.kind, Kind::Cells | Kind::Blank) {
            break;
        }
        // A rule of hashes is as likely a comment in source code.
        after_row = line.kind == Kind::Cells
            && line.cells.len() > 1
            && !text.iter().all(|&byte| byte == b'#');
    }
    Format::Grid
}

/// A literal or a grid's row is not, and its answer must not wait for a later line.
fn may_be_damaged(line: &[u8]) -> bool {
    let closes_more = line.ends_with(b"}") && !line.contains(&b'{');
    closes_more || (!holds_literal(line) && line.iter().any(u8::is_ascii_alphabetic))
}

/// Whether a line's brackets are more than a title would have, as in `Floor 2 (north)`.
fn holds_literal(line: &[u8]) -> bool {
    if line.starts_with(b"/*") || line.starts_with(b"\"\"\"") {
        return true;
    }
    if line.starts_with(b"#") || line.starts_with(b"//") {
        return false;
    }
    // In Shift JIS and GBK, the second byte of a character can look like a bracket.
    let is_legacy = std::str::from_utf8(line).is_err();
    let (mut depth, mut cells, mut previous) = (0, 0, 0);
    for &byte in line {
        match byte {
            _ if is_legacy && previous >= 0x80 && byte >= 0x40 => {}
            b'[' | b'{' | b'(' if depth > 0 => return true,
            b'[' | b'{' | b'(' => (depth, cells) = (1, 0),
            b']' | b'}' | b')'
                if depth > 0 && (cells >= 4 || (b"[{".contains(&line[0]) && cells >= 2)) =>
            {
                return true;
            }
            b']' | b'}' | b')' => depth = 0,
            b'0' | b'1' | b'.' | b'#' => cells += 1,
            b'2'..=b'9' | b'a'..=b'z' => cells = i32::MIN,
            _ => {}
        }
        previous = byte;
    }
    depth > 0 || matches!(line, b"[]" | b"{}")
}
