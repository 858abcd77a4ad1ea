//! A board that queries share. `BoardIndex` gives it an identity as it enters a batch, and grouping,
//! cutting, sending and searching all go by that.

use super::graph::CacheKey;
use super::thresholds::{
    LARGEST_SMALL_BOARD_BYTES, LEAST_HASHED_BYTES, LEAST_SHARED_BYTES, NEW_BOARDS_BEFORE_SAMPLING,
    SAMPLE_ONE_BOARD_IN,
};
use crate::puzzle::Board;
use std::ops::Range;
use std::sync::Arc;

/// An immutable board. Its clones share the bitmap, and what has been learned of it.
#[derive(Clone, Debug)]
pub struct SharedBoard<S>(Arc<Shared<S>>);

#[derive(Debug)]
struct Shared<S> {
    board: Board<S>,
    key: CacheKey,
    most_moves: std::sync::OnceLock<usize>,
}

impl<S: AsRef<[u8]>> SharedBoard<S> {
    /// Makes a board shareable.
    pub fn new(board: Board<S>) -> Self {
        Self::with_key(board, CacheKey::default())
    }

    fn with_key(board: Board<S>, key: CacheKey) -> Self {
        Self(Arc::new(Shared { board, key, most_moves: Default::default() }))
    }

    /// The board itself.
    #[inline(always)]
    pub fn board(&self) -> Board<&[u8]> {
        self.0.board.view()
    }

    pub(crate) fn key(&self) -> &CacheKey {
        &self.0.key
    }

    /// No shortest path on it is longer. The first call reads the whole board.
    pub(crate) fn most_moves(&self) -> usize {
        *self.0.most_moves.get_or_init(|| super::graph::most_moves(&self.board()))
    }
}

/// A shared board's position in its batch's list of them.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BoardId(u32);

impl BoardId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Consecutive queries that have one board.
pub(crate) struct OnBoard<'a> {
    pub queries: Range<usize>,
    pub key: &'a CacheKey,
}

/// The boards that one batch's queries may share, each held once.
pub(crate) struct BoardIndex<S> {
    boards: Vec<SharedBoard<S>>,
    /// It is filled when it is needed, so a batch on one board hashes nothing.
    by_hash: foldhash::HashMap<u64, BoardId>,
    /// How many of `boards` it has.
    hashed: usize,
    latest: Option<BoardId>,
    /// The boards that were added since one was last repeated.
    new_in_a_row: usize,
    /// The small boards that were not looked up.
    passed_over: usize,
}

impl<S> Default for BoardIndex<S> {
    fn default() -> Self {
        let (boards, by_hash) = Default::default();
        Self { boards, by_hash, hashed: 0, latest: None, new_in_a_row: 0, passed_over: 0 }
    }
}

impl<S: AsRef<[u8]>> BoardIndex<S> {
    /// Whether every board of this size is being looked up. Small ones are only until they have proved
    /// to be distinct, since their search costs little more than the lookup.
    #[inline(always)]
    pub fn looks_up_all(&self, board_bytes: usize) -> bool {
        board_bytes > LARGEST_SMALL_BOARD_BYTES
            || board_bytes >= LEAST_SHARED_BYTES && self.new_in_a_row < NEW_BOARDS_BEFORE_SAMPLING
    }

    /// Whether to look up the next board. A few small ones always are, in case repeats begin later.
    #[inline(always)]
    pub fn should_look_up(&mut self, board_bytes: usize) -> bool {
        board_bytes >= LEAST_SHARED_BYTES
            && (self.looks_up_all(board_bytes) || {
                self.passed_over += 1;
                self.passed_over.is_multiple_of(SAMPLE_ONE_BOARD_IN)
            })
    }

    /// The id of the board that has these cells. If none is found, `keep` makes it.
    pub fn identify(&mut self, board: Board<&[u8]>, keep: impl FnOnce() -> Board<S>) -> BoardId {
        let key = CacheKey::default();
        let found = self.find(board, (board.bitmap().len() >= LEAST_HASHED_BYTES).then_some(&key));
        found.unwrap_or_else(|| self.add(SharedBoard::with_key(keep(), key)))
    }

    /// As `identify`. A board that is shared already is neither hashed again nor copied.
    pub fn identify_shared(&mut self, shared: &SharedBoard<S>) -> BoardId
    where
        S: Clone,
    {
        let id = self
            .find(shared.board(), Some(shared.key()))
            .unwrap_or_else(|| self.add(shared.clone()));
        self.new_in_a_row = 0;
        id
    }

    /// Compares a board with the latest; and then, given its `key`, with the one that has its hash.
    fn find(&mut self, board: Board<&[u8]>, key: Option<&CacheKey>) -> Option<BoardId> {
        let mut id = self.latest?;
        if !self.get(id).board().has_same_cells(&board) {
            let hash = key?.hash(board);
            for (id, shared) in (self.hashed as u32..).map(BoardId).zip(&self.boards[self.hashed..])
            {
                self.by_hash.insert(shared.key().hash(shared.board()), id);
            }
            self.hashed = self.boards.len();
            id = *self
                .by_hash
                .get(&hash)
                .filter(|&&id| self.get(id).board().has_same_cells(&board))?;
        }
        (self.latest, self.new_in_a_row) = (Some(id), 0);
        Some(id)
    }

    fn add(&mut self, shared: SharedBoard<S>) -> BoardId {
        self.boards.push(shared);
        self.new_in_a_row += 1;
        *self.latest.insert(BoardId(self.boards.len() as u32 - 1))
    }

    #[inline(always)]
    pub fn get(&self, id: BoardId) -> &SharedBoard<S> {
        &self.boards[id.index()]
    }

    pub fn len(&self) -> usize {
        self.boards.len()
    }

    /// The boards that were added since one was last repeated, unless the latest all were.
    pub fn recently_new(&self) -> Option<&[SharedBoard<S>]> {
        let has_repeats = self.latest.is_some() && self.new_in_a_row < NEW_BOARDS_BEFORE_SAMPLING;
        has_repeats.then(|| &self.boards[self.boards.len() - self.new_in_a_row..])
    }
}
