//! `solve --resume`. An earlier answer is kept only if this run is known to give the same one.
//!
//! While `solve` writes a file, it adds a checkpoint to the `journal` about once a second, and at
//! the end of each large input. A later run finds the checkpoints that the file still matches. Its
//! reading thread hashes the records (`puzzles`), compares them with those checkpoints, and skips
//! the answered ones. Whatever follows the last checkpoint (`tail`) is solved again. The file
//! is not changed until all of these checks have passed.

mod checksum;
mod journal;
mod puzzles;
mod tail;

pub(super) use checksum::Checksum;
pub(super) use journal::{Journal, WholeInput};
pub(super) use puzzles::PuzzleDigest;

use super::destination::Output;
use super::output::Opening;
use super::progress::Tally;
use anyhow::{Context, Error, Result, anyhow};
use journal::Checkpoint;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use tail::UncheckedTail;

/// Where `solve` writes its answers.
pub(super) struct AnswerOutput {
    out: Output,
    /// `None` when the output cannot be resumed.
    journal: Option<Journal>,
    /// While an old tail is still being checked, new answers go to its temporary file and not to
    /// `out`.
    tail: Option<UncheckedTail>,
    /// A checkpoint for all that has been written so far.
    reached: Checkpoint,
}

impl AnswerOutput {
    pub fn new(out: Output, journal: Option<Journal>) -> Self {
        Self { out, journal, tail: None, reached: Checkpoint::default() }
    }

    /// Continues after the answers in `file` that the journal covers. Returns their tally, and the
    /// digest that the reading thread must use to confirm them.
    pub fn resume(
        &mut self,
        path: &Path,
        file: File,
        uses_workers: bool,
    ) -> Result<(Tally, PuzzleDigest)> {
        let replayed =
            self.journal.as_mut().map(|journal| journal.replay(path, &file, uses_workers));
        let checkpoints = replayed.transpose()?.unwrap_or_default();
        self.reached = checkpoints.last().copied().unwrap_or_default();
        let tail = UncheckedTail::new(path, file, self.reached.output.bytes);
        self.tail = tail.with_context(|| format!("cannot read {}", path.display()))?;
        Ok((self.reached.answers, PuzzleDigest::resuming(path, checkpoints)))
    }

    /// Whether each answer must be shown to `compare` before it is written.
    #[inline]
    pub fn has_unchecked_tail(&self) -> bool {
        self.tail.is_some()
    }

    /// # Errors
    /// When the file has another answer in this one's place.
    pub fn compare(&mut self, opening: &Opening) -> Result<()> {
        if let Some(tail) = &mut self.tail
            && tail.pass_answer(opening)?
        {
            self.tail.take().map_or(Ok(()), UncheckedTail::replace)?;
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.journal.is_some() {
            self.reached.output.add(bytes);
        }
        match &mut self.tail {
            Some(tail) => tail.replacement.write_all(bytes),
            None => self.out.write_all(bytes).and_then(|()| self.out.flush()),
        }
    }

    /// Notes that everything written so far answers the puzzles with this digest.
    pub fn reach(&mut self, answers: Tally, puzzles: u64, has_worker_refusals: bool) {
        (self.reached.answers, self.reached.puzzles) = (answers, puzzles);
        self.reached.has_worker_refusals |= has_worker_refusals;
    }

    pub fn checkpoint_if_due(&mut self) {
        if self.journal.as_ref().is_some_and(Journal::is_due) {
            self.checkpoint(None);
        }
    }

    /// Adds a checkpoint. `input` is given if the last answer written was that input's last.
    pub fn checkpoint(&mut self, input: Option<WholeInput>) {
        if let (Some(journal), None) = (&mut self.journal, &self.tail) {
            journal.add(Checkpoint { input, ..self.reached });
        }
    }

    /// # Errors
    /// When the earlier file has more answers than the input has records, or cannot be stored.
    pub fn finish(mut self) -> Result<()> {
        self.tail.take().map_or(Ok(()), UncheckedTail::finish)?;
        self.checkpoint(None);
        self.out.finish()
    }
}

/// The error for a file that cannot be resumed. Its first `matching_bytes` do match this run.
fn refusal(path: &Path, fault: &str, matching_bytes: u64) -> Error {
    let remedy = match matching_bytes {
        0 => "remove it".into(),
        bytes => format!("cut it to its first {bytes} bytes (truncate -s {bytes})"),
    };
    anyhow!(
        "cannot resume {}: {fault}. The file is unchanged. Give the inputs and flags that wrote it; \
         or, to go on with these, {remedy}",
        path.display()
    )
}
