package core

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/millrace/millrace/internal/base/sealed"
)

var null = []byte("null")

// Output returns the JSON output of a completed step, or nil. That of a step
// with lists is put together from theirs on first use, and is never stored.
func (s *Step) Output() []byte {
	if s.output != nil || s.phase != Completed {
		return s.output
	}
	d := s.detail()
	switch s.Node.Kind {
	case Branch:
		if len(d.scopes) == 0 {
			s.output = fmt.Appendf(nil, `{"branch":%s,"skipped":true}`, d.argument)
		} else {
			s.output = fmt.Appendf(nil, `{"branch":%s,"output":%s}`, encode(d.scopes[0].list.Name), d.scopes[0].output())
		}
	case ForEach, While, Until:
		if s.Node.Bare {
			s.output = appendOutputs(nil, d.scopes)
		} else {
			s.output = append(appendOutputs(fmt.Appendf(nil, `{"iterations":%d,"results":`, len(d.scopes)), d.scopes), '}')
		}
	case Parallel:
		s.output = append(appendOutputs([]byte(`{"mode":"all","branches":`), d.scopes), '}')
	case Race:
		if d.decisive != nil {
			s.output = fmt.Appendf(nil, `{"mode":"race","winner":%d,"output":%s}`, d.decisive.place, d.decisive.output())
		}
	default:
		s.output = null
	}
	return s.output
}

// Result returns the outputs of a run that has succeeded, given its root, or nil.
func (s *Step) Result() []byte { return s.output }

// output returns that of the last step in the list that completed.
func (sc *Scope) output() []byte {
	for i := len(sc.steps) - 1; i >= 0; i-- {
		if s := &sc.steps[i]; s.phase == Completed && len(s.Node.covers) == 0 {
			return s.Output()
		}
	}
	return null
}

func appendOutputs(dst []byte, scopes []*Scope) []byte {
	dst = append(dst, '[')
	for i, sc := range scopes {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, sc.output()...)
	}
	return append(dst, ']')
}

func sleepOutput(d time.Duration) []byte {
	return append(strconv.AppendInt([]byte(`{"waited":`), d.Milliseconds(), 10), '}')
}

func (n *Node) signalOutput(name string, payload []byte) []byte {
	if len(payload) == 0 {
		payload = null
	}
	if n.Bare {
		return payload
	}
	return fmt.Appendf(nil, `{"signal":%s,"payload":%s}`, encode(name), payload)
}

func encode[T string | Answer](v T) []byte {
	data, _ := json.Marshal(v) // neither holds anything that JSON refuses
	return data
}

func decodeString(data []byte) (s string) {
	_ = json.Unmarshal(sealed.Shown(data), &s) // checkArgument has seen that it is a string
	return s
}

func isTrue(value []byte) bool { return string(value) == "true" }

// splitArray returns the elements of a valid JSON array, without copying them.
func splitArray(array []byte) (items [][]byte) {
	depth, start, quoted := 0, 1, false
	for i := 1; i < len(array); i++ {
		switch c := array[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case depth > 0 && (c == ']' || c == '}'):
			depth--
		case depth == 0 && (c == ',' || c == ']'):
			if item := bytes.TrimSpace(array[start:i:i]); len(item) > 0 {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}
