package steplog

import (
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/internal/run/core"
)

const (
	// A writer stores the first few writes of each period at once, and gathers the rest until it ends.
	period          = 50 * time.Millisecond
	writesPerPeriod = 16
	mostGathered    = 256 << 10
	// recordText is the text after which a record takes no further line.
	recordText = 16 << 10
)

// A Writer adds the lines of one attempt to a log. It is safe for concurrent use, and a nil one drops all.
// A log that cannot be written fails no step: the logger is told once, and a mark counts the lost lines.
type Writer struct {
	log     Log
	source  Source
	created core.Time
	logger  *slog.Logger
	bounds  bounds

	mu           sync.Mutex
	gathered     []*draft
	gatheredSize int
	timer        *time.Timer // nil unless a flush is due
	periodBegan  time.Time
	writes       int   // in this period
	stored       int64 // the attempt's bytes in the log
	lost         int   // lines, since the last that were stored
	hasWarned    bool
	isClosed     bool
}

// A draft is a record that may take further lines.
type draft struct {
	record
	text []byte // each line with its newline
}

// NewWriter returns a writer for an attempt in a run that was created at a time. It does no I/O yet.
func NewWriter(log Log, source Source, created core.Time, logger *slog.Logger) *Writer {
	return &Writer{log: log, source: source, created: created, logger: logger, bounds: usualBounds}
}

// Write adds the lines of a text, whose secrets the caller has masked.
func (w *Writer) Write(stream, level, text string) {
	if w == nil {
		return
	}
	text = Plain(text)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isClosed {
		return
	}
	now := time.Now()
	at := max(core.TimeOf(now), w.created) // see [Query.Since]; a worker's clock may be behind
	for line := range shortLines(text) {
		d := w.draftFor(at, stream, level)
		d.text = append(append(d.text, line...), '\n')
	}
	w.gatheredSize += len(text) + 1
	if now.Sub(w.periodBegan) >= period {
		w.periodBegan, w.writes = now, 0
	}
	w.writes++
	if w.writes <= writesPerPeriod || w.gatheredSize >= mostGathered {
		w.flush()
	} else if w.timer == nil {
		w.timer = time.AfterFunc(period, w.flushLater)
	}
}

func (w *Writer) draftFor(at core.Time, stream, level string) *draft {
	if n := len(w.gathered); n > 0 {
		last := w.gathered[n-1]
		isRecent := time.Duration(at-last.Time) < time.Millisecond
		if isRecent && last.Stream == stream && last.Level == level && len(last.text) < recordText {
			return last
		}
	}
	d := &draft{record: record{Time: at, Source: w.source, Stream: stream, Level: level}}
	w.gathered = append(w.gathered, d)
	return d
}

// Close stores what is left. Later lines are dropped.
func (w *Writer) Close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isClosed = true
	w.flush()
}

func (w *Writer) flushLater() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func (w *Writer) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if err := w.store(w.takeRecords()); err != nil && !w.hasWarned {
		w.hasWarned = true
		w.logger.Warn("the step goes on, but its log may lack lines: "+err.Error(), "run", w.source.Run, "step", w.source.Step)
	}
}

// takeRecords returns what is to be stored, and counts it as lost until it is.
func (w *Writer) takeRecords() (records []*record) {
	if w.lost > 0 {
		at := max(core.TimeOf(time.Now()), w.created)
		records = append(records, &record{Time: at, Source: w.source, Stream: Cut, LeftOut: w.lost})
	}
	for _, d := range w.gathered {
		d.Text = strings.TrimSuffix(string(d.text), "\n")
		records = append(records, &d.record)
		w.lost += d.lineCount()
	}
	w.gathered, w.gatheredSize = nil, 0
	return records
}

func (w *Writer) store(records []*record) error {
	if len(records) == 0 && !w.isTrimDue(0) {
		return nil
	}
	unlock, err := w.log.lock()
	if err != nil {
		return err
	}
	defer unlock()
	base, size, data, err := prepareEnd(w.log)
	if err != nil {
		return err
	}
	for _, r := range records {
		r.Position = base + size + int64(len(data))
		data = append(data, r.encode()...)
	}
	if err := w.log.add(data); err != nil {
		return err
	}
	w.lost = 0
	w.stored += int64(len(data))
	if !w.isTrimDue(size + int64(len(data))) {
		return nil
	}
	w.stored = min(w.stored, 2*w.bounds.attempt)
	return w.bounds.trim(w.log)
}

// isTrimDue lets a live attempt overshoot in proportion to the log, so that copying costs a constant for each byte.
func (w *Writer) isTrimDue(logSize int64) bool {
	allowed := 2 * w.bounds.attempt
	if !w.isClosed {
		allowed += max(allowed, logSize/2)
	}
	return w.stored > allowed || logSize > 3*w.bounds.run
}

// prepareEnd returns a log's base and size, and what must be added before a record can follow.
func prepareEnd(log Log) (base, size int64, lead []byte, _ error) {
	content, done, err := log.open()
	if err != nil {
		return 0, 0, nil, err
	}
	defer done()
	size = content.Size()
	if size < headerSize {
		return 0, size, header(0)[size:], nil
	}
	var last [1]byte
	if _, err := content.ReadAt(last[:], size-1); err != nil {
		return 0, 0, nil, err
	}
	if last[0] != '\n' { // a crash or a full disk has torn a record
		lead = []byte{'\n'}
	}
	base, err = baseOf(content)
	return base, size, lead, err
}
