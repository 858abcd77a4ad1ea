//! Reads the puzzles of a `SolveBatchRequest` where they lie, and validates them.

use super::fields::{Fields, Span, Undecodable, Value, put_header};
use super::numbers::{attempt, bitmap, cell, pose, puzzle, request};
use crate::puzzle::{
    Attempt, Board, BoardLimits, Cell, Invalid, MAX_ID_BYTES, Pose, Puzzle, PuzzleRef, RowPacker,
    check_id,
};
use smallvec::SmallVec;
use std::ops::Range;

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

/// A decoded request. Most hold puzzles that differ only in their ids and their walls, so the
/// other fields are kept once for each run of puzzles that share them.
pub(crate) struct Batch {
    pub message: Vec<u8>,
    // A request of one puzzle allocates for neither of these.
    places: SmallVec<[PuzzlePlace; 1]>,
    /// Each run's first puzzle, and its fields.
    runs: SmallVec<[(usize, PuzzleFields); 1]>,
}

impl Batch {
    /// The most memory that decoding takes for a puzzle.
    pub const BYTES_PER_PUZZLE: usize =
        size_of::<PuzzlePlace>() + size_of::<(usize, PuzzleFields)>();

    /// `count` comes from [`count_puzzles`].
    pub fn decode(message: Vec<u8>, count: usize) -> Result<Self, Undecodable> {
        let (mut places, mut runs) = (SmallVec::with_capacity(count), SmallVec::new());
        let (mut fields, mut pattern) = (Fields(&message), None::<Pattern>);
        while let Some((number, value)) = fields.next()? {
            if number != request::PUZZLES {
                continue;
            }
            let (encoded, mut place) = (value.bytes()?, PuzzlePlace::default());
            let mut rest = Fields(encoded);
            if let Some(id) = rest.short_bytes(puzzle::ID) {
                place.id = checked_id(&message, id)?;
            }
            if let Some(walls) = pattern.as_ref().and_then(|pattern| pattern.walls_in(rest.0)) {
                places.push(PuzzlePlace { walls: Span::within(&message, walls), ..place });
                continue;
            }
            let (mut decoded, first_id) = (PuzzleFields::default(), place.id);
            decoded.decode(&message, rest.0, &mut place)?;
            let is_plain =
                decoded.encoded.len() == 0 && place.id == first_id && place.walls.len() > 0;
            pattern = is_plain.then(|| Pattern::around(place.walls.of(&message), rest.0));
            if runs.len() == runs.capacity() {
                runs.reserve_exact(count - places.len());
            }
            runs.push((places.len(), decoded));
            places.push(place);
        }
        Ok(Self { message, places, runs })
    }

    pub fn places(&self, range: Range<usize>) -> &[PuzzlePlace] {
        &self.places[range]
    }

    /// The puzzles in `range`, a run at a time.
    #[inline]
    pub fn runs(
        &self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (&PuzzleFields, &[PuzzlePlace])> {
        let first = self.runs.partition_point(|&(first, _)| first <= range.start).saturating_sub(1);
        (first..self.runs.len()).map_while(move |run| {
            let (start, fields) = &self.runs[run];
            let end = self.runs.get(run + 1).map_or(self.places.len(), |&(next, _)| next);
            (*start < range.end)
                .then(|| (fields, &self.places[range.start.max(*start)..range.end.min(end)]))
        })
    }
}

/// An encoded puzzle with its id and its walls left out. Another with the same bytes around its
/// walls has the same fields, and need not be decoded.
struct Pattern<'a> {
    before: &'a [u8],
    after: &'a [u8],
    length: usize,
}

impl<'a> Pattern<'a> {
    #[inline(always)]
    fn around(walls: &[u8], encoded: &'a [u8]) -> Self {
        let (before, rest) = encoded.split_at(walls.as_ptr().addr() - encoded.as_ptr().addr());
        Self { before, after: &rest[walls.len()..], length: encoded.len() }
    }

    #[inline(always)]
    fn walls_in<'b>(&self, encoded: &'b [u8]) -> Option<&'b [u8]> {
        // These are a few bytes, which a loop compares sooner than a call to memcmp could.
        let is_same =
            |a: &[u8], b: &[u8]| match (a.split_first_chunk::<8>(), b.split_first_chunk::<8>()) {
                (Some((a, more_a)), Some((b, more_b))) => a == b && more_a.iter().eq(more_b),
                _ => a.iter().eq(b),
            };
        let (before, rest) =
            (encoded.len() == self.length).then(|| encoded.split_at(self.before.len()))?;
        let (walls, after) = rest.split_at(rest.len() - self.after.len());
        (is_same(after, self.after) && is_same(before, self.before)).then_some(walls)
    }
}

