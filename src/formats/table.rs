//! Tables with a record a row, as pandas and spreadsheets write them: `id,board,goal`.

use super::faults::{cut_off, too_long, unreadable};
use super::input::{Input, RECORD_BYTES};
use super::keys::{Draft, Key};
use super::literal::board_from_text;
use super::sink::Sink;
use crate::puzzle::{Invalid, is_cell, quoted};
use csv_core::ReadFieldResult;
use std::io;

const SEPARATORS: &[u8] = b"\t;,| :";
const MOST_COLUMNS: usize = 4096;
/// How many titles and comments may come before the header.
const MOST_LINES_BEFORE: usize = 64;
/// How much of the header and the first row is looked at to tell a table.
const PREVIEW_BYTES: usize = 1 << 20;

#[derive(Default, PartialEq)]
struct Row {
    text: Vec<u8>,
    /// Where each field ends in `text`.
    ends: Vec<usize>,
}

impl Row {
    fn fields(&self) -> impl Iterator<Item = &[u8]> {
        let starts = [0].iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| self.text[start..end].trim_ascii())
    }
}

/// Splits rows a field at a time, so that no row can take more memory than a record may.
struct Splitter {
    csv: csv_core::Reader,
    separator: u8,
}

impl Splitter {
    fn new(separator: u8) -> Self {
        Self { csv: csv_core::ReaderBuilder::new().delimiter(separator).build(), separator }
    }

    /// Fills `row`, and returns its line.
    fn next_row(&mut self, input: &mut Input, row: &mut Row) -> Option<u64> {
        while input.peek(0)? == b'\n' {
            input.next_byte();
        }
        let (line, mut buffer, mut is_last) = (input.line, [0; 1024], false);
        row.text.clear();
        row.ends.clear();
        while !is_last {
            self.take_bare_list(input, &mut row.text);
            loop {
                input.peek(0);
                let (result, read, written) = self.csv.read_field(input.buffered(), &mut buffer);
                input.advance_lines(read);
                if row.text.len() <= RECORD_BYTES {
                    row.text.extend_from_slice(&buffer[..written]);
                }
                is_last = match result {
                    ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => continue,
                    ReadFieldResult::Field { record_end } => record_end,
                    ReadFieldResult::End => true,
                };
                break;
            }
            // Any further fields run into the last.
            row.ends.truncate(MOST_COLUMNS);
            row.ends.push(row.text.len());
        }
        Some(line)
    }

    /// Tables written by hand do not quote their lists, so a list is one field up to its bracket.
    fn take_bare_list(&mut self, input: &mut Input, text: &mut Vec<u8>) {
        let began = input.consumed;
        while self.separator != b' ' && input.peek(0) == Some(b' ') {
            input.advance(1);
        }
        let (mut depth, opens) = (0, input.peek(0).is_some_and(|byte| b"[{(".contains(&byte)));
        while let Some(byte) = input.peek(0).filter(|&byte| opens && byte != b'\n') {
            depth += i64::from(b"[{(".contains(&byte)) - i64::from(b"]})".contains(&byte));
            text.extend((text.len() <= RECORD_BYTES).then_some(byte));
            input.advance(1);
            if depth == 0 {
                break;
            }
        }
        if input.consumed > began && input.peek(0) != Some(b'"') {
            // Tells the parser that a field has begun, or it would take a line end for a blank line.
            self.csv.read_field(b"_", &mut [0]);
        }
    }
}

fn is_missing(field: &[u8]) -> bool {
    matches!(field, b"" | b"NaN" | b"nan" | b"NA" | b"N/A" | b"<NA>" | b"null" | b"NULL" | b"None")
}

/// Blank, a comment, or the rule under a Markdown header.
fn is_filler(row: &Row) -> bool {
    row.text.iter().all(|byte| b" \t-:\x1A".contains(byte)) || row.text.starts_with(b"# ")
}

