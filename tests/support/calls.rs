//! Calls on a worker: through tonic's generated client, and frame by frame through h2.

use super::oracle::Case;
use super::process::Worker;
use blockmove::Board;
use blockmove::internals::Family;
use blockmove::internals::proto::solver_service_client::SolverServiceClient;
use blockmove::internals::proto::{
    Answer, Bitmap, Outcome, Puzzle, SolveBatchRequest, SolveBatchResponse, SolveRequest,
    SolveStacksRequest, SolveStacksResponse,
};
use bytes::{Buf, Bytes, BytesMut};
use prost::Message;
use std::io::Write;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status, Streaming};

pub type Stub = SolverServiceClient<Channel>;

pub async fn channel(worker: &Worker) -> Channel {
    Endpoint::from_shared(worker.url()).unwrap().connect().await.unwrap()
}

/// A client with every default.
pub async fn connect(worker: &Worker) -> Stub {
    Stub::new(channel(worker).await)
}

pub fn from_rows(rows: &[&str]) -> Puzzle {
    Puzzle { rows: rows.iter().map(|&row| row.into()).collect(), ..Puzzle::default() }
}

/// The puzzle's usual example, which takes 7 moves.
pub fn standard() -> Puzzle {
    from_rows(&["00011", "00010", "01011", "11001", "00000"])
}

pub fn from_board(board: &Board) -> Puzzle {
    let bitmap = Bitmap {
        height: board.height(),
        width: board.width(),
        walls: board.bitmap().to_vec().into(),
    };
    Puzzle { bitmap: Some(bitmap), ..Puzzle::default() }
}

/// The case's board, as text rows or as a bitmap.
pub fn from_case(case: &Case, as_rows: bool) -> Puzzle {
    match as_rows {
        true => Puzzle { rows: case.rows(), ..Puzzle::default() },
        false => from_board(&Board::from_rows(case.rows()).unwrap()),
    }
}

pub fn board_of(walls: &[Vec<bool>]) -> Board {
    Board::from_rows(Case::corner_to_corner(walls.to_vec()).rows()).unwrap()
}

pub fn case_of(board: &Board) -> Case {
    let row = |row| {
        (0..board.width()).map(|col| !board.is_free(blockmove::Cell::new(row, col))).collect()
    };
    Case::corner_to_corner((0..board.height()).map(row).collect())
}

pub fn generated(family: Family, side: u32, with_path: bool) -> Puzzle {
    Puzzle { with_path, ..from_board(&family.board(side, side, 1, 0)) }
}

/// Mazes that differ in a few cells, so that no work on one serves another.
pub fn distinct_mazes(side: u32, count: u16) -> Vec<Puzzle> {
    let maze = Family::Maze.board(side, side, 1, 0);
    let variant = |number: u16| {
        let (mut walls, middle) = (maze.bitmap().to_vec(), (side / 2 * side.div_ceil(8)) as usize);
        walls[middle..][..2].copy_from_slice(&number.to_le_bytes());
        from_board(&Board::from_bitmap(side, side, walls).unwrap())
    };
    (0..count).map(variant).collect()
}

pub fn request(puzzles: impl Into<Vec<Puzzle>>) -> SolveBatchRequest {
    SolveBatchRequest { puzzles: puzzles.into() }
}

/// Puzzles of one size. What all of them share is sent once.
pub fn stack_of(puzzles: &[blockmove::Puzzle]) -> SolveStacksRequest {
    let array = |item: &dyn Fn(&blockmove::Puzzle) -> Vec<u8>| -> Bytes {
        let first = item(&puzzles[0]);
        let is_shared = puzzles.iter().all(|puzzle| item(puzzle) == first);
        if is_shared { first.into() } else { puzzles.iter().flat_map(item).collect() }
    };
    let numbers =
        |numbers: &[u32]| numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    SolveStacksRequest {
        count: puzzles.len() as u32,
        height: puzzles[0].board().height(),
        width: puzzles[0].board().width(),
        walls: array(&|puzzle| puzzle.board().bitmap().into()),
        starts: array(&|puzzle| {
            numbers(&[puzzle.start().row, puzzle.start().col, puzzle.start().vertical.into()])
        }),
        goals: array(&|puzzle| numbers(&[puzzle.goal().row, puzzle.goal().col])),
        with_path: false,
    }
}

pub fn move_counts(response: &SolveStacksResponse) -> Vec<i32> {
    response.move_counts.as_chunks().0.iter().map(|&count| i32::from_le_bytes(count)).collect()
}

