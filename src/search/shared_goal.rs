//! Queries that share a board and a goal, which one search back from the goal can answer.

use super::choice::Tuning;
use super::context::{Search, Stop, Stopped, Work};
use super::graph::GraphHandle;
use super::query::Query;
use super::runs::preparing_work;
use super::single::Scratch;
use super::thresholds::{LEAST_SHARING_BY_CELLS, POSE_WORK, QUERY_WORK, TRIAL_DIVISOR};
use crate::puzzle::Board;
use fearless_simd::Level;
use std::ops::Range;

/// The fewest queries for which a shared search is considered.
#[inline]
pub(crate) fn least_sharing(board: &Board<&[u8]>) -> usize {
    let applies = |(cells, _): &&(usize, usize)| board.cell_count() >= *cells;
    LEAST_SHARING_BY_CELLS.iter().rfind(applies).map_or(usize::MAX, |&(_, least)| least)
}

/// Whether two queries on one board can share a search. A query that wants a path cannot, since it
/// must get the same path as it would alone.
#[inline]
pub(crate) fn shares_a_search(a: &Query, b: &Query) -> bool {
    a.puzzle.goal() == b.puzzle.goal() && !(a.with_path || b.with_path)
}

/// The groups of consecutive queries that may share a search, among those that are `on_board`.
pub(super) fn groups<'a>(
    queries: &'a [Query],
    on_board: Range<usize>,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let (least, mut end) = (least_sharing(queries[on_board.start].puzzle.board()), on_board.start);
    let candidates = if on_board.len() >= least { &queries[on_board] } else { &[] };
    let ranges = candidates.chunk_by(shares_a_search).map(move |group| {
        end += group.len();
        end - group.len()..end
    });
    ranges.filter(move |group| group.len() >= least)
}

/// The work of a search that reaches every pose. Each free cell begins up to two poses.
fn shared_work(board: &Board<&[u8]>) -> usize {
    let (words, rest) = board.bitmap().as_chunks();
    let walls = words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize);
    let walls = walls.chain(rest.iter().map(|byte| byte.count_ones() as usize)).sum::<usize>();
    preparing_work(board) + 2 * POSE_WORK * (board.cell_count() - walls)
}

/// Solves a group's queries one by one, until their counted work shows that one search for all the
/// rest would take less.
pub(super) fn solve_group(
    (scratch, cpu, tuning): (&mut Scratch, Level, Tuning),
    group: &[Query],
    mut handle: GraphHandle,
    stop: Stop,
    move_counts: &mut [i32],
) -> Result<(), Stopped> {
    let (shared, work) = (shared_work(group[0].puzzle.board()), Work::default());
    for (done, query) in group.iter().enumerate() {
        let search = Search::begin(query.puzzle, tuning, stop, &work)?;
        let rest_alone = work.done() / done.max(1) * (group.len() - done);
        if work.done() >= shared / TRIAL_DIVISOR && rest_alone > shared {
            let starts = group[done..].iter().map(|query| query.puzzle.start());
            return scratch.solve_from_each(cpu, &search, starts, &mut move_counts[done..]);
        }
        if let Some(move_count) = scratch.solve(cpu, &search, Some(&mut handle), None)? {
            move_counts[done] = move_count as i32;
        }
        search.spend(QUERY_WORK)?;
    }
    Ok(())
}
