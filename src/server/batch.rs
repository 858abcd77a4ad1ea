//! `SolveBatch` and `Solve`: a message of separate puzzles in, an `Answer` for each out.

use super::chunk::{Chunk, Cost, PuzzleCost, Request};
use super::config::Limits;
use super::grpc::undecodable;
use super::metrics::Tally;
use crate::search::{Query, Solver, Stopped};
use crate::wire::{self, ANSWER_OVERHEAD, PuzzleFields, PuzzleLimits, Undecodable};
use std::ops::Range;
use tonic::Status;

pub(super) use crate::wire::Batch as BatchRequest;

impl Request for BatchRequest {
    fn count(message: &[u8], limits: &Limits) -> Result<usize, Undecodable> {
        wire::count_puzzles(message, limits.puzzles)
    }

    fn decoded_bytes(count: usize) -> usize {
        count * size_of::<PuzzleFields>()
    }

    fn decode(message: Vec<u8>, count: usize) -> Result<Self, Status> {
        Self::decode(message, count).map_err(undecodable)
    }

    fn measure(&self, range: Range<usize>, cost: &mut Cost, limits: PuzzleLimits) -> usize {
        let fits = |puzzle: &&PuzzleFields| {
            let mut each = PuzzleCost::of_board(puzzle.size(), puzzle.with_path, limits);
            each.work = each.work.max(puzzle.encoded.len());
            each.answer_bytes += ANSWER_OVERHEAD + puzzle.id.len().min(limits.id_bytes);
            each.search_bytes += puzzle.attempt_moves.unwrap_or(0) as usize;
            cost.add(each, 1) == 1
        };
        self.puzzles[range].iter().take_while(fits).count()
    }

    fn answer(
        chunk: &Chunk<Self>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
    ) -> Result<(Vec<u8>, Tally), Stopped> {
        let pieces =
            || chunk.pieces().map(|(batch, run)| (&batch.message[..], &batch.puzzles[run]));

        // Bitmaps are solved where they lie. Rows of text and attempts must be unpacked first.
        let (mut boards, mut attempts) = (Vec::new(), Vec::new());
        for (message, puzzles) in pieces() {
            for puzzle in puzzles {
                if puzzle.is_text() {
                    boards.push(puzzle.pack_rows(message, limits.board));
                }
                if puzzle.attempt_moves.is_some() {
                    attempts.extend(puzzle.attempt(message));
                }
            }
        }

        let (mut boards, mut attempts) = (boards.iter(), attempts.iter());
        let (mut queries, mut refused) = (Vec::with_capacity(chunk.cost.puzzles), Vec::new());
        for (message, puzzles) in pieces() {
            for fields in puzzles {
                let board = if fields.is_text() { boards.next() } else { None };
                let attempt = fields.attempt_moves.and_then(|_| attempts.next());
                match fields.validate(message, board, limits) {
                    Ok(puzzle) => {
                        queries.push(Query { puzzle, with_path: fields.with_path, attempt })
                    }
                    Err(invalid) => {
                        let index = chunk.first_index + (queries.len() + refused.len()) as u64;
                        refused.push((index, invalid));
                    }
                }
            }
        }

        let mut solutions = solver.solve_batch(&queries, stop)?;
        let mut tally = Tally::of(&solutions);
        let (mut refused, mut index) = (refused.iter().peekable(), chunk.first_index);
        let mut response = Vec::with_capacity(16 * chunk.cost.puzzles);
        for (message, puzzles) in pieces() {
            for fields in puzzles {
                let id = fields.id.of(message);
                if let Some((_, invalid)) = refused.next_if(|(refused, _)| *refused == index) {
                    let is_long_id = id.len() > limits.id_bytes;
                    tally.count_invalid(invalid, is_long_id);
                    let id = if is_long_id { &[] } else { id };
                    wire::encode_answer(&mut response, index, id, Err(invalid));
                } else if let Some(solution) = solutions.next() {
                    wire::encode_answer(&mut response, index, id, Ok(&solution));
                }
                index += 1;
            }
        }
        Ok((response, tally))
    }
}
