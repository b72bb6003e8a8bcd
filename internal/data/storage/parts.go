package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/millrace/millrace/codec"
)

// A PartSet has the numbers of a job's published files. Other jobs may have those between its ranges.
type PartSet []partRange

type partRange struct{ first, last int64 }

// With adds a number that is higher than the others.
func (s PartSet) With(part int64) PartSet {
	if len(s) > 0 && s[len(s)-1].last == part-1 {
		s[len(s)-1].last = part
		return s
	}
	return append(s, partRange{part, part})
}

// Survey returns the parts that are still published, those that are gone, and the highest of all.
func (s PartSet) Survey(published map[int64]bool) (kept PartSet, gone []int64, highest int64) {
	for _, parts := range s {
		highest = max(highest, parts.last)
		for part := parts.first; part <= parts.last; part++ {
			if published[part] {
				kept = kept.With(part)
			} else {
				gone = append(gone, part)
			}
		}
	}
	return kept, gone, highest
}

// Encode writes what [DecodePartSet] reads.
func (s PartSet) Encode(e *codec.Encoder) {
	e.WriteLen(len(s))
	for _, parts := range s {
		e.WriteVarint(parts.first)
		e.WriteVarint(parts.last)
	}
}

// DecodePartSet reads what [PartSet.Encode] wrote.
func DecodePartSet(d *codec.Decoder) (s PartSet) {
	for range d.ReadLen(1) {
		s = append(s, partRange{d.ReadVarint(), d.ReadVarint()})
	}
	return s
}

// PartPath returns out-000007.csv for out.csv.
func PartPath(path string, part int64) string {
	stem, extensions := splitExtensions(path)
	return fmt.Sprintf("%s-%06d%s", stem, part, extensions)
}

// PartPrefix returns how the paths of all numbered files begin.
func PartPrefix(path string) string {
	stem, _ := splitExtensions(path)
	return stem + "-"
}

// PartNumber is the reverse of PartPath, for two names that are spelt the same way.
func PartNumber(output, name string) (int64, bool) {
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
		if part, ok := PartNumber(filepath.Base(f.path), entry.Name()); ok {
			published[part] = true
			f.highestPart = max(f.highestPart, part)
		}
	}
	for _, file := range workingFiles(f.path) {
		if part, err := strconv.ParseInt(file.purpose, 10, 64); err == nil {
			f.highestPart = max(f.highestPart, part)
		}
	}

	kept, gone, highest := f.state.earlier.Survey(published)
	f.state.earlier, f.highestPart = kept, max(f.highestPart, highest)
	if f.state.complete {
		f.inherited = true
		f.highestPart = max(f.highestPart, f.state.part)
		if !published[f.state.part] && !exists(f.partial()) {
			gone = append(gone, f.state.part)
		}
	}
	f.target.WarnOfGone(gone)
}

// WarnOfGone tells of published parts that are missing.
// It does not refuse, since the reader of numbered files often takes them away.
func (t Target) WarnOfGone(parts []int64) {
	if len(parts) == 0 || t.Warn == nil {
		return
	}
	which := PartPath(t.Path, parts[0]) + ", which this job wrote before its last checkpoint, is"
	if len(parts) > 1 {
		which = fmt.Sprintf("%s and %d more files that this job wrote before its last checkpoint are",
			PartPath(t.Path, parts[0]), len(parts)-1)
	}
	t.Warn(which + " gone. Those rows are not written again, so they are missing unless a reader has taken them")
}

// beginPart moves on to a number that no job has used.
func (f *localOutput) beginPart() {
	earlier := f.state.earlier
	if f.state.complete {
		earlier = earlier.With(f.state.part)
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
	for exists(PartPath(f.path, part)) {
		f.highestPart++
		part = f.highestPart
	}
	err := os.Rename(partial, PartPath(f.path, part))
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
