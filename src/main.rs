//! The `blockmove` command.

fn main() -> std::process::ExitCode {
    blockmove::run_cli()
}
