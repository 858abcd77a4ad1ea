//! One thread's access to one board's graph. It finds or builds the graph, and reports to the cache
//! what its queries cost.

use super::build::Graph;
use super::cache::{BoardRecord, BuildState, CacheKey, GraphCache};
use super::payoff::{self, Costs, Spent};
use super::{route, rows};
use crate::search::choice::Strategy;
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{
    BYTES_PER_UNIT_OF_EASY_QUERIES, LEAST_WALK_FOR_A_GRAPH, LONE_QUERY_DIVISOR, WORK_PER_REPORT,
};

/// A longer board gets no graph, since a position in half cells must fit an `i16`.
const LONGEST_SIDE: u32 = 16_383;

pub(in crate::search) struct GraphHandle<'a> {
    cache: &'a GraphCache,
    key: &'a CacheKey,
    /// The board's hash and a copy of its entry, with `unreported` added. `None` before the first query.
    entry: Option<(u64, BoardRecord)>,
    unreported: Costs,
    /// All of this handle's work off the graph, whether reported or not.
    work_off_graph: usize,
    /// Whether the cache has an entry for the board, or should have one.
    is_worth_reporting: bool,
    /// Whether the query before was on this board too.
    follows_same_board: bool,
}

impl<'a> GraphHandle<'a> {
    pub fn new(cache: &'a GraphCache, key: &'a CacheKey) -> Self {
        Self {
            cache,
            key,
            entry: None,
            unreported: Costs::default(),
            work_off_graph: 0,
            is_worth_reporting: false,
            follows_same_board: false,
        }
    }

    /// Whether the next query should try the graph, which is built first if that is due.
    pub fn should_use_graph(&mut self, search: &Search) -> Result<bool, Stopped> {
        let board = search.puzzle.board();
        if board.height().max(board.width()) > LONGEST_SIDE {
            return Ok(false);
        }
        if self.entry.is_none() || self.unreported.off_graph.work >= WORK_PER_REPORT {
            self.refresh(search)?;
        }
        if self.build_if_due(search)? {
            self.refresh(search)?;
        }
        Ok(self.graph().is_some_and(|(_, costs)| costs.allowance().is_some()))
    }

    fn graph(&self) -> Option<(&Graph, &Costs)> {
        match &self.entry.as_ref()?.1 {
            BoardRecord { build_state: BuildState::Built(built), costs, .. } => {
                Some((&built.graph, costs))
            }
            _ => None,
        }
    }

    /// Solves a query on the graph, with `store` within `most_bytes`. The outer `None` means that
    /// the graph gave up, and the inner one that the goal is unreachable.
    pub fn solve_on_graph(
        &mut self,
        search: &Search,
        store: &mut route::Store,
        most_bytes: usize,
    ) -> Result<Option<Option<u32>>, Stopped> {
        let Some((graph, costs)) = self.graph() else { return Ok(None) };
        let slowdown = payoff::slowdown(graph.bytes());
        let allowed = costs.allowance().unwrap_or(0) as f64 / slowdown;
        let (search, before) = (search.allowing(allowed as usize), search.work.done());
        let least = match route::solve(&search, graph, store, most_bytes) {
            Ok(least) => Some(least),
            Err(route::Halt::SwitchTo(())) => None,
            Err(route::Halt::Stopped) => return Err(Stopped),
        };
        let work = ((search.work.done() - before) as f64 * slowdown) as usize;
        let on_graph = Spent { queries: least.is_some().into(), work };
        self.count(Costs { on_graph, ..Costs::default() });
        Ok(least)
    }

    /// Counts what another search spent on a query.
    pub fn count_off_graph(&mut self, search: &Search, work: usize, strategy: Strategy) {
        let board_bytes = search.puzzle.board().bitmap().len();
        self.work_off_graph += work;
        self.is_worth_reporting |=
            self.work_off_graph > board_bytes / BYTES_PER_UNIT_OF_EASY_QUERIES;
        let demand = if self.follows_same_board { work } else { work / LONE_QUERY_DIVISOR };
        let walked =
            if strategy == Strategy::Walk && work >= LEAST_WALK_FOR_A_GRAPH { work } else { 0 };
        self.count(Costs {
            off_graph: Spent { queries: 1, work },
            demand,
            walked,
            ..Costs::default()
        });
        self.follows_same_board = true;
    }

    fn count(&mut self, costs: Costs) {
        if let (Some((_, record)), true) = (&mut self.entry, self.is_worth_reporting) {
            record.costs.add(costs);
            self.unreported.add(costs);
        }
    }

    fn report(&mut self) {
        if let (Some((hash, record)), true) = (&self.entry, self.is_worth_reporting) {
            self.cache.report(*hash, std::mem::take(&mut self.unreported), record.spans);
        }
    }

    /// Reports to the cache, and learns what the other threads have done.
    fn refresh(&mut self, search: &Search) -> Result<(), Stopped> {
        let board = *search.puzzle.board();
        self.report();
        let record = self.cache.look_up(self.key, board, search.stop)?;
        self.follows_same_board |= record.was_latest;
        self.is_worth_reporting |= record.costs.off_graph.queries > 0;
        self.entry = Some((self.key.hash(board), record));
        Ok(())
    }

    /// Builds the graph if it would now repay its cost. Returns whether it tried.
    fn build_if_due(&mut self, search: &Search) -> Result<bool, Stopped> {
        let Some((hash, record @ BoardRecord { build_state: BuildState::Unbuilt, .. })) =
            &mut self.entry
        else {
            return Ok(false);
        };
        if record.costs.off_graph.queries == 0 && search.tuning.graph != Some(true) {
            return Ok(false);
        }
        let board = *search.puzzle.board();
        if record.spans.is_none() {
            search.spend(board.height() as usize * rows::reading_work(&board))?;
        }
        let spans = *record.spans.get_or_insert_with(|| rows::count_spans(&board));
        let [least, most] =
            Graph::bytes_to_build(&board, spans).map(|bytes| bytes + board.bitmap().len());
        let is_due = least <= self.cache.most_bytes()
            && search.tuning.graph.unwrap_or_else(|| record.costs.would_repay(spans));
        if is_due {
            let build = |most_bytes| Graph::new(search, spans, most_bytes);
            self.cache.build(*hash, board, most.min(self.cache.most_bytes()), build)?;
        }
        Ok(is_due)
    }
}

impl Drop for GraphHandle<'_> {
    fn drop(&mut self) {
        self.report();
    }
}
