// Report runs the benchmarks and writes docs/benchmarks.md. Run it from bench/:
//
//	go run ./report [flags] [package...]
//
// Each package's samples are kept in results/, so naming packages times only
// those again. With -bench it prints the matching cases and keeps nothing.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

var (
	rounds    = flag.Int("rounds", 6, "samples of each case")
	benchtime = flag.String("benchtime", "300ms", "least time for one sample")
	only      = flag.String("bench", "", "print only the benchmarks that match, as for go test")
	output    = flag.String("o", filepath.Join("..", "docs", "benchmarks.md"), "the report")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(packages []string) error {
	if len(packages) == 0 {
		for _, s := range sections {
			packages = append(packages, s.pkg)
		}
	}
	if err := os.MkdirAll("results", 0o777); err != nil {
		return err
	}
	for _, pkg := range packages {
		printed, err := measure(pkg)
		if err != nil {
			return err
		}
		if *only != "" {
			err = writeTable(os.Stdout, compare(parse(printed), sectionOf(pkg).targets))
		} else {
			err = os.WriteFile(samplesPath(pkg), printed, 0o666)
		}
		if err != nil {
			return err
		}
	}
	if *only != "" {
		return nil
	}
	return writeReport(*output)
}

func samplesPath(pkg string) string { return filepath.Join("results", pkg+".txt") }

// measure runs all of a package's cases in each round, so that a slow minute hits both sides alike.
func measure(pkg string) ([]byte, error) {
	binary, err := filepath.Abs(filepath.Join("results", pkg+".test"))
	if err != nil {
		return nil, err
	}
	defer os.Remove(binary)
	if out, err := exec.Command("go", "test", "-c", "-o", binary, "./"+pkg).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	var printed bytes.Buffer
	for round := range *rounds {
		log.Printf("%s: round %d of %d", pkg, round+1, *rounds)
		cmd := exec.Command(binary, "-test.run=^$", "-test.bench="+*only+".*", "-test.benchtime="+*benchtime)
		cmd.Dir = pkg
		out, err := cmd.CombinedOutput()
		if err != nil {
			return nil, fmt.Errorf("running %s: %w\n%s", pkg, err, out)
		}
		printed.Write(out)
	}
	return printed.Bytes(), nil
}
