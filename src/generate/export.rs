//! Writes generated boards. A run's bytes depend only on its boards and their numbers, so workers
//! can write runs in any order and the pieces be joined.

use crate::puzzle::Board;
use base64::Engine;

/// The layout of generated output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Jsonl,
    Npy,
    Ghz,
    Grpcurl,
}

#[derive(Clone, Copy)]
pub(crate) struct Export {
    pub layout: Layout,
    pub count: u64,
    /// Puzzles in each request.
    pub per_request: u64,
    pub with_path: bool,
    /// Whether requests are for SolveStacks, not SolveBatch.
    pub as_stacks: bool,
}

impl Export {
    pub fn opening(&self, height: u32, width: u32) -> Vec<u8> {
        match self.layout {
            Layout::Jsonl | Layout::Grpcurl => Vec::new(),
            Layout::Ghz => b"[".into(),
            Layout::Npy => {
                let fields = format!(
                    "{{'descr': '|u1', 'fortran_order': False, 'shape': ({}, {height}, {width}), }}",
                    self.count
                );
                // Version 1.0, with the header padded to 128 bytes in all.
                [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
            }
        }
    }

    pub fn closing(&self) -> &'static [u8] {
        if self.layout == Layout::Ghz { b"]\n" } else { b"" }
    }

    /// Writes the boards numbered from `first`. For stacks, they must be one request's.
    pub fn write(&self, out: &mut Vec<u8>, first: u64, boards: &[Board]) {
        let path = if self.with_path { r#","with_path":true"# } else { "" };
        match boards {
            [board, ..] if self.as_stacks => {
                let walls = boards.iter().map(Board::bitmap).collect::<Vec<_>>().concat();
                let (count, fields) = (boards.len() as u64, size_and_walls(board, &walls));
                let end = self.request_end(first + count - 1);
                out.extend(format!(r#"{{"count":{count},{fields}{path}{end}"#).bytes());
            }
            _ => (first..)
                .zip(boards)
                .for_each(|(index, board)| self.write_board(out, index, board, path)),
        }
    }

    /// What follows a request whose last board is number `last`.
    fn request_end(&self, last: u64) -> &'static str {
        if self.layout == Layout::Ghz && last + 1 < self.count { "},\n" } else { "}\n" }
    }

    fn write_board(&self, out: &mut Vec<u8>, index: u64, board: &Board, path: &str) {
        match self.layout {
            Layout::Npy => {
                (0..board.height()).for_each(|row| out.extend(board.row_walls(row).map(u8::from)))
            }
            Layout::Jsonl => {
                out.extend(format!(r#"{{"id":"{index}","rows":["#).bytes());
                for row in 0..board.height() {
                    out.extend(if row == 0 { &b"\""[..] } else { b"\",\"" });
                    out.extend(board.row_walls(row).map(|wall| b'0' + u8::from(wall)));
                }
                out.extend(format!("\"]{path}}}\n").bytes());
            }
            Layout::Ghz | Layout::Grpcurl => {
                let before =
                    if index.is_multiple_of(self.per_request) { r#"{"puzzles":["# } else { "," };
                let bitmap = size_and_walls(board, board.bitmap());
                out.extend(
                    format!(r#"{before}{{"id":"{index}","bitmap":{{{bitmap}}}{path}}}"#).bytes(),
                );
                if index + 1 == self.count || (index + 1).is_multiple_of(self.per_request) {
                    out.push(b']');
                    out.extend(self.request_end(index).bytes());
                }
            }
        }
    }
}

/// The three fields that a bitmap and a stack share, in JSON.
fn size_and_walls(board: &Board, walls: &[u8]) -> String {
    let walls = base64::engine::general_purpose::STANDARD.encode(walls);
    format!(r#""height":{},"width":{},"walls":"{walls}""#, board.height(), board.width())
}
