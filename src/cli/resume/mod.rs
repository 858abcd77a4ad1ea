//! `solve --resume`: checks an earlier run's answers against this run's records, with no search.
//!
//! From each line it takes only what a search would find, such as the move count, and tests that
//! against the puzzle. It then writes the whole answer as this run would, and compares the bytes.
//! So every field is checked, by the code that writes it.

mod line;

use super::output::{AnswerFormat, AnswerWriter, Entry, Origin};
use super::progress::Tally;
use crate::formats::Record;
use crate::puzzle::{Attempt, Invalid, PuzzleRef};
use crate::search::{Query, Solution};
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use line::{Line, difference};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// More than a line takes beside its path, and more than a move and its pose take.
const BYTES_PER_ANSWER: u64 = 1 << 20;
const BYTES_PER_MOVE: u64 = 80;

/// The file of an earlier run, read an answer at a time.
pub(super) struct EarlierAnswers {
    path: PathBuf,
    file: BufReader<File>,
    /// The latest answer's line, after the header if it has one.
    text: Vec<u8>,
    /// The first line that has not been found right, counted from 1.
    line: u64,
    writer: AnswerWriter,
    /// Whether this run uses workers, which may refuse a puzzle by limits of their own.
    uses_workers: bool,
    /// The answers that were found right, and where they end.
    pub kept: Tally,
    kept_bytes: u64,
}

impl EarlierAnswers {
    /// `writer` is set as this run's is.
    pub fn new(path: &Path, file: File, writer: AnswerWriter, uses_workers: bool) -> Self {
        let file = BufReader::with_capacity(64 << 10, file);
        let (text, kept, kept_bytes) = Default::default();
        Self { path: path.into(), file, text, line: 1, writer, uses_workers, kept, kept_bytes }
    }

    /// Whether the next line answers this record. False when no whole line is left: then a
    /// half-written one has been cut off, and the file is ready for this record's answer.
    ///
    /// # Errors
    /// When it is another answer, or none.
    pub fn has_answer(&mut self, file: &Arc<str>, record: &Record) -> Result<bool> {
        let ends = record.shown_ends();
        let (place, size, note) = (record.place, record.size(), record.note.as_deref());
        let origin = Origin { file, place, size, ends: ends.as_ref(), note };
        // No pose comes twice in a shortest path, and a cell is the first of two poses.
        let cells = size.map_or(0, |(height, width)| u64::from(height) * u64::from(width));
        let most_moves = if record.with_path { 2 * cells } else { 0 };
        let longest = BYTES_PER_ANSWER + BYTES_PER_MOVE * most_moves;

        let (index, header) = (self.writer.index, self.writer.header().unwrap_or_default());
        self.text.clear();
        let mut next = (&mut self.file).take(longest);
        for _ in 0..1 + usize::from(!header.is_empty()) {
            let read = next.read_until(b'\n', &mut self.text);
            read.with_context(|| format!("cannot read {}", self.path.display()))?;
        }
        self.line += u64::from(!header.is_empty() && self.text.starts_with(header.as_bytes()));
        let is_whole = self.text.len() > header.len() && self.text.ends_with(b"\n");
        let is_too_long = !is_whole && next.limit() == 0;
        let fault = match is_whole.then(|| self.keep(header.len(), origin, record)) {
            Some(Ok(())) => return Ok(true),
            Some(Err(fault)) => {
                let line = Line::new(self.writer.format, &self.text[header.len()..]);
                let other = line.other_source(&origin);
                Some(other.map_or(fault, |other| anyhow!("it answers {other:.200}")))
            }
            None => is_too_long.then(|| anyhow!("it is too long")),
        };

        // Even a half-written line must begin as this record's answer does.
        let opening = match self.writer.format {
            AnswerFormat::Csv => format!("{header}{index},"),
            _ => format!("{{\"index\":{index},"),
        };
        match (difference(&self.text, opening.as_bytes()), fault) {
            (Some(difference), _) => {
                Err(self.refusal(format!("is not from this run: {difference}")))
            }
            (None, Some(fault)) => {
                Err(self.refusal(format!("should answer {origin}, but {fault}")))
            }
            (None, None) => {
                self.cut().with_context(|| format!("cannot write {}", self.path.display()))?;
                Ok(false)
            }
        }
    }

