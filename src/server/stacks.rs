//! `SolveStacks`: arrays of puzzles in, arrays of move counts out.

use super::chunk::{Chunk, Cost, PuzzleCost, RESPONSE_BYTES, Request, WORK_PER_PUZZLE};
use super::config::Limits;
use super::grpc::undecodable;
use super::metrics::Tally;
use crate::puzzle::{GOAL_BYTES, INVALID};
use crate::search::{LEAST_SHARING_A_GOAL, Solver, StackSolutions, Stopped};
use crate::wire::{self, ANSWER_OVERHEAD, PuzzleLimits, Undecodable};
use std::ops::Range;
use tonic::Status;

pub(super) use crate::wire::StackMessage as StackRequest;

/// The most puzzles whose answers fit a response if every one is invalid.
const MOST_INVALID_PER_RESPONSE: usize = RESPONSE_BYTES / ANSWER_OVERHEAD;

impl Request for StackRequest {
    /// Nearly all of what is reserved is for reasons that are never given, and a chunk of small
    /// boards needs some thousands of them to outweigh the cost of waking a worker.
    const RESPONSES_PER_CHUNK: usize = 2;

    fn count(message: &[u8], _: &Limits) -> Result<usize, Undecodable> {
        wire::count_stack(message)
    }

    fn decoded_bytes(_: usize) -> usize {
        0
    }

    fn decode(message: Vec<u8>, _: usize) -> Result<Self, Status> {
        let request = Self::decode(message).map_err(undecodable)?;
        let checked = request.stack().check_lengths();
        checked.map(|()| request).map_err(|invalid| Status::invalid_argument(invalid.message))
    }

    fn measure(&self, range: Range<usize>, cost: &mut Cost, limits: PuzzleLimits) -> usize {
        let stack = self.stack();
        let mut each = PuzzleCost::of_board((stack.height, stack.width), stack.with_path, limits);
        each.answer_bytes += ANSWER_OVERHEAD;
        let shares_a_search =
            stack.shares_board() && stack.goals.len() <= GOAL_BYTES && !stack.with_path;
        if !(shares_a_search && range.len() >= LEAST_SHARING_A_GOAL) {
            return cost.add(each, range.len());
        }
        // One search answers them all, so they start a chunk and fill it, whatever their board.
        if cost.puzzles > 0 {
            return 0;
        }
        cost.most_work = usize::MAX;
        let taken = cost.add(PuzzleCost { work: WORK_PER_PUZZLE, ..each }, range.len());
        cost.work += each.work;
        taken
    }

    fn answer(
        chunk: &Chunk<Self>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
    ) -> Result<(Vec<Vec<u8>>, Tally), Stopped> {
        // The lengths of the runs that ask for paths, and that do not: a response has all or none.
        let mut runs: Vec<(bool, usize)> = Vec::new();
        for (request, range) in chunk.pieces() {
            let stack = request.stack();
            match runs.last_mut() {
                Some((with_path, length)) if *with_path == stack.with_path => {
                    *length += range.len()
                }
                _ => runs.push((stack.with_path, range.len())),
            }
        }

        let stacks = chunk.pieces().map(|(request, range)| (request.stack(), range));
        let found = solver.solve_stacks(stacks, chunk.first_index, limits.board, stop)?;
        let solved = found.move_counts.iter().filter(|&&count| count >= 0).count();
        let mut tally = Tally::new(solved, found.move_counts.len() - found.invalid.len());
        found.invalid.iter().for_each(|(_, invalid)| tally.count_invalid(invalid, false));
        Ok((encode(chunk.first_index, &runs, found), tally))
    }
}

fn encode(first_index: u64, runs: &[(bool, usize)], found: StackSolutions) -> Vec<Vec<u8>> {
    let StackSolutions { move_counts, paths, invalid } = found;
    let (mut paths, mut refused, mut responses) = (paths.into_iter(), &invalid[..], Vec::new());
    let (mut index, mut unsent) = (first_index, &move_counts[..]);
    for &(with_path, mut length) in runs {
        while length > 0 {
            let fitting = fitting_a_response(&unsent[..length], with_path, refused.len());
            let counts = unsent.split_off(..fitting).unwrap_or_default();
            let solved =
                if with_path { counts.iter().filter(|&&count| count >= 0).count() } else { 0 };
            let paths: Vec<_> = paths.by_ref().take(solved).collect();
            let end = index + fitting as u64;
            let invalid = refused.split_off(..refused.partition_point(|(index, _)| *index < end));
            responses.push(wire::encode_stack_answers(
                index,
                counts,
                &paths,
                invalid.unwrap_or_default(),
            ));
            (index, length) = (end, length - fitting);
        }
    }
    responses
}

/// How many of these answers, and at least one, stay within a response's size.
fn fitting_a_response(move_counts: &[i32], with_path: bool, invalid_left: usize) -> usize {
    if !with_path && invalid_left < MOST_INVALID_PER_RESPONSE / 2 {
        return move_counts.len();
    }
    let mut bytes = 0;
    let fits = |&&count: &&i32| {
        bytes += match count {
            INVALID => ANSWER_OVERHEAD,
            moves @ 0.. if with_path => 4 + moves as usize,
            _ => 4,
        };
        bytes <= RESPONSE_BYTES
    };
    move_counts.iter().take_while(fits).count().max(1)
}
