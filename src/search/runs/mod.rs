//! The runs strategy: Dijkstra's algorithm, a pose at a time, which crosses a straight corridor in
//! one step and never enters a dead end.
//!
//! It is the fastest on small boards of corridors one cell wide, where a word or a vector would
//! hold only one pose. Its work is bounded by the number of cells, so the other strategies fall
//! back on it. It also finds the distances of many starts from one goal.

mod flags;
mod grid;

pub(super) use flags::preparing_work;

use crate::puzzle::{Board, Move, Pose, PuzzleRef};
use crate::search::context::{Search, Stopped};
use crate::search::growth::grow_within;
use crate::search::thresholds::{
    CORRIDOR_POSES_PER_UNIT, LEVEL_WORK, LONGEST_FRONTIER_FOR_CORRIDORS, POSE_WORK, POSES_AT_ONCE,
};
use fearless_simd::Simd;
use flags::{MARGIN, WANTED};
use grid::{Exit, Grid};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The search's memory, kept between searches. A pose is numbered `2 * cell + vertical`.
#[derive(Default)]
pub(super) struct Store {
    /// A byte a cell, after a blank row and the `MARGIN`. Rows need no gap, since nothing that spans two columns
    /// fits in the last.
    flags: Vec<u8>,
    /// For a path: the move that reached each pose, in half a byte, or 0.
    came_by: Vec<u8>,
    /// The poses at this distance, and at the next.
    frontiers: [Vec<u32>; 2],
    exits: BinaryHeap<Reverse<Exit>>,
}

impl Store {
    pub fn bytes(&self) -> usize {
        let frontiers = self.frontiers.iter().map(Vec::capacity).sum::<usize>();
        self.flags.capacity() + self.came_by.capacity() + 4 * frontiers + 8 * self.exits.capacity()
    }
}

/// Sets up the store for a search on this board.
#[inline(always)]
pub(super) fn prepare<S: Simd>(simd: S, board: Board<&[u8]>, store: &mut Store) {
    flags::prepare(simd, board, &mut store.flags);
}

fn number(pose: Pose, board: &Board<&[u8]>) -> usize {
    2 * (MARGIN + (pose.row as usize + 1) * board.width() as usize + pose.col as usize)
        + usize::from(pose.vertical)
}

/// The four poses that would cover a puzzle's goal.
fn covering_goal(puzzle: &PuzzleRef) -> [usize; 4] {
    let (goal, board) = (puzzle.goal(), puzzle.board());
    let horizontal = number(Pose::new(goal.row, goal.col, false), board);
    [horizontal, horizontal - 2, horizontal + 1, horizontal + 1 - 2 * board.width() as usize]
}

/// The least number of moves, with a shortest path in `path` when there is one to fill. The
/// board must have been through [`prepare`].
pub(super) fn solve(
    search: &Search,
    store: &mut Store,
    path: Option<&mut Vec<Move>>,
) -> Result<Option<u32>, Stopped> {
    let (puzzle, mut least) = (&search.puzzle, None);
    let (from, wanted) = ([number(puzzle.start(), puzzle.board())], covering_goal(puzzle));
    match path {
        Some(path) => {
            let mut retraced = Ok(());
            spread::<true>(search, store, &from, &wanted, &mut |grid, pose, distance| {
                path.resize(distance as usize, Move::Up);
                retraced = grid.retrace(search, pose, path);
                least.replace(distance).is_some()
            })
            .and(retraced)
        }
        None => spread::<false>(search, store, &from, &wanted, &mut |_, _, distance| {
            least.replace(distance).is_some()
        }),
    }?;
    Ok(least)
}

/// Sets the move count of each of `starts` that can reach the puzzle's goal. It searches back from
/// the goal, and no further than the last of them. The board must have been through [`prepare`].
pub(super) fn solve_from_each(
    search: &Search,
    store: &mut Store,
    starts: impl Iterator<Item = Pose>,
    move_counts: &mut [i32],
) -> Result<(), Stopped> {
    let mut by_pose: Vec<_> =
        starts.map(|start| number(start, search.puzzle.board())).zip(0..).collect();
    by_pose.sort_unstable();
    let (wanted, indices): (Vec<_>, Vec<usize>) = by_pose.into_iter().unzip();
    let mut left = wanted.len();
    spread::<false>(
        search,
        store,
        &covering_goal(&search.puzzle),
        &wanted,
        &mut |_, pose, distance| {
            let same = wanted.partition_point(|&other| other < pose)
                ..wanted.partition_point(|&other| other <= pose);
            left -= same.len();
            indices[same].iter().for_each(|&index| move_counts[index] = distance as i32);
            left > 0
        },
    )
}

