//! Searches over spans, each a row's poses that are side by side. `walk` reads them as it goes, for one
//! query. The rest is for many queries on one board: a graph of its spans, which is built once the other
//! searches have spent about as much on that board as it costs.

mod build;
mod cache;
mod link;
mod payoff;
mod route;
mod rows;
mod visit;

pub(crate) use cache::CacheKey;
pub use cache::GraphCache;
pub(super) use route::Store;
pub(super) use rows::most_moves;
pub(super) use visit::Visit;
