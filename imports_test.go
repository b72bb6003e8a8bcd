package millrace_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	module     = "github.com/millrace/millrace"
	anyLibrary = "any package of another module"
)

var (
	belowStream   = []string{"hot", "fp", "codec", "policy", "golang.org/x/..."}
	streamDown    = with(belowStream, "stream")
	belowWorkflow = with(streamDown, "internal/run/core", "internal/run/engine")
	workflowDown  = with(belowWorkflow, "workflow")
	everything    = with(workflowDown, "connect/...", "workflow/...", "telemetry", "server", "docs", "internal/app/cli", anyLibrary)
)

// layers says what each package may import besides the standard library. An
// internal package that is not listed is a helper: anyone may import it, and
// what it imports counts as theirs. Test files are free to import anything.
var layers = map[string][]string{
	"hot":    {"golang.org/x/sys/..."},
	"fp":     {},
	"codec":  {"fp"},
	"policy": {},
	"docs":   {},
	"stream": belowStream,

	"connect/file":      with(streamDown, "github.com/klauspost/compress/..."),
	"connect/parquet":   with(streamDown, "connect/file", anyLibrary),
	"connect/xlsx":      with(streamDown, "connect/file", anyLibrary),
	"connect/s3":        with(streamDown, "connect/file", anyLibrary),
	"connect/sqldb":     with(streamDown, "internal/run/core", anyLibrary),
	"connect/web":       with(streamDown, anyLibrary),
	"connect/kafka":     with(streamDown, anyLibrary),
	"connect/jetstream": with(streamDown, anyLibrary),

	"connect/connecttest": streamDown,

	"internal/run/core":   {"codec", "policy"},
	"internal/run/engine": with(streamDown, "internal/run/core"),
	"workflow":            belowWorkflow,
	"workflow/schedule":   with(workflowDown, "github.com/robfig/cron/..."),
	"workflow/sqlite":     with(workflowDown, "modernc.org/sqlite/..."),
	"workflow/temporal":   with(workflowDown, "go.temporal.io/..."),
	"workflow/spec":       with(workflowDown, "connect/...", anyLibrary),
	"telemetry":           with(workflowDown, "github.com/prometheus/...", "go.opentelemetry.io/..."),
	"server":              with(workflowDown, "docs", "workflow/spec", "connect/...", anyLibrary),

	"internal/app/cli": everything,
	"cmd/millrace":     {"internal/app/cli"},
}

// wings says what the packages in each folder of internal/ may import besides the
// standard library and the libraries of other modules.
var wings = map[string][]string{
	"base": with(belowStream, "internal/base/..."),
	"run":  with(streamDown, "internal/base/...", "internal/run/..."),
	"data": with(streamDown, "internal/base/...", "internal/data/..."),
	"spec": with(streamDown, "internal/base/...", "internal/run/...", "internal/data/...", "internal/spec/...", "workflow", "connect/..."),
	"app": with(streamDown, "internal/base/...", "internal/run/...", "internal/data/...", "internal/spec/...", "internal/app/...",
		"workflow/...", "telemetry", "server", "docs"),
	"testutil": nil, // which may import anything
}

// walls lists imports that are refused though the tables above would allow them.
var walls = []struct{ from, to []string }{
	{[]string{"internal/base/...", "internal/run/...", "internal/data/..."}, []string{"go.yaml.in/..."}},
	// These steer runs through app/service.
	{[]string{"internal/app/cli/...", "internal/app/mcp/..."}, []string{"internal/run/...", "internal/data/..."}},
	// spec/compile is the one place that wires connectors in.
	{[]string{"internal/spec/parse/...", "internal/spec/step/...", "internal/app/..."}, []string{"internal/spec/connector/...", "connect/..."}},
}

func with(base []string, more ...string) []string { return slices.Concat(base, more) }

func TestImportsPointOneWay(t *testing.T) {
	graph := readImports(t)
	if len(graph["stream"]) == 0 {
		t.Fatal("found no imports of package stream")
	}
	for _, fault := range faults(graph) {
		t.Error(fault)
	}
}

