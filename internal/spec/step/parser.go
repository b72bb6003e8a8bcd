package step

import (
	"math"
	"slices"

	"github.com/millrace/millrace/internal/data/expr"
	"github.com/millrace/millrace/internal/data/pipeline"
	"github.com/millrace/millrace/internal/spec/oauth"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// A Parser reads the config of one step. Like the methods of Problems, its own
// record a mistake and return a zero value, and pass over templates.
type Parser struct {
	*yamlnode.Problems
	env     *Env
	claimed map[string]bool
	// hasSource says that the step's own has been read, and increment is set if that is incremental.
	hasSource bool
	increment *pipeline.Increment
}

// Claim notes that the step uses something, such as a path, and reports whether it did before.
func (p *Parser) Claim(what string) (taken bool) {
	taken, p.claimed[what] = p.claimed[what], true
	return taken
}

// Claimed is Claim without the note.
func (p *Parser) Claimed(what string) bool { return p.claimed[what] }

// Tokens returns [Env.Tokens].
func (p *Parser) Tokens() *oauth.Keeper { return p.env.Tokens }

// Text returns a setting as text, or "" for a template.
func (p *Parser) Text(settings *yamlnode.Node, key string) string {
	if settings.Get(key).IsTemplate() {
		return ""
	}
	return p.String(settings.Get(key), key)
}

// Filled is Text for a setting that must not be empty if it is there.
func (p *Parser) Filled(settings *yamlnode.Node, key string) string {
	if given := settings.Get(key); given.Is(yamlnode.String) && given.Text == "" {
		p.Add(given.Pos, "%s must not be empty", key)
	}
	return p.Text(settings, key)
}

// Flag returns a setting that is true or false.
func (p *Parser) Flag(settings *yamlnode.Node, key string, otherwise bool) bool {
	if settings.Get(key).Absent() {
		return otherwise
	}
	return p.Bool(settings.Get(key), key)
}

// Bytes returns a setting such as 4096 or 64MB, or 0 if it is absent.
func (p *Parser) Bytes(settings *yamlnode.Node, key string) int {
	return int(min(p.Size(settings.Get(key), key), math.MaxInt))
}

// Columns returns a list of different names.
func (p *Parser) Columns(n *yamlnode.Node, what string) []string {
	names := p.Strings(n, what)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			p.Add(n.Pos, "%s names the column %q twice", what, name)
		}
	}
	return names
}

// fields returns the entries of what must be a map.
func (p *Parser) fields(n *yamlnode.Node, what string) []yamlnode.Field {
	if !p.Map(n, what) {
		return nil
	}
	return n.Fields
}

// Expr compiles a row expression. It returns nil after a mistake, and for a template.
func (p *Parser) Expr(n *yamlnode.Node, what string) *expr.Expr {
	switch {
	case n.IsTemplate():
		return nil
	case n.Kind == yamlnode.List || n.Kind == yamlnode.Map:
		p.Add(n.Pos, "%s must be an expression, not %s; put it in quotes", what, n.Describe())
		return nil
	}
	source := n.Text
	if n.Absent() {
		source = "nil"
	}
	e, err := expr.Compile(source)
	if err != nil {
		p.Add(n.Pos, "%s has an invalid expression %q: %v", what, source, err)
		return nil
	}
	return e
}

// Entries returns the items of a list, and anything else as a list of one.
func Entries(n *yamlnode.Node) []*yamlnode.Node {
	switch {
	case n.Absent():
		return nil
	case n.Is(yamlnode.List):
		return n.Items
	}
	return []*yamlnode.Node{n}
}
