//! The wire contract: the generated types, and the worker's own decoder and encoder.
//!
//! The worker reads requests and writes answers in place, without the generated types. prost would
//! allocate for every puzzle and every row, which costs more than a small board's search, and it
//! would use that memory before any limit could be checked.

#[cfg(feature = "internals")]
mod against_prost;
mod client;
mod decoder;
mod fields;
mod metadata;
mod numbers;
pub mod proto;
mod puzzle;
mod requests;
mod responses;
#[cfg(test)]
mod tests;

#[cfg(feature = "internals")]
pub use against_prost::check_against_prost;
pub(crate) use metadata::{BUSY, WorkerInfo};
pub(crate) use {
    decoder::{Decoder, RequestKind},
    requests::{MOST_ROWS, Refusal, RequestLimits, merge_unary},
    responses::{encode_answers, encode_stack_answers},
};

/// The contract, as a protobuf `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The bytes are not a protobuf message of the expected type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Undecodable(pub &'static str);
