//! The real binary, run as a worker on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// Only a hang waits this long.
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The binary, with the caller's own `BLOCKMOVE_*` variables removed.
pub fn blockmove() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blockmove"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("BLOCKMOVE_")) {
        command.env_remove(name);
    }
    command
}

/// Starts a command whose standard input and output are pipes.
pub fn spawn_piped(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

/// Runs a command to its end, with this as its standard input.
pub fn output_of(command: &mut Command, input: &[u8]) -> Output {
    let mut child = spawn_piped(command.stderr(Stdio::piped()));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command may end without reading it all.
        scope.spawn(move || stdin.write_all(input).is_ok());
        child.wait_with_output().unwrap()
    })
}

/// An address on loopback that refuses connections. It stays bound, so that no other test gets it.
pub fn dead_address() -> String {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    Box::leak(Box::new(socket)).local_addr().unwrap().to_string()
}

pub fn wait_for<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = found() {
            return found;
        }
        assert!(began.elapsed() < LONGEST_WAIT, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub struct Worker {
    pub child: Child,
    pub address: String,
    pub metrics_address: String,
    log: Arc<Mutex<String>>,
    _pipe: std::io::PipeReader,
}

impl Worker {
    /// Starts a worker on free ports, unless `flags` say otherwise.
    pub fn start(flags: &[&str]) -> Self {
        Self::run(blockmove().arg("serve").args(flags))
    }

    pub fn run(command: &mut Command) -> Self {
        Self::spawn(command, usize::MAX)
    }

    /// Reads only that many lines of its log, and leaves the pipe open.
    pub fn spawn(command: &mut Command, log_lines: usize) -> Self {
        command
            .env("BLOCKMOVE_LISTEN", "127.0.0.1:0")
            .env("BLOCKMOVE_METRICS_LISTEN", "127.0.0.1:0");
        let (pipe, stderr) = std::io::pipe().unwrap();
        let child = command.stderr(stderr).spawn().unwrap();
        let (lines, log) = (
            BufReader::new(pipe.try_clone().unwrap()).lines().take(log_lines),
            Arc::<Mutex<String>>::default(),
        );
        let mut worker = Self {
            child,
            address: String::new(),
            metrics_address: String::new(),
            log: Arc::clone(&log),
            _pipe: pipe,
        };
        std::thread::spawn(move || {
            lines.map_while(Result::ok).for_each(|line| *log.lock().unwrap() += &(line + "\n"))
        });
        worker.metrics_address = worker.logged_after("metrics on http://").replace("/metrics", "");
        worker.address = worker.logged_after("listening on ");
        worker
    }

    /// Waits for `marker` in the log, and returns the word after it.
    pub fn logged_after(&mut self, marker: &str) -> String {
        wait_for(marker, || {
            let log = self.log();
            let word =
                log.split_once(marker).and_then(|(_, rest)| rest.split([' ', '"', '\n']).next());
            assert!(word.is_some() || !log.contains("error:"), "{log}");
            word.map(str::to_owned)
        })
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn url(&self) -> String {
        if self.address.starts_with("unix:") {
            self.address.clone()
        } else {
            format!("http://{}", self.address)
        }
    }

    pub fn http_get(&self, path: &str) -> String {
        let mut socket = std::net::TcpStream::connect(&self.metrics_address).unwrap();
        socket
            .write_all(format!("GET {path} HTTP/1.1\r\nhost: worker\r\n\r\n").as_bytes())
            .unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    }

    /// One sample, by its name after `blockmove_`.
    pub fn metric(&self, name: &str) -> f64 {
        let page = self.http_get("/metrics");
        let value = page.lines().find_map(|line| line.strip_prefix(&format!("blockmove_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {page}")).parse().unwrap()
    }

    /// Waits without blocking the runtime, which may be driving a client.
    pub async fn reaches(&self, metric: &str, value: f64) {
        self.until(metric, |found| found == value).await;
    }

    pub async fn passes(&self, metric: &str, value: f64) {
        self.until(metric, |found| found > value).await;
    }

    /// Waits until it reads and searches no more, as when all of its clients have stalled.
    pub async fn settles(&self) {
        let progress = || {
            ["search_seconds_count", "received_bytes_total", "busy_workers"]
                .map(|name| self.metric(name))
        };
        let (mut latest, mut unchanged) = (progress(), 0);
        while unchanged < 20 {
            tokio::time::sleep(Duration::from_millis(10)).await;
            let earlier = std::mem::replace(&mut latest, progress());
            unchanged = if earlier == latest && latest[2] == 0.0 { unchanged + 1 } else { 0 };
        }
    }

    async fn until(&self, metric: &str, is_met: impl Fn(f64) -> bool) {
        let reached = async {
            while !is_met(self.metric(metric)) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        tokio::time::timeout(LONGEST_WAIT, reached).await.expect(metric);
    }

    pub fn solved(&self) -> f64 {
        self.metric("answers_total{outcome=\"solved\"}")
    }

    pub fn signal(&self, name: &str) {
        let kill =
            Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.child.id())).status();
        assert!(kill.unwrap().success());
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        wait_for("the worker to exit", || self.child.try_wait().unwrap())
    }

    /// A memory figure: `VmRSS` for the current use, or `VmHWM` for the peak. Linux only.
    pub fn memory_mib(&self, field: &str) -> f64 {
        memory_mib(self.child.id(), field).unwrap()
    }

    /// The CPU time of all its threads. Linux only.
    pub fn cpu_time(&self) -> Duration {
        cpu_time(self.child.id())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn cpu_time(process: u32) -> Duration {
    cpu_time_by_kind(process).iter().sum()
}

/// The CPU time of a process's search threads, and that of its other threads.
pub fn cpu_time_by_kind(process: u32) -> [Duration; 2] {
    scheduler_times_by_kind(process, 0)
}

/// How long the search threads were ready to run, but had no core.
pub fn search_threads_wait_for_a_core(process: u32) -> Duration {
    scheduler_times_by_kind(process, 1)[0]
}

fn scheduler_times_by_kind(process: u32, column: usize) -> [Duration; 2] {
    let mut times = [Duration::ZERO; 2];
    for thread in std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten() {
        let read = |name| std::fs::read_to_string(thread.path().join(name));
        if let (Ok(name), Ok(stat)) = (read("comm"), read("schedstat")) {
            let nanoseconds = stat.split(' ').nth(column).unwrap().parse().unwrap();
            times[usize::from(!name.starts_with("search"))] += Duration::from_nanos(nanoseconds);
        }
    }
    times
}

pub fn memory_mib(process: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find(|line| line.starts_with(field))?;
    Some(line.split_whitespace().nth(1)?.parse::<f64>().ok()? / 1024.0)
}
