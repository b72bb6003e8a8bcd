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
	end := firstBreak(data)
	if strings.HasPrefix(data[end:], "\r\n") {
		return data[:end], end + 2
	}
	return data[:end], min(end+1, len(data))
}

// firstBreak returns the offset of the first line break, or the length. It searches
// piece by piece, so that a file with only one kind is not gone through for the other.
func firstBreak(data string) int {
	const pieceSize = 256
	for start := 0; start < len(data); start += pieceSize {
		piece := data[start:min(start+pieceSize, len(data))]
		feed := strings.IndexByte(piece, '\n')
		if feed >= 0 {
			piece = piece[:feed]
		}
		if carriage := strings.IndexByte(piece, '\r'); carriage >= 0 {
			return start + carriage
		}
		if feed >= 0 {
			return start + feed
		}
	}
	return len(data)
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }
