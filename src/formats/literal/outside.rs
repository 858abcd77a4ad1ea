//! Starts and goals that a program writes outside any record.

use super::lexer::{Token, is_word_byte};
use super::parser::Parser;
use crate::formats::ends::{Style, Written, may_begin_statement, statements_at};
use crate::formats::unused;
use crate::formats::value::Nesting;
use std::io;

impl Parser<'_, '_, '_, '_> {
    /// The lexer's next token, or a whole statement that begins with it.
    #[inline]
    pub(super) fn next_token(&mut self) -> io::Result<Token> {
        let token = self.lexer.next();
        let is_name = token == Token::Word || token == Token::Text && !self.lexer.is_json;
        let is_statement =
            is_name && may_begin_statement(&self.lexer.text) && self.takes_statement(token)?;
        Ok(if is_statement { Token::Statement } else { token })
    }

    /// After a name: reads the rest of its statement, if it gives an end or a size.
    fn takes_statement(&mut self, token: Token) -> io::Result<bool> {
        let (line, ahead) = (self.lexer.line, self.lexer.line_ahead());
        // `settings["goal"] = (0, 3)`, whose bracket is still to be closed.
        let closer = usize::from(token == Token::Text && ahead.starts_with(b"]"));
        let (statements, length) = statements_at(
            &self.lexer.text,
            &ahead[closer..],
            Style::Code,
            self.lexer.follows_comma(),
        );
        let mut nesting = Nesting::default();
        let is_whole = ahead[..length].iter().fold(false, |_, byte| nesting.is_outside(byte));
        let is_taken = self.found.state(line, &statements, true)? && closer == 0 && is_whole;
        if is_taken {
            self.lexer.pass_over(length);
        }
        Ok(is_taken)
    }

    /// A program may write out a pose, and two cells look like a 2×2 board. If the group that has
    /// just opened is `{(0, 0), (0, 1)}`, or such a tuple in a list, this skips it with a warning.
    pub(super) fn skips_pose(&mut self, bracket: u8) -> io::Result<bool> {
        let is_inner =
            self.open.len() > 1 && !is_word_byte(self.lexer.before) && !self.top().has_operators;
        let is_pose = (bracket == b'{' || bracket == b'(' && is_inner)
            && self.lexer.input.peek(0) == Some(b'(')
            && self
                .lexer
                .rest_of_short_list(bracket)
                .is_some_and(|text| Written::at_start(&text, Style::Code).is_two_cells());
        if is_pose {
            self.found.warn(self.lexer.line, unused::POSE.into())?;
            self.lexer.skip_group();
        }
        Ok(is_pose)
    }
}
