//! Decodes, validates and solves any bytes as a SolveBatch and a SolveStacks request, and compares with prost.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| blockmove::internals::check_against_prost(bytes));
