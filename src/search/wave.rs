//! Plain breadth-first order, for mazes, where a row's word would carry a single
//! new pose. The queue holds lenses on the frontier, and a round advances each by its
//! reach without leaving the registers.

use super::context::{Halt, Search, Strategy};
use super::growth::grow_within;
use super::layers::{self, Layers};
use super::lens::{
    Lens, Planes, PosePatch, centre_side, covering, is_empty, occupied_rows, one_cell,
};
use super::thresholds::{
    CELLS_PER_LENS_TO_RESTART, LENS_COSTS, LENSES_TO_RESTART, LONG_REACH, PLANE_BYTES_PER_UNIT,
    ROUNDS_PER_SAMPLE,
};
use crate::puzzle::{Cell, Move, Pose};
use fearless_simd::prelude::*;
use fearless_simd::u16x16;

/// Two planes of the poses reached so far.
const REACHED: usize = 1;
/// When a path is wanted: three more pairs, for the poses of rounds 0, 1 and 2, modulo 3.
const BY_ROUND: usize = 3;
/// The memory for a lens: its advance, and the centres that it may queue.
const LENS_BYTES: usize = size_of::<Advance>() + 12 * size_of::<Cell>();

/// What one lens reached in a round, waiting to be added to the planes.
#[derive(Clone, Default)]
struct Advance {
    centre: Cell,
    /// The free cells and the reached poses that it was grown from.
    seen: [[u16; 16]; 3],
    reached: [[u16; 16]; 2],
    /// The poses that took every move of the reach.
    rim: [[u16; 16]; 2],
}

/// The wave's memory, kept between searches.
#[derive(Default)]
pub(super) struct Store {
    planes: Planes,
    /// Lenses whose centres cover the frontier.
    frontier: Vec<Cell>,
    advances: Vec<Advance>,
    layers: Layers,
}

impl Store {
    pub fn bytes(&self) -> usize {
        self.planes.bytes()
            + self.frontier.capacity() * size_of::<Cell>()
            + self.advances.capacity() * size_of::<Advance>()
    }
}

/// The least number of moves, with a shortest path in `path` when there is one to fill. It gives way
/// before it would take over `most_bytes`.
#[inline(always)]
pub(super) fn solve<S: Simd, const REACH: usize>(
    simd: S,
    search: &Search,
    store: &mut Store,
    most_bytes: usize,
    path: Option<&mut Vec<Move>>,
) -> Result<Option<u32>, Halt> {
    let reach = REACH;
    let Store { planes, frontier, advances, layers } = store;
    let (start, goal) = (search.puzzle.start(), search.puzzle.goal());
    planes.reset(
        *search.puzzle.board(),
        if path.is_some() { BY_ROUND + 6 } else { BY_ROUND },
        reach,
    );
    search.spend(planes.used_bytes() / PLANE_BYTES_PER_UNIT)?;
    let most_lenses = most_bytes.saturating_sub(planes.used_bytes()) / LENS_BYTES;
    let first = Cell::new(start.row, start.col);
    for plane in [REACHED].into_iter().chain(path.is_some().then_some(BY_ROUND)) {
        planes.add_poses(simd, plane, planes.spot(first, reach), lone(simd, start.vertical, reach));
    }
    frontier.clear();
    frontier.push(first);

    // After `round` rounds, REACHED holds exactly the poses within `round * reach` moves.
    let mut round = 0;
    // In a corridor one cell wide, a lens costs ten times what `runs.rs` would spend; elsewhere
    // it saves at least its cost. The savings, in lenses, begin at the cost of starting afresh.
    let mut savings =
        LENSES_TO_RESTART + search.puzzle.board().cell_count() as isize / CELLS_PER_LENS_TO_RESTART;
    let mut last_moves = [Move::Up; LONG_REACH];
    let (mut pose, last_count) = loop {
        if frontier.is_empty() {
            return Ok(None);
        }
        let range = reach as u32 + centre_side(reach);
        let near =
            |at: &Cell| at.row.abs_diff(goal.row) <= range && at.col.abs_diff(goal.col) <= range;
        if frontier.iter().any(near)
            && let Some(leg) = last_leg(simd, planes, layers, goal, &mut last_moves[..reach])
        {
            break leg;
        }
        debug_assert!(
            frontier.iter().all(|&centre| search.puzzle.board().contains(centre)),
            "a centre's corner is on the row and the column of reached poses"
        );
        search.spend(LENS_COSTS * frontier.len())?;
        if search.should_give_way() || frontier.len() > most_lenses {
            return Err(Halt::GiveWay(Strategy::Runs));
        }
        round += 1;

        // Every lens reads before any writes, so that none starts from a later moment.
        let lenses = frontier.len();
        if advances.len() < lenses {
            grow_within(advances, lenses, most_lenses);
            advances.resize(lenses, Advance::default());
        }
        for (advance, &centre) in advances.iter_mut().zip(frontier.iter()) {
            advance.redo(simd, planes, centre, reach);
        }
        frontier.clear();
        for advance in &advances[..lenses] {
            let spot = planes.spot(advance.centre, reach);
            let known = planes.load_poses(simd, REACHED, spot);
            let unknown = |poses: &[[u16; 16]; 2]| {
                [
                    u16x16::load_array_ref(simd, &poses[0]) & !known[0],
                    u16x16::load_array_ref(simd, &poses[1]) & !known[1],
                ]
            };
            let (new, rim) = (unknown(&advance.reached), unknown(&advance.rim));
            planes.add_poses(simd, REACHED, spot, new);
            if path.is_some() {
                planes.add_poses(simd, BY_ROUND + round % 3 * 2, spot, new);
            }
            cover(rim[0] | rim[1], advance.centre, reach, frontier);
        }
        if round % ROUNDS_PER_SAMPLE == ROUNDS_PER_SAMPLE / 2 && search.tuning.may_give_way {
            savings += ROUNDS_PER_SAMPLE as isize
                * advances[..lenses].iter().map(Advance::saving).sum::<isize>();
            if savings < 0 {
                return Err(Halt::GiveWay(Strategy::Runs));
            }
        }
    };

    let moves = round * reach + last_count;
    if let Some(path) = path {
        path.reserve_exact(moves);
        path.resize(round * reach, Move::Up);
        let mut latest = last_moves[0];
        for (round, moves) in path.chunks_exact_mut(reach).enumerate().rev() {
            search.spend(2 * LENS_COSTS)?;
            let earlier = BY_ROUND + round % 3 * 2;
            if reach == LONG_REACH
                && let Some(from) = straight_leg(simd, planes, pose, latest, earlier)
            {
                pose = from;
                moves[..LONG_REACH].fill(latest);
                continue;
            }
            let (centre, end) = (Cell::new(pose.row, pose.col), lone(simd, pose.vertical, reach));
            (pose, _) = leg(simd, planes, layers, centre, end, earlier, moves)
                .expect("a pose of one round is within reach of the round before");
            latest = moves[0];
        }
        path.extend(&last_moves[..last_count]);
    }
    Ok(Some(moves as u32))
}

