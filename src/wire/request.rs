//! Reads the puzzles of a `SolveBatchRequest` where they lie, and validates them.

use super::fields::{Fields, Span, Undecodable, Value, put_header};
use super::numbers::{attempt, bitmap, cell, pose, puzzle, request};
use crate::puzzle::{
    Attempt, Board, BoardLimits, Cell, Invalid, MAX_ID_BYTES, Move, Pose, Puzzle, PuzzleRef,
    RowPacker, check_id,
};

/// The limits past which one puzzle is invalid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PuzzleLimits {
    pub board: BoardLimits,
    pub id_bytes: usize,
}

impl PuzzleLimits {
    pub const DEFAULT: Self = Self { board: BoardLimits::DEFAULT, id_bytes: MAX_ID_BYTES };
}

/// Visits each encoded puzzle of a request, for as long as `visit` returns true.
#[inline(always)]
fn each_puzzle<'a>(
    message: &'a [u8],
    mut visit: impl FnMut(&'a [u8]) -> Result<bool, Undecodable>,
) -> Result<(), Undecodable> {
    let mut fields = Fields(message);
    while let Some((number, value)) = fields.next()? {
        if number == request::PUZZLES && !visit(value.bytes()?)? {
            break;
        }
    }
    Ok(())
}

/// How many puzzles a request holds, without looking inside them. It stops at `limit + 1`.
pub(crate) fn count_puzzles(message: &[u8], limit: usize) -> Result<usize, Undecodable> {
    let mut count = 0;
    each_puzzle(message, |_| {
        count += 1;
        Ok(count <= limit)
    })?;
    Ok(count)
}

/// Makes a unary request a batch of exactly one puzzle. The two share their field number, but
/// a singular field may be absent, or come in parts that are to be merged.
pub(crate) fn merge_unary(message: Vec<u8>) -> Result<Vec<u8>, Undecodable> {
    let (mut parts, mut length) = (0, 0);
    each_puzzle(&message, |part| {
        (parts, length) = (parts + 1, length + part.len());
        Ok(true)
    })?;
    if parts == 1 {
        return Ok(message);
    }
    let mut merged = Vec::with_capacity(length + 6);
    put_header(&mut merged, request::PUZZLES, length);
    each_puzzle(&message, |part| {
        merged.extend_from_slice(part);
        Ok(true)
    })?;
    Ok(merged)
}

/// A request, with the fields of each of its puzzles.
pub(crate) struct Batch {
    pub message: Vec<u8>,
    pub puzzles: Vec<PuzzleFields>,
}

impl Batch {
    /// `count` comes from [`count_puzzles`].
    pub fn decode(message: Vec<u8>, count: usize) -> Result<Self, Undecodable> {
        let mut puzzles = vec![PuzzleFields::default(); count];
        let mut unfilled = puzzles.iter_mut();
        each_puzzle(&message, |encoded| match unfilled.next() {
            Some(fields) => fields.decode(&message, encoded).map(|()| true),
            None => Ok(false),
        })?;
        Ok(Self { message, puzzles })
    }
}

/// A decoded puzzle. Its id, walls, rows and moves stay in the message, which its methods take.
#[derive(Clone, Copy, Default)]
pub(crate) struct PuzzleFields {
    pub encoded: Span,
    pub id: Span,
    pub with_path: bool,
    pub attempt_moves: Option<u32>,
    pub(super) row_count: u32,
    pub(super) row_cells: u32,
    pub(super) has_bitmap: bool,
    pub(super) height: u32,
    pub(super) width: u32,
    pub(super) walls: Span,
    pub(super) start: Option<Pose>,
    pub(super) goal: Option<Cell>,
}

