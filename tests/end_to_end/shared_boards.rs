//! Many queries on one map or a few: `--board`, shuffled scenarios, and maps that are very large.

use crate::commands::{move_counts, parsed, run};
use crate::support::oracle::Case;
use crate::support::process::Worker;
use crate::support::relay::{Link, Relay};
use crate::support::shapes::{self, Walls};
use serde_json::{Value, json};
use tempfile::TempDir;

const STANDARD: &str = "examples/standard.json";

fn save(folder: &TempDir, name: &str, content: impl AsRef<[u8]>) -> String {
    std::fs::write(folder.path().join(name), content).unwrap();
    folder.path().join(name).to_str().unwrap().into()
}

fn map_text(walls: &Walls) -> String {
    let row = |row: &Vec<bool>| {
        row.iter().map(|&wall| if wall { '@' } else { '.' }).collect::<String>() + "\n"
    };
    let (height, width) = (walls.len(), walls[0].len());
    format!("type octile\nheight {height}\nwidth {width}\nmap\n")
        + &walls.iter().map(row).collect::<String>()
}

#[test]
fn queries_in_any_form_get_the_answers_of_records_with_that_board() {
    let (worker, board) = (Worker::start(&[]), std::fs::read_to_string(STANDARD).unwrap());
    let records = [
        r#""id": "a", "start": [0, 0], "goal": [4, 0]"#,
        r#""id": "b", "start": [0, 2, "v"], "goal": [1, 4], "attempt": "down""#,
        r#""id": "c", "start": [0, 3]"#,
        r#""id": "d""#,
    ];
    let lines = |more: &str| records.map(|keys| format!("{{{keys}{more}}}\n")).concat();
    let without_places = |out: &str| {
        let keys = ["id", "outcome", "move_count", "path", "verdict", "reason", "height", "width"];
        parsed(out).iter().map(|answer| keys.map(|key| answer[key].clone())).collect::<Vec<_>>()
    };
    let own_boards = lines(&format!(", \"board\": {}", board.trim()));
    let expected = without_places(&run(&["solve", "--path"], own_boards).1);
    let outcomes: Vec<_> = expected.iter().map(|answer| &answer[1]).collect();
    assert_eq!(outcomes, ["solved", "unreachable", "invalid", "solved"]);
    let table =
        "id,start,goal,attempt\na,\"0,0\",\"4,0\",\nb,\"0,2,v\",\"1,4\",down\nc,\"0,3\",,\nd,,,\n";
    let forms = [
        lines(""),
        format!("[\n{}\n]", lines("").trim().replace('\n', ",\n")),
        format!("{{\"puzzles\": [{}]}}", lines("").trim().replace('\n', ",")),
        table.into(),
        format!("\u{feff}Queries of May\r\n{}", table.replace('\n', "\r\n")),
        "ID\tStart\tGoal\tAttempt\na\t0,0\t4,0\t\nb\t0,2,v\t1,4\tdown\nc\t0,3\t\t\nd\t\t\t\n"
            .into(),
        "id,start,goal,attempt\na,(0,0),(4,0),\nb,(0,2,v),(1,4),down\nc,(0,3),,\nd,,,\n".into(),
    ];
    for form in forms {
        for flags in [&[][..], &["--server", &worker.url()]] {
            let (code, out, said) =
                run(&[&["solve", "--path", "--board", STANDARD], flags].concat(), form.clone());
            assert_eq!(
                (code, without_places(&out), said.as_str()),
                (1, expected.clone(), ""),
                "{form}"
            );
        }
    }
    let in_code = "queries = [{'start': (0, 0), 'goal': (4, 0)}, {'goal': (0, 2)}]";
    let (_, out, _) = run(&["solve", "--board", STANDARD], in_code);
    assert_eq!(move_counts(&out), [expected[0][2].clone(), json!(1)]);
}

#[test]
fn show_and_ghz_data_take_a_board_too() {
    let record = r#"{"rows": ["00011", "00010", "01011", "11001", "00000"], "goal": [4, 0]}"#;
    for command in ["show", "ghz-data"] {
        let on_board = run(&[command, "--board", STANDARD], "{\"goal\": [4, 0]}");
        assert_eq!((on_board.0, on_board), (0, run(&[command], record)));
    }
}

