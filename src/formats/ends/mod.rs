//! The rule for starts and goals, which the command and Python share: the usual one is used only
//! when the input gives none.
//!
//! An input gives one when a key, a column or an assignment has a [`Name`] that means a start or a
//! goal, or a part of one, and a value that could be a cell or a coordinate. Then it is used, or
//! the puzzle is refused. [`Given`] applies this to a record, and [`Outside`] to the rest of a file.

#[cfg(feature = "_binding")]
pub mod columns;
mod given;
mod name;
mod outside;
mod statement;
mod tokens;
mod written;

pub use given::Given;
pub use name::{Name, Part};
pub(super) use outside::Outside;
pub(super) use statement::{Statement, may_begin_statement, statements, statements_at};
pub(super) use tokens::Style;
pub(super) use written::{LONGEST, Written, is_date_or_time};

/// Only a verdict has this field, and the `end` beside it is where an attempt ended.
const VERDICT: &[u8] = b"reaches_goal";

/// One end of a puzzle's path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The robot's first pose.
    Start,
    /// The cell that it must cover.
    Goal,
}

impl End {
    /// In the order of arrays that have an item for each.
    pub const BOTH: [Self; 2] = [Self::Start, Self::Goal];

    /// Of its key, and of its flag.
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Goal => "goal",
        }
    }
}

/// An end, or a part of one, that the input gives in a form that is not read.
#[derive(Clone)]
pub(super) struct Mention {
    name: Name,
    written_name: Vec<u8>,
    value: Written,
}

impl Mention {
    /// `None` if the value could not be what the name says.
    fn new(name: Name, written_name: &[u8], value: Written) -> Option<Self> {
        let could_be = match name.part {
            // As in `"source": {"seed": 1, "index": 3}`, which says where a record came from.
            Part::Whole
                if name.word == "source" && value.has_named_numbers && value.labels() == 0 =>
            {
                false
            }
            Part::Whole => value.is_cell(name.end) || name.takes_index && value.is_index(),
            Part::Axis(_) | Part::XOrY(_) => value.number().is_some() || value.is_cell(name.end),
            // With no word for the start in its name, a larger number counts something.
            Part::Vertical { if_true } => {
                value.says_vertical(if_true).is_some()
                    && !(name.word.is_empty() && value.number().is_some_and(|number| number > 1.0))
            }
        };
        could_be.then(|| Self { name, written_name: written_name.into(), value })
    }

    /// Where one number is no cell: `start = 0` begins many a loop.
    pub fn of_statement(Statement { name, value }: &Statement) -> Option<Self> {
        // Programs have variables such as `stat`, and `final` is a keyword.
        let meaning = Name::of(name)
            .filter(|meaning| !meaning.is_misspelt && !name.eq_ignore_ascii_case(b"final"))?;
        Self::new(Name { takes_index: false, ..meaning }, name, value.clone())
    }

    /// For a start's orientation, whether it is vertical.
    fn says_vertical(&self) -> Option<bool> {
        let Part::Vertical { if_true } = self.name.part else { return None };
        self.value.says_vertical(if_true)
    }
}

/// Keeps back each half whose name is too short to count alone, until the other half comes.
#[derive(Default)]
struct Halves([Option<Mention>; 2]);

impl Halves {
    /// The mentions that count, now that this one has come.
    fn admit(&mut self, mention: Mention) -> Vec<Mention> {
        if !mention.name.needs_other_half() {
            return vec![mention];
        }
        let (name, waiting) = (mention.name, &mut self.0[mention.name.end as usize]);
        let is_other =
            |half: &mut Mention| half.name.word == name.word && half.name.part != name.part;
        match waiting.take_if(is_other) {
            Some(other) => vec![other, mention],
            None => {
                *waiting = Some(mention);
                Vec::new()
            }
        }
    }
}
