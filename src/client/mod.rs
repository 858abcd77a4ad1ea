//! The client: it spreads a job over workers, and retries until every puzzle has its answer.
//!
//! The engine cuts a job into pieces, and each piece is one short stream. That spreads them over
//! workers and through load balancers, and lets a draining worker finish quickly. A piece's answers
//! are read whether or not the caller is reading, so a paused caller never stalls a worker.

mod backend;
mod builder;
mod call;
mod choice;
mod delivery;
mod error;
mod failure;
mod fleet;
mod link;
mod metadata;
mod solve;
mod token;
mod trust;
mod worker;

pub use builder::{ClientBuilder, Compression};
pub use error::ClientError;
pub use solve::{Client, StackAnswers};
