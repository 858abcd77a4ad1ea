//! The wire contract: generated types, and their conversion to and from the domain.
//!
//! The worker reads requests and writes answers in place, without the generated types: prost
//! would allocate for every puzzle and row, which costs more than a small board's search, and
//! would spend that memory before any limit could be checked.

#[cfg(feature = "internals")]
mod against_prost;
mod convert;
mod fields;
mod numbers;
pub mod proto;
mod request;
mod response;
mod stacks;
#[cfg(test)]
mod tests;

#[cfg(feature = "internals")]
pub use against_prost::check_against_prost;
pub(crate) use fields::Undecodable;
pub(crate) use request::{Batch, PuzzleLimits, count_puzzles, merge_unary};
pub(crate) use response::{ANSWER_OVERHEAD, encode_answer, encode_move_count};
pub(crate) use stacks::{StackMessage, count_stack, encode_stack_answers};

pub(crate) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
