//! Boards from Python objects, and from cells in NumPy's or Arrow's memory.

use crate::cells::{Cells, borrow, is_plain_array, size_of_board, with_cells};
use crate::objects::{from_object, missing, owned};
use crate::slabs::{self, Layout, Slab};
use crate::values::or_invalid;
use blockmove::binding::{self, BATCH_BYTES, BoardLimits, CellLayout, RowPacker, malformed};
use blockmove::{Board, Invalid};
use numpy::{PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyIterator, PyList, PyString, PyTuple};
use std::ops::Range;

/// A height and a width.
type Size = (usize, u32);

/// Cells of a wide type are narrowed to bytes about this many at a time, which stay in the fastest cache.
const CELLS_AT_ONCE: usize = 16 << 10;
/// Boards are passed on together, as one tall board of about this many bytes.
const BITMAP_BYTES_AT_ONCE: usize = 32 << 10;

/// How a call's boards are read.
#[pyclass(frozen, from_py_object, module = "blockmove._engine")]
#[derive(Clone, Copy)]
pub struct Rules {
    limits: BoardLimits,
    invert: bool,
}

#[pymethods]
impl Rules {
    /// Workers apply their own limits, which may be above the usual ones.
    #[new]
    fn new(is_for_workers: bool, invert: bool) -> Self {
        Self {
            limits: if is_for_workers { BoardLimits::HIGHEST } else { BoardLimits::LOCAL },
            invert,
        }
    }

    fn checked_size(&self, height: u64, width: u64) -> PyResult<(u64, u64)> {
        let checked = self.limits.check(height, width);
        checked.map(|()| (height, width)).map_err(|why| PyValueError::new_err(why.message))
    }
}

/// A sequence of boards.
#[pyclass(frozen, module = "blockmove._engine")]
pub struct Boards {
    source: Source,
    rules: Rules,
    count: usize,
    /// About how many cells the boards have in all.
    pub cells: usize,
}

enum Source {
    Packed(Vec<Result<Board, Invalid>>),
    Cells { cells: Py<PyAny>, is_text: bool, slabs: Vec<Slab> },
}

/// A callback that gets a range of rows, and their boards as one tall board. The boards have one
/// size.
pub type Visit<'a> = &'a mut (dyn FnMut(Range<usize>, Result<Board<&[u8]>, Invalid>) + Send);

#[pymethods]
impl Boards {
    /// Takes boards from an iterator until they would fill a batch, or there are `most` of them.
    #[staticmethod]
    fn of_objects(
        py: Python,
        objects: Bound<PyIterator>,
        most: usize,
        rules: Rules,
    ) -> PyResult<Self> {
        let (mut boards, mut cells, mut notes) = (Vec::new(), 0, Vec::new());
        for object in objects.take(most) {
            let board = rules.read(&object?, &mut notes)?;
            cells += board.as_ref().map_or(0, |board| 8 * board.bitmap().len());
            boards.push(board);
            if cells / 8 + boards.len() * size_of_val(&boards[0]) >= BATCH_BYTES {
                break;
            }
        }
        crate::process::warn_of(py, notes)?;
        Ok(Self { count: boards.len(), cells, source: Source::Packed(boards), rules })
    }

    #[staticmethod]
    fn of_stack(stack: Bound<PyUntypedArray>, rules: Rules) -> PyResult<Self> {
        let ([count, height, width], cells) = (stack.shape().try_into()?, stack.len());
        let layout = Layout::Rectangles { first: 0, size: [height, width] };
        let slabs = vec![Slab { rows: 0..count, layout }];
        let source = Source::Cells { cells: stack.into_any().unbind(), is_text: false, slabs };
        Ok(Self { source, rules, count, cells })
    }

    /// The offsets must rise, and stay inside what they point into. `missing` lists the null boards.
    #[staticmethod]
    fn of_lists(
        cells: Bound<PyUntypedArray>,
        is_text: bool,
        first_rows: PyReadonlyArray1<i64>,
        first_cells: PyReadonlyArray1<i64>,
        missing: Vec<usize>,
        rules: Rules,
    ) -> PyResult<Self> {
        // The offsets can outweigh small boards, so they are not kept while these wait for a thread.
        let slabs = slabs::of_lists(first_rows.as_slice()?, first_cells.as_slice()?, &missing);
        let (count, length) = (first_rows.len() - 1, cells.len());
        let source = Source::Cells { cells: cells.into_any().unbind(), is_text, slabs };
        Ok(Self { source, rules, count, cells: length })
    }

    pub fn __len__(&self) -> usize {
        self.count
    }

    /// The size of each board, or `None` if it cannot be read; and the error of the first such
    /// board.
    fn sizes(&self, py: Python) -> PyResult<(Vec<Option<Size>>, Option<String>)> {
        let (mut sizes, mut error) = (Vec::new(), None);
        self.visit(py, &mut |rows, boards| {
            let size = boards.map(|boards| (boards.height() as usize / rows.len(), boards.width()));
            sizes.resize(rows.end, size.as_ref().ok().copied());
            error = error.take().or(size.err().map(|invalid| invalid.message));
        })?;
        Ok((sizes, error))
    }
}

