//! What the released builds wrote, and programs written against their library. None may be
//! edited to suit a change: add to them at the next release.

use crate::support::process::{Worker, blockmove};
use blockmove::{
    Answer, Attempt, Board, Cell, Client, ClientBuilder, ClientError, Compression, Failure, Fault,
    Invalid, Move, Outcome, Pose, Puzzle, Reason, Solver, Task, Verdict,
};
use serde_json::Value;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::time::Duration;
use tokio_stream::StreamExt;

const FOLDER: &str = "tests/data/released";
const INPUTS: &str = "boards.jsonl boards.npy ghz.json grpcurl.jsonl records.jsonl";

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(format!("{FOLDER}/{name}")).unwrap()
}

fn output_of(args: &str, code: i32) -> Vec<u8> {
    output_in("", args, code)
}

fn output_in(folder: &str, args: &str, code: i32) -> Vec<u8> {
    let ended = blockmove()
        .current_dir(format!("{FOLDER}/{folder}"))
        .args(args.split(' '))
        .output()
        .unwrap();
    assert_eq!(ended.status.code(), Some(code), "{args}");
    ended.stdout
}

#[test]
fn stored_seeds_give_the_same_bytes() {
    for (name, flags) in [
        ("boards.jsonl", "scatter --size 6x9 --density 0.3 --count 8 --seed 1"),
        ("boards.npy", "maze --size 11x20 --count 3 --seed 2 --format npy"),
        ("ghz.json", "rooms --size 17 --count 3 --seed 3 --format ghz --per-request 2 --path"),
        ("grpcurl.jsonl", "--size 8 --min-moves 15 -n 3 --seed 4 --format grpcurl --per-request 2"),
        (
            "e6f15ca/labelled.jsonl",
            "--size 6..9 --random-ends --max-moves 9 --balance --unique --label --skip 3 -n 9 --seed 5",
        ),
        (
            "e6f15ca/stacks.json",
            "maze --size 9x12 --random-ends -n 5 --seed 6 --stacks --format ghz --per-request 3",
        ),
    ] {
        assert!(output_of(&format!("generate {flags}"), 0) == stored(name), "{name}");
    }
}

/// New fields may be added, a message reworded, and another shortest path chosen.
fn assert_keeps(key: &str, old: &Value, new: &Value) {
    match (key, old) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(key, old)| assert_keeps(key, old, &new[key]))
        }
        ("path", Value::Array(moves)) => assert_eq!(moves.len(), new.as_array().unwrap().len()),
        ("error", _) => assert!(new.is_string()),
        _ => assert_eq!(old, new, "{key}"),
    }
}

#[test]
fn stored_boards_give_the_stored_answers() {
    assert_same_answers(".", INPUTS);
    assert_same_answers("e6f15ca", "labelled.jsonl table.csv room.scen");
}

fn assert_same_answers(folder: &str, inputs: &str) {
    let records = |bytes: &[u8]| -> Vec<Value> {
        serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap).collect()
    };
    let old = records(&stored(&format!("{folder}/answers.jsonl")));
    let new = records(&output_in(folder, &format!("solve --path {inputs}"), 1));
    assert_eq!(old.len(), new.len());
    old.iter().zip(&new).for_each(|(old, new)| assert_keeps("", old, new));

    let rows = |bytes: &[u8]| -> Vec<csv::StringRecord> {
        let reader = csv::ReaderBuilder::new().has_headers(false).from_reader(bytes);
        reader.into_records().map(Result::unwrap).collect()
    };
    let old = rows(&stored(&format!("{folder}/answers.csv")));
    let new = rows(&output_in(folder, &format!("solve --path --format csv {inputs}"), 1));
    assert!(old.len() == new.len() && old[0].iter().eq(new[0].iter().take(old[0].len())));
    for (old_row, new_row) in old.iter().zip(&new) {
        for ((column, old), new) in old[0].iter().zip(old_row).zip(new_row) {
            match column {
                "path" => assert_eq!(old.split(' ').count(), new.split(' ').count()),
                // Releases before 0.3.0 put an apostrophe before an id that looked like a number.
                "id" if old != new => {
                    assert!(old == format!("'{new}") && new.starts_with(char::is_numeric))
                }
                "error" | "attempt_error" => assert_eq!(old.is_empty(), new.is_empty()),
                _ => assert_eq!(old, new, "{column}"),
            }
        }
    }
}

