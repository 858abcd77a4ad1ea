//! `solve --output` and `--resume`, on files that are cut, killed, or from another run.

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
            folder.write(&name, &whole[..cut]);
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
fn an_input_that_was_missing_is_named_and_the_remedy_gives_the_whole_file() {
    for (name, line) in [("out.jsonl", 3), ("out.csv", 4)] {
        let two = "[[0,0,0]]\n[[0,0,0]]\n";
        let folder = Folder::with(&[("a", two), ("c", two)]);
        let args = format!("solve a b c -o {name} --resume");
        assert_eq!(folder.run(&args).0, 2);
        folder.assert_refuses(&args, name, "error: b: ");

        folder.write("b", two.as_bytes());
        let words = format!("line {line} should answer b:1, but it answers c:1");
        let said = folder.assert_refuses(&args, name, &words);
        let bytes = said.split("truncate -s ").nth(1).unwrap().trim_end_matches([')', '\n']);
        folder.write(name, &folder.read(name)[..bytes.parse().unwrap()]);
        assert_eq!(folder.run(&args).0, 0);
        assert!(
            folder.read(name) == folder.printed(&format!("solve a b c --format {}", &name[4..]))
        );
    }
}

#[test]
fn answers_to_other_records_or_flags_are_refused() {
    let open = r#"{"id":"a","rows":["0000","0000"]}"#;
    let with = |more: &str| open.replace('}', &format!(",{more}}}"));
    let twice = format!("{open}\n{open}");
    // The earlier run's flags, then this run's input and flags, and what it must say.
    let cases = [
        ("", open.replace("\"a\"", "\"b\""), "", "where this run writes"),
        ("", open.replace("0000", "000"), "", "where this run writes"),
        ("", format!("\n{open}"), "", "should answer in:2, but it answers in:1"),
        ("", open.replace("0000\"]", "0001\"]"), "", "cannot have the move count 3"),
        ("", open.into(), "--goal 0,1", "cannot have the move count 3"),
        ("--goal 0,2", open.into(), "", "cannot have the move count 1"),
        ("", open.into(), "--invert", "invalid"),
        ("--invert", open.into(), "", "that puzzle is valid"),
        ("", open.into(), "--path", "no path of length 3"),
        ("--path", open.into(), "", "where this run writes"),
        ("--path", open.into(), "--poses", "poses"),
        ("--poses", open.into(), "--path", "poses"),
        ("--path", open.into(), "--path --goal 0,3", "its path does not solve"),
        ("--path", open.into(), "--path --start 1,0", "its path does not solve"),
        ("", with("\"attempt\":\"up\""), "", "where this run writes"),
        ("", twice, "--skip 1", "line 1 is not from this run"),
    ];
    for (earlier, input, flags, words) in cases {
        for name in ["out.jsonl", "out.csv"] {
            let folder = Folder::with(&[("in", open)]);
            folder.run(&format!("solve in {earlier} -o {name}"));
            folder.write("in", input.as_bytes());
            folder.assert_refuses(&format!("solve in {flags} -o {name} --resume"), name, words);
        }
    }
}

#[test]
fn a_file_that_is_not_this_runs_beginning_is_refused() {
    let folder = Folder::with(&[("in", "[[0,0,0]]\n[[0,0,0]]\n")]);
    let printed = |format| folder.printed(&format!("solve in --format {format}"));
    for (format, other) in [("jsonl", "csv"), ("csv", "jsonl")] {
        let (whole, args) =
            (printed(format), format!("solve in -o out --format {format} --resume"));
        let lines: Vec<_> = whole.split_inclusive(|&byte| byte == b'\n').collect();
        let (last, before) = lines.split_last().unwrap();
        let files = [
            (printed(other), "line 1 is not from this run"),
            (b"my notes".into(), "line 1 is not from this run"),
            (b"\x1b[2J\xff\n".into(), "`\\u{1b}[2J\u{fffd}`"),
            (last.to_vec(), "line 1 is not from this run"),
            ([&before.concat(), &b"my notes"[..]].concat(), "is not from this run"),
            ([&before.concat(), &last[..20], &[b'x'; 2 << 20]].concat(), "too long"),
            ([&whole, *last].concat(), "comes after the end of the input"),
            ([&whole, &last[..3]].concat(), "comes after the end of the input"),
        ];
        for (bytes, words) in files {
            folder.write("out", &bytes);
            folder.assert_refuses(&args, "out", words);
        }
    }
    folder.assert_refuses("solve in -o out --format text --resume", "out", "jsonl or csv");
    folder.assert_refuses("solve in -o - --resume", "out", "needs a file");
    folder.assert_refuses("solve in --resume", "out", "--output");
    folder.assert_refuses("solve in -o . --resume", "out", "not a regular file");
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
    let folder =
        Folder::with(&[("=in", &format!("[[0,0,0,0,0,0,0]]\n{}", "[[0,0,0]]\n".repeat(9)))]);
    for name in ["out.jsonl", "out.csv"] {
        let (args, dead) = (format!("solve =in -o {name} --resume"), dead_address());
        let (code, said) = folder.run(&format!("{args} --server {dead} --retry-for 0s"));
        assert!(code == 2 && said.contains("--resume goes on from there"), "{said}");

        let on_worker = format!("{args} --server {}", worker.url());
        assert_eq!(folder.run(&on_worker).0, 1);
        let (whole, solved) = (folder.read(name), worker.solved());
        let last_three: usize = whole.rsplit(|&byte| byte == b'\n').take(4).map(<[u8]>::len).sum();
        folder.write(name, &whole[..whole.len() - last_three]);
        assert!(folder.run(&on_worker).0 == 1 && folder.read(name) == whole);
        assert_eq!(worker.solved() - solved, 3.0);
        folder.assert_refuses(&args, name, "that puzzle is valid");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_check_holds_no_more_than_a_line() {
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
