package backend

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/base/fault"
	"github.com/millrace/millrace/internal/run/journal"
)

// HeirLabel marks a fork with the id of the abandoned run whose undos it has taken over. It is stored.
const HeirLabel = "undoes_for"

// CheckNoHeir refuses to go on from a run whose steps are a fork's to undo, unless that has the id allowed.
// Otherwise they could be taken back twice, or be built on afterwards.
func CheckNoHeir(ctx context.Context, d Driver, s *Snapshot, allowed string) error {
	if !s.Run.LeftUndos() {
		return nil
	}
	heirs, err := d.List(ctx, journal.Query{
		Workflow: s.Workflow, Labels: map[string]string{HeirLabel: s.ID}, Since: s.Created, Limit: 1,
	})
	if err != nil || len(heirs) == 0 || heirs[0].ID == allowed {
		return err
	}
	return fault.Conflict.Mark(fmt.Errorf("its fork %s has taken its undos over, and may have run them; "+
		"go on from that run, or start a new one", heirs[0].ID))
}
