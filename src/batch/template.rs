//! Checks many puzzles that differ only in their walls, with one masked comparison.

use crate::puzzle::{Board, Cell};

/// Records are compared this many bytes at a time, or one at a time if they are longer.
const BLOCK_BYTES: usize = 256;

/// The bits that a record must share with a valid one. Records lie back to back: bitmaps in a stack,
/// or whole encoded puzzles in a request.
pub(crate) struct Template {
    record_bytes: usize,
    /// `mask` and `expected` are both repeated to fill a block.
    mask: Vec<u8>,
    expected: Vec<u8>,
}

impl Template {
    /// A longer record, such as one with a long id, is decoded faster on its own.
    pub const MOST_RECORD_BYTES: usize = crate::search::LARGEST_SMALL_BOARD_BYTES;

    /// A mask of the bits that must be 0 in a valid bitmap of this size: those of the `free` cells,
    /// and each row's padding.
    pub fn mask_for(board: &Board<&[u8]>, free: &[Cell]) -> Vec<u8> {
        let mut may_be_walls = Board::filled(board.height(), board.width(), true);
        free.iter().for_each(|&cell| may_be_walls.set_wall(cell, false));
        may_be_walls.bitmap().iter().map(|byte| !byte).collect()
    }

    /// The same for text rows, in a mask that begins at their first cell. The packer checks the
    /// characters, so this only requires that the `free` cells are even bytes, as `0` and `.` are.
    pub fn mask_text(text: crate::puzzle::CellLayout, free: &[Cell], mask: &mut [u8]) {
        mask.chunks_mut(text.row_step).take(text.height).for_each(|row| row[..text.width].fill(0));
        free.iter()
            .for_each(|cell| mask[cell.row as usize * text.row_step + cell.col as usize] = 1);
    }

    pub fn new(record: &[u8], mask: &[u8]) -> Self {
        let copies = (BLOCK_BYTES / record.len()).max(1);
        let expected: Vec<_> = record.iter().zip(mask).map(|(byte, mask)| byte & mask).collect();
        Self {
            record_bytes: record.len(),
            mask: mask.repeat(copies),
            expected: expected.repeat(copies),
        }
    }

    /// How many whole records at the start of `bytes` match.
    pub fn count_matching(&self, bytes: &[u8]) -> usize {
        let mut matched = 0;
        for block in bytes.chunks(self.mask.len()) {
            let pairs = block.iter().zip(&self.mask).zip(&self.expected);
            let mut differences = pairs.map(|((byte, mask), expected)| byte & mask ^ expected);
            // No early exit, so that it is vectorised.
            if differences.clone().fold(0, |all, bits| all | bits) != 0 {
                matched += differences.position(|bits| bits != 0).unwrap_or(0);
                break;
            }
            matched += block.len();
        }
        matched / self.record_bytes
    }
}
