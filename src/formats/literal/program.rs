//! Tells pasted boards from a program. No code is evaluated. So anything that could move the start
//! or the goal, or change a board, makes all the boards in the text invalid.

use super::lexer::{Dialect, Lexer, is_word_byte};
use crate::formats::ends::{Kind, Size, Unread};
use crate::formats::words::opens;
use crate::puzzle::{Invalid, quoted};

const SIGNS: &[u8] = b".*+@^-/|%=!~&<>?:";
const REMEDY: &str = "paste the boards alone, or give --input-format literal to skip all else, \
                      with --start and --goal as needed";

#[derive(Default)]
pub(super) struct Program {
    /// The first reason why the text is more than pasted boards, and its line.
    pub refusal: Option<(u64, Invalid)>,
    /// Whether a board was passed on before the refusal was found.
    pub has_answered: bool,
    previous_size: Option<Size>,
    /// How many calls have closed around the latest board.
    pub calls: usize,
}

impl Program {
    pub fn fail(&mut self, line: u64, cause: impl Into<String>) {
        self.refusal.get_or_insert_with(|| (line, Invalid::malformed(cause)));
    }

    /// Checks the numbers since the previous board, once the next board or the end has come. They
    /// are harmless if they are the size of either board, or repeat what a flag says.
    pub fn check_numbers(&mut self, lexer: &mut Lexer, next_size: Option<Size>) {
        let (unread, flags) = (lexer.numbers.take(), lexer.input.ends);
        let sizes = [self.previous_size, next_size].into_iter().flatten();
        self.previous_size = next_size.or(self.previous_size);
        let cells = flags.iter().flatten().map(|cell| [cell.row.into(), cell.col.into()]);
        let is_harmless = |one: &Unread| match one.named_end() {
            Some(end) => flags[end as usize].is_some() || one.is_lone_half(&unread),
            None if sizes.clone().any(|size| one.is_size(size)) => true,
            None => cells.clone().any(|cell| one.kind == Kind::Numbers(Some(cell))),
        };
        if let Some(one) = unread.iter().find(|one| !is_harmless(one)) {
            self.fail(lexer.line, format!("{}; {REMEDY}", one.fault));
        }
    }

    /// Looks for a method, an index or an operator on the board, or on the call around it, that has
    /// just closed. `before` is the operator that it follows.
    pub fn check_operand(&mut self, lexer: &mut Lexer, before: Option<u8>, is_in_expression: bool) {
        lexer.numbers.is_joining = false;
        let operation = match before.filter(|_| self.calls <= 1) {
            _ if lexer.dialect == Dialect::AnyLists => None,
            Some(sign) => Some(vec![sign]),
            None => self.operation_ahead(lexer, is_in_expression),
        };
        if let Some(text) = operation {
            let (line, text) = (lexer.line, quoted(text.trim_ascii()));
            let cause = format!("line {line} applies {text} to a board, which is not worked out");
            self.fail(line, format!("{cause}; {REMEDY}"));
        }
    }

    fn operation_ahead(&self, lexer: &mut Lexer, is_in_expression: bool) -> Option<Vec<u8>> {
        let (is_json, is_in_quotes) = (lexer.is_json(), lexer.open_quote.is_some());
        let input = &mut *lexer.input;
        // In a program, a chain of methods may go on in the next line.
        let is_gap = |byte: &u8| *byte == b' ' || *byte == b'\n' && !is_json;
        let gap = (0..64).map_while(|ahead| input.peek(ahead)).take_while(is_gap).count();
        input.peek(gap).filter(|byte| SIGNS.contains(byte) || b"['".contains(byte))?;
        let rest = (gap..gap + 32).map_while(|ahead| input.peek(ahead));
        let text: Vec<u8> = rest.take_while(|&byte| byte != b'\n').collect();
        let (sign, rest) = text.split_at(text.iter().take_while(|at| SIGNS.contains(at)).count());
        let has_operand = rest.trim_ascii().first().is_none_or(|at| is_word_byte(*at) || opens(at));
        let after_words = rest.iter().find(|at| !is_word_byte(**at) && **at != b' ');
        let applies = match (sign, rest) {
            // Outside two or more calls, a method with an argument belongs to a test, as in
            // `expect(f(b)).toBe(7)`.
            (b"." | b"?." | b"::" | b"->", [b'A'..=b'Z' | b'a'..=b'z', ..]) => {
                self.calls <= 1 || !text.windows(2).any(|two| two[0] == b'(' && two[1] != b')')
            }
            _ if input.buffered()[..gap].contains(&b'\n') => false,
            // Boards may stand side by side with nothing between them.
            (b"", [b'[', next, ..]) => gap == 0 && !b"[{\" ".contains(next),
            // MATLAB's transpose.
            (b"" | b".", [b'\'', ..]) => gap == 0 && self.calls == 0 && !is_json && !is_in_quotes,
            // These end a sentence, begin a comment, or set off an expected answer.
            (b"" | b"." | b"//" | b"/*" | b"--" | b"%" | b":" | b"=" | b"=>" | b"->", _) => false,
            _ if self.calls > 1 || !has_operand => false,
            (b"*" | b"+" | b"@" | b"^" | b"|>" | b"%>%", _) => true,
            // As in `board = [[0, 0]] | moves = 0`.
            _ if matches!(after_words, Some(b'=' | b':')) => false,
            // A call's result may be compared with an expected answer, or printed.
            _ => is_in_expression && (self.calls == 0 || !b"=!<>&|?".contains(&sign[0])),
        };
        applies.then_some(text)
    }
}
