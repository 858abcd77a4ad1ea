//! Puzzles of one size in three arrays, laid out as the wire contract's `SolveStacksRequest`.

use super::board::is_padding_clear;
use super::{Board, BoardLimits, Cell, Invalid, Pose, Puzzle, PuzzleRef, Template};
use std::ops::Range;

/// A start is three little-endian `u32`s, and a goal two.
pub(crate) const START_BYTES: usize = 12;
pub(crate) const GOAL_BYTES: usize = 8;

/// What stands in an array of move counts where there is none.
pub const UNREACHABLE: i32 = -1;
pub const INVALID: i32 = -2;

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
    /// `walls` holds `count` bitmaps back to back, or one, each as [`Board::from_bitmap`] takes it.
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
        self.view().check_lengths().map(|()| self)
    }

    pub(crate) fn view(&self) -> Stack<&[u8]> {
        self.map_storage(|bytes| &bytes[..])
    }
}

impl<S> Stack<S> {
    #[inline]
    pub(crate) fn map_storage<'a, T>(&'a self, convert: impl Fn(&'a S) -> T) -> Stack<T> {
        let Self { count, height, width, with_path, .. } = *self;
        let [walls, starts, goals] = [&self.walls, &self.starts, &self.goals].map(convert);
        Stack { count, height, width, walls, starts, goals, with_path }
    }
}

impl<'a> Stack<&'a [u8]> {
    pub(crate) fn board_bytes(&self) -> u64 {
        u64::from(self.height) * u64::from(self.width.div_ceil(8))
    }

    pub(crate) fn shares_board(&self) -> bool {
        self.walls.len() as u64 == self.board_bytes()
    }

    /// A stack of some of its puzzles. The lengths must have been checked.
    pub(crate) fn part(&self, range: Range<usize>) -> Stack {
        let cut = |array: &[u8], one: usize| match array.len() {
            length if length <= one => array.to_vec(),
            _ => array[range.start * one..range.end * one].to_vec(),
        };
        let Self { height, width, with_path, .. } = *self;
        let walls = cut(self.walls, self.board_bytes() as usize);
        let (starts, goals) = (cut(self.starts, START_BYTES), cut(self.goals, GOAL_BYTES));
        Stack { count: range.len() as u32, height, width, walls, starts, goals, with_path }
    }

    /// A puzzle's start and goal, if the stack gives them.
    pub(crate) fn ends(&self, index: usize) -> (Option<[u32; 3]>, Option<[u32; 2]>) {
        (item(self.starts, index), item(self.goals, index))
    }

    /// Checks that each array holds an item for every puzzle, or one for all.
    pub(crate) fn check_lengths(&self) -> Result<(), Invalid> {
        let Self { count, height, width, .. } = *self;
        let arrays = [
            ("walls", self.walls, self.board_bytes(), false),
            ("starts", self.starts, START_BYTES as u64, true),
            ("goals", self.goals, GOAL_BYTES as u64, true),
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

    /// Visits each puzzle of `range` where it lies, or the reason that it is invalid. The lengths
    /// must have been checked. A valid one comes with the walls of those after it that are valid and
    /// differ in nothing else, which get no visit of their own.
    #[inline(always)]
    pub(crate) fn each_puzzle(
        &self,
        mut range: Range<usize>,
        limits: BoardLimits,
        mut visit: impl FnMut(Result<(PuzzleRef<'a>, &'a [u8]), Invalid>),
    ) {
        let Self { height, width, walls, starts, goals, .. } = *self;
        if let Err(invalid) = limits.check(height.into(), width.into()) {
            return range.for_each(|_| visit(Err(invalid.clone())));
        }
        let board_bytes = self.board_bytes() as usize;
        let shared = self.shares_board().then(|| Board::from_bitmap(height, width, walls));
        let own_walls =
            |range: Range<usize>| &walls[range.start * board_bytes..range.end * board_bytes];
        let are_all_sound = shared.is_none() && is_padding_clear(own_walls(range.clone()), width);
        let shares_ends = starts.len() <= START_BYTES && goals.len() <= GOAL_BYTES;
        while let Some(index) = range.next() {
            let board = match &shared {
                Some(board) => board.clone(),
                None if are_all_sound => {
                    Ok(Board::from_sound_bitmap(height, width, own_walls(index..index + 1)))
                }
                None => Board::from_bitmap(height, width, own_walls(index..index + 1)),
            };
            let goal = item(goals, index).map(|[row, col]| Cell::new(row, col));
            let puzzle = match (board, item(starts, index)) {
                (Err(invalid), _) => Err(invalid),
                (_, Some([_, _, vertical])) if vertical > 1 => Err(neither_way(vertical)),
                (Ok(board), start) => {
                    let start =
                        start.map(|[row, col, vertical]| Pose::new(row, col, vertical == 1));
                    Puzzle::new(board, start, goal)
                }
            };
            let mut alike: &[u8] = &[];
            if let (Ok(puzzle), true) = (&puzzle, shares_ends && are_all_sound) {
                let (template, rest) = (Template::new(*puzzle), own_walls(range.clone()));
                let is_valid = |walls: &&[u8]| template.is_start_clear(walls);
                let count = rest.chunks_exact(board_bytes).take_while(is_valid).count();
                (alike, range.start) = (&rest[..count * board_bytes], range.start + count);
            }
            visit(puzzle.map(|puzzle| (puzzle, alike)));
        }
    }
}

/// A puzzle's own numbers in an array, or the shared ones. `None` when the array is empty.
#[inline(always)]
fn item<const N: usize>(array: &[u8], index: usize) -> Option<[u32; N]> {
    let items = array.as_chunks::<4>().0.as_chunks::<N>().0;
    items.get(index).or(items.first()).map(|item| item.map(u32::from_le_bytes))
}

#[cold]
fn neither_way(vertical: u32) -> Invalid {
    Invalid::malformed(format!("the start's vertical is {vertical}, but must be 0 or 1"))
}
