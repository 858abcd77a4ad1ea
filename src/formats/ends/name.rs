//! Which names mean a start or a goal, or a part of one.

use super::End::{self, Goal, Start};
use crate::formats::value::{is_near, plain};
use Clarity::{Clear, Vague};

/// The part of an end that a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    Whole,
    /// The row (0) or the column (1).
    Axis(usize),
    /// x (0) or y (1), which people mean in either order.
    XOrY(usize),
    /// Whether a start is vertical.
    Vertical {
        /// False for a name that asks the opposite.
        if_true: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Clarity {
    Clear,
    Vague,
}

/// What a key, a column or a variable is called after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// The end that it is for.
    pub end: End,
    /// How much of that it gives.
    pub part: Part,
    /// Whether it is one of the names that are read. Any other is refused.
    pub is_read: bool,
    /// The word in it that means the end: empty for `vertical`, and a letter for `gx`.
    pub(super) word: &'static str,
    /// Whether one whole number under it could be a cell's index. Under `target` that is a label.
    pub(super) takes_index: bool,
    /// Whether it is only one typing error away from `start` or `goal`.
    pub(super) is_misspelt: bool,
}

const VERTICAL: Part = Part::Vertical { if_true: true };

const READ: [(&str, End, Part); 9] = [
    ("start", Start, Part::Whole),
    ("startrow", Start, Part::Axis(0)),
    ("startcol", Start, Part::Axis(1)),
    ("startcolumn", Start, Part::Axis(1)),
    ("startvertical", Start, VERTICAL),
    ("goal", Goal, Part::Whole),
    ("goalrow", Goal, Part::Axis(0)),
    ("goalcol", Goal, Part::Axis(1)),
    ("goalcolumn", Goal, Part::Axis(1)),
];

/// The words for an end, and whether other words may come before them, as in `robot_goal`. The
/// vague ones have other meanings too, so they count only as a name's first word.
#[rustfmt::skip]
const WORDS: [(End, Clarity, &[&str]); 4] = [
    (Start, Clear, &[
        "start", "source", "src", "origin", "begin", "init", "initial", "entrance", "entry", "spawn",
        "departure",
    ]),
    (Goal, Clear, &[
        "goal", "end", "target", "tgt", "dest", "destination", "dst", "finish", "final", "exit",
        "sink", "arrival", "objective",
    ]),
    (Start, Vague, &[
        "robot", "agent", "player", "pos", "pose", "position", "location", "current", "from",
    ]),
    (Goal, Vague, &["to"]),
];
/// For each byte, a bit for each letter that follows it at the start of one of `WORDS`. A program's
/// every word is looked up, and this turns nearly all away.
const SECOND_LETTERS: [u32; 256] = {
    let (mut table, mut group) = ([0; 256], 0);
    while group < WORDS.len() {
        let mut words = WORDS[group].2;
        while let [word, rest @ ..] = words {
            table[word.as_bytes()[0] as usize] |= 1 << (word.as_bytes()[1] % 32);
            words = rest;
        }
        group += 1;
    }
    table
};
/// The first letters of names such as `gx` and `sr`.
const LETTERS: [(&str, End); 4] = [("s", Start), ("g", Goal), ("e", Goal), ("t", Goal)];
/// After one of these, a name is that of something else, as in `path_to_goal`.
const PREPOSITIONS: [&str; 9] = ["to", "from", "at", "is", "has", "near", "of", "per", "by"];
/// These may follow the end's word, as in `starting_cells`.
#[rustfmt::skip]
const PLACES: [&str; 18] = [
    "s", "ing", "pos", "pose", "position", "cell", "point", "pt", "loc", "location", "coord",
    "coordinate", "state", "square", "tile", "node", "index", "idx",
];
const PARTS: [(&str, Part); 15] = [
    ("row", Part::Axis(0)),
    ("r", Part::Axis(0)),
    ("i", Part::Axis(0)),
    ("col", Part::Axis(1)),
    ("column", Part::Axis(1)),
    ("c", Part::Axis(1)),
    ("j", Part::Axis(1)),
    ("x", Part::XOrY(0)),
    ("y", Part::XOrY(1)),
    ("vertical", VERTICAL),
    ("isvertical", VERTICAL),
    ("orientation", VERTICAL),
    ("dir", VERTICAL),
    ("direction", VERTICAL),
    ("horizontal", Part::Vertical { if_true: false }),
];
const LONGEST: usize = 64;

impl Part {
    /// The part that a word such as `row` stands for, in any case.
    pub(super) fn named(word: &[u8]) -> Option<Self> {
        let found = PARTS.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
        found.map(|&(_, part)| part)
    }

    pub(super) fn axis(self) -> Option<usize> {
        if let Self::Axis(axis) | Self::XOrY(axis) = self { Some(axis) } else { None }
    }
}

impl Name {
    /// One of the names that are read, from its `plain` spelling.
    pub(in crate::formats) fn read(plain: &str) -> Option<Self> {
        let &(_, end, part) = READ.iter().find(|(name, ..)| *name == plain)?;
        Some(Self {
            end,
            part,
            is_read: true,
            word: end.name(),
            takes_index: true,
            is_misspelt: false,
        })
    }

    /// Whatever its case and its separators.
    pub fn of(written: &[u8]) -> Option<Self> {
        Self::among_words(written, usize::MAX)
    }

    /// Likewise, but no other word may come before the end's.
    pub(super) fn leading(written: &[u8]) -> Option<Self> {
        Self::among_words(written, 1)
    }

