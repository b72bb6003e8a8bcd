package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/base/sealed"
)

// A Question is the argument of a Decision.
type Question struct {
	Prompt      string          `json:"prompt"`
	Options     []Option        `json:"options,omitempty"` // none means free text
	Data        json.RawMessage `json:"data,omitempty"`
	TargetAgent string          `json:"target_agent,omitempty"`
	Fallback    string          `json:"fallback,omitempty"` // the choice at the deadline; without one the step fails
}

// An Option is one possible choice.
type Option struct {
	ID          string `json:"id"`
	Description string `json:"description"`
}

// An Answer is the output of a Decision.
type Answer struct {
	Choice    string          `json:"choice"`
	Reasoning string          `json:"reasoning"`
	Data      json.RawMessage `json:"data"`
	DecidedBy string          `json:"decided_by"`
	TimedOut  bool            `json:"timed_out"`
}

func (q Question) check(choice string) error {
	ids := make([]string, len(q.Options))
	for i, o := range q.Options {
		ids[i] = o.ID
	}
	switch {
	case len(ids) > 0 && !slices.Contains(ids, choice):
		return fmt.Errorf("%q is not an option; choose one of: %s", choice, strings.Join(ids, ", "))
	case choice == "":
		return fmt.Errorf("the choice is empty; answer %q", q.Prompt)
	}
	return nil
}

// Question returns what a Decision asks.
func (s *Step) Question() (q Question) {
	_ = json.Unmarshal(s.Argument(), &q) // checkArgument has decoded it before
	return q
}

// Answer returns what a Decision was answered, or nil. One whose fallback step stood in for it has none.
func (s *Step) Answer() *Answer {
	if s.Node.Kind != Decision || s.phase != Completed || s.Err() != "" {
		return nil
	}
	return ReadAnswer(s.output)
}

// ReadAnswer decodes an answer, or returns nil.
func ReadAnswer(data []byte) *Answer {
	a := new(Answer)
	if json.Unmarshal(data, a) != nil {
		return nil
	}
	return a
}

// Credit ends a sentence about a decision that has been made with who chose what. a may be nil.
func (a *Answer) Credit() string {
	switch {
	case a == nil:
		return ""
	case a.TimedOut:
		return fmt.Sprintf(": nobody answered in time, so the choice was %.200q", a.Choice)
	case a.DecidedBy == "":
		return fmt.Sprintf(": the choice was %.200q", a.Choice)
	}
	return fmt.Sprintf(": %.200q chose %.200q", a.DecidedBy, a.Choice)
}

// Asking reports whether the step is a Decision that can be answered.
func (s *Step) Asking() bool { return s.Node.Kind == Decision && s.phase == Waiting }

// SignalName returns the signal that an Await takes.
func (s *Step) SignalName() string {
	if argument := s.Argument(); argument != nil {
		return decodeString(argument)
	}
	return s.Node.Signal
}

func (s *Step) sleepEnd(now Time) Time {
	if rules := s.Node.call; rules != nil && rules.Until != 0 {
		return max(rules.Until, now)
	}
	return now.add(s.duration())
}

func (s *Step) duration() time.Duration {
	if argument := s.Argument(); argument != nil {
		ns, _ := strconv.ParseInt(string(argument), 10, 64) // likewise
		return time.Duration(ns)
	}
	return s.Node.Duration
}

// CheckQuestion says what is wrong with an encoded [Question].
func CheckQuestion(question []byte) error { return checkArgument(Decision, question) }

func checkArgument(kind Kind, value []byte) error {
	value = sealed.Shown(value)
	switch kind {
	case ForEach:
		if len(value) == 0 || value[0] != '[' {
			return fmt.Errorf("a loop needs a list to go over, not %.40s", value)
		}
	case Branch, Await:
		if len(value) == 0 || value[0] != '"' || kind == Await && len(value) == 2 {
			return fmt.Errorf("a name is needed, not %.40s", value)
		}
	case Sleep:
		if ns, err := strconv.ParseInt(string(value), 10, 64); err != nil || ns < 0 {
			return fmt.Errorf("a wait needs a duration of zero or more, not %.40s ns", value)
		}
	case Decision:
		var q Question
		if err := json.Unmarshal(value, &q); err != nil {
			return err
		}
		if err := q.check(q.Fallback); q.Fallback != "" && err != nil {
			return fmt.Errorf("the fallback %w", err)
		}
	}
	return nil
}

// signal hands the payload to the step that has waited longest, or keeps it.
func (r *Run) signal(in *Input) {
	name, sent := in.Name, cmp.Or(in.Sent, in.At)
	r.emit(&r.root, Event{Kind: SignalReceived, Text: name, Data: in.Data})
	box := r.mailboxes.find(name)
	for _, s := range box.waiters {
		if s.phase == Waiting && (s.wake == 0 || sent <= s.wake) && s.SignalName() == name {
			if s.IsCall() && in.Sent != 0 {
				r.fireBefore(s.Parent(), sent)
			}
			r.settle(s, Event{Kind: StepCompleted})
			return
		}
	}
	r.warnIfUntaken(box)
}

func (r *Run) decide(id string, answer []byte, sent Time) error {
	s := r.Find(id)
	switch {
	case s == nil || s.Node.Kind != Decision:
		return fmt.Errorf("there is no decision %q; %s", id, r.openDecisions())
	case s.phase == Completed:
		return fmt.Errorf("decision %q has been made already%s", id, s.Answer().Credit())
	case !s.Asking():
		return fmt.Errorf("decision %q is not being asked; %s", id, r.openDecisions())
	case s.wake != 0 && sent > s.wake:
		return fmt.Errorf("the deadline of decision %q passed at %s", id, s.wake.Std().Format(time.RFC3339))
	}
	var a Answer
	if err := json.Unmarshal(answer, &a); err != nil {
		return fmt.Errorf("decision %q: %w", id, err)
	}
	if err := s.Question().check(a.Choice); err != nil {
		return fmt.Errorf("decision %q: %w", id, err)
	}
	r.settle(s, Event{Kind: StepCompleted, Data: answer})
	return nil
}

func (r *Run) openDecisions() string {
	const most = 10
	var ids []string
	for s := range r.All() {
		if s.Asking() && len(ids) < most {
			ids = append(ids, s.ID())
		}
	}
	if len(ids) == 0 {
		return "the run is not waiting for any"
	}
	return "the run is waiting for: " + strings.Join(ids, ", ")
}
