//! Which values could be a cell or a coordinate. `formats/value.rs` reads the few forms that are
//! used; this only has to notice all the others, in any language's brackets and calls.

use super::End;
use super::name::Part;
use super::tokens::{Flag, Style, Token, next_token};
use crate::formats::value::opens;

/// No cell takes more text than this.
pub(in crate::formats) const LONGEST: usize = 256;
/// A larger number is a date, as in 20240131, or a timestamp.
const LARGEST_INDEX: f64 = 9_999_999.0;

/// The literal that some text begins with.
#[derive(Clone, Default)]
pub(in crate::formats) struct Written {
    /// Those without a label, in order.
    numbers: Vec<f64>,
    /// The row and the column, or x and y, where they have labels.
    labelled: [Option<f64>; 2],
    has_x_or_y: bool,
    flag: Option<Flag>,
    /// How many numbers the first list of several has, or the text if it has no brackets.
    first_list: Option<usize>,
    has_brackets: bool,
    /// Whether a number stands under a word that is no label.
    pub has_named_numbers: bool,
    /// How much of the text it takes.
    pub length: usize,
}

impl Written {
    /// A key's or a column's value. In prose, only what stands in brackets or after labels counts.
    pub fn of_field(text: &[u8]) -> Self {
        let text = text[..text.len().min(LONGEST)].trim_ascii();
        let whole = Self::at_start(text, Style::Text);
        let is_all = !text[whole.length..].iter().any(u8::is_ascii_alphanumeric);
        if is_all || whole.has_brackets || whole.labels() == 2 {
            return whole;
        }
        let in_brackets = text.iter().position(opens).map(|at| &text[at..]);
        let after_label = || {
            let at = text.windows(4).position(|word| word.eq_ignore_ascii_case(b" row"))?;
            Some(&text[at..])
        };
        let part = in_brackets.or_else(after_label).map(|part| Self::at_start(part, Style::Text));
        part.filter(|part| part.is_cell(End::Goal)).unwrap_or_default()
    }

    pub fn at_start(text: &[u8], style: Style) -> Self {
        let (mut found, mut rest) = (Self::default(), text);
        if is_date_or_time(text) {
            return found;
        }
        // Where each open bracket's numbers begin.
        let (mut lists, mut label, mut is_literal) = (Vec::new(), None, true);
        let mut token = Token::Open;
        loop {
            let follows_word = token == Token::Key { is_word: true };
            token = next_token(&mut rest, style, token, !lists.is_empty() || found.labels() == 1);
            let has_begun = !found.numbers.is_empty() || found.labels() > 0;
            let goes_on = match token {
                Token::End => false,
                _ if !lists.is_empty() => true,
                // `(0, 0), (1, 0)` goes on, but `(0, 3) 7` and `0 3 (top right)` do not.
                Token::Open | Token::Call => !has_begun || found.has_brackets,
                Token::Number(_) | Token::Label(_) => !(has_begun && found.has_brackets),
                Token::Flag(_) => true,
                Token::Filler => !has_begun || found.labels() == 1 || style == Style::Code,
                Token::Close | Token::Key { .. } | Token::Other => false,
            };
            if !goes_on {
                let is_operand =
                    token == Token::Other && style == Style::Code && !found.has_brackets;
                is_literal &= !(is_operand && has_begun);
                break;
            }
            match (token, label.take()) {
                (Token::Number(number), Some(part)) => {
                    found.has_x_or_y |= matches!(part, Part::XOrY(_));
                    found.labelled[part.axis().unwrap_or_default()].get_or_insert(number);
                }
                (Token::Number(number), None) => {
                    found.has_named_numbers |= follows_word;
                    found.numbers.push(number);
                }
                (Token::Label(part), _) => label = Some(part),
                // The label of `row=np.int64(0)` is for the number inside.
                (Token::Call, waiting) => label = waiting,
                (Token::Open, waiting) => {
                    lists.push(found.numbers.len());
                    (found.has_brackets, label) = (true, waiting);
                }
                (Token::Close, _) => match found.numbers.len() - lists.pop().unwrap_or_default() {
                    count @ 2.. => _ = found.first_list.get_or_insert(count),
                    // The size of a type, as in `[2]int{0, 3}`.
                    _ if lists.is_empty() && found.first_list.is_none() => found.numbers.clear(),
                    _ => {}
                },
                (Token::Flag(flag), _) => _ = found.flag.get_or_insert(flag),
                (Token::Other, _) => {
                    // A label such as `"dock"` may stand beside the numbers.
                    let inside =
                        text[..text.len() - rest.len()].iter().skip_while(|byte| !opens(byte));
                    let is_quoted = inside.filter(|byte| b"\"'".contains(byte)).count() % 2 == 1;
                    is_literal &= is_quoted || found.numbers.len() >= 2;
                }
                _ => {}
            }
            found.length = text.len() - rest.len();
        }
        if !found.has_brackets {
            found.first_list = Some(found.numbers.len());
        }
        if !is_literal {
            (found.numbers, found.first_list) = (Vec::new(), None);
        }
        found
    }