#[inline(always)]
fn checked_id(message: &[u8], id: &[u8]) -> Result<Span, Undecodable> {
    match id.is_ascii() || std::str::from_utf8(id).is_ok() {
        true => Ok(Span::within(message, id)),
        false => Err(Undecodable("an id is not UTF-8")),
    }
}

/// Where a puzzle's id and walls are in its message.
#[derive(Clone, Copy, Default)]
pub(crate) struct PuzzlePlace {
    pub id: Span,
    pub walls: Span,
}

/// The rest of a decoded puzzle. Its rows and moves stay in the message, which its methods take.
#[derive(Clone, Copy, Default)]
pub(crate) struct PuzzleFields {
    pub(super) height: u32,
    pub(super) width: u32,
    wall_bytes: u32,
    pub(super) start: Option<Pose>,
    pub(super) goal: Option<Cell>,
    pub with_path: bool,
    pub(super) has_bitmap: bool,
    pub(super) row_count: u32,
    pub(super) row_cells: u32,
    pub attempt_moves: Option<u32>,
    /// Set for a puzzle with rows or an attempt, which is thus a run of its own.
    pub encoded: Span,
}

impl PuzzleFields {
    /// As protobuf asks, a later number replaces an earlier one, and messages are merged.
    #[inline(always)]
    fn decode(
        &mut self,
        message: &[u8],
        encoded: &[u8],
        place: &mut PuzzlePlace,
    ) -> Result<(), Undecodable> {
        let mut fields = Fields(encoded);
        while let Some((number, value)) = fields.next()? {
            match number {
                puzzle::BITMAP => self.merge_bitmap(message, value.bytes()?, place)?,
                puzzle::ID => place.id = checked_id(message, value.bytes()?)?,
                puzzle::ROWS => {
                    self.encoded = Span::within(message, encoded);
                    self.row_count += 1;
                    self.row_cells += value.bytes()?.len() as u32;
                }
                puzzle::START => merge_pose(self.start.get_or_insert_default(), value.bytes()?)?,
                puzzle::GOAL => merge_cell(self.goal.get_or_insert_default(), value.bytes()?)?,
                puzzle::WITH_PATH => self.with_path = value.number()? != 0,
                puzzle::ATTEMPT => {
                    self.encoded = Span::within(message, encoded);
                    *self.attempt_moves.get_or_insert(0) += count_moves(value.bytes()?)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn merge_bitmap(
        &mut self,
        message: &[u8],
        encoded: &[u8],
        place: &mut PuzzlePlace,
    ) -> Result<(), Undecodable> {
        self.has_bitmap = true;
        let mut fields = Fields(encoded);
        // Encoders write fields in order, so these usually leave the loop nothing to do.
        self.height = fields.short_number(bitmap::HEIGHT).map_or(self.height, u32::from);
        self.width = fields.short_number(bitmap::WIDTH).map_or(self.width, u32::from);
        while let Some((number, value)) = fields.next()? {
            match number {
                bitmap::WALLS => place.walls = Span::within(message, value.bytes()?),
                bitmap::HEIGHT => self.height = value.number()? as u32,
                bitmap::WIDTH => self.width = value.number()? as u32,
                _ => {}
            }
        }
        self.wall_bytes = place.walls.len() as u32;
        Ok(())
    }

    /// The board's height and width, if it is valid. Zero when its bytes could not hold that.
    #[inline]
    pub fn size(&self) -> (u32, u32) {
        match self.row_count {
            0 if u64::from(self.height) * u64::from(self.width)
                > 8 * u64::from(self.wall_bytes) =>
            {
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
        place: PuzzlePlace,
        packed: Option<&'a Result<Board, Invalid>>,
        limits: PuzzleLimits,
    ) -> Result<PuzzleRef<'a>, Invalid> {
        check_id(place.id.len(), limits.id_bytes)?;
        let board = match (packed, self.has_bitmap, self.row_count) {
            (Some(packed), ..) => packed.as_ref().map_err(Invalid::clone)?.view(),
            (None, true, 0) => {
                limits.board.check(self.height.into(), self.width.into())?;
                Board::from_bitmap(self.height, self.width, place.walls.of(message))?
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
        let mut attempt = Attempt::default();
        attempt.moves.reserve_exact(self.attempt_moves? as usize);
        for part in self.repeated(message, puzzle::ATTEMPT) {
            each_move(part, |number| attempt.push_number(number as i32)).ok()?;
        }
        Some(attempt)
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

fn count_moves(encoded: &[u8]) -> Result<u32, Undecodable> {
    let mut count = 0;
    each_move(encoded, |_| count += 1).map(|()| count)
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
