package yamlnode

import (
	"math"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
)

var sizeUnit = regexp.MustCompile(`([kmgtpe])b?$`)

// Size decodes a number of bytes, such as 4096, 64MB or 1.5GiB. Units are in any
// case and all binary, so 64mb is 64MiB. What is absent or still a template gives zero.
func (p *Problems) Size(n *Node, what string) int64 {
	if n.Absent() || n.IsTemplate() {
		return 0
	}
	binary := sizeUnit.ReplaceAllString(strings.ToLower(strings.Trim(n.Text, " +")), "${1}ib")
	size, err := humanize.ParseBytes(binary)
	if err != nil || size == 0 || size >= math.MaxInt64 {
		p.Add(n.Pos, "%s must be a size such as 4096 or 64MB, above zero, not %s", what, n.Describe())
		return 0
	}
	return int64(size)
}
