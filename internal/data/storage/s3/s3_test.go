package s3

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/internal/testutil/testserver"
	"github.com/millrace/millrace/policy"
	"github.com/millrace/millrace/stream"
)

// TestMain keeps the tests from the AWS settings of whoever runs them.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

func configOf(b *testserver.Bucket) Config {
	return Config{Endpoint: b.Endpoint, AccessKey: b.AccessKey, SecretKey: b.SecretKey}
}

func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data) // it never fails
	return data
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// through returns settings that reach a bucket by way of a handler, which is given the way on.
func through(t *testing.T, b *testserver.Bucket, handle func(http.ResponseWriter, *http.Request, http.Handler)) Config {
	config, proxy := configOf(b), httputil.NewSingleHostReverseProxy(check.Must(url.Parse(b.Endpoint)))
	config.Endpoint = serve(t, func(w http.ResponseWriter, r *http.Request) { handle(w, r, proxy) })
	return config
}

func list(t *testing.T, config Config, pattern string) (storage.Storage, []storage.Entry, error) {
	s := config.Storage()
	entries, err := s.List(t.Context(), storage.Search{
		Pattern: pattern, Extension: "csv", Skip: func(path string) bool { return strings.HasSuffix(path, "/out.csv") },
	})
	return s, entries, err
}

func open(t *testing.T, config Config, path string) storage.File {
	s, entries, err := list(t, config, path)
	check.OK(t, err)
	f, err := s.Open(t.Context(), entries[0])
	check.OK(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func TestGlobsAreListedOverManyPages(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	for _, key := range []string{
		"d/b.csv", "d/a.csv", "d/c+ü %20&.csv", "d/.hidden.csv", "d/out.csv", "d/e.txt", "d/f.csv/g.csv", "e/a.csv",
		"export [May]/a.csv", "export M/b.csv", "what?.csv", "whatX.csv",
	} {
		b.Put(key, []byte(key))
	}
	var laterPages atomic.Int64
	config := configOf(b)
	config.Endpoint = serve(t, func(w http.ResponseWriter, r *http.Request) { // signed anew, with pages of two
		query := r.URL.Query()
		if query.Has("list-type") {
			query.Set("max-keys", "2")
		}
		if query.Has("continuation-token") {
			laterPages.Add(1)
		}
		signed := presign(r, b, query)
		(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host, p.Out.Header = signed, "", http.Header{}
		}}).ServeHTTP(w, r)
	})
	config.Region = "us-east-1"
	for pattern, want := range map[string]string{
		"d/*.csv":            "d/a.csv d/b.csv d/c+ü %20&.csv",
		"d/c+ü %20&.csv":     "d/c+ü %20&.csv",
		"d/.*":               "d/.hidden.csv",
		"?/a.csv":            "d/a.csv e/a.csv",
		"*/*/*":              "d/f.csv/g.csv",
		"d/[b-z].*":          "d/b.csv d/e.txt",
		"export [May]/*.csv": "export [May]/a.csv",
		"what?.csv":          "what?.csv",
	} {
		s, entries, err := list(t, config, b.Path(pattern))
		var got []string
		for _, entry := range entries {
			f := check.Must(s.Open(t.Context(), entry))
			content := string(check.Must(io.ReadAll(f)))
			f.Close()
			if got = append(got, content); entry.Name != b.Path(content) {
				t.Errorf("%s holds %s", entry.Name, content)
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s gives %q and %v, want %s", pattern, got, err, want)
		}
	}
	if laterPages.Load() == 0 {
		t.Error("no listing had a second page")
	}
}

func presign(r *http.Request, b *testserver.Bucket, query url.Values) *url.URL {
	address := check.Must(url.Parse(b.Endpoint))
	address.Path, address.RawPath = r.URL.Path, r.URL.RawPath
	address.RawQuery = query.Encode()
	request := http.Request{Method: r.Method, URL: address, Header: http.Header{}}
	return signer.PreSignV4(request, b.AccessKey, b.SecretKey, "", "us-east-1", 60).URL
}

// A droppingWriter breaks its connection once so many bytes have gone.
type droppingWriter struct {
	http.ResponseWriter
	left int
}

func (w *droppingWriter) Write(data []byte) (int, error) {
	if w.left -= len(data); w.left < 0 {
		panic(http.ErrAbortHandler)
	}
	return w.ResponseWriter.Write(data)
}

func TestReadingGoesOnAfterDroppedConnections(t *testing.T) {
	t.Parallel()
	b, data := testserver.S3(t), noise(3<<20, 1)
	b.Put("a", data)
	var requests atomic.Int64
	f := open(t, through(t, b, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1)%4 == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(&droppingWriter{w, 1 << 20}, r)
	}), b.Path("a"))
	if got, err := io.ReadAll(f); err != nil || !bytes.Equal(got, data) {
		t.Errorf("read %d bytes of %d: %v", len(got), len(data), err)
	}
}

