//! One cut of a batch: what is searched for it, and how that becomes its rows' answers.

use super::Batch;
use super::groups::Groups;
use super::weight::Weight;
use crate::search::{Answers, Solution};
use std::ops::Range;
use std::sync::Arc;
use tokio::sync::oneshot;

/// Some rows of a batch, and the search that they need.
pub(crate) struct Piece {
    /// The rows that it answers.
    pub rows: Batch,
    /// Valid puzzles only: each group that begins among its rows, and then the rows in no group.
    pub to_search: Batch,
    pub weight: Weight,
    /// Where its rows begin in the batch that was cut.
    first_row: usize,
    shared: Option<SharedAnswers>,
}

/// The move counts of a batch's groups, by row. Each piece adds its own, and hands them on.
pub(super) struct SharedAnswers {
    pub groups: Arc<Groups>,
    pub from_previous: oneshot::Receiver<Vec<i32>>,
    pub to_next: oneshot::Sender<Vec<i32>>,
}

/// The rows of the groups that begin among `rows`.
fn led_by(groups: &Groups, rows: Range<usize>) -> impl Iterator<Item = usize> {
    let led = rows.filter_map(|row| groups.of(row).filter(|members| members[0] as usize == row));
    led.flatten().map(|&row| row as usize)
}

impl Piece {
    pub(super) const UNANSWERED: i32 = i32::MIN;

    pub(super) fn new(
        batch: &Batch,
        range: Range<usize>,
        weight: Weight,
        shared: Option<SharedAnswers>,
    ) -> Self {
        let (rows, first_row) = (batch.slice(range.clone()), range.start);
        let is_valid = |segment: &super::Segment| segment.puzzles.is_ok();
        let to_search = match &shared {
            Some(SharedAnswers { groups, .. }) => {
                let alone = range.clone().filter(|&row| groups.of(row).is_none());
                let searched = led_by(groups, range).chain(alone);
                batch.made_of(searched.map(|row| batch.segment_at(row)).filter(is_valid))
            }
            None if batch.store.refusals.is_empty() => rows.clone(),
            None => batch.made_of(rows.segments().filter(is_valid)),
        };
        Self { rows, to_search, weight, first_row, shared }
    }

    /// The answers to its rows, given those to `to_search`. If these end early, so do they.
    pub async fn answers(self, searched: Answers) -> Answers {
        if self.shared.is_none() && self.to_search.len() == self.rows.len() {
            return searched;
        }
        let (mut searched, mut grouped) = (searched, Vec::new());
        let range = self.first_row..self.first_row + self.rows.len();
        if let Some(SharedAnswers { groups, from_previous, to_next }) = self.shared {
            // With no word from the piece before, the job has failed and nothing reads on.
            let Ok(mut move_counts) = from_previous.await else { return Answers::default() };
            let alone = searched.split_off(led_by(&groups, range.clone()).count());
            for (row, count) in led_by(&groups, range.clone()).zip(searched.move_counts) {
                move_counts[row] = count;
            }
            grouped.extend(range.map(|row| groups.of(row).map(|_| move_counts[row])));
            let _ = to_next.send(move_counts);
            searched = alone;
        }
        let (mut answers, mut searched) = (Answers::default(), searched.into_iter());
        for segment in self.rows.segments() {
            for _ in 0..segment.len() {
                let answer = match (segment.puzzles, grouped.get(answers.len()).copied().flatten())
                {
                    (Err(index), _) => Some(Err(self.rows.store.refusals[index as usize].clone())),
                    (_, None) => searched.next(),
                    (_, Some(Self::UNANSWERED)) => None,
                    (_, Some(count)) => Some(Ok(Solution::of_count(count))),
                };
                let Some(answer) = answer else { return answers };
                answers.push(answer);
            }
        }
        answers
    }
}
