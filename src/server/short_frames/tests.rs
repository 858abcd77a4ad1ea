//! Any frames, read in any parts, with readers that ask at any time.

use super::frame::*;
use super::held::{LEAST_AWAITED_BYTES, LONG_BYTES};
use super::{Joined, STREAM_HEADER};
use crate::server::connection::Peer;
use bytes::BytesMut;
use proptest::collection::vec;
use proptest::prelude::*;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

const WINDOW_UPDATE: u8 = 8;
const STREAMS: [u32; 3] = [1, 3, 5];

fn frames_in(mut bytes: &[u8]) -> Vec<(Head, &[u8])> {
    let mut frames = Vec::new();
    while let Some(head) = bytes.split_off(..HEAD_BYTES).map(Head::parse) {
        frames.push((head, bytes.split_off(..head.length).expect("no frame is cut short")));
    }
    frames
}

/// A stream's bytes, with a mark wherever something else must keep its place among them.
fn events(frames: &[(Head, &[u8])], stream: u32) -> Vec<u16> {
    let own = frames.iter().filter(|(head, _)| head.stream == stream && head.kind != WINDOW_UPDATE);
    let events_of = |&(head, payload): &(Head, &[u8])| {
        let data = payload.iter().filter(|_| head.kind == DATA).map(|&byte| byte.into());
        let mark = (head.kind, head.flags) != (DATA, 0);
        data.chain(mark.then(|| u16::from_be_bytes([1 + head.kind, head.flags])))
            .collect::<Vec<_>>()
    };
    own.flat_map(events_of).collect()
}

/// All that h2 would get for now.
fn read(joined: &mut Joined, into: &mut Vec<u8>) {
    let mut room = [0; 1000];
    loop {
        let (mut buffer, cx) = (ReadBuf::new(&mut room), &mut Context::from_waker(Waker::noop()));
        if Pin::new(&mut *joined).poll_read(cx, &mut buffer).is_pending() {
            return;
        }
        into.extend_from_slice(buffer.filled());
    }
}

/// What h2 gets of `sent`, when that arrives in `parts` and each may be followed by a reader's asking.
fn through(sent: &[u8], parts: &[(usize, usize)]) -> Vec<u8> {
    let ((mut client, socket), peer) = (tokio::io::duplex(1 << 24), Arc::<Peer>::default());
    let (mut joined, mut received) = (Joined::new(Box::new(socket), Arc::clone(&peer)), Vec::new());
    // The last stream has no reader.
    STREAMS[..2].iter().for_each(|&stream| peer.held.streams().ask(stream, true));
    let sent = [&[7; PREFACE_BYTES], sent].concat();
    for (&(_, asking), part) in parts.iter().cycle().zip(cut(&sent, parts)) {
        let cx = &mut Context::from_waker(Waker::noop());
        assert!(Pin::new(&mut client).poll_write(cx, part).is_ready());
        read(&mut joined, &mut received);
        if let Some(&stream) = STREAMS[..2].get(asking) {
            peer.held.streams().ask(stream, true);
        }
        assert!(peer.held.streams().by_id.values().all(|held| held.bytes.len() < LONG_BYTES));
    }
    STREAMS.iter().for_each(|&stream| peer.held.streams().ask(stream, false));
    read(&mut joined, &mut received);
    assert!(peer.held.streams().by_id.is_empty() && received.starts_with(&[7; PREFACE_BYTES]));
    received.split_off(PREFACE_BYTES)
}

fn cut<'a>(mut bytes: &'a [u8], parts: &[(usize, usize)]) -> impl Iterator<Item = &'a [u8]> {
    let parts = parts.iter().cycle();
    parts.map_while(move |part| bytes.split_off(..part.0.min(bytes.len()).max(1)))
}

fn put(out: &mut BytesMut, kind: u8, flags: u8, stream: u32, length: usize) {
    Head { length, kind, flags, stream }.put(out);
    out.extend((out.len()..).take(length).map(|place| (place % 251) as u8));
}

proptest! {
    #![proptest_config(crate::seeded_cases(300))]

    #[test]
    fn each_stream_keeps_its_bytes_in_order_and_is_named(
        frames in vec((0..16u8, 0..3usize, prop_oneof![8 => 0..40usize, 1 => LEAST_AWAITED_BYTES - 2..LEAST_AWAITED_BYTES + 2, 1 => LONG_BYTES - 2..LONG_BYTES + 2]), 0..60),
        parts in vec((prop_oneof![1..30usize, 1..40_000usize], 0..6usize), 1..9),
    ) {
        let mut sent = BytesMut::new();
        for (what, stream, length) in frames {
            let kinds: &[_] = match what {
                0 => &[(HEADERS, END_HEADERS)],
                1 => &[(HEADERS, 0), (CONTINUATION, 0), (CONTINUATION, END_HEADERS)],
                2 => &[(RST_STREAM, 0)],
                3 => &[(WINDOW_UPDATE, 0)],
                4 => &[(DATA, PADDED)],
                5 => &[(DATA, END_STREAM)],
                _ => &[(DATA, 0)],
            };
            kinds.iter().for_each(|&(kind, flags)| put(&mut sent, kind, flags, STREAMS[stream], length));
        }
        let received = through(&sent, &parts);
        let (sent, received) = (frames_in(&sent), frames_in(&received));
        for stream in STREAMS {
            prop_assert!(events(&sent, stream) == events(&received, stream));
        }
        let others = |frames: &[(Head, &[u8])]| frames.iter().filter(|(head, _)| head.kind != DATA).count();
        prop_assert_eq!(others(&sent), others(&received));
        for (index, (head, payload)) in received.iter().enumerate() {
            match (head.kind, head.flags) {
                (HEADERS | CONTINUATION, 0) => prop_assert_eq!(received[index + 1].0.kind, CONTINUATION),
                (HEADERS | CONTINUATION, _) => {
                    let named = format!("\0\x10{STREAM_HEADER}\x01{}", head.stream);
                    prop_assert!(payload.ends_with(named.as_bytes()));
                }
                _ => {}
            }
        }
    }
}

#[test]
fn a_reader_that_never_asks_gets_long_frames_however_slowly_short_ones_come() {
    let mut sent = BytesMut::new();
    for _ in 0..10_000 {
        put(&mut sent, DATA, 0, STREAMS[0], 20);
        put(&mut sent, WINDOW_UPDATE, 0, STREAMS[0], 4);
    }
    let received = through(&sent, &[(21, usize::MAX)]);
    let frames = frames_in(&received).into_iter().filter(|(head, _)| head.kind == DATA);
    assert_eq!(frames.count(), 2 + 200_000 / LONG_BYTES);
}
