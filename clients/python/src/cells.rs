//! Reads the cells of a NumPy array in place, whatever their type.

use blockmove::binding::{self, Alphabet, RowPacker, narrow, not_a_cell};
use blockmove::{Board, Invalid};
use numpy::{
    Element, PyArray1, PyArray2, PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyUntypedArray,
    PyUntypedArrayMethods,
};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::ops::Range;

pub trait Cells: Sync {
    /// The cells in `range` as a byte each, and the alphabet of those bytes.
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> (&'a [u8], Alphabet);

    /// Adds a row, or names its first bad cell.
    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid>;
}

trait Number: Element + Copy + PartialEq + From<bool> + std::fmt::Debug + Sync {
    /// Converts cells to bytes: 0, 1, or more for a value that is neither.
    fn as_bytes<'a>(cells: &'a [Self], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.resize(cells.len(), 0);
        narrow(cells, [false.into(); 2], true.into(), scratch);
        scratch
    }
}

impl Number for u8 {
    fn as_bytes<'a>(cells: &'a [u8], _: &'a mut Vec<u8>) -> &'a [u8] {
        cells
    }
}

/// Runs `$body` with `$number` as each type that cells may have, the usual ones first.
macro_rules! for_each_number {
    ($number:ident => $body:expr) => {
        for_each_number!($number => $body; u8, i64, f64, i8, i32, f32, u16, i16, u32, u64)
    };
    ($number:ident => $body:expr; $($each:ty),*) => {{$({
        type $number = $each;
        $body
    })*}};
}

macro_rules! wide_numbers {
    ($($number:ty),*) => {$(impl Number for $number {})*};
}
wide_numbers!(i64, f64, i8, i32, f32, u16, i16, u32, u64);

impl<T: Number> Cells for &[T] {
    fn bytes<'a>(&'a self, range: Range<usize>, scratch: &'a mut Vec<u8>) -> (&'a [u8], Alphabet) {
        (T::as_bytes(&self[range], scratch), Alphabet::NUMBERS)
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        let (row, mut scratch) = (&self[row], Vec::new());
        let bytes = T::as_bytes(row, &mut scratch);
        match bytes.iter().position(|&byte| byte > 1) {
            Some(col) => Err(not_a_cell(packer.height(), col, &format!("{:?}", row[col]))),
            None => packer.push_low_bits(bytes),
        }
    }
}

struct Text<'a>(&'a [u8]);

impl Cells for Text<'_> {
    fn bytes<'a>(&'a self, range: Range<usize>, _: &'a mut Vec<u8>) -> (&'a [u8], Alphabet) {
        (&self.0[range], Alphabet::TEXT)
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        packer.push_text(&self.0[row])
    }
}

/// NumPy's booleans are read as bytes, since NumPy takes any byte but 0 for true, and Rust's `bool`
/// may only be 0 or 1.
struct Bools<'a>(&'a [u8]);

impl Cells for Bools<'_> {
    fn bytes<'a>(&'a self, range: Range<usize>, _: &'a mut Vec<u8>) -> (&'a [u8], Alphabet) {
        (&self.0[range], Alphabet::BOOLEANS)
    }

    fn push_row(&self, row: Range<usize>, packer: &mut RowPacker) -> Result<(), Invalid> {
        packer.push_low_bits(&Vec::from_iter(self.0[row].iter().map(|&cell| cell.min(1))))
    }
}

/// Lends the cells of an array that `_boards.plain_cells` has made.
pub fn borrow(array: &Bound<PyAny>, is_text: bool, work: impl FnOnce(&dyn Cells)) -> PyResult<()> {
    if is_text {
        work(&Text(array.cast::<PyArray1<u8>>()?.try_readonly()?.as_slice()?));
        return Ok(());
    }
    if array.cast::<PyUntypedArray>()?.dtype().kind() == b'b' {
        let bytes =
            array.call_method1(intern!(array.py(), "view"), (numpy::dtype::<u8>(array.py()),))?;
        work(&Bools(bytes.cast::<PyArrayDyn<u8>>()?.try_readonly()?.as_slice()?));
        return Ok(());
    }
    for_each_number!(T => if let Ok(array) = array.cast::<PyArrayDyn<T>>() {
        work(&array.try_readonly()?.as_slice()?);
        return Ok(());
    });
    Err(PyTypeError::new_err("the cells are of no type that the engine reads"))
}

/// Like [`borrow`], but `work` runs without the GIL.
pub fn with_cells(
    array: &Bound<PyAny>,
    is_text: bool,
    work: impl FnOnce(&dyn Cells) + Send,
) -> PyResult<()> {
    borrow(array, is_text, |cells| array.py().detach(|| work(cells)))
}

/// A byte for each cell, if the rows are plain arrays of one type and `width`, as pandas has them from Parquet.
pub fn of_arrays(rows: &[Bound<PyAny>], width: usize) -> Option<(Vec<u8>, Alphabet)> {
    fn plain<'a, 'py, T: Element>(
        row: &'a Bound<'py, PyAny>,
        width: usize,
    ) -> Option<&'a Bound<'py, PyArray1<T>>> {
        row.cast::<PyArray1<T>>().ok().filter(|row| is_plain_array(row) && row.len() == width)
    }
    let (first, mut cells, mut scratch) =
        (rows.first()?, Vec::with_capacity(rows.len() * width), Vec::new());
    for_each_number!(T => if plain::<T>(first, width).is_some() {
        for row in rows {
            // A copy costs less than registering a borrow.
            cells.extend_from_slice(T::as_bytes(&plain::<T>(row, width)?.to_vec().ok()?, &mut scratch));
        }
        return Some((cells, Alphabet::NUMBERS));
    });
    let to_bytes =
        plain::<bool>(first, width)?.get_type().getattr(intern!(first.py(), "tobytes")).ok()?;
    for row in rows {
        let bytes = to_bytes.call1((plain::<bool>(row, width)?,)).ok()?;
        cells.extend_from_slice(bytes.cast::<PyBytes>().ok()?.as_bytes());
    }
    Some((cells, Alphabet::BOOLEANS))
}

/// Whether a value is exactly an `ndarray`. A subclass may have a mask.
pub fn is_plain_array(value: &Bound<PyAny>) -> bool {
    value.is_exact_instance_of::<PyUntypedArray>()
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
