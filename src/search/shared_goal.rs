//! Queries that share a board and a goal, which one search back from the goal can answer.

use super::context::{Search, Stop, Stopped, Work};
use super::query::Query;
use super::runs::CELLS_PREPARED_PER_UNIT;
use super::solver::Solver;
use super::thresholds::{POSE_COSTS, TRIAL_FRACTION};
use crate::puzzle::Board;
use std::ops::Range;

/// The fewest queries for which a shared search is considered.
#[inline]
pub(crate) fn least_sharing(board: &Board<&[u8]>) -> usize {
    match board.cell_count() {
        // A lane answers a query faster than its start could be looked up.
        ..256 => usize::MAX,
        // A lane takes about a hundredth of the time of a search of the whole board.
        256..=16_384 => 128,
        _ => 4,
    }
}

/// A query that wants a path shares nothing, since its path must be the one that it would get alone.
#[inline]
pub(crate) fn shares_a_search(a: &Query, b: &Query) -> bool {
    let (board, other) = (a.puzzle.board(), b.puzzle.board());
    std::ptr::eq(board.bitmap(), other.bitmap())
        && (board.width(), a.puzzle.goal()) == (other.width(), b.puzzle.goal())
        && !(a.with_path || b.with_path)
}

/// The groups of queries in a row that may share a search.
pub(super) fn groups(queries: &[Query]) -> Vec<Range<usize>> {
    let (mut groups, mut first) = (Vec::new(), 0);
    // Most batches have none, and any four in a row hold one of these pairs.
    if !queries.windows(2).step_by(3).any(|pair| shares_a_search(&pair[0], &pair[1])) {
        return groups;
    }
    for group in queries.chunk_by(shares_a_search) {
        if group.len() > 1 && group.len() >= least_sharing(group[0].puzzle.board()) {
            groups.push(first..first + group.len());
        }
        first += group.len();
    }
    groups
}

/// The work of a search that reaches every pose, of which a free cell has up to two.
fn shared_work(board: &Board<&[u8]>) -> usize {
    let (words, rest) = board.bitmap().as_chunks();
    let walls = words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize);
    let walls = walls.chain(rest.iter().map(|byte| byte.count_ones() as usize)).sum::<usize>();
    board.cell_count() / CELLS_PREPARED_PER_UNIT + 2 * POSE_COSTS * (board.cell_count() - walls)
}

impl Solver {
    /// Solves a group's queries one by one, until their counted work shows that one search for all
    /// the rest would take less.
    pub(super) fn solve_group(
        &mut self,
        group: &[Query],
        stop: Stop,
        move_counts: &mut [i32],
    ) -> Result<(), Stopped> {
        let (shared, work) = (shared_work(group[0].puzzle.board()), Work::default());
        for (done, query) in group.iter().enumerate() {
            let search = Search::begin(query.puzzle, self.tuning, stop, &work)?;
            let rest_alone = work.done() / done.max(1) * (group.len() - done);
            if work.done() >= shared / TRIAL_FRACTION && rest_alone > shared {
                let starts = group[done..].iter().map(|query| query.puzzle.start());
                return self.single.solve_from_each(
                    self.cpu,
                    &search,
                    starts,
                    &mut move_counts[done..],
                );
            }
            if let Some(move_count) = self.single.solve(self.cpu, &search, None)? {
                move_counts[done] = move_count as i32;
            }
            // Even a search that ends at once has been set up.
            search.spend(64)?;
        }
        Ok(())
    }
}
