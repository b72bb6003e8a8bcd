package files

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/data/format/lines"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/stream"
)

func TestProgressCountsItemsAndNotWhatIsReadAhead(t *testing.T) {
	const all = 50_000
	path := filepath.Join(t.TempDir(), "in.txt")
	check.OK(t, os.WriteFile(path, []byte(strings.Repeat("a line\n", all)), 0o600))
	s := &source[string]{format: lines.Format, path: path, parser: check.Must(lineParser(nil))}
	open := func(saved []byte) *reader[string] {
		return check.Must(s.Open(t.Context(), stream.Resume{Saved: saved})).(*reader[string])
	}
	r := open(nil)
	defer func() { r.Close() }()
	for read := 0; ; {
		done, total := r.Progress()
		if math.Abs(float64(done)/float64(total)-float64(read)/all) > 0.001 || (done == total) != (read == all) {
			t.Fatalf("after %d of %d lines, %d of %d bytes are done", read, all, done, total)
		}
		n, position, err := r.Read(t.Context(), make([]string, 100))
		if errors.Is(err, io.EOF) {
			return
		}
		check.OK(t, err)
		read += n
		if read == 1000 {
			saved := r.WholePosition(position)
			r.Close()
			r = open(saved)
		}
	}
}
