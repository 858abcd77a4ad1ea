//! A plain TCP relay on loopback, which counts bytes and can break its link.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Default)]
pub struct Link {
    /// Cuts the first connection once this many bytes have come back from the worker.
    pub cut_first_after: Option<usize>,
}

pub struct Relay {
    pub address: String,
    sent: Arc<Mutex<Vec<Arc<AtomicUsize>>>>,
}

impl Relay {
    pub fn start(worker: &str, mut link: Link) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Self { address: listener.local_addr().unwrap().to_string(), sent: Arc::default() };
        let (worker, sent) = (worker.to_owned(), Arc::clone(&relay.sent));
        std::thread::spawn(move || {
            for client in listener.incoming().map(Result::unwrap) {
                let Ok(worker) = TcpStream::connect(&worker) else { continue };
                let count = Arc::new(AtomicUsize::new(0));
                sent.lock().unwrap().push(Arc::clone(&count));
                forward(&client, &worker, None, count);
                forward(&worker, &client, link.cut_first_after.take(), Arc::default());
            }
        });
        relay
    }

    /// What the client has sent on each connection, in the order that they were made.
    pub fn bytes_sent(&self) -> Vec<usize> {
        self.sent.lock().unwrap().iter().map(|count| count.load(Relaxed)).collect()
    }
}

fn forward(from: &TcpStream, to: &TcpStream, most: Option<usize>, count: Arc<AtomicUsize>) {
    let (from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let (mut source, mut buffer) =
            ((&from).take(most.unwrap_or(usize::MAX) as u64), [0; 1 << 16]);
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            count.fetch_add(length, Relaxed);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
