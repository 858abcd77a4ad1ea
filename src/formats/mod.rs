//! Reads boards as people keep them, and writes answers. docs/formats.md is the reference.

mod answers;
mod container;
mod detect;
mod encoding;
mod faults;
mod grid;
mod input;
mod json;
mod keys;
mod literal;
mod movingai;
mod npy;
mod record;
mod sink;
mod table;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use answers::{AnswerFormat, AnswerWriter, Origin, printable, text_line};
pub use detect::Format;
pub(crate) use json::Json;
pub use record::{Place, Record};
pub use sink::{Files, Found, Reader};
pub use value::{read_goal, read_start};

#[cfg(feature = "_binding")]
pub use {
    answers::in_words, faults::not_a_cell, literal::board_from_text, npy::pack_cells,
    value::read_attempt,
};

use container::Content;
use sink::Sink;
use std::io::{self, Read};

impl Reader {
    /// Hands `visit` each record of one input as soon as it is read.
    ///
    /// # Errors
    /// When the input cannot be read or holds no board, or `visit` fails. A bad board is a record,
    /// not an error.
    pub fn read(
        &mut self,
        source: impl Read,
        files: Files,
        visit: &mut dyn FnMut(Found) -> io::Result<()>,
    ) -> io::Result<()> {
        let forced = self.format;
        let mut sink = Sink::new(self, visit);
        match container::open(Box::new(source), forced == Some(Format::Npy))? {
            Content::Arrays { source, was_compressed } => {
                npy::read(source, files.path().filter(|_| !was_compressed), &mut sink)?
            }
            Content::Text(mut input) => {
                let format = detect::text_format(&mut input, forced)?;
                sink.names_its_walls = matches!(format, Format::Map | Format::Scen);
                match format {
                    Format::Grid => grid::read(&mut input, &mut sink),
                    Format::Table => table::read(&mut input, &mut sink),
                    Format::Map => sink
                        .record(&mut Record::new(Place::Line(1), movingai::read_map(&mut input))),
                    Format::Scen => movingai::read_scenario(&mut input, files, &mut sink),
                    _ => literal::read(&mut input, format.dialect(), &mut sink),
                }?;
                input.finish()?;
            }
        }
        sink.finish()
    }
}

/// Reads any bytes in any format, for property tests and fuzzing. Returns how many records.
#[cfg(feature = "internals")]
pub fn read_anything(selector: u8, bytes: &[u8]) -> usize {
    use Format::*;
    let mut reader = Reader::default();
    reader.format = [Literal, Json, Jsonl, Grid, Npy, Map, Scen, Table]
        .get(usize::from(selector % 16))
        .copied();
    (reader.invert, reader.skip) = (selector & 16 != 0, (selector >> 6).into());
    let mut count = 0;
    let _ = reader.read(bytes, Files::None, &mut |found| {
        if let Found::Record(record) = found {
            count += 1;
            drop(record.query());
        }
        Ok(())
    });
    count
}

/// The readable boards of a file, for the benchmark.
#[cfg(feature = "internals")]
pub fn read_boards(path: &std::path::Path) -> io::Result<Vec<crate::Board>> {
    let mut boards = Vec::new();
    Reader::default().read(std::fs::File::open(path)?, Files::Around(path), &mut |found| {
        if let Found::Record(Record { board: Ok(board), .. }) = found {
            boards.push(board.with_storage(board.bitmap().to_vec()));
        }
        Ok(())
    })?;
    Ok(boards)
}
