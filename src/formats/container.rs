//! What a file's bytes are: arrays or text, perhaps compressed, or something that cannot be read.

use super::encoding;
use super::faults::unreadable;
use super::input::Input;
use std::io::{self, Read};

pub(super) const NPY_MAGIC: &[u8] = b"\x93NUMPY";

const AS_A_TABLE: &str =
    "label it in Python with blockmove.add_answers, or save it as JSON Lines or CSV";
const AS_AN_ARRAY: &str =
    "load it in Python and give the array to blockmove.move_counts, or save that as .npy";
const UNPACKED: &str = "unpack it into a pipe; only gzip and zstd are read as they are";

/// Common files that are not text: how they begin, what they are, and the way in.
const BINARY_KINDS: [(&[&[u8]], &str, &str); 9] = [
    (&[b"PAR1\x15", b"PARE\x15"], "a Parquet file", AS_A_TABLE),
    (&[b"ARROW1\0", b"FEA1\0", b"\xFF\xFF\xFF\xFF"], "an Arrow or Feather file", AS_A_TABLE),
    (
        &[b"ORC\n", b"ORC\x11", b"Obj\x01", b"SQLite format 3\0"],
        "an ORC, Avro or SQLite file",
        AS_A_TABLE,
    ),
    (
        &[b"\x89PNG", b"\xFF\xD8\xFF", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*"],
        "an image",
        AS_AN_ARRAY,
    ),
    (&[b"\x89HDF", b"MATLAB 5.0"], "an HDF5 or MATLAB file", AS_AN_ARRAY),
    (&[b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], "a Python pickle", AS_AN_ARRAY),
    (&[b"PK\x03\x04"], "a zip archive, such as .npz or .xlsx", "save it as .npy or CSV"),
    (
        &[b"\xD0\xCF\x11\xE0", b"%PDF-"],
        "a spreadsheet or a document",
        "save it as CSV or plain text",
    ),
    (&[b"BZh91AY", b"\xFD7zXZ", b"7z\xBC\xAF", b"\x04\x22\x4D\x18"], "compressed", UNPACKED),
];

type Source<'a> = Box<dyn Read + 'a>;

pub(super) enum Content<'a> {
    Arrays { source: Source<'a>, was_compressed: bool },
    Text(Input<'a>),
}

pub(super) fn open(mut source: Source<'_>, is_npy: bool) -> io::Result<Content<'_>> {
    let (mut head, mut was_compressed) = (read_head(&mut source)?, false);
    if let [0x1F, 0x8B, ..] | [0x28, 0xB5, 0x2F, 0xFD] | [0x50, 0x2A, 0x4D, 0x18] = head[..] {
        let (is_gzip, whole) = (head[0] == 0x1F, io::Cursor::new(head).chain(source));
        source = match is_gzip {
            true => Box::new(Decompressed("gzip", flate2::read::MultiGzDecoder::new(whole))),
            false => Box::new(Decompressed("zstd", zstd::Decoder::new(whole)?)),
        };
        (head, was_compressed) = (read_head(&mut source)?, true);
    }
    if is_npy || head == NPY_MAGIC[..4] {
        return Ok(Content::Arrays {
            source: Box::new(io::Cursor::new(head).chain(source)),
            was_compressed,
        });
    }
    encoding::decode(head, source).map(|text| Content::Text(Input::new(text))).ok_or_else(not_text)
}

fn read_head(source: &mut Source) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(4).read_to_end(&mut head)?;
    Ok(head)
}

/// Says in each error what was being read.
struct Decompressed<R>(&'static str, R);

impl<R: Read> Read for Decompressed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted | io::ErrorKind::BrokenPipe => error,
            _ => unreadable(format!("its {} data is damaged or cut short: {error}", self.0)),
        })
    }
}

/// Refuses what is not text, going by its `start`.
pub(super) fn check_is_text(start: &[u8]) -> io::Result<()> {
    let start = &start[..start.len().min(8 << 10)];
    let is_kind = |magics: &[&[u8]]| magics.iter().any(|magic| start.starts_with(magic));
    if let Some((_, kind, way_in)) = BINARY_KINDS.iter().find(|(magics, ..)| is_kind(magics)) {
        return Err(unreadable(format!("it is {kind}, not text; {way_in}")));
    }
    // Zeros at the end are padding. Tabs, line ends, page breaks, DOS's end mark and escapes are text.
    let text = &start[..start.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    let controls = text.iter().filter(|byte| matches!(byte, ..8 | 14..0x1A | 0x1C..0x20)).count();
    match (text.contains(&0) || controls >= 4, text) {
        (false, _) => Ok(()),
        (
            true,
            [b'B', b'M', ..] | [b'R', b'I', b'F', b'F', ..] | [b'P', b'4'..=b'6', b'\n' | b' ', ..],
        ) => Err(unreadable(format!("it is an image, not text; {AS_AN_ARRAY}"))),
        (true, _) => Err(not_text()),
    }
}

fn not_text() -> io::Error {
    unreadable("it is binary: neither text in UTF-8 or UTF-16, nor .npy")
}
