//! The one routine that checks cells and packs them into bitmaps, a SIMD vector at a time. The
//! worker, the file readers and Python all pass it their bytes without copying, with a `CellLayout`
//! that describes them.

use super::board::{Board, BoardLimits};
use crate::cpu::{self, dispatch};
use fearless_simd::prelude::*;
use fearless_simd::{Level, u8x64};

/// Without AVX-512, a vector of this size is two or four of the processor's own.
const VECTOR_BYTES: usize = 64;

/// Which bytes are cells, and which of those are walls.
#[derive(Clone, Copy, Debug)]
pub struct Alphabet {
    /// A byte is a cell if its `checked_bits` equal `free`, or if it is one of the `signs`.
    checked_bits: u8,
    free: u8,
    signs: [u8; 2],
    /// A cell is a wall if it has any of these bits.
    wall_bits: u8,
}

impl Alphabet {
    /// `0` or `.` is free, and `1` or `#` is a wall. The bytes of both walls are odd.
    pub const TEXT: Self = Self { checked_bits: !1, free: b'0', signs: *b".#", wall_bits: 1 };
    /// The numbers 0 and 1.
    pub const NUMBERS: Self = Self { checked_bits: !1, free: 0, signs: [0; 2], wall_bits: 1 };
    /// Any byte but 0 is a wall, as in NumPy's arrays of bool.
    pub const BOOLEANS: Self = Self { checked_bits: 0, wall_bits: !0, ..Self::NUMBERS };
    /// For cells that have been checked: any odd byte is a wall.
    pub const CHECKED: Self = Self { checked_bits: 0, ..Self::NUMBERS };

    /// Whether a byte stands for a free cell or a wall.
    #[inline]
    pub fn has(self, byte: u8) -> bool {
        (byte & self.checked_bits == self.free) | (byte == self.signs[0]) | (byte == self.signs[1])
    }

    /// Classifies a vector of bytes from `at` on. Returns a bit for each wall, and a bit for each
    /// byte that is not a cell. `bytes` must be at least one vector long.
    #[inline(always)]
    fn classify_at<S: Simd>(self, simd: S, bytes: &[u8], at: usize) -> [u64; 2] {
        let last = bytes.len() - VECTOR_BYTES;
        if at <= last {
            return self.classify(u8x64::from_slice(simd, &bytes[at..][..VECTOR_BYTES]));
        }
        // Near the end of `bytes`, load the last whole vector and shift the result.
        let [walls, bad_cells] = self.classify(u8x64::from_slice(simd, &bytes[last..]));
        [walls >> (at - last), bad_cells >> (at - last)]
    }

    #[inline(always)]
    fn classify<S: Simd>(self, bytes: u8x64<S>) -> [u64; 2] {
        let cells = (bytes & self.checked_bits).simd_eq(self.free)
            | bytes.simd_eq(self.signs[0])
            | bytes.simd_eq(self.signs[1]);
        let free = (bytes & self.wall_bits).simd_eq(0);
        [!free.to_bitmask(), !cells.to_bitmask()]
    }
}

/// Where a board's cells lie in some bytes, a byte each. The bytes between them are not looked at.
#[derive(Clone, Copy, Debug)]
pub struct CellLayout {
    /// What its cells are written in.
    pub alphabet: Alphabet,
    /// The board's rows.
    pub height: usize,
    /// The board's columns.
    pub width: usize,
    /// The bytes from a cell to the one below it.
    pub row_step: usize,
    /// The bytes from a cell to the one on its right.
    pub cell_step: usize,
}

impl CellLayout {
    /// For cells that lie row by row with no gaps.
    pub fn by_rows(alphabet: Alphabet, height: usize, width: usize) -> Self {
        Self { alphabet, height, width, row_step: width, cell_step: 1 }
    }

