//! `solve`, `generate` and `show`, as a shell would run them.

use crate::folder::Folder;
use crate::support::process::{Worker, blockmove, output_of, spawn_piped};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

const STANDARD: &str = "[[0,0,0,1,1],[0,0,0,1,0],[0,1,0,1,1],[1,1,0,0,1],[0,0,0,0,0]]";

/// The exit code, standard output and standard error.
pub fn run(args: &[&str], input: impl Into<Vec<u8>>) -> (i32, String, String) {
    let ended = output_of(blockmove().args(args), &input.into());
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (ended.status.code().unwrap(), text(&ended.stdout), text(&ended.stderr))
}

pub fn parsed(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn move_counts(lines: &str) -> Vec<Value> {
    parsed(lines).iter().map(|answer| answer["move_count"].clone()).collect()
}

#[test]
fn the_published_examples() {
    let (code, out, said) = run(&["solve", "tests/data/published.jsonl"], "");
    assert_eq!((code, said.as_str()), (0, ""));
    assert_eq!(move_counts(&out), move_counts(include_str!("../data/published.jsonl")));
}

#[test]
fn each_outcome_has_its_fields_and_exit_code() {
    let input = format!(
        "{{\"id\":\"a\",\"board\":{STANDARD},\"attempt\":[\"right\",\"jump\"]}}\n[[0,0,1]]\n[[0,0],[0]]\n"
    );
    let (code, out, _) = run(&["solve", "--path"], input);
    let answers = parsed(&out);
    assert!(
        code == 1
            && out.starts_with(
                r#"{"index":0,"id":"a","outcome":"solved","move_count":7,"path":["second_ccw","#
            )
    );
    assert!(
        answers[0]["verdict"]["fault"] == "unknown_move"
            && answers[0]["verdict"]["failed_move"] == 1
    );
    assert_eq!(
        answers[1],
        json!({"index": 1, "id": "", "outcome": "unreachable", "height": 1, "width": 3, "source": "stdin:2"})
    );
    assert!(
        answers[2]["reason"] == "malformed"
            && answers[2]["error"].as_str().unwrap().starts_with("stdin:3: the rows are ragged")
    );

    let again = json!({"rows": ["00011", "00010", "01011", "11001", "00000"], "attempt": answers[0]["path"]});
    let (code, out, _) = run(&["solve"], again.to_string());
    assert_eq!(
        (code, &parsed(&out)[0]["verdict"]),
        (
            0,
            &json!({"legal": true, "reaches_goal": true, "shortest": true, "moves_left": 0,
            "end": {"row": 4, "col": 3, "vertical": false}})
        )
    );
}

#[test]
fn an_unreadable_file_costs_the_others_nothing() {
    let (code, out, said) =
        run(&["solve", "missing.json", "-", "examples/standard.json"], "no board here\n");
    assert_eq!((code, move_counts(&out)), (2, vec![json!(7)]));
    assert!(said.contains("missing.json: ") && said.contains("stdin: no board"), "{said}");
}

#[test]
fn start_and_goal_flags_serve_any_input() {
    let (_, out, _) =
        run(&["solve", "--start", "0,2,v", "--goal", "4,2"], "00011\n00010\n01011\n11001\n00000");
    assert_eq!(move_counts(&out), [3]);
}

#[test]
fn an_end_that_is_not_read_refuses_the_puzzle_until_a_flag_settles_it() {
    for input in [
        r#"{"rows": ["0000", "0000", "0000"], "target": [0, 3]}"#,
        r#"{"rows": ["0000", "0000", "0000"], "goal": {"x": 3, "y": 0}}"#,
        "board,gx,gy\n0000/0000/0000,3,0\n",
        "goal: 0 3\n\n0 0 0 0\n0 0 0 0\n0 0 0 0\n",
        "0000\n0000\n0000\ngoal: 0 3",
        r#"{"rows": ["0000", "0000", "0000"], "ziel": [0, 3]}"#,
        "board = [[0,0,0,0],[0,0,0,0],[0,0,0,0]]\ngoal = (0, 3)",
    ] {
        let (code, out, said) = run(&["solve"], input);
        assert_eq!((code, move_counts(&out), &said[..]), (1, vec![Value::Null], ""), "{input}");
        let (code, out, said) = run(&["solve", "--goal", "0,3"], input);
        assert_eq!((code, move_counts(&out), &said[..]), (0, vec![json!(2)], ""), "{input}");
    }
    let (code, out, _) = run(&["solve"], r#"{"boards":[[[0,0,0]],[[0,0,0,0]]],"goal":[0,1]}"#);
    assert_eq!((code, move_counts(&out)), (0, vec![json!(0); 2]));
}

#[test]
fn a_program_is_refused_although_its_pipe_pauses_unless_all_else_is_to_be_skipped() {
    for (flags, code, count) in
        [(&[][..], 1, Value::Null), (&["--input-format", "literal"], 0, json!(1))]
    {
        let mut child = spawn_piped(blockmove().arg("solve").args(flags));
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"b = [[0,0,0]]\n").unwrap();
        std::thread::sleep(std::time::Duration::from_millis(200));
        input.write_all(b"goal = (0, 0)\n").unwrap();
        drop(input);
        let ended = child.wait_with_output().unwrap();
        let counts = move_counts(std::str::from_utf8(&ended.stdout).unwrap());
        assert_eq!((ended.status.code(), counts), (Some(code), vec![count]));
    }
}

#[test]
fn answers_appear_while_the_pipe_is_open() {
    let worker = Worker::start(&[]);
    let pieces = [
        format!("{STANDARD}\n"),
        "00011\n00010\n01011\n11001\n00000\n\n".into(),
        format!("b = {STANDARD}\n"),
    ];
    for (piece, flags) in pieces
        .iter()
        .zip([vec!["--server".into(), worker.url()], vec![], vec!["--input-format=literal".into()]])
        .chain([(&pieces[0], vec![])])
    {
        let mut child = spawn_piped(blockmove().arg("solve").args(flags));
        let (mut input, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        for _ in 0..3 {
            input.write_all(piece.as_bytes()).unwrap();
            assert_eq!(move_counts(&lines.next().unwrap().unwrap()), [7]);
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut source = blockmove()
        .args(["generate", "--count", "100000000"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut solver = blockmove()
        .arg("solve")
        .stdin(source.stdout.take().unwrap())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(solver.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    for child in [solver, source] {
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &ended.stderr[..]), (Some(0), &b""[..]));
    }
}

#[test]
fn an_empty_input_is_a_warning_unless_all_are() {
    let folder = Folder::with(&[
        ("board", STANDARD),
        ("prose", "The board is elsewhere\n"),
        ("_SUCCESS", ""),
        ("blank", "\u{feff}\r\n \r\n"),
        ("header", "id,board,site\n"),
    ]);
    for name in ["none.jsonl.gz", "none.jsonl.zst", "none.npy"] {
        folder.run(&format!("generate -n 0 -o {name}"));
    }
    folder.write("cut.gz", &folder.read("none.jsonl.gz")[..11]);
    for command in ["solve", "solve -o out --resume", "show", "ghz-data"] {
        for empty in ["_SUCCESS", "blank", "header", "none.jsonl.gz", "none.jsonl.zst", "none.npy"]
        {
            let warning = format!("warning: {empty}: it is empty\n");
            assert_eq!(folder.run(&format!("{command} {empty} board")), (0, warning));
            for inputs in [empty, &format!("{empty} blank")] {
                let (code, said) = folder.run(&format!("{command} {inputs}"));
                assert!(code == 2 && said.contains("no board was found"), "{inputs}: {said}");
            }
        }
        for unread in ["prose", "cut.gz"] {
            assert_eq!(folder.run(&format!("{command} board {unread}")).0, 2, "{unread}");
        }
    }
}

#[test]
fn progress_is_written_without_a_terminal_even_while_the_input_pauses() {
    let mut command = blockmove();
    command.args(["solve", "--progress"]).stdout(Stdio::null());
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all("[[0,0,0]]\n[[0,0,1]]\n[[0,0,2]]\n".repeat(1000).as_bytes()).unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.starts_with("progress: 3,000 answers, 29.30 KiB read, in ")));
    drop(pipe);
    assert!(
        said.last().unwrap().starts_with("1,000 solved, 1,000 unreachable, 1,000 invalid, in ")
    );
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn ids_stay_text_everywhere() {
    let ids = ["=1+1", "007", "MAR1", "plain", "a,\"b\"", "\u{1b}[2J\u{9b}<script>&"];
    let input = ids.map(|id| json!({"id": id, "rows": ["00"]}).to_string()).join("\n");
    let (_, csv, _) = run(&["solve", "--format", "csv"], input.clone());
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .into_records()
        .map(|row| row.unwrap()[1].to_owned())
        .collect();
    assert_eq!(rows[..5], ["'=1+1", "007", "MAR1", "plain", "a,\"b\""]);

    let (_, jsonl, _) = run(&["solve"], input.clone());
    assert_eq!(parsed(&jsonl)[5]["id"], ids[5]);
    let (_, text, _) = run(&["solve", "--format", "text"], input.clone());
    let (_, svg, _) = run(&["show", "--index", "5", "--format", "svg"], input);
    assert!(svg.contains("&lt;script&gt;&amp;"));
    assert!([csv, jsonl, text, svg].iter().all(|out| !out.contains(['\u{1b}', '\u{9b}'])));
}

#[test]
fn csv_guards_only_the_ids_that_are_formulas() {
    let exact = [
        "0",
        "550e8400-e29b",
        "2027-01-02",
        "true",
        "-7",
        "-.5",
        "-1e-5",
        "'a",
        " =b",
        "a\tb\r\nc",
        "a\u{1f}b",
        "\u{202b}\u{5d0}",
    ];
    let guarded = ["=A1", "+1", "-", "-inf", "-1+A1", "-1 ", "@a", "\t1", "\r1", "=\"a,b\""];
    let ids = exact.iter().chain(&guarded);
    let input = ids.map(|id| format!("{}\n", json!({"id": id, "rows": ["00"]})));
    let (_, csv, _) = run(&["solve", "--format", "csv"], String::from_iter(input));
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_records();
    let written = Vec::from_iter(rows.map(|row| row.unwrap()[1].to_owned()));
    assert_eq!(written[..exact.len()], exact);
    assert_eq!(written[exact.len()..], guarded.map(|id| format!("'{id}")));
}

#[test]
fn a_scenario_finds_its_map_and_turns_the_robot_to_fit() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("my room.map"),
        "type octile\r\nheight 3\r\nwidth 4\r\nmap\r\n..G.\r\n.@T.\r\nS@@.",
    )
    .unwrap();
    let queries = ["4 3 0 0 3 0", "4 3 3 0 3 2", "4 3 0 2 0 0", "4 3 1 1 0 0", "9 9 0 0 0 0"];
    let scenario =
        queries.map(|query| format!("0\tmaps/gone/my room.map\t{query}\t1.5\n")).concat()
            + "0 other.map 4 3 0 0 0 0 1\n";
    let path = folder.path().join("queries.scen");
    std::fs::write(&path, format!("version 1\n{scenario}")).unwrap();
    let (code, out, _) = run(&["solve", path.to_str().unwrap()], "");
    assert_eq!((code, &move_counts(&out)[..3]), (1, &[json!(2), json!(1), json!(1)][..]));
    for (answer, words) in parsed(&out)[3..].iter().zip([":5: the start", "9x9", "other.map"]) {
        assert!(answer["error"].as_str().unwrap().contains(words), "{answer}");
    }
}

#[test]
fn a_scenario_takes_the_map_of_its_size_and_its_answers_carry_their_ends() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("maps")).unwrap();
    write("maps/a.map", "type octile\nheight 1\nwidth 2\nmap\n..\n");
    write("a.map", "type octile\nheight 3\nwidth 2\nmap\n.@\n.@\n..\n");
    write("a.scen", "version 1\n0 maps/a.map 2 3 0 0 0 2 1\n");
    let path = folder.path().join("a.scen");
    let answer = parsed(&run(&["solve", path.to_str().unwrap()], "").1).remove(0);
    assert_eq!(answer["move_count"], 1);
    assert_eq!(answer["start"], json!({"row": 0, "col": 0, "vertical": true}));
    assert_eq!(answer["goal"], json!({"row": 2, "col": 0}));
    assert!(
        run(&["solve", path.to_str().unwrap(), "--format=csv"], "").1.ends_with(",0,0,true,2,0\n")
    );
}

