//! Checks the in-place codec against prost on any bytes, for property tests and fuzzing.

use super::numbers::puzzle::ROWS;
use super::puzzle::PuzzleFields;
use super::requests::{Refusal, RequestLimits, decode_stack, each_puzzle};
use super::{Decoder, RequestKind, encode_answers, encode_stack_answers, proto};
use crate::batch::{Batch, Capacity, Cutter};
use crate::engine::wait;
use crate::puzzle::{
    Attempt, Board, BoardLimits, Cell, Invalid, Pose, Puzzle, PuzzleRef, Stack, check_id,
    numbers_at,
};
use crate::search::{Answers, Solver};
use bytes::Bytes;
use prost::Message;

const LIMITS: RequestLimits = RequestLimits { puzzles: 1000, ..RequestLimits::DEFAULT };

/// Decodes `bytes` as each kind of request, both ways, and compares every puzzle. Then it answers
/// them, and compares what prost reads from our encoding with what was meant.
///
/// # Panics
/// When the two disagree, or a puzzle that passes validation cannot be solved.
pub fn check_against_prost(bytes: &[u8]) {
    let bytes = Bytes::copy_from_slice(bytes);
    let first_index = (bytes.len() as u64) << (bytes.len() * 13 % 40) >> 4;
    check_as_batch(&bytes, first_index);
    check_as_stack(&bytes, first_index);
}

/// Decodes a request in one batch. With the least room that the decoder asks for, it must give the
/// same rows in several, and stay within that room.
fn decode(bytes: &Bytes, kind: RequestKind) -> Result<Batch, Refusal> {
    let decoder = || Decoder::new(kind, bytes.clone(), [bytes.len()], LIMITS);
    let (mut at_once, mut in_parts, mut row) = (decoder(), decoder(), 0);
    let (whole, _) = at_once.next_batch(usize::MAX);
    while !in_parts.is_done() {
        let room = in_parts.least_room() + bytes.len() % 4096;
        let (part, memory) = in_parts.next_batch(room);
        assert!(memory <= room && row + part.len() <= whole.len());
        for index in 0..part.len() {
            assert_eq!((asked(&part, index), part.id(index)), (asked(&whole, row), whole.id(row)));
            row += 1;
        }
    }
    let ended = at_once.finish();
    assert_eq!((row, &in_parts.finish()), (whole.len(), &ended));
    ended.map(|()| whole)
}

fn asked(batch: &Batch, row: usize) -> Result<(PuzzleRef<'_>, bool, Option<&Attempt>), &Invalid> {
    batch.get(row).map(|query| (query.puzzle, query.with_path, query.attempt))
}

/// The answers, and the most bytes that were reserved for them.
fn solve(batch: &Batch) -> (Answers, usize) {
    let piece = Cutter::new(batch.clone()).next(&Capacity::UNLIMITED);
    let (searched, bytes) = (
        Solver::new().solve(&piece.to_search, &Default::default(), &|| false),
        piece.weight.bytes_out,
    );
    (wait(piece.answers(searched.expect("no stop")), None).expect("no timeout"), bytes)
}

fn check_as_stack(bytes: &Bytes, first_index: u64) {
    if let Ok(theirs) = proto::SolveStacksRequest::decode(&bytes[..]) {
        let proto::SolveStacksRequest { count, height, width, walls, starts, goals, with_path } =
            theirs;
        let (walls, starts, goals) = (&walls[..], &starts[..], &goals[..]);
        assert_eq!(
            decode_stack(bytes),
            Ok(Stack { count, height, width, walls, starts, goals, with_path })
        );
    }
    let (Ok(stack), Ok(batch)) = (decode_stack(bytes), decode(bytes, RequestKind::Stack)) else {
        return;
    };
    assert_eq!(batch.len(), stack.count as usize);
    for row in 0..batch.len() {
        let Stack { height, width, walls, starts, goals, .. } = stack.part(row..row + 1);
        let (start, goal) =
            (numbers_at(starts, 0), numbers_at(goals, 0).map(|[row, col]| Cell::new(row, col)));
        let pose = start.map(|[row, col, vertical]| Pose::new(row, col, vertical == 1));
        let board = LIMITS
            .board
            .check(height.into(), width.into())
            .and(Board::from_bitmap(height, width, walls));
        let expected = board.and_then(|board| Puzzle::new(board, pose, goal)).ok();
        let expected = expected.filter(|_| start.is_none_or(|[_, _, vertical]| vertical <= 1));
        assert_eq!(batch.get(row).ok().map(|query| query.puzzle), expected);
    }

    let (answers, most_bytes) = solve(&batch);
    let [encoded] = &encode_stack_answers(first_index, &batch, answers.clone())[..] else {
        panic!("one stack, one response")
    };
    assert!(batch.is_empty() || encoded.len() <= most_bytes + 32);
    let response = proto::SolveStacksResponse::decode(&encoded[..]).expect("we encoded it");
    let with_path = std::iter::repeat(stack.with_path);
    assert_eq!(
        (response.first_index, response.into_answers(with_path)),
        (first_index, Ok(answers))
    );
}

