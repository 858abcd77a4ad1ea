//! The graph strategy, for many queries without paths on one board. It reads all the spans that the
//! walk would meet, once, and contracts them into a small graph.
//!
//! `build` makes the graph out of `link`s, and `route` answers one query on it. `payoff` decides
//! when a graph is worth its cost, `cache` shares graphs among threads, and `handle` is one thread's
//! access to that cache.

mod build;
mod cache;
mod handle;
mod link;
mod payoff;
mod route;
mod rows;

pub(crate) use cache::CacheKey;
pub use cache::GraphCache;
pub(super) use handle::GraphHandle;
pub(super) use route::Store;
pub(super) use rows::most_moves;
