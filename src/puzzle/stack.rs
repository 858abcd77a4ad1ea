//! Puzzles of one size in three arrays, laid out as the wire contract's `SolveStacksRequest`.

use super::Invalid;
use super::{Cell, Pose};
use std::ops::Range;

/// A start is three little-endian `u32`s, and a goal two.
pub(crate) const START_BYTES: usize = 12;
pub(crate) const GOAL_BYTES: usize = 8;

/// Puzzles on boards of one size. The boards, the starts and the goals are each given for every
/// puzzle, or once for all. A bad puzzle does not spoil the stack: it gets an invalid answer.
///
/// ```
/// use blockmove::{Board, Cell, Stack};
///
/// // Three queries that share a board and the usual start.
/// let board = Board::from_rows(["000", "010", "000"])?;
/// let goals = [Cell::new(0, 2), Cell::new(1, 1), Cell::new(2, 2)];
/// let stack = Stack::new(3, 3, 3, board.bitmap().to_vec())?.with_goals(&goals)?.with_paths();
/// # Ok::<(), blockmove::Invalid>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stack<S = Vec<u8>> {
    pub(crate) count: u32,
    pub(crate) height: u32,
    pub(crate) width: u32,
    pub(crate) walls: S,
    pub(crate) starts: S,
    pub(crate) goals: S,
    pub(crate) with_path: bool,
}

impl Stack {
    /// `walls` holds `count` bitmaps back to back, or one, each as [`crate::Board::from_bitmap`] takes it.
    /// Every puzzle has the usual start and goal.
    ///
    /// # Errors
    /// When `walls` has neither length.
    pub fn new(count: u32, height: u32, width: u32, walls: Vec<u8>) -> Result<Self, Invalid> {
        let (starts, goals) = Default::default();
        Self { count, height, width, walls, starts, goals, with_path: false }.checked()
    }

    /// Gives each puzzle its start, or all of them the same one.
    ///
    /// # Errors
    /// When there are more than one, but not one for each puzzle.
    pub fn with_starts(self, starts: &[Pose]) -> Result<Self, Invalid> {
        let numbers = starts.iter().flat_map(|start| [start.row, start.col, start.vertical.into()]);
        Self { starts: numbers.flat_map(u32::to_le_bytes).collect(), ..self }.checked()
    }

    /// Gives each puzzle its goal, or all of them the same one.
    ///
    /// # Errors
    /// When there are more than one, but not one for each puzzle.
    pub fn with_goals(self, goals: &[Cell]) -> Result<Self, Invalid> {
        let numbers = goals.iter().flat_map(|goal| [goal.row, goal.col]);
        Self { goals: numbers.flat_map(u32::to_le_bytes).collect(), ..self }.checked()
    }

    /// Asks for a shortest path for each puzzle, as well as its length.
    #[must_use]
    pub fn with_paths(self) -> Self {
        Self { with_path: true, ..self }
    }

    fn checked(self) -> Result<Self, Invalid> {
        self.check_lengths().map(|()| self)
    }
}

impl<S: AsRef<[u8]>> Stack<S> {
    pub(crate) fn board_bytes(&self) -> u64 {
        u64::from(self.height) * u64::from(self.width.div_ceil(8))
    }

    /// Some of its puzzles, borrowed. The lengths must have been checked.
    pub(crate) fn part(&self, range: Range<usize>) -> Stack<&[u8]> {
        let arrays = [
            (self.walls.as_ref(), self.board_bytes() as usize),
            (self.starts.as_ref(), START_BYTES),
            (self.goals.as_ref(), GOAL_BYTES),
        ];
        let [walls, starts, goals] = arrays.map(|(array, one)| match array.len() > one {
            true => &array[range.start * one..range.end * one],
            false => array,
        });
        let Self { height, width, with_path, .. } = *self;
        Stack { count: range.len() as u32, height, width, walls, starts, goals, with_path }
    }

    /// Checks that each array holds an item for every puzzle, or one for all.
    pub(crate) fn check_lengths(&self) -> Result<(), Invalid> {
        let Self { count, height, width, .. } = *self;
        let arrays = [
            ("walls", self.walls.as_ref(), self.board_bytes(), false),
            ("starts", self.starts.as_ref(), START_BYTES as u64, true),
            ("goals", self.goals.as_ref(), GOAL_BYTES as u64, true),
        ];
        for (field, bytes, one, is_optional) in arrays {
            let (found, each) = (bytes.len() as u128, u128::from(one) * u128::from(count));
            if count > 0 && found != each && found != one.into() && !(is_optional && found == 0) {
                let none = if is_optional { ", or 0 (the usual one)" } else { "" };
                return Err(Invalid::malformed(format!(
                    "{field} has {found} bytes, but for {count} puzzles of {height}x{width} it may \
                     have {each} (one for each) or {one} (one for all){none}"
                )));
            }
        }
        Ok(())
    }
}

/// Reads item `index` of a stack's array: three numbers for a start, or two for a goal.
#[inline(always)]
pub(crate) fn numbers_at<const N: usize>(array: &[u8], index: usize) -> Option<[u32; N]> {
    let items = array.as_chunks::<4>().0.as_chunks::<N>().0;
    items.get(index).map(|item| item.map(u32::from_le_bytes))
}
