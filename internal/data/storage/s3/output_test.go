package s3

import (
	"bytes"
	"compress/gzip"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/minio/minio-go/v7"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/stream"
)

// A job writes one output over many attempts.
type job struct {
	*testing.T
	storage.Output
	target   storage.Target
	resume   stream.Resume
	warnings []string
}

func newJob(t *testing.T, config Config, path, identity string) *job {
	j := &job{T: t, resume: stream.Resume{Job: identity, Durable: true}}
	j.target = storage.Target{Path: path, WorkDir: t.TempDir(), Access: storage.Access{S3: config}}
	j.target.Warn = func(text string) { j.warnings = append(j.warnings, text) }
	return j
}

// attempt begins anew from the last checkpoint. It does not close the attempt before, as a crash would not.
func (j *job) attempt() (err error) {
	if earlier, ok := j.Output.(*output); ok && earlier.sender != nil {
		_ = earlier.sender.await() // a crashed process sends no more
	}
	j.Output, err = j.target.Create(j.Context(), j.resume)
	j.resume.Reopened = true
	if err == nil && j.resume.Saved != nil {
		err = j.Commit()
	}
	return err
}

func (j *job) must(err error) {
	j.Helper()
	check.OK(j.T, err)
}

func (j *job) store(final bool) {
	j.Helper()
	token, err := j.Prepare(final)
	j.must(err)
	j.resume.Saved = token
}

func (j *job) finish() {
	j.Helper()
	j.store(true)
	j.must(j.Commit())
	j.must(j.Close())
}

func unpacked(key string, data []byte) []byte {
	var r io.Reader = bytes.NewReader(data)
	switch filepath.Ext(key) {
	case ".gz":
		r = check.Must(gzip.NewReader(r))
	case ".zst":
		r = check.Must(zstd.NewReader(r, zstd.WithDecoderConcurrency(1)))
	}
	return check.Must(io.ReadAll(r))
}

func wantBucket(t *testing.T, b *testserver.Bucket, uploads int, keys ...string) {
	t.Helper()
	if got, unfinished := b.Keys(), b.Uploads(); !slices.Equal(got, keys) || len(unfinished) != uploads {
		t.Fatalf("the bucket has %q and %d uploads, want %q and %d", got, len(unfinished), keys, uploads)
	}
}

// What an attempt writes after its checkpoint is not what the next one writes, so a part that stayed would show.
func TestAnOutputIsExactlyOnceThroughCrashes(t *testing.T) {
	for seed, key := range []string{"out", "out.gz", "out.zst"} {
		t.Run(key, func(t *testing.T) {
			t.Parallel()
			b, random := testserver.S3(t), rand.New(rand.NewPCG(uint64(seed), 0))
			j, want := newJob(t, configOf(b), b.Path(key), "job"), noise(2*firstPartSize+1000, 1)
			j.must(j.attempt())
			j.must(j.Write([]byte("before any checkpoint")))
			j.must(j.attempt())
			for turn, rest := 0, want; len(rest) > 0; turn++ {
				size := min(len(rest), 1+random.IntN(firstPartSize>>random.IntN(3)))
				j.must(j.Write(rest[:size]))
				rest = rest[size:]
				j.store(false)
				if turn%3 > 0 { // the others crash before they commit, or go on
					j.must(j.Commit())
				}
				if turn%3 == 1 {
					j.must(j.Write(noise(firstPartSize/turn+1, 2)))
					check.Must(j.Prepare(turn == 1))
				}
				if turn%3 < 2 {
					j.must(j.attempt())
				}
				if wantBucket(t, b, 1); j.Empty() || len(j.resume.Saved) > 200 {
					t.Fatalf("empty: %v, with a token of %d bytes", j.Empty(), len(j.resume.Saved))
				}
			}
			j.store(true)
			j.must(j.attempt()) // which publishes
			j.must(j.attempt())
			j.must(j.Close())
			wantBucket(t, b, 0, key)
			if got := unpacked(key, b.Get(key)); !bytes.Equal(got, want) {
				t.Errorf("the object differs: %d bytes, want %d", len(got), len(want))
			}
			if left := check.Must(os.ReadDir(j.target.WorkDir)); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		})
	}
}

func TestOutputsWithNoTail(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	for key, want := range map[string][]byte{"empty": nil, "empty.gz": nil, "empty.zst": nil,
		"one part": noise(firstPartSize, 1)} {
		j := newJob(t, configOf(b), b.Path(key), "job")
		j.must(j.attempt())
		if want != nil {
			j.must(j.Write(want))
		}
		j.store(false)
		j.must(j.attempt())
		j.finish()
		if got := unpacked(key, b.Get(key)); !bytes.Equal(got, want) {
			t.Errorf("%s has %d bytes", key, len(got))
		}
	}
}

