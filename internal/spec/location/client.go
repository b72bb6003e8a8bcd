package location

import (
	"cmp"
	"fmt"
	"os"

	"github.com/millrace/millrace/internal/base/confine"
	"github.com/millrace/millrace/internal/data/storage"
	"github.com/millrace/millrace/internal/data/storage/s3"
)

// A Client is one for whom a server looks at a location. It reaches only what a workflow of that server would.
type Client struct {
	// Dir is where relative paths start.
	Dir   string
	Fence *confine.Fence
	// TableOption is what the client writes in place of --table.
	TableOption string
}

// OnBehalfOf holds all later looks at the location to the client's limits, and refuses one that is beyond them.
func (l *Location) OnBehalfOf(c Client) error {
	l.client = c
	if c.Fence != nil && storage.IsS3(l.Address) {
		return s3.Config{}.CheckConfined()
	}
	if l.IsLocal() {
		if _, err := c.Fence.Path(c.Dir, l.Address); err != nil {
			return err
		}
	}
	return c.RefusePipe(l.Address)
}

// RefusePipe keeps a client from the server's standard input, and from whatever else a look would use up.
// It says nothing about a path beyond the fence, which whoever opens that refuses.
func (c Client) RefusePipe(address string) error {
	path, err := c.Fence.Path(c.Dir, address)
	if address == Stdio || err == nil && isPipeOrStdin(path) {
		return fmt.Errorf("%q is standard input, a pipe or a device, which is not read here; give the path of a file", address)
	}
	return nil
}

func isPipeOrStdin(path string) bool {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	stdin, err := os.Stdin.Stat()
	return !info.Mode().IsRegular() || err == nil && os.SameFile(info, stdin)
}

// TableOption is how messages name the option that picks a table, a sheet or the members of an archive.
func (l *Location) TableOption() string { return cmp.Or(l.client.TableOption, "--table") }

// path is where a local address leads.
func (l *Location) path() string {
	if l.client.Dir == "" {
		return l.Address
	}
	return confine.Join(l.client.Dir, l.Address)
}

func (l *Location) search(pattern string) storage.Search {
	search := storage.Search{Pattern: pattern, Dir: l.client.Dir, Extension: CSV}
	if l.client.Fence != nil {
		search.Admit = l.client.Fence.Check
	}
	return search
}