fn is_nested_list(field: &[u8]) -> bool {
    let mut bytes = field.iter().filter(|byte| !byte.is_ascii_whitespace() && **byte != b'`');
    bytes.next().is_some_and(|first| b"[{(".contains(first))
        && bytes.next().is_some_and(|second| b"[{(\"'".contains(second))
        && bytes.next().is_some_and(|&third| is_cell(third) || b"TFtf".contains(&third))
}

/// What each column holds, if the two rows begin a table of boards.
fn column_keys(header: &Row, first: &Row, separator: u8) -> Option<Vec<Option<Key>>> {
    let mut keys: Vec<_> = header.fields().map(Key::named).collect();
    let values: Vec<_> = first.fields().collect();
    let value = |column: usize| values.get(column).copied().unwrap_or_default();
    let named = |key| keys.iter().position(|&found| found == Some(key));
    let mut nested = (0..keys.len()).filter(|&column| is_nested_list(value(column)));
    let only_nested = nested.next().filter(|_| nested.next().is_none());
    // A number under `rows` is a height.
    let rows = named(Key::Rows).filter(|&column| !value(column).iter().all(u8::is_ascii_digit));
    let board =
        named(Key::Board).or(named(Key::Bitmap)).or(rows).or(only_nested).or(named(Key::Rows))?;

    let has_settings = keys.iter().flatten().any(|&key| key == Key::Id || key.changes_answer());
    let is_board = matches!(
        value(board),
        [b'[' | b'{' | b'(' | b'`', ..] | [b'a', b'r', b'r', b'a', b'y', b'(', ..]
    ) || value(board).iter().any(|byte| b"/\n".contains(byte))
        && value(board).first().is_some_and(|&byte| is_cell(byte));
    let is_even = values.len() == keys.len();
    let is_table = match separator {
        // These also part the words of a sentence.
        b' ' | b':' => is_even && is_board && has_settings,
        // Markdown is often part of a longer text, whose other boards only the literal reader finds.
        b'|' if header.fields().next() == Some(b"") => {
            is_even && is_board && keys.len() > 4 || has_settings
        }
        _ if keys.len() == 1 => {
            is_even && is_board && keys[0].is_some() && !is_nested_list(value(0))
        }
        _ => {
            is_board && values.len() <= keys.len() && (is_even || keys[board].is_some())
                || is_even && has_settings
        }
    };
    if keys[board] != Some(Key::Bitmap) {
        keys[board] = Some(Key::Board);
    }
    for key in &mut keys {
        key.take_if(|key| {
            matches!(key, Key::Puzzle | Key::Puzzles) || *key == Key::Rows && rows.is_none()
        });
    }
    is_table.then_some(keys)
}

/// A table's header: how far ahead it is, its separator, and what its columns hold.
pub(super) struct Header {
    ahead: usize,
    separator: u8,
    keys: Vec<Option<Key>>,
}

/// Looks for a header among the first lines, and consumes nothing. It stops at the first that
/// could be a part of a board, since its answer must not wait for a later line.
pub(super) fn find_header(input: &mut Input) -> Option<Header> {
    let mut ahead = 0;
    for _ in 0..MOST_LINES_BEFORE {
        let length = input.measure_line(ahead, PREVIEW_BYTES)?.ok()?;
        let line = &input.buffered()[ahead..ahead + length];
        let is_comment = line.starts_with(b"# ") || line.starts_with(b"sep=");
        let has_letters = line.iter().any(u8::is_ascii_alphabetic);
        let has_lists =
            line.windows(2).any(|pair| b"[{(".contains(&pair[0]) && !pair[1].is_ascii_alphabetic())
                || line.contains(&b'{')
                || line.contains(&b'=')
                || line.ends_with(b"[")
                || line.ends_with(b"(");
        if !is_comment && (has_lists || !has_letters && line.iter().any(|&byte| is_cell(byte))) {
            return None;
        }
        if !is_comment
            && has_letters
            && let Some((separator, keys)) = header_at(input, ahead, length)
        {
            return Some(Header { ahead, separator, keys });
        }
        ahead += length + 1;
    }
    None
}

