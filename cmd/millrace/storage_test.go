//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/killpoint"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/orders"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

// bucketWorkspace fills in BUCKET and KEYS.
func bucketWorkspace(t *testing.T, b *testserver.Bucket, flow string) string {
	keys := fmt.Sprintf(`s3: {endpoint: %q, access_key: %q, secret_key: %q}`, b.Endpoint, b.AccessKey, b.SecretKey)
	return workspace(t, strings.NewReplacer("BUCKET/", b.Path(""), "KEYS", keys).Replace(flow))
}

func TestKilledBetweenBuckets(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	dir := bucketWorkspace(t, b, `steps: [{id: load, type: stream, config: {checkpoint_every: 1ms,
  from: {lines: {path: "BUCKET/in.txt", KEYS}},
  to: [lines: {path: "BUCKET/out.txt", KEYS}, lines: {path: "BUCKET/parts/n.txt", numbered: true, KEYS}]}}]`)
	var want bytes.Buffer
	check.OK(t, orders.Write(&want, 250_000, 1))
	b.Put("in.txt", want.Bytes())

	random := rand.New(rand.NewPCG(3, 0))
	for _, point := range []killpoint.Point{killpoint.Prepared, killpoint.Appended, killpoint.Output, killpoint.Committed} {
		killAt(point, 1).run(t, dir, "run", "flow.yaml", "--id", "job").want(t, -1)
	}
	for finished := false; !finished; {
		cmd := command(t, dir, "run", "flow.yaml", "--id", "job")
		published := len(b.Keys())
		check.OK(t, cmd.Start())
		done := make(chan error, 1)
		go func() { done <- cmd.Wait() }()
		for len(b.Keys()) <= published+1 && len(done) == 0 { // so that each attempt gets somewhere
			time.Sleep(5 * time.Millisecond)
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		_ = cmd.Process.Kill() // the status tells
		finished = <-done == nil
		if !finished && cmd.ProcessState.Exited() {
			untrapped(t, dir, "show", "job").want(t, -1)
		}
	}

	var parts []byte
	for _, key := range b.Keys() {
		if strings.HasPrefix(key, "parts/") {
			parts = append(parts, b.Get(key)...)
		}
	}
	if whole := b.Get("out.txt"); !bytes.Equal(whole, want.Bytes()) || !bytes.Equal(parts, want.Bytes()) {
		t.Errorf("the output has %d bytes and the numbered files %d, want %d", len(whole), len(parts), want.Len())
	}
	for _, upload := range b.Uploads() { // one may have been begun in the instant before a kill
		page := check.Must(b.Client.ListObjectParts(t.Context(), b.Name, upload.Key, upload.UploadID, 0, 1))
		if page.ObjectParts != nil {
			t.Errorf("an upload of %s is left", upload.Key)
		}
	}
	check.OK(t, filepath.WalkDir(filepath.Join(dir, ".millrace"), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".partial") {
			t.Errorf("%s is left", path)
		}
		return nil
	}))
}

func TestFreshAndPruneAbortTheRunsOwnUploads(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	dir := bucketWorkspace(t, b, `steps: [{id: load, type: stream, config: {`+pacedCheck+`,
    to: {csv: {path: "BUCKET/out.csv", KEYS}}}}]`)
	s := site{T: t, dir: dir}
	uploads := func(want int) (ids string) {
		t.Helper()
		found := b.Uploads()
		if len(found) != want || b.Keys() != nil {
			t.Fatalf("the bucket has %q and %d uploads, want only %d uploads", b.Keys(), len(found), want)
		}
		for _, upload := range found {
			ids += upload.UploadID
		}
		return ids
	}
	s.write("in.csv", amounts("0"))
	s.exits(1, "positive", "run", "flow.yaml", "--id", "old")
	first := uploads(1)
	strangers := check.Must(b.Client.NewMultipartUpload(t.Context(), b.Name, "out.csv", minio.PutObjectOptions{}))
	s.exits(1, "positive", "retry", "old", "--fresh")
	if strings.Contains(uploads(2), first) {
		t.Error("starting afresh left the upload")
	}
	other := site{T: t, dir: workspace(t, string(check.Must(os.ReadFile(filepath.Join(dir, "flow.yaml")))))}
	other.write("in.csv", amounts("0"))
	other.exits(1, "positive", "run", "flow.yaml", "--id", "old")
	uploads(3)
	s.exits(0, "runs deleted: 1", "prune", "--older-than", "0s")
	if !strings.Contains(uploads(2), strangers) {
		t.Error("another program's upload was aborted")
	}
	other.write("in.csv", amounts("7"))
	other.exits(0, "going on from its checkpoint", "retry", "old")
	if got := string(b.Get("out.csv")); strings.Count(got, "\n") != 401 || !strings.Contains(got, "\n390,7") {
		t.Errorf("got %q", got)
	}
}

func TestAContradictingEndingWarnsOnce(t *testing.T) {
	t.Parallel()
	const (
		read    = "top.xlsx is read as csv, though its name has the ending .xlsx"
		written = "out.csv.gz is written as jsonl, though its name has the ending .csv"
	)
	for _, ends := range []string{
		`from: {csv: top.xlsx}, to: {jsonl: out.csv.gz}`,
		`from: {csv: "${{ 'top' }}.xlsx"}, to: {jsonl: {path: "${{ 'out.csv.gz' }}"}}`,
		`from: {csv: "t*"}, to: {jsonl: "${{ {'path': 'out.csv.gz'} }}"}`,
	} {
		s := site{T: t, dir: workspace(t, `steps: [{id: load, type: stream, config: {`+ends+`}}]`)}
		s.write("top.xlsx", "n\n1\n")
		if !strings.Contains(ends, "$") {
			untrapped(t, s.dir, "validate", "flow.yaml").want(t, 0, read, written)
		}
		said := s.exits(0, "", "run", "flow.yaml", "--quiet")
		if strings.Count(said, read) != 1 || strings.Count(said, written) != 1 {
			t.Errorf("%s says:\n%s", ends, said)
		}
	}
}
