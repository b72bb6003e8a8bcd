package secret

import (
	"io"
	"slices"
)

// Reader is [Masker.Text] for a text of any length. It hides what m knows now.
func (m *Masker) Reader(from io.Reader) io.Reader {
	r := &maskedReader{from: from, forms: m.allHidden()}
	for _, form := range r.forms {
		r.longest = max(r.longest, len(form))
	}
	return r
}

type maskedReader struct {
	from    io.Reader
	forms   []string
	longest int

	held  []byte // it may be the start of a secret
	ready string
	err   error
}

// Read reads at most once from the source, so that a caller who watches for silence sees each sign of life.
func (r *maskedReader) Read(p []byte) (int, error) {
	if r.ready == "" && r.err == nil {
		r.fill(len(p))
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	if r.ready == "" {
		return n, r.err
	}
	return n, nil
}

func (r *maskedReader) fill(size int) {
	r.held = slices.Grow(r.held, size)
	n, err := r.from.Read(r.held[len(r.held):cap(r.held)])
	r.held, r.err = r.held[:len(r.held)+n], err
	settled := max(len(r.held)-r.longest, 0)
	if err == io.EOF { // after any other error, the rest may be half a secret
		settled = len(r.held)
	}
	found := redact(string(r.held), r.forms)
	if found.hidden != nil {
		for settled > 0 && settled < len(r.held) && found.hidden[settled] && found.hidden[settled-1] {
			settled--
		}
		found.hidden = found.hidden[:settled]
	}
	found.text = found.text[:settled]
	r.ready = found.String()
	r.held = slices.Delete(r.held, 0, settled)
}
