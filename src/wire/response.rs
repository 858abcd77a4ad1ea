//! Writes answers straight into a response's bytes.

use super::proto;
use crate::puzzle::{Outcome, Verdict};
use prost::Message;

/// The most that an encoded answer takes beside its id and its path.
pub(crate) const ANSWER_OVERHEAD: usize = 320;

/// Appends an answer as field 1, which makes `out` a batch response, or a unary one.
#[inline]
pub(crate) fn encode_answer(
    out: &mut Vec<u8>,
    index: u64,
    id: &str,
    outcome: &Outcome,
    verdict: Option<&Verdict>,
) {
    // Most answers need one byte for their length; the others are moved along afterwards.
    out.extend_from_slice(&[1 << 3 | 2, 0]);
    let body = out.len();
    if index != 0 {
        put_number(out, 1, index);
    }
    if !id.is_empty() {
        put_bytes(out, 2, id.as_bytes());
    }
    match outcome {
        Outcome::Solved { move_count, path } => {
            put_number(out, 3, proto::Outcome::Solved as u64);
            put_number(out, 4, (*move_count).into());
            if let Some(path) = path.as_ref().filter(|path| !path.is_empty()) {
                out.reserve(path.len() + ANSWER_OVERHEAD);
                put_header(out, 5, path.len());
                out.extend(path.iter().map(|&step| step as u8));
            }
        }
        Outcome::Unreachable => put_number(out, 3, proto::Outcome::Unreachable as u64),
        Outcome::Invalid(invalid) => {
            put_number(out, 3, proto::Outcome::Invalid as u64);
            put_bytes(out, 6, invalid.message.as_bytes());
            put_number(out, 7, proto::Reason::from(invalid.reason) as u64);
        }
    }
    if let Some(verdict) = verdict {
        put_bytes(out, 8, &proto::Verdict::from(verdict).encode_to_vec());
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

#[inline]
fn put_number(out: &mut Vec<u8>, field: u8, number: u64) {
    out.push(field << 3);
    put_varint(out, number);
}

fn put_bytes(out: &mut Vec<u8>, field: u8, bytes: &[u8]) {
    put_header(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

pub(super) fn put_header(out: &mut Vec<u8>, field: u8, length: usize) {
    out.push(field << 3 | 2);
    put_varint(out, length as u64);
}

#[inline]
fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