func TestAReplacedObjectFailsItsReader(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	b.Put("a", noise(2<<20, 1))
	inOrder, atOffsets := open(t, configOf(b), b.Path("a")), open(t, configOf(b), b.Path("a"))
	check.Must(io.CopyN(io.Discard, inOrder, 2<<20-1))
	b.Put("a", noise(2<<20, 2))
	_, err := io.ReadAll(inOrder)
	_, errAt := atOffsets.ReadAt(make([]byte, 4), 1<<20)
	for _, err := range []error{err, errAt} {
		if check.Error(t, err, b.Path("a")+" was replaced"); fault.KindOf(err) != fault.Stale {
			t.Errorf("%v is not stale", err)
		}
	}
}

func TestErrorsNameCauseAndCure(t *testing.T) {
	t.Parallel()
	b := testserver.S3(t)
	b.Put("d/orders.csv", []byte("a"))
	right := configOf(b)
	answering := func(status int, body string) Config {
		config := Config{Region: "us-east-1", AccessKey: "id", SecretKey: b.SecretKey}
		config.Endpoint = serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
		return config
	}
	for _, test := range []struct {
		config     Config
		path, want string
	}{
		{right, "s3://no-such-bucket/a.csv", "there is no bucket no-such-bucket at 127.0.0.1:"},
		{right, "s3://no-such-bucket/*.csv", "create it, or check its name and endpoint"},
		{right, b.Path("d/order.csv"),
			"no such object in the bucket " + b.Name + "; check the path (did you mean orders.csv?)"},
		{right, b.Path("d/"), "is a folder; name a file, or a glob such as " + b.Path("d/*.csv")},
		{right, b.Path("d"), "is a folder; name a file, or a glob such as " + b.Path("d/*.csv")},
		{right, b.Path("*.csv"), "no object matches"},
		{right, b.Path("[.csv"), "nor a valid glob"},
		{right, "s3://*/a.csv", "cannot be the name of a bucket"},
		{right, "s3://id:" + b.SecretKey + "@bucket/a.csv", "holds no keys"},
		{Config{Endpoint: b.Endpoint, AccessKey: "who", SecretKey: b.SecretKey}, b.Path("a"),
			"does not know the access key; check access_key"},
		{Config{Endpoint: b.Endpoint, AccessKey: b.AccessKey, SecretKey: b.SecretKey + "x"}, b.Path("a"),
			"the secret key is wrong; check secret_key"},
		{Config{Endpoint: b.Endpoint, Credentials: Anonymous}, b.Path("d/orders.csv"), "denied to the public; give access_key"},
		{Config{Endpoint: b.Endpoint}, b.Path("a"), "there are no credentials for S3"},
		{Config{Endpoint: b.Endpoint, AccessKey: "id"}, b.Path("a"), "give both access_key and secret_key"},
		{Config{Endpoint: "http://id:" + b.SecretKey + "@127.0.0.1"}, b.Path("a"), "not a bare address"},
		{Config{Endpoint: b.Endpoint[len("http://"):], Credentials: Anonymous}, b.Path("a"), "begin its address with http://"},
		{
			answering(400, "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-north-1</Region></Error>"),
			b.Path("a"), "is in another region; set region to eu-north-1",
		},
		{answering(400, "<Error><Code>Odd</Code><Message>not "+b.SecretKey+"</Message></Error>"), b.Path("a"),
			"answered Odd: not ***"},
	} {
		_, _, err := list(t, test.config, test.path)
		if check.Error(t, err, test.want); strings.Contains(err.Error(), b.SecretKey) {
			t.Errorf("the secret shows in %q", err)
		}
	}
	if _, _, err := list(t, right, b.Path("none")); !errors.Is(err, fs.ErrNotExist) || !policy.IsPermanent(err) {
		t.Errorf("a missing object gives %#v", err)
	}
	reader := Config{Endpoint: b.Endpoint, AccessKey: b.ReaderKey, SecretKey: b.SecretKey}
	_, err := reader.Storage().Create(t.Context(), storage.Target{Path: b.Path("out.csv")}, stream.Resume{})
	check.Error(t, err, "cannot write "+b.Path("out.csv")+": access is denied", "what these credentials may do")
}

