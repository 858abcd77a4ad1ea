//! The cells of a NumPy array, read where they lie whatever their type.

use blockmove::binding::{self, RowPacker, is_cell, not_a_cell};
use blockmove::{Board, Invalid};
use numpy::{
    PyArray1, PyArray2, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use std::ops::Range;

pub trait Cells: Sync {
    /// A byte a cell: 0, 1, or more for one that is neither.
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> &'a [u8];

    /// Adds a row, or names its first bad cell.
    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid>;
}

trait Number: Copy + PartialEq + From<bool> + std::fmt::Debug + Sync {
    #[inline]
    fn to_byte(self) -> u8 {
        u8::from(self != false.into()) << u8::from(self != true.into())
    }

    fn narrow<'a>(cells: &'a [Self], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        scratch.extend(cells.iter().map(|cell| cell.to_byte()));
        scratch
    }
}

impl Number for f32 {}
impl Number for f64 {}

impl Number for u8 {
    fn narrow<'a>(cells: &'a [u8], _: &'a mut Vec<u8>) -> &'a [u8] {
        cells
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Number for $integer {
            fn narrow<'a>(cells: &'a [Self], scratch: &'a mut Vec<u8>) -> &'a [u8] {
                // Truncating is several times as fast as comparing.
                scratch.clear();
                match cells.iter().fold(0, |all, cell| all | cell) {
                    0 | 1 => scratch.extend(cells.iter().map(|&cell| cell as u8)),
                    _ => scratch.extend(cells.iter().map(|cell| cell.to_byte())),
                }
                scratch
            }
        }
    )*};
}
integers!(i8, u16, i16, u32, i32, u64, i64);

impl<T: Number> Cells for &[T] {
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        T::narrow(&self[range], scratch)
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        match self[row.clone()].iter().enumerate().find(|(_, cell)| cell.to_byte() > 1) {
            Some((col, cell)) => Err(not_a_cell(packer.height(), col, &format!("{cell:?}"))),
            None => packer.push_low_bits(self.bytes(row, &mut Vec::new())),
        }
    }
}

struct Text<'a>(&'a [u8]);

impl Cells for Text<'_> {
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        scratch.extend(self.0[range].iter().map(|&byte| if is_cell(byte) { byte & 1 } else { 2 }));
        scratch
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        packer.push_text(&self.0[row])
    }
}

/// NumPy takes any byte but 0 for true.
struct Bools<'a>(&'a [u8]);

impl Cells for Bools<'_> {
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let cells = &self.0[range];
        if cells.iter().fold(0, |all, cell| all | cell) <= 1 {
            return cells;
        }
        scratch.clear();
        scratch.extend(cells.iter().map(|&cell| cell.min(1)));
        scratch
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        packer.push_low_bits(self.bytes(row, &mut Vec::new()))
    }
}

/// Lends the cells of an array that `_boards.plain_cells` has made.
pub fn borrow(array: &Bound<PyAny>, is_text: bool, work: impl FnOnce(&dyn Cells)) -> PyResult<()> {
    if is_text {
        work(&Text(array.cast::<PyArray1<u8>>()?.try_readonly()?.as_slice()?));
        return Ok(());
    }
    if array.cast::<PyUntypedArray>()?.dtype().kind() == b'b' {
        // Rust's own bool may only be 0 or 1.
        let bytes = array.call_method1("view", (numpy::dtype::<u8>(array.py()),))?;
        work(&Bools(bytes.cast::<PyArrayDyn<u8>>()?.try_readonly()?.as_slice()?));
        return Ok(());
    }
    macro_rules! try_each {
        ($($number:ty),*) => {$(
            if let Ok(array) = array.cast::<PyArrayDyn<$number>>() {
                work(&array.try_readonly()?.as_slice()?);
                return Ok(());
            }
        )*};
    }
    try_each!(u8, i64, f64, i8, i32, f32, u16, i16, u32, u64);
    Err(PyTypeError::new_err("the cells are of no type that the engine reads"))
}

/// As [`borrow`], without the GIL.
pub fn with_cells(
    array: &Bound<PyAny>,
    is_text: bool,
    work: impl FnOnce(&dyn Cells) + Send,
) -> PyResult<()> {
    borrow(array, is_text, |cells| array.py().detach(|| work(cells)))
}

/// The height and the width, if a value is one board in an array of numbers.
pub fn size_of_board(value: &Bound<PyAny>) -> Option<[usize; 2]> {
    let array = value.cast::<PyUntypedArray>().ok()?;
    array.shape().try_into().ok().filter(|_| b"buif".contains(&array.dtype().kind()))
}

pub fn to_array<'py>(
    py: Python<'py>,
    board: &Board<impl AsRef<[u8]>>,
) -> PyResult<Bound<'py, PyArray2<u8>>> {
    let mut cells = Vec::new();
    binding::unpack(board, &mut cells);
    PyArray1::from_vec(py, cells).reshape([board.height() as usize, board.width() as usize])
}
