package pipeline

import (
	"slices"

	"github.com/millrace/millrace/internal/data/batch"
	"github.com/millrace/millrace/internal/spec/secret"
	"github.com/millrace/millrace/internal/spec/yamlnode"
)

// sealedState stands where a stage's state has its version, and says that a sealed state follows.
const sealedState = 0x80

// secrets keeps secrets out of what a step stores besides its outputs. The zero value does nothing.
type secrets struct {
	sealer *secret.Sealer
	// inRows hides those that the step may have put into a row. Bad rows are kept
	// to be mended, so a cell that merely equals some other secret stays as it is.
	inRows *secret.Masker
}

func secretsOf(config *yamlnode.Node, sealer *secret.Sealer) secrets {
	if sealer == nil {
		return secrets{}
	}
	keepsResult := func(call *yamlnode.Node) bool { return !call.Get("into").Absent() }
	if slices.ContainsFunc(Calls(config), keepsResult) { // an action may give any secret
		return secrets{sealer, sealer.Masker()}
	}
	return secrets{sealer, sealer.Masker().Within(appendTexts(nil, config))}
}

// appendTexts appends the texts of a config that can reach a row.
func appendTexts(texts []byte, n *yamlnode.Node) []byte {
	if n == nil {
		return texts
	}
	texts = append(append(texts, n.Text...), 0)
	for _, item := range n.Items {
		texts = appendTexts(texts, item)
	}
	for _, field := range n.Fields {
		value := field.Value
		if field.Key == "sql" && value.Is(yamlnode.Map) {
			value = value.With("database", &yamlnode.Node{Kind: yamlnode.Null})
		}
		texts = appendTexts(texts, value)
	}
	return texts
}

func (s secrets) maskBadRow(bad badRow) badRow {
	if s.sealer == nil {
		return bad
	}
	all := s.sealer.Masker()
	bad.file, bad.reason = all.Text(bad.file), all.Message(bad.reason)
	if bad.row.Kind == batch.Nested {
		bad.row.S = string(s.inRows.JSON([]byte(bad.row.S)))
	} else {
		bad.row.S = s.inRows.Text(bad.row.S)
	}
	return bad
}

// seal returns a stage's state as a checkpoint may hold it. Deleting it later
// would not do: databases keep old bytes, and a failed run keeps its checkpoint.
func (s secrets) seal(state []byte) []byte {
	if s.sealer == nil {
		return state
	}
	box := s.sealer.Seal(state)
	if box == nil {
		return state
	}
	return append([]byte{sealedState}, box...)
}

// open undoes seal.
func (s secrets) open(saved []byte) ([]byte, error) {
	if s.sealer == nil || len(saved) == 0 || saved[0] != sealedState {
		return saved, nil
	}
	return s.sealer.Open(saved[1:])
}
