//! An end that is given is used, or the puzzle is refused.

use super::*;
use crate::puzzle::BoardLimits;

const OPEN: &str = "0000/0000/0000";
const LISTS: &str = "[[0,0,0,0],[0,0,0,0],[0,0,0,0]]";
const GRID: &str = "0 0 0 0\n0 0 0 0\n0 0 0 0";

/// Each text with `@` replaced by the board in `LISTS`, and `%` by the same as a grid.
#[track_caller]
fn check_all(texts: &[&str], expected: &[&str]) {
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
            "!3: \"goal_col\" is given without \"goal_row\"*",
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
    check_all(
        &["board,sx,sy,gx,gy\n@,0,0,3,0"],
        &["!2:*\"sx\" and \"sy\"*\"gx\" and \"gy\"*--goal*"],
    );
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
            r#"{"board":@,"steps":[{"from":[0,0],"to":[0,1]}],"spans":[{"start":3,"end":9}]}"#,
            r#"{"board":@,"source":{"seed":1,"index":3}}"#,
            r#"{"board":@,"prompt":"The goal is (2, 3), and the start (0, 0)."}"#,
        ],
        &[OPEN],
    );
    check_all(&[r#"{"board":@,"ziel":[0,3]}"#], &["0000/0000/0000 ?the key \"ziel\" was ignored*"]);
}

#[test]
fn an_end_beside_a_board_refuses_it_wherever_it_stands() {
    let in_programs = [
        "goal = (0, 3)",
        "GOAL = [0, 3]  # top right",
        "goal = 0, 3",
        "goal: 0 3",
        "goal: [0, 1]",
        "goal = [\n  0, # row\n  3, // col\n]",
        "goal:\n  col: 3\n  row: 0",
        "goal = {'x': 3, 'y': 0}",
        "goal = {'name': 'main dock', 'cell': [0, 3]}",
        "goal = dict(row=0, col=3)",
        "goal = np.array([0, 3], dtype=int)",
        "goal = '0,3'",
        "goal: tuple[int, int] = (0, 3)",
        "goals = [(0, 3), (2, 3)]",
        "self.goal_pos = (0, -1)",
        "start, goal = (0, 0), (0, 3)",
        "start, goal = [0, 0], [1, 1]",
        "n, goal_row, goal_col = 3, 0, 3",
        "(goal_r, goal_c) = (0, 3)",
        "goal.row = 0",
        "settings = {'start': (0, 0), 'goal': (0, 3)}",
        "settings = {'task': {'goal': (0, 3)}}",
        "settings['goal'] = (0, 3)",
        "solve(board, goal=(0, 3))",
        "int goalRow = 2, goalCol = 1;",
        "int goal[2] = {0, 3};",
        "int[] goal = new int[]{0, 3};",
        "Point goal = new Point(0, 3);",
        "Point goal(0, 3);",
        "auto goal = std::pair<int, int>{0, 3};",
        "let goal: (usize, usize) = (0usize, 3);",
        "val goal = 0 to 3",
        "goal := [2]int{0, 3}",
        "var goal Cell = Cell{0, 3}",
        "goal <- c(0, 3)",
        "$goal = array(0, 3);",
        "(define goal '(0 3))",
        "The goal is (0, 3).",
    ];
    for line in in_programs {
        let texts = [
            format!("{line}\nboard = @"),
            format!("board = @\n{line}"),
            format!("board = @\n\n{line}\n"),
        ];
        check_all(
            &texts.each_ref().map(|text| &text[..]),
            &["!*the goal in *goal*on line*--goal*"]
                .map(|all| if line.contains("GOAL") { "!*GOAL*" } else { all }),
        );
    }
    let in_titles = [
        "goal: 0 3",
        "goal: 0 1",
        "goal 0 3",
        "goal,0,3,",
        "goal;0;3",
        "goal\t0\t3",
        "goal = (0, 3)",
        "goal -> (0, 3)",
        "goal row: 0",
        "goal (row, col): 0 3",
        "goal at row 0 and column 3",
        "start: 0 0\ngoal: 0 3",
        "start 0 0 goal 0 3",
        "from 0 0 to the goal at 1 1",
        "# goal: 0 3",
    ];
    for line in in_titles {
        for board in
            ["%", "0000\n0000\n0000", "id,board\n,0000/0000/0000", "board,id\n0000/0000/0000,"]
        {
            let texts = [
                format!("{line}\n{board}"),
                format!("{line}\n\n{board}"),
                format!("{board}\n{line}"),
                format!("{board}\n\n{line}\n"),
            ];
            check_all(&texts.each_ref().map(|text| &text[..]), &["!*the goal in \"goal*on line*"]);
        }
    }
    check_all(
        &[
            "@\ngoal = (0, 3)",
            "goal = (0, 3)\n{\"board\": @}",
            "solve(@, goal=(0, 3))",
            "```\n@\n```\ngoal: 0 3",
            "goal_row,goal_col\n0,3\n\n%",
            "goal:\n  row: 2\n  col: 0\n%",
        ],
        &["!*the goal in \"goal*"],
    );
    check_all(
        &[
            "start = (1, 0)\nb = @",
            "start = (0, 0, 'v')\nb = @",
            "start = (0, 0), (1, 0)\nb = @",
            "start = (0, 0)\nvertical = True\nb = @",
            "robot = {(0, 0), (1, 0)}\nb = @",
            "sr, sc = 1, 1\nb = @",
            "start: 0 0 v\n%",
            "vertical: true\n%",
        ],
        &["!*the start in*--start*"],
    );
    check_all(
        &["goal = (0, 3)\ncases = [{'board': @, 'goal': (1, 1)}, @]"],
        &["0000/0000/0000 goal 1,1", "!2:*line 1*"],
    );
}

#[test]
fn a_program_with_the_usual_ends_or_no_literal_cell_is_solved() {
    for line in [
        "start = (0, 0)",
        "start = (0,0)",
        "start: (0,0)",
        "start = ((0, 0), (0, 1))",
        "start = [[0, 0], [0, 1]]",
        "start = {(0, 0), (0, 1)}",
        "start = (0, 0, 'H')",
        "start = (0, 0, 0, 1, 0)",
        "start = {'x': 0, 'y': 0, 'dist': 0}",
        "start = (cur[0], cur[1])",
        "start = time.time()",
        "start = datetime(2024, 1, 2)",
        "start = (x1, y1)",
        "static final int[] DX = {0, 1}; Robot r = new Robot(1, 1, 0); Pos next = new Pos(1, 0);",
        "class Target { int x = 0, y = 0; }",
        "init(3, 4); stat = [0, 2]; int end = 1 << 16;",
        "start, end = 0, 10",
        "start, goal = (0, 0), (2, 3)",
        "i, end = 0, 10",
        "goal = (2, 3)",
        "goal = (-1, -1)",
        "goal = (n - 1, m - 1)",
        "goal = (3 - 1, 4 - 1)",
        "goal = (len(b) - 1, len(b[0]) - 1)",
        "goal = None",
        "gx, gy = 3, 2",
        "gx = 2 * k",
        "int sx = 0, sy = 0, gx = n - 1, gy = n - 1;",
        "int sx = -1, sy = -1;",
        "for (int tc = 1; tc <= 10; tc++) run();",
        "for end in (0, 3): pass",
        "if goal == (0, 3) or gx < 1 or gy >= 1: pass",
        "seen[sx][sy] = 1; dist[sr, sc] = 1; parent[start] = (1, 2)",
        "q.add(new Robot(0, 2, 1)); q.push(robot{1, 1, 0});",
        "bfs(start, 1, 2)",
        "dest = move(cur, (0, 1))",
        "HORIZONTAL, VERTICAL = 0, 1\nVERTICAL = 1",
        "settings = {'start': (0, 0), 'goal': (n - 1, n - 1)}",
        "# goal = (0, 3)",
        "height, width = 3, 4",
    ] {
        check_all(&[&format!("{line}\nboard = @"), &format!("board = @\n{line}\n")], &[OPEN]);
    }
    check_all(
        &[
            "start: 0 0\ngoal: 2 3\n%",
            "%\nstart 0 0 h\ngoal 2 3",
            "Source: Kakao 2020, problem 7\nFloors from 1 to 3\nStart 10:30\n%",
            "Start\n%",
            "source = @",
        ],
        &[OPEN],
    );
    check(&[
        ("pos = {(1, 1), (1, 2)}\nb = [[0,0,1],[1,0,0]]", &["!1: warning:*pose*", A]),
        ("start = [[0,0],[0,0]]", &[B]),
        ("x = 1\n[0,0]\n[0,0]\ngoal = (1, 1)\n[0,0]\n[0,0]", &[B, B]),
        ("a = [[0,0],[0,0]]\ngoal_1 = (1, 1)\nb = [[0,0,1],[1,0,0]]\ngoal_2 = (1, 2)", &[B, A]),
        ("goal: 1 1\n00\n00\n\ngoal: 0 2\n001\n100", &[B, "!6:*line 5*"]),
        ("start,0,0,0\nnext,1,0,0", &["000/100 ?*index*"]),
    ]);
}

#[test]
fn a_change_that_comes_after_more_boards_than_are_kept_is_an_invalid_record() {
    let many = |board: &str| board.repeat(40_000);
    for text in [
        format!("{{\"boards\":[{}],\"goal\":[0,1]}}", many("[[0,0],[0,0]],")),
        format!("b = [{}]\ngoal = (0, 1)", many("[[0,0],[0,0]],")),
        format!("b = np.array([{}]).T", many("[[0,0],[0,0]],")),
        format!("{}goal: 0 1", many("00\n00\n\n")),
    ] {
        let found = summary(text.as_bytes());
        assert!(
            found.len() == 40_001
                && found[0] == B
                && found[40_000].contains("earlier boards were answered"),
            "{:?}",
            found.last()
        );
    }
    let usual = format!("{}start: 0 0\ngoal: 1 1", many("00\n00\n\n"));
    assert_eq!(summary(usual.as_bytes()), [B; 40_000]);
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
fn a_board_that_a_program_goes_on_to_change_is_refused() {
    for suffix in [
        ".T",
        ".transpose()",
        "[::-1]",
        "[1:]",
        "[:, ::-1]",
        ".astype(int).T",
        ".reshape(4, 3)",
        ".reverse()",
        ".copy()[:2]",
    ] {
        let texts = [
            "b = @",
            "b = np.array(@)",
            "b = np.array(\n  @,\n  dtype=int,\n)",
            "b = np.array([@])",
            "{\"board\": np.array(@)",
        ];
        let texts = texts
            .map(|text| format!("{text}{suffix}{}", if text.starts_with('{') { "}" } else { "" }));
        check_all(&texts.each_ref().map(|text| &text[..]), &["!*stands in an expression*"]);
    }
    check_all(
        &["b = @[0]", "b = np.transpose(@)", "b = np.flipud(np.array(@))", "B = [0 0 0; 0 0 0]';"],
        &["!1:*stands in an expression*"],
    );
    check_all(
        &["b = np.array(@).astype(int)", "expect(solve(@)).toBe(4)", "solve(@)[0]"],
        &["0000/0000/0000 ?*follows the board*"],
    );
    check_all(
        &[
            "b = '@'",
            "The board is @. Solve it.",
            "x = [@].forEach(solve)",
            "half = slice(n // 2)\nb = @",
        ],
        &[OPEN],
    );
    check_all(&["@@"], &[OPEN, OPEN]);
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
            "h, w = 3, 4\nb = [[0,0,0,1,0,0,0,0,0,0,0,0]]",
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
        &["!2:*quotes, as DuckDB*"],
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

fn puzzles(reader: &mut Reader, text: &str) -> Vec<Result<(String, Pose, Cell), String>> {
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
            [Err(why)] => prop_assert!(why.contains(if is_start { "--start" } else { "--goal" }), "{text}\n{why}"),
            other => prop_assert!(false, "{text}\n{other:?}"),
        }
        (reader.start, reader.goal) = (is_start.then_some(start), (!is_start).then_some(cell));
        prop_assert_eq!(puzzles(&mut reader, &text), [Ok(right)], "{}", text);
    }
}
