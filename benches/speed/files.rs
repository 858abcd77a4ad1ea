//! `blockmove solve` on large inputs, from the first byte read to the last answer written.

use crate::boards::boards;
use crate::support::process::{blockmove, memory_mib};
use crate::{Args, median};
use blockmove::internals::Family;
use blockmove::{Cell, Puzzle, Solver};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

const DISTINCT: usize = 1000;
const COUNT: usize = 100_000;

pub fn run(seed: u64) {
    let (puzzles, mut solver) =
        (boards(Family::Scatter(0.2), (100, 100), DISTINCT, true, seed), Solver::new());
    let expected: Vec<_> = puzzles
        .iter()
        .map(|puzzle| format!("\"move_count\":{},", solver.move_count(puzzle).unwrap()))
        .collect();
    let text = |open: &str, cell: &str, row: &str, close: &str| -> Vec<u8> {
        let write = |puzzle| {
            let rows = cells(puzzle).map(|cells| cells.map(|cell| cell.to_string()).join(cell));
            format!("{open}{}{close}\n", rows.collect::<Vec<_>>().join(row))
        };
        puzzles.iter().map(write).collect::<String>().into()
    };
    let inputs = [
        ("JSON Lines, `[[0,1,…`", text("[[", ",", "],[", "]]")),
        ("JSON Lines, `[[0, 1, …`", text("{\"board\": [[", ", ", "], [", "]]}")),
        ("JSON Lines, `\"rows\"`", text("{\"rows\":[\"", "", "\",\"", "\"]}")),
        ("digit rows", text("", "", "\n", "\n")),
        (".npy, uint8", puzzles.iter().flat_map(cells).flatten().collect()),
    ];

    println!(
        "\n| Input | MB/s | Boards a second | Peak MiB, 100,000 boards | Peak MiB, 1,000,000 (piped) |"
    );
    println!("| --- | ---: | ---: | ---: | ---: |");
    for (name, body) in inputs {
        let write = |count: usize, out: &mut dyn Write| {
            if name.contains("npy") {
                let header = format!(
                    "{{'descr': '|u1', 'fortran_order': False, 'shape': ({count}, 100, 100), }}"
                );
                out.write_all(
                    &[b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat(),
                )
                .unwrap();
            }
            (0..count / DISTINCT).for_each(|_| out.write_all(&body).unwrap());
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        write(COUNT, &mut BufWriter::new(file.as_file()));
        file.as_file().sync_all().unwrap();
        let (took, peak) = solve(file.path().to_str().unwrap(), COUNT, &expected, |_| {});
        let (_, later_peak) = solve("-", 10 * COUNT, &expected, |pipe| write(10 * COUNT, pipe));
        let megabytes = (body.len() * COUNT / DISTINCT) as f64 / 1e6;
        println!(
            "| {name} | {:.0} | {:.0} | {peak:.0} | {later_peak:.0} |",
            megabytes / took,
            COUNT as f64 / took
        );
    }
}

/// The command's CPU time on small boards, where reading and writing cost more than the search.
pub fn small_boards(args: &Args) {
    const COUNT: usize = 2_000_000;
    let folder = tempfile::tempdir().unwrap();
    let [npy, rows, nested] =
        ["a.npy", "rows.jsonl", "nested.jsonl"].map(|name| folder.path().join(name));
    for path in [&npy, &rows] {
        let flags = format!("generate --size 10 --count {COUNT} --seed {} --output", args.seed);
        assert!(blockmove().args(flags.split(' ')).arg(path).status().unwrap().success());
    }
    let cells = std::fs::read(&npy).unwrap();
    let board = |cells: &[u8]| format!("{:?}\n", cells.chunks(10).collect::<Vec<_>>());
    std::fs::write(&nested, cells[128..].chunks(100).map(board).collect::<String>()).unwrap();

    println!(
        "\n| 10×10 boards from | CPU ns a board | The other's | Ratio |\n| --- | ---: | ---: | ---: |"
    );
    for (name, path) in
        [(".npy", npy), ("JSON Lines, `\"rows\"`", rows), ("JSON Lines, `[[0, 1, …`", nested)]
    {
        let time = |mut command: Command| {
            let (before, out) = (children_cpu_seconds(), tempfile::tempfile().unwrap());
            assert!(command.arg("solve").arg(&path).stdout(out).status().unwrap().success());
            (children_cpu_seconds() - before) * 1e9 / COUNT as f64
        };
        let round = |_| {
            let other = args.against.as_ref().map_or(f64::NAN, |binary| time(Command::new(binary)));
            let ours = time(blockmove());
            [ours, other, ours / other]
        };
        let rounds: Vec<_> = (0..args.rounds).map(round).collect();
        let [ours, other, ratio] =
            [0, 1, 2].map(|column| median(rounds.iter().map(|round| round[column])));
        println!("| {name} | {ours:.0} | {other:.0} | {ratio:.2} |");
    }
}

/// `--resume` on a job that is finished, beside solving it and beside only reading its input.
pub fn resuming(args: &Args) {
    let folder = tempfile::tempdir().unwrap();
    let seconds = |flags: &str| {
        let (mut command, began) = (blockmove(), Instant::now());
        command.current_dir(&folder).args(flags.split(' '));
        assert!(command.status().unwrap().success());
        began.elapsed().as_secs_f64()
    };
    println!(
        "\n| A finished job | Resuming ÷ solving | Resuming ÷ reading |\n| --- | ---: | ---: |"
    );
    for (name, boards, count) in
        [("100×100 mazes", "maze --size 100", 50_000), ("10×10", "--size 10", 2_000_000)]
    {
        for input in ["in.jsonl", "in.npy"] {
            seconds(&format!("generate {boards} -n {count} --seed {} -o {input}", args.seed));
            let round = |_| {
                let solving = seconds(&format!("solve {input} -o out"));
                let resuming = seconds(&format!("solve {input} -o out --resume"));
                [resuming / solving, resuming / seconds(&format!("solve {input} --skip {count}"))]
            };
            let rounds: Vec<_> = (0..args.rounds).map(round).collect();
            let [solving, reading] = [0, 1].map(|at| median(rounds.iter().map(|round| round[at])));
            println!("| {name}, {} | {solving:.2} | {reading:.2} |", &input[2..]);
        }
    }
}

/// Of the children that have ended. Linux counts it in hundredths of a second.
pub fn children_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
    fields.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

fn cells(puzzle: &Puzzle) -> impl Iterator<Item = [u8; 100]> {
    (0..100).map(|row| {
        std::array::from_fn(|col| u8::from(!puzzle.board().is_free(Cell::new(row, col as u32))))
    })
}

/// Seconds, and peak MiB.
fn solve(
    path: &str,
    count: usize,
    expected: &[String],
    feed: impl FnOnce(&mut dyn Write) + Send,
) -> (f64, f64) {
    let began = Instant::now();
    let mut child = blockmove()
        .args(["solve", path])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut pipe, lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let (mut answered, mut peak) = (0, 0.0);
    std::thread::scope(|scope| {
        scope.spawn(move || feed(&mut pipe));
        for line in lines {
            assert!(line.unwrap().contains(&expected[answered % DISTINCT]));
            answered += 1;
            if answered % 2000 == 0 {
                peak = memory_mib(child.id(), "VmHWM").unwrap_or(peak);
            }
        }
    });
    assert!(child.wait().unwrap().success() && answered == count);
    (began.elapsed().as_secs_f64(), peak)
}
