package engine_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// A witness notes the steps that are known to have finished, and any that runs after that.
type witness struct {
	mu       sync.Mutex
	finished map[string]bool
	repeated []string
}

func (w *witness) sawFinish(run, step string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished[run+" "+step] = true
}

func (w *witness) sawStart(run, step string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished[run+" "+step] {
		w.repeated = append(w.repeated, run+" "+step)
	}
}

// A generator makes workflows of all kinds of step, whose outputs depend on all
// that came before them and not on timing.
type generator struct {
	*rand.Rand
	witness *witness
	ids     int
}

func fixed(text string) backend.Func {
	return func(backend.Env) ([]byte, error) { return []byte(text), nil }
}

// digest sums up where the caller stands and the outputs of some steps.
func digest(ids []string) backend.Func {
	return func(env backend.Env) ([]byte, error) {
		step, _ := env.Step()
		item, _, _ := env.Iteration()
		text := fmt.Appendf(nil, "%s %s %s", step, item, env.Input())
		for _, id := range ids {
			peer, _ := env.Peek(id)
			text = fmt.Appendf(text, " %v %v %s", peer.Ancestor, peer.Phase, peer.Output)
		}
		return strconv.AppendUint(nil, uint64(crc32.ChecksumIEEE(text)), 10), nil
	}
}

func (g *generator) workflow(depth int) *backend.Definition {
	root := backend.NewRoot()
	root.Lists[core.MainList] = g.list(3+g.IntN(3), depth)
	root.Lists[core.OnCompleteList].Nodes = []*core.Node{g.task(&core.Node{ID: "hook"}, 0)}
	var all []string
	for _, n := range root.Lists[core.MainList].Nodes {
		all = append(all, n.ID)
	}
	root.Dynamic, root.Code = true, &backend.Code{Argument: digest(all)}
	return &backend.Definition{Name: g.id(), Root: root}
}

func (g *generator) id() string {
	g.ids++
	return "n" + strconv.Itoa(g.ids)
}

func (g *generator) list(length, depth int) *core.List {
	list := new(core.List)
	for range length {
		n := &core.Node{ID: g.id()}
		for _, before := range list.Nodes {
			if g.IntN(2) == 0 {
				n.After = append(n.After, before.ID)
			}
		}
		list.Nodes = append(list.Nodes, n)
		if g.fill(n, depth); g.IntN(6) == 0 {
			n.Guarded, backend.CodeOf(n).Guard = true, fixed(strconv.FormatBool(g.IntN(2) == 0))
		}
		if n.Fallback != "" {
			list.Nodes = append(list.Nodes, g.task(&core.Node{ID: n.Fallback}, 0))
		}
	}
	return list
}

// task makes n a step that keeps a checkpoint and fails its first attempts.
func (g *generator) task(n *core.Node, failures int) *core.Node {
	output, checkpoint := digest(n.After), g.IntN(3) == 0
	n.Code = &backend.Code{Run: func(env backend.Env) ([]byte, error) {
		step, attempt := env.Step()
		g.witness.sawStart(env.Header().ID, step)
		for _, id := range n.After { // what a step builds on must be durable
			if peer, _ := env.Peek(id); peer.Phase == core.Completed {
				g.witness.sawFinish(env.Header().ID, strings.TrimSuffix(step, n.ID)+id)
			}
		}
		if attempt <= failures {
			return nil, errors.New("flaky")
		}
		if checkpoint {
			if err := addCheckpoint(env); err != nil {
				return nil, err
			}
		}
		return output(env)
	}}
	return n
}

func addCheckpoint(env backend.Env) error {
	log, err := env.Checkpoints("rows").OpenLog(env, "job")
	if err != nil {
		return err
	}
	defer log.Close()
	seq := uint64(1)
	for _, err := range log.Frames(env) {
		if seq++; err != nil {
			return err
		}
	}
	return log.Append(env, seq, []byte("position"), false)
}

func (g *generator) fill(n *core.Node, depth int) {
	const always = 1000
	code, kinds := new(backend.Code), 8
	if n.Code = code; depth > 0 {
		kinds = 14
	}
	inner := func() *core.List { return g.list(1+g.IntN(2), depth-1) }
	switch g.IntN(kinds) {
	case 0:
		g.task(n, 0)
	case 1:
		g.task(n, 2).Retry = policy.Retry{Attempts: 3, Delay: time.Millisecond}
	case 2:
		g.task(n, 1) // which fails the run until that is retried
	case 3:
		g.task(n, always).Optional = true
	case 4:
		g.task(n, always).Fallback = g.id()
	case 5:
		n.Kind, n.Duration = core.Sleep, time.Duration(g.IntN(5))*time.Millisecond
	case 6:
		n.Kind, n.Signal = core.Await, n.ID
	case 7:
		n.Kind, code.Argument = core.Decision, fixed(`{"prompt":"?"}`)
	case 8:
		n.Kind, code.Argument, n.Lists = core.Branch, fixed(`"b"`), []*core.List{inner(), inner()}
		n.Lists[0].Name, n.Lists[1].Name = "a", "b"
	case 9:
		n.Kind, code.Argument, n.Lists, n.Concurrency = core.ForEach, fixed(`[1,2]`), []*core.List{inner()}, 1+g.IntN(2)
	case 10:
		n.Kind, n.Lists = core.While, []*core.List{inner()}
		code.Test = func(env backend.Env) ([]byte, error) {
			_, index, _ := env.Iteration()
			return strconv.AppendBool(nil, index < 2), nil
		}
	case 11:
		n.Kind, n.Lists = core.Parallel, []*core.List{inner(), inner()}
	case 12:
		slow := &core.Node{ID: g.id(), Kind: core.Sleep, Duration: 1000 * time.Hour}
		n.Kind, n.Lists = core.Race, []*core.List{{Nodes: []*core.Node{slow}}, {Nodes: []*core.Node{g.task(&core.Node{ID: g.id()}, 0)}}}
	case 13:
		input := digest(n.After)
		n.Kind, code.Workflow = core.Child, g.workflow(depth-1)
		code.Child = func(env backend.Env) (backend.Child, error) {
			data, err := input(env)
			return backend.Child{Definition: code.Workflow, Input: data}, err
		}
	}
}