func TestBadImportsAreFound(t *testing.T) {
	got := faults(map[string][]string{
		"codec":               {"fp", "hot", "io"},
		"connect/web":         {"example.com/client", "workflow"},
		"extra":               {"fmt"},
		"fp":                  {"C"},
		"hot":                 {"golang.org/x/sys/cpu"},
		"internal/base/inner": {"modernc.org/sqlite"},
		"internal/base/outer": {"internal/base/inner"},
		"stream":              {"internal/base/outer"},
		"workflow":            {"stream"},
	})
	want := []string{
		"forbidden import: codec → hot",
		"forbidden import: connect/web → workflow",
		"extra has no line in the table of layers",
		"fp uses cgo",
		"forbidden import: stream → internal/base/outer → internal/base/inner → modernc.org/sqlite",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestBreachesOfTheWingsAreFound(t *testing.T) {
	graph := map[string][]string{
		"internal/app/mcp":        {"internal/run/journal", "internal/spec/step"},
		"internal/base/leaf":      {"internal/data/rows"},
		"internal/data/rows":      {"go.yaml.in/yaml/v3", "internal/base/leaf", "internal/run/journal"},
		"internal/loose":          {},
		"internal/run/journal":    {"internal/data/rows"},
		"internal/spec/step":      {"internal/app/mcp", "internal/run/journal", "internal/testutil/check"},
		"internal/testutil/check": {"internal/app/mcp"},
	}
	const breach = "against the wings' rules: "
	want := []string{
		breach + "internal/app/mcp → internal/run/journal",
		breach + "internal/base/leaf → internal/data/rows",
		breach + "internal/data/rows → go.yaml.in/yaml/v3",
		breach + "internal/data/rows → internal/run/journal",
		"internal/loose is in no wing",
		breach + "internal/run/journal → internal/data/rows",
		breach + "internal/spec/step → internal/app/mcp",
		breach + "internal/spec/step → internal/testutil/check",
	}
	if got := faults(graph); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestProgramsLinkOnlyWhatTheyUse(t *testing.T) {
	databases := []string{"database/sql", "modernc.org/...", "github.com/jackc/..."}
	languages := []string{"github.com/expr-lang/...", "github.com/google/cel-go/...", "cel.dev/...", "github.com/itchyny/gojq/..."}
	clients := with(databases, "github.com/twmb/...", "github.com/nats-io/...", "go.temporal.io/...", "github.com/modelcontextprotocol/...")
	parquet, excel, s3 := "github.com/parquet-go/...", "github.com/xuri/...", "github.com/minio/..."
	for pkg, banned := range map[string][]string{
		"stream":              with(databases, languages...),
		"connect/file":        with(with(databases, languages...), parquet, excel, s3),
		"workflow":            with(databases, languages...),
		"workflow/schedule":   with(with(databases, languages...), "go.yaml.in/..."),
		"workflow/sqlite":     languages,
		"internal/spec/parse": with(clients, parquet, excel, s3),
	} {
		for _, dep := range goList(t, "-deps", "./"+pkg) {
			if matches(banned, dep) {
				t.Errorf("a program that imports %s links %s", pkg, dep)
			}
		}
	}
}

func TestNoDependencyUsesCgo(t *testing.T) {
	const format = "{{if and .CgoFiles (not .Standard)}}{{.ImportPath}}{{end}}"
	for _, pkg := range goList(t, "-e", "-deps", "-f", format, "./...") {
		t.Errorf("%s uses cgo", pkg)
	}
}

// faults checks a graph from each package of the module to its imports.
func faults(graph map[string][]string) (found []string) {
	for _, pkg := range slices.Sorted(maps.Keys(graph)) {
		if slices.Contains(graph[pkg], "C") {
			found = append(found, pkg+" uses cgo")
		}
		found = append(found, wingFaults(graph, pkg)...)
		if allowed, listed := layers[pkg]; listed {
			found = append(found, forbidden(graph, allowed, []string{pkg})...)
		} else if !isHelper(pkg) && pkg != "." && !strings.HasPrefix(pkg, "examples/") {
			found = append(found, pkg+" has no line in the table of layers")
		}
	}
	return found
}

// wingFaults checks the direct imports of a package against the wings and the walls.
func wingFaults(graph map[string][]string, pkg string) (found []string) {
	inner, isInternal := strings.CutPrefix(pkg, "internal/")
	wing, _, _ := strings.Cut(inner, "/")
	allowed, isWing := wings[wing]
	switch {
	case isInternal && (!isWing || inner == wing):
		return []string{pkg + " is in no wing"}
	case isInternal && wing == "testutil", strings.HasPrefix(pkg, "examples/"):
		return nil
	}
	for _, imported := range graph[pkg] {
		_, ours := graph[imported]
		refused := isInternal && ours && !matches(allowed, imported) || strings.HasPrefix(imported, "internal/testutil/")
		for _, wall := range walls {
			refused = refused || matches(wall.from, pkg) && matches(wall.to, imported)
		}
		if refused {
			found = append(found, fmt.Sprintf("against the wings' rules: %s → %s", pkg, imported))
		}
	}
	return found
}

// forbidden checks the imports of the last package in chain, and of its helpers.
func forbidden(graph map[string][]string, allowed, chain []string) (found []string) {
	for _, imported := range graph[chain[len(chain)-1]] {
		_, ours := graph[imported]
		host, _, _ := strings.Cut(imported, "/")
		library := strings.Contains(host, ".")
		switch {
		case ours && isHelper(imported):
			if !slices.Contains(chain, imported) {
				found = append(found, forbidden(graph, allowed, with(chain, imported))...)
			}
		case !ours && !library: // the standard library
		case matches(allowed, imported), library && slices.Contains(allowed, anyLibrary):
		default:
			found = append(found, fmt.Sprintf("forbidden import: %s → %s", strings.Join(chain, " → "), imported))
		}
	}
	return found
}

func isHelper(pkg string) bool {
	_, listed := layers[pkg]
	return !listed && slices.Contains(strings.Split(pkg, "/"), "internal")
}

func matches(patterns []string, pkg string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		root, isTree := strings.CutSuffix(pattern, "/...")
		return pkg == root || isTree && strings.HasPrefix(pkg, root+"/")
	})
}

// readImports parses the sources itself, so that it sees the files of every
// platform and the test cache sees what it read. The module's packages are named
// by their directories.
func readImports(t *testing.T) map[string][]string {
	t.Helper()
	graph := map[string][]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (name == "bench" || entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		imports := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			imports = append(imports, strings.TrimPrefix(imported, module+"/"))
		}
		slices.Sort(imports)
		graph[path.Dir(name)] = slices.Compact(imports)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", with([]string{"list", "-buildvcs=false"}, args...)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1") // or cgo files would be left out
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return strings.Fields(string(out))
}
