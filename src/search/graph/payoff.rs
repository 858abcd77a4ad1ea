//! When a board's graph is worth building, and worth using.

use crate::search::thresholds::{
    BUILD_AFTER_FRACTION, GRAPH_BYTES_PER_SLOWDOWN, GRAPH_QUERIES_REMEMBERED, MOST_GRAPH_SLOWDOWN,
    QUERIES_OF_GRACE, QUERIES_TO_REPAY_SPANS, RETRY_GRAPH_FRACTION, SPAN_COSTS, UNWALKED_FRACTION,
};

/// What the queries on one board have cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Costs {
    pub off_graph: Spent,
    /// It has the work of the queries that gave way too, but counts only those that were answered.
    pub on_graph: Spent,
    /// The work off the graph, as far as it suggests that more queries will come.
    pub demand: usize,
    /// The work of those off the graph that the walk answered.
    pub walked: usize,
}

/// What a unit of work on a graph of so many bytes is worth, beside one of the other searches.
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

    /// Whether it is time to build a graph of so many spans. The cheaper the queries are beside the
    /// build, the less likely the graph is to beat them, and the more they must have cost in all.
    /// There is no such doubt about the walk, since the graph is its own spans with most taken out.
    pub fn would_repay(&self, spans: usize) -> bool {
        let building = (SPAN_COSTS * spans) as f64;
        let queries_per_build = building / self.usual_work().max(1) as f64;
        let doubt =
            match self.walked >= self.off_graph.work - self.off_graph.work / UNWALKED_FRACTION {
                true => 1.0,
                false => (queries_per_build / QUERIES_TO_REPAY_SPANS as f64).max(1.0),
            };
        (BUILD_AFTER_FRACTION * self.demand) as f64 >= building * doubt.powi(4)
    }

    /// The work that the next query may spend on the graph, or `None` if it should not try that.
    /// A slow graph uses this up. It then grows again slowly, so the graph gets another try later.
    pub fn allowance(&self) -> Option<usize> {
        let grace = QUERIES_OF_GRACE * self.usual_work();
        let earned = grace
            + self.on_graph.queries * self.usual_work()
            + self.off_graph.work / RETRY_GRAPH_FRACTION;
        earned.checked_sub(self.on_graph.work).filter(|&left| left >= grace / 2)
    }
}
