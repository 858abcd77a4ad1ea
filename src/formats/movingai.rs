//! The Moving AI Lab's grid benchmarks: `.map` files, and `.scen` files of queries on them.

use super::container::{self, Content, Files};
use super::encoding::text_of;
use super::ends::Size;
use super::faults::{on_line, too_long, unreadable};
use super::input::{Input, RECORD_BYTES};
use super::record::{Bitmap, Finding, Place, Record, Sink};
use crate::puzzle::{Board, Cell, Invalid, Pose, Reason, RowPacker, quoted};
use crate::search::SharedBoard;
use bytes::Bytes;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

/// When the cached maps take more than this, they are dropped, and are read again as needed.
const KEPT_BYTES: usize = 128 << 20;
/// What each entry of that cache counts for besides its map, so that entries for missing maps are
/// bounded too.
const BYTES_PER_NAME: usize = 2 * QUERY_BYTES;
const QUERY_BYTES: usize = 8 << 10;

pub(super) fn read_map(input: &mut Input, sink: &mut Sink) -> io::Result<()> {
    sink(Finding::Record(&mut Record::new(Place::Line(1), map(input))))
}

/// Reads the lines before the rows, and returns the height and the width.
fn header(input: &mut Input) -> Result<(u64, u64), Invalid> {
    let (mut height, mut width) = (None, None);
    while let Some((number, text)) = input.next_line(RECORD_BYTES) {
        let here = |invalid| on_line(invalid, number, 1);
        let text = text.map_err(|_| here(too_long("line")))?.trim_ascii();
        let words = String::from_utf8_lossy(&text[..text.len().min(64)]).to_ascii_lowercase();
        match words.split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["type", ..] => {}
            ["height", count] => height = count.parse().ok(),
            ["width", count] => width = count.parse().ok(),
            ["map"] => break,
            _ => {
                let message = format!("{} is not type, height, width or map", quoted(text));
                return Err(here(Invalid::malformed(message)));
            }
        }
    }
    height
        .zip(width)
        .ok_or_else(|| Invalid::malformed("the map's header needs a height and a width"))
}

fn map(input: &mut Input) -> Result<Board, Invalid> {
    let (height, width) = header(input)?;
    let (mut packer, mut cells) = (RowPacker::new(input.limits), Vec::new());
    while let Some((number, text)) = input.next_line(RECORD_BYTES) {
        let here = |invalid| on_line(invalid, number, 1);
        let text = text.map_err(|_| here(too_long("line")))?.trim_ascii();
        if !text.is_empty() {
            cells.clear();
            for (col, byte) in text.iter().enumerate() {
                cells.push(match byte {
                    b'.' | b'G' | b'S' | b'E' => 0,
                    b'@' | b'O' | b'T' | b'W' => 1,
                    _ => {
                        let (row, found) = (packer.height(), quoted(&[*byte]));
                        let message = format!("row {row}, column {col} holds {found}; a map has . G S E (free) and @ O T W (walls)");
                        return Err(here(Invalid::malformed(message)));
                    }
                });
            }
            packer.push_low_bits(&cells).map_err(here)?;
        }
    }
    let board = packer.finish()?;
    match (u64::from(board.height()), u64::from(board.width())) {
        found if found == (height, width) => Ok(board),
        (rows, cols) => Err(Invalid::malformed(format!(
            "the header says {height}x{width}, but the map is {rows}x{cols}"
        ))),
    }
}

pub(super) fn read_scenario(input: &mut Input, files: Files, sink: &mut Sink) -> io::Result<()> {
    let mut maps = Maps { files, given: input.board.clone(), loaded: HashMap::new(), bytes: 0 };
    while let Some((number, text)) = input.next_line(QUERY_BYTES) {
        let text = text.map_or_else(|_| "?".into(), text_of);
        let text = text.trim();
        if text.is_empty() || text.get(..7).is_some_and(|word| word.eq_ignore_ascii_case("version"))
        {
            continue;
        }
        let place = Place::Line(number);
        let refused = |invalid| Record::new(place, Err(invalid));
        sink(Finding::Record(&mut query(text, place, &mut maps).unwrap_or_else(refused)))?;
    }
    Ok(())
}

