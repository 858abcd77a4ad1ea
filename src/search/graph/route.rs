//! Answers one query on a board's graph. Searches from the start and from the goal climb through
//! the contracted spans, round by round. Then A* crosses the spans that were never contracted.

use super::build::{Graph, ROUNDS, Span};
use super::link::Link;
use super::rows::{each_extent, reading_work};
use crate::search::context::{self, Search};
use crate::search::growth::grow_within;
use crate::search::thresholds::{
    LINK_WORK, QUEUE_LEVEL_WORK, SPANS_SKIPPED_PER_UNIT, WORK_AT_ONCE,
};
use crate::search::walk::extent::Extent;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The end of a linked list of arrivals. Arrival 0 is a placeholder.
const END: u32 = 0;
/// An arrival, and its place in the queue.
const ARRIVAL_BYTES: usize = size_of::<Arrival>() + size_of::<u64>();

/// A query gives up once it has used its allowance of work or memory. It names no next strategy,
/// since `Plan` then chooses one as usual.
pub(super) type Halt = context::Halt<()>;

/// A route from the start or the goal to a position in a span. Sliding extends it to the rest of
/// the span.
#[derive(Clone, Copy, Default)]
struct Arrival {
    span: u32,
    length: u32,
    /// The previous arrival in the same span that has not been replaced.
    earlier: u32,
    /// The previous arrival in the same round.
    earlier_in_round: u32,
    x: i16,
    is_from_goal: bool,
    /// Whether a later arrival is at least as short to every position in the span.
    is_replaced: bool,
}

/// The search's memory, kept between queries.
#[derive(Default)]
pub(in crate::search) struct Store {
    /// The latest arrival in each span.
    latest: Vec<u32>,
    arrivals: Vec<Arrival>,
    /// Each entry packs a lower bound on the route's length with the arrival's number. Ties go to
    /// the latest.
    queue: BinaryHeap<Reverse<u64>>,
}

impl Store {
    pub fn bytes(&self) -> usize {
        4 * self.latest.capacity()
            + size_of::<Arrival>() * self.arrivals.capacity()
            + 8 * self.queue.capacity()
    }

    /// Empties the store for a query on a graph with this many `spans`. Returns how many arrivals
    /// fit in `most_bytes`, or `None` if none does.
    #[inline]
    fn reset(&mut self, spans: usize, most_bytes: usize) -> Option<usize> {
        if spans > self.latest.len() || self.arrivals.is_empty() || self.bytes() > most_bytes {
            *self = Self::default();
            if 4 * spans + ARRIVAL_BYTES > most_bytes {
                return None;
            }
            // This writes every page now. A zeroed page that is first read and then written would
            // fault twice.
            self.latest.reserve_exact(spans);
            self.latest.resize(spans, END);
            self.arrivals.reserve_exact(1);
        }
        self.arrivals.drain(..).skip(1).for_each(|old| self.latest[old.span as usize] = END);
        self.arrivals.push(Arrival::default());
        self.queue.clear();
        Some((most_bytes - 4 * self.latest.len()) / ARRIVAL_BYTES)
    }
}

struct Route<'a> {
    search: &'a Search<'a>,
    graph: &'a Graph,
    store: &'a mut Store,
    /// The centres of the start and of the goal, as x and y.
    ends: [(i16, i16); 2],
    shortest: u32,
    /// A bit for each round that has arrivals to expand, and the latest arrival of each round.
    due_rounds: u64,
    latest_in_round: [u32; ROUNDS],
    most_arrivals: usize,
    /// Work that has not been reported to `search` yet.
    work: usize,
}

