//! Writes answers as text, JSON Lines or CSV.

use super::answer_format::{AnswerFormat, CSV_COLUMNS};
use super::csv_row::CsvRow;
use super::json::Json;
use super::keep::KeptNames;
use crate::draw::{in_words, joined, printable};
use crate::formats::{KeptField, Place};
use crate::puzzle::{Cell, Invalid, Move, Pose, Verdict};
use crate::search::Solution;
use std::fmt;
use std::io;
use std::sync::Arc;

/// What an answer says about where its board came from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub file: &'a Arc<str>,
    pub place: Place,
    /// Height and width, when the board could be read.
    pub size: Option<(u32, u32)>,
    /// The start and the goal, if the answer should show them because the input does not.
    pub ends: Option<&'a (Pose, Cell)>,
    pub note: Option<&'a str>,
}

impl fmt::Display for Origin<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Line(line) => write!(f, "{}:{line}", self.file),
            Place::Element(index) => write!(f, "{}[{index}]", self.file),
        }
    }
}

fn outcome_name(found: Result<&Solution, &Invalid>) -> &'static str {
    match found {
        Ok(Solution { move_count: Some(_), .. }) => "solved",
        Ok(_) => "unreachable",
        Err(_) => "invalid",
    }
}

/// One record's answer, with all that is written beside it.
pub(super) struct Entry<'a> {
    pub origin: Origin<'a>,
    pub id: &'a str,
    pub found: Result<&'a Solution, &'a Invalid>,
    /// The puzzle's start, from which a path's poses are counted.
    pub start: Pose,
    pub kept: &'a [KeptField],
}

/// The first bytes of an answer, which are the same in every run and release. They stop before the
/// path, the messages and the input's name. `--resume` compares them with an earlier output.
pub(super) struct Opening {
    pub index: u64,
    pub text: Vec<u8>,
    /// The lines of the whole answer: 2 with a header, and otherwise 1.
    pub lines: usize,
    /// In CSV, a line end between quotes does not end a row.
    pub is_csv: bool,
}

/// Gathers answers in memory, and hands them to a `send` function in large pieces.
pub(super) struct AnswerWriter {
    format: AnswerFormat,
    pub with_poses: bool,
    keep: KeptNames,
    is_for_terminal: bool,
    /// The index of the next answer.
    pub index: u64,
    out: Vec<u8>,
    /// The latest file's name, and the same as JSON without its closing quote.
    file: (Arc<str>, Vec<u8>),
}

impl AnswerWriter {
    pub fn new(
        format: AnswerFormat,
        with_poses: bool,
        keep: KeptNames,
        is_for_terminal: bool,
        index: u64,
    ) -> Self {
        Self {
            format,
            with_poses,
            keep,
            is_for_terminal,
            index,
            out: Vec::new(),
            file: ("".into(), Vec::new()),
        }
    }

    /// Only a run that begins at index 0 has a header, so that a later one can be appended to it.
    #[inline]
    fn is_header_next(&self) -> bool {
        self.format == AnswerFormat::Csv && self.index == 0
    }

    #[cold]
    fn write_header(&mut self) {
        let mut row = CsvRow { out: &mut self.out, is_for_terminal: self.is_for_terminal };
        let own = CSV_COLUMNS.into_iter().chain(self.with_poses.then_some("poses"));
        own.chain(self.keep.names.iter().map(String::as_str)).for_each(|name| _ = row.text(name));
        row.end();
    }

    /// Writes one answer.
    #[inline]
    pub fn write(
        &mut self,
        &Entry { ref origin, id, found, start, kept }: &Entry,
        send: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        self.write_fields(origin, id, found);
        if self.with_poses
            && let Ok(Solution { path: Some(path), .. }) = found
        {
            self.write_poses(start, path, send)?;
        }
        match self.format {
            AnswerFormat::Text => {
                self.keep.write_text(kept, &mut self.out);
                self.out.push(b'\n');
            }
            AnswerFormat::Jsonl => {
                if !kept.is_empty() {
                    self.keep.write_json(kept, &mut Json(&mut self.out));
                }
                Json(&mut self.out).raw("}\n");
            }
            AnswerFormat::Csv => {
                self.out.extend(self.with_poses.then_some(b','));
                let mut row = CsvRow { out: &mut self.out, is_for_terminal: self.is_for_terminal };
                self.keep.write_csv(kept, &mut row);
                row.end();
            }
        }
        self.index += 1;
        self.flush_if_full(send)
    }

