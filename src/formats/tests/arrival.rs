//! The same bytes give the same records, wherever a pipe pauses.

use super::*;
use crate::puzzle::BoardLimits;
use std::io::Write;

/// Each piece of text in one of the formats. Put together at random, they are damaged in many ways.
#[rustfmt::skip]
const PIECES: [&[&str]; 7] = [
    &[
        "[[0,0,1],[0,0,0]]\n", "{\"id\":\"a\",\"rows\":[\"00\",\"00\"]}\n", "{\"id\":\"LONG\",\"rows\":[\"00\",\"00\"]}\n",
        "{\"board\": [[0, 0], [0, 0]], \"ziel\": [0, 1]}\r\n", "goal = (0, 1)\n",
        "2 3 [[0,0],[0,0]]\n", "{\"rows\":[\n", "\0\0\n", "```\n",
    ],
    &[
        "{\n\"boards\": [", "[\n", "[[0, 0],\n [0, 0]]", ",\n", "]", ", \"goal\": [0, 1]}\n", "null", "[0,1]", "{\"rows\": [\"00\"]}", "\n",
    ],
    &[
        "b = [[0,0,0],[0,0,0]]", "np.array([[0, 0], [0, 0]])", ".T", "\n", "goal = (0, 1)", "b[0][1] = 1", "# (0, 1)\n", "int b[9][9] = ",
        "{{0,0},{0,0}};", " * 2", "case = {'grid': [[0,0],[0,0]], 'want': 1}", "\"\"\"", "\u{1}\u{2}",
    ],
    &["0 0 0\n0 0 0\n", "000\r\n", "\n", "2 3\n", "goal: 0 1\n", "4 5 2 0\n", "7\n", "# goal 0 1\n", "Board 2", "\0\n"],
    &[
        "id,board,ziel\n", "a,000/000,\n", "LONG,00/00,\"0,1\"\n", "b,\"[[0,0],\n[0,0]]\",[0,1]\n", "goal: 0 1\n", "c,\"00/00\n", "\0\n",
    ],
    &["type octile\nheight 2\nwidth 2\nmap\n", "..\n", ".@\r\n", "\n"],
    &["version 1\n", "0 a.map 2 2 0 0 1 1 2\n", "0 a.map\n"],
];

/// Hands out pieces of these lengths in turn.
pub struct Pipe<'a, I>(pub &'a [u8], pub I);

impl<I: Iterator<Item = usize>> Read for Pipe<'_, I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.1.next().unwrap().min(buffer.len());
        self.0.read(&mut buffer[..length])
    }
}

/// All that a reader says, in order.
pub fn findings(source: impl Read, format: Option<Format>) -> Vec<String> {
    let (mut reader, mut found) = (Reader::new(BoardLimits::LOCAL), Vec::new());
    reader.format = format;
    let ended = reader.read(source, Files::None, &mut |finding| {
        found.push(match finding {
            Finding::Record(record) => {
                let parts = (record.place, &record.id, record.size(), &record.note);
                format!("{parts:?} {:?}", record.query())
            }
            Finding::Warning(line, warning) => format!("{line}: {warning}"),
            Finding::OtherConvention => "the other convention".into(),
        });
        Ok(())
    });
    found.push(format!("{ended:?}"));
    found
}

fn any_input() -> impl Strategy<Value = Vec<u8>> {
    let text = prop::sample::select(&PIECES[..]).prop_flat_map(|pieces| {
        let rest = prop::collection::vec(prop::sample::select(pieces), 0..8);
        rest.prop_map(|rest| {
            (pieces[0].to_owned() + &rest.concat()).replace("LONG", &"x".repeat(1025))
        })
    });
    let array = (any::<bool>(), prop::collection::vec(0..3u8, 0..20))
        .prop_map(|(fortran, cells)| npy("|u1", fortran, "3, 2, 3", &cells));
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    prop_oneof![8 => text.clone().prop_map(String::into_bytes), 1 => text.prop_map(utf16), 1 => array]
}

proptest! {
    #![proptest_config(crate::seeded_cases(20_000))]

    #[test]
    fn any_input_gives_the_same_records_wherever_it_is_cut(
        plain in any_input(),
        compression in 0..16u8,
        format in prop::option::weighted(0.2, prop::sample::select(&[
            Format::Literal, Format::Json, Format::Jsonl, Format::Grid, Format::Table,
        ][..])),
        lengths in prop::collection::vec(prop_oneof![1..4usize, 1..60usize], 1..12),
    ) {
        let bytes = match compression {
            0 => zstd::encode_all(&plain[..], 1).unwrap(),
            1 => {
                let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                gzip.write_all(&plain).unwrap();
                gzip.finish().unwrap()
            }
            _ => plain.clone(),
        };
        let (whole, cut) = (findings(&bytes[..], format), findings(Pipe(&bytes, lengths.into_iter().cycle()), format));
        prop_assert_eq!(whole, cut, "{:?}", String::from_utf8_lossy(&plain));
    }
}

/// Fails the test if it is read past its text, as a pipe would wait there.
struct Open<'a>(&'a [u8]);

impl Read for Open<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        assert!(!self.0.is_empty(), "the reader waits for more");
        self.0.read(buffer)
    }
}

#[test]
fn data_is_answered_before_its_input_ends() {
    for text in [
        "[[0,0],[0,0]]\n",
        "{\"rows\": [\"00\", \"00\"], \"n\": 2}\n",
        "{\n  \"rows\": [\"00\", \"00\"]\n}\n",
        "[[0,0],\n [0,0]]\n",
        "[\n  [[0,0],[0,0]],\n  [[0",
        "[[0 0]\n [0 0]]\n\n[[0 0]\n",
        "id,board\na,00/00\n",
        "00\n00\n\n",
        "Board 1\n000\n000\nBoard 2\n000\n",
        "2\n00\n00\n2\n\n",
    ] {
        let mut reader = Reader::new(BoardLimits::LOCAL);
        let ended = reader.read(Open(text.as_bytes()), Files::None, &mut |finding| {
            let is_board = matches!(finding, Finding::Record(record) if record.board.is_ok());
            assert!(is_board, "{text}");
            Err(io::ErrorKind::BrokenPipe.into())
        });
        assert_eq!(ended.unwrap_err().kind(), io::ErrorKind::BrokenPipe, "{text}");
    }
}
