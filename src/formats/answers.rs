//! Writes answers as text, JSON Lines or CSV.

use super::Place;
use crate::puzzle::{Answer, Move, Outcome, Verdict};
use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io::{self, Write};
use std::sync::Arc;

const CSV_COLUMNS: [&str; 17] = [
    "index",
    "id",
    "outcome",
    "move_count",
    "path",
    "reason",
    "error",
    "height",
    "width",
    "source",
    "note",
    "legal",
    "reaches_goal",
    "shortest",
    "failed_move",
    "fault",
    "attempt_error",
];

/// How answers are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AnswerFormat {
    Text,
    Jsonl,
    Csv,
}

/// What an answer says about where its board came from.
pub(crate) struct Origin {
    pub file: Arc<str>,
    pub place: Place,
    /// Height and width, when the board could be read.
    pub size: Option<(u32, u32)>,
    pub note: Option<String>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Line(line) => write!(f, "{}:{line}", self.file),
            Place::Element(index) => write!(f, "{}[{index}]", self.file),
        }
    }
}

/// Text that cannot move the cursor, change colours or reorder what a terminal shows.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub(crate) struct AnswerWriter<W: Write> {
    format: AnswerFormat,
    out: W,
    written: u64,
    source: String,
}

impl<W: Write> AnswerWriter<W> {
    pub fn new(format: AnswerFormat, out: W) -> Self {
        Self { format, out, written: 0, source: String::new() }
    }

