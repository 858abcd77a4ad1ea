//! What every reader gives: a board, with its settings and its place.

use crate::puzzle::{Attempt, Board, Cell, Invalid, MAX_ID_BYTES, Pose, Puzzle, check_id};
use crate::search::{Query, SharedBoard};
use bytes::Bytes;
use std::borrow::Cow;
use std::io;

/// What a reader comes across.
pub enum Finding<'a, 'b> {
    /// A board, or a record that should have been one.
    Record(&'a mut Record<'b>),
    /// A warning that is about no one record, with its line.
    Warning(u64, String),
    /// The boards look as if 1 meant free. It comes at most once from a reader.
    OtherConvention,
}

/// Takes each finding. An error ends the reading.
pub type Sink<'a> = dyn FnMut(Finding) -> io::Result<()> + 'a;

/// Where in its file a record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Counted from 1.
    Line(u64),
    /// A board of an array, counted from 0.
    Element(u64),
}

/// Where a record's walls are kept.
#[derive(Clone, Debug)]
pub enum Bitmap<'a> {
    /// In the record.
    Owned(Vec<u8>),
    /// In the reader's buffer, until the next record.
    Lent(&'a [u8]),
    /// In a board that many records have.
    Shared(SharedBoard<Bytes>),
}

impl Bitmap<'_> {
    pub(super) fn of_shared(shared: &SharedBoard<Bytes>) -> Board<Self> {
        shared.board().with_storage(Self::Shared(shared.clone()))
    }
}

impl AsRef<[u8]> for Bitmap<'_> {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Owned(walls) => walls,
            Self::Lent(walls) => walls,
            Self::Shared(shared) => shared.board().into_storage(),
        }
    }
}

/// One board as it was read, or the reason it could not be. A reader may lend its parts.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    /// Where it begins.
    pub place: Place,
    /// An error is why the record cannot be used.
    pub board: Result<Board<Bitmap<'a>>, Invalid>,
    /// Empty when there is none.
    pub id: Cow<'a, str>,
    /// `None` for the usual one.
    pub start: Option<Pose>,
    /// `None` for the usual one.
    pub goal: Option<Cell>,
    /// Whether it asks for a path.
    pub with_path: bool,
    /// Moves to grade.
    pub attempt: Option<Attempt>,
    /// Whether its answer should say where it starts and ends, since the input does not.
    pub shows_ends: bool,
    /// A warning that the input may have been meant otherwise.
    pub note: Option<String>,
}

impl<'a> Record<'a> {
    #[inline]
    pub(super) fn new(place: Place, board: Result<Board, Invalid>) -> Self {
        Self::with_board(place, board.map(|board| board.map_storage(Bitmap::Owned)))
    }

    #[inline]
    pub(super) fn lending(place: Place, board: Result<Board<&'a [u8]>, Invalid>) -> Self {
        Self::with_board(place, board.map(|board| board.map_storage(Bitmap::Lent)))
    }

    #[inline]
    pub(super) fn with_board(place: Place, board: Result<Board<Bitmap<'a>>, Invalid>) -> Self {
        Self {
            place,
            board,
            id: Cow::Borrowed(""),
            start: None,
            goal: None,
            with_path: false,
            attempt: None,
            shows_ends: false,
            note: None,
        }
    }

    pub(super) fn add_note(&mut self, note: String) {
        match &mut self.note {
            // A few say enough, and a record can have any number of odd keys.
            Some(earlier) if earlier.len() > 1024 => {}
            Some(earlier) => *earlier = format!("{earlier}; {note}"),
            none => *none = Some(note),
        }
    }

    pub(super) fn malformed(line: u64, cause: impl Into<String>) -> Self {
        Self::new(Place::Line(line), Err(Invalid::malformed(cause)))
    }

    /// Takes the settings that it lacks from another record, such as the one around it.
    pub(super) fn inherit(&mut self, other: &Record) {
        (self.start, self.goal) = (self.start.or(other.start), self.goal.or(other.goal));
        self.with_path |= other.with_path;
        self.attempt = self.attempt.take().or_else(|| other.attempt.clone());
    }

    #[cfg(feature = "cli")]
    #[inline]
    pub(crate) fn shown_ends(&self) -> Option<(Pose, Cell)> {
        self.start.zip(self.goal).filter(|_| self.shows_ends)
    }

    /// Its board, if other records have the same one.
    #[inline]
    pub fn shared_board(&self) -> Option<&SharedBoard<Bytes>> {
        match self.board.as_ref().ok()?.storage() {
            Bitmap::Shared(shared) => Some(shared),
            _ => None,
        }
    }

    /// Height and width, when the board could be read.
    #[inline]
    pub fn size(&self) -> Option<(u32, u32)> {
        self.board.as_ref().ok().map(|board| (board.height(), board.width()))
    }

    /// What the record asks; or the id to answer it by, and why it is invalid.
    #[inline(always)]
    pub fn query(&self) -> Result<Query<'_>, (&str, Invalid)> {
        check_id(self.id.len(), MAX_ID_BYTES).map_err(|invalid| ("", invalid))?;
        let board = self.board.as_ref().map_err(Invalid::clone);
        match board.and_then(|board| Puzzle::new(board.view(), self.start, self.goal)) {
            Ok(puzzle) => {
                Ok(Query { puzzle, with_path: self.with_path, attempt: self.attempt.as_ref() })
            }
            Err(invalid) => Err((&self.id, invalid)),
        }
    }
}
