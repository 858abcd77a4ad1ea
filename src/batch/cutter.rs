//! Cuts a batch into pieces of a given weight, each to be solved by one search thread or one
//! worker.

use super::groups::{Groups, groupable_board};
use super::piece::{EarlyAnswers, Piece, Regrouping};
use super::weight::{Capacity, WORK_PER_PUZZLE, Weight};
use super::{Batch, Segment};
use crate::search::BoardId;
use tokio::sync::oneshot;

/// A search of a whole board takes about as long as this many ordinary searches of it.
const SEARCHES_PER_SHARED_SEARCH: usize = 32;

/// Returns a batch's pieces in order. Each piece answers the next rows of the batch. A piece that
/// reaches a shared board also searches as many of that board's later rows as fit, and passes their
/// answers on to the later pieces.
pub(crate) struct Cutter {
    batch: Batch,
    next_row: usize,
    /// The groups, if the batch is grouped, and the channel on which the latest piece will pass on
    /// the answers that were found early.
    groups: Option<(Groups, oneshot::Receiver<EarlyAnswers>)>,
}

impl Cutter {
    /// The memory that a piece takes for each query that it searches out of order.
    pub const BYTES_PER_REGROUPED_QUERY: usize = 176;

    /// The memory that cutting takes for each row, if rows share a board.
    pub const BYTES_PER_ROW: usize = Groups::BYTES_PER_ROW;

    /// The memory that cutting this batch takes.
    pub fn memory_for(batch: &Batch) -> usize {
        if Groups::may_be_needed(batch) { batch.len() * Self::BYTES_PER_ROW } else { 0 }
    }

    pub fn new(batch: Batch) -> Self {
        let groups = Groups::find(&batch).map(|groups| {
            let (sender, receiver) = oneshot::channel();
            let _ = sender.send(EarlyAnswers::new(batch.len()));
            (groups, receiver)
        });
        Self { batch, next_row: 0, groups }
    }

    /// The whole batch as one piece, with no grouping.
    pub fn whole(batch: Batch) -> Piece {
        Self { batch, next_row: 0, groups: None }.next(&Capacity::UNLIMITED)
    }

    pub fn is_done(&self) -> bool {
        self.next_row == self.batch.len()
    }

    /// The next piece, which is empty only when no row is left.
    pub fn next(&mut self, capacity: &Capacity) -> Piece {
        let Self { batch, next_row, groups } = self;
        let (mut load, first_row) = (PieceContents::new(batch, capacity), *next_row);
        let mut segments = batch.segments_of(first_row..batch.len());
        let Some((groups, latest)) = groups else {
            segments.all(|segment| load.add_rows(&segment) == segment.len());
            *next_row += load.rows;
            return Piece::new(batch, first_row..*next_row, load.weight, None);
        };

        // Rows that cannot be grouped (`own_rows`) are searched after the grouped ones, sorted by
        // board.
        let (mut searched_rows, mut own_rows) = (Vec::new(), Vec::new());
        for segment in segments {
            let rows = first_row + load.rows..first_row + load.rows + segment.len();
            if let Some(id) = groupable_board(&segment) {
                let each = batch.weigh_row(&segment);
                rows.clone().all(|row| {
                    if !groups.is_taken(row) && load.has_room_for_answer(&each) {
                        let fits = |queries| load.add_search(&segment, &each, queries);
                        groups.take_while(id, fits, &mut searched_rows);
                    }
                    groups.is_taken(row) && load.add_answer(&each)
                });
            } else if let (added, Ok(_)) = (load.add_rows(&segment), segment.puzzles) {
                own_rows
                    .extend(rows.clone().take(added).map(|row| (segment.board_id(), row as u32)));
            }
            if first_row + load.rows < rows.end {
                break;
            }
        }
        own_rows.sort_unstable();
        searched_rows.extend(own_rows.into_iter().map(|(_, row)| row));
        load.weight.search_bytes += searched_rows.len() * Self::BYTES_PER_REGROUPED_QUERY;
        *next_row += load.rows;
        let (to_next, next) = oneshot::channel();
        let from_previous = std::mem::replace(latest, next);
        let regrouping = Regrouping { searched_rows, from_previous, to_next };
        Piece::new(batch, first_row..*next_row, load.weight, Some(regrouping))
    }
}

