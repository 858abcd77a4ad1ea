//! The in-place codec against prost.

use super::*;
use crate::puzzle::{Attempt, Board, Move, Puzzle};
use proptest::collection::vec;
use proptest::option::of;
use proptest::prelude::*;
use prost::Message;

fn any_puzzle() -> impl Strategy<Value = proto::Puzzle> {
    let bitmap = (0..4u32, 0..10u32, vec(0..4u8, 0..5))
        .prop_map(|(height, width, walls)| proto::Bitmap { height, width, walls: walls.into() });
    let sound =
        vec(0..8u8, 3).prop_map(|walls| proto::Bitmap { height: 3, width: 3, walls: walls.into() });
    let bitmap = prop_oneof![bitmap, sound];
    let start = (0..3u32, 0..3u32, any::<bool>()).prop_map(|(row, col, vertical)| proto::Pose {
        row,
        col,
        vertical,
    });
    let goal = (0..3u32, 0..4u32).prop_map(|(row, col)| proto::Cell { row, col });
    let attempt = vec(-1..10, 0..5).prop_map(|moves| proto::Attempt { moves });
    (
        ".{0,4}",
        prop_oneof![Just(Vec::new()), vec("[0000.1#]{3}|[0x]?", 0..4)],
        of(bitmap),
        of(start),
        of(goal),
        any::<bool>(),
        proptest::option::weighted(0.2, attempt),
    )
        .prop_map(|(id, rows, bitmap, start, goal, with_path, attempt)| proto::Puzzle {
            id,
            rows,
            bitmap,
            start,
            goal,
            with_path,
            attempt,
        })
}

proptest! {
    #![proptest_config(crate::seeded_cases(2000))]

    #[test]
    fn requests_decode_as_prost_does_even_when_damaged(
        puzzles in vec(any_puzzle(), 0..4),
        damage in vec((any::<prop::sample::Index>(), any::<u8>()), 0..3),
    ) {
        // Each comes many times, so that like puzzles come in a row.
        let puzzles = puzzles.into_iter().flat_map(|puzzle| vec![puzzle; 6]).collect();
        let mut bytes = proto::SolveBatchRequest { puzzles }.encode_to_vec();
        for (place, byte) in damage {
            if !bytes.is_empty() {
                *place.get_mut(&mut bytes) = byte;
            }
        }
        check_against_prost(&bytes);
    }

    #[test]
    fn runs_of_text_rows_decode_as_prost_does_even_when_damaged(
        (height, width) in (1..4usize, prop_oneof![1..20usize, 120..140usize]),
        (count, seed) in (1..60usize, any::<u64>()),
        others in any_puzzle(),
        damage in vec((any::<prop::sample::Index>(), any::<u8>()), 0..3),
    ) {
        let cell = |at: usize| b"0000..1#"[seed.rotate_left(at as u32).wrapping_mul(at as u64 | 1) as usize % 8] as char;
        let puzzle = |index: usize| proto::Puzzle {
            id: (90 + index).to_string(),
            rows: (0..height).map(|row| (0..width).map(|col| cell(131 * index + 17 * row + col)).collect()).collect(),
            start: others.start,
            goal: others.goal,
            ..Default::default()
        };
        let mut bytes = proto::SolveBatchRequest { puzzles: (0..count).map(puzzle).collect() }.encode_to_vec();
        for (place, byte) in damage {
            *place.get_mut(&mut bytes) = byte;
        }
        check_against_prost(&bytes);
    }

    #[test]
    fn stacks_decode_as_prost_does_even_when_damaged(
        (count, height, width) in (0..4u32, 0..4u32, 0..10u32),
        items in [0..4usize, 0..4, 0..4],
        numbers in vec(prop_oneof![3 => Just(0), 1 => 0..3u8], 24),
        with_path: bool,
        damage in of((any::<prop::sample::Index>(), any::<u8>())),
    ) {
        let walls = numbers[..items[0] * (height * width.div_ceil(8)) as usize].to_vec().into();
        let array = |length: usize| numbers.iter().rev().take(length).flat_map(|&number| [number, 0, 0, 0]).collect();
        let (starts, goals) = (array(3 * items[1]), array(2 * items[2]));
        let stack = proto::SolveStacksRequest { count, height, width, walls, starts, goals, with_path };
        let mut bytes = stack.encode_to_vec();
        if let Some((place, byte)) = damage.filter(|_| !bytes.is_empty()) {
            *place.get_mut(&mut bytes) = byte;
        }
        check_against_prost(&bytes);
    }

    #[test]
    fn a_unary_request_in_parts_is_merged(puzzles in vec(any_puzzle(), 0..4)) {
        let bytes = proto::SolveBatchRequest { puzzles }.encode_to_vec();
        let expected = proto::SolveRequest::decode(&bytes[..]).unwrap().puzzle.unwrap_or_default();
        let merged = merge_unary(bytes.into()).unwrap();
        prop_assert_eq!(proto::SolveBatchRequest::decode(&merged[..]).unwrap().puzzles, [expected]);
        check_against_prost(&merged);
    }
}

