package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/testutil/check"
)

const modulePath = "github.com/millrace/millrace/"

type listedPackage struct{ ImportPath, Name, Dir, Export string }

func goList(t *testing.T, args ...string) (all []listedPackage) {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-buildvcs=false", "-json=ImportPath,Name,Dir,Export"}, args...)...)
	cmd.Dir, cmd.Stderr = repoRoot, os.Stderr
	for decoder := json.NewDecoder(bytes.NewReader(check.Must(cmd.Output()))); decoder.More(); {
		var p listedPackage
		check.MustOK(decoder.Decode(&p))
		all = append(all, p)
	}
	return all
}

func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

func (s surface) addGo(t *testing.T) {
	var public []string
	for _, p := range goList(t, "-find", "./...") {
		check.Must(os.ReadDir(p.Dir)) // so that an edit there ends go test's cached result
		if p.Name != "main" && !isInternal(p.ImportPath) {
			public = append(public, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export"}, public...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range public {
		if exports[path] != "" { // the root has only tests
			s.addPackage(check.Must(compiled.Import(path)))
		}
	}
}

// goSurface describes one package. Users cannot write the names of parameters
// or of hidden types, so it leaves out the first and lists the members of the second.
type goSurface struct {
	surface
	pkg   *types.Package
	names map[*types.TypeName]string // of the hidden types met so far
	queue []*types.Named
}

func (s surface) addPackage(pkg *types.Package) {
	g := &goSurface{surface: s, pkg: pkg, names: map[*types.TypeName]string{}}
	var exported []types.Object
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			exported = append(exported, object)
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isAlias(object) && isHidden(named.Obj()) {
				g.names[named.Obj()] = name
			}
		}
	}
	for _, object := range exported {
		switch object := object.(type) {
		case *types.Const:
			g.line("const %s %s = %s", object.Name(), g.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			g.line("var %s %s", object.Name(), g.text(object.Type()))
		case *types.Func:
			g.line("func %s%s", object.Name(), g.signature(object.Signature()))
		case *types.TypeName:
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && (!isAlias(object) || isHidden(named.Obj())) {
				g.describe(object.Name(), named)
			} else {
				g.line("type %s = %s", object.Name(), g.text(object.Type()))
			}
		}
	}
	for i := 0; i < len(g.queue); i++ {
		g.describe(g.names[g.queue[i].Obj()], g.queue[i])
	}
}

func isAlias(object types.Object) bool {
	name, ok := object.(*types.TypeName)
	return ok && name.IsAlias()
}

func isHidden(name *types.TypeName) bool {
	return name.Pkg() != nil && (!name.Exported() || isInternal(name.Pkg().Path()))
}

// isOption reports a function of hidden settings, which users are never handed.
func isOption(t *types.Named) bool {
	s, ok := t.Underlying().(*types.Signature)
	if !ok || s.Params().Len() != 1 {
		return false
	}
	param := s.Params().At(0).Type()
	if pointer, ok := param.(*types.Pointer); ok {
		param = pointer.Elem()
	}
	settings, ok := param.(*types.Named)
	return ok && isHidden(settings.Obj())
}

func (g *goSurface) line(format string, args ...any) {
	g.add("go %s: %s", strings.TrimPrefix(g.pkg.Path(), modulePath), fmt.Sprintf(format, args...))
}

func (g *goSurface) describe(name string, named *types.Named) {
	if underlying, ok := named.Underlying().(*types.Struct); ok {
		g.line("type %s%s struct", name, g.typeParams(named.TypeParams()))
		g.fields(name, named, underlying, map[*types.Struct]bool{})
		if types.Comparable(named) {
			g.line("type %s is comparable", name)
		}
	} else if isOption(named) {
		g.line("type %s%s opaque func", name, g.typeParams(named.TypeParams()))
	} else {
		g.line("type %s%s %s", name, g.typeParams(named.TypeParams()), g.text(named.Underlying()))
	}
	onValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if method, star := selection.Obj(), "*"; method.Exported() {
			if onValue.Lookup(nil, method.Name()) != nil {
				star = ""
			}
			g.line("method (%s%s) %s%s", star, name, method.Name(), g.signature(method.(*types.Func).Signature()))
		}
	}
}

// fields includes those that are promoted from embedded structs.
func (g *goSurface) fields(name string, outer types.Type, s *types.Struct, seen map[*types.Struct]bool) {
	seen[s] = true
	for i := range s.NumFields() {
		field := s.Field(i)
		if reached, _, _ := types.LookupFieldOrMethod(outer, true, nil, field.Name()); field.Exported() && reached == field {
			g.line("field %s.%s %s", name, field.Name(), strings.TrimSpace(g.text(field.Type())+" "+s.Tag(i)))
		}
		embedded := field.Type().Underlying()
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem().Underlying()
		}
		if inner, ok := embedded.(*types.Struct); ok && field.Embedded() && !seen[inner] {
			g.fields(name, outer, inner, seen)
		}
	}
}

