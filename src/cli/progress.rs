//! What `solve` says on standard error: warnings about the input, its progress, and a closing summary.
//! Progress is a bar on a terminal. Elsewhere it is a line now and then, if `--progress` asks for it.

use super::inputs::InputArgs;
use super::output::Origin;
use super::tell;
use crate::pool::{start_thread, starting_a_thread};
use crate::puzzle::Invalid;
use crate::search::Solution;
use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressStyle};
use std::io::{self, IsTerminal};
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// At most this many warnings are printed. Later ones are still in their answers' `note`.
const MOST_WARNINGS: u64 = 20;
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// How many answers had each outcome.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub solved: u64,
    pub unreachable: u64,
    pub invalid: u64,
}

impl Tally {
    #[inline]
    pub fn count(&mut self, found: Result<&Solution, &Invalid>) {
        *match found {
            Ok(Solution { move_count: Some(_), .. }) => &mut self.solved,
            Ok(_) => &mut self.unreachable,
            Err(_) => &mut self.invalid,
        } += 1;
    }

    pub fn total(self) -> u64 {
        self.solved + self.unreachable + self.invalid
    }
}

pub(super) struct Progress {
    /// Counts the bytes read.
    pub bar: ProgressBar,
    began: Instant,
    shares_terminal: bool,
    pub answers: Tally,
    warnings: u64,
    /// The thread that writes lines ends when this is dropped.
    lines: Option<mpsc::Sender<()>>,
}

impl Progress {
    /// `shares_terminal` says whether the answers go where the bar does.
    pub fn new(inputs: &InputArgs, shares_terminal: bool) -> Self {
        let (bar, template) = match inputs.total_bytes() {
            _ if inputs.reads_a_terminal() => (ProgressBar::hidden(), ""),
            Some(total) => (
                ProgressBar::new(total),
                "{wide_bar} {percent}%  {msg}  {bytes_per_sec}  {eta} left",
            ),
            None => (ProgressBar::no_length(), "{spinner} {msg}  {bytes}  {bytes_per_sec}"),
        };
        if let (false, Ok(style)) = (bar.is_hidden(), ProgressStyle::with_template(template)) {
            bar.set_style(style);
            // Without its thread, the bar still moves whenever there are answers.
            let _ = starting_a_thread(|| bar.enable_steady_tick(Duration::from_millis(100)));
        }
        let (began, answers) = (Instant::now(), Tally::default());
        Self { bar, began, shares_terminal, answers, warnings: 0, lines: None }
    }

    /// Starts writing progress lines, unless there is a terminal for the bar. A separate thread
    /// writes them, so that they go on while the job is held up.
    pub fn write_lines(&mut self) -> io::Result<()> {
        if !self.bar.is_hidden() {
            return Ok(());
        }
        let ((sender, ended), bar, began) = (mpsc::channel(), self.bar.clone(), self.began);
        self.lines = Some(sender);
        self.show_count();
        let write = move || {
            while ended.recv_timeout(LINE_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                let read = match bar.length().filter(|&total| total > 0) {
                    Some(total) => format!("{}% of the input", 100 * bar.position() / total),
                    None => HumanBytes(bar.position()).to_string(),
                };
                let (answers, seconds) = (bar.message(), began.elapsed().as_secs());
                tell(format_args!("progress: {answers}, {read} read, in {seconds} s"));
            }
        };
        start_thread("progress", write).map(drop)
    }

    /// Brings the count of answers up to date, wherever it is shown.
    pub fn show_count(&self) {
        if !self.bar.is_hidden() || self.lines.is_some() {
            self.bar.set_message(format!("{} answers", HumanCount(self.answers.total())));
        }
    }

    #[inline]
    pub fn count(&mut self, origin: &Origin, found: Result<&Solution, &Invalid>) {
        self.answers.count(found);
        if let Some(note) = &origin.note {
            self.warn(format_args!("{origin}: {note}"));
        }
    }

    pub fn warn(&mut self, warning: impl std::fmt::Display) {
        self.warnings += 1;
        if self.warnings <= MOST_WARNINGS {
            self.bar.suspend(|| tell(format_args!("warning: {warning}")));
        }
    }

    /// Runs `write` with the bar hidden, if both use the terminal.
    pub fn while_writing<T>(&self, write: impl FnOnce() -> T) -> T {
        self.show_count();
        if self.shares_terminal { self.bar.suspend(write) } else { write() }
    }

    pub fn finish(&mut self) {
        let was_asked = self.lines.take().is_some();
        self.bar.finish_and_clear();
        if self.warnings > MOST_WARNINGS {
            tell(format_args!(
                "warning: {} more warnings are not shown; those about a record are in its answer's note",
                self.warnings - MOST_WARNINGS
            ));
        }
        if was_asked || io::stderr().is_terminal() && self.answers.total() > 0 {
            let Tally { solved, unreachable, invalid } = self.answers;
            let [solved, unreachable, invalid] = [solved, unreachable, invalid].map(HumanCount);
            let seconds = self.began.elapsed().as_secs_f64();
            tell(format_args!(
                "{solved} solved, {unreachable} unreachable, {invalid} invalid, in {seconds:.2} s"
            ));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
