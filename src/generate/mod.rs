//! Seeded puzzles, the same on every machine and for any number of workers.

mod export;
mod families;
mod recipe;
mod repeats;

pub(crate) use export::{Export, Layout};
pub use families::Family;
#[cfg(feature = "_binding")]
pub use recipe::{Drawn, GaveUp};
pub use recipe::{Recipe, Settings, Sizes};
pub use repeats::Repeats;
