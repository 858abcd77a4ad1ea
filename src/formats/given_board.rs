//! Reads the file of `--board`.

use super::faults::unreadable;
use super::record::{Bitmap, Finding, Record};
use super::{Files, Reader};
use crate::search::SharedBoard;
use bytes::Bytes;
use std::io::{self, Read};

impl Reader {
    /// Reads an input that holds one board. The records of later inputs are then queries on it.
    /// `warn` is given each warning about it.
    ///
    /// # Errors
    /// When the input cannot be read, or is not exactly one valid board.
    pub fn read_board(
        &mut self,
        source: impl Read,
        files: Files,
        mut warn: impl FnMut(String),
    ) -> io::Result<()> {
        let mut reader = Self { invert: self.invert, is_for_board: true, ..Self::new(self.limits) };
        reader.read(source, files, &mut |finding| {
            match finding {
                Finding::Record(_) if self.board.is_some() => {
                    return Err(unreadable("it holds more than one board, and --board takes one"));
                }
                Finding::Record(record) => {
                    let board =
                        record.board.as_ref().map_err(|invalid| unreadable(&invalid.message))?;
                    let shared = SharedBoard::new(board.copied().map_storage(Bytes::from));
                    let given = Record::with_board(record.place, Ok(Bitmap::of_shared(&shared)));
                    self.board.insert(given).inherit(record);
                    record.note.take().into_iter().for_each(&mut warn);
                }
                Finding::Warning(line, warning) => warn(format!("line {line}: {warning}")),
                // That check uses the default start and goal, which the queries replace.
                Finding::OtherConvention => {}
            }
            Ok(())
        })
    }
}
