//! Solves stacks where they lie, and gathers their answers in arrays.

use super::batch::Query;
use super::context::{Stop, Stopped};
use super::solver::Solver;
use crate::puzzle::{BoardLimits, INVALID, Invalid, Move, Stack, UNREACHABLE};
use std::ops::Range;

/// Few enough to stay in the cache, and enough to keep the lanes full.
const QUERIES_AT_ONCE: usize = 512;

#[derive(Default)]
pub(crate) struct StackSolutions {
    /// The least moves, `UNREACHABLE` or `INVALID`.
    pub move_counts: Vec<i32>,
    /// Of each solved puzzle that asked for one.
    pub paths: Vec<Vec<Move>>,
    /// With each one's position.
    pub invalid: Vec<(u64, Invalid)>,
}

impl Solver {
    /// Solves the given range of each stack. Positions count from `first_index`.
    pub(crate) fn solve_stacks<'a>(
        &mut self,
        stacks: impl Iterator<Item = (Stack<&'a [u8]>, Range<usize>)> + Clone,
        first_index: u64,
        limits: BoardLimits,
        stop: Stop,
    ) -> Result<StackSolutions, Stopped> {
        let total = stacks.clone().map(|(_, range)| range.len()).sum();
        let mut found =
            StackSolutions { move_counts: Vec::with_capacity(total), ..Default::default() };
        let (mut queries, mut refused) =
            (Vec::with_capacity(total.min(QUERIES_AT_ONCE)), Vec::new());
        for (stack, mut range) in stacks {
            while !range.is_empty() {
                // Queries on one board may share a search, so they stay together.
                let room =
                    if stack.shares_board() { usize::MAX } else { QUERIES_AT_ONCE - queries.len() };
                let part = range.start..range.start + room.min(range.len());
                let answered = first_index + found.move_counts.len() as u64;
                range.start = part.end;
                stack.each_puzzle(
                    part,
                    limits,
                    #[inline(always)]
                    |puzzle| match puzzle {
                        Ok((puzzle, alike)) => {
                            let query = Query::new(puzzle, stack.with_path);
                            queries.push(query);
                            if !alike.is_empty() {
                                add_alike(&mut queries, query, alike);
                            }
                        }
                        Err(invalid) => refused
                            .push((answered + (queries.len() + refused.len()) as u64, invalid)),
                    },
                );
                if queries.len() >= QUERIES_AT_ONCE
                    || found.move_counts.len() + queries.len() + refused.len() == total
                {
                    self.solve_into(&queries, &refused, first_index, stop, &mut found)?;
                    queries.clear();
                    found.invalid.append(&mut refused);
                }
            }
        }
        Ok(found)
    }

    fn solve_into(
        &mut self,
        queries: &[Query],
        refused: &[(u64, Invalid)],
        first_index: u64,
        stop: Stop,
        StackSolutions { move_counts, paths, .. }: &mut StackSolutions,
    ) -> Result<(), Stopped> {
        let solutions = self.solve_batch(queries, stop)?;
        let mut solved = solutions
            .move_counts()
            .iter()
            .map(|count| count.map_or(UNREACHABLE, |count| count as i32));
        for (index, _) in refused {
            move_counts
                .extend(solved.by_ref().take((index - first_index) as usize - move_counts.len()));
            move_counts.push(INVALID);
        }
        move_counts.extend(solved);
        paths.extend(solutions.into_paths());
        Ok(())
    }
}

/// Adds a query like `model` for each board of `walls`.
#[inline(never)]
fn add_alike<'a>(queries: &mut Vec<Query<'a>>, model: Query<'a>, walls: &'a [u8]) {
    let boards = walls.chunks_exact(model.puzzle.board().bitmap().len());
    queries.extend(boards.map(|walls| Query { puzzle: model.puzzle.with_storage(walls), ..model }));
}
