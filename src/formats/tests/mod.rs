//! Each way of keeping a board, read whole and a byte at a time.

mod arrival;
mod dropped;
mod ends;
mod even;
mod misreads;
mod programs;

use super::container::NPY_MAGIC;
use super::input::RECORD_BYTES;
use super::*;
use crate::generate::Family;
use crate::puzzle::{Attempt, Board, Cell, Pose};
use proptest::prelude::*;

/// Hands out one byte a read, as the slowest pipe would.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut buffer[..1])
    }
}

fn records(source: impl Read, files: Files) -> io::Result<Vec<Record<'static>>> {
    let mut found = Vec::new();
    Reader::new(crate::puzzle::BoardLimits::LOCAL).read(source, files, &mut |next| {
        let record = match next {
            Finding::Record(record) => record,
            Finding::Warning(line, warning) => {
                &mut Record::malformed(line, format!("warning: {warning}"))
            }
            Finding::OtherConvention => return Ok(()),
        };
        let mut own = Record::new(record.place, record.board.clone().map(|board| board.copied()));
        own.inherit(record);
        (own.id, own.note) = (record.id.to_string().into(), record.note.take());
        found.push(own);
        Ok(())
    })?;
    Ok(found)
}

fn digits(board: &Board<impl AsRef<[u8]>>) -> String {
    let row =
        |row| board.row_walls(row).map(|wall| if wall { '1' } else { '0' }).collect::<String>();
    (0..board.height()).map(row).collect::<Vec<_>>().join("/")
}

/// Each record as `000/010` and its settings, or as `!` and its line and error; then `?` and any note.
fn summary(source: impl Read) -> Vec<String> {
    let describe = |record: Record| {
        let (Place::Line(place) | Place::Element(place)) = record.place;
        let board =
            record.board.as_ref().map_or_else(|invalid| format!("!{place}: {invalid}"), digits);
        let settings = [
            (!record.id.is_empty()).then(|| format!(" id {}", record.id)),
            record.start.map(|start| {
                format!(" start {},{},{}", start.row, start.col, u8::from(start.vertical))
            }),
            record.goal.map(|goal| format!(" goal {},{}", goal.row, goal.col)),
            record.attempt.map(|attempt| format!(" attempt {:?}", attempt.moves)),
        ];
        let settings: String =
            settings.into_iter().flatten().filter(|_| record.board.is_ok()).collect();
        board + &settings + &record.note.map(|note| format!(" ?{note}")).unwrap_or_default()
    };
    records(source, Files::None).map_or_else(
        |error| vec![format!("!!{error}")],
        |found| found.into_iter().map(describe).collect(),
    )
}

