//! Starts threads so that the system's refusal is an error, never a panic or an abort.

use std::io;
use std::sync::mpsc;
use std::thread;

/// What the standard library and tokio give each thread.
const STACK_BYTES: u64 = 2 << 20;
/// A thread that gets its stack, but then finds no address space for anything else, aborts the process.
const SPARE_BYTES: u64 = 16 << 20;

/// `None` unless it is limited, as by `ulimit -v`.
fn address_space_left() -> Option<u64> {
    #[cfg(target_os = "linux")]
    if let Ok((limit, _)) = rlimit::Resource::AS.get()
        && limit != rlimit::INFINITY
    {
        return Some(limit.saturating_sub(memory_stats::memory_stats()?.virtual_mem as u64));
    }
    None
}

/// Fails if the address space has no room for this many more threads. Returns whether it is limited
/// at all.
fn check_room(threads: usize) -> io::Result<bool> {
    match address_space_left() {
        Some(left) if left < threads as u64 * STACK_BYTES + SPARE_BYTES => {
            Err(io::ErrorKind::OutOfMemory.into())
        }
        left => Ok(left.is_some()),
    }
}

/// Like `std::thread::spawn`, but the thread has a name, and a refusal is an error.
pub fn start_thread<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<thread::JoinHandle<T>> {
    // A thread takes more address space as it starts. Wait for that, so that the next check sees
    // it.
    let (running, is_running) = check_room(1)?.then(mpsc::channel::<()>).unzip();
    let thread = thread::Builder::new().name(name.into()).spawn(move || {
        drop(running);
        work()
    })?;
    let _ = is_running.map(|is_running| is_running.recv());
    Ok(thread)
}

/// Runs another crate's `start`, which spawns a thread and panics if it cannot, and turns that
/// panic into an error.
pub fn starting_a_thread<T>(start: impl FnOnce() -> T) -> io::Result<T> {
    // A trial thread nearly always fails first, which spares the user the panic's message.
    let _ = start_thread("trial", || ())?.join();
    let started = std::panic::catch_unwind(std::panic::AssertUnwindSafe(start));
    started.map_err(|_| io::Error::other("cannot start a thread"))
}

/// A tokio runtime for sockets and timers.
pub fn io_runtime(threads: usize, name: &str) -> io::Result<tokio::runtime::Runtime> {
    check_room(threads)?;
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name(name).enable_all();
    let runtime = starting_a_thread(|| builder.build())??;
    // tokio ignores a failure to start any thread but its first. A trial thread then fails too, and
    // reveals it.
    if threads > 1 {
        starting_a_thread(|| ())?;
    }
    Ok(runtime)
}