fn check_as_batch(bytes: &Bytes, first_index: u64) {
    let ours = decode(bytes, RequestKind::Puzzles);
    // prost refuses more than we do: rows that are not UTF-8, say, make just one puzzle invalid.
    if let Ok(theirs) = proto::SolveBatchRequest::decode(&bytes[..]) {
        if theirs.puzzles.len() > LIMITS.puzzles {
            return assert_eq!(ours.err(), Some(Refusal::TooManyPuzzles));
        }
        let (batch, mut rows) = (ours.as_ref().expect("prost decoded it"), 0..);
        assert_eq!(batch.len(), theirs.puzzles.len());
        let mut theirs = theirs.puzzles.into_iter();
        let compare = |encoded| {
            let fields = PuzzleFields::decode(encoded).expect("prost decoded it");
            compare_fields(fields, theirs.next().expect("the counts agree"));
            compare_row(fields, batch, rows.next().expect("it is endless"));
        };
        each_puzzle(bytes, compare).expect("prost decoded it");
    }
    let Ok(batch) = ours else { return };

    let (answers, most_bytes) = solve(&batch);
    let encoded = encode_answers(first_index, &batch, answers.clone(), usize::MAX);
    let response = proto::SolveBatchResponse::decode(&encoded[..]).expect("we encoded it");
    assert!(encoded.len() <= most_bytes && response.encode_to_vec() == encoded);
    assert_eq!(response.answers.len(), batch.len());
    for (row, (theirs, ours)) in response.answers.into_iter().zip(answers).enumerate() {
        assert_eq!((theirs.index, theirs.id.as_bytes()), (first_index + row as u64, batch.id(row)));
        assert_eq!(theirs.into_result(batch.get(row).is_ok_and(|query| query.with_path)), Ok(ours));
    }
}

fn compare_fields(ours: PuzzleFields, theirs: proto::Puzzle) {
    let proto::Puzzle { id, rows, bitmap, start, goal, with_path, attempt } = theirs;
    assert_eq!((ours.id, ours.with_path, ours.row_count), (id.as_bytes(), with_path, rows.len()));
    assert!(ours.repeated(ROWS).eq(rows.iter().map(String::as_bytes)));
    if bitmap.is_none() && !rows.is_empty() {
        let (mut packed, plain) = (Vec::new(), Board::from_rows(&rows).ok());
        assert_eq!(
            ours.board(&mut packed, BoardLimits::HIGHEST).ok(),
            plain.as_ref().map(Board::view)
        );
    }
    assert_eq!(
        ours.bitmap,
        bitmap.as_ref().map(|bitmap| (bitmap.height, bitmap.width, &bitmap.walls[..]))
    );
    assert_eq!(ours.start.map(proto::Pose::from), start);
    assert_eq!(ours.goal.map(|Cell { row, col }| proto::Cell { row, col }), goal);
    let read = |theirs: proto::Attempt| {
        let mut attempt = Attempt::default();
        theirs.moves.into_iter().for_each(|number| attempt.push_number(number));
        attempt
    };
    assert_eq!(ours.attempt(), attempt.map(read));
}

/// A row must equal its puzzle decoded alone, although the decoder takes similar puzzles together.
fn compare_row(fields: PuzzleFields, batch: &Batch, row: usize) {
    let (mut packed, attempt) = (Vec::new(), fields.attempt());
    let alone = check_id(fields.id.len(), LIMITS.id_bytes)
        .and_then(|()| fields.board(&mut packed, LIMITS.board))
        .and_then(|board| Puzzle::new(board, fields.start, fields.goal));
    let found = asked(batch, row);
    assert_eq!(found, alone.as_ref().map(|&puzzle| (puzzle, fields.with_path, attempt.as_ref())));
    assert_eq!(batch.id(row), fields.id);
}
