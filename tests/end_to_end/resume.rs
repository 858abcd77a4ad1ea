//! `solve --resume`, on files that are cut, killed, or from another run.

use crate::folder::Folder;
use crate::support::process::{Worker, dead_address, memory_mib, output_of, wait_for};
use std::fs::File;
use std::io::Write;
use std::process::Stdio;

/// Each kind of answer, with text that needs quoting or that looks like a field.
const MIXED: &str = r#"{"id":"a,\"move_count\":9,\"b\"\n","rows":["000","000"]}
{"id":"=é","rows":["001"],"attempt":"right"}
[[0,2]]
{"id":"007","rows":["0000","0000"],"start":[0,0,true],"attempt":"right jump","with_path":true}
{"rows":["00"],"colour":1}
"#;

fn forget_journal(folder: &Folder, name: &str) {
    std::fs::remove_file(folder.0.path().join(format!(".{name}.journal"))).unwrap();
}

#[test]
fn a_file_cut_at_any_byte_is_made_whole() {
    let folder = Folder::with(&[
        ("=in.jsonl", MIXED),
        ("a.map", "type octile\nheight 2\nwidth 2\nmap\n..\n..\n"),
        ("a.scen", "version 1\n0 a.map 2 2 0 0 1 1 1\n"),
    ]);
    let runs =
        [("jsonl", "--poses", 1), ("csv", "--poses", 1), ("csv", "--skip 2", 7), ("jsonl", "", 7)];
    for (format, flags, step) in runs {
        let whole = folder.printed(&format!("solve =in.jsonl a.scen {flags} --format {format}"));
        let (name, lines) = (format!("out.{format}"), whole.split(|&byte| byte == b'\n').count());
        let args = format!("solve =in.jsonl a.scen {flags} --output {name} --resume");
        assert!(lines > 4);
        for cut in (0..whole.len()).step_by(step).chain([whole.len()]) {
            // A crash of the machine leaves NULs.
            folder.write(&name, &[&whole[..cut], &vec![0; [0, 0, 3, 5000][cut % 4]]].concat());
            let (code, said) = folder.run(&args);
            assert!(code == 1 && folder.read(&name) == whole, "{args}, at {cut}: {said}");
        }
    }
}

