//! Solves one puzzle at a time. It runs strategies until one has the answer, and owns their memory.

use super::choice::{Plan, Strategy, is_start_or_goal_shut_in, is_tall, is_thin, transposing_work};
use super::context::{Halt, Search, Stopped};
use super::sweep::SweepCost;
use super::thresholds::{KEPT_BYTES, SHRINK_DIVISOR};
use super::{graph, runs, sweep, walk};
use crate::cpu::dispatch;
use crate::puzzle::{Board, Move, Pose, Puzzle};
use fearless_simd::Level;

/// An upper bound on the memory of all the strategies' stores when they are new.
const EMPTY_STORES_BYTES: usize = 12 << 10;

/// The most scratch memory that any one strategy needs for a board of this size, whatever its
/// walls. A solver's memory stays within this or its `keep_at_most` limit, whichever is more.
#[inline]
pub(crate) fn scratch_bytes(height: usize, width: usize, with_path: bool) -> usize {
    let (height, width) = if is_tall(height, width) { (width, height) } else { (height, width) };
    let rows = height.next_multiple_of(if is_thin(height) { 4 } else { 32 });
    // The sweep needs the most, when both sides set up every tile: eight bits a cell for each side,
    // and six more for a path. One more bit is for a transposed copy, and the 64 KiB for the tiles'
    // index and fixed costs.
    let eighths = 1 + if with_path { 2 * 14 } else { 2 * 8 };
    rows * width.next_multiple_of(64) / 8 * eighths + (64 << 10)
}

/// The memory that the walk may use with a path. It leaves room for a transposed copy of the board.
pub(super) fn walk_bytes(board: &Board<&[u8]>) -> usize {
    let (height, width) = (board.height() as usize, board.width() as usize);
    scratch_bytes(height, width, true) - width * height.div_ceil(8)
}

pub(super) struct Scratch {
    stores: Stores,
    /// How much may be kept between batches.
    most_kept: usize,
    /// The cell count of the largest board since the memory was last trimmed.
    largest: usize,
}

/// The memory of each strategy.
#[derive(Default)]
struct Stores {
    sides: [sweep::Store<32>; 2],
    thin_sides: [sweep::Store<4>; 2],
    walk: walk::Store,
    runs: runs::Store,
    graph: graph::Store,
}

impl Default for Scratch {
    fn default() -> Self {
        Self { stores: Stores::default(), most_kept: KEPT_BYTES, largest: 0 }
    }
}

impl Scratch {
    pub fn bytes(&self) -> usize {
        let Stores { sides, thin_sides, walk, runs, graph } = &self.stores;
        let sides = sides.iter().map(sweep::Store::bytes);
        let thin_sides = thin_sides.iter().map(sweep::Store::bytes);
        sides.chain(thin_sides).sum::<usize>() + graph.bytes() + walk.bytes() + runs.bytes()
    }

    pub fn keep_at_most(&mut self, bytes: usize) {
        if self.bytes() > bytes {
            self.stores = Stores::default();
        }
        self.most_kept = bytes;
    }

    /// Frees the other strategies' memory, unless it fits within `most_kept` together with what
    /// `next` needs.
    fn make_room(&mut self, next: Strategy, board: &Board<&[u8]>, with_path: bool) {
        let needed = scratch_bytes(board.height() as usize, board.width() as usize, with_path);
        if self.bytes() + needed > self.most_kept {
            let Stores { sides, thin_sides, walk, runs, graph } = &mut self.stores;
            *graph = Default::default();
            if next != Strategy::Sweep {
                *sides = Default::default();
            }
            if next != Strategy::ThinSweep {
                *thin_sides = Default::default();
            }
            if next != Strategy::Walk {
                *walk = Default::default();
            }
            if next != Strategy::Runs {
                *runs = Default::default();
            }
        }
    }

    /// Like `make_room`, for a query on the board's graph. Returns the bytes that the query may
    /// use.
    fn make_room_for_graph(&mut self, board: &Board<&[u8]>) -> usize {
        let needed = scratch_bytes(board.height() as usize, board.width() as usize, false);
        let others = |scratch: &Self| scratch.bytes() - scratch.stores.graph.bytes();
        if others(self) + needed > self.most_kept && others(self) > EMPTY_STORES_BYTES {
            self.stores =
                Stores { graph: std::mem::take(&mut self.stores.graph), ..Stores::default() };
        }
        self.most_kept.max(needed) - others(self)
    }

    /// Trims the memory when a board is much smaller than the largest before it.
    fn fit_to(&mut self, cells: usize) {
        if cells < self.largest / SHRINK_DIVISOR {
            self.keep_at_most(self.most_kept);
            self.largest = 0;
        }
        self.largest = self.largest.max(cells);
    }

