//! Makes a batch from puzzles one at a time, or from whole stacks.

use super::template::Template;
use super::{Batch, End, Puzzles, Segment, Store, Table};
use crate::puzzle::{
    Board, BoardLimits, Cell, GOAL_BYTES, Invalid, Pose, Puzzle, START_BYTES, Stack, numbers_at,
};
use crate::search::Query;

use std::sync::Arc;

/// A smaller board is as quick to copy as to compare with the one before it.
const LEAST_SHARED_BYTES: usize = 65;
/// Ids of one segment differ in length by less than this, so that one long id does not weigh for all.
const ID_BYTES_STEP: usize = 64;

/// Gathers the rows of a [`Batch`], which must stay under 4 GiB and 2³² rows.
#[derive(Default)]
pub struct BatchBuilder {
    store: Store,
    table: Table,
    rows: u32,
    /// Of the attempts and the refusals.
    heap_bytes: usize,
    /// Whether the latest board is the first, or the one before it again.
    may_share_board: bool,
}

/// Where `part` lies among the viewed bytes, if it does.
#[inline(always)]
fn offset_in(viewed: &[u8], part: &[u8]) -> Option<u32> {
    let offset = part.as_ptr().addr().wrapping_sub(viewed.as_ptr().addr());
    (offset < viewed.len()).then_some(offset as u32)
}

/// Where `part` lies among the viewed bytes; or else where a copy of it is put.
#[inline(always)]
fn place(viewed: &[u8], copied: &mut Vec<u8>, part: &[u8]) -> u32 {
    offset_in(viewed, part).unwrap_or_else(|| {
        copied.extend_from_slice(part);
        (viewed.len() + copied.len() - part.len()) as u32
    })
}

impl BatchBuilder {
    /// What each row takes once it, or a later one, has an id.
    #[cfg(feature = "server")]
    pub(crate) const BYTES_PER_ID: usize = size_of::<(u32, u32)>();

    /// Whatever is added from within `bytes` is viewed there, not copied.
    #[cfg(feature = "server")]
    pub(crate) fn viewing(bytes: bytes::Bytes) -> Self {
        Self { store: Store { viewed: bytes, ..Store::default() }, ..Self::default() }
    }

    /// The rows so far.
    pub fn rows(&self) -> usize {
        self.rows as usize
    }

    /// The bytes that it has filled.
    pub(crate) fn memory(&self) -> usize {
        let (Store { copied, copied_ids, .. }, Table { segments, ids, .. }) =
            (&self.store, &self.table);
        size_of_val(&segments[..])
            + size_of_val(&ids[..])
            + copied.len()
            + copied_ids.len()
            + self.heap_bytes
    }

    /// About what its rows take on their way through the command or a client.
    #[cfg(feature = "client")]
    pub(crate) fn gathered_bytes(&self) -> usize {
        self.memory() + self.rows() * super::weight::GATHERED_BYTES_PER_ROW
    }

    /// Whether a door that gathers puzzles one at a time should begin another batch.
    #[cfg(feature = "client")]
    pub fn is_full(&self) -> bool {
        use super::weight::{BATCH_BYTES, BATCH_BYTES_ON_ONE_BOARD};
        self.gathered_bytes()
            >= if self.may_share_board { BATCH_BYTES_ON_ONE_BOARD } else { BATCH_BYTES }
    }

    /// Adds a query, or the reason that a puzzle is none.
    #[inline]
    pub fn push(&mut self, id: &[u8], query: Result<Query, Invalid>) {
        if !id.is_empty() {
            let offset = place(&self.store.viewed, &mut self.store.copied_ids, id);
            self.table.ids.resize(self.rows(), (0, 0));
            self.table.ids.push((offset, id.len() as u32));
        }
        let Query { puzzle, with_path, attempt } = match query {
            Ok(query) => query,
            Err(invalid) => return self.refuse(1, id.len(), invalid),
        };
        let (board, bitmap) = (puzzle.board(), puzzle.board().bitmap());
        let walls = offset_in(&self.store.viewed, bitmap).unwrap_or_else(|| self.copy(bitmap));
        let attempt = attempt.map(|attempt| {
            self.heap_bytes += 2 * size_of_val(attempt) + attempt.moves.len();
            self.store.attempts.push(attempt.clone());
            self.store.attempts.len() as u32 - 1
        });
        let (height, width) = (board.height(), board.width());
        let (start, goal) = (End::Same(puzzle.start()), End::Same(puzzle.goal()));
        let puzzles = Puzzles { height, width, walls, step: 0, start, goal, with_path, attempt };
        self.add_segment(1, id.len(), Ok(puzzles));
    }

    /// Where a copy of a board is put, unless the latest copy is the same.
    #[inline]
    fn copy(&mut self, bitmap: &[u8]) -> u32 {
        let Store { viewed, copied, .. } = &mut self.store;
        let is_shared = bitmap.len() >= LEAST_SHARED_BYTES && copied.ends_with(bitmap);
        self.may_share_board = is_shared || copied.is_empty() && bitmap.len() >= LEAST_SHARED_BYTES;
        self.table.may_repeat_a_board |= is_shared;
        if !is_shared {
            copied.extend_from_slice(bitmap);
        }
        (viewed.len() + copied.len() - bitmap.len()) as u32
    }