    /// How many of the row and the column have labels.
    pub fn labels(&self) -> usize {
        self.labelled.iter().flatten().count()
    }

    /// Whether it could be one cell, a pose, or a list of cells.
    pub fn is_cell(&self, end: End) -> bool {
        let fits = match self.first_list {
            Some(2) => true,
            // Several lists of three are a board.
            Some(3) => self.numbers.len() == 3,
            Some(4) => end == End::Start && self.is_two_cells(),
            _ => false,
        };
        let are_whole = self.numbers.iter().all(|number| number.fract() == 0.0);
        fits && are_whole || self.labels() + usize::from(self.has_brackets) >= 2
    }

    /// Whether it is two neighbouring cells, as programs write a pose.
    pub fn is_two_cells(&self) -> bool {
        matches!(self.numbers[..], [row, col, row_2, col_2]
            if (row - row_2).abs() + (col - col_2).abs() == 1.0)
    }

    /// Whether it is lists of two numbers that may as well be the rows of a board.
    pub fn may_be_board(&self) -> bool {
        let are_cells = self.numbers.iter().all(|&number| number == 0.0 || number == 1.0);
        let is_pose = self.numbers.len() == 5 || self.is_two_cells();
        self.first_list == Some(2) && self.numbers.len() > 3 && are_cells && !is_pose
    }

    /// Its number, if that is all that it has.
    pub fn number(&self) -> Option<f64> {
        if let ([number], 0) = (&self.numbers[..], self.labels()) { Some(*number) } else { None }
    }

    /// Its two numbers, if those are all that it has.
    pub fn pair(&self) -> Option<[f64; 2]> {
        self.numbers[..].try_into().ok()
    }

    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty() && self.labels() == 0 && self.flag.is_none()
    }

    /// Whether it could count a board's cells, row by row.
    pub fn is_index(&self) -> bool {
        self.number().is_some_and(|number| number.fract() == 0.0 && number <= LARGEST_INDEX)
    }

    /// Whether it makes a start vertical, under a name for which true means `if_true`.
    pub fn says_vertical(&self, if_true: bool) -> Option<bool> {
        match (self.flag, self.number()) {
            (Some(Flag::Vertical(vertical)), _) => Some(vertical),
            (Some(Flag::Truth(truth)), _) => Some(truth == if_true),
            (None, number) => number.map(|number| (number != 0.0) == if_true),
        }
    }

    /// The first cell's two numbers, and whether they may be in either order.
    pub fn cell(&self) -> ([f64; 2], bool) {
        let number = |axis: usize| match self.labels() {
            0 => self.numbers.get(axis).copied(),
            _ => self.labelled[axis],
        };
        ([0, 1].map(|axis| number(axis).unwrap_or_default()), self.has_x_or_y)
    }

    /// Its numbers, labelled ones first, without the zeros at the end.
    pub fn leading_numbers(&self) -> Vec<f64> {
        let labelled = self.labelled.iter().map(|number| number.unwrap_or_default());
        let labelled = labelled.filter(|_| self.labels() > 0);
        let mut numbers: Vec<_> = labelled.chain(self.numbers.iter().copied()).collect();
        while numbers.pop_if(|last| *last == 0.0).is_some() {}
        numbers
    }

    pub fn has_vertical_flag(&self) -> bool {
        matches!(self.flag, Some(Flag::Truth(true) | Flag::Vertical(true)))
    }
}

/// Whether some text begins as `2024-01-31`, `31/1/24` or `9:30` does.
pub(in crate::formats) fn is_date_or_time(text: &[u8]) -> bool {
    let text = &text[text.iter().take_while(|byte| b" \"'".contains(byte)).count()..];
    let mut runs = text.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let [first, sign, second, next_sign, third] = [(); 5].map(|()| runs.next().unwrap_or_default());
    let digits = |run: &[u8]| run.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match (digits(first), sign, digits(second)) {
        (4, b"-" | b"/", 2) | (1 | 2, b":", 2) => true,
        (1.., b"-" | b"/" | b".", 1 | 2) => {
            next_sign == sign && digits(third) > 0 && digits(first).max(digits(third)) >= 2
        }
        _ => false,
    }
}
