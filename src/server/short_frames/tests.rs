//! h2 gets the same requests and reports the same errors with the joiner as without it: for any frames,
//! read in any parts, with readers that ask at any time.

use super::frame::*;
use super::held::{LEAST_AWAITED_BYTES, LONG_BYTES};
use super::state::FrameState;
use super::{JoiningSocket, name};
use crate::server::connection::Socket;
use bytes::{BufMut, Bytes, BytesMut};
use proptest::collection::vec;
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
/// A stream's window before the client has acknowledged the server's settings, and afterwards.
const WINDOWS: [usize; 2] = [65_535, 20_000];

fn context() -> Context<'static> {
    Context::from_waker(Waker::noop())
}

fn frames_in(mut bytes: &[u8]) -> Vec<(Head, &[u8])> {
    let mut frames = Vec::new();
    while let Some(head) = bytes.split_off(..HEAD_BYTES).map(Head::parse) {
        frames.push((head, bytes.split_off(..head.length).expect("no frame is cut short")));
    }
    frames
}

fn put(out: &mut BytesMut, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    Head { length: payload.len(), kind, flags, stream }.put(out);
    out.put_slice(payload);
}

/// All that can be read for now.
fn read(socket: &mut (impl AsyncRead + Unpin), into: &mut Vec<u8>) {
    let mut room = [0; 1000];
    loop {
        let mut buffer = ReadBuf::new(&mut room);
        let read = Pin::new(&mut *socket).poll_read(&mut context(), &mut buffer);
        if read.is_pending() || buffer.filled().is_empty() {
            return;
        }
        into.extend_from_slice(buffer.filled());
    }
}

/// It fails once h2 has closed the connection, which then ignores the rest.
fn write(socket: &mut DuplexStream, bytes: &[u8]) {
    assert!(Pin::new(socket).poll_write(&mut context(), bytes).is_ready());
}

/// Writes frames as a client might. It keeps to the rules unless it is told to break one.
#[derive(Default)]
struct Client {
    sent: BytesMut,
    /// The streams that it may send on, with the bytes that each has had.
    open: BTreeMap<u32, usize>,
    streams: u32,
    has_acknowledged: bool,
}

impl Client {
    fn act(&mut self, action: u8, choice: usize, length: usize) {
        let Some(&stream) = self.open.keys().nth(choice % self.open.len().max(1)) else {
            return self.begin_request(choice, length);
        };
        let padded = |bytes: &[u8]| [&[3], bytes, &[0; 3]].concat();
        let room = WINDOWS[usize::from(self.has_acknowledged)].saturating_sub(self.open[&stream]);
        let data = Vec::from_iter((0..length).map(|place| (self.sent.len() + place * 7) as u8));
        let fitting = &data[..length.min(room).min(ALWAYS_ALLOWED_BYTES)];
        let (kind, flags, stream, payload) = match action {
            0..4 => return self.begin_request(choice, length),
            4 => (DATA, END_STREAM, stream, fitting.into()),
            5 => (HEADERS, END_HEADERS | END_STREAM, stream, b"\0\x01a\x01b".into()),
            6 => (RST_STREAM, 0, stream, vec![0, 0, 0, 8]),
            7 | 8 => (WINDOW_UPDATE, 0, stream, vec![0, 0, 0, 1]),
            9 => (SETTINGS, 0, 0, vec![]),
            10 | 11 if !std::mem::replace(&mut self.has_acknowledged, true) => {
                (SETTINGS, ACK, 0, vec![])
            }
            12 | 13 if room > 44 => (DATA, PADDED, stream, padded(&fitting[..length.min(40)])),
            15 => (PING, choice as u8 % 2, 0, vec![7; 8]),
            14 => (0xEE, 0, stream, fitting.into()),
            // Each of these breaks a rule.
            100 => (DATA, 0, 0, data[..choice % 2 * length.min(9)].into()),
            101 => (DATA, 0, 2 * self.streams + 1, data[..choice % 2 * length.min(9)].into()),
            102 => (DATA, 0, 1, data),
            103 => (HEADERS, END_HEADERS | PADDED, 2 * self.streams + 1, vec![9, 0x83, 0x86, 0x84]),
            104 => (HEADERS, END_HEADERS, 2 * self.streams + 1, vec![0x83, 0x84]),
            105 => (HEADERS, 0, 2 * self.streams + 1, vec![0x83]),
            106 => (CONTINUATION, END_HEADERS, stream, vec![]),
            107 => (WINDOW_UPDATE, 0, stream, vec![0; 4]),
            _ => (DATA, 0, stream, fitting.into()),
        };
        self.open.entry(stream).and_modify(|had| *had += payload.len() * usize::from(kind == DATA));
        if (Head { length: 0, kind, flags, stream }).ends_stream() {
            self.open.remove(&stream);
        }
        put(&mut self.sent, kind, flags, stream, &payload);
    }

