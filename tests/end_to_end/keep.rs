//! `solve --keep`.

use crate::commands::{move_counts, parsed, run};
use crate::folder::Folder;
use crate::support::process::Worker;
use serde_json::{Value, json};

/// One field of each answer.
fn kept(name: &str, input: &str) -> Value {
    let (_, out, _) = run(&["solve", "--keep", name], input);
    parsed(&out).iter().map(|answer| answer.get(name).cloned().unwrap_or(json!("absent"))).collect()
}

fn last_columns(csv: &str, count: usize) -> Vec<Vec<String>> {
    let rows = csv::ReaderBuilder::new().has_headers(false).from_reader(csv.as_bytes());
    let last =
        |row: csv::StringRecord| row.iter().skip(row.len() - count).map(Into::into).collect();
    rows.into_records().map(|row| last(row.unwrap())).collect()
}

#[test]
fn a_value_keeps_its_json_form() {
    let values = [
        "7",
        "-1.50e+3",
        "123456789012345678901234567890",
        "null",
        "true",
        r#""""#,
        r#""007""#,
        r#""a\"}, \\\u00e9\n # // é""#,
        r#""[[0, 1], [1, 0]]""#,
        "[]",
        r#"{"goal": [0, 1], "rows": ["00", "00"], "tag": {}}"#,
    ];
    for value in values {
        let input = format!(
            "{{\"tag\": {value} ,\"rows\":[\"000\"]}}\n{{\"rows\":[\"000\",\"0\"],\"tag\":{value}}}\n[[0,0,0]]"
        );
        let (code, out, said) = run(&["solve", "--keep", "tag"], input);
        assert_eq!(
            (code, &said[..], move_counts(&out)),
            (1, "", vec![json!(1), json!(null), json!(1)])
        );
        let ending = format!(",\"tag\":{value}}}");
        assert!(out.lines().map(|line| line.ends_with(&ending)).eq([true, true, false]), "{out}");
    }
    let (_, out, _) =
        run(&["solve", "--keep", "tag"], "{\"rows\":[\"00\"],\"tag\":[\"\u{9b}\u{2028}\"]}");
    assert!(out.is_ascii() && parsed(&out)[0]["tag"] == json!(["\u{9b}\u{2028}"]));
}

#[test]
fn every_kind_of_record_has_fields() {
    let record = json!({"rows": ["000"], "tag": {"a": [1, " b "]}});
    assert_eq!(kept("tag", &format!("{:#}", json!([record]))), json!([record["tag"]]));
    let list = r#"{"tag": 1, "puzzles": [[[0,0]], {"rows": ["00"], "tag": 2}], "late": 3}"#;
    assert_eq!([kept("tag", list), kept("late", list)], [json!([1, 2]), json!([3, 3])]);
    let python =
        "cases = [{'grid': [[0, 0], [0, 0]], 'tag': 'x'}, {'tag': (1, 2), 'board': [[0, 0]]}]";
    assert_eq!(kept("tag", python), json!(["x", "(1, 2)"]));
    let table = "tag,board\n007,00/00\n\" a,\n\",00/0\n,00/00\nNA,00/00\n";
    assert_eq!(kept("tag", table), json!(["007", " a,\n", "absent", "NA"]));
    assert_eq!(kept("tag", "id, board, tag\n1, 00/00, x\n2, 00/00\n"), json!(["x", "absent"]));
}

#[test]
fn a_board_or_an_attempt_is_both_read_and_kept() {
    let (_, out, _) = run(&["solve", "--keep", "rows"], "{\"rows\":[\"000\",\"000\"]}\n".repeat(2));
    assert!(
        parsed(&out)
            .iter()
            .all(|one| one["rows"] == json!(["000", "000"]) && one["move_count"] == 2)
    );
    let table = "grid,attempt\n\"[[0,0,0]]\",right\n";
    let answer = &parsed(&run(&["solve", "--keep", "grid,attempt"], table).1)[0];
    assert!(answer["grid"] == "[[0,0,0]]" && answer["attempt"] == "right");
    assert_eq!(answer["verdict"]["shortest"], true);
}

