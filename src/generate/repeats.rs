//! The one step of generation that must be done in order: finding puzzles that repeat earlier ones.

use super::recipe::{Drawn, GaveUp, Recipe};
use crate::search::Solver;
use std::collections::HashSet;

/// Without `unique`, only this many puzzles are remembered.
const SAMPLE: usize = 1 << 20;

/// Remembers the puzzles that were made.
#[derive(Default)]
pub struct Repeats {
    digests: HashSet<u128>,
    /// The puzzles that were looked at.
    puzzles: usize,
    solver: Solver,
}

impl Repeats {
    /// Takes the next puzzles. If they must be unique, it draws each repeat again, and drops the
    /// rest if one cannot be replaced. Returns whether it changed any.
    pub fn admit(
        &mut self,
        recipe: &Recipe,
        drawn: &mut Vec<Drawn>,
        stop: &dyn Fn() -> bool,
    ) -> (bool, Result<(), GaveUp>) {
        let (unique, mut has_changed) = (recipe.settings.unique, false);
        for at in 0..if unique { drawn.len() } else { drawn.len().min(SAMPLE - self.puzzles) } {
            self.puzzles += 1;
            if !self.digests.insert(drawn[at].digest) && unique {
                has_changed = true;
                let is_new = |digest| !self.digests.contains(&digest);
                if let Err(gave_up) =
                    recipe.draw_again(&mut drawn[at], &mut self.solver, stop, &is_new)
                {
                    drawn.truncate(at);
                    return (true, Err(gave_up));
                }
                self.digests.insert(drawn[at].digest);
            }
        }
        (has_changed, Ok(()))
    }

    /// What to tell the user, if most puzzles were repeats.
    pub fn warning(&self) -> Option<String> {
        let (distinct, puzzles) = (self.digests.len(), self.puzzles);
        let first = if puzzles == SAMPLE { "first " } else { "" };
        (2 * distinct < puzzles).then(|| {
            format!("most boards are repeats: the {first}{puzzles} hold {distinct} distinct ones; use a larger --size, or --unique")
        })
    }
}
