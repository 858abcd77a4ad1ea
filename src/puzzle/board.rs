//! A rectangle of walls, stored as the wire contract's bitmap.

use super::{Cell, Invalid, Reason};

/// How large a board may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoardLimits {
    /// Its height times its width.
    pub cells: u64,
    /// Its height, and its width.
    pub side: u64,
}

/// The default is `HIGHEST`: no limit beyond what the search needs.
impl Default for BoardLimits {
    fn default() -> Self {
        Self::HIGHEST
    }
}

impl BoardLimits {
    /// A worker's default limits, which the contract names.
    pub const WORKER: Self = Self { cells: 1 << 24, side: 1 << 16 };

    /// For the command and Python, when they search in their own process.
    pub const LOCAL: Self = Self { cells: 1 << 26, ..Self::WORKER };

    /// The search numbers cells, padding included, in 32 bits.
    pub const HIGHEST: Self = Self { cells: 1 << 30, side: 1 << 24 };

    /// Whether a board of this size is within the limits, and not empty.
    #[inline]
    pub fn allows(self, height: u64, width: u64) -> bool {
        height.max(width) <= self.side && (1..=self.cells).contains(&(height * width))
    }

    /// Like `allows`, but returns an error that gives the reason.
    #[inline]
    pub fn check(self, height: u64, width: u64) -> Result<(), Invalid> {
        if self.allows(height, width) { Ok(()) } else { Err(self.refusal(height, width)) }
    }

    #[cold]
    fn refusal(self, height: u64, width: u64) -> Invalid {
        let board = format!("the board is {height}x{width}");
        if height.max(width) > self.side {
            Invalid::too_large(format!("{board}, past the limit of {} a side", self.side))
        } else if height == 0 || width == 0 {
            Invalid::malformed(format!("{board}: it is empty"))
        } else {
            Invalid::too_large(format!("{board}, past the limit of {} cells", self.cells))
        }
    }
}

/// A non-empty rectangle of free cells and walls. `S` holds the bitmap: a `Vec<u8>`, or a
/// borrowed slice to solve a board where it lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board<S = Vec<u8>> {
    height: u32,
    width: u32,
    walls: S,
}

impl Board {
    /// A board of walls only, or of none. The size must be within [`BoardLimits::HIGHEST`].
    pub(crate) fn filled(height: u32, width: u32, wall: bool) -> Self {
        let mut row = vec![if wall { 0xFF } else { 0 }; width.div_ceil(8) as usize];
        if let Some(last) = row.last_mut() {
            *last &= !padding_mask(width);
        }
        let walls = row.repeat(height as usize);
        Self { height, width, walls }
    }

    pub(crate) fn set_wall(&mut self, cell: Cell, wall: bool) {
        debug_assert!(self.contains(cell));
        let index = self.byte_of(cell);
        let bit = cell.col % 8;
        self.walls[index] = self.walls[index] & !(1 << bit) | u8::from(wall) << bit;
    }
}

impl<S> Board<S> {
    /// Makes a board with no checks, for a caller that has just made the bitmap or has checked it.
    #[inline(always)]
    pub(crate) fn from_checked_bitmap(height: u32, width: u32, walls: S) -> Self {
        Self { height, width, walls }
    }

    /// The same board, with `walls` as its storage. They must hold the same bitmap.
    #[inline(always)]
    pub(crate) fn with_storage<T>(&self, walls: T) -> Board<T> {
        Board { height: self.height, width: self.width, walls }
    }

    #[inline(always)]
    pub(crate) fn into_storage(self) -> S {
        self.walls
    }

    pub(crate) fn storage(&self) -> &S {
        &self.walls
    }

    pub(crate) fn map_storage<T>(self, convert: impl FnOnce(S) -> T) -> Board<T> {
        Board { height: self.height, width: self.width, walls: convert(self.walls) }
    }
}

impl<S: AsRef<[u8]>> Board<S> {
    /// Takes a bitmap: row by row, each padded to whole bytes, lowest bit first, 1 for a wall.
    ///
    /// # Errors
    /// When the length does not fit the size, a padding bit is set, or the board is empty or
    /// exceeds 2³⁰ cells.
    #[inline(always)]
    pub fn from_bitmap(height: u32, width: u32, walls: S) -> Result<Self, Invalid> {
        BoardLimits::HIGHEST.check(height.into(), width.into())?;
        let board = Self { height, width, walls };
        if board.bitmap().len() == height as usize * board.row_bytes()
            && is_padding_clear(board.bitmap(), width)
        {
            Ok(board)
        } else {
            Err(board.view().bad_bitmap())
        }
    }

    /// Where a cell is in the bitmap.
    #[inline(always)]
    pub(super) fn byte_of(&self, cell: Cell) -> usize {
        cell.row as usize * self.row_bytes() + cell.col as usize / 8
    }

    #[cold]
    fn bad_bitmap(&self) -> Invalid {
        let (height, width, row_bytes) = (self.height, self.width, self.row_bytes());
        let (found, needed) = (self.bitmap().len(), height as usize * row_bytes);
        if found != needed {
            return Invalid::malformed(format!(
                "the bitmap has {found} bytes, but a {height}x{width} board needs {needed}: \
                 {row_bytes} a row, each row padded to whole bytes"
            ));
        }
        let padded = |row: &[u8]| row[row_bytes - 1] & padding_mask(width) != 0;
        let row = self.bitmap().chunks(row_bytes).position(padded);
        Invalid::malformed(format!(
            "row {} of the bitmap has padding bits set; check the bit order: the lowest bit \
             comes first, as from numpy.packbits(board, axis=1, bitorder=\"little\")",
            row.unwrap_or_default()
        ))
    }

