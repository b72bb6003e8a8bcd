package core_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/testutil/check"
	"github.com/millrace/millrace/policy"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// TestScripts plays the files in testdata. Each has a graph, then inputs after
// "> ", each followed by the events and the commands ("!") that it gives. After
// every input the journal is replayed, and must give the same state.
func TestScripts(t *testing.T) {
	for _, path := range scripts(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, s := play(t, path)
			if got := s.out.String(); *update {
				check.OK(t, os.WriteFile(path, []byte(got), 0o644))
			} else if got != want {
				t.Errorf("the transcript differs; run with -update and read the diff. Got:\n%s", got)
			}
		})
	}
}

func scripts(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no scripts", err)
	}
	return paths
}

const epoch = core.Time(time.Hour)

type script struct {
	testing.TB
	graph  *core.Graph
	run    *core.Run
	frames [][]byte
	timers map[core.Ref]core.Time
	now    core.Time
	out    strings.Builder
}

func play(t testing.TB, path string) (string, *script) {
	data, err := os.ReadFile(path)
	check.OK(t, err)
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	head, body, _ := strings.Cut(text, "\n> ")
	s := &script{TB: t, graph: parseGraph(t, head), run: new(core.Run), timers: map[core.Ref]core.Time{}, now: epoch}
	s.run.Init(s.graph)
	s.out.WriteString(head + "\n")
	for line := range strings.Lines("> " + body) {
		if input, ok := strings.CutPrefix(line, "> "); ok {
			s.out.WriteString(line)
			s.do(append(strings.Fields(input), "", ""))
		} else if strings.HasPrefix(line, "#") {
			s.out.WriteString(line)
		}
	}
	return text, s
}

func (s *script) do(words []string) {
	verb, name, data := words[0], words[1], []byte(words[2])
	if len(data) == 0 {
		data = nil
	}
	switch verb {
	case "start":
		s.apply(core.Input{Kind: core.Start}, core.Input{Kind: core.Admit})
	case "retry":
		s.apply(core.Input{Kind: core.Retry}, core.Input{Kind: core.Admit})
	case "return":
		s.apply(core.Input{Kind: core.Return, Step: s.step(name).Ref(), Data: data})
	case "fail":
		s.apply(core.Input{Kind: core.Return, Step: s.step(name).Ref(), Err: errors.New(words[2])})
	case "refuse":
		s.apply(core.Input{Kind: core.Return, Step: s.step(name).Ref(), Err: policy.Permanent(errors.New(words[2]))})
	case "signal":
		s.apply(core.Input{Kind: core.Signal, Name: name, Data: data})
	case "decide":
		s.apply(core.Input{Kind: core.Decide, Name: name, Data: fmt.Appendf(nil, `{"choice":%q}`, data)})
	case "cancel":
		s.apply(core.Input{Kind: core.Cancel})
	case "child-waits":
		s.apply(core.Input{Kind: core.ChildWaits, Step: s.step(name).Ref()})
	case "crash":
		s.run = s.replay(s.graph)
		clear(s.timers)
		s.apply(core.Input{Kind: core.Recover})
	case "give-up":
		s.run = s.replay(s.graph)
		clear(s.timers)
		s.apply(core.Input{Kind: core.GiveUp, Step: s.step(name).Ref(), Name: words[2]}, core.Input{Kind: core.Recover})
	case "fire":
		ref := s.step(name).Ref()
		s.now = s.timers[ref]
		s.apply(core.Input{Kind: core.Fire, Step: ref, Due: s.now})
	case "output":
		fmt.Fprintf(&s.out, "  %s\n", s.step(name).Output())
	default:
		s.Fatalf("unknown input %q", verb)
	}
}

func (s *script) step(id string) *core.Step {
	if id == "run" {
		return s.run.Root()
	}
	step := s.run.Find(id)
	if step == nil {
		s.Fatalf("no step %q after:\n%s", id, &s.out)
	}
	return step
}

func (s *script) say(words ...string) {
	fmt.Fprintf(&s.out, "  %s\n", strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " "))
}

func at(t core.Time) string {
	if t == 0 {
		return ""
	}
	return "@" + time.Duration(t-epoch).String()
}

