//! Recognises names that mean a start or a goal, or a part of one. A whole cell can be recognised
//! by its shape, but a single number only by its name.

use super::value::Value;
use super::words::normalized;
use End::{Goal, Start};

/// The start or the goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The robot's first pose.
    Start,
    /// The cell that it must cover.
    Goal,
}

impl End {
    /// In the order of arrays that have an item for each.
    pub const BOTH: [Self; 2] = [Start, Goal];

    /// The name of its key, and of its flag.
    pub fn name(self) -> &'static str {
        ["start", "goal"][self as usize]
    }

    /// The names of its fields, in order.
    pub fn fields(self) -> &'static [&'static str] {
        &["row", "col", "vertical"][..3 - self as usize]
    }
}

/// The part of a start or a goal that a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    Whole,
    /// All of it, even if it is a single number, which is then a cell's index.
    Index,
    /// The row (0) or the column (1).
    Axis(usize),
    /// x (0) or y (1), which people mean in either order.
    XOrY(usize),
    /// Whether a start is vertical. The flag is false for a name such as `horizontal`, which says
    /// the opposite.
    Vertical(bool),
}

impl Part {
    fn named(letters: &str) -> Option<Self> {
        Some(match letters {
            "row" | "r" | "i" => Self::Axis(0),
            "col" | "column" | "c" | "j" => Self::Axis(1),
            "x" => Self::XOrY(0),
            "y" => Self::XOrY(1),
            "vertical" | "isvertical" | "orientation" | "dir" | "direction" => Self::Vertical(true),
            "horizontal" | "ishorizontal" => Self::Vertical(false),
            _ => return None,
        })
    }

    pub(super) fn axis(self) -> Option<usize> {
        if let Self::Axis(axis) | Self::XOrY(axis) = self { Some(axis) } else { None }
    }

    /// Which part a field of a cell is, from a name such as `row`, `j` or `goal_col`.
    pub(crate) fn of_field(written: &[u8]) -> Option<Self> {
        let after_a_word = || Self::named(&normalized(endings(written).last()?));
        Self::named(&normalized(written))
            .or_else(after_a_word)
            .or_else(|| Some(Name::of(written)?.part))
    }

    /// Whether a field has no name, or one that pandas, Polars, NumPy, Spark or DuckDB gives instead.
    pub(crate) fn is_made_up(name: &[u8]) -> bool {
        let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let word = &name[..name.len() - digits];
        let is_usual = matches!(word, b"_" | b"f" | b"v" | b"element" | b"field_" | b"column_");
        word.is_empty() || digits > 0 && is_usual
    }
}

/// The meaning of a key's, a column's or a variable's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    /// Whether it is about the start or the goal.
    pub end: End,
    /// Which part of that it gives.
    pub part: Part,
    /// Whether it is one of the names that are read.
    pub is_read: bool,
    /// Whether the name is so short that it counts only with its partner, as `tc` does with `tr`.
    /// Alone, `tc` is often a count.
    pub(crate) is_short: bool,
}

/// The words for a start and for a goal. Other words may come first, as in `robot_goal_x`.
const WORDS: [(End, &[&str]); 2] = [
    (Start, &["start", "source", "src", "origin", "begin", "init", "initial", "entrance", "spawn"]),
    (Goal, &["goal", "end", "target", "tgt", "dest", "destination", "dst", "finish", "exit"]),
];
/// These have other meanings too, so they count only as a name's first word.
const FIRST_WORDS: [(End, &[&str]); 2] = [
    (Start, &["robot", "agent", "player", "pos", "position", "entry", "from", "s"]),
    (Goal, &["final", "to", "g", "e", "t"]),
];
/// One of these may follow, as in `goal_pos_x`.
const PLACES: [&str; 9] = ["", "s", "pos", "position", "cell", "point", "loc", "index", "idx"];

/// The suffixes of a name that begin a word, after a separator or at a capital letter.
fn endings(written: &[u8]) -> impl Iterator<Item = &[u8]> {
    let starts_word = |&at: &usize| match written[at.saturating_sub(1)..=at] {
        [before, byte] if before.is_ascii_lowercase() => byte.is_ascii_uppercase(),
        [before, byte] => !before.is_ascii_alphabetic() && byte.is_ascii_alphabetic(),
        _ => true,
    };
    (0..written.len().min(64)).filter(starts_word).map(|at| &written[at..])
}

impl Name {
    /// Recognises one of the names that are read, given its `normalized` spelling.
    pub(crate) fn read(plain: &str) -> Option<Self> {
        let end = End::BOTH.into_iter().find(|end| plain.starts_with(end.name()))?;
        let part = match &plain[end.name().len()..] {
            "" => Part::Whole,
            "vertical" if end == Start => Part::Vertical(true),
            axis @ ("row" | "col" | "column") => Part::named(axis)?,
            _ => return None,
        };
        Some(Self { end, part, is_read: true, is_short: false })
    }

    /// Recognises any name for a start or a goal, whatever its case and its separators.
    pub fn of(written: &[u8]) -> Option<Self> {
        let letters = normalized(written);
        if let "vertical" | "horizontal" | "orientation" = letters.trim_start_matches("is") {
            return Self::spelled(&format!("start{letters}"), &WORDS);
        }
        let by_words = |words: &[u8]| {
            let later = endings(words).find_map(|words| Self::spelled(&normalized(words), &WORDS));
            later.or_else(|| Self::spelled(&normalized(words), &FIRST_WORDS))
        };
        // The part may come first, as in `xgoal` and `row_goal`.
        let turned = |axis: &str| {
            let rest = written.get(axis.len()..).filter(|_| letters.starts_with(axis))?;
            let is_run_on = rest.first()?.is_ascii_lowercase() && endings(rest).count() > 1;
            by_words(&[rest, b" ", axis.as_bytes()].concat())
                .filter(|name| !is_run_on && !name.is_short)
        };
        let mut axes = ["row", "col", "column", "x", "y"].into_iter();
        Self::read(&letters).or_else(|| axes.find_map(turned)).or_else(|| by_words(written))
    }

    fn spelled(letters: &str, words: &[(End, &[&str])]) -> Option<Self> {
        let read = |end, word: &str| {
            let rest = letters.strip_prefix(word)?.trim_start_matches(char::is_numeric);
            let part = PLACES.iter().find_map(|place| match rest.strip_prefix(place)? {
                "" if *place == "cell" || word == "goal" && place.len() > 1 => Some(Part::Index),
                "" => Some(Part::Whole),
                part => Part::named(part),
            })?;
            let is_short = word.len() == 1 && !matches!(letters, "sx" | "sy" | "gx" | "gy");
            let is_name = match part {
                Part::Axis(_) | Part::XOrY(_) => true,
                Part::Whole | Part::Index => word.len() > 1,
                _ => end == Start && word.len() > 1,
            };
            is_name.then_some(Self { end, part, is_read: false, is_short })
        };
        let begins_alike = |word: &&&str| word.as_bytes().first() == letters.as_bytes().first();
        words.iter().find_map(|&(end, all)| {
            all.iter().filter(begins_alike).find_map(|word| read(end, word))
        })
    }

    /// Whether this single number or word, under this name, could change the start or the goal.
    pub(crate) fn is_given_by(self, value: &Value) -> bool {
        match self.part {
            Part::Whole => false,
            Part::Index | Part::Axis(_) | Part::XOrY(_) => value.whole().is_some(),
            Part::Vertical(if_true) => value.is_vertical() == Some(if_true),
        }
    }
}