impl PuzzleFields {
    /// As protobuf asks, a later number replaces an earlier one, and messages are merged.
    #[inline(always)]
    fn decode(&mut self, message: &[u8], encoded: &[u8]) -> Result<(), Undecodable> {
        self.encoded = Span::within(message, encoded);
        let mut fields = Fields(encoded);
        while let Some((number, value)) = fields.next()? {
            match number {
                puzzle::ID => {
                    let id = value.bytes()?;
                    if !id.is_ascii() && std::str::from_utf8(id).is_err() {
                        return Err(Undecodable("an id is not UTF-8"));
                    }
                    self.id = Span::within(message, id);
                }
                puzzle::ROWS => {
                    self.row_count += 1;
                    self.row_cells += value.bytes()?.len() as u32;
                }
                puzzle::BITMAP => self.merge_bitmap(message, value.bytes()?)?,
                puzzle::START => merge_pose(self.start.get_or_insert_default(), value.bytes()?)?,
                puzzle::GOAL => merge_cell(self.goal.get_or_insert_default(), value.bytes()?)?,
                puzzle::WITH_PATH => self.with_path = value.number()? != 0,
                puzzle::ATTEMPT => {
                    let count = self.attempt_moves.get_or_insert(0);
                    each_move(value.bytes()?, |_| *count += 1)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn merge_bitmap(&mut self, message: &[u8], encoded: &[u8]) -> Result<(), Undecodable> {
        self.has_bitmap = true;
        let mut fields = Fields(encoded);
        while let Some((number, value)) = fields.next()? {
            match number {
                bitmap::HEIGHT => self.height = value.number()? as u32,
                bitmap::WIDTH => self.width = value.number()? as u32,
                bitmap::WALLS => self.walls = Span::within(message, value.bytes()?),
                _ => {}
            }
        }
        Ok(())
    }

    /// The board's height and width, if it is valid. Zero when its bytes could not hold that.
    #[inline]
    pub fn size(&self) -> (u32, u32) {
        match self.row_count {
            0 if u64::from(self.height) * u64::from(self.width) > 8 * self.walls.len() as u64 => {
                (0, 0)
            }
            0 => (self.height, self.width),
            rows => (rows, self.row_cells / rows),
        }
    }

    /// Whether the board is given as text, and so must go through [`Self::pack_rows`].
    #[inline]
    pub fn is_text(&self) -> bool {
        self.row_count > 0 && !self.has_bitmap
    }

    pub fn pack_rows(&self, message: &[u8], limits: BoardLimits) -> Result<Board, Invalid> {
        let mut rows = self.repeated(message, puzzle::ROWS).peekable();
        let (height, width) = (self.row_count as usize, rows.peek().map_or(0, |row| row.len()));
        // An empty first row is better named by the packer, unless there are too many rows.
        if width > 0 || height as u64 > limits.side {
            limits.check(height as u64, width as u64)?;
        }
        // Sized by the cells that are there, which ragged rows could not overstate.
        let mut packer = RowPacker::for_size(limits, height, self.size().1 as usize);
        rows.try_for_each(|row| packer.push_text(row))?;
        packer.finish()
    }

    /// Checks the puzzle. `packed` is what [`Self::pack_rows`] gave, for a board of text.
    #[inline(always)]
    pub fn validate<'a>(
        &self,
        message: &'a [u8],
        packed: Option<&'a Result<Board, Invalid>>,
        limits: PuzzleLimits,
    ) -> Result<PuzzleRef<'a>, Invalid> {
        check_id(self.id.len(), limits.id_bytes)?;
        let board = match (packed, self.has_bitmap, self.row_count) {
            (Some(packed), ..) => packed.as_ref().map_err(Invalid::clone)?.view(),
            (None, true, 0) => {
                limits.board.check(self.height.into(), self.width.into())?;
                Board::from_bitmap(self.height, self.width, self.walls.of(message))?
            }
            (None, true, 1..) => {
                return Err(Invalid::malformed("the puzzle has both rows and a bitmap: give one"));
            }
            (None, false, _) => {
                return Err(Invalid::malformed("the puzzle has no board: give rows or a bitmap"));
            }
        };
        Puzzle::new(board, self.start, self.goal)
    }

    pub fn attempt(&self, message: &[u8]) -> Option<Attempt> {
        let mut moves = Vec::with_capacity(self.attempt_moves? as usize);
        for part in self.repeated(message, puzzle::ATTEMPT) {
            each_move(part, |number| moves.push(Move::from_number(u64::from(number as u32))))
                .ok()?;
        }
        Some(Attempt(moves))
    }

    /// The values of one field. `decode` has been over them, so none is undecodable.
    pub(super) fn repeated<'a>(
        &self,
        message: &'a [u8],
        wanted: u64,
    ) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let mut fields = Fields(self.encoded.of(message));
        std::iter::from_fn(move || fields.next().ok()?)
            .filter_map(move |(number, value)| value.bytes().ok().filter(|_| number == wanted))
    }
}

#[inline(always)]
fn merge_pose(into: &mut Pose, encoded: &[u8]) -> Result<(), Undecodable> {
    let mut fields = Fields(encoded);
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