func TestPartsGrowToHoldTerabytes(t *testing.T) {
	var total int64
	for before := range mostParts {
		total += int64(partSize(before))
	}
	if partSize(0) < 5<<20 || int64(partSize(mostParts-1)) > 5<<30 || total < 4e12 || mostParts+markPlaces > 10_000 {
		t.Errorf("parts of %d to %d bytes hold %d", partSize(0), partSize(mostParts-1), total)
	}
	full := &sender{tags: make([]string, mostParts), tail: []byte("x")}
	full.sendTail()
	check.Error(t, full.await(), "write numbered files")
}

func TestALostAnswerToCompleteIsNoFailure(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	var lost atomic.Int64
	j := newJob(t, through(t, b, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch isComplete := r.Method == http.MethodPost && r.URL.Query().Has("uploadId"); {
		case !isComplete:
			next.ServeHTTP(w, r)
		case lost.Add(1) == 1:
			next.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, "<Error><Code>NoSuchUpload</Code></Error>", http.StatusNotFound)
		}
	}), b.Path("out"), "job")
	j.must(j.attempt())
	j.must(j.Write([]byte("rows")))
	j.finish()
	if got := string(b.Get("out")); got != "rows" || lost.Load() != 2 {
		t.Errorf("got %q after %d requests", got, lost.Load())
	}
}

func TestWhatACheckpointNeedsIsMissed(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	b.Put("out", []byte("rows")) // as the job would have made it
	abort := func(j *job) { j.must(configOf(b).Abort(t.Context(), j.target, []string{"job"})) }
	tail := func(j *job) string { return j.target.Scratch(j.resume, tailName(0)) }
	for _, test := range []struct {
		final bool
		harm  func(*job)
		want  string
	}{
		{false, abort, "the unfinished upload of " + b.Path("out")},
		{true, abort, "is gone or altered"},
		{false, func(j *job) { j.must(os.Remove(tail(j))) }, "is gone or cut short"},
		{false, func(j *job) { j.must(os.WriteFile(tail(j), []byte("ROWS"), 0o600)) }, "is damaged"},
	} {
		j := newJob(t, configOf(b), b.Path("out"), "job")
		j.must(j.attempt())
		j.must(j.Write([]byte("rows")))
		j.store(test.final)
		j.must(j.Close())
		test.harm(j)
		err := j.attempt()
		if check.Error(t, err, test.want); fault.KindOf(err) != fault.Stale {
			t.Errorf("%v is not stale", err)
		}
	}
}

func TestOnlyAJobsOwnUploadsAreAborted(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	check.Must(b.Client.NewMultipartUpload(t.Context(), b.Name, "out", minio.PutObjectOptions{})) // of another program
	jobs := map[string]*job{}
	for _, identity := range []string{"first", "second", "unsaved"} {
		jobs[identity] = newJob(t, configOf(b), b.Path("out"), identity)
		jobs[identity].must(jobs[identity].attempt())
		jobs[identity].must(jobs[identity].Write([]byte(identity)))
	}
	wantBucket(t, b, 4)
	check.OK(t, jobs["unsaved"].Close())
	wantBucket(t, b, 3)
	check.OK(t, configOf(b).Abort(t.Context(), jobs["first"].target, []string{"earlier", "first"}))
	wantBucket(t, b, 2)
	jobs["second"].finish()
	if wantBucket(t, b, 1, "out"); string(b.Get("out")) != "second" {
		t.Errorf("got %q", b.Get("out"))
	}
}

func TestNumberedOutputsOfTwoJobs(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	b.Put("n-000002.csv", []byte("old"))
	one, two := newJob(t, configOf(b), b.Path("n.csv"), "one"), newJob(t, configOf(b), b.Path("n.csv"), "two")
	for _, j := range []*job{one, two} {
		j.target.Numbered, j.target.Trailer = true, "."
		j.must(j.attempt())
	}
	one.must(one.Write([]byte("a")))
	one.store(false)
	two.must(two.Write([]byte("b"))) // while the number is only claimed
	two.finish()
	one.must(one.attempt())
	one.must(one.Write([]byte("lost")))
	one.must(one.attempt())
	one.must(one.Write([]byte("c")))
	one.store(false)
	one.must(one.Commit())
	one.must(b.Client.RemoveObject(t.Context(), b.Name, "n-000005.csv", minio.RemoveObjectOptions{})) // a reader takes it
	one.must(one.attempt())
	one.must(one.Write([]byte("d")))
	one.store(false)
	b.Put("n-000006.csv", []byte("a stranger's"))
	check.Error(t, one.attempt(), "n-000006.csv has appeared", "move that object away")
	one.must(b.Client.RemoveObject(t.Context(), b.Name, "n-000006.csv", minio.RemoveObjectOptions{}))
	one.must(one.attempt())
	one.finish()

	wantBucket(t, b, 0, "n-000002.csv", "n-000003.csv", "n-000004.csv", "n-000006.csv")
	var got []string
	for _, key := range b.Keys() {
		got = append(got, string(b.Get(key)))
	}
	if strings.Join(got, " ") != "old a. b. d." || len(one.warnings) == 0 ||
		!strings.Contains(one.warnings[0], "n-000005.csv, which") {
		t.Errorf("got %q, and the warnings %q", got, one.warnings)
	}
}
