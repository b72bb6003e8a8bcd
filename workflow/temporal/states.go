package temporal

import (
	"context"
	"path/filepath"

	"github.com/millrace/millrace/internal/base/jobstate"
	"github.com/millrace/millrace/internal/run/statedir"
	"github.com/millrace/millrace/stream"
)

func (e *env) States() (jobstate.Store, string) { return e.d.States() }

// States lie at the top of the shared directory, where stream.Dir finds them too.
func (d *driver) States() (jobstate.Store, string) {
	if d.dir == "" {
		return noStates{}, ""
	}
	return stream.Dir(d.dir).(jobstate.Store), statedir.Root(filepath.Clean(d.dir)).Rounds() //nolint:forcetypeassert // it is one
}

type noStates struct{}

func (noStates) OpenState(context.Context, string, string) (jobstate.Log, error) {
	return nil, errNowhere
}
func (noStates) ReadStates(context.Context) ([][][]byte, error) { return nil, nil }
