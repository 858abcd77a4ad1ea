//! Checks the in-place codec against prost on any bytes, for property tests and fuzzing.

use super::numbers::puzzle::ROWS;
use super::proto;
use super::request::{Batch, PuzzleFields, PuzzleLimits, PuzzlePlace, count_puzzles};
use super::response::{ANSWER_OVERHEAD, encode_answer};
use crate::search::{Query, Solver};
use prost::Message;

/// Decodes `bytes` as a request both ways, and compares every field. Then it answers each
/// puzzle, and compares what prost reads from our encoding with what was meant.
///
/// # Panics
/// When the two disagree, or a puzzle that passes validation cannot be solved.
pub fn check_against_prost(bytes: &[u8]) {
    let ours =
        count_puzzles(bytes, usize::MAX).and_then(|count| Batch::decode(bytes.into(), count));
    // prost refuses more than we do: rows that are not UTF-8, say, make just one puzzle invalid.
    if let Ok(theirs) = proto::SolveBatchRequest::decode(bytes) {
        let ours = ours.as_ref().expect("prost decoded it");
        assert_eq!(puzzles_of(ours).count(), theirs.puzzles.len());
        for (puzzle, theirs) in puzzles_of(ours).zip(theirs.puzzles) {
            compare_fields(puzzle, bytes, theirs);
        }
    }
    let mut solver = Solver::new();
    for (index, puzzle) in (0..).zip(ours.iter().flat_map(puzzles_of)) {
        compare_answer(&mut solver, puzzle, bytes, index << (index * 13 % 60));
    }
}

type Decoded<'a> = (&'a PuzzleFields, PuzzlePlace);

fn puzzles_of(batch: &Batch) -> impl Iterator<Item = Decoded<'_>> {
    let runs = batch.runs(0..usize::MAX);
    runs.flat_map(|(fields, places)| places.iter().map(move |&place| (fields, place)))
}

fn compare_fields((ours, place): Decoded, message: &[u8], theirs: proto::Puzzle) {
    let proto::Puzzle { id, rows, bitmap, start, goal, with_path, attempt } = theirs;
    assert_eq!((place.id.of(message), ours.with_path), (id.as_bytes(), with_path));
    assert!(ours.repeated(message, ROWS).eq(rows.iter().map(String::as_bytes)));
    assert_eq!(
        (ours.row_count as usize, ours.row_cells as usize),
        (rows.len(), rows.iter().map(String::len).sum())
    );
    assert_eq!(
        ours.has_bitmap.then(|| (ours.height, ours.width, place.walls.of(message))),
        bitmap.as_ref().map(|bitmap| (bitmap.height, bitmap.width, &bitmap.walls[..]))
    );
    assert_eq!(
        ours.start.map(|start| (start.row, start.col, start.vertical)),
        start.map(|start| (start.row, start.col, start.vertical))
    );
    assert_eq!(ours.goal.map(|goal| (goal.row, goal.col)), goal.map(|goal| (goal.row, goal.col)));
    assert_eq!(ours.attempt_moves, attempt.as_ref().map(|attempt| attempt.moves.len() as u32));
    assert_eq!(ours.attempt(message), attempt.map(Into::into));
}

fn compare_answer(solver: &mut Solver, (fields, place): Decoded, message: &[u8], index: u64) {
    let limits = PuzzleLimits::DEFAULT;
    let packed = fields.is_text().then(|| fields.pack_rows(message, limits.board));
    let attempt = fields.attempt(message);
    let found = fields.validate(message, place, packed.as_ref(), limits).map(|puzzle| {
        let query = Query { attempt: attempt.as_ref(), ..Query::new(puzzle, fields.with_path) };
        solver.solve_batch(&[query], || false).expect("no stop").next().expect("one query")
    });

    let (mut encoded, (height, width)) = (Vec::new(), fields.size());
    encode_answer(&mut encoded, index, place.id.of(message), found.as_ref());
    assert!(encoded.len() <= ANSWER_OVERHEAD + place.id.len() + height as usize * width as usize);
    let response = proto::SolveResponse::decode(&encoded[..]).expect("we encoded it");
    assert_eq!(response.encode_to_vec(), encoded);

    let answer = response.answer.expect("we encoded one");
    assert_eq!((answer.index, answer.id.as_bytes()), (index, place.id.of(message)));
    assert_eq!(answer.into_result(fields.with_path), Ok(found));
}
