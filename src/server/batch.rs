//! `SolveBatch` and `Solve`: a message of separate puzzles in, an `Answer` for each out.

use super::chunk::{Chunk, Cost, PuzzleCost, Request};
use super::config::Limits;
use super::grpc::undecodable;
use super::metrics::Tally;
use crate::puzzle::Template;
use crate::search::{Query, Solver, Stopped};
use crate::wire::{self, ANSWER_OVERHEAD, PuzzleLimits, Undecodable};
use std::ops::Range;
use tonic::Status;

pub(super) use crate::wire::Batch as BatchRequest;

impl Request for BatchRequest {
    const RESPONSES_PER_CHUNK: usize = 1;

    fn count(message: &[u8], limits: &Limits) -> Result<usize, Undecodable> {
        wire::count_puzzles(message, limits.puzzles)
    }

    fn decoded_bytes(count: usize) -> usize {
        count * Self::BYTES_PER_PUZZLE
    }

    fn decode(message: Vec<u8>, count: usize) -> Result<Self, Status> {
        Self::decode(message, count).map_err(undecodable)
    }

    fn measure(&self, range: Range<usize>, cost: &mut Cost, limits: PuzzleLimits) -> usize {
        let mut taken = 0;
        for (fields, places) in self.runs(range) {
            let mut each = PuzzleCost::of_board(fields.size(), fields.with_path, limits);
            // An attempt may take a second search, from where it ends.
            each.work =
                (each.work << u8::from(fields.attempt_moves.is_some())).max(fields.encoded.len());
            each.search_bytes += fields.attempt_moves.unwrap_or(0) as usize;
            // In short steps, so that one long id does not count for a whole run.
            for places in places.chunks(64) {
                let longest_id = places.iter().map(|place| place.id.len()).max().unwrap_or(0);
                let answer_bytes =
                    each.answer_bytes + ANSWER_OVERHEAD + longest_id.min(limits.id_bytes);
                let fitting = cost.add(PuzzleCost { answer_bytes, ..each }, places.len());
                taken += fitting;
                if fitting < places.len() {
                    return taken;
                }
            }
        }
        taken
    }

    fn answer(
        chunk: &Chunk<Self>,
        solver: &mut Solver,
        stop: &dyn Fn() -> bool,
        limits: PuzzleLimits,
    ) -> Result<(Vec<Vec<u8>>, Tally), Stopped> {
        // Bitmaps are solved where they lie. Rows of text and attempts must be unpacked first.
        let (mut boards, mut attempts) = (Vec::new(), Vec::new());
        for (batch, range) in chunk.pieces() {
            for (fields, _) in batch.runs(range) {
                if fields.is_text() {
                    boards.push(fields.pack_rows(&batch.message, limits.board));
                }
                if fields.attempt_moves.is_some() {
                    attempts.extend(fields.attempt(&batch.message));
                }
            }
        }

        let (mut boards, mut attempts) = (boards.iter(), attempts.iter());
        let (mut queries, mut refused) = (Vec::with_capacity(chunk.cost.puzzles), Vec::new());
        for (batch, range) in chunk.pieces() {
            for (fields, places) in batch.runs(range) {
                let board = if fields.is_text() { boards.next() } else { None };
                let attempt = fields.attempt_moves.and_then(|_| attempts.next());
                let mut template = None::<Template>;
                for &place in places {
                    let like = template.as_ref().filter(|_| place.id.len() <= limits.id_bytes);
                    if let Some(puzzle) =
                        like.and_then(|like| like.with_walls(place.walls.of(&batch.message)))
                    {
                        queries.push(Query::new(puzzle, fields.with_path));
                        continue;
                    }
                    match fields.validate(&batch.message, place, board, limits) {
                        Ok(puzzle) => {
                            template = (places.len() > 1).then(|| Template::new(puzzle));
                            queries.push(Query { puzzle, with_path: fields.with_path, attempt });
                        }
                        Err(invalid) => {
                            let index = chunk.first_index + (queries.len() + refused.len()) as u64;
                            refused.push((index, invalid));
                        }
                    }
                }
            }
        }

        let mut solutions = solver.solve_batch(&queries, stop)?;
        let mut tally = Tally::new(solutions.move_counts().iter().flatten().count(), queries.len());
        let (mut refused, mut index) = (&refused[..], chunk.first_index);
        let mut response = Vec::with_capacity(16 * chunk.cost.puzzles);
        for (batch, range) in chunk.pieces() {
            for place in batch.places(range) {
                let id = place.id.of(&batch.message);
                if let [(next_refused, invalid), later @ ..] = refused
                    && *next_refused == index
                {
                    let is_long_id = id.len() > limits.id_bytes;
                    tally.count_invalid(invalid, is_long_id);
                    let id = if is_long_id { &[] } else { id };
                    wire::encode_answer(&mut response, index, id, Err(invalid));
                    refused = later;
                } else if let Some(move_count) = solutions.next_if_only_a_count() {
                    wire::encode_move_count(&mut response, index, id, move_count);
                } else if let Some(solution) = solutions.next() {
                    wire::encode_answer(&mut response, index, id, Ok(&solution));
                }
                index += 1;
            }
        }
        Ok((vec![response], tally))
    }
}