    pub fn write(&mut self, origin: &Origin, answer: &Answer) -> io::Result<()> {
        self.source.clear();
        let _ = write!(self.source, "{origin}");
        match self.format {
            AnswerFormat::Text => writeln!(self.out, "{}", text_line(origin, answer))?,
            AnswerFormat::Jsonl => self.write_json(origin, answer)?,
            AnswerFormat::Csv => self.write_csv(origin, answer)?,
        }
        self.written += 1;
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn write_json(&mut self, origin: &Origin, answer: &Answer) -> io::Result<()> {
        let mut json = Object::open(&mut self.out)?;
        json.number("index", self.written)?;
        json.text("id", &answer.id)?;
        json.text("outcome", answer.outcome.name())?;
        match &answer.outcome {
            Outcome::Solved { move_count, path } => {
                json.number("move_count", (*move_count).into())?;
                if let Some(path) = path {
                    let quote = if path.is_empty() { "" } else { "\"" };
                    write!(json.key("path")?, "[{quote}{}{quote}]", joined(path, "\",\""))?;
                }
            }
            Outcome::Unreachable => {}
            Outcome::Invalid(invalid) => {
                json.text("reason", invalid.reason.name())?;
                json.text("error", &format!("{origin}: {invalid}"))?;
            }
        }
        if let Some(verdict) = &answer.verdict {
            let mut inner = Object::open(json.key("verdict")?)?;
            for (key, flag) in flags(verdict) {
                write!(inner.key(key)?, "{flag}")?;
            }
            if let Some(failure) = &verdict.failure {
                inner.number("failed_move", failure.index.into())?;
                inner.text("fault", failure.fault.name())?;
                inner.text("error", &failure.message)?;
            }
            inner.out.write_all(b"}")?;
        }
        if let Some((height, width)) = origin.size {
            json.number("height", height.into())?;
            json.number("width", width.into())?;
        }
        json.text("source", &self.source)?;
        if let Some(note) = &origin.note {
            json.text("note", note)?;
        }
        json.out.write_all(b"}\n")
    }

    fn write_csv(&mut self, origin: &Origin, answer: &Answer) -> io::Result<()> {
        fn shown(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let (path, invalid) = match &answer.outcome {
            Outcome::Solved { path, .. } => (path.as_ref(), None),
            Outcome::Invalid(invalid) => (None, Some(invalid)),
            Outcome::Unreachable => (None, None),
        };
        let failure = answer.verdict.as_ref().and_then(|verdict| verdict.failure.as_ref());
        let flag =
            |index: usize| shown(answer.verdict.as_ref().map(|verdict| flags(verdict)[index].1));
        let row: [String; CSV_COLUMNS.len()] = [
            self.written.to_string(),
            id_as_text(&answer.id),
            answer.outcome.name().into(),
            shown(answer.outcome.move_count()),
            shown(path.map(|path| joined(path, " "))),
            shown(invalid.map(|invalid| invalid.reason.name())),
            no_formula(&shown(invalid.map(|invalid| format!("{origin}: {invalid}")))),
            shown(origin.size.map(|size| size.0)),
            shown(origin.size.map(|size| size.1)),
            no_formula(&self.source),
            no_formula(&shown(origin.note.as_ref())),
            flag(0),
            flag(1),
            flag(2),
            shown(failure.map(|failure| failure.index)),
            shown(failure.map(|failure| failure.fault.name())),
            no_formula(&shown(failure.map(|failure| &failure.message))),
        ];
        let mut csv = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
        if self.written == 0 {
            csv.write_record(CSV_COLUMNS)?;
        }
        csv.write_record(row)?;
        self.out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

/// An answer in words, safe for a terminal.
pub(crate) fn text_line(origin: &Origin, answer: &Answer) -> String {
    let mut line = origin.to_string();
    if !answer.id.is_empty() {
        line += &format!(" {}", answer.id);
    }
    if let Some((height, width)) = origin.size {
        line += &format!(" ({height}x{width})");
    }
    line += &match &answer.outcome {
        Outcome::Solved { move_count, path } => {
            let moves = path
                .as_ref()
                .filter(|path| !path.is_empty())
                .map(|path| format!(": {}", joined(path, " ")));
            format!(
                ": {move_count} move{}{}",
                if *move_count == 1 { "" } else { "s" },
                moves.unwrap_or_default()
            )
        }
        Outcome::Unreachable => ": unreachable".into(),
        Outcome::Invalid(invalid) => format!(": invalid: {invalid}"),
    };
    line += &match &answer.verdict {
        None => String::new(),
        Some(Verdict { failure: Some(failure), .. }) => {
            format!("; the attempt fails: {}", failure.message)
        }
        Some(Verdict { shortest: true, .. }) => "; the attempt is a shortest solution".into(),
        Some(Verdict { reaches_goal: true, .. }) => {
            "; the attempt reaches the goal, but is not shortest".into()
        }
        Some(_) => "; the attempt is legal, but does not end on the goal".into(),
    };
    printable(&line).into_owned()
}

fn flags(verdict: &Verdict) -> [(&'static str, bool); 3] {
    [
        ("legal", verdict.failure.is_none()),
        ("reaches_goal", verdict.reaches_goal),
        ("shortest", verdict.shortest),
    ]
}

fn joined(path: &[Move], separator: &str) -> String {
    let mut text = String::with_capacity(8 * path.len());
    for step in path {
        text.push_str(step.name());
        text.push_str(separator);
    }
    text.truncate(text.len().saturating_sub(separator.len()));
    text
}

/// A leading apostrophe keeps a spreadsheet from running a cell as a formula.
fn no_formula(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@', '\'']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}

/// Also keeps an id from becoming a number, a date or a truth value, as `007` and `MAR1` would.
fn id_as_text(id: &str) -> String {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let lower = id.trim().to_ascii_lowercase();
    let word = lower.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let has_digit = lower.contains(|c: char| c.is_ascii_digit());
    let is_date =
        has_digit && word.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(word));
    let converts = (has_digit && word.is_empty()) || is_date || lower == "true" || lower == "false";
    if converts { format!("'{}", printable(id)) } else { no_formula(id) }
}

/// A JSON object being written.
struct Object<'a, W> {
    out: &'a mut W,
    is_empty: bool,
}

impl<'a, W: Write> Object<'a, W> {
    fn open(out: &'a mut W) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(Self { out, is_empty: true })
    }

    fn key(&mut self, key: &str) -> io::Result<&mut W> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"\"" } else { b",\"" })?;
        self.out.write_all(key.as_bytes())?;
        self.out.write_all(b"\":")?;
        Ok(self.out)
    }

    fn number(&mut self, key: &str, number: u64) -> io::Result<()> {
        self.key(key)?.write_all(itoa::Buffer::new().format(number).as_bytes())
    }

    fn text(&mut self, key: &str, text: &str) -> io::Result<()> {
        let out = self.key(key)?;
        if text.bytes().all(|byte| byte < 0x7F) {
            return Ok(serde_json::to_writer(out, text)?);
        }
        // JSON allows these unescaped, but terminals and line splitters act on them.
        for c in serde_json::to_string(text)?.chars() {
            match c {
                '\u{7F}'..='\u{9F}' | '\u{2028}'..='\u{202E}' => {
                    write!(out, "\\u{:04x}", c as u32)?
                }
                _ => write!(out, "{c}")?,
            }
        }
        Ok(())
    }
}
