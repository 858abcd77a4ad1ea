//! Handles the tail of an earlier output that no checkpoint covers: its last second, or the whole
//! file if it has no journal.
//!
//! Those puzzles are solved again. But the file might belong to another job, and must then not be
//! overwritten. So each old answer must begin as the new one does, and the new answers wait in a
//! temporary file until all of the old ones have been checked.

use super::refusal;
use crate::cli::output::Opening;
use crate::draw::printable;
use anyhow::{Context, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use tempfile::SpooledTempFile;

/// A crash of the machine can leave NUL bytes in place of the latest writes. A file of only NULs is
/// taken for such a one if it is no longer than this.
const LONGEST_BLANK_FILE: usize = 1 << 20;
const REPLACEMENT_BYTES_IN_MEMORY: usize = 4 << 20;
/// How much of two answers is quoted, before and after the character at which they differ.
const QUOTED_CHARS: usize = 40;

pub(super) struct UncheckedTail {
    path: PathBuf,
    file: BufReader<File>,
    /// The offsets in the file of the tail's start, and of its next answer.
    start: u64,
    offset: u64,
    pub replacement: SpooledTempFile,
}

impl UncheckedTail {
    /// Returns `None` if the file ends at `start`, and leaves the file's offset there.
    pub fn new(path: &Path, mut file: File, start: u64) -> io::Result<Option<Self>> {
        if file.seek(SeekFrom::Start(start))? == file.metadata()?.len() {
            return Ok(None);
        }
        // Beside the output, since the system's temporary folder may be in memory.
        let replacement =
            tempfile::spooled_tempfile_in(REPLACEMENT_BYTES_IN_MEMORY, path.with_file_name("."));
        let file = BufReader::with_capacity(64 << 10, file);
        Ok(Some(Self { path: path.into(), file, start, offset: start, replacement }))
    }

    /// Checks and skips the next old answer, which may be cut short. Returns whether it was the
    /// last.
    ///
    /// # Errors
    /// When it does not begin with `opening`.
    pub fn pass_answer(&mut self, opening: &Opening) -> Result<bool> {
        // Enough for an id that was written with escapes.
        let (found, is_all) = self.peek(8 * opening.text.len())?;
        if !found.starts_with(&opening.text) {
            let (found, expected) = (comparable(&found), comparable(&opening.text));
            let same = found.iter().zip(&expected).take_while(|(one, other)| one == other).count();
            if same < expected.len() && !(same == found.len() && is_all) {
                let around = |text: &[char]| -> String {
                    text.iter()
                        .take(same + QUOTED_CHARS)
                        .skip(same.saturating_sub(QUOTED_CHARS))
                        .collect()
                };
                let (index, found, expected) = (opening.index, around(&found), around(&expected));
                let fault = format!(
                    "for record {index} it has `{found}` where this run writes `{expected}`"
                );
                return Err(refusal(&self.path, &fault, self.offset));
            }
        }
        let mut goes_on = true;
        for _ in 0..opening.lines {
            goes_on =
                goes_on && self.pass_line(opening.is_csv).with_context(|| self.unreadable())?;
        }
        Ok(!goes_on)
    }

    /// Call this at the end of the input. It fails if the old file has further answers.
    pub fn finish(mut self) -> Result<()> {
        match self.peek(QUOTED_CHARS)? {
            (found, true) if found.is_empty() => self.replace(),
            _ => Err(refusal(&self.path, "it goes on after the last record's answer", self.offset)),
        }
    }

    /// Replaces the tail with the new answers, and leaves the file's offset after them.
    pub fn replace(self) -> Result<()> {
        let Self { path, file, start, mut replacement, .. } = self;
        let mut file = file.into_inner();
        let mut copy = || {
            file.set_len(start)?;
            file.seek(SeekFrom::Start(start))?;
            replacement.rewind()?;
            io::copy(&mut BufReader::with_capacity(256 << 10, &mut replacement), &mut file)
        };
        copy().map(drop).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Returns the next bytes without any trailing NULs, and whether the file's answers end with
    /// them.
    fn peek(&mut self, bytes: usize) -> Result<(Vec<u8>, bool)> {
        let (mut found, is_first) = (Vec::new(), self.offset == 0);
        let limit = if is_first { bytes.max(LONGEST_BLANK_FILE) } else { bytes };
        let read = (&mut self.file).take(limit as u64).read_to_end(&mut found);
        read.and_then(|read| self.file.seek_relative(-(read as i64)))
            .with_context(|| self.unreadable())?;
        let text = found.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        if found.len() < limit || !is_first {
            found.truncate(text);
        }
        let is_all = found.len() < limit;
        Ok((found, is_all))
    }

    /// Returns whether another line follows.
    fn pass_line(&mut self, is_csv: bool) -> io::Result<bool> {
        let (mut is_quoted, mut has_passed) = (false, false);
        loop {
            let buffered = self.file.fill_buf()?;
            if has_passed || matches!(buffered, [] | [0, ..]) {
                return Ok(!matches!(buffered, [] | [0, ..]));
            }
            let end = memchr::memchr3_iter(b'\n', b'"', 0, buffered).find(|&at| {
                is_quoted ^= is_csv && buffered[at] == b'"';
                buffered[at] == 0 || buffered[at] == b'\n' && !is_quoted
            });
            has_passed = end.is_some_and(|at| buffered[at] == b'\n');
            let length = end.map_or(buffered.len(), |at| at + usize::from(has_passed));
            self.file.consume(length);
            self.offset += length as u64;
        }
    }

    fn unreadable(&self) -> String {
        format!("cannot read {}", self.path.display())
    }
}

/// Prepares text for comparison. It drops the quoting, which for ids in CSV was different before
/// 0.3.0, and a last character that was cut in two.
fn comparable(text: &[u8]) -> Vec<char> {
    let text = String::from_utf8_lossy(text);
    let text = printable(text.strip_suffix(char::REPLACEMENT_CHARACTER).unwrap_or(&text));
    text.chars().filter(|c| !matches!(c, '\'' | '"')).collect()
}
