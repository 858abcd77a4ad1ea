//! Makes a batch from puzzles one at a time, or from whole stacks.

mod stack;

use super::{Batch, Puzzles, Segment, StartOrGoal, Store, Table, Walls};
use crate::puzzle::{Board, Invalid};
use crate::search::SharedBoard;
use crate::search::{BoardId, Query};
use bytes::Bytes;
use std::sync::Arc;

/// An upper bound on the memory of a shared board, not counting its bitmap: its entry in the index,
/// and what the cutter keeps for it.
const BYTES_PER_SHARED_BOARD: usize = 320;
/// Id lengths are rounded up to a multiple of this, and a segment has rows of one such length. So
/// one long id does not make every row seem heavy.
const ID_BYTES_STEP: usize = 64;

/// Gathers the rows of a [`Batch`], which must stay under 4 GiB and 2³² rows.
#[derive(Default)]
pub struct BatchBuilder {
    store: Store,
    table: Table,
    rows: u32,
    /// The memory of the shared boards, the attempts and the errors.
    heap_bytes: usize,
}

/// The offset of `part` within `viewed`, if it is a slice of it.
#[inline(always)]
fn offset_in(viewed: &[u8], part: &[u8]) -> Option<u32> {
    let offset = part.as_ptr().addr().wrapping_sub(viewed.as_ptr().addr());
    (offset < viewed.len()).then_some(offset as u32)
}

/// Returns an offset at which the batch can find `part`. It is copied unless it is a slice of
/// `viewed`.
#[inline(always)]
fn place(viewed: &[u8], copied: &mut Vec<u8>, part: &[u8]) -> u32 {
    offset_in(viewed, part).unwrap_or_else(|| {
        copied.extend_from_slice(part);
        (viewed.len() + copied.len() - part.len()) as u32
    })
}

impl BatchBuilder {
    /// The memory for each row's id. Rows before one that has an id take this much too.
    pub(crate) const BYTES_PER_ID: usize = size_of::<(u32, u32)>();

    /// A builder whose batch borrows from `bytes`: any slice of them that is added is not copied.
    pub(crate) fn viewing(bytes: Bytes) -> Self {
        Self { store: Store { viewed: bytes, ..Store::default() }, ..Self::default() }
    }

    /// The rows so far.
    pub fn rows(&self) -> usize {
        self.rows as usize
    }

    /// The memory that the batch takes so far.
    pub(crate) fn memory(&self) -> usize {
        let (Store { copied, copied_ids, .. }, Table { segments, ids, .. }) =
            (&self.store, &self.table);
        size_of_val(&segments[..])
            + size_of_val(&ids[..])
            + copied.len()
            + copied_ids.len()
            + self.heap_bytes
    }

    /// An estimate of the memory that its rows take on their way through the command or a client.
    pub(crate) fn gathered_bytes(&self) -> usize {
        self.memory() + self.rows() * super::weight::GATHERED_BYTES_PER_ROW
    }

    /// Whether a front end that adds puzzles one at a time should begin another batch. A batch may
    /// grow larger while its rows repeat boards, since only rows of the same batch can be grouped.
    pub fn is_full(&self) -> bool {
        use super::weight::{BATCH_BYTES, BATCH_BYTES_ON_SHARED_BOARDS, MOST_UNREPEATED_BYTES};
        let may_repeat = || {
            self.store.boards.recently_new().is_some_and(|boards| {
                let bytes = boards.iter().skip(1).map(|shared| shared.board().bitmap().len());
                bytes.sum::<usize>() < MOST_UNREPEATED_BYTES
            })
        };
        let bytes = self.gathered_bytes();
        bytes >= BATCH_BYTES && (bytes >= BATCH_BYTES_ON_SHARED_BOARDS || !may_repeat())
    }

    /// Whether boards of this size must be added one at a time, so that repeats are found.
    #[inline(always)]
    pub(crate) fn looks_up_all(&self, board_bytes: usize) -> bool {
        self.store.boards.looks_up_all(board_bytes)
    }

    /// Adds a query, or an invalid puzzle's error.
    #[inline]
    pub fn push(&mut self, id: &[u8], query: Result<Query, Invalid>) {
        self.push_with(id, query, |builder, board| {
            match builder.store.boards.should_look_up(board.bitmap().len()) {
                true => Walls::Shared(builder.identify(board)),
                false => {
                    let Store { viewed, copied, .. } = &mut builder.store;
                    Walls::Listed { offset: place(viewed, copied, board.bitmap()), step: 0 }
                }
            }
        });
    }

    /// Like `push`, for a query whose board may be `shared`. The board's cells then need not be
    /// read.
    #[inline]
    pub fn push_on(
        &mut self,
        shared: Option<&SharedBoard<Bytes>>,
        id: &[u8],
        query: Result<Query, Invalid>,
    ) {
        let Some(shared) = shared else { return self.push(id, query) };
        self.push_with(id, query, |builder, board| {
            debug_assert!(shared.board().has_same_cells(&board));
            let before = builder.store.boards.len();
            let id = builder.store.boards.identify_shared(shared);
            let added = builder.store.boards.len() - before;
            builder.heap_bytes += added * (BYTES_PER_SHARED_BOARD + board.bitmap().len());
            Walls::Shared(id)
        });
    }

