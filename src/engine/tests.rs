//! The engine on threads, and on a backend that answers in parts or fails.

use super::*;
use crate::batch::tests::{Row, any_capacity, any_rows, batch_of, each_alone};
use crate::pool::Pool;
use crate::search::Solver;
use proptest::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// Answers at most `most` puzzles with paths at a time, and fails once it has searched `budget`.
struct Halting {
    capacity: Capacity,
    most: usize,
    budget: AtomicUsize,
}

impl Backend for Halting {
    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn depth(&self) -> usize {
        3
    }

    fn start(&self, piece: Piece) -> Boxed<Progress> {
        let mut found = Solver::new().solve(&piece.to_search, &Arc::default(), &|| false).unwrap();
        if !found.paths.is_empty() {
            found.split_off(self.most);
        }
        let left = self.budget.load(Relaxed);
        let error = (found.split_off(left).len() > 0).then(|| "out of budget".into());
        self.budget.store(left - found.len(), Relaxed);
        Box::pin(async { (piece.answers(found).await, error) })
    }
}

/// Batches of `length` rows and an empty one, each tagged with the rows before it.
fn batches(rows: &[Row], length: usize) -> impl Stream<Item = (Batch, usize)> + use<> {
    let batches = rows.chunks(length).map(batch_of).zip((0..).step_by(length));
    tokio_stream::iter(batches.chain([(Batch::default(), rows.len())]).collect::<Vec<_>>())
}

/// The answers, how many tags came, and whether it failed.
fn finish(mut job: Job<usize>) -> (Answers, usize, bool) {
    let (mut all, mut tags, mut has_failed) = (Answers::default(), 0, false);
    while let Some(Answered { rows, answers, tag, error }) = wait(job.next(), None).flatten() {
        assert!(
            !has_failed && rows.len() == answers.len() && tag.is_none_or(|tag| tag == all.len())
        );
        all.append(answers);
        (tags, has_failed) = (tags + usize::from(tag.is_some()), error.is_some());
    }
    (all, tags, has_failed)
}

proptest! {
    #![proptest_config(crate::seeded_cases(60))]

    #[test]
    fn threads_give_the_answers_in_order(rows in any_rows(), length in 1..100usize, threads in 1..5usize) {
        let pool = Pool::new(threads.try_into().ok()).unwrap();
        let found = finish(Local::job(pool.into(), Default::default(), batches(&rows, length)));
        prop_assert_eq!(found, (each_alone(&rows), rows.len().div_ceil(length) + 1, false));
    }

    #[test]
    fn a_piece_goes_on_where_it_stopped_and_a_failure_leaves_no_gap(
        rows in any_rows(),
        capacity in any_capacity(),
        most in 1..5usize,
        budget in prop_oneof![0..60usize, Just(usize::MAX)],
    ) {
        let backend = Halting { capacity, most, budget: budget.into() };
        let ((found, _, has_failed), mut expected) = (finish(Job::new(backend, batches(&rows, 70))), each_alone(&rows));
        prop_assert_eq!(has_failed, budget < rows.iter().flatten().count());
        prop_assert!(expected.split_off(found.len()).len() == 0 || has_failed);
        prop_assert_eq!(found, expected);
    }
}

#[test]
fn a_batch_that_is_not_full_is_sent_only_if_its_source_may_pause() {
    let (mut gatherer, mut batches) = gather::<()>();
    let refused = || Err(crate::Invalid::malformed("why"));
    assert!(!gatherer.add(|batch, ()| batch.push(b"", refused())));
    assert!(wait(batches.next(), Some(Duration::from_millis(5))).is_none());
    gatherer.set_may_pause(true).unwrap();
    assert_eq!(wait(batches.next(), None).flatten().unwrap().0.len(), 1);

    gatherer.set_may_pause(false).unwrap();
    let rows = (1..).find(|_| gatherer.add(|batch, ()| batch.push(b"", refused())));
    drop(gatherer);
    assert_eq!(wait(batches.next(), None).flatten().map(|(batch, ())| batch.len()), rows);
    assert!(wait(batches.next(), None).flatten().is_none());
}
