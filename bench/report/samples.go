package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"
)

// figures has a benchmark's values by unit, one for each round.
type figures map[string][]float64

// samples is what a section's benchmarks have printed.
type samples struct {
	names   []string // in the order of the first round
	values  map[string]figures
	setting map[string]string
}

var (
	// Package testing numbers the repeats of a name within one process.
	repeatSuffix = regexp.MustCompile(`(?m)^(Benchmark\S*)#\d+`)
	procsSuffix  = regexp.MustCompile(`-\d+$`)
)

func parse(printed []byte) samples {
	s := samples{values: map[string]figures{}, setting: map[string]string{}}
	for reader := benchfmt.NewReader(bytes.NewReader(repeatSuffix.ReplaceAll(printed, []byte("$1"))), ""); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		name := procsSuffix.ReplaceAllString(result.Name.String(), "")
		if s.values[name] == nil {
			s.names, s.values[name] = append(s.names, name), figures{}
		}
		for _, v := range result.Values {
			if v.OrigUnit != "" {
				v.Value, v.Unit = v.OrigValue, v.OrigUnit
			}
			s.values[name][v.Unit] = append(s.values[name][v.Unit], v.Value)
		}
		for _, c := range result.Config {
			s.setting[c.Key] = strings.TrimSpace(string(c.Value))
		}
	}
	return s
}

func (s samples) rounds() int { return len(s.values[s.names[0]]["ns/op"]) }

// complete checks that samples can be paired by round, and are enough.
func (s samples) complete() error {
	if len(s.names) == 0 {
		return errors.New("no benchmark ran; see bench/README.md for what they need")
	}
	for _, name := range s.names {
		if got, want := len(s.values[name]["ns/op"]), max(s.rounds(), leastRounds); got != want {
			return fmt.Errorf("%s has %d samples and needs %d; measure the section again", name, got, want)
		}
	}
	return nil
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// summarize returns the median with its 95% confidence interval, as benchstat does.
func summarize(values []float64) benchmath.Summary {
	if len(values) == 0 {
		return benchmath.Summary{}
	}
	return benchmath.AssumeNothing.Summary(sample(values), 0.95)
}

func median(values []float64) float64 { return summarize(values).Center }

// differ is benchstat's test of significance.
func differ(a, b []float64) bool {
	test := benchmath.AssumeNothing.Compare(sample(a), sample(b))
	return test.P <= test.Alpha
}
