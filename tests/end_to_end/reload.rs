//! SIGHUP, which reads the certificate and token files again.

use crate::access::{EXPIRY, solve};
use crate::keys::Keys;
use crate::support::calls::*;
use crate::support::process::{LONGEST_WAIT, Worker, spawn_piped, wait_for};
use tonic::Code;

const SUCCEEDED: &str = "last_reload_successful";

/// Returns the line that the worker logs of it.
fn reload(worker: &Worker) -> String {
    let lines = || {
        let log = worker.log();
        Vec::from_iter(log.lines().filter(|line| line.contains("reload")).map(str::to_owned))
    };
    let before = lines().len();
    worker.signal("HUP");
    wait_for("a reload", || lines().into_iter().nth(before))
}

async fn is_served(worker: &Worker, authority: &Keys, identity: &Keys) -> bool {
    match authority.connect(worker, identity).await {
        Ok(mut stub) => unary(&mut stub, standard()).await.is_ok(),
        Err(_) => false,
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn certificates_and_authorities_rotate_and_an_open_stream_goes_on() {
    let (old, new, files) = (Keys::new(), Keys::new(), Keys::new());
    let install = |own: &Keys, authorities: &[&Keys]| {
        files.write("worker.pem", &own.read("worker.pem"));
        files.write("worker.key", &own.read("worker.key"));
        files.write("ca.pem", &String::from_iter(authorities.iter().map(|one| one.read("ca.pem"))));
    };
    install(&old, &[&old]);
    let worker = files.start_worker(&[]);
    let mut kept = old.connect(&worker, &old).await.unwrap();
    let (sender, responses) = open(&mut kept).await.unwrap();
    assert!(!is_served(&worker, &old, &new).await);

    install(&new, &[&old, &new]);
    assert!(reload(&worker).contains("reloaded"));
    assert!(is_served(&worker, &new, &old).await && is_served(&worker, &new, &new).await);
    assert!(!is_served(&worker, &old, &old).await);
    // It could not connect again, so this shows that its connection was left alone.
    assert!(unary(&mut kept, standard()).await.is_ok());

    install(&new, &[&new]);
    reload(&worker);
    assert!(!is_served(&worker, &new, &old).await && is_served(&worker, &new, &new).await);
    let refused = async { while unary(&mut kept, standard()).await.is_ok() {} };
    tokio::time::timeout(LONGEST_WAIT, refused).await.expect("a removed authority was trusted");

    sender.send(request([standard()])).await.unwrap();
    drop(sender);
    let (answers, status) = read_all(responses).await;
    assert_eq!((answers.len(), status.code()), (1, Code::Ok));

    files.date_chain(&[[2000, 2040]]);
    reload(&worker);
    assert_eq!(worker.metric(EXPIRY), 2208988800.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn tokens_overlap_and_a_stream_outlives_its_own() {
    let files = Keys::new();
    let list = files.write("tokens", "old");
    let worker = Worker::start(&["--token-file", &list]);
    let accepts =
        |token| solve(&worker.url(), &["--token-file", &files.write("one", token)]).is_ok();
    let connection = RawConnection::open(&worker).await;
    let (sender, receiver) = connection.call(&[("authorization", "Bearer old")]).await;
    worker.reaches("open_streams", 1.0).await;

    for (text, accepted) in
        [("\u{feff}old\r\n\r\n\u{feff} new \r\n", [true, true]), ("new\n", [false, true])]
    {
        files.write("tokens", text);
        reload(&worker);
        assert_eq!(["old", "new"].map(accepts), accepted);
        assert!(!accepts("ne") && !accepts("oldnew"));
        // A client may be given the worker's own file.
        assert_eq!(solve(&worker.url(), &["--token-file", &list]), Ok(()));
    }
    let (_, refused) = connection.call(&[("authorization", "Bearer old")]).await;
    assert_eq!(refused.read_all().await.1.code(), Code::Unauthenticated);
    sender.send_all([message([standard()])]);
    assert_eq!(receiver.read_all().await.0.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn any_bad_file_keeps_all_of_the_old_settings_and_is_named() {
    let (files, other) = (Keys::new(), Keys::new());
    let worker = files.start_worker(&["--token-file", &files.write("token", "s3cret")]);
    let copy = |name: &str| other.write(&format!("kept-{name}"), &files.read(name));
    let [ca, certificate, key, token] = ["ca.pem", "client.pem", "client.key", "token"].map(copy);
    let flags =
        ["--tls-ca", &ca, "--tls-cert", &certificate, "--tls-key", &key, "--token-file", &token];
    let is_refused = |name: &str| {
        let line = reload(&worker);
        assert!(line.contains("keeping the old") && line.contains(&files.path(name)), "{line}");
        assert_eq!(solve(&format!("https://{}", worker.address), &flags), Ok(()));
        assert_eq!(worker.metric(SUCCEEDED), 0.0);
    };
    assert_eq!(worker.metric(SUCCEEDED), 1.0);
    files.write("token", "s3cret-next");
    for name in ["worker.pem", "worker.key", "ca.pem", "token"] {
        let good = files.read(name);
        for bad in ["", "\n \n", &format!("{} s3cret", &good[..good.len() / 2])] {
            files.write(name, bad);
            is_refused(name);
        }
        std::fs::remove_file(files.path(name)).unwrap();
        is_refused(name);
        files.write(name, &good);
    }
    files.write("worker.pem", &other.read("worker.pem"));
    is_refused("worker.key");
    files.date_chain(&[[2000, 2001]]);
    is_refused("worker.pem");
    files.date_chain(&[[2000, 2040]]);
    reload(&worker);
    assert_eq!(worker.metric(SUCCEEDED), 1.0);
    assert!(!worker.log().contains("s3cret"));
}

#[tokio::test]
async fn a_worker_with_no_files_is_not_ended_by_it() {
    let mut worker = Worker::start(&[]);
    reload(&worker);
    assert!(unary(&mut connect(&worker).await, standard()).await.is_ok());
    worker.signal("TERM");
    assert!(worker.exit_status().success());
}

#[test]
fn a_running_command_follows_a_rotated_token() {
    use crate::folder::Folder;
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let folder = Folder::with(&[("accepted", "old"), ("sent", "old")]);
    let worker = Worker::run(&mut folder.command("serve --token-file accepted"));
    let mut command = folder.command(&format!("solve --server {} --token-file sent", worker.url()));
    command.args(["--retry-for", "0s", "--header", "x-request-id: job"]).stderr(Stdio::piped());
    let mut child = spawn_piped(&mut command);
    let (mut pipe, answers) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut answers = BufReader::new(answers).lines();
    // Many streams are refused at once.
    const COUNT: usize = 50_000;
    let mut solve = |accepted: &str, sent: &str| {
        folder.write("sent", sent.as_bytes());
        folder.write("accepted", accepted.as_bytes());
        reload(&worker);
        std::thread::scope(|scope| {
            scope.spawn(|| pipe.write_all("[[0,0,0]]\n".repeat(COUNT).as_bytes()));
            answers.by_ref().take(COUNT).count()
        })
    };
    for (accepted, sent) in
        [("old", "old"), ("old\nnew", "new"), ("new", "new"), ("third", "third")]
    {
        assert_eq!(solve(accepted, sent), COUNT, "{accepted}");
    }
    assert_eq!(solve("fourth", "wrong"), 0);
    let ended = child.wait_with_output().unwrap();
    let said = String::from_utf8(ended.stderr).unwrap();
    assert!(ended.status.code() == Some(2) && said.contains("Unauthenticated"), "{said}");
}
