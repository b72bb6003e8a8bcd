package format

import (
	"bytes"
	"strings"
)

// CutLines is [Layout.Cut] for records that are lines.
func CutLines(data []byte) int {
	return AfterLastBreak(bytes.TrimSuffix(data, []byte("\r"))) // it may be half of a CRLF
}

// AfterLastBreak returns the offset past the last line break, or 0.
func AfterLastBreak(data []byte) int {
	for i := len(data); i > 0; i-- {
		if data[i-1] == '\n' || data[i-1] == '\r' {
			return i
		}
	}
	return 0
}

// CountLines counts LF, CRLF and CR.
func CountLines(data []byte) int64 {
	n := bytes.Count(data, []byte("\n"))
	for {
		i := bytes.IndexByte(data, '\r')
		if i < 0 {
			return int64(n)
		}
		data = data[i+1:]
		if len(data) == 0 || data[0] != '\n' {
			n++
		}
	}
}

// NextLine returns the first line without its break, and the offset of the second.
func NextLine(data string) (line string, next int) {
	end := 0
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	if strings.HasPrefix(data[end:], "\r\n") {
		return data[:end], end + 2
	}
	return data[:end], min(end+1, len(data))
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
