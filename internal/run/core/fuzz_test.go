package core_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/core"
)

var fuzzedGraphs = []string{
	"a\nb after=a fallback=c attempts=2\nc\nw await signal=go timeout=1s\non_error:\n  h",
	"each for_each concurrency=2\nbody:\n  t optional\nr race after=each\nx:\n  s sleep for=1s\ny:\n  k child",
	"a guarded\nf after=a attempts=2",
	"f",
}

// fuzzedGraph makes a function of the step f, which scripts have no word for.
func fuzzedGraph(t testing.TB, which uint8) *core.Graph {
	graph := parseGraph(t, fuzzedGraphs[int(which)%len(fuzzedGraphs)])
	for _, n := range graph.Root.Lists[core.MainList].Nodes {
		if n.ID == "f" {
			n.Kind = core.Func
		}
	}
	return graph
}

// A player is a shell whose every choice is a byte.
type player struct {
	script
	calls int
	seen  func(core.Event, *core.Step)
}

func playMoves(t testing.TB, graph *core.Graph, moves []byte) *player {
	p := &player{script: script{TB: t, graph: graph, now: epoch}}
	p.begin(nil)
	for pair := range slices.Chunk(moves[:len(moves)&^1], 2) {
		p.move(pair[0], int(pair[1]))
	}
	return p
}

func (p *player) begin(inherited []byte) {
	p.run, p.frames = new(core.Run), nil
	p.run.Init(p.graph)
	p.feed(core.Input{Kind: core.Start, Inherited: inherited}, core.Input{Kind: core.Admit})
}

func (p *player) feed(inputs ...core.Input) {
	fx := core.Effects{Seen: p.seen}
	for _, in := range inputs {
		in.At = p.now
		if p.run.Apply(&in, &fx) != nil {
			break
		}
	}
	if len(fx.Frame) > 0 {
		p.frames = append(p.frames, fx.Frame)
	}
}

func (p *player) move(verb byte, choice int) {
	p.now += core.Time(time.Millisecond)
	steps := slices.Collect(p.run.All())
	id := steps[choice%len(steps)].ID()
	switch verb % 20 {
	case 0:
		p.feed(core.Input{Kind: core.Signal, Name: "go", Data: []byte("1")})
	case 1:
		p.feed(core.Input{Kind: core.Cancel, Name: []string{"", core.Abandon}[choice%2]})
	case 2:
		p.feed(core.Input{Kind: core.Retry, Fresh: choice%2 == 1}, core.Input{Kind: core.Admit})
	case 3:
		p.run = p.replay(p.graph)
		p.feed(core.Input{Kind: core.Idled}, core.Input{Kind: core.Recover})
	case 4:
		if inherited, err := p.run.Legacy(id, p.graph); err == nil {
			p.begin(inherited.Data)
		}
	case 5:
		p.feed([]core.Input{{Kind: core.Unwind}, {Kind: core.Skip, Name: id}}[choice%2])
	case 6:
		if _, err := p.run.Repeatable(id); err == nil {
			revision := &core.Revision{Seq: p.run.Seq(), Again: []string{id}}
			if choice >= 128 {
				revision.Shape = p.graph.Shape()
			}
			p.feed(core.Input{Kind: core.Retry, Revision: revision})
			p.run.Bind(p.graph)
			p.feed(core.Input{Kind: core.Admit})
		}
	default:
		owed := slices.DeleteFunc(p.run.Owed(), func(c core.Command) bool { return c.Kind == core.Stop })
		if len(owed) > 0 {
			p.feed(p.answer(owed[int(verb/20)%len(owed)], choice))
		}
	}
}

