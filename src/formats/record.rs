//! What every reader gives: a board, with its settings and its place.

use super::ends::{Kind, Size, Unread};
use super::kept::KeptField;
use crate::puzzle::{Attempt, Board, Cell, Invalid, MAX_ID_BYTES, Pose, Puzzle, check_id};
use crate::search::{Query, SharedBoard};
use bytes::Bytes;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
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
    /// `None` for the default start.
    pub start: Option<Pose>,
    /// `None` for the default goal.
    pub goal: Option<Cell>,
    /// Values that could be a start or a goal, but are not read. `Reader` may make the record
    /// invalid for them.
    pub unread: Vec<Unread>,
    /// Whether it asks for a path.
    pub with_path: bool,
    /// Moves to grade.
    pub attempt: Option<Attempt>,
    /// Whether its answer should say where it starts and ends, since the input does not.
    pub shows_ends: bool,
    /// A warning that the input may have been meant otherwise.
    pub note: Option<String>,
    /// The user's own fields, each name at most once.
    pub kept: Vec<KeptField>,
}

/// A record with no board, for holding settings.
impl Default for Record<'_> {
    fn default() -> Self {
        Self::malformed(0, "")
    }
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
            unread: Vec::new(),
            with_path: false,
            attempt: None,
            shows_ends: false,
            note: None,
            kept: Vec::new(),
        }
    }

    pub(super) fn add_notes(&mut self, notes: impl IntoIterator<Item = String>) {
        let all = self.note.take().into_iter().chain(notes);
        // A few say enough, and a record can repeat a key any number of times.
        self.note = all.reduce(|all, note| if all.len() > 1024 { all } else { all + "; " + &note });
    }

    pub(super) fn malformed(line: u64, cause: impl Into<String>) -> Self {
        Self::new(Place::Line(line), Err(Invalid::malformed(cause)))
    }

    /// Takes any settings that this record lacks from another, such as the record around it.
    pub(super) fn inherit(&mut self, other: &Record) {
        // A start or a goal of its own is not replaced, even if it is invalid.
        let mut gives = self.has_ends();
        self.unread.iter().filter_map(Unread::named_end).for_each(|end| gives[end as usize] = true);
        self.start = self.start.or(other.start.filter(|_| !gives[0]));
        self.goal = self.goal.or(other.goal.filter(|_| !gives[1]));
        let is_needed = |one: &&Unread| one.named_end().is_none_or(|end| !gives[end as usize]);
        self.unread.extend(other.unread.iter().filter(is_needed).cloned());
        self.with_path |= other.with_path;
        self.attempt = self.attempt.take().or_else(|| other.attempt.clone());
        for field in &other.kept {
            if !self.kept.iter().any(|own| own.name == field.name) {
                self.kept.push(field.clone());
            }
        }
    }

    /// Whether a start and a goal were read from it.
    pub fn has_ends(&self) -> [bool; 2] {
        [self.start.is_some(), self.goal.is_some()]
    }

    /// Makes the record invalid if it has an unread value that could be its start or its goal,
    /// unless a flag replaces that.
    #[cold]
    pub(super) fn refuse_unread(&mut self, is_replaced: [bool; 2]) {
        let Some(size) = self.size() else { return };
        let mut found = Unread::refusing(&self.unread, size, self.has_ends(), is_replaced);
        found.dedup_by_key(|one| one.end);
        let with_remedy = |one: &&Unread| match (one.named_end(), one.kind) {
            (Some(end), _) => format!("{} (--{} would replace it)", one.fault, end.name()),
            (_, Kind::Cell(_)) => format!("{}, or give --start, --goal or --keep", one.fault),
            _ => format!("{}; remove them, or give --start or --goal", one.fault),
        };
        if let Some(first) = found.first() {
            let causes = Vec::from_iter(found.iter().take(2).map(with_remedy));
            self.board = Err(Invalid::new(first.fault.reason, causes.join("; ")));
        }
    }

    /// About how much memory it takes.
    pub(super) fn memory(&self) -> usize {
        let board = match &self.board {
            Ok(_) if self.shared_board().is_some() => 0,
            Ok(board) => board.bitmap().len(),
            Err(invalid) => invalid.message.len(),
        };
        let moves = self.attempt.as_ref().map_or(0, |attempt| attempt.moves.len());
        let texts = self.id.len() + self.note.as_ref().map_or(0, String::len) + self.kept_bytes();
        size_of::<Self>() + board + moves + texts + 256 * self.unread.len()
    }

    #[inline]
    pub(crate) fn kept_bytes(&self) -> usize {
        self.kept.iter().map(|field| size_of::<KeptField>() + field.text.len()).sum()
    }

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
    pub fn size(&self) -> Option<Size> {
        self.board.as_ref().ok().map(|board| (board.height(), board.width()))
    }

    /// The record's query. If it is invalid, the id for its answer and the error.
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

/// The hash covers everything that the record's answer depends on.
impl Hash for Record<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Every field is named, so that a new one cannot be forgotten.
        let Self {
            place,
            board,
            id,
            start,
            goal,
            unread: _,
            with_path,
            attempt,
            shows_ends,
            note,
            kept,
        } = self;
        // Most records have none of these, and hashing each absence would slow small boards.
        let is_plain =
            self.has_ends() == [false; 2] && attempt.is_none() && note.is_none() && kept.is_empty();
        let (Place::Line(number) | Place::Element(number)) = *place;
        let flags = [is_plain, matches!(place, Place::Line(_)), *with_path, *shows_ends];
        let (height, width) = self.size().unwrap_or_default();
        state.write_u128(u128::from(number) << 64 | u128::from(height) << 32 | u128::from(width));
        state.write_u128(
            (id.len() as u128) << 32 | u128::from(u32::from_le_bytes(flags.map(u8::from))),
        );
        state.write(id.as_bytes());
        if !is_plain {
            let attempt = attempt.as_ref().map(|attempt| (&attempt.moves, &attempt.unknown));
            (start, goal, attempt, note, kept).hash(state);
        }
        match (board, self.shared_board()) {
            // Its hash is kept, so that a large map is not read again for each query.
            (Ok(board), Some(shared)) => shared.key().hash(board.view()).hash(state),
            (Ok(board), None) => state.write(board.bitmap()),
            (Err(invalid), _) => (invalid.reason, &invalid.message).hash(state),
        }
    }
}