#[test]
fn a_half_written_file_resumes() {
    let folder = tempfile::tempdir().unwrap();
    for format in ["jsonl", "csv"] {
        let (args, out) =
            (format!("solve boards.jsonl --path --format {format}"), folder.path().join(format));
        std::fs::write(&out, stored(&format!("692459a/half-written.{format}"))).unwrap();
        output_in("692459a", &format!("{args} --resume --output {}", out.display()), 1);
        assert!(std::fs::read(out).unwrap() == output_in("692459a", &args, 1), "{format}");
    }
}

#[test]
fn the_released_rules_and_solver() {
    fn is_data<T: Clone + Debug + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    fn is_key<T: Copy + Debug + Eq + Hash + Send + Sync>() {}
    fn is_place<T: Default + Display>() {}
    fn is_error<T: std::error::Error + Send + Sync + 'static>() {}
    fn is_shared<T: Debug + Send + Sync + Unpin>() {}
    fn unwinds<T: UnwindSafe + RefUnwindSafe>() {}
    let _ = [is_data::<Answer>, is_data::<Attempt>, is_data::<Board>, is_data::<Failure>];
    let _ = [is_data::<Invalid>, is_data::<Outcome>, is_data::<Puzzle>, is_data::<Task>];
    let _ = [is_data::<Verdict>, is_key::<Cell>, is_key::<Fault>, is_key::<Move>, is_key::<Pose>];
    let _ = [is_key::<Reason>, is_place::<Cell>, is_place::<Pose>, is_data::<Compression>];
    let _ = [is_error::<Invalid>, is_error::<ClientError>, is_shared::<Solver>, unwinds::<Solver>];
    let _ = [is_shared::<Client>, is_shared::<ClientBuilder>];
    let _: fn() -> std::process::ExitCode = blockmove::run_cli;

    let owned: Board<Vec<u8>> = Board::from_rows(["..#", "000"]).unwrap();
    let board: Board<&[u8]> = Board::from_bitmap(2, 3, owned.bitmap()).unwrap();
    assert_eq!((board.height(), board.width(), board.bitmap()), (2, 3, &[4, 0][..]));
    assert!(board.is_free(Cell { row: 1, col: 2 }) && !board.is_free(Cell::new(0, 2)));

    let start = Pose { row: 0, col: 0, vertical: true };
    let puzzle: Puzzle<&[u8]> = Puzzle::new(board, Some(start), Some(Cell::new(1, 2))).unwrap();
    let copy = puzzle;
    assert_eq!((copy.start(), puzzle.board()), (Pose::new(0, 0, true), &board));
    assert!(start.cells() == [Cell::default(), Cell::new(1, 0)] && !start.covers(puzzle.goal()));
    assert_eq!(Solver::new().move_count(&puzzle), Some(2));
    assert_eq!(Solver::default().shortest_path(&puzzle), Some(vec![Move::SecondCw, Move::Right]));

    let Invalid { reason, message, .. } =
        Puzzle::new(board, Some(Pose::new(0, 1, false)), None).unwrap_err();
    assert!(reason == Reason::StartBlocked && message.contains("row 0, column 2"));
    let reasons = [Reason::Malformed, Reason::TooLarge, Reason::OffBoard, Reason::StartBlocked];
    assert_eq!(reasons.map(Reason::name), ["malformed", "too_large", "off_board", "start_blocked"]);
    let faults = [Fault::UnknownMove, Fault::OffBoard, Fault::Wall];
    assert_eq!(faults.map(Fault::name), ["unknown_move", "off_board", "wall"]);

    use Move::*;
    let moves = [Up, Down, Left, Right, FirstCw, FirstCcw, SecondCw, SecondCcw];
    for (number, step) in (1..).zip(moves) {
        // Users may match on a move with no wildcard.
        let (Up | Down | Left | Right | FirstCw | FirstCcw | SecondCw | SecondCcw) = step;
        assert_eq!((step as u8, step.to_string()), (number, step.name().into()));
        assert_eq!(Move::from_name(step.name()), Some(step));
    }
}

