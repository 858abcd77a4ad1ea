//! A piece of a batch: the puzzles to search for it, and how their results become its rows'
//! answers.

use super::weight::Weight;
use super::{Batch, Segment};
use crate::puzzle::{Invalid, UNREACHABLE};
use crate::search::{Answers, Solution};
use std::ops::Range;
use tokio::sync::oneshot;

/// Some rows of a batch, and the search that they need.
pub(crate) struct Piece {
    /// The rows that it answers.
    pub rows: Batch,
    /// The valid puzzles to search. If the batch is grouped, they may be other rows than `rows`, in
    /// another order.
    pub to_search: Batch,
    pub weight: Weight,
    /// Where its rows begin in the batch that was cut.
    first_row: usize,
    regrouping: Option<Regrouping>,
}

/// How a piece of a grouped batch puts its answers back in order.
pub(super) struct Regrouping {
    /// The row in the batch of each puzzle that the piece searches.
    pub searched_rows: Vec<u32>,
    pub from_previous: oneshot::Receiver<EarlyAnswers>,
    pub to_next: oneshot::Sender<EarlyAnswers>,
}

/// Answers that were found before their turn, indexed by row. Each piece adds those that it found,
/// takes those of its own rows, and passes the rest to the next piece.
pub(super) struct EarlyAnswers {
    move_counts: Vec<i32>,
    /// Answers that are more than a move count: those with a path or a verdict, and errors from a
    /// worker.
    others: foldhash::HashMap<usize, Result<Solution, Invalid>>,
}

impl EarlyAnswers {
    const NO_COUNT: i32 = i32::MIN;

    pub fn new(rows: usize) -> Self {
        Self { move_counts: vec![Self::NO_COUNT; rows], others: Default::default() }
    }

    fn insert(&mut self, row: usize, answer: Result<Solution, Invalid>) {
        match answer {
            Ok(Solution { move_count, path: None, verdict: None }) => {
                self.move_counts[row] = move_count.map_or(UNREACHABLE, |count| count as i32);
            }
            other => drop(self.others.insert(row, other)),
        }
    }

    fn take(&mut self, row: usize) -> Option<Result<Solution, Invalid>> {
        match self.move_counts[row] {
            Self::NO_COUNT => self.others.remove(&row),
            count => Some(Ok(Solution::of_count(count))),
        }
    }
}

impl Piece {
    pub(super) fn new(
        batch: &Batch,
        range: Range<usize>,
        weight: Weight,
        regrouping: Option<Regrouping>,
    ) -> Self {
        let (rows, first_row) = (batch.slice(range.clone()), range.start);
        let to_search = match &regrouping {
            Some(Regrouping { searched_rows, .. }) => {
                let consecutive = searched_rows.chunk_by(|&row, &next| row + 1 == next);
                batch.made_of(consecutive.flat_map(|rows| {
                    batch.segments_of(rows[0] as usize..rows[0] as usize + rows.len())
                }))
            }
            None if batch.store.refusals.is_empty() => rows.clone(),
            None => batch.made_of(rows.segments().filter(|segment| segment.puzzles.is_ok())),
        };
        Self { rows, to_search, weight, first_row, regrouping }
    }

    /// The answers to the piece's rows, given the answers to `to_search`. If `searched` is
    /// incomplete, so is the result.
    pub async fn answers(mut self, searched: Answers) -> Answers {
        let Some(Regrouping { searched_rows, from_previous, to_next }) = self.regrouping.take()
        else {
            if self.to_search.len() == self.rows.len() {
                return searched;
            }
            let mut searched = searched.into_iter();
            return self.with_refusals(|_| searched.next());
        };
        // If the previous piece was dropped, the job has failed and nobody will read these answers.
        let Ok(mut early) = from_previous.await else { return Answers::default() };
        for (row, answer) in searched_rows.into_iter().zip(searched) {
            early.insert(row as usize, answer);
        }
        let answers = self.with_refusals(|row| early.take(self.first_row + row));
        // The rows after a missing answer will be searched again.
        (answers.len()..self.rows.len()).for_each(|row| drop(early.take(self.first_row + row)));
        let _ = to_next.send(early);
        answers
    }

    /// The answers to the piece's rows, with the errors of invalid rows filled in. It stops at the
    /// first valid row for which `answer_to` returns `None`.
    fn with_refusals(
        &self,
        mut answer_to: impl FnMut(usize) -> Option<Result<Solution, Invalid>>,
    ) -> Answers {
        let mut answers = Answers::default();
        for Segment { count, puzzles, .. } in self.rows.segments() {
            for _ in 0..count {
                let answer = match puzzles {
                    Err(index) => Some(Err(self.rows.store.refusals[index as usize].clone())),
                    Ok(_) => answer_to(answers.len()),
                };
                let Some(answer) = answer else { return answers };
                answers.push(answer);
            }
        }
        answers
    }
}