#[test]
fn no_file_is_begun_afresh_a_whole_one_is_not_touched_and_without_resume_it_is_replaced() {
    let folder = Folder::with(&[]);
    folder.run("generate --size 2..30 --random-ends -n 3000 -o in.jsonl");
    for format in ["jsonl", "csv"] {
        let (name, flags) = (format!("out.{format}"), "solve in.jsonl --path");
        let whole = folder.printed(&format!("{flags} --format {format}"));
        let args = format!("{flags} -o {name} --resume");
        assert_eq!((folder.run(&args), folder.read(&name) == whole), ((0, "".into()), true));

        let file = File::open(folder.0.path().join(&name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert_eq!(folder.run(&args), (0, "".into()));
        assert_eq!(file.metadata().unwrap().modified().unwrap(), std::time::UNIX_EPOCH);

        folder.assert_refuses(&format!("{flags} -o {name} --skip 5"), &name, "give --resume");
        folder.write(&name, &whole.repeat(2));
        assert!(folder.run(&format!("{flags} -o {name}")).0 == 0 && folder.read(&name) == whole);
    }
}

#[test]
fn an_input_that_was_missing_is_noticed_and_the_remedy_gives_the_whole_file() {
    for name in ["out.jsonl", "out.csv"] {
        let two = "[[0,0,0]]\n[[0,0,0]]\n";
        let folder = Folder::with(&[("a", two), ("c", two)]);
        let args = format!("solve a b c -o {name} --resume");
        assert_eq!(folder.run(&args).0, 2);
        folder.assert_refuses(&args, name, "error: b: ");

        folder.write("b", two.replace('0', "0,0").as_bytes());
        let said = folder.assert_refuses(&args, name, "up to its answer number 4");
        let bytes = said.split("truncate -s ").nth(1).unwrap().trim_end_matches([')', '\n']);
        folder.write(name, &folder.read(name)[..bytes.parse().unwrap()]);
        assert_eq!(folder.run(&args).0, 0);
        assert!(
            folder.read(name) == folder.printed(&format!("solve a b c --format {}", &name[4..]))
        );
    }
}

const OPEN: &str = r#"{"id":"a","rows":["0000","0000","0000"]}"#;

#[test]
fn answers_to_other_records_or_flags_are_never_kept() {
    const CHANGED: &str = "an input has changed";
    let with = |more: &str| OPEN.replace('}', &format!(",{more}}}"));
    let middle = |row: &str| OPEN.replace(r#"","0000",""#, &format!(r#"","{row}",""#));
    // The earlier run's input and flags, then this run's, and what it must say.
    let cases = [
        (OPEN.into(), "", middle("1111"), "", CHANGED),
        // This wall changes no move count.
        (OPEN.into(), "", middle("1000"), "", CHANGED),
        ("[[0,0,1,0]]".into(), "--path", "[[0,0,0,0]]".into(), "--path", CHANGED),
        ("[[0,2]]".into(), "", "[[0,3]]".into(), "", CHANGED),
        (OPEN.into(), "", OPEN.replace("\"a\"", "\"b\""), "", CHANGED),
        (OPEN.into(), "", OPEN.replace("0000", "000"), "", CHANGED),
        (OPEN.into(), "", format!("\n{OPEN}"), "", CHANGED),
        (OPEN.into(), "", with(r#""with_path":true"#), "", CHANGED),
        (with(r#""attempt":"up""#), "", with(r#""attempt":"left""#), "", CHANGED),
        (with(r#""attempt":"hop""#), "", with(r#""attempt":"jump""#), "", CHANGED),
        (OPEN.into(), "--goal 0,3", OPEN.into(), "--goal 1,2", CHANGED),
        (OPEN.into(), "", OPEN.into(), "--start 0,0,v", CHANGED),
        (OPEN.into(), "--invert", OPEN.into(), "", CHANGED),
        (
            r#"{"goal":[0,3]}"#.into(),
            "--board one",
            r#"{"goal":[0,3]}"#.into(),
            "--board two",
            CHANGED,
        ),
        (OPEN.into(), "", OPEN.into(), "--path", "--path`. The file"),
        (OPEN.into(), "--path", OPEN.into(), "", "--path`, not"),
        (OPEN.into(), "--poses", OPEN.into(), "--path", "--poses`, not"),
        (OPEN.into(), "", format!("{OPEN}\n{OPEN}"), "--skip 1", "--skip 1`"),
        (
            format!("{OPEN}\n{OPEN}"),
            "",
            OPEN.into(),
            "",
            "more answers than this run has records (1)",
        ),
    ];
    for (earlier, earlier_flags, input, flags, words) in cases {
        for format in ["jsonl", "csv"] {
            let folder = Folder::with(&[("in", &earlier), ("one", OPEN), ("two", &middle("0010"))]);
            folder.run(&format!("solve in {earlier_flags} --format {format} -o out"));
            folder.write("in", input.as_bytes());
            let args = format!("solve in {flags} --format {format}");
            let (resume, before) = (format!("{args} -o out --resume"), folder.read("out"));
            folder.assert_refuses(&resume, "out", words);

            forget_journal(&folder, "out");
            let expected = if folder.run(&resume).0 == 2 { before } else { folder.printed(&args) };
            assert!(folder.read("out") == expected, "{input}: {args}");
        }
    }
}

#[test]
fn a_large_input_is_passed_over_only_if_nothing_about_it_has_changed() {
    const MAP: &str = "type octile\nheight 2\nwidth 4\nmap\n....\n....\n";
    // The last record of each has a warning, which shows whether the input was parsed.
    let boards =
        format!("{OPEN}\n").repeat(8000) + r#"{"rows":["00"],"goal":{"row":0,"col":1,"z":5}}"#;
    let queries = "{\"goal\":[0,3]}\n".repeat(20_000);
    let scenario = "version 1\n".to_owned() + &"0 a.map 4 2 0 0 3 0 1\n".repeat(20_000);
    let files = [("one", &*boards), ("small", OPEN), ("queries", &queries), ("a.scen", &scenario)];
    let last_wall = boards.replace(r#"["00"]"#, r#"["01"]"#);
    // The inputs and flags, those of the run that must be refused, and the file that changes before it.
    for (args, other, (name, text)) in [
        ("one small one", "one small one", ("one", &*last_wall)),
        ("small one", "small one", ("small", "[[0,0]]")),
        ("small one", "one", ("unused", "")),
        ("one --skip 5", "one --skip 5 --goal 0,1", ("unused", "")),
        ("one", "one --invert", ("unused", "")),
        ("one", "one --input-format grid", ("unused", "")),
        (
            "--board a.map queries",
            "--board a.map queries",
            ("a.map", &MAP.replace("..\n.", "..\n@")),
        ),
        ("a.scen", "a.scen", ("a.map", &MAP.replace("..\n.", "..\n@"))),
    ] {
        let folder = Folder::with(&[&files[..], &[("a.map", MAP)]].concat());
        let (code, said) = folder.run(&format!("solve {args} -o out"));
        assert_eq!((code, said.contains("warning")), (0, args.contains("one")), "{args}");
        let whole = folder.read("out");
        assert_eq!(folder.run(&format!("solve {args} -o out --resume")), (0, "".into()), "{args}");
        assert!(folder.read("out") == whole);

        folder.write(name, text.as_bytes());
        let (code, said) = folder.run(&format!("solve {other} -o out --resume"));
        assert!(
            code == 2 && said.contains("cannot resume") && folder.read("out") == whole,
            "{other}"
        );
    }

    // Other bytes may hold the same puzzles, and the inputs after those are still passed over.
    let folder = Folder::with(&[("one", &boards), ("two", &boards), ("small", OPEN)]);
    folder.run("solve one two -o out");
    let whole = folder.printed("solve one two small");
    folder.write("one", boards.replace("0000", "....").as_bytes());
    assert_eq!(folder.run("solve one two small -o out --resume").0, 0);
    assert!(folder.read("out") == whole);
}

#[test]
fn every_cell_of_a_board_counts() {
    let folder = Folder::with(&[]);
    let open = format!("{}\n", "0".repeat(70)).repeat(40).into_bytes();
    folder.write("in", &open);
    folder.run("solve in -o out");
    for cell in (0..open.len()).step_by(13).filter(|&cell| open[cell] == b'0') {
        folder.write("in", &[&open[..cell], b"1", &open[cell + 1..]].concat());
        folder.assert_refuses("solve in -o out --resume", "out", "an input has changed");
    }
}

#[test]
fn a_file_that_is_not_this_runs_beginning_is_refused() {
    let folder = Folder::with(&[]);
    // Its first thousands of answers are this run's, and take more than is held in memory.
    let input = "[[0,0,0]]\n".repeat(100_000);
    folder.write("in", input.as_bytes());
    folder.write("other", (input[10..].to_owned() + "[[0,0,1]]\n").as_bytes());
    let printed = |input, format| folder.printed(&format!("solve {input} --format {format}"));
    for (format, other) in [("jsonl", "csv"), ("csv", "jsonl")] {
        let (whole, args) =
            (printed("in", format), format!("solve in -o out --format {format} --resume"));
        let lines: Vec<_> = whole.split_inclusive(|&byte| byte == b'\n').collect();
        let (last, before) = lines.split_last().unwrap();
        let edited =
            String::from_utf8_lossy(&whole).replacen(":1,", ":7,", 1).replacen(",1,", ",7,", 1);
        let files = [
            (printed("in", other), "for record 0 it has"),
            (printed("other", format), "for record 99999 it has"),
            (printed("in --path", format), "for record 0 it has"),
            (edited.into(), "for record 0 it has"),
            (b"my notes".into(), "it has `my notes` where"),
            (b"\x1b[2J\xff\n".into(), "`\\u{1b}[2J\u{fffd}\\n`"),
            (b"\0\0\0\x18ftyp".into(), "for record 0 it has"),
            (last.to_vec(), "for record 0 it has"),
            ([&before.concat(), &b"my notes"[..]].concat(), "for record 99999 it has"),
            ([&whole, *last].concat(), "goes on after the last record"),
            ([&whole, &last[..3]].concat(), "goes on after the last record"),
        ];
        for has_journal in [true, false] {
            folder.write("out", b"");
            assert_eq!(folder.run(&args).0, 0);
            if !has_journal {
                forget_journal(&folder, "out");
            }
            for (bytes, words) in &files {
                folder.write("out", bytes);
                folder.assert_refuses(&args, "out", words);
            }
        }
        folder.write("out", &printed("./in", format));
        assert!(folder.run(&args).0 == 0 && folder.read("out") == whole);
    }
    folder.assert_refuses("solve in -o out --format text --resume", "out", "jsonl or csv");
    folder.assert_refuses("solve in -o - --resume", "out", "needs a file");
    folder.assert_refuses("solve in --resume", "out", "--output");
    folder.assert_refuses("solve in -o . --resume", "out", "not a regular file");
}

#[cfg(unix)]
#[test]
fn a_huge_file_with_no_answers_is_refused_unread() {
    let folder = Folder::with(&[("in", OPEN)]);
    for beginning in ["", "x"] {
        let mut file = File::create(folder.0.path().join("out")).unwrap();
        file.write_all(beginning.as_bytes()).unwrap();
        // The file is sparse, and would take minutes to read.
        file.set_len(1 << 40).unwrap();
        let (code, said) = folder.run("solve in --poses -o out --resume");
        assert!(code == 2 && said.contains("remove it"), "{said}");
        assert_eq!(file.metadata().unwrap().len(), 1 << 40);
    }
}

#[test]
fn a_journal_that_is_damaged_or_cannot_be_written_costs_only_time() {
    let folder = Folder::with(&[("in", MIXED)]);
    let (args, whole) = ("solve in -o out --resume", folder.printed("solve in"));
    folder.run(args);
    let journal = folder.read(".out.journal");
    for cut in 0..journal.len() {
        folder.write(".out.journal", &[&journal[..cut], &b"\0\xff\n"[..cut % 4]].concat());
        assert!(folder.run(args).0 == 1 && folder.read("out") == whole, "{cut}");
        assert!(folder.read(".out.journal").starts_with(&journal));
    }
    forget_journal(&folder, "out");
    std::fs::create_dir(folder.0.path().join(".out.journal")).unwrap();
    let (code, said) = folder.run(args);
    assert!(code == 1 && said.contains("warning: cannot write") && folder.read("out") == whole);
}

#[test]
fn a_killed_run_goes_on_here_and_on_workers_and_a_second_run_is_kept_out_meanwhile() {
    let (worker, folder) = (Worker::start(&[]), Folder::with(&[]));
    let boards = folder.printed("generate maze --size 20..40 --random-ends -n 3000");
    let input = [b"[[0,2]]\n", &boards[..]].concat();
    let server = format!("--server {}", worker.url());
    for (format, flags) in [("jsonl", ""), ("csv", ""), ("jsonl", &server), ("csv", &server)] {
        let unbroken = format!("solve --poses --format {format}");
        let whole = output_of(&mut folder.command(&unbroken), &input).stdout;
        let args = format!("{unbroken} {flags} -o out --resume");
        folder.write("out", b"");
        for quarter in 1..4 {
            // Its input stays open, so it cannot end before it is killed.
            let mut child = folder.command(&args).stdin(Stdio::piped()).spawn().unwrap();
            let mut pipe = child.stdin.take().unwrap();
            pipe.write_all(&input[..input.len() * quarter / 4]).unwrap();
            let length = || folder.0.path().join("out").metadata().unwrap().len() as usize;
            wait_for("answers", || (length() > whole.len() * (2 * quarter - 1) / 8).then_some(()));
            if quarter == 2 {
                assert!(folder.run(&args).1.contains("another run is writing it"));
            }
            child.kill().unwrap();
            child.wait().unwrap();
        }
        let ended = output_of(&mut folder.command(&args), &input);
        assert!(ended.status.code() == Some(1) && folder.read("out") == whole, "{args}");
    }
}

#[test]
fn only_the_rest_goes_to_the_workers_and_their_own_refusals_are_kept() {
    let worker = Worker::start(&["--max-cells", "6"]);
    let input = |count| format!("[[0,0,0,0,0,0,0]]\n{}", "[[0,0,0]]\n".repeat(count));
    let folder = Folder::with(&[("in", &input(6)), ("moved", &input(9))]);
    for name in ["out.jsonl", "out.csv"] {
        let solve = |input, flags: &str| folder.run(&format!("solve {input} -o {name} {flags}"));
        let (code, said) = solve("in", &format!("--server {} --retry-for 0s", dead_address()));
        assert!(code == 2 && said.contains("--resume goes on from there"), "{said}");

        assert_eq!(solve("in", &format!("--server {}", worker.url())).0, 1);
        let (begun, solved) = (folder.read(name), worker.solved());
        folder.write(name, &[&begun[..], &[0; 4096]].concat());
        for input in ["./in", "moved", "moved"] {
            assert_eq!(solve(input, &format!("--resume --server {}", worker.url())).0, 1);
        }
        assert_eq!(worker.solved() - solved, 3.0);
        let added = String::from_utf8(folder.read(name).strip_prefix(&begun[..]).unwrap().into());
        let added = added.unwrap();
        assert!(added.lines().count() == 3 && added.contains("moved:8") && !added.contains('\0'));
        folder.assert_refuses(&format!("solve moved -o {name} --resume"), name, "invalid");
    }
}

#[test]
fn the_answers_before_a_pause_are_kept_after_a_kill() {
    let (worker, folder) = (Worker::start(&[]), Folder::with(&[]));
    let (args, line) = (format!("solve -o out --resume --server {}", worker.url()), "[[0,0,0]]\n");
    let mut child = folder.command(&args).stdin(Stdio::piped()).spawn().unwrap();
    for count in 1..=2 {
        child.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
        wait_for("a checkpoint", || {
            let journal = std::fs::read_to_string(folder.0.path().join(".out.journal")).ok()?;
            (journal.lines().count() > count).then_some(())
        });
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let (solved, input) = (worker.solved(), line.repeat(3));
    assert!(output_of(&mut folder.command(&args), input.as_bytes()).status.success());
    assert_eq!(worker.solved() - solved, 1.0);
    assert!(folder.read("out") == output_of(&mut folder.command("solve"), input.as_bytes()).stdout);
}

#[cfg(target_os = "linux")]
#[test]
fn the_check_takes_little_memory() {
    let (folder, input) = (Folder::with(&[]), "[[0,0,0]]\n".repeat(600_000));
    output_of(&mut folder.command("solve --poses -o out"), input.as_bytes());
    let length = || folder.0.path().join("out").metadata().unwrap().len();
    let earlier = length();
    let mut child =
        folder.command("solve --poses -o out --resume").stdin(Stdio::piped()).spawn().unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all((input + "[[0,0,0]]\n").as_bytes()).unwrap();
    wait_for("the new answer", || (length() > earlier).then_some(()));
    let peak = memory_mib(child.id(), "VmHWM").unwrap();
    drop(pipe);
    assert!(child.wait().unwrap().success());
    assert!(earlier > 100 << 20 && peak < 40.0, "{peak} MiB");
}
