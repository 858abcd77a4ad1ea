//! What a record's keys mean.

use crate::formats::{Place, Record, cell_value, quoted, text_of};
use crate::puzzle::{Board, BoardLimits, Cell, Invalid, Pose, Reason, RowPacker};
use base64::Engine;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    Id,
    Board,
    Rows,
    Bitmap,
    Start,
    Goal,
    WithPath,
    Attempt,
    /// A request's list of records.
    Puzzles,
}

pub(super) const KEYS: [(&str, Key); 10] = [
    ("id", Key::Id),
    ("board", Key::Board),
    ("rows", Key::Rows),
    ("bitmap", Key::Bitmap),
    ("start", Key::Start),
    ("goal", Key::Goal),
    ("withpath", Key::WithPath),
    ("attempt", Key::Attempt),
    ("puzzles", Key::Puzzles),
    ("boards", Key::Puzzles),
];

/// A key without its case and separators.
pub(super) fn plain(key: &[u8]) -> String {
    let letters = key.iter().take(64).filter(|byte| !b"_- ".contains(byte));
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

pub(super) fn is_near(key: &str, known: &str) -> bool {
    key.len().abs_diff(known.len()) <= 1 && strsim::osa_distance(key, known) == 1
}

/// A small value, flattened: each scalar, with the key that it came under.
pub(super) type Scalars = Vec<(String, Vec<u8>)>;

/// A record being read.
pub(super) struct Draft {
    pub record: Record<'static>,
    pub board: Option<Result<Board, Invalid>>,
    pub fault: Option<Invalid>,
    pub seen: Vec<Key>,
    /// Unknown keys that are one typing error away from a known one.
    pub misspelt_keys: Vec<(String, &'static str, Key)>,
    /// In source code, the boards under unknown keys.
    pub labelled: Vec<Record<'static>>,
}

impl Draft {
    pub fn new(line: u64) -> Self {
        let missing = Invalid::malformed("the record has no \"board\", \"rows\" or \"bitmap\"");
        let record = Record::new(Place::Line(line), Err(missing));
        Self {
            record,
            board: None,
            fault: None,
            seen: Vec::new(),
            misspelt_keys: Vec::new(),
            labelled: Vec::new(),
        }
    }

    pub fn set_board(&mut self, board: Result<Board, Invalid>) -> Result<(), Invalid> {
        match self.board.replace(board) {
            Some(_) => Err(Invalid::malformed(
                "the record has two boards; give one of \"board\", \"rows\" and \"bitmap\"",
            )),
            None => Ok(()),
        }
    }

    pub fn apply(&mut self, key: Key, scalars: &Scalars) -> Result<(), Invalid> {
        match (key, &scalars[..]) {
            (Key::Id, [(inner, id)]) if inner.is_empty() => self.record.id = text_of(id).into(),
            (Key::Id, _) => return Err(Invalid::malformed("the id must be a string or a number")),
            (Key::WithPath, [(_, flag)]) => self.record.with_path = flag_of("with_path", flag)?,
            (Key::Start, _) => {
                let [row, col, vertical] =
                    fields("start", scalars, ["row", "col", "vertical"], &mut self.record)?;
                let vertical =
                    vertical.map_or(Ok(false), |flag| flag_of("the start's vertical", flag))?;
                self.record.start =
                    Some(Pose::new(whole("start", row)?, whole("start", col)?, vertical));
            }
            (Key::Goal, _) => {
                let [row, col] = fields("goal", scalars, ["row", "col"], &mut self.record)?;
                self.record.goal = Some(Cell::new(whole("goal", row)?, whole("goal", col)?));
            }
            (Key::Bitmap, _) => {
                let [height, width, walls] =
                    fields("bitmap", scalars, ["height", "width", "walls"], &mut self.record)?;
                let (height, width) = (whole("bitmap", height)?, whole("bitmap", width)?);
                BoardLimits::DEFAULT.check(height.into(), width.into())?;
                let walls =
                    base64::engine::general_purpose::STANDARD.decode(walls.unwrap_or_default());
                let walls = walls.map_err(|error| {
                    Invalid::malformed(format!("the bitmap's walls are not base64: {error}"))
                })?;
                self.set_board(Board::from_bitmap(height, width, walls))?;
            }
            _ => return Err(Invalid::malformed("with_path must be true or false")),
        }
        Ok(())
    }

    pub fn finish(self) -> Record<'static> {
        let Self { mut record, board, mut fault, seen, misspelt_keys, .. } = self;
        for (misspelt, name, key) in misspelt_keys {
            let doubt = format!("the key {misspelt} is not known; was \"{name}\" meant?");
            let changes_answer =
                matches!(key, Key::Start | Key::Goal | Key::Attempt) && !seen.contains(&key);
            if changes_answer || board.is_none() {
                fault.get_or_insert(Invalid::malformed(doubt));
            } else {
                record.add_note(doubt);
            }
        }
        if let Some(board) = fault.map(Err).or(board) {
            record.board = board.map(|board| board.map_storage(Into::into));
        }
        record
    }
}

/// Rows in one string, parted by line ends or by slashes.
pub(super) fn board_from_text(text: &[u8]) -> Result<Board, Invalid> {
    let mut packer = RowPacker::new(BoardLimits::DEFAULT);
    for row in text
        .split(|byte| b"\r\n/".contains(byte))
        .map(<[u8]>::trim_ascii)
        .filter(|row| !row.is_empty())
    {
        packer.push_text(row)?;
    }
    packer.finish()
}

/// Takes named fields from an object, or from a list in the same order. As in protobuf's JSON,
/// one that is left out is zero.
fn fields<'a, const N: usize>(
    what: &str,
    scalars: &'a Scalars,
    names: [&str; N],
    record: &mut Record<'static>,
) -> Result<[Option<&'a [u8]>; N], Invalid> {
    let layout = || format!("the {what} takes {}", names.join(", "));
    let (mut found, mut unknown) = ([None; N], None);
    for (position, (key, text)) in scalars.iter().enumerate() {
        let index = match key.as_str() {
            "" if (2..=N).contains(&scalars.len()) => Some(position),
            "" => return Err(Invalid::malformed(layout())),
            "column" => Some(1),
            key => names.iter().position(|&name| name == key),
        };
        match index {
            Some(index) => found[index] = Some(&text[..]),
            None => unknown = unknown.or(Some(key)),
        }
    }
    if let Some(key) = unknown {
        let doubt = format!("the key {key:?} is not known: {}", layout());
        if found[..2].contains(&None) || names.iter().any(|name| is_near(key, name)) {
            return Err(Invalid::malformed(doubt));
        }
        record.add_note(doubt);
    }
    Ok(found)
}

fn whole(what: &str, text: Option<&[u8]>) -> Result<u32, Invalid> {
    let Some(text) = text else { return Ok(0) };
    let number = std::str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
    match number.filter(|number| number.fract() == 0.0) {
        Some(number) if (0.0..=f64::from(u32::MAX)).contains(&number) => Ok(number as u32),
        Some(_) => Err(Invalid::new(
            Reason::OffBoard,
            format!("the {what} holds {}, which is off any board", quoted(text)),
        )),
        None => Err(Invalid::malformed(format!(
            "the {what} holds {}, which is not a whole number",
            quoted(text)
        ))),
    }
}

fn flag_of(what: &str, text: &[u8]) -> Result<bool, Invalid> {
    cell_value(text).ok_or_else(|| {
        Invalid::malformed(format!("{what} holds {}, not true or false", quoted(text)))
    })
}