    /// Packs the board at the start of `bytes` into `walls`, replacing its contents. The size must
    /// be within `BoardLimits::HIGHEST`. Returns `None` if a byte is not a cell.
    #[inline]
    pub fn pack<'a>(self, bytes: &[u8], walls: &'a mut Vec<u8>) -> Option<Board<&'a [u8]>> {
        debug_assert!(BoardLimits::HIGHEST.allows(self.height as u64, self.width as u64));
        walls.clear();
        let is_valid = self.append(bytes, 1, 0, walls) == 1;
        is_valid
            .then(|| Board::from_checked_bitmap(self.height as u32, self.width as u32, &walls[..]))
    }

    /// Like `pack`, but into a new bitmap.
    #[inline]
    pub fn pack_owned(self, bytes: &[u8]) -> Option<Board> {
        let mut walls = Vec::new();
        self.pack(bytes, &mut walls)?;
        Some(Board::from_checked_bitmap(self.height as u32, self.width as u32, walls))
    }

    /// Appends the bitmaps of `count` boards that begin `board_step` bytes apart. It stops before a
    /// board with a byte that is not a cell, and returns how many it appended.
    #[inline]
    pub fn append(
        self,
        bytes: &[u8],
        count: usize,
        board_step: usize,
        walls: &mut Vec<u8>,
    ) -> usize {
        self.append_on(cpu::best(), bytes, count, board_step, walls)
    }

    pub(super) fn append_on(
        &self,
        cpu: Level,
        bytes: &[u8],
        count: usize,
        board_step: usize,
        walls: &mut Vec<u8>,
    ) -> usize {
        let (before, board_bytes) = (walls.len(), self.height * self.width.div_ceil(8));
        // Rows are stored in whole words, and each overwrites what spilled from the one before.
        walls.resize(before + count * board_bytes + 8, 0);
        let boards = Boards { layout: self, bytes, count, board_step };
        let out = &mut walls[before..];
        let packed = dispatch!(cpu, simd => match self.cell_step {
            1 => boards.pack::<_, 1>(simd, out),
            2 => boards.pack::<_, 2>(simd, out),
            3 => boards.pack::<_, 3>(simd, out),
            _ => boards.pack_gathered(cpu, out),
        });
        walls.truncate(before + packed * board_bytes);
        packed
    }

    /// The row and column of the first byte that is not a cell, in a board that could not be
    /// packed.
    #[cold]
    pub fn first_bad_cell(self, bytes: &[u8]) -> (usize, usize) {
        let mut places =
            (0..self.height).flat_map(|row| (0..self.width).map(move |col| (row, col)));
        let byte = |(row, col)| bytes[row * self.row_step + col * self.cell_step];
        places.find(|&place| !self.alphabet.has(byte(place))).unwrap_or_default()
    }
}

struct Boards<'a> {
    layout: &'a CellLayout,
    bytes: &'a [u8],
    count: usize,
    board_step: usize,
}

