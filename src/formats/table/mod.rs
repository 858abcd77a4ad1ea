//! Tables with a record a row, as pandas and spreadsheets write them: `id,board,goal`.

mod header;
mod rows;

pub(super) use header::Header;

use super::ends::may_begin_statement;
use super::faults::{cut_off, too_long};
use super::input::{Input, RECORD_BYTES};
use super::kept::KeptField;
use super::keys::{Draft, Key};
use super::literal::board_from_text;
use super::pending::Pending;
use super::titles::Titles;
use super::unused;
use super::value::{is_missing, is_words, looks_like_board};
use crate::puzzle::{Invalid, all_cells, quoted};
use rows::Row;
use std::io;

const BACKSLASH_QUOTE: &str = r#"a quote inside a field is written \", but CSV doubles it; in Spark, set the option escape to a quote"#;

pub(super) fn read(input: &mut Input, mut header: Header, found: &Pending) -> io::Result<()> {
    let mut titles = Titles::default();
    let above = input.buffered()[..header.ahead].split(|&byte| byte == b'\n');
    for (line, title) in (input.line..).zip(above) {
        if !titles.read(found, line, title)? {
            unused::line(title).map_or(Ok(()), |warning| found.warn(line, warning))?;
        }
    }
    input.advance_lines(header.ahead + header.names.length);
    let mut row = Row::default();
    loop {
        let fits = |row: &Row| header::fits(row, &header.keys);
        if header.splitter.read(input, (0, RECORD_BYTES), &mut row, fits).is_none() {
            return Ok(());
        }
        let (line, mut draft) = (input.line, Draft::new(input.line));
        let is_commented = input.starts_with(b"# ");
        if row.is_too_long {
            input.next_line(RECORD_BYTES);
            draft.fail(too_long("record"));
        } else {
            let is_comment = is_commented && row.len() != header.keys.len();
            let is_record = header.board.map_or(row.len() == header.keys.len(), |column| {
                column < row.len() && !is_words(row.field(column))
            });
            let is_title = may_be_title(&row, &header)
                && titles.read(found, line, &input.buffered()[..row.length])?;
            input.advance_lines(row.length);
            let is_repeat = row.fields().eq(header.names.fields());
            if is_title || row.is_blank() || is_repeat || is_comment && !is_record {
                continue;
            }
            if is_footer(&row, &header) || is_commented && !is_record {
                let text = quoted(row.field(0));
                found.warn(line, format!("{text} is not a row of the table, and was skipped"))?;
                continue;
            }
            fill(&mut draft, &header, &row);
        }
        if input.broke_off() {
            draft.fail(cut_off());
        }
        found.push(&mut draft.finish(input.board.as_ref()))?;
    }
}

/// Whether a row may be a line such as `goal: 0 3` or `goal,0,3`, rather than the table's own.
fn may_be_title(row: &Row, header: &Header) -> bool {
    let is_even = row.len() == header.keys.len();
    let has_board = header.board.map_or(is_even, |column| match row.field(column) {
        [] => is_even,
        board => looks_like_board(board) || board.len() > 1 && all_cells(board),
    });
    let first_word =
        row.field(0).split(|byte| b" :=#".contains(byte)).find(|word| !word.is_empty());
    !has_board && (row.len() == 1 || first_word.is_some_and(may_begin_statement))
}

/// A line of words under the table, or a row of totals whose label stands in the boards' column.
fn is_footer(row: &Row, header: &Header) -> bool {
    header.keys.len() > 1 && (row.len() == 1 || header.board == Some(0)) && is_words(row.field(0))
}

fn fill(draft: &mut Draft, header: &Header, row: &Row) {
    let (mut fields, columns) = (row.fields(), header.keys.len());
    for (column, name) in header.names.fields().enumerate() {
        let (key, end, field) = (header.keys[column], header.ends[column], fields.next());
        if let Some(position) = header.kept[column] {
            // Spaces around a name show that the table is padded by hand.
            let is_padded = header.names.untrimmed(column) != name;
            let text = if is_padded { row.field(column) } else { row.untrimmed(column) };
            if !text.is_empty() {
                draft.keep(name, KeptField::of_text(position, text));
            }
            if !key.is_some_and(Key::is_read_when_kept) {
                continue;
            }
        }
        let ends_early = || {
            Invalid::malformed(format!(
                "the row ends before its column {}; leave it empty between separators",
                quoted(name)
            ))
        };
        match (key, field) {
            (_, None) => match end {
                Some(name) => draft.fail_end(name.end, ends_early()),
                None if key.is_some() => draft.fail(ends_early()),
                None => {}
            },
            (_, Some(field)) if is_missing(field) && key != Some(Key::Id) => {}
            (Some(Key::Board | Key::Rows), Some(field)) => draft.set_board(board_from_text(field)),
            (Some(key), Some(field)) => draft.set(key, name, field),
            (None, Some(field)) => draft.set_unknown(end, name, field),
        }
    }
    if let Some(extra) = fields.find(|field| !field.is_empty()) {
        draft.fault = Some(Invalid::malformed(format!(
            "{} is past the header's {columns} columns; quote a field that holds the separator",
            quoted(extra)
        )));
    }
    if row.is_unclosed {
        let fault = format!("the quote that opens field {} is never closed", row.len());
        match header.keys[row.len().min(columns) - 1..] {
            [None] => draft.record.add_note(fault),
            _ => draft.fault = Some(Invalid::malformed(fault)),
        }
    }
    // Such a quote does no harm only inside a field that is not used.
    let is_spoiled = |(column, field): (usize, &[u8])| {
        let is_read = header.keys[column].is_some() || header.ends[column].is_some();
        field.contains(&b'\\') && (is_read || header.kept[column].is_some())
    };
    if row.has_backslash_quote && (row.len() != columns || row.fields().enumerate().any(is_spoiled))
    {
        draft.fault = Some(Invalid::malformed(BACKSLASH_QUOTE));
    }
}
