//! An end that is given is used, or the puzzle is refused.

use super::*;
use crate::puzzle::BoardLimits;

pub const OPEN: &str = "0000/0000/0000";
pub const LISTS: &str = "[[0,0,0,0],[0,0,0,0],[0,0,0,0]]";
const GRID: &str = "0 0 0 0\n0 0 0 0\n0 0 0 0";

/// Each text with `@` replaced by the board in `LISTS`, and `%` by the same as a grid.
#[track_caller]
pub fn check_all(texts: &[&str], expected: &[&str]) {
    let texts: Vec<_> =
        texts.iter().map(|text| text.replace('@', LISTS).replace('%', GRID)).collect();
    check(&texts.iter().map(|text| (&text[..], expected)).collect::<Vec<_>>());
}

#[test]
fn flat_columns_and_keys_are_used() {
    check_all(
        &[
            "board,start_row,start_col,start_vertical,goal_row,goal_col\n0000/0000/0000,1,2,True,0,3",
            "Goal Column;Goal Row;board;start.col;start.row;start.vertical\n3.0;0.0;@;2;1;v",
            "board start_row start_col start_vertical goal_row goal_col\n0000/0000/0000 1 2 1 0 3",
            r#"{"startRow":1,"startCol":2,"startVertical":true,"goalRow":0,"goalCol":"3","board":@}"#,
            r#"{"board":@,"start":[1,2],"start_vertical":true,"goal":null,"goal_row":0,"goal_col":3}"#,
            r#"{"board":@,"start":[1,2,1],"goal":[0,3],"goal_row":1,"goal_col":"x","target":[1,1],"gx":1}"#,
            r#"{"goal_row":0,"goal_col":3,"boards":[@],"start":"1,2,v"}"#,
            "case = {start_row: 1, start_col: 2, start_vertical: true, board: @, goal_row: 0, goal_col: 3}",
        ],
        &["0000/0000/0000 start 1,2,1 goal 0,3"],
    );
    check(&[(
        "board,goal_row,goal_col,start_vertical\n00/00,,,\n00/00,NaN,1,\n00/00,0,x,\n00/00,,,true",
        &[
            B,
            "!3: only one of \"goal_row\" and \"goal_col\"*",
            "!4: the goal_col holds \"x\"*",
            "00/00 start 0,0,1",
        ],
    )]);
}

#[test]
fn x_and_y_are_refused_with_the_remedy() {
    check_all(
        &[
            "board,sx,sy,gx,gy\n0000/0000/0000,0,0,3,0",
            "board,goalX,goalY\n0000/0000/0000,3,2",
            "board,tx,ty\n0000/0000/0000,3,0",
            "board,x_goal\n0000/0000/0000,3",
            "board,gx,gy\n0000/0000/0000,３,０",
            r#"{"board":@,"goal":{"x":3,"y":0}}"#,
        ],
        &["!*rename x and y to row and col*"],
    );
    check_all(&["board,sx,sy,gx,gy\n@,0,0,3,0"], &["!2:*\"sx\"*--start*\"gx\"*--goal*"]);
}