pub async fn unary(stub: &mut Stub, puzzle: Puzzle) -> Result<Answer, Status> {
    Ok(stub.solve(SolveRequest { puzzle: Some(puzzle) }).await?.into_inner().answer.unwrap())
}

/// A stream that stays open while its sender lives.
pub async fn open(
    stub: &mut Stub,
) -> Result<(mpsc::Sender<SolveBatchRequest>, Streaming<SolveBatchResponse>), Status> {
    let (sender, receiver) = mpsc::channel(4);
    Ok((sender, stub.solve_batch(ReceiverStream::new(receiver)).await?.into_inner()))
}

pub async fn send_all(
    stub: &mut Stub,
    requests: impl IntoIterator<Item = SolveBatchRequest, IntoIter: Send + 'static>,
) -> Streaming<SolveBatchResponse> {
    stub.solve_batch(tokio_stream::iter(requests)).await.unwrap().into_inner()
}

/// Returns every answer and the closing status. It checks that the answers are complete and in
/// order.
pub async fn read_all(mut responses: Streaming<SolveBatchResponse>) -> (Vec<Answer>, Status) {
    let mut answers = Vec::new();
    loop {
        match responses.message().await {
            Ok(Some(response)) => answers.extend(response.answers),
            ended => return (gapless(answers), ended.err().unwrap_or(Status::ok(""))),
        }
    }
}

fn gapless(answers: Vec<Answer>) -> Vec<Answer> {
    assert!(
        answers.windows(2).all(|pair| pair[0].index + 1 == pair[1].index),
        "answers are out of order"
    );
    answers
}

#[track_caller]
pub fn assert_status(status: &Status, code: Code, words: &str) {
    assert!(
        status.code() == code && status.message().contains(words),
        "wanted {code:?} {words:?}: {status:?}"
    );
}

