//! A board's spans and the links between them, with most spans contracted.
//!
//! A link joins two spans that overlap in neighbouring rows. Horizontal poses get a span only where
//! they join spans that no link does. Two links in a row are again one link. So a span with few
//! links is taken out, and each pair of its neighbours gets the link through it, unless another is
//! as short between any two columns.
//!
//! A graph takes about 70 bytes a span, and up to 192 while it is built.

use super::link::Link;
use super::rows::{each_extent, reading_work};
use crate::puzzle::Board;
use crate::search::context::{Search, Stopped};
use crate::search::thresholds::{
    EDGES_PER_SPAN, MOST_LINKS_TO_CONTRACT, MOST_WORK_PER_SPAN, SLOW_ROUND_DIVISOR,
};
use crate::search::walk::extent::Extent;
use std::ops::Range;

/// The end of a linked list of edges. Edge 0 is a placeholder.
pub(super) const END: u32 = 0;
/// The most rounds of contraction, chosen so that a `u64` holds a set of them.
pub(super) const ROUNDS: usize = 64;

#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub extent: Extent,
    /// The centre of its poses, in half cells from the centre of row 0.
    pub y: i16,
    /// The round in which it was contracted, or 0 if it never was. A contracted span keeps its
    /// edges, which lead only to spans that were contracted later or never.
    pub round: u8,
    /// Whether a neighbour was contracted in this round. Such a span waits for the next round, so
    /// that a query has few rounds to climb.
    is_passed_over: bool,
    pub first_edge: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub link: Link,
    pub to: u32,
    pub next: u32,
}

#[derive(Default)]
pub(super) struct Graph {
    /// The spans of vertical poses, row by row, and then those of horizontal poses that are needed.
    pub spans: Vec<Span>,
    pub edges: Vec<Edge>,
    /// For each row, the index of the first span whose lower cells are in it. A last entry marks
    /// the end.
    row_starts: Vec<u32>,
    /// The head of a free list of removed edges.
    unused_edge: u32,
    /// Edges looked at since work was last counted. Each is a unit.
    steps: usize,
}

impl Graph {
    /// The least memory with which a build is worth trying, and the most that a build can use.
    pub fn bytes_to_build(board: &Board<&[u8]>, spans: usize) -> [usize; 2] {
        let beside_edges = Self::bytes_beside_edges(board, spans);
        EDGES_PER_SPAN.map(|edges| beside_edges + size_of::<Edge>() * (edges * spans + 64))
    }

    /// Memory for the spans and the rows' index. There are at most as many horizontal spans as
    /// vertical ones, and `contract` keeps a list of all.
    fn bytes_beside_edges(board: &Board<&[u8]>, spans: usize) -> usize {
        2 * spans * (size_of::<Span>() + 4) + 4 * (board.height() as usize + 2)
    }