    /// The opening that this entry would have as the next answer. Nothing is written.
    pub fn opening(&mut self, &Entry { ref origin, id, found, .. }: &Entry) -> Opening {
        let (start, end) = (self.out.len(), self.write_fields(origin, id, found));
        self.out.truncate(end);
        Opening {
            index: self.index,
            text: self.out.split_off(start),
            lines: 1 + usize::from(self.is_header_next()),
            is_csv: self.format == AnswerFormat::Csv,
        }
    }

    /// Writes all that comes before the poses. Returns where in `out` the `Opening` ends.
    #[inline]
    fn write_fields(
        &mut self,
        origin: &Origin,
        id: &str,
        found: Result<&Solution, &Invalid>,
    ) -> usize {
        match self.format {
            AnswerFormat::Text => {
                self.out.extend(text_line(origin, id, found).bytes());
                self.out.len()
            }
            AnswerFormat::Jsonl => self.write_json(origin, id, found),
            AnswerFormat::Csv => self.write_csv(origin, id, found),
        }
    }

    pub fn flush(&mut self, send: &mut impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let sent = send(&self.out);
        self.out.clear();
        sent
    }

    #[inline]
    fn flush_if_full(&mut self, send: &mut impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        if self.out.len() >= 256 << 10 { self.flush(send) } else { Ok(()) }
    }

