//! Names with values outside any record: `goal = (0, 3)` in a program, or `goal: 0 3` over a grid.

use super::End;
use super::name::{Name, Part};
use super::tokens::Style;
use super::written::{LONGEST, Written};
use crate::formats::flat::Side;
use crate::formats::value::{Nesting, closes, opens};

/// A name that may matter, and its value.
#[derive(Clone)]
pub(in crate::formats) struct Statement {
    pub name: Vec<u8>,
    pub value: Written,
}

/// Whether a word may be the name in a statement that matters.
pub(in crate::formats) fn may_begin_statement(word: &[u8]) -> bool {
    Side::named(word).is_some() || Name::of(word).is_some()
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// All the statements in a title, or in some other text that is not parsed.
pub(in crate::formats) fn statements(mut text: &[u8], style: Style) -> Vec<Statement> {
    let (mut found, mut follows_comma) = (Vec::new(), false);
    while let Some(run) = text.chunk_by(|a, b| is_in_name(a) == is_in_name(b)).next() {
        text = &text[run.len()..];
        if !is_in_name(&run[0]) {
            follows_comma = run.contains(&b',');
        } else if may_begin_statement(run) {
            // The end of a name in quotes, as in `"goal": 3` and `settings["goal"] = 3`.
            text = text.strip_prefix(b"\"").or(text.strip_prefix(b"'")).unwrap_or(text);
            let (some, length) =
                statements_at(run, &text[..text.len().min(LONGEST)], style, follows_comma);
            found.extend(some);
            text = &text[length..];
        }
    }
    found
}

/// The statements that begin with `word`, and how much of the text `after` it is theirs alone.
pub(in crate::formats) fn statements_at(
    word: &[u8],
    after: &[u8],
    style: Style,
    follows_comma: bool,
) -> (Vec<Statement>, usize) {
    let (names, rest) = listed_names(word, after);
    if (names.len() > 1 || follows_comma)
        && let Some((found, length)) = assigned_together(&names, rest)
    {
        return (found, after.len() - rest.len() + length);
    }
    let found = without_a_sign(word, after, style).or_else(|| after_a_sign(word, after, style));
    let found = found.map(|(name, from)| (name, from, Written::at_start(&after[from..], style)));
    let Some((name, from, value)) = found.filter(|(.., value)| !value.may_be_board()) else {
        return (Vec::new(), 0);
    };
    // A value in quotes takes its closing one.
    let (taken, rest) = after.split_at(from + value.length);
    let is_open = |quote| taken.iter().filter(|&byte| byte == quote).count() % 2 == 1;
    let has_quote = rest.first().is_some_and(|next| b"\"'".contains(next) && is_open(next));
    (vec![Statement { name, value }], taken.len() + usize::from(has_quote))
}

/// A name, and where its value begins.
type Found = Option<(Vec<u8>, usize)>;

/// `goal 0 3`, `the goal is (0, 3)` and `Point goal(0, 3)`.
fn without_a_sign(word: &[u8], after: &[u8], style: Style) -> Found {
    let name = Name::of(word)?;
    let is_value_next = match (style, after) {
        (Style::Text, _) => true,
        // `Robot(0, 0, 1)` makes any of a search's poses.
        _ if name.is_vague() => false,
        // Not `init(3, 4)`, nor `class Goal {`.
        (_, [b'(' | b'{', ..] | [b' ', b'{', ..]) => {
            word[0].is_ascii_lowercase()
                && name.word == name.end.name()
                && (Name::leading(word).is_some() || word.starts_with(b"set"))
        }
        (_, [b' ' | b'\t', next, ..]) => is_in_name(next) || opens(next) || *next == b'\'',
        _ => false,
    };
    let value = Written::at_start(after, style);
    let is_part = style == Style::Text && name.part != Part::Whole && value.number().is_some();
    (is_value_next && (is_part || value.is_cell(name.end))).then(|| (word.to_vec(), 0))
}

/// `goal = (0, 3)`, `goal row: 0`, `goal.x <- 3` and `goal: Cell = (0, 3)`.
fn after_a_sign(word: &[u8], after: &[u8], style: Style) -> Found {
    let (sign, mut from) = find_sign(after, b":=<")?;
    let between = after[..sign].trim_ascii_end();
    let is_declaration = style == Style::Code && after[sign] != b':' && between.starts_with(b" ");
    let name = match between {
        // Go writes a variable's type after its name, and Java before.
        [b' ', b'A'..=b'Z' | b'[', ..] | b" int"
            if is_declaration && word[0].is_ascii_lowercase() =>
        {
            word.to_vec()
        }
        _ if is_declaration => return None,
        _ => Some([word, between].concat())
            .filter(|name| name == word || Name::leading(name).is_some())?,
    };
    if after[sign] == b':' && Written::at_start(&after[from..], style).is_empty() {
        from += find_sign(&after[from..], b"=").map_or(0, |(_, length)| length);
    }
    // The value may be on the next line.
    from += after[from..].len() - after[from..].trim_ascii_start().len();
    Some((name, from))
}

/// Where the first sign of assignment begins and ends, if it is in the same statement.
fn find_sign(text: &[u8], signs: &[u8]) -> Option<(usize, usize)> {
    let mut nesting = Nesting::default();
    for (at, byte) in text.iter().enumerate() {
        let is_outside = nesting.is_outside(byte);
        match text[at..] {
            _ if nesting.depth < 0 || *byte == b'\n' => return None,
            _ if !is_outside => {}
            [b':', b'=', ..] | [b'<', b'-', ..] | [b'=', b'>', ..] if signs.contains(byte) => {
                return Some((at, at + 2));
            }
            [b',' | b';', ..] | [b':', b':', ..] => return None,
            [operator, b'=', ..] if b"=!<>+-*/|&^%".contains(&operator) => return None,
            [b':' | b'=', ..] if signs.contains(byte) => return Some((at, at + 1)),
            _ => {}
        }
    }
    None
}

/// The names from `word` on that commas part, and the text after them.
fn listed_names<'a>(word: &'a [u8], mut text: &'a [u8]) -> (Vec<&'a [u8]>, &'a [u8]) {
    let mut names = vec![word];
    while let [b',' | b';' | b'\t', rest @ ..] = text {
        let rest = &rest[rest.iter().take_while(|&&byte| byte == b' ').count()..];
        let length = rest.iter().take_while(|byte| is_in_name(byte) || **byte == b'.').count();
        if length == 0 || rest[0].is_ascii_digit() {
            break;
        }
        names.push(&rest[..length]);
        text = &rest[length..];
    }
    (names, text)
}

