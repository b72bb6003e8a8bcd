// The orders job, as .ci/install builds it in a module of its own.
package main

import (
	"context"
	"log"
	"math"

	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/stream"
)

type order struct {
	ID       int
	Status   string
	Price    float64
	Quantity int
}

type priced struct {
	ID    int     `json:"id"`
	Total float64 `json:"total"`
}

func price(_ context.Context, o order) (priced, error) {
	return priced{o.ID, math.Round(100*o.Price*float64(o.Quantity)) / 100}, nil
}

func main() {
	paid := file.CSV[order]("orders.csv").Filter(func(o order) bool { return o.Status == "paid" })
	job := stream.Map(paid, price).To(file.JSONLSink[priced]("paid.jsonl"))
	if _, err := job.Run(context.Background(), stream.Checkpoint(stream.Dir(".state"))); err != nil {
		log.Fatal(err)
	}
}
