package tables_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/bench/internal/product"
)

var (
	exportFlag  = flag.String("export", "", "only write the questions' tables and scripts to this `folder`")
	reportsFlag = flag.Bool("reports", false, "with -export, write those of the reports instead")
	verifyFlag  = flag.String("verify", "", "only check the file that follows the flags as the answer to this `question`")
	peerFlag    = flag.Bool("peer", false, "with -verify, allow float error and any order")
)

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	switch {
	case *exportFlag != "" && *reportsFlag:
		err = reportSet.export(*exportFlag)
	case *exportFlag != "":
		err = questionSet.export(*exportFlag)
	case *verifyFlag != "":
		err = verify(*verifyFlag, flag.Arg(0), *peerFlag)
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func questionRows() int { return rowsOr(5_000_000) }

// A set is some questions, with the tables that they read.
type set struct {
	questions []question
	tables    []table
}

var (
	questionSet = set{questions, []table{groupsTable, membersTable, visitsTable}}
	reportSet   = set{reports, []table{groupsTable, smallSide.table(), mediumSide.table(), bigSide.table()}}
)

func BenchmarkQuestions(b *testing.B) {
	dir := b.TempDir()
	must(b, runApart("-export", dir))
	questionSet.ask(b, dir)
}

func BenchmarkReports(b *testing.B) {
	dir := b.TempDir()
	must(b, runApart("-export", dir, "-reports"))
	reportSet.ask(b, dir)
}

// ask has each tool answer from the tables in dir.
func (s set) ask(b *testing.B, dir string) {
	must(b, s.writeScripts(dir, "../"))
	for _, q := range s.questions {
		b.Run(q.name, func(b *testing.B) {
			script := func(suffix string) string { return filepath.Join(dir, q.script(suffix)) }
			ours := func(variant string) tool {
				args := []string{"run", script(variant + ".yaml"), "--db", "journal.db"}
				return tool{name: "millrace" + variant, program: product.Build(b), args: args, stdout: "stdout"}
			}
			tools := []tool{ours("")}
			if q.budget != "" {
				tools = append(tools, ours("-"+q.budget))
			}
			tools = append(tools, duckdb(".read '"+script(".sql")+"'"))
			if q.polars != "" {
				tools = append(tools, polars(script(".py")))
			}
			peerHash := hashBytes
			if q.ordered == "" {
				peerHash = hashLines
			}
			asOurs, asPeer := remembering(hashBytes, q.verifyApart(false)), remembering(peerHash, q.verifyApart(true))
			compareBy(b, dir, questionRows(), "out.csv", tools, func(t tool, output string) error {
				if strings.HasPrefix(t.name, "millrace") {
					return asOurs(output)
				}
				return asPeer(output)
			})
		})
	}
}

func (s set) export(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, t := range s.tables {
		if err := t.write(filepath.Join(dir, t.file), questionRows()); err != nil {
			return err
		}
	}
	return s.writeScripts(dir, "")
}

// writeScripts writes scripts that look for the tables in inputs.
func (s set) writeScripts(dir, inputs string) error {
	for _, q := range s.questions {
		for name, text := range q.scripts(inputs) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// runApart starts this program again, as the memory that a table or an answer takes would count in PeakRSS.
func runApart(args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append([]string{fmt.Sprint("-rows=", questionRows())}, args...)...)
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, printed)
	}
	return nil
}

func (q question) verifyApart(peer bool) func(output string) error {
	return func(output string) error { return runApart("-verify", q.name, fmt.Sprint("-peer=", peer), output) }
}

func verify(name, output string, peer bool) error {
	all := slices.Concat(questions, reports)
	i := slices.IndexFunc(all, func(q question) bool { return strings.EqualFold(q.name, name) })
	switch {
	case i < 0:
		return fmt.Errorf("no question is named %q; see questions_test.go and reports_test.go", name)
	case peer:
		return all[i].verifyPeer(output, questionRows())
	}
	return all[i].verifyOurs(output, questionRows())
}