    /// The number of rows.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The number of columns.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// The bitmap, laid out as [`Board::from_bitmap`] takes it.
    pub fn bitmap(&self) -> &[u8] {
        self.walls.as_ref()
    }

    /// Whether `cell` is on the board and not a wall.
    #[inline]
    pub fn is_free(&self, cell: Cell) -> bool {
        self.contains(cell) && self.bitmap()[self.byte_of(cell)] >> (cell.col % 8) & 1 == 0
    }

    /// Whether two boards are equal. It is quick when both are views of the same bytes.
    #[inline]
    pub(crate) fn has_same_cells(&self, other: &Board<&[u8]>) -> bool {
        (self.height, self.width) == (other.height, other.width)
            && (std::ptr::eq(self.bitmap(), other.bitmap()) || self.bitmap() == other.bitmap())
    }

    pub(crate) fn contains(&self, cell: Cell) -> bool {
        cell.row < self.height && cell.col < self.width
    }

    pub(crate) fn goal_or_corner(&self, goal: Option<Cell>) -> Result<Cell, Invalid> {
        match goal.unwrap_or(Cell::corner(self.height, self.width)) {
            goal if self.contains(goal) => Ok(goal),
            goal => Err(self.off_board(&format!("the goal ({goal})"))),
        }
    }

    pub(super) fn off_board(&self, what: &str) -> Invalid {
        Invalid::new(
            Reason::OffBoard,
            format!("{what} is off the {}x{} board", self.height, self.width),
        )
    }

    pub(crate) fn cell_count(&self) -> usize {
        self.height as usize * self.width as usize
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.width.div_ceil(8) as usize
    }

    /// Eight bytes of the bitmap from `offset` on. Bytes past its end read as walls.
    #[inline(always)]
    pub(crate) fn walls_from(&self, offset: usize) -> u64 {
        #[inline(never)]
        fn near_the_end(bitmap: &[u8], offset: usize) -> u64 {
            let rest = bitmap.get(offset..).unwrap_or_default();
            match bitmap.last_chunk() {
                Some(&last) => {
                    !(!u64::from_le_bytes(last)).unbounded_shr(64 - 8 * rest.len() as u32)
                }
                None => rest.iter().rev().fold(u64::MAX, |bits, &byte| bits << 8 | u64::from(byte)),
            }
        }
        match self.bitmap().get(offset..offset + 8) {
            Some(bytes) => bytes.try_into().map_or(0, u64::from_le_bytes),
            None => near_the_end(self.bitmap(), offset),
        }
    }

    /// One row, as `true` for each wall.
    pub(crate) fn row_walls(&self, row: u32) -> impl Iterator<Item = bool> {
        let bytes = &self.bitmap()[row as usize * self.row_bytes()..];
        (0..self.width as usize).map(move |col| bytes[col / 8] >> (col % 8) & 1 == 1)
    }

    pub(crate) fn copied(&self) -> Board {
        self.with_storage(self.bitmap().to_vec())
    }

    pub(crate) fn view(&self) -> Board<&[u8]> {
        self.with_storage(self.bitmap())
    }

    /// With walls where the free cells were, and the reverse.
    pub(crate) fn inverted(&self) -> Board {
        let mut inverted = Board::filled(self.height, self.width, true);
        inverted.walls.iter_mut().zip(self.bitmap()).for_each(|(all, walls)| *all &= !walls);
        inverted
    }

    pub(crate) fn transposed(&self) -> Board {
        let (height, width) = (self.height as usize, self.width as usize);
        let (row_bytes, turned_row_bytes) = (self.row_bytes(), height.div_ceil(8));
        let mut walls = vec![0; width * turned_row_bytes + 8];
        // The last block of rows goes first, since its 8-byte writes may spill into the start of
        // the next output row.
        for top in (0..height).step_by(64).rev() {
            for left in (0..width).step_by(64) {
                let mut block = [0; 64];
                for (row, word) in (top..height).zip(&mut block) {
                    *word = self.walls_from(row * row_bytes + left / 8);
                }
                transpose_block(&mut block);
                for (row, word) in (left..width).zip(block) {
                    walls[row * turned_row_bytes + top / 8..][..8]
                        .copy_from_slice(&word.to_le_bytes());
                }
            }
        }
        walls.truncate(width * turned_row_bytes);
        Board { height: self.width, width: self.height, walls }
    }
}

/// Transposes 64×64 cells. It swaps two opposite quarters of each square of side 64, then 32, and
/// so on.
fn transpose_block(rows: &mut [u64; 64]) {
    #[inline(always)]
    fn swap_quarters<const HALF: usize>(rows: &mut [u64; 64]) {
        let left_halves = u64::MAX / ((1 << HALF) + 1);
        for squares in rows.chunks_exact_mut(2 * HALF) {
            let (upper, lower) = squares.split_at_mut(HALF);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = (*upper >> HALF ^ *lower) & left_halves;
                (*upper, *lower) = (*upper ^ differing << HALF, *lower ^ differing);
            }
        }
    }
    swap_quarters::<32>(rows);
    swap_quarters::<16>(rows);
    swap_quarters::<8>(rows);
    swap_quarters::<4>(rows);
    swap_quarters::<2>(rows);
    swap_quarters::<1>(rows);
}

#[inline(always)]
fn is_padding_clear(rows: &[u8], width: u32) -> bool {
    let row_bytes = width.div_ceil(8) as usize;
    let (mut bits, mut at) = (0, row_bytes - 1);
    while at < rows.len() && !width.is_multiple_of(8) {
        (bits, at) = (bits | rows[at], at + row_bytes);
    }
    bits & padding_mask(width) == 0
}

/// The bits of a row's last byte that lie past the board.
fn padding_mask(width: u32) -> u8 {
    !(0xFF >> ((8 - width % 8) % 8))
}