#[test]
fn what_cannot_be_an_end_is_left_alone() {
    for (name, value) in [
        ("start", "2024-01-31"),
        ("start", "2024-01-31T09:30:00Z"),
        ("end", "31/1/24"),
        ("end", "9:30"),
        ("end", "2024-01"),
        ("end", "1706693400"),
        ("start_time", "17"),
        ("start_index", "17"),
        ("source", "shard 3 of 8"),
        ("source", "boards.jsonl:12"),
        ("source", "Programmers 60063 (Kakao, 2020)"),
        ("source", "v1.2.3"),
        ("target", "1"),
        ("target", "hard"),
        ("target", "[0.25, 0.75]"),
        ("target", "[0, 0, 1, 0, 0]"),
        ("target", "[[0, 0, 1], [1, 0, 0]]"),
        ("target_col", "label"),
        ("goal_distance", "7"),
        ("dist_to_goal", "7"),
        ("reaches_goal", "true"),
        ("goal_text", "go to the corner"),
        ("tc", "4"),
        ("weekend", "1"),
        ("vertical", "false"),
        ("vertical", "retail"),
        ("orientation", "h"),
        ("uid", "x"),
        ("size", "[3, 4]"),
        ("shape", "(4, 3)"),
        ("resolution", "[1920, 1080]"),
        ("seeds", "[4, 0]"),
        ("offset", "[0, -1]"),
        ("price", "1,000"),
        ("path", "[[0, 0], [0, 1], [0, 2]]"),
    ] {
        let (table, record) = (
            format!("board,{name}\n\"@\",\"{value}\""),
            format!("{{\"board\":@,\"{name}\":\"{value}\"}}"),
        );
        check_all(&[&table, &record, &format!("case = {record}")], &[OPEN]);
    }
    check_all(
        &[
            r#"{"board":@,"end":{"row":0,"col":1,"vertical":false},"reaches_goal":false}"#,
            r#"{"board":@,"verdict":{"reaches_goal":false,"end":{"row":0,"col":1,"vertical":false}}}"#,
            r#"{"board":@,"steps":[{"from":[0,0],"to":[0,1]}],"range":{"from":1,"to":2},"spans":[{"start":3,"end":9}]}"#,
            r#"{"board":@,"source":{"seed":1,"index":3}}"#,
            r#"{"board":@,"prompt":"The goal is (2, 3), and the start (0, 0)."}"#,
        ],
        &[OPEN],
    );
}

#[test]
fn a_cell_under_any_other_name_refuses_a_record_that_lacks_an_end() {
    for name in ["ziel", "目標", "zz"] {
        for value in [
            "[0, 3]",
            "[2, 3]",
            "[3, 3]",
            "[3, 0]",
            "[0.0, 3.0]",
            "[1, 0, \"v\"]",
            "[\"0\", \"3\"]",
            "[[0, 0], [1, 0]]",
            "\"0,3\"",
            "\"0;3\"",
            "\"(0 3)\"",
            "\"（０，３）\"",
            "\"Point(x=3, y=0)\"",
            "{\"row\": 0, \"col\": 3}",
            "{\"j\": 3, \"i\": 0, \"name\": \"dock\"}",
            "{\"_1\": 0, \"_2\": 3}",
            "{\"ort\": [0, 3], \"n\": 1}",
        ] {
            let record = format!("{{\"{name}\": {value}, \"board\": @}}");
            let field = value.trim_matches('"').replace('"', "\"\"");
            let texts = [
                format!("board,{name}\n\"@\",\"{field}\""),
                format!("case = {record}"),
                format!("{{\"boards\": [@], \"{name}\": {value}}}"),
                record.replace("\"board\"", "\"goal\": [1, 1], \"board\""),
                record.clone(),
            ];
            let refused = format!("!*the cell in \"{name}*--start, --goal or --keep");
            check_all(&texts.each_ref().map(String::as_str), &[&refused]);
            let whole =
                record.replace("\"board\"", "\"start\": [0, 0], \"goal\": [1, 1], \"board\"");
            check_all(&[&whole], &["0000/0000/0000 start 0,0,0 goal 1,1"]);
        }
    }
    check_all(
        &[
            r#"{"board":@,"row":0,"col":3}"#,
            r#"{"board":@,"robots":[{"id":1,"goal":[0,3]}]}"#,
            r#"{"board":@,"goal_cell":3}"#,
            r#"{"board":@,"target":[0,3],"reaches_goal":true}"#,
        ],
        &["!1:*not read*"],
    );
}

