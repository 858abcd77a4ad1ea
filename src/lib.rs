//! Solves the block-moving puzzle: the fewest slides and turns that take a 2×1 robot across a
//! board of walls.
//!
//! [`Solver`] searches on the calling thread, with no runtime: one puzzle, or a whole batch.
//!
//! ```
//! use blockmove::{Board, Puzzle, Solver};
//!
//! let board = Board::from_rows(["00011", "00010", "01011", "11001", "00000"])?;
//! let path = Solver::new().shortest_path(&Puzzle::new(board, None, None)?);
//! assert_eq!(path.map(|moves| moves.len()), Some(7));
//! # Ok::<(), blockmove::Invalid>(())
//! ```
//!
//! The rest comes with features, which are all on by default:
//!
//! | Feature | What it adds |
//! | --- | --- |
//! | `client` | `Client`, which sends [`Task`]s to workers and returns their [`Answer`]s in order |
//! | `server` | `serve`, which runs a worker inside your own program |
//! | `cli` | The `blockmove` command, with both of the above |

// A build with fewer features leaves parts of the shared modules unused. The default build uses them all.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "_grpc")]
mod batch;
#[cfg(feature = "_front_ends")]
#[doc(hidden)]
pub mod binding;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "client")]
mod client;
mod cpu;
#[cfg(feature = "_front_ends")]
mod draw;
#[cfg(feature = "client")]
mod engine;
#[cfg(feature = "_front_ends")]
mod formats;
#[cfg(feature = "_front_ends")]
mod generate;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
#[cfg(feature = "_grpc")]
mod ordered;
#[cfg(feature = "_pool")]
mod pool;
mod puzzle;
mod search;
#[cfg(feature = "server")]
mod server;
#[cfg(feature = "_grpc")]
mod wire;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::run_cli;
#[cfg(feature = "client")]
pub use client::{Client, ClientBuilder, ClientError, Compression, StackAnswers};
#[cfg(feature = "client")]
pub use puzzle::Stack;
pub use puzzle::{
    Answer, Attempt, Board, Cell, Failure, Fault, Invalid, Move, Outcome, Pose, Puzzle, Reason,
    Task, Verdict,
};
pub use search::{Distances, Query, Solution, Solutions, Solver, Stopped};
#[cfg(feature = "server")]
pub use server::serve;

#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(60063),
        failure_persistence: None,
        ..Default::default()
    }
}
