//! A fast path for JSON Lines as programs write them: an even board, bare or in a record whose
//! other values are strict JSON with no escapes. Any other line is left to the parser, which would
//! give the same result for these.

use crate::formats::even::EvenList;
use crate::formats::input::Input;
use crate::formats::kept::KeptField;
use crate::formats::keys::{Draft, Key, UNKNOWN_BYTES};
use crate::formats::record::{Finding, Place, Record, Sink};
use crate::puzzle::{Board, CellLayout, MAX_ID_BYTES};
use serde_json::value::RawValue;
use std::io;

/// The parser cuts a long unknown value short, after adding spaces between its tokens. A value of
/// this length is never cut.
const LONGEST_UNKNOWN: usize = UNKNOWN_BYTES / 2;
/// A longer value of a known key is left for the parser, which has the limits.
const LONGEST_KNOWN: usize = 64 << 10;

/// If the next line suits this fast path and is buffered, passes on its record and returns its
/// length.
#[inline]
pub(super) fn read(
    input: &Input,
    walls: &mut Vec<u8>,
    sink: &mut Sink,
) -> io::Result<Option<usize>> {
    let (mut rest, place) = (input.buffered(), Place::Line(input.line));
    if input.keep.is_empty()
        && let Some((id, board)) = read_board_and_id(&mut rest, walls)
    {
        sink(Finding::Record(&mut Record { id: id.into(), ..Record::lending(place, Ok(board)) }))?;
    } else {
        rest = input.buffered();
        let Some(mut record) = read_record(&mut rest, input) else { return Ok(None) };
        sink(Finding::Record(&mut record))?;
    }
    Ok(Some(input.buffered().len() - rest.len()))
}

/// The usual line, which needs no allocation.
#[inline(always)]
fn read_board_and_id<'a>(
    text: &mut &'a [u8],
    walls: &'a mut Vec<u8>,
) -> Option<(&'a str, Board<&'a [u8]>)> {
    let is_record = skip(text, b"{");
    let mut id = None;
    if is_record && skip_spaced(text, b"\"id\":") {
        id = Some(read_id(text)?);
        skip_spaced(text, b",").then_some(())?;
    }
    (!is_record || skip_spaced(text, b"\"rows\":") || skip_spaced(text, b"\"board\":"))
        .then_some(())?;
    let (layout, cells) = read_list(text)?;
    if is_record && id.is_none() && skip_spaced(text, b",") {
        skip_spaced(text, b"\"id\":").then_some(())?;
        id = Some(read_id(text)?);
    }
    ((!is_record || skip(text, b"}")) && skip(text, b"\n")).then_some(())?;
    Some((id.unwrap_or_default(), layout.pack(cells, walls)?))
}

#[inline(never)]
fn read_record(text: &mut &[u8], input: &Input) -> Option<Record<'static>> {
    skip(text, b"{").then_some(())?;
    let mut draft = Draft::new(input.line);
    loop {
        skip(text, b"\"").then_some(())?;
        let written = text.split_off(..text.iter().take(256).position(|&byte| !is_plain(byte))?)?;
        skip_spaced(text, b"\":").then_some(())?;
        let (key, kept) = (Key::named(written), KeptField::position(&input.keep, written));
        if matches!(key, Some(Key::Board | Key::Rows)) && kept.is_none() {
            let board = read_list(text).and_then(|(layout, cells)| layout.pack_owned(cells))?;
            draft.set_board(Record::new(draft.record.place, Ok(board)));
        } else {
            let json =
                read_json(text, if key.is_some() { LONGEST_KNOWN } else { LONGEST_UNKNOWN })?;
            let value = if let [b'"', string @ .., b'"'] = json { string } else { json };
            match key {
                Some(Key::Board | Key::Rows | Key::Puzzle | Key::Puzzles) => return None,
                Some(Key::Id | Key::WithPath) if matches!(json, [b'[' | b'{', ..]) => return None,
                _ if json == b"null"
                    || kept.is_some() && !key.is_some_and(Key::is_read_when_kept) => {}
                Some(key) => draft.set(key, written, value),
                None => draft.set_unknown(written, value),
            }
            kept.inspect(|&name| draft.keep(written, KeptField::of_literal(name, Some(json))));
        }
        if !skip_spaced(text, b",") {
            return skip(text, b"}\n").then(|| draft.finish(input.board.as_ref()));
        }
    }
}

#[inline(always)]
fn read_list<'a>(text: &mut &'a [u8]) -> Option<(CellLayout, &'a [u8])> {
    let rows = text.strip_prefix(b"[")?;
    let mut list = EvenList::new(rows, false);
    list.measure(b'[').inspect(|_| *text = &rows[list.length..])
}

/// A value as it is written, if it is on one line and has no escapes.
fn read_json<'a>(text: &mut &'a [u8], limit: usize) -> Option<&'a [u8]> {
    let mut values = serde_json::Deserializer::from_slice(&text[..text.len().min(limit)])
        .into_iter::<&RawValue>();
    let length = values.next()?.ok()?.get().len();
    let json = text.split_off(..length).filter(|_| values.byte_offset() == length)?;
    memchr::memchr2(b'\\', b'\n', json).is_none().then_some(json)
}

/// Whether a byte stands for itself in a string.
fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\')
}

#[inline(always)]
fn skip<const N: usize>(text: &mut &[u8], expected: &[u8; N]) -> bool {
    text.strip_prefix(expected).map(|rest| *text = rest).is_some()
}

/// Also skips one space after it.
#[inline(always)]
fn skip_spaced<const N: usize>(text: &mut &[u8], expected: &[u8; N]) -> bool {
    let found = skip(text, expected);
    if found {
        skip(text, b" ");
    }
    found
}

/// Digits, or a string of visible ASCII with no escapes.
fn read_id<'a>(text: &mut &'a [u8]) -> Option<&'a str> {
    let is_string = skip(text, b"\"");
    let belongs = |byte: &&u8| match is_string {
        true => is_plain(**byte),
        false => byte.is_ascii_digit(),
    };
    let id = text.split_off(..text.iter().take_while(belongs).count())?;
    let is_whole = if is_string { skip(text, b"\"") } else { !id.is_empty() };
    std::str::from_utf8(id).ok().filter(|id| is_whole && id.len() <= MAX_ID_BYTES)
}
