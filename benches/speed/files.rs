//! `blockmove solve` on large inputs, from the first byte read to the last answer written.

use crate::boards::boards;
use crate::support::calls::case_of;
use crate::support::process::{blockmove, memory_mib};
use crate::table::three_figures;
use crate::{Args, median};
use blockmove::internals::Family;
use blockmove::{Puzzle, Solver};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

const DISTINCT: usize = 1000;
/// A side, and how many times its boards are read in a round.
const SIDES: [(u32, usize); 3] = [(10, 1500), (20, 700), (100, 60)];

/// For each form of input: its name, the file's header, and then a board's opening, cell separator,
/// row separator and closing. `N` stands for the side.
type Form = (&'static str, &'static str, [&'static str; 4]);

const LISTS: Form = ("JSON Lines of lists", "", ["[[", ", ", "], [", "]]\n"]);
const ARRAY: Form = (".npy, uint8", "", [""; 4]);
const FORMS: [Form; 7] = [
    LISTS,
    ("JSON Lines, an id and text rows", "", ["{\"id\":\"a\",\"rows\":[\"", "", "\",\"", "\"]}\n"]),
    (
        "The same with a start",
        "",
        [
            "{\"id\":\"a\",\"rows\":[\"",
            "",
            "\",\"",
            "\"],\"start\":{\"row\":0,\"col\":0,\"vertical\":false}}\n",
        ],
    ),
    ("Digits with spaces", "", ["", " ", "\n", "\n\n"]),
    ("The same, each board after its size", "", ["N N\n", " ", "\n", "\n"]),
    ("A CSV table of lists", "id,board\n", ["a,\"[[", ", ", "], [", "]]\"\n"]),
    ARRAY,
];

/// Boards of one side, and what each one's answer must hold.
struct Boards {
    side: u32,
    puzzles: Vec<Puzzle>,
    expected: Vec<String>,
}

impl Boards {
    fn new(side: u32, seed: u64) -> Self {
        let (puzzles, mut solver) =
            (boards(Family::Scatter(0.2), (side, side), DISTINCT, true, seed), Solver::new());
        let answer = |puzzle| format!("\"move_count\":{},", solver.move_count(puzzle).unwrap());
        Self { side, expected: puzzles.iter().map(answer).collect(), puzzles }
    }

    fn write(&self, form @ (_, header, parts): Form, copies: usize, out: &mut dyn Write) {
        let [opening, between_cells, between_rows, closing] =
            parts.map(|part| part.replace('N', &self.side.to_string()));
        let text = |puzzle: &Puzzle| {
            let spaced =
                |row: &String| Vec::from_iter(row.chars().map(String::from)).join(&between_cells);
            let rows = Vec::from_iter(case_of(puzzle.board()).rows().iter().map(spaced));
            format!("{opening}{}{closing}", rows.join(&between_rows))
        };
        let (mut header, mut body) =
            (Vec::from(header), String::from_iter(self.puzzles.iter().map(text)).into_bytes());
        if form == ARRAY {
            let shape = (copies * DISTINCT, self.side, self.side);
            let described =
                format!("{{'descr': '|u1', 'fortran_order': False, 'shape': {shape:?}, }}");
            header =
                [b"\x93NUMPY\x01\x00\x76\x00", format!("{described:117}\n").as_bytes()].concat();
            body.iter_mut().for_each(|cell| *cell -= b'0');
        }
        out.write_all(&header).unwrap();
        (0..copies).for_each(|_| out.write_all(&body).unwrap());
    }

    /// Pipes them to the command and checks every answer. Returns its peak MiB.
    fn solve_piped(&self, form: Form, copies: usize) -> f64 {
        let mut child =
            blockmove().arg("solve").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut pipe, lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        let (mut answered, mut peak) = (0, 0.0);
        std::thread::scope(|scope| {
            scope.spawn(move || self.write(form, copies, &mut pipe));
            for line in lines {
                assert!(line.unwrap().contains(&self.expected[answered % DISTINCT]));
                answered += 1;
                if answered % 2000 == 0 {
                    peak = memory_mib(child.id(), "VmHWM").unwrap_or(peak);
                }
            }
        });
        assert!(child.wait().unwrap().success() && answered == copies * DISTINCT);
        peak
    }
}

/// The command's CPU time for the same boards in each form. A form's answers are checked first.
pub fn forms(args: &Args) {
    let others = if args.against.is_some() { " Over the other's |" } else { "" };
    for (side, copies) in SIDES {
        println!("\n| Side {side} | CPU ns a board | Over JSON Lines of lists |{others}");
        println!("| --- |{}", " ---: |".repeat(2 + usize::from(args.against.is_some())));
        let boards = Boards::new(side, args.seed);
        let file_of = |form| {
            let mut file = tempfile::NamedTempFile::new().unwrap();
            boards.solve_piped(form, 1);
            boards.write(form, copies / 10, &mut file);
            file.as_file().sync_all().unwrap();
            file
        };
        let time = |mut command: Command, file: &tempfile::NamedTempFile| {
            let before = children_cpu_seconds();
            assert!(
                command
                    .arg("solve")
                    .args([file.path(); 10])
                    .stdout(Stdio::null())
                    .status()
                    .unwrap()
                    .success()
            );
            (children_cpu_seconds() - before) * 1e9 / (copies * DISTINCT) as f64
        };
        let lists = file_of(LISTS);
        for form @ (name, ..) in FORMS.into_iter().filter(|(name, ..)| args.keeps(name)) {
            let file = file_of(form);
            let round = |_| {
                let ours = time(blockmove(), &file);
                let other =
                    args.against.as_ref().map(|binary| ours / time(Command::new(binary), &file));
                Vec::from_iter([ours, ours / time(blockmove(), &lists)].into_iter().chain(other))
            };
            let rounds: Vec<_> = (0..args.rounds).map(round).collect();
            let column = |at: usize| three_figures(median(rounds.iter().map(|round| round[at])));
            println!(
                "| {name} | {} |",
                Vec::from_iter((0..rounds[0].len()).map(column)).join(" | ")
            );
        }
    }
}

/// Measures the command's peak memory, which must not grow with the input.
pub fn memory(seed: u64) {
    let boards = Boards::new(100, seed);
    println!(
        "\n| 100×100, piped | Peak MiB, 50,000 boards | 500,000 boards |\n| --- | ---: | ---: |"
    );
    for form @ (name, ..) in [LISTS, FORMS[3], ARRAY] {
        let [few, many] = [50, 500].map(|copies| boards.solve_piped(form, copies));
        println!("| {name} | {few:.0} | {many:.0} |");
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

/// The CPU time of the child processes that have ended. Linux counts it in hundredths of a second.
pub fn children_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ').skip(13).take(2);
    fields.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}
