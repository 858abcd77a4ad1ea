//! Whatever could change an answer is honoured or named.

use super::*;
use std::io::Write;

#[test]
fn tables_are_records() {
    let near = "001/100 id a goal 1,0";
    let texts = [
        "id,board,goal\na,\"[[0, 0, 1], [1, 0, 0]]\",\"[1, 0]\"\n",
        ",id,board,goal,split\r\n0,a,\"[[0, 0, 1], [1, 0, 0]]\",\"(1, 0)\",train\r\n",
        "\u{feff}ID;Board;Goal\na;[[0, 0, 1], [1, 0, 0]];{'row': 1, 'col': 0}\n;;\n",
        "\tid\trows\tgoal\n0\ta\t['001', '100']\t1,0",
        "id|board|goal\na|001/100|[1 0]\n",
        "id board goal\na \"[[0, 0, 1], [1, 0, 0]]\" \"[1, 0]\"\n",
        "id,board,goal\na,\"[[0 0 1]\n [1 0 0]]\",\"(np.int64(1), np.int64(0))\"\n",
        "id,board,goal\na,\"0 0 1\n1 0 0\",\"{\"\"row\"\": 1}\"\n",
        "id, board, goal\na, [\"001\",\"100\"], [1,0]\n",
        "My boards,,\nsep=,\n\nid,grid,goal\na,\"[[0,0,1],[1,0,0]]\",\"1,0\"\nid,grid,goal\n",
        "id,rows,cols,board,goal\na,2,3,001/100,\"[1.0, 0.0]\"\n",
        "| id | board | goal |\n|---|---|---|\n| a | `[[0,0,1],[1,0,0]]` | [1, 0] |\n",
    ];
    check(&texts.map(|text| (text, std::slice::from_ref(&near))));
    check(&[
        (
            "id,board,goal\na,,\nb,00/00,NaN\nc,00/0,\n",
            &["!2:*no \"board\"*", "00/00 id b", "!4:*ragged*"],
        ),
        (
            "board,start,attempt\n00/00,\"0,1,v\",\"up, 2\"\n",
            &["00/00 start 0,1,1 attempt [Some(Up), Some(Down)]"],
        ),
        ("board,end\n00/00,\n00/00,\"[1, 0]\"\n", &[B, "!3:*\"end\"*"]),
        ("board,goal_row,goal_col\n00/00,1,0\n", &["00/00 goal 1,0"]),
        (
            "board,goal\n00/00,\n00/00,1,0\n00/00\n",
            &[B, "!3:*past the header's 2 columns*", "!4:*ends before*"],
        ),
        (
            "id,board\n1,00/00\nthat is all\n2,\"[[0,0],[0",
            &["00/00 id 1", "!3: warning:*skipped", "!4:*"],
        ),
        (
            "board\tresult\n[[0,0],[0,0]]\t1\nTotal\t1\n0x/00\t1\n```",
            &[B, "!3: warning:*skipped", "!4: row 0*", "!5: warning:*skipped"],
        ),
        ("board\n\"00\n00\"\n001/100\n", &[B, A]),
        ("Board,,\n0,0,1\n1,0,0\n", &[A]),
        ("board\n001\n100\n", &[A]),
        ("the board is\n[[0,0,1],[1,0,0]]", &[A]),
    ]);
}

