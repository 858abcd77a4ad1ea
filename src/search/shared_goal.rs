//! One search, back from the goal, for many queries that share a board and a goal.

use super::batch::Query;
use std::ops::Range;

/// A search of the whole board costs as much as some tens of ordinary ones, or hundreds of easy ones.
pub(crate) const LEAST_SHARING_A_GOAL: usize = 128;
/// On a smaller board, a lane answers a query faster than its start can be looked up.
const LEAST_CELLS: usize = 256;

/// The runs of queries that one search should answer. A query that wants a path is in none, since
/// its path must be the one that it would get alone.
pub(super) fn runs(queries: &[Query]) -> Vec<Range<usize>> {
    let share_a_search = |a: &Query, b: &Query| {
        let (board, other) = (a.puzzle.board(), b.puzzle.board());
        std::ptr::eq(board.bitmap(), other.bitmap())
            && (board.height(), board.width(), a.puzzle.goal())
                == (other.height(), other.width(), b.puzzle.goal())
            && !(a.with_path || b.with_path)
            && board.cell_count() >= LEAST_CELLS
    };
    let (mut runs, mut first) = (Vec::new(), 0);
    // Every long enough run holds two queries that are half of that length apart.
    const STEP: usize = LEAST_SHARING_A_GOAL / 2;
    while let (Some(query), Some(later)) = (queries.get(first), queries.get(first + STEP)) {
        if !share_a_search(query, later) {
            first += STEP;
            continue;
        }
        let is_alike = |other: &&Query| share_a_search(query, other);
        let start = first - queries[..first].iter().rev().take_while(is_alike).count();
        let end = first + queries[first..].iter().take_while(is_alike).count();
        if end - start >= LEAST_SHARING_A_GOAL {
            runs.push(start..end);
        }
        first = end;
    }
    runs
}
