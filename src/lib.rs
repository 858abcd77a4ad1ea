//! Solves the block-moving puzzle: the fewest slides and turns that take a 2×1 robot across a
//! board of walls.
//!
//! [`Solver`] searches on the calling thread, with no runtime. [`Client`] sends a stream of
//! [`Task`]s to `blockmove serve` workers and returns their [`Answer`]s in order.
//!
//! ```
//! use blockmove::{Board, Puzzle, Solver};
//!
//! let board = Board::from_rows(["00011", "00010", "01011", "11001", "00000"])?;
//! let path = Solver::new().shortest_path(&Puzzle::new(board, None, None)?);
//! assert_eq!(path.map(|moves| moves.len()), Some(7));
//! # Ok::<(), blockmove::Invalid>(())
//! ```

mod cli;
mod client;
mod draw;
mod formats;
mod generate;
mod pem;
mod pool;
mod puzzle;
mod search;
mod server;
mod wire;

#[doc(hidden)]
pub use cli::run_cli;
pub use client::{Client, ClientBuilder, ClientError, Compression};
pub use puzzle::{
    Answer, Attempt, Board, Cell, Failure, Fault, Invalid, Move, Outcome, Pose, Puzzle, Reason,
    Task, Verdict,
};
pub use search::Solver;

/// For the tests, the benchmarks and the fuzz targets. Not a stable API.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::formats::{read_anything, read_boards};
    pub use crate::generate::Family;
    pub use crate::wire::{check_against_prost, proto};
}

#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(60063),
        failure_persistence: None,
        ..Default::default()
    }
}
