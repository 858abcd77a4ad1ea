//! Checks the in-place codec against prost on any bytes, for property tests and fuzzing.

use super::numbers::puzzle::ROWS;
use super::proto;
use super::request::{Batch, PuzzleFields, PuzzleLimits, PuzzlePlace, count_puzzles};
use super::response::{ANSWER_OVERHEAD, encode_answer, encode_move_count};
use super::stacks::{StackMessage, encode_stack_answers};
use crate::puzzle::Stack;
use crate::puzzle::{INVALID, UNREACHABLE};
use crate::search::{Query, Solution, Solver};
use prost::Message;

/// Decodes `bytes` as each kind of request, both ways, and compares every field. Then it answers each
/// puzzle, and compares what prost reads from our encoding with what was meant.
///
/// # Panics
/// When the two disagree, or a puzzle that passes validation cannot be solved.
pub fn check_against_prost(bytes: &[u8]) {
    check_as_batch(bytes);
    check_as_stack(bytes);
}

fn check_as_stack(bytes: &[u8]) {
    let ours = StackMessage::decode(bytes.into());
    if let Ok(theirs) = proto::SolveStacksRequest::decode(bytes) {
        let proto::SolveStacksRequest { count, height, width, walls, starts, goals, with_path } =
            theirs;
        let (walls, starts, goals) = (&walls[..], &starts[..], &goals[..]);
        let theirs = Stack { count, height, width, walls, starts, goals, with_path };
        assert_eq!(ours.as_ref().expect("prost decoded it").stack(), theirs);
    }
    let Some(stack) =
        ours.iter().map(StackMessage::stack).find(|stack| stack.check_lengths().is_ok())
    else {
        return;
    };
    // A few bytes can ask for any number of puzzles, so this takes the last few.
    let range = stack.count.saturating_sub(8) as usize..stack.count as usize;
    let (first_index, mut solver, mut found) = (range.start as u64, Solver::new(), Vec::new());
    stack.each_puzzle(range, PuzzleLimits::DEFAULT.board, |puzzle| {
        let Ok((puzzle, alike)) = puzzle.map_err(|why| found.push(Err(why))) else { return };
        let own = puzzle.board().bitmap();
        for walls in [own].into_iter().chain(alike.chunks(own.len())) {
            found.push(Ok(solve(
                &mut solver,
                Query::new(puzzle.with_storage(walls), stack.with_path),
            )));
        }
    });
    let (mut move_counts, mut paths, mut invalid) = (Vec::new(), Vec::new(), Vec::new());
    for (index, found) in (first_index..).zip(found.clone()) {
        move_counts.push(
            found.as_ref().map_or(INVALID, |found| {
                found.move_count.map_or(UNREACHABLE, |count| count as i32)
            }),
        );
        match found {
            Ok(solution) => paths.extend(solution.path),
            Err(why) => invalid.push((index, why)),
        }
    }
    let encoded = encode_stack_answers(first_index, &move_counts, &paths, &invalid);
    assert!(encoded.len() <= 32 + ANSWER_OVERHEAD * found.len() + paths.concat().len());
    let response = proto::SolveStacksResponse::decode(&encoded[..]).expect("we encoded it");
    assert_eq!(
        (response.first_index, response.into_results(stack.with_path)),
        (first_index, Ok(found))
    );
}

fn solve(solver: &mut Solver, query: Query) -> Solution {
    solver.solve_batch(&[query], || false).expect("no stop").next().expect("one query")
}

fn check_as_batch(bytes: &[u8]) {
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
        solve(solver, query)
    });

    let (mut encoded, (height, width)) = (Vec::new(), fields.size());
    encode_answer(&mut encoded, index, place.id.of(message), found.as_ref());
    assert!(encoded.len() <= ANSWER_OVERHEAD + place.id.len() + height as usize * width as usize);
    if let Ok(Solution { move_count, path: None, verdict: None }) = found {
        let mut by_short_cut = Vec::new();
        encode_move_count(&mut by_short_cut, index, place.id.of(message), move_count);
        assert_eq!(by_short_cut, encoded);
    }
    let response = proto::SolveResponse::decode(&encoded[..]).expect("we encoded it");
    assert_eq!(response.encode_to_vec(), encoded);

    let answer = response.answer.expect("we encoded one");
    assert_eq!((answer.index, answer.id.as_bytes()), (index, place.id.of(message)));
    assert_eq!(answer.into_result(fields.with_path), Ok(found));
}
