//! A running hash of the records that were read, and its comparison with an earlier run's.

use super::checksum::Checksum;
use super::journal::{Checkpoint, WholeInput};
use super::refusal;
use crate::formats::{Reader, Record};
use anyhow::Result;
use foldhash::quality::FixedState;
use std::collections::VecDeque;
use std::fs::File;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

/// A smaller input is quick to read again, and a checkpoint after each would make batches small.
const LEAST_WHOLE_INPUT_BYTES: u64 = 256 << 10;

/// A hash of all that the answers so far depend on, except the names of the input files.
#[derive(Default)]
pub(in crate::cli) struct PuzzleDigest {
    digest: u64,
    records: u64,
    output: PathBuf,
    /// The earlier run's checkpoints that this run has not reached yet, and the last one that it
    /// matched.
    ahead: VecDeque<Checkpoint>,
    matched: Checkpoint,
}

impl PuzzleDigest {
    pub(super) fn resuming(output: &Path, checkpoints: Vec<Checkpoint>) -> Self {
        Self { output: output.into(), ahead: checkpoints.into(), ..Self::default() }
    }

    /// Adds a record. Returns the digest so far, or `None` if the earlier run has answered this
    /// record.
    ///
    /// # Errors
    /// When the earlier run answered different records.
    #[inline]
    pub fn add(&mut self, record: &Record) -> Result<Option<u64>> {
        self.digest = FixedState::with_seed(self.digest).hash_one(record);
        self.records += 1;
        if self.ahead.is_empty() {
            return Ok(Some(self.digest));
        }
        while let Some(&next) =
            self.ahead.front().filter(|next| next.answers.total() == self.records)
        {
            if next.puzzles != self.digest {
                return Err(self.refusal(&format!(
                    "it answers other puzzles, somewhere up to its answer number {}; an input has \
                     changed, or so has --board, --start, --goal or --invert",
                    self.records
                )));
            }
            self.matched = next;
            self.ahead.pop_front();
        }
        Ok(None)
    }

    /// The `WholeInput::context` of the next input, if that is a large file.
    pub fn context(&self, input: &Path, reader: &Reader) -> Option<u64> {
        let file = input.metadata().ok().filter(|found| found.is_file() && input != "-")?;
        let context = (self.records, self.digest, reader.settings(), file.len());
        (file.len() >= LEAST_WHOLE_INPUT_BYTES).then(|| FixedState::default().hash_one(context))
    }

    /// Skips the next input without parsing it, if the earlier run answered all of the same bytes.
    /// Returns their checksum if so.
    pub fn pass_over(&mut self, input: &Path, context: u64) -> Option<Checksum> {
        let is_its_end = |end: &Checkpoint| end.input.is_some_and(|whole| whole.context == context);
        let at = self.ahead.iter().position(is_its_end)?;
        let checksum = File::open(input).and_then(|file| Checksum::default().with(file)).ok()?;
        (self.ahead[at].input == Some(WholeInput { context, checksum })).then_some(())?;
        self.matched = self.ahead.drain(..=at).next_back()?;
        (self.records, self.digest) = (self.matched.answers.total(), self.matched.puzzles);
        Some(checksum)
    }

    /// Call this at the end of the input. It fails if the earlier run answered more records.
    pub fn finish(self) -> Result<()> {
        let fault = format!("it has more answers than this run has records ({})", self.records);
        if self.ahead.is_empty() { Ok(()) } else { Err(self.refusal(&fault)) }
    }

    fn refusal(&self, fault: &str) -> anyhow::Error {
        refusal(&self.output, fault, self.matched.output.bytes)
    }
}
