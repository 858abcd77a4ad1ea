//! Queries that share a board and a goal, beside the cost of one distance field for each goal.

use crate::boards::random_ends;
use crate::python::{figures, print_medians};
use crate::support::calls::{connect, standard, unary};
use crate::support::process::{Worker, blockmove};
use crate::table::{cpu_per_pass, stack_and_check, three_figures, timed};
use crate::{Args, median, percentile};
use blockmove::internals::proto::SolveStacksRequest;
use blockmove::internals::{Family, read_boards};
use blockmove::{Board, Cell, Pose, Solver, Stack};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

/// Queries on one board as one message, and their answers by a distance field for each goal.
fn message(board: &Board, queries: &[(Pose, Cell)]) -> ([SolveStacksRequest; 1], Vec<Option<u32>>) {
    let (starts, goals): (Vec<_>, Vec<_>) = queries.iter().copied().unzip();
    let stack =
        Stack::new(queries.len() as u32, board.height(), board.width(), board.bitmap().to_vec());
    let stack = stack.unwrap().with_starts(&starts).unwrap().with_goals(&goals).unwrap();
    let mut fields = std::collections::HashMap::new();
    let answer = |&(start, goal): &(Pose, Cell)| {
        let field = || Solver::new().distances(board, Some(goal)).unwrap();
        fields.entry((goal.row, goal.col)).or_insert_with(field).get(start)
    };
    ([stack.into()], queries.iter().map(answer).collect())
}

async fn cpu_seconds(
    worker: &Worker,
    (stacks, expected): &([SolveStacksRequest; 1], Vec<Option<u32>>),
) -> f64 {
    let mut stub = connect(worker).await;
    cpu_per_pass(worker.child.id(), async |passes| {
        stack_and_check(&mut stub, stacks, passes, expected).await
    })
    .await
}

pub async fn run(args: &Args) {
    let (worker, mut random) = (Worker::start(&[]), ChaCha8Rng::seed_from_u64(args.seed));
    println!(
        "\n| Queries that share goals | CPU over that of a distance field a goal |\n| --- | ---: |"
    );
    if let Some(folder) = &args.maps {
        all_pairs(args, &folder.join("8room_000.map"), &worker, &mut random).await;
    }
    if let Some(python) = &args.python {
        print_medians(args, || figures(python, "one_goal", &[&args.seed.to_string()], &worker));
    }
    easy_queries(args, &worker, &mut random).await;
    fair_turn(&mut random).await;
}

async fn all_pairs(args: &Args, map: &Path, worker: &Worker, random: &mut ChaCha8Rng) {
    let board = read_boards(map).unwrap().remove(0);
    let ends = std::iter::repeat_with(|| random_ends(&board, u32::MAX, random));
    let ends: Vec<_> = ends.filter(|ends| !ends.start().vertical).take(500).collect();
    let mut queries: Vec<_> = ends
        .iter()
        .flat_map(|from| ends[..60].iter().map(|to| (from.start(), to.goal())))
        .collect();
    queries.sort_by_cached_key(|_| random.next_u32());
    let (message, mut solver) = (message(&board, &queries), Solver::new());

    let folder = tempfile::tempdir().unwrap();
    let scenario = folder.path().join("pairs.scen");
    std::fs::copy(map, folder.path().join("pairs.map")).unwrap();
    let line = |(start, goal): &(Pose, Cell)| {
        format!(
            "0 pairs.map {} {} {} {} {} {} 0\n",
            board.width(),
            board.height(),
            start.col,
            start.row,
            goal.col,
            goal.row
        )
    };
    std::fs::write(
        &scenario,
        "version 1\n".to_owned() + &queries.iter().map(line).collect::<String>(),
    )
    .unwrap();

    let mut rounds = Vec::new();
    for _ in 0..args.rounds {
        let fields = timed(|| {
            ends[..60]
                .iter()
                .for_each(|to| drop(black_box(solver.distances(&board, Some(to.goal())))))
        });
        let before = crate::files::children_cpu_seconds();
        let out = blockmove().arg("solve").arg(&scenario).output().unwrap().stdout;
        let command = crate::files::children_cpu_seconds() - before;
        let count = |answer: serde_json::Result<serde_json::Value>| {
            answer.unwrap()["move_count"].as_u64().map(|count| count as u32)
        };
        assert!(
            serde_json::Deserializer::from_slice(&out)
                .into_iter()
                .map(count)
                .eq(message.1.iter().copied())
        );
        rounds.push([cpu_seconds(worker, &message).await / fields, command / fields]);
    }
    for (index, front_end) in
        ["one SolveStacks message", "the command on a .scen file"].into_iter().enumerate()
    {
        println!(
            "| 500 starts × 60 goals, shuffled: {front_end} | {} |",
            three_figures(median(rounds.iter().map(|round| round[index])))
        );
    }
    if let Some(python) = &args.python {
        print_medians(args, || figures(python, "all_pairs", &[&scenario], worker));
    }
}

async fn easy_queries(args: &Args, worker: &Worker, random: &mut ChaCha8Rng) {
    let (board, goal) =
        (Family::Scatter(0.0).board(3000, 3000, args.seed, 0), Cell::new(1500, 1500));
    let mut near = || 1490 + random.next_u32() % 20;
    let queries: Vec<_> = (0..200).map(|_| (Pose::new(near(), near(), false), goal)).collect();
    let (messages, mut rounds) =
        ([100, 128, 200].map(|count| message(&board, &queries[..count])), Vec::new());
    for _ in 0..args.rounds {
        let mut each = Vec::new();
        for message in &messages {
            each.push(cpu_seconds(worker, message).await / message.1.len() as f64);
        }
        rounds.push(each);
    }
    let [more, most] = [1, 2].map(|index| median(rounds.iter().map(|each| each[index] / each[0])));
    println!(
        "\nEach of 128 and of 200 easy queries to one goal on 3000×3000 costs {more:.2} and {most:.2} times what each of 100 does"
    );
}

async fn fair_turn(random: &mut ChaCha8Rng) {
    let (worker, board) =
        (Worker::start(&["--workers", "1"]), Family::Maze.board(1024, 1024, 1, 0));
    let queries: Vec<_> = (0..300)
        .map(|_| (random_ends(&board, u32::MAX, random).start(), Cell::new(0, 0)))
        .collect();
    let message = message(&board, &queries);
    let search = cpu_seconds(&worker, &message).await;
    let (mut flooding, mut stub, mut waits) =
        (connect(&worker).await, connect(&worker).await, Vec::new());
    let small_calls = async {
        for _ in 0..100 {
            tokio::time::sleep(Duration::from_micros((random.next_u32() % 30_000).into())).await;
            let began = Instant::now();
            assert_eq!(unary(&mut stub, standard()).await.unwrap().move_count, Some(7));
            waits.push(began.elapsed().as_secs_f64() / search);
        }
    };
    tokio::select! {
        () = stack_and_check(&mut flooding, &message.0, 1 << 20, &message.1) => {}
        () = small_calls => {}
    }
    let [p50, p95] = [0.5, 0.95].map(|share| percentile(waits.clone(), share));
    println!(
        "A small call beside a stream of shared searches on one thread waits {p50:.2} of them at p50, and {p95:.2} at p95"
    );
}