    /// A pose takes about 40 bytes, so those of a long path are sent as they are written.
    fn write_poses(
        &mut self,
        start: Pose,
        path: &[Move],
        send: &mut impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut before, between, after) = match self.format {
            AnswerFormat::Text => ("; poses: ", " ", ""),
            AnswerFormat::Jsonl => (",\"poses\":[", ",", "]"),
            AnswerFormat::Csv => ("\"[", ",", "]\""),
        };
        for pose in start.along(path) {
            let mut json = Json(&mut self.out);
            json.raw(std::mem::replace(&mut before, between));
            match self.format {
                AnswerFormat::Text => json.raw(&pose_as_flag(pose)),
                AnswerFormat::Jsonl => json.pose(pose),
                AnswerFormat::Csv => json.pose_quoted_with("\"\"", pose),
            };
            self.flush_if_full(send)?;
        }
        Json(&mut self.out).raw(after);
        Ok(())
    }

    fn write_json(
        &mut self,
        origin: &Origin,
        id: &str,
        found: Result<&Solution, &Invalid>,
    ) -> usize {
        if !Arc::ptr_eq(&self.file.0, origin.file) {
            self.file = (Arc::clone(origin.file), Vec::new());
            Json(&mut self.file.1).text(origin.file).0.pop();
        }
        let (mut json, mut opening_end) = (Json(&mut self.out), None);
        json.raw("{\"index\":").number(self.index).raw(",\"id\":").text(id);
        match found {
            Ok(Solution { move_count: Some(move_count), path, .. }) => {
                json.raw(",\"outcome\":\"solved\",\"move_count\":").number(*move_count);
                if let Some(path) = path {
                    opening_end = Some(json.0.len());
                    json.path(path);
                }
            }
            Ok(_) => drop(json.raw(",\"outcome\":\"unreachable\"")),
            Err(invalid) => {
                json.raw(",\"outcome\":\"invalid\",\"reason\":").text(invalid.reason.name());
                opening_end = Some(json.0.len());
                json.raw(",\"error\":").text(&format!("{origin}: {invalid}"));
            }
        }
        if let Ok(Solution { verdict: Some(verdict), .. }) = found {
            opening_end.get_or_insert(json.0.len());
            for (before, (key, flag)) in
                [",\"verdict\":{", ",", ","].into_iter().zip(flags(verdict))
            {
                json.raw(before).text(key).raw(if flag { ":true" } else { ":false" });
            }
            if let Some(failure) = &verdict.failure {
                json.raw(",\"failed_move\":").number(failure.index);
                json.raw(",\"fault\":").text(failure.fault.name());
                json.raw(",\"error\":").text(&failure.message);
            }
            json.raw(",\"end\":").pose(verdict.end);
            if let Some(moves_left) = verdict.moves_left {
                json.raw(",\"moves_left\":").number(moves_left);
            }
            json.raw("}");
        }
        if let Some((height, width)) = origin.size {
            json.raw(",\"height\":").number(height).raw(",\"width\":").number(width);
        }
        if let Some(&(start, goal)) = origin.ends {
            json.ends(start, goal);
        }
        let opening_end = opening_end.unwrap_or(json.0.len());
        // The same text as `Origin`'s `Display`, which would take longer than all the rest of the
        // answer.
        json.raw(",\"source\":").0.extend_from_slice(&self.file.1);
        match origin.place {
            Place::Line(line) => json.raw(":").number(line).raw("\""),
            Place::Element(index) => json.raw("[").number(index).raw("]\""),
        };
        if let Some(note) = origin.note {
            json.raw(",\"note\":").text(note);
        }
        // The opening includes the next comma, so that it does not end in the middle of a number.
        opening_end + 1
    }

    fn write_csv(
        &mut self,
        origin: &Origin,
        id: &str,
        found: Result<&Solution, &Invalid>,
    ) -> usize {
        let (solution, invalid) = (found.ok(), found.err());
        let path = solution.and_then(|solution| solution.path.as_ref());
        let verdict = solution.and_then(|solution| solution.verdict.as_ref());
        let failure = verdict.and_then(|verdict| verdict.failure.as_ref());
        let end = verdict.map(|verdict| verdict.end);
        let ((height, width), (start, goal)) = (origin.size.unzip(), origin.ends.copied().unzip());

        if self.is_header_next() {
            self.write_header();
        }
        let mut row = CsvRow { out: &mut self.out, is_for_terminal: self.is_for_terminal };
        row.number(Some(self.index)).text(id).word(Some(outcome_name(found)));
        row.number(solution.and_then(|solution| solution.move_count));
        let before_path = path.map(|_| row.out.len());
        row.word(path.map(|path| joined(path, " ")).as_deref());
        row.word(invalid.map(|invalid| invalid.reason.name()));
        let before_error = invalid.map(|_| row.out.len());
        row.message(invalid.map(|invalid| format!("{origin}: {invalid}")).as_deref());
        row.number(height).number(width);
        let opening_end = before_path.or(before_error).unwrap_or(row.out.len());
        row.message(Some(&origin.to_string())).message(origin.note);
        for index in 0..3 {
            row.flag(verdict.map(|verdict| flags(verdict)[index].1));
        }
        row.number(failure.map(|failure| failure.index));
        row.word(failure.map(|failure| failure.fault.name()));
        row.message(failure.map(|failure| &*failure.message));
        row.number(end.map(|end| end.row)).number(end.map(|end| end.col));
        row.flag(end.map(|end| end.vertical));
        row.number(verdict.and_then(|verdict| verdict.moves_left));
        row.number(start.map(|start| start.row)).number(start.map(|start| start.col));
        row.flag(start.map(|start| start.vertical));
        row.number(goal.map(|goal| goal.row)).number(goal.map(|goal| goal.col));
        opening_end
    }
}

/// An answer in words, safe for a terminal.
pub(super) fn text_line(origin: &Origin, id: &str, found: Result<&Solution, &Invalid>) -> String {
    let mut line = origin.to_string();
    if !id.is_empty() {
        line += &format!(" {id}");
    }
    if let Some((height, width)) = origin.size {
        line += &format!(" ({height}x{width})");
    }
    if let Some((start, goal)) = origin.ends {
        line += &format!(" from {} to {},{}", pose_as_flag(*start), goal.row, goal.col);
    }
    format!("{}: {}", printable(&line), in_words(found))
}

/// A pose in the form that `--start` takes.
fn pose_as_flag(Pose { row, col, vertical }: Pose) -> String {
    format!("{row},{col},{}", if vertical { 'v' } else { 'h' })
}

fn flags(verdict: &Verdict) -> [(&'static str, bool); 3] {
    [
        ("legal", verdict.failure.is_none()),
        ("reaches_goal", verdict.reaches_goal),
        ("shortest", verdict.shortest),
    ]
}