func (s *script) apply(inputs ...core.Input) {
	before := s.run.State()
	fx := core.Effects{Seen: func(e core.Event, step *core.Step) {
		detail := ""
		switch e.Kind {
		case core.ScopeOpened, core.ScopeStopping, core.ScopeClosed:
			detail = fmt.Sprint("#", e.N)
		case core.StepEvaluating:
			detail = core.Phase(e.N).String()
		case core.RunEnding:
			detail = core.State(e.N).String()
		}
		s.say(e.Kind.String(), step.ID(), detail, e.Text, string(e.Data), at(e.Due))
	}}
	for _, in := range inputs {
		in.At = s.now
		if err := s.run.Apply(&in, &fx); err != nil {
			s.say("refused:", err.Error())
			break
		}
	}
	for _, c := range fx.Commands {
		due := ""
		if c.Kind == core.SetTimer {
			s.timers[c.Step.Ref()], due = c.Due, at(c.Due)
			if c.Due == 0 {
				due = "off"
			}
		}
		s.say("!", c.Kind.String(), c.Step.ID(), due)
	}
	if state := s.run.State(); state != before {
		s.say("=", state.String())
	}
	if len(fx.Frame) > 0 {
		s.frames = append(s.frames, fx.Frame)
	}
	outline, err := core.ParseShape(s.graph.Shape())
	check.OK(s, err)
	if live, replayed := dump(s.run), dump(s.replay(outline)); live != replayed {
		s.Fatalf("after:\n%s\nthe run is:\n%s\nbut replays as:\n%s", &s.out, live, replayed)
	}
}

func (s *script) replay(graph *core.Graph) *core.Run {
	run := new(core.Run)
	run.Init(graph)
	for _, frame := range s.frames {
		check.OK(s, run.Replay(frame, nil))
	}
	return run
}

func dump(r *core.Run) string {
	text := fmt.Sprintln(r.State(), r.Seq(), r.Ended())
	for s := range r.All() {
		text += fmt.Sprintln(s.ID(), s.Phase(), s.Attempts(), s.Due(), s.Err(), string(s.Output()))
	}
	return text
}

// parseGraph reads a line for each node: its id, perhaps a kind, and settings.
// A line "name:" opens a list, whose nodes are indented by two spaces.
func parseGraph(t testing.TB, text string) *core.Graph {
	root := &core.Node{Kind: core.Root, Lists: []*core.List{{}, {}, {}}}
	onTimeout, lists, last := core.ExpireFail, []*core.List{root.Lists[core.MainList]}, []*core.Node{nil}
	for line := range strings.Lines(text) {
		words, depth := strings.Fields(line), (len(line)-len(strings.TrimLeft(line, " ")))/2
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		switch name, isList := strings.CutSuffix(words[0], ":"); {
		case name == "on_complete" || name == "on_error":
			lists = append(lists[:1], root.Lists[map[string]int{"on_complete": core.OnCompleteList, "on_error": core.OnErrorList}[name]])
		case isList:
			list := &core.List{Name: name, Default: name == "default", InOrder: true}
			last[depth].Lists, lists = append(last[depth].Lists, list), append(lists[:depth+1], list)
		case name == "run":
			if slices.Contains(words, "suspend") {
				onTimeout = core.ExpireSuspend
			}
			configure(t, root, slices.DeleteFunc(words[1:], func(w string) bool { return w == "suspend" }))
		default:
			n := &core.Node{ID: name}
			configure(t, n, words[1:])
			lists[depth].Nodes, last = append(lists[depth].Nodes, n), append(last[:min(depth, len(last))], n)
		}
	}
	graph, err := core.NewGraph(root, onTimeout)
	check.OK(t, err)
	return graph
}

func configure(t testing.TB, n *core.Node, settings []string) {
	flags := map[string]*bool{"guarded": &n.Guarded, "dynamic": &n.Dynamic, "optional": &n.Optional, "stop_at_max": &n.StopAtMax}
	for kind := range core.Root {
		if i := slices.Index(settings, kind.String()); i >= 0 {
			n.Kind, settings = kind, slices.Delete(settings, i, i+1)
		}
	}
	for _, setting := range settings {
		var err error
		switch key, value, _ := strings.Cut(setting, "="); key {
		case "after":
			n.After = strings.Split(value, ",")
		case "fallback":
			n.Fallback = value
		case "signal":
			n.Signal = value
		case "timeout":
			n.Timeout, err = time.ParseDuration(value)
		case "for":
			n.Duration, err = time.ParseDuration(value)
		case "attempts":
			n.Retry.Delay, err = time.Second, json.Unmarshal([]byte(value), &n.Retry.Attempts)
		case "concurrency":
			err = json.Unmarshal([]byte(value), &n.Concurrency)
		case "max_iter":
			err = json.Unmarshal([]byte(value), &n.MaxIter)
		default:
			*flags[key] = true
		}
		check.OK(t, err)
	}
}
