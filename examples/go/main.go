// Streams boards to a worker in batches, and prints each move count as it comes.
//
//	buf generate && go run . 127.0.0.1:50051 < boards.txt
//
// Each line of the input is a board, with its rows parted by slashes: 000/010/000.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	pb "blockmove/v1"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

// A request for each board would cost far more than solving it.
const bytesPerRequest = 256 << 10

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the worker's HOST:PORT")
	}
	connection, err := grpc.NewClient(os.Args[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	defer connection.Close()
	stream, err := pb.NewSolverServiceClient(connection).SolveBatch(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	// A worker stops reading a stream whose answers pile up, so one goroutine writes while this one reads.
	go send(stream)
	for {
		response, err := stream.Recv()
		if err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		for _, answer := range response.Answers {
			if answer.MoveCount != nil {
				fmt.Println(answer.Index, answer.GetMoveCount())
			} else {
				fmt.Println(answer.Index, answer.Outcome, answer.Error)
			}
		}
	}
}

// send ignores the stream's errors, since Recv reports them with their cause.
func send(stream pb.SolverService_SolveBatchClient) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 32<<20)
	request, bytes := &pb.SolveBatchRequest{}, 0
	for lines.Scan() {
		request.Puzzles = append(request.Puzzles, &pb.Puzzle{Rows: strings.Split(lines.Text(), "/")})
		// A worker also limits the puzzles in a request, so the smallest counts for some bytes too.
		if bytes += 16 + len(lines.Bytes()); bytes >= bytesPerRequest {
			if stream.Send(request) != nil {
				return
			}
			request, bytes = &pb.SolveBatchRequest{}, 0
		}
	}
	if lines.Err() != nil {
		log.Fatal(lines.Err())
	}
	_ = stream.Send(request)
	_ = stream.CloseSend()
}