impl Advance {
    /// In lenses. A rim that lies only one way is in a corridor.
    #[inline(always)]
    fn saving(&self) -> isize {
        let [horizontal, vertical] = self.rim.map(|rows| rows == [0; 16]);
        if horizontal == vertical { 1 } else { -1 }
    }

    /// Grows all that is reached in a lens, not only the frontier: that is as exact, and lets
    /// one lens take over from another that trails beside it.
    #[inline(always)]
    fn redo<S: Simd>(&mut self, simd: S, planes: &Planes, centre: Cell, reach: usize) {
        self.centre = centre;
        let spot = planes.spot(centre, reach);
        let (free, mut inner) =
            (planes.load(simd, Planes::FREE, spot), planes.load_poses(simd, REACHED, spot));
        // Along a straight corridor, each round sees what the last did, and would grow the same.
        let change = |now: u16x16<S>, before| now ^ u16x16::load_array_ref(simd, before);
        if is_empty([
            change(free, &self.seen[0]),
            change(inner[0], &self.seen[1]) | change(inner[1], &self.seen[2]),
        ]) {
            return;
        }
        self.seen = [free.to_array(), inner[0].to_array(), inner[1].to_array()];
        let lens = Lens::new(free);
        for _ in 1..reach {
            inner = lens.grow(inner);
        }
        let all = lens.grow(inner);
        debug_assert!(is_empty([inner[0] & !all[0], inner[1] & !all[1]]), "a lens only adds poses");
        self.reached = [all[0].to_array(), all[1].to_array()];
        self.rim = [(all[0] ^ inner[0]).to_array(), (all[1] ^ inner[1]).to_array()];
    }
}

