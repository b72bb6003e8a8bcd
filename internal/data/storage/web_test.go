package storage

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/testutil/check"
)

const signature = "sig=S3CR3T*[&b=1"

var lastYear = time.Now().AddDate(-1, 0, 0)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func serveTagged(w http.ResponseWriter, r *http.Request, tag string, data []byte) {
	w.Header().Set("ETag", tag)
	http.ServeContent(w, r, "data.bin", time.Time{}, bytes.NewReader(data))
}

// A droppingWriter breaks its connection once so many bytes have gone.
type droppingWriter struct {
	http.ResponseWriter
	left int
}

func (w *droppingWriter) Write(data []byte) (int, error) {
	if w.left -= len(data); w.left < 0 {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // the client notices either way
		panic(http.ErrAbortHandler)
	}
	return w.ResponseWriter.Write(data)
}

func openOnly(t *testing.T, access Access, pattern string) (Entry, File, error) {
	store := access.For(pattern)
	entries, err := store.List(t.Context(), Search{Pattern: pattern, Extension: "csv"})
	if err != nil {
		return Entry{}, nil, err
	}
	f, err := store.Open(t.Context(), entries[0])
	if err == nil {
		t.Cleanup(func() { f.Close() })
	}
	return entries[0], f, err
}

func TestEveryKindOfWebServerGivesTheFile(t *testing.T) {
	data := noise(3*blockSize + 5)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	check.Must(packer.Write(data))
	check.OK(t, packer.Close())
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Referer() != "" || r.Header.Get("Authorization") != "" {
			t.Errorf("another host is given %v", r.Header)
		}
		serveTagged(w, r, `"1"`, data)
	})

	for name, handle := range map[string]func(w http.ResponseWriter, r *http.Request, nth int64){
		"ranges": func(w http.ResponseWriter, r *http.Request, _ int64) { serveTagged(w, r, `"1"`, data) },
		"only a time": func(w http.ResponseWriter, r *http.Request, _ int64) {
			http.ServeContent(&droppingWriter{w, 300_000}, r, "data.bin", lastYear, bytes.NewReader(data))
		},
		"made anew": func(w http.ResponseWriter, r *http.Request, nth int64) {
			http.ServeContent(w, r, "data.bin", time.Now().Add(time.Duration(nth)*time.Hour), bytes.NewReader(data))
		},
		"weak tags": func(w http.ResponseWriter, r *http.Request, nth int64) {
			serveTagged(w, r, fmt.Sprintf(`W/"%d"`, nth), data)
		},
		"drops always": func(w http.ResponseWriter, r *http.Request, _ int64) {
			serveTagged(&droppingWriter{w, 100_000}, r, `"1"`, data)
		},
		"no ranges or length": func(w http.ResponseWriter, _ *http.Request, _ int64) { _, _ = w.Write(data) },
		"no ranges, and drops": func(w http.ResponseWriter, _ *http.Request, nth int64) {
			_, _ = io.CopyBuffer(&droppingWriter{w, int(nth) * 600_000}, struct{ io.Reader }{bytes.NewReader(data)}, nil)
		},
		"ranges only at first": func(w http.ResponseWriter, r *http.Request, nth int64) {
			if nth > 1 {
				r.Header.Del("Range")
			}
			serveTagged(w, r, `"1"`, data)
		},
		"compressed unasked": func(w http.ResponseWriter, r *http.Request, _ int64) {
			w.Header().Set("Content-Encoding", "gzip")
			serveTagged(w, r, `"1"`, packed.Bytes())
		},
		"busy": func(w http.ResponseWriter, r *http.Request, nth int64) {
			if nth%3 != 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			serveTagged(w, r, `"1"`, data)
		},
		"redirects": func(w http.ResponseWriter, r *http.Request, _ int64) {
			http.Redirect(w, r, elsewhere, http.StatusFound)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			server := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); r.Method != http.MethodGet || r.URL.RawQuery != signature || password != "pass" {
					w.WriteHeader(http.StatusForbidden)
					return
				}
				handle(w, r, requests.Add(1))
			})
			access := Access{CopyDir: t.TempDir()}
			path := access.Conceal(strings.Replace(server, "//", "//me:pass@", 1) + "/a.bin?" + signature)
			entry, f, err := openOnly(t, access, path)
			check.OK(t, err)
			if want := server + "/a.bin"; path != want || entry.Name != want || f.Version().Size != int64(len(data)) {
				t.Errorf("%s is listed as %+v", path, entry)
			}
			if whole, err := io.ReadAll(f); err != nil || !bytes.Equal(whole, data) {
				t.Errorf("read %d bytes: %v", len(whole), err)
			}
			if part, err := io.ReadAll(io.NewSectionReader(f, blockSize-3, 9)); !bytes.Equal(part, data[blockSize-3:][:9]) {
				t.Errorf("read %x at an offset: %v", part, err)
			}
		})
	}
}

func TestAnEmptyWebFileIsRead(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		}
	})
	_, f, err := openOnly(t, Access{CopyDir: t.TempDir()}, server)
	check.OK(t, err)
	if whole, err := io.ReadAll(f); err != nil || len(whole) > 0 {
		t.Errorf("got %q, %v", whole, err)
	}
}

func TestAReplacedWebFileFails(t *testing.T) {
	for _, size := range []int{2 * blockSize, 2 * longestRun * blockSize} { // the first has all come by the time of the change
		data := noise(size)
		var version atomic.Int64
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			serveTagged(w, r, fmt.Sprintf(`"%d"`, version.Load()), data)
		})
		_, f, err := openOnly(t, Access{}, server+"/a.csv")
		check.OK(t, err)
		check.Must(io.CopyN(io.Discard, f, blockSize+1))
		version.Add(1)
		_, err = io.ReadAll(f)
		if check.Error(t, err, "a.csv was replaced"); fault.KindOf(err) != fault.Stale {
			t.Errorf("%v is not stale", err)
		}
	}
}

func TestWebErrorsNameTheCureAndHideTheQuery(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/denied":
			http.Error(w, r.URL.String(), http.StatusForbidden)
		case "/loop":
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
		case "/page":
			fmt.Fprint(w, "<!DOCTYPE html><html>Sign in</html>")
		case "/cut":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "a,b\n1,2\n")
		case "/mute":
			panic(http.ErrAbortHandler)
		default:
			http.NotFound(w, r)
		}
	})
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	access := Access{CopyDir: t.TempDir()}
	for address, want := range map[string]string{
		server + "/none":   "/none: the server answered 404 Not Found; check the URL",
		server + "/denied": "403 Forbidden; give a signed URL",
		server + "/loop":   "redirected more than 10 times",
		server + "/page":   "a web page; give the link that downloads",
		server + "/cut":    "closed the connection before the end",
		server + "/mute":   "closed the connection before the end",
		server + "/%zz":    "is not a valid URL",
		untrusted.URL:      "SSL_CERT_FILE",
		strings.Replace(server, "http", "https", 1): "begin its address with http://",
	} {
		_, _, err := openOnly(t, access, address+"?"+signature)
		if check.Error(t, err, want); strings.Contains(err.Error(), "S3CR3T") {
			t.Errorf("the query shows in %q", err)
		}
	}
	if left := check.Must(os.ReadDir(access.CopyDir)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}
