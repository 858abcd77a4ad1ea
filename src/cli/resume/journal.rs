//! The journal: a hidden file beside an output, which records the puzzles that its bytes answer.
//!
//! Its first line has the version and the flags of the run. Each other line is a checkpoint. A
//! checkpoint is trusted only if the output still matches its checksum. So the journal needs no
//! sync, and losing it costs only time.

use super::checksum::Checksum;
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
const LONGEST_LINE: u64 = 1 << 20;

/// Describes a prefix of the output that ends with a whole answer.
#[derive(Clone, Copy, Default)]
pub(super) struct Checkpoint {
    pub output: Checksum,
    pub answers: Tally,
    pub has_worker_refusals: bool,
    /// The `PuzzleDigest` of the records that the prefix answers.
    pub puzzles: u64,
    /// Set if the prefix ends with the last answer for this input.
    pub input: Option<WholeInput>,
}

/// An input file that was read to its end. The same bytes in the same context give the same records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) struct WholeInput {
    /// A hash of the records before it, and of the settings that it was read with.
    pub context: u64,
    pub checksum: Checksum,
}

impl Checkpoint {
    fn to_line(self) -> String {
        let Self { output: Checksum { bytes, crc }, answers, puzzles, .. } = self;
        let (Tally { solved, unreachable, invalid }, refusals) =
            (answers, u8::from(self.has_worker_refusals));
        let input = self.input.map_or_else(String::new, |WholeInput { context, checksum }| {
            format!("{context} {} {} ", checksum.bytes, checksum.crc)
        });
        // The output's CRC comes last, so that a line that was cut short does not match.
        format!("{input}{solved} {unreachable} {invalid} {refusals} {puzzles} {bytes} {crc}\n")
    }

    fn from_line(line: &str) -> Option<Self> {
        let numbers: Vec<u64> =
            line.split(' ').map(|text| text.parse().ok()).collect::<Option<_>>()?;
        let (input, &[solved, unreachable, invalid, refusals, puzzles, bytes, crc]) =
            numbers.split_last_chunk()?;
        let checksum = |bytes, crc: u64| Some(Checksum { bytes, crc: crc.try_into().ok()? });
        let input = match *input {
            [context, bytes, crc] => Some(WholeInput { context, checksum: checksum(bytes, crc)? }),
            _ => None,
        };
        solved
            .checked_add(unreachable)?
            .checked_add(invalid)
            .filter(|total| (1..bytes).contains(total))?;
        let (output, answers) = (checksum(bytes, crc)?, Tally { solved, unreachable, invalid });
        Some(Self { output, answers, has_worker_refusals: refusals > 0, puzzles, input })
    }
}

pub(in crate::cli) struct Journal {
    path: PathBuf,
    flags: String,
    /// How many bytes of the journal are still valid, and how many bytes of the output they cover.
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

    /// The checkpoints that the output still matches.
    ///
    /// # Errors
    /// When the output was written with other flags, or cannot be read.
    pub(super) fn replay(
        &mut self,
        path: &Path,
        output: &File,
        uses_workers: bool,
    ) -> Result<Vec<Checkpoint>> {
        let (mut kept, mut lines) = (Vec::new(), whole_lines(&self.path));
        let heading = lines.next().unwrap_or_default();
        let Some(flags) = heading.strip_prefix(VERSION) else { return Ok(kept) };
        let (mut found, mut length) = (Checksum::default(), heading.len() + 1);
        for line in lines {
            let Some(next) = Checkpoint::from_line(&line) else { break };
            found = found
                .with(output.take(next.output.bytes.saturating_sub(found.bytes)))
                .with_context(|| format!("cannot read {}", path.display()))?;
            // A puzzle that was too large for a worker may not be too large for this run.
            if found != next.output || next.has_worker_refusals && !uses_workers {
                break;
            }
            if flags != self.flags {
                let fault = format!("it was written with `{flags}`, not `{}`", self.flags);
                return Err(refusal(path, &fault, 0));
            }
            length += line.len() + 1;
            (self.length, self.covered_bytes) = (length as u64, found.bytes);
            kept.push(next);
        }
        Ok(kept)
    }

    pub(super) fn is_due(&self) -> bool {
        self.added_at.is_none_or(|then| then.elapsed() >= Self::INTERVAL)
    }

    /// A failure is only a warning, since the answers themselves are written.
    pub(super) fn add(&mut self, checkpoint: Checkpoint) {
        if checkpoint.output.bytes == self.covered_bytes && checkpoint.input.is_none() {
            return;
        }
        self.added_at = Some(Instant::now());
        match self.append(&checkpoint.to_line()) {
            Ok(()) => self.covered_bytes = checkpoint.output.bytes,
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
