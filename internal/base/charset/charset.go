// Package charset is the one place where bytes in some encoding become UTF-8 text.
// It is told the encoding, and guesses nothing.
package charset

import (
	"bytes"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace/millrace/internal/base/fault"
)

// Mark is the byte-order mark, as UTF-8.
const Mark = "\ufeff"

// An Encoding is a way to write text as bytes.
type Encoding struct{ encoding encoding.Encoding }

// Named returns the encoding that a user names. It forgives a hyphen too many, or an underscore for one.
func Named(name string) (Encoding, error) {
	for _, label := range []string{name, strings.ReplaceAll(name, "-", ""), strings.ReplaceAll(name, "_", "-")} {
		if e, err := htmlindex.Get(label); err == nil && e != encoding.Replacement {
			return Encoding{e}, nil
		}
	}
	return Encoding{}, &fault.Error{
		Kind: fault.Invalid, Cause: fmt.Sprintf("unknown encoding %q", name),
		Cure: "use a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis",
	}
}

// IsUTF8 reports whether the bytes need no decoding.
func (e Encoding) IsUTF8() bool { return e.encoding == unicode.UTF8 }

// Reader decodes what r gives.
func (e Encoding) Reader(r io.Reader) io.Reader { return e.encoding.NewDecoder().Reader(r) }

// Decode converts data from the encoding with a standard label, unless a byte-order
// mark names another. For UTF-8, or a label that is not known, the bytes stay as they are.
func Decode(label string, data []byte) []byte {
	e, err := htmlindex.Get(label)
	if err != nil || e == unicode.UTF8 {
		return data
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(e.NewDecoder()), data) // these decoders refuse nothing
	return text
}

// FromWindows1252 decodes a short text.
func FromWindows1252(s string) string {
	decoded, _ := charmap.Windows1252.NewDecoder().String(s) // every byte has a meaning
	return decoded
}

// ReadMark returns the encoding that a byte-order mark at the start of head names, and the mark's length, or 0.
func ReadMark(head []byte) (label string, size int) {
	for mark, label := range map[string]string{Mark: "UTF-8", "\xff\xfe": "UTF-16LE", "\xfe\xff": "UTF-16BE"} {
		if bytes.HasPrefix(head, []byte(mark)) {
			return label, len(mark)
		}
	}
	return "", 0
}

// TrimMark returns UTF-8 without the byte-order mark that Windows programs put first.
func TrimMark[S string | []byte](text S) S {
	if len(text) >= len(Mark) && string(text[:len(Mark)]) == Mark {
		return text[len(Mark):]
	}
	return text
}
