//! Checks the in-place codec against prost on any bytes, for property tests and fuzzing.

use super::numbers::puzzle::ROWS;
use super::proto;
use super::request::{Batch, PuzzleFields, PuzzleLimits, count_puzzles};
use super::response::{ANSWER_OVERHEAD, encode_answer};
use crate::puzzle::{Answer, Outcome};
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
        assert_eq!(ours.puzzles.len(), theirs.puzzles.len());
        for (fields, theirs) in ours.puzzles.iter().zip(theirs.puzzles) {
            compare_fields(fields, bytes, theirs);
        }
    }
    let mut solver = Solver::new();
    for (index, fields) in (0..).zip(ours.iter().flat_map(|batch| &batch.puzzles)) {
        compare_answer(&mut solver, fields, bytes, index << (index % 60));
    }
}

fn compare_fields(ours: &PuzzleFields, message: &[u8], theirs: proto::Puzzle) {
    let proto::Puzzle { id, rows, bitmap, start, goal, with_path, attempt } = theirs;
    assert_eq!((ours.id.of(message), ours.with_path), (id.as_bytes(), with_path));
    assert!(ours.repeated(message, ROWS).eq(rows.iter().map(String::as_bytes)));
    assert_eq!(
        (ours.row_count as usize, ours.row_cells as usize),
        (rows.len(), rows.iter().map(String::len).sum())
    );
    assert_eq!(
        ours.has_bitmap.then(|| (ours.height, ours.width, ours.walls.of(message))),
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

fn compare_answer(solver: &mut Solver, fields: &PuzzleFields, message: &[u8], index: u64) {
    let limits = PuzzleLimits::DEFAULT;
    let packed = fields.is_text().then(|| fields.pack_rows(message, limits.board));
    let attempt = fields.attempt(message);
    let found = fields.validate(message, packed.as_ref(), limits).map(|puzzle| {
        let query = Query { attempt: attempt.as_ref(), ..Query::new(puzzle, fields.with_path) };
        solver.solve_batch(&[query], || false).expect("no stop").next().expect("one query")
    });

    let (mut encoded, (height, width)) = (Vec::new(), fields.size());
    encode_answer(&mut encoded, index, fields.id.of(message), found.as_ref());
    assert!(encoded.len() <= ANSWER_OVERHEAD + fields.id.len() + (height * width) as usize);
    let response = proto::SolveResponse::decode(&encoded[..]).expect("we encoded it");
    assert_eq!(response.encode_to_vec(), encoded);

    let id = String::from_utf8_lossy(fields.id.of(message)).into_owned();
    let meant = match found {
        Ok(solution) => solution.into_answer(id),
        Err(invalid) => Answer { id, outcome: Outcome::Invalid(invalid), verdict: None },
    };
    let answer = response.answer.expect("we encoded one");
    assert_eq!((answer.index, answer.into_domain(fields.with_path)), (index, Ok(meant)));
}