/// Queues lenses whose centres cover `cells`, a patch of the lens at `around`.
#[inline(always)]
fn cover<S: Simd>(cells: u16x16<S>, around: Cell, reach: usize, frontier: &mut Vec<Cell>) {
    let span: u32 = (1 << centre_side(reach)) - 1;
    // Each row gathers those below it that one centre would cover: three in all, or seven.
    let mut bands = cells | cells.shift_elements_left::<1>(0) | cells.shift_elements_left::<2>(0);
    if reach != LONG_REACH {
        bands |= bands.shift_elements_left::<2>(0) | bands.shift_elements_left::<4>(0);
    }
    let mut rows = occupied_rows(cells);
    while rows != 0 {
        let row = rows.trailing_zeros();
        rows &= !(span << row);
        let mut cols = u32::from(bands[row as usize % 16]);
        while cols != 0 {
            let col = cols.trailing_zeros();
            cols &= !(span << col);
            frontier.push(on_board(around, reach, row, col));
        }
    }
}

#[inline(always)]
fn on_board(centre: Cell, reach: usize, row: u32, col: u32) -> Cell {
    Cell::new(centre.row + row - reach as u32, centre.col + col - reach as u32)
}

/// One pose, on the corner of a lens's centre.
#[inline(always)]
fn lone<S: Simd>(simd: S, vertical: bool, reach: usize) -> PosePatch<S> {
    let cell = one_cell(simd, Cell::new(reach as u32, reach as u32));
    let none = u16x16::splat(simd, 0);
    if vertical { [none, cell] } else { [cell, none] }
}

/// The leg from what is reached to the goal, once the goal is near enough.
#[inline(always)]
fn last_leg<S: Simd>(
    simd: S,
    planes: &Planes,
    layers: &mut Layers,
    goal: Cell,
    moves: &mut [Move],
) -> Option<(Pose, usize)> {
    let reach = moves.len();
    let centre = Cell::new(goal.row.saturating_sub(1), goal.col.saturating_sub(1));
    let in_lens =
        Cell::new(goal.row - centre.row, goal.col - centre.col).offset(reach as i32, reach as i32);
    leg(simd, planes, layers, centre, covering(simd, in_lens), REACHED, moves)
}

/// Finds a shortest way from a pose in a pair of planes to `ends`, which lie in the centre of a lens.
/// The length of `moves` is the reach. Returns that pose and how many `moves` it wrote.
#[inline(always)]
fn leg<S: Simd>(
    simd: S,
    planes: &Planes,
    layers: &mut Layers,
    centre: Cell,
    ends: PosePatch<S>,
    plane: usize,
    moves: &mut [Move],
) -> Option<(Pose, usize)> {
    let reach = moves.len();
    let spot = planes.spot(centre, reach);
    let (lens, wanted) = (Lens::at(simd, planes, spot), planes.load_poses(simd, plane, spot));
    let mut within = lens.fitting(ends);
    for count in 0..=reach {
        let beginnings = [within[0] & wanted[0], within[1] & wanted[1]];
        if !is_empty(beginnings) {
            let from = layers::first_pose(beginnings);
            layers.walk(from, lens.squares, &mut moves[..count]);
            let first = on_board(centre, reach, from.row, from.col);
            return Some((Pose::new(first.row, first.col, from.vertical), count));
        }
        layers.set(count, within);
        within = lens.grow(within);
    }
    None
}

/// A short cut for corridors: the pose in a pair of planes from which `LONG_REACH` of the same
/// slide lead to `end`.
#[inline(always)]
fn straight_leg<S: Simd>(
    simd: S,
    planes: &Planes,
    end: Pose,
    slide: Move,
    plane: usize,
) -> Option<Pose> {
    /// For each slide and way to lie, the cells passed over on the way to a lens's centre.
    const PASSED: [[[u16; 16]; 2]; 4] = {
        let mut passed = [[[0; 16]; 2]; 4];
        let mut index = 0;
        while index < 8 * (LONG_REACH + 1) {
            let (slide, lie, back) = (index % 4, index / 4 % 2, (index / 8) as i32);
            let (rows, cols) = Move::ALL[slide].shift(lie == 1);
            let (row, col) =
                ((LONG_REACH as i32 - back * rows) as usize, LONG_REACH as i32 - back * cols);
            passed[slide][lie][row] |= 1 << col;
            passed[slide][lie][row + lie] |= 2 >> lie << col;
            index += 1;
        }
        passed
    };
    let lie = usize::from(end.vertical);
    let passed = u16x16::load_array_ref(simd, &PASSED.get(slide as usize - 1)?[lie]);
    let (rows, cols) = slide.shift(end.vertical);
    let centre = Cell::new(end.row, end.col);
    let first = centre.offset(-rows * LONG_REACH as i32, -cols * LONG_REACH as i32);
    let walls = passed & !planes.load(simd, Planes::FREE, planes.spot(centre, LONG_REACH));
    (is_empty([walls; 2]) && planes.has(plane + lie, first, LONG_REACH)).then_some(Pose::new(
        first.row,
        first.col,
        end.vertical,
    ))
}
