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
	exportFlag = flag.String("export", "", "only write the questions' tables and scripts to this `folder`")
	verifyFlag = flag.String("verify", "", "only check the file that follows the flags as the answer to this `question`")
	peerFlag   = flag.Bool("peer", false, "with -verify, allow float error and any order")
)

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	switch {
	case *exportFlag != "":
		err = export(*exportFlag, "")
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

func BenchmarkQuestions(b *testing.B) {
	dir := b.TempDir()
	must(b, export(dir, "../"))
	for _, q := range questions {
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
			tools = append(tools, duckdb(".read '"+script(".sql")+"'"), polars(script(".py")))
			asOurs, asPeer := remembering(q.verifyApart(false)), remembering(q.verifyApart(true))
			compareBy(b, dir, questionRows(), "out.csv", tools, func(t tool, output string) error {
				if strings.HasPrefix(t.name, "millrace") {
					return asOurs(output)
				}
				return asPeer(output)
			})
		})
	}
}

// export writes the tables, and scripts that look for them in inputs.
func export(dir, inputs string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, t := range []table{groupsTable, membersTable, visitsTable} {
		if err := t.write(filepath.Join(dir, t.file), questionRows()); err != nil {
			return err
		}
	}
	for _, q := range questions {
		for name, text := range q.scripts(inputs) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

// verifyApart checks in a process of its own, as the memory that an answer takes would count in peakRSS.
func (q question) verifyApart(peer bool) func(output string) error {
	return func(output string) error {
		self, err := os.Executable()
		if err != nil {
			return err
		}
		cmd := exec.Command(self, "-verify", q.name, fmt.Sprint("-peer=", peer), fmt.Sprint("-rows=", questionRows()), output)
		if printed, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("checking %s: %w\n%s", output, err, printed)
		}
		return nil
	}
}

func verify(name, output string, peer bool) error {
	i := slices.IndexFunc(questions, func(q question) bool { return strings.EqualFold(q.name, name) })
	switch {
	case i < 0:
		return fmt.Errorf("no question is named %q; see questions_test.go", name)
	case peer:
		return questions[i].verifyPeer(output, questionRows())
	}
	return questions[i].verifyOurs(output, questionRows())
}
