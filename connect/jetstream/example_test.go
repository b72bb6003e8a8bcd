package jetstream_test

import (
	"context"
	"fmt"
	"log"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/millrace/millrace/connect/jetstream"
	"github.com/millrace/millrace/stream"
)

// Any number of processes can run this, against a server that has the stream ORDERS for orders.*.
func Example() {
	type Order struct{ ID, Cents int }

	conn, err := nats.Connect(nats.DefaultURL, nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	js, err := natsjs.New(conn)
	if err != nil {
		log.Fatal(err)
	}

	placed := jetstream.Shared(js, "ORDERS", "review", jetstream.Subject("orders.placed"))
	large := jetstream.JSON[Order](placed, stream.SkipErrors()).Filter(func(o Order) bool { return o.Cents > 100_000 })
	if _, err := large.To(jetstream.Sink(js, "orders.large", jetstream.AsJSON[Order])).Run(context.Background()); err != nil {
		log.Print(err)
	}
}

func ExampleAsJSON() {
	type Order struct{ ID, Cents int }
	message, err := jetstream.AsJSON(Order{ID: 7, Cents: 350})
	fmt.Println(string(message.Data), err)
	// Output: {"ID":7,"Cents":350} <nil>
}
