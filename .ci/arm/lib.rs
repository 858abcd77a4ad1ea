//! Runs the tests of the search and of the packer.
#![allow(unused, unexpected_cfgs, reason = "these modules also serve the rest of the crate")]

#[path = "../../src/cpu.rs"]
mod cpu;
#[path = "../../src/generate/families.rs"]
mod generate;
#[path = "../../src/puzzle/mod.rs"]
mod puzzle;
#[path = "../../src/search/mod.rs"]
mod search;