#[test]
fn the_other_convention_is_suggested_once_and_inverted_on_request() {
    let inverted = format!("{}\n", STANDARD.replace('0', "x").replace('1', "0").replace('x', "1"));
    let (code, _, said) = run(&["solve"], inverted.repeat(100));
    assert_eq!((code, said.matches("--invert").count()), (1, 1), "{said}");
    let (code, out, said) = run(&["solve", "--invert"], inverted);
    assert_eq!((code, move_counts(&out), said.as_str()), (0, vec![json!(7)], ""));
}

#[test]
fn generated_boards_never_change_and_read_back_from_every_layout() {
    let mut all = String::new();
    for kind in ["scatter", "maze", "rooms", "snake"] {
        let flags = [
            "generate",
            kind,
            "--size",
            "12x19",
            "--seed",
            "5",
            "--min-moves",
            "27",
            "--count",
            "1500",
        ];
        let (_, boards, _) = run(&[&flags[..], &["--workers", "1"]].concat(), "");
        assert_eq!(boards, run(&[&flags[..], &["--workers", "3"]].concat(), "").1);
        let expected = move_counts(&run(&["solve"], boards.clone()).1);
        assert!(expected.len() == 1500 && expected.iter().all(|moves| moves.as_u64() >= Some(27)));
        for layout in ["npy", "ghz", "grpcurl"] {
            let file = tempfile::NamedTempFile::new().unwrap();
            let path = file.path().to_str().unwrap();
            assert_eq!(
                run(&[&flags[..], &["--format", layout, "--output", path]].concat(), "").0,
                0
            );
            assert_eq!(move_counts(&run(&["solve", path], "").1), expected, "{kind} as {layout}");
        }
        all.extend(boards.split_inclusive('\n').take(2));
    }
    assert_eq!(all, include_str!("../data/generated.jsonl"));
}

