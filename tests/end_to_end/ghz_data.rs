//! `ghz-data` writes every valid puzzle once and in order, for either streaming call.

use crate::commands::run;
use crate::front_ends::scenario;
use crate::mixed_streams::choices;
use crate::support::mixed;
use base64::prelude::*;
use blockmove::internals::Family;
use blockmove::{Board, Cell};
use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
struct Sent {
    size: [u32; 2],
    walls: Vec<u8>,
    start: Vec<u32>,
    goal: Vec<u32>,
    with_path: bool,
}

fn number(value: &Value) -> u32 {
    value.as_u64().unwrap_or_else(|| value.as_bool().unwrap().into()) as u32
}

fn bytes(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap()
}

/// A request's puzzles, read as the contract describes them.
fn puzzles_of(request: &Value) -> Vec<Sent> {
    let numbers = |of: &Value, keys: &[&str]| keys.iter().map(|&key| number(&of[key])).collect();
    let size_of = |of: &Value| ["height", "width"].map(|key| number(&of[key]));
    if let Some(puzzles) = request["puzzles"].as_array() {
        let sent = |puzzle: &Value| Sent {
            size: size_of(&puzzle["bitmap"]),
            walls: bytes(&puzzle["bitmap"]["walls"]),
            start: numbers(&puzzle["start"], &["row", "col", "vertical"]),
            goal: numbers(&puzzle["goal"], &["row", "col"]),
            with_path: puzzle["with_path"] == true,
        };
        return puzzles.iter().map(sent).collect();
    }
    let (size @ [height, width], count) = (size_of(request), number(&request["count"]) as usize);
    let items = |key: &str, item_bytes: usize| -> Vec<Vec<u8>> {
        let array = bytes(&request[key]);
        assert!([0, item_bytes, count * item_bytes].contains(&array.len()));
        array.chunks(item_bytes).cycle().take(count).map(Vec::from).collect()
    };
    let end = |ends: &[Vec<u8>], index: usize, usual: &[u32]| match ends.get(index) {
        Some(end) => end.as_chunks().0.iter().map(|&four| u32::from_le_bytes(four)).collect(),
        None => usual.to_vec(),
    };
    let (starts, goals) = (items("starts", 12), items("goals", 8));
    let sent = |(index, walls)| Sent {
        size,
        walls,
        start: end(&starts, index, &[0, 0, 0]),
        goal: end(&goals, index, &[height - 1, width - 1]),
        with_path: request["with_path"] == true,
    };
    items("walls", (height * width.div_ceil(8)) as usize)
        .into_iter()
        .enumerate()
        .map(sent)
        .collect()
}

fn requests(text: &str) -> Vec<Vec<Sent>> {
    serde_json::from_str::<Vec<Value>>(text).unwrap().iter().map(puzzles_of).collect()
}

#[test]
fn mixed_records_are_written_whole_and_in_order() {
    for seed in 0..60 {
        let (mut pick, mut input, mut expected) = (choices(seed), String::new(), Vec::new());
        let (per_request, all_paths) = ([1, 7, 500][pick(3)], pick(3) == 0);
        for item in mixed::items(&mut pick) {
            let Some(case) = item.case else {
                input += "[[0, 0], [0]]\n";
                continue;
            };
            let [(row, col), second] = case.start;
            let (vertical, with_path) = (second.0 > row, item.sent.with_path);
            let record = json!({"rows": case.rows(), "start": [row, col, vertical], "goal": case.goal, "with_path": with_path});
            input += &format!("{record}\n");
            let board = Board::from_rows(case.rows()).unwrap();
            expected.push(Sent {
                size: [board.height(), board.width()],
                walls: board.bitmap().into(),
                start: vec![row as u32, col as u32, vertical.into()],
                goal: vec![case.goal.0 as u32, case.goal.1 as u32],
                with_path: with_path || all_paths,
            });
        }
        for as_stacks in [false, true] {
            let most = format!("--per-request={per_request}");
            let mut flags = vec!["ghz-data", "--input-format=jsonl", &most];
            flags.extend(
                as_stacks.then_some("--stacks").into_iter().chain(all_paths.then_some("--path")),
            );
            let (code, out, _) = run(&flags, input.as_str());
            if expected.is_empty() {
                assert_eq!(code, 2);
                continue;
            }
            let requests = requests(&out);
            assert_eq!(code, i32::from(expected.len() < input.lines().count()));
            assert_eq!(out.contains("\"puzzles\""), !as_stacks);
            assert!(requests.iter().all(|request| (1..=per_request).contains(&request.len())));
            assert!(requests.iter().flatten().eq(&expected), "seed {seed}: {flags:?}");
        }
    }
}

#[test]
fn a_stack_holds_a_scenarios_map_once_however_large_it_is() {
    let folder = tempfile::tempdir().unwrap();
    // The second is larger than a request of boards that are not shared.
    for side in [64, 3000] {
        let board = Family::Scatter(0.0).board(side, side, 1, 0);
        let queries = (0..25).map(|n| (Cell::new(n, n), Cell::new(n + 9, n % 7)));
        let file = scenario(folder.path(), &board, queries);
        let (code, out, _) = run(&["ghz-data", &file, "--stacks", "--per-request=10"], "");
        assert_eq!((code, requests(&out).iter().map(Vec::len).collect()), (0, vec![10, 10, 5]));
        assert!(out.len() < 3 * (board.bitmap().len() * 4 / 3 + 400), "{} bytes", out.len());
    }
}

#[test]
fn an_attempt_is_not_dropped_from_a_stack() {
    let input = "[[0, 0]]\n{\"rows\": [\"000\"], \"attempt\": \"right\"}\n";
    let (code, _, said) = run(&["ghz-data", "--stacks"], input);
    assert!(code == 2 && said.contains("stdin:2") && said.contains("--stacks"), "{said}");
}
