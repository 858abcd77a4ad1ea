// Solves boards on a worker, prints their move counts in order, and survives the worker's restart.
//
//	buf generate && go run . 127.0.0.1:50051 < boards.txt
//
// Each line of the input is a board, with slashes between its rows: 000/010/000.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	pb "blockmove/v1"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
)

const (
	textPerBatch    = 2 << 20 // A request for each board would cost far more than solving it.
	batchesUnderWay = 4
	retryFor        = 30 * time.Second
	retryEvery      = 200 * time.Millisecond
)

// result holds a batch's answers, and the error that cut them short, if any.
type result struct {
	answers []*pb.Answer
	err     error
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the worker's HOST:PORT")
	}
	// By default gRPC waits ever longer to reconnect, and would miss a worker that returns late.
	reconnect := grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: retryEvery, MaxDelay: retryEvery, Multiplier: 1, Jitter: 0.2},
		MinConnectTimeout: 5 * time.Second,
	}
	connection, err := grpc.NewClient(os.Args[1],
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithConnectParams(reconnect))
	if err != nil {
		log.Fatal(err)
	}
	// One bounded queue of results to come gives both order and back-pressure.
	queue, lines := make(chan chan result, batchesUnderWay), bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 32<<20)
	go func() {
		for puzzles := readBatch(lines); len(puzzles) > 0; puzzles = readBatch(lines) {
			done := make(chan result, 1)
			queue <- done
			go func(puzzles []*pb.Puzzle) { done <- solve(connection, puzzles) }(puzzles)
		}
		close(queue)
	}()
	out, index := bufio.NewWriter(os.Stdout), 0
	for done := range queue {
		batch := <-done
		for _, answer := range batch.answers {
			// An unset move count reads as 0, so check the outcome first.
			if answer.Outcome == pb.Outcome_OUTCOME_SOLVED {
				fmt.Fprintln(out, index, answer.GetMoveCount())
			} else {
				fmt.Fprintln(out, index, answer.Outcome, answer.Error)
			}
			index++
		}
		if err := errors.Join(batch.err, out.Flush()); err != nil {
			log.Fatalf("stopped after %d answers: %v", index, err)
		}
	}
	if lines.Err() != nil {
		log.Fatalf("cannot read line %d: %v", index+1, lines.Err())
	}
}

// solve sends a batch as one request on a stream of its own, and on UNAVAILABLE resends the
// unanswered rest. To send several requests on one stream, read while you write.
func solve(connection *grpc.ClientConn, puzzles []*pb.Puzzle) (batch result) {
	for progressed := time.Now(); ; time.Sleep(retryEvery) {
		stream, err := pb.NewSolverServiceClient(connection).SolveBatch(context.Background())
		if err == nil {
			// Recv reports the errors of these two, with their cause.
			_ = stream.Send(&pb.SolveBatchRequest{Puzzles: puzzles[len(batch.answers):]})
			_ = stream.CloseSend()
		}
		for err == nil {
			var response *pb.SolveBatchResponse
			if response, err = stream.Recv(); err == nil {
				batch.answers, progressed = append(batch.answers, response.Answers...), time.Now()
			}
		}
		if len(batch.answers) == len(puzzles) {
			return batch
		} else if status.Code(err) != codes.Unavailable || time.Since(progressed) > retryFor {
			return result{batch.answers, err}
		}
	}
}

func readBatch(lines *bufio.Scanner) (puzzles []*pb.Puzzle) {
	// A worker also limits the puzzles in a request, so each counts as 64 bytes more than its text.
	for text := 0; text < textPerBatch && lines.Err() == nil && lines.Scan(); text += 64 + len(lines.Bytes()) {
		puzzles = append(puzzles, pack(strings.Split(strings.ToValidUTF8(lines.Text(), "?"), "/")))
	}
	return puzzles
}

// pack makes a bitmap: a bit a cell, lowest first, with each row padded to whole bytes. Rows that
// are not a board are sent as text, so that their answer says what is wrong.
func pack(rows []string) *pb.Puzzle {
	width, rowBytes := len(rows[0]), (len(rows[0])+7)/8
	var walls []byte
	for index, row := range rows {
		if len(row) != width || width == 0 || strings.Trim(row, "01.#") != "" {
			return &pb.Puzzle{Rows: rows}
		}
		walls = append(walls, make([]byte, rowBytes)...)
		for col, cell := range []byte(row) {
			if cell == '1' || cell == '#' {
				walls[index*rowBytes+col/8] |= 1 << (col % 8)
			}
		}
	}
	return &pb.Puzzle{Bitmap: &pb.Bitmap{Height: uint32(len(rows)), Width: uint32(width), Walls: walls}}
}