impl Boards<'_> {
    /// One vector holds several narrow rows, whose bitmaps then fit in one word.
    #[inline(always)]
    fn pack<S: Simd, const STEP: usize>(&self, simd: S, out: &mut [u8]) -> usize {
        let CellLayout { width, row_step, .. } = *self.layout;
        match row_step.max(width * STEP) {
            ..=16 => self.pack_rows::<S, STEP, 4>(simd, out),
            17..=32 => self.pack_rows::<S, STEP, 2>(simd, out),
            _ => self.pack_rows::<S, STEP, 1>(simd, out),
        }
    }

    /// `STEP` is the layout's `cell_step`, and `ROWS` is how many rows are taken from one vector.
    ///
    /// It loads a whole vector whatever the rows' width, and drops the bits that are not cells. Faults are
    /// gathered in one word, which is looked at once a board.
    #[inline(always)]
    fn pack_rows<S: Simd, const STEP: usize, const ROWS: usize>(
        &self,
        simd: S,
        out: &mut [u8],
    ) -> usize {
        let CellLayout { alphabet, height, width, row_step, .. } = *self.layout;
        let (mut bytes, mut padded) = (self.bytes, [0; VECTOR_BYTES]);
        if bytes.len() < VECTOR_BYTES {
            padded[..bytes.len()].copy_from_slice(bytes);
            bytes = &padded;
        }
        // Each vector but a row's last fills whole bytes of the bitmap.
        let per_vector = VECTOR_BYTES / STEP.next_power_of_two();
        let full_vectors = if ROWS == 1 { (width - 1) / per_vector } else { 0 };
        let last_cells = width - full_vectors * per_vector;
        let last_bytes = last_cells.div_ceil(8);
        // Masks of the bytes that are cells: in a full vector, in a row's last vector, and in a
        // group of rows.
        let cell_bits = |cells| const { repeated(1, STEP) } & u64::MAX >> (64 - cells * STEP);
        let (in_full, in_last) = (cell_bits(per_vector), cell_bits(last_cells));
        let in_rows = |rows| (0..rows).fold(0, |bits, row| bits | in_last << (row * row_step));
        let (in_group, in_last_group) = (in_rows(ROWS), in_rows(height % ROWS));
        let (mut faults, mut to) = (0, 0);
        for board in 0..self.count {
            let mut row_start = board * self.board_step;
            macro_rules! pack_group {
                ($rows:expr, $inside:expr) => {
                    let mut from = row_start;
                    for _ in 0..full_vectors {
                        let [walls, bad_cells] = alphabet.classify_at(simd, bytes, from);
                        out[to..to + 8]
                            .copy_from_slice(&squeeze::<STEP>(walls & in_full).to_le_bytes());
                        faults |= bad_cells & in_full;
                        (from, to) = (from + per_vector * STEP, to + per_vector / 8);
                    }
                    let ([mut walls, bad_cells], mut word) =
                        (alphabet.classify_at(simd, bytes, from), 0);
                    for row in 0..ROWS {
                        word |= squeeze::<STEP>(walls & in_last) << (row * 8 * last_bytes);
                        walls >>= row_step % 64;
                    }
                    out[to..to + 8].copy_from_slice(&word.to_le_bytes());
                    (faults, to) = (faults | bad_cells & $inside, to + $rows * last_bytes);
                };
            }
            for _ in 0..height / ROWS {
                pack_group!(ROWS, in_group);
                row_start += ROWS * row_step;
            }
            if height % ROWS > 0 {
                pack_group!(height % ROWS, in_last_group);
            }
            if faults != 0 {
                return board;
            }
        }
        self.count
    }

    /// Cells that are far apart are first copied together.
    #[inline(never)]
    fn pack_gathered(&self, cpu: Level, out: &mut [u8]) -> usize {
        let CellLayout { alphabet, height, width, row_step, cell_step } = *self.layout;
        let (mut cells, mut walls) = (Vec::with_capacity(self.count * height * width), Vec::new());
        for board in 0..self.count {
            for row in 0..height {
                let row = &self.bytes[board * self.board_step + row * row_step..];
                cells.extend((0..width).map(|col| row[col * cell_step]));
            }
        }
        let together = CellLayout::by_rows(alphabet, height, width);
        let packed = together.append_on(cpu, &cells, self.count, height * width, &mut walls);
        out[..walls.len()].copy_from_slice(&walls);
        packed
    }
}

/// A word in which `ones` set bits begin at every multiple of `period`.
const fn repeated(ones: usize, period: usize) -> u64 {
    let (mut word, mut at) = (0, 0);
    while at < 64 {
        (word, at) = (word | u64::MAX >> (64 - ones) << at, at + period);
    }
    word
}

/// Moves bit `STEP * n` to bit `n`, by joining neighbours, then pairs, and so on. The other bits must be 0.
#[inline(always)]
fn squeeze<const STEP: usize>(mut bits: u64) -> u64 {
    macro_rules! join {
        ($($length:literal),*) => {$(
            if STEP > 1 && $length * STEP < 48 {
                let moved = bits >> ($length * (STEP - 1));
                bits = (bits | moved) & const { repeated(2 * $length, 2 * $length * STEP) };
            }
        )*};
    }
    join!(1, 2, 4, 8, 16);
    bits
}

/// Converts values of a wider type to bytes: 0 for either of the `zeros`, 1 for `one`, and 2 for
/// anything else. There are two zeros for floats that are compared by their bits.
pub fn narrow<T: Copy + PartialEq>(values: &[T], zeros: [T; 2], one: T, cells: &mut [u8]) {
    dispatch!(cpu::best(), _simd => {
        for (cell, &value) in cells.iter_mut().zip(values) {
            *cell = u8::from((value != zeros[0]) & (value != zeros[1])) << u8::from(value != one);
        }
    })
}