// joined writes n texts between brackets, or nothing for none.
func joined(open string, n int, text func(int) string, closing string) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = text(i)
	}
	if n == 0 {
		return ""
	}
	return open + strings.Join(texts, ", ") + closing
}

func (g *goSurface) typeParams(list *types.TypeParamList) string {
	return joined("[", list.Len(), func(i int) string { return g.text(list.At(i)) + " " + g.text(list.At(i).Constraint()) }, "]")
}

func (g *goSurface) signature(s *types.Signature) string {
	params := joined("", s.Params().Len(), func(i int) string {
		text := g.text(s.Params().At(i).Type())
		if s.Variadic() && i == s.Params().Len()-1 {
			return "..." + strings.TrimPrefix(text, "[]")
		}
		return text
	}, "")
	results := joined(" (", s.Results().Len(), func(i int) string { return g.text(s.Results().At(i).Type()) }, ")")
	if s.Results().Len() == 1 {
		results = " " + results[2:len(results)-1]
	}
	return g.typeParams(s.TypeParams()) + "(" + params + ")" + results
}

func (g *goSurface) text(t types.Type) string {
	if alias, ok := t.(*types.Alias); ok && alias.Obj().Pkg() != nil && !strings.HasPrefix(alias.Obj().Pkg().Path(), modulePath) && alias.Obj().Pkg() != g.pkg {
		return types.TypeString(t, nil) // what lies behind it is another module's promise
	}
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return g.nameOf(t) + joined("[", t.TypeArgs().Len(), func(i int) string { return g.text(t.TypeArgs().At(i)) }, "]")
	case *types.Pointer:
		return "*" + g.text(t.Elem())
	case *types.Slice:
		return "[]" + g.text(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), g.text(t.Elem()))
	case *types.Map:
		return "map[" + g.text(t.Key()) + "]" + g.text(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + g.text(t.Elem())
	case *types.Signature:
		return "func" + g.signature(t)
	case *types.Interface:
		return g.methods(t)
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

// methods puts a whole interface on one line, as a new method breaks those who implement it.
func (g *goSurface) methods(t *types.Interface) string {
	if t.Empty() {
		return "any"
	} else if !t.IsMethodSet() {
		return types.TypeString(t, (*types.Package).Name)
	}
	var texts []string
	for method := range t.Methods() {
		if method.Exported() {
			texts = append(texts, method.Name()+g.signature(method.Signature()))
		} else {
			texts = append(texts, "unexported")
		}
	}
	slices.Sort(texts)
	return "interface{ " + strings.Join(slices.Compact(texts), "; ") + " }"
}

func (g *goSurface) nameOf(t *types.Named) string {
	object := t.Obj()
	if name, known := g.names[object]; known {
		return name
	}
	name := object.Name()
	if object.Pkg() != nil && object.Pkg() != g.pkg {
		name = strings.TrimPrefix(object.Pkg().Path(), modulePath) + "." + name
	}
	if isHidden(object) {
		g.names[object], g.queue = name, append(g.queue, t.Origin())
	}
	return name
}

func TestAPIReachesHiddenMembers(t *testing.T) {
	const source = `package p
		type inner struct{ Promoted int }
		func (*inner) Close() error { return nil }
		type hidden struct{ inner; secret int; Own []result }
		type result struct{ Count int }
		type Alias = hidden
		type Defined inner
		type settings struct{ Unreached int }
		type Option func(*settings)
		type Shape interface{ Area(unit string) float64 }
		const Most = 3
		func Map[A any](in A, more ...Alias) (out A, err error) { return }`
	const want = `go p: const Most untyped int = 3
go p: field Alias.Own []result
go p: field Alias.Promoted int
go p: field Defined.Promoted int
go p: field result.Count int
go p: func Map[A any](A, ...Alias) (A, error)
go p: method (*Alias) Close() error
go p: type Alias struct
go p: type Defined is comparable
go p: type Defined struct
go p: type Option opaque func
go p: type Shape interface{ Area(string) float64 }
go p: type result is comparable
go p: type result struct
`
	files, got := token.NewFileSet(), surface{}
	got.addPackage(check.Must(new(types.Config).Check("p", files, []*ast.File{check.Must(parser.ParseFile(files, "p.go", source, 0))}, nil)))
	if got.without(nil) != want {
		t.Errorf("got:\n%swant:\n%s", got.without(nil), want)
	}
}
