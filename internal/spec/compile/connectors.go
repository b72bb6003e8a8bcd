package compile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/millrace/millrace/internal/spec/connector/file"
	"github.com/millrace/millrace/internal/spec/connector/http"
	"github.com/millrace/millrace/internal/spec/connector/jetstream"
	"github.com/millrace/millrace/internal/spec/connector/kafka"
	"github.com/millrace/millrace/internal/spec/connector/sql"
	"github.com/millrace/millrace/internal/spec/step"
)

// Builtin returns the connectors that every file may name.
func Builtin() step.Connectors {
	return append(file.Connectors(), sql.Connector, http.Connector, kafka.Connector, jetstream.Connector)
}

// Connectors implements [parse.Catalog].
func (l *Loader) Connectors() step.Connectors { return l.connectors }

// addConnectors lets a source and a sink that are given apart share a name.
func (l *Loader) addConnectors(own step.Connectors) error {
	l.connectors = Builtin()
	builtin := l.connectors
	for _, c := range own {
		switch known := l.connectors.Find(c.Name); {
		case c.Name == "stages":
			return errors.New(`a connector cannot be called "stages", which is a key beside it; choose another name`)
		case known == nil:
			l.connectors = append(l.connectors, c)
		case builtin.Find(c.Name) != nil, known.Source != nil && c.Source != nil, known.Sink != nil && c.Sink != nil:
			return fmt.Errorf("there already is a connector called %q; choose another name", c.Name)
		case c.Source != nil:
			known.SourceKeys, known.Source = c.SourceKeys, c.Source
			known.Description = cmp.Or(known.Description, c.Description)
		default:
			known.SinkKeys, known.Sink, known.SendsKeys = c.SinkKeys, c.Sink, c.SendsKeys
			known.Description = cmp.Or(known.Description, c.Description)
		}
	}
	return nil
}
