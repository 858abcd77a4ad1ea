//! The builder and the cutter, against each puzzle solved alone.

use super::*;
use crate::engine::wait;
use crate::generate::Family;
use crate::puzzle::{BoardLimits, Move, Stack, Task};
use crate::search::{Answers, Solver};
use proptest::collection::vec;
use proptest::prelude::*;

pub(crate) type Row = Result<Task, Invalid>;

/// Stretches of rows on one board, on a few in turn or on many, with few goals, so that there are groups.
pub(crate) fn any_rows() -> impl Strategy<Value = Vec<Row>> {
    let stretch = (
        prop_oneof![Just(5u32), Just(30), Just(130), Just(190)],
        1..40u32,
        (prop_oneof![Just(1u32), Just(3), Just(40)], any::<bool>()),
        0..12u32,
        any::<u32>(),
    );
    let rows = |(side, count, (boards, shares_start_and_goal), kind, seed): (
        u32,
        u32,
        (u32, bool),
        u32,
        u32,
    )| {
        let board =
            move |index: u32| Family::Scatter(0.2).board(side, side, seed.into(), index.into());
        let boards: Vec<_> = (0..boards.min(count)).map(board).collect();
        (0..count).map(move |index| {
            let mixed = if shares_start_and_goal {
                0
            } else {
                (seed ^ index).wrapping_mul(0x9E37_79B9) >> 8
            };
            let start = Pose::new(mixed % side, mixed / 7 % side, mixed % 2 == 1);
            let board = boards[index as usize % boards.len()].clone();
            let mut task =
                Task::from(Puzzle::new(board, Some(start), Some(Cell::new(mixed % 3, side - 1)))?);
            task.with_path = kind == 0 || kind == 2 && index % 5 == 0;
            task.attempt =
                (kind == 1 && index % 2 == 0).then(|| [Move::Down].into_iter().collect());
            task.id = if kind % 3 == 0 { "x".repeat(index as usize * 3) } else { String::new() };
            Ok(task)
        })
    };
    vec(stretch, 0..5).prop_map(move |stretches| stretches.into_iter().flat_map(rows).collect())
}

pub(crate) fn batch_of(rows: &[Row]) -> Batch {
    let mut builder = BatchBuilder::default();
    for row in rows {
        builder.push(id_of(row), row.as_ref().map(Query::from).map_err(Invalid::clone));
    }
    builder.finish()
}

fn id_of(row: &Row) -> &[u8] {
    row.as_ref().map_or(b"bad", |task| task.id.as_bytes())
}

pub(crate) fn each_alone(rows: &[Row]) -> Answers {
    let (mut answers, mut solver) = (Answers::default(), Solver::new());
    for row in rows {
        let solve = |task: Task| {
            solver.solve_batch(&[Query::from(&task)], || false).unwrap().next().unwrap()
        };
        answers.push(row.clone().map(solve));
    }
    answers
}

pub(crate) fn any_capacity() -> impl Strategy<Value = Capacity> {
    let limit = || (0..24u32).prop_map(|bits| 1usize << bits);
    (limit(), limit(), limit(), limit()).prop_map(
        |(bytes_in, work, bytes_out, board_bytes_per_query)| Capacity {
            bytes_in,
            work,
            bytes_out,
            board_bytes_per_query,
        },
    )
}

fn pieces(batch: Batch, capacity: Capacity) -> Vec<Piece> {
    let mut cutter = Cutter::new(batch);
    std::iter::from_fn(|| (!cutter.is_done()).then(|| cutter.next(&capacity))).collect()
}

fn asked<'a>(query: Query<'a>) -> (Puzzle<&'a [u8]>, bool, Option<&'a Attempt>) {
    (query.puzzle, query.with_path, query.attempt)
}

proptest! {
    #![proptest_config(crate::seeded_cases(150))]

    #[test]
    fn a_batch_and_its_slices_give_back_their_rows(rows in any_rows(), from: prop::sample::Index) {
        let first = from.index(rows.len() + 1);
        let batch = batch_of(&rows).slice(first..rows.len());
        prop_assert_eq!(batch.len(), rows.len() - first);
        for (index, row) in rows[first..].iter().enumerate() {
            prop_assert_eq!(batch.get(index).map(asked), row.as_ref().map(|task| asked(task.into())));
            prop_assert_eq!(batch.id(index), id_of(row));
        }
    }

    #[test]
    fn any_cut_searches_each_puzzle_once_and_answers_in_order(rows in any_rows(), capacity in any_capacity()) {
        let (mut answers, mut searched, mut solver) = (Answers::default(), 0, Solver::new());
        let graphs = Arc::default();
        for piece in pieces(batch_of(&rows), capacity) {
            prop_assert!(!piece.rows.is_empty());
            let queries: Vec<_> = piece.to_search.queries().collect();
            let is_one_search = queries.chunk_by(crate::search::shares_a_search).count() <= 1;
            let is_within = (piece.weight.work <= capacity.work || is_one_search)
                && (piece.weight.bytes_out <= capacity.bytes_out || piece.rows.len() == 1);
            // No board here has more than 4,560 bytes.
            prop_assert!(is_within || capacity.board_bytes_per_query <= 4560);
            searched += piece.to_search.len();
            let found = solver.solve(&piece.to_search, &graphs, &|| false).unwrap();
            answers.append(wait(piece.answers(found), None).unwrap());
        }
        prop_assert_eq!(searched, rows.iter().flatten().count());
        prop_assert_eq!(answers, each_alone(&rows));
    }

    #[test]
    fn a_batch_survives_being_sent_as_stacks(rows in any_rows(), most in 1..50usize, bytes in 0..20_000usize) {
        let rows: Vec<_> = rows.into_iter().filter(|row| row.as_ref().is_ok_and(|task| task.attempt.is_none())).collect();
        let (mut unsent, mut received) = (batch_of(&rows), BatchBuilder::default());
        while !unsent.is_empty() {
            let stack = unsent.leading_stack(most, bytes, 5000);
            let length = stack.walls.len() + stack.starts.len() + stack.goals.len();
            prop_assert!(stack.count == 1 || stack.count as usize <= most && length <= bytes);
            received.push_stack(&stack.part(0..stack.count as usize), BoardLimits::WORKER, |_| true);
            unsent = unsent.slice(stack.count as usize..unsent.len());
        }
        let received = received.finish();
        prop_assert!(received.queries().map(asked).eq(rows.iter().flatten().map(|task| asked(task.into()))));
    }
}

