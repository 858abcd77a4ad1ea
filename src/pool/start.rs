//! Starts other crates' threads. The system may refuse one, and those crates then panic.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use tokio::runtime::{Builder, Runtime};

/// Runs `start`, and returns an error if it panics for want of a thread.
pub fn starting_a_thread<T>(start: impl FnOnce() -> T) -> io::Result<T> {
    // Trying one first nearly always spares the user the panic's message.
    let tried = std::thread::Builder::new().spawn(|| ()).ok().map(|thread| thread.join());
    let started = tried.and_then(|_| catch_unwind(AssertUnwindSafe(start)).ok());
    started.ok_or_else(|| io::Error::other("cannot start a thread"))
}

/// A tokio runtime for sockets and timers.
pub fn io_runtime(threads: usize, name: &str) -> io::Result<Runtime> {
    starting_a_thread(|| {
        Builder::new_multi_thread().worker_threads(threads).thread_name(name).enable_all().build()
    })?
}