    /// Builds the graph of a board that has this many `spans` of vertical poses. Returns `None` if
    /// it would take more than `most_bytes`.
    pub fn new(search: &Search, spans: usize, most_bytes: usize) -> Result<Option<Self>, Stopped> {
        let board = search.puzzle.board();
        let mut graph = Self { row_starts: vec![0, 0], ..Self::default() };
        graph.row_starts.reserve_exact(board.height() as usize);
        graph.spans.reserve_exact(2 * spans);
        for row in 1..board.height() as usize {
            let y = 2 * row as i16 - 1;
            each_extent(board, [row - 1, row], |extent| {
                graph.spans.push(Span { extent, y, ..Span::default() })
            });
            graph.row_starts.push(graph.spans.len() as u32);
        }
        graph.row_starts.push(graph.spans.len() as u32);
        let edge_bytes = most_bytes - Self::bytes_beside_edges(board, spans);
        graph.edges.reserve_exact(edge_bytes / size_of::<Edge>());
        graph.edges.push(Edge::default());
        for row in 0..board.height() as usize {
            let on_row = graph.covering(row).iter().map(Range::len).sum::<usize>();
            search.spend(2 * reading_work(board) + on_row + std::mem::take(&mut graph.steps))?;
            // Each span on the row adds at most two links.
            if !graph.has_room(2 * on_row) {
                return Ok(None);
            }
            graph.link_across(board, row);
        }
        graph.contract(search)?;
        graph.spans.shrink_to_fit();
        graph.edges.shrink_to_fit();
        Ok(Some(graph))
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.spans[..]) + size_of_val(&self.edges[..]) + 4 * self.row_starts.len()
    }

    fn has_room(&self, links: usize) -> bool {
        self.edges.len() + 2 * links <= self.edges.capacity()
    }

    /// The spans that cover a row: those whose lower cells are in it, and those whose upper cells
    /// are.
    pub fn covering(&self, row: usize) -> [Range<u32>; 2] {
        [row, row + 1].map(|row| self.row_starts[row]..self.row_starts[row + 1])
    }

    /// Links the spans above a row to those below it, and to its spans of horizontal poses.
    fn link_across(&mut self, board: &Board<&[u8]>, row: usize) {
        let mut rest = self.covering(row);
        each_extent(board, [row, row], |cells| {
            let [above, below] = rest.each_mut().map(|rest| {
                let first = rest.start;
                let inside = |&span: &u32| cells.holds(self.spans[span as usize].extent.first);
                rest.start += rest.clone().take_while(inside).count() as u32;
                first..rest.start
            });
            let (mut upper, mut lower, mut is_crossed) = (above.start, below.start, false);
            while upper < above.end && lower < below.end {
                let [a, b] = [upper, lower].map(|span| self.spans[span as usize].extent);
                if let Some(Extent { first, last }) = a.overlap(b) {
                    self.add_both_ways(upper, lower, Link::straight(first, last, 2));
                    is_crossed |= a.squares().and(b.squares()).is_some();
                }
                *(if a.last < b.last { &mut upper } else { &mut lower }) += 1;
            }
            // Horizontal poses matter only where they join spans that no slide joins.
            let squares = |graph: &Self, span: u32| graph.spans[span as usize].extent.squares();
            let both = above.chain(below);
            let turns = both.clone().filter(|&span| squares(self, span).is_some()).count();
            if turns > 1 + usize::from(is_crossed) {
                let horizontal = self.spans.len() as u32;
                self.spans.push(Span { extent: cells, y: 2 * row as i16, ..Span::default() });
                for span in both {
                    if let Some(Extent { first, last }) = squares(self, span) {
                        self.add_both_ways(span, horizontal, Link::straight(first, last, 1));
                    }
                }
            }
        });
    }

    #[inline]
    fn add_both_ways(&mut self, from: u32, to: u32, link: Link) {
        for (from, to, link) in [(from, to, link), (to, from, link.reversed())] {
            if self.unused_edge == END {
                self.unused_edge = self.edges.len() as u32;
                self.edges.push(Edge::default());
            }
            let number = self.unused_edge;
            let next = std::mem::replace(&mut self.spans[from as usize].first_edge, number);
            let edge = Edge { link, to, next };
            self.unused_edge = std::mem::replace(&mut self.edges[number as usize], edge).next;
        }
        self.steps += 2;
    }

    #[inline]
    pub fn edges_of(&self, span: u32) -> impl Iterator<Item = &Edge> {
        let mut next = self.spans[span as usize].first_edge;
        std::iter::from_fn(move || {
            (next != END).then(|| &self.edges[next as usize]).inspect(|edge| next = edge.next)
        })
    }

    /// Takes out those of a span's edges that are `unwanted`, and returns whether there were any.
    #[inline]
    fn remove_edges(&mut self, span: u32, mut unwanted: impl FnMut(&Edge) -> bool) -> bool {
        let (mut previous, mut number) = (END, self.spans[span as usize].first_edge);
        let before = self.unused_edge;
        while number != END {
            let edge = self.edges[number as usize];
            if unwanted(&edge) {
                match previous {
                    END => self.spans[span as usize].first_edge = edge.next,
                    _ => self.edges[previous as usize].next = edge.next,
                }
                self.edges[number as usize].next = std::mem::replace(&mut self.unused_edge, number);
            } else {
                previous = number;
            }
            (number, self.steps) = (edge.next, self.steps + 1);
        }
        self.unused_edge != before
    }

    /// Contracts spans in rounds, those with the fewest links first, for as long as a round gains much.
    fn contract(&mut self, search: &Search) -> Result<(), Stopped> {
        let mut left: Vec<u32> = (0..self.spans.len() as u32).collect();
        let (mut most_links, work_limit) =
            (2, search.work.done() + MOST_WORK_PER_SPAN * left.len());
        for round in 1..ROUNDS as u8 {
            for &span in &left {
                if !self.spans[span as usize].is_passed_over
                    && self.edges_of(span).nth(most_links).is_none()
                    && self.has_room(most_links * most_links / 2)
                {
                    self.contract_span(span, round);
                }
                search.spend(1 + std::mem::take(&mut self.steps))?;
                if search.work.done() > work_limit {
                    return Ok(());
                }
            }
            let before = left.len();
            left.retain(|&span| {
                self.spans[span as usize].is_passed_over = false;
                self.spans[span as usize].round == 0
            });
            most_links += usize::from(SLOW_ROUND_DIVISOR * (before - left.len()) <= before);
            if most_links > MOST_LINKS_TO_CONTRACT {
                break;
            }
        }
        Ok(())
    }

    /// Links each pair of a span's neighbours directly, unless they already have a link that is as
    /// short.
    #[inline]
    fn contract_span(&mut self, span: u32, round: u8) {
        self.spans[span as usize].round = round;
        let mut number = self.spans[span as usize].first_edge;
        while number != END {
            let Edge { link, to: from, next } = self.edges[number as usize];
            debug_assert_eq!(self.spans[from as usize].round, 0, "no edge leads down");
            self.spans[from as usize].is_passed_over = true;
            self.remove_edges(from, |edge| edge.to == span);
            let mut other = next;
            while other != END {
                let onward = self.edges[other as usize];
                self.join(from, onward.to, link.reversed().then(onward.link));
                other = onward.next;
            }
            number = next;
        }
    }

    #[inline]
    fn join(&mut self, from: u32, to: u32, link: Link) {
        // A link from a span to itself is useless, since sliding along the span is never longer.
        if from == to {
            return;
        }
        let as_short =
            self.edges_of(from).position(|edge| edge.to == to && edge.link.replaces(link));
        if let Some(passed) = as_short {
            self.steps += passed;
            return;
        }
        if self.remove_edges(from, |edge| edge.to == to && link.replaces(edge.link)) {
            self.remove_edges(to, |edge| edge.to == from && link.reversed().replaces(edge.link));
        }
        self.add_both_ways(from, to, link);
    }
}
