//! Reads one encoded `Puzzle` in place, and checks it.

use super::Undecodable;
use super::fields::{Fields, Value};
use super::numbers::{attempt, bitmap, cell, pose, puzzle};
use crate::puzzle::{
    Alphabet, Attempt, Board, BoardLimits, Cell, CellLayout, Invalid, Pose, RowPacker,
};

/// A puzzle's fields. Its rows and its moves are only counted, so this allocates nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct PuzzleFields<'a> {
    encoded: &'a [u8],
    pub id: &'a [u8],
    /// Its height, its width and its walls.
    pub bitmap: Option<(u32, u32, &'a [u8])>,
    pub start: Option<Pose>,
    pub goal: Option<Cell>,
    pub with_path: bool,
    pub row_count: usize,
    row_cells: usize,
    /// Set if all rows have one length and are adjacent, as encoders write them. It holds their
    /// width, the step in bytes from each row to the next, and the puzzle's bytes from the first
    /// cell on.
    even_rows: Option<(usize, usize, &'a [u8])>,
    pub attempt_moves: Option<usize>,
}

impl<'a> PuzzleFields<'a> {
    /// As protobuf asks, a later number replaces an earlier one, and messages are merged.
    #[inline(always)]
    pub fn decode(encoded: &'a [u8]) -> Result<Self, Undecodable> {
        let (mut read, mut fields) = (Self { encoded, ..Self::default() }, Fields(encoded));
        while let (before, Some((number, value))) = (fields.0, fields.next()?) {
            match number {
                puzzle::BITMAP => {
                    merge_bitmap(read.bitmap.get_or_insert_default(), value.bytes()?)?
                }
                puzzle::ID => read.id = checked_id(value.bytes()?)?,
                puzzle::ROWS => {
                    let (width, step) = (value.bytes()?.len(), before.len() - fields.0.len());
                    let (header, cells) = before.split_at(step - width);
                    let count = 1 + fields.skip_repeats(header, step);
                    read.even_rows = (read.row_count == 0).then_some((width, step, cells));
                    read.row_count += count;
                    read.row_cells += count * width;
                }
                puzzle::START => merge_pose(read.start.get_or_insert_default(), value.bytes()?)?,
                puzzle::GOAL => merge_cell(read.goal.get_or_insert_default(), value.bytes()?)?,
                puzzle::WITH_PATH => read.with_path = value.number()? != 0,
                puzzle::ATTEMPT => {
                    let moves = read.attempt_moves.get_or_insert(0);
                    each_move(value.bytes()?, |_| *moves += 1)?;
                }
                _ => {}
            }
        }
        Ok(read)
    }

    /// An upper bound on the memory for its packed rows and its attempt, allowing for one copy of
    /// each.
    #[inline(always)]
    pub fn unpacked_bytes(&self) -> usize {
        2 * (self.row_cells.div_ceil(8)
            + self.row_count.min(self.row_cells)
            + self.attempt_moves.unwrap_or(0))
    }

    /// Its board: the bitmap itself, or the rows once they are packed into `packed`.
    #[inline(always)]
    pub fn board<'b>(
        &self,
        packed: &'b mut Vec<u8>,
        limits: BoardLimits,
    ) -> Result<Board<&'b [u8]>, Invalid>
    where
        'a: 'b,
    {
        match (self.bitmap, self.row_count) {
            (Some((height, width, walls)), 0) => {
                limits.check(height.into(), width.into())?;
                Board::from_bitmap(height, width, walls)
            }
            (None, 1..) => {
                let fits = |text: &CellLayout| limits.allows(text.height as u64, text.width as u64);
                let width = match self.text() {
                    Some((text, cells)) if fits(&text) && text.pack(cells, packed).is_some() => {
                        text.width
                    }
                    _ => self.pack_each_row(packed, limits)?,
                };
                Ok(Board::from_checked_bitmap(self.row_count as u32, width as u32, packed))
            }
            (Some(_), _) => {
                Err(Invalid::malformed("the puzzle has both rows and a bitmap: give one"))
            }
            (None, 0) => Err(Invalid::malformed("the puzzle has no board: give rows or a bitmap")),
        }
    }

    /// The layout of its text rows and the bytes from their first cell on, if `even_rows` is set.
    #[inline(always)]
    pub fn text(&self) -> Option<(CellLayout, &'a [u8])> {
        let (width, row_step, cells) = self.even_rows?;
        let layout = CellLayout::by_rows(Alphabet::TEXT, self.row_count, width);
        Some((CellLayout { row_step, ..layout }, cells))
    }

    /// The slow way to pack text rows, for when they have an error to report or other fields
    /// between them. Returns their width.
    #[cold]
    fn pack_each_row(self, packed: &mut Vec<u8>, limits: BoardLimits) -> Result<usize, Invalid> {
        *packed = Vec::new();
        let mut rows = self.repeated(puzzle::ROWS).peekable();
        let (height, width) = (self.row_count, rows.peek().map_or(0, |row| row.len()));
        // If the first row is empty, let the packer report that, unless there are also too many
        // rows.
        if width > 0 || height as u64 > limits.side {
            limits.check(height as u64, width as u64)?;
        }
        // The width is taken from the cells that are really there, so ragged rows cannot cause a
        // huge allocation.
        let mut packer = RowPacker::for_size(limits, height, self.row_cells / height);
        rows.try_for_each(|row| packer.push_text(row))?;
        *packed = packer.finish()?.into_storage();
        Ok(width)
    }

    #[inline(always)]
    pub fn attempt(self) -> Option<Attempt> {
        let mut attempt = Attempt { moves: Vec::with_capacity(self.attempt_moves?), unknown: None };
        for part in self.repeated(puzzle::ATTEMPT) {
            each_move(part, |number| attempt.push_number(number as i32)).ok()?;
        }
        Some(attempt)
    }

    /// The values of one field. `decode` has been over them, so none is undecodable.
    pub fn repeated(self, wanted: u64) -> impl Iterator<Item = &'a [u8]> {
        let mut fields = Fields(self.encoded);
        std::iter::from_fn(move || fields.next().ok()?)
            .filter_map(move |(number, value)| value.bytes().ok().filter(|_| number == wanted))
    }
}

