//! Reads a `SolveStacksRequest` where it lies, and writes a `SolveStacksResponse`.

use super::fields::{Fields, Span, Undecodable, put_bytes, put_header, put_number};
use super::numbers::{stacks_request as request, stacks_response as response};
use super::response::{encode_answer_as, put_moves};
use crate::puzzle::{Invalid, Move, Stack};

/// A request, and where its arrays are in it.
pub(crate) struct StackMessage {
    message: Vec<u8>,
    stack: Stack<Span>,
}

impl StackMessage {
    pub fn decode(message: Vec<u8>) -> Result<Self, Undecodable> {
        Ok(Self { stack: decode_stack(&message)?, message })
    }

    #[inline]
    pub fn stack(&self) -> Stack<&[u8]> {
        self.stack.map_storage(|span| span.of(&self.message))
    }
}

/// How many puzzles a request claims to hold.
pub(crate) fn count_stack(message: &[u8]) -> Result<usize, Undecodable> {
    Ok(decode_stack(message)?.count as usize)
}

fn decode_stack(message: &[u8]) -> Result<Stack<Span>, Undecodable> {
    let [walls, starts, goals] = [Span::default(); 3];
    let mut stack = Stack { count: 0, height: 0, width: 0, walls, starts, goals, with_path: false };
    let mut fields = Fields(message);
    while let Some((number, value)) = fields.next()? {
        match number {
            request::COUNT => stack.count = value.number()? as u32,
            request::HEIGHT => stack.height = value.number()? as u32,
            request::WIDTH => stack.width = value.number()? as u32,
            request::WALLS => stack.walls = Span::within(message, value.bytes()?),
            request::STARTS => stack.starts = Span::within(message, value.bytes()?),
            request::GOALS => stack.goals = Span::within(message, value.bytes()?),
            request::WITH_PATH => stack.with_path = value.number()? != 0,
            _ => {}
        }
    }
    Ok(stack)
}

/// Encodes the answers to a run of puzzles. `paths` are those of the solved ones, or none.
pub(crate) fn encode_stack_answers(
    first_index: u64,
    move_counts: &[i32],
    paths: &[Vec<Move>],
    invalid: &[(u64, Invalid)],
) -> Vec<u8> {
    let moves = paths.iter().map(Vec::len).sum();
    let mut out = Vec::with_capacity(4 * move_counts.len() + moves + 40);
    if first_index != 0 {
        put_number(&mut out, response::FIRST_INDEX, first_index);
    }
    let counts: Vec<_> = move_counts.iter().map(|count| count.to_le_bytes()).collect();
    put_bytes(&mut out, response::MOVE_COUNTS, counts.as_flattened());
    if moves > 0 {
        put_header(&mut out, response::PATHS, moves);
        paths.iter().for_each(|path| put_moves(&mut out, path));
    }
    for (index, invalid) in invalid {
        encode_answer_as(&mut out, response::INVALID, *index, b"", Err(invalid));
    }
    out
}