impl Boards {
    /// Packs the boards in order, without the GIL, and gives them to `visit`.
    pub fn visit(&self, py: Python, visit: Visit) -> PyResult<()> {
        let rules = self.rules;
        match &self.source {
            Source::Packed(boards) => {
                py.detach(|| {
                    for (row, board) in boards.iter().enumerate() {
                        visit(
                            row..row + 1,
                            board.as_ref().map(binding::view).map_err(Invalid::clone),
                        );
                    }
                });
                Ok(())
            }
            Source::Cells { cells, is_text, slabs } => {
                with_cells(cells.bind(py), *is_text, |cells| {
                    slabs.iter().for_each(|slab| rules.pack_slab(cells, slab, visit));
                })
            }
        }
    }
}

impl Rules {
    /// Reads one board: an array, text, a list of rows or an `Unreadable`. What the command would
    /// warn of is added to `notes`.
    pub fn read(
        self,
        value: &Bound<PyAny>,
        notes: &mut Vec<String>,
    ) -> PyResult<Result<Board, Invalid>> {
        static ONE_BOARD: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        // The usual kinds skip the conversion in Python, which takes longer than a small board's search.
        let array = value.cast::<PyUntypedArray>().ok().filter(|array| is_plain_array(array));
        if let Some(Ok(Some(read))) =
            array.filter(|array| array.is_c_contiguous()).map(|array| self.read_array(array))
        {
            return Ok(read);
        }
        let is_rows = value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyTuple>()
            || value.is_instance_of::<PyString>()
            || array.is_some_and(|array| array.dtype().kind() == b'O');
        let value = &match is_rows {
            true => value.clone(),
            false => {
                ONE_BOARD.import(value.py(), "blockmove._boards", "one_board")?.call1((value,))?
            }
        };
        if let Some(read) = self.read_array(value)? {
            return Ok(read);
        }
        let read = or_invalid(value.py(), "board", from_object(value, self.limits, notes))?;
        Ok(read.map(|board| if self.invert { binding::inverted(&board) } else { board }))
    }

    /// `None` unless it is an array of numbers with two axes.
    fn read_array(self, value: &Bound<PyAny>) -> PyResult<Option<Result<Board, Invalid>>> {
        let Some(size) = size_of_board(value) else { return Ok(None) };
        let mut read = None;
        borrow(value, false, |cells| {
            self.pack(cells, 0, 0..1, size, &mut |_, board| {
                read = Some(board.and_then(|board| owned(&board)))
            });
        })?;
        Ok(read)
    }

    /// Packs boards of one size, whose cells lie back to back from `first` on.
    fn pack(
        self,
        cells: &dyn Cells,
        first: usize,
        rows: Range<usize>,
        [height, width]: [usize; 2],
        visit: Visit,
    ) {
        if let Err(invalid) = self.limits.check(height as u64, width as u64) {
            return visit(rows, Err(invalid));
        }
        let (area, mut scratch, mut walls) = (height * width, Vec::new(), Vec::new());
        let pass_on = |some: Range<usize>, walls: &mut Vec<u8>, visit: Visit| {
            // If there are no boards, this fails, and there is nothing to pass on.
            match Board::from_bitmap((some.len() * height) as u32, width as u32, &walls[..]) {
                Ok(boards) if self.invert => {
                    visit(some, Ok(binding::view(&binding::inverted(&boards))))
                }
                Ok(boards) => visit(some, Ok(boards)),
                Err(_) => {}
            }
            walls.clear();
        };
        // The boards from `packed` up to `next` are in `walls`.
        let (mut packed, mut next) = (rows.start, rows.start);
        while next < rows.end {
            let (from, end) = (
                first + (next - rows.start) * area,
                rows.end.min(next + CELLS_AT_ONCE.div_ceil(area)),
            );
            let (mut bytes, alphabet) = cells.bytes(from..from + (end - next) * area, &mut scratch);
            loop {
                let sound = CellLayout::by_rows(alphabet, height, width).append(
                    bytes,
                    end - next,
                    area,
                    &mut walls,
                );
                next += sound;
                if next == end {
                    break;
                }
                pass_on(packed..next, &mut walls, visit);
                let from = first + (next - rows.start) * area;
                let lines = (0..height).map(|row| from + row * width..from + (row + 1) * width);
                visit(next..next + 1, Err(self.fault(cells, lines)));
                (bytes, packed, next) = (&bytes[(sound + 1) * area..], next + 1, next + 1);
            }
            if next == rows.end || walls.len() >= BITMAP_BYTES_AT_ONCE {
                pass_on(std::mem::replace(&mut packed, next)..next, &mut walls, visit);
            }
        }
    }

    fn pack_slab(self, cells: &dyn Cells, slab: &Slab, visit: Visit) {
        let rows = slab.rows.clone();
        match &slab.layout {
            Layout::Rectangles { first, size } => self.pack(cells, *first, rows, *size, visit),
            Layout::Missing => visit(rows, Err(missing())),
            Layout::Uneven(lines) => visit(rows, Err(self.fault(cells, lines.iter().cloned()))),
        }
    }

    /// The error for a board that could not be packed.
    #[cold]
    fn fault(self, cells: &dyn Cells, mut rows: impl Iterator<Item = Range<usize>>) -> Invalid {
        let mut packer = RowPacker::new(self.limits);
        let packed = rows
            .try_for_each(|row| cells.push_row(row, &mut packer))
            .and_then(|()| packer.finish());
        // Another thread may have corrected the array in the meantime.
        packed.err().unwrap_or_else(|| malformed("the board changed while it was read"))
    }
}
