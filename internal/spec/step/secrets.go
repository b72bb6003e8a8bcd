package step

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/spec/decl"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// secrets is the [pipeline.Secrets] of one step.
type secrets struct {
	*secret.Sealer
	// inRows hides those that the step may have put into a row. Bad rows are kept
	// to be mended, so a cell that merely equals some other secret stays as it is.
	inRows *secret.Masker
}

func (e *Env) secretsOf(config *yamlnode.Node) secrets {
	all := e.Sealer.Masker()
	keepsResult := func(call *yamlnode.Node) bool { return !call.Get("into").Absent() }
	if slices.ContainsFunc(Calls(config), keepsResult) { // an action may give any secret
		return secrets{e.Sealer, all}
	}
	databases := map[*yamlnode.Node]bool{} // whose names reach no row
	e.Connectors.Walk(config, func(t decl.Type, n *yamlnode.Node) { databases[n] = t == decl.Database })
	return secrets{e.Sealer, all.Within(appendTexts(nil, config, databases))}
}

// appendTexts appends all texts within n but those to skip.
func appendTexts(texts []byte, n *yamlnode.Node, skip map[*yamlnode.Node]bool) []byte {
	if n == nil || skip[n] {
		return texts
	}
	texts = append(append(texts, n.Text...), 0)
	for _, item := range n.Items {
		texts = appendTexts(texts, item, skip)
	}
	for _, field := range n.Fields {
		texts = appendTexts(texts, field.Value, skip)
	}
	return texts
}

func (s secrets) Mask(bad batch.BadRow) batch.BadRow {
	all := s.Masker()
	bad.File = all.Text(bad.File)
	bad.Reason = all.Message(bad.Reason)
	if bad.Row.Kind == batch.Nested {
		bad.Row.S = string(s.inRows.JSON([]byte(bad.Row.S)))
	} else {
		bad.Row.S = s.inRows.Text(bad.Row.S)
	}
	return bad
}
