package compile

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/spec/parse"
	"github.com/millrace/millrace/internal/spec/yamlnode"
	"github.com/millrace/millrace/workflow"
)

// varsLabel has a digest of each var that a run's stream steps read, in the form of a URL's query.
const varsLabel = "stream_vars"

// varRead matches vars.name and vars["name"] in JSON. The stages' own expressions can read a var only in a template.
var varRead = regexp.MustCompile(`\bvars(?:\.(\w+)|\[\\?['"]([\w-]+))`)

func varsReadBy(s *parse.Step) (names []string) {
	for _, match := range varRead.FindAllStringSubmatch(asText(s.RawConfig()), -1) {
		names = append(names, match[1]+match[2])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *Loader) digestOfVar(name string) string {
	value, _ := l.settings.Vars.Lookup(name) // one that is not set counts as null
	text, _ := yamlnode.EncodeJSON(value)    // it was read from YAML or JSON
	return fmt.Sprintf("%.4x", sha256.Sum256(text))
}

// VarLabels returns the options by which a run remembers the vars that its stream steps began with.
func (w *Workflow) VarLabels() []workflow.StartOption {
	if digests := w.varDigests(); digests != "" {
		return []workflow.StartOption{workflow.Label(varsLabel, digests)}
	}
	return nil
}

// varLabelsOf is [Workflow.VarLabels] for a child run.
func (l *Loader) varLabelsOf(def *backend.Definition) map[string]string {
	w, err := l.Restore(def.Source)
	if err != nil { // it is Go code
		return nil
	}
	if digests := w.varDigests(); digests != "" {
		return map[string]string{varsLabel: digests}
	}
	return nil
}

func (w *Workflow) varDigests() string {
	digests := url.Values{}
	w.File.Walk(func(s *parse.Step) {
		if s.Type != parse.Stream {
			return
		}
		for _, name := range varsReadBy(s) {
			digests.Set(name, w.loader.digestOfVar(name))
		}
	})
	return digests.Encode()
}

func (s streamStep) ChangedVars(env backend.Env) []string {
	if s.IsIncremental() { // its rows are meant to come from many runs
		return nil
	}
	began, _ := url.ParseQuery(env.Header().Labels[varsLabel]) // a user's own label of that name tells nothing
	return slices.DeleteFunc(varsReadBy(s.step), func(name string) bool {
		return !began.Has(name) || began.Get(name) == s.loader.digestOfVar(name)
	})
}
