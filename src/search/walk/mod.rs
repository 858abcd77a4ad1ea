//! The walk strategy: A* over spans, which it reads from the bitmap as it goes. It builds nothing
//! first, so its path depends only on the puzzle. It suits caves, floor plans and mazes.
//!
//! Positions and lengths are in half cells. A *way* is a route from the start to a position in a
//! span. An *arrival* is a way that was kept, because no other is as short to all of that span. A
//! *chain* is consecutive rows that each lead on to just one span.
//!
//! No move lowers the estimate by more than it costs, so the search ends once no estimate in the
//! queue is under the best length found. Its shortcuts lose nothing:
//!
//! - A chain is followed with no queue, since there is no other way on from its rows.
//! - A way does not cross the row that it came by again, since that row's spans were all entered
//!   from the span before. Two exceptions are handled. A slide round a wall's end can beat two
//!   turns. And a way does cross back if its span overlaps a span of a single column, which no turn
//!   enters or leaves.
//! - A long row is a span of its own, of horizontal poses, so that its spans are not all paired
//!   with each other. A way that is dominated on that row would make only dominated turns.
//! - A short dead end is not entered: it has walls on three sides, and does not reach the goal's
//!   row.

mod arrivals;
mod bits;
mod block;
mod cells;
mod chain;
mod corners;
pub(super) mod extent;
mod fork;
mod limits;
mod queue;
mod window;

use crate::puzzle::Move;
use crate::search::choice::{Pace, Plan};
use crate::search::context::{Halt, Search};
use crate::search::runs::preparing_work;
use crate::search::thresholds::{ARRIVAL_WORK, NINTHS_FOR_CORNERS, REMEMBERED_ROWS, TAKING_WORK};
use arrivals::{ARRIVAL_BYTES, Arrival, Arrivals, Crossings, Way};
use cells::{Cells, Extent, columns, columns_of};
use corners::{Corner, Corners, START};
use fearless_simd::Simd;
use queue::{ENTRY_BYTES, Queue};

/// The search's memory, kept between searches.
#[derive(Default)]
pub(super) struct Store {
    arrivals: Arrivals,
    queue: Queue,
    corners: Corners,
}

impl Store {
    pub fn bytes(&self) -> usize {
        self.arrivals.bytes() + self.queue.bytes() + self.corners.bytes()
    }
}

struct Walk<'a, S, const WITH_PATH: bool> {
    simd: S,
    search: &'a Search<'a>,
    cells: Cells<'a>,
    store: &'a mut Store,
    /// The goal's centre, as x and y. A pose covers it from half a cell away.
    goal: (i32, i32),
    /// The shortest way to there so far: its length, and its last corner.
    shortest: u32,
    last_corner: u32,
    /// These limits do not depend on the store's capacity, so that earlier searches never affect
    /// when this one switches.
    most_arrivals: usize,
    most_corners: usize,
    /// A cache of the run of free cells that was last found on each of some rows, with the row's y.
    /// A long row is then scanned once, however many ways cross it.
    latest_rows: [(i32, Extent); REMEMBERED_ROWS],
    /// What the count of work would be if runs had been set up instead of the walk.
    work_with_runs_set_up: usize,
    /// About how many vertical poses are in the spans that it has passed.
    poses_passed: usize,
    /// How many of `poses_passed` have been reported to `pace`.
    poses_counted: usize,
    pace: Pace,
    /// How many spans the latest row has led to.
    spans_on_row: u32,
    may_sweep: bool,
    /// Work that has not been reported to `search` yet.
    work: usize,
}

/// The least number of moves to a goal that is a free cell. If `path` is given, it gets a shortest
/// path on the board as it was before `plan` transposed it. The store stays within `most_bytes`;
/// without a path, within the arrivals' share of that.
#[inline(always)]
pub(super) fn solve<S: Simd>(
    simd: S,
    search: &Search,
    plan: Plan,
    (store, most_bytes): (&mut Store, usize),
    path: Option<&mut Vec<Move>>,
) -> Result<Option<u32>, Halt> {
    let way = match path {
        Some(_) => Walk::<S, true>::new(simd, search, plan, store, most_bytes).run()?,
        None => Walk::<S, false>::new(simd, search, plan, store, most_bytes).run()?,
    };
    if let (Some(way), Some(path)) = (way, path) {
        store.corners.write_path(search, way, path, plan.transpose)?;
    }
    Ok(way.map(|(_, length)| length / 2))
}

impl<'a, S: Simd, const WITH_PATH: bool> Walk<'a, S, WITH_PATH> {
    #[inline(always)]
    fn new(
        simd: S,
        search: &'a Search<'a>,
        plan: Plan,
        store: &'a mut Store,
        most_bytes: usize,
    ) -> Self {
        let for_corners = most_bytes / 9 * NINTHS_FOR_CORNERS;
        let goal = search.puzzle.goal();
        Self {
            simd,
            search,
            cells: Cells::new(search.puzzle.board()),
            store,
            goal: (2 * goal.col as i32, 2 * goal.row as i32),
            shortest: u32::MAX,
            last_corner: START,
            most_arrivals: (most_bytes - for_corners) / (ARRIVAL_BYTES + ENTRY_BYTES),
            most_corners: for_corners / size_of::<Corner>(),
            latest_rows: [(-1, Extent::default()); REMEMBERED_ROWS],
            work_with_runs_set_up: search.work.done() + preparing_work(search.puzzle.board()),
            poses_passed: 0,
            poses_counted: 0,
            pace: Pace::new(search.puzzle.board(), &search.tuning, plan.may_sweep),
            spans_on_row: 0,
            may_sweep: plan.may_sweep,
            work: 0,
        }
    }

