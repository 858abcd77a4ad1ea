//! For many queries on one board: a graph of its spans, each a row's poses that are side by side.
//! It is built once the other searches have spent about as much on that board as it costs.

mod graph;
mod link;
mod route;
mod rows;

use super::context::{Search, Stopped};
use super::thresholds::{QUERIES_OF_GRACE, QUERIES_TO_REPAY_SPANS, SPAN_COSTS};
use crate::puzzle::Board;
use graph::Graph;

/// So that a position in half cells fits an `i16`.
const LONGEST_SIDE: u32 = 16_383;
/// The graph and a query's memory take at least this much for each span of vertical poses.
const LEAST_BYTES_PER_SPAN: usize = 56;

/// The latest board whose search was slow, and what is known of it.
#[derive(Default)]
pub(super) struct Store {
    bitmap: Vec<u8>,
    width: u32,
    /// Where the latest query has that bitmap, or 0. It spares comparing the next query's.
    address: usize,
    /// What the other searches have spent on it, and what the graph's have.
    others: Spent,
    own: Spent,
    stage: Stage,
    route: route::Store,
}

#[derive(Clone, Copy, Default)]
struct Spent {
    queries: usize,
    work: usize,
}

#[derive(Default)]
enum Stage {
    #[default]
    Seen,
    /// With how many spans it has.
    Counted(usize),
    Built(Graph),
    /// The graph is too large, or slower than the other searches.
    Unsuited,
}

impl Store {
    pub fn bytes(&self) -> usize {
        let graph = if let Stage::Built(graph) = &self.stage { graph.bytes() } else { 0 };
        self.bitmap.capacity() + graph + self.route.bytes()
    }

    #[cfg(test)]
    pub fn has_graph(&self) -> bool {
        matches!(self.stage, Stage::Built(_))
    }

    /// Between batches, another board may come to lie where this one did.
    pub fn forget_address(&mut self) {
        self.address = 0;
    }

    fn knows(&mut self, board: &Board<&[u8]>) -> bool {
        let (bitmap, address) = (board.bitmap(), board.bitmap().as_ptr().addr());
        let is_known = (board.width(), bitmap.len()) == (self.width, self.bitmap.len())
            && (address == self.address || bitmap == self.bitmap);
        self.address = if is_known { address } else { 0 };
        is_known
    }

    /// Makes room for a search of another kind, which allows for a copy of its board and no more.
    pub fn keep_only(&mut self, bytes: usize) {
        if self.bytes() > bytes {
            *self = Self::default();
        }
    }

    /// Solves a query that wants no path, if the graph of its board pays and fits `most_bytes`. It calls
    /// `make_room` before it builds one.
    #[inline]
    pub fn solve(
        &mut self,
        search: &Search,
        most_bytes: usize,
        make_room: impl FnOnce(),
    ) -> Result<Option<Option<u32>>, Stopped> {
        let board = search.puzzle.board();
        if !(self.knows(board) || search.tuning.spans == Some(true) && self.remember(board)) {
            return Ok(None);
        }
        let room = most_bytes.saturating_sub(self.bitmap.capacity());
        if let Stage::Seen | Stage::Counted(_) = self.stage
            && let Some(spans) = self.spans_if_due(search, room)?
        {
            make_room();
            self.route = route::Store::default();
            self.stage = Graph::new(search, spans, room)?.map_or(Stage::Unsuited, Stage::Built);
        }
        let Stage::Built(graph) = &self.stage else { return Ok(None) };
        let earned = self.others.mean() * (self.own.queries + QUERIES_OF_GRACE);
        let (search, before) =
            (search.allowing(earned.saturating_sub(self.own.work)), search.work.done());
        match route::solve(&search, graph, &mut self.route, room.saturating_sub(graph.bytes())) {
            Ok(least) => {
                self.own.add(search.work.done() - before);
                Ok(Some(least))
            }
            Err(route::Halt::Stopped) => Err(Stopped),
            Err(route::Halt::GiveWay(())) => {
                (self.stage, self.route) = (Stage::Unsuited, route::Store::default());
                Ok(None)
            }
        }
    }

    /// Counts what another search spent on a query that `solve` has just left to it.
    #[inline]
    pub fn count_other(&mut self, board: &Board<&[u8]>, work: usize) {
        // Only a search that costs far more than a copy of its board is worth remembering.
        if self.address != 0 || work > board.bitmap().len() / 4 && self.remember(board) {
            self.others.add(work);
        }
    }

    fn remember(&mut self, board: &Board<&[u8]>) -> bool {
        let fits = board.height().max(board.width()) <= LONGEST_SIDE;
        if fits {
            board.bitmap().clone_into(&mut self.bitmap);
            (self.width, self.address) = (board.width(), board.bitmap().as_ptr().addr());
            (self.others, self.own, self.stage) = Default::default();
        }
        fits
    }

    /// How many spans the board has, if it is time to build its graph and that may fit in `room`.
    #[inline(never)]
    fn spans_if_due(&mut self, search: &Search, room: usize) -> Result<Option<usize>, Stopped> {
        let spans = match self.stage {
            Stage::Counted(spans) => spans,
            _ => {
                let board = search.puzzle.board();
                search.spend(board.height() as usize * rows::reading_costs(board))?;
                rows::count_spans(board)
            }
        };
        let (cost, fits) = (SPAN_COSTS * spans, LEAST_BYTES_PER_SPAN * spans <= room);
        let is_due =
            self.others.work >= cost / 2 && self.others.mean() >= cost / QUERIES_TO_REPAY_SPANS;
        self.stage = if fits { Stage::Counted(spans) } else { Stage::Unsuited };
        Ok((fits && search.tuning.spans.unwrap_or(is_due)).then_some(spans))
    }
}

impl Spent {
    fn mean(self) -> usize {
        self.work / self.queries.max(1)
    }

    fn add(&mut self, work: usize) {
        (self.queries, self.work) = (self.queries + 1, self.work + work);
    }
}
