//! Many queries on maps: with more threads, with the maps in turn, shuffled, and with any seed.
//! Every worker is fresh, so each figure pays for its graphs.

use crate::baseline::{Baseline, Unpacked};
use crate::boards::random_ends;
use crate::files::children_cpu_seconds;
use crate::python::{figures, print_medians};
use crate::support::process::{Worker, blockmove};
use crate::support::relay::{Link, Relay};
use crate::table::{cpu_on_fresh_worker, stack_and_check, three_figures};
use crate::{Args, median, seconds};
use blockmove::internals::proto::SolveStacksRequest;
use blockmove::internals::read_boards;
use blockmove::{Board, Cell, Pose, Puzzle, Stack};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::path::{Path, PathBuf};
use std::process::Command;

const GAME_MAPS: [&str; 4] = ["AR0011SR", "Aftershock", "brc202d", "orz900d"];
const PILLARS_SEEDS: u64 = 20;
/// A child's CPU time is counted in hundredths of a second, so the command is run this many times.
const COMMAND_REPEATS: usize = 5;

/// Random queries on one map.
struct Queries {
    file: PathBuf,
    board: Board,
    /// With the baseline's answer.
    all: Vec<(Pose, Cell, Option<u32>)>,
}

/// A request, and the answers to it.
type Message = (SolveStacksRequest, Vec<Option<u32>>);

impl Queries {
    /// Every start is horizontal, as a scenario's is where it can be.
    fn new(file: PathBuf, count: usize, seed: u64) -> Self {
        let (board, mut random) =
            (read_boards(&file).unwrap().remove(0), ChaCha8Rng::seed_from_u64(seed));
        let (unpacked, mut baseline) = (Unpacked::from(&board), Baseline::default());
        let puzzles = std::iter::repeat_with(|| random_ends(&board, u32::MAX, &mut random));
        let answered = puzzles
            .filter(|puzzle| !puzzle.start().vertical)
            .take(count)
            .map(|puzzle| (puzzle.start(), puzzle.goal(), baseline.move_count(&unpacked, &puzzle)));
        Self { all: answered.collect(), file, board }
    }

    fn baseline_seconds(&self) -> f64 {
        let (unpacked, mut baseline) = (Unpacked::from(&self.board), Baseline::default());
        let time_one = |&(start, goal, least): &(Pose, Cell, Option<u32>)| {
            let puzzle = Puzzle::new(self.board.clone(), Some(start), Some(goal)).unwrap();
            seconds(|| assert_eq!(baseline.move_count(&unpacked, &puzzle), least))
        };
        self.all.iter().map(time_one).sum()
    }

    fn messages(&self, length: usize) -> Vec<Message> {
        let (height, width) = (self.board.height(), self.board.width());
        let message = |some: &[(Pose, Cell, Option<u32>)]| {
            let (starts, goals, expected): (Vec<_>, Vec<_>, _) = some.iter().copied().collect();
            let stack = Stack::new(some.len() as u32, height, width, self.board.bitmap().into());
            (
                stack.unwrap().with_starts(&starts).unwrap().with_goals(&goals).unwrap().into(),
                expected,
            )
        };
        self.all.chunks(length).map(message).collect()
    }

    /// A scenario's lines, and the answer to each.
    fn lines(&self) -> impl Iterator<Item = (String, Option<u32>)> {
        let (file, board) = (self.file.canonicalize().unwrap(), &self.board);
        let map = format!("0 {} {} {}", file.display(), board.width(), board.height());
        self.all.iter().map(move |(start, goal, least)| {
            (format!("{map} {} {} {} {} 0\n", start.col, start.row, goal.col, goal.row), *least)
        })
    }
}

async fn cpu_seconds(binary: &Path, threads: usize, messages: &[Message]) -> f64 {
    let stacks: Vec<_> = messages.iter().map(|(stack, _)| stack.clone()).collect();
    let expected: Vec<_> = messages.iter().flat_map(|(_, expected)| expected.clone()).collect();
    let mut serve = Command::new(binary);
    serve.args(["serve", "--workers", &threads.to_string()]);
    cpu_on_fresh_worker(&mut serve, &[], async |stub| {
        stack_and_check(stub, &stacks, 1, &expected).await
    })
    .await
}

/// Prints each build's median of each figure. The builds take turns within a round.
async fn print_rows<const N: usize>(
    args: &Args,
    names: [&str; N],
    mut measure: impl AsyncFnMut(&Path) -> [f64; N],
) {
    let own = PathBuf::from(blockmove().get_program());
    let mut builds: Vec<_> =
        [&own].into_iter().chain(&args.against).map(|binary| (binary, Vec::new())).collect();
    for _ in 0..args.rounds {
        for (binary, rounds) in &mut builds {
            rounds.push(measure(binary).await);
        }
    }
    for (row, name) in names.into_iter().enumerate() {
        let figure = |(_, rounds): &(_, Vec<[f64; N]>)| {
            three_figures(median(rounds.iter().map(|round| round[row])))
        };
        println!("| {name} | {} |", builds.iter().map(figure).collect::<Vec<_>>().join(" | "));
    }
}

