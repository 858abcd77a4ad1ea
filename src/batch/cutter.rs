//! Cuts a batch into pieces by weight: for search threads, and for workers.

use super::groups::Groups;
use super::piece::{Piece, SharedAnswers};
use super::weight::{Capacity, WORK_PER_PUZZLE, Weight};
use super::{Batch, Segment};
use std::sync::Arc;
use tokio::sync::oneshot;

/// A search of a whole board takes about as long as this many ordinary searches of it.
const SEARCHES_PER_SHARED_SEARCH: usize = 32;
/// What a shared search holds for each of its queries.
const BYTES_PER_SHARING_QUERY: usize = 176;

/// Gives a batch's pieces in order. Each answers the next rows. Queries that share a search are all
/// searched by the piece that has the first of them, which leaves their answers for the later ones.
pub(crate) struct Cutter {
    batch: Batch,
    next_row: usize,
    /// With where the piece before will leave the groups' move counts.
    groups: Option<(Arc<Groups>, oneshot::Receiver<Vec<i32>>)>,
}

impl Cutter {
    /// The memory that cutting takes for each row, if rows share a board.
    #[cfg(feature = "server")]
    pub const BYTES_PER_ROW: usize = Groups::BYTES_PER_ROW;

    /// The memory that cutting this batch takes.
    #[cfg(feature = "server")]
    pub fn memory_for(batch: &Batch) -> usize {
        if batch.may_have_groups() { batch.len() * Self::BYTES_PER_ROW } else { 0 }
    }

    pub fn new(batch: Batch) -> Self {
        let groups = Groups::find(&batch).map(|groups| {
            let (sender, receiver) = oneshot::channel();
            let _ = sender.send(vec![Piece::UNANSWERED; batch.len()]);
            (Arc::new(groups), receiver)
        });
        Self { batch, next_row: 0, groups }
    }

    pub fn is_done(&self) -> bool {
        self.next_row == self.batch.len()
    }

    /// The next piece, which is empty only when no row is left.
    pub fn next(&mut self, capacity: &Capacity) -> Piece {
        let (first_row, mut filling) = (self.next_row, Filling::default());
        let groups = self.groups.as_ref().map(|(groups, _)| &**groups);
        for segment in self.batch.segments_of(first_row..self.batch.len()) {
            let added = match groups {
                None => filling.add(&self.batch, &segment, None, capacity),
                Some(groups) => {
                    let first = first_row + filling.rows;
                    let fits = |&index: &usize| {
                        let led = groups.of(first + index).map(|rows| {
                            if rows[0] as usize == first + index { rows.len() } else { 0 }
                        });
                        filling.add(&self.batch, &segment.part(index..index + 1), led, capacity)
                            == 1
                    };
                    (0..segment.len()).take_while(fits).count()
                }
            };
            if added < segment.len() {
                break;
            }
        }
        self.next_row += filling.rows;
        let shared = self.groups.as_mut().map(|(groups, latest)| {
            let (to_next, next) = oneshot::channel();
            let from_previous = std::mem::replace(latest, next);
            SharedAnswers { groups: Arc::clone(groups), from_previous, to_next }
        });
        Piece::new(&self.batch, first_row..self.next_row, filling.weight, shared)
    }
}

/// A piece that is being filled.
#[derive(Default)]
struct Filling {
    rows: usize,
    weight: Weight,
    /// The offset of the latest board, and how many queries in a row have it.
    board: Option<u32>,
    sharing: usize,
}

impl Filling {
    /// Adds the rows of a segment that fit, and returns how many. For a row of a group, `led` is how
    /// many queries are searched for its sake: the whole group for its first row, and else none.
    #[inline]
    fn add(
        &mut self,
        batch: &Batch,
        segment: &Segment,
        led: Option<usize>,
        capacity: &Capacity,
    ) -> usize {
        let (mut is_shared, mut board_bytes, mut owed) = (false, 0, usize::from(self.rows == 0));
        if let Ok(puzzles) = segment.puzzles {
            let continues = self.board.replace(puzzles.walls) == Some(puzzles.walls);
            self.sharing = if continues { self.sharing } else { 0 };
            is_shared = if segment.len() > 1 { puzzles.step == 0 } else { continues };
            board_bytes = puzzles.board_bytes();
            if is_shared && puzzles.attempt.is_none() && (continues || self.rows == 0) {
                let least = board_bytes / capacity.board_bytes_per_query;
                owed = owed.max(least.saturating_sub(self.sharing));
            }
        }
        let mut each = batch.weigh_row(segment, is_shared);
        if let Some(queries) = led {
            each.bytes_in += queries.saturating_sub(1) * batch.weigh_row(segment, true).bytes_in;
            each.work =
                each.work * queries.min(SEARCHES_PER_SHARED_SEARCH) + queries * WORK_PER_PUZZLE;
            each.search_bytes += queries * BYTES_PER_SHARING_QUERY;
            if queries == 0 {
                each = Weight { bytes_out: each.bytes_out, ..Weight::default() };
            }
        }
        // A board that a segment shares counts once, even where it is new to the piece.
        let mut weight = self.weight;
        if is_shared && self.sharing == 0 {
            weight.bytes_in += board_bytes;
        }
        let added = capacity.room(&weight, &each, segment.len()).max(owed.min(segment.len()));
        if added > 0 {
            weight.add(&each, added);
            (self.weight, self.rows) = (weight, self.rows + added);
            self.sharing += led.unwrap_or(added).max(usize::from(self.sharing == 0));
        }
        added
    }
}