    /// At the end of the input, where the file must end too.
    pub fn finish(mut self) -> Result<Tally> {
        match self.file.fill_buf()? {
            [] => Ok(self.kept),
            _ => Err(self.refusal("comes after the end of the input".into())),
        }
    }

    /// Counts the latest line, if it is what this run could write for the record.
    fn keep(&mut self, header_bytes: usize, origin: Origin, record: &Record) -> Result<()> {
        let line = Line::new(self.writer.format, &self.text[header_bytes..]);
        let (id, start, found) = match record.query() {
            Ok(query) => {
                let found = match self.uses_workers.then(|| line.too_large(&origin)).flatten() {
                    Some(message) => Err(Invalid::too_large(message)),
                    None => Ok(claimed_solution(line, query)?),
                };
                (&*record.id, query.puzzle.start(), found)
            }
            Err((id, invalid)) => (id, Default::default(), Err(invalid)),
        };
        let mut rest = &self.text[..];
        let compare = &mut |expected: &[u8]| {
            let Some(after) = rest.strip_prefix(expected) else {
                return Err(io::Error::other(difference(rest, expected).unwrap_or_default()));
            };
            rest = after;
            Ok(())
        };
        self.writer.write(&Entry { origin, id, found: found.as_ref(), start }, compare)?;
        self.writer.flush(compare)?;
        self.kept.count(found.as_ref());
        self.kept_bytes += self.text.len() as u64;
        self.line += 1;
        Ok(())
    }

    fn cut(&mut self) -> io::Result<()> {
        self.file.get_ref().set_len(self.kept_bytes)?;
        self.file.seek(SeekFrom::Start(self.kept_bytes)).map(drop)
    }

    fn refusal(&self, fault: String) -> Error {
        let (line, bytes) = (self.line, self.kept_bytes);
        let remedy = match bytes {
            0 => "remove it".into(),
            _ => format!("cut it to the {bytes} bytes before that line (truncate -s {bytes})"),
        };
        anyhow!(
            "cannot resume {}: line {line} {fault}. The file is unchanged. Give the inputs and \
             flags that wrote it; or, to go on with these, {remedy}",
            self.path.display()
        )
    }
}

/// The solution that a line gives, unless the puzzle rules it out.
fn claimed_solution(line: Line, Query { puzzle, with_path, attempt }: Query) -> Result<Solution> {
    let move_count = line.number("move_count");
    match move_count {
        Some(count) => {
            ensure!(is_possible(puzzle, count), "that puzzle cannot have the move count {count}")
        }
        None if line.is_invalid() => bail!("it is invalid, and that puzzle is valid"),
        None => ensure!(!puzzle.start().covers(puzzle.goal()), "that puzzle starts on its goal"),
    }
    let mut path = None;
    if let (Some(count), true) = (move_count, with_path) {
        let moves = path.insert(line.path());
        ensure!(moves.len() == count as usize, "it has no path of length {count}");
        let replayed = puzzle.grade(&Attempt::from_iter(moves.iter().copied()), None, &|| false);
        ensure!(
            replayed.is_some_and(|path| path.reaches_goal),
            "its path does not solve that puzzle"
        );
    }
    let mut verdict = attempt.and_then(|attempt| puzzle.grade(attempt, move_count, &|| false));
    if let Some(verdict) = &mut verdict {
        verdict.moves_left = line.number("moves_left");
    }
    Ok(Solution { move_count, path, verdict })
}

/// A move brings the robot at most one cell nearer to the goal.
fn is_possible(puzzle: PuzzleRef, move_count: u32) -> bool {
    let goal = puzzle.goal();
    let [first, second] = puzzle
        .start()
        .cells()
        .map(|cell| cell.row.abs_diff(goal.row) + cell.col.abs_diff(goal.col));
    match first.min(second) {
        0 => move_count == 0,
        apart => move_count >= apart && puzzle.board().is_free(goal),
    }
}
