//! Recovers paths from the lanes. The kernel marks each pose with its level modulo 3. The code here
//! reads one lane's marks as plain bytes, so one copy of it serves every vector type.

use crate::puzzle::{Move, Pose, PuzzleRef};
use crate::search::sweep::{View, move_names, step_back};

/// The marks of a group, indexed by: level modulo 3, row, how the robot lies, word, lane.
#[derive(Default)]
pub(super) struct Marks {
    bytes: Vec<u8>,
    rows: usize,
    word_bytes: usize,
    vector_bytes: usize,
    words: usize,
}

impl Marks {
    pub fn reset(&mut self, rows: usize, word_bytes: usize, vector_bytes: usize, words: usize) {
        (self.rows, self.word_bytes, self.vector_bytes, self.words) =
            (rows, word_bytes, vector_bytes, words);
        self.bytes.clear();
        // The extra bytes let every word be read as a `u64`.
        self.bytes.resize(3 * rows * self.row_bytes() + 8, 0);
    }

    #[inline(always)]
    fn row_bytes(&self) -> usize {
        2 * self.words * self.vector_bytes
    }

    #[inline(always)]
    pub fn of_level(&mut self, level: usize) -> &mut [u8] {
        let length = self.rows * self.row_bytes();
        &mut self.bytes[level % 3 * length..][..length]
    }

    #[inline(always)]
    pub fn of_all_levels(&mut self) -> &mut [u8] {
        let length = 3 * self.rows * self.row_bytes();
        &mut self.bytes[..length]
    }

    /// Where a lane's word for a pose is, at a level.
    #[inline(always)]
    fn offset(&self, lane: usize, level: usize, pose: Pose) -> usize {
        let vector = usize::from(pose.vertical) * self.words + pose.col as usize / 64;
        let row = level % 3 * self.rows + pose.row as usize;
        row * self.row_bytes() + vector * self.vector_bytes + lane * self.word_bytes
    }

    /// The marks up to column `col` of a word, with that column in the top bit.
    #[inline(always)]
    fn leftwards(&self, offset: usize, col: u32) -> u64 {
        let word = self.bytes[offset..][..8].try_into().map_or(0, u64::from_le_bytes);
        word << (63 - col % 64)
    }

    /// The path of the puzzle that entered `lane` at level `began`, and reached its goal in
    /// `move_count` moves.
    pub fn path(
        &self,
        (lane, began): (usize, usize),
        puzzle: &PuzzleRef,
        move_count: u32,
    ) -> Vec<Move> {
        let view = View::facing(puzzle, 8 * self.word_bytes * self.words);
        let has = |pose: Pose, level: usize| {
            (pose.row as usize) < view.height
                && (pose.col as usize) < view.width
                && self.leftwards(self.offset(lane, began + level, pose), pose.col) >> 63 == 1
        };
        let (start, goal) = (view.pose(puzzle.start()), view.cell(puzzle.goal()));
        let detour = (move_count + start.row + start.col).wrapping_sub(goal.row + goal.col);
        // The lane's marks end at the level that reached the goal, so no other level can match.
        let ends = [(0, -1, false), (-1, 0, true), (0, 0, false), (0, 0, true)];
        let ends = ends.into_iter().map(|(rows, cols, vertical)| {
            let first = goal.offset(rows, cols);
            let level = detour.wrapping_add_signed(-rows - cols) as usize;
            (Pose::new(first.row, first.col, vertical), level)
        });
        let end = ends.into_iter().find(|&(pose, level)| has(pose, level));
        let (mut pose, mut level) = end.expect("the lane stopped on a pose that covers its goal");

        let names = move_names(&view, true);
        let [left, up] = [Move::Left, Move::Up].map(|slide| names[0][slide as usize - 1]);
        // The path is filled from its end. Most moves are slides along a row, so those are written
        // in advance.
        let mut path = vec![left; move_count as usize];
        let mut unfilled = path.len();
        loop {
            // Going back left or up keeps the level. In each row, go left as far as the first
            // marked pose above.
            let mut offset = self.offset(lane, began + level, pose);
            loop {
                let run = self.leftwards(offset, pose.col).leading_ones();
                offset = offset.wrapping_sub(self.row_bytes());
                let above = if pose.row > 0 { self.leftwards(offset, pose.col) } else { 0 };
                let slides = above.leading_zeros().min(run - 1);
                (pose.col, unfilled) = (pose.col - slides, unfilled - slides as usize);
                if above.leading_zeros() >= run {
                    break;
                }
                (pose.row, unfilled) = (pose.row - 1, unfilled - 1);
                path[unfilled] = up;
            }
            if unfilled == 0 {
                return path;
            }
            let is_nearer = |next, charge| charge <= level && has(next, level - charge);
            let (step, next) = step_back(&view, pose, is_nearer);
            unfilled -= 1;
            path[unfilled] = names[usize::from(pose.vertical)][step as usize - 1];
            level -= (1 + next.row + next.col - pose.row - pose.col) as usize;
            pose = next;
        }
    }
}
