package temporal

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace/millrace/internal/run/backend"
	"github.com/millrace/millrace/internal/run/core"
	"github.com/millrace/millrace/internal/run/journal"
)

// learn keeps the code of a workflow and of those that it starts.
func (d *driver) learn(def *backend.Definition) {
	const mostFiles = 256
	if _, err := def.Graph(); err != nil || d.known(def.Plan().Hash) == def {
		return
	}
	d.mu.Lock()
	if def.Source == nil || d.config.Load == nil || d.config.Known(def.Plan().Hash, nil) != nil {
		d.code[def.Plan().Hash] = def
	} else {
		if len(d.files) >= mostFiles {
			clear(d.files)
		}
		d.files[def.Plan().Hash] = def
	}
	d.mu.Unlock()
	walk(def.Root, func(n *core.Node) {
		if child := backend.CodeOf(n).Workflow; child != nil {
			d.learn(child)
		}
	})
}

func (d *driver) known(hash journal.Hash) *backend.Definition {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.code[hash], d.files[hash])
}

// definition finds the code for a plan, or gives an ErrMismatch.
func (d *driver) definition(p *plan) (*backend.Definition, error) {
	stored := p.stored()
	if def := d.known(stored.Hash); def != nil {
		return def, nil
	}
	if p.Source == nil {
		return d.fit(stored)
	}
	def, err := d.config.Rebuild(stored)
	if err == nil {
		d.learn(def)
	}
	return def, err
}

// fit finds the code for a plan whose workflow has gained hooks.
func (d *driver) fit(p *journal.Plan) (*backend.Definition, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	def := backend.FitAny(p, slices.Collect(maps.Values(d.code)))
	if def == nil {
		return nil, d.config.Missing(p, false)
	}
	d.code[p.Hash] = def
	return def, nil
}
