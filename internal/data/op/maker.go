package op

import "github.com/millrace/millrace/internal/data/batch"

// A stage that makes rows of its own emits them when it has so many, or so much text.
const (
	tableRows  = 4096
	tableBytes = 256 << 10
)

// A maker emits tables of rows that a stage makes one by one. It is for one goroutine.
type maker struct {
	Outlet
	rows    batch.Builder
	ranks   []int32
	scratch batch.Scratch
}

// add copies a row, which comes of the one that has a rank.
func (m *maker) add(r *batch.Row, rank int32) error {
	m.rows.Copy(r)
	m.ranks = append(m.ranks, rank)
	if m.rows.Len() < tableRows && len(m.rows.Space) < tableBytes {
		return nil
	}
	return m.emit(true)
}

func (m *maker) addBad(bad batch.BadRow) error {
	m.rows.AddBad(bad)
	return nil
}

// reject is [Outlet.Reject] for a row that is in no table.
func (m *maker) reject(r *batch.Row, rank int32, reason error) error {
	bad, err := m.badRow(r, rank, reason)
	if err != nil {
		return err
	}
	return m.addBad(bad)
}

func (m *maker) emit(more bool) error {
	ranks := m.ranks
	err := m.rows.Each(&m.scratch, more, func(t *batch.Table) error {
		t.Ranks, ranks = ranks[:t.Len()], ranks[t.Len():]
		return m.Next(t)
	})
	m.rows.Reset()
	m.ranks = m.ranks[:0]
	return err
}
