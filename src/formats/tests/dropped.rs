//! Nothing that could change an answer is dropped.

use super::*;
use std::io::Write;

#[test]
fn ordinary_csv_is_not_taken_for_code() {
    let row = "a,\"[[0,0],[0,0]]\",\"[0, 1]\",5\n";
    for name in ["seed=1", "walls (%)", "{x}", "time [s]", "\"a\n1\"", "[[0]]"] {
        let texts = [
            format!("id,board,goal,{name}\n{row}"),
            format!("id,grid,goal,{name}\n{row}"),
            format!("Run (2) of seed=1\nid,board,goal,{name}\n{row}"),
        ];
        texts.iter().for_each(|text| check(&[(text, &["00/00 id a goal 0,1"])]));
    }
    check(&[
        ("id, board, goal = load()\nint b[1][3] = {{0,0,1}};", &["001"]),
        ("# of walls,id,board\n0,a,00/00", &["00/00 id a"]),
        ("# columns: id,board\nid,board\na,00/00", &["00/00 id a"]),
        ("id,board\n\"# 2\",00/00\n# 3,00/00\n# a comment\n", &["00/00 id # 2", "00/00 id # 3"]),
        ("id,note,board\na,[1,00/00\nb,x],00/00", &["00/00 id a", "00/00 id b"]),
        ("board,goal,note\n00/00,[1,0]\n", &["00/00 goal 1,0"]),
        ("id, board\n\"a\", \"00/00\"\n", &["00/00 id a"]),
        ("board,note\n000,x\n,y\n", &["000", "!3:*no \"board\"*"]),
    ]);
}

#[test]
fn an_unclosed_quote_costs_only_its_own_line() {
    let noted = "00/00 id a ?the quote that opens field 3 is never closed";
    for later in ["b,00/00,x", "b,\"00/00\",x", "b,00/00,\"x\""] {
        let text = format!("id,board,note\na,00/00,\"wide\n{later}\n");
        check(&[(&text, &[noted, "00/00 id b"])]);
    }
    check(&[
        ("id,board,note\na,00/00,\"wide\nb,00/00,\"tall\n", &[noted, "00/00 id b ?*never closed"]),
        ("id,board\na,00/00\nb,\"00/00\nc,00/00", &["00/00 id a", "!3:*quote*", "00/00 id c"]),
    ]);
}

#[test]
fn a_first_row_may_begin_with_a_wall() {
    check(&[
        ("#00\n000\n000", &["100/000/000"]),
        ("# 1\nNorth wing\n00\n00", &[B]),
        ("#00\n#00\n000", &["100/100/000"]),
        ("# 0 0\n0 0 0\n# 0 1", &["100/000/101"]),
        ("#1\n000\n000\n\n# 2\n00\n00", &["000/000", B]),
    ]);
}

#[test]
fn what_a_title_holds_is_named() {
    check(&[
        ("00\n00\n\nb = [[0,0],[0,0]]", &[B, "!4: the numbers*"]),
        ("Robot test 7\nsize: 2 by 2\n00\n00", &[B]),
    ]);
}

#[test]
fn a_null_is_no_zero_and_an_unknown_key_is_named() {
    check(&[
        (r#"{"rows":["00"],"goal":{"row":null,"col":1}}"#, &["!1: the goal*null*"]),
        (r#"{"rows":["00"],"start":{"row":0,"col":null}}"#, &["!1: the start*null*"]),
        (r#"{"name":"x","matrix":[[0,0],[0,0]]}"#, &["!1:*; the key \"matrix\" is not known"]),
    ]);
}

#[test]
fn other_programs_spellings_are_read() {
    check(&[("type octile\nheight 2\nwidth 3\nmap\n.E@\nT.S", &[A])]);
    for (descr, data) in [("=i2", &[0, 0, 1, 0][..]), ("u1", &[0, 1])] {
        assert_eq!(summary(&npy(descr, false, "1, 2", data)[..]), ["01"]);
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"001\n100").unwrap();
    let mut zstd = zstd::Encoder::new(b"\x5E\x2A\x4D\x18\x02\0\0\0hi".to_vec(), 1).unwrap();
    zstd.write_all(b"001\n100").and_then(|()| zstd.flush()).unwrap();
    let mut zstd = zstd.finish().unwrap();
    // The frame's window, made 2 GiB.
    zstd[15] = (31 - 10) << 3;
    for bytes in [[gzip.finish().unwrap(), vec![0; 512]].concat(), zstd] {
        assert_eq!(summary(&bytes[..]), [A]);
    }
}

fn any_text() -> impl Strategy<Value = String> {
    r#"([01 ,;\t|:="'#%\[\]{}()/\n.-]|x|é|seed|# ){0,8}"#
}

proptest! {
    #![proptest_config(crate::seeded_cases(2000))]

    #[test]
    fn any_table_that_a_csv_library_writes_gives_a_record_a_row(
        separator in prop::sample::select(&b",;\t"[..]),
        quotes_all: bool,
        names in prop::array::uniform2(any_text()),
        order in Just([0, 1, 2, 3, 4]).prop_shuffle(),
        rows in prop::collection::vec((prop::array::uniform3(any_text()), any::<u64>(), 0..3usize), 1..4),
    ) {
        let style = if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut table =
            csv::WriterBuilder::new().delimiter(separator).quote_style(style).from_writer(Vec::new());
        let mut write = |fields: [&str; 5]| table.write_record(order.map(|at| fields[at])).unwrap();
        write(["id", "board", "goal", &names[0], &names[1]]);
        let mut expected = Vec::new();
        for ([id, first, second], seed, layout) in &rows {
            let board = digits(&Family::Scatter(0.4).board(2, 3, *seed, 0));
            let list = format!("[\"{}\"]", board.replace('/', "\", \""));
            write([id, &[board.clone(), board.replace('/', "\n"), list][*layout], "[1, 2]", first, second]);
            expected.push((id.trim().to_owned(), Ok(board), Some(Cell::new(1, 2))));
        }
        let found = records(&table.into_inner().unwrap()[..], Files::None).unwrap();
        let parts = |found: Record| (found.id.into_owned(), found.board.map(|board| digits(&board)), found.goal);
        prop_assert_eq!(found.into_iter().map(parts).collect::<Vec<_>>(), expected);
    }
}
