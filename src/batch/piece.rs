//! One cut of a batch: what is searched for it, and how that becomes its rows' answers.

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
    /// Valid puzzles only. In a batch that is grouped, these are not the same rows, nor in their order.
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

/// A batch's answers that wait for their turn, by row. Each piece adds its own, takes those of its rows,
/// and hands the rest on.
pub(super) struct EarlyAnswers {
    move_counts: Vec<i32>,
    /// Those that are more than a move count: with a path or a verdict, or refused by a worker.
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

    /// The answers to its rows, given those to `to_search`. If these end early, so do they.
    pub async fn answers(mut self, searched: Answers) -> Answers {
        let Some(Regrouping { searched_rows, from_previous, to_next }) = self.regrouping.take()
        else {
            if self.to_search.len() == self.rows.len() {
                return searched;
            }
            let mut searched = searched.into_iter();
            return self.with_refusals(|_| searched.next());
        };
        // With no word from the piece before, the job has failed and nothing reads on.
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

    /// Its rows' answers, up to the first valid row for which `answer_to` has none.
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
