//! A compact description of consecutive rows of a batch.

use crate::puzzle::{Cell, GOAL_BYTES, Pose, START_BYTES};
use crate::search::BoardId;
use std::ops::Range;

/// Rows that differ only in their `Listed` parts. A whole stack of valid puzzles can be one
/// segment.
#[derive(Clone, Copy)]
pub(crate) struct Segment {
    pub(super) first_row: u32,
    pub(super) count: u32,
    /// An upper bound on the length of the rows' ids.
    pub(super) id_bytes: u32,
    /// For invalid rows, this is the index in `Store::refusals` of the error that they share.
    pub(super) puzzles: Result<Puzzles, u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Puzzles {
    pub height: u32,
    pub width: u32,
    pub walls: Walls,
    pub start: StartOrGoal<Pose>,
    pub goal: StartOrGoal<Cell>,
    pub with_path: bool,
    pub attempt: Option<u32>,
}

impl Puzzles {
    pub fn board_bytes(&self) -> usize {
        self.height as usize * self.width.div_ceil(8) as usize
    }
}

/// The boards of a segment's puzzles.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Walls {
    Shared(BoardId),
    /// A bitmap for each puzzle: the offset of the first, and the bytes from each to the next.
    Listed {
        offset: u32,
        step: u32,
    },
}

/// The start or the goal of a segment's puzzles.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum StartOrGoal<T> {
    Same(T),
    /// The offset of an array that has one for each puzzle, laid out as in a stack.
    Listed(u32),
}

impl<T> StartOrGoal<T> {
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

    /// The id of its rows' board, if that is shared. Rows with the same id have the same board.
    #[inline]
    pub fn board_id(&self) -> Option<BoardId> {
        match self.puzzles {
            Ok(Puzzles { walls: Walls::Shared(id), .. }) => Some(id),
            _ => None,
        }
    }

    /// Some of its rows, counted from its first.
    #[inline]
    pub fn part(self, rows: Range<usize>) -> Self {
        let puzzles = self.puzzles.map(|all| Puzzles {
            walls: match all.walls {
                Walls::Listed { offset, step } => {
                    Walls::Listed { offset: offset + rows.start as u32 * step, step }
                }
                shared => shared,
            },
            start: all.start.skipping(rows.start * START_BYTES),
            goal: all.goal.skipping(rows.start * GOAL_BYTES),
            ..all
        });
        let first_row = self.first_row + rows.start as u32;
        Self { first_row, count: rows.len() as u32, puzzles, ..self }
    }
}
