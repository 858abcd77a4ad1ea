//! The `blockmove` command.

/// glibc's allocator keeps what each thread has freed for that thread alone, so a worker with many
/// threads passes its memory budget. It also gives small batches back to the system too eagerly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    blockmove::run_cli()
}
