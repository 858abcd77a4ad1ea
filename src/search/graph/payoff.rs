//! When a board's graph is worth building, and worth using.

use crate::search::thresholds::{
    BUILD_AFTER_DIVISOR, GRAPH_BYTES_PER_SLOWDOWN, GRAPH_QUERIES_REMEMBERED, MOST_GRAPH_SLOWDOWN,
    QUERIES_OF_GRACE, QUERIES_TO_REPAY_SPANS, RETRY_GRAPH_DIVISOR, SPAN_WORK, UNWALKED_DIVISOR,
};

/// What the queries on one board have cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Costs {
    pub off_graph: Spent,
    /// The work includes queries that gave up on the graph, but the count has only those that it
    /// answered.
    pub on_graph: Spent,
    /// The work of queries off the graph, weighted by how strongly each suggests that more will
    /// come.
    pub demand: usize,
    /// The part of the work off the graph that was done by the walk.
    pub walked: usize,
}

/// How many times slower than usual a unit of work is on a graph of this size, because of cache
/// misses.
pub(super) fn slowdown(graph_bytes: usize) -> f64 {
    (1.0 + graph_bytes as f64 / GRAPH_BYTES_PER_SLOWDOWN as f64).min(MOST_GRAPH_SLOWDOWN)
}

#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub queries: usize,
    pub work: usize,
}

impl Costs {
    pub fn add(&mut self, more: Self) {
        for (all, more) in
            [(&mut self.off_graph, more.off_graph), (&mut self.on_graph, more.on_graph)]
        {
            *all = Spent { queries: all.queries + more.queries, work: all.work + more.work };
        }
        self.demand += more.demand;
        self.walked += more.walked;
        // What the graph saved long ago must not pay for its being slow now.
        let Spent { queries, work } = self.on_graph;
        if queries > GRAPH_QUERIES_REMEMBERED {
            let work = work / queries * GRAPH_QUERIES_REMEMBERED;
            self.on_graph = Spent { queries: GRAPH_QUERIES_REMEMBERED, work };
        }
    }

    fn usual_work(&self) -> usize {
        self.off_graph.work / self.off_graph.queries.max(1)
    }

    /// Whether it is time to build a graph of this many spans. If queries are cheap compared with
    /// the build, the graph may not beat them, so they must first have cost more in all. That
    /// `doubt` does not apply to the walk, which the graph beats because it has the same spans with
    /// most removed.
    pub fn would_repay(&self, spans: usize) -> bool {
        let building = (SPAN_WORK * spans) as f64;
        let queries_per_build = building / self.usual_work().max(1) as f64;
        let doubt =
            match self.walked >= self.off_graph.work - self.off_graph.work / UNWALKED_DIVISOR {
                true => 1.0,
                false => (queries_per_build / QUERIES_TO_REPAY_SPANS as f64).max(1.0),
            };
        (BUILD_AFTER_DIVISOR * self.demand) as f64 >= building * doubt.powi(4)
    }

    /// The work that the next query may spend on the graph, or `None` if it should not use the
    /// graph. A slow graph uses its allowance up. The allowance then grows slowly, so the graph is
    /// tried again later.
    pub fn allowance(&self) -> Option<usize> {
        let grace = QUERIES_OF_GRACE * self.usual_work();
        let earned = grace
            + self.on_graph.queries * self.usual_work()
            + self.off_graph.work / RETRY_GRAPH_DIVISOR;
        earned.checked_sub(self.on_graph.work).filter(|&left| left >= grace / 2)
    }
}
