// Package live shows a run as it goes: on a terminal, the running steps with
// progress bars under the lines so far; elsewhere, plain lines.
package live

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	frameInterval = 100 * time.Millisecond
	plainInterval = 10 * time.Second
	mostRows      = 8
)

// Progress says how far a stream step has come.
type Progress struct {
	Rows        int64
	Done, Total int64 // bytes; Total is 0 if it is not known
}

// A Display shows the steps under way at the bottom of a terminal, and lines of text above them.
//
// It is safe for concurrent use. While it is paused it writes nothing, and holds the lines back.
type Display struct {
	out   io.Writer
	width func() int // nil unless out is a terminal
	stop  chan struct{}
	done  chan struct{}

	mu     sync.Mutex
	active []*task
	drawn  int // rows of the terminal that the next frame replaces
	paused bool
	held   []string
}

// A task is a step that the display shows as under way.
type task struct {
	id, note string
	began    time.Time
	// Rate and time left count from the first report, since a resumed step does not start at zero.
	first, last Progress
	firstAt     time.Time
}

// New starts a display. width gives the terminal's columns; nil means that out is no terminal.
func New(out io.Writer, width func() int) *Display {
	d := &Display{out: out, width: width, stop: make(chan struct{}), done: make(chan struct{})}
	go d.tick()
	return d
}

func (d *Display) tick() {
	defer close(d.done)
	interval := frameInterval
	if d.width == nil {
		interval = plainInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case <-ticker.C:
		}
		d.mu.Lock()
		var lines []string
		for _, t := range d.active {
			if d.width == nil && !t.firstAt.IsZero() {
				lines = append(lines, t.id+": "+t.figures())
			}
		}
		d.write(lines)
		d.mu.Unlock()
	}
}

// Printf adds a line that stays.
func (d *Display) Printf(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.write([]string{fmt.Sprintf(format, args...)})
}

// Begin shows a step as under way, with a note such as "waiting".
func (d *Display) Begin(id, note string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.task(id).note = note
}

// Advance records a step's progress.
func (d *Display) Advance(id string, p Progress) {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.task(id)
	if t.firstAt.IsZero() || p.Rows < t.last.Rows {
		t.first, t.firstAt = p, time.Now()
	}
	t.last = p
}

func (d *Display) task(id string) *task {
	if i := slices.IndexFunc(d.active, func(t *task) bool { return t.id == id }); i >= 0 {
		return d.active[i]
	}
	d.active = append(d.active, &task{id: id, began: time.Now()})
	return d.active[len(d.active)-1]
}

// End stops showing a step.
func (d *Display) End(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active = slices.DeleteFunc(d.active, func(t *task) bool { return t.id == id })
}

// Pause clears the running steps and holds lines back, so that the terminal can
// be used for a question. It returns the function that ends the pause.
func (d *Display) Pause() (resume func()) {
	set := func(paused bool) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.paused = paused
		d.write(nil)
	}
	set(true)
	return func() { set(false) }
}

// Close leaves only the lines that stay.
func (d *Display) Close() {
	close(d.stop)
	<-d.done
	d.mu.Lock()
	defer d.mu.Unlock()
	d.active, d.paused = nil, false
	d.write(nil)
}

// write replaces the last frame by lines and a new frame, in one piece so that nothing flickers.
func (d *Display) write(lines []string) {
	var out strings.Builder
	if d.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", d.drawn)
	}
	d.drawn, d.held = 0, append(d.held, lines...)
	if !d.paused {
		for _, line := range d.held {
			out.WriteString(Printable(line) + "\n")
		}
		d.held = nil
		for _, row := range d.frame() {
			out.WriteString(row + "\n")
			d.drawn++
		}
	}
	if out.Len() > 0 {
		_, _ = io.WriteString(d.out, out.String()) // a closed terminal must not fail the run
	}
}

func (d *Display) frame() []string {
	if d.width == nil || len(d.active) == 0 {
		return nil
	}
	width := d.width() - 1 // some terminals wrap on the last column
	var rows []string
	for _, t := range d.active[:min(len(d.active), mostRows)] {
		rows = append(rows, clip(t.row(width), width))
	}
	if more := len(d.active) - mostRows; more > 0 {
		rows = append(rows, clip(fmt.Sprintf("  and %d more", more), width))
	}
	return rows
}

// Printable replaces control characters, so that data cannot steer the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
