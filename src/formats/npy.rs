//! NumPy's `.npy` files: one board, or a stack of them, read a few at a time.

use super::{Files, Place, Record, Sink, not_a_cell, unreadable};
use crate::puzzle::{Board, BoardLimits, CellLayout, Invalid};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

const HEADER_BYTES: usize = 4096;
/// In Fortran order every board is spread over the whole file. A file is read in passes that
/// each hold this many cells; a pipe cannot be, so it must fit the second limit.
const CELLS_PER_PASS: u64 = 16 << 20;
const PIPED_CELLS: u64 = 256 << 20;
/// Stands for any value but 0 and 1.
const NOT_A_CELL: u8 = 2;

struct Array {
    count: u64,
    height: u64,
    width: u64,
    fortran: bool,
    item: Item,
    data_offset: u64,
}

/// How 0 and 1 are written.
struct Item {
    one: Vec<u8>,
    /// A float's `-0.0`.
    other_zero: Vec<u8>,
}

impl Item {
    fn new(dtype: &DType) -> Option<Self> {
        let DType::Plain(kind) = dtype else { return None };
        let size = kind.num_bytes().filter(|size| (1..=8).contains(size))?;
        let (one, other_zero): (u64, u64) = match (kind.type_char(), size) {
            (TypeChar::Bool | TypeChar::Int | TypeChar::Uint, _) => (1, 0),
            (TypeChar::Float, 2) => (0x3C00, 1 << 15),
            (TypeChar::Float, 4) => (1f32.to_bits().into(), 1 << 31),
            (TypeChar::Float, 8) => (1f64.to_bits(), 1 << 63),
            _ => return None,
        };
        let bytes = |value: u64| match kind.endianness() {
            Endianness::Big => value.to_be_bytes()[8 - size..].to_vec(),
            _ => value.to_le_bytes()[..size].to_vec(),
        };
        Some(Self { one: bytes(one), other_zero: bytes(other_zero) })
    }

    /// Fills `cells` with the next values: 0, 1, or anything higher for a value that is neither.
    fn read(&self, source: &mut impl Read, cells: &mut [u8], raw: &mut Vec<u8>) -> io::Result<()> {
        let size = self.one.len();
        if size == 1 {
            return source.read_exact(cells);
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
        for (cell, &value) in cells.iter_mut().zip(raw.as_chunks::<SIZE>().0) {
            let known = (value == one) | (value == [0; SIZE]) | (value == other_zero);
            *cell = u8::from(value == one) | (u8::from(!known) * NOT_A_CELL);
        }
    }
}

pub(super) fn read(source: impl Read, mut files: Files, sink: Sink) -> io::Result<()> {
    let mut source = BufReader::with_capacity(128 << 10, source);
    let mut index = 0;
    // `numpy.save` can be called on one file many times.
    loop {
        let array = header(&mut source)
            .map_err(|error| unreadable(format!("cannot read it as .npy: {error}")))?;
        let mut emit = |board: Result<Board<&[u8]>, Invalid>| {
            index += 1;
            sink(&mut Record::lending(Place::Element(index - 1), board))
        };
        if let Err(invalid) = BoardLimits::DEFAULT.check(array.height, array.width) {
            return emit(Err(invalid));
        }
        let read = if array.fortran {
            read_fortran(&array, &mut source, files, &mut emit)
        } else {
            read_c(&array, &mut source, &mut emit)
        };
        match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                let Array { count, height, width, .. } = array;
                return emit(Err(Invalid::malformed(format!(
                    "the file is cut short: its header promises {count} of {height}x{width}"
                ))));
            }
            read => read?,
        }
        if source.fill_buf()?.is_empty() {
            return Ok(());
        }
        files = Files::WorkingDirectory;
    }
}

