package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A partSet has the numbers of a job's published files. Other jobs may have those between its ranges.
type partSet []partRange

type partRange struct{ first, last int64 }

func (s partSet) with(part int64) partSet {
	if len(s) > 0 && s[len(s)-1].last == part-1 {
		s[len(s)-1].last = part
		return s
	}
	return append(s, partRange{part, part})
}

// partPath returns out-000007.csv for out.csv.
func partPath(path string, part int64) string {
	stem, extensions := splitExtensions(path)
	return fmt.Sprintf("%s-%06d%s", stem, part, extensions)
}

// partNumber is the reverse of partPath, for names without a folder.
func partNumber(output, name string) (int64, bool) {
	stem, extensions := splitExtensions(output)
	rest, hasStem := strings.CutPrefix(name, stem+"-")
	digits, hasExtensions := strings.CutSuffix(rest, extensions)
	part, err := strconv.ParseUint(digits, 10, 62)
	return int64(part), hasStem && hasExtensions && len(digits) >= 6 && err == nil
}

func splitExtensions(path string) (stem, extensions string) {
	stem = strings.TrimSuffix(path, filepath.Ext(path))
	if isCompressed(path) {
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	return stem, path[len(stem):]
}

// surveyParts finds the highest number that any job has published or has a
// hidden file for, and warns of this job's files that are gone.
func (f *localOutput) surveyParts() {
	published := map[int64]bool{}
	entries, _ := os.ReadDir(filepath.Dir(f.path)) // creating the first file reports the problem
	for _, entry := range entries {
		if part, ok := partNumber(filepath.Base(f.path), entry.Name()); ok {
			published[part] = true
			f.highestPart = max(f.highestPart, part)
		}
	}
	for _, file := range workingFiles(f.path) {
		if part, err := strconv.ParseInt(file.purpose, 10, 64); err == nil {
			f.highestPart = max(f.highestPart, part)
		}
	}

	var kept partSet
	var gone []int64
	for _, parts := range f.state.earlier {
		f.highestPart = max(f.highestPart, parts.last)
		for part := parts.first; part <= parts.last; part++ {
			if published[part] {
				kept = kept.with(part)
			} else {
				gone = append(gone, part)
			}
		}
	}
	f.state.earlier = kept
	if f.state.complete {
		f.inherited = true
		f.highestPart = max(f.highestPart, f.state.part)
		if !published[f.state.part] && !exists(f.partial()) {
			gone = append(gone, f.state.part)
		}
	}
	f.warnOfGone(gone)
}

// warnOfGone does not refuse, since the reader of numbered files often takes them away.
func (f *localOutput) warnOfGone(parts []int64) {
	if len(parts) == 0 || f.target.Warn == nil {
		return
	}
	which := partPath(f.target.Path, parts[0]) + ", which this job wrote before its last checkpoint, is"
	if len(parts) > 1 {
		which = fmt.Sprintf("%s and %d more files that this job wrote before its last checkpoint are",
			partPath(f.target.Path, parts[0]), len(parts)-1)
	}
	f.target.Warn(which + " gone. Those rows are not written again, so they are missing unless a reader has taken them")
}

// beginPart moves on to a number that no job has used.
func (f *localOutput) beginPart() {
	earlier := f.state.earlier
	if f.state.complete {
		earlier = earlier.with(f.state.part)
	}
	f.highestPart++
	f.state, f.promised = state{part: f.highestPart, earlier: earlier}, false
	f.inherited = false
}

// publishPart gives the current file the next free number if something has taken its own.
func (f *localOutput) publishPart() error {
	partial := f.partial()
	if f.inherited && !exists(partial) {
		return nil // it was published before a crash, or surveyParts has warned
	}
	part := f.state.part
	for exists(partPath(f.path, part)) {
		f.highestPart++
		part = f.highestPart
	}
	err := os.Rename(partial, partPath(f.path, part))
	if os.IsNotExist(err) {
		return f.lost()
	}
	if err != nil {
		return err
	}
	f.state.part = part
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !os.IsNotExist(err)
}
