// Package payload turns the bytes that an action reads into its output, within
// a stated limit.
package payload

import (
	"encoding/base64"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/internal/base/charset"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/policy"
)

// DefaultLimit is how many bytes an action may put into its output, which the journal keeps.
const DefaultLimit = 16 << 20

// MaxOutput is the parameter that changes the limit.
var MaxOutput = decl.Key{
	Name: "max_output", Type: decl.String,
	Description: "The most that may be read, such as 1MB; more is an error. " +
		"The default, 16MB, is all that the output of a step can hold.",
}

// Limit decodes [MaxOutput].
func Limit(params *yamlnode.Node, problems *yamlnode.Problems) int64 {
	if size := problems.Size(params.Get(MaxOutput.Name), MaxOutput.Name); size > 0 {
		return size
	}
	return DefaultLimit
}

// Read reads all of r. If that is more than limit it fails for good, naming
// what was too large and a cure other than raising the limit.
func Read(r io.Reader, limit int64, what, cure string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, TooLarge(what, limit, cure)
	}
	return data, err
}

// TooLarge is the error for passing limit. It advises a higher one only if the journal could keep more.
func TooLarge(what string, limit int64, cure string) error {
	if limit < DefaultLimit {
		cure = fmt.Sprintf("raise %s, up to %d MiB, or %s", MaxOutput.Name, DefaultLimit>>20, cure)
	}
	return policy.Permanent(fmt.Errorf("%s is larger than the limit of %s; %s", what, humanize.IBytes(uint64(limit)), cure))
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
	value, err := yamlnode.DecodeJSON(charset.TrimMark(data))
	return value, err == nil
}

// Bytes returns a parameter as it is sent or stored: text itself, null as
// nothing, and anything else as JSON.
func Bytes(n *yamlnode.Node) []byte {
	switch {
	case n.Absent():
		return nil
	case n.Kind == yamlnode.String:
		return []byte(n.Text)
	}
	return n.AppendJSON(nil)
}