#[test]
fn a_kept_field_is_no_start_goal_or_board() {
    for (names, input) in [
        ("target", r#"{"rows": ["0000"], "target": [0, 2]}"#),
        ("Goal,startCol", r#"{"rows": ["0000"], "Goal": [0, 2], "startCol": 1}"#),
        (
            "meta,uid,attempts",
            r#"{"rows": ["0000"], "meta": {"goal": [0, 2]}, "uid": 1, "attempts": [1]}"#,
        ),
        ("target", r#"{"target": [0, 2], "puzzles": [{"rows": ["0000"]}]}"#),
        ("target", "case = {'board': [[0, 0, 0, 0]], 'target': (0, 2)}"),
        ("goal_x,goal_y", "id,board,goal_x,goal_y\n1,\"[[0,0,0,0]]\",2,0"),
        ("route", "grid,route\n\"[[0,0,0,0]]\",\"[[0,1],[0,1]]\""),
    ] {
        let (code, out, said) = run(&["solve", "--keep", names], input);
        assert_eq!((code, &said[..], move_counts(&out)), (0, "", vec![json!(2)]), "{input}");
    }
    let flattened = r#"{"board": [[0, 0, 0, 0]], "shape": [2, 2]}"#;
    assert_eq!(run(&["solve", "--keep", "shape"], flattened).0, 1);
}

#[test]
fn in_csv_the_kept_columns_come_last_and_are_guarded() {
    let input = r#"{"rows":["000"],"=b":"=1","a":-3}
{"rows":["0"],"a":{"k":"v"},"=b":null}
{"rows":["001"],"=b":"x\n\"y\""}"#;
    let expected = [["a", "'=b"], ["-3", "'=1"], [r#"{"k":"v"}"#, ""], ["", "x\n\"y\""]];
    for flag in ["--path", "--poses"] {
        let flags = ["solve", "--format", "csv", flag];
        let (_, out, _) = run(&[&flags[..], &["--keep", "a,=b", "--keep", "a"]].concat(), input);
        assert_eq!(last_columns(&out, 2), expected);
        let without = run(&flags, input).1;
        let columns = without.lines().next().unwrap().split(',').count();
        let own = last_columns(&out, columns + 2).into_iter().map(|row| row[..columns].to_vec());
        assert!(own.eq(last_columns(&without, columns)));
    }
    let (_, text, _) = run(&["solve", "--format", "text", "--keep", "=b"], input);
    assert!(text.lines().count() == 3 && text.contains("1 move; =b: \"=1\"\n"), "{text}");
}

#[test]
fn a_name_that_answers_use_is_refused_and_one_that_no_record_has_gets_a_warning() {
    let input = "{\"rows\":[\"000\"],\"start\":{\"row\":0,\"col\":0,\"z\":5},\"attempt\":\"up\"}\n[[2]]\n[[0,0]]";
    let answers = parsed(&run(&["solve", "--poses"], input).1);
    let keys = answers.iter().flat_map(|answer| answer.as_object().unwrap().keys());
    let csv = run(&["solve", "--poses", "--format", "csv"], input).1;
    let columns = csv.lines().next().unwrap().split(',').map(|name| (name, "csv"));
    let keys =
        keys.map(|key| &**key).chain(["start", "goal", "goal_row"]).map(|key| (key, "jsonl"));
    for (name, format) in keys.chain(columns) {
        let (code, out, said) = run(&["solve", "--keep", name, "--format", format], input);
        assert!(code == 2 && out.is_empty() && said.contains(&format!("keep {name:?}")), "{name}");
    }
    assert_eq!(run(&["solve", "--keep", "a,,b"], input).0, 2);
    let (code, _, said) = run(&["solve", "--keep", "shortest"], "[[0,0]]");
    assert_eq!((code, &said[..]), (0, "warning: no record has \"shortest\" to keep\n"));
}

#[test]
fn it_works_with_workers_a_given_board_and_resume() {
    let query = |index| format!("\"0,{}\",\"line\n{index}\"\n", 1 + index % 3);
    let table = |count| "goal,tag\n".to_owned() + &String::from_iter((0..count).map(query));
    let folder =
        Folder::with(&[("map", "0000"), ("part", &table(20_000)), ("all", &table(50_000))]);
    let (worker, local) = (Worker::start(&[]), "solve --board map in --keep tag --format csv");
    let args = format!("{local} -o out --resume --server {}", worker.url());
    for input in ["part", "all"] {
        folder.write("in", &folder.read(input));
        assert_eq!(folder.run(&args), (0, "".into()));
    }
    let out = String::from_utf8(folder.read("out")).unwrap();
    assert!(out.as_bytes() == folder.printed(local));
    let tags = last_columns(&out, 1).concat();
    assert!(tags[1..].iter().cloned().eq((0..50_000).map(|index| format!("line\n{index}"))));

    folder.assert_refuses(&args.replace("--keep tag", ""), "out", "--keep \"tag\"`, not");
    folder.write("in", table(50_000).replace("\n49999", "\nedited").as_bytes());
    folder.assert_refuses(&args, "out", "an input has changed");
}

#[cfg(target_os = "linux")]
#[test]
fn large_fields_take_bounded_memory() {
    use crate::support::process::{blockmove, memory_mib, spawn_piped};
    use std::io::{BufRead, BufReader, Write};

    let record = |bytes| format!("{{\"tag\":\"{}\",\"rows\":[\"000\"]}}\n", "x".repeat(bytes));
    let mut command = blockmove();
    command.args(["solve", "--keep", "tag", "--workers", "2"]);
    let mut child = spawn_piped(&mut command);
    let (mut pipe, answers) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut answers = BufReader::new(answers).lines().map(Result::unwrap);
    std::thread::scope(|scope| {
        scope.spawn(|| (0..1000).for_each(|_| pipe.write_all(record(300_000).as_bytes()).unwrap()));
        // The reader has time to run ahead, if nothing holds it back.
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert!(answers.by_ref().take(1000).all(|answer| answer.len() > 300_000));
    });
    let peak = memory_mib(child.id(), "VmHWM").unwrap();
    assert!(peak < 80.0, "{peak} MiB");

    pipe.write_all((record(17 << 20) + &record(1)).as_bytes()).unwrap();
    drop(pipe);
    assert!(answers.next().unwrap().contains("a kept field is past the limit of 16 MiB"));
    assert!(answers.next().unwrap().ends_with(r#""tag":"x"}"#));
    assert_eq!(child.wait().unwrap().code(), Some(1));
}
