//! Many tasks in a few allocations. It is the batch that the command and the client pass between
//! threads, where an allocation for each small board would cost more than its search.

use crate::puzzle::{Attempt, Puzzle};
use crate::search::Query;
use std::ops::Range;

/// What any task counts for in a list's weight.
const WEIGHT_PER_TASK: usize = 128;

/// About the bytes that a board and its path take. A board that is sent once for many tasks weighs
/// by its search, and its path by the usual length, or else a large map would be sent again every
/// few queries.
#[inline]
pub(crate) fn board_weight(height: u32, width: u32, is_shared: bool, with_path: bool) -> usize {
    let cells = (height as usize).saturating_mul(width as usize);
    match is_shared {
        true => cells / 2048 + if with_path { cells / 256 } else { 0 },
        false => {
            height as usize * width.div_ceil(8) as usize + if with_path { cells / 4 } else { 0 }
        }
    }
}

#[derive(Default)]
pub struct TaskList {
    entries: Vec<Entry>,
    ids: String,
    /// The bitmaps, back to back. Tasks in a row with the same board share one copy.
    walls: Vec<u8>,
    weight: usize,
}

struct Entry {
    puzzle: Puzzle<Range<usize>>,
    id_end: usize,
    with_path: bool,
    attempt: Option<Box<Attempt>>,
}

impl TaskList {
    /// An empty list with room for as much as this one holds.
    pub fn successor(&self) -> Self {
        Self {
            entries: Vec::with_capacity(self.entries.len()),
            ids: String::with_capacity(self.ids.len()),
            walls: Vec::with_capacity(self.walls.len()),
            weight: 0,
        }
    }

    #[inline]
    pub fn push(&mut self, id: &str, Query { puzzle, with_path, attempt }: Query) {
        let (board, bitmap) = (puzzle.board(), puzzle.board().bitmap());
        // A small board is as quick to copy as to compare.
        let is_shared = bitmap.len() > 64 && self.walls.ends_with(bitmap);
        if !is_shared {
            self.walls.extend_from_slice(bitmap);
        }
        self.weight += board_weight(board.height(), board.width(), is_shared, with_path);
        self.weight +=
            WEIGHT_PER_TASK + id.len() + attempt.map_or(0, |attempt| attempt.moves.len());
        self.ids.push_str(id);
        self.entries.push(Entry {
            puzzle: puzzle.with_storage(self.walls.len() - bitmap.len()..self.walls.len()),
            id_end: self.ids.len(),
            with_path,
            attempt: attempt.cloned().map(Box::new),
        });
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[cfg(feature = "_binding")]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// About the bytes that the tasks and their answers take.
    pub fn weight(&self) -> usize {
        self.weight
    }

    #[inline]
    pub fn id(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].id_end);
        &self.ids[start..self.entries[index].id_end]
    }

    #[inline]
    pub fn query(&self, index: usize) -> Query<'_> {
        let Entry { puzzle, with_path, attempt, .. } = &self.entries[index];
        let puzzle = puzzle.with_storage(&self.walls[puzzle.storage().clone()]);
        Query { puzzle, with_path: *with_path, attempt: attempt.as_deref() }
    }

    /// Whether two tasks have the very same copy of a board.
    pub fn shares_board(&self, task: usize, other: usize) -> bool {
        self.entries[task].puzzle.storage() == self.entries[other].puzzle.storage()
    }

    pub fn queries(&self) -> Vec<Query<'_>> {
        (0..self.len()).map(|index| self.query(index)).collect()
    }
}
