package storage

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
)

func TestReadAtFailsOnlyIfWhatItReadHasChanged(t *testing.T) {
	old := bytes.Repeat([]byte("0123456789"), 100)
	for name, c := range map[string]struct {
		content          []byte
		replaced, failed bool
	}{
		"touched":   {content: old},
		"grown":     {content: append(bytes.Clone(old), "more"...)},
		"replaced":  {content: []byte("other"), replaced: true},
		"rewritten": {content: append([]byte("x"), old[1:]...), failed: true},
		"cut":       {content: old[:900], failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "in")
			check.OK(t, os.WriteFile(path, old, 0o600))
			check.OK(t, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
			f := check.Must(watch(Entry{Name: "in", Path: path}))
			defer f.Close()
			readAll := func(from int64, fails bool) {
				var readers sync.WaitGroup
				for i := range int64(8) {
					readers.Go(func() {
						_, err := f.ReadAt(make([]byte, 50), from+50*i)
						if (err != nil) != fails || fails && fault.Find(err, fault.Stale) == nil {
							t.Errorf("reading at %d gives %v", from+50*i, err)
						}
					})
				}
				readers.Wait()
			}
			readAll(0, false)
			if c.replaced && os.Remove(path) != nil {
				t.Skip("an open file cannot be removed here")
			}
			check.OK(t, os.WriteFile(path, c.content, 0o600))
			readAll(400, c.failed)
		})
	}
}