/// Queries from many starts on an open board, whose goals take turns.
fn shuffled(side: u32, goals: u32, count: u32) -> Stack {
    let starts: Vec<_> =
        (0..count).map(|index| Pose::new(index % side, index / side, false)).collect();
    let goals: Vec<_> = (0..count).map(|index| Cell::new(index % goals, 0)).collect();
    let walls = Board::filled(side, side, false).bitmap().to_vec();
    Stack::new(count, side, side, walls)
        .unwrap()
        .with_starts(&starts)
        .unwrap()
        .with_goals(&goals)
        .unwrap()
}

#[test]
fn a_goals_queries_stay_together_however_small_the_pieces() {
    let batch = shuffled(200, 7, 7000).into_batches().next().unwrap();
    assert_eq!(batch.segments().count(), 1);
    let all = pieces(batch, Capacity { work: 1, bytes_out: 10_000, ..Capacity::UNLIMITED });
    let searches: Vec<_> =
        all.iter().map(|piece| &piece.to_search).filter(|batch| !batch.is_empty()).collect();
    assert_eq!(searches.len(), 7);
    for (row, search) in (0..).zip(searches) {
        assert!(
            search.len() == 1000 && search.queries().all(|query| query.puzzle.goal().row == row)
        );
    }
}

#[test]
fn many_paths_on_an_open_map_fit_in_one_piece() {
    let batch = shuffled(1100, 500, 500).with_paths().into_batches().next().unwrap();
    assert_eq!(pieces(batch, Capacity { bytes_out: 1 << 20, ..Capacity::UNLIMITED }).len(), 2);
}

#[test]
fn a_large_shared_board_is_not_sent_for_every_few_queries() {
    let batch = shuffled(2100, 500, 500).with_paths().into_batches().next().unwrap();
    let capacity = Capacity { bytes_in: 1, work: 1, bytes_out: 1, board_bytes_per_query: 16 << 10 };
    let sent: usize = pieces(batch, capacity).iter().map(|piece| piece.weight.bytes_in).sum();
    assert!((8_000_000..10_000_000).contains(&sent), "{sent}");
}

#[test]
fn each_piece_of_a_shuffled_batch_searches_few_boards() {
    let boards = [0, 1, 2, 3].map(|index| Family::Scatter(0.0).board(200, 200 + index, 0, 0));
    let task = |index: u32| {
        let (board, goal) =
            (&boards[(index * index / 7 % 4) as usize], Cell::new(index / 200, index % 200));
        Ok(Task::from(Puzzle::new(board.clone(), None, Some(goal)).unwrap()))
    };
    let batch = batch_of(&(0..4000).map(task).collect::<Vec<_>>());
    assert_eq!(batch.store.boards.len(), 4);
    let all = pieces(batch, Capacity { work: 100 * 41_000, ..Capacity::UNLIMITED });
    let boards_in = |piece: &Piece| {
        let ids: Vec<_> = piece.to_search.segments().map(|segment| segment.board_id()).collect();
        ids.chunk_by(|a, b| a == b).count()
    };
    assert!(
        (39..=44).contains(&all.len()) && all.iter().map(boards_in).sum::<usize>() <= all.len() + 4
    );
}

#[test]
fn distinct_small_boards_are_only_sampled_but_later_repeats_are_found() {
    let task = |index: u64| {
        let board =
            Family::Scatter(0.2).board(70, 70, 0, if index < 6400 { index } else { index % 2 });
        Ok(Task::from(Puzzle::new(board, None, None).unwrap()))
    };
    let batch = batch_of(&(0..7400).map(task).collect::<Vec<_>>());
    let shared =
        |rows| batch.segments_of(rows).filter(|one| one.board_id().is_some()).map(|one| one.len());
    assert!(shared(0..6400).sum::<usize>() < 120 && shared(6400..7400).sum::<usize>() > 900);
}