func (p *player) answer(c core.Command, choice int) core.Input {
	in := core.Input{Kind: core.Return, Step: c.Step.Ref(), Data: []byte("true")}
	switch kind := c.Step.Node.Kind; {
	case c.Kind == core.SetTimer:
		in.Kind, in.Due = core.Fire, c.Due
	case kind == core.Root:
		in.Data = []byte(`[{"id":"undo_a","rules":{"of":"a"}},{"id":"undo_k","kind":10}]`)
	case choice%16 == 0:
		in.Err = &core.Stall{Reason: "other code"}
	case choice%4 == 0:
		in.Err = &core.CodedError{Code: "E1", Text: "it failed"}
	case kind == core.ForEach:
		in.Data = []byte(`[1,"]"]`)
	case kind == core.Func && choice%8 != 1:
		p.calls++
		calls := []core.Call{
			{Kind: core.Task}, {Kind: core.Patch}, {Kind: core.Child},
			{Kind: core.Sleep, Rules: &core.CallRules{Duration: time.Second}},
			{Kind: core.Await, Rules: &core.CallRules{Signal: "go"}},
		}
		call := calls[choice%len(calls)]
		call.ID = fmt.Sprint("call", p.calls)
		in.Turn = &core.Turn{Calls: []core.Call{call}, Again: choice%3 == 0}
	}
	if choice >= 128 && c.Kind == core.Execute {
		in.Undo = core.Undoable
	}
	return in
}

// readAll asks of a run what its status, a retry and a fork do.
func readAll(r *core.Run, graph *core.Graph) string {
	text := dump(r) + fmt.Sprintln(r.Stalled(), r.FailureCode(), r.MayUndo(), r.UndoTrouble(), r.CheckRetry(""), len(r.Owed()))
	for s := range r.All() {
		inherited, err := r.Legacy(s.ID(), graph)
		text += fmt.Sprintln(s.Order(), s.Inherited(), s.IsUndoable(), s.EarlierErrors(), s.Elapsed(), string(inherited.Data), err)
	}
	return text
}

// eventsOf cuts off the version and the count of earlier events.
func eventsOf(frame []byte) []byte {
	_, size := binary.Varint(frame[1:])
	return frame[1+size:]
}

// The frames of any run replay to the state that wrote them. Any events after them are refused, or give a run that can be read.
func FuzzFrames(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	seen := map[core.EventKind]bool{}
	for round := range 200 {
		p, moves := playMoves(f, fuzzedGraph(f, uint8(round)), nil), []byte{}
		p.seen = func(e core.Event, _ *core.Step) { seen[e.Kind] = true }
		// A seed stops short of each kind of event once, and has the frame with it to follow.
		for range 20 {
			known, verb, choice := len(seen), byte(random.Uint32()), byte(random.Uint32())
			p.move(verb, int(choice))
			if len(seen) > known {
				f.Add(uint8(round), moves, eventsOf(p.frames[len(p.frames)-1]))
			}
			moves = append(moves, verb, choice)
		}
	}
	for kind := core.RunIdled; kind <= core.StepInherited; kind++ {
		if !seen[kind] {
			f.Errorf("no seed has %v", kind)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, moves, events []byte) {
		graph := fuzzedGraph(t, which)
		p := playMoves(t, graph, moves[:min(len(moves), 80)])
		run := p.replay(graph)
		if live, replayed := readAll(p.run, graph), readAll(run, graph); live != replayed {
			t.Fatalf("the run is:\n%s\nbut replays as:\n%s", live, replayed)
		}
		frame := append(binary.AppendVarint([]byte{2}, run.Seq()), events...)
		if err := run.Replay(frame, nil); err != nil {
			if !errors.Is(err, core.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if !core.SameEvents(frame, frame) {
			t.Fatal("the frame differs from itself")
		}
		readAll(run, graph)
	})
}

func TestBindLeavesCallsAlone(t *testing.T) {
	graph := fuzzedGraph(t, 3)
	p := playMoves(t, graph, nil)
	p.feed(core.Input{Kind: core.Return, Step: p.step("f").Ref(), Turn: &core.Turn{Calls: []core.Call{{ID: "x"}}}})
	before := dump(p.run)
	p.run.Bind(graph)
	if after := dump(p.run); after != before || p.step("f.x").Counterpart(graph) != nil {
		t.Errorf("the run was:\n%s\nand is:\n%s", before, after)
	}
}
