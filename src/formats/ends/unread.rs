//! Values beside a board that could be its start or its goal, and when they make the record
//! invalid.

use crate::formats::end_names::{End, Name, Part};
use crate::formats::fields::X_AND_Y;
use crate::puzzle::{Invalid, quoted};

/// A height and a width.
pub type Size = (u32, u32);

/// Something that is not read, but could be a start or a goal.
#[derive(Clone, Debug)]
pub struct Unread {
    pub(crate) kind: Kind,
    /// Whether its name means the start or the goal, if it means either.
    pub(crate) end: Option<End>,
    /// What it is, and how to write it.
    pub fault: Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Its name leaves no doubt.
    Named,
    /// Its name is short, such as `tr`.
    Half,
    /// A value of a record that is shaped like a cell.
    Cell([i64; 2]),
    /// Numbers that stand together outside any record. If there are exactly two, this holds them.
    Numbers(Option<[i64; 2]>),
}

impl Unread {
    /// A single number or word under a name that is not read. In the message, `place` follows the
    /// name.
    pub(crate) fn part(name: Name, written: &[u8], place: &str) -> Self {
        let end = name.end.name();
        let halves = format!("\"{end}_row\" and \"{end}_col\"");
        let remedy = match name.part {
            Part::Whole | Part::Index => format!("give the record \"{end}\" as [row, col]"),
            Part::Axis(_) => format!("give the record {halves}"),
            Part::XOrY(_) => format!("{X_AND_Y}, as in {halves}"),
            _ => "give the record \"start_vertical\" as true or false".into(),
        };
        let fault = format!("the {end} in {}{place} is not read; {remedy}", quoted(written));
        let kind = if name.is_short { Kind::Half } else { Kind::Named };
        Self { kind, end: Some(name.end), fault: Invalid::malformed(fault) }
    }

    /// Whether it is the start or the goal, if it was recognised by its name and not by its shape.
    pub fn named_end(&self) -> Option<End> {
        self.end.filter(|_| matches!(self.kind, Kind::Named | Kind::Half))
    }

    /// Whether it is just the board's height and width, in either order.
    pub(crate) fn is_size(&self, (height, width): Size) -> bool {
        let (height, width) = (i64::from(height), i64::from(width));
        matches!(self.kind, Kind::Cell(pair) | Kind::Numbers(Some(pair))
            if pair == [height, width] || pair == [width, height])
    }

    /// Whether it has a short name such as `tr`, and `all` has no partner for it.
    pub(crate) fn is_lone_half(&self, all: &[Self]) -> bool {
        self.kind == Kind::Half
            && all.iter().filter(|other| other.named_end() == self.end).count() < 2
    }

    /// The values among `all` that make a record invalid. `has` says whether the record's start and
    /// goal were read, and `replaced` whether the user gives them instead, by a flag or an
    /// argument.
    pub fn refusing(all: &[Self], size: Size, has: [bool; 2], replaced: [bool; 2]) -> Vec<&Self> {
        let lacks = |end: End| !has[end as usize] && !replaced[end as usize];
        let lacks_any = End::BOTH.into_iter().any(lacks);
        // If a flag gives a start or a goal that the record lacks, that explains one unread cell.
        let mut flag = End::BOTH.into_iter().find(|&end| !has[end as usize] && !lacks(end));
        let refuses = |one: &&Self| match (one.kind, one.named_end()) {
            (_, Some(end)) => !replaced[end as usize] && !one.is_lone_half(all),
            (Kind::Cell(cell), _) if !is_on_board(cell, size.0.into(), size.1.into()) => false,
            _ if one.is_size(size) || !lacks_any => false,
            _ => flag.take_if(|flag| one.end.is_none_or(|end| end == *flag)).is_none(),
        };
        all.iter().filter(refuses).collect()
    }
}

/// Whether a pair is on the board under any reading: counted from 0 or 1, with the row or the
/// column first.
fn is_on_board([first, second]: [i64; 2], height: i64, width: i64) -> bool {
    let fits = |row, col| (0..height).contains(&row) && (0..width).contains(&col);
    let both_orders = |one, other| fits(one, other) || fits(other, one);
    both_orders(first, second) || both_orders(first.saturating_sub(1), second.saturating_sub(1))
}
