// Package orders generates the CSV input of the orders example, at any size, for
// tests and benchmarks.
package orders

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

const (
	header    = "id,placed,customer,region,status,price,quantity,note\n"
	chunkSize = 256 << 10
)

// A value that is listed more than once is drawn more often.
var (
	regions  = []string{"north", "south", "east", "west", "central", "coast", "islands", "overseas"}
	statuses = []string{"paid", "paid", "paid", "paid", "paid", "paid", "paid", "pending", "pending", "refunded"}

	// The notes are CSV fields, already quoted where they must be.
	plainNotes  = []string{"gift wrap", "leave at the door", "call before delivery", "repeat order", "café entrance"}
	quotedNotes = []string{
		`"fragile, keep upright"`, `"ring twice, then wait"`, `"marked ""urgent"""`, `"the 27"" model, black"`,
	}
	brokenNote = "\"second floor\nask at the desk\""
)

// Write writes a header and that many orders to w. The same seed gives the same
// bytes, and a longer file starts with the shorter one. A row is about 57 bytes.
func Write(w io.Writer, rows int, seed uint64) error {
	if rows < 0 {
		return fmt.Errorf("the number of rows is %d: it cannot be negative", rows)
	}
	g := newGenerator(seed)
	buf := append(make([]byte, 0, chunkSize+256), header...)
	for i := range rows {
		if len(buf) >= chunkSize {
			if _, err := w.Write(buf); err != nil {
				return err
			}
			buf = buf[:0]
		}
		buf = g.appendRow(buf, i+1)
	}
	_, err := w.Write(buf)
	return err
}

// WriteFile is Write to a file, which it creates or replaces.
func WriteFile(path string, rows int, seed uint64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(Write(file, rows, seed), file.Close())
}

type generator struct {
	random rand.PCG
	days   [365]string
}

func newGenerator(seed uint64) *generator {
	g := new(generator)
	g.random.Seed(seed, 0)
	for i := range g.days {
		g.days[i] = time.Date(2025, time.January, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	return g
}

// below returns a number in [0, n) from the raw PCG output, which unlike the
// methods of rand.Rand is fixed by the algorithm.
func (g *generator) below(n int) int { return int(g.random.Uint64() >> 32 * uint64(n) >> 32) }

func (g *generator) pick(from []string) string { return from[g.below(len(from))] }

func (g *generator) appendRow(buf []byte, id int) []byte {
	buf = append(strconv.AppendInt(buf, int64(id), 10), ',')
	buf = append(append(buf, g.pick(g.days[:])...), ',', 'C')
	buf = append(strconv.AppendInt(buf, int64(10_000+g.below(90_000)), 10), ',')
	buf = append(append(buf, g.pick(regions)...), ',')
	buf = append(append(buf, g.pick(statuses)...), ',')
	cents := 100 + g.below(49_900)
	buf = strconv.AppendInt(buf, int64(cents/100), 10)
	buf = append(buf, '.', byte('0'+cents/10%10), byte('0'+cents%10), ',')
	buf = append(buf, byte('1'+g.below(9)), ',')
	return append(append(buf, g.note()...), '\n')
}

func (g *generator) note() string {
	switch percent := g.below(100); {
	case percent < 1:
		return brokenNote
	case percent < 13:
		return g.pick(quotedNotes)
	case percent < 52:
		return g.pick(plainNotes)
	}
	return ""
}