fn query(text: &str, place: Place, maps: &mut Maps) -> Result<Record<'static>, Invalid> {
    let layout = || {
        Invalid::malformed(
            "a query is: bucket, map, width, height, start x, start y, goal x, goal y, length",
        )
    };
    let fields: Vec<_> = text.split_whitespace().collect();
    // Counted from both ends, since the map's name may hold spaces.
    let [_bucket, name @ .., width, height, start_x, start_y, goal_x, goal_y, _length] =
        &fields[..]
    else {
        return Err(layout());
    };
    if name.is_empty() {
        return Err(layout());
    }
    let whole = |field: &&str| {
        let message = || format!("{} is not a whole number from 0 up", quoted(field.as_bytes()));
        field.parse::<u32>().map_err(|_| Invalid::malformed(message()))
    };
    let (size, start) =
        ((whole(height)?, whole(width)?), Cell::new(whole(start_y)?, whole(start_x)?));
    let goal = Cell::new(whole(goal_y)?, whole(goal_x)?);

    let board = Bitmap::of_shared(maps.get(name.join(" "), size)?);
    let sides = [(0, 1), (1, 0), (0, -1), (-1, 0)].map(|(rows, cols)| start.offset(rows, cols));
    // If no neighbour is free, any one will do, and the puzzle is then invalid for its blocked
    // start.
    let second = sides
        .into_iter()
        .find(|&cell| board.is_free(cell))
        .or(sides.into_iter().find(|&cell| board.contains(cell)));
    let second = second.ok_or_else(|| {
        Invalid::new(Reason::OffBoard, format!("the start ({start}) is off the map"))
    })?;
    let pose =
        Pose::new(start.row.min(second.row), start.col.min(second.col), start.col == second.col);
    Ok(Record {
        start: Some(pose),
        goal: Some(goal),
        shows_ends: true,
        ..Record::with_board(place, Ok(board))
    })
}

struct Maps<'a> {
    files: Files<'a>,
    /// The board of `--board`, which replaces every map that the scenario names.
    given: Option<SharedBoard<Bytes>>,
    loaded: HashMap<(String, Size), Result<SharedBoard<Bytes>, Invalid>>,
    bytes: usize,
}

impl Maps<'_> {
    fn get(&mut self, name: String, size: Size) -> Result<&SharedBoard<Bytes>, Invalid> {
        if let Some(given) = &self.given {
            return check_size(given.board(), size).map(|()| given);
        }
        let key = (name, size);
        if self.bytes > KEPT_BYTES && !self.loaded.contains_key(&key) {
            (self.loaded, self.bytes) = Default::default();
        }
        let map = self.loaded.entry(key).or_insert_with_key(|(name, size)| {
            let found = find_map(self.files, name, *size);
            self.bytes += BYTES_PER_NAME + found.as_ref().map_or(0, |map| map.bitmap().len());
            found.map(|map| SharedBoard::new(map.map_storage(Bytes::from))).map_err(|invalid| {
                Invalid::new(invalid.reason, format!("the map {name:?}: {invalid}"))
            })
        });
        map.as_ref().map_err(Invalid::clone)
    }
}

/// The first file of this name that has this size. Some sets name a map that they have rescaled.
fn find_map(files: Files, name: &str, size: Size) -> Result<Board, Invalid> {
    let mut first_fault = None;
    let folder = files.path().and_then(Path::parent).unwrap_or(Path::new(""));
    let file_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let places = [folder.join(name), PathBuf::from(name), folder.join(file_name)];
    let may_open = matches!(files, Files::Around(_) | Files::WorkingDirectory);
    for path in places.iter().filter(|path| may_open && path.is_file()) {
        first_fault.get_or_insert(match open_map(path) {
            Ok(Ok(map)) => match check_size(map.view(), size) {
                Ok(()) => return Ok(map),
                Err(invalid) => invalid,
            },
            Ok(Err(invalid)) => invalid,
            Err(error) => Invalid::malformed(error.to_string()),
        });
    }
    Err(first_fault
        .unwrap_or_else(|| Invalid::malformed("it is not found as named, nor beside the scenario")))
}

fn check_size(map: Board<&[u8]>, (height, width): Size) -> Result<(), Invalid> {
    match (map.height(), map.width()) {
        found if found == (height, width) => Ok(()),
        (rows, cols) => Err(Invalid::malformed(format!(
            "the query is for a {height}x{width} map, but its map is {rows}x{cols}"
        ))),
    }
}

/// Whether a file begins as a map does. It may be huge, so no more of it is read.
pub fn is_map(path: &Path) -> bool {
    let beginning = std::fs::File::open(path).map(|file| io::Read::take(file, 256 << 10));
    match beginning.and_then(|bytes| container::open(Box::new(bytes), false)) {
        Ok(Content::Text(mut input)) => header(&mut input).is_ok(),
        _ => false,
    }
}

fn open_map(path: &Path) -> io::Result<Result<Board, Invalid>> {
    let Content::Text(mut input) = container::open(Box::new(std::fs::File::open(path)?), false)?
    else {
        return Err(unreadable("it is not text"));
    };
    let map = map(&mut input);
    input.finish().map(|()| map)
}