#[test]
fn settings_are_used_or_named() {
    let record = |rest: &str| format!("{{\"rows\":[\"00\",\"00\"],{rest}}}");
    for (rest, key) in [
        (r#""end":[1,0]"#, "end"),
        (r#""target":{"row":1,"col":0}"#, "target"),
        (r#""to":"1,0""#, "to"),
        (r#""exit":{"x":1,"y":0}"#, "exit"),
        (r#""from":[0,0,"v"]"#, "from"),
        (r#""robot":[[0,0],[1,0]]"#, "robot"),
        (r#""vertical":true"#, "vertical"),
        (r#""end_row":1"#, "end_row"),
        (r#""task":{"goal":[1,0]}"#, "task.goal"),
    ] {
        let named = format!("!1: the * in \"{key}\" is not read*");
        check(&[(&record(rest), &[&named]), (&format!("case = {}", record(rest)), &[&named])]);
    }
    for rest in [
        r#""stars":4,"attempts":3,"goals":"none","strat":null"#,
        r#""tags":["a","b"],"score":[0.5,1]"#,
    ] {
        check(&[(&record(rest), &[B])]);
    }
    check(&[
        (
            r#"{"goal":[0,1],"boards":[[[0,0],[0,0]],{"rows":["00"],"goal":[0,0]}]}"#,
            &["00/00 goal 0,1", "00 goal 0,0"],
        ),
        ("{\n\"boards\":[[[0,0],[0,0]]],\"goal\":[0,1]}", &["00/00 goal 0,1"]),
        (
            "{\n\"end\":[0,1],\"puzzles\":[[[0,0],[0,0]]]}",
            &["!2: the cell in \"end\" is not read*"],
        ),
        (r#"{"board":{"rows":["00"],"goal":[0,0]}}"#, &["00 goal 0,0"]),
        (r#"{"puzzle":{"rows":["00"],"goal":[0,0]},"id":"a"}"#, &["00 id a goal 0,0"]),
        (r#"{"puzzle":"first","rows":["00"]}"#, &["00"]),
        ("case = {'grid': [[0,0],[0,0]], 'goal': (1, 0)}", &["00/00 id grid goal 1,0"]),
        ("t = {board: [[0,0],[0,0]], goal: new Point(1, 0)}", &["00/00 goal 1,0"]),
        (&record(r#""goals":[[0,1],[1,1],[1,0]]"#), &["!1:*\"goals\"*name it*"]),
    ]);
}

#[test]
fn damage_is_not_data() {
    for goal in [
        "[]",
        "\"\"",
        "[1]",
        "[1,0,0]",
        "[null,1]",
        "{\"row\":[]}",
        "{\"row\":[1,0]}",
        "[1+0]",
        "true",
    ] {
        check(&[(&format!("{{\"rows\":[\"00\"],\"goal\":{goal}}}"), &["!1: the goal*"])]);
    }
    for cell in
        ["!0", "! 0", "!true", "~0", "0|1", "0 & 1", "1<0", "1_000", "0_1", "1i", "1d5", "0foo"]
    {
        for text in [format!("[[0,0,{cell}],[0,0,0]]"), format!("b = [[0,{cell}],[0,{cell}]]")] {
            check(&[(&text, &["!1:*"])]);
        }
    }
    for row in ["-1,-1,-1", "2,2,0", "nan,nan,nan", "?,?,?", "x,x,x", "0.5,0.5,0.5"] {
        check(&[
            (&format!("{row}\n0,0,0\n0,0,0"), &["!1: row 0, column 0 holds*"]),
            (&format!("0,0,0\n0,0,0\n0,0,0\n{row}"), &["!1: line 4: row 3, column 0 holds*"]),
        ]);
    }
    check(&[
        ("[0,0,0]\n[0,0,0]\n[0,[],0]\n[0,0,0]", &["!1:*among the rows"]),
        ("b = [[0,0,0], [(0,1),(1,0)], [0,0,0]]", &["!1:*among the rows"]),
        ("0*****\n000000", &["!1: row 0, column 1 holds \"*"]),
        ("xxxxxx\n000000", &["!1: row 0, column 0*"]),
        ("------\n000000", &["000000"]),
        ("012345\n000000", &["000000"]),
        ("Floor1\n000000", &["000000"]),
    ]);
}

#[test]
fn no_board_vanishes() {
    for end in ["", ",", ", [", ", [[", ", [[0"] {
        check(&[(&format!("boards = [[[0,0],[0,0]]{end}"), &[B, "!1:*never closed"])]);
    }
    check(&[
        ("a = [[0,0],[0,0]]\nb = [", &[B, "!2:*never closed"]),
        ("int a[2][2] = {{0,0},{0,0}};\nint b[2][2] = {{", &[B, "!2:*never closed"]),
        ("int main() {\nint a[2][2] = {{0,0},{0,0}};", &[B]),
        ("2 2\n00\n00\n\n2 3\n", &[B, "!5: the input ends after this size*"]),
        ("2\n00\n00\n2\n", &[B, "!4: the input ends after this size*"]),
        ("2\n00\n00\n7\n", &[B, "!4: warning:*taken for an answer*"]),
    ]);

    let good = npy("|u1", false, "2, 2", &[0; 4]);
    let wide =
        |count: usize| npy("|u1", false, &format!("{count}, 1, 70000"), &vec![0; count * 70_000]);
    let arrays =
        [good.clone(), npy("<i8", false, "0, 3", &[]), wide(3), npy("<f8", false, "0,", &[]), good];
    let found = summary(&arrays.concat()[..]);
    let starts: Vec<_> = found.iter().map(|found| &found[..2]).collect();
    assert_eq!(starts, ["00", "!1", "!2", "!3", "!4", "!5", "00"]);
}

#[test]
fn good_input_is_read() {
    let comments = "# nothing to see here\n".repeat(150_000);
    check(&[
        (r#"{"rows":["0","1","0"],"start":{"vertical":true}}"#, &["0/1/0 start 0,0,1"]),
        (r#"{"rows":["0","x"]}"#, &["!1: row 1, column 0*"]),
        (r#"{"rows":["00"],"start":{"row":0,"col":1,"vertical":null}}"#, &["00 start 0,1,0"]),
        (
            r#"{"rows":["00"],"start":[0,1,null],"goal":{"row":null,"col":null}}"#,
            &["00 start 0,1,0"],
        ),
        (r#"{"rows":["00"],"start":[0,1,"V"],"goal":{}}"#, &["00 start 0,1,1 goal 0,0"]),
        (
            "```json\n{\"rows\":[\"00\"]}\n{\"rows\":[\"01\"]}\n```\nThat's all (for now).",
            &["00", "01"],
        ),
    ]);
    assert_eq!(
        summary((comments.clone() + "[[0,0],[0,0]]\n[[0,2]]").as_bytes())[1][..8],
        *"!150002:"
    );
    assert_eq!(summary((comments + "00\n00").as_bytes()), [B]);
}

#[test]
fn compressed_files_are_read_and_damage_to_them_is_named() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    for plain in [b"001\n100\n".to_vec(), npy("|u1", false, "2, 3", &[0, 0, 1, 1, 0, 0])] {
        assert_eq!(summary(Trickle(&gzip(&plain))), [A]);
        assert_eq!(summary(&zstd::encode_all(&plain[..], 1).unwrap()[..]), [A]);
    }
    assert_eq!(summary(&[gzip(b"001\n"), gzip(b"100")].concat()[..]), [A]);

    let (whole, mut last) = (gzip(b"00\n00\n\n00\n00\n00\n"), None);
    let ended = Reader::new(crate::puzzle::BoardLimits::LOCAL).read(
        &whole[..whole.len() - 11],
        Files::None,
        &mut |found| {
            if let Finding::Record(record) = found {
                last = record.board.clone().err();
            }
            Ok(())
        },
    );
    assert!(ended.unwrap_err().to_string().contains("gzip data is damaged or cut short"));
    assert!(last.unwrap().message.contains("broke off"));
}

#[test]
fn what_is_not_text_is_refused() {
    let cases: [(&[u8], &str); 6] = [
        (
            b"PAR1\x15\x04[[0,0],[0,0]]\n",
            "Parquet file, not text; label it in Python with blockmove.add_answers",
        ),
        (b"ARROW1\0\0[[0,0],[0,0]]\n", "Arrow"),
        (b"\x89PNG\r\n\x1a\n00\n00\n", "image"),
        (b"BM\x10\x01\0\0\n00\n00\n", "image"),
        (b"boards.jsonl\0\0\0\n{\"rows\":[\"00\"]}\n", "binary"),
        (b"anything\n\x01\x02\0\n00\n00\n", "binary"),
    ];
    for (bytes, named) in cases {
        assert!(
            matches!(&summary(bytes)[..], [error] if error.starts_with("!!") && error.contains(named)),
            "{named}"
        );
    }
    check(&[("[[0,0],[0,0]]\n\0\0x\n[[0,0],[0,0]]\n", &[B, "!2:*", B])]);
}

#[test]
fn attempts_in_every_accepted_spelling() {
    let moves = |text: &str| super::value::read_attempt(text.as_bytes()).moves;
    let both = [Some(crate::Move::Down), Some(crate::Move::Right)];
    for text in [
        "down right",
        "Down,MOVE_RIGHT",
        " 2,\n4 ",
        "['down', 'right']",
        "[down right]",
        r#"{"moves":[2,"right"]}"#,
    ] {
        assert_eq!(moves(text), both, "{text}");
    }
    for prose in [
        "Answer: down",
        "go down",
        "down(3)",
        "[[down]]",
        "[down",
        "down; right",
        "[\"down right\"]",
    ] {
        assert!(moves(prose).contains(&None), "{prose}");
    }
}
