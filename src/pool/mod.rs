//! A fixed pool of search threads, shared fairly among callers. It knows nothing of gRPC.

mod busy;
mod map;
mod solve;
mod start;
mod threads;
mod timeline;
mod turns;

pub(crate) use solve::PieceSizer;
pub(crate) use start::starting_a_thread;
pub use start::{io_runtime, start_thread};
pub use threads::{Caller, Failed, Pool, Stop, with_solver};
pub(crate) use {
    solve::BYTES_OUT_PER_PIECE,
    threads::{TaskHandle, yield_if_turn_is_over},
    timeline::{Activity, Timeline},
};
