//! Writes generated boards. The bytes for a range of boards depend only on those boards and their
//! numbers, so threads can encode ranges in any order.

use super::json::Json;
use crate::generate::{Drawn, Settings};
use crate::puzzle::Stack;

/// The layout of generated output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Layout {
    /// A record a line, with an id and rows
    Jsonl,
    /// One 3-D array of uint8
    Npy,
    /// A JSON array of requests, for ghz's --data-file
    Ghz,
    /// A request a line, for grpcurl -d @
    Grpcurl,
}

pub(super) struct Export {
    pub layout: Layout,
    pub settings: Settings,
    /// Puzzles in each request.
    pub per_request: u64,
    /// Whether requests are for SolveStacks, not SolveBatch.
    pub as_stacks: bool,
}

impl Export {
    /// What comes before `count` boards.
    pub fn opening(&self, count: u64) -> Vec<u8> {
        let [height, width] = self.settings.sizes.only().unwrap_or_default();
        match self.layout {
            Layout::Jsonl | Layout::Grpcurl => Vec::new(),
            Layout::Ghz => b"[".into(),
            Layout::Npy => {
                let fields = format!(
                    "{{'descr': '|u1', 'fortran_order': False, 'shape': ({count}, {height}, {width}), }}"
                );
                // Version 1.0, with the header padded to 128 bytes in all.
                [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
            }
        }
    }

    pub fn closing(&self) -> &'static [u8] {
        if self.layout == Layout::Ghz { b"]\n" } else { b"" }
    }

    /// Encodes some puzzles. For stacks, they must be exactly the puzzles of one request.
    pub fn write(&self, drawn: &[Drawn]) -> Vec<u8> {
        let mut out = Vec::new();
        match drawn {
            [first, ..] if first.index < self.settings.skip => {}
            [.., last] if self.as_stacks => self.write_stack(&mut Json(&mut out), drawn, last),
            _ => drawn.iter().for_each(|one| self.write_puzzle(&mut Json(&mut out), one)),
        }
        out
    }

    fn write_stack(&self, json: &mut Json, drawn: &[Drawn], last: &Drawn) {
        let (puzzles, board) = (drawn.iter().map(|one| &one.puzzle), last.puzzle.board());
        let walls =
            puzzles.clone().map(|puzzle| puzzle.board().bitmap()).collect::<Vec<_>>().concat();
        let with_ends = puzzles.filter(|_| self.settings.random_ends);
        let (starts, goals): (Vec<_>, Vec<_>) =
            with_ends.map(|puzzle| (puzzle.start(), puzzle.goal())).unzip();
        let stack = Stack::new(drawn.len() as u32, board.height(), board.width(), walls)
            .and_then(|stack| stack.with_starts(&starts)?.with_goals(&goals))
            .expect("each array has an item for each puzzle, or none");
        json.stack(&Stack { with_path: self.settings.with_path, ..stack })
            .raw(self.after_request(last));
    }

    fn is_last(&self, one: &Drawn) -> bool {
        one.index + 1 == self.settings.skip + self.settings.count
    }

    fn after_request(&self, last: &Drawn) -> &'static str {
        if self.layout == Layout::Ghz && !self.is_last(last) { ",\n" } else { "\n" }
    }

    fn write_puzzle(&self, json: &mut Json, one: &Drawn) {
        let (board, in_request) =
            (one.puzzle.board(), (one.index - self.settings.skip) % self.per_request);
        match self.layout {
            Layout::Npy => {
                return (0..board.height())
                    .for_each(|row| json.0.extend(board.row_walls(row).map(u8::from)));
            }
            Layout::Jsonl => {
                json.raw(r#"{"id":""#).number(one.index).raw(r#"","rows":["#);
                for row in 0..board.height() {
                    json.raw(if row == 0 { "\"" } else { "\",\"" });
                    json.0.extend(board.row_walls(row).map(|wall| b'0' + u8::from(wall)));
                }
                json.raw("\"]");
            }
            Layout::Ghz | Layout::Grpcurl => {
                json.raw(if in_request == 0 { r#"{"puzzles":["# } else { "," });
                json.raw(r#"{"id":""#).number(one.index).raw("\",").bitmap(board);
            }
        }
        if self.settings.random_ends {
            json.ends(one.puzzle.start(), one.puzzle.goal());
        }
        json.path_flag(self.settings.with_path);
        // Nulls keep every line's keys the same, which readers of tables need.
        if let Some(label) = &one.label {
            match label.move_count {
                Some(move_count) => json.raw(",\"move_count\":").number(move_count),
                None => json.raw(",\"move_count\":null"),
            };
            match &label.path {
                Some(path) => json.path(path),
                None => json.raw(if self.settings.with_path { ",\"path\":null" } else { "" }),
            };
        }
        json.raw("}");
        if self.layout == Layout::Jsonl {
            json.raw("\n");
        } else if self.is_last(one) || in_request + 1 == self.per_request {
            json.raw("]}").raw(self.after_request(one));
        }
    }
}