#[test]
fn a_boards_file_keeps_its_settings_and_stands_for_a_scenarios_map() {
    let folder = TempDir::new().unwrap();
    let board = save(&folder, "inverted.json", r#"{"rows": ["1111", "1110"], "goal": [0, 3]}"#);
    let solve = |queries: &str| run(&["solve", "--invert", "--board", &board], queries).1;
    assert_eq!(move_counts(&solve("start,goal\n\"0,1\",\n\"0,0\",\"0,1\"\n")), [1, 0]);
    let answers = parsed(&solve("version 1\n0 lost.map 4 2 0 0 2 0 2\n0 lost.map 9 9 0 0 2 0 2\n"));
    assert_eq!(answers[0]["move_count"], 1);
    assert!(answers[1]["error"].as_str().unwrap().contains("for a 9x9 map, but its map is 2x4"));
}

#[test]
fn what_is_no_board_or_no_query_is_named() {
    let folder = TempDir::new().unwrap();
    let boards = [
        ("missing.map".into(), "--board missing.map: "),
        (save(&folder, "two.jsonl", "[[0,0]]\n[[0,0]]\n"), "more than one board"),
        (save(&folder, "ragged.json", "[[0,0],[0]]"), "ragged"),
    ];
    for (board, words) in boards {
        let (code, out, said) = run(&["solve", "--board", &board], "{\"goal\": [0, 1]}");
        assert!(code == 2 && out.is_empty() && said.contains(words), "{said}");
    }
    for queries in
        ["", "0,0,4,0\n0,0,4,1\n", "id,from,to\na,\"0,0\",\"4,0\"\n", "the start and the goal\n"]
    {
        let (code, _, said) = run(&["solve", "--board", STANDARD], queries);
        assert!(code == 2 && said.contains("such as id,start,goal"), "{queries}: {said}");
    }
    let records = [
        ("{\"from\": [0, 0], \"to\": [4, 0]}", "the key \"from\" is not known"),
        ("{\"start\": [0, 0], \"gaol\": [4, 0]}", "the cell in \"gaol\""),
        ("{\"rows\": [\"00\"], \"goal\": [0, 1]}", "a board of its own"),
        ("[[0,0],[0,0]]", "a board of its own"),
        ("board,goal\n00/00,\"0,1\"", "a board of its own"),
    ];
    for (record, words) in records {
        let (code, out, _) = run(&["solve", "--board", STANDARD], record);
        assert!(code == 1 && parsed(&out)[0]["error"].as_str().unwrap().contains(words), "{out}");
    }
}

#[test]
fn a_shuffled_scenario_sends_each_of_its_maps_a_few_times() {
    let (folder, worker, side) = (TempDir::new().unwrap(), Worker::start(&[]), 200);
    let maps: Vec<_> = (3..23).map(|width| shapes::wide_snake(side, width)).collect();
    for (number, walls) in maps.iter().enumerate() {
        save(&folder, &format!("{number}.map"), map_text(walls));
    }
    // Each map has only a few distinct queries, so that the oracle stays quick.
    let query = |index: usize| (index % maps.len(), 40 * (index / maps.len() % 3));
    let least = |(map, row): (usize, usize)| {
        json!(
            Case { goal: (row as i32, 100), ..Case::corner_to_corner(maps[map].clone()) }
                .least_moves()
        )
    };
    let expected: Vec<_> = (0..3 * maps.len()).map(query).map(least).collect();
    let line = |(map, row)| format!("0 {map}.map {side} {side} 0 0 100 {row} 0\n");
    let lines: String = (0..2000).map(query).map(line).collect();
    let scenario = save(&folder, "all.scen", "version 1\n".to_owned() + &lines);
    for flags in [&[][..], &["--path"]] {
        let relay = Relay::start(&[&worker.address], Link::default());
        let (_, out, _) =
            run(&[&["solve", &scenario, "--server", &relay.address], flags].concat(), "");
        assert!(move_counts(&out).iter().eq(expected.iter().cycle().take(2000)), "{flags:?}");
        // A map with each query would be 10 MB.
        assert!(relay.bytes_sent().iter().sum::<usize>() < 1_000_000, "{:?}", relay.bytes_sent());
    }
}

#[test]
fn queries_on_a_map_that_a_worker_refuses_are_invalid_not_unreachable() {
    let (folder, worker) = (TempDir::new().unwrap(), Worker::start(&["--max-cells", "30000"]));
    let map = save(&folder, "open.map", map_text(&vec![vec![false; 200]; 200]));
    let queries: String = (0..50).map(|row| format!("{{\"start\": [{row}, 0]}}\n")).collect();
    let (code, out, _) = run(&["solve", "--board", &map, "--server", &worker.url()], queries);
    let reasons: Vec<_> = parsed(&out).iter().map(|answer| answer["reason"].clone()).collect();
    assert_eq!((code, reasons), (1, vec![json!("too_large"); 50]));
}

/// An open board in each of the forms that have a reader of their own.
fn open_board_files(height: usize, width: usize) -> [Vec<u8>; 5] {
    let rows = |row: String, between: &str| vec![row; height].join(between);
    let header =
        format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({height}, {width}), }}\n");
    let map = format!(
        "type octile\nheight {height}\nwidth {width}\nmap\n{}",
        rows(".".repeat(width), "\n")
    );
    [
        map.into(),
        rows("0".repeat(width), "\n").into(),
        format!("{{\"rows\": [\"{}\"]}}", rows("0".repeat(width), "\",\"")).into(),
        format!("[[{}]]", rows(vec!["0"; width].join(", "), "], [")).into(),
        [
            &b"\x93NUMPY\x01\0"[..],
            &[header.len() as u8, 0],
            header.as_bytes(),
            &vec![0; height * width],
        ]
        .concat(),
    ]
}

#[test]
fn the_limit_is_67_million_cells_here_and_the_workers_own_there() {
    let (usual, larger) = (Worker::start(&[]), Worker::start(&["--max-cells", "70000000"]));
    let solve = |file: &[u8], flags: &[&str]| -> Value {
        parsed(&run(&[&["solve", "--goal", "0,9"], flags].concat(), file).1).remove(0)
    };
    let says = |answer: Value, words: &str| {
        assert!(
            answer["reason"] == "too_large" && answer["error"].as_str().unwrap().contains(words),
            "{answer}"
        );
    };
    for file in open_board_files(8192, 8192) {
        assert_eq!(solve(&file, &[])["move_count"], 8);
    }
    for file in open_board_files(8400, 8192) {
        says(solve(&file, &[]), "8400x8192, past the limit of 67108864 cells");
        says(
            solve(&file, &["--server", &usual.url()]),
            "8400x8192, past the limit of 16777216 cells",
        );
        assert_eq!(solve(&file, &["--server", &larger.url()])["move_count"], 8);
    }
    for file in open_board_files(70_000, 10) {
        says(solve(&file, &[]), "70000x10, past the limit of 65536 a side");
    }
}
