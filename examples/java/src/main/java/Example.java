import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import blockmove.v1.Solver.*;
import blockmove.v1.SolverServiceGrpc;
import com.google.protobuf.ByteString;
import io.grpc.*;
import io.grpc.stub.*;
import java.io.*;
import java.util.*;
import java.util.concurrent.*;

/**
 * Solves boards on a worker, prints their move counts in order, and survives the worker's restart.
 *
 * <pre>mvn -q package; java -jar target/example.jar 127.0.0.1:50051 &lt; boards.txt</pre>
 *
 * Each line of the input is a board, with slashes between its rows: 000/010/000.
 */
public final class Example implements ClientResponseObserver<SolveBatchRequest, SolveBatchResponse> {
  // A request for each board would cost far more than solving it.
  private static final int TEXT_PER_BATCH = 2 << 20;
  private static final int BATCHES_UNDER_WAY = 4;
  private static final long RETRY_FOR_MS = 30_000, RETRY_EVERY_MS = 200;

  // gRPC's callbacks and all other uses of the fields run on this one thread, so they need no lock.
  private final ScheduledExecutorService events = Executors.newSingleThreadScheduledExecutor();
  private final Semaphore freeBatches = new Semaphore(BATCHES_UNDER_WAY);
  private final PrintWriter out = new PrintWriter(System.out, false, UTF_8);
  private final ManagedChannel channel;
  // A puzzle is kept until its answer comes, so that it can be sent again.
  private final List<Queue<Puzzle>> unanswered = new ArrayList<>();
  private ClientCallStreamObserver<SolveBatchRequest> stream; // Null while it cannot be written to.
  private int sentBatches; // How many of `unanswered` were written to the current stream.
  private long answered, lastProgress;
  private boolean inputEnded;

  private Example(String address) {
    channel = ManagedChannelBuilder.forTarget(address).usePlaintext().executor(events).build();
  }

  public static void main(String[] args) {
    if (args.length != 1) fail("give the worker's HOST:PORT");
    var client = new Example(args[0]);
    client.events.execute(client::openStream);
    try (var lines = new BufferedReader(new InputStreamReader(System.in, UTF_8))) {
      for (Queue<Puzzle> batch; !(batch = readBatch(lines)).isEmpty(); ) client.submit(batch);
    } catch (IOException error) {
      fail("cannot read the input: " + error.getMessage());
    }
    client.events.execute(() -> {
      client.inputEnded = true;
      client.writeWhileReady();
    });
  }

  /** Blocks while too many batches are unanswered, so any length of input takes bounded memory. */
  private void submit(Queue<Puzzle> batch) {
    freeBatches.acquireUninterruptibly();
    events.execute(() -> {
      if (unanswered.isEmpty()) lastProgress = System.nanoTime();
      unanswered.add(batch);
      writeWhileReady();
    });
  }

  private void openStream() {
    // By default gRPC waits ever longer to reconnect, and would miss a worker that returns late.
    channel.resetConnectBackoff();
    sentBatches = 0;
    SolverServiceGrpc.newStub(channel).solveBatch(this);
  }

  @Override
  public void beforeStart(ClientCallStreamObserver<SolveBatchRequest> requests) {
    stream = requests;
    stream.setOnReadyHandler(this::writeWhileReady);
  }

  /** A write never blocks. gRPC buffers without limit whatever is written while it is not ready. */
  private void writeWhileReady() {
    if (stream == null) return;
    while (sentBatches < unanswered.size() && stream.isReady()) {
      stream.onNext(SolveBatchRequest.newBuilder().addAllPuzzles(unanswered.get(sentBatches++)).build());
    }
    if (inputEnded && sentBatches == unanswered.size()) {
      stream.onCompleted();
      stream = null;
    }
  }

  @Override
  public void onNext(SolveBatchResponse response) {
    for (Answer answer : response.getAnswersList()) {
      // An unset move count reads as 0, so check the outcome first.
      boolean solved = answer.getOutcome() == Outcome.OUTCOME_SOLVED;
      out.println(answered++ + " " + (solved ? answer.getMoveCount() : answer.getOutcome() + " " + answer.getError()));
      unanswered.get(0).remove();
      if (unanswered.get(0).isEmpty()) {
        unanswered.remove(0);
        sentBatches--;
        freeBatches.release();
      }
    }
    if (out.checkError()) fail("cannot write the answers"); // This also flushes them.
    lastProgress = System.nanoTime();
  }

  @Override
  public void onError(Throwable error) {
    onStreamEnded(Status.fromThrowable(error));
  }

  @Override
  public void onCompleted() {
    onStreamEnded(Status.OK);
  }

  /** The answers before an error are complete and in order, so a new stream sends only the rest. */
  private void onStreamEnded(Status status) {
    stream = null;
    if (inputEnded && unanswered.isEmpty()) System.exit(0);
    boolean timedOut = !unanswered.isEmpty() && System.nanoTime() - lastProgress > MILLISECONDS.toNanos(RETRY_FOR_MS);
    if (status.getCode() != Status.Code.UNAVAILABLE || timedOut) {
      fail("stopped after " + answered + " answers: " + status.getCode() + ": " + status.getDescription());
    }
    events.schedule(this::openStream, RETRY_EVERY_MS, MILLISECONDS);
  }

  private static Queue<Puzzle> readBatch(BufferedReader lines) throws IOException {
    var batch = new ArrayDeque<Puzzle>();
    String line;
    // A worker also limits the puzzles in a request, so each counts as 64 bytes more than its text.
    for (int text = 0; text < TEXT_PER_BATCH && (line = lines.readLine()) != null; text += 64 + line.length()) {
      batch.add(parse(line.split("/", -1)));
    }
    return batch;
  }

  /** Rows that are not a board are sent as text, so that their answer says what is wrong. */
  private static Puzzle parse(String[] rows) {
    int[][] board = new int[rows.length][];
    boolean isBoard = !rows[0].isEmpty();
    for (int row = 0; row < rows.length; row++) {
      board[row] = new int[rows[row].length()];
      isBoard &= board[row].length == board[0].length;
      for (int col = 0; col < board[row].length; col++) {
        char cell = rows[row].charAt(col);
        if (cell == '1' || cell == '#') board[row][col] = 1;
        else if (cell != '0' && cell != '.') isBoard = false;
      }
    }
    var puzzle = Puzzle.newBuilder();
    return (isBoard ? puzzle.setBitmap(pack(board)) : puzzle.addAllRows(List.of(rows))).build();
  }

  /** Packs a board of 0 (free) and 1 (wall): a bit a cell, lowest first, each row padded to whole bytes. */
  static Bitmap pack(int[][] board) {
    int width = board[0].length, rowBytes = (width + 7) / 8;
    byte[] walls = new byte[board.length * rowBytes];
    for (int row = 0; row < board.length; row++) {
      for (int col = 0; col < width; col++) {
        walls[row * rowBytes + col / 8] |= (byte) (board[row][col] << (col % 8));
      }
    }
    return Bitmap.newBuilder().setHeight(board.length).setWidth(width).setWalls(ByteString.copyFrom(walls)).build();
  }

  private static void fail(String message) {
    System.err.println(message);
    System.exit(1);
  }
}
