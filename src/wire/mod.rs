//! The wire contract: generated types, and their conversion to and from the domain.
//!
//! The worker reads requests and writes answers in place, without the generated types: prost
//! would allocate for every puzzle and row, which costs more than a small board's search, and
//! would spend that memory before any limit could be checked.

mod convert;
mod fields;
mod request;
mod response;
#[cfg(test)]
mod tests;

pub(crate) use fields::Undecodable;
pub(crate) use request::{PuzzleFields, PuzzleLimits, merge_unary, puzzles};
pub(crate) use response::{ANSWER_OVERHEAD, encode_answer};

/// What prost and tonic generate from `proto/`.
#[allow(missing_docs, clippy::doc_lazy_continuation)]
pub mod proto {
    tonic::include_proto!("blockmove.v1");
}

pub(crate) const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// Checks the in-place decoder against prost on any bytes, for property tests and fuzzing.
///
/// # Panics
/// When the two disagree, or a puzzle that passes validation cannot be solved.
#[cfg(any(test, feature = "internals"))]
pub fn check_against_prost(bytes: &[u8]) {
    use prost::Message;

    let ours: Result<Vec<_>, _> =
        puzzles(bytes).map(|found| PuzzleFields::decode(found?.0)).collect();
    // prost also refuses rows that are not UTF-8, which here make one puzzle invalid.
    let Ok(request) = proto::SolveBatchRequest::decode(bytes) else {
        for fields in ours.into_iter().flatten() {
            drop(fields.validate(PuzzleLimits::DEFAULT, &mut None));
        }
        return;
    };
    let ours = ours.expect("prost decoded it");
    assert_eq!(ours.len(), request.puzzles.len());
    for (fields, theirs) in ours.iter().zip(request.puzzles) {
        let canonical = theirs.encode_to_vec();
        let again = PuzzleFields::decode(&canonical).expect("prost encoded it");
        let (mut packed, mut packed_again) = (None, None);
        let puzzle = fields.validate(PuzzleLimits::DEFAULT, &mut packed);
        assert_eq!(puzzle, again.validate(PuzzleLimits::DEFAULT, &mut packed_again));
        assert_eq!((fields.id, fields.with_path), (theirs.id.as_str(), theirs.with_path));
        let attempt = fields.attempt();
        assert_eq!(attempt, theirs.attempt.map(Into::into));
        if let Ok(puzzle) = puzzle {
            let answered = crate::Solver::new().answer(puzzle, true, attempt.as_ref(), &|| false);
            assert!(answered.is_ok());
        }
    }
}
