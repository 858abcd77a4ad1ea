//! The starts and goals that a file states outside its records. None is used, since nothing says
//! which boards it is for. So each refuses every board that has no such end of its own, unless it
//! is that board's usual one.

use super::{End, Halves, Mention, Part};
use crate::puzzle::{Invalid, quoted};

/// Past this many goals, they are no longer paired with the boards.
const MOST_GOALS: usize = 256;

/// A height and a width.
type Size = (u32, u32);

#[derive(Default)]
pub(in crate::formats) struct Outside {
    halves: Halves,
    has_start: bool,
    /// The refusal for the first start that is not the usual one.
    other_start: Option<Invalid>,
    goals: Vec<Goal>,
}

struct Goal {
    /// The row and the column, as far as they are stated.
    axes: [Option<f64>; 2],
    /// For x and y.
    may_be_swapped: bool,
    refusal: Invalid,
}

impl Goal {
    fn is_corner_of(&self, (height, width): Size) -> bool {
        // Python counts from the end with -1.
        let is_last = |(number, side): (&Option<f64>, u32)| {
            number.is_none_or(|number| number == -1.0 || number + 1.0 == f64::from(side))
        };
        let fits = |sides: [u32; 2]| self.axes.iter().zip(sides).all(is_last);
        fits([height, width]) || self.may_be_swapped && fits([width, height])
    }
}

impl Mention {
    /// Whether it may be the usual start, as programs write it on a board with a wall around it.
    pub(in crate::formats) fn is_start_from_one(&self) -> bool {
        self.name.is_vague() && self.value.leading_numbers() == [1.0, 1.0, 1.0, 2.0]
    }

    fn is_usual_start(&self) -> bool {
        // Programs add a direction or a distance of 0, and write -1 for a value to be found later.
        let numbers = self.value.leading_numbers();
        let is_usual = matches!(numbers[..], [] | [0.0, 0.0, 0.0, 1.0] | [-1.0] | [-1.0, -1.0])
            || numbers == [0.0, 1.0] && self.value.is_two_cells();
        self.says_vertical()
            .map_or(is_usual && !self.value.has_vertical_flag(), |vertical| !vertical)
    }
}

impl Outside {
    pub fn add(&mut self, line: u64, mention: Mention, is_in_code: bool) {
        // `VERTICAL = 1` in a program is a constant, and says nothing of the start.
        let is_constant = !self.has_start || mention.value.number().is_some();
        if is_in_code && mention.name.word.is_empty() && is_constant {
            return;
        }
        for mention in self.halves.admit(mention) {
            let end = mention.name.end.name();
            let refusal = Invalid::malformed(format!(
                "the {end} in {} on line {line} is not read, as it is in no board's record; \
                 put it in one as \"{end}\": [row, col]",
                quoted(&mention.written_name)
            ));
            match mention.name.end {
                End::Start if mention.is_usual_start() => self.has_start = true,
                End::Start => _ = self.other_start.get_or_insert(refusal),
                End::Goal => self.add_goal(&mention, refusal),
            }
        }
    }

    fn add_goal(&mut self, Mention { name, value, .. }: &Mention, refusal: Invalid) {
        let (cell, has_x_or_y) = value.cell();
        let mut axes = cell.map(Some);
        if let (Some(axis), Some(number)) = (name.part.axis(), value.number()) {
            if let Some(half) = self.goals.last_mut().filter(|goal| goal.axes[axis].is_none()) {
                return half.axes[axis] = Some(number);
            }
            axes = [0, 1].map(|at| (at == axis).then_some(number));
        } else if value.is_two_cells() {
            // No goal is a pose.
            axes = [Some(f64::NAN); 2];
        }
        // One repeat is as good as another, and two that differ already refuse every board.
        if self.goals.len() > MOST_GOALS {
            if self.goals[MOST_GOALS].axes != self.goals[0].axes {
                return;
            }
            self.goals.pop();
        }
        let may_be_swapped = has_x_or_y || matches!(name.part, Part::XOrY(_));
        self.goals.push(Goal { axes, may_be_swapped, refusal });
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.other_start.is_none() && self.goals.is_empty()
    }

    /// Why a board cannot have its usual end. It is number `index` of `count` so far; if there are
    /// as many goals, each is taken to be for one board.
    pub fn refusal(&self, end: End, size: Size, index: u64, count: u64) -> Option<&Invalid> {
        if end == End::Start {
            return self.other_start.as_ref();
        }
        let is_paired = self.goals.len() as u64 == count && self.goals.len() <= MOST_GOALS;
        let goals = if is_paired {
            self.goals.get(index as usize..=index as usize)?
        } else {
            &self.goals[..]
        };
        goals.iter().find(|goal| !goal.is_corner_of(size)).map(|goal| &goal.refusal)
    }

    /// Likewise, by the latest goal alone.
    pub fn latest_refusal(&self, end: End, size: Size) -> Option<&Invalid> {
        let count = self.goals.len() as u64;
        self.refusal(end, size, count.saturating_sub(1), count)
    }
}
