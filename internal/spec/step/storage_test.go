package step_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
)

func zipped(members files) string {
	var buf strings.Builder
	w := zip.NewWriter(&buf)
	for name, content := range members {
		check.Must(io.WriteString(check.Must(w.Create(name)), content))
	}
	check.MustOK(w.Close())
	return buf.String()
}

// serveFiles returns the address of a server that wants a signed URL.
func serveFiles(t *testing.T, served files) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "sig=S3CR3T" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, r.URL.Path, time.Time{}, strings.NewReader(served[r.URL.Path[1:]]))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func s3Of(b *testserver.Bucket) string {
	return fmt.Sprintf(`s3: {endpoint: %q, access_key: %q, secret_key: %q}`, b.Endpoint, b.AccessKey, b.SecretKey)
}

// inEveryFormat has the same rows as files and, under their names and .zip, in archives.
func inEveryFormat(t *testing.T) (stored files, want string) {
	b := newBench(t, someOrders(t, 1500))
	b.mustRun(`from: {csv: {path: in.csv, types: string}},
		to: [{csv: a.csv.gz}, {parquet: a.parquet}, {xlsx: a.xlsx}, {csv: want}]`)
	stored = files{}
	for _, name := range []string{"a.csv.gz", "a.parquet", "a.xlsx"} {
		stored[name], stored[name+".zip"] = b.read(name), zipped(files{"folder/" + name: b.read(name)})
	}
	return stored, b.read("want")
}

func TestEveryFormatResumesFromEveryStorage(t *testing.T) {
	t.Parallel()
	stored, want := inEveryFormat(t)
	for place, settingsOf := range map[string]func(t *testing.T) string{
		"local": func(*testing.T) string { return `path: %s` },
		"web":   func(t *testing.T) string { return `path: "` + serveFiles(t, stored) + `/%s?sig=S3CR3T"` },
		"s3": func(t *testing.T) string {
			bucket := testserver.S3(t)
			for name, content := range stored {
				bucket.Put(name, []byte(content))
			}
			return `path: "` + bucket.Path("%s") + `", ` + s3Of(bucket)
		},
	} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			settings := settingsOf(t)
			for name := range stored {
				format := strings.Split(name, ".")[1]
				job := fmt.Sprintf(`from: {%s: {%s, types: string}}, to: {csv: out}`, format, fmt.Sprintf(settings, name))
				b := newBench(t, stored)
				b.mustRun(job)
				wantText(t, b.read("out"), want)
				if format == "csv" {
					wantResumes(t, stored, job)
				}
			}
		})
	}
}

func TestEveryFormatIsWrittenToS3(t *testing.T) {
	t.Parallel()
	bucket := testserver.S3(t)
	for _, format := range []string{"csv", "json", "parquet", "xlsx"} {
		b := newBench(t, someOrders(t, 600))
		want := b.mustRun(fmt.Sprintf(`from: {csv: in.csv}, to: {%s: local}`, format))
		job := fmt.Sprintf(`from: {csv: in.csv}, to: {%s: {path: %q, %s}}, checkpoint_every: 1ns`,
			format, bucket.Path(format), s3Of(bucket))
		runThroughCrashes(b, job, want)
		b.env.Store = nil
		b.write("remote", string(bucket.Get(format)))
		b.mustRun(fmt.Sprintf(`from: {%s: local}, to: {jsonl: want}`, format))
		b.mustRun(fmt.Sprintf(`from: {%s: remote}, to: {jsonl: got}`, format))
		wantText(t, b.read("got"), b.read("want"))
	}
	if uploads := bucket.Uploads(); len(uploads) > 0 {
		t.Errorf("%v is left", uploads)
	}
}

func TestAGlobInS3LeavesOutTheStepsOutput(t *testing.T) {
	bucket, b := testserver.S3(t), newBench(t, nil)
	bucket.Put("a.csv", []byte("n\n1\n"))
	for range 2 {
		b.mustRun(fmt.Sprintf(`from: {csv: {path: %q, %s}}, to: {csv: {path: %q, %[2]s}}`,
			bucket.Path("*.csv"), s3Of(bucket), bucket.Path("all.csv")))
	}
	wantText(t, string(bucket.Get("all.csv")), "n\n1\n")

	// In another store, the same path is another object.
	other := *bucket
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(check.Must(url.Parse(bucket.Endpoint))))
	defer proxy.Close()
	other.Endpoint = proxy.URL
	b.mustRun(fmt.Sprintf(`from: {csv: {path: %q, %s}}, to: {csv: {path: %q, %s}}`,
		bucket.Path("*.csv"), s3Of(bucket), bucket.Path("all.csv"), s3Of(&other)))
	wantText(t, string(bucket.Get("all.csv")), "n\n1\n1\n")
}

