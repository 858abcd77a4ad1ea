//! A pose at a time, for boards that are mostly corridors one cell wide, where neither a word nor
//! a vector has more than one pose to carry. A straight corridor is crossed in one step, and a
//! dead end is never entered. It also finds how far many starts are from one goal.

use crate::puzzle::{Board, Move, Pose, PuzzleRef};
use crate::search::context::{Search, Stopped};
use crate::search::growth::grow_within;
use crate::search::thresholds::{
    CELLS_PREPARED_PER_UNIT, CORRIDOR_POSES_PER_UNIT, LEVEL_COSTS, LONGEST_FRONTIER_FOR_CORRIDORS,
    POSE_COSTS, POSES_AT_ONCE, WORK_PER_POLL,
};
use fearless_simd::prelude::*;
use fearless_simd::{mask8x32, u8x32};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Blank cells before all the others, so that eight can be read leftwards from any.
const MARGIN: usize = 8;

// A cell's flags. Those of poses are shifted left by one for the vertical pose.
/// The pose fits, and has not been reached.
const OPEN: u8 = 1;
/// The search is looking for the pose.
const WANTED: u8 = 4;
/// The 2×2 square from this cell is free.
const SQUARE: u8 = 16;
/// It is, and no pose has turned in it yet.
const OPEN_SQUARE: u8 = 32;

/// The lengthwise slides of a horizontal pose and of a vertical one: back, and onward.
const SLIDES: [[Move; 2]; 2] = [[Move::Left, Move::Right], [Move::Up, Move::Down]];

/// The move between two poses of a square, which are numbered top, bottom, left and right.
const IN_SQUARE: [[Move; 4]; 4] = {
    const OFFSETS: [(i32, i32); 4] = [(0, 0), (1, 0), (0, 0), (0, 1)];
    let (mut moves, mut index) = ([[Move::Up; 4]; 4], 0);
    while index < 16 {
        let (from, to) = (index / 4, index % 4);
        let (rows, cols) = (OFFSETS[to].0 - OFFSETS[from].0, OFFSETS[to].1 - OFFSETS[from].1);
        if from != to {
            moves[from][to] = Move::with_shift(from >= 2, from / 2 != to / 2, rows, cols);
        }
        index += 1;
    }
    moves
};

/// The far end of a corridor that is being crossed. It is one number, the distance first, so that
/// the heap compares it without a branch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Exit(u64);

impl Exit {
    fn new(distance: u32, pose: usize, is_onward: bool) -> Self {
        Self(u64::from(distance) << 33 | (pose as u64) << 1 | u64::from(is_onward))
    }

    fn distance(self) -> u32 {
        (self.0 >> 33) as u32
    }

    fn pose(self) -> usize {
        (self.0 >> 1) as u32 as usize
    }

    fn slide(self) -> Move {
        SLIDES[self.pose() % 2][self.0 as usize % 2]
    }
}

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

/// Fills in the flags of a board, 32 cells at a time.
#[inline(always)]
pub(super) fn prepare<S: Simd>(simd: S, board: Board<&[u8]>, store: &mut Store) {
    let (width, row_bytes) = (board.width() as usize, board.row_bytes());
    let length = MARGIN + width + board.cell_count() + 32;
    if store.flags.len() < length {
        store.flags = vec![0; length];
    }
    store.flags[..MARGIN + width].fill(0);
    const BAND_ROWS: usize = 32;
    let (none, all_flags) = (u8x32::splat(simd, 0), &mut store.flags[..]);
    // A strip of columns at a time, so that each row is read once; and in bands of rows, so that
    // a large board stays in the cache. The last strip goes first, since it spills into the first.
    for band in (0..board.height() as usize).step_by(BAND_ROWS) {
        for col in (0..width.div_ceil(32)).rev().map(|strip| 32 * strip) {
            let inside = u64::MAX >> 64usize.saturating_sub(width - col);
            let (mut offset, mut cell) =
                (band * row_bytes + col / 8, MARGIN + (band + 1) * width + col);
            let mut free = !board.walls_from(offset) & inside;
            for _ in 0..BAND_ROWS.min(board.height() as usize - band) {
                let below = !board.walls_from(offset + row_bytes) & inside;
                let (vertical, mut flags) = (free & below, none);
                for (cells, flag) in [
                    (free & free >> 1, OPEN),
                    (vertical, OPEN << 1),
                    (vertical & vertical >> 1, SQUARE | OPEN_SQUARE),
                ] {
                    flags |=
                        mask8x32::from_bitmask(simd, cells).select(u8x32::splat(simd, flag), none);
                }
                flags.store_slice(&mut all_flags[cell..cell + 32]);
                (free, offset, cell) = (below, offset + row_bytes, cell + width);
            }
        }
    }
}

