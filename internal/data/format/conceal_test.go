package format_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/millrace/millrace/internal/data/format"
	csvformat "github.com/millrace/millrace/internal/data/format/csv"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestMessagesLeaveOutTheQueryOfAURL(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "signature=secret" {
			check.Must(io.WriteString(w, "id\n1\n"))
		}
	}))
	defer server.Close()
	in, err := format.Open(t.Context(), csvformat.Format, server.URL+"/in.csv?signature=secret", format.ReadOptions{})
	check.OK(t, err)
	defer in.Close()
	_, err = in.Chunks(t.Context(), []byte{2})
	check.Error(t, err, "the checkpoint for "+server.URL+"/in.csv is damaged")
}
