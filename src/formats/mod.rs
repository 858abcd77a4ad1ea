//! Reads boards as people keep them, and writes answers. docs/formats.md is the reference.

mod answers;
mod detect;
mod grid;
mod input;
mod literal;
mod movingai;
mod npy;
#[cfg(test)]
mod tests;

pub(crate) use answers::{AnswerFormat, AnswerWriter, Origin, printable, text_line};

use crate::puzzle::{Attempt, Board, Cell, Invalid, MAX_ID_BYTES, Pose, Puzzle, check_id};
use crate::search::Query;
use input::Input;
use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

/// The most text that one record, or one line of a grid, may take.
const RECORD_BYTES: usize = 128 << 20;

/// How an input is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Literal,
    Json,
    Jsonl,
    Grid,
    Npy,
    Map,
    Scen,
}

/// Where in its file a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Counted from 1.
    Line(u64),
    /// A board of an array, counted from 0.
    Element(u64),
}

/// One board as it was read, or the reason it could not be. A reader may lend its parts.
#[derive(Clone, Debug)]
pub(crate) struct Record<'a> {
    pub place: Place,
    pub board: Result<Board<Cow<'a, [u8]>>, Invalid>,
    pub id: Cow<'a, str>,
    pub start: Option<Pose>,
    pub goal: Option<Cell>,
    pub with_path: bool,
    pub attempt: Option<Attempt>,
    /// A doubt about how the input was meant.
    pub note: Option<String>,
}

impl<'a> Record<'a> {
    #[inline]
    fn new(place: Place, board: Result<Board, Invalid>) -> Self {
        Self::with_board(place, board.map(|board| board.map_storage(Cow::Owned)))
    }

    #[inline]
    fn lending(place: Place, board: Result<Board<&'a [u8]>, Invalid>) -> Self {
        Self::with_board(place, board.map(|board| board.map_storage(Cow::Borrowed)))
    }

    #[inline]
    fn with_board(place: Place, board: Result<Board<Cow<'a, [u8]>>, Invalid>) -> Self {
        Self {
            place,
            board,
            id: Cow::Borrowed(""),
            start: None,
            goal: None,
            with_path: false,
            attempt: None,
            note: None,
        }
    }

    fn add_note(&mut self, note: String) {
        match &mut self.note {
            // A few say enough, and a record can have any number of odd keys.
            Some(earlier) if earlier.len() > 1024 => {}
            Some(earlier) => *earlier = format!("{earlier}; {note}"),
            none => *none = Some(note),
        }
    }

    /// Height and width, when the board could be read.
    #[inline]
    pub fn size(&self) -> Option<(u32, u32)> {
        self.board.as_ref().ok().map(|board| (board.height(), board.width()))
    }

    /// What the record asks; or the id to answer it by, and why it is invalid.
    #[inline(always)]
    pub fn query(&self) -> Result<Query<'_>, (&str, Invalid)> {
        check_id(self.id.len(), MAX_ID_BYTES).map_err(|invalid| ("", invalid))?;
        let board = self.board.as_ref().map_err(Invalid::clone);
        match board.and_then(|board| Puzzle::new(board.view(), self.start, self.goal)) {
            Ok(puzzle) => {
                Ok(Query { puzzle, with_path: self.with_path, attempt: self.attempt.as_ref() })
            }
            Err(invalid) => Err((&self.id, invalid)),
        }
    }
}

/// Takes each record as soon as it is read. An error stops the reading.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(&mut Record) -> io::Result<()>;

/// The files that a reader may open: a scenario names maps, and some arrays take several passes.
#[derive(Clone, Copy)]
pub(crate) enum Files<'a> {
    /// The input is this regular file.
    Around(&'a Path),
    /// The input is a pipe.
    WorkingDirectory,
    /// The input is made up, and must not get to open anything.
    #[cfg(any(test, feature = "internals"))]
    None,
}

/// Reads every record of one input.
///
/// # Errors
/// When the input cannot be read, or holds no board. A bad board is a record, not an error.
pub(crate) fn read(
    source: impl Read,
    files: Files,
    forced: Option<Format>,
    sink: Sink,
) -> io::Result<()> {
    let mut found = false;
    let sink: Sink = &mut |record| {
        found = true;
        sink(record)
    };
    let (head, source) = detect::head(source)?;
    if forced.map_or(head.starts_with(npy::MAGIC), |format| format == Format::Npy) {
        npy::read(io::Cursor::new(head).chain(source), files, sink)?;
    } else {
        let mut input = Input::new(detect::decode_text(head, source)?);
        match forced.unwrap_or_else(|| detect::text_format(&mut input)) {
            Format::Grid => grid::read(&mut input, sink),
            Format::Map => sink(&mut Record::new(Place::Line(1), movingai::read_map(&mut input))),
            Format::Scen => movingai::read_scenario(&mut input, files, sink),
            format => literal::read(&mut input, format, sink),
        }?;
        input.finish()?;
    }
    if found {
        Ok(())
    } else {
        Err(unreadable("no board was found in it; `blockmove solve --help` lists the formats"))
    }
}

fn unreadable(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

fn too_long(what: &str) -> Invalid {
    Invalid::too_large(format!("the {what} is past the limit of {} MiB", RECORD_BYTES >> 20))
}

/// Text that is not UTF-8 is taken for Windows-1252, in which any byte is valid.
fn text_of(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(),
    }
}

/// The start of some input, quoted for a message.
fn quoted(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(32)]);
    format!("{text:?}{}", if bytes.len() > 32 { "…" } else { "" })
}

/// Whether a cell, written as a word or a number, is a wall.
fn cell_value(text: &[u8]) -> Option<bool> {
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

fn not_a_cell(row: usize, col: usize, found: &str) -> Invalid {
    Invalid::malformed(format!(
        "row {row}, column {col} holds {found}; a cell is 0 (free) or 1 (a wall)"
    ))
}

/// Names the line of a fault, when that is not the line its record starts on.
fn on_line(invalid: Invalid, line: u64, record_line: u64) -> Invalid {
    match line == record_line {
        true => invalid,
        false => Invalid::new(invalid.reason, format!("line {line}: {invalid}")),
    }
}

/// Reads any bytes in any format, for property tests and fuzzing. Returns how many records.
#[cfg(any(test, feature = "internals"))]
pub fn read_anything(selector: u8, bytes: &[u8]) -> usize {
    use Format::*;
    let formats = [Literal, Json, Jsonl, Grid, Npy, Map, Scen];
    let forced = formats.get(usize::from(selector % 16)).copied();
    let mut count = 0;
    let _ = read(bytes, Files::None, forced, &mut |record| {
        count += 1;
        drop(record.query());
        Ok(())
    });
    count
}

/// The readable boards of a file, for the benchmark.
#[cfg(feature = "internals")]
pub fn read_boards(path: &Path) -> io::Result<Vec<Board>> {
    let mut boards = Vec::new();
    read(std::fs::File::open(path)?, Files::Around(path), None, &mut |record| {
        boards.extend(record.board.iter().map(|board| board.with_storage(board.bitmap().to_vec())));
        Ok(())
    })?;
    Ok(boards)
}