    /// Each bit of `choice` gives the headers another form.
    fn begin_request(&mut self, choice: usize, length: usize) {
        let (stream, has) = (2 * self.streams + 1, |bit: u32| choice >> bit & 1 == 1);
        self.streams += 1;
        let mut block = vec![0x83, 0x86, 0x84];
        if has(0) {
            block.extend([&[0, 16], name::HEADER.as_bytes(), b"\x011"].concat());
        }
        if length >= LONG_BYTES - 2 {
            // A header that leaves no room in its frame for another.
            block.extend([0, 1, b'x', 0x7F, 0xC0, 0x7E]);
            block.resize(block.len() + 0x7F + 0x3F40, b'x');
        }
        let (first, rest) = block.split_at(if has(1) { 2 } else { block.len() });
        let (mut flags, mut payload) = (if has(1) { 0 } else { END_HEADERS }, first.to_vec());
        if has(2) {
            (flags, payload) = (flags | HAS_PRIORITY, [&[0; 5], &payload[..]].concat());
        }
        if has(3) {
            (flags, payload) = (flags | PADDED, [&[4], &payload[..], &[0; 4]].concat());
        }
        if has(4) && has(5) {
            flags |= END_STREAM;
        } else {
            self.open.insert(stream, 0);
        }
        put(&mut self.sent, HEADERS, flags, stream, &payload);
        if has(1) {
            // In this kind of frame, the flag for padding means nothing.
            put(&mut self.sent, CONTINUATION, END_HEADERS | flags & PADDED, stream, rest);
        }
    }
}

/// What h2 made of a connection.
#[derive(Default)]
struct Outcome {
    requests: BTreeMap<u32, Request>,
    /// The first error that it sent for each stream. The connection's is under 0.
    errors: BTreeMap<u32, Vec<u8>>,
}

#[derive(Debug, Default, PartialEq)]
struct Request {
    bytes: Vec<u8>,
    ending: Option<Result<(), Option<h2::Reason>>>,
}

struct Server {
    connection: h2::server::Connection<Box<dyn Socket>, Bytes>,
    /// Only with the joiner.
    state: Option<Arc<FrameState>>,
    bodies: BTreeMap<u32, (h2::RecvStream, h2::server::SendResponse<Bytes>, bool)>,
    outcome: Outcome,
    has_ended: bool,
}

impl Server {
    fn accept(&mut self) {
        while !self.has_ended
            && let Poll::Ready(next) = self.connection.poll_accept(&mut context())
        {
            let Some(Ok((request, response))) = next else { return self.has_ended = true };
            let (id, headers) = (u32::from(response.stream_id()), request.headers());
            let named = self.state.as_ref().and_then(|state| state.stream_names.stream_of(headers));
            if let Some(state) = &self.state {
                let needs_a_name = !request.body().is_end_stream() && !headers.contains_key("x");
                assert!(named == Some(id) || named.is_none() && !needs_a_name);
                named.into_iter().for_each(|id| state.held.streams().ask(id, true));
            }
            self.bodies.insert(id, (request.into_body(), response, named.is_some()));
            self.outcome.requests.insert(id, Request::default());
        }
    }

    /// It opens no window, so what a client may send does not depend on when it reads.
    fn read_body(&mut self, id: u32) {
        let Some((body, _, is_named)) = self.bodies.get_mut(&id) else { return };
        let request = self.outcome.requests.get_mut(&id).unwrap();
        while request.ending.is_none() {
            match body.poll_data(&mut context()) {
                Poll::Ready(Some(Ok(bytes))) => request.bytes.extend(bytes),
                Poll::Ready(Some(Err(error))) => request.ending = Some(Err(error.reason())),
                Poll::Ready(None) => request.ending = Some(Ok(())),
                Poll::Pending => break,
            }
        }
        if let Some(state) = self.state.as_ref().filter(|_| *is_named) {
            state.held.streams().ask(id, request.ending.is_none());
        }
    }
}

