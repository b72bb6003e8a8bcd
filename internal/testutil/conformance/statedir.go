package conformance

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/workflow"
)

// A hoarder is a step that leaves a file in its state folder, and fails until it is mended.
type hoarder struct {
	*world
	mended atomic.Bool

	mu      sync.Mutex
	folders []string // one for each call
}

func (h *hoarder) node() *core.Node {
	return &core.Node{ID: "hoard", Code: &backend.Code{Run: h.run}}
}

func (h *hoarder) run(env backend.Env) ([]byte, error) {
	dir := env.StateDir()
	h.mu.Lock()
	h.folders = append(h.folders, dir)
	h.mu.Unlock()
	if dir == "" {
		return nil, errBoom
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "state"), nil, 0o600); err != nil {
		return nil, err
	}
	if !h.mended.Load() {
		return nil, errBoom
	}
	return []byte("1"), nil
}

// folder returns that of a call. It skips the test on a back end that has no place for state.
func (h *hoarder) folder(call int) string {
	h.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	dir := h.folders[call]
	if h.stateless {
		equal(h.world, dir, "")
		h.SkipNow()
	}
	equal(h.world, filepath.IsAbs(dir), true)
	return dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !os.IsNotExist(err)
}

func familyOf(stepFolder string) string { return filepath.Dir(filepath.Dir(stepFolder)) }

func filesIn(dir string) (count int) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			count++
		}
		return nil
	})
	return count
}

func childNode(id string, steps ...*core.Node) *core.Node {
	inner, _ := asFile("inner", steps...)
	describe := func(backend.Env) (backend.Child, error) {
		return backend.Child{Definition: inner, Input: []byte("null")}, nil
	}
	return &core.Node{ID: id, Kind: core.Child, Code: &backend.Code{Child: describe, Workflow: inner}}
}

var stateDirTests = map[string]func(*world){
	"state lasts until a fresh retry or the run's completion": func(w *world) {
		h := &hoarder{world: w}
		_, wf := asFile("outer", childNode("sub", h.node()))
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Failed)
		first := h.folder(0)
		w.ok(run.Retry(w.ctx))
		w.ends(run, workflow.Failed)
		equal(w, h.folder(1), first)
		equal(w, filesIn(first), 1)

		w.ok(run.Retry(w.ctx, workflow.Fresh()))
		w.ends(run, workflow.Failed)
		equal(w, exists(filepath.Dir(first)), false)
		equal(w, filesIn(h.folder(2)), 1)

		h.mended.Store(true)
		w.ok(run.Retry(w.ctx))
		w.ok(run.Wait(w.ctx))
		w.until(func() bool { return !exists(familyOf(first)) })
	},

	"each element and child has its own state, which goes with the top run": func(w *world) {
		h := &hoarder{world: w}
		direct, child := h.node(), childNode("sub", h.node())
		direct.Optional, child.Optional = true, true
		loop := &core.Node{
			ID: "loop", Kind: core.ForEach, Concurrency: 1, Code: &backend.Code{Argument: value(`[1,2]`)},
			Lists: []*core.List{{InOrder: true, Nodes: []*core.Node{direct, child}}},
		}
		def, wf := asFile("outer", loop, &core.Node{ID: "wait", Kind: core.Await, Signal: "go"})
		def.Root.Lists[core.MainList].InOrder = true
		run := start(w, w.open(), wf)
		w.ends(run, workflow.Suspended)
		family := familyOf(h.folder(0))
		equal(w, filesIn(family), 4)
		w.ok(run.Signal(w.ctx, "go", nil))
		w.ok(run.Wait(w.ctx))
		w.until(func() bool { return !exists(family) })
	},

	"pruning removes the state of a cancelled run, and of no other": func(w *world) {
		h := &hoarder{world: w}
		optional := h.node()
		optional.Optional = true
		def, wf := asFile("waits", optional, &core.Node{ID: "wait", Kind: core.Await, Signal: "go"})
		def.Root.Lists[core.MainList].InOrder = true
		e := w.open()
		cancelled := start(w, e, wf)
		w.ends(cancelled, workflow.Suspended)
		w.ends(start(w, e, wf), workflow.Suspended)
		w.ok(cancelled.Cancel(w.ctx))
		w.ends(cancelled, workflow.Cancelled)
		equal(w, filesIn(h.folder(0)), 1)
		w.until(func() bool {
			_, err := e.Prune(w.ctx, time.Now().Add(time.Hour))
			w.ok(err)
			return !exists(familyOf(h.folder(0)))
		})
		equal(w, filesIn(h.folder(1)), 1)
	},
}
