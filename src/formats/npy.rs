//! NumPy's `.npy` files: one board, or a stack of them, read a few at a time.

use super::container::NPY_MAGIC;
use super::encoding::text_of;
use super::faults::{not_a_cell, unreadable};
use super::record::{Finding, Place, Record, Sink};
use super::value::{Item, items};
use super::words::cell_value;
use crate::puzzle::{Alphabet, Board, BoardLimits, CellLayout, Invalid, narrow};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

const HEADER_BYTES: usize = 4096;
/// In Fortran order every board is spread over the whole array, so many are gathered at once, four
/// cells to a byte. A pipe must fit in one such pass.
const CELLS_PER_PASS: u64 = if cfg!(test) { 4 << 20 } else { 256 << 20 };
/// Small boards are packed together, up to this much of the input.
const BYTES_AT_ONCE: usize = 8 << 10;
/// A header alone can promise any number of empty boards. If it has more than this, they get just
/// one invalid answer.
const MOST_EMPTY_BOARDS: u64 = 1 << 16;
/// Stands for any value but 0 and 1.
const NOT_A_CELL: u8 = 2;

struct Array {
    count: u64,
    height: u64,
    width: u64,
    fortran: bool,
    number: Number,
    /// Where its values begin in the input.
    data_offset: u64,
}

impl Array {
    fn board_bytes(&self) -> u64 {
        self.height.saturating_mul(self.width).saturating_mul(self.number.one.len() as u64)
    }
}

/// How 0 and 1 are written.
struct Number {
    one: Vec<u8>,
    /// A float's `-0.0`.
    other_zero: Vec<u8>,
    /// NumPy takes any byte but 0 for true.
    is_bool: bool,
}

impl Number {
    /// From a type as NumPy spells it, such as `<i2`, `=i2` or `u1`.
    fn new(descr: &[u8]) -> Option<Self> {
        let (order, kind, size) = match *descr {
            [order @ (b'<' | b'>' | b'=' | b'|'), kind, size] => (order, kind, size),
            [kind, size] => (b'=', kind, size),
            _ => return None,
        };
        let size = usize::from(size.wrapping_sub(b'0'));
        let (one, other_zero): (u64, u64) = match (kind, size) {
            (b'b', 1) | (b'i' | b'u', 1 | 2 | 4 | 8) => (1, 0),
            (b'f', 2) => (0x3C00, 1 << 15),
            (b'f', 4) => (1f32.to_bits().into(), 1 << 31),
            (b'f', 8) => (1f64.to_bits(), 1 << 63),
            _ => return None,
        };
        let bytes = |value: u64| match order {
            b'>' => value.to_be_bytes()[8 - size..].to_vec(),
            _ => value.to_le_bytes()[..size].to_vec(),
        };
        Some(Self { one: bytes(one), other_zero: bytes(other_zero), is_bool: kind == b'b' })
    }

    /// Fills `cells` with the next values: 0, 1, or anything higher for a value that is neither.
    fn read(&self, source: &mut impl Read, cells: &mut [u8], raw: &mut Vec<u8>) -> io::Result<()> {
        let size = self.one.len();
        if size == 1 {
            source.read_exact(cells)?;
            if self.is_bool {
                cells.iter_mut().for_each(|cell| *cell = (*cell).min(1));
            }
            return Ok(());
        }
        for cells in cells.chunks_mut(8 << 10) {
            raw.resize(cells.len() * size, 0);
            source.read_exact(raw)?;
            match size {
                2 => self.narrow::<2>(raw, cells),
                4 => self.narrow::<4>(raw, cells),
                _ => self.narrow::<8>(raw, cells),
            }
        }
        Ok(())
    }

    fn narrow<const SIZE: usize>(&self, raw: &[u8], cells: &mut [u8]) {
        let [one, other_zero] = [&self.one, &self.other_zero]
            .map(|bytes| *bytes.first_chunk::<SIZE>().unwrap_or(&[0; SIZE]));
        narrow(raw.as_chunks::<SIZE>().0, [[0; SIZE], other_zero], one, cells);
    }
}

/// Numbers the boards of all the arrays in one input.
struct Boards<'a, 'b> {
    sink: &'a mut Sink<'b>,
    index: u64,
    walls: Vec<u8>,
}

