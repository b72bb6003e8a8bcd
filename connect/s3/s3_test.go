package s3_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connect/connecttest"
	"github.com/millrace/millrace/connect/file"
	"github.com/millrace/millrace/connect/s3"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

type order struct {
	ID   int
	Name string
}

func optionFor(b *testserver.Bucket) file.Option {
	return s3.With(s3.Config{Endpoint: b.Endpoint, AccessKey: b.AccessKey, SecretKey: b.SecretKey})
}

func TestSinksKeepTheirPromises(t *testing.T) {
	b := testserver.S3(t)
	t.Setenv("TMPDIR", t.TempDir())
	var items []order
	for id := range 12 {
		items = append(items, order{id, fmt.Sprint("name ", id)})
	}
	for name, numbering := range map[string]file.Option{"one": {}, "numbered": file.Numbered()} {
		t.Run(name, connecttest.Sink[order]{Items: items, New: func(t *testing.T) (stream.Sink[order], func() []order) {
			folder := testserver.Name() + "/"
			published := func() []order {
				if !slices.ContainsFunc(b.Keys(), func(key string) bool { return strings.HasPrefix(key, folder) }) {
					return nil
				}
				found, err := file.CSV[order](b.Path(folder+"*"), optionFor(b)).Collect(t.Context())
				check.OK(t, err)
				return found
			}
			return file.CSVSink[order](b.Path(folder+"out.csv.gz"), optionFor(b), numbering), published
		}}.Test)
	}
}

func TestMessagesAreWordedForGo(t *testing.T) {
	_, err := file.CSV[order]("s3://bucket/a.csv").Collect(t.Context())
	check.Error(t, err, "add the option s3.With(s3.Config{})")
	half := s3.With(s3.Config{Endpoint: "http://127.0.0.1:1", AccessKey: "id"})
	_, err = file.CSV[order]("s3://bucket/a.csv", half).Collect(t.Context())
	check.Error(t, err, "give both AccessKey and SecretKey")
}

func ExampleWith() {
	aws := s3.With(s3.Config{Region: "eu-west-1"})
	orders := file.CSV[order]("s3://shop/orders/*.csv", aws)
	if _, err := orders.To(file.JSONLSink[order]("s3://shop/orders.jsonl.zst", aws)).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}