    /// The last corner and the length of a shortest way to the goal's centre.
    #[inline(always)]
    fn run(mut self) -> Result<Option<(u32, u32)>, Halt> {
        self.begin()?;
        while let Some(number) = self.store.queue.pop(self.shortest / 2) {
            let Arrival { way, crossings: Crossings { mut down, count }, .. } =
                *self.store.arrivals.get(number);
            for _ in 0..count {
                if self.estimate(&way) < self.shortest {
                    self.go_on(way, down.into())?;
                }
                down = -down;
            }
            self.spend(TAKING_WORK)?;
        }
        self.search.spend(self.work)?;
        debug_assert!(self.shortest % 2 == 1, "a way ends half a move after its last pose");
        Ok((self.shortest != u32::MAX).then_some((self.last_corner, self.shortest)))
    }

    #[inline(never)]
    fn begin(&mut self) -> Result<(), Halt> {
        let start = self.search.puzzle.start();
        let [x, y] = start.centre();
        let (first, last) = self.cells.span_at(x >> 1, y);
        let way = Way { span: columns(first, last), x, y, length: 0, corner: START };

        self.store.arrivals.reset();
        self.store.queue.reset(self.estimate(&way) / 2);
        self.store.corners.count = 0;
        if WITH_PATH {
            self.make_room_for_corners(4)?;
            self.store.corners.push((x, y));
        }
        let (goal_x, goal_y) = self.goal;
        if start.vertical {
            self.record(way, Crossings::new((goal_y - y).signum(), true))?;
        } else if y == goal_y && way.span.holds(goal_x) {
            self.reach_goal(&way, x.abs_diff(goal_x), [self.goal]);
        } else {
            for side in [-1, 1] {
                self.turn_into_each(&way, 0, side, (first, last), None)?;
            }
        }
        self.queue_from(1, x);
        Ok(())
    }

    /// A lower bound on the length of any route to the goal's centre that begins with `way`.
    #[inline(always)]
    fn estimate(&self, way: &Way) -> u32 {
        way.length + way.x.abs_diff(self.goal.0) + way.y.abs_diff(self.goal.1)
    }

    /// How many rows, up to `most`, lie `down` from the spans at `y` before the goal's row does.
    #[inline(always)]
    fn rows_before_goal(&self, y: i32, down: i32, most: i32) -> i32 {
        // For a goal that is behind, this wraps to a huge number.
        (((self.goal.1 - y) * down) as u32 / 2).min(most as u32) as i32
    }

    /// Records a way whose corners are already stored, unless an earlier way dominates it.
    #[inline(always)]
    fn record(&mut self, way: Way, crossings: Crossings) -> Result<bool, Halt> {
        debug_assert!(way.span.holds(way.x), "{way:?}");
        debug_assert_eq!(self.cells.span_at(way.x >> 1, way.y), columns_of(way.span), "{way:?}");
        if self.store.arrivals.count() as usize
            >= self.store.arrivals.room().min(self.most_arrivals)
        {
            self.make_room_for_arrivals()?;
        }
        self.work += ARRIVAL_WORK;
        Ok(self.store.arrivals.add(way, crossings, &mut self.work))
    }

    /// Like `record`, but first extends the way by `corners`.
    #[inline(always)]
    fn arrive<const N: usize>(
        &mut self,
        way: Way,
        crossings: Crossings,
        corners: [(i32, i32); N],
    ) -> Result<bool, Halt> {
        self.make_room_for_corners(N + 1)?;
        let corner = self.store.corners.count + N as u32;
        let is_kept = self.record(Way { corner, ..way }, crossings)?;
        if is_kept {
            self.add_corners(&way, corners);
        }
        Ok(is_kept)
    }

    /// Notes that the goal's centre is `more` half steps past `way`, through `corners`.
    #[inline(always)]
    fn reach_goal<const N: usize>(&mut self, way: &Way, more: u32, corners: [(i32, i32); N]) {
        if way.length + more < self.shortest {
            self.shortest = way.length + more;
            self.last_corner = self.store.corners.count + N as u32;
            self.add_corners(way, corners);
        }
    }

    #[inline(always)]
    fn add_corners<const N: usize>(&mut self, way: &Way, corners: [(i32, i32); N]) {
        if WITH_PATH {
            self.store.corners.go_on_from(way.corner);
            for corner in corners {
                self.store.corners.push(corner);
            }
        }
    }

    #[inline(always)]
    fn queue(&mut self, number: u32) {
        let estimate = self.estimate(&self.store.arrivals.get(number).way);
        self.store.queue.push(number, estimate / 2);
    }

    /// Queues the arrivals from number `first` on, which are in order along their row. Among those
    /// toward the goal, the one nearest to `x` is popped first, since its ways dominate those of
    /// the others.
    #[inline(always)]
    fn queue_from(&mut self, first: u32, x: i32) {
        let (end, is_goal_to_the_right) = (self.store.arrivals.count(), self.goal.0 > x);
        for number in first..end {
            self.queue(if is_goal_to_the_right { end - 1 - (number - first) } else { number });
        }
    }
}