impl Boards<'_, '_> {
    /// Passes on all the boards that lie back to back in `cells`.
    fn emit(&mut self, mut cells: &[u8], layout: CellLayout) -> io::Result<()> {
        let (height, width, area) = (layout.height, layout.width, layout.height * layout.width);
        while !cells.is_empty() {
            self.walls.clear();
            let valid = layout.append(cells, cells.len() / area, area, &mut self.walls);
            for walls in self.walls.chunks(height * width.div_ceil(8)) {
                let board = Board::from_checked_bitmap(height as u32, width as u32, walls);
                (self.sink)(Finding::Record(&mut Record::lending(
                    Place::Element(self.index),
                    Ok(board),
                )))?;
                self.index += 1;
            }
            cells = &cells[valid * area..];
            if let Some(board) = cells.split_off(..area) {
                let (row, col) = layout.first_bad_cell(board);
                self.refuse(not_a_cell(row, col, "another value"))?;
            }
        }
        Ok(())
    }

    fn refuse(&mut self, invalid: Invalid) -> io::Result<()> {
        self.index += 1;
        (self.sink)(Finding::Record(&mut Record::new(Place::Element(self.index - 1), Err(invalid))))
    }
}

/// `path` is the input's file, if the same bytes can be read again from it.
pub(super) fn read(
    source: impl Read,
    path: Option<&Path>,
    limits: BoardLimits,
    sink: &mut Sink,
) -> io::Result<()> {
    let mut source = BufReader::with_capacity(128 << 10, source);
    let (mut boards, mut offset) = (Boards { sink, index: 0, walls: Vec::new() }, 0u64);
    // `numpy.save` can be called on one file many times.
    loop {
        let array = header(&mut source, offset)
            .map_err(|error| unreadable(format!("cannot read it as .npy: {error}")))?;
        let Array { count, height, width, .. } = array;
        let read = match limits.check(height, width) {
            Err(invalid) => refuse_all(&array, &invalid, &mut source, &mut boards),
            Ok(()) if array.fortran => read_fortran(&array, &mut source, path, &mut boards),
            Ok(()) => read_c(&array, &mut source, &mut boards),
        };
        match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return boards.refuse(Invalid::malformed(format!(
                    "the file is cut short: its header promises {count} of {height}x{width}"
                )));
            }
            read => read?,
        }
        if source.fill_buf()?.is_empty() {
            return Ok(());
        }
        offset = array.data_offset + count * array.board_bytes();
    }
}

/// Skips this many bytes. Returns whether the source had that many.
fn pass_over(source: &mut impl Read, bytes: u64) -> io::Result<bool> {
    Ok(io::copy(&mut source.take(bytes), &mut io::sink())? == bytes)
}

