//! The hidden file beside an output that says which puzzles its bytes answer.
//!
//! Its first line has the version and the flags of the run. Each other line is a checkpoint. A
//! checkpoint is believed only if the output still has the checksum that it gives, so the journal
//! needs no sync, and losing it costs only time.

use super::refusal;
use crate::cli::progress::Tally;
use crate::cli::tell;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Another version may read or answer a record differently, so its journal is ignored.
const VERSION: &str = concat!("blockmove ", env!("CARGO_PKG_VERSION"), " ");
/// A fast job gets more checkpoints, so that the next run can check its output and input side by side.
const MOST_UNCOVERED_BYTES: u64 = 16 << 20;
const LONGEST_LINE: u64 = 1 << 20;

/// A beginning of the output, which holds whole answers.
#[derive(Clone, Copy, Default)]
pub(in crate::cli) struct Checkpoint {
    pub answers: Tally,
    pub has_worker_refusals: bool,
    /// The `PuzzleDigest` of the records that they answer.
    pub puzzles: u64,
    pub bytes: u64,
    checksum: u32,
}

impl Checkpoint {
    pub fn add_bytes(&mut self, bytes: &[u8]) {
        let mut crc = crc32fast::Hasher::new_with_initial(self.checksum);
        crc.update(bytes);
        (self.bytes, self.checksum) = (self.bytes + bytes.len() as u64, crc.finalize());
    }

    fn to_line(self) -> String {
        let Self {
            answers: Tally { solved, unreachable, invalid }, puzzles, bytes, checksum, ..
        } = self;
        let refusals = u8::from(self.has_worker_refusals);
        format!("{solved} {unreachable} {invalid} {refusals} {puzzles} {bytes} {checksum}\n")
    }

    fn from_line(line: &str) -> Option<Self> {
        let numbers: Option<Vec<u64>> = line.split(' ').map(|number| number.parse().ok()).collect();
        let [solved, unreachable, invalid, refusals, puzzles, bytes, checksum] = numbers?[..]
        else {
            return None;
        };
        // An answer takes many bytes.
        solved.checked_add(unreachable)?.checked_add(invalid).filter(|&total| total < bytes)?;
        let (answers, checksum) =
            (Tally { solved, unreachable, invalid }, checksum.try_into().ok()?);
        Some(Self { answers, has_worker_refusals: refusals > 0, puzzles, bytes, checksum })
    }
}

pub(in crate::cli) struct Journal {
    path: PathBuf,
    flags: String,
    /// How much of it still holds, and how much of the output that covers.
    length: u64,
    covered_bytes: u64,
    added_at: Option<Instant>,
    has_warned: bool,
}

impl Journal {
    pub const INTERVAL: Duration = Duration::from_secs(1);

    /// `flags` are those that change how an answer is written, on one line.
    pub fn beside(output: &Path, flags: String) -> Option<Self> {
        let output = output.canonicalize().ok()?;
        let name = [".".as_ref(), output.file_name()?, ".journal".as_ref()];
        let path = output.with_file_name(OsString::from_iter(name));
        Some(Self { path, flags, length: 0, covered_bytes: 0, added_at: None, has_warned: false })
    }

    /// Hands `accept` each checkpoint that the output still matches, and returns the last that it
    /// accepted.
    ///
    /// # Errors
    /// When the output was written with other flags, or cannot be read.
    pub(super) fn replay(
        &mut self,
        output_path: &Path,
        output: &File,
        mut accept: impl FnMut(Checkpoint) -> bool,
    ) -> Result<Checkpoint> {
        let (mut kept, mut lines) = (Checkpoint::default(), whole_lines(&self.path));
        let heading = lines.next().unwrap_or_default();
        let Some(flags) = heading.strip_prefix(VERSION) else { return Ok(kept) };
        let (mut output, mut length) =
            (BufReader::with_capacity(256 << 10, output), heading.len() + 1);
        for line in lines {
            let is_later = |next: &Checkpoint| next.answers.total() > kept.answers.total();
            let Some(next) = Checkpoint::from_line(&line).filter(is_later) else { break };
            let found = read_on(kept, &mut output, next.bytes)
                .with_context(|| format!("cannot read {}", output_path.display()))?;
            if (found.bytes, found.checksum) != (next.bytes, next.checksum) {
                break;
            }
            if flags != self.flags {
                let fault = format!("it was written with `{flags}`, not `{}`", self.flags);
                return Err(refusal(output_path, &fault, 0));
            }
            if !accept(next) {
                break;
            }
            (kept, length) = (next, length + line.len() + 1);
            (self.length, self.covered_bytes) = (length as u64, kept.bytes);
        }
        Ok(kept)
    }

    pub(super) fn is_due(&self, bytes: u64) -> bool {
        bytes - self.covered_bytes >= MOST_UNCOVERED_BYTES
            || self.added_at.is_none_or(|then| then.elapsed() >= Self::INTERVAL)
    }

    /// A failure is only a warning, since the answers themselves are written.
    pub(super) fn add(&mut self, checkpoint: Checkpoint) {
        if checkpoint.bytes == self.covered_bytes {
            return;
        }
        self.added_at = Some(Instant::now());
        match self.append(&checkpoint.to_line()) {
            Ok(()) => self.covered_bytes = checkpoint.bytes,
            Err(_) if self.has_warned => {}
            Err(error) => {
                self.has_warned = true;
                tell(format_args!(
                    "warning: cannot write {}, so --resume would solve these puzzles again: {error}",
                    self.path.display()
                ));
            }
        }
    }

    fn append(&mut self, line: &str) -> io::Result<()> {
        let mut file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        file.set_len(self.length)?;
        file.seek(SeekFrom::End(0))?;
        let heading = (self.length == 0).then(|| format!("{VERSION}{}\n", self.flags));
        let text = heading.unwrap_or_default() + line;
        file.write_all(text.as_bytes()).map(|()| self.length += text.len() as u64)
    }
}

/// The lines of a file without their line ends, up to the first that is cut short or cannot be read.
fn whole_lines(path: &Path) -> impl Iterator<Item = String> + use<> {
    let mut file = File::open(path).ok().map(BufReader::new);
    std::iter::from_fn(move || {
        let mut line = String::new();
        file.as_mut()?.take(LONGEST_LINE).read_line(&mut line).ok()?;
        (line.pop()? == '\n').then_some(line)
    })
}

/// Adds the output's next bytes, until there are `bytes` in all or the output ends.
fn read_on(mut from: Checkpoint, output: &mut impl BufRead, bytes: u64) -> io::Result<Checkpoint> {
    let mut part = output.take(bytes.saturating_sub(from.bytes));
    while let buffered @ [_, ..] = part.fill_buf()? {
        from.add_bytes(buffered);
        let length = buffered.len();
        part.consume(length);
    }
    Ok(from)
}
