//! For the tests, the benchmarks and the fuzz targets. Not a stable API.

pub use crate::generate::Family;
pub use crate::wire::{check_against_prost, proto};

use crate::formats::{Files, Finding, Format, Reader, Record};
use std::io;

/// Reads any bytes in any format, for property tests and fuzzing. Returns how many records.
pub fn read_anything(selector: u8, bytes: &[u8]) -> usize {
    use Format::*;
    let mut reader = Reader::new(crate::puzzle::BoardLimits::LOCAL);
    reader.format = [Literal, Json, Jsonl, Grid, Npy, Map, Scen, Table]
        .get(usize::from(selector % 16))
        .copied();
    (reader.invert, reader.skip) = (selector & 16 != 0, (selector >> 6).into());
    let mut count = 0;
    let _ = reader.read(bytes, Files::None, &mut |found| {
        if let Finding::Record(record) = found {
            count += 1;
            drop(record.query());
        }
        Ok(())
    });
    count
}

/// The readable boards of a file, for the benchmark.
pub fn read_boards(path: &std::path::Path) -> io::Result<Vec<crate::Board>> {
    let mut boards = Vec::new();
    Reader::new(crate::puzzle::BoardLimits::LOCAL).read(
        std::fs::File::open(path)?,
        Files::Around(path),
        &mut |found| {
            if let Finding::Record(Record { board: Ok(board), .. }) = found {
                boards.push(board.copied());
            }
            Ok(())
        },
    )?;
    Ok(boards)
}
