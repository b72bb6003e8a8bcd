package step_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/spec/secret"
)

func TestSecretInACursorIsNotStoredInClear(t *testing.T) {
	const token, pages = "marigold", 60
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Query().Get("after"), token)) // 0 for the first
		next := strconv.Quote(fmt.Sprint(token, page+1))
		if page+1 == pages {
			next = "null"
		}
		fmt.Fprintf(w, `{"items": [{"page": %d}], "next": %s}`, page, next)
	}))
	defer server.Close()
	b, store := newBench(t, nil), &crashingStore{}
	progress := slowed(b, store)
	t.Setenv("MILLRACE_SECRET_TOKEN", token)
	vault := secret.New("", secret.PassphraseFromEnv)
	if _, err := vault.Get("TOKEN"); err != nil {
		t.Fatal(err)
	}
	b.env.Sealer = vault.Sealer(vault.Get)

	job := `from: {http: {url: "` + server.URL + `", items: response.body.items, next: "{'after': response.body.next}"}},
		to: {csv: out}, checkpoint_every: 1ns`
	for err := errCrash; err != nil; {
		store.left = 3 + store.crashes
		_, err = b.run(job)
		if bytes.Contains(bytes.Join(store.frames, nil), []byte(token)) || store.crashes > 100 {
			t.Fatalf("after %d crashes and %v, the checkpoints are %q", store.crashes, err, store.frames)
		}
	}
	want := "page\n"
	for page := range pages {
		want += fmt.Sprintln(page)
	}
	wantText(t, b.read("out"), want)
	if progress.ResumedFrom == 0 {
		t.Error("no attempt went on from a checkpoint")
	}
}
