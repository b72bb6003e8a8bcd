package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/workflow"
	"github.com/millrace/millrace/workflow/spec"
)

func TestAProgramsServerNotifies(t *testing.T) {
	bodies := make(chan string, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		bodies <- string(check.Must(io.ReadAll(r.Body)))
	}))
	defer hook.Close()
	path := filepath.Join(t.TempDir(), "settings.yaml")
	check.OK(t, os.WriteFile(path, []byte("notify: [{ webhook: '"+hook.URL+"' }]"), 0o600))
	loader := check.Must(spec.NewLoader(spec.Settings(path)))
	engine := check.Must(workflow.Open(t.Context(), workflow.Memory(), loader.EngineOption()))
	defer engine.Close()
	defer check.Must(New(engine, loader, testToken)).Close()

	file := check.Must(loader.Parse("nightly.yaml", []byte("steps: [{ id: load, action: workflow.fail, params: { reason: no rows } }]")))
	check.Must(file.Start(t.Context(), engine, nil, workflow.ID("n")))
	if body := <-bodies; !strings.Contains(body, `"error":"no rows"`) || !strings.Contains(body, `"command":"millrace show n"`) {
		t.Errorf("got %s", body)
	}
}
