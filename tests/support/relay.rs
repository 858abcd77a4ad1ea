//! A plain TCP relay on loopback. It counts bytes, can slow, delay or break its link, and gives each
//! connection to the next of its workers that accepts it, as a TCP balancer does.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const SLOW_PART_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Default)]
pub struct Link {
    /// Cuts the first connection once this many bytes have come back from the worker.
    pub cut_first_after: Option<usize>,
    /// A limit on the rate of each connection, in each direction.
    pub bytes_per_second: Option<u32>,
    /// What waits for a slow link inside the relay, where its sender cannot see it.
    pub queued_bytes: usize,
    /// The delay in each direction.
    pub delay: Duration,
}

pub struct Relay {
    pub address: String,
    sent: Arc<Mutex<Vec<Arc<AtomicUsize>>>>,
}

impl Relay {
    pub fn start(workers: &[&str], mut link: Link) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Self { address: listener.local_addr().unwrap().to_string(), sent: Arc::default() };
        let mut workers: Vec<_> = workers.iter().map(|&worker| worker.to_owned()).collect();
        let sent = Arc::clone(&relay.sent);
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let worker = workers.iter().find_map(|worker| TcpStream::connect(worker).ok());
                workers.rotate_left(1);
                let Some(worker) = worker else { continue };
                let count = Arc::new(AtomicUsize::new(0));
                sent.lock().unwrap().push(Arc::clone(&count));
                forward(&client, &worker, Link { cut_first_after: None, ..link }, count);
                forward(&worker, &client, link, Arc::default());
                link.cut_first_after = None;
            }
        });
        relay
    }

    /// What the client has sent on each connection, in the order that they were made.
    pub fn bytes_sent(&self) -> Vec<usize> {
        self.sent.lock().unwrap().iter().map(|count| count.load(Relaxed)).collect()
    }
}

fn forward(from: &TcpStream, to: &TcpStream, link: Link, count: Arc<AtomicUsize>) {
    let (from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    // With neither a delay nor a queue, the relay holds back as a socket would.
    let parts = if link.delay.is_zero() { link.queued_bytes / SLOW_PART_BYTES } else { 1 << 16 };
    let (on_the_way, arriving) = std::sync::mpsc::sync_channel(parts);
    std::thread::spawn(move || {
        let mut source = (&from).take(link.cut_first_after.unwrap_or(usize::MAX) as u64);
        let mut buffer =
            vec![0; if link.bytes_per_second.is_some() { SLOW_PART_BYTES } else { 256 << 10 }];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            count.fetch_add(length, Relaxed);
            if on_the_way.send((Instant::now() + link.delay, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
    std::thread::spawn(move || {
        let _ = arriving.into_iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            std::thread::sleep(due - Instant::now());
            if let Some(rate) = link.bytes_per_second {
                std::thread::sleep(Duration::from_secs(bytes.len() as u64) / rate);
            }
            to.write_all(&bytes)
        });
        let _ = to.shutdown(Shutdown::Write);
    });
}
