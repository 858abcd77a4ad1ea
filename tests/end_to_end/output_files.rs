//! `--output`, in every command that has it.

use crate::folder::Folder;
use crate::support::process::dead_address;
use std::fs::{self, File};
use std::io::Read;

#[cfg(unix)]
#[test]
fn no_command_overwrites_an_input_by_any_name() {
    let folder = Folder::with(&[
        ("in", "[[0,0,0]]\n"),
        ("queries", "start,goal\n\"0,0\",\"0,2\"\n"),
        ("a.map", "type octile\nheight 1\nwidth 2\nmap\n..\n"),
        ("a.scen", "version 1\n0 a.map 2 1 0 0 1 0 1\n"),
    ]);
    let path = |name| folder.0.path().join(name);
    std::os::unix::fs::symlink("in", path("soft")).unwrap();
    fs::hard_link(path("in"), path("hard")).unwrap();
    for command in ["solve", "solve --resume", "show", "ghz-data"] {
        for files in ["in -o in", "a.map in -o ./in", "in -o soft", "soft -o hard"] {
            folder.assert_refuses(&format!("{command} {files}"), "in", "also an input");
        }
        folder.assert_refuses(
            &format!("{command} --board in queries -o in"),
            "in",
            "also an input",
        );
        folder.assert_refuses(&format!("{command} a.scen -o a.map"), "a.map", "it is a map");
        assert!(folder.run(&format!("{command} in new -o new")).0 == 2 && !path("new").exists());

        let mut redirected = folder.command(&format!("{command} -o in"));
        let ended = redirected.stdin(File::open(path("in")).unwrap()).output().unwrap();
        assert!(ended.status.code() == Some(2) && folder.read("in") == b"[[0,0,0]]\n");
    }
    folder.write("token", b"word");
    let args = format!("solve in --server {} --token-file token -o token", dead_address());
    folder.assert_refuses(&args, "token", "also an input");
    assert_eq!(folder.run("solve in -o /dev/null"), (0, "".into()));
}

fn decompressed(folder: &Folder, name: &str) -> Vec<u8> {
    let (packed, mut plain) = (folder.read(name), Vec::new());
    match name.ends_with("zst") {
        true => zstd::stream::copy_decode(&packed[..], &mut plain).unwrap(),
        false => _ = flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap(),
    }
    plain
}

#[test]
fn a_compressed_file_holds_the_format_that_its_name_gives() {
    let folder = Folder::with(&[]);
    folder.run("generate -n 5000 --solvable -o in");
    for (command, name, format) in [
        ("solve in --path", "a.jsonl", ""),
        ("solve in", "a.CSV", "--format csv"),
        ("solve in", "a", ""),
        ("solve in --format csv", "a.jsonl", ""),
        ("solve in --format csv", "a.parquet", ""),
        ("generate -n 0", "a.jsonl", ""),
        ("generate -n 50", "a.npy", "--format npy"),
        // It gives up, with fewer boards than its count.
        ("generate --size 2 --unique -n 9", "a.npy", "--format npy"),
        ("show in", "a.svg", "--format svg"),
        ("ghz-data in", "a.json", ""),
        // It fails after its first input.
        ("ghz-data in missing", "a.json", ""),
    ] {
        let printing = format!("{command} {format}");
        let (code, printed) = (folder.run(&printing).0, folder.printed(&printing));
        for name in ["gz", "zst", "GZ"].map(|method| format!("{name}.{method}")) {
            assert_eq!(folder.run(&format!("{command} -o {name}")).0, code, "{command}");
            assert!(decompressed(&folder, &name) == printed, "{command} -o {name}");
        }
    }
}

#[test]
fn a_name_that_would_mislead_is_refused_before_its_file_is_made() {
    let folder = Folder::with(&[("in", "[[0,0,0]]\n")]);
    for (command, name, words) in [
        ("solve in", "a.parquet", "does not write .parquet; use .csv or .jsonl"),
        ("solve in --resume", "a.XLSX", "does not write .xlsx"),
        ("solve in", "a.tsv.gz", "does not write .tsv"),
        ("solve in", "a.npy", "does not write .npy"),
        ("solve in --format csv", "a.csv.bz2", ".gz or .zst"),
        ("solve in", "a.tar.gz", "in place of .tar"),
        ("solve in --resume", "a.jsonl.zst", "a compressed file cannot be resumed"),
        ("show in", "a.png", "use .svg or .txt"),
        ("generate", "a.csv", "or .npy"),
        ("ghz-data in", "a.jsonl", "use .json"),
    ] {
        let (code, said) = folder.run(&format!("{command} -o {name}"));
        assert!(code == 2 && said.contains(words), "{command} -o {name}: {said}");
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);
    }
    for name in ["a.json", "a.txt", "a.2027", "csv"] {
        assert_eq!(folder.run(&format!("solve in -o {name}")).0, 0);
        assert!(folder.read(name) == folder.printed("solve in"));
    }
}
