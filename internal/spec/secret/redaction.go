package secret

import (
	"iter"
	"strings"
)

// leastPiece is the shortest start or end of a secret that is taken for a part of it.
const leastPiece = 12

// redaction marks all matches in a text before any is replaced, so that secrets
// which overlap leave nothing of each other.
type redaction struct {
	text   string
	hidden []bool // nil until there is a match
}

// places yields each offset at which part stands in the text.
func (r *redaction) places(part string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from++ {
			at := strings.Index(r.text[from:], part)
			from += at
			if at < 0 || !yield(from) {
				return
			}
		}
	}
}

func (r *redaction) hide(from, to int) {
	if r.hidden == nil {
		r.hidden = make([]bool, len(r.text))
	}
	for i := from; i < to; i++ {
		r.hidden[i] = true
	}
}

func (r *redaction) whole(form string) {
	marked := 0
	for at := range r.places(form) {
		r.hide(max(at, marked), at+len(form))
		marked = at + len(form)
	}
}

// ends hides what is left of form where it was cut short, or cut from the front.
func (r *redaction) ends(form string) {
	if len(form) <= leastPiece {
		return
	}
	for at := range r.places(form[:leastPiece]) {
		n := leastPiece
		for n < len(form) && at+n < len(r.text) && r.text[at+n] == form[n] {
			n++
		}
		r.hide(at, at+n)
	}
	for at := range r.places(form[len(form)-leastPiece:]) {
		end, n := at+leastPiece, leastPiece
		for n < len(form) && n < end && r.text[end-n-1] == form[len(form)-n-1] {
			n++
		}
		r.hide(end-n, end)
	}
}

// A span is a stretch of the text for which one mask stands.
type span struct{ from, to int }

func (r *redaction) spans() []span {
	var spans []span
	for i, hidden := range r.hidden {
		switch {
		case !hidden:
		case i > 0 && r.hidden[i-1]:
			spans[len(spans)-1].to++
		default:
			spans = append(spans, span{i, i + 1})
		}
	}
	return spans
}

func (r *redaction) String() string {
	if r.hidden == nil {
		return r.text
	}
	var out strings.Builder
	end := 0
	for _, span := range r.spans() {
		out.WriteString(r.text[end:span.from])
		out.WriteString(Mask)
		end = span.to
	}
	out.WriteString(r.text[end:])
	return out.String()
}