/// `gx, gy = 3, 0` and `(start, goal) = ((0, 0), (0, 3))`. More names may have come before these,
/// so they are given the last values.
fn assigned_together(names: &[&[u8]], text: &[u8]) -> Option<(Vec<Statement>, usize)> {
    let closer = usize::from(text.first().is_some_and(closes));
    let (sign, from) = find_sign(&text[closer..], b":=")?;
    let (before, rest) = text.split_at(closer + from);
    if !before[closer..][..sign].trim_ascii().is_empty() || before.ends_with(b":") {
        return None;
    }
    let mut values = listed_values(rest);
    let length = values.iter().map(|value| value.len() + 1).sum::<usize>().checked_sub(1)?;
    if let ([tuple], true) = (&values[..], closer == 1 || names.len() > 1) {
        values = listed_values(&tuple[tuple.iter().position(opens)? + 1..]);
    }
    let first = values.len().checked_sub(names.len()).filter(|_| values.len() > 1)?;
    let written = |value: &[u8]| Written::at_start(value, Style::Code);
    let found = names.iter().zip(&values[first..]);
    let found = found.map(|(name, value)| Statement { name: name.to_vec(), value: written(value) });
    // If one of the values may be a board, they are all still to be read.
    let may_be_board = |value: &&[u8]| {
        value.iter().any(opens)
            && (written(value).may_be_board() || !written(value).is_cell(End::Start))
    };
    let length = before.len() + if values.iter().any(may_be_board) { 0 } else { length };
    Some((found.filter(|one| !one.value.may_be_board()).collect(), length))
}

/// The values that commas part, up to the statement's end or the next assignment.
fn listed_values(text: &[u8]) -> Vec<&[u8]> {
    let mut nesting = Nesting::default();
    let ends = |byte: &u8| nesting.is_outside(byte) && b"\n#=".contains(byte) || nesting.depth < 0;
    let (listed, rest) = text.split_at(text.iter().position(ends).unwrap_or(text.len()));
    let mut nesting = Nesting::default();
    let mut values: Vec<_> =
        listed.split(|byte| nesting.is_outside(byte) && b",;\t".contains(byte)).collect();
    // What stands before another `=` is a name.
    values.truncate(values.len() - usize::from(rest.starts_with(b"=")));
    while values.pop_if(|last| last.trim_ascii().is_empty()).is_some() {}
    values
}