/// In `expected`, `*` stands for any text.
#[track_caller]
fn check(cases: &[(&str, &[&str])]) {
    let matches = |found: &str, pattern: &str| {
        let mut parts = pattern.split('*');
        let rest = found.strip_prefix(parts.next().unwrap_or_default());
        let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
        rest.is_some_and(|rest| rest.is_empty() || pattern.contains('*'))
    };
    let mut wrong = Vec::new();
    for &(text, expected) in cases {
        for found in [summary(text.as_bytes()), summary(Trickle(text.as_bytes()))] {
            if found.len() != expected.len()
                || !found.iter().zip(expected).all(|(found, pattern)| matches(found, pattern))
            {
                wrong.push(format!("{text:?}\n   gave {found:?}\n    not {expected:?}"));
                break;
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

const A: &str = "001/100";
const B: &str = "00/00";

#[test]
fn literals_of_common_languages() {
    let texts = [
        "board1 = [[0, 0, 1,], [1, 0, 0],]  # 7",
        "int b2[2][3] = {{0,0,1},\n{1,0,0}};",
        "int[][] b = new int[][] { new int[]{0,0,1}, new int[] {1,0,0} };",
        "var b = new int[2,3] {{0,0,1},{1,0,0}};",
        "std::array<std::array<int, 3>, 2> b{{ {{0,0,1}}, {{1,0,0}} }};",
        "std::vector<std::vector<int>> b = {{0,0,1},{1,0,0}};",
        "let b: [[u8; 3]; 2] = [[0u8,0,1],[1,0,0]];",
        "let b: Vec<Vec<i32>> = vec![vec![0,0,1], vec![1,0,0]];",
        "const B: &[&[u8]] = &[&[0,0,1], &[1,0,0]];",
        "b := [2][3]int{{0,0,1},{1,0,0}}",
        "b := [][]int{[]int{0,0,1}, []int{1,0,0}}",
        "let b: [[Int]] = [[0,0,1],[1,0,0]]",
        "const b: number[][] = [[0,0,1],[1,0,0]];",
        "val b = arrayOf(\n  intArrayOf(0, 0, 1),\n  intArrayOf(1, 0, 0),\n)",
        "List.of(new ArrayList<>(List.of(0,0,1)), new ArrayList<>(List.of(1,0,0)))",
        "$b = array(array(0,0,1), array(1,0,0));",
        "m <- rbind(c(0,0,1), c(1,0,0))",
        "B = [0 0 1; 1 0 0]; % [1 1; 1 1]",
        "B = [0 0 1\n     1 0 0]",
        "let b = [| [|0;0;1|]; [|1;0;0|] |]",
        "(define b '((0 0 1) (1 0 0)))",
        "b = ((0,0,1),(1,0,0))",
        "[[0 0 1]\n [1 0 0]]",
        "[[0. 0. 1.]\n [1. 0. 0.]]",
        "[[False False  True]\n [ True False False]]",
        "array([[0, 0, 1],\n       [1, 0, 0]], shape=(2, 3), dtype=uint8)",
        "[array([0, 0, 1], dtype=int8), array([1, 0, 0], dtype=int8)]",
        "[[np.int64(0), np.int64(0), np.int64(1)], [np.int64(1), np.int64(0), np.int64(0)]]",
        "[0, 0, 1]\n[1, 0, 0]\n",
        "[\n[\n0,\n0\n,1],,[1,0,\n0]\n]",
        "{0,0,1},\n{1,0,0}",
        "rows = ['..#', '#..']",
        "String[] b = {\"001\", \"100\"};",
        "b = [['0','0','1'],['1','0','0']]",
        "assert solution([[0,0,1],[1,0,0]]) == 10",
        "assertEquals(1, solution(new int[][]{{0,0,1},{1,0,0}}));",
        "int main() { int n = f(1); int b[2][3] = {{0,0,1},{1,0,0}}; g(b, 1); return 0; }",
        "// b = {{1,1},{1,1}}\n/* [[1,1],\n[1,1]] */ b = [[0,0,1], # [1,1,1],\n[1,0,0]]",
        "\"\"\"\nold = [[1,1],[1,1]]\n\"\"\"\nb = [[0,0,1],[1,0,0]]",
        "-- {{1,1},{1,1}}\nlocal b = {{0,0,1},{1,0,0}}",
        "Bob's case #1: [[0,0,1],[1,0,0]] -> 10",
        "board,result\n\"[[0,0,1],[1,0,0]]\",1\n",
        "| board | result |\n|---|---|\n| [[0,\u{a0}0, 1], [1, 0, 0]] | 1 |",
        "```python\n[[0,0,1],[1,0,0]]\n```",
        "case = {'name': 'x', 'board': [[0,0,1],[1,0,0]], 'expected': 1}",
        "const t = { board: [[0,0,1],[1,0,0]], want: 1 };",
        "expected = [1]\nsize = (2, 3)\nb = [[0,0,1],[1,0,0]]",
    ];
    check(&texts.map(|text| (text, &[A][..])));
}

#[test]
fn batches_and_bad_literals() {
    check(&[
        ("[[[0,0,1],[1,0,0]], [[0,0],[0,0]]]", &[A, B]),
        ("[[[0 0 1]\n  [1 0 0]]\n\n [[0 0]\n  [0 0]]]", &[A, B]),
        ("cases = [([[0,0,1],[1,0,0]], 1), ([[0,0],[0,0]], 0)]", &[A, B]),
        ("int b[2][2][2] = {{{0,0},{0,0}}, {{0,0},{0,0}}};", &[B, B]),
        ("cases = {'first': [[0,0,1],[1,0,0]]}", &["001/100 id first"]),
        ("int b[1][3] = {{0,0,1}};", &["001"]),
        ("b = arrayOf(intArrayOf(0,0,1))", &["001"]),
        ("[[0],[0]]", &["0/0"]),
        (
            "[\n[[0,0],[0,0]],\nnull,\n[],\n[[0,2]],\n[[0,0],[0,0]]\n]",
            &[B, "!3:*", "!4:*", "!5: row 0, column 1 holds \"2\"*", B],
        ),
        ("[[0 0 0 ... 0 0 0]\n ...\n [0 0 0 ... 0 0 0]]", &["!1:*cut short*NumPy*"]),
        ("[[0 0]\n ...\n [0 0]]", &["!1:*cut short*"]),
        ("[[[0 0]\n [0 0]]\n\n ...\n\n [[0 0]\n [0 0]]]", &[B, B, "!1:*cut short*"]),
        (
            "a = [[0,0],\n[0,x]]\nb = [[0,0],[0,0]]",
            &["!1: line 2: row 1, column 1 holds \"x\"*", B],
        ),
        ("a = [[0,0],[0,-1]]", &["!1:*\"-1\"*"]),
        ("a = [[0,0],[0,0+1]]", &["!1:*"]),
        ("a = [[0,0], oops, [0,0]]", &["!1:*\"oops\"*"]),
        ("a = [[0,0],[],[0,0]]", &["!1: row 1 is empty"]),
        ("a = [[0,0,1],[1,0,0]\nb = [[0,0],[0,0]]", &["!1:*bracket*", B]),
        ("a = [[0,0],[0,0]", &["!1:*never closed"]),
        ("[[0,0],[0,0]],[0,0]]\n[[0,0],[0,0]]", &["!1: a list of cells*", B]),
        ("[[0,0],[0,0]]]\n[[0,0],[0,0]]", &["!1:*never opened", B]),
        ("x = f(1)", &["!!no board*"]),
        ("", &["!!no board*"]),
    ]);
}

#[test]
fn json_records() {
    check(&[
        (
            "{\n \"board\": [\n  [0,0],\n  [0,0]\n ],\n \"more\": {\"x\": [[1,1,1],[1,1,1]]}\n}\n{\"rows\":\n[\"001\",\"100\"]}",
            &[B, A],
        ),
        ("[\n{\"rows\": [\"00\",\"00\"]}\n]", &[B]),
        (
            "[{\"rows\": [\"00\",\"00\"]}, {\"id\": 1}, {\"rows\": \"001\\n100\"}]",
            &[B, "!1:*no \"board\"*", A],
        ),
        ("{\"board\": [[0,0\n[[0,0],[0,0]]\n[[0,0],[0,0]]\n", &["!1:*never closed", B, B]),
        (
            "[[0,0],[0,0]]\n\n7\n[0,0]\n{}\n[]\n[[0,0]],[0,0]]\n# note\n[[0,0],[0,0]]",
            &[B, "!3:*", "!4:*", "!5:*", "!6:*", "!7:*", B],
        ),
        (
            "{\"rows\": 2, \"cols\": 2, \"board\": [[0,0],[0,0]], \"start\": null, \"note\": \"]}#//\"}",
            &[B],
        ),
        ("{\"puzzles\": [{\"bitmap\": {\"height\": 2, \"width\": 3, \"walls\": \"BAE=\"}}]}", &[A]),
        ("{\"rows\": [\"00\"], \"board\": [[0,0]]}", &["!1:*two boards*"]),
        ("{\"rows\": [\"00\", \"0x\"]}", &["!1: row 1, column 1*"]),
        ("{\"rows\": [\"00\", \"xy\"]}", &["!1: row 1, column 0 holds 'x'*"]),
        ("0]]}\n{\"rows\": [\"00\"]}", &["!1:*", "00"]),
        (
            "oops\n{\"rows\": [\"00\"]}\n{\"rows\": [\n{\"rows\": [\"00\"]}",
            &["!1:*", "00", "!3:*", "00"],
        ),
        ("[{\"rows\": [\"00\"]}, 5, {\"rows\": [\"00\"]}]", &["00", "!1:*neither*", "00"]),
        ("{\"rows\": [\"00\"]}\n[\"001\", \"100\"]", &["00", A]),
        ("{\"board\": [0,0]}", &["!1:*list of rows"]),
        ("{\"board\": [[0,0],[0,null]]}", &["!1:*null*"]),
        (
            "{\"rows\": [\"00\"], \"strat\": {\"row\": 0, \"col\": 0}}",
            &["!1:*\"strat\"*\"start\"*"],
        ),
        ("{\"baord\": [[0,0]]}", &["!1:*\"baord\"*"]),
        ("{\"rows\": [\"00\"], \"goal\": {\"x\": 1, \"y\": 0}}", &["!1:*\"x\"*"]),
        (
            "{\"rows\": [\"00\"], \"start\": {\"row\": 0, \"col\": 0, \"vertcal\": true}}",
            &["!1:*vertcal*"],
        ),
        ("{\"rows\": [\"00\"], \"goal\": {\"row\": -1}}", &["!1:*off any board"]),
        ("{\"rows\": [\"00\"], \"goal\": [0,0], \"goal\": [0,1]}", &["!1:*twice"]),
        (
            "{\"rows\": [\"00\"], \"uid\": 4, \"goal_row\": 1}",
            &["!1:*goal_row*goal_col*replace it)"],
        ),
    ]);
}

#[test]
fn a_records_fields() {
    let text = r#"{"ID": 12345678901234567890, "Rows": ["00"], "Goal": {"Col": 1}, "start": [3, 4, true], "withPath": true, "attempt": ["MOVE_UP", 4, "hop", null]}
        {"id": "\u00e9\"", "rows": ["00"], "attempt": {"moves": []}}"#;
    let [first, second] = &records(text.as_bytes(), Files::None).unwrap()[..] else { panic!() };
    assert_eq!(
        (first.id.as_ref(), first.goal, first.start),
        ("12345678901234567890", Some(Cell::new(0, 1)), Some(Pose::new(3, 4, true)))
    );
    let moves = [Some(crate::Move::Up), Some(crate::Move::Right), None, None];
    assert!(
        first.with_path && first.attempt.as_ref().is_some_and(|attempt| attempt.moves == moves)
    );
    assert_eq!((second.id.as_ref(), &second.attempt), ("é\"", &Some(Attempt::default())));
}

#[test]
fn grids() {
    let texts = [
        "001\n100",
        "..#  \r#..\r",
        "0 0 1\n1  0  0\n",
        "0\t0\t1\r\n1\t0\t0\t\r\n\t\t\r\n",
        "\u{feff}Floor (north);;\n\"0\";\"0\";\"1\"\n\"1\";\"0\";\"0\"\n;;\n",
        "sep=,\nA,B,C\n0,0,1,,\n1,0,0,,\n",
        ",,0,0,1\n,,1,0,0\n",
        "0,0;0,0;1,0\n1,0;0,0;0,0",
        "# saved by numpy\n0.000e+00 0.000e+00 1.000e+00\n1.000e+00 0.000e+00 0.000e+00\n",
        "FALSE,FALSE,TRUE\nTRUE,FALSE,FALSE",
        ". . #\n# . .",
        "2 3\n001\n\n100\n",
        "1\n2 3\n001\n100\n7\n",
        "Board 1\n\n2x3\n001\n# 1 1 1\n100\n",
        "2026-01-01\n001\n100\nend of file",
    ];
    check(&texts.map(|text| (text, &[A][..])));
}

#[test]
fn grids_that_could_be_misread() {
    let ten = ["0000000000"; 10];
    let (lines, board) = (ten.join("\n"), ten.join("/"));
    check(&[
        (&format!("10\n{lines}\n10 10\n{lines}\n10\n\n{lines}"), &[&board, &board, &board]),
        ("10\n00\n", &["10/00"]),
        ("100\n000\n000\n", &["100/000/000"]),
        ("2\n00\n00\n2\n00\n00\n", &[B, B]),
        ("00\n00\n\n\n00\n00\nnext one\n001\n100", &[B, B, A]),
        ("001\n\n100\n000", &["001", "100/000 ?line 2 may have cut*"]),
        ("3\n000\n000\n", &["!2: the size on line 1 is 3x3*"]),
        ("2\n00\n00\n00\n", &[B, "!4: more rows follow*line 1*"]),
        ("3 2\n001\n100\n", &["!2:*3x2*2x3"]),
        ("0,1,2\n0,0,1\n1,0,0", &["001/100 ?line 1*header*"]),
        (",0,1,2\n0,0,0,1\n1,1,0,0\n2,0,0,0", &["001/100/000 ?line 1*header*index*"]),
        (",0,1,2\n0,0,0,1\n1,1,0,0\n", &["001/100 ?line 1*header*index*"]),
        (",0,1\n0,0,0\n1,0,0\n", &["00/00 ?line 1*header*index*"]),
        ("0,1\n0,0\n0,0", &["01/00/00 ?line 1 may be a header*"]),
        ("a,0,0,1\nb,1,0,0", &["001/100 ?*index*"]),
        ("0,0,1\n1,,0\n", &["!1: line 2: row 1, column 1 holds nothing*"]),
        ("000\n0x0\n000\n\n00\n00", &["!1: line 2: row 1, column 1 holds \"x\"*", B]),
        ("#DIV/0!,0,1\n0,0,0\n", &["!1: row 0, column 0 holds \"#DIV/0!\"*"]),
        ("0.0,0.0\n#N/A,0.0\n", &["!1: line 2: row 1, column 0*"]),
        ("#111\n#rows\n00\n#1,1,1\n00", &[B]),
        ("....\n#@T@\n....", &["!1: line 2: row 1, column 1*"]),
        ("S..\n...\n..G", &["!1: row 0, column 0*"]),
        ("020\n000\n", &["!1: row 0, column 1*"]),
        ("0 2 0\n0 0 0\n", &["!1: row 0, column 1*"]),
        ("000\n00\n000", &["!1: line 2: the rows are ragged*"]),
        ("0001 1000\n0000 0000", &["!*"]),
    ]);
}

#[test]
fn encodings() {
    let text = "Entrepôt\r\n001\r\n100\r\n";
    let utf16 = |order: fn(u16) -> [u8; 2], mark: &str| {
        (mark.to_owned() + text).encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    let shift_jis_with_a_bracket = [&[0x83, b'{', 0x81, b'['][..], b"\n001\n100"].concat();
    let files = [
        utf16(u16::to_le_bytes, "\u{feff}"),
        utf16(u16::to_be_bytes, "\u{feff}"),
        utf16(u16::to_le_bytes, ""),
        encoding_rs::WINDOWS_1252.encode(text).0.into(),
        shift_jis_with_a_bracket,
    ];
    for bytes in files {
        assert_eq!(
            (summary(&bytes[..]), summary(Trickle(&bytes))),
            (vec![A.into()], vec![A.into()])
        );
    }
    check(&[("001\r\r\n100\r\r\n", &[A]), ("00\r00\r\r\r00\r00\r\r", &[B, B])]);
}

#[test]
fn limits_are_named_and_spare_the_next_record() {
    let deep = format!("[[0,0],[0,0]]\n{}\n[[0,0],[0,0]]", "[".repeat(100_000));
    let wide = format!("{}\n\n00\n00", "0".repeat(70_000));
    check(&[(&deep, &[B, "!2:*64 deep", B]), (&wide, &["!1:*65536 a side", B])]);
    let long = b"[[0,0],[0,0]]\n{\"id\": \""
        .chain(io::repeat(b'x').take(RECORD_BYTES as u64))
        .chain(&b"\", \"rows\": [\"00\"]}\n[[0,0],[0,0]]"[..]);
    assert_eq!(summary(long), [B, "!2: the record is past the limit of 128 MiB", B]);
}

fn npy(descr: &str, fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [NPY_MAGIC, &[1, 0, header.len() as u8, 0], header.as_bytes(), data].concat()
}

#[test]
fn arrays_of_every_type_and_order() {
    let ones: [(&str, &[u8]); 7] = [
        ("|b1", &[1]),
        ("<i2", &[1, 0]),
        (">u4", &[0, 0, 0, 1]),
        ("<i8", &1i64.to_le_bytes()),
        ("<f2", &[0, 0x3C]),
        (">f4", &1f32.to_be_bytes()),
        ("<f8", &1f64.to_le_bytes()),
    ];
    for (descr, one) in ones {
        let data = |cells: &str| {
            cells
                .bytes()
                .flat_map(|cell| one.iter().map(move |byte| byte * (cell - b'0')))
                .collect::<Vec<_>>()
        };
        assert_eq!(summary(&npy(descr, false, "2, 3", &data("001100"))[..]), [A]);
        assert_eq!(summary(&npy(descr, true, "2, 3", &data("010010"))[..]), [A]);
        assert_eq!(
            summary(&npy(descr, false, "2, 2, 3", &data("001100000001"))[..]),
            [A, "000/001"]
        );
        assert_eq!(
            summary(&npy(descr, true, "2, 2, 3", &data("001000001001"))[..]),
            [A, "000/001"]
        );
    }
    let bad = [
        (
            npy("|u1", false, "3, 1, 2", &[0, 2, 0, 0, 0]),
            "!0: row 0, column 1 holds|00|!2: the file is cut short",
        ),
        (npy("|u1", false, "4,", &[0; 4]), "!!cannot read it as .npy: the array has the shape [4]"),
        (npy("<U1", false, "1, 1", &[0; 4]), "!!cannot read it as .npy: the array must be of bool"),
        (npy("|u1", false, "99999, 99999", &[]), "!0: the board is 99999x99999"),
        (
            npy("|u1", false, "999999999, 0, 5", &[]),
            "!0: the board is 0x5: it is empty, as are all",
        ),
        (npy("|u1", true, "2, 1, 2", &[0, 0, 0, 7]), "00|!1: row 0, column 1 holds"),
        (npy("|u1", false, "0, 5, 5", &[]), "!!no board"),
    ];
    for (bytes, expected) in bad {
        let found = summary(&bytes[..]);
        assert!(
            found.len() == expected.split('|').count()
                && found.iter().zip(expected.split('|')).all(|(a, b)| a.starts_with(b)),
            "{found:?}"
        );
    }
}

#[test]
fn a_large_fortran_stack_is_read_in_passes() {
    let boards: Vec<_> =
        (0..20).map(|index| Family::Scatter(0.5).board(1000, 900, 1, index)).collect();
    let cells = (0..900).flat_map(|col| (0..1000).map(move |row| Cell::new(row, col)));
    let data: Vec<_> = cells
        .flat_map(|cell| boards.iter().map(move |board| u8::from(!board.is_free(cell))))
        .collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, npy("|u1", true, "20, 1000, 900", &data)).unwrap();
    let found = records(file.reopen().unwrap(), Files::Around(file.path())).unwrap();
    assert!(found.into_iter().map(|record| record.board.unwrap().copied()).eq(boards));
}

proptest! {
    #![proptest_config(crate::seeded_cases(6000))]

    #[test]
    fn any_boards_survive_any_layout(
        sizes in prop::collection::vec((2..12u32, 3..20u32, any::<u64>()), 1..4),
        (open, cell, row, close) in prop::sample::select(vec![
            ("[[", ",", "],[", "]]\n"), ("[[", ", ", "],\n [", "]]\n"), ("b1 = {{", " , ", ",}, {", "}};\n"),
            ("[[", " ", "]\n [", "]]\n\n"), ("f(g(", ",", "),g(", "))\n"), ("{\"rows\":[\"", "", "\",\"", "\"]}\n"),
            ("", "", "\n", "\n\n"), ("", ";", "\n", "\n;;\n"), ("Next board:\n", "\t", " \n", "\n"),
        ]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
    ) {
        let boards: Vec<_> = sizes.iter().map(|&(height, width, seed)| Family::Scatter(0.4).board(height, width, seed, 0)).collect();
        let write = |board: &Board| {
            let rows = digits(board).split('/').map(|row| row.chars().map(String::from).collect::<Vec<_>>().join(cell)).collect::<Vec<_>>();
            format!("{open}{}{close}", rows.join(row))
        };
        let text = boards.iter().map(write).collect::<String>().replace('\n', line_end);
        let found = records(Trickle(text.as_bytes()), Files::None).unwrap();
        prop_assert_eq!(found.into_iter().map(|record| record.board.unwrap().copied()).collect::<Vec<_>>(), boards);
    }

    #[test]
    fn no_text_panics_or_depends_on_how_it_arrives(text in r#"([01\[\]{}(),;:. \n#"'x=/*-]|\[0,1\]|"rows":|"goal":|goal|start = |gx, gy|\.T|\.\.\.|2\n){0,40}"#) {
        prop_assert_eq!(summary(text.as_bytes()), summary(Trickle(text.as_bytes())));
    }
}