#[test]
fn each_flag_settles_one_such_cell_and_so_does_keeping_it() {
    for (fields, flags, is_solved) in [
        (r#""ziel":[0,3]"#, "goal", true),
        (r#""ziel":[0,3]"#, "start", true),
        (r#""ziel":[0,3]"#, "keep", true),
        (r#""ziel":[0,3],"anfang":[1,0]"#, "goal", false),
        (r#""ziel":[0,3],"anfang":[1,0]"#, "keep", false),
        (r#""ziel":[0,3],"anfang":[1,0],"tor":[1,1]"#, "start goal", true),
        (r#""ziel":[0,3],"start":[1,0]"#, "start", false),
        (r#""source":[1,0]"#, "goal", false),
    ] {
        let mut reader = Reader::new(BoardLimits::LOCAL);
        reader.start = flags.contains("start").then(Pose::default);
        reader.goal = flags.contains("goal").then_some(Cell::new(1, 1));
        reader.keep = flags.contains("keep").then(|| "ziel".into()).into_iter().collect();
        let found = puzzles(&mut reader, &format!("{{\"board\":{LISTS},{fields}}}"));
        assert_eq!(found[0].is_ok(), is_solved, "{fields} with {flags}");
    }
}

#[test]
fn two_numbers_above_a_grid_or_directly_below_it_refuse_it() {
    for line in [
        "goal: 0 3",
        "ziel: 0 1",
        "goal 0 3",
        "goal,0,3,",
        "goal;0;3",
        "goal\t0\t3",
        "goal = (0, 3)",
        "goal -> (0, 3)",
        "ゴール：０　３",
        "goal row: 0",
        "goal_row: 0\ngoal_col: 1",
        "anfang 0 0\nziel 0 1",
        "goal:\n  row: 2\n  col: 0",
        "goal (row, col): 0 3",
        "goal at row 0 and column 3",
        "start: 0 0\ngoal: 2 3",
        "expected 4\nfrom 0 0 to the goal at 1 1",
        "# goal: 0 3",
        "#goal 0 3",
        "vertical: true",
        "3 4 2 0 0 3",
        "3 4 2",
    ] {
        let (refused, late) = ("!*line*--*", "!*no board got it*--start or --goal");
        for board in ["%", "0000\n0000\n0000"] {
            check_all(&[&format!("{line}\n{board}"), &format!("{line}\n\n{board}")], &[refused]);
            check_all(&[&format!("{board}\n{line}")], &["!*line*"]);
            check_all(&[&format!("{board}\n\n{line}\n")], &[OPEN, late]);
        }
        for table in ["id,board\n,0000/0000/0000", "board,id\n0000/0000/0000,"] {
            if line.contains(char::is_alphabetic) {
                check_all(&[&format!("{line}\n{table}")], &[refused]);
            }
        }
    }
    check_all(&["2 0\n0 3\n\n%", "3 4\n2 0\n%"], &["!*line*"]);
    check_all(&["3 4 2 0\n%", "3 4 0 1\n%"], &["!2: the numbers 3, 4, * on line 1*"]);
    check_all(&["3 4\n%\ngoal: 0 3", "3 4\n%\n2 0\n0 3 x"], &["!2: the numbers*"]);
    check_all(
        &["board,id\n0000/0000/0000,\ngoal: 0 3", "```json\n{\"board\":@}\n```\ngoal: 0 3"],
        &[OPEN, "!*0, 3*"],
    );
    check_all(
        &["%\n\ngoal: 0 3\n%\n\n%"],
        &[OPEN, "!6:*line 5*", OPEN].map(|one| if one == OPEN { "0000/0000/0000*" } else { one }),
    );
    check_all(&["goal: 0 3\n\n%\n\n%", "%\ngoal: 0 3\n%"], &["!*0, 3*", "!*0, 3*"]);
    check_all(
        &[
            "Source: Kakao 2020, problem 7\nFloors from 1 to 3\nStart 10:30\n%",
            "2026-01-01 10:30\nsize: 3 4\n%\nexpected: 4",
            "# shape (3, 4)\n%\n# 1 1",
            "Start\n%",
        ],
        &[OPEN],
    );
    check(&[
        (
            "   0  1  2\n0  0  0  1\n1  1  0  0\n2  0  0  0\n\n[3 rows x 3 columns]",
            &["001/100/000 ?*"],
        ),
        ("00\n00\nsize 2 3\n001\n100", &[B, A]),
        ("start,0,0,0\nnext,1,0,0", &["000/100 ?*index*"]),
    ]);
}

#[test]
fn a_row_that_does_not_fit_its_header_gives_no_answer_with_columns_missing() {
    let spark = r#""{\"row\":0,\"col\":3}""#;
    for separator in [",", ";", "\t"] {
        for board in ["board", "grid"] {
            let text = format!(
                "id{separator}{board}{separator}goal\na{separator}\"@\"{separator}{spark}\nb{separator}\"@\"{separator}"
            );
            check_all(&[&text], &["!2: a quote*Spark*", "0000/0000/0000 id b"]);
        }
    }
    check_all(
        &[
            r#"id,rows
a,"[\"0000\",\"0000\"]""#,
            "rows\n\"[\\\"0000\\\",\\\"0000\\\"]\"",
            "id,board\n\"\\\"a\\\"\",\"@\"",
        ],
        &["!2: a quote*Spark*"],
    );
    check_all(
        &[
            "board,note\n\"@\",\"a \\\"b\\\" c\"",
            "board,folder\n\"@\",\"C:\\\"",
            "board,note\n\"@\"",
        ],
        &[OPEN],
    );
    check_all(
        &[
            "id,board,goal\na,\"@\"",
            "board,id\n\"@\"",
            "board,note,target\n\"@\",x",
            "id,board,goal\na,\"@\",0,3",
            "id,grid,goal\na,@,0,3",
            "grid,path,goal\n\"@\",\"[[0,0],[0,1]]\",\"0,3\"",
        ],
        &["!2:*"],
    );
    check_all(
        &["id,board,goal\na\nb,\"@\",\"0,3\""],
        &["!2: warning:*", "0000/0000/0000 id b goal 0,3"],
    );
    check_all(
        &["grid,robot\n\"@\",\"((0, 0), (1, 0))\"", "| grid | target |\n|-|-|\n| @ | (0, 3) |"],
        &["!*is not read*"],
    );
}

#[test]
fn a_flattened_board_is_not_solved_as_one_row() {
    check_all(
        &[
            "board,height,width\n000100000000,3,4",
            "board,height,width\n000100000000,3E+00,４",
            "n_rows,n_cols,board\n3,4,\"[[0,0,0,1,0,0,0,0,0,0,0,0]]\"",
            r#"{"board":"000100000000","rows":3,"cols":4}"#,
            r#"{"shape":[3,4],"rows":["000100000000"]}"#,
            r#"{"size":2,"rows":["0","0","0","0"]}"#,
            r#"{"boards":[["000100000000"]],"height":3,"width":4}"#,
            "height: 3, width: 4\n000100000000",
            "h = 3\nw = 4\nb = [[0,0,0,1,0,0,0,0,0,0,0,0]]",
        ],
        &["!*the height and width beside it*"],
    );
    check_all(&["board,height,width\n0001,1,4", "board,height,width\n0001,3,4"], &["0001"]);
}

#[test]
fn spaces_for_free_cells_and_rows_without_quotes_are_named() {
    check_all(
        &[
            "#######\n#     #\n#     #\n# ### #\n#######",
            "#####\n#  ##\n#####",
            "###\n# #\n###",
            "#   #\n#   #",
            "   #\n # #\n   #",
            r##"{"rows":["   #","#  #","#   "]}"##,
        ],
        &["!1:*space*"],
    );
    check_all(&["# # #\n# # #"], &["111/111"]);
    check_all(
        &[
            "id,rows\na,\"[0000, 0000, 0000]\"",
            "id,rows\na,\"[0001, 1000]\"",
            "id,rows\na,\"[..#., #...]\"",
        ],
        &["!2:*quotes. DuckDB*"],
    );
    check_all(&[r#"{"rows":[0000,0000]}"#], &["!1:*quotes"]);
}

#[test]
fn any_byte_but_zero_is_true_in_an_array_of_bools() {
    assert_eq!(summary(&npy("|b1", false, "2, 3", &[0, 0, 255, 2, 0, 0])[..]), [A]);
    assert_eq!(summary(&npy("|b1", true, "2, 3", &[0, 128, 0, 0, 255, 0])[..]), [A]);
}

/// The names and values of one end, as some program might write them.
fn spelling(is_start: bool, cell: Cell) -> impl Strategy<Value = Vec<(String, String)>> {
    let words: &[&str] = match is_start {
        true => &["start", "source", "src", "origin", "begin", "initial", "robot", "robot start"],
        false => &["goal", "end", "target", "dest", "destination", "finish", "exit", "final goal"],
    };
    let pick = |choices: &'static [&'static str]| prop::sample::select(choices);
    let values = pick(&[
        "[R, C]",
        "(R,C)",
        "\"R,C\"",
        "\"R C\"",
        "[R.0, C.0]",
        "[R.000e+00, CE0]",
        "\"（R，C）\"",
        "\"(R, C)\"",
        "{\"row\": R, \"col\": C}",
        "{\"col\": C, \"row\": R}",
        "{\"x\": C, \"y\": R}",
        "{\"_1\": R, \"_2\": C}",
        "\"Row(row=R, col=C)\"",
        "Point(x=C, y=R)",
        "(np.int64(R), np.int64(C))",
        "[\"R\", \"C\"]",
    ]);
    let whole = (pick(&["", "", " pos", " cell", " position", " rc"]), values)
        .prop_map(|(name, value)| vec![(format!("@{name}"), value)]);
    let halves = prop::sample::select(
        &[
            ["@ row", "@ col"],
            ["@ row", "@ column"],
            ["@ r", "@ c"],
            ["@ y", "@ x"],
            ["row @", "col @"],
            ["@ pos y", "@ pos x"],
            ["%y", "%x"],
            ["%r", "%c"],
        ][..],
    );
    let numbers = prop::sample::select(
        &[["R", "C"], ["R.0", "C.0"], ["R.00e+00", "C.00e+00"], ["\"R\"", "\"C\""]][..],
    );
    let halves = (halves, numbers)
        .prop_map(|(names, values)| names.map(str::to_owned).into_iter().zip(values).collect());
    (prop::sample::select(words), prop_oneof![whole, halves], 0..5usize).prop_map(
        move |(word, pairs, case)| {
            let write = |(name, value): (String, &str)| {
                let name = name.replace('@', word).replace('%', if is_start { "s" } else { "g" });
                let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
                let name = match case {
                    0 => name.replace(' ', "_"),
                    1 => name.replace(' ', "_").to_uppercase(),
                    2 => {
                        name[..1].to_owned()
                            + &name.split(' ').map(capital).collect::<String>()[1..]
                    }
                    3 => name.split(' ').map(capital).collect::<Vec<_>>().join("_"),
                    _ => name.replace(' ', if word.contains(' ') { "__" } else { "" }),
                };
                let numbers = value
                    .replace("Row", "$")
                    .replace('R', &cell.row.to_string())
                    .replace('C', &cell.col.to_string());
                (name, numbers.replace('$', "Row"))
            };
            pairs.into_iter().map(write).collect()
        },
    )
}

/// A file of one board and these settings.
fn layout(kind: usize, board: &Board, settings: &[(String, String)]) -> String {
    let rows = digits(board);
    let list = format!("[\"{}\"]", rows.replace('/', "\", \""));
    let each = |pattern: &str| {
        settings
            .iter()
            .map(|(name, value)| pattern.replace('%', name).replace('@', value))
            .collect::<String>()
    };
    match kind {
        0 => format!("{{\"board\": {list}{}}}", each(", \"%\": @")),
        1 => format!("case = {{{}'board': {list}}}", each("'%': @, ")),
        2 => format!("{{{}\"boards\": [{list}]}}", each("\"%\": @,\n")),
        3 => format!("{{\"boards\": [{list}]{}}}", each(", \"%\": @")),
        4 => format!("{{\"board\": {list}, \"task\": {{\"n\": 1{}}}}}", each(", \"%\": @")),
        5 => format!("{}board = {list}\n", each("% = @\n")),
        6 => format!("board = {list}\n{}", each("% = @\n")),
        7 => format!("solve({list}{})", each(", %=@")),
        8 => format!("{}\n{}", each("%: @\n"), rows.replace('/', "\n")),
        9 => format!("{}\n{}", rows.replace('/', "\n"), each("% = @\n")),
        _ => {
            let mut table =
                csv::WriterBuilder::new().double_quote(kind == 10).from_writer(Vec::new());
            let (names, values): (Vec<_>, Vec<_>) =
                settings.iter().map(|(name, value)| (&name[..], value.trim_matches('"'))).unzip();
            table.write_record([&["board"], &names[..]].concat()).unwrap();
            table.write_record([&[&list[..]], &values[..]].concat()).unwrap();
            String::from_utf8(table.into_inner().unwrap()).unwrap()
        }
    }
}

pub fn puzzles(reader: &mut Reader, text: &str) -> Vec<Result<(String, Pose, Cell), String>> {
    let mut found = Vec::new();
    let read = reader.read(text.as_bytes(), Files::None, &mut |finding| {
        if let Finding::Record(record) = finding {
            let puzzle = record.query().map(|query| query.puzzle).map_err(|(_, why)| why.message);
            found
                .push(puzzle.map(|puzzle| (digits(puzzle.board()), puzzle.start(), puzzle.goal())));
        }
        Ok(())
    });
    read.map_or_else(|error| vec![Err(error.to_string())], |()| found)
}

proptest! {
    #![proptest_config(crate::seeded_cases(20_000))]

    #[test]
    fn whatever_spelling_an_end_has_it_is_used_or_refused_and_a_flag_settles_it(
        (is_start, cell, settings) in (any::<bool>(), 0..4u32, 0..5u32).prop_flat_map(|(is_start, row, col)| {
            (Just(is_start), Just(Cell::new(row, col)), spelling(is_start, Cell::new(row, col)))
        }),
        (height, width) in (4..6u32, 6..8u32),
        kind in 0..12usize,
    ) {
        let board = Family::Scatter(0.0).board(height, width, 0, 0);
        let (text, start) = (layout(kind, &board, &settings), Pose::new(cell.row, cell.col, false));
        let right = match is_start {
            true => (digits(&board), start, Cell::corner(height, width)),
            false => (digits(&board), Pose::default(), cell),
        };
        let mut reader = Reader::new(BoardLimits::LOCAL);
        match &puzzles(&mut reader, &text)[..] {
            [Ok(puzzle)] => prop_assert_eq!(puzzle, &right, "{}", text),
            [Err(why)] if why.contains("quote") || why.contains("no board") => return Ok(()),
            // Nested brackets over a grid make it source code.
            [Err(why)] if matches!(kind, 8 | 9) && why.contains("literal") => return Ok(()),
            [Err(why)] => prop_assert!(why.contains(if is_start { "--start" } else { "--goal" }), "{text}\n{why}"),
            other => prop_assert!(false, "{text}\n{other:?}"),
        }
        (reader.start, reader.goal) = (is_start.then_some(start), (!is_start).then_some(cell));
        // In a program, numbers that no flag repeats may be an edit.
        reader.format = matches!(kind, 5..8).then_some(Format::Literal);
        prop_assert_eq!(puzzles(&mut reader, &text), [Ok(right)], "{}", text);
    }
}