    /// Adds `count` more of the viewed puzzle that was just pushed, each with its walls and its id
    /// `step` bytes further on. The caller has checked them.
    #[cfg(feature = "server")]
    pub(crate) fn repeat_last(&mut self, count: usize, step: usize) {
        let Some(last) = self.table.segments.last().filter(|_| count > 0) else { return };
        let (last, step) = (last.part(last.len() - 1..last.len()), step as u32);
        if let Some(&(offset, length)) = self.table.ids.get(self.rows() - 1) {
            self.table.ids.extend((1..=count as u32).map(|later| (offset + later * step, length)));
        }
        let puzzles = last.puzzles.map(|last| Puzzles { walls: last.walls + step, step, ..last });
        self.add_segment(count, last.id_bytes as usize, puzzles);
    }

    /// Adds a stack whose lengths have been checked, without describing its puzzles one by one.
    /// It leaves out the rest of its rows once `may_go_on` says so.
    pub(crate) fn push_stack(
        &mut self,
        stack: &Stack<&[u8]>,
        limits: BoardLimits,
        may_go_on: impl Fn(&Self) -> bool,
    ) {
        let Stack { height, width, with_path, .. } = *stack;
        let (count, board_bytes) = (stack.count as usize, stack.board_bytes() as usize);
        if count == 0 {
            return;
        }
        let step = if stack.walls.len() > board_bytes { board_bytes } else { 0 };
        self.table.may_repeat_a_board |= step == 0 && count > 1;
        let board =
            |index| Board::from_bitmap(height, width, &stack.walls[index * step..][..board_bytes]);
        let checked = limits.check(height.into(), width.into());
        if let Err(invalid) =
            checked.and_then(|()| if step == 0 { board(0).map(drop) } else { Ok(()) })
        {
            return self.refuse(count, 0, invalid);
        }
        let [walls, starts, goals] = [stack.walls, stack.starts, stack.goals]
            .map(|array| place(&self.store.viewed, &mut self.store.copied, array));
        let lists = [stack.starts.len() > START_BYTES, stack.goals.len() > GOAL_BYTES];
        let (mut row, mut template) = (0, None);
        while row < count && may_go_on(self) {
            let own_board = if step == 0 { Ok(sound_board(stack, 0)) } else { board(row) };
            let puzzle = match own_board.and_then(|board| with_ends(stack, board, row)) {
                Ok(puzzle) => puzzle,
                Err(invalid) => {
                    self.refuse(1, 0, invalid);
                    row += 1;
                    continue;
                }
            };
            let mut alike = count - row - 1;
            if step > Template::MOST_RECORD_BYTES {
                alike = 0;
            } else if step > 0 && alike > 0 {
                let template = template.get_or_insert_with(|| {
                    let free = if lists[0] { &[][..] } else { &puzzle.start().cells() };
                    Template::new(
                        puzzle.board().bitmap(),
                        &Template::mask_for(puzzle.board(), free),
                    )
                });
                // In steps, since what lies past a bad start or goal will be compared again.
                let end = if lists == [false; 2] { count } else { count.min(row + 64) };
                alike = template.count_matching(&stack.walls[(row + 1) * step..end * step]);
            }
            if lists != [false; 2] {
                let is_valid =
                    |&row: &usize| with_ends(stack, sound_board(stack, row * step), row).is_ok();
                alike = (row + 1..=row + alike).take_while(is_valid).count();
            }
            let start = if lists[0] { End::Listed(starts) } else { End::Same(puzzle.start()) };
            let goal = if lists[1] { End::Listed(goals) } else { End::Same(puzzle.goal()) };
            let step = step as u32;
            let all = Puzzles { height, width, walls, step, start, goal, with_path, attempt: None };
            let all = Segment { first_row: 0, count: stack.count, id_bytes: 0, puzzles: Ok(all) };
            self.add_segment(1 + alike, 0, all.part(row..count).puzzles);
            row += 1 + alike;
        }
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
        let is_viewed = |puzzles: Puzzles| (puzzles.walls as usize) < self.store.viewed.len();
        if let Some(last) = self.table.segments.last_mut()
            && (last.id_bytes, last.puzzles.map(is_viewed)) == (id_bytes, puzzles.map(is_viewed))
        {
            // A segment of one has no step yet, and takes whichever leads to the next.
            if let (Ok(earlier), Ok(later)) = (&mut last.puzzles, &mut puzzles) {
                if last.count == 1 {
                    earlier.step = later.walls.saturating_sub(earlier.walls);
                }
                if count == 1 {
                    later.step = earlier.step;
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

#[inline(always)]
fn sound_board<'a>(stack: &Stack<&'a [u8]>, offset: usize) -> Board<&'a [u8]> {
    let walls = &stack.walls[offset..][..stack.board_bytes() as usize];
    Board::from_sound_bitmap(stack.height, stack.width, walls)
}

/// A stack's puzzle, given its board.
#[inline(always)]
fn with_ends<'a>(
    stack: &Stack<&[u8]>,
    board: Board<&'a [u8]>,
    row: usize,
) -> Result<Puzzle<&'a [u8]>, Invalid> {
    let goal = numbers_at(stack.goals, row).or_else(|| numbers_at(stack.goals, 0));
    let start = match numbers_at(stack.starts, row).or_else(|| numbers_at(stack.starts, 0)) {
        Some([_, _, vertical]) if vertical > 1 => return Err(neither_way(vertical)),
        start => start.map(|[row, col, vertical]| Pose::new(row, col, vertical == 1)),
    };
    Puzzle::new(board, start, goal.map(|[row, col]| Cell::new(row, col)))
}

#[cold]
fn neither_way(vertical: u32) -> Invalid {
    Invalid::malformed(format!("the start's vertical is {vertical}, but must be 0 or 1"))
}
