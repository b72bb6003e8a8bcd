package format

import (
	"bytes"
	"strings"

	"github.com/millrace/millrace/internal/data/batch"
)

// cut returns the length of the whole records at the start of data.
func (l *layout) cut(data []byte) int {
	switch l.in.format {
	case CSV:
		return l.dialect.cut(data)
	case JSON:
		end := 0
		for next := endOfElement(batch.View(data), 0); next > 0; next = endOfElement(batch.View(data), end) {
			end = next
		}
		return end
	}
	return afterLastBreak(bytes.TrimSuffix(data, []byte("\r")))
}

func afterLastBreak(data []byte) int {
	for i := len(data); i > 0; i-- {
		if data[i-1] == '\n' || data[i-1] == '\r' {
			return i
		}
	}
	return 0
}

// cut finds the last line break outside quotes. It hops from quote to quote,
// which costs next to nothing where quotes are rare.
func (d dialect) cut(data []byte) int {
	data = bytes.TrimSuffix(data, []byte("\r")) // it may be half of a CRLF
	if !d.quotes {
		return afterLastBreak(data)
	}
	end := afterLastBreak(data)
	if open := d.openQuote(data[:end]); open >= 0 {
		return d.cutSlowly(data[:open])
	}
	return end
}

// openQuote returns the offset of a quote that opens a field and is not closed in data, or -1.
func (d dialect) openQuote(data []byte) int {
	for i := 0; ; {
		open, end := d.nextQuoted(data, i)
		if open < 0 || end < 0 {
			return open
		}
		i = end
	}
}

// cutSlowly is cut for data in which all quotes are closed. It looks between each pair.
func (d dialect) cutSlowly(data []byte) int {
	cut := 0
	for i := 0; ; {
		open, end := d.nextQuoted(data, i)
		if open < 0 {
			open = len(data)
		}
		if after := afterLastBreak(data[i:open]); after > 0 {
			cut = i + after
		}
		if end < 0 {
			return cut
		}
		i = end
	}
}

// nextQuoted finds the next quoted field from i, which is outside quotes. It
// returns the offsets of its opening quote and past its closing one, or -1.
func (d dialect) nextQuoted(data []byte, i int) (open, end int) {
	for open = -1; open < 0; i++ {
		hop := bytes.IndexByte(data[i:], '"')
		if hop < 0 {
			return -1, -1
		}
		i += hop
		before := i - 1
		for d.trim && before >= 0 && data[before] != d.delimiter && isSpace(data[before]) {
			before--
		}
		if before < 0 || data[before] == d.delimiter || data[before] == '\n' || data[before] == '\r' {
			open = i
		}
	}
	for {
		hop := bytes.IndexByte(data[i:], '"')
		if hop < 0 {
			return open, -1
		}
		if i += hop + 1; i == len(data) || data[i] != '"' {
			return open, i
		}
		i++
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

// endOfElement returns the offset past the next object, list or comma at the
// top level of JSON text, or 0 if it does not end within data.
func endOfElement(data string, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"' && data[i] != '\n'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return i + 1
			}
		case ',':
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// countLines counts LF, CRLF and CR.
func countLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	for {
		i := bytes.IndexByte(data, '\r')
		if i < 0 {
			return int64(n)
		}
		if data = data[i+1:]; len(data) == 0 || data[0] != '\n' {
			n++
		}
	}
}

// nextLine returns the first line without its break, and the offset of the second.
func nextLine(data string) (line string, next int) {
	end := 0
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	if strings.HasPrefix(data[end:], "\r\n") {
		return data[:end], end + 2
	}
	return data[:end], min(end+1, len(data))
}
