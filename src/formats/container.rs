//! What a file's bytes are: arrays or text, perhaps compressed, or something that cannot be read.

use super::encoding;
use super::faults::unreadable;
use super::input::Input;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

pub(super) const NPY_MAGIC: &[u8] = b"\x93NUMPY";
/// The most that `zstd --long` writes. A window takes memory only as the data fills it.
const LONGEST_ZSTD_WINDOW: u32 = 2 << 30;

const AS_A_TABLE: &str =
    "label it in Python with blockmove.add_answers, or save it as JSON Lines or CSV";
const AS_AN_ARRAY: &str =
    "load it in Python and give the array to blockmove.move_counts, or save that as .npy";
const UNPACKED: &str = "unpack it into a pipe; only gzip and zstd are read as they are";

/// Common binary formats: their magic bytes, their name, and how to convert them.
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

/// The files that a reader may open: a scenario names maps, and some arrays take several passes.
#[derive(Clone, Copy)]
pub enum Files<'a> {
    /// The input is this regular file, and files beside it may be opened.
    Around(&'a Path),
    /// The input is a pipe, and files are looked for in the working directory.
    WorkingDirectory,
    /// The input comes from a test or a fuzzer, and may open no file.
    None,
}

impl<'a> Files<'a> {
    pub(super) fn path(self) -> Option<&'a Path> {
        if let Self::Around(path) = self { Some(path) } else { None }
    }
}

pub(super) fn open(mut source: Source<'_>, is_npy: bool) -> io::Result<Content<'_>> {
    let mut head = read_head(&mut source)?;
    let is_gzip = head.starts_with(&[0x1F, 0x8B]);
    // The second is a skippable frame.
    let is_zstd = matches!(head[..], [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18]);
    if is_gzip || is_zstd {
        let packed = BufReader::with_capacity(128 << 10, io::Cursor::new(head).chain(source));
        source = if is_gzip {
            Box::new(Decompressed("gzip", GzipMembers(Some(GzDecoder::new(packed)))))
        } else {
            let mut decoder = zstd::Decoder::with_buffer(packed)?;
            decoder.window_log_max(LONGEST_ZSTD_WINDOW.ilog2())?;
            Box::new(Decompressed("zstd", decoder))
        };
        head = read_head(&mut source)?;
    }
    let whole = io::Cursor::new(head.clone()).chain(source);
    Ok(if is_npy || head == NPY_MAGIC[..4] {
        Content::Arrays { source: Box::new(whole), was_compressed: is_gzip || is_zstd }
    } else {
        Content::Text(Input::new(Box::new(encoding::decode(&head, whole))))
    })
}

fn read_head(source: &mut Source) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    source.take(4).read_to_end(&mut head)?;
    Ok(head)
}

/// One gzip member after another. `MultiGzDecoder` refuses the zeros that tapes and `dd` pad them with.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            match member.get_mut().fill_buf()? {
                [] => self.0 = None,
                [0, ..] => member.get_mut().consume(1),
                _ => self.0 = self.0.take().map(|ended| GzDecoder::new(ended.into_inner())),
            }
        }
        Ok(0)
    }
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
    match text {
        _ if !text.contains(&0) && controls < 4 => Ok(()),
        [b'B', b'M', ..] | [b'R', b'I', b'F', b'F', ..] | [b'P', b'4'..=b'6', b'\n' | b' ', ..] => {
            Err(unreadable(format!("it is an image, not text; {AS_AN_ARRAY}")))
        }
        _ => Err(unreadable("it is binary: neither text in UTF-8 or UTF-16, nor .npy")),
    }
}
