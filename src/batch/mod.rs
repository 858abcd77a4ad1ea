//! `Batch`, the one type that carries puzzles from any front end to the search, and the code that
//! cuts it into pieces. A *row* of a batch is one puzzle, valid or not.
//!
//! 1. A front end (the command, Python, the Rust client or gRPC) fills a `BatchBuilder`. That
//!    checks each puzzle, keeps an invalid one in its place, and gives a `BoardId` to each board
//!    that rows may share. Consecutive rows that are alike make one `Segment`.
//! 2. `Cutter` groups the queries by board and by goal, and cuts the batch into `Piece`s by their
//!    `Weight`: about a millisecond of work for a search thread, or about 512 KiB for a worker.
//! 3. `Solver::solve` searches a piece on the pool. Or the piece is sent to a worker, where these
//!    steps begin again.
//! 4. `Piece::answers` adds the errors of invalid rows, and the answers that earlier pieces found.
//!    `ordered` returns the pieces' answers in order, and its bound slows the front end's reading.
//! 5. The front end writes the answers out.
//!
//! One future or stream owns all of a job's or a call's work. Dropping it drops the queued pieces,
//! stops the running ones and frees their memory.

mod builder;
mod cutter;
mod groups;
mod piece;
mod segment;
mod stacks;
mod template;
#[cfg(test)]
pub(crate) mod tests;
mod weight;

pub use builder::BatchBuilder;
pub(crate) use cutter::Cutter;
pub(crate) use piece::Piece;
pub(crate) use segment::Segment;
pub use stacks::rows_per_batch;
pub(crate) use template::Template;
pub use weight::BATCH_BYTES;
pub(crate) use weight::Capacity;

use crate::puzzle::{Attempt, Board, Cell, Invalid, Pose, Puzzle, numbers_at};
use crate::search::{BoardIndex, Query, SharedBoard};
use bytes::Bytes;
use segment::{Puzzles, StartOrGoal, Walls};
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
    /// Bytes that the batch borrows, such as a request's. An offset past their end points into
    /// `copied`.
    viewed: Bytes,
    copied: Vec<u8>,
    /// The boards that rows may share. All other boards are in `viewed` or `copied`.
    boards: BoardIndex<Bytes>,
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
    /// An upper bound on the rows that have a `BoardId`. If it is no more than the number of
    /// boards, no board repeats.
    shared_rows: usize,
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

    /// The bytes from the first puzzle's bitmap on, and the step from each bitmap to the next.
    #[inline(always)]
    fn bitmaps(&self, walls: Walls) -> (&[u8], usize) {
        match walls {
            Walls::Shared(id) => (self.boards.get(id).board().into_storage(), 0),
            Walls::Listed { offset, step } => (self.bytes(offset, &self.copied), step as usize),
        }
    }

    #[inline(always)]
    fn queries(&self, puzzles: Puzzles, count: usize) -> impl Iterator<Item = Query<'_>> {
        let Puzzles { height, width, with_path, .. } = puzzles;
        let (walls, step) = self.bitmaps(puzzles.walls);
        let board_bytes = puzzles.board_bytes();
        let attempt = puzzles.attempt.map(|index| &self.attempts[index as usize]);
        (0..count).map(move |index| {
            let start = match puzzles.start {
                StartOrGoal::Same(start) => start,
                StartOrGoal::Listed(offset) => {
                    let [row, col, vertical] = self.listed(offset, index);
                    Pose::new(row, col, vertical == 1)
                }
            };
            let goal = match puzzles.goal {
                StartOrGoal::Same(goal) => goal,
                StartOrGoal::Listed(offset) => {
                    let [row, col] = self.listed(offset, index);
                    Cell::new(row, col)
                }
            };
            let walls = &walls[index * step..][..board_bytes];
            let board = Board::from_checked_bitmap(height, width, walls);
            Query { puzzle: Puzzle::from_checked(board, start, goal), with_path, attempt }
        })
    }

    #[inline(always)]
    fn listed<const N: usize>(&self, offset: u32, index: usize) -> [u32; N] {
        numbers_at(self.bytes(offset, &self.copied), index).expect("the builder has read it")
    }
}

impl Batch {
    /// How many rows it has, valid or not.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether it has no rows.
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

    /// A row's query, or its error if it is invalid.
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

    /// Like `queries_of`, but faster for the usual segment, whose rows differ only in their walls.
    #[inline(always)]
    pub(crate) fn append_queries<'a>(&'a self, segment: &Segment, queries: &mut Vec<Query<'a>>) {
        let Ok(puzzles) = &segment.puzzles else { return };
        match (puzzles.start, puzzles.goal, self.first_of(segment)) {
            (StartOrGoal::Same(_), StartOrGoal::Same(_), Ok(first)) => {
                let ((walls, step), bytes) =
                    (self.store.bitmaps(puzzles.walls), puzzles.board_bytes());
                let puzzle = |index| first.puzzle.with_storage(&walls[index * step..][..bytes]);
                queries.extend(
                    (0..segment.len()).map(|index| Query { puzzle: puzzle(index), ..first }),
                );
            }
            _ => queries.extend(self.store.queries(*puzzles, segment.len())),
        }
    }

    /// The board that a segment's rows share, if they have a `BoardId`.
    pub(crate) fn shared_board(&self, segment: &Segment) -> Option<&SharedBoard<Bytes>> {
        Some(self.store.boards.get(segment.board_id()?))
    }

    /// The queries of its valid rows.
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
        let table = Table {
            segments: renumbered.collect(),
            ids: Vec::new(),
            shared_rows: self.table.shared_rows,
        };
        Self { store: Arc::clone(&self.store), table: Arc::new(table), rows: 0..rows as usize }
    }
}