fn header(source: &mut impl Read) -> io::Result<Array> {
    let mut bytes = vec![0; 10];
    source.read_exact(&mut bytes)?;
    if !bytes.starts_with(MAGIC) {
        return Err(unreadable("an array does not start with NumPy's signature"));
    }
    if bytes[6] > 1 {
        source.take(2).read_to_end(&mut bytes)?;
    }
    let (text_start, length) = (
        bytes.len(),
        bytes[8..].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte)),
    );
    source.take(length.min(HEADER_BYTES) as u64).read_to_end(&mut bytes)?;

    // npyz trusts a header: it allocates by its length, recurses, and multiplies its sizes.
    let text = &bytes[text_start..];
    let count = |wanted: fn(&u8) -> bool| text.iter().filter(|byte| wanted(byte)).count();
    let unsupported =
        || unreadable("the array must be of bool, integer or float, and of a possible size");
    if length > HEADER_BYTES
        || count(|byte| b"[({".contains(byte)) > 2
        || count(u8::is_ascii_digit) > 19
        || count(|byte| b"xX".contains(byte)) > 0
    {
        return Err(unsupported());
    }
    let header = NpyHeader::from_reader(&bytes[..])?;
    let (count, height, width) = match *header.shape() {
        [height, width] => (1, height, width),
        [count, height, width] => (count, height, width),
        ref shape => {
            return Err(unreadable(format!(
                "the array has the shape {shape:?}; a board is 2-D, and a stack of boards 3-D"
            )));
        }
    };
    let item = Item::new(&header.dtype()).ok_or_else(unsupported)?;
    Ok(Array {
        count,
        height,
        width,
        fortran: header.order() == Order::Fortran,
        item,
        data_offset: bytes.len() as u64,
    })
}

type Emit<'a> = &'a mut dyn FnMut(Result<Board<&[u8]>, Invalid>) -> io::Result<()>;

fn read_c(array: &Array, source: &mut impl Read, emit: Emit) -> io::Result<()> {
    let (mut cells, mut raw) = (vec![0; (array.height * array.width) as usize], Vec::new());
    let mut walls = Vec::new();
    for _ in 0..array.count {
        array.item.read(source, &mut cells, &mut raw)?;
        emit(pack(&cells, array, &mut walls))?;
    }
    Ok(())
}

fn read_fortran(array: &Array, source: &mut impl Read, files: Files, emit: Emit) -> io::Result<()> {
    let (height, width) = (array.height as usize, array.width as usize);
    let (area, item_bytes) = (array.height * array.width, array.item.one.len() as u64);
    let total = array.count.saturating_mul(area);
    let mut file = match files {
        Files::Around(path) if total > CELLS_PER_PASS => Some(File::open(path)?),
        _ if total <= PIPED_CELLS => None,
        _ => {
            return Err(unreadable(
                "a stack in Fortran order this large cannot be streamed; name its file, or save it in C order",
            ));
        }
    };
    let per_pass = if file.is_some() { (CELLS_PER_PASS / area).max(1) } else { array.count.max(1) };
    let (mut spread, mut cells, mut raw) = (Vec::new(), vec![0; height * width], Vec::new());
    for first in (0..array.count).step_by(per_pass as usize) {
        let boards = per_pass.min(array.count - first) as usize;
        spread.clear();
        for cell in 0..area {
            let filled = spread.len();
            spread.resize(filled + boards, 0);
            match &mut file {
                Some(file) => {
                    let offset = cell
                        .saturating_mul(array.count)
                        .saturating_add(first)
                        .saturating_mul(item_bytes);
                    file.seek(SeekFrom::Start(offset.saturating_add(array.data_offset)))?;
                    array.item.read(file, &mut spread[filled..], &mut raw)?;
                }
                None => array.item.read(source, &mut spread[filled..], &mut raw)?,
            }
        }
        for board in 0..boards {
            for (index, &value) in spread[board..].iter().step_by(boards).enumerate() {
                cells[index % height * width + index / height] = value;
            }
            emit(pack(&cells, array, &mut Vec::new()))?;
        }
    }
    if file.is_some() {
        io::copy(&mut source.take(total.saturating_mul(item_bytes)), &mut io::sink())?;
    }
    Ok(())
}

#[inline]
fn pack<'a>(
    cells: &[u8],
    array: &Array,
    walls: &'a mut Vec<u8>,
) -> Result<Board<&'a [u8]>, Invalid> {
    let (height, width) = (array.height as usize, array.width as usize);
    if cells.iter().fold(0, |all, cell| all | cell) > 1 {
        let index = cells.iter().position(|&cell| cell > 1).unwrap_or_default();
        return Err(not_a_cell(index / width, index % width, "another value"));
    }
    Ok(Board::pack(cells, CellLayout { height, width, row_step: width, cell_step: 1 }, walls))
}