    #[inline(always)]
    fn push_with(
        &mut self,
        id: &[u8],
        query: Result<Query, Invalid>,
        add_board: impl FnOnce(&mut Self, Board<&[u8]>) -> Walls,
    ) {
        if !id.is_empty() {
            let offset = place(&self.store.viewed, &mut self.store.copied_ids, id);
            self.table.ids.resize(self.rows(), (0, 0));
            self.table.ids.push((offset, id.len() as u32));
        }
        let Query { puzzle, with_path, attempt } = match query {
            Ok(query) => query,
            Err(invalid) => return self.refuse(1, id.len(), invalid),
        };
        let walls = add_board(self, *puzzle.board());
        let attempt = attempt.map(|attempt| {
            self.heap_bytes += 2 * size_of_val(attempt) + attempt.moves.len();
            self.store.attempts.push(attempt.clone());
            self.store.attempts.len() as u32 - 1
        });
        let (height, width) = (puzzle.board().height(), puzzle.board().width());
        let (start, goal) = (StartOrGoal::Same(puzzle.start()), StartOrGoal::Same(puzzle.goal()));
        let puzzles = Puzzles { height, width, walls, start, goal, with_path, attempt };
        self.add_segment(1, id.len(), Ok(puzzles));
    }

    /// The board's id in this batch. A new board is borrowed from the request if possible, and
    /// otherwise copied.
    #[inline(never)]
    fn identify(&mut self, board: Board<&[u8]>) -> BoardId {
        let (Store { viewed, boards, .. }, bitmap) = (&mut self.store, board.bitmap());
        boards.identify(board, || {
            self.heap_bytes += BYTES_PER_SHARED_BOARD;
            board.with_storage(match offset_in(viewed, bitmap) {
                Some(_) => viewed.slice_ref(bitmap),
                None => {
                    self.heap_bytes += bitmap.len();
                    Bytes::copy_from_slice(bitmap)
                }
            })
        })
    }

    /// Adds `count` puzzles that differ from the last one only in their walls and ids. The caller
    /// has checked them. Their bitmaps are `walls_step` bytes apart, and their ids are `id_step`
    /// bytes apart in the viewed bytes.
    pub(crate) fn repeat_last(
        &mut self,
        count: usize,
        bitmaps: &[u8],
        walls_step: usize,
        id_step: usize,
    ) {
        let Some(&last) = self.table.segments.last().filter(|_| count > 0) else { return };
        if let Some(&(offset, length)) = self.table.ids.get(self.rows() - 1) {
            self.table
                .ids
                .extend((1..=count).map(|later| (offset + (later * id_step) as u32, length)));
        }
        let offset = place(&self.store.viewed, &mut self.store.copied, bitmaps);
        let walls = Walls::Listed { offset, step: walls_step as u32 };
        let puzzles = last.puzzles.map(|last| Puzzles { walls, ..last });
        self.add_segment(count, last.id_bytes as usize, puzzles);
    }

    #[cold]
    fn refuse(&mut self, count: usize, id_bytes: usize, invalid: Invalid) {
        if self.store.refusals.last() != Some(&invalid) {
            self.heap_bytes += 2 * size_of::<Invalid>() + invalid.message.capacity();
            self.store.refusals.push(invalid);
        }
        self.add_segment(count, id_bytes, Err(self.store.refusals.len() as u32 - 1));
    }

    /// Adds rows to the last segment if they continue it, and otherwise as a segment of their own.
    #[inline(always)]
    fn add_segment(&mut self, count: usize, id_bytes: usize, mut puzzles: Result<Puzzles, u32>) {
        let (count, id_bytes) = (count as u32, id_bytes.next_multiple_of(ID_BYTES_STEP) as u32);
        self.rows += count;
        if let Ok(Puzzles { walls: Walls::Shared(_), .. }) = puzzles {
            self.table.shared_rows += count as usize;
        }
        let is_viewed = |puzzles: Puzzles| matches!(puzzles.walls, Walls::Listed { offset, .. } if (offset as usize) < self.store.viewed.len());
        if let Some(last) = self.table.segments.last_mut()
            && (last.id_bytes, last.puzzles.map(is_viewed)) == (id_bytes, puzzles.map(is_viewed))
        {
            // A segment of one row has no step yet, so it takes whichever step leads to the next
            // row.
            if let (Ok(earlier), Ok(later)) = (&mut last.puzzles, &mut puzzles)
                && let Walls::Listed { offset, step } = &mut earlier.walls
                && let Walls::Listed { offset: later_offset, step: later_step } = &mut later.walls
            {
                if last.count == 1 {
                    *step = later_offset.saturating_sub(*offset);
                }
                if count == 1 {
                    *later_step = *step;
                }
            }
            if last.part(last.len()..last.len()).puzzles == puzzles {
                last.count += count;
                return;
            }
        }
        self.table.segments.push(Segment {
            first_row: self.rows - count,
            count,
            id_bytes,
            puzzles,
        });
    }

    /// The batch of all that was added.
    pub fn finish(self) -> Batch {
        Batch { rows: 0..self.rows(), store: Arc::new(self.store), table: Arc::new(self.table) }
    }
}
