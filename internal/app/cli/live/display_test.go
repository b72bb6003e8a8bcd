package live

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// screen keeps what a terminal would show.
type screen struct {
	mu   sync.Mutex
	rows []string
}

var erase = regexp.MustCompile(`^\r\x1b\[(\d+)A\x1b\[J`)

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := string(p)
	if match := erase.FindStringSubmatch(text); match != nil {
		up, _ := strconv.Atoi(match[1])
		s.rows, text = s.rows[:len(s.rows)-up], text[len(match[0]):]
	}
	for line := range strings.Lines(text) {
		s.rows = append(s.rows, line)
	}
	return len(p), nil
}

func (s *screen) expect(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := strings.Join(s.rows, ""); got != want {
		t.Errorf("the screen shows\n%s\nwant\n%s", got, want)
	}
}

func TestBarShowsRowsRateAndTimeLeftOfAResumedStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		d := New(&s, func() int { return 81 })
		d.Advance("load", Progress{Rows: 2_000_000, Done: 200, Total: 1000})
		d.Begin("ask", "waiting")
		d.Advance("load", Progress{Rows: 5_000_000, Done: 500, Total: 1000})
		d.Printf("a \x1b[2Jline")
		time.Sleep(2 * time.Second)
		s.expect(t, "a \ufffd[2Jline\n⠋ load  ██████████░░░░░░░░░░ 50%  5,000,000 rows  1.5M rows/s  3s left\n⠋ ask  waiting 2.0s\n")

		resume := d.Pause()
		d.Printf("held")
		s.expect(t, "a \ufffd[2Jline\n")
		resume()
		d.Close()
		s.expect(t, "a \ufffd[2Jline\nheld\n")
	})
}

func TestRowsNeverWrap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		d := New(&s, func() int { return 9 })
		defer d.Close()
		d.Begin("注文を読む", "")
		time.Sleep(time.Second)
		s.expect(t, "⠋ 注文を\n")
	})
}

func TestPlainLinesWithoutATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s screen
		d := New(&s, nil)
		defer d.Close()
		d.Advance("load", Progress{})
		d.Advance("load", Progress{Rows: 500})
		time.Sleep(plainInterval)
		s.expect(t, "load: 500 rows  50 rows/s\n")
	})
}
