package stream

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/millrace/millrace/codec"
)

// Windows says how [Window] divides time.
type Windows struct {
	size, every, gap time.Duration
	mistake          error
}

// Tumbling windows follow each other without gap or overlap, counted from the Unix epoch.
func Tumbling(size time.Duration) Windows {
	return Windows{size: size, every: size, mistake: windowSpan("Tumbling", size)}
}

// Sliding windows start at each multiple of every, counted from the Unix
// epoch. They overlap, and an item is folded into each that it lies in.
func Sliding(size, every time.Duration) Windows {
	w := Windows{size: size, every: every}
	w.mistake = errors.Join(windowSpan("Sliding", size), windowSpan("Sliding", every))
	if w.mistake == nil && (every > size || size/every > maxOverlap) {
		w.mistake = fmt.Errorf("sliding windows of %v cannot start every %v; "+
			"the step must be from 1/%d of the size to all of it", size, every, maxOverlap)
	}
	return w
}

// Session windows last while the items of a key come less than gap apart. A
// session starts at its first item and ends gap after its last.
func Session(gap time.Duration) Windows {
	return Windows{gap: gap, mistake: windowSpan("Session", gap)}
}

const (
	maxOverlap = 100_000
	// maxSpan and the range of event times keep sums of nanoseconds within 64 bits.
	maxSpan                       = 10 * 366 * 24 * time.Hour
	firstEventYear, lastEventYear = 1700, 2239
	beforeAll, afterAll           = math.MinInt64, math.MaxInt64
)