    /// Sets the move count of each of `starts` that can reach the puzzle's goal.
    pub fn solve_from_each(
        &mut self,
        cpu: Level,
        search: &Search,
        starts: impl Iterator<Item = Pose>,
        move_counts: &mut [i32],
    ) -> Result<(), Stopped> {
        let board = *search.puzzle.board();
        self.fit_to(board.cell_count());
        self.make_room(Strategy::Runs, &board, false);
        prepare_runs(cpu, search, &mut self.stores.runs)?;
        runs::solve_from_each(search, &mut self.stores.runs, starts, move_counts)
    }

    /// The least number of moves. If `path` is given, it gets a shortest path. `handle` gives access
    /// to the board's graph, and is given only if other queries may share the board.
    pub fn solve(
        &mut self,
        cpu: Level,
        search: &Search,
        handle: Option<&mut graph::GraphHandle>,
        path: Option<&mut Vec<Move>>,
    ) -> Result<Option<u32>, Stopped> {
        let board = search.puzzle.board();
        self.fit_to(board.cell_count());
        // On a cluttered board most unreachable goals are caught here, for less than the cost of
        // setting up a tile.
        if !board.is_free(search.puzzle.goal())
            || search.tuning.plan.is_none() && is_start_or_goal_shut_in(&search.puzzle)
        {
            return Ok(None);
        }
        // Paths never use the graph. Whether a graph exists depends on earlier queries, and a path
        // must not.
        let Some(handle) = handle.filter(|_| path.is_none() && search.tuning.graph != Some(false))
        else {
            return Ok(self.solve_alone(cpu, search, path)?.0);
        };
        if handle.should_use_graph(search)? {
            let room = self.make_room_for_graph(board);
            if let Some(least) = handle.solve_on_graph(search, &mut self.stores.graph, room)? {
                return Ok(least);
            }
        }
        let before = search.work.done();
        let (least, strategy) = self.solve_alone(cpu, search, None)?;
        handle.count_off_graph(search, search.work.done() - before, strategy);
        Ok(least)
    }

    /// Solves a puzzle without the graph. Also returns the strategy that found the answer.
    fn solve_alone(
        &mut self,
        cpu: Level,
        search: &Search,
        mut path: Option<&mut Vec<Move>>,
    ) -> Result<(Option<u32>, Strategy), Stopped> {
        let board = search.puzzle.board();
        let mut plan = search.tuning.plan.unwrap_or_else(|| Plan::first_for(cpu, &search.puzzle));
        let search = &search.allowing(usize::MAX);
        loop {
            match self.solve_by(plan, cpu, search, path.as_deref_mut()) {
                Ok(least) => return Ok((least, plan.strategy)),
                Err(Halt::Stopped) => return Err(Stopped),
                Err(Halt::SwitchTo(next)) => plan = Plan::next(next, board),
            }
        }
    }

    #[inline]
    fn solve_by(
        &mut self,
        plan: Plan,
        cpu: Level,
        search: &Search,
        mut path: Option<&mut Vec<Move>>,
    ) -> Result<Option<u32>, Halt> {
        let board = search.puzzle.board();
        self.make_room(plan.strategy, board, path.is_some());
        search.spend(if plan.transpose { transposing_work(board) } else { 0 })?;
        let transposed = plan.transpose.then(|| search.puzzle.transposed());
        let puzzle = transposed.as_ref().map_or(search.puzzle, Puzzle::view);
        let (search, moves) = (&Search { puzzle, ..*search }, path.as_deref_mut());
        let Stores { sides, thin_sides, walk, runs, .. } = &mut self.stores;
        let cost = || SweepCost::new(search, plan.clutter);
        let least = match plan.strategy {
            Strategy::Sweep => {
                dispatch!(cpu, simd => sweep::solve(simd, search, cost(), sides, moves))?
            }
            Strategy::ThinSweep => {
                dispatch!(cpu, simd => sweep::solve(simd, search, cost(), thin_sides, moves))?
            }
            // The walk transposes its own path as it writes it, which is much faster than the loop
            // below.
            Strategy::Walk => {
                return dispatch!(cpu, simd => walk::solve(simd, search, plan, (walk, walk_bytes(board)), moves));
            }
            Strategy::Runs => {
                prepare_runs(cpu, search, runs)?;
                runs::solve(search, runs, moves)?
            }
        };
        for step in path.filter(|_| plan.transpose).into_iter().flatten() {
            *step = step.transposed();
        }
        Ok(least)
    }
}

fn prepare_runs(cpu: Level, search: &Search, store: &mut runs::Store) -> Result<(), Stopped> {
    dispatch!(cpu, simd => runs::prepare(simd, *search.puzzle.board(), store));
    search.spend(runs::preparing_work(search.puzzle.board()))
}
