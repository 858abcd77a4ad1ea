//! Groups a batch's queries by board, and the queries on one board by goal, even if they are far
//! apart in the batch.

use super::{Batch, Segment};
use crate::search::{BoardId, least_sharing};

/// Grouping a row costs about as much as sending or comparing this many bytes of a board again.
const BOARD_BYTES_PER_GROUPED_ROW: usize = 64;

/// The queries that can be searched before their turn. Those with a path or an attempt cannot,
/// since their answers are too large to keep until then.
pub(super) struct Groups {
    /// Indexed by `BoardId`.
    boards: Vec<BoardRows>,
    /// For each row, whether a piece has taken it to search.
    is_taken: Vec<bool>,
}

#[derive(Clone, Default)]
struct BoardRows {
    /// Sorted by `search`. Those before `next` have been taken.
    rows: Vec<Member>,
    next: usize,
    least_in_group: usize,
}

#[derive(Clone, Copy)]
struct Member {
    /// Identifies the search that answers this row, by that search's first row. Rows with one goal
    /// share a search if there are enough of them. Until `group_by_goal` has run, this holds the
    /// goal's cell number.
    search: u32,
    row: u32,
}

/// The board of a segment whose queries can be searched ahead of their turn.
pub(super) fn groupable_board(segment: &Segment) -> Option<BoardId> {
    let puzzles = segment.puzzles.as_ref().ok()?;
    segment.board_id().filter(|_| !puzzles.with_path && puzzles.attempt.is_none())
}

impl Groups {
    /// An upper bound on the memory for each row of a batch: for the groups, and for an answer that
    /// waits for its turn.
    pub const BYTES_PER_ROW: usize = 32;

    /// A cheap check. If it returns false, `find` would return `None`.
    pub fn may_be_needed(batch: &Batch) -> bool {
        ReasonsToGroup::of(batch) != ReasonsToGroup::default()
    }

    /// Groups a batch, or returns `None` if searching the rows in their own order is as fast.
    pub fn find(batch: &Batch) -> Option<Self> {
        let reasons = Some(ReasonsToGroup::of(batch))
            .filter(|reasons| *reasons != ReasonsToGroup::default())?;
        let mut boards = vec![BoardRows::default(); batch.store.boards.len()];
        let mut first_row = 0;
        for segment in batch.segments() {
            if let Some(id) = groupable_board(&segment) {
                let (board, own) = (batch.store.boards.get(id).board(), &mut boards[id.index()]);
                let queries = (first_row..).zip(batch.queries_of(&segment).into_iter().flatten());
                own.least_in_group = least_sharing(&board);
                own.rows.extend(queries.map(|(row, query)| {
                    let goal = query.puzzle.goal();
                    Member { search: goal.row * board.width() + goal.col, row }
                }));
            }
            first_row += segment.count;
        }
        let has_goal_groups =
            boards.iter_mut().fold(false, |any, board| any | board.group_by_goal());
        (has_goal_groups || reasons.is_scattered).then(|| {
            boards.iter_mut().for_each(BoardRows::sort);
            Self { boards, is_taken: vec![false; batch.len()] }
        })
    }

    pub fn is_taken(&self, row: usize) -> bool {
        self.is_taken[row]
    }

    /// Takes a board's next searches in order, while `fits` accepts each one's number of queries.
    /// Their rows are added to `taken`.
    pub fn take_while(
        &mut self,
        id: BoardId,
        mut fits: impl FnMut(usize) -> bool,
        taken: &mut Vec<u32>,
    ) {
        let BoardRows { rows, next, .. } = &mut self.boards[id.index()];
        let searches = rows[*next..].chunk_by(|a, b| a.search == b.search);
        for member in searches.take_while(|search| fits(search.len())).flatten() {
            self.is_taken[member.row as usize] = true;
            taken.push(member.row);
            *next += 1;
        }
    }
}

impl BoardRows {
    fn sort(&mut self) {
        self.rows
            .sort_unstable_by_key(|member| u64::from(member.search) << 32 | u64::from(member.row));
    }

    /// Sets each member's `search`, and returns whether any rows share a search.
    fn group_by_goal(&mut self) -> bool {
        if self.rows.len() >= self.least_in_group {
            self.sort();
        }
        let mut has_groups = false;
        for same_goal in self.rows.chunk_by_mut(|a, b| a.search == b.search) {
            let first = (same_goal.len() >= self.least_in_group).then_some(same_goal[0].row);
            has_groups |= first.is_some();
            same_goal.iter_mut().for_each(|member| member.search = first.unwrap_or(member.row));
        }
        has_groups
    }
}

/// Why a batch may be worth grouping, as far as its segments show.
#[derive(Default, PartialEq)]
struct ReasonsToGroup {
    /// Boards recur between other boards, often enough that grouping pays.
    is_scattered: bool,
    /// A board has so many queries that some might share a search.
    has_many_on_a_board: bool,
}

impl ReasonsToGroup {
    fn of(batch: &Batch) -> Self {
        let (boards, mut reasons) = (&batch.store.boards, Self::default());
        if batch.table.shared_rows <= boards.len() {
            return reasons;
        }
        let (mut rows_by_board, mut latest, mut repeated_bytes) = (vec![0; boards.len()], None, 0);
        for segment in batch.segments().filter(|segment| segment.puzzles.is_ok()) {
            let previous = std::mem::replace(&mut latest, segment.board_id());
            let Some(id) = latest else { continue };
            let (rows, board) = (&mut rows_by_board[id.index()], boards.get(id).board());
            if *rows > 0 && previous != latest {
                repeated_bytes += board.bitmap().len();
            }
            *rows += segment.len();
            reasons.has_many_on_a_board |=
                groupable_board(&segment).is_some() && *rows >= least_sharing(&board);
        }
        reasons.is_scattered = repeated_bytes > BOARD_BYTES_PER_GROUPED_ROW * batch.len();
        reasons
    }
}