pub async fn run(args: &Args, folder: &Path) {
    let (other, rule) = if args.against.is_some() { (" The other |", " ---: |") } else { ("", "") };
    println!("\n| Queries on maps | This build |{other}\n| --- | ---: |{rule}");
    if args.keeps("threads") {
        more_threads(args, &folder.join("maze512-2-0.map")).await;
    }
    if args.keeps("games") {
        let queries =
            |name| Queries::new(folder.join(format!("games/{name}.map")), 2500, args.seed);
        let games = GAME_MAPS.map(queries);
        in_turn(args, &games).await;
        shuffled(args, &games).await;
    }
    if args.keeps("pillars") {
        any_seed(args, &folder.join("robots/pillars.map")).await;
    }
    if let (true, Some(python)) = (args.keeps("calls"), &args.python) {
        let (map, worker) = (folder.join("games/orz900d.map"), Worker::start(&[]));
        print_medians(args, || {
            figures(python, "short_calls", &[&map, &args.seed.to_string()], &worker)
        });
    }
}

async fn more_threads(args: &Args, map: &Path) {
    let messages = Queries::new(map.into(), 10_000, args.seed).messages(10_000);
    let names = [
        "10,000 on maze512-2-0: CPU ms with 2 threads",
        "With 9, over that",
        "With 32",
        "With 128",
    ];
    print_rows(args, names, async |binary| {
        let two = cpu_seconds(binary, 2, &messages).await;
        let mut figures = [1e3 * two; 4];
        for (figure, threads) in figures[1..].iter_mut().zip([9, 32, 128]) {
            *figure = cpu_seconds(binary, threads, &messages).await / two;
        }
        figures
    })
    .await;
}

async fn in_turn(args: &Args, maps: &[Queries]) {
    let by_map: Vec<_> = maps.iter().flat_map(|map| map.messages(100)).collect();
    let each = by_map.len() / maps.len();
    let in_turn: Vec<_> = (0..by_map.len())
        .map(|turn| by_map[turn % maps.len() * each + turn / maps.len()].clone())
        .collect();
    let names = ["Stacks of 100 on four game maps: CPU ms, map by map", "In turn, over that"];
    print_rows(args, names, async |binary| {
        let by_map = cpu_seconds(binary, 2, &by_map).await;
        [1e3 * by_map, cpu_seconds(binary, 2, &in_turn).await / by_map]
    })
    .await;
}

async fn shuffled(args: &Args, maps: &[Queries]) {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), ChaCha8Rng::seed_from_u64(args.seed));
    let sorted: Vec<_> = maps.iter().flat_map(Queries::lines).collect();
    let mut shuffled = sorted.clone();
    shuffled.sort_by_cached_key(|_| random.next_u32());
    let scenarios = [("sorted.scen", sorted), ("shuffled.scen", shuffled)].map(|(name, lines)| {
        let (text, expected): (String, Vec<_>) = lines.into_iter().unzip();
        std::fs::write(folder.path().join(name), "version 1\n".to_owned() + &text).unwrap();
        (folder.path().join(name), expected)
    });
    let solve = |binary: &Path, (file, expected): &(PathBuf, Vec<Option<u32>>), flags: &[&str]| {
        let out = Command::new(binary).arg("solve").arg(file).args(flags).output().unwrap().stdout;
        let answers = serde_json::Deserializer::from_slice(&out).into_iter::<serde_json::Value>();
        let counts =
            answers.map(|answer| answer.unwrap()["move_count"].as_u64().map(|count| count as u32));
        assert!(counts.eq(expected.iter().copied()));
    };
    let names = [
        "A scenario of 10,000 on those maps: the command's CPU ms, sorted",
        "Shuffled, over that",
        "MB sent by `--server`, sorted",
        "Shuffled",
    ];
    print_rows(args, names, async |binary| {
        let [sorted, shuffled] = scenarios.each_ref().map(|scenario| {
            let before = children_cpu_seconds();
            (0..COMMAND_REPEATS).for_each(|_| solve(binary, scenario, &[]));
            (children_cpu_seconds() - before) / COMMAND_REPEATS as f64
        });
        let worker = Worker::run(Command::new(binary).arg("serve"));
        let [sorted_mb, shuffled_mb] = scenarios.each_ref().map(|scenario| {
            let relay = Relay::start(&[&worker.address], Link::default());
            solve(binary, scenario, &["--server", &relay.address]);
            relay.bytes_sent().iter().sum::<usize>() as f64 / 1e6
        });
        [1e3 * sorted, shuffled / sorted, sorted_mb, shuffled_mb]
    })
    .await;
    if let Some(python) = &args.python {
        let (worker, (file, expected)) = (Worker::start(&[]), &scenarios[1]);
        let counts =
            expected.iter().flat_map(|least| least.map_or(-1, |least| least as i32).to_le_bytes());
        std::fs::write(folder.path().join("counts"), counts.collect::<Vec<_>>()).unwrap();
        print_medians(args, || {
            figures(python, "shuffled", &[file, &folder.path().join("counts")], &worker)
        });
    }
}

async fn any_seed(args: &Args, map: &Path) {
    let seeds: Vec<_> =
        (0..PILLARS_SEEDS).map(|later| Queries::new(map.into(), 2000, args.seed + later)).collect();
    let names = ["2,000 on pillars: the least speed-up of 20 seeds", "Their median"];
    print_rows(args, names, async |binary| {
        let mut speed_ups = Vec::new();
        for queries in &seeds {
            // Several passes, since the slowest of twenty single ones would show only the machine's
            // noise.
            let (messages, mut passes) = (queries.messages(2000), Vec::new());
            for _ in 0..3 {
                passes.push(cpu_seconds(binary, 2, &messages).await);
            }
            speed_ups.push(queries.baseline_seconds() / median(passes));
        }
        [speed_ups.iter().copied().fold(f64::MAX, f64::min), median(speed_ups)]
    })
    .await;
}
