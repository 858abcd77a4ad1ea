//! The real binary, over real sockets. One test program, since each would be linked anew.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod commands;
#[cfg(target_os = "linux")]
mod containers;
mod data_sets;
#[cfg(unix)]
mod drain;
mod fairness;
#[cfg(unix)]
mod fleet;
mod folder;
mod front_ends;
mod ghz_data;
mod keep;
mod keys;
mod limits;
mod metadata;
#[cfg(unix)]
mod mixed_fleet;
mod mixed_streams;
mod observing;
mod output_files;
mod poses;
mod protocol;
mod released;
#[cfg(unix)]
mod reload;
mod resume;
#[cfg(target_os = "linux")]
mod saturation;
mod shared_boards;
mod slowness;
mod stack_clients;
mod stacks;
mod stalls;
mod streams;