/// The least number of moves to a goal that is free. The store stays within `most_bytes`.
pub(super) fn solve(
    search: &Search,
    graph: &Graph,
    store: &mut Store,
    most_bytes: usize,
) -> Result<Option<u32>, Halt> {
    let (board, start, goal) = (search.puzzle.board(), search.puzzle.start(), search.puzzle.goal());
    let [x, y] = start.centre().map(|position| position as i16);
    let (goal_x, goal_y) = (2 * goal.col as i16, 2 * goal.row as i16);
    let cells_around = |row: u32, x: i16| {
        let (mut around, mut extents) = (Extent::default(), 0);
        each_extent(board, [row as usize; 2], |cells| {
            (around, extents) = (if cells.holds(x) { cells } else { around }, extents + 1);
        });
        search.spend(reading_work(board) + extents).map(|()| around)
    };
    let (start_cells, goal_cells) = (cells_around(start.row, x)?, cells_around(goal.row, goal_x)?);
    if y == goal_y && goal_cells.holds(x) {
        return Ok(Some(u32::from(x.abs_diff(goal_x)) / 2));
    }

    let most_arrivals = store.reset(graph.spans.len(), most_bytes).ok_or(Halt::SwitchTo(()))?;
    let mut route = Route {
        search,
        graph,
        store,
        ends: [(x, y), (goal_x, goal_y)],
        shortest: u32::MAX,
        due_rounds: 0,
        latest_in_round: [END; ROUNDS],
        most_arrivals,
        work: 0,
    };
    route.begin_at_start(start.row as usize, start_cells)?;
    route.begin_at_goal(goal.row as usize, goal_cells)?;
    while route.due_rounds != 0 {
        let mut number = route.latest_in_round[route.due_rounds.trailing_zeros() as usize];
        route.due_rounds &= route.due_rounds - 1;
        while number != END {
            number = route.go_on_from(number)?.earlier_in_round;
        }
    }
    while let Some(Reverse(key)) = route.store.queue.pop()
        && ((key >> 32) as u32) < route.shortest
    {
        route.work += QUEUE_LEVEL_WORK * (route.store.queue.len() + 1).ilog2() as usize;
        route.go_on_from(!key as u32)?;
    }
    search.spend(route.work)?;
    debug_assert!(route.shortest == u32::MAX || route.shortest.is_multiple_of(2));
    Ok((route.shortest != u32::MAX).then_some(route.shortest / 2))
}

