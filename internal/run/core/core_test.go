package core_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/run/core"
)

func TestBadGraphsAreRefused(t *testing.T) {
	for want, nodes := range map[string][]*core.Node{
		"cycle: a -> b -> a":        {{ID: "a", After: []string{"b"}}, {ID: "b", After: []string{"a"}}},
		`two steps are called "a"`:  {{ID: "a"}, {ID: "a"}},
		`comes after "z"`:           {{ID: "a", After: []string{"z"}}},
		"an id cannot hold":         {{ID: "a.b"}},
		"a step has no id":          {{}},
		"must be another step":      {{ID: "a", Fallback: "a"}},
		"wait for each other":       {{ID: "a", Fallback: "b"}, {ID: "b", After: []string{"c"}}, {ID: "c", After: []string{"a"}}},
		"needs at least one branch": {{ID: "a", Kind: core.Race}},
		"both ignore a failure":     {{ID: "a", Optional: true, Fallback: "b"}, {ID: "b"}},
		"does not fit its nested":   {{ID: "a", Kind: core.While}},
		"can be concurrent":         {{ID: "a", Concurrency: 2}},
		"cannot be negative":        {{ID: "a", Kind: core.Sleep, Duration: -1}},
	} {
		_, err := core.NewGraph(&core.Node{Kind: core.Root, Lists: []*core.List{{Nodes: nodes}, {}, {}}}, core.ExpireFail)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNewerAndMissingFramesAreRefused(t *testing.T) {
	_, s := play(t, "testdata/diamond.txt")
	var run core.Run
	run.Init(s.graph)
	if err := run.Replay(append([]byte{3}, s.frames[0][1:]...), nil); !errors.Is(err, core.ErrNewer) {
		t.Errorf("a newer frame gave %v", err)
	}
	if err := run.Replay(s.frames[1], nil); !errors.Is(err, core.ErrDamaged) {
		t.Errorf("a gap gave %v", err)
	}
	if _, err := core.ParseShape([]byte(`{"version":2,"root":7}`)); !errors.Is(err, core.ErrNewer) {
		t.Errorf("a newer shape gave %v", err)
	}
}

// Whatever a changed byte makes of a journal, reading it must not panic.
func TestDamagedFramesDoNotPanic(t *testing.T) {
	refused := 0
	for _, path := range scripts(t) {
		_, s := play(t, path)
		for i, frame := range s.frames {
			for at := range frame {
				for _, bit := range []byte{1, 2, 8, 0x80} {
					s.frames[i] = bytes.Clone(frame)
					s.frames[i][at] ^= bit
					if !reads(s) {
						refused++
					}
				}
			}
			s.frames[i] = frame
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}

func reads(s *script) bool {
	var run core.Run
	run.Init(s.graph)
	for _, frame := range s.frames {
		if run.Replay(frame, nil) != nil {
			return false
		}
	}
	return dump(&run) != ""
}

func TestReplayAllocatesOnlyTheSteps(t *testing.T) {
	_, s := play(t, "testdata/diamond.txt")
	if allocs := testing.AllocsPerRun(10, func() { s.replay(s.graph) }); allocs > 3 {
		t.Errorf("%v allocations for %d events", allocs, s.run.Seq())
	}
}
