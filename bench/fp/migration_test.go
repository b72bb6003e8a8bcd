package fp_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	number   = regexp.MustCompile(`\d+`)
	codeName = regexp.MustCompile("`([\\w.#]+)`")
)

func TestTheMigrationTableHasEveryNameOfMo(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/samber/mo").Output()
	if err != nil {
		t.Fatal(err)
	}
	theirs, ours := exportedNames(t, strings.TrimSpace(string(dir))), exportedNames(t, "../../fp")
	page, err := os.ReadFile("../../docs/fp.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(page), "### Names")
	table, _, _ = strings.Cut(table, "\n#")
	listed := map[string]bool{}
	for row := range strings.Lines(table) {
		cells := strings.Split(row, "|")
		if len(cells) != 4 {
			continue
		}
		from, to := namesIn(cells[1]), namesIn(cells[2])
		if strings.TrimSpace(cells[2]) == "the same" {
			to = from
		}
		for _, name := range from {
			if listed[name] = true; !theirs[name] {
				t.Errorf("the table has %s, which mo lacks", name)
			}
		}
		for _, name := range to {
			if !ours[name] {
				t.Errorf("the table leads to %s, which fp lacks", name)
			}
		}
	}
	for name := range theirs {
		if !listed[name] {
			t.Errorf("the table lacks %s", name)
		}
	}
	if !listed["either#.Pipe#"] {
		t.Error("the table or mo's sub-packages were not found")
	}
}

// namesIn returns the names in a cell, with each method joined to its type.
func namesIn(cell string) (names []string) {
	var owner string
	for _, match := range codeName.FindAllStringSubmatch(cell, -1) {
		name := match[1]
		if strings.HasPrefix(name, ".") {
			name = owner + name
		} else if owner = name; token.IsExported(name) {
			owner, _, _ = strings.Cut(name, ".")
		}
		names = append(names, name)
	}
	return names
}

// exportedNames spells the names in and below root as the table does.
func exportedNames(t *testing.T, root string) map[string]bool {
	t.Helper()
	names := map[string]bool{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		var prefix string
		if filepath.Dir(path) != root {
			prefix = file.Name.Name + "."
		}
		ast.FileExports(file)
		for _, name := range declared(file) {
			if token.IsExported(name) { // or it is a method of a private type
				names[number.ReplaceAllString(prefix+name, "#")] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func declared(file *ast.File) (names []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			names = append(names, receiverOf(node)+node.Name.Name)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
			for _, member := range membersOf(node) {
				for _, name := range member.Names {
					names = append(names, node.Name.Name+"."+name.Name)
				}
			}
		default:
			return true
		}
		return false
	})
	return names
}

func membersOf(spec *ast.TypeSpec) []*ast.Field {
	switch t := spec.Type.(type) {
	case *ast.StructType:
		return t.Fields.List
	case *ast.InterfaceType:
		return t.Methods.List
	}
	return nil
}

// receiverOf returns a method's type and a dot, and nothing for a function.
func receiverOf(f *ast.FuncDecl) string {
	if f.Recv != nil {
		for node := range ast.Preorder(f.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name + "."
			}
		}
	}
	return ""
}
