//! The answers to some puzzles, in columns.

use super::query::Solution;
use crate::puzzle::{Invalid, Move, UNREACHABLE, Verdict};
use std::iter::Peekable;
use std::vec;

/// A column that holds a value for only some rows, as (row, value) pairs in order of row.
type Sparse<T> = Vec<(usize, T)>;

/// The answers to some puzzles. Most have only a move count, so the other columns are sparse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answers {
    /// Each puzzle's move count, or `UNREACHABLE` or `INVALID`.
    pub move_counts: Vec<i32>,
    /// The path of each solved puzzle that asked for one.
    pub paths: Sparse<Vec<Move>>,
    /// The verdict of each valid puzzle that had an attempt.
    pub verdicts: Sparse<Verdict>,
    /// The error of each invalid puzzle.
    pub invalid: Sparse<Invalid>,
}

impl Answers {
    pub(super) fn unreachable(rows: usize) -> Self {
        Self { move_counts: vec![UNREACHABLE; rows], ..Self::default() }
    }
}

impl Answers {
    pub(crate) fn len(&self) -> usize {
        self.move_counts.len()
    }

    #[inline]
    pub(crate) fn push(&mut self, answer: Result<Solution, Invalid>) {
        let row = self.len();
        match answer {
            Ok(Solution { move_count, path, verdict }) => {
                self.move_counts.push(move_count.map_or(UNREACHABLE, |count| count as i32));
                self.paths.extend(path.map(|path| (row, path)));
                self.verdicts.extend(verdict.map(|verdict| (row, verdict)));
            }
            Err(invalid) => {
                self.move_counts.push(crate::puzzle::INVALID);
                self.invalid.push((row, invalid));
            }
        }
    }

    pub(crate) fn append(&mut self, later: Self) {
        fn append<T>(column: &mut Sparse<T>, later: Sparse<T>, first: usize) {
            column.extend(later.into_iter().map(|(row, value)| (first + row, value)));
        }
        let first = self.len();
        self.move_counts.extend(later.move_counts);
        append(&mut self.paths, later.paths, first);
        append(&mut self.verdicts, later.verdicts, first);
        append(&mut self.invalid, later.invalid, first);
    }

    /// Keeps the first `rows`, and returns the others.
    pub(crate) fn split_off(&mut self, rows: usize) -> Self {
        fn split<T>(column: &mut Sparse<T>, rows: usize) -> Sparse<T> {
            let later = column.drain(column.partition_point(|&(row, _)| row < rows)..);
            later.map(|(row, value)| (row - rows, value)).collect()
        }
        if rows == 0 {
            return std::mem::take(self);
        }
        Self {
            move_counts: self.move_counts.split_off(rows.min(self.len())),
            paths: split(&mut self.paths, rows),
            verdicts: split(&mut self.verdicts, rows),
            invalid: split(&mut self.invalid, rows),
        }
    }
}

impl IntoIterator for Answers {
    type Item = Result<Solution, Invalid>;
    type IntoIter = Rows;

    fn into_iter(self) -> Rows {
        Rows {
            move_counts: self.move_counts.into_iter().enumerate(),
            paths: self.paths.into_iter().peekable(),
            verdicts: self.verdicts.into_iter().peekable(),
            invalid: self.invalid.into_iter().peekable(),
        }
    }
}

type Remaining<T> = Peekable<vec::IntoIter<(usize, T)>>;

/// An iterator over the rows of [`Answers`].
#[derive(Clone, Debug)]
pub struct Rows {
    move_counts: std::iter::Enumerate<vec::IntoIter<i32>>,
    paths: Remaining<Vec<Move>>,
    verdicts: Remaining<Verdict>,
    invalid: Remaining<Invalid>,
}

impl Iterator for Rows {
    type Item = Result<Solution, Invalid>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        #[inline(always)]
        fn take<T>(column: &mut Remaining<T>, row: usize) -> Option<T> {
            if column.peek()?.0 == row { column.next().map(|(_, value)| value) } else { None }
        }
        let (row, count) = self.move_counts.next()?;
        Some(match take(&mut self.invalid, row) {
            Some(invalid) => Err(invalid),
            None => Ok(Solution {
                move_count: count.try_into().ok(),
                path: take(&mut self.paths, row),
                verdict: take(&mut self.verdicts, row),
            }),
        })
    }
}

/// An iterator of one [`Solution`] for each query of a batch, in order.
#[derive(Clone, Debug)]
pub struct Solutions(Rows);

impl Solutions {
    pub(super) fn new(answers: Answers) -> Self {
        Self(answers.into_iter())
    }
}

impl Iterator for Solutions {
    type Item = Solution;

    #[inline(always)]
    fn next(&mut self) -> Option<Solution> {
        // A query is valid by construction.
        self.0.next()?.ok()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.move_counts.size_hint()
    }
}

impl ExactSizeIterator for Solutions {}
