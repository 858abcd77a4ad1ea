//! What a program does to a board after writing it out. Nothing is worked out, so whatever would
//! change the board makes it invalid.

use super::lexer::{Lexer, binary_sign, is_word_byte};
use super::parser::Parser;
use crate::formats::pending::too_late;
use crate::formats::record::Record;
use crate::formats::unused;
use crate::formats::value::Nesting;
use crate::puzzle::{Board, Invalid, quoted};
use std::io;

/// Functions, methods and properties that move, drop, add or swap cells, in lower case.
#[rustfmt::skip]
const CHANGES: [&str; 34] = [
    "t", "mt", "h", "transpose", "transposed", "adjoint", "swapaxes", "moveaxis", "permute",
    "permutedims", "reshape", "resize", "view", "flatten", "ravel", "flip", "flipud", "fliplr",
    "rot90", "roll", "rev", "reverse", "reversed", "toreversed", "slice", "sublist", "take", "drop",
    "repeat", "tile", "pad", "concat", "invert", "logical_not",
];

fn changes_a_board(name: &[u8]) -> bool {
    CHANGES.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}

pub(super) fn refusal(text: &[u8]) -> Invalid {
    Invalid::malformed(format!(
        "the board stands in an expression with {}, which is not worked out; write its rows in full",
        quoted(text)
    ))
}

/// The refusal of the boards in a call, if its function would change them.
#[inline]
pub(super) fn of_call(function: &[u8]) -> Option<Invalid> {
    (!function.is_empty() && changes_a_board(function)).then(|| refusal(function))
}

impl Parser<'_, '_, '_, '_> {
    /// Passes on a board that has just closed, unless it is only a part of an expression.
    /// `sign_before` is the operator that it follows.
    pub(super) fn emit_operand(
        &mut self,
        line: u64,
        board: Result<Board, Invalid>,
        sign_before: Option<u8>,
    ) -> io::Result<()> {
        let mut record = self.record_of(line, board);
        let suffix = Suffix::ahead(&mut self.lexer);
        let operator = sign_before.or(binary_sign(&suffix.0)).map(|sign| refusal(&[sign]));
        suffix.apply(operator.or_else(|| suffix.change(true)).as_ref(), &mut record);
        self.emit(record)
    }

    /// A call or a list that holds the boards from number `first` on has just closed.
    pub(super) fn finish_operands(
        &mut self,
        first: u64,
        bracket: u8,
        call: Option<Invalid>,
    ) -> io::Result<()> {
        let suffix = Suffix::ahead(&mut self.lexer);
        let fault = call.or_else(|| suffix.change(false));
        if fault.is_some() || bracket == b'(' && !suffix.0.is_empty() {
            let is_in_time = self.amend(first, |record| suffix.apply(fault.as_ref(), record));
            if let Some(fault) = fault.filter(|_| !is_in_time) {
                self.pass_on(too_late(self.lexer.line, &fault))?;
            }
        }
        Ok(())
    }
}

/// The rest of the line after a closing bracket, if it goes on to do something with the value.
struct Suffix(Vec<u8>);

impl Suffix {
    #[inline]
    fn ahead(lexer: &mut Lexer) -> Self {
        let is_source = !lexer.is_json && !lexer.is_in_quotes();
        let mut ahead = lexer.ahead_on_line().take(16).enumerate();
        let goes_on = match ahead.find(|&(_, byte)| byte != b' ') {
            Some((0, b'[')) | Some((_, b'.' | b'*' | b'+' | b'@' | b'^')) => true,
            // MATLAB's transpose.
            Some((0, b'\'')) => is_source,
            _ => false,
        };
        drop(ahead);
        Self(if goes_on { lexer.line_ahead() } else { Vec::new() })
    }

    /// The refusal for a slice in it, or for a method that changes a board.
    #[inline]
    fn change(&self, follows_a_board: bool) -> Option<Invalid> {
        match self.0.trim_ascii() {
            [] => None,
            [b'\''] | [b'\'', b';' | b' ' | b')', ..] => follows_a_board.then(|| refusal(b"'")),
            chain => change_in(chain, follows_a_board).map(refusal),
        }
    }

    /// Refuses a record for `fault`, or else notes what was not worked out.
    #[inline]
    fn apply(&self, fault: Option<&Invalid>, record: &mut Record) {
        let is_method_or_index = matches!(self.0[..], [b'.', b'A'..=b'Z' | b'a'..=b'z', ..] | [b'[', b'-' | b'0'..=b'9', ..]);
        match fault {
            _ if record.board.is_err() => {}
            Some(fault) => record.board = Err(fault.clone()),
            None if is_method_or_index || binary_sign(&self.0).is_some() => {
                record.add_note(unused::suffix(self.0.trim_ascii()))
            }
            None => {}
        }
    }
}

/// The first slice, or method that changes a board, in a chain such as `.astype(int)[::-1]`. After
/// a call, a lone index is into the call's result, unless the chain `follows_a_board` itself.
fn change_in(mut chain: &[u8], follows_a_board: bool) -> Option<&[u8]> {
    loop {
        let length = match chain {
            [b'.', b'\'', ..] => 2,
            [b'.', rest @ ..] => 1 + rest.iter().take_while(|&&byte| is_word_byte(byte)).count(),
            [b'(' | b'[', ..] => {
                let mut nesting = Nesting::default();
                chain
                    .iter()
                    .position(|byte| nesting.is_outside(byte))
                    .map_or(chain.len(), |last| last + 1)
            }
            _ => return None,
        };
        let link = chain.split_off(..length)?;
        let is_change = match link {
            [b'.', name @ ..] => name == b"'" || changes_a_board(name),
            // Boards may stand side by side with nothing between them.
            [b'[', b'[' | b'"' | b'{' | b' ', ..] if follows_a_board => return None,
            [b'[', ..] => follows_a_board || link.iter().any(|byte| b":,.".contains(byte)),
            _ => false,
        };
        if is_change {
            return Some(link);
        }
    }
}
