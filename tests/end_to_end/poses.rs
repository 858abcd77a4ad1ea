//! Paths as coordinates, against the oracle's moves.

use crate::commands::{parsed, run};
use crate::support::oracle::{Case, MOVES, Robot};
use crate::support::process::Worker;
use blockmove::{Move, Pose};
use serde_json::{Value, json};

fn robot(pose: &Value) -> Robot {
    let [row, col] = ["row", "col"].map(|key| pose[key].as_i64().unwrap() as i32);
    let vertical = pose["vertical"].as_bool().unwrap();
    [(row, col), (row + i32::from(vertical), col + i32::from(!vertical))]
}

#[test]
fn the_contracts_table_and_the_public_step_follow_the_rules() {
    let contract = include_str!("../../proto/blockmove/v1/solver.proto");
    let open = Case::corner_to_corner(vec![vec![false; 5]; 5]);
    for name in MOVES {
        let label = format!("//   MOVE_{} ", name.to_uppercase());
        let line = contract.lines().find_map(|line| line.strip_prefix(&label)).unwrap();
        let offsets: Vec<i32> = line.split_whitespace().map(|word| word.parse().unwrap()).collect();
        for (vertical, offset) in [false, true].into_iter().zip(offsets.chunks(2)) {
            let from = robot(&json!({"row": 2, "col": 2, "vertical": vertical}));
            let to = open.step(from, name).unwrap();
            assert_eq!(to[0], (2 + offset[0], 2 + offset[1]), "{name}");
            let after = Pose::new(2, 2, vertical).after(Move::from_name(name).unwrap());
            assert_eq!(after.cells().map(|cell| (cell.row as i32, cell.col as i32)), to, "{name}");
        }
    }
}

#[test]
fn poses_follow_each_path_from_its_own_start_in_every_format() {
    let worker = Worker::start(&[]);
    let generated = |flags: &str| run(&flags.split(' ').collect::<Vec<_>>(), "").1;
    // The snake's poses fill the writer's buffer several times.
    let input = generated("generate --size 2..12 --random-ends -n 400")
        + &generated("generate snake --size 200 --random-ends --min-moves 9000");
    let (records, input) = (parsed(&input), input + "[[0,2]]\n");
    let (code, out, _) = run(&["solve", "--poses"], input.clone());
    assert!(code == 1 && out == run(&["solve", "--poses", "--server", &worker.url()], &*input).1);

    let answers = parsed(&out);
    for (record, answer) in records.iter().zip(&answers) {
        let Some(path) = answer["path"].as_array() else {
            assert!(answer["outcome"] == "unreachable" && answer.get("poses").is_none());
            continue;
        };
        let row = |row: &Value| row.as_str().unwrap().bytes().map(|cell| cell == b'1').collect();
        let case =
            Case::corner_to_corner(record["rows"].as_array().unwrap().iter().map(row).collect());
        let mut expected = vec![robot(&record["start"])];
        for name in path {
            expected.push(case.step(expected[expected.len() - 1], name.as_str().unwrap()).unwrap());
        }
        assert!(answer["poses"].as_array().unwrap().iter().map(robot).eq(expected), "{record}");
    }
    assert!(answers.iter().any(|answer| answer["move_count"] == 0));

    let rows = |flag| {
        let table = run(&["solve", flag, "--format=csv"], &*input).1;
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes());
        reader.into_records().map(Result::unwrap).collect::<Vec<_>>()
    };
    let (with_poses, with_paths) = (rows("--poses"), rows("--path"));
    let last = with_paths[0].len();
    assert_eq!((&with_poses[0][last], with_poses.len()), ("poses", answers.len() + 1));
    assert!(with_poses.iter().zip(&with_paths).all(|(more, row)| more.iter().take(last).eq(row)));
    for (row, answer) in with_poses[1..].iter().zip(&answers) {
        assert_eq!(serde_json::from_str(&row[last]).unwrap_or(Value::Null), answer["poses"]);
    }

    let text = run(&["solve", "--poses", "--format=text", "--start=0,0,v"], "[[0],[0],[0]]").1;
    assert_eq!(text, "stdin:1 (3x1): 1 move: down; poses: 0,0,v 1,0,v\n");
}