impl Route<'_> {
    /// Calls `visit` with each span of vertical poses that covers some of a row's `cells`. A span
    /// that is one column wide is skipped unless it is at `x`, since the robot cannot turn into it.
    #[inline(always)]
    fn each_span_on(
        &mut self,
        (row, x): (usize, i16),
        cells: Extent,
        visit: impl Fn(&mut Self, u32, &Span) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        for all in self.graph.covering(row) {
            let in_row = &self.graph.spans[all.start as usize..all.end as usize];
            let mut next = in_row.partition_point(|span| span.extent.first < cells.first);
            let end = in_row.partition_point(|span| span.extent.first <= cells.last);
            self.work += (end - next) / SPANS_SKIPPED_PER_UNIT;
            let can_enter = |span: &Span| span.extent.squares().is_some() || span.extent.holds(x);
            while let Some(skipped) = in_row[next..end].iter().position(can_enter) {
                next += skipped;
                visit(self, all.start + next as u32, &in_row[next])?;
                next += 1;
            }
        }
        Ok(())
    }

    fn begin_at_start(&mut self, row: usize, cells: Extent) -> Result<(), Halt> {
        let (x, y) = self.ends[0];
        self.each_span_on((row, x), cells, |route, number, span| {
            if span.y == y && span.extent.holds(x) {
                route.arrive(number, x, 0, false)?;
            } else if let (0, Some(Extent { first, last })) = (y % 2, span.extent.squares()) {
                let (x, length) = Link::straight(first, last, 1).follow(x);
                route.arrive(number, x, length, false)?;
            }
            Ok(())
        })
    }

    fn begin_at_goal(&mut self, row: usize, cells: Extent) -> Result<(), Halt> {
        let (x, _) = self.ends[1];
        self.each_span_on((row, x), cells, |route, number, span| {
            if span.extent.holds(x) {
                route.arrive(number, x, 0, true)?;
            } else if let Some(Extent { first, last }) = span.extent.squares() {
                // The horizontal pose on the goal is half a cell nearer, and the turn half a cell more.
                let (x, length) = Link::straight(first, last, 0).follow(x);
                route.arrive(number, x, length, true)?;
            }
            Ok(())
        })
    }

    /// Follows the links from an arrival, and returns it.
    #[inline(always)]
    fn go_on_from(&mut self, number: u32) -> Result<Arrival, Halt> {
        let (from, graph) = (self.store.arrivals[number as usize], self.graph);
        // A route that is already as long as the best one cannot improve on it.
        if from.is_replaced || from.length >= self.shortest {
            return Ok(from);
        }
        let mut edges = graph.edges_of(from.span).peekable();
        while let Some(edge) = edges.next() {
            let (mut x, mut length) = edge.link.follow(from.x);
            // Of several edges to one span, the shortest usually makes the others needless.
            while let Some(other) = edges.peek().filter(|other| other.to == edge.to) {
                let (other_x, other_length) = other.link.follow(from.x);
                if length.abs_diff(other_length) < u32::from(x.abs_diff(other_x)) {
                    break;
                }
                if other_length < length {
                    (x, length) = (other_x, other_length);
                }
                edges.next();
                self.work += 1;
            }
            self.arrive(edge.to, x, from.length + length, from.is_from_goal)?;
        }
        Ok(from)
    }

    /// Counts the work so far, and makes room for an arrival.
    #[inline(never)]
    fn check_limits(&mut self) -> Result<(), Halt> {
        self.search.spend(std::mem::take(&mut self.work))?;
        let Store { arrivals, queue, .. } = &mut *self.store;
        if self.search.should_switch() || arrivals.len() >= self.most_arrivals {
            return Err(Halt::SwitchTo(()));
        }
        grow_within(arrivals, arrivals.len() + 1, self.most_arrivals);
        queue.reserve_exact(arrivals.capacity() - queue.len());
        Ok(())
    }

    #[inline(always)]
    fn arrive(&mut self, span: u32, x: i16, length: u32, is_from_goal: bool) -> Result<(), Halt> {
        self.work += LINK_WORK;
        if self.work >= WORK_AT_ONCE || self.store.arrivals.len() == self.store.arrivals.capacity()
        {
            self.check_limits()?;
        }
        let Store { latest, arrivals, queue } = &mut *self.store;
        let (mut later, mut number) = (END, latest[span as usize]);
        while number != END {
            self.work += 1;
            let other = arrivals[number as usize];
            let apart = u32::from(other.x.abs_diff(x));
            if other.is_from_goal != is_from_goal {
                self.shortest = self.shortest.min(length + apart + other.length);
            } else if other.length + apart <= length {
                return Ok(());
            } else if length + apart <= other.length {
                // Unlink it. Otherwise each of many arrivals in one span would be compared with all
                // earlier ones.
                arrivals[number as usize].is_replaced = true;
                match later {
                    END => latest[span as usize] = other.earlier,
                    _ => arrivals[later as usize].earlier = other.earlier,
                }
                number = other.earlier;
                continue;
            }
            (later, number) = (number, other.earlier);
        }
        let earlier = latest[span as usize];
        let (number, Span { round, y, .. }) =
            (arrivals.len() as u32, self.graph.spans[span as usize]);
        let earlier_in_round =
            std::mem::replace(&mut self.latest_in_round[usize::from(round)], number);
        arrivals.push(Arrival {
            span,
            length,
            earlier,
            earlier_in_round,
            x,
            is_from_goal,
            is_replaced: false,
        });
        latest[span as usize] = number;
        self.due_rounds |= 1 << round & !1;
        // Only the search from the start crosses the spans that were never contracted.
        if round == 0 && !is_from_goal {
            let (goal_x, goal_y) = self.ends[1];
            // A pose covers the goal from half a cell away.
            let apart = u32::from(x.abs_diff(goal_x)) + u32::from(y.abs_diff(goal_y));
            let least = (length + apart).saturating_sub(1);
            queue.push(Reverse(u64::from(least) << 32 | u64::from(!number)));
        }
        Ok(())
    }
}
