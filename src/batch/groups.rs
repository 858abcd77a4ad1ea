//! Finds the queries of a batch that could share a search, wherever they stand in it.

use super::Batch;
use crate::search::least_sharing;

/// Rows with one board and one goal.
pub(super) struct Groups {
    /// Each group's rows, in order.
    members: Vec<Vec<u32>>,
    /// For each row of the batch, its group's index if it has one.
    group_of: Vec<Option<u32>>,
}

impl Groups {
    /// The most that finding them, and keeping their answers, takes for each row of a batch.
    #[cfg(feature = "server")]
    pub const BYTES_PER_ROW: usize = 32;

    /// `None` when there is no group, or when the batch asks for paths, whose answers are too large
    /// to wait for their turn.
    pub fn find(batch: &Batch) -> Option<Self> {
        if !batch.may_have_groups() {
            return None;
        }
        // The goal and the row of each query on the latest board, as one number.
        let (mut members, mut keys, mut row) = (Vec::new(), Vec::new(), 0);
        let (mut latest_board, mut least) = (None, usize::MAX);
        let mut close_board = |keys: &mut Vec<u64>, least: usize| {
            keys.sort_unstable();
            let groups =
                keys.chunk_by(|a, b| a >> 32 == b >> 32).filter(|rows| rows.len() >= least);
            members
                .extend(groups.map(|rows| rows.iter().map(|&key| key as u32).collect::<Vec<_>>()));
            keys.clear();
        };
        for segment in batch.segments() {
            for (row, query) in (row..).zip(batch.queries_of(&segment).into_iter().flatten()) {
                let (board, goal) = (query.puzzle.board(), query.puzzle.goal());
                let place = (std::ptr::from_ref(board.bitmap()), board.width());
                if latest_board.replace(place) != Some(place) {
                    close_board(&mut keys, least);
                    least = least_sharing(board);
                }
                if query.attempt.is_none() {
                    keys.push(u64::from(goal.row * board.width() + goal.col) << 32 | row);
                }
            }
            row += u64::from(segment.count);
        }
        close_board(&mut keys, least);
        if members.is_empty() {
            return None;
        }
        let mut group_of = vec![None; batch.len()];
        for (index, rows) in (0..).zip(&members) {
            rows.iter().for_each(|&row| group_of[row as usize] = Some(index));
        }
        Some(Self { members, group_of })
    }

    /// The rows of the group that this row is in.
    pub fn of(&self, row: usize) -> Option<&[u32]> {
        Some(&self.members[self.group_of[row]? as usize])
    }
}

impl Batch {
    /// Whether enough rows in a row have one board, and no row wants a path.
    pub(super) fn may_have_groups(&self) -> bool {
        let (mut latest, mut sharing, mut has_enough) = (None, 0, false);
        for segment in self.segments().take_while(|_| self.table.may_repeat_a_board) {
            let Ok(puzzles) = segment.puzzles else { continue };
            if puzzles.with_path {
                return false;
            }
            sharing =
                if latest.replace(puzzles.walls) == Some(puzzles.walls) { sharing } else { 0 };
            sharing += if puzzles.step == 0 { segment.len() } else { 1 };
            let is_enough = |query: crate::Query| sharing >= least_sharing(query.puzzle.board());
            has_enough |= sharing > 1 && self.first_of(&segment).is_ok_and(is_enough);
        }
        has_enough
    }
}