func TestTheStoreMayCorrectADefaultRegion(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-1")
	config := Config{AccessKey: "id", SecretKey: "secret", Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/") {
			w.WriteHeader(http.StatusMovedPermanently)
		}
	})}
	_, _, err := list(t, config, "s3://bucket/a.csv")
	check.OK(t, err)
	config.Region = "us-west-2"
	_, _, err = list(t, config, "s3://bucket/a.csv")
	check.Error(t, err, "set region to eu-north-1")
}

func TestWhereCredentialsComeFrom(t *testing.T) {
	var signed atomic.Value
	store := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
		parts := append(strings.Split(scope, "/"), "", "")
		signed.Store(strings.TrimSpace(fmt.Sprint(parts[0], " ", parts[2], " ", r.Header.Get("X-Amz-Security-Token"))))
		w.Header().Set("Last-Modified", "Mon, 02 Jan 2006 15:04:05 GMT")
	})
	var roleRequests atomic.Int64
	role := serve(t, func(w http.ResponseWriter, r *http.Request) {
		roleRequests.Add(1)
		if strings.HasSuffix(r.URL.Path, "/token") || strings.HasSuffix(r.URL.Path, "credentials/") {
			fmt.Fprint(w, "name")
			return
		}
		fmt.Fprint(w, `{"Code":"Success","AccessKeyId":"role","SecretAccessKey":"s","Token":"t3",`+
			`"Expiration":"2999-01-01T00:00:00Z"}`)
	})
	dir := t.TempDir()
	for variable, content := range map[string]string{
		"AWS_CONFIG_FILE": "[default]\nregion = r1\n[profile work]\nregion = r2\n[profile assumed]\nrole_arn = a\n",
		"AWS_SHARED_CREDENTIALS_FILE": "[default]\naws_access_key_id = first\naws_secret_access_key = s\n" +
			"[work]\naws_access_key_id = second\naws_secret_access_key = s\naws_session_token = t1\n",
	} {
		t.Setenv(variable, filepath.Join(dir, variable))
		check.OK(t, os.WriteFile(os.Getenv(variable), []byte(content), 0o600))
	}
	t.Setenv("AWS_ENDPOINT_URL", store)
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", role)
	const keys = "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s AWS_SESSION_TOKEN=t2 AWS_REGION=r3"
	for _, test := range []struct {
		config          Config
		variables, want string
	}{
		{want: "first r1"},
		{variables: "AWS_PROFILE=work", want: "second r2 t1"},
		{variables: keys, want: "env r3 t2"},
		{variables: keys, config: Config{AccessKey: "given", SecretKey: "s", Region: "r4"}, want: "given r4"},
		{variables: keys, config: Config{Credentials: Anonymous}},
		{variables: keys, config: Config{Credentials: Instance}, want: "role r3 t3"},
		{variables: "AWS_CONTAINER_CREDENTIALS_FULL_URI=" + role, config: Config{Credentials: Instance}, want: "role r1 t3"},
		{variables: "AWS_PROFILE=none", want: `no credentials for S3 in AWS's variables, nor in the profile "none"`},
		{variables: "AWS_PROFILE=assumed", want: "assumes a role"},
		{variables: "AWS_ACCESS_KEY_ID=env", want: "set both, or neither"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for variable := range strings.FieldsSeq(test.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			if _, _, err := list(t, test.config, "s3://bucket/a.csv"); err != nil {
				check.Error(t, err, cmp.Or(test.want, "no error"))
			} else if signed.Load() != test.want {
				t.Errorf("the request is signed by %q", signed.Load())
			}
			if asked := roleRequests.Swap(0) > 0; asked != (test.config.Credentials == Instance) {
				t.Errorf("the machine's role was asked for: %v", asked)
			}
		})
	}
}
