package spill

import "github.com/millrace/millrace/internal/data/batch"

// pieceBytes is the size past which a piece gets no further record.
const pieceBytes = 256 << 10

// A Piece is some consecutive records. Filling it must be done in turn, and so is kept
// short: the rest of the work is left to Values. The zero value is ready to use.
type Piece struct {
	unread memoryCursor
	values []string
	space  batch.Space
}

// Len returns the number of records.
func (p *Piece) Len() int { return len(p.values) + len(p.unread.entries) }

// Fill copies the next records of a cursor: no more than so many, and none at its end.
func (p *Piece) Fill(c Cursor, most int) error {
	p.refer(nil, "")
	for len(p.values) < most && len(p.space) < pieceBytes {
		_, value, ok := c.Next()
		if !ok {
			return c.Err()
		}
		p.values = append(p.values, p.space.Keep(value))
	}
	return nil
}

func (p *Piece) refer(entries []entry, records string) {
	p.unread, p.values, p.space = memoryCursor{entries: entries, records: records}, p.values[:0], p.space[:0]
}

// Values returns those of the records, until the piece is filled again. They are copied side by side:
// sorted records lie far apart, and would have left the processor's cache before each later use.
func (p *Piece) Values() []string {
	for len(p.unread.entries) > 0 {
		_, value, _ := p.unread.Next()
		p.values = append(p.values, p.space.Keep(value))
	}
	return p.values
}
