// Package payload turns the bytes that an action reads into its output, within
// a stated limit.
package payload

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/internal/action"
	"github.com/millrace/millrace/internal/doc"
	"github.com/millrace/millrace/policy"
)

// DefaultLimit is how many bytes an action may put into its output, which the journal keeps.
const DefaultLimit = 16 << 20

// MaxOutput is the parameter that changes the limit.
var MaxOutput = action.Param{Name: "max_output", Type: action.String, Description: "The most that may be read, such as 64MiB; 16MiB by default. More is an error."}

// Size decodes a number of bytes such as 4096, "512MB" or "1GiB". Like the
// methods of problems, it gives zero for what is absent or still a template.
func Size(n *doc.Node, what string, problems *doc.Problems) int64 {
	if n.Absent() || n.IsTemplate() {
		return 0
	}
	size, err := humanize.ParseBytes(n.Text)
	if err != nil || size == 0 || size >= math.MaxInt64 {
		problems.Add(n.Pos, "%s must be a size above zero, such as 4096, 512MB or 1GiB, not %s", what, n.Describe())
		return 0
	}
	return int64(size)
}

// Limit decodes [MaxOutput].
func Limit(params *doc.Node, problems *doc.Problems) int64 {
	if size := Size(params.Get(MaxOutput.Name), MaxOutput.Name, problems); size > 0 {
		return size
	}
	return DefaultLimit
}

// Read reads all of r. If that is more than limit it fails for good, naming
// what was too large and a cure other than raising the limit.
func Read(r io.Reader, limit int64, what, cure string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, policy.Permanent(fmt.Errorf("%s is larger than the limit of %s; raise %s, or %s", what, humanize.IBytes(uint64(limit)), MaxOutput.Name, cure))
	}
	return data, err
}

// Text returns data as "text", or as "base64" if JSON could not carry it.
func Text(data []byte) (content, encoding string) {
	if utf8.Valid(data) {
		return string(data), "text"
	}
	return base64.StdEncoding.EncodeToString(data), "base64"
}

// JSON returns the value that data spells, with its numbers' digits, if it is JSON.
func JSON(data []byte) (any, bool) {
	if !utf8.Valid(data) {
		return nil, false
	}
	value, err := doc.DecodeJSON(bytes.TrimPrefix(data, []byte("\ufeff")))
	return value, err == nil
}

// Bytes returns a parameter as it is sent or stored: text itself, null as
// nothing, and anything else as JSON.
func Bytes(n *doc.Node) []byte {
	switch {
	case n.Absent():
		return nil
	case n.Kind == doc.String:
		return []byte(n.Text)
	}
	return n.AppendJSON(nil)
}
