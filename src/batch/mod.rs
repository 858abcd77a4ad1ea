//! The one type that carries puzzles from any door to the search, and the one rule for cutting it.

mod builder;
mod cutter;
mod groups;
mod piece;
#[cfg(feature = "client")]
mod stacks;
mod template;
#[cfg(test)]
pub(crate) mod tests;
mod weight;

pub use builder::BatchBuilder;
pub(crate) use cutter::Cutter;
pub(crate) use piece::Piece;
#[cfg(feature = "_binding")]
pub use stacks::rows_per_batch;
#[cfg(feature = "server")]
pub(crate) use template::Template;
#[cfg(feature = "client")]
pub use weight::BATCH_BYTES;
pub(crate) use weight::Capacity;

use crate::puzzle::{
    Attempt, Board, Cell, GOAL_BYTES, Invalid, Pose, Puzzle, START_BYTES, numbers_at,
};
use crate::search::Query;
use bytes::Bytes;
use std::ops::Range;
use std::sync::Arc;

/// Checked puzzles in order, with each invalid one kept in its place. Clones and slices share their
/// memory, and that may be a request's own bytes.
#[derive(Clone, Default)]
pub struct Batch {
    store: Arc<Store>,
    table: Arc<Table>,
    rows: Range<usize>,
}

/// What the segments refer to.
#[derive(Default)]
struct Store {
    /// Bytes that are viewed where they lie. An offset past their end is into `copied`.
    viewed: Bytes,
    copied: Vec<u8>,
    /// The ids that are not among the viewed bytes.
    copied_ids: Vec<u8>,
    attempts: Vec<Attempt>,
    refusals: Vec<Invalid>,
}

#[derive(Default)]
struct Table {
    segments: Vec<Segment>,
    /// The offset and length of each row's id. It ends after the last row that has one.
    ids: Vec<(u32, u32)>,
    /// False only if no two rows have the same board.
    may_repeat_a_board: bool,
}

/// Rows that are described together. A whole stack is one segment, if all of it is valid.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    first_row: u32,
    count: u32,
    /// No id of the segment is longer.
    id_bytes: u32,
    /// An error is the index of the refusal that all the rows share.
    puzzles: Result<Puzzles, u32>,
}

#[derive(Clone, Copy, PartialEq)]
struct Puzzles {
    height: u32,
    width: u32,
    /// The offset of the first board, and the bytes from each to the next: 0 for a shared board.
    walls: u32,
    step: u32,
    start: End<Pose>,
    goal: End<Cell>,
    with_path: bool,
    attempt: Option<u32>,
}

impl Puzzles {
    fn board_bytes(&self) -> usize {
        self.height as usize * self.width.div_ceil(8) as usize
    }
}

/// The start or the goal of a segment's puzzles.
#[derive(Clone, Copy, PartialEq)]
enum End<T> {
    Same(T),
    /// The offset of an array that has one for each puzzle, laid out as in a stack.
    Listed(u32),
}

impl<T> End<T> {
    fn skipping(self, bytes: usize) -> Self {
        if let Self::Listed(offset) = self { Self::Listed(offset + bytes as u32) } else { self }
    }
}

impl Segment {
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// Whether its rows ask for paths, if they are valid.
    pub fn with_path(&self) -> Option<bool> {
        self.puzzles.ok().map(|puzzles| puzzles.with_path)
    }

    /// Some of its rows, counted from its first.
    #[inline]
    pub fn part(self, rows: Range<usize>) -> Self {
        let puzzles = self.puzzles.map(|all| Puzzles {
            walls: all.walls + rows.start as u32 * all.step,
            start: all.start.skipping(rows.start * START_BYTES),
            goal: all.goal.skipping(rows.start * GOAL_BYTES),
            ..all
        });
        let first_row = self.first_row + rows.start as u32;
        Self { first_row, count: rows.len() as u32, puzzles, ..self }
    }
}

impl Store {
    /// The bytes from an offset on.
    #[inline(always)]
    fn bytes<'a>(&'a self, offset: u32, copied: &'a [u8]) -> &'a [u8] {
        match (offset as usize).checked_sub(self.viewed.len()) {
            Some(offset) => &copied[offset..],
            None => &self.viewed[offset as usize..],
        }
    }

