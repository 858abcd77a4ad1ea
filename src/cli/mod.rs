//! The command line: one file a subcommand.

mod access;
mod answer_format;
mod csv_row;
mod destination;
mod export;
mod extension;
mod generate;
mod ghz_data;
mod inputs;
mod json;
mod keep;
mod limits;
mod log;
mod output;
mod pem;
mod progress;
mod reading;
mod remote;
mod resume;
mod serve;
mod show;
mod signals;
mod solve;
mod writing;

use crate::draw::printable;
use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// Finds the fewest slides and turns that take a 2x1 robot across a board of walls
#[derive(Parser)]
#[command(
    name = "blockmove",
    version,
    after_help = "\
Examples:
  blockmove solve examples/standard.json --path
  blockmove generate maze --size 20x50 | blockmove show
  blockmove serve --listen 127.0.0.1:50051

Exit codes: 0 when every puzzle was solved or unreachable, 1 when some were invalid, 2 when the \
run could not finish."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Solve(solve::SolveArgs),
    Serve(serve::ServeArgs),
    Generate(generate::GenerateArgs),
    Show(show::ShowArgs),
    GhzData(ghz_data::GhzDataArgs),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(blockmove completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a run ended, from best to worst. The numbers are its exit codes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    Done = 0,
    SomeInvalid = 1,
    Unfinished = 2,
}

/// The message for when the system refuses to start a thread.
const TOO_MANY_THREADS: &str =
    "the system allows no more threads; lower --workers, or raise its limit on processes or memory";

/// Runs the command line of this process.
pub fn run_cli() -> ExitCode {
    let ended = match Cli::parse().command {
        Command::Solve(args) => solve::run(args),
        Command::Serve(args) => serve::run(&args),
        Command::Generate(args) => generate::run(&args),
        Command::Show(args) => show::run(&args),
        Command::GhzData(args) => ghz_data::run(&args),
        Command::Completions { shell } => completions(shell),
    };
    let ending = ended.unwrap_or_else(|error| {
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Ending::Done;
        }
        tell(format_args!("error: {error:#}"));
        Ending::Unfinished
    });
    ExitCode::from(ending as u8)
}

fn completions(shell: clap_complete::Shell) -> Result<Ending> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "blockmove", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Ending::Done)
}

/// Writes a line to standard error, and ignores any failure, since that may be closed.
fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

fn parse_workers(text: &str) -> Result<std::num::NonZeroUsize, String> {
    let workers =
        text.parse().ok().filter(|workers: &std::num::NonZeroUsize| workers.get() <= 4096);
    workers.ok_or_else(|| "give a number from 1 to 4096".into())
}
