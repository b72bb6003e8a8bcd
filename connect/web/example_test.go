package web_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/millrace/millrace/connect/web"
	"github.com/millrace/millrace/stream"
)

func Example() {
	type Order struct {
		ID int `json:"id"`
	}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // stands in for your API
		switch {
		case r.Method == http.MethodPost:
			body, _ := io.ReadAll(r.Body)
			fmt.Printf("%s got %s\n", r.URL.Path, body)
		case r.FormValue("after") == "":
			fmt.Fprint(w, `{"data": [{"id": 1}, {"id": 2}], "next": "b"}`)
		default:
			fmt.Fprint(w, `{"data": [{"id": 3}], "next": null}`)
		}
	}))
	defer api.Close()

	pages := web.Pages[Order](api.Client(), api.URL+"/orders", web.ItemsAt("data"), web.Cursor("after", "next"))
	orders, err := stream.From(pages).Collect(context.Background())
	if err == nil {
		archive := web.Sink[Order](api.Client(), api.URL+"/archive", web.Batch(2))
		_, err = stream.FromSlice(orders).To(archive).Run(context.Background())
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// /archive got [{"id":1},{"id":2}]
	// /archive got [{"id":3}]
}

func ExampleIncremental() {
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // stands in for your API
		switch r.FormValue("since") {
		case "":
			fmt.Fprint(w, `[{"id": 1, "changed": "2026-03-04"}]`)
		case "2026-03-04":
			fmt.Fprint(w, `[{"id": 1, "changed": "2026-03-04"}, {"id": 2, "changed": "2026-03-04"}]`)
		}
	}))
	defer api.Close()

	type Order struct{ ID int }
	changed := web.Pages[Order](api.Client(), api.URL+"/orders", web.Incremental("changed", "since", "id"))
	job := stream.From(changed).ForEach(func(_ context.Context, o Order) error {
		fmt.Println("loaded", o.ID)
		return nil
	})
	for range 2 {
		if _, err := job.Run(context.Background(), stream.Checkpoint(stream.Dir(dir)), stream.JobName("orders")); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// loaded 1
	// loaded 2
}
