//! Finds numbers outside any board or record that could be a start, a goal or an edit to a board.
//!
//! Two whole numbers are *together* if they are inside one bracket, or have only commas, spaces and
//! brackets between them. Numbers on different sides of a board are never together, so a board may
//! have a label and an expected answer. A single number matters only under a name such as `goal_x`.

use super::end_names::{End, Name};
use super::ends::{Kind, Size, Unread};
use super::flat::Sides;
use super::record::Record;
use super::value::{Item, Value, items};
use super::words::with_plain_signs;
use crate::puzzle::Invalid;
use arrayvec::ArrayVec;
use std::ops::RangeBounds;

const MEANINGS: &str = "a start, a goal or an edit";
/// Past this many runs between two boards, further numbers join the last one.
const MOST_RUNS: usize = 32;
/// A run keeps no more numbers than this, which is already more than a size, a start and a goal.
const LONGEST_RUN: usize = 7;

/// Numbers that are together, or one alone.
struct Run {
    numbers: ArrayVec<i64, LONGEST_RUN>,
    line: u64,
    position: u64,
    depth: usize,
    /// What the words before the run mean, and those words if they make a single number matter.
    name: Option<Name>,
    words: Option<Vec<u8>>,
}

/// Scans some text for such numbers, a token at a time.
#[derive(Default)]
pub(super) struct Numbers {
    /// The line and the position of the latest token, which the reader sets.
    pub line: u64,
    pub position: u64,
    /// The brackets that are open.
    pub depth: usize,
    /// A bit for each of those, the innermost lowest: set for a list, and clear for braces.
    lists: u64,
    runs: Vec<Run>,
    /// Whether the next number may join the last run. The end of a board clears it.
    pub is_joining: bool,
    /// The latest words, which may name what comes next, and whether `=` or `:` has followed.
    words: Vec<u8>,
    pub is_assigned: bool,
    pub sides: Sides,
}

impl Numbers {
    /// Whether a line has any numbers that could be a start, a goal or an edit.
    pub fn are_in(text: &[u8]) -> bool {
        let mut numbers = Self::default();
        numbers.read_title(0, &text[..text.len().min(1024)]);
        !numbers.take().is_empty()
    }

    /// Scans a line of words around a grid or a table.
    pub fn read_title(&mut self, line: u64, text: &[u8]) {
        (self.line, self.depth, self.is_joining) = (line, 0, false);
        self.read_text(text);
        // A value may stand under its name.
        if !text.trim_ascii().ends_with(b":") {
            self.forget_words();
        }
    }

    /// Scans text that is not parsed as code. There, a name needs no `=` before its value.
    pub fn read_text(&mut self, text: &[u8]) {
        let mut text = with_plain_signs(text);
        text.retain(|byte| !b"\"'!".contains(byte));
        for item in items(&text) {
            self.is_assigned = true;
            match item {
                Item::Open => self.open(b'('),
                Item::Close => self.close(),
                Item::Key(word) | Item::Call(word) => self.name(word),
                Item::Scalar(word) => self.word(word),
                Item::Null => {}
            }
        }
    }

    pub fn open(&mut self, bracket: u8) {
        self.words.truncate(if self.is_assigned { usize::MAX } else { 0 });
        (self.depth, self.lists) = (self.depth + 1, self.lists << 1 | u64::from(bracket != b'{'));
    }

    pub fn close(&mut self) {
        (self.depth, self.lists) = (self.depth.saturating_sub(1), self.lists >> 1);
    }

    /// Takes a row of cells at once.
    pub fn add_cells(&mut self, cells: &[u8]) {
        let is_full = |run: &Run| run.depth == self.depth && run.numbers.is_full();
        let is_needed = !(self.is_joining && self.runs.last().is_some_and(is_full));
        for cell in cells.iter().take(if is_needed { LONGEST_RUN } else { 0 }) {
            self.number((cell & 1).into(), None, None);
        }
    }

    /// Takes a word, or a number as it is written.
    pub fn word(&mut self, word: &[u8]) {
        // Most are a board's cells, or a program's words.
        if let ([digit @ b'0'..=b'9'], false) = (word, self.is_assigned) {
            return self.number((digit - b'0').into(), None, None);
        }
        let value = Value::Word(word.into());
        if value.number().is_none() && !(self.is_assigned && value.is_vertical().is_some()) {
            return self.name(word);
        }
        let name = self.named();
        // A start's row or column of 0 is the default, and changes nothing.
        let is_usual = |name: Name| (name.end, word) == (End::Start, b"0");
        let is_given = name.is_some_and(|name| name.is_given_by(&value) && !is_usual(name));
        let Some(number) = value.whole().or(is_given.then_some(1)) else { return self.name(word) };
        self.sides.add(self.words.rsplit(|&byte| byte == b' ').next().unwrap_or_default(), &value);
        let words = is_given.then(|| self.words.trim_ascii().to_vec());
        self.number(number, name, words);
    }

