//! Writes answers straight into the bytes of either streaming call's responses.

use super::fields::{ShortFields, put_bytes, put_header, put_number, put_varint};
use super::numbers::{answer, response, stacks_response};
use super::proto;
use crate::batch::Batch;
use crate::puzzle::{Fault, Invalid, Move, Reason, Verdict};
use crate::search::{Answers, Solution};
use prost::Message;

/// A `SolveBatchResponse`; or for one answer, a `SolveResponse`. An id past its limit is not echoed.
pub(crate) fn encode_answers(
    first_index: u64,
    rows: &Batch,
    answers: Answers,
    id_limit: usize,
) -> Vec<u8> {
    let moves: usize = answers.paths.iter().map(|(_, path)| path.len()).sum();
    let mut out = Vec::with_capacity(16 * answers.len() + moves + 32);
    if answers.paths.is_empty() && answers.verdicts.is_empty() && answers.invalid.is_empty() {
        for (row, count) in answers.move_counts.into_iter().enumerate() {
            encode_move_count(&mut out, first_index + row as u64, rows.id(row), count);
        }
        return out;
    }
    for (row, answer) in answers.into_iter().enumerate() {
        let (index, id) = (first_index + row as u64, rows.id(row));
        let id = if id.len() <= id_limit { id } else { &[] };
        encode_answer(&mut out, response::ANSWERS, index, id, answer.as_ref());
    }
    out
}

/// `SolveStacksResponse`s. Each is for rows that all ask for paths, or of which none does.
pub(crate) fn encode_stack_answers(
    first_index: u64,
    rows: &Batch,
    mut answers: Answers,
) -> Vec<Vec<u8>> {
    let (mut firsts, mut row, mut latest) = (vec![0], 0, None);
    for segment in rows.segments() {
        if let Some(with_path) = segment.with_path()
            && latest.replace(with_path) == Some(!with_path)
        {
            firsts.push(row);
        }
        row += segment.len();
    }
    let encode = |&first: &usize| {
        encode_stack_response(first_index + first as u64, answers.split_off(first))
    };
    let mut responses: Vec<_> = firsts.iter().rev().map(encode).collect();
    responses.reverse();
    responses
}

fn encode_stack_response(
    first_index: u64,
    Answers { move_counts, paths, invalid, .. }: Answers,
) -> Vec<u8> {
    let moves = paths.iter().map(|(_, path)| path.len()).sum();
    let mut out = Vec::with_capacity(4 * move_counts.len() + moves + 40);
    if first_index != 0 {
        put_number(&mut out, stacks_response::FIRST_INDEX, first_index);
    }
    let counts: Vec<_> = move_counts.into_iter().map(i32::to_le_bytes).collect();
    put_bytes(&mut out, stacks_response::MOVE_COUNTS, counts.as_flattened());
    if moves > 0 {
        put_header(&mut out, stacks_response::PATHS, moves);
        paths.iter().for_each(|(_, path)| put_moves(&mut out, path));
    }
    for (row, invalid) in invalid {
        encode_answer(
            &mut out,
            stacks_response::INVALID,
            first_index + row as u64,
            b"",
            Err(&invalid),
        );
    }
    out
}

/// A faster [`encode_answer`] for the usual answer, which has neither a path nor a verdict.
#[inline(always)]
fn encode_move_count(out: &mut Vec<u8>, index: u64, id: &[u8], count: i32) {
    let (Ok(short_index @ 1..), ..100) = (u32::try_from(index), id.len()) else {
        return encode_answer(out, response::ANSWERS, index, id, Ok(&Solution::of_count(count)));
    };
    let index = ShortFields::number(answer::INDEX, short_index);
    let outcome = match u32::try_from(count) {
        Ok(move_count) => ShortFields::number(answer::OUTCOME, proto::Outcome::Solved as u32)
            .then(ShortFields::number(answer::MOVE_COUNT, move_count)),
        Err(_) => ShortFields::number(answer::OUTCOME, proto::Outcome::Unreachable as u32),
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

fn encode_answer(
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
fn put_moves(out: &mut Vec<u8>, path: &[Move]) {
    out.extend(path.iter().map(|&step| step as u8));
}

impl From<Reason> for proto::Reason {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Malformed => Self::Malformed,
            Reason::TooLarge => Self::TooLarge,
            Reason::OffBoard => Self::OffBoard,
            Reason::StartBlocked => Self::StartBlocked,
        }
    }
}

impl From<&Verdict> for proto::Verdict {
    fn from(verdict: &Verdict) -> Self {
        let failure = verdict.failure.as_ref();
        let fault = failure.map_or(proto::Fault::Unspecified, |failure| match failure.fault {
            Fault::UnknownMove => proto::Fault::UnknownMove,
            Fault::OffBoard => proto::Fault::OffBoard,
            Fault::Wall => proto::Fault::Wall,
        });
        Self {
            legal: failure.is_none(),
            reaches_goal: verdict.reaches_goal,
            shortest: verdict.shortest,
            failed_move: failure.map(|failure| failure.index),
            fault: fault.into(),
            error: failure.map(|failure| failure.message.clone()).unwrap_or_default(),
            end: Some(verdict.end.into()),
            moves_left: verdict.moves_left,
        }
    }
}