    #[inline(always)]
    fn queries(&self, puzzles: Puzzles, count: usize) -> impl Iterator<Item = Query<'_>> {
        let Puzzles { height, width, step, with_path, .. } = puzzles;
        let walls = self.bytes(puzzles.walls, &self.copied);
        let board_bytes = puzzles.board_bytes();
        let attempt = puzzles.attempt.map(|index| &self.attempts[index as usize]);
        (0..count).map(move |index| {
            let start = match puzzles.start {
                End::Same(start) => start,
                End::Listed(offset) => {
                    let [row, col, vertical] = self.listed(offset, index);
                    Pose::new(row, col, vertical == 1)
                }
            };
            let goal = match puzzles.goal {
                End::Same(goal) => goal,
                End::Listed(offset) => {
                    let [row, col] = self.listed(offset, index);
                    Cell::new(row, col)
                }
            };
            let walls = &walls[index * step as usize..][..board_bytes];
            let board = Board::from_sound_bitmap(height, width, walls);
            Query { puzzle: Puzzle::from_checked(board, start, goal), with_path, attempt }
        })
    }

    #[inline(always)]
    fn listed<const N: usize>(&self, offset: u32, index: usize) -> [u32; N] {
        numbers_at(self.bytes(offset, &self.copied), index).expect("the builder has read it")
    }
}

impl Batch {
    /// Its rows, valid or not.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether it has no rows.
    #[cfg(feature = "client")]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// A row's id, in UTF-8. It is empty when there is none.
    #[inline]
    pub fn id(&self, row: usize) -> &[u8] {
        let id = self.table.ids.get(self.rows.start + row);
        id.map_or(&[], |&(offset, length)| {
            &self.store.bytes(offset, &self.store.copied_ids)[..length as usize]
        })
    }

    /// What a row asks, or why it is invalid.
    #[cfg(feature = "client")]
    pub fn get(&self, row: usize) -> Result<Query<'_>, &Invalid> {
        self.first_of(&self.segment_at(row))
    }

    pub(crate) fn slice(&self, rows: Range<usize>) -> Self {
        debug_assert!(rows.end <= self.len());
        Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }
    }

    #[inline]
    pub(crate) fn segments(&self) -> impl Iterator<Item = Segment> + Clone {
        self.segments_of(0..self.len())
    }

    #[inline]
    fn segments_of(&self, rows: Range<usize>) -> impl Iterator<Item = Segment> + Clone {
        let (segments, rows) =
            (&self.table.segments, self.rows.start + rows.start..self.rows.start + rows.end);
        let first = segments
            .partition_point(|segment| segment.first_row as usize + segment.len() <= rows.start);
        segments[first..].iter().map_while(move |segment| {
            let first = segment.first_row as usize;
            let own = rows.start.max(first)..rows.end.min(first + segment.len());
            match own.len() {
                0 => None,
                length if length == segment.len() => Some(*segment),
                _ => Some(segment.part(own.start - first..own.end - first)),
            }
        })
    }

    fn segment_at(&self, row: usize) -> Segment {
        self.segments_of(row..row + 1).next().expect("the row is in the batch")
    }

    #[inline]
    pub(crate) fn first_of(&self, segment: &Segment) -> Result<Query<'_>, &Invalid> {
        let puzzles = segment.puzzles.map_err(|index| &self.store.refusals[index as usize])?;
        Ok(self.store.queries(puzzles, 1).next().expect("one was asked for"))
    }

    /// A segment's queries, if it is valid.
    #[inline(always)]
    pub(crate) fn queries_of(
        &self,
        segment: &Segment,
    ) -> Option<impl Iterator<Item = Query<'_>> + use<'_>> {
        Some(self.store.queries(segment.puzzles.ok()?, segment.len()))
    }

    /// As `queries_of`, but faster for the usual segment, whose rows differ only in their walls.
    #[cfg(feature = "_pool")]
    #[inline(always)]
    pub(crate) fn append_queries<'a>(&'a self, segment: &Segment, queries: &mut Vec<Query<'a>>) {
        let Ok(puzzles) = segment.puzzles else { return };
        match (puzzles.start, puzzles.goal, puzzles.step as usize, self.first_of(segment)) {
            (End::Same(_), End::Same(_), step, Ok(first)) => {
                let (walls, bytes) =
                    (self.store.bytes(puzzles.walls, &self.store.copied), puzzles.board_bytes());
                let puzzle = |index| first.puzzle.with_storage(&walls[index * step..][..bytes]);
                queries.extend(
                    (0..segment.len()).map(|index| Query { puzzle: puzzle(index), ..first }),
                );
            }
            _ => queries.extend(self.store.queries(puzzles, segment.len())),
        }
    }

    /// The queries of its valid rows.
    #[cfg(feature = "client")]
    pub(crate) fn queries(&self) -> impl Iterator<Item = Query<'_>> {
        self.segments().filter_map(|segment| self.queries_of(&segment)).flatten()
    }

    /// Another batch from parts of this one, without their ids.
    fn made_of(&self, segments: impl Iterator<Item = Segment>) -> Self {
        let mut rows = 0;
        let renumbered = segments.map(|segment| {
            rows += segment.count;
            Segment { first_row: rows - segment.count, id_bytes: 0, ..segment }
        });
        let table =
            Table { segments: renumbered.collect(), ids: Vec::new(), may_repeat_a_board: true };
        Self { store: Arc::clone(&self.store), table: Arc::new(table), rows: 0..rows as usize }
    }
}