fn refuse_all(
    array: &Array,
    invalid: &Invalid,
    source: &mut impl Read,
    boards: &mut Boards,
) -> io::Result<()> {
    if array.board_bytes() == 0 && array.count > MOST_EMPTY_BOARDS {
        let fault = format!("{invalid}, as are all {} of this array", array.count);
        return boards.refuse(Invalid::malformed(fault));
    }
    for left in (0..array.count).rev() {
        boards.refuse(invalid.clone())?;
        if !pass_over(source, array.board_bytes())? && left > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(())
}

fn header(source: &mut impl Read, offset: u64) -> io::Result<Array> {
    let mut bytes = vec![0; 10];
    source.read_exact(&mut bytes)?;
    if !bytes.starts_with(NPY_MAGIC) {
        return Err(unreadable("an array does not start with NumPy's signature"));
    }
    if bytes[6] > 1 {
        source.take(2).read_to_end(&mut bytes)?;
    }
    let length = bytes[8..].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    let text_start = bytes.len();
    source.take(length.min(HEADER_BYTES) as u64).read_to_end(&mut bytes)?;

    let (mut key, mut descr, mut order, mut shape) = (&b""[..], vec![], vec![], vec![]);
    for item in items(&bytes[text_start..]) {
        match (item, key) {
            (Item::Key(name), _) => key = name,
            (Item::Scalar(text), b"descr") => descr.push(Number::new(text)),
            (Item::Scalar(text), b"fortran_order") => order.push(cell_value(text)),
            (Item::Scalar(text), b"shape") => shape.push(text_of(text).parse::<u64>()),
            _ => {}
        }
    }
    let shape = shape.into_iter().collect::<Result<Vec<_>, _>>();
    let (&[Some(fortran)], Ok(shape), true) =
        (&order[..], shape, bytes.len() == text_start + length)
    else {
        return Err(unreadable("its header is damaged or cut short"));
    };
    let (count, height, width) = match shape[..] {
        [0] => (1, 0, 0),
        [height, width] => (1, height, width),
        [count, height, width] => (count, height, width),
        ref shape => {
            return Err(unreadable(format!(
                "the array has the shape {shape:?}; a board is 2-D, and a stack of boards 3-D"
            )));
        }
    };
    let Ok([Some(number)]) = <[_; 1]>::try_from(descr) else {
        return Err(unreadable("the array must be of bool, integer or float"));
    };
    Ok(Array { count, height, width, fortran, number, data_offset: offset + bytes.len() as u64 })
}

fn read_c(array: &Array, source: &mut BufReader<impl Read>, boards: &mut Boards) -> io::Result<()> {
    let layout =
        CellLayout::by_rows(Alphabet::NUMBERS, array.height as usize, array.width as usize);
    let (mut cells, mut raw, mut left) = (Vec::new(), Vec::new(), array.count);
    while left > 0 {
        // Only boards that have arrived are taken together, so that none waits for a later one.
        let count =
            (source.buffer().len().min(BYTES_AT_ONCE) as u64 / array.board_bytes()).clamp(1, left);
        cells.resize(count as usize * layout.height * layout.width, 0);
        array.number.read(source, &mut cells, &mut raw)?;
        boards.emit(&cells, layout)?;
        left -= count;
    }
    Ok(())
}

fn read_fortran(
    array: &Array,
    source: &mut impl Read,
    path: Option<&Path>,
    boards: &mut Boards,
) -> io::Result<()> {
    let (area, number_bytes) = (array.height * array.width, array.number.one.len() as u64);
    let per_pass = (CELLS_PER_PASS / area).max(1);
    if array.count <= per_pass {
        return read_pass(array, array.count, boards, |cells, raw| {
            array.number.read(source, cells, raw)
        });
    }
    let path = path.ok_or_else(|| {
        unreadable("a stack in Fortran order this large cannot be streamed; name its file, uncompressed, or save it in C order")
    })?;
    if !pass_over(source, array.count.saturating_mul(array.board_bytes()))? {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    for first in (0..array.count).step_by(per_pass as usize) {
        let (count, mut file) =
            (per_pass.min(array.count - first), BufReader::new(File::open(path)?));
        file.seek_relative((array.data_offset + first * number_bytes) as i64)?;
        read_pass(array, count, boards, |cells, raw| {
            cells.chunks_mut(count as usize).try_for_each(|cells| {
                array.number.read(&mut file, cells, raw)?;
                file.seek_relative(((array.count - count) * number_bytes) as i64)
            })
        })?;
    }
    Ok(())
}

/// Gathers `count` boards, and passes them on. `read` supplies the values in Fortran order: one
/// cell of every board, and then the next cell.
fn read_pass(
    array: &Array,
    count: u64,
    boards: &mut Boards,
    mut read: impl FnMut(&mut [u8], &mut Vec<u8>) -> io::Result<()>,
) -> io::Result<()> {
    let (count, height, width) = (count as usize, array.height as usize, array.width as usize);
    let (mut gathered, mut cells, mut raw) = (Vec::new(), Vec::new(), Vec::new());
    // A multiple of four, so that only the last step leaves a byte partly filled.
    let per_step = ((64 << 10) / count.max(1)).max(1).next_multiple_of(4);
    for first in (0..height * width).step_by(per_step) {
        cells.resize(per_step.min(height * width - first) * count, 0);
        read(&mut cells, &mut raw)?;
        let pack_four =
            |four: &[u8]| four.iter().rev().fold(0, |byte, &cell| byte << 2 | cell.min(NOT_A_CELL));
        gathered.extend(cells.chunks(4).map(pack_four));
    }
    cells.resize(height * width, 0);
    let by_rows = CellLayout::by_rows(Alphabet::NUMBERS, height, width);
    for board in 0..count {
        for (cell, at) in cells.iter_mut().zip((board..).step_by(count)) {
            *cell = gathered[at / 4] >> (2 * (at % 4)) & 3;
        }
        boards.emit(&cells, CellLayout { row_step: 1, cell_step: height, ..by_rows })?;
    }
    Ok(())
}
