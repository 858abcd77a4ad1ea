//! Recognises boards that several queries share. `BoardIndex` gives such a board a `BoardId` as it
//! enters a batch. Later steps compare ids, and never the cells again.

use super::graph::CacheKey;
use super::thresholds::{
    LARGEST_SMALL_BOARD_BYTES, LEAST_HASHED_BYTES, LEAST_SHARED_BYTES, NEW_BOARDS_BEFORE_SAMPLING,
    SAMPLE_ONE_BOARD_IN,
};
use crate::puzzle::Board;
use std::ops::Range;
use std::sync::Arc;

/// An immutable board. Its clones share the bitmap, its hash and its bound on a path's length.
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

    /// An upper bound on the moves of any shortest path. The first call reads the whole board.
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

/// A range of consecutive queries that are all on the same board.
pub(crate) struct OnBoard<'a> {
    pub queries: Range<usize>,
    pub key: &'a CacheKey,
}

/// The boards that one batch's queries may share, each held once.
pub(crate) struct BoardIndex<S> {
    boards: Vec<SharedBoard<S>>,
    /// Filled only when it is needed, so a batch with just one board hashes nothing.
    by_hash: foldhash::HashMap<u64, BoardId>,
    /// How many of `boards` are in `by_hash`.
    hashed: usize,
    latest: Option<BoardId>,
    /// How many new boards have been added since a board last repeated.
    new_in_a_row: usize,
    /// How many small boards were not looked up.
    passed_over: usize,
}

impl<S> Default for BoardIndex<S> {
    fn default() -> Self {
        let (boards, by_hash) = Default::default();
        Self { boards, by_hash, hashed: 0, latest: None, new_in_a_row: 0, passed_over: 0 }
    }
}

impl<S: AsRef<[u8]>> BoardIndex<S> {
    /// Whether every board of this size is being looked up. Small boards stop being looked up once
    /// several in a row were new, since searching one costs little more than the lookup.
    #[inline(always)]
    pub fn looks_up_all(&self, board_bytes: usize) -> bool {
        board_bytes > LARGEST_SMALL_BOARD_BYTES
            || board_bytes >= LEAST_SHARED_BYTES && self.new_in_a_row < NEW_BOARDS_BEFORE_SAMPLING
    }

    /// Whether to look up the next board. A sample of the small ones always is, in case repeats
    /// begin later.
    #[inline(always)]
    pub fn should_look_up(&mut self, board_bytes: usize) -> bool {
        board_bytes >= LEAST_SHARED_BYTES
            && (self.looks_up_all(board_bytes) || {
                self.passed_over += 1;
                self.passed_over.is_multiple_of(SAMPLE_ONE_BOARD_IN)
            })
    }

    /// The id of the board with these cells. If there is none yet, `keep` supplies the board to
    /// store.
    pub fn identify(&mut self, board: Board<&[u8]>, keep: impl FnOnce() -> Board<S>) -> BoardId {
        let key = CacheKey::default();
        let found = self.find(board, (board.bitmap().len() >= LEAST_HASHED_BYTES).then_some(&key));
        found.unwrap_or_else(|| self.add(SharedBoard::with_key(keep(), key)))
    }

    /// Like `identify`, for a board that is already shared, which needs no hashing or copying.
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

    /// Compares a board with the latest one. If they differ and there is a `key`, it looks the
    /// board up by hash.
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

    /// The boards added since a board last repeated, or `None` if boards do not seem to repeat at
    /// all.
    pub fn recently_new(&self) -> Option<&[SharedBoard<S>]> {
        let has_repeats = self.latest.is_some() && self.new_in_a_row < NEW_BOARDS_BEFORE_SAMPLING;
        has_repeats.then(|| &self.boards[self.boards.len() - self.new_in_a_row..])
    }
}