    #[inline]
    fn number(&mut self, number: i64, name: Option<Name>, words: Option<Vec<u8>>) {
        let Self { line, position, depth, .. } = *self;
        let is_full = self.runs.len() >= MOST_RUNS;
        match self.runs.last_mut() {
            Some(run) if is_full || self.is_joining && run.depth == depth => {
                _ = run.numbers.try_push(number)
            }
            _ => {
                self.runs.pop_if(|last| last.numbers.len() < 2 && last.words.is_none());
                let numbers = [number].into_iter().collect();
                self.runs.push(Run { numbers, line, position, depth, name, words });
            }
        }
        self.is_joining = true;
        self.forget_words();
    }

    fn name(&mut self, word: &[u8]) {
        self.words.truncate(if self.words.len() > 64 { 0 } else { 64 });
        self.words.extend(b" ".iter().chain(word.iter().take(64)));
        self.is_joining &= self.depth > 0;
    }

    /// Handles any punctuation but a comma. Only after `=` and `:` do the preceding words still
    /// name the next value.
    pub fn sign(&mut self, is_assignment: bool) {
        self.words.truncate(if is_assignment { usize::MAX } else { 0 });
        (self.is_assigned, self.is_joining) = (is_assignment, self.is_joining && self.depth > 0);
    }

    /// Handles a semicolon or a line end. Inside a list, it does not separate the numbers.
    pub fn end_statement(&mut self) {
        self.is_joining &= self.lists & 1 == 1;
        self.forget_words();
    }

    pub fn forget_words(&mut self) {
        self.words.clear();
        self.is_assigned = false;
    }

    /// What the latest words mean: one of them, perhaps with the last, as in `goal.row`.
    pub fn named(&self) -> Option<Name> {
        let words = self.words.rsplit(|&byte| byte == b' ').filter(|word| !word.is_empty());
        let last = words.clone().next().filter(|_| self.is_assigned)?;
        let with_last = |word: &[u8]| Name::of(&[word, b" ", last].concat());
        words.clone().skip(1).find_map(with_last).or_else(|| words.clone().find_map(Name::of))
    }

    /// Discards the numbers in brackets that have turned out to belong to a board or a record.
    pub fn forget(&mut self, positions: impl RangeBounds<u64>) {
        self.runs.retain(|run| run.depth == 0 || !positions.contains(&run.position));
    }

    /// Discards the latest run of numbers.
    pub fn forget_last(&mut self) {
        self.runs.pop_if(|_| self.is_joining);
    }

    /// Returns all that was found since the last call. A line may have a size and then a start, so
    /// each pair is returned separately.
    pub fn take(&mut self) -> Vec<Unread> {
        let mut unread = Vec::new();
        for Run { numbers, line, name, words, .. } in self.runs.drain(..) {
            let end = name.map(|name| name.end);
            let found = |pair| {
                let shown = Vec::from_iter(numbers.iter().map(i64::to_string)).join(", ");
                let fault = format!("the numbers {shown} on line {line} could be {MEANINGS}");
                Unread { kind: Kind::Numbers(pair), end, fault: Invalid::malformed(fault) }
            };
            match (numbers.as_chunks(), name.zip(words)) {
                (([], _), None) => {}
                (([], _), Some((mut name, words))) => {
                    // A start's short name counts even alone, since its partner may have been a 0,
                    // which is not kept.
                    name.is_short &= name.end == End::Goal;
                    unread.push(Unread::part(name, &words, &format!(" on line {line}")));
                }
                ((pairs, []), _) => unread.extend(pairs.iter().copied().map(Some).map(found)),
                _ => unread.push(found(None)),
            }
        }
        unread
    }

    /// For titles that come after a board of this size was answered: returns an invalid record if
    /// they would have made that board invalid. `is_replaced` says whether flags give the start and
    /// the goal.
    pub fn too_late(&mut self, size: Size, is_replaced: [bool; 2]) -> Option<Record<'static>> {
        let unread = self.take();
        let fault = &Unread::refusing(&unread, size, [false; 2], is_replaced).first()?.fault;
        let cause = format!("{fault}; no board got it, so remove it and give --start or --goal");
        Some(Record::malformed(self.line, cause))
    }
}