#[test]
fn the_shipped_stack_is_what_its_profile_says() {
    let args = "generate maze --size 100 --count 40 --stacks --format ghz";
    assert!(include_str!("../../deploy/ghz/stacks.toml").contains(args));
    let (_, stack, _) = run(&args.split(' ').collect::<Vec<_>>(), "");
    assert!(stack == include_str!("../../deploy/ghz/stacks.json"));

    let (_, stacks, _) =
        run(&["generate", "-n", "5", "--per-request", "2", "--stacks", "--format", "ghz"], "");
    let stacks: Vec<Value> = serde_json::from_str(&stacks).unwrap();
    assert!(stacks.iter().map(|stack| &stack["count"]).eq(&[2, 2, 1]));
    assert!(run(&["generate", "--stacks"], "").2.contains("--format ghz or grpcurl"));
}

#[test]
fn generate_gives_up_with_a_reason() {
    let cases: [(&[&str], &str); 4] = [
        (&["--density", "1", "--solvable", "--size", "4"], "lower --density"),
        (&["--density", "0", "--min-moves", "12", "--size", "4"], "none took more than 5 moves"),
        (&["--min-moves", "100"], "cannot be met"),
        (&["--size", "5000"], "16777216 cells"),
    ];
    for (flags, words) in cases {
        let (code, _, said) = run(&[&["generate"], flags].concat(), "");
        assert!(code == 2 && said.contains(words), "{said}");
    }
}

