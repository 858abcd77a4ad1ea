//! Reads puzzles where they lie in a request, and validates them.

use super::fields::{Fields, Undecodable, Value};
use crate::puzzle::{
    Attempt, Board, BoardLimits, Cell, Invalid, Move, Pose, Puzzle, PuzzleRef, RowPacker, check_id,
};

/// The limits past which one puzzle is invalid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PuzzleLimits {
    pub board: BoardLimits,
    pub id_bytes: usize,
}

#[cfg(any(test, feature = "internals"))]
impl PuzzleLimits {
    pub const DEFAULT: Self =
        Self { board: BoardLimits::DEFAULT, id_bytes: crate::puzzle::MAX_ID_BYTES };
}

/// Each encoded puzzle of a request, with the offset at which it ends. Any run of a request
/// between two such offsets is a request too.
pub(crate) fn puzzles(request: &[u8]) -> impl Iterator<Item = Result<(&[u8], usize), Undecodable>> {
    let mut fields = Fields(request);
    std::iter::from_fn(move || {
        loop {
            let found = match fields.next().transpose()? {
                Ok((1, puzzle)) => puzzle.bytes(),
                Ok(_) => continue,
                Err(error) => Err(error),
            };
            if found.is_err() {
                fields = Fields(&[]);
            }
            return Some(found.map(|puzzle| (puzzle, request.len() - fields.0.len())));
        }
    })
}

/// Makes a unary request a batch of exactly one puzzle. The two share their field number, but
/// a singular field may be absent, or come in parts that are to be merged.
pub(crate) fn merge_unary(request: Vec<u8>) -> Result<Vec<u8>, Undecodable> {
    let (mut parts, mut length) = (0, 0);
    for part in puzzles(&request) {
        (parts, length) = (parts + 1, length + part?.0.len());
    }
    if parts == 1 {
        return Ok(request);
    }
    let mut merged = Vec::with_capacity(length + 6);
    super::response::put_header(&mut merged, 1, length);
    for (part, _) in puzzles(&request).flatten() {
        merged.extend_from_slice(part);
    }
    Ok(merged)
}

/// A decoded puzzle. Its rows and moves are counted, but left in the message.
#[derive(Default)]
pub(crate) struct PuzzleFields<'a> {
    pub id: &'a str,
    pub with_path: bool,
    pub attempt_moves: Option<usize>,
    encoded: &'a [u8],
    row_count: usize,
    row_cells: usize,
    bitmap: Option<(u32, u32, &'a [u8])>,
    start: Option<Pose>,
    goal: Option<Cell>,
}

impl<'a> PuzzleFields<'a> {
    #[inline(always)]
    pub fn decode(encoded: &'a [u8]) -> Result<Self, Undecodable> {
        let mut puzzle = Self { encoded, ..Self::default() };
        let mut fields = Fields(encoded);
        while let Some((number, value)) = fields.next()? {
            match number {
                1 => {
                    let id = std::str::from_utf8(value.bytes()?);
                    puzzle.id = id.map_err(|_| Undecodable("an id is not UTF-8"))?;
                }
                2 => {
                    puzzle.row_count += 1;
                    puzzle.row_cells += value.bytes()?.len();
                }
                3 => {
                    let (height, width, walls) = puzzle.bitmap.get_or_insert_default();
                    merge(value, height, width, |value| value.bytes().map(|bytes| *walls = bytes))?;
                }
                4 => {
                    let Pose { row, col, vertical } = puzzle.start.get_or_insert_default();
                    merge(value, row, col, |value| {
                        value.number().map(|flag| *vertical = flag != 0)
                    })?;
                }
                5 => {
                    let Cell { row, col } = puzzle.goal.get_or_insert_default();
                    merge(value, row, col, |_| Ok(()))?;
                }
                6 => puzzle.with_path = value.number()? != 0,
                7 => {
                    let count = puzzle.attempt_moves.get_or_insert(0);
                    each_move(value.bytes()?, |_| *count += 1)?;
                }
                _ => {}
            }
        }
        Ok(puzzle)
    }

    /// The board's cells, if it is valid. No more than its bytes could hold, whatever it claims.
    #[inline]
    pub fn cells(&self) -> usize {
        self.bitmap.map_or(self.row_cells, |(height, width, walls)| {
            (height as usize).saturating_mul(width as usize).min(walls.len().saturating_mul(8))
        })
    }

    /// Checks the puzzle. A bitmap is borrowed from the message; rows are packed into `packed`.
    #[inline(always)]
    pub fn validate<'b>(
        &'b self,
        limits: PuzzleLimits,
        packed: &'b mut Option<Board>,
    ) -> Result<PuzzleRef<'b>, Invalid> {
        check_id(self.id, limits.id_bytes)?;
        let board = match (self.bitmap, self.row_count) {
            (Some((height, width, walls)), 0) => {
                limits.board.check(height.into(), width.into())?;
                Board::from_bitmap(height, width, walls)?
            }
            (None, 1..) => packed.insert(self.pack_rows(limits.board)?).view(),
            (None, 0) => {
                return Err(Invalid::malformed("the puzzle has no board: give rows or a bitmap"));
            }
            (Some(_), 1..) => {
                return Err(Invalid::malformed("the puzzle has both rows and a bitmap: give one"));
            }
        };
        Puzzle::new(board, self.start, self.goal)
    }

    fn pack_rows(&self, limits: BoardLimits) -> Result<Board, Invalid> {
        let mut packer = RowPacker::new(limits);
        for row in self.repeated(2) {
            if packer.height() == 0 && (!row.is_empty() || self.row_count as u64 > limits.side) {
                limits.check(self.row_count as u64, row.len() as u64)?;
            }
            packer.push_text(row)?;
        }
        packer.finish()
    }

    #[inline]
    pub fn attempt(&self) -> Option<Attempt> {
        let mut moves = Vec::with_capacity(self.attempt_moves?);
        for part in self.repeated(7) {
            each_move(part, |number| moves.push(Move::from_number(u64::from(number as u32))))
                .ok()?;
        }
        Some(Attempt(moves))
    }

    /// The values of one field. `decode` has been over them, so none is undecodable.
    fn repeated(&self, wanted: u64) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let mut fields = Fields(self.encoded);
        std::iter::from_fn(move || fields.next().ok()?)
            .filter_map(move |(number, value)| value.bytes().ok().filter(|_| number == wanted))
    }
}

/// Bitmap, Pose and Cell each start with two numbers.
#[inline(always)]
fn merge<'a>(
    message: Value<'a>,
    first: &mut u32,
    second: &mut u32,
    mut third: impl FnMut(Value<'a>) -> Result<(), Undecodable>,
) -> Result<(), Undecodable> {
    let mut fields = Fields(message.bytes()?);
    while let Some((number, value)) = fields.next()? {
        match number {
            1 => *first = value.number()? as u32,
            2 => *second = value.number()? as u32,
            3 => third(value)?,
            _ => {}
        }
    }
    Ok(())
}

fn each_move(attempt: &[u8], mut visit: impl FnMut(u64)) -> Result<(), Undecodable> {
    let mut fields = Fields(attempt);
    while let Some(field) = fields.next()? {
        match field {
            (1, Value::Bytes(packed)) => {
                let mut packed = Fields(packed);
                while !packed.0.is_empty() {
                    visit(packed.varint()?);
                }
            }
            (1, single) => visit(single.number()?),
            _ => {}
        }
    }
    Ok(())
}
