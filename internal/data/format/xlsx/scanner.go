package xlsx

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

const (
	windowSize = 128 << 10
	// mostToken bounds a tag and a text. The longest cell takes a seventieth of it.
	mostToken = 16 << 20
)

var (
	errMalformed = errors.New("its XML is not well formed")
	errLongToken = errors.New("a cell or a tag in it is longer than 16 MB")
)

// A scanner goes through XML tag by tag, and allocates nothing. It ignores namespaces.
// Its strings are valid until it moves on.
type scanner struct {
	source io.Reader
	buffer []byte
	unread string
	taken  int64 // from the source
	err    error // io.EOF at the end

	// before is the text before the tag, as it is written.
	before string
	// name is empty for a comment and its like. Of those, CDATA has verbatim text.
	name, verbatim string
	opens, closes  bool
	attributes     []attribute
}

type attribute struct{ name, value string }

// next moves to the next tag, and reports whether there is one.
func (s *scanner) next() bool {
	for !s.takeTag() {
		if !s.fill() {
			return false
		}
	}
	return true
}

// starts reports whether the tag starts an element of a name, and ends whether it ends one.
func (s *scanner) starts(name string) bool { return s.opens && s.name == name }
func (s *scanner) ends(name string) bool   { return s.closes && s.name == name }

// nextWithin is next inside an element that has been started. It is a failure if that never ends.
func (s *scanner) nextWithin(element string) bool {
	if s.ends(element) {
		return false
	}
	if !s.next() {
		s.fail(errMalformed)
		return false
	}
	return !s.ends(element)
}

// fail ends the scan. The first reason counts.
func (s *scanner) fail(err error) {
	if s.failure() == nil {
		s.err = err
	}
	s.unread = ""
}

func (s *scanner) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

func (s *scanner) fill() bool {
	switch {
	case s.err != nil:
		return false
	case len(s.unread) >= mostToken:
		s.fail(errLongToken)
		return false
	case len(s.unread) >= len(s.buffer)/2:
		s.buffer = make([]byte, max(2*len(s.buffer), windowSize))
	}
	size := copy(s.buffer, s.unread)
	for size < len(s.buffer) && s.err == nil {
		var n int
		n, s.err = s.source.Read(s.buffer[size:])
		size, s.taken = size+n, s.taken+int64(n)
	}
	s.unread = batch.View(s.buffer[:size])
	return true
}

// skipUntilNear passes quickly over what comes well before the first mention of a name.
func (s *scanner) skipUntilNear(name string) {
	for !strings.Contains(s.unread, name) {
		s.unread = s.unread[max(strings.LastIndexByte(s.unread, '<'), 0):]
		if !s.fill() {
			return
		}
	}
}

// drain passes over all that is left.
func (s *scanner) drain() {
	for s.unread = ""; s.fill(); {
		s.unread = ""
	}
}

// inName marks the bytes that do not end the name of an element or an attribute, or its prefix.
var inName = func() (marks [256]bool) {
	for c := range marks {
		marks[c] = c > ' ' && bytes.IndexByte([]byte(`<>/=:"'`), byte(c)) < 0
	}
	return marks
}()

// nameAt returns a name without its prefix, and the offset after it.
func nameAt(text string, start int) (string, int) {
	end := start
	for ; end < len(text); end++ {
		if c := text[end]; c == ':' {
			start = end + 1
		} else if !inName[c] {
			break
		}
	}
	return text[start:end], end
}

// takeTag reports false if the tag is not yet all there.
func (s *scanner) takeTag() bool {
	text, i := s.unread, 0
	if text != "" && text[0] != '<' {
		i = strings.IndexByte(text, '<')
	}
	if i < 0 || i+1 >= len(text) {
		return false
	}
	s.before, s.verbatim, s.attributes = text[:i], "", s.attributes[:0]
	s.opens, s.closes = true, false
	switch i++; text[i] {
	case '!', '?':
		return s.takeAside(text[i:])
	case '/':
		s.opens, s.closes = false, true
		i++
	}
	s.name, i = nameAt(text, i)
	for i < len(text) {
		switch c := text[i]; {
		case c == '>':
			s.unread = text[i+1:]
			return true
		case c == '/':
			s.closes = true
			i++
		case c <= ' ':
			i++
		default:
			i = s.takeAttribute(text, i)
		}
	}
	return false
}

// takeAttribute returns the offset after it, or the length if it is not whole.
func (s *scanner) takeAttribute(text string, start int) int {
	name, i := nameAt(text, start)
	for i < len(text) && (text[i] == '=' || text[i] <= ' ') {
		i++
	}
	if i == len(text) {
		return i
	}
	quote := text[i]
	if quote != '"' && quote != '\'' {
		s.fail(errMalformed)
		return len(text)
	}
	for end := i + 1; end < len(text); end++ {
		if text[end] == quote {
			s.attributes = append(s.attributes, attribute{name, text[i+1 : end]})
			return end + 1
		}
	}
	return len(text)
}

// takeAside takes what is in angle brackets and no tag.
func (s *scanner) takeAside(text string) (whole bool) {
	var rest string
	if data, isData := strings.CutPrefix(text, "![CDATA["); isData {
		s.verbatim, rest, whole = strings.Cut(data, "]]>")
	} else if strings.HasPrefix(text, "!--") {
		_, rest, whole = strings.Cut(text, "-->")
	} else {
		_, rest, whole = strings.Cut(text, ">")
	}
	if whole {
		s.name, s.opens, s.unread = "", false, rest
	}
	return whole
}
