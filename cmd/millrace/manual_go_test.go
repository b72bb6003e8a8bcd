package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

// snippetNames has the imports of every Go snippet, and the names that they take for granted.
const snippetNames = "testdata/manual/names.go"

var (
	importLines = regexp.MustCompile(`(?m)^import (".*"|\([^)]*\))`)
	unused      = regexp.MustCompile(`(declared|imported)( as \w+)? and not used`)
)

// TestManualGo type-checks the snippets of each page as one package.
func TestManualGo(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile(snippetNames)
	check.OK(t, err)
	fset := token.NewFileSet()
	names, err := parser.ParseFile(fset, snippetNames, source, 0)
	check.OK(t, err)
	config := types.Config{Importer: compiledImports(t, fset, names), Error: func(err error) {
		if !unused.MatchString(err.Error()) {
			t.Error(err)
		}
	}}
	header := "package manual\n" + string(importLines.Find(source))
	for _, page := range readManual(t) {
		files := []*ast.File{names}
		for _, s := range page.in("go") {
			if s.saveAs != "" {
				continue // a program, which is run
			}
			text := fmt.Sprintf("\n//line %s\n%s", s, importLines.ReplaceAllString(s.text, ""))
			file, err := parser.ParseFile(fset, "", header+text, 0)
			if err != nil { // it has statements
				file, err = parser.ParseFile(fset, "", header+"\nfunc _() error {"+text+"return nil }", 0)
			}
			check.OK(t, err)
			files = append(files, file)
		}
		if len(files) > 1 {
			_, _ = config.Check("manual", fset, files, nil) // config.Error has them all
		}
	}
}

// compiledImports reads a file's imports from the build cache, which building the binary has filled.
func compiledImports(t *testing.T, fset *token.FileSet, file *ast.File) types.Importer {
	list := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-export", "-f", "{{.ImportPath}}\t{{.Export}}")
	for _, spec := range file.Imports {
		list.Args = append(list.Args, strings.Trim(spec.Path.Value, `"`))
	}
	list.Stderr = t.Output()
	out, err := list.Output()
	check.OK(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), "\t")
		exports[path] = export
	}
	return importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
}
