//! Seeded puzzles, the same on every machine and for any number of threads.

mod families;
mod recipe;
mod repeats;

pub use families::Family;
pub use recipe::GaveUp;
pub use recipe::Sizes;
pub use recipe::{Drawn, Recipe, Settings};
pub use repeats::Repeats;