#[test]
fn show_draws_the_path() {
    let (code, out, _) = run(&["show"], "0001\n1101\n0000\n\n001\n");
    let expected = "stdin:1 (3x4): unreachable\nS S . #\n# # . #\n. . . G\n";
    assert!(code == 0 && out.starts_with(expected) && out.contains("stdin:5"), "{out}");
    assert!(run(&["show"], "0000\n").1.contains("S S o G\n"));
    assert_eq!(run(&["show", "--index", "1"], STANDARD).0, 2);
    let picture = run(&["show", "examples/standard.json", "--format", "svg"], "").1;
    assert_eq!(picture, include_str!("../../docs/standard.svg"));
}

#[test]
fn show_draws_each_move_an_attempt_and_a_wall_under_the_goal() {
    let steps = run(&["show", "--steps"], "0000\n").1;
    assert!(
        steps.contains("start\nR R . G\n\n1. right\nS R R G\n\n2. right\nS S R R\n"),
        "{steps}"
    );
    let record = r#"{"rows": ["0001", "0000"], "attempt": "right right down"}"#;
    let (code, out, _) = run(&["show", "--attempt"], record);
    assert!(code == 0 && out.contains("S R R #\n. . . G\n") && out.ends_with("\nright\n"), "{out}");
    assert_eq!(run(&["show", "--attempt"], STANDARD).0, 1);
    assert!(run(&["show"], "[[0,0,0],[0,0,1]]").1.contains("S S .\n. . X\n"));
    let fills_goal = |board| run(&["show", "--format=svg"], board).1.contains("fill=\"#22c55e\"");
    assert!(fills_goal("[[0,0,0],[0,0,0]]") && !fills_goal("[[0,0,0],[0,0,1]]"));
}

#[test]
fn every_command_has_examples_and_completions() {
    let script = run(&["completions", "bash"], "").1;
    for command in ["solve", "serve", "generate", "show"] {
        assert!(run(&[command, "--help"], "").1.contains("Examples:") && script.contains(command));
    }
}

#[test]
fn every_flag_is_in_the_docs() {
    let docs =
        [include_str!("../../docs/cli.md"), include_str!("../../docs/operations.md")].concat();
    for command in ["solve", "serve", "generate", "show"] {
        let help = run(&[command, "--help"], "").1;
        let words = help.split(|c: char| !(c.is_ascii_lowercase() || c == '-'));
        for flag in
            words.filter(|word| word.starts_with("--") && !["--help", "--data-file"].contains(word))
        {
            assert!(docs.contains(flag), "{command} {flag}");
        }
    }
}