#[inline(always)]
fn checked_id(id: &[u8]) -> Result<&[u8], Undecodable> {
    let is_text = id.is_ascii() || std::str::from_utf8(id).is_ok();
    if is_text { Ok(id) } else { Err(Undecodable("an id is not UTF-8")) }
}

#[inline(always)]
fn merge_bitmap<'a>(
    (height, width, walls): &mut (u32, u32, &'a [u8]),
    encoded: &'a [u8],
) -> Result<(), Undecodable> {
    let mut fields = Fields(encoded);
    // Encoders write fields in order, so these usually leave the loop little to do.
    *height = fields.short_number(bitmap::HEIGHT).map_or(*height, u32::from);
    *width = fields.short_number(bitmap::WIDTH).map_or(*width, u32::from);
    while let Some((number, value)) = fields.next()? {
        match number {
            bitmap::WALLS => *walls = value.bytes()?,
            bitmap::HEIGHT => *height = value.number()? as u32,
            bitmap::WIDTH => *width = value.number()? as u32,
            _ => {}
        }
    }
    Ok(())
}

#[inline(always)]
fn merge_pose(into: &mut Pose, encoded: &[u8]) -> Result<(), Undecodable> {
    let mut fields = Fields(encoded);
    into.row = fields.short_number(pose::ROW).map_or(into.row, u32::from);
    into.col = fields.short_number(pose::COL).map_or(into.col, u32::from);
    while let Some((number, value)) = fields.next()? {
        match number {
            pose::ROW => into.row = value.number()? as u32,
            pose::COL => into.col = value.number()? as u32,
            pose::VERTICAL => into.vertical = value.number()? != 0,
            _ => {}
        }
    }
    Ok(())
}

#[inline(always)]
fn merge_cell(into: &mut Cell, encoded: &[u8]) -> Result<(), Undecodable> {
    let mut fields = Fields(encoded);
    into.row = fields.short_number(cell::ROW).map_or(into.row, u32::from);
    into.col = fields.short_number(cell::COL).map_or(into.col, u32::from);
    while let Some((number, value)) = fields.next()? {
        match number {
            cell::ROW => into.row = value.number()? as u32,
            cell::COL => into.col = value.number()? as u32,
            _ => {}
        }
    }
    Ok(())
}

fn each_move(encoded: &[u8], mut visit: impl FnMut(u64)) -> Result<(), Undecodable> {
    let mut fields = Fields(encoded);
    while let Some(field) = fields.next()? {
        match field {
            (attempt::MOVES, Value::Bytes(packed)) => {
                let mut packed = Fields(packed);
                while !packed.0.is_empty() {
                    visit(packed.varint()?);
                }
            }
            (attempt::MOVES, single) => visit(single.number()?),
            _ => {}
        }
    }
    Ok(())
}
