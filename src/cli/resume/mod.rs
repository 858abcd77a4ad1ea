//! `solve --resume`. An earlier answer is kept only when it is known to be this run's.
//!
//! While `solve` writes a file, it adds a checkpoint to a `journal` about once a second. A later run
//! keeps the answers up to the last checkpoint that matches the file. The writing thread checks the
//! file's bytes, while the reading thread checks the `puzzles` and passes over them. Whatever follows
//! that checkpoint is `leftover`, and is solved again. The file is not changed until all of this has
//! passed.

mod journal;
mod leftover;
mod puzzles;

pub(super) use journal::Journal;
pub(super) use puzzles::PuzzleDigest;

use super::destination::Output;
use super::output::Opening;
use super::progress::Tally;
use anyhow::{Context, Error, Result, anyhow};
use journal::Checkpoint;
use leftover::Leftover;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

/// Where `solve` writes its answers.
pub(super) struct AnswerOutput {
    out: Output,
    /// `None` when the output cannot be resumed.
    journal: Option<Journal>,
    /// While there is one, the answers go there and not to `out`.
    leftover: Option<Leftover>,
    /// How far the answers have come.
    reached: Checkpoint,
}

/// The file of an earlier run, which has yet to be checked.
pub(super) struct EarlierRun {
    path: PathBuf,
    file: File,
    to_reader: mpsc::Sender<Checkpoint>,
}

impl EarlierRun {
    /// The digest is for the reading thread.
    pub fn new(path: &Path, file: File) -> (Self, PuzzleDigest) {
        let (to_reader, checkpoints) = mpsc::channel();
        (Self { path: path.into(), file, to_reader }, PuzzleDigest::resuming(path, checkpoints))
    }
}

impl AnswerOutput {
    pub fn new(out: Output, journal: Option<Journal>) -> Self {
        Self { out, journal, leftover: None, reached: Checkpoint::default() }
    }

    /// Finds the answers that the journal vouches for, and returns their tally.
    pub fn resume(&mut self, earlier: EarlierRun, uses_workers: bool) -> Result<Tally> {
        let EarlierRun { path, file, to_reader } = earlier;
        if let Some(journal) = &mut self.journal {
            self.reached = journal.replay(&path, &file, |checkpoint| {
                // A puzzle that was too large for a worker may not be too large for this run.
                (uses_workers || !checkpoint.has_worker_refusals)
                    && to_reader.send(checkpoint).is_ok()
            })?;
        }
        let leftover = Leftover::new(&path, file, self.reached.bytes);
        self.leftover = leftover.with_context(|| format!("cannot read {}", path.display()))?;
        Ok(self.reached.answers)
    }

    /// Whether each answer must be shown to `compare` before it is written.
    #[inline]
    pub fn has_leftover(&self) -> bool {
        self.leftover.is_some()
    }

    /// # Errors
    /// When the file has another answer in this one's place.
    pub fn compare(&mut self, opening: &Opening) -> Result<()> {
        if let Some(leftover) = &mut self.leftover
            && leftover.pass_answer(opening)?
        {
            self.leftover.take().map_or(Ok(()), Leftover::replace)?;
        }
        Ok(())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.journal.is_some() {
            self.reached.add_bytes(bytes);
        }
        match &mut self.leftover {
            Some(leftover) => leftover.replacement.write_all(bytes),
            None => self.out.write_all(bytes).and_then(|()| self.out.flush()),
        }
    }

    /// All that was written are the answers to the puzzles with this digest.
    pub fn reach(&mut self, answers: Tally, puzzles: u64, has_worker_refusals: bool) {
        (self.reached.answers, self.reached.puzzles) = (answers, puzzles);
        self.reached.has_worker_refusals |= has_worker_refusals;
    }

    /// Adds a checkpoint to the journal, if one is due or this `is_last`.
    pub fn checkpoint(&mut self, is_last: bool) {
        if let (Some(journal), None) = (&mut self.journal, &self.leftover)
            && (is_last || journal.is_due(self.reached.bytes))
        {
            journal.add(self.reached);
        }
    }

    /// # Errors
    /// When the earlier file has more answers than the input has records, or cannot be stored.
    pub fn finish(mut self) -> Result<()> {
        self.leftover.take().map_or(Ok(()), Leftover::finish)?;
        self.checkpoint(true);
        self.out.finish()
    }
}

/// The first `sound_bytes` of the file would serve this run.
fn refusal(path: &Path, fault: &str, sound_bytes: u64) -> Error {
    let remedy = match sound_bytes {
        0 => "remove it".into(),
        bytes => format!("cut it to its first {bytes} bytes (truncate -s {bytes})"),
    };
    anyhow!(
        "cannot resume {}: {fault}. The file is unchanged. Give the inputs and flags that wrote it; \
         or, to go on with these, {remedy}",
        path.display()
    )
}
