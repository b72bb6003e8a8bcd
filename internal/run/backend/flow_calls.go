package backend

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/policy"
)

// ErrNoOutput means that a step has not completed.
var ErrNoOutput = errors.New("it has no output")

// TimeoutCode is the code of a call's error if that ran out of time.
const TimeoutCode = "timeout"

// A Pending is a call that a function has made.
type Pending struct {
	flow      *Flow
	place     int
	name      string
	id        string
	signal    *Signal // for a receive
	mistake   error   // for which it was not made
	read      bool    // the function has waited for it
	excused   bool    // the function need not
	cancelled bool
}

// A Signal says what a receive takes.
type Signal struct {
	Rules core.CallRules
	// Check refuses a payload that is not of the function's type.
	Check func(payload []byte) error
}

// A callError is the error of a call, as its function gets it.
type callError struct {
	error
	flow  *Flow
	place int
}

func (e *callError) Unwrap() error { return e.error }

// checkName keeps the ids of calls and undos apart.
func checkName(name string) error {
	const longest = 200
	if name == "" || len(name) > longest || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) ||
		strings.Contains(name, core.ChildMark) || strings.Contains(name, ".iter_") ||
		name == "undo" || strings.Contains(name, ".undo") {
		return fmt.Errorf(`a name needs 1 to %d bytes of text, without control characters, "~", ".iter_" or ".undo", `+
			`and cannot be "undo"`, longest)
	}
	return nil
}

// numbered tells the uses of one name apart, in the way of a loop's iterations.
func numbered(uses map[string]int, name string) string {
	before := uses[name]
	uses[name] = before + 1
	if before == 0 {
		return name
	}
	return name + ".iter_" + strconv.Itoa(before)
}

// Call makes a call, or finds it on record. With a mistake it makes none, and that is its error.
func (f *Flow) Call(name string, kind core.Kind, rules *core.CallRules, code *Code, mistake error) *Pending {
	f.enter()
	if mistake = errors.Join(mistake, checkName(name)); mistake != nil {
		return &Pending{flow: f, mistake: policy.Permanent(fmt.Errorf("call %.60q: %w", name, mistake))}
	}
	call := core.Call{ID: numbered(f.names, name), Kind: kind, Rules: rules}
	recorded := f.recorded()
	if recorded != nil && (recorded.Node.ID != call.ID || recorded.Node.Kind != kind) {
		f.Stall(differs(recorded, "it is "+describeCall(kind, call.ID)))
	}
	p := &Pending{flow: f, place: f.made, name: name, id: call.ID}
	if code != nil {
		f.codes[p.place] = callCode{call.ID, code}
		if f.onCall != nil {
			f.onCall(p.place, code)
		}
	}
	f.count(call, recorded == nil)
	return p
}

func (f *Flow) count(call core.Call, isNew bool) {
	if isNew {
		if len(f.handled) > 0 {
			if call.Rules == nil {
				call.Rules = new(core.CallRules)
			}
			call.Rules.Handled = f.handled
		}
		f.unrecorded = append(f.unrecorded, call)
	}
	f.handled = nil
	f.made++
}

// Receive is Call for a signal. If an earlier receive of that signal has lost a race
// and was not read, it takes its place, so that the other does not swallow a signal.
func (f *Flow) Receive(name string, signal *Signal, mistake error) *Pending {
	f.enter()
	for mistake == nil && len(f.outrun[name]) > 0 {
		earlier := f.outrun[name][0]
		f.outrun[name] = f.outrun[name][1:]
		if earlier.read {
			continue
		}
		earlier.Cancel()
		if _, end := f.earliest([]*Pending{earlier}); end.Phase() == core.Completed {
			earlier.signal, earlier.excused, earlier.cancelled = signal, false, false
			return earlier
		}
	}
	p := f.Call(name, core.Await, new(signal.Rules), nil, mistake)
	p.signal = signal
	return p
}

// refuse reports whether a receive has taken a payload that does not fit. If so, it waits on as a new call.
func (f *Flow) refuse(p *Pending, end *core.Step) bool {
	if p.signal == nil || end.Phase() != core.Completed {
		return false
	}
	why := p.signal.Check(end.Output())
	if why == nil {
		return false
	}
	rules := p.signal.Rules
	if started, ended := end.Times(); end.Node.Timeout > 0 {
		rules.Timeout = max(end.Node.Timeout-time.Duration(ended-started), 1)
	}
	before := len(f.unrecorded)
	again := f.Call(p.name, core.Await, &rules, nil, nil)
	if len(f.unrecorded) > before { // or else this is a replay
		_ = f.env.Warn(fmt.Sprintf("a signal was dropped, since its payload does not fit %q: %v", p.name, why))
	}
	if p.place, p.id = again.place, again.id; p.cancelled {
		f.cancels = append(f.cancels, p.place)
	}
	return true
}

// Patched reports whether the run takes the new path of that name.
func (f *Flow) Patched(name string) bool {
	f.enter()
	if err := checkName(name); err != nil {
		panic(fmt.Sprintf("workflow: Patched(%.60q): %v", name, err))
	}
	patched, known := f.patches[name]
	if known {
		return patched
	}
	id := name + ".iter_patch" // no call has such an id
	f.run.Mu.Lock()
	place := f.made
	for ; place < f.step.Calls() && !patched && f.step.CallAt(place).Node.Kind == core.Patch; place++ {
		patched = f.step.CallAt(place).Node.ID == id
	}
	isNew := !patched && place >= f.step.Calls()
	if isNew && f.run.State.IsFork() {
		isNew = !f.run.State.PassedUnpatched(f.step, id, f.callsMade())
	}
	f.run.Mu.Unlock()
	if isNew {
		f.made, patched = place, true
		f.count(core.Call{ID: id, Kind: core.Patch}, true)
	}
	if f.patches == nil {
		f.patches = map[string]bool{}
	}
	f.patches[name] = patched
	return patched
}

