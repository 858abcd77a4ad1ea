//! Where the robot is, and how it moves.

use std::fmt;

/// A cell, counted from 0 at the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cell {
    /// Rows count downwards.
    pub row: u32,
    /// Columns count rightwards.
    pub col: u32,
}

impl Cell {
    /// The cell at `row` and `col`.
    pub const fn new(row: u32, col: u32) -> Self {
        Self { row, col }
    }

    /// The usual goal: the bottom-right cell of a board of this size.
    #[inline]
    pub(crate) const fn corner(height: u32, width: u32) -> Self {
        Self::new(height - 1, width - 1)
    }

    /// A step past the top or left edge wraps to a cell that no board holds.
    pub(crate) fn offset(self, rows: i32, cols: i32) -> Self {
        Self::new(self.row.wrapping_add_signed(rows), self.col.wrapping_add_signed(cols))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {}, column {}", self.row, self.col)
    }
}

/// The robot's first (top or left) cell, and which way it lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pose {
    /// The first cell's row.
    pub row: u32,
    /// The first cell's column.
    pub col: u32,
    /// Whether the second cell is below the first, rather than to its right.
    pub vertical: bool,
}

impl Pose {
    /// The pose whose first cell is at `row` and `col`.
    pub const fn new(row: u32, col: u32, vertical: bool) -> Self {
        Self { row, col, vertical }
    }

    /// The first and the second cell.
    #[inline]
    pub fn cells(self) -> [Cell; 2] {
        let second = Cell::new(
            self.row.saturating_add(self.vertical.into()),
            self.col.saturating_add((!self.vertical).into()),
        );
        [Cell::new(self.row, self.col), second]
    }

    /// Whether either of the robot's cells is `cell`.
    #[inline]
    pub fn covers(self, cell: Cell) -> bool {
        self.cells().contains(&cell)
    }

    /// The pose after a move, whatever the walls. Past the top or left edge, the row or the column
    /// wraps to `u32::MAX`, which is on no board.
    ///
    /// ```
    /// use blockmove::{Move, Pose};
    ///
    /// let path = [Move::SecondCcw, Move::Down];
    /// let end = path.into_iter().fold(Pose::new(0, 0, false), Pose::after);
    /// assert_eq!(end, Pose::new(1, 1, true));
    /// ```
    #[must_use]
    pub fn after(self, step: Move) -> Self {
        let (rows, cols) = step.shift(self.vertical);
        let first = Cell::new(self.row, self.col).offset(rows, cols);
        Self::new(first.row, first.col, self.vertical != step.is_turn())
    }

    /// The robot's centre as x and y, in half cells.
    #[inline(always)]
    pub(crate) fn centre(self) -> [i32; 2] {
        [
            2 * self.col as i32 + i32::from(!self.vertical),
            2 * self.row as i32 + i32::from(self.vertical),
        ]
    }

    /// This pose, and the one after each move.
    pub(crate) fn along(self, path: &[Move]) -> impl Iterator<Item = Self> {
        let later = path.iter().scan(self, |pose, &step| {
            *pose = pose.after(step);
            Some(*pose)
        });
        std::iter::once(self).chain(later)
    }
}

impl fmt::Display for Pose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lie = if self.vertical { "vertical" } else { "horizontal" };
        write!(f, "{lie} at row {}, column {}", self.row, self.col)
    }
}

/// A slide or a turn. A turn names the cell that stays put, and its direction as seen with
/// row 0 at the top. The numbers are those of the wire contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Move {
    /// Slide towards row 0.
    Up = 1,
    /// Slide away from row 0.
    Down,
    /// Slide towards column 0.
    Left,
    /// Slide away from column 0.
    Right,
    /// Turn clockwise about the top or left cell.
    FirstCw,
    /// Turn counter-clockwise about the top or left cell.
    FirstCcw,
    /// Turn clockwise about the bottom or right cell.
    SecondCw,
    /// Turn counter-clockwise about the bottom or right cell.
    SecondCcw,
}

impl Move {
    pub(crate) const ALL: [Self; 8] = [
        Self::Up,
        Self::Down,
        Self::Left,
        Self::Right,
        Self::FirstCw,
        Self::FirstCcw,
        Self::SecondCw,
        Self::SecondCcw,
    ];

    /// The name used in text, JSON and CSV, such as `second_ccw`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Up => "up",
            Self::Down => "down",
            Self::Left => "left",
            Self::Right => "right",
            Self::FirstCw => "first_cw",
            Self::FirstCcw => "first_ccw",
            Self::SecondCw => "second_cw",
            Self::SecondCcw => "second_ccw",
        }
    }

    /// Reads a name in any case, with or without the contract's `MOVE_` prefix.
    pub fn from_name(name: &str) -> Option<Self> {
        let bare = match name.split_at_checked(5) {
            Some((prefix, rest)) if prefix.eq_ignore_ascii_case("move_") => rest,
            _ => name,
        };
        let named = |step: &Self| step.name().eq_ignore_ascii_case(bare);
        Self::ALL.into_iter().find(named)
    }

    pub(crate) fn from_number(number: u64) -> Option<Self> {
        let index = usize::try_from(number.checked_sub(1)?).ok()?;
        Self::ALL.get(index).copied()
    }

    pub(crate) const fn is_turn(self) -> bool {
        self as u8 >= Self::FirstCw as u8
    }

    /// How far the move takes the first cell, in rows and columns.
    pub(crate) const fn shift(self, vertical: bool) -> (i32, i32) {
        match (self, vertical) {
            (Self::Up, _) | (Self::FirstCcw, false) => (-1, 0),
            (Self::Down, _) | (Self::SecondCw, true) => (1, 0),
            (Self::Left, _) | (Self::FirstCw, true) => (0, -1),
            (Self::Right, _) | (Self::SecondCcw, false) => (0, 1),
            (Self::FirstCw, false) | (Self::FirstCcw, true) => (0, 0),
            (Self::SecondCw, false) => (-1, 1),
            (Self::SecondCcw, true) => (1, -1),
        }
    }

    /// The inverse of [`Move::shift`], for building tables.
    pub(crate) const fn with_shift(vertical: bool, turn: bool, rows: i32, cols: i32) -> Self {
        let mut index = 0;
        loop {
            let step = Self::ALL[index];
            let shift = step.shift(vertical);
            if step.is_turn() == turn && shift.0 == rows && shift.1 == cols {
                return step;
            }
            index += 1;
        }
    }

    /// The same move with rows and columns swapped, which reverses the sense of a turn.
    pub(crate) fn transposed(self) -> Self {
        match self {
            Self::Up => Self::Left,
            Self::Left => Self::Up,
            Self::Down => Self::Right,
            Self::Right => Self::Down,
            Self::FirstCw => Self::FirstCcw,
            Self::FirstCcw => Self::FirstCw,
            Self::SecondCw => Self::SecondCcw,
            Self::SecondCcw => Self::SecondCw,
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
