//! A short cut for JSON Lines as programs write them: a board of evenly spaced digits, bare or in
//! a record with at most an id. Any other line is left whole for the parser, which gives the same
//! for these.

use crate::puzzle::{Alphabet, Board, BoardLimits, CellLayout, MAX_ID_BYTES};

pub(super) struct PlainLine<'a> {
    pub id: &'a str,
    pub board: Board<&'a [u8]>,
    /// With its line end.
    pub length: usize,
}

/// Reads the line that `text` begins with, if it is plain. Its board is packed into `walls`.
#[inline]
pub(super) fn read<'a>(text: &'a [u8], walls: &'a mut Vec<u8>) -> Option<PlainLine<'a>> {
    let (mut rest, mut id, mut grid) = (text, None, None);
    if skip(&mut rest, b"{") {
        loop {
            if id.is_none() && skip_spaced(&mut rest, b"\"id\":") {
                id = Some(read_id(&mut rest)?);
            } else if grid.is_none()
                && (skip_spaced(&mut rest, b"\"rows\":") || skip_spaced(&mut rest, b"\"board\":"))
            {
                grid = Some(read_grid(&mut rest)?);
            } else {
                return None;
            }
            if !skip_spaced(&mut rest, b",") {
                break;
            }
        }
        skip(&mut rest, b"}").then_some(())?;
    } else {
        grid = Some(read_grid(&mut rest)?);
    }
    let (cells, layout) = grid.filter(|_| skip(&mut rest, b"\n"))?;
    let board = layout.pack(cells, walls).ok()?;
    Some(PlainLine { id: id.unwrap_or_default(), board, length: text.len() - rest.len() })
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
        true => matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\'),
        false => byte.is_ascii_digit(),
    };
    let id = text.split_off(..text.iter().take_while(belongs).count())?;
    let is_whole = if is_string { skip(text, b"\"") } else { !id.is_empty() };
    std::str::from_utf8(id).ok().filter(|id| is_whole && id.len() <= MAX_ID_BYTES)
}

/// A list of two or more rows like `"010"`, `[0,1,0]` or `[0, 1, 0]`. Returns its text from the
/// first cell on.
fn read_grid<'a>(text: &mut &'a [u8]) -> Option<(&'a [u8], CellLayout)> {
    let rows = text.strip_prefix(b"[")?;
    let (between, closer): (&[u8], _) = match rows {
        [b'"', ..] => (b"", b'"'),
        [b'[', _, b',', b' ', ..] => (b", ", b']'),
        [b'[', ..] => (b",", b']'),
        _ => return None,
    };
    let (cell_step, mut width, mut at) = (between.len() + 1, 1, 2);
    while *rows.get(at)? != closer {
        let (gap, cell) = (rows.get(at..at + between.len())?, *rows.get(at + between.len())?);
        (gap.iter().eq(between) && is_cell(cell)).then_some(())?;
        (width, at) = (width + 1, at + cell_step);
    }
    let row_length = at + 1;
    let row_step = row_length + if rows.get(row_length + 1) == Some(&b' ') { 2 } else { 1 };
    let mut height = 1;
    while rows.get((height - 1) * row_step + row_length) == Some(&b',') {
        height += 1;
    }
    let (rows, rest) = rows.split_at_checked((height - 1) * row_step + row_length)?;
    let is_board =
        width > 1 && height > 1 && BoardLimits::HIGHEST.allows(height as u64, width as u64);
    *text = rest
        .strip_prefix(b"]")
        .filter(|_| repeats(rows, row_step) && is_cell(rows[1]) && is_board)?;
    Some((&rows[1..], CellLayout { alphabet: Alphabet::TEXT, height, width, row_step, cell_step }))
}

fn is_cell(byte: u8) -> bool {
    byte | 1 == b'1'
}

/// Whether every byte repeats the one `step` before it, but for 0 and 1 in place of each other.
#[inline]
pub(super) fn repeats(text: &[u8], step: usize) -> bool {
    let pairs = text.iter().zip(text.get(step..).unwrap_or_default());
    pairs.fold(0, |any, (&a, &b)| any | (a ^ b) & !u8::from(is_cell(a))) == 0
}
