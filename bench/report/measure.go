package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/millrace/millrace/bench/internal/rounds"
)

// A plan says how to measure.
type plan struct {
	rounds            int
	benchtime, filter string
	short             bool
}

func (p plan) noMatch() error {
	return fmt.Errorf("no benchmark matched %q and ran; check the pattern, and the servers that bench/README.md names", p.filter)
}

// A suite is the test binary of one section.
type suite struct {
	section
	binary, dir string
}

// build compiles a section of the module at that path into a directory.
func build(ctx context.Context, module string, s section, into string) (suite, error) {
	built := suite{s, filepath.Join(into, s.pkg+".exe"), filepath.Join(module, s.home())} // Windows needs the suffix
	if out, err := exec.CommandContext(ctx, "go", "-C", module, "test", "-c", "-vet=off", "-o", built.binary, "./"+s.home()).CombinedOutput(); err != nil {
		return built, fmt.Errorf("building %s: %w\n%s", built.dir, err, out)
	}
	return built, nil
}

// run starts a suite once. Only one that repeats by itself heeds repeats.
func (p plan) run(ctx context.Context, s suite, repeats int, to io.Writer, flags ...string) error {
	flags = append(flags, "-test.run=^$", "-test.bench="+cmp.Or(p.filter, s.benchmarks, "."), "-test.benchtime="+cmp.Or(p.benchtime, s.benchtime, "100ms"))
	if p.short {
		flags = append(flags, "-test.short", "-test.benchtime=1x")
	}
	var printed, logged bytes.Buffer // apart, as a log line in the middle of a result would hide it
	cmd := exec.CommandContext(ctx, s.binary, flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, io.MultiWriter(to, &printed), &logged
	cmd.Env = append(cmd.Environ(), fmt.Sprint(rounds.Variable, "=", repeats))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("running %s: %w\n%s%s", s.dir, err, &printed, &logged)
	}
	return nil
}

// measure has the sides of a case take turns, so that a slow minute hits them alike.
func (p plan) measure(ctx context.Context, s section, to io.Writer) error {
	dir, err := os.MkdirTemp("", "millrace-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	built, err := build(ctx, ".", s, dir)
	if err != nil {
		return err
	}
	began := time.Now()
	defer func() { log.Printf("%s: took %v", s.pkg, time.Since(began).Round(time.Second)) }()
	if s.repeats {
		log.Printf("%s: %d rounds", s.pkg, p.rounds)
		return p.run(ctx, built, p.rounds, to)
	}
	for round := range p.rounds {
		log.Printf("%s: round %d of %d", s.pkg, round+1, p.rounds)
		if err := p.run(ctx, built, 1, to); err != nil {
			return err
		}
	}
	return nil
}

// store writes samples to path.partial as they come, and to path once they are complete.
func (p plan) store(ctx context.Context, s section, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	partial, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	var printed bytes.Buffer
	both := io.MultiWriter(partial, &printed)
	fmt.Fprintf(both, "date: %s\nrevision: %s\ngo: %s\ncores: %d\npeers: %s\n", time.Now().Format(time.DateOnly),
		output("git", "describe", "--always", "--dirty=, with changes"), output("go", "env", "GOVERSION"), runtime.GOMAXPROCS(0), s.peerVersions())
	if err := errors.Join(p.measure(ctx, s, both), partial.Close()); err != nil {
		return err
	}
	taken := parse(printed.Bytes())
	if err := taken.complete(); err != nil {
		return fmt.Errorf("%s: %w", s.pkg, err)
	}
	for _, t := range s.targets {
		if !t.applies(taken) {
			log.Printf("%s: warning: nothing fits the target for %s against %s", s.pkg, t.ours, t.peer)
		}
	}
	if err := os.WriteFile(partial.Name(), repeatSuffix.ReplaceAll(printed.Bytes(), []byte("$1")), 0o666); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

// ready finds out at the start what would otherwise leave a gap in the report.
func (s section) ready() (err error) {
	for _, program := range s.programs {
		if _, missing := exec.LookPath(program); missing != nil {
			err = errors.Join(err, fmt.Errorf("%s needs %s on PATH; install it (see bench/README.md), or name only other sections", s.pkg, program))
		}
	}
	for _, server := range s.servers {
		if os.Getenv("MILLRACE_TEST_"+strings.ToUpper(server)) == "" {
			err = errors.Join(err, fmt.Errorf("%s needs the server %s; use `make bench`, which starts it", s.pkg, server))
		}
	}
	return err
}

func (s section) peerVersions() string {
	var versions []string
	for _, module := range s.modules {
		versions = append(versions, strings.TrimPrefix(output("go", "list", "-m", module), "github.com/"))
	}
	for _, program := range s.programs {
		said := output(program, "--version")
		if _, release, ok := strings.Cut(said, "Distrib"); ok { // MariaDB's client gives another number first
			said = release
		}
		for word := range strings.FieldsSeq(said) {
			if strings.Contains(word, ".") {
				versions = append(versions, program+" "+strings.TrimSuffix(word, ","))
				break
			}
		}
	}
	for _, name := range s.pythonPackages {
		if version := output("python3", "-c", "import "+name+"; print("+name+".__version__)"); version != "unknown" {
			versions = append(versions, name+" "+version)
		}
	}
	return strings.Join(versions, ", ")
}

func output(program string, args ...string) string {
	out, err := exec.Command(program, args...).Output()
	if err != nil {
		return "unknown"
	}
	return strings.TrimSpace(string(out))
}
