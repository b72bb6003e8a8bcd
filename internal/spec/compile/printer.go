package compile

import (
	"bytes"
	"io"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/steplog"
	"github.com/millrace/millrace/internal/spec/secret"
)

const (
	// linePatience is how long the start of a line waits for its end, as that of a prompt or a progress bar does in vain.
	linePatience = time.Second
	// mostHeld bounds what waits because it may be a secret, of which an endless repetition has no safe cut.
	mostHeld = 1 << 20
)

// log adds a line of the step's own to its log.
func (l *Loader) log(env backend.Env, level, text string) {
	backend.LogWriter(env).Write(steplog.Logged, level, maskedPlain(text, l.masker.Text))
}

// maskedPlain masks twice, since a secret may hold a control character, or be whole only once the colours are gone.
func maskedPlain(text string, mask func(string) string) string {
	return mask(steplog.Plain(mask(text)))
}

// transcript is a shell.Transcript that writes to the step's log.
func (v *view) transcript() (stdout, stderr io.WriteCloser) {
	printerFor := func(stream string) *printer {
		return &printer{masker: v.loader.masker, emit: func(text string) { backend.LogWriter(v.env).Write(stream, "", text) }}
	}
	return printerFor(steplog.Stdout), printerFor(steplog.Stderr)
}

// A printer makes masked lines of one output of a command, however its writes divide them.
type printer struct {
	masker *secret.Masker
	emit   func(lines string)

	mu        sync.Mutex
	held      []byte
	timer     *time.Timer // set while something is held
	isMidLine bool        // the start of the present line has been emitted
}

func (p *printer) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = append(p.held, data...)
	if bytes.Contains(data, []byte("\n")) {
		p.release(p.endOfLines(), p.masker.Text)
	}
	if len(p.held) > steplog.LongestLine {
		p.release(p.endOfText(), p.masker.Text)
	}
	if len(p.held) > mostHeld {
		p.release(len(p.held), p.masker.Message)
	}
	if len(p.held) > 0 && p.timer == nil {
		p.timer = time.AfterFunc(linePatience, p.losePatience)
	}
	return len(data), nil
}

// Close releases the rest, which may end in the middle of a secret if the command was killed.
func (p *printer) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release(len(p.held), p.masker.Message)
	return nil
}

func (p *printer) losePatience() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = nil
	p.release(p.endOfText(), p.masker.Text)
}

// endOfLines returns the end of the last whole line that no secret may reach beyond.
func (p *printer) endOfLines() int {
	text := string(p.held)
	for limit := len(text); ; {
		end := strings.LastIndexByte(text[:limit], '\n') + 1
		limit = p.masker.SafeCut(text, end)
		if limit == end {
			return end
		}
	}
}

// endOfText returns the last offset that divides neither a character nor a secret.
func (p *printer) endOfText() int {
	end := len(p.held)
	for start := end - 1; start >= max(len(p.held)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(p.held[start]) && !utf8.FullRune(p.held[start:]) {
			end = start
		}
	}
	return p.masker.SafeCut(string(p.held), end)
}

func (p *printer) release(end int, mask func(string) string) {
	if end == 0 {
		return
	}
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	endsLine := p.held[end-1] == '\n'
	text := maskedPlain(string(p.held[:end]), mask)
	p.held = p.held[end:]
	if p.isMidLine {
		text = strings.TrimPrefix(text, "\n")
	}
	p.isMidLine = !endsLine
	if text != "" {
		p.emit(text)
	}
}
