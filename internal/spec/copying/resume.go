package copying

import (
	"context"
	"fmt"

	"github.com/millrace/millrace/internal/spec/parse"
)

// CheckUnfinished takes the steps that an earlier run of this copy has yet to do. One that fills an empty table
// by replacing it must not go on once there are rows, since nobody has asked for those to be replaced.
func (c *Copy) CheckUnfinished(ctx context.Context, steps []*parse.Step) error {
	if !c.Inserts() {
		return nil
	}
	db, err := c.To.Open()
	if err != nil {
		return nil //nolint:nilerr // it is yet to be made
	}
	defer db.Close()
	for _, s := range steps {
		to := s.RawConfig().Get("to").Get("sql")
		if to.Get("mode").Text != replace {
			continue
		}
		table := to.Get("table").Text
		facts, err := db.Survey(ctx, table)
		if err != nil {
			return err
		}
		if facts != nil && facts.HasRows {
			return fmt.Errorf("the table %q was empty when this copy began, and has rows now, which going on would replace; "+
				"use --mode replace if you mean that, or else empty the table or name another with --into", table)
		}
	}
	return nil
}
