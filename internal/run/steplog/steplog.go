// Package steplog keeps the lines that steps print and log.
//
// A run without a parent shares one log with its descendants. The log is a header and then records, each a line of
// JSON, which writers append under a lock and readers read with none. It lies outside the journal, so printing
// costs no commit. Nothing is synced: a log outlasts its process, but its end may not outlast the machine.
//
// To stay bounded, a log is now and then replaced by a copy that lacks the middle. Each record has a position that
// the copy keeps, and so a cursor stays good.
package steplog

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/millrace/millrace/internal/run/core"
)

// The streams of lines.
const (
	Stdout = "stdout"
	Stderr = "stderr"
	// Logged lines come from the step itself, and have a level.
	Logged = "log"
	// Cut is the stream of the marks that stand for lines which were left out.
	Cut = "cut"
)

// The levels that Millrace's own lines have.
const (
	Info    = "info"
	Warning = "warning"
)

// A Log holds the lines of a run and of its descendants. It takes no room until it has one.
type Log interface {
	// lock keeps other writers out, in any process. It must be held for add and replace.
	lock() (unlock func(), err error)
	// open returns the content as it is now, which is empty if there is none.
	open() (content *io.SectionReader, done func(), err error)
	add(data []byte) error
	replace(data []byte) error
}

// A Shelf has the logs of one journal.
type Shelf interface {
	// Of returns the log to which a run writes.
	Of(run string) Log
	// Sweep removes the logs of all runs but those that are kept. It looks at the
	// logs before it asks for those, so a run that starts meanwhile loses nothing.
	Sweep(kept func() (runs []string, err error)) error
}

func topOf(run string) string {
	top, _, _ := strings.Cut(run, core.ChildMark)
	return top
}

// A Source is one attempt of a step.
type Source struct {
	Run     string `json:"r,omitempty"`
	Step    string `json:"s,omitempty"`
	Attempt int    `json:"a,omitempty"`
	// Round is [core.Step.Round], since a step that begins anew counts its attempts from 1 again.
	Round int `json:"g,omitempty"`
}

// A record is some lines that came together, or a mark. The mark of a whole run has no source.
type record struct {
	// Position grows from each record to the next.
	Position int64     `json:"p"`
	Time     core.Time `json:"t"`
	Source
	Stream  string `json:"o"`
	Level   string `json:"l,omitempty"`
	Text    string `json:"x,omitempty"`
	LeftOut int    `json:"n,omitempty"`

	stored []byte // as it was read
}

func (r *record) encode() []byte {
	data, _ := json.Marshal(r) // numbers and text
	return append(data, '\n')
}

func (r *record) lineCount() int {
	if r.Stream == Cut {
		return r.LeftOut
	}
	return strings.Count(r.Text, "\n") + 1
}

// The header has the log's base, which each replacement raises. A new record's position is that plus its offset.
const (
	headerFormat = "millrace log 1 %019d\n"
	headerSize   = int64(len("millrace log 1 \n") + 19)
)

func header(base int64) []byte { return fmt.Appendf(nil, headerFormat, base) }

var errFormat = errors.New("the log is damaged, or a newer version of Millrace wrote it")

func baseOf(content *io.SectionReader) (base int64, _ error) {
	data := make([]byte, headerSize)
	if _, err := content.ReadAt(data, 0); err != nil {
		return 0, err
	}
	if _, err := fmt.Sscanf(string(data), headerFormat, &base); err != nil {
		return 0, errFormat
	}
	return base, nil
}

// scan visits the whole records from an offset on, until visit returns false. It passes over what a crash has torn.
func scan(content *io.SectionReader, offset int64, visit func(r *record, offset int64) bool) error {
	lines := bufio.NewReaderSize(io.NewSectionReader(content, offset, content.Size()-offset), 64<<10)
	for {
		data, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		r := &record{stored: data}
		if json.Unmarshal(data, r) == nil && !visit(r, offset) {
			return nil
		}
		offset += int64(len(data))
	}
}
