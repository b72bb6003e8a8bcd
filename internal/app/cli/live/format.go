package live

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/width"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func (t *task) row(columns int) string {
	elapsed := time.Since(t.began)
	head := fmt.Sprintf("%c %s  ", spinner[int(elapsed/frameInterval)%len(spinner)], t.id)
	if t.firstAt.IsZero() {
		return head + strings.TrimSpace(t.note+" "+Duration(elapsed.Truncate(frameInterval)))
	}
	const roomForFigures, narrowest, widest = 56, 5, 30
	if cells := min(columns-len(t.id)-roomForFigures, widest); t.last.Total > 0 && cells >= narrowest {
		full := int(t.share() * float64(cells))
		head += strings.Repeat("█", full) + strings.Repeat("░", cells-full) + " "
	}
	return head + t.figures()
}

func (t *task) share() float64 { return min(max(float64(t.last.Done)/float64(t.last.Total), 0), 1) }

// figures gives the share done, rows, rate and time left, as far as they are known.
func (t *task) figures() string {
	var parts []string
	if t.last.Total > 0 {
		parts = append(parts, fmt.Sprintf("%d%%", int(100*t.share())))
	}
	parts = append(parts, Count(t.last.Rows)+" rows")
	seconds := time.Since(t.firstAt).Seconds()
	if rows := t.last.Rows - t.first.Rows; rows > 0 && seconds > 0 {
		parts = append(parts, Rate(float64(rows)/seconds)+" rows/s")
	}
	if done, left := t.last.Done-t.first.Done, t.last.Total-t.last.Done; done > 0 && left > 0 {
		const year = 365 * 24 * 3600
		eta := time.Duration(min(seconds*float64(left)/float64(done), year) * float64(time.Second))
		parts = append(parts, max(eta.Round(time.Second), time.Second).String()+" left")
	}
	return strings.Join(parts, "  ")
}

// Rate writes a number of rows in a second.
func Rate(perSecond float64) string {
	switch {
	case perSecond >= 1e6:
		return fmt.Sprintf("%.1fM", perSecond/1e6)
	case perSecond >= 1e4:
		return fmt.Sprintf("%.0fk", perSecond/1e3)
	case perSecond >= 10:
		return fmt.Sprintf("%.0f", perSecond)
	}
	return fmt.Sprintf("%.1f", perSecond)
}

// Count writes a count with commas between the thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Duration writes a duration to a precision that suits its size.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// clip cuts text to one row, since a row that wrapped would not be erased.
func clip(text string, columns int) string {
	text = strings.NewReplacer("\n", " ", "\t", " ").Replace(Printable(text))
	for i, r := range text {
		columns--
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			columns--
		}
		if columns < 0 {
			return text[:i]
		}
	}
	return text
}
