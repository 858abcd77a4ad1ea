//! A running hash of the records that were read, and its comparison with an earlier run's.

use super::journal::Checkpoint;
use super::refusal;
use crate::formats::Record;
use anyhow::Result;
use foldhash::quality::{FixedState, FoldHasher};
use std::hash::{BuildHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

/// It covers all that an answer depends on, except the name of the input's file.
pub(in crate::cli) struct PuzzleDigest {
    hasher: FoldHasher,
    /// `None` once the records are past the earlier run's checkpoints.
    earlier: Option<EarlierPuzzles>,
}

struct EarlierPuzzles {
    output: PathBuf,
    checkpoints: Receiver<Checkpoint>,
    /// The latest checkpoint that the records matched, and the one that they have yet to reach.
    matched: Checkpoint,
    next: Option<Checkpoint>,
    records: u64,
}

impl PuzzleDigest {
    pub fn new() -> Self {
        Self { hasher: FixedState::default().build_hasher(), earlier: None }
    }

    pub(super) fn resuming(output: &Path, checkpoints: Receiver<Checkpoint>) -> Self {
        let (output, matched) = (output.into(), Checkpoint::default());
        let earlier = EarlierPuzzles { output, checkpoints, matched, next: None, records: 0 };
        Self { earlier: Some(earlier), ..Self::new() }
    }

    /// Returns the digest so far; or `None` if the earlier run has answered this record.
    ///
    /// # Errors
    /// When that run answered other records.
    #[inline]
    pub fn add(&mut self, record: &Record) -> Result<Option<u64>> {
        record.hash(&mut self.hasher);
        let Some(earlier) = &mut self.earlier else { return Ok(Some(self.hasher.finish())) };
        let Some(next) = earlier.next_checkpoint() else {
            self.earlier = None;
            return Ok(Some(self.hasher.finish()));
        };
        let (total, puzzles) = (next.answers.total(), next.puzzles);
        earlier.records += 1;
        if earlier.records == total {
            if puzzles != self.hasher.finish() {
                return Err(earlier.refusal(&format!(
                    "it answers other puzzles, somewhere up to its answer number {total}; an input \
                     has changed, or so has --board, --start, --goal or --invert"
                )));
            }
            earlier.matched = earlier.next.take().unwrap_or_default();
        }
        Ok(None)
    }

    /// At the end of the input.
    pub fn finish(self) -> Result<()> {
        let Some(mut earlier) = self.earlier else { return Ok(()) };
        if earlier.next_checkpoint().is_none() {
            return Ok(());
        }
        let fault = format!("it has more answers than this run has records ({})", earlier.records);
        Err(earlier.refusal(&fault))
    }
}

impl EarlierPuzzles {
    /// It waits until the output has been checked that far.
    #[inline]
    fn next_checkpoint(&mut self) -> Option<&Checkpoint> {
        if self.next.is_none() {
            self.next = self.checkpoints.recv().ok();
        }
        self.next.as_ref()
    }

    fn refusal(&self, fault: &str) -> anyhow::Error {
        refusal(&self.output, fault, self.matched.bytes)
    }
}
