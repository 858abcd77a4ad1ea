//! Making a labelled data set, grading attempts at it, and resuming a job.

use crate::commands::{move_counts, parsed, run};
use crate::support::oracle::Case;
use crate::support::process::Worker;
use crate::support::process::{blockmove, output_of};
use serde_json::{Value, json};
use std::collections::HashSet;

const BALANCED: &str = "--size 6..9 --random-ends --min-moves 2 --max-moves 11 --balance --unique";

fn generate(flags: &str) -> (i32, String, String) {
    run(&format!("generate {flags}").split(' ').collect::<Vec<_>>(), "")
}

fn case_of(record: &Value) -> Case {
    let row = |row: &Value| row.as_str().unwrap().bytes().map(|cell| cell == b'1').collect();
    let point =
        |at: &Value| (at["row"].as_i64().unwrap() as i32, at["col"].as_i64().unwrap() as i32);
    let (first, down) = (point(&record["start"]), i32::from(record["start"]["vertical"] == true));
    Case {
        walls: record["rows"].as_array().unwrap().iter().map(row).collect(),
        start: [first, (first.0 + down, first.1 + 1 - down)],
        goal: point(&record["goal"]),
    }
}

#[test]
fn a_balanced_set_has_equally_many_of_each_length_and_true_labels() {
    let flags = format!("{BALANCED} --label --path --count 2000");
    let (code, out, said) = generate(&format!("{flags} --workers 1"));
    assert_eq!((code, said.as_str()), (0, ""));
    assert!(out == generate(&format!("{flags} --workers 3")).1);
    let (mut lengths, mut sizes) = ([0; 12], HashSet::new());
    for record in parsed(&out) {
        let (case, path) = (case_of(&record), record["path"].as_array().unwrap());
        assert!(
            json!(case.least_moves()) == record["move_count"] && record["move_count"] == path.len()
        );
        assert!(case.replays(path.iter().map(|step| step.as_str().unwrap())));
        lengths[path.len()] += 1;
        sizes.insert((case.walls.len(), case.walls[0].len()));
    }
    assert_eq!((&lengths[..2], &lengths[2..]), (&[0; 2][..], &[200; 10][..]));
    assert_eq!(
        sizes,
        (6..=9).flat_map(|height| (6..=9).map(move |width| (height, width))).collect()
    );
    assert_eq!(move_counts(&run(&["solve"], out.clone()).1), move_counts(&out));
}

#[test]
fn a_seed_keeps_its_random_ends() {
    let sets = [format!("{BALANCED} --label"), "maze --size 5..8x7 --random-ends".into()];
    let made = sets.map(|flags| generate(&format!("{flags} --seed 5 --count 4")).1).concat();
    assert_eq!(made, include_str!("../data/generated-with-ends.jsonl"));
}

#[test]
fn splits_share_nothing_even_when_puzzles_are_scarce() {
    let flags = "--size 3 --density 0.5 --unique";
    let whole = generate(&format!("{flags} --count 64")).1;
    let splits =
        ["--count 40", "--skip 40 --count 24"].map(|part| generate(&format!("{flags} {part}")).1);
    assert_eq!(splits.concat(), whole);
    let boards: HashSet<_> =
        parsed(&whole).iter().map(|record| record["rows"].to_string()).collect();
    assert_eq!(boards.len(), 64);
    // Three cells are always free, so there are no others.
    let (code, out, said) = generate(&format!("{flags} --count 65"));
    assert!(code == 2 && out == whole && said.contains("no more distinct puzzles"), "{said}");
}

#[test]
fn bounds_hold_and_repeats_are_warned_of() {
    let bounded = generate("--size 8 --density 0.3 --max-moves 13 --label --count 200").1;
    assert!(
        move_counts(&bounded).iter().all(|moves| moves.as_u64().is_some_and(|moves| moves <= 13))
    );
    for (kind, distinct) in [("maze", "14 distinct"), ("snake", "2 distinct")] {
        let (code, _, said) = generate(&format!("{kind} --count 2000"));
        assert!(code == 0 && said.lines().count() == 1 && said.contains(distinct), "{said}");
    }
    for (flags, words) in [
        ("--balance", "needs --max-moves"),
        ("--min-moves 5 --max-moves 4", "under --min-moves"),
        ("--size 9..6", "9..6"),
        ("--size 6..9 --format npy", "one size"),
        ("--random-ends --format npy", "only boards"),
    ] {
        let (code, _, said) = generate(flags);
        assert!(code == 2 && said.contains(words), "{said}");
    }
}

#[test]
fn partial_credit_is_the_same_here_and_through_a_worker() {
    let records = ["right", "right hop", "up", "down right right"]
        .map(|attempt| format!("{}\n", json!({"rows": ["0000", "0000"], "attempt": attempt})))
        .concat();
    let worker = Worker::start(&[]);
    let out = run(&["solve"], records.clone()).1;
    assert_eq!(out, run(&["solve", "--server", &worker.url()], records.clone()).1);
    let verdicts: Vec<_> = parsed(&out).iter().map(|answer| answer["verdict"].clone()).collect();
    let credit = |v: &Value| json!([v["end"]["row"], v["end"]["col"], v["moves_left"]]);
    assert_eq!(
        json!(verdicts.iter().map(credit).collect::<Vec<_>>()),
        json!([[0, 1, 2], [0, 1, 2], [0, 0, 3], [1, 2, 0]])
    );
    assert!(verdicts[1]["error"].as_str().unwrap().contains("\"hop\""));
    let csv = run(&["solve", "--format=csv"], records).1;
    assert!(csv.lines().nth(1).unwrap().contains(",0,1,false,2,"), "{csv}");
}

#[test]
fn a_cut_run_and_its_rest_equal_an_unbroken_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let (stack, lines, grids) = (path("a.npy"), path("b.jsonl"), path("c.txt"));
    assert_eq!(run(&["generate", "-n", "300", "-o", &stack], "").0, 0);
    std::fs::write(&lines, generate("--count 5 --random-ends").1 + "[[0,2]]\n[[0,0]]\n").unwrap();
    std::fs::write(&grids, "000\n000\n\n0000\n\n00\n00\n").unwrap();
    for (format, header) in [("jsonl", 0), ("csv", 1)] {
        let flags = ["solve", &stack, &lines, &grids, "--path", "--format", format];
        let whole = run(&flags, "").1;
        for done in [1, 299, 300, 303, 306, 308, 310] {
            let first: String = whole.split_inclusive('\n').take(header + done).collect();
            let rest = run(&[&flags[..], &["--skip", &done.to_string()]].concat(), "").1;
            assert!(first + &rest == whole, "{format} after {done}");
        }
    }
}

#[test]
fn an_array_that_runs_out_of_unique_boards_counts_those_it_has() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let args = ["generate", "--size", "3", "--count", "500", "--unique", "--format", "npy"];
    let piped = output_of(blockmove().args(args), b"");
    let named = output_of(blockmove().args(args).arg("--output").arg(file.path()), b"");
    assert!(!piped.status.success() && !named.status.success());
    assert_eq!(std::fs::read(&file).unwrap(), piped.stdout);
    let boards = (piped.stdout.len() - 128) / 9;
    let shape = format!("'shape': ({boards}, 3, 3)");
    assert!((1..500).contains(&boards) && String::from_utf8_lossy(&piped.stdout).contains(&shape));
}