#[test]
fn a_task_survives_the_wire() {
    let board = Board::from_rows(["000", "010", "000"]).unwrap();
    let puzzle =
        Puzzle::new(board, Some(crate::Pose::new(1, 2, true)), Some(crate::Cell::new(0, 0)))
            .unwrap();
    let mut attempt: Attempt = [Move::Up].into_iter().collect();
    attempt.push_number(0);
    let task = crate::Task { attempt: Some(attempt), ..puzzle.into() };
    let request = proto::SolveBatchRequest { puzzles: vec![task.clone().into()] };
    let (batch, ended) = decode(request.encode_to_vec());
    let query = batch.get(0).unwrap();
    assert_eq!(
        (ended, query.puzzle, query.attempt),
        (Ok(()), task.puzzle.view(), task.attempt.as_ref())
    );
}

fn decode(message: Vec<u8>) -> (crate::batch::Batch, Result<(), Refusal>) {
    let lengths = [message.len()];
    let mut decoder =
        Decoder::new(RequestKind::Puzzles, message.into(), lengths, RequestLimits::DEFAULT);
    (decoder.next_batch(usize::MAX).0, decoder.finish())
}

#[test]
fn deeply_nested_groups_do_not_recurse() {
    let bytes = [vec![0x13; 1_000_000], vec![0x14; 1_000_000]].concat();
    assert_eq!(decode(bytes.clone()).1, Ok(()));
    assert!(decode(bytes[..1_500_000].to_vec()).1.is_err());
}

#[test]
fn like_puzzles_are_one_segment_that_views_the_request() {
    let board = Board::from_rows(["000", "010", "000"]).unwrap();
    let puzzle = proto::Puzzle::from(crate::Task::from(Puzzle::new(board, None, None).unwrap()));
    let puzzles = (1000..2000).map(|id| proto::Puzzle { id: id.to_string(), ..puzzle.clone() });
    let (batch, _) =
        decode(proto::SolveBatchRequest { puzzles: puzzles.collect() }.encode_to_vec());
    assert_eq!((batch.len(), batch.segments().count(), batch.id(999)), (1000, 1, &b"1999"[..]));
}

#[test]
fn like_puzzles_of_text_rows_are_one_segment_whatever_their_ids() {
    let rows = Vec::from(["..0", "0#1", "000"].map(String::from));
    let puzzle =
        |id: u32| proto::Puzzle { id: id.to_string(), rows: rows.clone(), ..Default::default() };
    let (batch, _) = decode(
        proto::SolveBatchRequest { puzzles: (0..5000).map(puzzle).collect() }.encode_to_vec(),
    );
    assert_eq!((batch.len(), batch.segments().count(), batch.id(4999)), (5000, 1, &b"4999"[..]));
    assert_eq!(batch.get(4999).unwrap().puzzle.board().bitmap(), [0, 6, 0]);
}

#[test]
fn no_count_of_rows_wraps_or_outgrows_its_room() {
    let (count, walls) = (u32::MAX, vec![0; 32].into());
    let stack =
        proto::SolveStacksRequest { count, height: 16, width: 16, walls, ..Default::default() };
    let (message, limits) = (
        stack.encode_to_vec(),
        RequestLimits { puzzles: count as usize, ..RequestLimits::DEFAULT },
    );
    let mut decoder =
        Decoder::new(RequestKind::Stack, message.repeat(3).into(), [message.len(); 3], limits);
    let mut rows = 0;
    while !decoder.is_done() {
        let room = decoder.room_wanted();
        let (batch, memory) = decoder.next_batch(room);
        assert!(memory <= room && room < 9 << 20);
        rows += batch.len() as u64;
    }
    assert_eq!((rows, decoder.finish()), (3 * u64::from(count), Ok(())));
}