func TestTheQueryOfAURLIsKeptNowhere(t *testing.T) {
	server := serveFiles(t, files{"a.zip": zipped(files{"x.csv": "n\n1\n2\nx\n"}), "a.txt": "one\n"})
	b, store := newBench(t, nil), &crashingStore{left: 1000}
	b.env.Store = store
	b.mustRun(`from: {csv: {path: "` + server + `/a.zip?sig=S3CR3T", metadata: true, types: int}}, to: {csv: out},
		on_bad_row: {to: {jsonl: bad}}, checkpoint_every: 1ns`)
	wantText(t, b.read("out"), lines(fmt.Sprintf("n,_file,_line|1,%s/a.zip/x.csv,2|2,%[1]s/a.zip/x.csv,3", server)))
	wantParts(t, b.read("bad"), "/a.zip/x.csv")
	b.env.Store = nil
	_, err := b.run(`from: {lines: "` + server + `/a.txt?sig=S3CR3T"}, stages: [{select: [other]}], to: {csv: out}`)
	wantError(t, err, "other")
	if kept := fmt.Sprint(err, b.read("bad"), b.notices, string(bytes.Join(store.frames, nil))); strings.Contains(kept, "S3CR3T") {
		t.Errorf("the query is in %q", kept)
	}
}

func TestAConfinedStepBringsItsOwnKeys(t *testing.T) {
	bucket := testserver.S3(t)
	bucket.Put("a.csv", []byte("n\n1\n"))
	t.Setenv("AWS_ENDPOINT_URL", bucket.Endpoint)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ACCESS_KEY_ID", bucket.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", bucket.SecretKey)
	t.Setenv("AWS_SESSION_TOKEN", "")
	b, in, out := newBench(t, files{"in.csv": "n\n2\n"}), bucket.Path("a.csv"), bucket.Path("b.csv")
	b.mustRun(fmt.Sprintf(`from: {csv: %q}, to: {csv: %q}`, in, out))

	b.env.Fence = check.Must(confine.New([]string{b.env.Dir}, nil))
	for _, job := range []string{
		fmt.Sprintf(`from: {csv: %q}, to: {csv: out}`, in),
		fmt.Sprintf(`from: {csv: {path: %q, s3: {credentials: instance}}}, to: {csv: out}`, in),
		fmt.Sprintf(`from: {csv: in.csv}, stages: [{lookup: {from: {csv: %q}, on: n}}], to: {csv: out}`, in),
		fmt.Sprintf(`from: {csv: in.csv}, to: {csv: %q}`, out),
		fmt.Sprintf(`from: {csv: in.csv}, to: {xlsx: %q}`, out),
		fmt.Sprintf(`from: {csv: in.csv}, to: {csv: out}, on_bad_row: {to: {csv: %q}}`, out),
	} {
		_, err := b.run(job)
		wantError(t, err, "may not use the AWS credentials", "give access_key and secret_key")
	}
	wantText(t, string(bucket.Get("b.csv")), "n\n1\n")
	web := serveFiles(t, files{"a.csv": "n\n3\n"})
	b.mustRun(fmt.Sprintf(`from: {csv: "%s/a.csv?sig=S3CR3T"}, to: {csv: {path: %q, %s}}`, web, out, s3Of(bucket)))
	b.mustRun(fmt.Sprintf(`from: {csv: {path: %q, %s}}, to: {csv: out}`, out, s3Of(bucket)))
	wantText(t, b.read("out"), "n\n3\n")
	_, err := b.run(`from: {csv: ../a.zip}, to: {csv: out}`)
	wantError(t, err, "leads outside")
}

func TestPlacesThatAreRefusedBeforeARun(t *testing.T) {
	const store = `endpoint: "http://127.0.0.1:1"`
	for want, job := range map[string]string{
		"but not written":   `from: {csv: a}, to: {csv: "https://127.0.0.1:1/a.csv"}`,
		"in .gz or .zst":    `from: {csv: a}, to: {csv: out.zip}`,
		"is a folder":       `from: {csv: a}, to: {csv: {path: "s3://bucket/folder/", s3: {` + store + `}}}`,
		"begin with ftp://": `from: {csv: "ftp://127.0.0.1:1/a.csv"}, to: {csv: b}`,
		"give both":         `from: {csv: {path: a, s3: {access_key: id}}}, to: {csv: b}`,
		"leave out either":  `from: {csv: {path: a, s3: {access_key: a, secret_key: b, credentials: anonymous}}}, to: {csv: b}`,
		"with no bucket":    `from: {csv: {path: a, s3: {endpoint: "http://127.0.0.1:1/bucket"}}}, to: {csv: b}`,
	} {
		var problems yamlnode.Problems
		connectors.Check(config(t, job), &problems)
		wantError(t, problems.Err(), want)
	}
}
