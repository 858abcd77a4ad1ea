//! Decodes, validates and solves SolveBatch and SolveStacks requests, and compares each puzzle with
//! prost's. The input is tried as a request, and as the choices that make one with large boards.
#![no_main]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../tests/support"]
mod support {
    pub mod mixed;
    pub mod oracle;
}

use blockmove::internals::{check_against_prost, proto};
use prost::Message;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check_against_prost(bytes);

    let mut choices = bytes.iter().map(|&byte| usize::from(byte));
    let mut pick = |count: usize| {
        let byte_count = count.ilog2() as usize / 8 + 1;
        choices.by_ref().take(byte_count).fold(0, |number, byte| number << 8 | byte) % count
    };
    let puzzles = support::mixed::items(&mut pick).into_iter().map(|item| item.sent).collect();
    let mut request = proto::SolveBatchRequest { puzzles }.encode_to_vec();
    for _ in 0..pick(3) {
        let place = pick(request.len());
        request[place] ^= pick(255) as u8;
    }
    check_against_prost(&request);
});