/// What has been put into a piece so far.
struct PieceContents<'a> {
    batch: &'a Batch,
    capacity: &'a Capacity,
    weight: Weight,
    /// How many rows the piece answers.
    rows: usize,
    /// The shared boards that `weight` includes.
    boards: foldhash::HashSet<BoardId>,
    /// The first query's shared board, and how many more queries on that board must be taken even
    /// if the piece is full. See `Capacity::board_bytes_per_query`.
    first: Option<(Option<BoardId>, usize)>,
}

impl<'a> PieceContents<'a> {
    fn new(batch: &'a Batch, capacity: &'a Capacity) -> Self {
        let (weight, boards) = Default::default();
        Self { batch, capacity, weight, rows: 0, boards, first: None }
    }

    /// Adds the rows of a segment that fit, to be searched and answered. Returns how many.
    #[inline(always)]
    fn add_rows(&mut self, segment: &Segment) -> usize {
        let each = self.batch.weigh_row(segment);
        let added = if segment.board_id().is_none() && self.rows > 0 {
            // The usual case, with no shared board to count and no minimum number of rows.
            let added = self.capacity.room(&self.weight, &each, segment.len());
            self.weight.add(&each, added);
            added
        } else {
            self.add(segment, &each, segment.len(), 1)
        };
        self.rows += added;
        added
    }

    /// Adds one search that answers this many `queries` of the segment, if it fits. The size of
    /// their answers is counted by the pieces that return them.
    fn add_search(&mut self, segment: &Segment, each: &Weight, queries: usize) -> bool {
        let search = Weight {
            bytes_in: queries * each.bytes_in,
            work: each.work * queries.min(SEARCHES_PER_SHARED_SEARCH)
                + (queries - 1) * WORK_PER_PUZZLE,
            bytes_out: 0,
            ..*each
        };
        self.add(segment, &search, 1, queries) == 1
    }

    fn has_room_for_answer(&self, each: &Weight) -> bool {
        self.rows == 0 || self.weight.bytes_out + each.bytes_out <= self.capacity.bytes_out
    }

    /// Adds the answer of a row whose search is counted elsewhere, if it fits.
    fn add_answer(&mut self, each: &Weight) -> bool {
        let fits = self.has_room_for_answer(each);
        self.weight.bytes_out += if fits { each.bytes_out } else { 0 };
        self.rows += usize::from(fits);
        fits
    }

    /// Adds up to `most` items that each weigh `each` and stand for this many `queries` on the
    /// segment's board. Returns how many it added.
    fn add(&mut self, segment: &Segment, each: &Weight, most: usize, queries: usize) -> usize {
        // An attempt is sent with its own copy of the board, which `each` includes.
        let puzzles = segment.puzzles.ok().filter(|puzzles| puzzles.attempt.is_none());
        let board = segment.board_id().filter(|_| puzzles.is_some());
        let is_new = board.is_some_and(|id| !self.boards.contains(&id));
        let board_bytes = puzzles.filter(|_| is_new).map_or(0, |puzzles| puzzles.board_bytes());

        let least = match self.first {
            // An answer that is too long for this piece begins the next.
            None if self.rows > 0 && each.bytes_out > 0 => 0,
            None => (board_bytes / self.capacity.board_bytes_per_query).max(1),
            Some((first_board, missing)) if first_board == board => missing,
            Some(_) => 0,
        };

        let mut weight = Weight { bytes_in: self.weight.bytes_in + board_bytes, ..self.weight };
        let added = self.capacity.room(&weight, each, most).max(least.min(most));
        if added > 0 {
            weight.add(each, added);
            self.weight = weight;
            self.boards.extend(board.filter(|_| is_new));
        }
        if least > 0 {
            self.first = Some((board, least.saturating_sub(added * queries)));
        }
        added
    }
}
