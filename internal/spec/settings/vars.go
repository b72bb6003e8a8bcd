package settings

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/base/suggest"
	"github.com/millrace/millrace/internal/spec/template"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

const varPrefix = "MILLRACE_VAR_"

// Vars holds what templates read as vars: the values of the settings file, under those of the environment.
type Vars struct {
	file   string
	values map[string]any
	// undeclared has the values that only the environment gives, by the names of their variables.
	undeclared map[string]string
}

// variableOf names the environment variable that overrides a var.
func variableOf(name string) string {
	return varPrefix + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func readVars(file string, n *yamlnode.Node, problems *yamlnode.Problems) Vars {
	v := Vars{file: file, values: map[string]any{}, undeclared: map[string]string{}}
	given := environment()
	maps.Copy(v.undeclared, given)
	if problems.Map(written(n, "vars", problems), "vars") {
		for _, f := range n.Fields {
			checkVar(f, problems)
			v.values[f.Key] = f.Value.Value()
			if text, overridden := given[variableOf(f.Key)]; overridden {
				v.values[f.Key] = override(f, text, problems)
				delete(v.undeclared, variableOf(f.Key))
			}
		}
	}
	for variable, text := range v.undeclared {
		v.values[strings.ToLower(strings.TrimPrefix(variable, varPrefix))] = text
	}
	return v
}

// environment returns the variables that set vars, with their names in capitals.
func environment() map[string]string {
	given := map[string]string{}
	for _, entry := range os.Environ() {
		variable, text, _ := strings.Cut(entry, "=")
		if name, isVar := strings.CutPrefix(variable, varPrefix); isVar && name != "" {
			given[variableOf(name)] = text
		}
	}
	return given
}

func checkVar(f yamlnode.Field, problems *yamlnode.Problems) {
	const allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if f.Key == "" || strings.Trim(variableOf(f.Key), allowed) != "" {
		problems.Add(f.Pos, "%q cannot name a var; use letters, digits and _", f.Key)
	}
	if f.Value.HasTemplate() {
		problems.Add(f.Value.Pos, "the var %q cannot hold a template, since vars are never masked; "+
			"write the value out, and read a secret in the step that needs it", f.Key)
	}
}

// override gives the text of a variable the type of the value that it replaces.
func override(f yamlnode.Field, text string, problems *yamlnode.Problems) any {
	if f.Value.Absent() || f.Value.Is(yamlnode.String) {
		return text
	}
	n, err := yamlnode.FromJSON([]byte(text))
	if err != nil || !n.Is(f.Value.Kind) {
		problems.Add(f.Value.Pos, "the var %q is %s, so %s must be that too, written as JSON, and not %.40q",
			f.Key, f.Value.Kind, variableOf(f.Key), text)
		return nil
	}
	return n.Value()
}

// Lookup returns a var, or for an empty name the map of them all. Nobody may change the value.
func (v Vars) Lookup(name string) (any, error) {
	if name == "" {
		return v.values, nil
	}
	if value, found := v.values[name]; found {
		return value, nil
	}
	if text, found := v.undeclared[variableOf(name)]; found {
		return text, nil
	}
	if near := suggest.Nearest(name, slices.Sorted(maps.Keys(v.values))); near != "" {
		return nil, template.Missing("unknown var %q; did you mean %q?", name, near)
	}
	return nil, template.Missing(`unknown var %q; add it under "vars" in %s, or set %s`,
		name, cmp.Or(v.file, "a settings file"), variableOf(name))
}

// Check says why a var cannot be read, if it cannot.
func (v Vars) Check(name string) error {
	_, err := v.Lookup(name)
	return err
}
