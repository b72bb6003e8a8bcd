package server

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func TestABodyHasALimit(t *testing.T) {
	r := newRig(t)
	r.do(413, "POST runs", strings.Repeat(" ", maxBody+1)).has("17 MiB")
}

// pipes is a listener without a network, whose time a synctest bubble controls.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p pipes) Close() error   { close(p); return nil }

func (p pipes) Accept() (net.Conn, error) {
	if conn, open := <-p; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestClientsThatStallAreDroppedAndThoseThatWaitAreNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, backend: workflow.Memory(), loader: check.Must(spec.NewLoader())}
		nap := check.Must(r.loader.Parse("nap.yaml", []byte("steps: [{ id: a, type: wait, config: { duration: 10m } }]")))
		server := check.Must(New(r.openEngine(workflow.Register(nap)), r.loader, testToken))
		defer server.Close()
		listener, web := make(pipes), &http.Server{Handler: server}
		go func() { _ = web.Serve(listener) }()
		defer web.Close()
		send := func(line, body string, length int) net.Conn {
			client, conn := net.Pipe()
			listener <- conn
			fmt.Fprintf(client, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nConnection: close\r\nAccept: text/event-stream\r\n"+
				"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", line, testToken, length, body)
			synctest.Wait()
			return client
		}
		expect := func(client net.Conn, want string) {
			t.Helper()
			if got, _ := io.ReadAll(client); !strings.Contains(string(got), want) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		expect(send("POST "+api+"/runs", "{", 2), "did not arrive whole within 30s")

		start := `{"workflow": "nap", "id": "a"}`
		waiter := send("POST "+api+"/runs?wait=true", start, len(start))
		send("GET "+api+"/runs/a/events", "", 0)
		before := len(server.followers)
		time.Sleep(patience + time.Second)
		if after := len(server.followers); before != 1 || after != 0 {
			t.Errorf("a client that does not read held %d streams, and then %d", before, after)
		}
		expect(send("GET "+api+"/runs/a/events", "", 0), "event: end")
		expect(waiter, `"status":"completed"`)
	})
}