#[tokio::test]
async fn the_released_client() {
    let worker = Worker::start(&["--max-cells", "6"]);
    let builder: ClientBuilder = Client::builder([worker.url()]).token("word").streams(2);
    let builder = builder.compression(Compression::Gzip).compression(Compression::Zstd);
    let client: Client = builder.retry_for(Duration::from_secs(5)).build().unwrap().clone();

    let task = |rows: &[&str]| {
        Task::from(Puzzle::new(Board::from_rows(rows).unwrap(), None, None).unwrap())
    };
    let mut graded = task(&["000", "000"]);
    (graded.id, graded.with_path) = ("a".into(), true);
    graded.attempt = Some([Some(Move::Down), None].into_iter().collect());
    assert_eq!(graded.puzzle.goal(), Cell::new(1, 2));
    assert_ne!(Attempt::default(), Attempt::from_iter([Move::Up]));
    let tasks = tokio_stream::iter([graded, task(&["001"]), task(&["0000000"])]);
    let answers: Vec<Answer> = client.solve(tasks).collect::<Result<_, _>>().await.unwrap();

    let Answer { id, outcome, verdict, .. } = &answers[0];
    assert!(id == "a" && outcome.move_count() == Some(2) && outcome.name() == "solved");
    assert!(matches!(outcome, Outcome::Solved { move_count: 2, path: Some(_), .. }));
    let Some(Verdict { failure, reaches_goal: false, shortest: false, .. }) = verdict else {
        panic!("{verdict:?}")
    };
    let Failure { index, fault, message, .. } = failure.as_ref().unwrap();
    assert!((*index, *fault) == (1, Fault::UnknownMove) && message.contains("move 1"));
    assert_eq!(answers[1].outcome, Outcome::Unreachable);
    assert!(matches!(&answers[2].outcome, Outcome::Invalid(why) if why.reason == Reason::TooLarge));

    let plain = Client::builder([worker.url()]).tls_ca("").tls_identity("", "").tls_name("worker");
    assert!(matches!(plain.build(), Err(ClientError::Settings(why)) if why.contains("https://")));
    let guarded = Worker::run(blockmove().arg("serve").env("BLOCKMOVE_TOKEN", "word"));
    let gone = worker.url();
    drop(worker);
    for (url, is_refused) in [(guarded.url(), true), (gone, false)] {
        let client = Client::builder([&url]).retry_for(Duration::ZERO).build().unwrap();
        match (client.solve(tokio_stream::once(task(&["00"]))).next().await, is_refused) {
            (Some(Err(ClientError::Refused { server, cause, .. })), true)
            | (Some(Err(ClientError::GaveUp { server, cause, .. })), false) => {
                assert!(server == url && !cause.is_empty())
            }
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn every_released_flag_variable_and_metric_remains() {
    let of_each_release = |name| {
        let releases = ["e6f15ca", "a237780", "692459a"];
        let lists = releases.map(|release| stored(&format!("{release}/{name}")));
        String::from_utf8(lists.concat()).unwrap()
    };
    for line in of_each_release("flags.txt").lines() {
        let (command, name) = line.split_once(' ').unwrap();
        let help = String::from_utf8(output_of(&format!("{command} --help"), 0)).unwrap();
        assert!(help.split([' ', ',', '=', '\n']).any(|word| word == name), "{line}");
    }
    let page = Worker::start(&[]).http_get("/metrics");
    for sample in of_each_release("metrics.txt").lines() {
        assert!(page.contains(&format!("\n{sample} ")), "{sample}");
    }
}

#[test]
fn the_released_batch_call_and_distances() {
    use blockmove::{Distances, Query, Solution, Solutions, Stopped};
    fn is_data<T: Clone + Debug + Eq + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    fn is_shared<T: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    fn is_error<T: std::error::Error + Copy + Eq + Send + Sync + 'static>() {}
    let _ = [is_data::<Distances>, is_data::<Solution>, is_error::<Stopped>];
    let _ = [is_shared::<Solutions>, is_shared::<Query>];
    let _ = [is_data::<blockmove::Stack>, is_data::<blockmove::StackAnswers>];

    let board = Board::from_rows(["000", "000"]).unwrap();
    let task = Task::from(Puzzle::new(board.clone(), None, None).unwrap());
    let mut attempt = Attempt::default();
    attempt.push_word("down");
    let mut queries = [Query::from(&task), Query::from(&task.puzzle)];
    (queries[1].with_path, queries[1].attempt) = (true, Some(&attempt));
    let copy = queries[0];
    assert_eq!(copy.puzzle.board().bitmap(), queries[0].puzzle.board().bitmap());

    let mut solver = Solver::new();
    let mut solutions: Solutions = solver.solve_batch(&queries, || false).unwrap();
    assert_eq!(solutions.len(), 2);
    assert_eq!(solutions.next().unwrap().into_answer("a".into()).outcome.move_count(), Some(2));
    let Some(Solution { move_count: Some(2), path: Some(_), verdict: Some(verdict), .. }) =
        solutions.next()
    else {
        panic!()
    };
    assert_eq!((verdict.end, verdict.moves_left), (Pose::new(1, 0, false), Some(1)));
    assert!(matches!(solver.solve_batch(&queries, || true), Err(Stopped { .. })));

    let field: Distances = solver.distances(&board, Some(Cell::new(0, 2))).unwrap();
    assert_eq!((field.get(Pose::default()), field.as_slice().len()), (Some(1), 12));
    assert!(field.best_moves(Pose::default()).eq([Move::Right]));
}

#[tokio::test]
async fn the_released_stacks_and_embedded_worker() {
    use blockmove::{Stack, StackAnswers};
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::builder([listener.local_addr().unwrap().to_string()]).build().unwrap();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let serving = tokio::spawn(blockmove::serve(listener, async { drop(stopped.await) }));

    let stack: Stack<Vec<u8>> = Stack::new(3, 1, 3, vec![0, 4, 1]).unwrap();
    let stack = stack.with_starts(&[Pose::default()]).unwrap();
    let stack = stack.with_goals(&[Cell::new(0, 2)]).unwrap().with_paths();
    let mut runs = client.solve_stacks(tokio_stream::once(stack));
    let mut all = StackAnswers::default();
    while let Some(run) = runs.next().await {
        let StackAnswers { first_index, move_counts, paths, invalid, .. } = run.unwrap();
        assert_eq!(first_index, all.move_counts.len() as u64);
        all.move_counts.extend(move_counts);
        all.paths.extend(paths);
        all.invalid.extend(invalid);
    }
    assert_eq!((all.move_counts, all.paths), (vec![1, -1, -2], vec![Move::Right]));
    assert!(matches!(&all.invalid[..], [(2, why)] if why.reason == Reason::StartBlocked));
    drop(stop);
    let ended: std::io::Result<()> = serving.await.unwrap();
    assert!(ended.is_ok());
    let _ = |error| matches!(error, ClientError::Refused { code: 16, .. });
}

#[tokio::test]
async fn the_released_timeout() {
    let allowed = Duration::from_millis(1);
    let builder = Client::builder([crate::support::process::dead_address()]);
    let client = builder.timeout(allowed).build().unwrap();
    let task = Task::from(Puzzle::new(Board::from_rows(["00"]).unwrap(), None, None).unwrap());
    let ended = client.solve(tokio_stream::once(task)).next().await;
    assert!(
        matches!(ended, Some(Err(ClientError::TimedOut { timeout, .. })) if timeout == allowed)
    );
}

#[tokio::test]
async fn the_released_poses_metadata_and_log_fields() {
    assert_eq!(Pose::default().after(Move::Right), Pose::new(0, 1, false));

    let mut worker = Worker::start(&["--log-format", "json"]);
    let client = Client::builder([worker.url()]).build().unwrap();
    let client: Client =
        client.with_metadata([("x-request-id", "job"), ("traceparent", "trace")]).unwrap();
    let task = Task::from(Puzzle::new(Board::from_rows(["00"]).unwrap(), None, None).unwrap());
    assert!(client.solve(tokio_stream::once(task)).next().await.unwrap().is_ok());
    drop(client);
    worker.logged_after("stream ended");
    let of_the_start = "version workers tls most_memory_mib";
    let of_a_call = "peer status solved unreachable invalid ms method request_id traceparent \
                     received_bytes sent_bytes search_ms queue_ms memory_wait_ms client_wait_ms";
    for field in of_the_start.split(' ').chain(of_a_call.split(' ')) {
        assert!(worker.log().contains(&format!("\"{field}\":")), "{field}");
    }
}
