//! Some rows of a call's columns, which a search thread makes into a batch.

use crate::boards::Boards;
use crate::process::warn_of;
use crate::values::{self, End, Setting};
use blockmove::binding::{self, Batch, BatchBuilder};
use blockmove::{Attempt, Board, Cell, Invalid, Pose, Puzzle, Query, Stack};
use numpy::{PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use std::ops::Range;

#[pyfunction]
pub fn rows_per_part(board_bytes: usize, shares_board: bool) -> usize {
    binding::rows_per_batch(board_bytes, shares_board)
}

/// Starts or goals as Python gives them: a row of numbers each, or any objects.
#[derive(FromPyObject)]
enum Given<'py> {
    Numbers(PyReadonlyArray2<'py, f64>),
    Objects(Vec<Bound<'py, PyAny>>),
}

/// A start or a goal for each row, or one for all.
pub struct Ends<T> {
    /// A value that cannot be read is stored as a place off every board.
    values: Vec<Option<T>>,
    /// The errors of the values that cannot be read, in order of row.
    faults: Vec<(usize, Invalid)>,
}

impl<T: End> Ends<T> {
    fn read(given: Given, notes: &mut Vec<String>) -> PyResult<Self> {
        let mut ends = Self { values: Vec::new(), faults: Vec::new() };
        let mut push = |end: Setting<T>| {
            let row = ends.values.len();
            ends.values.push(
                end.unwrap_or_else(|fault| (ends.faults.push((row, fault)), Some(T::NOWHERE)).1),
            );
        };
        match given {
            Given::Numbers(rows) => {
                rows.as_slice()?.chunks(rows.shape()[1]).map(T::from_numbers).for_each(push)
            }
            Given::Objects(objects) => {
                objects.iter().try_for_each(|end| T::from_object(end, notes).map(&mut push))?
            }
        }
        Ok(ends)
    }

    pub fn get(&self, row: usize) -> Setting<T> {
        let row = if self.values.len() == 1 { 0 } else { row };
        match self.faults.binary_search_by_key(&row, |&(row, _)| row) {
            Ok(index) => Err(self.faults[index].1.clone()),
            Err(_) => Ok(self.values[row]),
        }
    }

    /// The values for some rows, in the form that a stack takes.
    fn listed(&self, rows: Range<usize>, usual: T) -> Vec<T> {
        let values = if self.values.len() == 1 { &self.values } else { &self.values[rows] };
        values.iter().map(|end| end.unwrap_or(usual)).collect()
    }
}

#[pyclass(frozen, module = "blockmove._engine")]
pub struct Part {
    #[pyo3(get)]
    pub count: usize,
    /// One for each row, or one for all.
    pub boards: Py<Boards>,
    starts: Ends<Pose>,
    pub goals: Ends<Cell>,
    /// One for each row, or none.
    attempts: Vec<Setting<Attempt>>,
    pub with_path: bool,
}

#[pymethods]
impl Part {
    #[new]
    fn new(
        py: Python,
        count: usize,
        boards: Py<Boards>,
        starts: Given,
        goals: Given,
        attempts: Vec<Bound<PyAny>>,
        with_path: bool,
    ) -> PyResult<Self> {
        let mut notes = Vec::new();
        let (starts, goals) = (Ends::read(starts, &mut notes)?, Ends::read(goals, &mut notes)?);
        let attempts = attempts.iter().map(values::attempt).collect::<PyResult<_>>()?;
        warn_of(py, notes)?;
        Ok(Self { count, boards, starts, goals, attempts, with_path })
    }
}

/// One of `count` boards that lie one above the other.
pub fn one_of<'a>(
    boards: &'a Board<&[u8]>,
    count: usize,
    index: usize,
) -> Result<Board<&'a [u8]>, Invalid> {
    let bytes = boards.bitmap().len() / count;
    Board::from_bitmap(
        boards.height() / count as u32,
        boards.width(),
        &boards.bitmap()[index * bytes..][..bytes],
    )
}

/// A row's query, from its board, start, goal and attempt as they were read.
pub fn query<'a>(
    board: Result<Board<&'a [u8]>, Invalid>,
    (start, goal): (Setting<Pose>, Setting<Cell>),
    attempt: Option<&'a Setting<Attempt>>,
    with_path: bool,
    take: impl FnOnce(Result<Query, Invalid>),
) {
    let puzzle = board.and_then(|board| Puzzle::new(board, start?, goal?));
    take(puzzle.as_ref().map_err(Invalid::clone).and_then(|puzzle| {
        let mut query = Query::from(puzzle);
        query.with_path = with_path;
        query.attempt = attempt.map_or(Ok(&None), Result::as_ref).map_err(Invalid::clone)?.as_ref();
        Ok(query)
    }));
}

impl Part {
    pub fn shares_board(&self) -> bool {
        self.boards.get().__len__() < self.count
    }

    /// About how many cells its puzzles have in all.
    pub fn cells(&self) -> usize {
        self.boards.get().cells.saturating_mul(if self.shares_board() { self.count } else { 1 })
    }

    pub fn to_batch(&self, py: Python) -> PyResult<Batch> {
        let mut builder = BatchBuilder::default();
        // A stack is quicker, but it cannot hold attempts, or the error of a start or a goal that
        // could not be read.
        let may_stack = self.attempts.is_empty()
            && self.starts.faults.is_empty()
            && self.goals.faults.is_empty();
        self.boards.get().visit(py, &mut |rows, boards| {
            let given = rows.len();
            let rows = if self.shares_board() { 0..self.count } else { rows };
            if let (Ok(boards), true, 2..) = (&boards, may_stack, rows.len()) {
                let stack = self
                    .stack(rows, boards, given)
                    .expect("it has one of each for every row, or for all");
                return binding::push_stack(&mut builder, &stack);
            }
            let shared = boards.as_ref().ok().filter(|_| self.shares_board()).map(binding::share);
            for (index, row) in rows.enumerate() {
                let board = match (&shared, &boards) {
                    (Some(shared), _) => Ok(shared.board()),
                    (None, Ok(all)) => one_of(all, given, index),
                    (None, Err(invalid)) => Err(invalid.clone()),
                };
                let ends = (self.starts.get(row), self.goals.get(row));
                query(board, ends, self.attempts.get(row), self.with_path, |query| {
                    builder.push_on(shared.as_ref(), b"", query)
                });
            }
        })?;
        Ok(builder.finish())
    }

    fn stack(
        &self,
        rows: Range<usize>,
        boards: &Board<&[u8]>,
        given: usize,
    ) -> Result<Stack, Invalid> {
        let (height, width) = (boards.height() / given as u32, boards.width());
        let stack = Stack::new(rows.len() as u32, height, width, boards.bitmap().to_vec())?
            .with_starts(&self.starts.listed(rows.clone(), Pose::default()))?
            .with_goals(&self.goals.listed(rows, binding::corner(height, width)))?;
        Ok(if self.with_path { stack.with_paths() } else { stack })
    }
}
