package s3

import (
	"os"
	"reflect"
	"testing"

	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/testutil/check"
)

// A token names an upload on a server, so no test can finish a stored one. It can only be read.
func TestATokenOfVersion64(t *testing.T) {
	want := state{
		uploadID: "upload", stamp: "stamp", parts: []uint32{sumOf("etag"), 7}, tailSize: 1000, tailSum: 9,
		number: 5, earlier: storage.PartSet{}.With(1).With(2).With(4),
	}
	var got state
	check.OK(t, got.decode(check.Must(os.ReadFile("testdata/token-64"))))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