// callsMade returns the ids of the function's calls so far. It needs the run's lock.
func (f *Flow) callsMade() (calls []core.Call) {
	for place := range f.made - len(f.unrecorded) {
		calls = append(calls, core.Call{ID: f.step.CallAt(place).Node.ID})
	}
	return append(calls, f.unrecorded...)
}

// await is earliest, without the signals that do not fit. What it returns no longer changes.
func (f *Flow) await(calls ...*Pending) (winner int, first *core.Step) {
	for {
		if winner, first = f.earliest(calls); !f.refuse(calls[winner], first) {
			return winner, first
		}
	}
}

// earliest pauses the function until one of the calls has ended, and returns the first to have done so.
func (f *Flow) earliest(calls []*Pending) (winner int, first *core.Step) {
	for ; ; f.pause() {
		if f.made > f.wanted {
			continue
		}
		first = nil
		recorded := true
		f.run.Mu.Lock()
		for i, p := range calls {
			recorded = recorded && p.place < f.step.Calls()
			if call := endOf(f.step, p.place, f.horizon); call != nil && (first == nil || call.Order() < first.Order()) {
				winner, first = i, call
			}
		}
		f.run.Mu.Unlock()
		// In a fork, a call that is not on record yet may inherit an earlier end.
		if f.again = first != nil && !recorded && first.Inherited(); first == nil || f.again {
			continue
		}
		delete(f.codes, first.Place())
		f.lastSeen = max(f.lastSeen, first.Order())
		if first.Phase() == core.Failed && !slices.Contains(f.handled, first.Place()) {
			f.handled = append(f.handled, first.Place())
		}
		return winner, first
	}
}

// First waits for the earliest of some calls to end, and returns its index.
func (f *Flow) First(calls []*Pending) int {
	f.enter()
	if len(calls) == 0 || slices.ContainsFunc(calls, func(p *Pending) bool { return p == nil || p.flow != f }) {
		panic("workflow: First needs one or more calls of its own Flow")
	}
	winner := slices.IndexFunc(calls, func(p *Pending) bool { return p.mistake != nil })
	if winner < 0 {
		winner, _ = f.await(calls...)
	}
	for i, p := range calls {
		if p.signal != nil && p.mistake == nil && (i == winner || !p.excused) {
			f.noteRace(p, i == winner)
		}
		p.excused = i != winner
	}
	return winner
}

func (f *Flow) noteRace(p *Pending, won bool) {
	if f.outrun == nil {
		f.outrun = map[string][]*Pending{}
	}
	f.outrun[p.name] = slices.DeleteFunc(f.outrun[p.name], func(other *Pending) bool { return other == p })
	if !won {
		f.outrun[p.name] = append(f.outrun[p.name], p)
	}
}

// warnOfUnreadSignals is for a function that has succeeded. A receive that has lost a race may have taken a signal since.
func (f *Flow) warnOfUnreadSignals(env Env, run RunView, step *core.Step) {
	var names []string
	run.Mu.Lock()
	for name, losers := range f.outrun {
		if slices.ContainsFunc(losers, func(p *Pending) bool {
			end := endOf(step, p.place, math.MaxInt)
			return !p.read && end != nil && end.Phase() == core.Completed
		}) {
			names = append(names, name)
		}
	}
	run.Mu.Unlock()
	slices.Sort(names)
	for _, name := range names {
		_ = env.Warn(fmt.Sprintf("the signal %q came after its receive had lost a race, and the function has returned without it", name))
	}
}

// ID returns the call's id within its function.
func (p *Pending) ID() string { return p.id }

// Name returns the call's name, which it shares with the other turns of a loop.
func (p *Pending) Name() string { return p.name }

// Flow returns the function that has made the call.
func (p *Pending) Flow() *Flow { return p.flow }

// Wait returns the call's output once it has ended.
func (p *Pending) Wait() ([]byte, error) {
	f := p.flow
	f.enter()
	p.read = true
	if p.mistake != nil {
		return nil, p.mistake
	}
	_, call := f.await(p)
	f.run.Mu.Lock()
	defer f.run.Mu.Unlock()
	if call.Phase() == core.Completed {
		return call.Output(), nil
	}
	err := call.Failure()
	if call.Phase() == core.Skipped {
		err = fmt.Errorf("call %q was cancelled or skipped, so %w", p.id, ErrNoOutput)
	} else if core.IsTimeout(call.Err()) && core.CodeOf(err) == "" {
		err = core.RebuildError(call.Err(), TimeoutCode, policy.IsPermanent(err))
	}
	return nil, &callError{err, f, p.place}
}

// Cancel gives the call up, unless it completes first.
func (p *Pending) Cancel() {
	p.flow.enter()
	p.excused, p.cancelled = true, true
	if p.mistake == nil {
		p.flow.cancels = append(p.flow.cancels, p.place)
	}
}

// MustJoin has the function wait for the call before it succeeds, unless that has lost a race or was cancelled.
func (p *Pending) MustJoin() {
	f := p.flow
	if len(f.unjoined) == cap(f.unjoined) {
		f.unjoined = slices.DeleteFunc(f.unjoined, func(p *Pending) bool { return p.read })
		f.unjoined = slices.Grow(f.unjoined, len(f.unjoined)) // so that this is seldom done
	}
	f.unjoined = append(f.unjoined, p)
}

func (f *Flow) join() error {
	for _, p := range f.unjoined {
		if p.read || p.excused {
			continue
		}
		if _, err := p.Wait(); err != nil && !errors.Is(err, ErrNoOutput) {
			return err
		}
	}
	return nil
}