/// `parts` has the length of each write, and the stream that is read after it.
fn serve(mut sent: &[u8], parts: &[(usize, u32)], state: Option<Arc<FrameState>>) -> Outcome {
    let (mut client, socket) = tokio::io::duplex(1 << 24);
    write(&mut client, &[PREFACE, &[0, 0, 0, SETTINGS, 0, 0, 0, 0, 0]].concat());
    let socket: Box<dyn Socket> = match &state {
        Some(state) => Box::new(JoiningSocket::new(socket, Arc::clone(state), ())),
        None => Box::new(socket),
    };
    let handshake = h2::server::Builder::new()
        .initial_window_size(WINDOWS[1] as u32)
        .initial_connection_window_size(1 << 30)
        .max_frame_size(1 << 19)
        .handshake(socket);
    let Poll::Ready(Ok(connection)) = pin!(handshake).poll(&mut context()) else { panic!() };
    let (bodies, outcome) = Default::default();
    let mut server = Server { connection, state, bodies, outcome, has_ended: false };
    for &(length, reader) in parts.iter().cycle() {
        let Some(part) = sent.split_off(..length.min(sent.len()).max(1)) else { break };
        write(&mut client, part);
        server.accept();
        server.read_body(reader);
    }
    for _ in 0..2 {
        Vec::from_iter(server.bodies.keys().copied())
            .into_iter()
            .for_each(|id| server.read_body(id));
        server.accept();
    }
    let mut replies = Vec::new();
    read(&mut client, &mut replies);
    for (head, payload) in frames_in(&replies) {
        if let RST_STREAM | GOAWAY = head.kind {
            let code = &payload[if head.kind == GOAWAY { 4 } else { 0 }..][..4];
            server.outcome.errors.entry(head.stream).or_insert(code.into());
        }
    }
    server.outcome
}

fn actions() -> impl Strategy<Value = Vec<(u8, usize, usize)>> {
    let around = |bytes: usize| bytes - 2..bytes + 2;
    let lengths = prop_oneof![6 => 0..40usize, 2 => 4000..9000usize, 1 => around(LEAST_AWAITED_BYTES), 1 => around(LONG_BYTES)];
    vec((prop_oneof![80 => 0..50u8, 1 => 100..108u8], 0..64usize, lengths), 0..80)
}

proptest! {
    #![proptest_config(crate::seeded_cases(1500))]

    #[test]
    fn h2_gets_the_same_bytes_and_errors_with_the_joiner_as_without_it(
        actions in actions(),
        parts in vec((prop_oneof![1..300usize, 1..40_000usize], 0..20u32), 1..9),
    ) {
        let mut client = Client::default();
        actions.into_iter().for_each(|(action, choice, length)| client.act(action, choice, length));
        let plain = serve(&client.sent, &parts, None);
        let joined = serve(&client.sent, &parts, Some(Arc::default()));

        let connection_failed = plain.errors.contains_key(&0);
        prop_assert_eq!(plain.errors.get(&0), joined.errors.get(&0));
        prop_assert!(connection_failed || plain.errors == joined.errors);
        prop_assert!(plain.requests.keys().eq(joined.requests.keys()));
        for ((id, plain_request), joined) in plain.requests.iter().zip(joined.requests.values()) {
            // An error cuts off the bytes that are still on their way, as it does on any network.
            if connection_failed || plain.errors.contains_key(id) {
                prop_assert!(plain_request.bytes.iter().zip(&joined.bytes).all(|(a, b)| a == b));
            } else {
                prop_assert!(plain_request == joined, "stream {id}");
            }
        }
    }
}

#[test]
fn a_reader_that_never_asks_gets_long_frames_however_slowly_short_ones_come() {
    let ((mut client, socket), state) = (tokio::io::duplex(1 << 24), Arc::<FrameState>::default());
    let (mut joined, mut received) =
        (JoiningSocket::new(socket, Arc::clone(&state), ()), Vec::new());
    state.held.streams().ask(1, true);
    let mut sent = BytesMut::from(PREFACE);
    for _ in 0..10_000 {
        put(&mut sent, DATA, 0, 1, &[7; 20]);
        put(&mut sent, WINDOW_UPDATE, 0, 1, &[7; 4]);
    }
    for part in sent.chunks(21) {
        write(&mut client, part);
        read(&mut joined, &mut received);
    }
    state.held.streams().ask(1, false);
    read(&mut joined, &mut received);
    let frames = frames_in(&received[PREFACE_BYTES..]);
    let lengths = frames.iter().filter(|(head, _)| head.kind == DATA).map(|(head, _)| head.length);
    assert_eq!((lengths.clone().count(), lengths.sum()), (2 + 200_000 / LONG_BYTES, 200_000));
    assert!(state.held.streams().by_id.is_empty());
}
