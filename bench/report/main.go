// Report runs the benchmarks, and writes docs/benchmarks.md, its charts and the
// README's headline table. Run it from bench/:
//
//	go run ./report [section...]                    measure, and write the report
//	go run ./report -render                         write it from the stored samples
//	go run ./report -bench PATTERN [section...]     print some cases, and keep nothing
//	go run ./report -against REVISION [section...]  fail if the working tree is slower
//
// A section is a package of this module. Those that are not named keep their
// samples in results/ or, with none there, their part of the page.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
)

// leastRounds is the fewest samples that give a median a 95% confidence interval.
const leastRounds = 6

func main() {
	var p plan
	flag.IntVar(&p.rounds, "rounds", leastRounds, "samples of each case")
	flag.StringVar(&p.benchtime, "benchtime", "", "least time for one sample (default: the section's own)")
	flag.StringVar(&p.filter, "bench", "", "run only the benchmarks that match this `pattern`, as for go test, and write no report")
	against := flag.String("against", "", "compare the working tree with this git `revision`")
	render := flag.Bool("render", false, "measure nothing")
	trial := flag.String("trial", "", "try the tool on tiny inputs, and write under this `directory` in place of the checkout")
	log.SetFlags(0)
	flag.Parse()
	p.short = *trial != ""

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	out := site(filepath.Clean(*trial))
	if !p.short {
		out = ".."
	}
	chosen, err := choose(flag.Args())
	switch {
	case err != nil:
	case *render:
		err = out.render()
	case p.rounds < leastRounds && (p.filter == "" || *against != ""):
		err = fmt.Errorf("%d rounds are too few to tell a difference from noise; take at least %d", p.rounds, leastRounds)
	case *against != "":
		err = p.compareWith(ctx, *against, chosen)
	case p.filter != "":
		err = p.print(ctx, chosen)
	default:
		err = p.report(ctx, chosen, out)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

// report goes on past a section that fails, so that one failure does not cost the whole run.
func (p plan) report(ctx context.Context, chosen []section, out site) error {
	var errs []error
	for _, s := range chosen {
		if !p.short {
			errs = append(errs, s.ready())
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, s := range chosen {
		if err := p.store(ctx, s, out.samples(s)); ctx.Err() != nil {
			return fmt.Errorf("interrupted in %s; the sections before it are stored, so name the others to go on", s.pkg)
		} else if err != nil {
			log.Print(err)
			errs = append(errs, fmt.Errorf("%s failed and keeps its earlier figures; name it to measure it again", s.pkg))
		}
	}
	return errors.Join(append(errs, out.render())...)
}

func (p plan) print(ctx context.Context, chosen []section) error {
	matched := false
	for _, s := range chosen {
		var printed bytes.Buffer
		if err := p.measure(ctx, s, &printed); err != nil {
			return err
		}
		if all := s.pairs(parse(printed.Bytes())); len(all) > 0 {
			matched = true
			fmt.Println(table(all))
		}
	}
	if !matched {
		return p.noMatch()
	}
	return nil
}
