//! Searches in order of detour from both the start and the goal. Each of the two searches is a
//! `Side`. This file decides which side goes next, and when to stop.
//!
//! Turning the board half round swaps near and far and leaves every charge as it was, so the same
//! code searches back from the goal. Its origins are the four poses that cover the goal. The two
//! that cover it with their second cell lie one diagonal back, and start at level 1. The side whose
//! latest levels were cheaper goes next, so a side that is shut in runs out almost at once.
//!
//! Say one side has settled all levels below f, the other all below b, and no node settled by one
//! is due at the other. Then every path has a detour of at least f + b: otherwise, its last node
//! outside the second side's settled set would be due there and settled by the first. So while
//! level f is swept, a node that is due at the other side's level b gives f + b, which cannot be
//! beaten. One that is due at b + 1 gives the answer once the level ends with no better.
//!
//! Level 0 would flood far past the goal, so each side ignores tiles more than a margin beyond the
//! other side's origin. A path that goes m cells past must come back, at a detour of about 2m, so
//! the result is exact while f + b is below that. At that bound the margin grows, and the search
//! starts again if anything was dropped.

use super::cost::SweepCost;
use super::meet::{self, Meeting};
use super::retrace;
use super::side::{Side, Store};
use super::view::View;
use crate::puzzle::{Cell, Move, Pose};
use crate::search::context::{Halt, Search};
use crate::search::thresholds::MARGIN_GROWTH;
use crate::search::word::BITS;
use fearless_simd::Simd;

/// The least number of moves, with a shortest path in `path` when there is one to fill.
#[inline(always)]
pub fn solve<S: Simd, const ROWS: usize>(
    simd: S,
    search: &Search,
    mut cost: SweepCost,
    stores: &mut [Store<ROWS>; 2],
    path: Option<&mut Vec<Move>>,
) -> Result<Option<u32>, Halt> {
    let (start, goal) = (search.puzzle.start(), search.puzzle.goal());
    let forward = View::facing(&search.puzzle, BITS);
    let backward = forward.opposite();
    // Each side's levels count from the diagonal (row + column) of its origin.
    let (first, last) = (forward.pose(start), backward.cell(goal));
    let origins = [first.row + first.col, last.row + last.col];
    let targets = [forward.cell(goal), backward.cell(Cell::new(start.row, start.col))];
    debug_assert!(
        targets[0].row >= first.row && targets[0].col >= first.col,
        "the goal lies below and to the right"
    );
    let mut margin = search.tuning.margin;

    loop {
        let [ahead, behind] = &mut *stores;
        let mut sides = [
            Side::new(forward, ahead, path.is_some(), simd),
            Side::new(backward, behind, path.is_some(), simd),
        ];
        search.spend(2 * sides[0].set_up_cost())?;
        sides[0].seed(first, 0);
        for vertical in [false, true] {
            let pose = Pose::new(last.row, last.col, vertical);
            sides[1].seed(pose, 0);
            // The two poses that cover the goal with their second cell lie a diagonal back.
            let earlier = pose.after(if vertical { Move::Up } else { Move::Left });
            if earlier.row <= last.row && earlier.col <= last.col {
                sides[1].seed(earlier, 1);
            }
        }

        let (turn, meeting) =
            match search_until_met(search, &mut sides, targets, &mut margin, &mut cost)? {
                End::Met(turn, meeting) => (turn, meeting),
                End::Unreachable => return Ok(None),
                End::WindowTooSmall => continue,
            };
        let pose = sides[turn].view.pose(meeting.pose);
        let mut levels = [meeting.own_level, meeting.other_level];
        levels.rotate_left(turn);
        let moves = [0, 1].map(|end| {
            let pose = sides[end].view.pose(pose);
            levels[end] + (pose.row + pose.col) as usize - origins[end] as usize
        });
        if let Some(path) = path {
            retrace::join(search, &sides, pose, levels, moves, path)?;
        }
        return Ok(Some((moves[0] + moves[1]) as u32));
    }
}

enum End {
    /// Which side found the meeting, and the meeting.
    Met(usize, Meeting),
    Unreachable,
    /// The window cut off something that may matter: start again with the wider margin.
    WindowTooSmall,
}

/// Settles a level at a time, on the side that has lately been cheaper, until the sides meet.
/// While they have not, the detour is at least the sum of their levels.
#[inline(always)]
fn search_until_met<S: Simd, const ROWS: usize>(
    search: &Search,
    sides: &mut [Side<S, ROWS>; 2],
    targets: [Cell; 2],
    margin: &mut usize,
    cost: &mut SweepCost,
) -> Result<End, Halt> {
    let mut exact_below = confine(sides, targets, *margin);
    // The rows that each side swept in its latest two levels.
    let mut recent = [[0; 2]; 2];
    loop {
        let least = sides[0].level + sides[1].level;
        while least + 1 >= exact_below {
            *margin *= MARGIN_GROWTH;
            if sides[0].clipped || sides[1].clipped {
                return Ok(End::WindowTooSmall);
            }
            exact_below = confine(sides, targets, *margin);
        }

        debug_assert!(least + 1 < exact_below, "no path outside the windows can be shorter");
        let turn = usize::from(recent[1][0] + recent[1][1] < recent[0][0] + recent[0][1]);
        let [ahead, behind] = &mut *sides;
        let (own, other) = if turn == 0 { (ahead, &*behind) } else { (behind, &*ahead) };
        let (mut rows, mut next_tile, mut one_over_least) = (0, 0, None);
        while let Some(tile) = own.next_due(next_tile) {
            next_tile = tile + 1;
            let swept = own.sweep(tile);
            rows += swept.found.rows_visited;
            cost.count_tile(search, swept.found, own.path_bytes() + other.path_bytes())?;
            let found = meet::find(own, other, swept);
            debug_assert!(
                found.is_none_or(|meeting| (least..=least + 1).contains(&meeting.detour())),
                "sides that have not met are at least the sum of their levels apart"
            );
            match found {
                Some(meeting) if meeting.detour() == least => return Ok(End::Met(turn, meeting)),
                found => one_over_least = one_over_least.or(found),
            }
        }
        // This meeting is one over `least`, and the finished level shows that `least` is
        // impossible.
        if let Some(meeting) = one_over_least {
            return Ok(End::Met(turn, meeting));
        }

        debug_assert!(
            own.next_due(0).is_none_or(|tile| tile < next_tile),
            "one pass settles a level"
        );
        own.level += 1;
        recent[turn] = [recent[turn][1], rows];
        if own.is_exhausted() {
            *margin *= MARGIN_GROWTH;
            return Ok(if own.clipped { End::WindowTooSmall } else { End::Unreachable });
        }
        cost.end_level(search, own.scan_cost())?;
    }
}

/// Limits each side to a window that ends `margin` cells past the other's origin. Returns a lower
/// bound on the detour of any path that leaves either window.
#[inline(always)]
fn confine<S: Simd, const ROWS: usize>(
    sides: &mut [Side<S, ROWS>; 2],
    targets: [Cell; 2],
    margin: usize,
) -> usize {
    let [ahead, behind] = sides;
    let past = ahead.confine(targets[0], margin).min(behind.confine(targets[1], margin));
    // A path must come back over each cell that it went past. The 4 allows for the robot's own
    // length.
    past.saturating_sub(4).saturating_mul(2)
}
