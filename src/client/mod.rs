//! A client that loses nothing.
//!
//! Tasks are cut into batches, and each batch is one short stream. That spreads them over
//! workers and through load balancers, and lets a draining worker finish quickly. A batch is
//! read whole whether or not the caller is reading, so a paused caller never stalls a worker.

mod builder;
mod call;
mod error;
mod failure;
mod fleet;
mod link;
mod pinned;
mod requests;
mod resend;
mod solve;
mod tasks;
mod worker;

pub use builder::{ClientBuilder, Compression};
pub use error::ClientError;
pub(crate) use solve::Window;
pub use solve::{Client, MOST_STREAMS, StackAnswers};
pub use tasks::BATCH_BYTES;
pub(crate) use tasks::Tasks;
#[cfg(feature = "_binding")]
pub use tasks::stack_batch_length;