var (
	firstEventTime = time.Date(firstEventYear, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	lastEventTime  = time.Date(lastEventYear+1, 1, 1, 0, 0, 0, 0, time.UTC).Unix() - 1
)

func windowSpan(what string, d time.Duration) error {
	if d > maxSpan {
		return fmt.Errorf("%s takes at most ten years, not %v", what, d)
	}
	return positive(what, d)
}

// ErrLate is the error of an item that came too late for its window; see [EventTime].
var ErrLate = errors.New("the item is late")

// EventTime makes [Window] go by the items' own times rather than the clock.
// The stream's time is then the latest that it has seen, less lateness, and a
// window closes when that reaches its end.
//
// An item fails with [ErrLate] if a window that it lies in has closed or, for
// sessions, if it is older than the stream's time.
func EventTime[T any](timeOf func(T) time.Time, lateness time.Duration) Option {
	return Option{"EventTime", optEventTime, func(s *settings) error {
		s.eventTime, s.lateness = timeOf, lateness
		if timeOf == nil {
			return errors.New("the function given to EventTime is nil")
		}
		if lateness == 0 {
			return nil
		}
		return windowSpan("a lateness", lateness)
	}}
}

// Windowed is the fold of one key's items from Start up to, but not including, End.
type Windowed[K comparable, S any] struct {
	Key   K         `json:"key"`
	Start time.Time `json:"start"` // in UTC
	End   time.Time `json:"end"`
	Value S         `json:"value"`
}

// Window folds the items of each key and window, starting from the zero S, and
// streams each fold when its window closes: by the clock, by [EventTime], or at
// the end of input. Windows come in order of their ends, and one with no items
// does not come. It takes [Encoding] and, for late items, [SkipErrors] and
// [DeadLetter].
func Window[A any, K comparable, S any](
	s Stream[A], windows Windows, key func(A) K, fold func(S, A) S, opts ...Option,
) Stream[Windowed[K, S]] {
	n := newNode("window", opts, optEventTime|optReject|optEncoding, s.node)
	n.require(key != nil && fold != nil, nilFunction)
	n.require(windows != Windows{}, "its Windows is the zero value; use Tumbling, Sliding or Session")
	n.refuse(windows.mistake)
	if n.eventTime == nil {
		n.boundary = timerBoundary
		n.require(!n.skip && n.deadLetter == nil, "no item is late without EventTime; remove SkipErrors or DeadLetter")
	}
	return streamOf[Windowed[K, S]](n, func(s *stage) {
		folding := &folding[A, K, S]{
			stage: s, key: key, fold: fold, emit: output[Windowed[K, S]](s),
			keys: keyEncodingFor[K](s), values: encodingFor[S](s), now: beforeAll,
		}
		var open openWindows[A]
		if windows.gap > 0 {
			open = newSessions(folding, int64(windows.gap))
		} else {
			open = &panes[A, K, S]{folding: folding, size: int64(windows.size), every: int64(windows.every)}
		}
		folding.keepWindows(windows, open)
		s.holding = func() bool { return open.nextEnd() != afterAll }
		s.flush = func() { folding.advance(open, afterAll) }
		if s.eventTime == nil {
			folding.byClock(open)
		} else {
			folding.byEventTime(open)
		}
	})
}

// openWindows are the windows that have items and have not closed. Times are
// nanoseconds since the Unix epoch.
type openWindows[A any] interface {
	tooLate(at int64) bool
	add(at int64, item A)
	// closeDue emits the windows that the stream's time has reached.
	closeDue() bool
	// nextEnd is when closeDue may next have work, or afterAll if nothing is open.
	nextEnd() int64
	save(e *codec.Encoder, full bool)
	// restore also forgets the windows that the stream's time has reached.
	restore(*codec.Decoder)
}

// folding is what all kinds of window share.
type folding[A any, K comparable, S any] struct {
	stage   *stage
	key     func(A) K
	fold    func(S, A) S
	emit    func(Windowed[K, S]) bool
	keys    encoding[K]
	values  encoding[S]
	now     int64 // the stream's time
	changed bool  // since the last checkpoint
}

func (f *folding[A, K, S]) advance(open openWindows[A], to int64) bool {
	f.now, f.changed = max(f.now, to), true
	return open.closeDue()
}

func (f *folding[A, K, S]) close(key K, start, end int64, value S) bool {
	wanted := f.emit(Windowed[K, S]{key, time.Unix(0, start).UTC(), time.Unix(0, end).UTC(), value})
	f.stage.lane.current = f.stage.id
	return wanted
}

func (f *folding[A, K, S]) byClock(open openWindows[A]) {
	s := f.stage
	setAlarm := func() {
		s.alarm = time.Time{}
		if open.nextEnd() != afterAll {
			s.alarm = time.Unix(0, open.nextEnd())
		}
	}
	s.restored = setAlarm
	s.onAlarm = func() bool {
		defer setAlarm()
		return f.advance(open, time.Now().UnixNano())
	}
	acceptWithTimer(s, func(m *meter) func(A) bool {
		return func(item A) bool {
			if !f.advance(open, time.Now().UnixNano()) {
				return false
			}
			if m.enter() {
				defer m.stop(m.start())
			}
			open.add(f.now, item)
			setAlarm()
			return true
		}
	})
}

func (f *folding[A, K, S]) byEventTime(open openWindows[A]) {
	s, m := f.stage, f.stage.input()
	timeOf, failed := typedOption[func(A) time.Time](s, "EventTime", s.eventTime), onFailure(s, rejecter[A](s))
	add := func(item A) error {
		if m.enter() {
			defer m.stop(m.start())
		}
		t := timeOf(item)
		if seconds := t.Unix(); seconds < firstEventTime || seconds > lastEventTime {
			return fmt.Errorf("an item's time is %v, and must lie in the years %d to %d",
				t, firstEventYear, lastEventYear)
		}
		at := t.UnixNano()
		if open.tooLate(at) {
			return fmt.Errorf("%w: its time is %v and the stream's is %v; "+
				"allow more lateness, or add SkipErrors or DeadLetter",
				ErrLate, t.UTC(), time.Unix(0, f.now).UTC())
		}
		f.now = max(f.now, at-int64(s.lateness))
		open.add(at, item)
		return nil
	}
	accept(s, func(item A) bool {
		if err := add(item); err != nil {
			return failed(item, err)
		}
		return f.advance(open, f.now)
	})
}

func (f *folding[A, K, S]) keepWindows(windows Windows, open openWindows[A]) {
	shape := []time.Duration{windows.size, windows.every, windows.gap}
	f.stage.save = func(e *codec.Encoder, full bool) {
		if !full && !f.changed {
			return
		}
		f.changed = false
		for _, span := range shape {
			e.WriteVarint(int64(span))
		}
		e.WriteVarint(f.now)
		open.save(e, full)
	}
	f.stage.restore = func(d *codec.Decoder) {
		for _, span := range shape {
			if d.ReadVarint() != int64(span) {
				d.Fail(errors.New("it was made with other windows; " +
					"use the same ones, or remove the checkpoint to start again"))
				return
			}
		}
		f.now = d.ReadVarint()
		open.restore(d)
	}
}
