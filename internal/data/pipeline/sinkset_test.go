package pipeline

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/codec"
)

func TestFormat1GivesItsCountOnlyToASingleOutput(t *testing.T) {
	for outputs, want := range map[int]int64{1: 7, 2: 0} {
		said := ""
		j := newJob(&Plan{}, Env{Notify: func(n Notice) { said += n.Text }})
		e := codec.NewEncoder(codec.Borsh, nil)
		e.WriteUint8(1)
		e.WriteUint32(j.lookupDigest())
		for _, count := range []int64{9, 7, 0} { // read, written and rejected
			e.WriteVarint(count)
		}
		e.WriteString("")
		e.WriteVarint(0)
		e.WriteVarint(0)
		e.WriteLen(outputs)
		for range outputs {
			e.WriteBytes(nil)
			j.routes = append(j.routes, &route{meter: new(meter)})
		}
		if _, err := (sinkSet{j}).restore(t.Context(), e.Bytes(), outputs); err != nil {
			t.Fatal(err)
		}
		warned := strings.Contains(said, "leave out the 7 rows")
		if got := j.routes[0].meter.written(); got != want || j.tally.Written != 7 || warned != (outputs > 1) {
			t.Errorf("the first of %d outputs has %d of %d rows, and the user was told %q", outputs, got, j.tally.Written, said)
		}
	}
}
