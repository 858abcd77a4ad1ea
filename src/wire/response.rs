//! Writes answers straight into a response's bytes.

use super::fields::{ShortFields, put_bytes, put_header, put_number, put_varint};
use super::numbers::{answer, response};
use super::proto;
use crate::puzzle::{Invalid, Move};
use crate::search::Solution;
use prost::Message;

/// The most that an encoded answer takes beside its id and its path.
pub(crate) const ANSWER_OVERHEAD: usize = 320;

/// Appends an answer, which makes `out` a batch response, or a unary one. `id` is UTF-8.
pub(crate) fn encode_answer(
    out: &mut Vec<u8>,
    index: u64,
    id: &[u8],
    found: Result<&Solution, &Invalid>,
) {
    encode_answer_as(out, response::ANSWERS, index, id, found);
}

/// As [`encode_answer`] for the usual answer, which has neither a path nor a verdict, but sooner.
#[inline(always)]
pub(crate) fn encode_move_count(out: &mut Vec<u8>, index: u64, id: &[u8], move_count: Option<u32>) {
    let (Ok(short_index @ 1..), ..100) = (u32::try_from(index), id.len()) else {
        return encode_answer(
            out,
            index,
            id,
            Ok(&Solution { move_count, path: None, verdict: None }),
        );
    };
    let index = ShortFields::number(answer::INDEX, short_index);
    let outcome = match move_count {
        Some(move_count) => ShortFields::number(answer::OUTCOME, proto::Outcome::Solved as u32)
            .then(ShortFields::number(answer::MOVE_COUNT, move_count)),
        None => ShortFields::number(answer::OUTCOME, proto::Outcome::Unreachable as u32),
    };
    // The length is under 128, which the remainder tells the compiler.
    let header = |length: usize| ShortFields::header(response::ANSWERS, length as u32 % 0x80);
    if id.is_empty() {
        header(index.length + outcome.length).then(index).then(outcome).put(out);
    } else {
        let index = index.then(ShortFields::header(answer::ID, id.len() as u32));
        header(index.length + id.len() + outcome.length).then(index).put(out);
        out.extend_from_slice(id);
        outcome.put(out);
    }
}

pub(super) fn encode_answer_as(
    out: &mut Vec<u8>,
    field: u64,
    index: u64,
    id: &[u8],
    found: Result<&Solution, &Invalid>,
) {
    // Most answers need one byte for their length; the others are moved along afterwards.
    put_header(out, field, 0);
    let body = out.len();
    if index != 0 {
        put_number(out, answer::INDEX, index);
    }
    if !id.is_empty() {
        put_bytes(out, answer::ID, id);
    }
    match found {
        Ok(Solution { move_count: Some(move_count), path, .. }) => {
            put_number(out, answer::OUTCOME, proto::Outcome::Solved as u64);
            put_number(out, answer::MOVE_COUNT, (*move_count).into());
            if let Some(path) = path.as_ref().filter(|path| !path.is_empty()) {
                out.reserve(path.len() + ANSWER_OVERHEAD);
                put_header(out, answer::PATH, path.len());
                put_moves(out, path);
            }
        }
        Ok(_) => put_number(out, answer::OUTCOME, proto::Outcome::Unreachable as u64),
        Err(invalid) => {
            put_number(out, answer::OUTCOME, proto::Outcome::Invalid as u64);
            put_bytes(out, answer::ERROR, invalid.message.as_bytes());
            put_number(out, answer::REASON, proto::Reason::from(invalid.reason) as u64);
        }
    }
    if let Ok(Solution { verdict: Some(verdict), .. }) = found {
        put_bytes(out, answer::VERDICT, &proto::Verdict::from(verdict).encode_to_vec());
    }

    match out.len() - body {
        length @ ..0x80 => out[body - 1] = length as u8,
        length => {
            let mut prefix = Vec::new();
            put_varint(&mut prefix, length as u64);
            out.splice(body - 1..body, prefix);
        }
    }
}

/// A move's number is one byte, as a varint too.
pub(super) fn put_moves(out: &mut Vec<u8>, path: &[Move]) {
    out.extend(path.iter().map(|&step| step as u8));
}
