//! Even boards are read at once. They must give what the parsers give, and damage must be named.

use super::arrival::{Pipe, findings};
use super::*;
use crate::puzzle::BoardLimits;

/// What opens a board, what parts its cells, what parts its rows, what closes it, and its two cells.
type Layout = (&'static str, &'static str, &'static str, &'static str, [&'static str; 2]);

const DIGITS: [&str; 2] = ["0", "1"];
const ON_ONE_LINE: [Layout; 9] = [
    ("[[", ",", "],[", "]]", DIGITS),
    ("[[", ", ", "], [", "]]", DIGITS),
    ("[[", ", ", "], [", "]]", ["0.0", "1.0"]),
    ("[[", ", ", "], [", "]]", ["false", "true"]),
    ("[[", " ", "] [", "]]", ["0.", "1."]),
    ("[ [ ", ", ", " ], [ ", " ], ]", DIGITS),
    ("[\"", "", "\",\"", "\"]", DIGITS),
    ("['", "", "', '", "']", DIGITS),
    ("[\"", "", "\", \"", "\"]", [".", "#"]),
];
const ON_MANY_LINES: [Layout; 4] = [
    ("[[", " ", "]\n [", "]]", DIGITS),
    ("{\n\t{", ", ", "},\n\t{", "},\n}", DIGITS),
    ("[\n  [\n    ", ",\n    ", "\n  ],\n  [\n    ", "\n  ]\n]", DIGITS),
    ("[[", ", ", "],\n [", "]]", ["False", "True"]),
];
const GRIDS: [Layout; 7] = [
    ("", "", "\n", "\n", DIGITS),
    ("", "", "\n", "\n", [".", "#"]),
    ("", " ", "\n", "\n", DIGITS),
    ("  ", " ", " \n  ", " \n", DIGITS),
    ("", ",", "\n", "\n", DIGITS),
    ("", ", ", "\n", "\n", DIGITS),
    ("", "\t", "\n", "\n", DIGITS),
];

fn any_board() -> impl Strategy<Value = Board> {
    (1..6u32, prop_oneof![2..8u32, 2..80u32], any::<u64>())
        .prop_map(|(height, width, seed)| Family::Scatter(0.4).board(height, width, seed, 0))
}

fn written(
    board: &Board,
    (opening, between_cells, between_rows, closing, cells): Layout,
) -> String {
    let row = |row| {
        Vec::from_iter(board.row_walls(row).map(|wall| cells[usize::from(wall)]))
            .join(between_cells)
    };
    format!("{opening}{}{closing}", Vec::from_iter((0..board.height()).map(row)).join(between_rows))
}

fn any_damage() -> impl Strategy<Value = Option<(prop::sample::Index, u8)>> {
    prop::option::of((
        any::<prop::sample::Index>(),
        prop::sample::select(&b"012.,[]\"' {}#\\\n"[..]),
    ))
}

fn damaged(text: String, damage: Option<(prop::sample::Index, u8)>) -> Vec<u8> {
    let mut bytes = text.into_bytes();
    damage.inspect(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
    bytes
}

/// All that the records hold.
fn read_fully(text: &[u8], keep: &[&str]) -> Vec<String> {
    let (mut reader, mut found) = (Reader::new(BoardLimits::LOCAL), Vec::new());
    reader.keep = keep.iter().map(|&name| name.into()).collect();
    let ended = reader.read(text, Files::None, &mut |finding| {
        if let Finding::Record(record) = finding {
            let Record { place, id, note, kept, .. } = &*record;
            found.push(format!("{:?}", (place, id, note, kept, record.query())));
        }
        Ok(())
    });
    found.push(format!("{ended:?}"));
    found
}

proptest! {
    #![proptest_config(crate::seeded_cases(5000))]

    /// A space before a line keeps it from the short cut.
    #[test]
    fn plain_lines_read_as_the_parser_reads_them_even_when_damaged(
        board in any_board(),
        layout in prop::sample::select(&ON_ONE_LINE[..]),
        record in prop::sample::select(&[
            "@", r#"{"rows":@}"#, r#"{"id":"a b","board":@}"#, r#"{"rows": @, "id": 17}"#, r#"{"id":"","rows":@}"#,
            r#"{"id": null, "Board": @, "start": {"row": 0, "col": 0, "vertical": true}, "goal": [0, 1]}"#,
            r#"{"split":"a, b","rows":@,"attempt":["right","MOVE_DOWN",3,"it's"],"with_path":true}"#,
            r#"{"rows":@,"n":2,"meta":{"size":[2,2],"é":-1.5e+3},"path":[[0,0],[0,1],[0,2]],"goal":"0,1"}"#,
            r#"{"ziel":[0,1],"rows":@,"id":[1],"goal_x":1}"#,
            r#"{"id":1.0,"bitmap":{"height":1,"width":2,"walls":"AA=="},"split":null}"#,
        ][..]),
        keep in prop::sample::select(vec![vec![], vec!["split", "ziel"], vec!["attempt", "rows"]]),
        damage in any_damage(),
    ) {
        let line = damaged(record.replace('@', &written(&board, layout)), damage);
        let [plain, parsed] = ["", " "].map(|indent| {
            read_fully(&[b"[[0,0],[0,0]]\n", indent.as_bytes(), &line, b"\n[[0,0],[0,1]]\n"].concat(), &keep)
        });
        prop_assert_eq!(plain, parsed);
    }

    /// A comment after the first bracket keeps a board from being read at once.
    #[test]
    fn lists_read_as_their_tokens_do_even_when_damaged(
        board in any_board(),
        layout in prop::sample::select([&ON_ONE_LINE[..], &ON_MANY_LINES].concat()),
        around in prop::sample::select(&["board = @\nassert f(board) == 7\n", "[\n@,\n@\n]\n", "b = np.array(@).T\n"][..]),
        damage in any_damage(),
        length in 1..40usize,
    ) {
        let text = written(&board, layout);
        let (opener, rest) = text.split_at(1);
        let rest = String::from_utf8(damaged(rest.into(), damage)).unwrap();
        let [even, parsed] = ["    ", "/**/"].map(|gap| around.replace('@', &[opener, gap, &rest].concat()));
        let found = findings(even.as_bytes(), Some(Format::Json));
        prop_assert_eq!(&found, &findings(parsed.as_bytes(), Some(Format::Json)), "{}", even);
        prop_assert_eq!(&found, &findings(Pipe(even.as_bytes(), std::iter::repeat(length)), Some(Format::Json)));
    }

    /// A pipe that gives a byte at a time never has a second row buffered.
    #[test]
    fn grids_read_as_their_lines_do_even_when_damaged(
        boards in prop::collection::vec(any_board(), 1..4),
        layout in prop::sample::select(&GRIDS[..]),
        title in prop::sample::select(&["\n", "H W\n", "H\n", "2 W\n", "Board H\n", ""][..]),
        damage in any_damage(),
    ) {
        let titled = |board: &Board| {
            let title = title.replace('H', &board.height().to_string()).replace('W', &board.width().to_string());
            title + &written(board, layout)
        };
        let text = damaged(boards.iter().map(titled).collect(), damage);
        let by_lines = findings(Pipe(&text, std::iter::repeat(1)), Some(Format::Grid));
        prop_assert_eq!(findings(&text[..], Some(Format::Grid)), by_lines, "{}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn every_layout_gives_its_board_on_both_sides_of_the_most_that_is_read_at_once() {
    for (height, width) in [(3, 3), (2, 4), (5, 16), (4, 65), (3, 200), (700, 800)] {
        let board = Family::Scatter(0.4).board(height, width, 1, 0);
        for layout in [&ON_ONE_LINE[..], &ON_MANY_LINES, &GRIDS].concat() {
            let text = written(&board, layout);
            let (whole, in_a_field) = (
                records(text.as_bytes(), Files::None).unwrap(),
                literal::board_from_text(text.as_bytes()),
            );
            let found = |record: &Record| record.board.as_ref().map(Board::copied).ok();
            assert_eq!(
                Vec::from_iter(whole.iter().map(found)),
                [Some(board.clone())],
                "{layout:?}"
            );
            assert_eq!(found(&in_a_field).as_ref(), Some(&board), "{layout:?}");
        }
    }
}

#[test]
fn a_fraction_is_no_cell_in_any_row() {
    let found =
        records(&b"[[0.0, 0.0, 0.0, 1.0], [0.0, 0.1, 0.0, 1.0]]\n"[..], Files::None).unwrap();
    let error = found[0].board.as_ref().unwrap_err();
    assert!(error.message.contains("row 1, column 1 holds \"0.1\""), "{error}");
}

#[test]
fn a_board_that_is_read_row_by_row_does_not_refuse_the_one_before() {
    for second in ["[[0, 0, 0], [0, 0, 0]]", "[[0 ,0 ,0 ,0], [0, 0, 0, 0]]"] {
        let text = format!("[[0, 0, 0, 0], [0, 0, 0, 0]]\t3\n{second}\t2\n");
        let found = records(text.as_bytes(), Files::None).unwrap();
        assert_eq!(
            Vec::from_iter(found.iter().map(|record| record.board.is_ok())),
            [true; 2],
            "{text}"
        );
    }
}
