package outfile

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Resolve returns the absolute path of the destination, past any symbolic link.
func (t Target) Resolve() string {
	path := t.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	return path
}

// Scratch returns a path for a job's working file: beside the destination if
// that is a file, so that the next job to write there clears it away.
func (t Target) Scratch(job, name string) string {
	path := t.Resolve()
	if info, err := os.Stat(path); t.Path == "-" || err == nil && !info.Mode().IsRegular() {
		path = filepath.Join(os.TempDir(), "millrace")
	}
	return hidden(path, job+"-"+name+".partial")
}

func hidden(path, suffix string) string {
	dir, name := filepath.Split(path)
	if len(name) > 120 { // leaves room within the usual limit of 255
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return filepath.Join(dir, "."+name+".millrace-"+suffix)
}

func (f *File) partial() string {
	return hidden(f.path, fmt.Sprintf("%s-%d.partial", f.job, f.state.part))
}

// sweep removes what other jobs, which cannot be running, have left for this destination.
func (f *File) sweep() {
	dir, prefix := filepath.Split(hidden(f.path, ""))
	entries, _ := os.ReadDir(dir) // what cannot be listed is only litter
	for _, entry := range entries {
		rest, found := strings.CutPrefix(entry.Name(), prefix)
		if found && strings.HasSuffix(rest, ".partial") && !strings.HasPrefix(rest, f.job+"-") {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (f *File) destination() string {
	if !f.target.Numbered {
		return f.path
	}
	stem, extensions := splitExtensions(f.path)
	return fmt.Sprintf("%s-%06d%s", stem, f.state.part, extensions)
}

func splitExtensions(path string) (stem, extensions string) {
	stem = strings.TrimSuffix(path, filepath.Ext(path))
	if isCompressed(path) {
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	return stem, path[len(stem):]
}

// highestPart lets a new job number its files after those that are there.
func highestPart(path string) int64 {
	stem, extensions := splitExtensions(filepath.Base(path))
	numbered := regexp.MustCompile(`^(\d{6,18})$`)
	entries, _ := os.ReadDir(filepath.Dir(path)) // creating the first file reports the problem
	var highest int64
	for _, entry := range entries {
		rest, hasStem := strings.CutPrefix(entry.Name(), stem+"-")
		digits, hasExtensions := strings.CutSuffix(rest, extensions)
		if hasStem && hasExtensions && numbered.MatchString(digits) {
			n, _ := strconv.ParseInt(digits, 10, 64)
			highest = max(highest, n)
		}
	}
	return highest
}