#[inline]
pub(super) fn preparing_costs(board: &Board<&[u8]>) -> usize {
    board.cell_count() / CELLS_PREPARED_PER_UNIT
}

struct Grid<'a, const WITH_PATH: bool> {
    flags: &'a mut [u8],
    came_by: &'a mut [u8],
    width: usize,
    /// The next frontier is the first `queued` of these. The rest is room.
    next: &'a mut [u32],
    queued: usize,
    /// The poses of the corridors that it has looked along.
    scanned: usize,
    exits: &'a mut BinaryHeap<Reverse<Exit>>,
    /// Whether a corridor is crossed in one step.
    crosses_corridors: bool,
}

impl<const WITH_PATH: bool> Grid<'_, WITH_PATH> {
    #[inline(always)]
    fn visit(&mut self, cell: usize, vertical: usize, step: u8) {
        let is_new = self.flags[cell] >> vertical & OPEN;
        // Without a path it needs no branch, which on most boards could not be predicted.
        if WITH_PATH && is_new == 0 {
            return;
        }
        self.flags[cell] &= !(OPEN << vertical);
        self.next[self.queued] = (2 * cell + vertical) as u32;
        self.queued += usize::from(is_new);
        if WITH_PATH {
            self.came_by[cell] |= step << (4 * vertical);
        }
    }

    /// Whether a pose can only slide lengthwise, and is not wanted.
    #[inline(always)]
    fn is_in_corridor(&self, cell: usize, vertical: usize) -> bool {
        let across = if vertical == 1 { 1 } else { self.width };
        self.flags[cell] & (SQUARE | WANTED << vertical) | self.flags[cell - across] & SQUARE == 0
    }

    /// Visits what is one move from a pose at `distance`, or at the end of a corridor from it.
    #[inline(always)]
    fn expand<const VERTICAL: usize>(&mut self, cell: usize, distance: u32) {
        let width = self.width;
        let (along, across) = if VERTICAL == 1 { (width, 1) } else { (1, width) };
        self.turn_in(cell, 2 * VERTICAL);
        self.turn_in(cell - across, 2 * VERTICAL + 1);
        let [back, on] = SLIDES[VERTICAL];
        self.slide::<VERTICAL>(cell, along, on, distance);
        self.slide::<VERTICAL>(cell, along.wrapping_neg(), back, distance);
    }

    #[inline(always)]
    fn turn_in(&mut self, square: usize, from: usize) {
        if self.flags[square] & OPEN_SQUARE != 0 {
            self.flags[square] &= !OPEN_SQUARE;
            for (to, offset) in [0, self.width, 0, 1].into_iter().enumerate() {
                if to != from {
                    self.visit(square + offset, to / 2, IN_SQUARE[from][to] as u8);
                }
            }
        }
    }

    #[inline(always)]
    fn slide<const VERTICAL: usize>(&mut self, from: usize, by: usize, step: Move, distance: u32) {
        let next = from.wrapping_add(by);
        if self.flags[next] & OPEN << VERTICAL == 0 {
            return;
        }
        // Crossing a corridor in one step only pays from two poses on.
        let is_crossed_at_once = self.is_in_corridor(next, VERTICAL)
            && self.crosses_corridors
            && self.is_in_corridor(next.wrapping_add(by), VERTICAL);
        if !is_crossed_at_once {
            return self.visit(next, VERTICAL, step as u8);
        }
        let length = 1 + corridor_length::<VERTICAL>(self.flags, self.width, next, by);
        let end = from.wrapping_add(by.wrapping_mul(length));
        self.scanned += length;
        debug_assert!(
            self.is_in_corridor(end.wrapping_sub(by), VERTICAL),
            "a run ends before any wanted pose"
        );
        if self.flags[end] & OPEN << VERTICAL != 0 {
            // Closing the corridor's last pose keeps the search from coming back along it. That
            // loses nothing: it would lead only to `from`, which is reached already.
            self.flags[end.wrapping_sub(by)] &= !(OPEN << VERTICAL);
            let exit = Exit::new(distance + length as u32, 2 * end + VERTICAL, end > from);
            self.exits.push(Reverse(exit));
        }
    }

    /// Fills `path` by following the recorded moves back from `end`.
    fn retrace(&self, search: &Search, end: usize, path: &mut [Move]) -> Result<(), Stopped> {
        // What undoing each move adds to a pose's number, by how the robot lies after it.
        let mut back = [[0; 16]; 2];
        for (step, vertical) in Move::ALL.into_iter().flat_map(|step| [(step, 0), (step, 1)]) {
            let before = vertical ^ usize::from(step.is_turn());
            let (rows, cols) = step.shift(before == 1);
            let cells = rows as isize * self.width as isize + cols as isize;
            back[vertical][step as usize] = before as isize - vertical as isize - 2 * cells;
        }
        // The poses that a slide passed on its way through a corridor record nothing.
        let step_to = |pose: usize, next_step| match self.came_by[pose / 2] >> (pose % 2 * 4) & 15 {
            0 => next_step,
            step => usize::from(step),
        };
        let (mut pose, mut step) = (end, 0);
        for part in path.rchunks_mut(WORK_PER_POLL / POSE_COSTS) {
            search.spend(POSE_COSTS * part.len())?;
            let mut slots = part.iter_mut().rev();
            while slots.len() > 0 {
                step = step_to(pose, step);
                let (by, name) = (back[pose % 2][step], Move::ALL[(step + 7) % 8]);
                // While a slide repeats, the next pose does not wait for this one's record to be read.
                for slot in &mut slots {
                    (*slot, pose) = (name, pose.wrapping_add_signed(by));
                    if name.is_turn() || step_to(pose, step) != step {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}

/// How many open poses in a row, from `cell` on in steps of `by`, are in a corridor.
#[inline(never)]
fn corridor_length<const VERTICAL: usize>(
    flags: &[u8],
    width: usize,
    mut cell: usize,
    by: usize,
) -> usize {
    let (open, watched) = (OPEN << VERTICAL, (OPEN | WANTED) << VERTICAL | SQUARE);
    let mut length = 0;
    if VERTICAL == 1 {
        // The cell beside and the pose's own, as one number.
        let two = |at: usize| flags[at - 1..][..2].try_into().map_or(0, u16::from_le_bytes);
        while two(cell) & u16::from_le_bytes([SQUARE, watched]) == u16::from_le_bytes([0, open]) {
            (cell, length) = (cell.wrapping_add(by), length + 1);
        }
        return length;
    }
    // Along a row, eight at a time. The margins keep every read within the flags.
    let (each_byte, is_rightwards) = (u64::MAX / 255, by == 1);
    let eight = |at: usize| flags[at..at + 8].try_into().map_or(0, u64::from_le_bytes);
    loop {
        let first = if is_rightwards { cell + length } else { cell - length - 7 };
        let own = eight(first) & (each_byte * u64::from(watched)) ^ (each_byte * u64::from(open));
        let stops = own | eight(first - width) & (each_byte * u64::from(SQUARE));
        length +=
            if is_rightwards { stops.trailing_zeros() } else { stops.leading_zeros() } as usize / 8;
        if stops != 0 {
            return length;
        }
    }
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

/// Reaches poses in order of their distance `from` some, and tells `found` of each wanted one, for
/// as long as that returns true.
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
        // On zeros, recording a move is one instruction. A read and then a write would fault a new page twice.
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
        search.spend(LEVEL_COSTS + POSE_COSTS * part.len() + scanning)?;
        if expanded + part.len() < waiting {
            (expanded, queued) = (expanded + part.len(), grid.queued);
            continue;
        }

        // With no frontier, time skips to when the next corridor is crossed.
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
