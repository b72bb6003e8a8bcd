package kafka_test

import (
	"context"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connect/kafka"
	"github.com/millrace/millrace/stream"
)

func Example() {
	type Order struct{ ID, Cents int }
	ctx := context.Background()

	cluster := kfake.MustCluster(kfake.SeedTopics(1, "orders")) // stands in for your brokers
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	write := stream.FromSlice([]Order{{1, 250}, {2, 990}}).To(kafka.Sink(client, "orders", kafka.AsJSON[Order]))
	if _, err := write.Run(ctx); err != nil {
		log.Fatal(err)
	}

	orders := kafka.JSON[Order](kafka.Group(client, "orders", "billing", kafka.StopAtEnd()))
	fmt.Println(orders.Collect(ctx))
	// Output: [{1 250} {2 990}] <nil>
}