/// Visits poses in order of their distance from the poses in `from`. It calls `found` for each
/// `wanted` pose, and stops when that returns false.
#[inline(never)]
fn spread<const WITH_PATH: bool>(
    search: &Search,
    store: &mut Store,
    from: &[usize],
    wanted: &[usize],
    found: &mut dyn FnMut(&Grid<WITH_PATH>, usize, u32) -> bool,
) -> Result<(), Stopped> {
    let Store { flags, came_by, frontiers: [frontier, next], exits } = store;
    let width = search.puzzle.board().width() as usize;
    if WITH_PATH {
        // The moves are cleared first, so that recording one is a single OR instruction.
        let used = MARGIN + width + search.puzzle.board().cell_count();
        match came_by.get_mut(..used) {
            Some(earlier_moves) => earlier_moves.fill(0),
            None => *came_by = vec![0; used],
        }
    }
    exits.clear();
    for pose in wanted {
        flags[pose / 2] |= WANTED << (pose % 2);
    }
    let (flags, came_by) = (&mut flags[..], &mut came_by[..]);
    let (mut frontier, mut next, mut distance) = (frontier, next, 0);
    // How many poses the frontier has, how many of them are expanded, and how many the next one has.
    let (mut waiting, mut expanded, mut queued) = (0usize, 0, 0);
    exits.extend(from.iter().map(|&pose| Reverse(Exit::new(0, pose, false))));
    loop {
        let part = &frontier[expanded..waiting.min(expanded + POSES_AT_ONCE)];
        // A pose has eight moves, and a visit writes one past those that it queues.
        let room = queued + 8 * part.len() + exits.len() + 1;
        if next.len() < room {
            grow_within(next, room, room + room / 4);
            next.resize(room, 0);
        }
        let crosses_corridors = waiting + exits.len() <= LONGEST_FRONTIER_FOR_CORRIDORS;
        let mut grid = Grid::<WITH_PATH> {
            flags,
            came_by,
            width,
            next,
            queued,
            scanned: 0,
            exits,
            crosses_corridors,
        };
        for pose in part.iter().map(|&pose| pose as usize) {
            if grid.flags[pose / 2] & WANTED << (pose % 2) != 0 {
                // A copy, so that the grid itself can stay in registers.
                let Grid { flags, came_by, next, exits, .. } = &mut grid;
                let copy = Grid {
                    flags,
                    came_by,
                    width,
                    next,
                    queued,
                    scanned: 0,
                    exits,
                    crosses_corridors,
                };
                if !found(&copy, pose, distance) {
                    return Ok(());
                }
            }
            if pose % 2 == 1 {
                grid.expand::<1>(pose / 2, distance);
            } else {
                grid.expand::<0>(pose / 2, distance);
            }
        }
        let scanning = grid.scanned / CORRIDOR_POSES_PER_UNIT;
        search.spend(LEVEL_WORK + POSE_WORK * part.len() + scanning)?;
        if expanded + part.len() < waiting {
            (expanded, queued) = (expanded + part.len(), grid.queued);
            continue;
        }

        // If the frontier is empty, skip to the distance at which the next corridor ends.
        let soonest = grid.exits.peek().map(|Reverse(exit)| exit.distance());
        let Some(later) = (if grid.queued > 0 { Some(distance + 1) } else { soonest }) else {
            return Ok(());
        };
        debug_assert!(soonest.is_none_or(|soonest| soonest >= later), "no exit is passed over");
        while let Some(&Reverse(exit)) = grid.exits.peek()
            && exit.distance() == later
        {
            grid.exits.pop();
            grid.visit(exit.pose() / 2, exit.pose() % 2, exit.slide() as u8);
        }
        (distance, waiting, expanded, queued) = (later, grid.queued, 0, 0);
        (frontier, next) = (next, frontier);
    }
}