    /// Whether it is too short to count unless the other half is there too: `tc` counts test cases.
    pub(super) fn needs_other_half(self) -> bool {
        let is_plain = matches!((self.word, self.part), ("s" | "g", Part::XOrY(_)));
        self.part.axis().is_some() && self.word.len() <= 2 && !is_plain
    }

    pub(super) fn is_vague(self) -> bool {
        WORDS.iter().any(|(_, clarity, words)| *clarity == Vague && words.contains(&self.word))
    }

    fn among_words(written: &[u8], most_words: usize) -> Option<Self> {
        let (mut letters, mut length, mut word_starts) = ([0; LONGEST], 0, 0u64);
        let mut before = b' ';
        for &byte in written {
            if byte.is_ascii_alphanumeric() || !byte.is_ascii() {
                let starts_word = !before.is_ascii_alphabetic()
                    || before.is_ascii_lowercase() && byte.is_ascii_uppercase();
                *letters.get_mut(length)? = byte.to_ascii_lowercase();
                word_starts |= u64::from(starts_word) << length;
                length += 1;
            }
            before = byte;
        }
        let letters = &letters[..length];
        let mut starts = (0..length).filter(|at| word_starts >> at & 1 == 1);
        let (mut previous, first_word) = (0, &letters[..starts.clone().nth(1).unwrap_or(length)]);
        let found = starts.by_ref().take(most_words).find_map(|at| {
            let word_before = &letters[std::mem::replace(&mut previous, at)..at];
            Some((Self::spelled(&letters[at..], Part::Whole, at == 0)?, word_before))
        });
        let Some((mut name, word_before)) = found else {
            return Self::without_a_word(letters);
        };
        // As in `row_goal`.
        if let Some(part) = Part::named(first_word).filter(|part| part.axis().is_some()) {
            name.part = if name.part == Part::Whole { part } else { Part::Whole };
        }
        let is_of_another = PREPOSITIONS.iter().any(|word| word.as_bytes() == word_before);
        Self::read(&plain(written)).or((!is_of_another).then_some(name))
    }

    /// From letters that begin with an end's word. `part` is what a word before that named.
    #[inline]
    fn spelled(letters: &[u8], part: Part, is_first: bool) -> Option<Self> {
        let &[first, second, ..] = letters else { return None };
        if SECOND_LETTERS[usize::from(first)] >> (second % 32) & 1 == 0 {
            return None;
        }
        let groups = WORDS.iter().filter(|(_, clarity, _)| is_first || *clarity == Clear);
        let mut words =
            groups.flat_map(|&(end, _, words)| words.iter().map(move |&word| (end, word)));
        words.find_map(|(end, word)| {
            let after = after_word(letters, word)?;
            let part = part_after(after, part)?;
            let takes_index = after == b"cell"
                || word == "goal" && !after.starts_with(b"s")
                || word == "start" && after.iter().all(u8::is_ascii_digit);
            let name = Self {
                end,
                part,
                is_read: false,
                word,
                takes_index: takes_index && is_first,
                is_misspelt: false,
            };
            // A goal is a cell, and is neither vertical nor horizontal.
            (end == Start || !matches!(part, Part::Vertical { .. })).then_some(name)
        })
    }

    /// `xgoal`, `vertical`, `gx`, and typing errors such as `strat`.
    fn without_a_word(letters: &[u8]) -> Option<Self> {
        let name = |end, part, word| Self {
            end,
            part,
            is_read: false,
            word,
            takes_index: false,
            is_misspelt: false,
        };
        let unasked = letters.strip_prefix(b"is").unwrap_or(letters);
        if matches!(unasked, b"vertical" | b"horizontal" | b"orientation") {
            return Some(name(Start, Part::named(unasked)?, ""));
        }
        let mut axes = PARTS.iter().filter(|(_, part)| part.axis().is_some());
        let after_a_part =
            axes.find_map(|&(word, part)| Self::spelled(after_word(letters, word)?, part, true));
        let abbreviated = || {
            LETTERS.iter().find_map(|&(word, end)| {
                let part = Part::named(after_word(letters, word)?)?;
                part.axis().map(|_| name(end, part, word))
            })
        };
        let is_misspelt = |end: &End| {
            std::str::from_utf8(letters).is_ok_and(|letters| is_near(letters, end.name()))
        };
        let misspelt = || End::BOTH.into_iter().find(is_misspelt);
        after_a_part.or_else(abbreviated).or_else(|| {
            misspelt().map(|end| Self { is_misspelt: true, ..name(end, Part::Whole, end.name()) })
        })
    }
}

#[inline]
fn after_word<'a>(letters: &'a [u8], word: &str) -> Option<&'a [u8]> {
    (letters.first() == word.as_bytes().first()).then(|| letters.strip_prefix(word.as_bytes()))?
}

/// The part that the letters after an end's word name, unless they hold some other word.
fn part_after(letters: &[u8], so_far: Part) -> Option<Part> {
    let letters = &letters[letters.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
    if letters.is_empty() {
        return Some(so_far);
    }
    let places = PLACES.iter().map(|&word| (word, so_far));
    // Two parts, as in `goal_xy`, are the whole.
    let parts = PARTS
        .iter()
        .map(|&(word, part)| (word, if so_far == Part::Whole { part } else { Part::Whole }));
    places.chain(parts).find_map(|(word, part)| part_after(after_word(letters, word)?, part))
}