pub fn framed(compressed: bool, message: &[u8]) -> Bytes {
    [&[u8::from(compressed)][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

/// Compresses a message with gzip or zstd.
pub fn compressed(encoding: &str, message: &[u8]) -> Vec<u8> {
    if encoding == "zstd" {
        return zstd::bulk::compress(message, 1).unwrap();
    }
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(message).unwrap();
    gzip.finish().unwrap()
}

/// A connection with HTTP/2's small default windows, on which each write is a frame of its own,
/// as from Python and Go clients. Dropping it cuts the socket.
pub struct RawConnection {
    requests: h2::client::SendRequest<Bytes>,
    _driver: tokio_util::task::AbortOnDropHandle<Result<(), h2::Error>>,
}

pub struct RawSender(pub h2::SendStream<Bytes>);
pub struct RawReceiver(pub h2::client::ResponseFuture);

impl RawConnection {
    pub async fn open(worker: &Worker) -> Self {
        Self::open_to(&worker.address).await
    }

    pub async fn open_to(address: &str) -> Self {
        let socket = tokio::net::TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let handshake = h2::client::Builder::new()
            .initial_connection_window_size(1 << 30)
            .max_send_buffer_size(1 << 21)
            .handshake(socket);
        let (requests, driver) = handshake.await.unwrap();
        Self { requests, _driver: tokio_util::task::AbortOnDropHandle::new(tokio::spawn(driver)) }
    }

    /// Resolves when the worker has said GOAWAY.
    pub async fn is_sent_away(&self) -> bool {
        loop {
            match self.requests.clone().ready().await {
                Ok(_) => tokio::time::sleep(std::time::Duration::from_millis(2)).await,
                Err(error) => return error.is_go_away() && error.is_remote(),
            }
        }
    }

    pub async fn call(&self, headers: &[(&str, &str)]) -> (RawSender, RawReceiver) {
        self.call_method("SolveBatch", headers).await
    }

    pub async fn call_method(
        &self,
        name: &str,
        headers: &[(&str, &str)],
    ) -> (RawSender, RawReceiver) {
        let mut request =
            http::Request::post(format!("http://worker/blockmove.v1.SolverService/{name}"))
                .header("content-type", "application/grpc");
        for &(name, value) in headers {
            request = request.header(name, value.as_bytes());
        }
        self.send(request).await
    }

    pub async fn send(&self, request: http::request::Builder) -> (RawSender, RawReceiver) {
        let mut requests = self.requests.clone().ready().await.unwrap();
        let (response, sender) = requests.send_request(request.body(()).unwrap(), false).unwrap();
        (RawSender(sender), RawReceiver(response))
    }
}

impl RawSender {
    /// Waits on flow control. False once the stream is closed.
    pub async fn send(&mut self, mut bytes: Bytes) -> bool {
        while !bytes.is_empty() {
            self.0.reserve_capacity(bytes.len());
            if self.0.capacity() == 0
                && !matches!(std::future::poll_fn(|cx| self.0.poll_capacity(cx)).await, Some(Ok(_)))
            {
                return false;
            }
            if self.0.send_data(bytes.split_to(self.0.capacity().min(bytes.len())), false).is_err()
            {
                return false;
            }
        }
        true
    }

    /// Sends each in turn in the background, then ends the request.
    pub fn send_all(
        mut self,
        messages: impl IntoIterator<Item = Bytes, IntoIter: Send + 'static>,
    ) -> tokio::task::JoinHandle<usize> {
        let messages = messages.into_iter();
        tokio::spawn(async move {
            let mut sent = 0;
            for message in messages {
                if !self.send(message).await {
                    break;
                }
                sent += 1;
            }
            let _ = self.0.send_data(Bytes::new(), true);
            sent
        })
    }
}

impl RawReceiver {
    pub async fn read_all(self) -> (Vec<Answer>, Status) {
        self.read(|message| SolveBatchResponse::decode(message).unwrap().answers).await
    }

    /// The answers of a `SolveStacks` call, as `SolveBatch` would give them.
    pub async fn read_stacks(self) -> (Vec<Answer>, Status) {
        self.read(|message| stack_answers(SolveStacksResponse::decode(message).unwrap())).await
    }

    async fn read(self, decode: fn(&[u8]) -> Vec<Answer>) -> (Vec<Answer>, Status) {
        let (head, mut body) = self.0.await.unwrap().into_parts();
        let (mut bytes, mut answers) = (BytesMut::new(), Vec::new());
        while let Some(Ok(data)) = body.data().await {
            let _ = body.flow_control().release_capacity(data.len());
            bytes.extend_from_slice(&data);
        }
        while let Some(length) = bytes
            .get(1..5)
            .map(|mut length| length.get_u32() as usize)
            .filter(|length| bytes.len() >= 5 + length)
        {
            answers.extend(decode(&bytes.split_to(5 + length)[5..]));
        }
        let trailers = body.trailers().await.unwrap().unwrap_or(head.headers);
        (gapless(answers), Status::from_header_map(&trailers).unwrap())
    }
}

fn stack_answers(response: SolveStacksResponse) -> Vec<Answer> {
    let (mut paths, mut invalid) = (&response.paths[..], response.invalid.iter().cloned());
    let answer = |(index, count): (u64, i32)| match count {
        -2 => invalid.next().filter(|answer| answer.index == index).unwrap(),
        -1 => Answer { index, outcome: Outcome::Unreachable.into(), ..Answer::default() },
        _ => {
            let length = if response.paths.is_empty() { 0 } else { count as usize };
            let path = paths.split_off(..length).unwrap().iter().map(|&step| step.into()).collect();
            let move_count = Some(count.try_into().unwrap());
            Answer { index, outcome: Outcome::Solved.into(), move_count, path, ..Answer::default() }
        }
    };
    let answers = (response.first_index..).zip(move_counts(&response)).map(answer).collect();
    assert!(paths.is_empty() && invalid.next().is_none());
    answers
}

pub fn stack_message(stack: &SolveStacksRequest) -> Bytes {
    framed(false, &stack.encode_to_vec())
}

pub fn message(puzzles: impl Into<Vec<Puzzle>>) -> Bytes {
    framed(false, &request(puzzles).encode_to_vec())
}

/// Requests that would take far more memory than their size, if they were decoded as they came:
/// each with its name, its encoding and its message.
pub fn hostile_requests() -> Vec<(&'static str, &'static str, Bytes)> {
    let puzzle = |rows: usize| {
        let mut bytes = vec![0x0A];
        prost::encode_length_delimiter(2 * rows, &mut bytes).unwrap();
        [bytes, [0x12, 0].repeat(rows)].concat()
    };
    let zeros = vec![0; 1_000_000];
    vec![
        ("30 MB of empty puzzles", "identity", framed(false, &puzzle(0).repeat(15_000_000))),
        ("30 MB of empty rows in one puzzle", "identity", framed(false, &puzzle(15_000_000))),
        (
            "30 MB of empty rows in 50,000 puzzles",
            "identity",
            framed(false, &puzzle(300).repeat(50_000)),
        ),
        ("200 MB in gzip", "gzip", framed(true, &compressed("gzip", &zeros).repeat(200))),
        ("200 MB in zstd", "zstd", framed(true, &compressed("zstd", &zeros).repeat(200))),
    ]
}
