//! What an input has beside a board that could be its start or its goal, and when that refuses it.

use super::name::{End, Name, Part};
use crate::formats::fields::X_AND_Y;
use crate::puzzle::{Invalid, quoted};

/// A height and a width.
pub type Size = (u32, u32);

/// Something that is not read, but could be a start or a goal.
#[derive(Clone, Debug)]
pub struct Unread {
    pub(crate) kind: Kind,
    /// The end that its name means, if it has such a name.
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
    /// Numbers together outside any record. They are given if they are two.
    Numbers(Option<[i64; 2]>),
}

impl Unread {
    /// A lone number or word under a name that is not read. `place` follows the name in the message.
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

    /// The end that it is sure to be, if its name is all that tells.
    pub fn named_end(&self) -> Option<End> {
        self.end.filter(|_| matches!(self.kind, Kind::Named | Kind::Half))
    }

    /// Whether it is a board's two sides, in either order.
    pub(crate) fn is_size(&self, (height, width): Size) -> bool {
        let (height, width) = (i64::from(height), i64::from(width));
        matches!(self.kind, Kind::Cell(pair) | Kind::Numbers(Some(pair))
            if pair == [height, width] || pair == [width, height])
    }

    /// Whether it is a short name, and the other half is not among `all`.
    pub(crate) fn is_lone_half(&self, all: &[Self]) -> bool {
        self.kind == Kind::Half
            && all.iter().filter(|other| other.named_end() == self.end).count() < 2
    }

    /// Those of `all` that make a record invalid. `has` says which ends were read from the record,
    /// and `replaced` which ones the user gives instead, with a flag or an argument.
    pub fn refusing(all: &[Self], size: Size, has: [bool; 2], replaced: [bool; 2]) -> Vec<&Self> {
        let lacks = |end: End| !has[end as usize] && !replaced[end as usize];
        let lacks_any = End::BOTH.into_iter().any(lacks);
        // A flag for an end that the record does not have accounts for one cell.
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

/// Counted from 0 or from 1, and with the row or the column first.
fn is_on_board([first, second]: [i64; 2], height: i64, width: i64) -> bool {
    let fits = |row, col| (0..height).contains(&row) && (0..width).contains(&col);
    let both_orders = |one, other| fits(one, other) || fits(other, one);
    both_orders(first, second) || both_orders(first.saturating_sub(1), second.saturating_sub(1))
}
