//! Shared by the tests and the benchmarks, each of which uses a part.
#![allow(dead_code)]

pub mod calls;
pub mod mixed;
pub mod oracle;
pub mod process;
pub mod relay;
pub mod shapes;