fn header_at(
    input: &mut Input,
    ahead: usize,
    header_length: usize,
) -> Option<(u8, Vec<Option<Key>>)> {
    // Up to the first row's end. A quoted field may go on past its line.
    let (mut end, mut is_quoted) = (ahead + header_length + 1, false);
    while end - ahead < PREVIEW_BYTES
        && let Some(length) = input.measure_line(end, PREVIEW_BYTES)
    {
        let line = &input.buffered()[end..end + length.unwrap_or(PREVIEW_BYTES)];
        is_quoted ^= memchr::memchr_iter(b'"', line).count() % 2 == 1;
        end += line.len() + 1;
        if !is_quoted && line.iter().any(|byte| !SEPARATORS.contains(byte) && *byte != b'-') {
            break;
        }
    }
    let text = &input.buffered()[ahead..end.min(input.buffered().len())];
    let is_used = |separator: &&u8| text[..header_length].contains(separator);
    let usual = (!SEPARATORS.iter().any(|separator| is_used(&separator))).then_some(&b',');
    SEPARATORS.iter().filter(is_used).chain(usual).find_map(|&separator| {
        let (mut input, mut splitter) = (Input::of(text), Splitter::new(separator));
        let (mut header, mut first) = Default::default();
        splitter.next_row(&mut input, &mut header)?;
        while splitter.next_row(&mut input, &mut first).map(|_| is_filler(&first))? {}
        Some((separator, column_keys(&header, &first, separator)?))
    })
}

pub(super) fn read(input: &mut Input, sink: &mut Sink) -> io::Result<()> {
    let Header { ahead, separator, keys } = find_header(input).ok_or_else(|| {
        unreadable("no header with a column of boards, such as id,board,goal, was found in it")
    })?;
    input.advance_lines(ahead);
    let (mut splitter, mut header, mut row) =
        (Splitter::new(separator), Row::default(), Row::default());
    splitter.next_row(input, &mut header);
    while let Some(line) = splitter.next_row(input, &mut row) {
        if row == header || is_filler(&row) {
            continue;
        }
        let mut draft = Draft::new(line);
        if is_footer(&row, &keys) {
            sink.warn(
                line,
                format!("{} is not a row of the table, and was skipped", quoted(&row.text)),
            )?;
            continue;
        } else if row.text.len() > RECORD_BYTES {
            draft.fail(too_long("record"));
        } else {
            fill(&mut draft, &header, &keys, &row);
        }
        if input.broke_off() {
            draft.fail(cut_off());
        }
        sink.record(&mut draft.finish())?;
    }
    Ok(())
}

/// A line of words under the table, or a row of totals whose label stands in the boards' column.
fn is_footer(row: &Row, keys: &[Option<Key>]) -> bool {
    let first = row.fields().next().unwrap_or_default();
    let is_words = || {
        let cells = first.iter().filter(|&&byte| is_cell(byte)).count();
        3 * cells < first.len()
    };
    keys.len() > 1
        && (row.ends.len() == 1 || matches!(keys[0], Some(Key::Board | Key::Rows)))
        && !first.iter().any(|byte| b"[{/\n".contains(byte))
        && !first.starts_with(b"(")
        && !is_missing(first)
        && is_words()
}

fn fill(draft: &mut Draft, header: &Row, keys: &[Option<Key>], row: &Row) {
    let mut fields = row.fields();
    for (name, &key) in header.fields().zip(keys) {
        match (key, fields.next()) {
            (Some(key), None) if key.changes_answer() => {
                draft.record.add_note(format!("the row ends before its column {}", quoted(name)))
            }
            (_, None) => {}
            (_, Some(field)) if is_missing(field) && key != Some(Key::Id) => {}
            (Some(Key::Board | Key::Rows), Some(field)) => draft.set_board(board_from_text(field)),
            (Some(key), Some(field)) => draft.set(key, name, field),
            (None, Some(field)) => draft.ignore(name, field),
        }
    }
    if let Some(extra) = fields.find(|field| !field.is_empty()) {
        draft.fault = Some(Invalid::malformed(format!(
            "{} is past the header's {} columns; quote a field that holds the separator",
            quoted(extra),
            keys.len()
        )));
    }
}
