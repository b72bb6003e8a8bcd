package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// tolerance is the slowdown that a comparison lets pass.
const tolerance = 0.15

// A change is one of our benchmarks at a revision and in the working tree.
type change struct {
	name          string
	before, after []float64
}

func (c change) slowdown() float64 { return median(c.after)/median(c.before) - 1 }

func (c change) fails() bool {
	return len(c.before) > 0 && len(c.after) > 0 && differ(c.before, c.after) && c.slowdown() > tolerance
}

func (c change) line() string {
	switch {
	case len(c.before) == 0:
		return line(label(c.name), "", timing(c.after, "ns/op"), "new")
	case len(c.after) == 0:
		return line(label(c.name), timing(c.before, "ns/op"), "", "gone")
	}
	verdict := fmt.Sprintf("%+.1f%%", 100*c.slowdown())
	if c.fails() {
		verdict += " **slower**"
	} else if !differ(c.before, c.after) {
		verdict = tie + verdict
	}
	return line(label(c.name), timing(c.before, "ns/op"), timing(c.after, "ns/op"), verdict)
}

func changes(before, after samples) (all []change) {
	gone := slices.DeleteFunc(slices.Clone(before.names), func(name string) bool { return after.values[name] != nil })
	for _, name := range slices.Concat(after.names, gone) {
		if ourImpl.MatchString(name) {
			all = append(all, change{name, before.values[name]["ns/op"], after.values[name]["ns/op"]})
		}
	}
	return all
}

func verdict(all []change) error {
	var slower []string
	for _, c := range all {
		if c.fails() {
			slower = append(slower, fmt.Sprintf("\n  %s %+.1f%%", c.name, 100*c.slowdown()))
		}
	}
	switch {
	case slower != nil:
		return fmt.Errorf("significantly slower, by more than %.0f%%:%s", 100*tolerance, strings.Join(slower, ""))
	case !slices.ContainsFunc(all, func(c change) bool { return len(c.before) > 0 && len(c.after) > 0 }):
		return errors.New("no benchmark ran on both sides, so nothing was compared; check the filter and the revision")
	}
	return nil
}

func (p plan) compareWith(ctx context.Context, revision string, chosen []section) error {
	dir, err := os.MkdirTemp("", "millrace-compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := export(ctx, revision, filepath.Join(dir, "tree")); err != nil {
		return err
	}
	var all []change
	for _, s := range chosen {
		found, err := p.compareSection(ctx, s, dir)
		if err != nil {
			return err
		}
		if all = append(all, found...); len(found) > 0 {
			fmt.Print("\n", line(s.title, revision, "Working tree", "Time"), "|---|--:|--:|--:|\n")
		}
		for _, c := range found {
			fmt.Print(c.line())
		}
	}
	return verdict(all)
}

// export copies a revision's files, and leaves the repository as it is.
func export(ctx context.Context, revision, to string) error {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", "-C", "..", "archive", "--format=zip", "-0", "--end-of-options", revision)
	cmd.Stderr = &complaint
	data, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("cannot read the revision %q; name a commit, branch or tag: %w\n%s", revision, err, bytes.TrimSpace(complaint.Bytes()))
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	return os.CopyFS(to, files)
}

// compareSection runs each side's own benchmarks, without the peers.
func (p plan) compareSection(ctx context.Context, s section, dir string) ([]change, error) {
	module := filepath.Join(dir, "tree", "bench")
	if _, err := os.Stat(filepath.Join(module, s.home())); err != nil {
		log.Printf("%s: left out, as the revision lacks it", s.pkg)
		return nil, nil
	}
	current, err := build(ctx, ".", s, dir)
	if err != nil {
		return nil, err
	}
	var names bytes.Buffer
	if err := (plan{filter: p.filter, short: true}).run(ctx, current, 1, &names); err != nil {
		return nil, err
	}
	found := parse(names.Bytes()).names
	if !slices.ContainsFunc(found, ourImpl.MatchString) {
		log.Printf("%s: left out, as none of its benchmarks ran", s.pkg)
		return nil, nil
	}
	old, err := build(ctx, module, s, module)
	if err != nil {
		return nil, err
	}
	suites, skip := [2]suite{old, current}, "-test.skip="+peerPattern(found)
	var printed [2]bytes.Buffer
	for round := range p.rounds {
		log.Printf("%s: round %d of %d", s.pkg, round+1, p.rounds)
		for _, side := range []int{round % 2, 1 - round%2} { // neither always goes first
			if err := p.run(ctx, suites[side], 1, &printed[side], skip); err != nil {
				return nil, err
			}
		}
	}
	return changes(parse(printed[0].Bytes()), parse(printed[1].Bytes())), nil
}

// peerPattern matches the peers among names, in whatever case: sizes in a case's name may change with -short.
func peerPattern(names []string) string {
	var patterns []string
	for _, name := range names {
		if own, impl, ok := strings.Cut(name, "/impl="); ok && !ourImpl.MatchString(name) {
			patterns = append(patterns, strings.Repeat("./", strings.Count(own, "/")+1)+"^impl="+regexp.QuoteMeta(impl)+"$")
		}
	}
	slices.Sort(patterns)
	slices.Reverse(patterns) // shallow ones first, as go test stops at a deeper one that fits so far
	return strings.Join(slices.Compact(patterns), "|")
}
